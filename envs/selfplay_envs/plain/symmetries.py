"""The symmetries that a user's `Rules` declare, completed and put to the test."""

from itertools import zip_longest

import numpy as np

from selfplay_envs.errors import GameError
from selfplay_envs.model import CHANCE, Position
from selfplay_envs.plain.compiling import place_of
from selfplay_envs.plain.model import RulesModel
from selfplay_envs.sampling import follow

_MOST = 64
_TESTED_MOVES = 1000


def _error(model: RulesModel, text: str) -> GameError:
    return GameError(f"{model.name}.symmetries {text}\n  at {place_of(model.rules.symmetries)}")


def declared_symmetries(model: RulesModel) -> list[np.ndarray]:
    """Each as one permutation: of the actions, and after them of the observation's entries."""
    parts = np.arange(model.actions), model.actions + np.arange(model.planes)
    pairs = model.rules.symmetries(
        parts[0].copy(), parts[1].reshape(model.observation_shape).copy()
    )
    orders = [np.concatenate([np.ravel(part) for part in pair]).astype(int) for pair in pairs]
    for order in orders:
        if not all(map(np.array_equal, map(np.sort, np.split(order, [model.actions])), parts)):
            raise _error(model, "must yield (actions, observation), each with all its entries once")
    return orders


def _closed(model: RulesModel, declared: list[np.ndarray]) -> np.ndarray:
    """With all their combinations, and the identity first."""
    orders = [np.arange(model.actions + model.planes)]
    for order in orders:  # which grows
        for step in declared:
            if not any(np.array_equal(order[step], known) for known in orders):
                orders.append(order[step])
        if len(orders) > _MOST:
            raise _error(model, f"combine into more than {_MOST}; declare fewer")
    return np.array(orders)


def _odds(model: RulesModel, position: Position) -> np.ndarray:
    odds = np.zeros(model.outcomes)
    model.odds(position.state, np.arange(model.outcomes), odds)
    return odds


def _is_image(model: RulesModel, own: Position, image: Position, order: np.ndarray) -> bool:
    if own.mover != image.mover or not np.allclose(own.returns(), image.returns()):
        return False
    if own.mover == CHANCE and not np.allclose(_odds(model, own), _odds(model, image)):
        return False
    for seat in range(model.seats):
        shown, turned = (model.observation(each, seat) for each in (own, image))
        rows = [np.append(each["action_mask"], each["observation"]) for each in (shown, turned)]
        if not np.allclose(rows[0][order], rows[1]):
            return False
    return True


def _require_true(model: RulesModel, moves: list[int], order: np.ndarray) -> None:
    """Play a game beside its image. Chance's outcomes are the same in both."""
    images = order[: model.actions].argsort()
    course = zip(moves, follow(model, moves), strict=False)
    turned = [move if own.mover == CHANCE else images[move] for move, own in course]
    for ply, (own, image) in enumerate(zip_longest(follow(model, moves), follow(model, turned))):
        if image is None or not _is_image(model, own, image, order):
            raise _error(model, f"gives one that fails after the moves {moves[:ply]}")


def adopt_symmetries(model: RulesModel, games: list[list[int]]) -> None:
    declared = declared_symmetries(model)
    tested = 1 + np.searchsorted(np.cumsum([len(moves) for moves in games]), _TESTED_MOVES)
    for order in declared:
        for moves in games[:tested]:
            _require_true(model, moves, order)
    actions, entries = np.hsplit(_closed(model, declared), [model.actions])
    model.action_maps, model.entry_orders = actions.argsort(), entries - model.actions


def require_symmetric(model: RulesModel, moves: list[int], symmetry: int) -> None:
    """Refuse one of the adopted symmetries if it fails along these moves."""
    actions, entries = model.action_maps[symmetry].argsort(), model.entry_orders[symmetry]
    _require_true(model, moves, np.concatenate([actions, entries + model.actions]))
