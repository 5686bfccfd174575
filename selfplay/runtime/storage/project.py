"""Finds the folder of a run's modules and saved agents, which may have been copied or moved."""

import os
from pathlib import Path
from typing import Any


def describe_project(folder: Path, run: Path) -> dict[str, str]:
    """What a manifest records of it. On Windows no relative path leads to another drive."""
    run = run.resolve()
    relative = os.path.relpath(folder, run) if folder.drive == run.drive else folder
    return {"folder": str(folder), "folder_from_run": Path(relative).as_posix()}


def find_project(manifest: dict[str, Any], run: Path) -> Path:
    """The folder that holds most of what the league names. One that moved with the run wins."""
    run = run.resolve()
    moved_along = [run / manifest["folder_from_run"]] if "folder_from_run" in manifest else []
    recorded = Path(manifest["folder"])
    around = [] if run.is_relative_to(recorded) else run.parents
    folders = [*moved_along, *around, recorded, Path.cwd()]
    names = {*manifest["inputs"], *_module_files(manifest["league"])}
    return max(
        (folder.resolve() for folder in folders if folder.is_dir()),
        key=lambda folder: sum((folder / name).exists() for name in names),
    )


def _module_files(value: Any) -> set[str]:
    """What the `module:name` texts anywhere in a resolved league could be called on disk."""
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return set().union(*map(_module_files, items))
    module = value.partition(":")[0].partition(".")[0] if isinstance(value, str) else ""
    return {module, f"{module}.py"} if module.isidentifier() and ":" in value else set()
