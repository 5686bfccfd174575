"""What neural learners read from a game, to choose their defaults."""

from selfplay.algorithms.discount import default_gamma
from selfplay.algorithms.neural.options import NeuralOptions
from selfplay.budget import Budget
from selfplay.games.game import Game
from selfplay.notation import Spec

_FEWEST_ROUNDS = 10  # of a real-time game
_REAL_TIME_GAMMA = 0.99
_USUAL_GAMES = 100_000  # where the budget is unknown
_MOVES_A_MINUTE, _SLOW_MOVES_A_MINUTE = 6_000_000, 300_000
_MOST_JOINT_ACTIONS = 64  # so few are quick to learn, and one head can correlate their parts


def is_real_time(game: Game) -> bool:
    """Whether it runs for many rounds, in each of which one move matters little."""
    findings = game.findings
    has_rounds = findings.moves > findings.steps >= _FEWEST_ROUNDS
    return has_rounds or findings.ends_by_time_limit or not game.numbers_actions


def usual_gamma(game: Game) -> float:
    """Real-time games last too long for a move to be judged by all that follows it."""
    return min(default_gamma(game), _REAL_TIME_GAMMA if is_real_time(game) else 1.0)


def is_fast(game: Game) -> bool:
    """Whether a move takes less time to play than a network takes to choose it."""
    return game.has_model and not (game.graph or game.model).is_slow


def shows_pictures(game: Game) -> bool:
    return bool(game.description.get("pictures"))


def expected_games(game: Game, budget: Budget | None) -> float:
    """Roughly how many games the budget pays for. No clock is read, so results repeat."""
    if budget is None:
        return _USUAL_GAMES
    if budget.unit == "games":
        return budget.amount
    if budget.unit == "steps":
        return budget.amount / max(1, game.findings.steps)
    pace = _MOVES_A_MINUTE if is_fast(game) else _SLOW_MOVES_A_MINUTE
    return budget.amount * pace / max(1, game.findings.moves)


def roles_of(game: Game) -> tuple[int, ...]:
    """[seat] -> its role. Seats share one if their spaces are the same and their sides alike."""
    sides, spaces = game.sides, game.description.get("spaces") or [None] * game.seats
    traits = [
        (spaces[seat], numbering.sizes, sides.are_alike or sides.of_seat[seat])
        for seat, numbering in enumerate(game.numberings)
    ]
    firsts = [traits.index(each) for each in traits]
    return tuple(sorted(set(firsts)).index(first) for first in firsts)


def suits_parts(game: Game) -> bool:
    """Whether a policy should choose each part of a composite action on its own."""
    is_composite = any(len(numbering.sizes) > 1 for numbering in game.numberings)
    is_large = game.actions > _MOST_JOINT_ACTIONS and not game.findings.has_joint_masks
    return not game.numbers_actions or (is_composite and is_large)


def usual_network(game: Game, otherwise: Spec) -> Spec:
    return Spec("cnn") if shows_pictures(game) else otherwise


def with_known_planes(game: Game, options: NeuralOptions) -> Spec:
    """Its network, told which axis holds the planes if the game's model knows."""
    network = options.network or usual_network(game, Spec("mlp"))
    if network.name in ("resnet", "cnn") and game.has_model and game.model.channels_last:
        return Spec(
            network.name, network.options | {"planes": network.options.get("planes") or "last"}
        )
    return network
