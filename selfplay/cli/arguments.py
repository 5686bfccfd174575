"""Arguments that several commands share."""

import inspect
from collections.abc import Callable
from enum import StrEnum
from functools import wraps
from typing import Annotated, Any

import typer

from selfplay.errors import SpecError


class TableFormat(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


def _vouch(context: typer.Context, names: list[str] | None) -> list[str] | None:
    if names:
        from selfplay.specs.vouching import vouching_for

        context.with_resource(vouching_for(names))
    return names


PLAYER_HELP = "A player such as 'uct(simulations=200)', a saved agent's path, or module:function."

Format = Annotated[TableFormat, typer.Option("--format", help="How to print the table.")]
Env = Annotated[
    str | None,
    typer.Option(
        help="A registry id or module:factory. By default a saved agent's, or tic-tac-toe."
    ),
]
Mapped = Annotated[
    bool,
    typer.Option("--mapped", help="Map someone else's small, deterministic game into a model."),
]
Model = Annotated[
    str | None,
    typer.Option(
        metavar="copy", help="Search someone else's game, which hides nothing, by copying it."
    ),
]
MaxMoves = Annotated[int | None, typer.Option(help="End a live game after this many moves.")]
Rewards = Annotated[
    str | None,
    typer.Option(
        metavar="last|step", help="In a live game, believe last(), or env.rewards after each move."
    ),
]
Mask = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The key or method that gives a live game's legal actions."),
]
Sides = Annotated[
    str | None,
    typer.Option(
        metavar="together|alone|LISTS",
        help="Which seats are partners, as in '[[0, 2], [1, 3]]'. By default, found by playing.",
    ),
]
Limit = Annotated[
    list[str] | None, typer.Option(metavar="NAME=N", help="Raise a limit, as in states=5000000.")
]
# It takes effect as it is parsed, and lasts for the command, which need only declare it.
Learner = Annotated[
    list[str] | None,
    typer.Option(
        metavar="MODULE:NAME",
        callback=_vouch,
        help="Your learner's class or network's factory, for its saved agents; may be repeated.",
    ),
]
Seed = Annotated[int, typer.Option(help="The seed of all sampling.")]


def game_options(
    mapped: Mapped = False,
    max_moves: MaxMoves = None,
    limit: Limit = None,
    rewards: Rewards = None,
    mask: Mask = None,
    model: Model = None,
    sides: Sides = None,
) -> dict[str, Any]:
    """Those that were given, as keyword arguments for the API."""
    for setting in limit or ():
        if "=" not in setting:
            raise SpecError(f"--limit takes NAME=N, as in states=5000000, not {setting!r}")
    limits = dict(setting.split("=", 1) for setting in limit or ())
    given: dict[str, Any]
    given = {"mapped": mapped or None, "max_moves": max_moves, "limits": limits or None}
    given |= {"rewards": rewards, "mask": mask, "model": model, "sides": sides}
    return {name: value for name, value in given.items() if value is not None}


def with_game_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the flags of `game_options`, which it receives as its `**options`."""
    *own, _options = inspect.signature(command).parameters.values()
    flags = inspect.signature(game_options).parameters

    @wraps(command)
    def run(**given: Any) -> None:
        options = game_options(**{name: given.pop(name) for name in flags})
        command(**given, **options)

    vars(run)["__signature__"] = inspect.Signature([*own, *flags.values()])  # which Typer reads
    return run
