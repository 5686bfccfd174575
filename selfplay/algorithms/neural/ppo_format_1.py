"""`ppo`'s arrays as format 1 stored them, under MaskablePPO's names.

Only the learner can bring them up, since a checkpoint does not say whose arrays it holds.
"""

import numpy as np

from selfplay.arrays import Arrays, checked, nested, within

_NAMES = {
    "layers": "mlp_extractor.policy_net",
    "value_layers": "mlp_extractor.value_net",
    "policy_head": "action_net",
    "value_head": "value_net",
}
_MOMENTS = {"mean": "exp_avg", "square": "exp_avg_sq", "step": "step"}


def is_format_1(arrays: Arrays) -> bool:
    return "weights/action_net.weight" in arrays


def _old_name(name: str) -> str:
    module, _, rest = name.partition(".")
    return f"{_NAMES[module]}.{rest}"


def _fitted(arrays: Arrays, name: str, like: np.ndarray) -> np.ndarray:
    """A first layer saw the observation, then the seat's number. It saw no history."""
    old = checked(arrays, name, np.float32, (None,) * like.ndim)
    if old.shape == like.shape:
        return old
    wider = np.zeros_like(like)
    wider[:, : old.shape[1] - 1], wider[:, -1] = old[:, :-1], old[:, -1]
    return wider


def upgraded_weights(old: Arrays, untrained: Arrays) -> Arrays:
    """Nothing was scaled then, so nothing may be now."""
    weights = {
        name: _fitted(old, f"weights/{_old_name(name)}", like)
        for name, like in untrained.items()
        if not name.startswith("scales.")
    }
    return untrained | weights | {"scales.adapts": np.array(False)}


def upgraded_state(old: Arrays, untrained: Arrays) -> Arrays:
    """The moves gathered since its last update are dropped."""
    state = untrained | nested("network", upgraded_weights(old, within("network", untrained)))
    for name, like in within("optimiser", untrained).items() if within("optimizer", old) else ():
        weights, moment = name.split("/")
        stored = f"optimizer/{_old_name(weights)}/{_MOMENTS[moment]}"
        state[f"optimiser/{name}"] = _fitted(old, stored, like)
    return state
