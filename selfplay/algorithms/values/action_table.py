"""A value for each action in each information state. It needs no model."""

from selfplay.algorithms.values.store import Store
from selfplay.algorithms.values.table import Table
from selfplay.arrays import Arrays
from selfplay.games.index import ABSENT
from selfplay.games.turn import Turn
from selfplay_envs.native import inline, kernel, virtual


class ActionTable(Store):
    table: Table
    symmetric: bool
    # Of the turn last appraised:
    key: int
    row: int
    symmetry: int

    def __init__(self, table: Table, symmetric: bool) -> None:
        self.table = table
        self.symmetric = self.looks_ahead = symmetric

    @property
    def layout(self) -> str:
        return "a table of actions" + (" with symmetry" if self.symmetric else "")

    def export(self) -> Arrays:
        return self.table.export()

    def restore(self, arrays: Arrays) -> None:
        self.table = self.table.restored(arrays)

    @inline
    def _column(self, turn: Turn, choice: int) -> int:
        action = turn.position.legal[choice]
        return turn.model.action_maps[self.symmetry, action] if self.symmetric else action

    @kernel
    def appraise(self, turn: Turn) -> bool:
        position, table = turn.position, self.table
        move = position.first_move
        row = table.memo[move] if 0 <= move < len(table.memo) else ABSENT
        if row == ABSENT:
            return self._look_up(turn)
        self.row, first = row, row * table.width
        for choice in range(position.count):
            turn.values[choice] = table.values[first + position.legal[choice]]
        return True

    # Virtual only to keep the rare paths out of line, and `appraise` small.
    @virtual
    def _look_up(self, turn: Turn) -> bool:
        key = turn.position.key
        if self.symmetric:
            key, self.symmetry = turn.model.canonical(turn.position.state, turn.seat)
        self.key, self.row = key, self.table.find(key)
        if not self.symmetric:
            self.table.memorise(turn, 0, self.row)
        for choice in range(turn.position.count):
            turn.values[choice] = self.table.value(self.row, key, self._column(turn, choice))
        return self.row != ABSENT

    @kernel
    def mark(self, turn: Turn, choice: int) -> int:
        self.row = self.table.claim(self.row, self.key)
        return self.row * self.table.width + self._column(turn, choice)

    @kernel
    def read(self, mark: int) -> float:
        return self.table.values[mark]

    @kernel
    def shift(self, mark: int, error: float, alpha: float) -> None:
        self.table.values[mark] += alpha * error

    @kernel
    def improve(self, mark: int, target: float, alpha: float) -> float:
        return self.table.step_toward(mark, target, alpha)
