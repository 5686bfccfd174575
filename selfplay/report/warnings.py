"""Says when a result is useless, and what to try."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from selfplay.evaluation.scorecard import Z_95
from selfplay.evaluation.statistics.bootstrap import TIE
from selfplay.evaluation.statistics.verdict import listed

CEILING = 0.95  # of games won against random
MOSTLY = 0.5
NETWORK = "a learner that generalises, such as mmd"


def warnings_of(
    final: pd.DataFrame, evaluation: pd.DataFrame, meetings: pd.DataFrame, opponents: Sequence[str]
) -> list[str]:
    """`opponents` are the players that the agents were evaluated against, besides random."""
    point = ["agent", "seed", "games"]
    last = evaluation[evaluation["opponent"] == "random"].merge(final[point], on=point)
    luck = _luck(last)
    return [
        *_cut_short(final),
        *_unseen(last, meetings),
        *_like_random(final, luck),
        *_conventions(final, meetings, luck),
        *_ceiling(final, opponents),
    ]


def _means(table: pd.DataFrame, column: str) -> pd.Series:
    return table.groupby("agent", sort=False)[column].mean()


def _cut_short(final: pd.DataFrame) -> list[str]:
    shares = _means(final, "cut_short")
    cut = shares[shares > MOSTLY]
    if cut.empty:
        return []
    how_many = "Every game" if cut.min() == 1 else f"{cut.mean():.0%} of the games"
    return [
        f"{how_many} of {listed(cut.index)} with random {'was' if cut.min() == 1 else 'were'} cut "
        "short, so the results say little; raise max_moves, or the environment's own limit."
    ]


def _unseen(last: pd.DataFrame, meetings: pd.DataFrame) -> list[str]:
    shares = _means(last, "unseen")
    shares = shares.clip(lower=meetings.groupby("a")["unseen"].mean().reindex(shares.index))
    lost = shares[shares > MOSTLY]
    if lost.empty:
        return []
    return [
        f"{listed(lost.index)} made {lost.mean():.0%} of {'its' if len(lost) == 1 else 'their'} "
        "moves in unseen positions, which training never reached and where a table only guesses; "
        f"try {NETWORK}. `selfplay init --env` writes a league with one."
    ]


def _luck(last: pd.DataFrame) -> pd.Series:
    """By agent, the margin between two returns, each as well sampled as that with random."""
    errors = ((last["mean_return_high"] - last["mean_return"]) / Z_95).fillna(0.0)
    variances = (errors**2).groupby(last["agent"], sort=False)
    return Z_95 * np.sqrt(2 * variances.sum()) / variances.size() + TIE


def _like_random(final: pd.DataFrame, luck: pd.Series) -> list[str]:
    # A team that signals perfectly may gain nothing with a random partner.
    best = np.fmax(_means(final, "mean_return"), _means(final, "self_play"))
    gains = best - _means(final, "random_return")
    idle = gains.index[gains <= luck.reindex(gains.index)]
    if idle.empty:
        return []
    return [
        f"{listed(idle)} {'is' if len(idle) == 1 else 'are'} no better than random, as far as the "
        "evaluation can tell; try more games or another learner, and see whether `selfplay check` "
        "finds a fault in the rewards."
    ]


def _conventions(final: pd.DataFrame, meetings: pd.DataFrame, luck: pd.Series) -> list[str]:
    """Teams that lose most of their gain over random when another seed is the partner."""
    alone = _means(final, "self_play")
    gains = alone - _means(final, "random_return")
    kin = meetings[meetings["a"] == meetings["b"]].groupby("a")["mean_return"].mean()
    lost = alone - kin.reindex(alone.index)
    private = alone.index[(gains > luck.reindex(alone.index)) & (lost > MOSTLY * gains)]
    if private.empty:
        return []
    return [
        f"Seeds of {listed(private)} do far better with themselves than with each other, so each "
        "has private conventions; if it will only play with itself, compare by self_play."
    ]


def _ceiling(final: pd.DataFrame, opponents: Sequence[str]) -> list[str]:
    wins = _means(final, "win")
    if not (wins >= CEILING).all() or final["exploitability"].notna().all():
        return []
    has_field = len(wins) > 1 and final["cross_play"].notna().all()
    advice = ["go by cross-play"] if has_field else []
    advice.append(
        f"go by the results against {opponents[-1]}"
        if opponents
        else 'add a stronger player or "exploiter" to evaluation.opponents'
    )
    who = "Every agent" if len(wins) > 1 else wins.index[0]
    least = "every game" if wins.min() == 1 else f"at least {np.floor(100 * wins.min()):.0f}%"
    return [
        f"{who} is at the ceiling against random, winning {least}, "
        "so that figure says little of strength; "
        f"{', or '.join(advice)}."
    ]
