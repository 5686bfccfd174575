"""`selfplay tournament`."""

from typing import TYPE_CHECKING, Annotated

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

if TYPE_CHECKING:
    import pandas as pd

_WIDEST_MATRIX = 10


def _for_reading(ratings: "pd.DataFrame") -> "pd.DataFrame":
    shown = ratings.loc[:, :"mean_return"].assign(elo=ratings["elo"].round().astype(int))
    if (ratings["high"] > ratings["low"]).any():
        bounds = ratings["low"].map("{:z.0f}".format) + ratings["high"].map(" to {:z.0f}".format)
        shown.insert(2, "95% interval", bounds)
    return shown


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
    """Play every pair in every seat, and rate the players by Elo and Nash averaging."""
    import selfplay

    options = game_options(mapped, max_moves, limit, rewards, mask, model, sides)
    result = selfplay.tournament(players, env, games, seed, opening=opening, **options)
    table = result.pairs if pairs else result.ratings
    if form is TableFormat.table and not pairs:
        print_table(_for_reading(table), form)
        if len(table) <= _WIDEST_MATRIX:
            names = table["player"].tolist()
            matrix = result.payoffs.loc[names, names].set_axis(range(1, len(names) + 1), axis=1)
            matrix.insert(0, "player", [f"{place} {name}" for place, name in enumerate(names, 1)])
            print_text("\nMean return of the row against the column:")
            print_table(matrix, form)
    else:
        print_table(table, form)
    print_text("\n" + "\n".join(result.verdict), form)
    sampled = result.pairs["games"][~result.pairs["exact"]]
    if len(sampled):
        how = f"{len(sampled) // 2} of {len(result.pairs) // 2} pairs are sampled"
        print_text(f"{how}, with {sampled.max():,} games each.", form)
    else:
        print_text("Every pair is computed exactly.", form)
