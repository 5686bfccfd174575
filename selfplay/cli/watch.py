"""`selfplay watch`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from selfplay.cli.arguments import PLAYER_HELP, Env, Learner, with_game_options
from selfplay.cli.output import print_text
from selfplay.cli.play import Reveal


@with_game_options
def command(
    players: Annotated[
        list[str],
        typer.Argument(help=f"{PLAYER_HELP} One takes every seat, or give one a side or a seat."),
    ],
    env: Env = None,
    out: Annotated[
        Path | None, typer.Option(help="The GIF to write. Without one, a window opens.")
    ] = None,
    seat: Annotated[
        str | None,
        typer.Option(help="The first player's seat or side. By default the first it trained in."),
    ] = None,
    seed: Annotated[int, typer.Option(help="Another seed gives another game.")] = 0,
    reveal: Reveal = False,
    learner: Learner = None,
    **options: Any,
) -> None:
    """Record one game among any players, as a GIF or in a window."""
    from selfplay.api.watching import watch
    from selfplay.play.recording import require_window

    if out is None:
        require_window()
    recording = watch(*players, env=env, out=out, seed=seed, seat=seat, reveal=reveal, **options)
    print_text(str(recording))
    if out is None:
        recording.show()
    else:
        print_text(f"Saved {out}.")
