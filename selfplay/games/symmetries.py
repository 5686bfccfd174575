"""What a game's symmetries do to its observations, found by playing games beside their images."""

from typing import NamedTuple

import numpy as np

from selfplay_envs.model import CHANCE, OVER, Model

_GAMES = 32


class Symmetries(NamedTuple):
    """The image of a row is `row[observations[s]]` or `row[actions[s]]`. Symmetry 0 is none."""

    observations: np.ndarray  # [symmetry, entry]
    actions: np.ndarray  # [symmetry, action]


def _random_game(model: Model, random: np.random.Generator) -> list[int]:
    position, actions = model.position(), []
    while position.mover != OVER:
        choice = int(random.integers(position.count))
        actions.append(position.legal.item(choice))
        model.play(position, choice)
    return actions


def _traces(model: Model, games: list[list[int]], action_map: np.ndarray) -> np.ndarray | None:
    """A number for each entry of the observation that sums up all that it showed in the games."""
    shown = np.zeros(int(np.prod(model.observation_shape)), np.float32)
    traces, random = np.zeros(len(shown)), np.random.default_rng(0)
    for actions in games:
        position = model.position()
        for action in actions:
            if position.mover >= 0:
                model.observe(position.state, position.mover, shown)
                traces += shown * random.random(1)
            image = action if position.mover == CHANCE else action_map[action]
            legal = position.legal[: position.count].tolist()
            if image not in legal:
                return None
            model.play(position, legal.index(image))
    return traces


def find_symmetries(model: Model, size: int) -> Symmetries:
    """Those of `model.action_maps` that only reorder the `size` entries of an observation."""
    observations, actions = [np.arange(size)], [np.arange(model.actions)]
    if model.has_planes and len(model.action_maps) > 1:
        random = np.random.default_rng(0)
        games = [_random_game(model, random) for _ in range(_GAMES)]
        own, *images = (_traces(model, games, action_map) for action_map in model.action_maps)
        assert own is not None
        for image, action_map in zip(images, model.action_maps[1:], strict=True):
            if image is not None and np.array_equal(np.sort(own), np.sort(image)):
                ranks = image.argsort(stable=True).argsort()
                observations.append(own.argsort(stable=True)[ranks])
                actions.append(action_map.argsort())
    return Symmetries(np.array(observations), np.array(actions))
