"""Elo ratings against a fixed set of opponents, for games in which nothing is exact."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from selfplay.evaluation.elo import performance
from selfplay.evaluation.metrics import Metric
from selfplay.evaluation.statistics.tables import agent_table, pair_table, samples_of
from selfplay.evaluation.statistics.verdict import verdict
from selfplay.evaluation.tournament import (
    Tournament,
    Versions,
    games_of_a_pair,
    play_tournament,
)
from selfplay.games.game import Game
from selfplay.players.policy import Policy

ANCHOR = "random"
_ELO = Metric("elo", "Elo", "higher")


class _Effort(NamedTuple):
    depths: tuple[int, ...]
    most_lines: int  # of play, to a rung's depth; alpha-beta tries a small share of them
    simulations: tuple[int, ...]


_USUAL = _Effort((4, 6), 10**8, (300, 1000, 3000))
# Chance lets alpha-beta skip little. Beyond two seats there is none, so small searches stand in.
_WITH_CHANCE = _Effort((2, 4), 10**6, (30, 100, 300, 1000))
_MORE_SEATS = _Effort((), 0, (10, 30, 100, 300, 1000))
_SLOW = _Effort((1, 2), 10**4, (10, 30, 100))


def rungs_of(game: Game) -> list[str]:
    """Ratings can be compared only while these stay the same: never change them."""
    game.require_afterstates("the ladder")
    game.require_winners("the ladder")
    model, effort = game.model, _USUAL
    if model.is_slow:
        effort = _SLOW
    elif game.seats > 2:
        effort = _MORE_SEATS
    elif model.has_chance:
        effort = _WITH_CHANCE
    lines = model.width * model.actions if model.has_chance else model.width  # of one move
    depths = [d for d in effort.depths if game.seats == 2 and lines**d <= effort.most_lines]
    return [
        ANCHOR,
        *(["tactical"] if model.has_lines else []),
        *(f"alphabeta(depth={depth})" for depth in depths),
        *(f"uct(simulations={simulations})" for simulations in effort.simulations),
    ]


class Ladder:
    """The rungs are rated among themselves, so no player's rating depends on another's entry."""

    def __init__(
        self, game: Game, rungs: Mapping[str, Policy], games: int, seed: int, opening: int
    ) -> None:
        self.game, self.games, self.seed, self.opening = game, games, seed, opening
        self.rungs = rungs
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

    def _rate(self, name: str, versions: Versions) -> pd.DataFrame:
        """A row for each seed, so that intervals and tests are over seeds."""
        scores = np.array([self.climb(load()) for load in versions])  # [seed, rung]
        ratings = [performance(row, self.elo.to_numpy()) for row in scores]
        return pd.DataFrame(scores, columns=list(self.rungs)).assign(agent=name, elo=ratings)

    def table(self, players: Mapping[str, Versions]) -> pd.DataFrame:
        """The players among the rungs, best first, with the verdict and games in `attrs`."""
        rows = [
            {"player": name, "rung": True, "elo": elo, "seeds": 1, **self._among.loc[name]}
            for name, elo in zip(self.rungs, self.elo, strict=True)
        ]
        sentences: list[str] = []
        if players:
            by_seed = pd.concat([self._rate(name, own) for name, own in players.items()])
            rated, sentences = self._compare(by_seed)
            rows = rated.assign(rung=False).to_dict("records") + rows
        columns = ["player", "rung", "elo", "low", "high", "seeds", *self.rungs, "clearly_above"]
        table = pd.DataFrame([{"clearly_above": ""} | row for row in rows], columns=columns)
        table = table.sort_values("elo", ascending=False, kind="stable", ignore_index=True)
        table.attrs["verdict"] = tuple(sentences)
        table.attrs["games"] = games_of_a_pair(self.game, self.games)
        return table

    def _compare(self, by_seed: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
        """The rungs are the same for all, so `compare`'s test holds."""
        agents, samples = agent_table(by_seed, _ELO), samples_of(by_seed, _ELO)
        tested = agents[agents["seeds"] > 1]
        pairs = pair_table({name: samples[name] for name in tested["agent"]}, _ELO)
        above = pairs[pairs["clear"]].groupby("a")["b"].agg("; ".join)
        means = by_seed.groupby("agent")[list(self.rungs)].mean()
        means["clearly_above"] = [above.get(name, "") for name in means.index]
        rated = agents.join(means, on="agent").rename(columns={"agent": "player", "mean": "elo"})
        return rated, verdict(tested, pairs, _ELO)[1:] if len(tested) else []


def _only(policy: Policy) -> Versions:
    return [lambda: policy]


def _scores(result: Tournament) -> pd.Series:
    return result.pairs["win"] + result.pairs["draw"] / 2
