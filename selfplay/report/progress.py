"""Whether an agent is still gaining, from the games among its own earlier selves."""

import numpy as np
import pandas as pd

from selfplay.evaluation.elo import ELO_PER_LOGIT, expected_scores
from selfplay.evaluation.statistics.head_to_head import Spread, shortest_circle
from selfplay.runtime.runs.cross_play import ANCHOR, Field

_LATE = 0.6  # of its training: the gain is measured from here
_SMALL_GAIN = 50  # Elo: a score of 57%
_CLEAR_ERRORS = 2.5  # each of a circle's three links must be so many standard errors from level


def progress_of(field: Field, agent: str) -> str | None:
    """A sentence, if it was rated."""
    meetings = field.meetings[field.meetings["own_past"] & (field.meetings["a"] == agent)]
    if meetings.empty:
        return None
    seeds = [own for _, own in meetings.groupby("a_seed")]
    circling = sum(map(_goes_round, seeds))
    if 2 * circling >= len(seeds):
        return (
            f"{agent} is going round: in {circling} of {len(seeds)} seeds its earlier agents beat "
            "each other in a circle. Try a pool of past selves, or mmd."
        )
    ratings = field.curves[field.curves["agent"] == agent]
    each = meetings.groupby("a_seed")["games"].min()
    by_seed = [_late_gain(own, each[seed]) for seed, own in ratings.groupby("seed")]
    gains, lucks = np.transpose(by_seed)
    count = len(gains)
    spread = gains.var(ddof=1) / count if count > 1 else 0.0
    margin = Spread.of(np.array([spread]), np.array([count]), lucks.mean() / count).margin
    low, high = gains.mean() - margin, gains.mean() + margin
    figure = f"{gains.mean():+z.0f} Elo late in training (95% interval {low:z.0f} to {high:z.0f})"
    if low > 0:
        return f"{agent} is still gaining: {figure}."
    if high < 0:
        return f"{agent} is falling back: {figure}."
    if high < _SMALL_GAIN:
        return f"{agent} has stalled, or nearly: {figure}."
    return f"It is not clear whether {agent} is still gaining or has stalled: {figure}."


def _late_gain(ratings: pd.DataFrame, games: int) -> tuple[float, float]:
    """One seed's, and its variance from the luck of so many games a pair, were there no gain."""
    elo = ratings.set_index("games")["elo"].sort_index()
    since = np.abs(elo.index[:-1] - _LATE * elo.index[-1]).argmin()
    earlier, last = elo.iloc[[since, -1]]
    # Games with a third player tell half as much as the two's own, and less if it is far from them.
    thirds = np.append(np.delete(elo.to_numpy(), [since, -1]), 0.0)
    scores = expected_scores((earlier + last) / 2 - thirds)
    information = games * (1 / 4 + np.sum(scores * (1 - scores)) / 2)
    return last - earlier, ELO_PER_LOGIT**2 / information


def _goes_round(meetings: pd.DataFrame) -> bool:
    own = meetings[meetings["b"] != ANCHOR[0]]
    points = np.union1d(own["a_games"], own["b_games"])
    later, earlier = (np.searchsorted(points, own[side]) for side in ("a_games", "b_games"))
    margins = _CLEAR_ERRORS * np.sqrt(own["lead_variance"])
    beats = np.zeros((len(points), len(points)), bool)
    beats[later, earlier], beats[earlier, later] = own["lead"] > margins, own["lead"] < -margins
    return bool(shortest_circle(beats))
