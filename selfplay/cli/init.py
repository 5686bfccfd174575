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

_CARDS = Path("cards")  # `--game` takes no value, so its kind arrives as an argument


def _league_for(env: str, options: dict[str, Any]) -> tuple[str, str]:
    from selfplay.api.players import choose_game
    from selfplay.games.checks.first_look import vetted
    from selfplay.league.file.starter import starter_league

    game = vetted(choose_game(env, [], options))
    return starter_league(game, {"env": env, **options})


def _require_free(path: Path) -> None:
    with storage_errors("write", path):
        if path.exists():
            raise StorageError(f"{path} already exists; name another file")


def _template(name: str) -> str:
    return files("selfplay.cli").joinpath(name).read_text(encoding="utf-8")


def _write_game(path: Path, is_cards: bool) -> None:
    """The card game comes with a league, which is named after it."""
    if path.suffix != ".py" or not path.stem.isidentifier():
        raise SpecError(
            f"a game is a Python module, so name it like my_game.py, not {path.name}; "
            "for a card game, write --game cards"
        )
    league = path.with_suffix(".toml")
    templates = {path: "cards.py.txt", league: "cards.toml"} if is_cards else {path: "game.py.txt"}
    for target in templates:
        _require_free(target)
    for target, name in templates.items():
        write_atomically(target, _template(name).replace("MODULE", path.stem).encode())
    if is_cards:
        commands = f"`selfplay check {path.stem}:Tricks` and `selfplay run {league.name}`"
        note(f"Wrote {path} and {league}. Edit them, then in their folder run {commands}.")
    else:
        note(f"Wrote {path}. Edit it, then in its folder run `selfplay check {path.stem}:Nim`.")


def command(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[cards] [PATH]", help="Where to write it: league.toml, or my_game.py."
        ),
    ] = None,
    game: Annotated[
        bool,
        typer.Option(
            "--game", help="Write a game's rules. `--game cards` writes a card game and its league."
        ),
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
    paths = list(paths or ())
    if is_cards := game and _CARDS in paths:
        paths.remove(_CARDS)
    if len(paths) > 1:
        raise SpecError(f"init writes to one path, and was given {len(paths)}")
    path = paths[0] if paths else None
    if game:
        _write_game(path or Path("cards.py" if is_cards else "my_game.py"), is_cards)
        return
    path = path or Path("league.toml")
    if options and env is None:
        raise SpecError("these options say how to read a game; name it with --env")
    _require_free(path)
    if env is None:
        text, estimate = files("selfplay.league.file").joinpath("default.toml").read_text(), ""
    else:
        text, duration = _league_for(env, options)
        estimate = f" As it stands, it takes roughly {duration} of one core."
    write_atomically(path, text.encode())
    note(f"Wrote {path}. Edit it, then pass it to `selfplay run`.{estimate}")
