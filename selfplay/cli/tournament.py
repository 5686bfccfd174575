"""`selfplay tournament`."""

from typing import Annotated

import typer

from selfplay.cli.arguments import (
    PLAYER_HELP,
    Env,
    Format,
    Limit,
    Mapped,
    Mask,
    MaxMoves,
    Rewards,
    Seed,
    TableFormat,
    game_options,
)
from selfplay.cli.output import print_table, print_text

_WIDEST_MATRIX = 10


def command(
    players: Annotated[
        list[str], typer.Argument(help=f"{PLAYER_HELP} A run's folder enters all its agents.")
    ],
    env: Env = None,
    games: Annotated[int, typer.Option(help="Games for each pair, where not exact.")] = 1000,
    seed: Seed = 0,
    opening: Annotated[int, typer.Option(help="Random moves at the start of each game.")] = 0,
    pairs: Annotated[
        bool, typer.Option("--pairs", help="Print a row for each pair, not for each player.")
    ] = False,
    mapped: Mapped = False,
    max_moves: MaxMoves = None,
    rewards: Rewards = None,
    mask: Mask = None,
    limit: Limit = None,
    form: Format = TableFormat.table,
) -> None:
    """Play every pair in every seat, and rate the players by Elo and Nash averaging."""
    import selfplay

    options = game_options(mapped, max_moves, limit, rewards, mask)
    result = selfplay.tournament(players, env, games, seed, opening=opening, **options)
    table = result.pairs if pairs else result.ratings
    if form is TableFormat.table and not pairs:
        print_table(table.assign(elo=table["elo"].round().astype(int)), form)
        if len(table) <= _WIDEST_MATRIX:
            names = table["player"].tolist()
            matrix = result.payoffs.loc[names, names].set_axis(range(1, len(names) + 1), axis=1)
            matrix.insert(0, "player", [f"{place} {name}" for place, name in enumerate(names, 1)])
            print_text("\nMean return of the row against the column:")
            print_table(matrix, form)
    else:
        print_table(table, form)
    sampled = result.pairs["games"][~result.pairs["exact"]]
    if len(sampled):
        how = f"{len(sampled) // 2} of {len(result.pairs) // 2} pairs are sampled"
        print_text(f"\n{how}, with {sampled.max():,} games each.", form)
    else:
        print_text("\nEvery pair is computed exactly.", form)
