"""`selfplay play`."""

import secrets
from collections.abc import Callable
from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer

from selfplay.cli.arguments import (
    PLAYER_HELP,
    Env,
    Learner,
    Limit,
    Mapped,
    Mask,
    MaxMoves,
    Model,
    Rewards,
    Sides,
    game_options,
)
from selfplay.errors import SpecError

if TYPE_CHECKING:
    from selfplay.play.sitting import Sitting


def _serve(new_sitting: Callable[[], "Sitting"], port: int) -> None:
    from selfplay.play.web import LOOPBACK, listen

    new_sitting().close()  # so that a mistake shows here, and not in the browser
    server = listen(new_sitting, port)
    print(f"Play at http://{LOOPBACK}:{server.port}/ and stop with Ctrl-C.", flush=True)
    server.serve_forever()


def command(
    players: Annotated[
        list[str],
        typer.Argument(help=f"{PLAYER_HELP} One takes all the other seats, or give one for each."),
    ],
    env: Env = None,
    seat: Annotated[
        str | None,
        typer.Option(
            help="Yours: a number from 0, a name such as X, alternate or random. "
            "By default you alternate, or face an agent in the one seat that it trained in."
        ),
    ] = None,
    games: Annotated[int | None, typer.Option(min=1, help="Stop after this many games.")] = None,
    seed: Annotated[
        int | None,
        typer.Option(min=0, max=2**62, help="Repeat the deals and the player's choices."),
    ] = None,
    web: Annotated[bool, typer.Option("--web", help="Play in a browser on this computer.")] = False,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="For --web. By default any free one.")
    ] = None,
    reveal: Annotated[
        bool, typer.Option("--reveal", help="Show the game's drawing even if it shows every hand.")
    ] = False,
    learner: Learner = None,
    mapped: Mapped = False,
    model: Model = None,
    max_moves: MaxMoves = None,
    rewards: Rewards = None,
    mask: Mask = None,
    sides: Sides = None,
    limit: Limit = None,
) -> None:
    """Play against a player or saved agent, in the terminal or a browser."""
    from selfplay.api.players import choose_game
    from selfplay.cli.prompting import play_in_terminal
    from selfplay.games.checks.first_look import vetted
    from selfplay.notation import parse_spec
    from selfplay.play.scenery import Scenery
    from selfplay.play.sitting import Sitting
    from selfplay.specs.players import Cast
    from selfplay.specs.twins import ours

    if port is not None and not web:
        raise SpecError("--port is for a browser; add --web")
    specs = [parse_spec(player) for player in players]
    game = choose_game(
        env, specs, game_options(mapped, max_moves, limit, rewards, mask, model, sides)
    )
    game = (None if max_moves else ours(game)) or vetted(game)
    opponents = [Cast(game).player(spec) for spec in specs]
    scenery = Scenery(game, pictures=web, reveal=reveal)

    def new_sitting() -> Sitting:
        own_seed = secrets.randbits(62) if seed is None else seed
        return Sitting(scenery, opponents, seat, own_seed, games)

    if web:
        _serve(new_sitting, port or 0)
    else:
        with closing(new_sitting()) as sitting:
            play_in_terminal(sitting)
