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
    from selfplay.report.progress import progress_of
    from selfplay.report.results import results_of
    from selfplay.report.summary import caption_of, comparison_of, summary_table

    results = results_of(run)
    print_table(summary_table(results), TableFormat.table)
    print_text(caption_of(results) + "\n")
    print_text("\n".join(comparison_of(results).verdict))
    for own in results.only(results.best(_MOST_FOLLOWED)).by_side:
        for agent in own.main_agents:
            for sentence in progress_of(own.cross_play, agent):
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
    side: Annotated[str | None, typer.Option(help="Compare the agents on only this side.")] = None,
    pairs: Annotated[
        bool, typer.Option("--pairs", help="Print a row for each pair, not for each agent.")
    ] = False,
    form: Format = TableFormat.table,
) -> None:
    """Say which agents are clearly better, over one run or several."""
    import selfplay

    comparison = selfplay.compare(
        runs, metric, area=area, agents=agent, opponent=opponent, side=side
    )
    table = comparison.pairs if pairs else comparison.agents
    if form is TableFormat.table:
        table = table.drop(columns=["p_value", "games", "paired"], errors="ignore")
        table = table.rename(columns={"probability_of_improvement": "improvement"})
        costs = table.filter(like="total_").dropna(axis="columns")
        table = table.filter(regex="^(?!total_)").join(costs.round().astype(int))
    print_table(table, form)
    print_text("\n" + "\n".join(comparison.verdict), form)
