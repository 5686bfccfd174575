"""Every player against every other, on every side."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import permutations, product

import numpy as np
import pandas as pd

from selfplay.evaluation.judge import Judge
from selfplay.evaluation.meetings import EVERY_SIDE, PlayerId, are_judged_apart, rate, sides_with
from selfplay.evaluation.metrics import on_side
from selfplay.evaluation.notebook import as_html
from selfplay.evaluation.ratings import ELO_PER_LOGIT, expected_scores, nash_average
from selfplay.evaluation.round_robin import Competitor, RoundRobin, games_of_a_pair, over_every_side
from selfplay.evaluation.scorecard import SHARES
from selfplay.evaluation.statistics.bootstrap import TIE
from selfplay.evaluation.statistics.head_to_head import (
    Estimate,
    circle_warning,
    clear_pairs,
    estimate,
    weighted_means,
)
from selfplay.evaluation.statistics.verdict import MOST_PAIRS_SPELLED_OUT, counted, listed
from selfplay.games.game import Game
from selfplay.notation import unused_name
from selfplay.players.uniform import Uniform

Players = Mapping[str, Competitor]


@dataclass(frozen=True, repr=False, eq=False)
class Tournament:
    """`payoffs` is the row's mean return against the column, and `ratings` is best first.

    `pairs` has the results of each ordered pair, and `verdict` says who clearly beats whom. Where
    the sides are judged apart, `by_side` ranks the players of each. docs/evaluating.md has more.
    """

    payoffs: pd.DataFrame
    ratings: pd.DataFrame
    pairs: pd.DataFrame
    by_side: pd.DataFrame
    verdict: tuple[str, ...]
    method: str  # how the results were found, in words

    @property
    def exact(self) -> bool:
        return bool(self.pairs["exact"].all())

    def __repr__(self) -> str:
        return "\n".join([self.ratings.to_string(index=False), "", *self.verdict])

    def _repr_html_(self) -> str:
        return as_html(self.ratings, *self.verdict)


def with_a_field(game: Game, players: Players) -> Players:
    """The players, and random too if some of them would have nobody on the other sides."""
    learned = [set(sides_with(game, player.seats)) for player in players.values()]
    is_faced = (
        any({side, *other} == {*game.sides.names} for other in learned)
        for side in set.union(*learned)
    )
    if game.sides.is_cooperative or all(is_faced):
        return players
    return {**players, unused_name("random", players): Competitor([Uniform], game.every_seat)}


def play_tournament(
    game: Game, players: Players, games: int, seed: int, opening: int
) -> Tournament:
    """`games` is for each pair that cannot be computed, shared among sides and seeds."""
    is_by_side = are_judged_apart(game, (player.seats for player in players.values()))
    round_robin = RoundRobin(Judge(game, opening), games, seed, is_by_side)
    if game.sides.is_cooperative:
        return _cooperative(round_robin, players)
    # On one side, all players face the same field, so each also meets its own next seed.
    pairs = product(players, players) if is_by_side else permutations(players, 2)
    meetings = round_robin.play(players, list(pairs))
    by_side, side_verdict = pd.DataFrame(), list[str]()
    if is_by_side:
        sided = round_robin.for_each_side(meetings)
        by_side, side_verdict = _by_side(sided, players)
    if all(player.seats == game.every_seat for player in players.values()):
        rows = paid = over_every_side(meetings)
        if len(game.sides) > 2 and not _is_zero_sum(rows):
            paid = meetings[meetings["a"] != meetings["b"]]
        ratings, table, verdict = _head_to_head(game, rows, paid, players)
    else:
        rows, paid, ratings, verdict = sided, sided, by_side, []
        sides = sided.groupby("side", sort=False)
        table = pd.concat(_pair_table(own, own).assign(side=side) for side, own in sides)
        table = table.reset_index()
    verdict = side_verdict + verdict + _remarks(rows, players)
    return Tournament(
        _payoffs(paid, players), ratings, table, by_side, tuple(verdict), _method(round_robin, rows)
    )


def _is_zero_sum(rows: pd.DataFrame) -> bool:
    return bool((rows["mean_return"] - rows["lead"]).abs().max() < TIE)


def _payoffs(rows: pd.DataFrame, players: Players) -> pd.DataFrame:
    """A pair that never met is NaN, but a player is level with itself unless they met."""
    names, means = list(players), weighted_means(rows, ["a", "b"], ["mean_return"])
    matrix = means["mean_return"].unstack().reindex(index=names, columns=names)
    if _is_zero_sum(rows) and rows["side"].eq(EVERY_SIDE).all() and rows["a"].ne(rows["b"]).all():
        matrix = (matrix - matrix.T).fillna(0.0) / 2  # which takes out the rounding errors
    return matrix.mask(matrix.abs() < TIE, 0.0).rename_axis(index="player", columns=None)


def _pair_table(rows: pd.DataFrame, paid: pd.DataFrame) -> pd.DataFrame:
    """`paid` are those of the rows whose `mean_return` is what `a` was really paid."""
    returns = estimate(paid, ["a", "b"], "mean_return")
    counts = rows.groupby(["a", "b"]).agg({"exact": "all", "games": "sum", "samples": "sum"})
    table = weighted_means(rows, ["a", "b"], [*SHARES]).assign(mean_return=returns.mean)
    stopped = weighted_means(rows, ["a", "b"], ["cut_short"])
    return table.join(counts).assign(**returns.limits()).join(stopped)


def _player_table(rows: pd.DataFrame, players: Players, returns: Estimate) -> pd.DataFrame:
    means = weighted_means(rows, ["a"], [*SHARES, "cut_short"])
    seeds = [len(players[name].policies) for name in means.index]
    table = means[[*SHARES]].assign(mean_return=returns.mean, **returns.limits("mean_return_"))
    return table.assign(seeds=seeds, cut_short=means["cut_short"]).rename_axis("player")


def _elo(rows: pd.DataFrame) -> pd.Series:
    """By name, so that a player's seeds share one rating."""
    elo = rate(rows.assign(a_seed=0, b_seed=0)).players
    return pd.Series({name: elo[PlayerId(name)] for name in rows["a"].unique()}).round(4) + 0.0


def _tested(gaps: Estimate, players: Players) -> pd.DataFrame:
    """Two curricula cannot be told apart unless each has shown how much its seeds vary."""
    curricula = {name for name, player in players.items() if player.is_curriculum}
    single = {name for name in curricula if len(players[name].policies) == 1}
    pairs = map(set, gaps.mean.index)
    testable = np.array([not (pair <= curricula and pair & single) for pair in pairs], bool)
    return clear_pairs(gaps, testable).assign(enough_seeds=testable)


def _head_to_head(
    game: Game, rows: pd.DataFrame, paid: pd.DataFrame, players: Players
) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """The ratings, the pairs and the verdict of players that each play every side."""
    names, leads = list(players), estimate(rows, ["a", "b"], "lead")
    pairs = _pair_table(rows, paid).assign(lead=leads.mean, **leads.limits("lead_"))
    pairs = pairs.join(_tested(leads, players)).loc[list(permutations(names, 2))]
    matrix = leads.mean.unstack().loc[names, names].fillna(0.0).to_numpy()
    nash, weights = nash_average(np.where(np.abs(matrix) < TIE, 0.0, (matrix - matrix.T) / 2))
    elo = _elo(rows)[names]
    # An interval of Elo follows from that of the player's score, by the delta method. The others'
    # ratings give way as this one moves, since their mean stays 0.
    expected = expected_scores(elo.to_numpy()[:, None] - elo.to_numpy())
    slopes = ((expected * (1 - expected)).sum(axis=1) - 0.25) / ELO_PER_LOGIT
    score_margins = estimate(rows, ["a"], "score").margin[names]
    margins = score_margins / slopes * (len(names) - 1) ** 2 / len(names)
    ratings = pd.DataFrame({"elo": elo, "nash": nash, "nash_weight": weights}).rename_axis("player")
    ratings = ratings.join(_player_table(rows, players, estimate(paid, ["a"], "mean_return")))
    place = list(ratings).index("mean_return_low")
    ratings.insert(place, "high", elo + margins)
    ratings.insert(place, "low", elo - margins)
    # Elo counts games won, and a player can win most hands and still lose chips.
    order = ["nash", "mean_return"] if game.has_stakes else ["elo"]
    ratings = ratings.sort_values(order, ascending=False, kind="stable").reset_index()
    verdict = _findings(pairs, "{a} clearly beats {b}, by a lead of", "beats the other")
    if not _is_zero_sum(rows):
        verdict.append(
            "A player's lead is its mean return less that of all the sides in its games."
        )
    return ratings, pairs.reset_index(), verdict + circle_warning(pairs["lead"], pairs["clear"])


def _ranking(rows: pd.DataFrame, players: Players, setting: str) -> tuple[pd.DataFrame, list[str]]:
    """Players that never face each other, compared by their mean returns in one `setting`."""
    returns = estimate(rows, ["a"], "mean_return")
    table = _player_table(rows, players, returns)
    table = table.sort_values("mean_return", ascending=False, kind="stable")
    most = table["mean_return"].iloc[0]
    best = table.index[table["mean_return"] > most - TIE]
    verdict = [
        f"{listed(best)} earn{'' if len(best) > 1 else 's'} the most {setting}: {most:z.3f}."
    ]
    if len(table) > 1:
        gaps = returns.differences(pd.MultiIndex.from_tuples(permutations(table.index, 2)))
        pairs = _tested(gaps, players).assign(lead=gaps.mean, **gaps.limits("lead_"))
        verdict += _findings(
            pairs, "{a} clearly earns more than {b} {setting}, by", "earns more", setting
        )
    return table, verdict


def _by_side(rows: pd.DataFrame, players: Players) -> tuple[pd.DataFrame, list[str]]:
    tables, verdict = {}, []
    for side, own in rows.groupby("side", sort=False):
        table, sentences = _ranking(own, players, on_side(str(side)))
        tables[side] = _elo(own).to_frame("elo").join(table, how="right")
        verdict += sentences
    return pd.concat(tables, names=["side", "player"]).swaplevel().reset_index(), verdict


def _cooperative(round_robin: RoundRobin, players: Players) -> Tournament:
    """Each player with itself, and with strangers: the other players, and its own other seeds."""
    alone = round_robin.play(players, [(name, name) for name in players], step=0)
    pairs = [(a, b) for a, b in product(players, players) if a != b or len(players[a].policies) > 1]
    mixed = round_robin.play(players, pairs)
    selves, verdict = _ranking(alone, players, "with itself")
    strangers, more = _ranking(mixed, players, "with strangers")
    returns = ["mean_return", "mean_return_low", "mean_return_high"]
    own = selves[returns].set_axis(["self_play", "self_play_low", "self_play_high"], axis=1)
    ratings = own.join(strangers[[*returns, "cut_short", "seeds"]]).reset_index()
    rows = pd.concat([alone, mixed[mixed["a"] != mixed["b"]]], ignore_index=True)
    table = _pair_table(rows, rows).drop(columns=list(SHARES)).reset_index()
    verdict += more + _remarks(rows, players)
    payoffs, method = _payoffs(rows, players), _method(round_robin, rows)
    return Tournament(payoffs, ratings, table, pd.DataFrame(), tuple(verdict), method)


def _findings(pairs: pd.DataFrame, finding: str, neither: str, setting: str = "") -> list[str]:
    """`pairs` has both orders of each pair, by (a, b)."""
    tests, where = pairs[pairs["enough_seeds"]], f" {setting}".rstrip()
    ahead = tests[tests["clear"] & (tests["lead"] > 0)]
    if len(tests) > 2 * MOST_PAIRS_SPELLED_OUT:
        return [f"Pairs that differ clearly{where}: {len(ahead):,} of {len(tests) // 2:,}."]
    sentences = [
        f"{finding.format(a=a, b=b, setting=setting)} {pair.lead:#.3g} a game"
        + (
            f" (95% interval {pair.lead_low:z.3f} to {pair.lead_high:z.3f})."
            if pair.lead_low != pair.lead_high
            else ", exactly."
        )
        for (a, b), pair in zip(ahead.index, ahead.itertuples(), strict=True)
    ]
    unclear = tests.index[~tests["clear"]].tolist()
    return sentences + [
        f"Neither of {a} and {b} clearly {neither}{where}."
        for place, (a, b) in enumerate(unclear)
        if (b, a) not in unclear[:place]
    ]


def _method(round_robin: RoundRobin, rows: pd.DataFrame) -> str:
    game, opening = round_robin.judge.game, round_robin.judge.opening
    pairs = [frozenset(pair) for pair in zip(rows["a"], rows["b"], strict=True)]
    sampled = {pair for pair, exact in zip(pairs, rows["exact"], strict=True) if not exact}
    method = "Every pair is computed exactly."
    if sampled:
        opened = f", which open with {counted(opening, 'random move')}" if opening else ""
        games = f"{games_of_a_pair(game, round_robin.games):,} games each{opened}"
        method = f"The pairs played {games}."
        if len(sampled) < len(set(pairs)):
            method = (
                f"Of {len(set(pairs))} pairs, {len(sampled)} played {games}; the rest are exact."
            )
    if len(game.sides) > 2:
        method += (
            " Each of a pair holds one side in turn, with the other on all the rest, where the"
            " other's lead counts as the negative of its own."
        )
    return method


def _remarks(rows: pd.DataFrame, players: Players) -> list[str]:
    remarks = []
    stopped = weighted_means(rows, ["a", "b"], ["cut_short"])["cut_short"]
    if stopped.max() > 0:
        (a, b), share = stopped.index[int(stopped.argmax())], stopped.max()
        remarks.append(
            f"Some games were cut short before their end: {share:.0%} of those of {a} and {b}. "
            "Such a game goes by the returns so far, and has no result if they are level."
        )
    single = [name for name, own in players.items() if own.is_curriculum and len(own.policies) == 1]
    if single:
        remarks.append(
            f"There is only one seed of {listed(single)}. A test is then about that one trained "
            "agent and not about its curriculum, so it is not tested against the agents of runs. "
            "Train more seeds to compare curricula."
        )
    return remarks
