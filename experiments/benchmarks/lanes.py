"""What lanes cost: the speed and memory of play against a batch player that does nothing."""

import tracemalloc
from collections.abc import Callable

import numpy as np

import selfplay
from experiments.benchmarks.figures import Figure, rates
from selfplay.arena.arena import Arena
from selfplay.arena.selection import arena_for
from selfplay.games.flat import View
from selfplay.games.random import Random

GAMES = 400_000
MOVES_A_GAME = 7  # when both take the first free cell


def _arena(lanes: int) -> Arena:
    def first_free(view: View) -> np.ndarray:
        return view.mask.argmax(axis=1)

    player = selfplay.player(selfplay.batched(first_free, lanes=lanes))
    return arena_for(player.game, player.policy, [player.policy], "random", Random(0))


def _moves(arena: Arena) -> Callable[[], float]:
    def play() -> float:
        arena.play(GAMES)
        return GAMES * MOVES_A_GAME

    return play


def _peak_kb(lanes: int, games: int) -> float:
    tracemalloc.start()
    _arena(lanes).play(games)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1024


def measure() -> list[Figure]:
    (moves,) = rates(_moves(_arena(256)))
    sizes = [(256, 10_000), (256, 100_000), (2560, 100_000)]
    return [
        Figure("256 lanes of tic-tac-toe", moves, "moves/s", "3,000,000"),
        *(
            Figure(f"memory of {lanes:,} lanes over {games:,} games", _peak_kb(lanes, games), "kB")
            for lanes, games in sizes
        ),
    ]
