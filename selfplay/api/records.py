"""Tables and a plot of recorded games.

Each function takes what `match` returns, or rows of `Run.games`, where player "a" is the agent.
`env` is the game that they were played in, by default tic-tac-toe.
"""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from pandas.api.types import is_any_real_numeric_dtype, is_list_like

from selfplay.api.players import choose_game
from selfplay.errors import SpecError
from selfplay.evaluation import balance, game_tables
from selfplay.evaluation.scorecard import RESULTS
from selfplay.games.game import Game
from selfplay.options import Count, Options
from selfplay.specs.twins import ours, require_ours

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["first_moves", "plot", "sets", "totals", "winning_lines"]

_DEFAULT_SETS = 20


class _Arguments(Options):
    size: Count | None


def _check(games: Any, with_moves: bool) -> None:
    if not isinstance(games, pd.DataFrame) or not {"seat", "reward"} <= set(games):
        raise SpecError("games should be a table from selfplay.match, or rows of run.games")
    if games.empty:
        raise SpecError("games has no rows")
    if with_moves and "actions" not in games:
        raise SpecError("these games have no actions; play the match with keep_moves=True")
    if with_moves and not all(map(is_list_like, games["actions"])):
        raise SpecError("actions should hold lists; CSV turns them into text, so use JSON")
    if not games.columns.is_unique:
        raise SpecError("games has a column twice; drop one")
    if "result" in games:
        _require(games["result"], games["result"].isin(RESULTS), "win, draw, loss or cut short")
    _require(games["reward"], np.isfinite(_numbers(games["reward"])), "numbers")
    _require_indices(games["seat"])
    if with_moves:
        moves = [action for actions in games["actions"] for action in actions]
        _require_indices(pd.Series(moves, name="actions"))


def _numbers(column: pd.Series) -> np.ndarray:
    """NaN for whatever is no number."""
    column = column.astype(object).infer_objects()
    if not is_any_real_numeric_dtype(column):
        column = column.map(lambda value: value if type(value) in (int, float) else np.nan)
    return column.to_numpy(float)


def _require_indices(column: pd.Series) -> None:
    numbers = _numbers(column)
    _require(column, numbers == numbers.clip(0, 2**31).round(), "whole numbers from 0")


def _require(column: pd.Series, sound: Any, wanted: str) -> None:
    if not sound.all():
        raise SpecError(f"{column.name} should hold {wanted}, not {column[~sound].tolist()[0]!r}")


def _game(env: Any) -> Game:
    return choose_game(env, [], {})


def require_line_game(game: Game) -> Game:
    game.require_two_seats("a table of winning lines")
    game = require_ours(game, "a table of winning lines")
    if not game.model.has_lines:
        raise SpecError(f"{game.name} has no winning lines; ask for first moves or sets")
    return game


def require_ordered_game(game: Game) -> Game:
    game = require_ours(game, "a table of first moves")
    if not game_tables.opens_in_order(game.model):
        raise SpecError(
            f"the seats of {game.name} do not open with one move each in order, so its records "
            "cannot tell their first moves; ask for sets"
        )
    return game


def totals(games: pd.DataFrame) -> pd.DataFrame:
    """a's results in each seat, and then in all, with 95% intervals over the deals."""
    _check(games, with_moves=False)
    usual: dict[str, Any] = {"side": games["seat"].astype(str), "cut_short": False}
    usual["deal"] = range(len(games))
    games = games.assign(**{name: games.get(name, column) for name, column in usual.items()})
    return balance.totals(games.assign(deal=games["deal"].factorize(use_na_sentinel=False)[0]))


def sets(games: pd.DataFrame, size: int | None = None) -> pd.DataFrame:
    """a's results in each run of `size` games; by default there are about twenty sets."""
    _check(games, with_moves=False)
    size = _Arguments.check({"size": size}).size
    return game_tables.sets(games, size or -(-len(games) // _DEFAULT_SETS))


def first_moves(games: pd.DataFrame, env: Any = None) -> pd.DataFrame:
    """How often each player made each first move in each seat, and its own results after it."""
    _check(games, with_moves=True)
    game = require_ordered_game(_game(env))
    if "result" not in games and not game.sides.is_cooperative:
        raise SpecError(f"games has no column result, which every game of {game.name} has")
    return game_tables.first_moves(games, game.model)


def winning_lines(games: pd.DataFrame, env: Any = None) -> pd.DataFrame:
    """How often each player won on each line in each seat. A double line counts for both."""
    _check(games, with_moves=True)
    return game_tables.winning_lines(games, require_line_game(_game(env)).model)


def plot(games: pd.DataFrame, env: Any = None, size: int | None = None) -> "Figure":
    """The sets. With the actions of one of our games, first moves and any winning lines too."""
    from selfplay.report.record_plots import records_figure

    by_set = sets(games, size)
    game = ours(_game(env)) if "actions" in games else None
    if game is None:
        return records_figure(by_set, None, None, None)
    lines = winning_lines(games, game) if game.model.has_lines else None
    moves = first_moves(games, game) if game_tables.opens_in_order(game.model) else None
    return records_figure(by_set, moves, lines, game.display)
