"""`selfplay play`."""

import secrets
from typing import Annotated

import typer

from selfplay.cli.arguments import PLAYER_HELP, Env, Limit, game_options


def command(
    player: Annotated[str, typer.Argument(help=PLAYER_HELP)],
    env: Env = None,
    seat: Annotated[
        str | None,
        typer.Option(
            help="Yours: 0 (or X) opens, 1 (or O), alternate or random. "
            "By default you alternate, or face an agent in the one seat that it trained in."
        ),
    ] = None,
    games: Annotated[int | None, typer.Option(min=1, help="Stop after this many games.")] = None,
    seed: Annotated[
        int | None,
        typer.Option(min=0, max=2**62, help="Repeat the deals and the player's choices."),
    ] = None,
    limit: Limit = None,
) -> None:
    """Play against a player or saved agent in the terminal."""
    from selfplay.api.players import choose_game
    from selfplay.cli.sitting import Sitting
    from selfplay.notation import parse_spec
    from selfplay.specs.players import Cast
    from selfplay.specs.twins import require_ours

    spec = parse_spec(player)
    game = require_ours(choose_game(env, [spec], game_options(False, None, limit)), "play")
    opponent = Cast(game).player(spec, secrets.randbits(62) if seed is None else seed)
    Sitting(game, opponent, seat).play(games)
