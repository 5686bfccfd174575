import numpy as np
import pandas as pd
import pytest

from selfplay.report.curves import opponent_shares


def shares(*rows):
    log = pd.DataFrame(rows, columns=["seed", "games", "opponent", "snapshot", "wins"])
    return opponent_shares(log.astype({"snapshot": "Int64"}).assign(draws=0, losses=0))


def at(table, games):
    return table.iloc[np.searchsorted(table.index, games)].to_dict()


def test_seeds_that_change_stage_at_different_times():
    table = shares(
        (0, 40, "random", None, 40),
        (0, 120, "self", None, 80),
        (1, 80, "random", None, 80),
        (1, 100, "self", None, 20),
    )
    assert at(table, 20) == {"random": 1, "self": 0}
    assert at(table, 60) == {"random": 0.5, "self": 0.5}
    assert at(table, 110) == {"random": 0, "self": 1}


def test_a_pool_is_split_by_the_age_of_its_members():
    table = shares((0, 100, "past", 0, 100), (0, 200, "past", 0, 30), (0, 200, "past", 100, 70))
    assert at(table, 50) == {"past": 1, "past, older half": 0}
    assert at(table, 150) == pytest.approx({"past": 0.7, "past, older half": 0.3})
