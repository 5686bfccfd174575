"""Every player against every other, in every seat."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache, partial
from itertools import pairwise, permutations

import numpy as np
import pandas as pd

from selfplay.evaluation.elo import ELO_PER_LOGIT, expected_scores
from selfplay.evaluation.judge import Judge, Luck, Tabulated
from selfplay.evaluation.notebook import as_html
from selfplay.evaluation.ratings import elo, nash_average
from selfplay.evaluation.statistics.head_to_head import HeadToHead
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.players.policy import Policy
from selfplay.players.random_moves import with_opening

# A player's policies, made when their turn comes. A run's agent has one for each seed.
Versions = Sequence[Callable[[], Policy]]

# What is kept of a meeting, from the side of the player that sits alone.
_MEANS = ("win", "draw", "loss", "lead")
_FACTS = (*_MEANS, "games", "samples", "lead_variance", "score_variance")


@dataclass(frozen=True, repr=False, eq=False)
class Tournament:
    """`payoffs` is the row's mean return against the column; `ratings` is best first.

    `pairs` has the results of each ordered pair, and `verdict` says who clearly beats whom.
    docs/evaluating.md describes the ratings.
    """

    payoffs: pd.DataFrame
    ratings: pd.DataFrame
    pairs: pd.DataFrame
    verdict: tuple[str, ...] = ()

    @property
    def exact(self) -> bool:
        return bool(self.pairs["exact"].all())

    def __repr__(self) -> str:
        return "\n".join([self.ratings.to_string(index=False), "", *self.verdict])

    def _repr_html_(self) -> str:
        return as_html(self.ratings, *self.verdict)


def _lone_seats(game: Game) -> tuple[int, ...]:
    """With two seats, a's games in the second are b's in the first."""
    return (0,) if game.seats == 2 else game.every_seat


def games_of_a_pair(game: Game, asked: Fraction | int) -> int:
    """Rounded up, so that each of the two plays as many in each seat."""
    seatings = 2 * len(_lone_seats(game))
    return seatings * math.ceil(asked / seatings)


def play_tournament(
    game: Game, players: Mapping[str, Versions], games: int, seed: int, opening: int
) -> Tournament:
    """`games` is for each pair that cannot be computed, shared among seats and versions."""
    game.require_winners("a tournament")
    judge, names, seats = Judge(game), list(players), _lone_seats(game)
    counts = [len(versions) for versions in players.values()]
    entries = [_entry(judge, versions, opening) for versions in players.values()]
    rows, repeated = [], set()
    for number, (share, turns) in enumerate(_rounds(counts)):
        each = games_of_a_pair(game, games * share) // 2
        # Agents of one seed may have trained against each other, so each meets the next seed.
        nexts = [(turn + 1) % count for turn, count in zip(turns, counts, strict=True)]
        openers = [enter(turn) for enter, turn in zip(entries, turns, strict=True)]
        seconds = [enter(turn) for enter, turn in zip(entries, nexts, strict=True)]
        for a, b in permutations(range(len(names)), 2):
            # Every pair has the same luck, so copies of a player have the same results.
            luck = partial(Random, seed, "tournament", number)
            facts = _meet(judge, openers[a], seconds[b], seats, each, luck)
            who = (names[a], turns[a], names[b], nexts[b])
            if facts["samples"] < facts["games"]:
                facts["samples"] = 0 if who in repeated else facts["samples"]
                repeated.add(who)
            rows.append((*who, float(share), *(facts[name] for name in _FACTS)))
    meetings = pd.DataFrame(rows, columns=["a", "a_seed", "b", "b_seed", "weight", *_FACTS])
    return _tabulate(dict(zip(names, counts, strict=True)), meetings, game)


def _rounds(counts: list[int]) -> Iterator[tuple[Fraction, list[int]]]:
    """Each round's share of the tournament, and the version that each player fields in it.

    A player's versions get equal shares, however many the other players have.
    """
    changes = sorted({Fraction(done, count) for count in counts for done in range(count + 1)})
    for start, end in pairwise(changes):
        yield end - start, [int(start * count) for count in counts]


def _entry(judge: Judge, versions: Versions, opening: int) -> Callable[[int], Tabulated]:
    """Loads versions as their turns come, and holds no more than a round needs."""

    @lru_cache(maxsize=2)
    def enter(index: int) -> Tabulated:
        return judge.tabulate(with_opening(versions[index](), opening), pruned=True)

    return enter


def _meet(
    judge: Judge, own: Tabulated, other: Tabulated, seats: tuple[int, ...], games: int, luck: Luck
) -> dict[str, float]:
    """The lead is over the table's mean return, so in a zero-sum game it is the player's own."""
    met = judge.meet(own, [other], seats, games, luck)
    means = np.mean([[m.score.win, m.score.draw, m.score.loss, m.lead] for m in met], axis=0)
    win, draw, played = means[0], means[1], sum(m.games for m in met)
    spread = win + draw / 4 - (win + draw / 2) ** 2
    return dict(zip(_MEANS, means, strict=True)) | {
        "games": played,
        "samples": sum(m.score.samples for m in met),
        "lead_variance": sum(m.lead_variance for m in met) / len(met) ** 2,
        "score_variance": (spread + 1 / played) / played if played else 0.0,
    }


def _tabulate(seeds: dict[str, int], meetings: pd.DataFrame, game: Game) -> Tournament:
    """A pair has two tables, with either player alone among copies of the other.

    At the second, a's side wins if b loses.
    """
    names = list(seeds)
    weighted = meetings.assign(**{name: meetings[name] * meetings["weight"] for name in _MEANS})
    totals = weighted.groupby(["a", "b"]).sum()
    win, draw, loss, games, samples = (
        totals[fact].unstack().loc[names, names].fillna(0).to_numpy()
        for fact in ("win", "draw", "loss", "games", "samples")
    )
    leads = HeadToHead(meetings, names, "lead")
    payoffs = np.where(np.abs(leads.means) >= 1e-12, leads.means, 0.0)
    cells = {
        "win": (win + loss.T) / 2,
        "draw": (draw + draw.T) / 2,
        "loss": (loss + win.T) / 2,
        "mean_return": payoffs,
        "exact": games + games.T == 0,
        "games": (games + games.T).astype(int),
        "samples": (samples + samples.T).astype(int),
    } | leads.pairs()
    pairs = pd.DataFrame(permutations(names, 2), columns=["a", "b"])
    apart = ~np.eye(len(names), dtype=bool)
    pairs = pairs.assign(**{name: matrix[apart] for name, matrix in cells.items()})
    ratings = _ratings(pairs, payoffs, cells["win"] + cells["draw"] / 2)
    ratings = _with_intervals(ratings, meetings, leads).assign(seeds=list(seeds.values()))
    # Elo counts games won, and a player can win most hands and still lose chips.
    order = ["nash", "mean_return"] if game.has_stakes else ["elo"]
    ratings = ratings.sort_values(order, ascending=False, kind="stable", ignore_index=True)
    matrix = pd.DataFrame(payoffs, pd.Index(names, name="player"), names)
    return Tournament(matrix, ratings, pairs, tuple(leads.verdict()))


def _ratings(pairs: pd.DataFrame, payoffs: np.ndarray, scores: np.ndarray) -> pd.DataFrame:
    means = pairs.groupby("a", sort=False)[["win", "draw", "loss", "mean_return"]].mean()
    nash, weights = nash_average(payoffs)
    ratings = pd.DataFrame(
        {
            "player": means.index,
            "elo": elo(scores).round(4) + 0.0,
            "nash": nash,
            "nash_weight": weights,
        }
    )
    return ratings.join(means, on="player")


def _with_intervals(
    ratings: pd.DataFrame, meetings: pd.DataFrame, leads: HeadToHead
) -> pd.DataFrame:
    """A rating's interval follows from that of the player's total score, by the delta method."""
    scored = meetings.assign(score=meetings["win"] + meetings["draw"] / 2)
    scores = HeadToHead(scored, leads.players, "score")
    rated, players = ratings["elo"].to_numpy(), len(ratings)
    expected = expected_scores(rated[:, None] - rated)
    slopes = ((expected * (1 - expected)).sum(axis=1) - 0.25) / ELO_PER_LOGIT
    # The others' ratings give way as this one moves, since their mean stays 0.
    margins = scores.total_margins() / slopes * (players - 1) / players
    returns = leads.total_margins() / (players - 1)
    return ratings.assign(
        low=rated - margins,
        high=rated + margins,
        mean_return_low=ratings["mean_return"] - returns,
        mean_return_high=ratings["mean_return"] + returns,
    )
