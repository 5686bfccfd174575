"""Makes the store that a learner's `value` option asks for."""

from selfplay.algorithms.tabular.options import ValueOptions
from selfplay.algorithms.values.action_table import ActionTable
from selfplay.algorithms.values.afterstate_table import AfterstateTable
from selfplay.algorithms.values.approximator import ApproximatorOptions
from selfplay.algorithms.values.cells import LineCells
from selfplay.algorithms.values.linear import LinearApproximator
from selfplay.algorithms.values.ntuple import NTupleNetwork, NTupleOptions, draw_tuples
from selfplay.algorithms.values.planes import PlaneCells, find_encoding
from selfplay.algorithms.values.store import Store, StoreSettings
from selfplay.algorithms.values.table import Table
from selfplay.errors import GameError, SpecError, unknown
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.options import Options, located

# Each value function's own options.
STORES = {"table": Options, "linear": ApproximatorOptions, "ntuple": NTupleOptions}


def _require_approximable(game: Game, options: ValueOptions, afterstates: bool) -> None:
    name = options.value.name
    game.require_afterstates(name)
    if not game.model.has_planes:
        raise GameError(
            f"{name} needs observations that are arrays, for every position, and this model of "
            f'{game.name} has none; use a table, or model = "copy" in place of a map'
        )
    if not afterstates:
        raise SpecError(f"{name} needs a learner of afterstates, such as td")
    if options.initial[0] != options.initial[1]:
        raise SpecError(f"{name} starts from one value; give initial as a number")


def make_store(
    game: Game, options: ValueOptions, settings: StoreSettings, afterstates: bool, random: Random
) -> Store:
    """Where `afterstates` are wanted and the game has none to show, it is a table of actions."""
    if options.symmetry and not game.has_symmetries:
        raise SpecError(f"symmetry: {game.name} declares no symmetries; leave it out")
    spec = options.value
    with located("value"):
        if spec.name not in STORES:
            raise SpecError(unknown("value function", spec.name, STORES))
        own = STORES[spec.name].check(spec.options)
        if not isinstance(own, ApproximatorOptions):
            afterstates &= game.has_afterstates
            width = 1 if afterstates else game.actions
            table = Table(width, settings.limit_mb, options.initial, random.word())
            if afterstates:
                return AfterstateTable(game.model, settings, table)
            return ActionTable(table, options.symmetry)
        _require_approximable(game, options, afterstates)
        model = game.model
        if model.has_lines:
            cells: LineCells | PlaneCells = LineCells(model)
        else:
            cells = PlaneCells(model, find_encoding(model, own.planes))
        if isinstance(own, NTupleOptions):
            return NTupleNetwork(model, settings, cells, draw_tuples(cells, own, random))
        return LinearApproximator(model, settings, cells)
