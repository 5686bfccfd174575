"""`selfplay tournament`."""

from typing import TYPE_CHECKING, Annotated, Any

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
from selfplay.cli.output import beside_intervals, elo_beside_interval, print_table, print_text

if TYPE_CHECKING:
    import pandas as pd

    from selfplay.evaluation.tournament import Tournament

_WIDEST_MATRIX = 10


def _for_reading(ratings: "pd.DataFrame") -> "pd.DataFrame":
    shown = ratings.filter(["player", "side"]).join(elo_beside_interval(ratings))
    shown = shown.join(ratings.filter(["nash", "nash_weight", "win", "draw", "loss"]))
    return shown.join(beside_intervals(ratings, ["self_play", "mean_return"]))


def _print_tables(result: "Tournament") -> None:
    if len(result.by_side) and "side" not in result.ratings:
        print_text("On each side, against all the players:")
        print_table(_for_reading(result.by_side), TableFormat.table)
        print_text("\nOver every side:")
    print_table(_for_reading(result.ratings), TableFormat.table)
    names = result.ratings["player"].unique().tolist()
    if len(names) <= _WIDEST_MATRIX:
        matrix = result.payoffs.loc[names, names].set_axis(range(1, len(names) + 1), axis=1)
        matrix.insert(0, "player", [f"{place} {name}" for place, name in enumerate(names, 1)])
        against = "with" if "self_play" in result.ratings else "against"
        print_text(f"\nMean return of the row {against} the column:")
        print_table(matrix, TableFormat.table)


@with_game_options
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
    form: Format = TableFormat.table,
    **options: Any,
) -> None:
    """Play every pair on every side, and rate the players by Elo and Nash averaging."""
    import selfplay

    result = selfplay.tournament(players, env, games, seed, opening=opening, **options)
    if form is TableFormat.table and not pairs:
        _print_tables(result)
    else:
        print_table(result.pairs if pairs else result.ratings, form)
    print_text("\n" + "\n".join([*result.verdict, result.method]), form)
