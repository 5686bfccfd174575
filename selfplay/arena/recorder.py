"""A record of every game, kept on request."""

import numpy as np

from selfplay.arena.lane import Lane
from selfplay.games.index import enlarged
from selfplay_envs.native import FloatGrid, IntGrid, Native, SmallInts, interpreted, kernel

_FACTS = ("number", "seat", "side", "result", "moves", "cut_short")
AGENT = -1  # in place of a roster, for another seat that the agent itself holds


class Recorder(Native):
    games: int
    moves: int
    facts: IntGrid  # [game, fact]
    rosters: IntGrid  # [game, other seat, counted round the table from the agent's]
    members: IntGrid  # [game, other seat]
    returns: FloatGrid  # [game, (the agent's side's, the mean of the other sides')]
    actions: SmallInts  # every game's, end to end; chance's are left out

    def __init__(self, seats: int) -> None:
        self.facts = np.zeros((0, len(_FACTS)), np.int64)
        self.rosters = self.members = np.zeros((0, seats - 1), np.int64)
        self.returns = np.zeros((0, 2))
        self.actions = np.zeros(0, np.int32)

    def take(self, as_ended: bool = False) -> dict[str, np.ndarray]:
        """The games since they were last taken, in the order in which they began or else ended."""
        numbers, lengths = (self.facts[: self.games, _FACTS.index(n)] for n in ("number", "moves"))
        order = np.arange(self.games) if as_ended else np.argsort(numbers, kind="stable")
        columns = dict(zip(_FACTS[1:], self.facts[order].T[1:].copy(), strict=True))
        columns["cut_short"] = columns["cut_short"].astype(bool)
        columns["roster"], columns["member"] = self.rosters[order], self.members[order]
        columns["reward"], columns["other_reward"] = self.returns[order].T.copy()
        shifts = np.cumsum(lengths)[order] - np.cumsum(lengths[order])
        columns["actions"] = self.actions[np.arange(self.moves) + np.repeat(shifts, lengths[order])]
        self.games = self.moves = 0
        return columns

    @interpreted
    def _grow_games(self) -> None:
        for name in ("facts", "rosters", "members", "returns"):
            setattr(self, name, enlarged(getattr(self, name), 2 * self.games + 64))

    @interpreted
    def _grow_moves(self, more: int) -> None:
        self.actions = enlarged(self.actions, 2 * (self.moves + more))

    @kernel
    def add(self, lane: Lane, own_roster: int) -> None:
        if self.games == len(self.facts):
            self._grow_games()
        if self.moves + lane.moves > len(self.actions):
            self._grow_moves(lane.moves)
        game, own, seats = self.games, lane.turns[lane.seat], len(lane.turns)
        side = lane.side_of[lane.seat]
        facts = (lane.number, lane.seat, side, own.result, lane.moves, int(lane.was_cut_short()))
        for column in range(len(facts)):
            self.facts[game, column] = facts[column]
        for place in range(seats - 1):
            seat = (lane.seat + 1 + place) % seats
            self.rosters[game, place] = (
                AGENT if lane.rosters[seat] == own_roster else lane.rosters[seat]
            )
            self.members[game, place] = lane.members[seat]
        sides, others = len(lane.returns), 0.0
        for place in range(1, sides):
            others += lane.returns[(side + place) % sides]
        self.returns[game, 0] = own.score
        self.returns[game, 1] = others / (sides - 1) if sides > 1 else own.score
        for move in range(lane.moves):
            self.actions[self.moves + move] = lane.actions[move]
        self.games += 1
        self.moves += lane.moves
