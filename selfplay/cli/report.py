"""`selfplay report`."""

from pathlib import Path
from typing import Annotated

import typer

from selfplay.cli.output import print_text


def command(
    folder: Annotated[Path, typer.Argument(metavar="RUN", help="A run's folder.")],
    env: Annotated[
        str | None,
        typer.Option(help="The run's own module:factory, which only cross-play needs."),
    ] = None,
) -> None:
    """Write a run's report.html again, and print its path."""
    from selfplay.api.comparing import open_run
    from selfplay.api.players import choose_game
    from selfplay.report.page import write_report
    from selfplay.specs.games import GameOptions

    run = open_run(folder)
    league = run.manifest["league"]
    options = {name: league[name] for name in GameOptions.model_fields if name in league}
    game = None if env is None else choose_game(env, [], options)
    print_text(str(write_report(run, game)))
