"""Which of the agents of one run, or of several, are better."""

import os
from collections.abc import Sequence

from selfplay.errors import SpecError
from selfplay.evaluation.statistics.comparison import Comparison
from selfplay.league.file.schema import as_list
from selfplay.report.results import Results
from selfplay.report.summary import comparison_of
from selfplay.runtime.runs.run import Run
from selfplay.runtime.storage.files import as_path

RunOrPath = Run | str | os.PathLike[str]


def open_run(given: object) -> Run:
    if isinstance(given, Run):
        return given
    if isinstance(given, str | os.PathLike):
        return Run(as_path(given))
    raise SpecError(f"expected a run or the path of its folder, not a {type(given).__name__}")


def compare(
    runs: RunOrPath | Sequence[RunOrPath],
    metric: str | None = None,
    *,
    area: bool = False,
    agents: Sequence[str] | None = None,
    opponent: object = None,
    side: str | int | None = None,
) -> Comparison:
    """Means over seeds with their intervals, a test of every pair, and a verdict in words.

    `metric` is a column of `final`: by default the most telling for the game. `area` takes its
    average over the whole learning curve in place of its last value. `agents` limits the
    comparison to those named. `opponent`, one of the league's evaluation opponents, takes the
    random player's place. Where the sides have unlike roles, or the agents have learned different
    ones, each side's agents are compared among themselves; `side` picks one.

    In an area, an agent that stops sooner keeps its last result. Give agents of different budgets
    one `evaluation.every`, since a coarse curve misses a quick start. The metric `games` compares
    how soon agents met their `until`; a seed that never did counts as its whole budget.
    """
    if isinstance(metric, Run | os.PathLike):
        raise SpecError("give several runs as one list: compare([first, second])")
    opened = [open_run(run) for run in as_list(runs)]
    if not opened:
        raise SpecError("give at least one run to compare")
    results = Results.of(opened)
    if agents is not None:
        results = results.only(agents)
    if side is not None:
        names = opened[0].manifest["reading"].get("sides", {}).get("names", ())
        by_number = {str(number): name for number, name in enumerate(names)}
        results = results.on_side(by_number.get(str(side), side))
    return comparison_of(results, metric, opponent, area)
