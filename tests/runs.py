"""Comparing whole runs, and a league that uses every part of the scheduler."""

import pandas as pd


def agent_files(run):
    files = [*run.path.glob("agents/*/*.npz"), *run.path.glob("earlier/**/*.npz")]
    return {file.relative_to(run.path): file.read_bytes() for file in files}


def assert_same_run(first, second):
    for log in ("final", "evaluation", "training", "learning"):
        tables = (getattr(run, log).drop(columns="seconds") for run in (first, second))
        pd.testing.assert_frame_equal(*tables, check_exact=True)
    assert agent_files(first)
    assert agent_files(first) == agent_files(second)


def busy_agents(games):
    pools = [f"past(sampler={name}, keep=4, every={games // 7})" for name in ("hard", "nash")]
    return {
        "first": {"learner": "q(epsilon_decay=0.999, initial=[0, 1])", "games": games}
        | {"opponents": "rival", "seat": "alternate"},
        "second": {
            "learner": "afterstate_q",
            "stages": [
                {"games": games, "opponents": ["random", "self"], "until": {"win": 0.8}},
                {"games": games, "opponents": [*pools, "first", "first(learning=true)"]},
                {"games": games // 2, "opponents": [f"best_response(every={games // 5})"]},
                {"games": games // 2, "opponents": ["exploiter(games=50)", "rival", pools[0]]},
            ],
        },
    }
