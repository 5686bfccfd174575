from itertools import combinations

import numpy as np
import pytest
from scipy.stats import permutation_test

from selfplay.evaluation.statistics.permutation import holm, p_values, seeds_needed, smallest_p


def scipy_p(first, second, resamples):
    def gap(a, b, axis):
        return np.abs(a.mean(axis=axis) - b.mean(axis=axis))

    return permutation_test(
        (first, second), gap, n_resamples=resamples, alternative="greater", rng=0
    ).pvalue


def test_few_seeds_give_scipys_exact_p_values():
    random = np.random.default_rng(0)
    samples = [random.integers(6, size=size) + size / 4 for size in (5, 3, 5, 6, 3, 5)]
    table = p_values(samples)
    for a, b in combinations(range(len(samples)), 2):
        assert table[a, b] == table[b, a] == pytest.approx(scipy_p(samples[a], samples[b], np.inf))


def test_many_seeds_give_scipys_sampled_p_values():
    random = np.random.default_rng(0)
    samples = [random.normal(shift, size=size) for shift, size in ((0, 30), (0.3, 30), (0.5, 12))]
    table = p_values(samples)
    for a, b in combinations(range(3), 2):
        assert table[a, b] == pytest.approx(scipy_p(samples[a], samples[b], 20_000), abs=0.02)


@pytest.mark.parametrize(("n", "m"), [(2, 2), (5, 5), (3, 7)])
def test_samples_that_do_not_overlap_give_the_smallest_p(n, m):
    assert p_values([np.zeros(n), np.ones(m)])[0, 1] == pytest.approx(smallest_p(n, m))


def test_rounding_error_is_not_a_difference():
    assert p_values([np.zeros(30), np.full(30, 1e-16)])[0, 1] == 1


def test_holm_worked_by_hand():
    assert holm(np.array([0.04, 0.01, 0.03, 0.6])) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_seeds_needed():
    assert [seeds_needed(pairs) for pairs in (1, 3, 6, 10, 190, 4950)] == [4, 5, 5, 6, 8, 11]
