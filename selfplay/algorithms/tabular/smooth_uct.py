"""Smooth UCT (Heinrich and Silver 2015): self-play tree search that also plays its own average."""

import math
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from selfplay.algorithms.discount import default_gamma
from selfplay.algorithms.learner import Learner
from selfplay.algorithms.values.table import Table
from selfplay.arrays import Arrays, require
from selfplay.games.game import Game
from selfplay.games.index import ABSENT
from selfplay.games.random import Random
from selfplay.games.turn import Turn
from selfplay.options import Number, Options, Share
from selfplay.players.greedy import pick_greatest
from selfplay.players.policy import Policy, sample
from selfplay_envs.native import Ints, inline, kernel

# A row of the table has these two numbers for each action.
_VISITS, _MEAN_RETURN, _PER_ACTION = 0, 1, 2


class SmoothUCTOptions(Options):
    smoothing: bool = True
    exploration: Annotated[Number, Field(ge=0)] | None = None  # the paper's c
    eta: Share = 0.9
    eta_min: Share = 0.1  # the paper's gamma
    d: Annotated[Number, Field(ge=0)] | None = None
    discount: Share | None = None  # by default, `default_gamma`

    @model_validator(mode="before")
    @classmethod
    def _translate_gamma(cls, given: Any) -> Any:
        if isinstance(given, dict) and "gamma" in given:
            raise ValueError("smooth_uct has no gamma; give discount, or eta_min for the paper's")
        return given

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.eta_min > self.eta:
            raise ValueError(f"eta_min: should be at most eta, which is {self.eta}")
        return self


class _Defaults(NamedTuple):
    smooth_c: float
    plain_c: float
    d: float


_PUBLISHED = {
    "selfplay/kuhn_poker-v0": _Defaults(1.75, 2.0, 0.001),
    "selfplay/leduc_poker-v0": _Defaults(18.0, 20.0, 0.002),
}


def _defaults(game: Game) -> _Defaults:
    # Without a model, only sample games tell how large the returns are.
    found = max(game.findings.stake, game.findings.spread)
    scaled = math.sqrt(2) * (game.greatest_return if game.has_model else found)
    published = _PUBLISHED.get(game.name) if game.seats == 2 else None
    return published or _Defaults(scaled, scaled, 0.002)


@inline
def _entry(table: Table, row: int, turn: Turn, choice: int) -> int:
    return row * table.width + _PER_ACTION * turn.position.legal[choice]


@inline
def _count_visits(table: Table, row: int, turn: Turn) -> float:
    """Write each legal move's visits to `turn.weights`, and return their sum."""
    total = 0.0
    for choice in range(turn.position.count):
        turn.weights[choice] = table.values[_entry(table, row, turn, choice) + _VISITS]
        total += turn.weights[choice]
    return total


@inline
def _as_shares(turn: Turn, visits: float) -> None:
    for choice in range(turn.position.count):
        turn.weights[choice] = turn.weights[choice] / visits if visits else 1 / turn.position.count


class VisitShares(Policy):
    """Plays each move as often as the search has."""

    looks_ahead = False

    table: Table

    def __init__(self, table: Table) -> None:
        self.table = table

    @kernel
    def weigh(self, turn: Turn) -> None:
        row = self.table.find(turn.position.key)
        turn.unseen += row == ABSENT
        _as_shares(turn, 0.0 if row == ABSENT else _count_visits(self.table, row, turn))


class SmoothUCTLearner(Learner):
    """Self-play tree search over information states, whose average play nears an equilibrium.

    Each seat adds at most one state to the tree in a game, and moves at random outside the tree.
    A mark on its trajectory is an entry of the table, or ABSENT.
    """

    Options = SmoothUCTOptions

    tree: VisitShares
    has_grown: Ints  # [seat], in this game
    exploration: float
    eta: float
    eta_min: float
    d: float
    discount: float

    def __init__(self, game: Game, options: SmoothUCTOptions, random: Random) -> None:
        self.tree = VisitShares(Table(_PER_ACTION * game.actions, game.limits.table_mb))
        self.has_grown = np.zeros(game.seats, np.int64)
        defaults = _defaults(game)
        default_c = defaults.smooth_c if options.smoothing else defaults.plain_c
        self.exploration = default_c if options.exploration is None else options.exploration
        self.d = defaults.d if options.d is None else options.d
        self.discount = default_gamma(game) if options.discount is None else options.discount
        self.eta = options.eta
        self.eta_min = options.eta_min if options.smoothing else 1.0

    @property
    def layout(self) -> str:
        return "a table of visits and mean returns"

    def policy(self) -> Policy:
        return self.tree

    def freeze(self) -> Arrays:
        return self.export()

    def thaw(self, arrays: Arrays) -> Policy:
        return VisitShares(self._restored(arrays))

    def export(self) -> Arrays:
        return self.tree.table.export()

    def restore(self, arrays: Arrays) -> None:
        self.tree.table = self._restored(arrays)

    def _restored(self, arrays: Arrays) -> Table:
        table = self.tree.table.restored(arrays)
        visits = table.values[_VISITS::_PER_ACTION]
        require((visits == visits.clip(0, 2**53).round()).all(), "its visits are not counts")
        return table

    @inline
    def _find_or_grow(self, turn: Turn) -> int:
        row = self.tree.table.find(turn.position.key)
        if row == ABSENT and not self.has_grown[turn.seat]:
            self.has_grown[turn.seat] = True
            return self.tree.table.claim(row, turn.position.key)
        return row

    @inline
    def _upper_confidence_choice(self, turn: Turn, row: int, visits: float) -> int:
        table, log_visits = self.tree.table, math.log(max(visits, 1.0))
        for choice in range(turn.position.count):
            mean = table.values[_entry(table, row, turn, choice) + _MEAN_RETURN]
            tries = turn.weights[choice]
            bonus = self.exploration * math.sqrt(log_visits / tries) if tries else math.inf
            turn.values[choice] = mean + bonus
        return pick_greatest(turn.values, turn.position.count, turn.random)

    @inline
    def _select(self, turn: Turn, row: int) -> int:
        visits = _count_visits(self.tree.table, row, turn)
        if turn.random.uniform() < max(self.eta_min, self.eta / (1 + self.d * math.sqrt(visits))):
            return self._upper_confidence_choice(turn, row, visits)
        _as_shares(turn, visits)
        return sample(turn.weights, turn.position.count, turn.random)

    @kernel
    def move(self, turn: Turn) -> int:
        trajectory = turn.trajectory
        if turn.moves:
            trajectory.rewards[turn.moves - 1] = turn.reward
        else:
            self.has_grown[turn.seat] = False
        row = self._find_or_grow(turn)
        if row == ABSENT:
            trajectory.write(turn.moves, ABSENT, 0.0)
            return turn.random.below(turn.position.count)
        choice = self._select(turn, row)
        trajectory.write(turn.moves, _entry(self.tree.table, row, turn, choice), 0.0)
        return choice

    @inline
    def _value_of_last_view(self, turn: Turn) -> float:
        """The mean return from there, or 0 if the view is not in the tree."""
        table, total = self.tree.table, 0.0
        row = table.find(turn.position.key) if turn.position.count else ABSENT
        if row == ABSENT:
            return 0.0
        visits = _count_visits(table, row, turn)
        for choice in range(turn.position.count):
            mean = table.values[_entry(table, row, turn, choice) + _MEAN_RETURN]
            total += turn.weights[choice] * mean
        return total / max(visits, 1.0)

    @kernel
    def finish(self, turn: Turn) -> None:
        if turn.interrupted:  # its means are of whole games
            return
        table, trajectory = self.tree.table, turn.trajectory
        later = self._value_of_last_view(turn) if turn.truncated else 0.0
        for step in range(turn.moves - 1, -1, -1):
            reward = turn.reward if step == turn.moves - 1 else trajectory.rewards[step]
            later, entry = reward + self.discount * later, trajectory.marks[step]
            if entry != ABSENT:
                table.values[entry + _VISITS] += 1
                table.step_toward(entry + _MEAN_RETURN, later, 1 / table.values[entry + _VISITS])
