"""Makes the store that a learner's options ask for."""

from collections.abc import Callable
from dataclasses import dataclass

from selfplay.errors import SpecError, unknown
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.learners.options import ValueOptions
from selfplay.values.action_table import ActionTable
from selfplay.values.afterstate_table import AfterstateTable
from selfplay.values.payoffs import Payoffs
from selfplay.values.store import Store
from selfplay.values.table import Table


@dataclass(frozen=True)
class StoreRequest:
    game: Game
    options: ValueOptions
    random: Random
    payoffs: Payoffs
    afterstates: bool
    knows_endings: bool


def _table(request: StoreRequest) -> Store:
    game, options = request.game, request.options
    afterstates = request.afterstates and game.has_afterstates
    width = 1 if afterstates else game.rules.actions
    table = Table(width, game.limits.table_mb, options.initial, request.random.word())
    if not afterstates:
        return ActionTable(table, options.symmetry)
    return AfterstateTable(
        game.rules, table, options.symmetry, request.payoffs, request.knows_endings
    )


STORES: dict[str, Callable[[StoreRequest], Store]] = {
    "table": _table,
}


def make_store(request: StoreRequest) -> Store:
    if request.options.value not in STORES:
        raise SpecError("value: " + unknown("value function", request.options.value, STORES))
    if request.options.symmetry and len(request.game.rules.action_maps) == 1:
        raise SpecError(f"symmetry: {request.game.name} declares no symmetries; leave it out")
    return STORES[request.options.value](request)
