"""Imports for the processes that are ours alone: a command, or a worker."""

import gc
import sys
from importlib import import_module


def import_for_good(module: str) -> None:
    """Hide what it loads from the garbage collector, whose walks through that cost a second."""
    if module not in sys.modules:
        gc.disable()
        try:
            import_module(module)
        finally:
            gc.freeze()
            gc.enable()
