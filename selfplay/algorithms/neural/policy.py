"""A network as a frozen policy."""

import copy
from typing import TYPE_CHECKING, Any

import numpy as np

from selfplay.algorithms.neural.inputs import NetworkBatch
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

    def for_search(self) -> "SearchNetwork":
        from selfplay.algorithms.neural.search_network import SearchNetwork

        return SearchNetwork(self.network)

    def decide(self, view: View) -> tuple[np.ndarray, np.ndarray]:
        return self._infer(self.playing, view)

    def _answer(self, view: View) -> None:
        self.policies = np.ascontiguousarray(self.probabilities(view))

    @kernel
    def weigh(self, turn: Turn) -> None:
        if turn.waiting:
            turn.waiting = False
            self.batch.weigh(turn, self.policies[turn.ticket])
        else:
            self.batch.ask(turn)
