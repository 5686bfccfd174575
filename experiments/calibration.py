"""How often `compare` finds a clear difference between two copies of one curriculum.

Run it with: python experiments/calibration.py
"""

import tempfile
from pathlib import Path

import pandas as pd

import selfplay

COMPARISONS = 200
METRICS = ("loss", "mean_return", "exploitability")
CURRICULUM = {"learner": "afterstate_q(symmetry=true)", "games": 1000, "opponents": "rival"}


def false_findings(number: int, seeds: int) -> list[dict[str, object]]:
    # An agent's name is part of its random seed, so each copy is an independent draw.
    agents = {f"{name}{number}": CURRICULUM for name in "ab"}
    league = {"seeds": seeds, "evaluation": {"every": CURRICULUM["games"]}, "agents": agents}
    with tempfile.TemporaryDirectory() as folder:
        run = selfplay.run_league(league, Path(folder, "run"), 1, progress=False, report=False)
    pairs = {metric: selfplay.compare(run, metric).pairs.iloc[0] for metric in METRICS}
    return [
        {
            "seeds": seeds,
            "metric": metric,
            "clear": pair["clear"],
            "interval_excludes_zero": pair["low"] > 0 or pair["high"] < 0,
        }
        for metric, pair in pairs.items()
    ]


if __name__ == "__main__":
    rows = [
        row
        for seeds in (5, 30)
        for number in range(COMPARISONS)
        for row in false_findings(number, seeds)
    ]
    print(f"Of {COMPARISONS} comparisons of identical curricula:")
    print(pd.DataFrame(rows).groupby(["seeds", "metric"]).sum())
