"""Proximal policy optimisation (Schulman et al. 2017), by sb3-contrib's MaskablePPO.

All state is NumPy arrays, and moves are chosen in NumPy. PyTorch is used for the updates alone.
"""

import importlib
from itertools import pairwise
from typing import Annotated

import numpy as np
from pydantic import Field

from selfplay.arrays import Arrays
from selfplay.errors import SpecError
from selfplay.games.flat import View
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.learners.python import PythonLearner
from selfplay.options import Count, Number, Options, Share

Positive = Annotated[Number, Field(gt=0)]
Several = Annotated[Count, Field(ge=2)]  # advantages are normalised, which takes two

_ROLLOUT = ("inputs", "masks", "actions", "rewards", "ends")


class PPOOptions(Options):
    """But for `deterministic`, the names are MaskablePPO's."""

    learning_rate: Positive = 1e-3
    n_steps: Several = 1024
    batch_size: Several = 256
    n_epochs: Count = 4
    gamma: Share = 1.0
    gae_lambda: Share = 0.95
    clip_range: Positive = 0.2
    ent_coef: Annotated[Number, Field(ge=0)] = 0.05
    net_arch: tuple[Annotated[Count, Field(le=4096)], ...] = (64, 64)
    deterministic: bool = True


def _layers(branch: str, head: str, depth: int) -> list[str]:
    """As MaskablePPO's policy names them; each odd place holds a tanh."""
    return [f"mlp_extractor.{branch}.{2 * place}" for place in range(depth)] + [head]


def _orthogonal(rows: int, columns: int, generator: np.random.Generator) -> np.ndarray:
    left, _, right = np.linalg.svd(generator.normal(size=(rows, columns)), full_matrices=False)
    return left @ right


def _first_weights(inputs: int, hidden: tuple[int, ...], actions: int, seed: int) -> Arrays:
    """Orthogonal, with Stable-Baselines3's gains, which it would draw from global random state."""
    generator, weights = np.random.default_rng(seed), {}
    heads = ("policy_net", "action_net", actions, 0.01), ("value_net", "value_net", 1, 1.0)
    for branch, head, outputs, head_gain in heads:
        sizes = pairwise((inputs, *hidden, outputs))
        for layer, (before, after) in zip(_layers(branch, head, len(hidden)), sizes, strict=True):
            gain = head_gain if layer == head else 2**0.5
            weights[f"{layer}.weight"] = gain * _orthogonal(after, before, generator)
            weights[f"{layer}.bias"] = np.zeros(after)
    return {name: array.astype(np.float32) for name, array in weights.items()}


def _part(prefix: str, state: Arrays) -> Arrays:
    return {name.removeprefix(prefix): state[name] for name in state if name.startswith(prefix)}


class PPO:
    """A `PlainLearner`. The network sees the observation and the seat."""

    resumes_exactly = True

    def __init__(self, observation_size: int, actions: int, seed: int, **options: object) -> None:
        self.options = PPOOptions.check(options)
        self.seed = seed
        self.weights = _first_weights(observation_size + 1, self.options.net_arch, actions, seed)
        self.optimizer: Arrays = {}
        self.updates = 0
        self._actor = _layers("policy_net", "action_net", len(self.options.net_arch))
        self._rollout: list[tuple] = []  # of _ROLLOUT, in whole games of one seat
        self._playing: dict[int, list[tuple]] = {}  # the game under way, by seat

    @staticmethod
    def _inputs(view: View) -> np.ndarray:
        return np.concatenate((view.observation, (view.seat,)), dtype=np.float32)

    def _logits(self, view: View) -> np.ndarray:
        signal = self._inputs(view)
        for place, layer in enumerate(self._actor):
            signal = np.tanh(signal) if place else signal
            signal = self.weights[f"{layer}.weight"] @ signal + self.weights[f"{layer}.bias"]
        return np.where(view.mask, signal, -np.inf)

    def _softmax(self, view: View) -> np.ndarray:
        logits = self._logits(view)
        odds = np.exp(logits - logits.max())
        return odds / odds.sum()

    def explore(self, view: View) -> np.ndarray:
        self._playing.setdefault(view.seat, [])
        return self._softmax(view)

    def policy(self, view: View) -> np.ndarray:
        if not self.options.deterministic:
            return self._softmax(view)
        logits = self._logits(view)
        best = logits == logits.max()
        return best / np.count_nonzero(best)

    def learn(self, view: View, action: int, reward: float, next_view: View | None) -> None:
        ends = next_view is None
        self._playing[view.seat].append((self._inputs(view), view.mask, action, reward, ends))
        if ends:
            self._rollout += self._playing.pop(view.seat)
        # Waiting for both seats means that the weights being updated chose every stored move.
        if not self._playing and len(self._rollout) >= self.options.n_steps:
            self._update()

    def _columns(self) -> Arrays:
        return dict(zip(_ROLLOUT, map(np.array, zip(*self._rollout, strict=True)), strict=False))

    def _update(self) -> None:
        from selfplay.learners.ppo_update import update

        self.updates += 1
        settings = self.options.model_dump(exclude={"deterministic"})
        shuffler = np.random.default_rng([self.seed, self.updates])
        self.weights, self.optimizer = update(
            self.weights, self.optimizer, self._columns(), settings, shuffler
        )
        self._rollout = []

    def export(self) -> Arrays:
        parts = {"weights": self.weights, "optimizer": self.optimizer, "rollout": self._columns()}
        state = {f"{part}/{name}": parts[part][name] for part in parts for name in parts[part]}
        return state | {"updates": np.array(self.updates)}

    def restore(self, state: Arrays) -> None:
        """Given weights alone, it starts afresh from them."""
        weights, rollout = _part("weights/", state), _part("rollout/", state)
        for name, array in self.weights.items():
            if weights[name].shape != array.shape:
                raise TypeError(f"{name} has shape {weights[name].shape}, not {array.shape}")
        self.weights, self.optimizer = weights, _part("optimizer/", state)
        self.updates = int(state.get("updates", 0))
        self._rollout = list(zip(*(rollout.get(name, ()) for name in _ROLLOUT), strict=True))


def _weights_alone(state: Arrays) -> Arrays:
    return {name: array for name, array in state.items() if name.startswith("weights/")}


class PPOLearner(PythonLearner):
    """A neural network trained by sb3-contrib's MaskablePPO; needs the extra `sb3`."""

    Options = PPOOptions

    def __init__(self, game: Game, options: PPOOptions, random: Random) -> None:
        try:
            importlib.import_module("sb3_contrib")
        except ImportError as error:
            raise SpecError(
                f"ppo needs the extra sb3 ({error}); install selfplay-league with [sb3]"
            ) from None
        super().__init__(game, PPO, options.model_dump(), random)
        self._net_arch = list(options.net_arch)
        if game.description.get("history"):
            self.remark = "sees only the current observation: history = true does not reach ppo"

    @property
    def layout(self) -> str:
        return f"a PPO network with net_arch {self._net_arch}"

    def freeze(self) -> Arrays:
        return _weights_alone(self.export())

    def inherit(self, arrays: Arrays) -> None:
        self.restore(_weights_alone(arrays))
