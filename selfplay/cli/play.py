"""`selfplay play`."""

import os
import secrets
from collections.abc import Callable
from contextlib import closing
from typing import TYPE_CHECKING, Annotated, Any

import typer

from selfplay.cli.arguments import PLAYER_HELP, Env, Learner, with_game_options
from selfplay.errors import SpecError

if TYPE_CHECKING:
    from selfplay.play.session import Session

Reveal = Annotated[
    bool,
    typer.Option("--reveal", help="Show the game's own drawing and every move, secret or not."),
]


def _serve(new_session: Callable[[], "Session"], port: int) -> None:
    from selfplay.play.web import LOOPBACK, listen

    new_session().close()  # so that a mistake shows here, and not in the browser
    server = listen(new_session, port)
    print(f"Play at http://{LOOPBACK}:{server.port}/ and stop with Ctrl-C.", flush=True)
    server.serve_forever()


@with_game_options
def command(
    players: Annotated[
        list[str],
        typer.Argument(
            help=f"{PLAYER_HELP} One takes all the other seats, or give one a side or seat."
        ),
    ],
    env: Env = None,
    seat: Annotated[
        str | None,
        typer.Option(
            help="Yours: a number from 0, a name such as X, a side, alternate or random. "
            "By default you alternate, among the seats that the agent never trained in, if any."
        ),
    ] = None,
    partner: Annotated[
        str | None,
        typer.Option(help="Who takes the other seats of your side. By default the first player."),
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
    reveal: Reveal = False,
    learner: Learner = None,
    **options: Any,
) -> None:
    """Play against a player or saved agent, in the terminal or a browser."""
    from selfplay.api.players import gather
    from selfplay.cli.prompting import play_in_terminal
    from selfplay.play.renderer import PICTURES, TEXT, Renderer
    from selfplay.play.secrecy import Secrecy
    from selfplay.play.session import Session, Setup

    if port is not None and not web:
        raise SpecError("--port is for a browser; add --web")
    # A window that the game's own render opened could not be withheld from the person.
    os.environ.update(SDL_VIDEODRIVER="dummy", MPLBACKEND="agg")
    game, (*others, spare) = gather(
        [*players, partner or "random"], env, options, prefers_ours=True
    )
    if not game.numbers_actions:
        raise SpecError(
            f"{game.name} has continuous actions, or too many to choose from, so a person cannot "
            "play it; record its players with selfplay watch"
        )
    if partner and not game.sides.has_teams:
        raise SpecError(f"--partner is for a game of teams, and {game.name} has none")
    if partner and len(players) == game.seats - 1:
        raise SpecError("there is a player for each other seat already; leave out --partner")
    renderer = Renderer(game, PICTURES if web else TEXT)
    partners = [spare] if partner else [*others, spare]
    setup = Setup(renderer, Secrecy(renderer, reveal), others, partners, seat, games)

    def new_session() -> Session:
        return Session(setup, secrets.randbits(62) if seed is None else seed)

    if web:
        _serve(new_session, port or 0)
    else:
        with closing(new_session()) as session:
            play_in_terminal(session)
