"""`selfplay compare`, and the summary that ends `selfplay run`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from selfplay.cli.arguments import Format, TableFormat
from selfplay.cli.output import print_table, print_text

if TYPE_CHECKING:
    from selfplay.runtime.runs.run import Run

_MOST_FOLLOWED = 6


def print_summary(run: "Run") -> None:
    from selfplay.report.results import Results

    results = Results.of([run])
    print_table(results.summary(), TableFormat.table)
    print_text(results.caption + "\n")
    print_text("\n".join(results.compare(results.metric(None)).verdict))
    for sentence in results.progress(results.best(_MOST_FOLLOWED)):
        print_text(sentence)


def command(
    runs: Annotated[list[Path], typer.Argument(help="Run folders.")],
    metric: Annotated[
        str | None,
        typer.Option(
            help="A column of the final results, such as exploitability, nash_conv, cross_play, "
            "self_play, mean_return or games. By default the most telling for the game."
        ),
    ] = None,
    area: Annotated[
        bool, typer.Option("--area", help="Compare the area under the learning curve.")
    ] = False,
    agent: Annotated[
        list[str] | None, typer.Option(help="Compare only this agent; may be repeated.")
    ] = None,
    opponent: Annotated[
        str | None, typer.Option(help="Judge by this one of the run's evaluation opponents.")
    ] = None,
    pairs: Annotated[
        bool, typer.Option("--pairs", help="Print a row for each pair, not for each agent.")
    ] = False,
    form: Format = TableFormat.table,
) -> None:
    """Say which agents are clearly better, over one run or several."""
    import selfplay

    comparison = selfplay.compare(runs, metric, area=area, agents=agent, opponent=opponent)
    table = comparison.pairs if pairs else comparison.agents
    if form is TableFormat.table:
        table = table.drop(columns=["p_value", "games"], errors="ignore")
        table = table.rename(columns={"probability_of_improvement": "improvement"})
        if not pairs:
            table = table.round({"total_games": 0}).astype({"total_games": int})
    print_table(table, form)
    print_text("\n" + "\n".join(comparison.verdict), form)
