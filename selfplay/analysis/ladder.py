"""Elo ratings against a fixed set of opponents, for games in which nothing is exact."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from selfplay.analysis.bootstrap import interval, resample
from selfplay.analysis.ratings import performance
from selfplay.analysis.tournament import Tournament, Versions, play_tournament
from selfplay.games.game import Game
from selfplay.notation import parse_spec
from selfplay.players.policy import Policy
from selfplay.search.minimax import require_searchable
from selfplay.specs.players import Cast

ANCHOR = "random"
_DEPTHS = (4, 6)
_SIMULATIONS = (300, 1000, 3000)
_MOST_LINES = 10**8  # of play, to a rung's depth; alpha-beta tries a small share of them


def rungs_of(game: Game) -> list[str]:
    """Ratings can be compared only while these stay the same: never change them."""
    require_searchable(game, "the ladder")
    return [
        ANCHOR,
        *(["tactical"] if game.model.has_lines else []),
        *(f"alphabeta(depth={d})" for d in _DEPTHS if game.model.width**d <= _MOST_LINES),
        *(f"uct(simulations={simulations})" for simulations in _SIMULATIONS),
    ]


class Ladder:
    """The rungs are rated among themselves, so no player's rating depends on another's entry."""

    def __init__(self, game: Game, games: int, seed: int, opening: int) -> None:
        self.game, self.games, self.seed, self.opening = game, games, seed, opening
        self.rungs = {name: Cast(game).policy(parse_spec(name)) for name in rungs_of(game)}
        among = self._play(self.rungs)
        elo = among.ratings.set_index("player")["elo"][list(self.rungs)]
        self.elo = elo - elo[ANCHOR]
        pairs = among.pairs.assign(score=_scores(among))
        self._among = pairs.pivot_table("score", "a", "b")

    def _play(self, policies: Mapping[str, Policy]) -> Tournament:
        lineup = {name: _only(policy) for name, policy in policies.items()}
        return play_tournament(self.game, lineup, self.games, self.seed, self.opening)

    def climb(self, policy: Policy) -> np.ndarray:
        """The policy's score against each rung."""
        meetings = (self._play({"player": policy, "rung": rung}) for rung in self.rungs.values())
        return np.array([_scores(meeting).iloc[0] for meeting in meetings])

    def rate(self, versions: Versions) -> dict[str, float]:
        """Each seed is rated apart, so that the interval is over seeds."""
        scores = np.array([self.climb(load()) for load in versions])  # [seed, rung]
        ratings = np.array([performance(row, self.elo.to_numpy()) for row in scores])
        low, high = interval(resample(ratings).mean(axis=1), len(ratings))
        against = dict(zip(self.rungs, scores.mean(axis=0), strict=True))
        return {"elo": ratings.mean(), "low": low, "high": high, "seeds": len(ratings), **against}

    def table(self, players: Mapping[str, Versions]) -> pd.DataFrame:
        """The players among the rungs, best first."""
        rows = [{"player": name, "rung": False, **self.rate(own)} for name, own in players.items()]
        rows += [
            {"player": name, "rung": True, "elo": elo, "seeds": 1, **self._among.loc[name]}
            for name, elo in zip(self.rungs, self.elo, strict=True)
        ]
        columns = ["player", "rung", "elo", "low", "high", "seeds", *self.rungs]
        table = pd.DataFrame(rows, columns=columns)
        return table.sort_values("elo", ascending=False, kind="stable", ignore_index=True)


def _only(policy: Policy) -> Versions:
    return [lambda: policy]


def _scores(result: Tournament) -> pd.Series:
    return result.pairs["win"] + result.pairs["draw"] / 2
