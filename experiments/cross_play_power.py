"""Does cross-play find, with five seeds, that self-play beats training against random?

It also gives cross-play's share of the processor time.
Run it with: python experiments/cross_play_power.py
"""

import tempfile
import time

import selfplay

TRIALS = 4
SEEDS = 5
LEARNER = {"learner": "td(value=ntuple, symmetry=true, trace_decay=0.7)", "games": 30_000}
LEAGUE = {
    "env": "selfplay/connect_four-v0",
    "evaluation": {"snapshots": 5},
    "agents": {f"vs_{name}": LEARNER | {"opponents": name} for name in ("random", "self")},
}


def trial(number: int, folder: str) -> None:
    league = LEAGUE | {"seeds": list(range(number * SEEDS, (number + 1) * SEEDS))}
    seconds = []
    for cross_play in (False, True):
        began = time.process_time()
        run = selfplay.run_league(
            league, folder, 1, resume=True, progress=False, report=False, cross_play=cross_play
        )
        seconds.append(time.process_time() - began)
    print(f"Training took {seconds[0]:.0f} s, and cross-play and ratings {seconds[1]:.1f} s.")
    for metric in ("cross_play", "mean_return"):
        print(*selfplay.compare(run, metric).verdict[:2], flush=True)


if __name__ == "__main__":
    for number in range(TRIALS):
        with tempfile.TemporaryDirectory() as folder:
            trial(number, folder)
