"""A record of every game, kept on request."""

import numpy as np

from selfplay.games.index import enlarged
from selfplay_envs.native import FloatGrid, IntGrid, Native, SmallInts, interpreted, kernel


class Records(Native):
    games: int
    moves: int
    facts: IntGrid  # [game, fact]
    returns: FloatGrid  # [game, (the agent's, the opponent's)]
    actions: SmallInts  # every game's, end to end; chance's are left out

    def __init__(self) -> None:
        self.facts = np.zeros((0, 5), np.int64)
        self.returns = np.zeros((0, 2))
        self.actions = np.zeros(0, np.int32)

    def take(self) -> dict[str, np.ndarray]:
        """The games since they were last taken, from the agent's side, as columns."""
        names = ("seat", "roster", "member", "result", "moves")
        columns = dict(zip(names, self.facts[: self.games].T.copy(), strict=True))
        columns["reward"], columns["other_reward"] = self.returns[: self.games].T.copy()
        columns["actions"] = self.actions[: self.moves].copy()
        self.games = self.moves = 0
        return columns

    @interpreted
    def _grow_games(self) -> None:
        self.facts = enlarged(self.facts, 2 * self.games + 64)
        self.returns = enlarged(self.returns, 2 * self.games + 64)

    @interpreted
    def _grow_moves(self) -> None:
        self.actions = enlarged(self.actions, 2 * self.moves + 64)

    @kernel
    def add_move(self, action: int) -> None:
        if self.moves == len(self.actions):
            self._grow_moves()
        self.actions[self.moves] = action
        self.moves += 1

    @kernel
    def add_game(self, facts: tuple[int, int, int, int, int], own: float, other: float) -> None:
        if self.games == len(self.facts):
            self._grow_games()
        for column in range(len(facts)):
            self.facts[self.games, column] = facts[column]
        self.returns[self.games, 0], self.returns[self.games, 1] = own, other
        self.games += 1
