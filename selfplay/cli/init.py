"""`selfplay init`."""

from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any

import typer

from selfplay.cli.arguments import (
    Limit,
    Mapped,
    Mask,
    MaxMoves,
    Model,
    Rewards,
    Sides,
    game_options,
)
from selfplay.errors import SpecError, StorageError
from selfplay.runtime.storage.files import storage_errors, write_atomically
from selfplay.terminal import note


def _league_for(env: str, options: dict[str, Any]) -> bytes:
    from selfplay.api.players import choose_game
    from selfplay.games.checks.first_look import vetted
    from selfplay.league.file.starter import starter_league

    game = vetted(choose_game(env, [], options))
    return starter_league(game, {"env": env, **options}).encode()


def _require_free(path: Path) -> None:
    with storage_errors("write", path):
        if path.exists():
            raise StorageError(f"{path} already exists; name another file")


def _write_game(path: Path) -> None:
    if path.suffix != ".py" or not path.stem.isidentifier():
        raise SpecError(f"a game is a Python module, so name it like my_game.py, not {path.name}")
    _require_free(path)
    text = files("selfplay.cli").joinpath("game.py.txt").read_text(encoding="utf-8")
    write_atomically(path, text.replace("MODULE", path.stem).encode())
    note(f"Wrote {path}. Edit it, then in its folder run `selfplay check {path.stem}:Nim`.")


def command(
    path: Annotated[
        Path | None, typer.Argument(help="Where to write it: league.toml, or my_game.py.")
    ] = None,
    game: Annotated[
        bool, typer.Option("--game", help="Write a game's rules, not a league.")
    ] = False,
    env: Annotated[
        str | None,
        typer.Option(help="A registry id or module:factory. The league is made to suit it."),
    ] = None,
    mapped: Mapped = False,
    model: Model = None,
    max_moves: MaxMoves = None,
    rewards: Rewards = None,
    mask: Mask = None,
    sides: Sides = None,
    limit: Limit = None,
) -> None:
    """Write a league or a game, with comments, as a file to edit."""
    options = game_options(mapped, max_moves, limit, rewards, mask, model, sides)
    if game and (options or env):
        raise SpecError("--game writes a new game, and takes no other option")
    if game:
        _write_game(path or Path("my_game.py"))
        return
    path = path or Path("league.toml")
    if options and env is None:
        raise SpecError("these options say how to read a game; name it with --env")
    _require_free(path)
    default = files("selfplay.league.file").joinpath("default.toml")
    write_atomically(path, default.read_bytes() if env is None else _league_for(env, options))
    note(f"Wrote {path}. Edit it, then pass it to `selfplay run`.")
