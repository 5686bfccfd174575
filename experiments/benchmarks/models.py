"""OpenSpiel's games and copied environments: exact evaluation, search and memory."""

import time

import psutil
import pyspiel

import selfplay
from experiments.benchmarks.figures import Figure, rates
from experiments.common import self_play

GO = "classic/go-v6(board_size=5, komi=0.5)"


def _seconds(work) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def _liars_dice() -> list[Figure]:
    selfplay.evaluate("random", "openspiel/kuhn_poker")  # loads the kernels
    first = _seconds(lambda: selfplay.evaluate("random", "openspiel/liars_dice"))
    agent, peer = (
        self_play("openspiel/liars_dice", "q", 100_000).agent,
        pyspiel.load_game("liars_dice"),
    )
    table = pyspiel.GetRandomPolicy(peer, 0)

    def our_evaluation() -> int:
        selfplay.evaluate(agent)
        return 1

    def their_evaluation() -> int:
        pyspiel.nash_conv(peer, table)
        return 1

    ours, theirs = rates(our_evaluation, their_evaluation, rounds=3)
    return [
        Figure("the first evaluation on liars_dice, which lists it", first, "s"),
        Figure("each later one, of a table", 1000 / ours, "ms"),
        Figure("pyspiel.nash_conv of a table", 1000 / theirs, "ms"),
        Figure("against pyspiel.nash_conv", ours / theirs, "times", "at least 100"),
    ]


def _growth(name: str, work) -> Figure:
    """`work` takes a seed. Its first call fills the pool of live games."""
    work(0)
    before = psutil.Process().memory_info().rss
    for seed in range(1, 5):
        work(seed)
    grown = (psutil.Process().memory_info().rss - before) / 1e6
    return Figure(f"memory gained from 1 to 5 times {name}", grown, "MB", "about 0")


def _memory() -> list[Figure]:
    def search(seed: int) -> None:
        selfplay.match("uct(simulations=200)", "random", "openspiel/othello", 2, seed=seed)

    def play(seed: int) -> None:
        selfplay.match("random", "random", "openspiel/gin_rummy", 1000, seed=seed)

    def copies(seed: int) -> None:
        env = "classic/connect_four-v3"
        selfplay.match("uct(simulations=100)", "random", env, 2, seed=seed, model="copy")

    return [
        _growth("2 games of uct on openspiel/othello", search),
        _growth("1,000 games of openspiel/gin_rummy", play),
        _growth("2 games of uct on a copied classic/connect_four", copies),
    ]


def _copies() -> list[Figure]:
    started = time.process_time()
    go = selfplay.match("uct(simulations=50)", "random", GO, 20, model="copy")
    wins = (go["result"] == "win").sum()
    middle = time.process_time()
    chess = selfplay.match(
        "uct(simulations=10)", "random", "classic/chess-v6", 2, model="copy", max_moves=60
    )
    return [
        Figure("uct(simulations=50) against random on 5x5 classic/go", wins, "wins of 20"),
        Figure("those games", middle - started, "s"),
        Figure(f"{len(chess)} games of classic/chess", time.process_time() - middle, "s"),
    ]


def measure() -> list[Figure]:
    # Memory comes first: what the others free could absorb a leak.
    return [*_memory(), *_liars_dice(), *_copies()]
