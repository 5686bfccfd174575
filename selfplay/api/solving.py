"""How quickly a solver nears an equilibrium."""

from typing import Any

import pandas as pd

from selfplay.algorithms.solvers.cfr import CFR
from selfplay.api.players import choose_game
from selfplay.errors import SpecError, unknown
from selfplay.evaluation.judge import Judge
from selfplay.evaluation.scorecard import average
from selfplay.notation import parse_spec
from selfplay.options import Count, Options
from selfplay.players.cfr import CFROptions
from selfplay.players.registry import PLAYERS
from selfplay.players.tabulated import StrategyPolicy

_SOLVERS = ("cfr", "cfr_plus")


class _Arguments(Options):
    every: Count | None


def _stops(iterations: int, every: int | None) -> list[int]:
    if every:
        return [*range(every, iterations, every), iterations]
    rounded = (digit * 10**power for power in range(len(str(iterations))) for digit in (1, 2, 5))
    return [*(stop for stop in rounded if stop < iterations), iterations]


def convergence(
    solver: Any, env: Any, *, every: int | None = None, **game_options: Any
) -> pd.DataFrame:
    """How a solver's average policy improves: columns solver, iterations and exploitability.

    `solver` is a spec such as `"cfr_plus(iterations=1000)"`. There is a row after 1, 2, 5, 10, 20
    and so on, or `every` so many iterations, and always after the last.
    """
    spec, every = parse_spec(solver), _Arguments.check({"every": every}).every
    if spec.name not in _SOLVERS:
        raise SpecError(unknown("solver", spec.name, _SOLVERS))
    iterations = CFROptions.check(spec.options).iterations
    game = choose_game(env, [], game_options)
    game.require_two_seats(spec.name)
    graph = game.require_solvable(spec.name)
    judge, running, rows = Judge(game), CFR(graph, PLAYERS[spec.name].plus), []
    for stop in _stops(iterations, every):
        running.run(stop - running.iterations)
        policy = judge.tabulate(StrategyPolicy(graph, running.average()))
        scores = judge.against_best_response(policy, (0, 1))
        rows.append((spec.name, stop, average(scores, "exploitability")))
    return pd.DataFrame(rows, columns=["solver", "iterations", "exploitability"])
