"""How often cross-play tells two copies of one curriculum apart, with exact evaluation turned off.

Run it with: python experiments/cross_play_calibration.py
"""

import tempfile
from collections import Counter
from pathlib import Path

import selfplay
from selfplay.evaluation.round_robin import over_every_side
from selfplay.evaluation.statistics.head_to_head import clear_pairs, estimate

COMPARISONS = 200
CURRICULUM = {"learner": "afterstate_q(symmetry=true)", "games": 300, "opponents": "self"}
SETTINGS = {"limits": {"states": 1}, "cross_play": 400}
EVALUATION = {"every": CURRICULUM["games"], "games": 2, "snapshots": 0}


def false_findings(number: int, seeds: int) -> Counter[str]:
    # An agent's name is part of its random seed, so each copy is an independent draw.
    agents = {f"{name}{number}": CURRICULUM for name in "ab"}
    league = SETTINGS | {"seeds": seeds, "evaluation": EVALUATION, "agents": agents}
    with tempfile.TemporaryDirectory() as folder:
        run = selfplay.run_league(league, Path(folder, "run"), 1, progress=False, report=False)
        compared = selfplay.compare(run, "cross_play")
    head_to_head = estimate(over_every_side(run.meetings.assign(weight=1.0)), ["a", "b"], "lead")
    return Counter(
        compare=int(compared.pairs["clear"].item()),
        head_to_head=int(clear_pairs(head_to_head)["clear"].any()),  # the test of a tournament
    )


if __name__ == "__main__":
    for seeds in (5, 30):
        found: Counter[str] = Counter()
        for number in range(1, COMPARISONS + 1):
            found.update(false_findings(number, seeds))
            if number % 50 == 0:
                print(f"{seeds} seeds, clear in {number} comparisons: {dict(found)}", flush=True)
