"""The published slime volleyball, from the PyPI package `slimevolleygym`, as an outside judge.

Install it with `pip install --no-deps slimevolleygym`. It imports the old `gym` and `cv2`, of which
its game and its baseline player use nothing, so stand-ins take their place.
"""

import sys
from importlib import import_module
from types import ModuleType
from unittest.mock import MagicMock, patch

import numpy as np

_UNUSED = ("gym", "gym.utils", "gym.envs.registration", "cv2")


def published() -> ModuleType:
    stand_ins = {name: MagicMock(Env=object) for name in _UNUSED}
    with patch.dict(sys.modules, stand_ins), np.printoptions():  # it would change them for good
        return import_module("slimevolleygym.slimevolley")


def buttons(action: int) -> list[bool]:
    """One of our actions as its forward, back and jump buttons."""
    jumps, run = divmod(action, 3)
    return [run == 1, run == 2, jumps == 1]
