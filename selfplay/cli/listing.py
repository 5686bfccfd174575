"""`selfplay list`."""

from collections.abc import Iterator
from textwrap import TextWrapper
from typing import Annotated, Any

import typer

from selfplay.cli.arguments import Format, TableFormat
from selfplay.cli.output import print_table, print_text
from selfplay.errors import SpecError, unknown

_WRAPPER = TextWrapper(100, initial_indent=" " * 6, subsequent_indent=" " * 6)


def _options(defaults: dict[str, Any]) -> str:
    return ", ".join(f"{name}={default!r}" for name, default in defaults.items())


def _rows() -> Iterator[tuple[str, str, str, str]]:
    from selfplay.algorithms.registry import LEARNERS
    from selfplay.games.built_in import default_options
    from selfplay.league.matchmaking.opponents import OPPONENTS
    from selfplay.league.matchmaking.samplers import SAMPLERS
    from selfplay.players.registry import PLAYERS
    from selfplay_envs.catalog import GAMES

    for name, entry in GAMES.items():
        yield "environment", name, entry.summary, _options(default_options(name))
    yield "environment", "openspiel/NAME", "Any of OpenSpiel's games, with its own options.", ""
    for registry in (LEARNERS, PLAYERS, OPPONENTS, SAMPLERS):
        for name, kind in registry.items():
            fields = getattr(kind, "Options", kind).model_fields
            defaults = {option: field.default for option, field in fields.items()}
            yield registry.kind, name, kind.__doc__.splitlines()[0], _options(defaults)


def command(
    kind: Annotated[
        str | None, typer.Argument(help="environment, learner, player, opponent or sampler.")
    ] = None,
    form: Format = TableFormat.table,
) -> None:
    """Name the built-in environments, learners, players, opponents and samplers."""
    import pandas as pd

    table = pd.DataFrame(_rows(), columns=["kind", "name", "summary", "options"])
    if kind is not None:
        if kind.removesuffix("s") not in set(table["kind"]):
            raise SpecError(unknown("kind", kind, set(table["kind"])))
        table = table[table["kind"] == kind.removesuffix("s")]
    if form is not TableFormat.table:
        print_table(table, form)
        return
    for heading, rows in table.groupby("kind", sort=False):
        print_text(f"{str(heading).capitalize()}s")
        for name, summary, options in rows[["name", "summary", "options"]].to_numpy():
            print_text(f"  {name}: {summary}")
            for line in _WRAPPER.wrap(options):
                print_text(line)
        print_text("")
