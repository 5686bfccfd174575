"""Information-set `uct` beside OpenSpiel's IS-MCTS, with the same options."""

import sys
from collections.abc import Callable
from importlib.resources import files
from random import Random as Dealer
from types import ModuleType
from typing import Any

import numpy as np
import pyspiel
from open_spiel.python.algorithms import ismcts, mcts

from experiments.benchmarks.figures import Figure, rates
from selfplay.api.players import choose_game
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.games.turn import Turn
from selfplay.players.mcts import UCT
from selfplay_envs.model import CHANCE, OVER, Model, Position
from selfplay_envs.sampling import legal_moves, random_choice

SIMULATIONS = 100
_OPTIONS = UCT.Options(simulations=SIMULATIONS)
_SEEDS = Dealer(0)

Mover = Callable[[Position], int]  # gives an index into the legal actions


def tricks() -> Game:
    """The game that `selfplay init --game cards` writes."""
    module = sys.modules["cards"] = ModuleType("cards")
    template = files("selfplay.cli").joinpath("cards.py.txt")
    exec(compile(template.read_text(), str(template), "exec"), vars(module))
    return choose_game(module.Tricks(), [], {})


class _State:
    """Our compiled rules, as much like an OpenSpiel state as its Python IS-MCTS needs."""

    def __init__(self, model: Model, words: np.ndarray) -> None:
        self.model, self.position = model, Position(model.words, model.width, model.seats)
        self.position.state[:] = words
        model.enter(self.position)

    def get_game(self) -> pyspiel.Game:
        return pyspiel.load_game("kuhn_poker")  # it is asked only whether a game hides anything

    def clone(self) -> "_State":
        return _State(self.model, self.position.state)

    def resample_from_infostate(self, seat: int, sampler: Any) -> "_State":
        guessed = self.position.state.copy()
        self.model.guess(guessed, seat, _SEEDS.getrandbits(63), guessed)
        return _State(self.model, guessed)

    def current_player(self) -> int:
        return self.position.mover

    def is_terminal(self) -> bool:
        return self.position.mover == OVER

    def is_chance_node(self) -> bool:
        return False  # all the cards have been dealt

    def information_state_string(self) -> int:
        return self.position.key

    def legal_actions(self, seat: int | None = None) -> list[int]:
        return legal_moves(self.position).tolist()

    def apply_action(self, action: int) -> None:
        self.model.play(self.position, self.legal_actions().index(action))

    def returns(self) -> np.ndarray:
        return self.position.returns()


def _ours(game: Game) -> Mover:
    player, random, model = UCT(game, _OPTIONS), Random(0), game.graph or game.model

    def move(position: Position) -> int:
        return player.move(Turn(position.mover, model, position, random))

    return move


def _theirs(game: Game) -> Mover:
    """In C++ on its own games, and in Python on ours."""
    exploration, model = _OPTIONS.exploration * game.greatest_return, game.model
    if model.is_slow:
        most_visited = pyspiel.ISMCTSFinalPolicyType.MAX_VISIT_COUNT
        playouts = pyspiel.RandomRolloutEvaluator(1, 0)
        bot = pyspiel.ISMCTSBot(0, playouts, exploration, SIMULATIONS, -1, most_visited)
    else:
        random = np.random.RandomState(0)
        playouts = mcts.RandomRolloutEvaluator(1, random)
        bot = ismcts.ISMCTSBot(None, playouts, exploration, SIMULATIONS, random_state=random)

    def move(position: Position) -> int:
        words = game.graph.states[position.state[0]] if game.graph else position.state
        if model.is_slow:
            action = model.inspect(words, lambda simulation: bot.step(simulation.state))
        else:
            action = bot.step(_State(model, words))
        return legal_moves(position).tolist().index(action)

    return move


def _play(game: Game, deal: int, movers: list[Mover]) -> np.ndarray:
    model, dealer = game.graph or game.model, Dealer(deal)
    position = model.position()
    while position.mover != OVER:
        if position.mover == CHANCE:
            choice = random_choice(model, position, dealer)
        else:
            choice = movers[position.mover % 2](position) if position.count > 1 else 0
        model.play(position, choice)
    return position.returns()


def _simulations(game: Game, mover: Mover, games: int) -> Callable[[], float]:
    def work() -> float:
        searches = 0

        def counted(position: Position) -> int:
            nonlocal searches
            searches += 1
            return mover(position)

        for deal in range(games):
            _play(game, deal, [counted, counted])
        return SIMULATIONS * searches

    return work


def _speed(name: str, game: Game, own_games: int, peer_games: int) -> list[Figure]:
    contenders = (
        _simulations(game, _ours(game), own_games),
        _simulations(game, _theirs(game), peer_games),
    )
    own, peer = rates(*contenders, rounds=3)
    return [
        Figure(f"uct at {name}", own, "simulations/s"),
        Figure("  IS-MCTS", peer, "simulations/s"),
        Figure("  ours over OpenSpiel's", own / peer, "times"),
    ]


def _strength(game: Game, deals: int) -> Figure:
    """Each deal is played from both sides."""
    ours, theirs = _ours(game), _theirs(game)
    returns = [
        (_play(game, deal, [ours, theirs])[0] + _play(game, deal, [theirs, ours])[1]) / 2
        for deal in range(deals)
    ]
    margin = 1.96 * np.std(returns, ddof=1) / np.sqrt(deals)
    name = f"  our mean return against it, over {deals:,} deals"
    return Figure(name, float(np.mean(returns)), f"± {margin:.2g}", "not clearly below 0")


def measure() -> list[Figure]:
    leduc, euchre = (choose_game(f"openspiel/{name}", [], {}) for name in ("leduc_poker", "euchre"))
    rules = tricks()
    return [
        *_speed("Tricks, as Rules", rules, 50, 1),
        _strength(rules, 40),
        *_speed("openspiel/leduc_poker, by its graph", leduc, 1000, 100),
        _strength(leduc, 4000),
        *_speed("openspiel/euchre, by its resampling", euchre, 1, 2),
    ]
