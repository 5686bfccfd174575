"""Elo ratings: the Bradley-Terry fit to scores, where a win is 1 and a draw a half."""

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.special import expit, log_expit

from selfplay_envs.native import Floats, Ints

ELO_PER_LOGIT = 400 / np.log(10)
_DRAWS_ADDED = 0.01  # for each game played, so that a perfect score is a finite 921 points


def _tempered(scores: Floats) -> Floats:
    return (scores + _DRAWS_ADDED / 2) / (1 + _DRAWS_ADDED)


def fit_elo(first: Ints, second: Ints, scores: Floats, weights: Floats) -> Floats:
    """Ratings with mean 0, from meetings in which player `first` had a score against `second`."""
    players = max(first.max(), second.max()) + 1
    shares, weights = _tempered(scores), weights / weights.mean()

    def surprise(strengths: Floats) -> tuple[float, Floats]:
        gaps = strengths[first] - strengths[second]
        likelihoods = shares * log_expit(gaps) + (1 - shares) * log_expit(-gaps)
        pulls = weights * (expit(gaps) - shares)
        slopes = np.bincount(first, pulls, players) - np.bincount(second, pulls, players)
        return -float(np.sum(weights * likelihoods)), slopes.astype(float)

    fit = minimize(surprise, np.zeros(players), jac=True, method="L-BFGS-B", tol=1e-14)
    return ELO_PER_LOGIT * (fit.x - fit.x.mean())


def expected_scores(gaps: np.ndarray) -> np.ndarray:
    return expit(gaps / ELO_PER_LOGIT)


def performance(scores: Floats, opponents: Floats) -> float:
    """The rating that best explains one player's scores against opponents of known rating."""
    total = _tempered(scores).sum()

    def surplus(rating: float) -> float:
        return float(expected_scores(rating - opponents).sum() - total)

    return float(brentq(surplus, opponents.min() - 1000, opponents.max() + 1000))
