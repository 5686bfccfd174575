"""Two-sided permutation tests of the difference in means, for every pair of samples at once.

scipy.stats.permutation_test takes one pair at a time, and the tests here check against it.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations, combinations_with_replacement, count, islice, product
from math import comb

import numpy as np

from selfplay.evaluation.statistics.bootstrap import TIE
from selfplay_envs.native import FloatGrid, Floats

LEVEL = 0.05
_BLOCK = 1024


def _shuffles_for(pairs: int) -> int:
    """Holm's strictest threshold is LEVEL / pairs, and the shuffles have to resolve it."""
    return max(20_000, 60 * pairs)


def p_values(samples: Sequence[Floats]) -> FloatGrid:
    """[sample, sample], symmetric. Exact where there are few enough ways to split the seeds."""
    shuffles = _shuffles_for(comb(len(samples), 2))
    sizes = np.array([len(sample) for sample in samples])
    groups = [np.flatnonzero(sizes == size) for size in np.unique(sizes)]
    table = np.ones((len(samples), len(samples)))
    for rows, columns in combinations_with_replacement(groups, 2):
        first, second = (np.sort([samples[int(i)] for i in group]) for group in (rows, columns))
        table[np.ix_(rows, columns)] = _test(first, second, shuffles, same=rows is columns)
    return np.minimum(table, table.T)


def _test(first: FloatGrid, second: FloatGrid, shuffles: int, same: bool) -> FloatGrid:
    """Each row of `first` against each of `second`; only the later ones if they are the `same`."""
    n, m = first.shape[1], second.shape[1]
    exact = comb(n + m, n) <= shuffles
    scale = np.maximum(1, np.maximum.outer(np.abs(first).max(axis=1), np.abs(second).max(axis=1)))
    observed = np.abs(first.mean(axis=1)[:, None] - second.mean(axis=1)) - TIE * scale
    # Counting the observed split among random ones keeps the test valid (Phipson and Smyth 2010).
    splits = 0 if exact else 1
    as_extreme = np.full(observed.shape, float(splits))
    shuffled = (_shuffled_block(n, m, start) for start in range(0, shuffles, _BLOCK))
    for in_first in _all_splits(n, m) if exact else shuffled:
        # A split's difference in means is one term for each sample, so all pairs share the terms.
        contrast = np.where(in_first, 1 / n, -1 / m).T
        own, other = first @ contrast[:n], second @ contrast[n:]
        for row in range(len(first)):
            rivals = slice(row + 1 if same else 0, None)
            extreme = np.abs(own[row] + other[rivals]) >= observed[row, rivals, None]
            as_extreme[row, rivals] += extreme.sum(axis=1, dtype=np.uint16)
        splits += len(in_first)
    if same:
        as_extreme[np.tril_indices(len(first))] = splits
    return as_extreme / splits


def _all_splits(n: int, m: int) -> Iterator[np.ndarray]:
    """Blocks of [split, seed]: whether the seed goes to the first group."""
    choices = combinations(range(n + m), n)
    while block := list(islice(choices, _BLOCK)):
        in_first = np.zeros((len(block), n + m), bool)
        np.put_along_axis(in_first, np.array(block), True, axis=1)
        yield in_first


@lru_cache(maxsize=32)
def _shuffled_block(n: int, m: int, seed: int) -> np.ndarray:
    in_first = np.tile(np.arange(n + m) < n, (_BLOCK, 1))
    return np.random.default_rng(seed).permuted(in_first, axis=1)


def paired_p_value(differences: Floats, pairs: int) -> float:
    """For agents that trained together: each seed's difference is as likely to have either sign."""
    signs = _signs(len(differences), _shuffles_for(pairs))
    observed = abs(differences.sum()) - TIE * max(1, np.abs(differences).sum())
    return float(np.mean(np.abs(signs @ np.sort(differences)) >= observed))


@lru_cache(maxsize=2)
def _signs(seeds: int, most: int) -> FloatGrid:
    """[shuffle, seed]: every way to sign the seeds, or the observed way and `most` random ones."""
    if 2**seeds <= most:
        return np.array(list(product((1.0, -1.0), repeat=seeds)))
    return np.vstack([np.ones(seeds), np.random.default_rng(0).choice((1.0, -1.0), (most, seeds))])


def holm(p: Floats) -> Floats:
    """Adjust p-values so that LEVEL bounds the chance of any false finding (Holm 1979)."""
    order = np.argsort(p)
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1.0)


def smallest_p(n: int, m: int, paired: bool = False) -> float:
    """What the test gives when every seed of one sample is above every seed of the other."""
    return 2 * 0.5**n if paired else (2 if n == m else 1) / comb(n + m, n)


def seeds_needed(pairs: int, paired: bool = False) -> int:
    """The fewest seeds for each agent with which any of so many pairs can be clear."""
    return next(seeds for seeds in count(2) if smallest_p(seeds, seeds, paired) * pairs <= LEVEL)
