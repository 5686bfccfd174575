"""Search on Connect Four: `uct` beside OpenSpiel's, and `alphabeta` on solved positions."""

import os
import time
from pathlib import Path

import numpy as np
import pyspiel

from experiments.benchmarks.figures import Figure, rates
from selfplay.games.built_in import built_in_game
from selfplay.games.random import Random
from selfplay.games.turn import Turn
from selfplay.options import Limits
from selfplay.players.mcts import UCT
from selfplay.players.searchers import AlphaBeta

# Pascal Pons's test sets. A line is the columns played, from 1, and the mover's score.
SOLVED = Path(os.environ.get("PONS_SETS", "."))
GAME = built_in_game("selfplay/connect_four-v0", {}, Limits())


def _turn_after(columns: str) -> Turn:
    position = GAME.model.position()
    for column in columns:
        GAME.model.play(position, position.legal.tolist().index(int(column) - 1))
    return Turn(position.mover, GAME.model, position, Random(0))


def _uct(simulations: int) -> list[Figure]:
    """Both choose a first move, with the same exploration and one random playout a simulation."""
    options, turn = UCT.Options(simulations=simulations), _turn_after("")
    player, game = UCT(GAME, options), pyspiel.load_game("connect_four")
    bot = pyspiel.MCTSBot(
        game,
        pyspiel.RandomRolloutEvaluator(n_rollouts=1, seed=0),
        uct_c=options.exploration,
        max_simulations=simulations,
        max_memory_mb=1000,
        solve=False,
        seed=0,
        verbose=False,
    )

    def ours() -> float:
        return simulations * len([player.move(turn) for _ in range(200_000 // simulations)])

    def theirs() -> float:
        start = game.new_initial_state()
        return simulations * len([bot.step(start) for _ in range(20_000 // simulations)])

    own, peer = rates(ours, theirs)
    size = f"{simulations:,} simulations a move"
    return [
        Figure(f"uct, {size}", own, "simulations/s"),
        Figure(f"pyspiel.MCTSBot, {size}", peer, "simulations/s"),
        Figure(f"uct over pyspiel.MCTSBot, {size}", own / peer, "times", "at least 10"),
    ]


def _solve(file: Path) -> list[Figure]:
    search = AlphaBeta(GAME, AlphaBeta.Options()).search
    search.appraise(_turn_after("121212"))  # compiles
    lines = [line.split() for line in file.read_text().splitlines()]
    turns = [_turn_after(columns) for columns, _ in lines]
    started = time.process_time()
    values, nodes = np.array([(search.appraise(turn), search.nodes) for turn in turns]).T
    seconds = time.process_time() - started
    right = np.sign(values) == np.sign([int(score) for _, score in lines])
    name = f"alphabeta on Pons's {file.name}"
    return [
        Figure(f"{name}: signs right", right.sum(), "positions", f"all {len(lines):,}"),
        Figure(f"{name}: mean time", 1000 * seconds / len(lines), "ms"),
        Figure(f"{name}: hardest position", nodes.max(), "nodes"),
    ]


def measure() -> list[Figure]:
    solved = [figure for file in sorted(SOLVED.glob("Test_*")) for figure in _solve(file)]
    return [*_uct(1000), *_uct(10_000), *solved]
