"""Finds the code that a `module:name` spec points to."""

import importlib.util
import re
import sys
from importlib.machinery import PathFinder
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from selfplay.errors import SpecError
from selfplay.notation import Spec


def names_code(spec: Spec) -> bool:
    return spec.target is not None or (
        ":" in spec.name and not names_file(spec) and not names_folder(spec)
    )


def names_file(spec: Spec) -> bool:
    return spec.target is None and spec.name.endswith(".npz")


def names_folder(spec: Spec) -> bool:
    """Of a player: a folder of agents, one for each seed."""
    return spec.target is None and not names_file(spec) and bool(re.search(r"[/\\]", spec.name))


def names_saved(spec: Spec) -> bool:
    return names_file(spec) or names_folder(spec)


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


def require_own_module(spec: Spec, folder: Path) -> None:
    """Refuse a spec whose module is in `folder`, if that name would import another."""
    name = re.split("[.:]", spec.name)[0]
    beside = PathFinder.find_spec(name, [str(folder)]) if spec.target is None and name else None
    imported = beside and beside.origin and importlib.util.find_spec(name)
    if beside and imported and Path(imported.origin or "").resolve() != Path(beside.origin or ""):
        raise SpecError(
            f"{spec.name} would come from {imported.origin}, not from {beside.origin}; "
            "rename that module, or run each league in a process of its own"
        )
