"""`selfplay init`."""

from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any

import typer

from selfplay.cli.arguments import Limit, Mapped, Mask, MaxMoves, Rewards, game_options
from selfplay.errors import SpecError, StorageError
from selfplay.storage.files import storage_errors, write_atomically
from selfplay.terminal import note


def _league_for(env: str, options: dict[str, Any]) -> bytes:
    from selfplay.api.players import choose_game
    from selfplay.games.live.preflight import vetted
    from selfplay.league.file.starter import starter_league

    game = vetted(choose_game(env, [], options))
    return starter_league(game, {"env": env, **options}).encode()


def command(
    path: Annotated[Path, typer.Argument(help="Where to write it.")] = Path("league.toml"),
    env: Annotated[
        str | None,
        typer.Option(help="A registry id or module:factory. The league is made to suit it."),
    ] = None,
    mapped: Mapped = False,
    max_moves: MaxMoves = None,
    rewards: Rewards = None,
    mask: Mask = None,
    limit: Limit = None,
) -> None:
    """Write a league, with comments, as a file to edit."""
    options = game_options(mapped, max_moves, limit, rewards, mask)
    if options and env is None:
        raise SpecError("these options say how to read a game; name it with --env")
    with storage_errors("write", path):
        if path.exists():
            raise StorageError(f"{path} already exists; name another file")
    default = files("selfplay.league.file").joinpath("default.toml")
    write_atomically(path, default.read_bytes() if env is None else _league_for(env, options))
    note(f"Wrote {path}. Edit it, then pass it to `selfplay run`.")
