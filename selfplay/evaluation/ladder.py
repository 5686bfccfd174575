"""Elo ratings against a fixed set of opponents, for games in which nothing is exact."""

from collections.abc import Iterator, Mapping
from itertools import permutations, product
from typing import NamedTuple

import numpy as np
import pandas as pd

from selfplay.algorithms.search.information_sets import require_fair_search
from selfplay.evaluation.meetings import EVERY_SIDE, RANDOM, PlayerId, rate, score_of_lead
from selfplay.evaluation.metrics import Metric
from selfplay.evaluation.ratings import ELO_PER_LOGIT, expected_scores, performance
from selfplay.evaluation.round_robin import (
    Competitor,
    RoundRobin,
    games_of_a_pair,
    over_every_side,
)
from selfplay.evaluation.statistics.comparison import Groups, agent_table, compare_results
from selfplay.evaluation.statistics.head_to_head import estimate
from selfplay.games.game import Game

_PLAYER = ""  # a name that no rung has, for whoever is being rated


class _Effort(NamedTuple):
    depths: tuple[int, ...]
    most_lines: int  # of play, to a rung's depth; alpha-beta tries a small share of them
    simulations: tuple[int, ...]


_USUAL = _Effort((4, 6), 10**8, (300, 1000, 3000))
# Chance lets alpha-beta skip little.
_WITH_CHANCE = _Effort((2, 4), 10**6, (30, 100, 300, 1000))
# Alpha-beta cannot play with more than two seats or with hidden cards, so small searches stand in.
_UCT_ONLY = _Effort((), 0, (10, 30, 100, 300, 1000))
_SLOW = _Effort((1, 2), 10**4, (10, 30, 100))


def rungs_of(game: Game) -> list[str]:
    """Ratings can be compared only while these stay the same: never change them."""
    require_fair_search(game, "the ladder")
    game.require_winners("the ladder")
    model, effort = game.model, _USUAL
    has_alphabeta = game.seats == 2 and game.has_afterstates
    if model.is_slow:
        effort = _SLOW
    elif not has_alphabeta:
        effort = _UCT_ONLY
    elif model.has_chance:
        effort = _WITH_CHANCE
    lines = model.width * model.actions if model.has_chance else model.width  # of one move
    depths = [d for d in effort.depths if has_alphabeta and lines**d <= effort.most_lines]
    return [
        RANDOM.name,
        *(["tactical"] if model.has_lines and game.has_afterstates else []),
        *(f"alphabeta(depth={depth})" for depth in depths),
        *(f"uct(simulations={simulations})" for simulations in effort.simulations),
    ]


def play_ladder(
    round_robin: RoundRobin, rungs: Mapping[str, Competitor], players: Mapping[str, Competitor]
) -> pd.DataFrame:
    """The players among the rungs, best first, with the `verdict` and the `games` in `attrs`.

    The rungs are rated among themselves, so no player's rating depends on who else was entered.
    """
    pairs = product(rungs, rungs) if round_robin.by_side else permutations(rungs, 2)
    among = _as_rated(round_robin, round_robin.play(rungs, list(pairs)))
    results = pd.concat([among[:0], *_against_rungs(round_robin, rungs, players)])
    tables, verdict = [], []
    for side, own in among.groupby("side", sort=False):
        on_side = results[results["side"] == side]
        table, sentences = _rated(own, on_side, list(rungs), str(side), _groups(players))
        tables.append(table if side == EVERY_SIDE else table.assign(side=side))
        verdict += sentences
    ladder = pd.concat(tables, ignore_index=True)
    if (share := ladder["cut_short"].max()) > 0:
        verdict.append(
            f"Up to {share:.0%} of a player's games were cut short before their end. Such a game "
            "goes by the returns so far, and counts half if they are level."
        )
    ladder.attrs["verdict"] = tuple(verdict)
    ladder.attrs["games"] = games_of_a_pair(round_robin.judge.game, round_robin.games)
    return ladder


def _as_rated(round_robin: RoundRobin, meetings: pd.DataFrame) -> pd.DataFrame:
    game = round_robin.judge.game
    if game.has_stakes and not game.has_afterstates:
        meetings = _scored_by_chips(meetings, game.findings.stake)
    return round_robin.for_each_side(meetings) if round_robin.by_side else over_every_side(meetings)


def _scored_by_chips(meetings: pd.DataFrame, stake: float) -> pd.DataFrame:
    """At cards, whoever never folds wins the most hands, and may still lose the most chips."""
    by_game = [
        games and games | {"score": score_of_lead(games["lead"], stake)}
        for games in meetings["by_game"]
    ]
    return meetings.assign(score=score_of_lead(meetings["lead"], stake).clip(0, 1), by_game=by_game)


def _groups(players: Mapping[str, Competitor]) -> Groups:
    groups = {player.group for player in players.values()} - {None}
    return [[name for name in players if players[name].group == group] for group in groups]


def _against_rungs(
    round_robin: RoundRobin, rungs: Mapping[str, Competitor], players: Mapping[str, Competitor]
) -> Iterator[pd.DataFrame]:
    """Each seed plays every rung in full, so that intervals and tests are over seeds."""
    pairs = [pair for rung in rungs for pair in ((_PLAYER, rung), (rung, _PLAYER))]
    for name, player in players.items():
        for seed, policy in enumerate(player.policies):
            meetings = round_robin.play(
                {**rungs, _PLAYER: Competitor([policy], player.seats)}, pairs
            )
            rows = _as_rated(round_robin, meetings)
            yield rows[rows["a"] == _PLAYER].assign(a=name, a_seed=seed)


def _rated(
    among: pd.DataFrame, results: pd.DataFrame, rungs: list[str], side: str, groups: Groups
) -> tuple[pd.DataFrame, list[str]]:
    """The ladder of one side, or of every side, and what `compare`'s test finds in it."""
    elo, metric = rate(among, RANDOM), Metric("elo", "Elo", "higher", side=side)
    fixed = pd.DataFrame({"player": rungs, "elo": [elo.players[PlayerId(name)] for name in rungs]})
    tables, sentences = [_with_scores(fixed, among).assign(rung=True, seeds=1)], []
    if len(results):
        opposing = np.array([elo.opponents[PlayerId(name)] for name in rungs])
        scores = results.pivot_table("score", ["a", "a_seed"], "b", sort=False)[rungs]
        ratings = [performance(row, opposing) for row in scores.to_numpy()]
        final = pd.DataFrame(scores.index.tolist(), columns=["agent", "seed"]).assign(elo=ratings)
        agents = agent_table(final, metric).rename(columns={"agent": "player", "mean": "elo"})
        agents = _widened(agents, results, opposing)
        if len(replicated := final[final.duplicated("agent", keep=False)]):
            comparison = compare_results(replicated, metric, groups)
            clear = comparison.pairs[comparison.pairs["clear"]]
            agents["clearly_above"] = agents["player"].map(clear.groupby("a")["b"].agg("; ".join))
            sentences = list(comparison.verdict[1:])
        tables.insert(0, _with_scores(agents, results).assign(rung=False))
    figures = ["player", "rung", "elo", "low", "high", "seeds"]
    columns = [*figures, *rungs, "clearly_above", "cut_short"]
    table = pd.concat(tables).reindex(columns=columns)
    table["clearly_above"] = table["clearly_above"].astype(object).fillna("").astype(str)
    return table.sort_values("elo", ascending=False, kind="stable"), sentences


def _widened(agents: pd.DataFrame, results: pd.DataFrame, rungs: np.ndarray) -> pd.DataFrame:
    """All seeds get the same deals, so the spread of the seeds misses the luck of those deals."""
    scores = estimate(results.assign(a_seed=0), ["a"], "score")
    expected = expected_scores(agents["elo"].to_numpy()[:, None] - rungs)
    slopes = (expected * (1 - expected)).mean(axis=1) / ELO_PER_LOGIT
    margins = agents["player"].map(scores.margin) / slopes
    low, high = agents["elo"] - margins, agents["elo"] + margins
    return agents.assign(low=np.fmin(agents["low"], low), high=np.fmax(agents["high"], high))


def _with_scores(table: pd.DataFrame, meetings: pd.DataFrame) -> pd.DataFrame:
    scores = meetings.pivot_table("score", "a", "b").join(meetings.groupby("a")["cut_short"].mean())
    return table.join(scores, on="player")
