"""The `selfplay` command.

Each command is the function `command` of a module here. Those modules import nothing heavy until
the command runs, so that help is quick.
"""

import atexit
import gc
import sys
from importlib import import_module

import typer

from selfplay.errors import JobError, SelfplayError
from selfplay.terminal import note

_COMMANDS = {
    "run": "run",
    "init": "init",
    "list": "listing",
    "evaluate": "evaluate",
    "match": "match",
    "tournament": "tournament",
    "ladder": "ladder",
    "compare": "compare",
    "report": "report",
    "play": "play",
    "watch": "watch",
    "export": "export",
    "check": "check",
}


def make_app() -> typer.Typer:
    app = typer.Typer(
        help="Self-play leagues for PettingZoo games.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for name, module in _COMMANDS.items():
        app.command(name)(import_module(f"selfplay.cli.{module}").command)
    return app


def main(arguments: list[str] | None = None) -> None:
    atexit.register(gc.freeze)  # or leaving would spend half a second collecting garbage
    try:
        make_app()(arguments, prog_name="selfplay")
    except SelfplayError as error:
        note(f"error: {error}")
        sys.exit(1 if isinstance(error, JobError) else 2)
