"""Estimates over seeds, with percentile bootstrap intervals."""

from functools import lru_cache

import numpy as np
from scipy.special import ndtri, stdtrit

from selfplay_envs.native import FloatGrid, Floats

RESAMPLES = 4000
TIE = 1e-11  # results closer than this differ only by rounding
_MANY_SEEDS = 30


@lru_cache(maxsize=8)
def _draws(seeds: int) -> np.ndarray:
    return np.random.default_rng(seeds).integers(seeds, size=(RESAMPLES, seeds))


def resample(sample: Floats) -> FloatGrid:
    """[resample, seed]. Equal samples give equal resamples, in whatever order their seeds are."""
    return np.sort(sample)[_draws(len(sample))]


def interval(estimates: np.ndarray, seeds: int) -> np.ndarray:
    """(low, high): a 95% interval from the estimates of resamples, along the first axis.

    Resampling a few seeds understates their spread, so the interval is then widened as Student's
    is (Hesterberg 2015). One seed says nothing of the spread.
    """
    bounds = np.quantile(estimates, [0.025, 0.975], axis=0)
    if seeds == 1:
        return np.full_like(bounds, np.nan)
    if seeds >= _MANY_SEEDS:
        return bounds
    middle = estimates.mean(axis=0)
    widening = stdtrit(seeds - 1, 0.975) / ndtri(0.975) * np.sqrt(seeds / (seeds - 1))
    return middle + widening * (bounds - middle)


def mean_band(curves: FloatGrid) -> FloatGrid:
    """[(low, high), point] for the mean of curves[seed, point], resampling whole seeds."""
    seeds = len(curves)
    cells = _draws(seeds) + seeds * np.arange(RESAMPLES)[:, None]
    counts = np.bincount(cells.ravel(), minlength=cells.size).reshape(cells.shape)
    return interval(counts / seeds @ curves, seeds)


def interquartile_mean(samples: np.ndarray) -> np.ndarray:
    """The mean of the middle half, along the last axis (Agarwal et al. 2021)."""
    seeds = samples.shape[-1]
    return np.sort(samples)[..., seeds // 4 : seeds - seeds // 4].mean(axis=-1)


def probability_above(first: Floats, second: Floats) -> float:
    """The chance that a seed of `first` exceeds one of `second`, with ties counting half."""
    gaps = first[:, None] - second
    return float(np.mean(gaps > TIE) + np.mean(np.abs(gaps) <= TIE) / 2)
