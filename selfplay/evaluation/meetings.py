"""From pairings to meetings, and from meetings to ratings.

A meeting is the games, or the exact results, of a player `a` on one side against a player `b` on
all the others. Tournaments, the ladder and a run's cross-play differ only in their pairings.
"""

from collections.abc import Callable, Collection, Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from selfplay.evaluation.judge import Judge, Tabulated
from selfplay.evaluation.ratings import fit_elo
from selfplay.evaluation.scorecard import MEASURES, Columns, combined
from selfplay.games.game import Game
from selfplay.games.random import Random

EVERY_SIDE = ""  # the `side` of a meeting in which `a` holds each side in turn
A, B = ["a", "a_seed", "a_games"], ["b", "b_seed", "b_games"]
_FIGURES = (
    *("games", "samples", "exact", *MEASURES),
    *("cut_short", "score", "lead", "unseen", "by_game"),
)


class PlayerId(NamedTuple):
    """A player. For an agent, it also says which seed, and after how many games of training."""

    name: str
    seed: int = 0
    games: int = 0


RANDOM = PlayerId("random")  # no agent can have this name


class Pairing(NamedTuple):
    a: PlayerId
    b: PlayerId
    games: int
    side: str = EVERY_SIDE  # the one that `a` holds


def sides_with(game: Game, seats: Collection[int]) -> list[str]:
    """The names of the sides that an agent of these seats plays."""
    sides = game.sides
    return [name for name, own in zip(sides.names, sides.seats, strict=True) if own[0] in seats]


def are_judged_apart(game: Game, seats: Iterable[Collection[int]]) -> bool:
    """Whether each side needs its own figures, given each player's seats.

    It does if the sides have unlike roles, or if some player has not learned them all.
    """
    lacks_a_side = any(len(sides_with(game, own)) < len(game.sides) for own in seats)
    return not game.sides.is_cooperative and (lacks_a_side or not game.sides.are_alike)


def play_meetings(
    judge: Judge,
    pairings: Iterable[Pairing],
    load: Callable[[PlayerId], Tabulated],
    random: Callable[[Pairing], Random],
) -> pd.DataFrame:
    """A row for each pairing, with a's results."""
    game, rows = judge.game, []
    seats = dict(zip(game.sides.names, game.sides.seats, strict=True))
    seats[EVERY_SIDE] = game.every_seat
    for pairing in pairings:
        a, b, games, side = pairing
        cards = judge.meet(load(a), [load(b)], seats[side], games, partial(random, pairing))
        card = combined(cards)
        variances = card.variance("mean_return"), card.variance("lead")
        rows.append((*a, *b, side, *(getattr(card, figure) for figure in _FIGURES), *variances))
    columns = [*A, *B, "side", *_FIGURES, "mean_return_variance", "lead_variance"]
    return pd.DataFrame(rows, columns=columns)


def reversed_meetings(meetings: pd.DataFrame) -> pd.DataFrame:
    """The same meetings as `b` saw them.

    With more than two sides, b counts as winning where a loses, and its lead as the negative of
    a's. That ranks the two fairly, but gives a `mean_return` that b was not paid.
    """
    swaps = dict(zip([*A, *B], [*B, *A], strict=True))
    table = meetings.rename(columns=swaps).assign(**_reversed_measures(meetings))
    if "by_game" in table:
        table["by_game"] = [each and each | _reversed_measures(each) for each in table["by_game"]]
    return table


def _reversed_measures(own: pd.DataFrame | Columns) -> dict[str, Any]:
    returns = {"lead": -own["lead"], "mean_return": own["mean_return"] - 2 * own["lead"]}
    return returns | {"win": own["loss"], "loss": own["win"], "score": 1 - own["score"]}


def score_of_lead(lead: Any, stake: float) -> Any:
    """Where every win leads by the `stake`, this is the share of wins plus half that of draws."""
    return 0.5 + lead / (2 * stake)


class Elo(NamedTuple):
    """Ratings by `PlayerId`. Over every side the two are the same."""

    players: dict[PlayerId, float]
    opponents: dict[PlayerId, float]  # as they play on the other sides


def rate(meetings: pd.DataFrame, zero: PlayerId | None = None) -> Elo:
    """Elo from meetings of one `side`, by their `score` and `weight`.

    The player `zero` gets 0, or else the players' mean is 0.
    """
    # On a single side, a player's strength there and its strength elsewhere are two unknowns.
    is_one_side = meetings["side"].iloc[0] != EVERY_SIDE
    a, b = ([PlayerId(*row) for row in meetings[ids].itertuples(index=False)] for ids in (A, B))
    scores, weights = (meetings[column].to_numpy(float) for column in ("score", "weight"))
    elo = fit_elo([(who, False) for who in a], [(who, is_one_side) for who in b], scores, weights)
    players = {who: elo[who, False] for who in (a if is_one_side else [*a, *b])}
    origin = players[zero] if zero else float(np.mean(list(players.values())))
    return Elo(
        {who: rating - origin for who, rating in players.items()},
        {who: elo[who, is_one_side] - origin for who in b},
    )
