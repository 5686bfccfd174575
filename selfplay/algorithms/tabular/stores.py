"""Makes the store that a learner's options ask for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from selfplay.algorithms.tabular.options import ValueOptions
from selfplay.algorithms.values.action_table import ActionTable
from selfplay.algorithms.values.afterstate_table import AfterstateTable
from selfplay.algorithms.values.cells import Cells, LineCells
from selfplay.algorithms.values.linear import LinearNetwork
from selfplay.algorithms.values.network import NetworkOptions, NetworkPlan
from selfplay.algorithms.values.ntuple import NTupleNetwork, NTupleOptions, draw_tuples
from selfplay.algorithms.values.payoffs import Payoffs
from selfplay.algorithms.values.planes import PlaneCells, survey
from selfplay.algorithms.values.store import Store
from selfplay.algorithms.values.table import Table
from selfplay.errors import GameError, SpecError, unknown
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.options import Options, located
from selfplay_envs.model import Model


@dataclass(frozen=True)
class StoreRequest:
    game: Game
    options: ValueOptions
    random: Random
    payoffs: Payoffs
    afterstates: bool
    knows_endings: bool


def _table(request: StoreRequest, own_options: Options) -> Store:
    game, options = request.game, request.options
    afterstates = request.afterstates and game.has_afterstates
    width = 1 if afterstates else game.actions
    table = Table(width, game.limits.table_mb, options.initial, request.random.word())
    if not afterstates:
        return ActionTable(table, options.symmetry)
    return AfterstateTable(
        game.model, table, options.symmetry, request.payoffs, request.knows_endings
    )


def _network_settings(request: StoreRequest) -> NetworkPlan:
    game, options = request.game, request.options
    game.require_afterstates(options.value.name)
    if not game.model.has_planes:
        raise GameError(
            f"{options.value.name} needs observations that are arrays, for every position, and "
            f'this model of {game.name} has none; use a table, or model = "copy" in place of a map'
        )
    if not request.afterstates:
        raise SpecError(f"{options.value.name} needs a learner of afterstates, such as td")
    if options.initial[0] != options.initial[1]:
        raise SpecError(f"{options.value.name} starts from one value; give initial as a number")
    return NetworkPlan(
        game.model,
        request.payoffs,
        request.knows_endings,
        options.symmetry,
        options.initial[0],
        game.limits.table_mb,
    )


def _cells(model: Model, options: NetworkOptions) -> Cells:
    if model.has_lines:
        return LineCells(model)
    return PlaneCells(model, survey(model, options.planes))


def _linear(request: StoreRequest, own_options: NetworkOptions) -> Store:
    settings = _network_settings(request)
    return LinearNetwork(settings, _cells(settings.model, own_options))


def _ntuple(request: StoreRequest, own_options: NTupleOptions) -> Store:
    settings = _network_settings(request)
    cells = _cells(settings.model, own_options)
    return NTupleNetwork(settings, cells, draw_tuples(cells, own_options, request.random))


# Each value function's own options, and its maker.
STORES: dict[str, tuple[type[Options], Callable[[StoreRequest, Any], Store]]] = {
    "table": (Options, _table),
    "linear": (NetworkOptions, _linear),
    "ntuple": (NTupleOptions, _ntuple),
}


def make_store(request: StoreRequest) -> Store:
    if request.options.symmetry and not request.game.has_symmetries:
        raise SpecError(f"symmetry: {request.game.name} declares no symmetries; leave it out")
    spec = request.options.value
    with located("value"):
        if spec.name not in STORES:
            raise SpecError(unknown("value function", spec.name, STORES))
        own_options, make = STORES[spec.name]
        return make(request, own_options.check(spec.options))
