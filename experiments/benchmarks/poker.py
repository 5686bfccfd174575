"""CFR+ beside OpenSpiel's, and Smooth UCT in self-play, on Leduc poker."""

import pyspiel

from experiments.benchmarks.figures import Figure, rates
from selfplay.algorithms.solvers.cfr import CFR
from selfplay.algorithms.tabular.smooth_uct import SmoothUCTLearner, SmoothUCTOptions
from selfplay.arena.selection import arena_for
from selfplay.games.built_in import built_in_game
from selfplay.games.random import Random
from selfplay.options import Limits

OUR_ITERATIONS, THEIR_ITERATIONS, GAMES = 2000, 20, 1_000_000


def measure() -> list[Figure]:
    game = built_in_game("selfplay/leduc_poker-v0", {}, Limits())
    graph, peer = game.require_graph("this benchmark"), pyspiel.load_game("leduc_poker")
    their_solver, our_solver = pyspiel.CFRPlusSolver(peer), CFR(graph, plus=True)
    learner = SmoothUCTLearner(game, SmoothUCTOptions(), Random(0, "learner"))
    arena = arena_for(game, learner, [learner], "random", Random(0, "play"))

    def our_cfr() -> int:
        our_solver.run(OUR_ITERATIONS)
        return OUR_ITERATIONS

    def their_cfr() -> int:
        for _ in range(THEIR_ITERATIONS):
            their_solver.evaluate_and_update_policy()
        return THEIR_ITERATIONS

    def smooth_uct() -> int:
        arena.play(GAMES)
        return GAMES

    ours, theirs, games = rates(our_cfr, their_cfr, smooth_uct)
    return [
        Figure("CFR+ on Leduc poker", ours, "iterations/s"),
        Figure("pyspiel.CFRPlusSolver on Leduc poker", theirs, "iterations/s"),
        Figure("CFR+ against pyspiel.CFRPlusSolver", ours / theirs, "times", "at least 50"),
        Figure("Smooth UCT in self-play on Leduc poker", games, "games/s", "at least 1,500,000"),
    ]
