"""A record of every game, kept on request."""

import numpy as np

from selfplay.arena.lane import Lane
from selfplay.games.index import enlarged
from selfplay_envs.native import FloatGrid, IntGrid, Native, SmallInts, interpreted, kernel

_FACTS = ("number", "seat", "result", "moves")


class Recorder(Native):
    games: int
    moves: int
    cut_short: int  # of all the games that it has ever been given
    facts: IntGrid  # [game, fact]
    rosters: IntGrid  # [game, place]
    members: IntGrid  # [game, place]
    returns: FloatGrid  # [game, (the agent's, the others' mean)]
    actions: SmallInts  # every game's, end to end; chance's are left out

    def __init__(self, seats: int) -> None:
        self.facts = np.zeros((0, len(_FACTS)), np.int64)
        self.rosters = self.members = np.zeros((0, seats - 1), np.int64)
        self.returns = np.zeros((0, 2))
        self.actions = np.zeros(0, np.int32)

    def take(self) -> dict[str, np.ndarray]:
        """The games since they were last taken, from the agent's side, in the order they began."""
        numbers, *_, lengths = self.facts[: self.games].T
        order = np.argsort(numbers, kind="stable")
        columns = dict(zip(_FACTS[1:], self.facts[order].T[1:].copy(), strict=True))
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
    def add(self, lane: Lane) -> None:
        if self.games == len(self.facts):
            self._grow_games()
        if self.moves + lane.moves > len(self.actions):
            self._grow_moves(lane.moves)
        game, own, seats = self.games, lane.turns[lane.seat], len(lane.turns)
        facts = (lane.number, lane.seat, own.result, lane.moves)
        for column in range(len(facts)):
            self.facts[game, column] = facts[column]
        others = 0.0
        for place in range(seats - 1):
            seat = (lane.seat + 1 + place) % seats
            self.rosters[game, place] = lane.rosters[seat]
            self.members[game, place] = lane.members[seat]
            others += lane.turns[seat].score
        self.returns[game, 0], self.returns[game, 1] = own.score, others / (seats - 1)
        for move in range(lane.moves):
            self.actions[self.moves + move] = lane.actions[move]
        self.games += 1
        self.cut_short += lane.was_cut_short()
        self.moves += lane.moves
