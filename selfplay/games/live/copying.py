"""What becomes of a live environment when the object that holds it is copied or pickled."""

import pickle
from typing import Any

from pettingzoo import AECEnv

_COPYING_HOOKS = ("__getstate__", "__reduce__", "__reduce_ex__", "__deepcopy__")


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
