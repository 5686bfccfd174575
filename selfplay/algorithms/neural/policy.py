"""A network as a frozen policy."""

import copy
from typing import TYPE_CHECKING, Any

import numpy as np

from selfplay.algorithms.neural.inputs import NetworkBatch
from selfplay.algorithms.neural.pictures import PictureFlattener
from selfplay.errors import SpecError
from selfplay.games.flat import View
from selfplay.games.turn import Turn
from selfplay.players.batch import AppraisingPolicy
from selfplay_envs.native import SingleGrid, kernel

if TYPE_CHECKING:
    from selfplay.algorithms.neural.network import Network, Playing
    from selfplay.algorithms.neural.search_network import SearchNetwork


class NetworkPolicy(AppraisingPolicy):
    """`playing` is the whole of it as one PyTorch module."""

    needs_key = False

    batch: NetworkBatch
    policies: SingleGrid  # [row]: the policy, then the next recurrent state

    def __init__(self, batch: NetworkBatch, playing: "Playing", lanes: int) -> None:
        self.batch, self.playing, self.lanes = batch, playing, lanes
        batch.answer, self.needs_past = self._answer, batch.memory > 0
        self.is_recurrent = playing.network.memory > 0
        self.is_exact = not (self.needs_past or self.is_recurrent)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds CPU tensors, so that it opens on any machine."""
        return super().__getstate__() | {"playing": copy.deepcopy(self.playing).cpu()}

    def changed(self, deterministic: bool | None, device: str | None) -> "NetworkPolicy":
        """A copy. None leaves a setting as it is."""
        from selfplay.algorithms.neural.device import find_device

        policy = copy.deepcopy(self)
        policy.playing.to(find_device(device) if device else self.network.device)
        if deterministic is not None:
            policy.playing.deterministic = deterministic
        return policy

    @property
    def network(self) -> "Network":
        return self.playing.network

    @property
    def reward_scale(self) -> float:
        return self.network.reward_scale

    def _infer(self, playing: Any, view: View) -> tuple[np.ndarray, np.ndarray]:
        rows = len(view.seat)
        hidden = self.batch.hidden[:rows] if self.is_recurrent else np.zeros((rows, 0), np.float32)
        return playing.infer(view.observation, view.mask, view.seat, hidden)

    def appraise(self, view: View) -> tuple[np.ndarray, np.ndarray]:
        return self._infer(type(self.playing)(self.network, False), view)

    def require_fit_for_search(self) -> None:
        flattener = self.batch.flattener
        if not self.is_exact:
            fault = "remembers earlier turns; train one with no gru or history"
        elif not self.batch.layout.is_whole:
            fault = "chooses its actions part by part; train one with by_parts=false"
        elif isinstance(flattener, PictureFlattener) and flattener.factor > 1:
            fault = f"shrinks its pictures; train one with cnn(size={max(flattener.original)})"
        else:
            return
        raise SpecError(f"a search cannot use a network that {fault}")

    def for_search(self) -> "SearchNetwork":
        from selfplay.algorithms.neural.search_network import SearchNetwork

        return SearchNetwork(self.network)

    def probabilities(self, view: View) -> np.ndarray:
        probabilities, self._values = self._infer(self.playing, view)
        return probabilities

    def _answer(self, view: View) -> None:
        self.policies = np.ascontiguousarray(self.probabilities(view))

    @kernel
    def weigh(self, turn: Turn) -> None:
        if turn.waiting:
            turn.waiting = False
            self.batch.weigh(turn, self.policies[turn.ticket])
        else:
            self.batch.ask(turn)
