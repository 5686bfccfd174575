"""`mmd` on one core: its speed beside MaskablePPO, where a live run's time goes, and its memory."""

import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import torch
from sb3_contrib import MaskablePPO

import selfplay
from experiments.benchmarks.figures import Figure, rates
from experiments.common import self_play

GAMES = 300_000
PEER_STEPS = 4096
LIVE_GAMES = 30_000
HEX = "experiments.hex_env:Hex"

# ru_maxrss is inherited from the parent, and VmHWM is not.
_MEMORY = """
import re, tempfile, torch
def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024
before = peak()
import selfplay
agent = {"learner": "mmd", "games": 40_000, "opponents": "past(keep=20, every=1000)"}
league = {"env": "selfplay/connect_four-v0", "seeds": 1, "agents": {"agent": agent}}
with tempfile.TemporaryDirectory() as out:
    selfplay.run_league(league, out, progress=False, report=False)
print(peak() - before)
"""


def train(env: str, games: int) -> selfplay.Player:
    return self_play(env, "mmd", games).agent


def _speed() -> list[Figure]:
    width = train("selfplay/tictactoe-v0", 1).policy.network.width
    env = selfplay.LeagueEnv("selfplay/tictactoe-v0", opponents="past(sampler=latest)")
    layers = {"net_arch": [width, width], "activation_fn": torch.nn.ReLU}
    model = MaskablePPO("MlpPolicy", env, policy_kwargs=layers, seed=0, device="cpu")

    def ours() -> float:
        train("selfplay/tictactoe-v0", GAMES)
        return GAMES

    def played() -> float:
        return env.training[["wins", "draws", "losses"]].to_numpy().sum()

    def peer() -> float:
        before = played()
        env.add_snapshot(model)
        model.learn(PEER_STEPS, reset_num_timesteps=False)
        return played() - before

    own, theirs = rates(ours, peer, rounds=3)
    return [
        Figure("mmd against itself at tic-tac-toe", own, "games/s"),
        Figure("MaskablePPO on LeagueEnv, against its latest snapshot", theirs, "games/s"),
        Figure("mmd over MaskablePPO", own / theirs, "times", "at least 40"),
    ]


def _part(frame) -> str:
    while frame is not None:
        path, function = Path(frame.f_code.co_filename), frame.f_code.co_name
        if path.name == "hex_env.py" or "pettingzoo" in path.parts:
            return "in the environment"
        if (path.name, function) in {("network.py", "infer"), ("mmd.py", "learn")}:
            return "in the network and its updates"
        frame = frame.f_back
    return "elsewhere"


def _live_shares() -> list[Figure]:
    """By sampling the stack, since timing each call would cost as much as what is measured."""
    train(HEX, 100)
    seconds, last = Counter(), time.process_time()

    def sample(_, frame) -> None:
        nonlocal last
        seconds[_part(frame)] += time.process_time() - last
        last = time.process_time()

    signal.signal(signal.SIGPROF, sample)
    signal.setitimer(signal.ITIMER_PROF, 0.001, 0.001)
    train(HEX, LIVE_GAMES)
    signal.setitimer(signal.ITIMER_PROF, 0)
    targets = {"elsewhere": "under 25"}
    return [
        Figure(f"live Hex, time {part}", 100 * spent / seconds.total(), "%", targets.get(part, ""))
        for part, spent in seconds.most_common()
    ]


def _memory() -> Figure:
    printed = subprocess.run([sys.executable, "-c", _MEMORY], check=True, capture_output=True)
    name = "a Connect Four job with a pool of 20, over importing PyTorch"
    return Figure(name, float(printed.stdout), "MB", "under 500")


def measure() -> list[Figure]:
    torch.set_num_threads(1)
    return [*_speed(), *_live_shares(), _memory()]
