"""A value for each position that a player's own move leads to."""

import numpy as np

from selfplay.games.index import ABSENT
from selfplay.games.turn import Turn
from selfplay.values.payoffs import Payoffs
from selfplay.values.store import Arrays, StateStore
from selfplay.values.table import Table
from selfplay_envs.native import Ints, inline, kernel
from selfplay_envs.rules import Rules


class AfterstateTable(StateStore):
    table: Table
    symmetric: bool
    keys: Ints  # [choice], of the turn last appraised

    def __init__(
        self, rules: Rules, table: Table, symmetric: bool, payoffs: Payoffs, knows_endings: bool
    ) -> None:
        super().__init__(rules, payoffs, knows_endings)
        self.table = table
        self.symmetric = symmetric
        self.keys = np.zeros(rules.width, np.int64)

    @property
    def layout(self) -> str:
        return "a table of afterstates" + (" with symmetry" if self.symmetric else "")

    def export(self) -> Arrays:
        return self.table.export()

    def restore(self, arrays: Arrays) -> None:
        self.table = self.table.restored(arrays)

    @inline
    def _key(self, rules: Rules, state: Ints, seat: int) -> int:
        return rules.canonical(state, seat)[0] if self.symmetric else rules.key(state, seat)

    @inline
    def _claim(self, key: int) -> int:
        return self.table.claim(self.table.find(key), key)

    @kernel
    def appraise(self, turn: Turn) -> bool:
        table, keys, values = self.table, self.keys, turn.values
        turn.rules.afterstate_keys(turn.position, self.symmetric, self.after, keys)
        known = False
        for choice in range(turn.position.count):
            row = table.find(keys[choice])
            values[choice] = table.value(row, keys[choice], 0)
            known |= row != ABSENT
        for choice in range(turn.position.count if self.knows_endings else 0):
            self.look_ahead(turn, choice)
            if self.ends_game(turn):
                values[choice] = self.ending_payoff(turn)
        return known

    @kernel
    def mark(self, turn: Turn, choice: int) -> int:
        return self._claim(self.keys[choice])

    @kernel
    def share_value(self, choice: int, other: int) -> bool:
        return self.keys[choice] == self.keys[other]

    @kernel
    def worth(self, rules: Rules, state: Ints, seat: int) -> float:
        key = self._key(rules, state, seat)
        return self.table.value(self.table.find(key), key, 0)

    @kernel
    def locate(self, rules: Rules, state: Ints, seat: int) -> int:
        return self._claim(self._key(rules, state, seat))

    @kernel
    def read(self, mark: int) -> float:
        return self.table.values[mark]

    @kernel
    def shift(self, mark: int, error: float, alpha: float) -> None:
        self.table.values[mark] += alpha * error

    @kernel
    def improve(self, mark: int, target: float, alpha: float) -> float:
        return self.table.step_toward(mark, target, alpha)
