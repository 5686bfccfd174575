"""Who plays whom, and what each seat is told. An engine supplies only the game's course."""

from collections.abc import Sequence
from typing import Literal

from selfplay.engines.records import Records
from selfplay.engines.roster import RETURNS, Roster, draw, running_shares
from selfplay.games.random import Random
from selfplay.games.turn import Turn, result_of
from selfplay.players.policy import Actor
from selfplay_envs.native import Floats, Native, inline, kernel
from selfplay_envs.rules import Position, Rules

Seating = Literal["random", "alternate", 0, 1]
_RANDOM, _ALTERNATE = 2, 3
_SEATINGS = {0: 0, 1: 1, "random": _RANDOM, "alternate": _ALTERNATE}


def seats_of(seating: Seating) -> tuple[int, ...]:
    return (seating,) if isinstance(seating, int) else (0, 1)


class Arena(Native):
    """Each game is `open_game`, then `prompt` for every move, then `close_game`."""

    agent: Actor
    rosters: tuple[Roster, ...]
    shares: Floats
    seating: int
    random: Random
    turns: tuple[Turn, ...]  # [seat]
    recording: bool
    records: Records
    games: int
    agent_moves: int
    # Of the game under way:
    seat: int  # the agent's
    roster: int
    member: int

    def __init__(
        self, agent: Actor, seating: Seating, random: Random, recording: bool = False
    ) -> None:
        self.agent = agent
        self.seating = _SEATINGS[seating]
        self.random = random
        self.recording = recording
        self.records = Records()

    def line_up(self, rosters: Sequence[Roster], weights: Sequence[float]) -> None:
        self.rosters = tuple(rosters)
        self.shares = running_shares(weights)

    def attach(self, rules: Rules, position: Position) -> None:
        """An engine gives the position that it will keep current."""
        self.turns = tuple(Turn(seat, rules, position, self.random) for seat in (0, 1))

    @inline
    def _opponent(self) -> Actor:
        return self.rosters[self.roster].members[self.member]

    @inline
    def _actor(self, seat: int) -> Actor:
        opponent = self._opponent()
        return self.agent if seat == self.seat else opponent

    @inline
    def _tell(self, seat: int, score: float) -> Turn:
        turn = self.turns[seat]
        turn.reward = score - turn.score
        turn.score = score
        return turn

    @inline
    def open_game(self) -> None:
        self.roster = draw(self.shares, self.random)
        self.member = draw(self.rosters[self.roster].shares, self.random)
        if self.seating == _RANDOM:
            self.seat = self.random.below(2)
        else:
            self.seat = self.games & 1 if self.seating == _ALTERNATE else self.seating
        for seat in range(2):
            turn = self.turns[seat]
            turn.moves, turn.score, turn.over = 0, 0.0, False

    @inline
    def prompt(self, seat: int, score: float) -> int:
        """Ask for the choice of the seat to move, which has gathered `score` in this game."""
        turn = self._tell(seat, score)
        choice = self._actor(seat).move(turn)
        turn.moves += 1
        if self.recording:
            self.records.add_move(turn.position.legal[choice])
        return choice

    @kernel
    def close_game(self, score_0: float, score_1: float) -> None:
        scores = (score_0, score_1)
        for seat in range(2):
            turn = self._tell(seat, scores[seat])
            turn.over, turn.result = True, result_of(scores[seat], scores[1 - seat])
            self._actor(seat).finish(turn)
        self.agent.rest()
        if self._opponent() is not self.agent:
            self._opponent().rest()
        self._count(self.turns[self.seat], self.turns[1 - self.seat])

    @inline
    def _count(self, own: Turn, other: Turn) -> None:
        tally = self.rosters[self.roster].tally[2 * self.member + self.seat]
        tally[own.result] += 1
        tally[RETURNS] += own.score
        self.games += 1
        self.agent_moves += own.moves
        if self.recording:
            facts = (self.seat, self.roster, self.member, own.result, own.moves + other.moves)
            self.records.add_game(facts, own.score, other.score)
