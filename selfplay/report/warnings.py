"""Says when a run's results are useless, and what to try."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from selfplay.evaluation.meetings import EVERY_SIDE, reversed_meetings
from selfplay.evaluation.metrics import on_side
from selfplay.evaluation.scorecard import Z_95
from selfplay.evaluation.statistics.bootstrap import TIE
from selfplay.evaluation.statistics.head_to_head import circle_warning, clear_pairs, estimate
from selfplay.evaluation.statistics.verdict import listed
from selfplay.report.results import Results

CEILING = 0.95  # of games won against random
MOSTLY = 0.5
NETWORK = "a learner that generalises, such as mmd"
_FEWEST_IN_A_CIRCLE = 3


def warnings_of(results: Results) -> list[str]:
    checks = _cut_short, _unseen, _like_random, _conventions, _ceiling, _circle
    return [warning for own in results.by_side for check in checks for warning in check(own)]


def _means(table: pd.DataFrame, column: str) -> pd.Series:
    return table.groupby("agent", sort=False)[column].mean()


def _named(agents: pd.Index, results: Results) -> str:
    return f"{listed(agents)} {on_side(results.side)}" if results.side else listed(agents)


def _last_with_random(results: Results) -> pd.DataFrame:
    return results.last_evaluation[results.last_evaluation["opponent"] == "random"]


def _cross_play_means(results: Results, column: str) -> pd.Series:
    return results.cross_play.across.groupby("a")[column].mean().reindex(results.agents)


def _cut_short(results: Results) -> Iterator[str]:
    shares = _means(results.final, "cut_short")
    if len(cut := shares[shares > MOSTLY]):
        yield (
            f"{cut.mean():.0%} of the evaluation games of {_named(cut.index, results)} were cut "
            "short, so the results say little; raise max_moves, or the environment's own limit."
        )
    shares = _cross_play_means(results, "cut_short")
    if len(cut := shares[shares > 0]):
        yield (
            f"In cross-play, {100 * cut.mean():.3g}% of the games of {_named(cut.index, results)} "
            "were cut short before their end, and go by the returns so far. If stalling should "
            "lose, the game's rewards must say so."
        )


def _unseen(results: Results) -> Iterator[str]:
    shares = _means(_last_with_random(results), "unseen")
    shares = shares.clip(lower=_cross_play_means(results, "unseen").reindex(shares.index))
    if len(lost := shares[shares > MOSTLY]):
        yield (
            f"{_named(lost.index, results)} made {lost.mean():.0%} of "
            f"{'its' if len(lost) == 1 else 'their'} moves in unseen positions, which training "
            f"never reached and where a table only guesses; try {NETWORK}. "
            "`selfplay init --env` writes a league with one."
        )


def _margins(results: Results) -> pd.Series:
    """By agent, the margin between two returns, each as well sampled as that with random."""
    last = _last_with_random(results)
    errors = ((last["mean_return_high"] - last["mean_return"]) / Z_95).fillna(0.0)
    variances = (errors**2).groupby(last["agent"], sort=False)
    return (Z_95 * np.sqrt(2 * variances.sum()) / variances.size() + TIE).reindex(results.agents)


def _like_random(results: Results) -> Iterator[str]:
    # Partners who signal perfectly to each other may gain nothing with a random one.
    best = np.fmax(_means(results.final, "mean_return"), _means(results.final, "self_play"))
    gains = best - _means(results.final, "random_return")
    if len(weak := gains.index[gains <= _margins(results)].intersection(results.main_agents)):
        yield (
            f"{_named(weak, results)} {'is' if len(weak) == 1 else 'are'} no better than random, "
            "as far as the evaluation can tell; try more games or another learner, and see whether "
            "`selfplay check` finds a fault in the rewards."
        )


def _conventions(results: Results) -> Iterator[str]:
    """Partners who lose most of their gain over random when they come from different seeds."""
    alone, meetings = _means(results.final, "self_play"), results.cross_play.across
    gains = alone - _means(results.final, "random_return")
    with_own_seeds = meetings[meetings["a"] == meetings["b"]].groupby("a")["mean_return"].mean()
    lost = alone - with_own_seeds.reindex(alone.index)
    if len(private := alone.index[(gains > _margins(results)) & (lost > MOSTLY * gains)]):
        yield (
            f"Seeds of {listed(private)} do far better with themselves than with each other, so "
            "each has private conventions; if it must play with strangers, compare by cross_play."
        )


def _ceiling(results: Results) -> Iterator[str]:
    final, wins = results.final, _means(results.final, "win")
    # A side that is paid in points, and not for a win, may always come out ahead.
    is_on_points = (
        results.side and (final["mean_return"] - final["win"] + final["loss"]).abs().max() > TIE
    )
    if not (wins >= CEILING).all() or final["exploitability"].notna().all() or is_on_points:
        return
    advice = ["go by cross-play"] if len(wins) > 1 and final["cross_play"].notna().all() else []
    advice.append(
        f"go by the results against {results.opponents[-1]}"
        if results.opponents
        else 'add a stronger player or "exploiter" to evaluation.opponents'
    )
    who = _named(pd.Index(["Every agent"]) if len(wins) > 1 else wins.index, results)
    least = "every game" if wins.min() == 1 else f"at least {np.floor(100 * wins.min()):.0f}%"
    yield (
        f"{who} is at the ceiling against random, winning {least}, so that figure says little of "
        f"strength; {', or '.join(advice)}."
    )


def _circle(results: Results) -> Iterator[str]:
    rows, agents = results.cross_play.across, results.agents
    is_among = rows["a"].isin(agents) & rows["b"].isin(agents) & (rows["a"] != rows["b"])
    rows = rows[is_among & (rows["side"] == EVERY_SIDE)].assign(weight=1.0)
    if rows["a"].nunique() >= _FEWEST_IN_A_CIRCLE and not results.scoring.is_cooperative:
        both = pd.concat([rows, reversed_meetings(rows)], ignore_index=True)
        leads = estimate(both, ["a", "b"], "lead")
        yield from circle_warning(leads.mean, clear_pairs(leads)["clear"])
