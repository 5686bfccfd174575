"""`selfplay report`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from selfplay.cli.arguments import Learner
from selfplay.cli.output import print_text
from selfplay.errors import SpecError

if TYPE_CHECKING:
    from selfplay.games.game import Game
    from selfplay.runtime.runs.run import Run


def command(
    folder: Annotated[Path, typer.Argument(metavar="RUN", help="A run's folder.")],
    env: Annotated[
        str | None,
        typer.Option(help="The run's own module:factory, which only cross-play needs."),
    ] = None,
    learner: Learner = None,
) -> None:
    """Write a run's report.html again, and print its path."""
    from selfplay.api.comparing import open_run
    from selfplay.report.page import write_report

    run = open_run(folder)
    print_text(str(write_report(run, None if env is None else _own_game(run, env))))


def _own_game(run: "Run", env: str) -> "Game":
    """The game as the run played it, made by the factory that the user vouches for."""
    from selfplay.games.built_in import is_built_in
    from selfplay.notation import Spec, parse_spec
    from selfplay.specs.games import GameOptions, env_spec, make_game

    league = run.manifest["league"]
    played, given = parse_spec(league["env"]), env_spec(env)
    if is_built_in(played.name):
        raise SpecError(f"this run's game, {played.name}, is built in; leave out --env")
    options = {name: league[name] for name in GameOptions.model_fields if name in league}
    inherited = played.options if given.name == played.name else {}
    spec = Spec(given.name, inherited | given.options)
    return make_game(spec, GameOptions.check(options), recorded=run.manifest.get("reading", {}))
