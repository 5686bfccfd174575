"""Search with one network at Connect Four, beside OpenSpiel's Python MCTS with the same."""

import tomllib
from pathlib import Path

import numpy as np
import pyspiel
import torch
from open_spiel.python.algorithms import mcts

from experiments.benchmarks.figures import Figure, rates
from selfplay.arena.selection import arena_for
from selfplay.games.built_in import built_in_game
from selfplay.games.flat import View
from selfplay.games.random import Random
from selfplay.notation import parse_spec
from selfplay.options import Limits
from selfplay.players.mcts import MCTS
from selfplay.specs.learners import make_learner

LEAGUE = tomllib.loads((Path(__file__).parents[1] / "alphazero.toml").read_text())
GAME = built_in_game(LEAGUE["env"], {}, Limits(states=1))
SIMULATIONS = 32
GAMES, PEER_GAMES = 1024, 8


class _PeerEvaluator(mcts.Evaluator):
    """One call of the network serves a position's value and its priors."""

    def __init__(self, policy) -> None:
        self.policy, self.priors = policy, {}

    def _ask(self, state) -> np.ndarray:
        seat, mask = state.current_player(), np.array([state.legal_actions_mask()], bool)
        stones = np.array(state.observation_tensor(0), np.float32).reshape(3, 6, 7)
        planes = stones[[seat, 1 - seat], ::-1].transpose(1, 2, 0).reshape(1, -1)
        priors, values = self.policy.appraise(View(planes, mask, np.array([seat]), None))
        self.priors[state.history_str()] = [(a, priors[0, a]) for a in state.legal_actions()]
        return np.roll(values[0], seat)

    def evaluate(self, state) -> np.ndarray:
        return self._ask(state)

    def prior(self, state) -> list[tuple[int, float]]:
        if state.history_str() not in self.priors:
            self._ask(state)
        return self.priors[state.history_str()]


def _simulations(actor, simulations: int):
    """Whole games against itself."""
    arena = arena_for(GAME, actor, [actor], "random", Random(0), recording=True)

    def play() -> float:
        arena.play(GAMES)
        return simulations * arena.recorder.take()["moves"].sum()

    return play


def measure() -> list[Figure]:
    torch.set_num_threads(1)
    spec = parse_spec(LEAGUE["agents"]["alphazero"]["learner"])
    learner = make_learner(spec, GAME, Random(0))
    training = _simulations(learner, learner.options.simulations)
    training()  # a blank network would end its games too soon
    policy, game = learner.thaw(learner.freeze()), pyspiel.load_game("connect_four")
    player = MCTS(GAME, MCTS.Options(evaluator=policy, simulations=SIMULATIONS))
    player.search.selection.noise = 1.0  # or every game would be the same
    random = np.random.RandomState(0)

    def peer() -> float:
        done = 0
        for _ in range(PEER_GAMES):
            state, puct = game.new_initial_state(), mcts.SearchNode.puct_value
            bot = mcts.MCTSBot(game, 2, SIMULATIONS, _PeerEvaluator(policy), False, random, puct)
            while not state.is_terminal():
                root = bot.mcts_search(state)
                state.apply_action(root.best_child().action)
                done += root.explore_count
        return done

    alone, learning, theirs = rates(_simulations(player, SIMULATIONS), training, peer, rounds=3)
    return [
        Figure("mcts, searching alone", alone, "simulations/s"),
        Figure("alphazero, with training", learning, "simulations/s"),
        Figure("OpenSpiel's Python MCTS", theirs, "simulations/s"),
        Figure("searching alone, over OpenSpiel", alone / theirs, "times", "at least 20"),
        Figure("with training, over OpenSpiel", learning / theirs, "times", "at least 10"),
    ]
