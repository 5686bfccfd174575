"""What neural learners share: the network, the update around their own `learn`, and saving."""

import importlib
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from selfplay.algorithms.learner import FIGURES, Learner
from selfplay.algorithms.neural import defaults
from selfplay.algorithms.neural.actions import ActionLayout
from selfplay.algorithms.neural.inputs import NetworkBatch
from selfplay.algorithms.neural.options import LAYOUT_OPTIONS, CNNOptions, NeuralOptions, is_own
from selfplay.algorithms.neural.pictures import PictureFlattener
from selfplay.algorithms.neural.policy import NetworkPolicy
from selfplay.algorithms.neural.replay import require_room
from selfplay.arrays import Arrays, checked, nested, within
from selfplay.errors import GameError, SpecError
from selfplay.games.actions import CONTINUOUS
from selfplay.games.flat import Flattener
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.games.turn import Turn
from selfplay.notation import Spec
from selfplay.options import located
from selfplay.players.batch import input_size
from selfplay_envs.native import Floats, inline, kernel

if TYPE_CHECKING:
    from torch import Tensor

Losses = dict[str, "Tensor"]  # by their names in FIGURES

_COPIES_OF_WEIGHTS = 6  # with the gradient, Adam's two moments and two that follow them
_RETURNS_FOR_SCALE = 1000
_COUNT, _TOTAL, _SQUARES, _MOVES = range(4)  # of `NeuralLearner.returns`
_MEMORY = 8
_SAVED_OPTIONS = LAYOUT_OPTIONS - {"network"} | {"deterministic", "threshold", "gamma", "critic"}
# Each live lane needs an environment of its own.
_MOST_LIVE_LANES, _PLAYING_LANES, _LIVE_PLAYING_LANES, _PICTURE_LANES = 128, 512, 64, 8


class Stored(Protocol):
    def export(self) -> Arrays: ...
    def restore(self, arrays: Arrays) -> None: ...


def require_pytorch() -> None:
    try:
        importlib.import_module("torch")
    except ImportError as error:
        raise SpecError(
            f"a neural learner needs PyTorch ({error}); install selfplay-league with [neural]"
        ) from None


def require_finite(*arrays: np.ndarray) -> None:
    if not all(np.isfinite(array).all() for array in arrays):
        raise GameError(
            "a learner diverged: its network gives NaN or infinity; give it a smaller "
            "learning_rate, and see that every observation is finite"
        )


def _flattener(game: Game, network: Spec) -> Flattener:
    """Only our own convolutions get a picture shrunk."""
    if not defaults.shows_pictures(game):
        return Flattener(game)
    if is_own(network) or network.name not in ("cnn", "gru"):
        return PictureFlattener(game, None)
    return PictureFlattener(
        game, CNNOptions.check(network.options if network.name == "cnn" else {}).size
    )


class NeuralLearner(Learner):
    """Subclasses collect in `move` and `finish`, and write `take_trajectories` and `learn`.

    `network` learns, and `played` is what the agent plays by. Whatever is in `stored` is saved.
    """

    least_width = 128
    needs_key = False

    is_due: bool
    games: int
    returns: Floats  # sums over its first games, by `_COUNT` and the rest

    def __init__(
        self,
        game: Game,
        options: NeuralOptions,
        random: Random,
        lanes: int,
        *,
        values: int = 1,
        by_seat: bool = False,
        by_parts: bool = False,
    ) -> None:
        """`lanes` is the default for a game with a model. `values` is 1 or the number of seats."""
        require_pytorch()
        network, roles = defaults.with_known_planes(game, options), defaults.roles_of(game)
        options = options.with_defaults(
            deterministic=game.has_afterstates,
            threshold=0.0,
            share_parameters=max(roles) == 0,
            memory=_MEMORY,
            normalize_observation=defaults.is_real_time(game),
        )
        self.game, self.options, self._network_spec = game, options, network
        self.seed, self.updates = random.below(2**53), 0
        self.memory = (game.description.get("history") and options.memory) or 0
        self.needs_past = self.memory > 0
        self.lanes = self.most_lanes = options.lanes or self._capped_lanes(lanes, _MOST_LIVE_LANES)
        self.returns = np.zeros(4)
        self._figures = np.zeros((2, len(FIGURES)))  # sums, then counts
        self._unread: list[Losses] = []  # on the device, where reading them would wait for it
        self.flattener, self.actions = _flattener(game, network), ActionLayout(game, by_parts)
        roles = (0,) * game.seats if options.share_parameters else roles
        self._build_network(roles, values, by_seat and game.seats == 2)

    def _capped_lanes(self, lanes: int, live_lanes: int) -> int:
        if self.game.has_model:
            return lanes
        return min(lanes, _PICTURE_LANES if defaults.shows_pictures(self.game) else live_lanes)

    def _build_network(self, roles: tuple[int, ...], values: int, by_seat: bool) -> None:
        from selfplay.algorithms.neural.device import find_device
        from selfplay.algorithms.neural.network import Dimensions, Network
        from selfplay.algorithms.neural.trunks import make_trunk

        game, actions, shape = self.game, self.actions, self.flattener.shape
        inputs = input_size(self.flattener, game.actions, self.memory)
        pictures, continuous = defaults.shows_pictures(game), actions.sizes == CONTINUOUS
        standardised = bool(self.options.normalize_observation) and not pictures
        dimensions = Dimensions(
            shape, inputs, actions.width, continuous, roles, values, by_seat, pictures, standardised
        )
        self.device = find_device(self.options.device)
        with located("network"), self.initialising():
            width = self._usual_width()
            trunks = [make_trunk(self._network_spec, shape, width, pictures) for _ in set(roles)]
            network = Network(dimensions, trunks, self.options.threads)
        size = _COPIES_OF_WEIGHTS * sum(each.nbytes for each in network.parameters())
        require_room(size, "the network in training", game.limits, "choose a smaller one")
        self.network = self.played = network.to(self.device)
        self.stored: dict[str, Stored] = {"network": network}
        self._layout = f"a network of {trunks[0].summary}, from {inputs} inputs to {values} values"
        self._layout += ", by seat" if by_seat else ""
        self._layout += ", standardised" if standardised else ""
        self._layout += "" if actions.is_whole else ", part by part"
        self._layout += f", for each of {len(trunks)} roles" if len(trunks) > 1 else ""

    def _usual_width(self) -> int:
        """Saved agents do not record their width, so this rule must not change."""
        size = self.flattener.size + self.actions.size
        return max(self.least_width, 64 if size <= 64 else 128 if size <= 128 else 256)

    @contextmanager
    def initialising(self) -> Iterator[None]:
        """New layers draw their weights from the learner's seed, on the CPU."""
        import torch

        from selfplay.algorithms.neural.device import seeded, using_threads

        with seeded(self.seed, torch.device("cpu")), using_threads(1):
            yield

    def make_optimiser(self, weight_decay: float = 0.0, **modules: Any) -> None:
        """Make the optimiser of the network and of these other modules, which are saved too."""
        from selfplay.algorithms.neural.network import stored_name
        from selfplay.algorithms.neural.optimiser import Optimiser

        weights = {stored_name(name): each for name, each in self.network.named_parameters()}
        for name, module in modules.items():
            weights |= dict(module.named_parameters(name))
        self.optimiser = Optimiser(weights, weight_decay)
        self.stored |= modules | {"optimiser": self.optimiser}

    def trailing_copy(self, name: str) -> Any:
        """A copy that can `follow` the network. It is saved under this name."""
        self.stored[name] = copy = self.network.frozen()
        return copy

    def new_batch(self) -> NetworkBatch:
        flattener, actions, hidden = self.flattener, self.game.actions, self.network.memory
        return NetworkBatch(flattener, actions, self.actions, self.memory, hidden)

    @property
    def layout(self) -> str:
        return self._layout

    @property
    def worked_out(self) -> dict[str, Any]:
        chosen = self.options.model_dump(include=_SAVED_OPTIONS)
        network = self._network_spec
        return chosen if is_own(network) else chosen | {"network": network.plain()}

    def update(self, trajectories: Any) -> None:
        import torch

        from selfplay.algorithms.neural.device import seeded, using_threads, without_denormals

        self.is_due, self.updates = False, self.updates + 1
        self.generator = np.random.default_rng([self.seed, self.updates])
        if anneal_games := getattr(self.options, "anneal_games", None):
            self.progress = min(1.0, self.games / anneal_games)
        self._fit_reward_scale()
        draws = is_own(self._network_spec)  # a user's module may have dropout
        with (
            using_threads(self.network.threads),
            without_denormals(),
            seeded(self.seed + self.updates, self.device) if draws else nullcontext(),
            torch.enable_grad(),
        ):
            self.network.train()
            try:
                self.learn(trajectories)
            finally:
                self.network.eval()

    def learn(self, trajectories: Any) -> None:
        """Call `gradient_step` for each minibatch. Random numbers come from `generator`."""
        raise NotImplementedError

    def upload(self, arrays: Sequence[np.ndarray]) -> "list[Tensor]":
        """To its device, in one transfer."""
        from selfplay.algorithms.neural.device import upload

        return upload(arrays, self.device)

    def gradient_step(self, losses: Losses, learning_rate: float, max_grad_norm: float = 0) -> None:
        """It descends `losses["loss"]`. The others are only logged."""
        self.optimiser.step(losses["loss"], learning_rate, max_grad_norm)
        self._unread.append({name: loss.detach() for name, loss in losses.items()})

    def annealed(self, first: float, last: float) -> float:
        """A linear schedule over the budget, or over `anneal_games`."""
        return first + self.progress * (last - first)

    @kernel
    def rest(self) -> None:
        self.games += 1

    @inline
    def note_return(self, turn: Turn) -> None:
        """Call it in `finish`. A reward's scale is the spread of the first returns that differ."""
        sums = self.returns
        if not turn.interrupted and (sums[_COUNT] < _RETURNS_FOR_SCALE or sums[_SQUARES] == 0):
            sums[_COUNT] += 1
            sums[_TOTAL] += turn.score
            sums[_SQUARES] += turn.score**2
            sums[_MOVES] += turn.moves

    @property
    def usual_moves(self) -> float:
        """The mean number of a seat's moves, in its first games."""
        return float(self.returns[_MOVES] / max(1, self.returns[_COUNT]))

    def _fit_reward_scale(self) -> None:
        count, total, squares, _ = self.returns
        if self.network.adapts and squares:
            # Returns that barely differ must not make the values enormous.
            variance = max(squares / count - (total / count) ** 2, squares / count / 100)
            self.network.reward_scale = float(np.float32(math.sqrt(variance)))

    def read_figures(self) -> None:
        """Add the losses of the steps so far to the figures. This waits for the device."""
        import torch

        unread, self._unread = self._unread, []
        for name in set().union(*unread):
            for loss in torch.stack([losses[name] for losses in unread]).tolist():
                self._figures[:, FIGURES.index(name)] += loss, 1
        require_finite(self._figures)

    def take_figures(self) -> dict[str, float]:
        self.read_figures()
        (sums, counts), self._figures = self._figures.tolist(), np.zeros_like(self._figures)
        taken = zip(FIGURES, sums, counts, strict=True)
        return {name: total / count for name, total, count in taken if count}

    def _policy_of(self, network: Any) -> NetworkPolicy:
        from selfplay.algorithms.neural.network import Playing

        playing = Playing(network, bool(self.options.deterministic), self.options.threshold or 0)
        lanes = self._capped_lanes(_PLAYING_LANES, _LIVE_PLAYING_LANES)
        return NetworkPolicy(self.new_batch(), playing, lanes)

    def policy(self) -> NetworkPolicy:
        return self._policy_of(self.played)

    def freeze(self) -> Arrays:
        return self.played.export()

    def thaw(self, arrays: Arrays) -> NetworkPolicy:
        network = self.played.frozen()
        network.restore(arrays)
        return self._policy_of(network)

    def export(self) -> Arrays:
        self.read_figures()
        arrays = {"counts": np.array([self.games, self.updates]), "returns": self.returns.copy()}
        for name, part in self.stored.items():
            arrays |= nested(name, part.export())
        return arrays | {"figures": self._figures.copy()}

    def restore(self, arrays: Arrays) -> None:
        self.games, self.updates = checked(arrays, "counts", np.int64, (2,), 0).tolist()
        self.returns = checked(arrays, "returns", np.float64, (4,))
        self._figures = checked(arrays, "figures", np.float64, self._figures.shape)
        for name, part in self.stored.items():
            part.restore(within(name, arrays))

    def inherit(self, arrays: Arrays) -> None:
        """Every copy of the network takes the weights and scales that the other played with."""
        weights = within("result", arrays) or within("network", arrays) or arrays
        if "returns" in arrays:  # a snapshot holds the weights alone
            self.returns = checked(arrays, "returns", np.float64, (4,))
        for part in self.stored.values():
            if isinstance(part, type(self.network)):
                part.restore(weights)
