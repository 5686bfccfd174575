"""A network as a frozen policy."""

from typing import TYPE_CHECKING

import numpy as np

from selfplay.games.flat import Flattener, View
from selfplay.games.game import Game
from selfplay.players.batch import AppraisingPolicy

if TYPE_CHECKING:
    from selfplay.algorithms.neural.appraiser import Appraiser
    from selfplay.algorithms.neural.network import Network

_LANES = 512
_LIVE_LANES = 64  # each needs an environment of its own


class NetworkPolicy(AppraisingPolicy):
    """`playing` is the whole of it as one PyTorch module."""

    def __init__(self, game: Game, network: "Network", memory: int, deterministic: bool) -> None:
        from selfplay.algorithms.neural.network import Playing

        lanes = _LANES if game.has_model else _LIVE_LANES
        super().__init__(Flattener(game), game.actions, lanes, memory)
        self.network = network
        self.playing = Playing(network, deterministic)
        self._unsharpened = Playing(network, False)

    @property
    def reward_scale(self) -> float:
        return float(self.network.scales.reward)

    def appraise(self, view: View) -> tuple[np.ndarray, np.ndarray]:
        return self._unsharpened.infer(view.observation, view.mask, view.seat)

    def for_search(self) -> "Appraiser":
        from selfplay.algorithms.neural.appraiser import Appraiser

        return Appraiser(self.network)

    def decide(self, view: View) -> tuple[np.ndarray, np.ndarray]:
        return self.playing.infer(view.observation, view.mask, view.seat)
