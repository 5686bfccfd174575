"""`selfplay match`."""

from typing import Annotated

import typer

from selfplay.cli.arguments import (
    PLAYER_HELP,
    Env,
    Format,
    Limit,
    Mapped,
    MaxMoves,
    Seed,
    TableFormat,
    game_options,
)
from selfplay.cli.output import print_table


def command(
    a: Annotated[str, typer.Argument(help=PLAYER_HELP)],
    b: Annotated[str, typer.Argument(help="Its opponent.")],
    env: Env = None,
    games: Annotated[int, typer.Option(help="How many games to play.")] = 1000,
    seed: Seed = 0,
    opening: Annotated[int, typer.Option(help="Random moves at the start of each game.")] = 0,
    mapped: Mapped = False,
    max_moves: MaxMoves = None,
    limit: Limit = None,
    form: Format = TableFormat.table,
) -> None:
    """Play games between two players. CSV and JSON have a row for each game."""
    import selfplay

    options = game_options(mapped, max_moves, limit)
    played = selfplay.match(a, b, env, games, seed, opening=opening, **options)
    if form is TableFormat.table:
        shares = {result: played["result"] == result for result in ("win", "draw", "loss")}
        played = (
            played.assign(**shares)
            .groupby("seat", as_index=False)
            .agg(
                games=("result", "size"),
                **{result: (result, "mean") for result in shares},
                mean_return=("reward", "mean"),
            )
        )
    print_table(played, form)
