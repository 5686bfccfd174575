"""Whether an agent is still gaining, forgets or goes round, from its earlier selves' games."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from selfplay.evaluation.meetings import RANDOM, reversed_meetings
from selfplay.evaluation.metrics import on_side
from selfplay.evaluation.ratings import ELO_PER_LOGIT, expected_scores
from selfplay.evaluation.statistics.bootstrap import TIE
from selfplay.evaluation.statistics.head_to_head import Estimate, shortest_circle
from selfplay.evaluation.statistics.permutation import LEVEL
from selfplay.runtime.runs.cross_play import CrossPlay

_LATE = 0.6  # of its training: the gain is measured from here
_SMALL_GAIN = 50  # Elo, which is a score of 57%
_SMALL_SHARE = 0.07  # the same for a single side, as a share of the range of its returns
_CLEAR_ERRORS = 2.5  # each of a circle's three links must be so many standard errors from level
_ADVICE = 'See "When an agent stalls" in docs/learners.md.'


def snapshot_meetings(cross_play: CrossPlay, agent: str) -> list[pd.DataFrame]:
    """For each seed, the agent's snapshots against its own or, on one side, the other side's."""
    rows = cross_play.meetings
    rows = rows[rows["own_past"] & (rows["a"] == agent) & (rows["b"] != RANDOM.name)]
    if not rows["side"].any():
        rows = pd.concat([rows, reversed_meetings(rows)])
    return [own for _, own in rows.groupby("a_seed")]


def _grid(meetings: pd.DataFrame, column: str) -> np.ndarray:
    """[snapshot, opposing snapshot], both oldest first. A snapshot is level with itself."""
    return meetings.pivot_table(column, "a_games", "b_games").fillna(0.0).to_numpy()


def progress_of(cross_play: CrossPlay, agent: str) -> list[str]:
    """Sentences about an agent, if it was rated. `cross_play` is of one side, or of every side."""
    seeds = snapshot_meetings(cross_play, agent)
    if not seeds:
        return []
    side = seeds[0]["side"].iloc[0]
    name = f"{agent} {on_side(side)}" if side else agent
    circling = 0 if side else sum(map(_goes_round, seeds))
    if 2 * circling >= len(seeds):
        return [
            f"{name} is going round: in {circling} of {len(seeds)} seeds its earlier agents beat "
            "each other in a circle. Try a pool of past selves, or mmd."
        ]
    if side:
        gains = [_late_gain_in_return(own) for own in seeds]
        small = _SMALL_SHARE * np.ptp(cross_play.meetings["mean_return"])
    else:
        ratings = cross_play.curves[cross_play.curves["agent"] == agent].groupby("seed")
        pairs = zip(ratings, seeds, strict=True)
        gains, small = (
            [_late_gain_in_elo(own, met["games"].min()) for (_, own), met in pairs],
            _SMALL_GAIN,
        )
    sentences = [_course(name, gains, small, in_elo=not side)]
    if 2 * (forgetting := sum(_forgets(own, bool(side)) for own in seeds)) >= len(seeds):
        sentences.append(
            f"{name} forgets: in {forgetting} of {len(seeds)} seeds it ends clearly worse against "
            "an earlier opponent than it was at the time. Try a pool of past opponents."
        )
    return sentences


def _course(name: str, gains: list[tuple[float, float]], small: float, in_elo: bool) -> str:
    """Each seed has a gain, and that gain's variance from the luck of the games."""
    values, lucks = np.transpose(gains)
    count = len(values)
    spread = values.var(ddof=1) / count if count > 1 else 0.0
    gain = Estimate(values.mean(), max(spread, lucks.mean() / count), spread**2 / max(count - 1, 1))
    low, high = gain.limits().values()
    form, unit = ("z.0f", "Elo") if in_elo else ("z.3f", "in mean return")
    figure = (
        f"{gain.mean:+{form}} {unit} late in training (95% interval {low:{form}} to {high:{form}})"
    )
    if low > 0:
        return f"{name} is still gaining: {figure}."
    if high < 0:
        return f"{name} is falling back: {figure}. {_ADVICE}"
    if high <= small:
        return f"{name} has stalled, or nearly: {figure}. {_ADVICE}"
    return f"It is not clear whether {name} is still gaining or has stalled: {figure}."


def _late(games: np.ndarray) -> int:
    """The place of the snapshot from which the gain is measured, among those of these games."""
    return int(np.abs(games[:-1] - _LATE * games[-1]).argmin())


def _late_gain_in_elo(ratings: pd.DataFrame, games: int) -> tuple[float, float]:
    """The variance is that of so many `games` a pair, were there no gain."""
    elo = ratings.set_index("games")["elo"].sort_index()
    since = _late(elo.index.to_numpy())
    earlier, last = elo.iloc[[since, -1]]
    # Games with a third player tell half as much as the two's own, and less if it is far from them.
    thirds = np.append(np.delete(elo.to_numpy(), [since, -1]), 0.0)
    scores = expected_scores((earlier + last) / 2 - thirds)
    information = games * (1 / 4 + np.sum(scores * (1 - scores)) / 2)
    return last - earlier, ELO_PER_LOGIT**2 / information


def _late_gain_in_return(meetings: pd.DataFrame) -> tuple[float, float]:
    returns, variances = _grid(meetings, "mean_return"), _grid(meetings, "mean_return_variance")
    since = _late(np.unique(meetings["a_games"]))
    return (returns[-1] - returns[since]).mean(), variances[[since, -1]].mean(axis=1).sum() / len(
        returns.T
    )


def _goes_round(meetings: pd.DataFrame) -> bool:
    margins = _CLEAR_ERRORS * np.sqrt(_grid(meetings, "lead_variance"))
    return bool(shortest_circle(_grid(meetings, "lead") > margins))


def _forgets(meetings: pd.DataFrame, is_one_side: bool) -> bool:
    """Whether the last snapshot does clearly worse against some opponent than its contemporary."""
    measure = "mean_return" if is_one_side else "lead"
    results, variances = _grid(meetings, measure), _grid(meetings, f"{measure}_variance")
    opponents = np.arange(len(results.T))
    contemporaries = np.linspace(0, len(results) - 1, len(opponents)).round().astype(int)
    losses = results[contemporaries, opponents] - results[-1]
    errors = np.sqrt(variances[contemporaries, opponents] + variances[-1])
    return bool((losses > -ndtri(LEVEL / 2 / len(opponents)) * errors + TIE).any())
