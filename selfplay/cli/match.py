"""`selfplay match`."""

import io
from enum import StrEnum
from pathlib import Path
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
from selfplay.cli.output import beside_intervals, print_table, print_text
from selfplay.errors import SpecError
from selfplay.runtime.storage.files import write_atomically

if TYPE_CHECKING:
    import pandas as pd

    from selfplay.games.game import Game

_PLOT_SUFFIXES = (".png", ".svg", ".pdf")
_PLOT_DPI = 150


class Table(StrEnum):
    seats = "seats"
    games = "games"
    sets = "sets"
    first_moves = "first-moves"
    winning_lines = "winning-lines"


def _choose_table(
    asked: Table | None, set_size: int | None, keep_moves: bool, plot: bool, form: TableFormat
) -> Table:
    by_game = keep_moves or (form is not TableFormat.table and not set_size)
    table = asked or (Table.games if by_game else Table.sets if set_size else Table.seats)
    if keep_moves and table is not Table.games:
        raise SpecError(f"--keep-moves adds a column to --table games, not to --table {table}")
    if set_size and table is not Table.sets and not plot:
        raise SpecError(f"--set-size is for --table sets or --plot, not for --table {table}")
    return table


def _print_totals(played: "pd.DataFrame", totals: "pd.DataFrame", game: "Game") -> None:
    from selfplay.evaluation.balance import advantage

    figures = ["win", "draw", "loss"]
    figures = ["mean_return", *figures] if game.has_stakes else [*figures, "mean_return"]
    who = totals[["side", "games"]]
    if not who["side"].is_unique or game.sides.is_cooperative:
        seats = totals["seat"].astype("str").where(totals["seat"].notna(), "total")
        who = who.assign(side=seats).rename(columns={"side": "seat"})
    print_table(who.join(beside_intervals(totals, figures)), TableFormat.table)
    lines = ["These are A's results, with 95% intervals.", *advantage(played)]
    if (share := played["cut_short"].mean()) > 0:
        lines.append(f"{share:.1%} of the games were cut short before their end.")
    print_text("\n" + "\n".join(lines))


def _tabulate(
    played: "pd.DataFrame", table: Table, game: "Game", set_size: int | None
) -> "pd.DataFrame":
    from selfplay.api import records

    match table:
        case Table.seats:
            return records.totals(played)
        case Table.sets:
            return records.sets(played, set_size)
        case Table.first_moves:
            return records.first_moves(played, game)
        case Table.winning_lines:
            return records.winning_lines(played, game)
    return played


def _save_plot(played: "pd.DataFrame", game: "Game", set_size: int | None, path: Path) -> None:
    from selfplay.api import records

    picture = io.BytesIO()
    records.plot(played, game, set_size).savefig(picture, format=path.suffix[1:], dpi=_PLOT_DPI)
    write_atomically(path, picture.getvalue())


@with_game_options
def command(
    a: Annotated[str, typer.Argument(help=PLAYER_HELP)],
    b: Annotated[
        list[str],
        typer.Argument(help="One opponent for the other sides, or one for each seat after A's."),
    ],
    env: Env = None,
    games: Annotated[int, typer.Option(help="How many games to play.")] = 1000,
    seed: Seed = 0,
    seat: Annotated[
        str | None, typer.Option(help="A's seat: a number from 0, alternate or random.")
    ] = None,
    side: Annotated[
        str | None, typer.Option(help="A's side, by name or number. By default each in turn.")
    ] = None,
    opening: Annotated[int, typer.Option(help="Random moves at the start of each game.")] = 0,
    table: Annotated[
        Table | None, typer.Option(help="By default seats, or games in CSV and JSON.")
    ] = None,
    set_size: Annotated[
        int | None, typer.Option(min=1, help="Games in a set. Alone, it implies --table sets.")
    ] = None,
    keep_moves: Annotated[
        bool, typer.Option("--keep-moves", help="List each game's actions; implies --table games.")
    ] = False,
    plot: Annotated[
        Path | None, typer.Option(help="Draw sets, first moves and lines to a PNG, SVG or PDF.")
    ] = None,
    learner: Learner = None,
    form: Format = TableFormat.table,
    **options: Any,
) -> None:
    """Play A against B on every side, and say whether one side has the advantage."""
    import selfplay
    from selfplay.api.players import choose_game
    from selfplay.api.records import require_line_game, require_ordered_game
    from selfplay.games.checks.first_look import vetted
    from selfplay.notation import parse_spec

    if plot and plot.suffix.lower() not in _PLOT_SUFFIXES:
        raise SpecError(f"--plot: end the file's name in one of {', '.join(_PLOT_SUFFIXES)}")
    table = _choose_table(table, set_size, keep_moves, bool(plot), form)
    game = vetted(choose_game(env, [parse_spec(each) for each in (a, *b)], options))
    plots_moves = bool(plot) and game.numbers_actions
    needs_moves = plots_moves or table in (Table.first_moves, Table.winning_lines)
    if table is Table.winning_lines:
        require_line_game(game)
    elif table is Table.first_moves:
        require_ordered_game(game)

    seating: Any = int(seat) if seat and seat.isdecimal() else seat
    options |= {"seat": seating, "side": side, "keep_moves": keep_moves or needs_moves}
    played = selfplay.match(a, b, game, games, seed, opening=opening, **options)
    shown = _tabulate(played, table, game, set_size)
    if table is Table.seats and form is TableFormat.table:
        _print_totals(played, shown, game)
    else:
        print_table(shown if keep_moves else shown.drop(columns="actions", errors="ignore"), form)
    if plot:
        _save_plot(played, game, set_size, plot)
