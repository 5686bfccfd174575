"""Copies of a live environment, and of what it shows."""

import pickle
from typing import Any

import numpy as np
from pettingzoo import AECEnv

_COPYING_HOOKS = ("__getstate__", "__reduce__", "__reduce_ex__", "__deepcopy__")


def copied_view(observation: Any, info: Any) -> tuple[Any, Any]:
    """A copy that stays as it is when the environment reuses its buffers."""
    return _copied(observation), _copied(info)


def _copied(value: Any) -> Any:
    """Arrays and plain containers. Any other object in an info may be large, or refuse a copy."""
    if isinstance(value, dict):
        return {name: _copied(item) for name, item in value.items()}
    if type(value) in (tuple, list):
        return type(value)(map(_copied, value))
    return value.copy() if isinstance(value, np.ndarray | set) else value


def can_pickle(value: Any) -> bool:
    """One that cannot may still deep-copy, but its closures would go on watching the original."""
    try:
        pickle.dumps(value)
    except Exception:
        return False
    return True


def copies_whole(env: AECEnv) -> bool:
    """False if it chooses what to copy. PettingZoo's own games keep only their arguments."""
    kind = type(env.unwrapped)
    return all(getattr(kind, hook, None) is getattr(object, hook, None) for hook in _COPYING_HOOKS)
