"""Every player against every other, in every seat."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache, partial
from itertools import pairwise, permutations

import numpy as np
import pandas as pd

from selfplay.evaluation.judge import Entrant, Judge
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.league.runs.run import Run
from selfplay.players.policy import Policy
from selfplay.players.random_moves import with_opening

# A player's policies, made when their turn comes. A run's agent has one for each seed.
Versions = Sequence[Callable[[], Policy]]

# What is kept of a meeting, from the side of the player that sits alone.
_FACTS = ("win", "draw", "loss", "mean_return", "games", "samples")


@dataclass(frozen=True, repr=False, eq=False)
class Tournament:
    """`payoffs` is the row's mean return against the column; `ratings` is best first.

    `pairs` has the results of each ordered pair. docs/comparing.md describes the columns.
    """

    payoffs: pd.DataFrame
    ratings: pd.DataFrame
    pairs: pd.DataFrame

    @property
    def exact(self) -> bool:
        return bool(self.pairs["exact"].all())

    def __repr__(self) -> str:
        return self.ratings.to_string(index=False)


def seeds_of(run: Run, agent: str, game: Game) -> Versions:
    def load(seed: int) -> Policy:
        return run.agent(agent, seed).policy_in(game)

    return [partial(load, seed) for seed in run.final["seed"][run.final["agent"] == agent].tolist()]


def play_tournament(
    game: Game, players: Mapping[str, Versions], games: int, seed: int, opening: int
) -> Tournament:
    """`games` is for each pair that cannot be computed, shared among seats and versions."""
    game.require_winners("a tournament")
    # With two seats, a's games in the second are b's in the first.
    seats = (0,) if game.seats == 2 else game.every_seat
    judge, lineup = Judge(game), list(players.values())
    entries = [_entry(judge, versions, opening) for versions in lineup]
    totals = np.zeros((len(_FACTS), len(lineup), len(lineup)))  # [fact, alone, the others]
    repeated = set()
    for number, (share, turns) in enumerate(_rounds([len(versions) for versions in lineup])):
        each = math.ceil(games * share / (2 * len(seats)))
        openers = [enter(turn) for enter, turn in zip(entries, turns, strict=True)]
        # Agents of one seed may have trained against each other, so each meets the next seed.
        seconds = [enter(turn + 1) for enter, turn in zip(entries, turns, strict=True)]
        for a, b in permutations(range(len(lineup)), 2):
            # Every pair has the same luck, so copies of a player have the same results.
            random = Random(seed, "tournament", number)
            *means, played, samples = _meet(judge, openers[a], seconds[b], seats, each, random)
            if samples < played:
                meeting = (a, turns[a], b, turns[b])
                samples *= meeting not in repeated
                repeated.add(meeting)
            totals[:, a, b] += [*(float(share) * mean for mean in means), played, samples]
    return _tabulate(list(players), totals, game)


def _rounds(counts: list[int]) -> Iterator[tuple[Fraction, list[int]]]:
    """Each round's share of the tournament, and the version that each player fields in it.

    A player's versions get equal shares, however many the other players have.
    """
    changes = sorted({Fraction(done, count) for count in counts for done in range(count + 1)})
    for start, end in pairwise(changes):
        yield end - start, [int(start * count) for count in counts]


def _entry(judge: Judge, versions: Versions, opening: int) -> Callable[[int], Entrant]:
    """Loads versions as their turns come, and holds no more than a round needs."""

    @lru_cache(maxsize=2)
    def enter(index: int) -> Entrant:
        return judge.enter(with_opening(versions[index](), opening))

    return lambda turn: enter(turn % len(versions))


def _meet(
    judge: Judge, own: Entrant, other: Entrant, seats: tuple[int, ...], games: int, random: Random
) -> list[float]:
    """The return is the lead over the table's mean, which in a zero-sum game is its own return."""
    met = [judge.meet(own, [other], seat, games, random) for seat in seats]
    means = np.mean([[m.score.win, m.score.draw, m.score.loss, m.lead] for m in met], axis=0)
    return [*means, sum(m.games for m in met), sum(m.score.samples for m in met)]


def _tabulate(names: list[str], totals: np.ndarray, game: Game) -> Tournament:
    """A pair has two tables, with either player alone among copies of the other.

    At the second, a's side wins if b loses.
    """
    win, draw, loss, returns, games, samples = totals
    payoffs = (returns - returns.T) / 2
    payoffs[np.abs(payoffs) < 1e-12] = 0.0
    cells = {
        "win": (win + loss.T) / 2,
        "draw": (draw + draw.T) / 2,
        "loss": (loss + win.T) / 2,
        "mean_return": payoffs,
        "exact": games + games.T == 0,
        "games": (games + games.T).astype(int),
        "samples": (samples + samples.T).astype(int),
    }
    pairs = pd.DataFrame(permutations(names, 2), columns=["a", "b"])
    apart = ~np.eye(len(names), dtype=bool)
    pairs = pairs.assign(**{name: matrix[apart] for name, matrix in cells.items()})
    ratings = _ratings(pairs, payoffs, cells["win"] + cells["draw"] / 2)
    # Elo counts games won, and a player can win most hands and still lose chips.
    order = ["nash", "mean_return"] if game.has_stakes else ["elo"]
    ratings = ratings.sort_values(order, ascending=False, kind="stable", ignore_index=True)
    return Tournament(pd.DataFrame(payoffs, pd.Index(names, name="player"), names), ratings, pairs)


def _ratings(pairs: pd.DataFrame, payoffs: np.ndarray, scores: np.ndarray) -> pd.DataFrame:
    from selfplay.analysis.ratings import elo, nash_average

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
