"""`selfplay ladder`."""

from typing import Annotated, Any

import typer

from selfplay.cli.arguments import (
    PLAYER_HELP,
    Env,
    Format,
    Learner,
    Seed,
    TableFormat,
    with_game_options,
)
from selfplay.cli.output import elo_beside_interval, print_table, print_text


@with_game_options
def command(
    players: Annotated[
        list[str], typer.Argument(help=f"{PLAYER_HELP} A run's folder enters all its agents.")
    ],
    env: Env = None,
    games: Annotated[int, typer.Option(help="Games against each rung, for each seed.")] = 100,
    seed: Seed = 0,
    opening: Annotated[
        int | None, typer.Option(help="Random moves at the start: 2, or none with hidden cards.")
    ] = None,
    learner: Learner = None,
    form: Format = TableFormat.table,
    **options: Any,
) -> None:
    """Rate players by Elo against a fixed ladder of opponents, where nothing is exact."""
    from selfplay.api.ladder import ladder

    table = ladder(players, env, games, seed, opening=opening, **options)
    if form is not TableFormat.table:
        print_table(table, form)
        return
    print_table(table.filter(["side", "player", "rung"]).join(elo_beside_interval(table)), form)
    print_text(f"\nElo above random, from {table.attrs['games']:,} games against each rung.")
    for sentence in table.attrs["verdict"]:
        print_text(sentence)
