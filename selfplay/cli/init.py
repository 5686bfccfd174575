"""`selfplay init`."""

from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from selfplay.errors import StorageError
from selfplay.storage.files import storage_errors, write_atomically
from selfplay.terminal import note


def command(
    path: Annotated[Path, typer.Argument(help="Where to write it.")] = Path("league.toml"),
) -> None:
    """Write the default league, with comments, as a file to edit."""
    with storage_errors("write", path):
        if path.exists():
            raise StorageError(f"{path} already exists; name another file")
    write_atomically(path, files("selfplay.league.file").joinpath("default.toml").read_bytes())
    note(f"Wrote {path}. Edit it, then pass it to `selfplay run`.")
