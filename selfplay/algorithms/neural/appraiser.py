"""A copy of a network for a tree search, which asks it many times between two changes."""

import numpy as np

from selfplay.algorithms.neural.network import Network
from selfplay.games.flat import View
from selfplay.games.index import enlarged

_ROWS = 16  # PyTorch compiles its bfloat16 product anew for each count of rows, so they are rounded
_MOST_LOGIT = 80.0  # its exponential is still a float32


class Appraiser:
    """Its priors are odds, with no regard to what is legal. Rows may follow those asked for."""

    def __init__(self, network: Network) -> None:
        self.leader, self.network = network, network.frozen()
        self.is_rough = network.gains_by_bfloat16
        if self.is_rough:
            self.network.roughen()

    def refresh(self) -> None:
        """Take the leader's weights."""
        self.network.load_state_dict(self.leader.state_dict())

    def __call__(self, view: View) -> tuple[np.ndarray, np.ndarray]:
        inputs, seat = view.observation, view.seat
        if self.is_rough and (spare := -len(seat) % _ROWS):
            inputs, seat = (enlarged(each, len(each) + spare) for each in (inputs, seat))
        logits, values = self.network.infer(inputs, seat)
        return np.exp(logits.clip(-_MOST_LOGIT, _MOST_LOGIT)), values
