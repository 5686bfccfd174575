"""Ratings from the results of meetings: Elo, and Nash averaging."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import null_space
from scipy.optimize import LinearConstraint, brentq, minimize
from scipy.special import expit, log_expit

from selfplay.algorithms.solvers.matrix_game import cheapest
from selfplay_envs.native import FloatGrid, Floats

ELO_PER_LOGIT = 400 / np.log(10)
_DRAWS_ADDED = 0.01  # for each game played, so that a perfect score is a finite 921 points
_NEGLIGIBLE = 1e-7  # of the largest payoff
_TOLERANCE = 1e-10  # any looser, and the linear program gives weight to players just short of a tie


def fit_elo(
    players: Sequence[Hashable], opponents: Sequence[Hashable], scores: Floats, weights: Floats
) -> dict[Hashable, float]:
    """The Bradley-Terry fit, with mean 0. In each meeting a player had a score, from 0 to 1."""
    places = {name: place for place, name in enumerate(dict.fromkeys([*players, *opponents]))}
    first, second = (np.array([places[name] for name in names]) for names in (players, opponents))
    shares, weights, count = _with_draws_added(scores), weights / weights.mean(), len(places)

    def negative_log_likelihood(strengths: Floats) -> tuple[float, Floats]:
        gaps = strengths[first] - strengths[second]
        likelihoods = shares * log_expit(gaps) + (1 - shares) * log_expit(-gaps)
        errors = weights * (expit(gaps) - shares)
        slopes = np.bincount(first, errors, count) - np.bincount(second, errors, count)
        return -float(np.sum(weights * likelihoods)), slopes.astype(float)

    fit = minimize(negative_log_likelihood, np.zeros(count), jac=True, method="L-BFGS-B", tol=1e-14)
    return dict(zip(places, ELO_PER_LOGIT * (fit.x - fit.x.mean()), strict=True))


def _with_draws_added(scores: Floats) -> Floats:
    return (scores + _DRAWS_ADDED / 2) / (1 + _DRAWS_ADDED)


def expected_scores(gaps: np.ndarray) -> np.ndarray:
    return expit(gaps / ELO_PER_LOGIT)


def performance(scores: Floats, opponents: Floats) -> float:
    """The Elo that best explains one player's scores against opponents of known Elo."""
    total = _with_draws_added(scores).sum()

    def surplus(rating: float) -> float:
        return float(expected_scores(rating - opponents).sum() - total)

    return float(brentq(surplus, opponents.min() - 1000, opponents.max() + 1000))


class NashAverage(NamedTuple):
    ratings: Floats  # the payoff against the equilibrium: 0 for its members, less for the rest
    weights: Floats


def nash_average(payoffs: FloatGrid) -> NashAverage:
    """Rate players against the maximum-entropy equilibrium (Balduzzi et al. 2018).

    `payoffs` is antisymmetric. Players with identical rows count as one and share its weight.
    """
    scaled = payoffs / max(np.abs(payoffs).max(), _NEGLIGIBLE)
    original = np.array([np.argmax(np.abs(scaled - row).max(axis=1) < 1e-9) for row in scaled])
    distinct, group, copies = np.unique(original, return_inverse=True, return_counts=True)
    weights = (_max_entropy_equilibrium(scaled[np.ix_(distinct, distinct)]) / copies)[group]
    return NashAverage(np.where(scaled @ weights > -_NEGLIGIBLE, 0.0, payoffs @ weights), weights)


def _widest_equilibrium(payoffs: FloatGrid) -> Floats:
    """An equilibrium that uses every player that any equilibrium uses.

    By Tucker's theorem there is one in which each player has either weight or a deficit against
    the mixture, so maximise the least sum of the two.
    """
    size = len(payoffs)
    ones = np.ones((size, 1))
    solution = cheapest(
        np.append(np.zeros(size), -1),
        _TOLERANCE,
        A_ub=np.block([[payoffs, 0 * ones], [payoffs - np.eye(size), ones]]),
        b_ub=np.zeros(2 * size),
        A_eq=np.append(ones, 0)[None],
        b_eq=[1],
    )
    weights = solution[:size]
    return np.where(weights > np.maximum(-payoffs @ weights, 0), weights, 0.0)


def _max_entropy_equilibrium(payoffs: FloatGrid) -> Floats:
    weights = _widest_equilibrium(payoffs)
    used = weights > 0
    # The ways to move weight that keep the total, and keep every member's payoff at 0.
    kept = np.vstack([payoffs[used][:, used], np.ones(used.sum())])
    free = null_space(kept, rcond=_NEGLIGIBLE)
    if free.size:
        weights[used] = _spread_out(weights[used], free, payoffs[~used][:, used])
    return weights / weights.sum()


def _spread_out(start: Floats, free: FloatGrid, outsiders: FloatGrid) -> Floats:
    """Maximise entropy along the `free` directions, while no outsider gains from the mixture."""

    def negative_entropy(step: Floats) -> tuple[float, Floats]:
        weights = np.maximum(start + free @ step, 1e-15)
        return float(weights @ np.log(weights)), free.T @ np.log(weights)

    at_most_zero = np.vstack([outsiders, -np.eye(len(start))])
    fit = minimize(
        negative_entropy,
        np.zeros(free.shape[1]),
        jac=True,
        method="SLSQP",
        constraints=LinearConstraint(at_most_zero @ free, ub=np.maximum(-at_most_zero @ start, 0)),
        options={"ftol": 1e-14, "maxiter": 1000},
    )
    # The search may fail where its constraints nearly coincide; `start` is an equilibrium too.
    spread = start + free @ fit.x
    slack = np.maximum(at_most_zero @ start, 0) + _NEGLIGIBLE
    return np.maximum(spread, 0.0) if (at_most_zero @ spread <= slack).all() else start
