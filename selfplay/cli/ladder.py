"""`selfplay ladder`."""

from typing import Annotated

import typer

from selfplay.cli.arguments import (
    PLAYER_HELP,
    Env,
    Format,
    Learner,
    Limit,
    Mapped,
    Mask,
    MaxMoves,
    Model,
    Rewards,
    Seed,
    Sides,
    TableFormat,
    game_options,
)
from selfplay.cli.output import print_table, print_text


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
    mapped: Mapped = False,
    model: Model = None,
    max_moves: MaxMoves = None,
    rewards: Rewards = None,
    mask: Mask = None,
    sides: Sides = None,
    limit: Limit = None,
    form: Format = TableFormat.table,
) -> None:
    """Rate players by Elo against a fixed ladder of opponents, where nothing is exact."""
    from selfplay.api.ladder import ladder

    options = game_options(mapped, max_moves, limit, rewards, mask, model, sides)
    table = ladder(players, env, games, seed, opening=opening, **options)
    if form is not TableFormat.table:
        print_table(table, form)
        return
    shown = table.filter(["side", "player", "rung"]).assign(elo=table["elo"].round().astype(int))
    if table["low"].notna().any():
        bounds = table["low"].map("{:z.0f}".format) + table["high"].map(" to {:z.0f}".format)
        shown["95% interval"] = bounds.where(table["low"].notna(), "")
    print_table(shown, form)
    print_text(f"\nElo above random, from {table.attrs['games']:,} games against each rung.")
    for sentence in table.attrs["verdict"]:
        print_text(sentence)
