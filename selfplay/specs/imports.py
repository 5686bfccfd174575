"""Finds the code that a `module:name` spec points to."""

import sys
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from selfplay.errors import SpecError
from selfplay.notation import Spec


def names_code(spec: Spec) -> bool:
    return spec.target is not None or (":" in spec.name and not names_file(spec))


def names_file(spec: Spec) -> bool:
    return spec.target is None and spec.name.endswith(".npz")


def look_for_modules_in(*folders: Path) -> None:
    """They go last on the path, so a user's file never hides an installed package."""
    sys.path += [
        name for name in (str(folder.resolve()) for folder in folders) if name not in sys.path
    ]


def load_code(spec: Spec) -> Any:
    if spec.target is not None:
        return spec.target
    look_for_modules_in(Path.cwd())
    try:
        return resolve_name(spec.name)
    except (ImportError, AttributeError, ValueError, SyntaxError) as error:
        raise SpecError(
            f"cannot import {spec.name!r}: {error}; write module:name, with the module installed, "
            "in the current folder or beside the league file"
        ) from None
