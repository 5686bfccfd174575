"""What neural learners share: the network, its optimiser, its schedules and its figures."""

import importlib
import math
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from selfplay.algorithms.learner import FIGURES, Learner
from selfplay.algorithms.neural.options import NeuralOptions, is_own
from selfplay.algorithms.neural.policy import NetworkPolicy
from selfplay.algorithms.neural.replay import require_room
from selfplay.arrays import Arrays, checked, nested, within
from selfplay.errors import GameError, SpecError
from selfplay.games.flat import Flattener
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.games.turn import Turn
from selfplay.notation import Spec
from selfplay.options import located
from selfplay.players.batch import input_size
from selfplay_envs.native import Floats, inline, kernel

if TYPE_CHECKING:
    from contextlib import AbstractContextManager

    from torch import Tensor

_COPIES_OF_WEIGHTS = 6  # with the gradient, Adam's two moments and two that follow them
_RETURNS_FOR_SCALE = 1000
_MOST_LIVE_LANES = 128  # each needs an environment of its own


class Part(Protocol):
    def export(self) -> Arrays: ...
    def restore(self, arrays: Arrays) -> None: ...


def _require_pytorch() -> None:
    try:
        importlib.import_module("torch")
    except ImportError as error:
        raise SpecError(
            f"a neural learner needs PyTorch ({error}); install selfplay-league with [neural]"
        ) from None


def _observation_shape(game: Game, size: int) -> tuple[int, ...]:
    shape = game.description["observation"]
    return (
        tuple(shape) if shape and isinstance(shape, list) and math.prod(shape) == size else (size,)
    )


class NeuralLearner(Learner):
    """Subclasses gather data in `move` and `finish`, and then `descend` inside `training`.

    `network` learns, and `result` is what plays. Whatever is put in `parts` is saved.
    """

    least_width = 128

    games: int
    anneal_games: int  # 0 if nothing is annealed
    returns: Floats  # its first returns' count, sum and sum of squares, and their moves

    def __init__(
        self,
        game: Game,
        options: NeuralOptions,
        random: Random,
        lanes: int,
        values: int = 1,
        network: Spec | None = None,
        by_seat: bool = False,
    ) -> None:
        """`lanes` is the default for a game with a model. `values` is 1 or the number of seats."""
        _require_pytorch()
        from selfplay.algorithms.neural.device import find_device, seeded, using_threads
        from selfplay.algorithms.neural.network import Dimensions, Network
        from selfplay.algorithms.neural.optimiser import Optimiser
        from selfplay.algorithms.neural.trunks import make_trunk

        self.game, self.flattener = game, Flattener(game)
        self.seed, self.rounds = random.below(2**53), 0
        self.anneal_games = getattr(options, "anneal_games", None) or 0
        self.memory = options.memory if game.description.get("history") else 0
        self.needs_past = self.memory > 0
        self.lanes = options.lanes or (lanes if game.has_model else min(lanes, _MOST_LIVE_LANES))
        self.most_lanes = self.lanes
        self.deterministic = options.deterministic
        if self.deterministic is None:
            self.deterministic = game.has_afterstates
        self.returns = np.zeros(4)
        self._figures = np.zeros((2, len(FIGURES)))  # sums, then counts

        shape = _observation_shape(game, self.flattener.size)
        self.inputs = input_size(self.flattener, game.actions, self.memory)
        by_seat = by_seat and game.seats == 2
        dimensions = Dimensions(shape, self.inputs, game.actions, game.seats, values, by_seat)
        device, network = find_device(options.device), network or options.network
        with located("network"), seeded(self.seed, device), using_threads(1):
            trunk = make_trunk(network, shape, self._usual_width())
            self.network = self.result = Network(dimensions, trunk, options.threads).to(device)
        size = _COPIES_OF_WEIGHTS * sum(each.nbytes for each in self.network.parameters())
        require_room(size, "the network in training", game.limits, "choose a smaller one")
        self._layout = f"a network of {trunk.summary}, from {self.inputs} inputs to {values} values"
        self._layout += ", by seat" if by_seat else ""
        self.optimiser = Optimiser(self.network, draws=is_own(network))
        self.parts: dict[str, Part] = {"network": self.network, "optimiser": self.optimiser}

    def _usual_width(self) -> int:
        """Saved agents rest on this rule."""
        size = self.flattener.size + self.game.actions
        return max(self.least_width, 64 if size <= 64 else 128 if size <= 128 else 256)

    def follower(self, name: str) -> Any:
        """A copy of the network that is saved under this name, and inherits with it."""
        self.parts[name] = copy = self.network.frozen()
        return copy

    @property
    def layout(self) -> str:
        return self._layout

    @kernel
    def annealed(self, first: float, last: float) -> float:
        """In a line over `anneal_games`, and `last` from then on. Without them, `first`."""
        progress = min(1.0, self.games / self.anneal_games) if self.anneal_games else 0.0
        return first + progress * (last - first)

    @kernel
    def rest(self) -> None:
        self.games += 1

    @inline
    def note_return(self, turn: Turn) -> None:
        """Call it in `finish`. A reward's scale is the spread of the first returns that differ."""
        count, total, squares = self.returns[0], self.returns[1], self.returns[2]
        if count < _RETURNS_FOR_SCALE or squares == 0:
            self.returns[0], self.returns[1] = count + 1, total + turn.score
            self.returns[2] = squares + turn.score**2
            self.returns[3] += turn.moves

    @property
    def usual_moves(self) -> float:
        """A seat's, in its first games."""
        return float(self.returns[3] / max(1, self.returns[0]))

    def rescale(self, inputs: np.ndarray) -> float:
        """Fit the network's scales to new rows and the returns noted, and give that of rewards."""
        scales, (count, total, squares, _) = self.network.scales, self.returns
        if scales.adapts:
            scales.cover(self.network.tensor(inputs))
            if squares:
                # Returns that barely differ must not make the values enormous.
                variance = max(squares / count - (total / count) ** 2, squares / count / 100)
                scales.reward.fill_(math.sqrt(variance))
        return float(scales.reward)

    def training(self) -> "AbstractContextManager[None]":
        """Begin a round of steps, whose random numbers come from `generator`."""
        self.rounds += 1
        self.generator = np.random.default_rng([self.seed, self.rounds])
        return self.optimiser.training(self.seed + self.rounds)

    def descend(self, figures: "dict[str, Tensor]", rate: float, **settings: float) -> None:
        """One step down `figures["loss"]`. The settings are those of `Optimiser.step`."""
        for name, figure in figures.items():
            self._figures[:, FIGURES.index(name)] += figure.item(), 1
        if not np.isfinite(self._figures).all():
            raise GameError(
                "a learner diverged: its loss is NaN or infinite; give it a smaller "
                "learning_rate, and see that every observation is finite"
            )
        self.optimiser.step(figures["loss"], rate, **settings)

    def take_figures(self) -> dict[str, float]:
        (sums, counts), self._figures = self._figures.tolist(), np.zeros_like(self._figures)
        taken = zip(FIGURES, sums, counts, strict=True)
        return {name: total / count for name, total, count in taken if count}

    def _policy_of(self, network: Any) -> NetworkPolicy:
        return NetworkPolicy(self.game, network, self.memory, bool(self.deterministic))

    def policy(self) -> NetworkPolicy:
        return self._policy_of(self.result)

    def freeze(self) -> Arrays:
        return self.result.export()

    def thaw(self, arrays: Arrays) -> NetworkPolicy:
        network = self.result.frozen()
        network.restore(arrays)
        return self._policy_of(network)

    def export(self) -> Arrays:
        arrays = {"counts": np.array([self.games, self.rounds]), "returns": self.returns.copy()}
        for name, part in self.parts.items():
            arrays |= nested(name, part.export())
        return arrays | {"figures": self._figures.copy()}

    def restore(self, arrays: Arrays) -> None:
        self.games, self.rounds = checked(arrays, "counts", np.int64, (2,), 0).tolist()
        self.returns = checked(arrays, "returns", np.float64, (4,))
        self._figures = checked(arrays, "figures", np.float64, self._figures.shape)
        for name, part in self.parts.items():
            part.restore(within(name, arrays))

    def inherit(self, arrays: Arrays) -> None:
        """The weights that the other played with, and the scales that they rest on."""
        weights = within("result", arrays) or within("network", arrays)
        self.returns = checked(arrays, "returns", np.float64, (4,))
        for part in self.parts.values():
            if isinstance(part, type(self.network)):
                part.restore(weights)
