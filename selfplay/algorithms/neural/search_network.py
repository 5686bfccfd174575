"""A copy of a network for a tree search, which asks it many times between two changes."""

import numpy as np
import torch

from selfplay.algorithms.neural.device import upload, using_threads
from selfplay.algorithms.neural.network import Network
from selfplay.games.flat import View
from selfplay.games.index import enlarged

_ROWS = 16  # PyTorch compiles its bfloat16 product anew for each count of rows, so they are rounded
_MOST_LOGIT = 80.0  # its exponential is still a float32


class SearchNetwork:
    """Its priors are not normalised or masked, and its answers may end in rows of padding."""

    def __init__(self, network: Network) -> None:
        self.network, self.is_bfloat16 = network.frozen(), network.gains_by_bfloat16
        self.network.mixed_precision = False
        if self.is_bfloat16:
            for layer in self.network.modules():
                if isinstance(layer, torch.nn.Linear):
                    layer.bfloat16()

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"network": self.network.frozen().cpu()}

    def refresh(self, leader: Network) -> None:
        self.network.load_state_dict(leader.state_dict())
        self.network.reward_scale = leader.reward_scale

    def __call__(self, view: View) -> tuple[np.ndarray, np.ndarray]:
        network, inputs, seat = self.network, view.observation, view.seat
        if self.is_bfloat16 and (spare := -len(seat) % _ROWS):
            inputs, seat = (enlarged(each, len(each) + spare) for each in (inputs, seat))
        with using_threads(network.threads), torch.inference_mode():
            logits, values, _ = network(*upload([inputs, seat], network.device))
            logits, values = logits.cpu().numpy(), values.cpu().numpy()
        return np.exp(logits.clip(-_MOST_LOGIT, _MOST_LOGIT)), values * network.reward_scale
