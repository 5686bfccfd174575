"""`selfplay check`."""

from typing import Annotated

import typer

from selfplay.cli.arguments import (
    Format,
    Limit,
    Mask,
    MaxMoves,
    Rewards,
    Sides,
    TableFormat,
    game_options,
)
from selfplay.cli.output import print_table, print_text


def command(
    env: Annotated[str, typer.Argument(help="A registry id or module:factory.")],
    games: Annotated[int, typer.Option(min=1, help="The most random games to play.")] = 200,
    seconds: Annotated[
        int | None, typer.Option(min=1, help="The time limit; by default 30 seconds.")
    ] = None,
    max_moves: MaxMoves = None,
    rewards: Rewards = None,
    mask: Mask = None,
    sides: Sides = None,
    limit: Limit = None,
    form: Format = TableFormat.table,
) -> None:
    """Say what an environment is and what looks wrong. Exit with 1 if anything does."""
    import pandas as pd

    from selfplay.specs.checkup import check_game
    from selfplay.specs.games import GameOptions, env_spec, make_game

    options = GameOptions.check(game_options(False, max_moves, limit, rewards, mask, sides=sides))
    game = make_game(env_spec(env), options)
    facts, problems = check_game(game, games, options.limits, seconds)
    rows = [*facts.items(), *(("problem", problem) for problem in problems)]
    print_table(pd.DataFrame(rows, columns=["check", "finding"]), form)
    if problems:
        raise typer.Exit(1)
    print_text("\nNothing looks wrong.", form)
