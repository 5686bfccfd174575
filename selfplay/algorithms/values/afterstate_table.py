"""A value for each position that a player's own move leads to."""

import numpy as np

from selfplay.algorithms.values.store import StateStore, StoreSettings
from selfplay.algorithms.values.table import Table
from selfplay.arrays import Arrays
from selfplay.games.index import ABSENT
from selfplay.games.turn import Turn
from selfplay_envs.model import Model
from selfplay_envs.native import Ints, inline, kernel, virtual


class AfterstateTable(StateStore):
    table: Table
    symmetric: bool
    # [choice], of the turn last appraised:
    rows: Ints
    keys: Ints  # known only if some row is ABSENT

    def __init__(self, model: Model, settings: StoreSettings, table: Table) -> None:
        super().__init__(model, settings)
        self.table, self.symmetric = table, settings.symmetric
        self.rows, self.keys = np.zeros((2, model.width), np.int64)

    @property
    def layout(self) -> str:
        return "a table of afterstates" + (" with symmetry" if self.symmetric else "")

    def export(self) -> Arrays:
        return self.table.export()

    def restore(self, arrays: Arrays) -> None:
        self.table = self.table.restored(arrays)

    @inline
    def _key(self, model: Model, state: Ints, seat: int) -> int:
        return model.canonical(state, seat)[0] if self.symmetric else model.key(state, seat)

    @kernel
    def _claim(self, key: int) -> int:
        return self.table.claim(self.table.find(key), key)

    @inline
    def _recall(self, turn: Turn) -> bool:
        """Appraise by the memo alone, if it has a row for every move."""
        first, count, values = turn.position.first_move, turn.position.count, turn.values
        memo, learned = self.table.memo, self.table.values
        if first < 0 or first + count > len(memo):
            return False
        for choice in range(count):
            self.rows[choice] = row = memo[first + choice]
            if row == ABSENT:
                return False
            values[choice] = learned[row]
        return True

    # Virtual only to keep the rare paths out of line, and `appraise` small.
    @virtual
    def _look_up(self, turn: Turn) -> bool:
        turn.model.afterstate_keys(turn.position, self.symmetric, self.after, self.keys)
        known = False
        for choice in range(turn.position.count):
            self.rows[choice] = row = self.table.find(self.keys[choice])
            turn.values[choice] = self.table.value(row, self.keys[choice], 0)
            known |= row != ABSENT
            self.table.memorise(turn, choice, row)
        return known

    @virtual
    def _appraise_endings(self, turn: Turn) -> None:
        for choice in range(turn.position.count):
            self.look_ahead(turn, choice)
            if self.ends_game(turn):
                turn.values[choice] = self.ending_payoff(turn)

    @kernel
    def appraise(self, turn: Turn) -> bool:
        known = self._recall(turn) or self._look_up(turn)
        if self.knows_endings:
            self._appraise_endings(turn)
        return known

    @kernel
    def mark(self, turn: Turn, choice: int) -> int:
        return self._claim(self.keys[choice]) if self.rows[choice] == ABSENT else self.rows[choice]

    @kernel
    def mark_unappraised(self, turn: Turn, choice: int) -> int:
        first, memo = turn.position.first_move, self.table.memo
        if first >= 0 and first + choice < len(memo) and memo[first + choice] != ABSENT:
            return memo[first + choice]
        self._look_up(turn)
        return self.mark(turn, choice)

    @kernel
    def share_value(self, choice: int, other: int) -> bool:
        if self.rows[choice] == self.rows[other] == ABSENT:
            return self.keys[choice] == self.keys[other]
        return self.rows[choice] == self.rows[other]

    @kernel
    def state_value(self, model: Model, state: Ints, seat: int) -> float:
        key = self._key(model, state, seat)
        return self.table.value(self.table.find(key), key, 0)

    @kernel
    def locate(self, model: Model, state: Ints, seat: int) -> int:
        return self._claim(self._key(model, state, seat))

    @kernel
    def read(self, mark: int) -> float:
        return self.table.values[mark]

    @kernel
    def shift(self, mark: int, error: float, alpha: float) -> None:
        self.table.values[mark] += alpha * error

    @kernel
    def improve(self, mark: int, target: float, alpha: float) -> float:
        return self.table.step_toward(mark, target, alpha)
