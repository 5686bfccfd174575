"""What the first look at a game has found. It is part of the game's description."""

from pydantic import Field

from selfplay.options import Number, Options, Whole


class Findings(Options):
    """All come from random play. The defaults stand for a game that nobody has looked at."""

    games: Whole = 0  # how many were played
    moves: Number = 0.0  # the mean length of a game, in the moves of all seats
    steps: Number = 0.0  # the same in steps, where a round of simultaneous moves counts once
    spread: Number = 1.0  # the standard deviation of a side's return, or 1 if it never varied
    stake: Number = 1.0  # a side's usual lead or deficit when not level: 1 where a win pays 1
    # A time limit is the game's normal end, so a truncated game is complete and is no stall.
    ends_by_time_limit: bool = False
    has_joint_masks: bool = False  # which choices of one part are legal depends on the others
    state_size: Whole = 0  # of the environment's `state()`, if a central critic can read that
    # Pairs of seats that no game paid differently, though too little showed them to be partners.
    undecided: list[tuple[Whole, Whole]] = Field(default=[])
    chose_rewards: bool = False  # the description's `rewards` was found, and not declared
