"""Whether an agent is still gaining, forgets or goes round, from its snapshots' games."""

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
_FORGOTTEN_SHARE = 0.15  # of that range: a smaller drop is the usual drift of a policy
_CLEAR_ERRORS = 2.5  # each of a circle's three links must be so many standard errors from level
_ADVICE = 'See "When an agent stalls" in docs/learners.md.'


def snapshot_meetings(cross_play: CrossPlay, agent: str) -> dict[str, list[pd.DataFrame]]:
    """By opponent and then for each seed, the agent's snapshots against that opponent's."""
    rows = cross_play.meetings
    rows = rows[rows["own_past"] & (rows["a"] != RANDOM.name) & (rows["b"] != RANDOM.name)]
    if not rows["side"].any():
        rows = pd.concat([rows, reversed_meetings(rows)])
    by_opponent = rows[rows["a"] == agent].groupby("b", sort=False)
    return {str(name): [own for _, own in met.groupby("a_seed")] for name, met in by_opponent}


def _grid(meetings: pd.DataFrame, column: str) -> np.ndarray:
    """[snapshot, opposing snapshot], both oldest first. A snapshot is level with itself."""
    return meetings.pivot_table(column, "a_games", "b_games").fillna(0.0).to_numpy()


def progress_of(cross_play: CrossPlay, agent: str, in_full: bool = False) -> list[str]:
    """Sentences about an agent, if it was rated. `cross_play` is of one side, or of every side.

    `in_full` also says what was looked for and not found.
    """
    by_opponent = snapshot_meetings(cross_play, agent)
    if not by_opponent:
        return []
    seeds = by_opponent.get(agent) or next(iter(by_opponent.values()))
    side = seeds[0]["side"].iloc[0]
    can_circle = agent in by_opponent and not side
    name = f"{agent} {on_side(side)}" if side else agent
    circling = sum(map(_goes_round, seeds)) if can_circle else 0
    if 2 * circling >= len(seeds):
        return [
            f"{name} is going round: in {circling} of {len(seeds)} seeds its snapshots beat "
            "each other in a circle. Try mmd, or a pool of past selves with a mixture."
        ]
    if side:
        gains = [_late_gain_in_return(own) for own in seeds]
        small = _SMALL_SHARE * np.ptp(cross_play.meetings["mean_return"])
    else:
        gains, small = [_late_gain_in_elo(own, cross_play.ratings) for own in seeds], _SMALL_GAIN
    measure = "mean_return" if side else "lead"
    results = cross_play.meetings[measure]
    drift = _FORGOTTEN_SHARE * (np.ptp(results) if side else 2 * results.abs().max())
    findings = [
        f"{name} forgets: in {count} of {len(met)} seeds it ends much worse against an earlier "
        f"snapshot of {opponent} than it was at the time. Try a pool of those snapshots."
        for opponent, met in by_opponent.items()
        if 2 * (count := sum(_forgets(own, measure, drift) for own in met)) >= len(met)
    ]
    if in_full and not findings:
        circles = ", or that it goes round in circles" if can_circle else ""
        findings = [f"There is no clear sign that {name} forgets earlier opponents{circles}."]
    return [_trend(name, gains, small, in_elo=not side), *findings]


def _trend(name: str, gains: list[tuple[float, float]], small: float, in_elo: bool) -> str:
    """Each seed has a gain, and that gain's variance from the luck of the games."""
    values, variances = np.transpose(gains)
    count = len(values)
    spread = values.var(ddof=1) / count if count > 1 else 0.0
    gain = Estimate(
        values.mean(), max(spread, variances.mean() / count), spread**2 / max(count - 1, 1)
    )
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
    """The index of the snapshot from which the gain is measured, given each one's games."""
    return int(np.abs(games[:-1] - _LATE * games[-1]).argmin())


def _late_gain_in_elo(meetings: pd.DataFrame, ratings: pd.DataFrame) -> tuple[float, float]:
    """For one job's meetings. The variance is that of their games, were there no gain."""
    agent, seed, games = meetings["a"].iloc[0], meetings["a_seed"].iloc[0], meetings["games"].min()
    own = ratings[(ratings["agent"] == agent) & (ratings["seed"] == seed)]
    elo = own.set_index("games")["elo"][np.unique(meetings["a_games"])]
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
    variance = variances[[since, -1]].sum() / len(returns.T) ** 2
    return (returns[-1] - returns[since]).mean(), variance


def _goes_round(meetings: pd.DataFrame) -> bool:
    margins = _CLEAR_ERRORS * np.sqrt(_grid(meetings, "lead_variance"))
    return bool(shortest_circle(_grid(meetings, "lead") > margins))


def _forgets(meetings: pd.DataFrame, measure: str, drift: float) -> bool:
    """Whether the last snapshot does much worse against some opponent than its contemporary did."""
    results, variances = _grid(meetings, measure), _grid(meetings, f"{measure}_variance")
    opponents = np.arange(len(results.T))
    contemporaries = np.linspace(0, len(results) - 1, len(opponents)).round().astype(int)
    losses = results[contemporaries, opponents] - results[-1]
    errors = np.sqrt(variances[contemporaries, opponents] + variances[-1])
    is_clear = losses > -ndtri(LEVEL / 2 / len(opponents)) * errors + TIE
    return bool((is_clear & (losses > drift)).any())
