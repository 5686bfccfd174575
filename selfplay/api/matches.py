"""Games between one player and the rest of a table."""

from typing import Any

import pandas as pd

from selfplay.api.players import ENOUGH_TO_VARY, MeetingArguments, gather
from selfplay.arena.seating import Seating
from selfplay.errors import SpecError
from selfplay.evaluation.judge import DEFAULT_GAMES
from selfplay.evaluation.sampling import play_games, repeats_itself
from selfplay.games.random import Random
from selfplay.league.file.schema import as_list
from selfplay.players.random_moves import with_opening
from selfplay.runtime.runs.games import game_table
from selfplay.terminal import note


class _Arguments(MeetingArguments):
    seat: Seating


def match(
    a: Any,
    b: Any,
    env: Any = None,
    games: int = DEFAULT_GAMES,
    seed: int = 0,
    *,
    seat: Seating = "alternate",
    opening: int = 0,
    keep_moves: bool = False,
    **game_options: Any,
) -> pd.DataFrame:
    """A row for each game, from a's side: seat, result, reward and the number of moves.

    Where all are paid alike there is no result.
    `b` takes all the other seats, or is a list of those who take the seats after a's, in turn.
    The first `opening` moves of each game are random. `keep_moves` adds each game's `actions`.
    `game_options` are a league's `model`, `mapped`, `max_moves`, `rewards`, `mask` and `limits`.
    """
    given = _Arguments.check({"games": games, "seed": seed, "seat": seat, "opening": opening})
    game, players = gather([a, *as_list(b)], env, game_options)
    if len(players) not in (2, game.seats):
        several = f", or a list of {game.seats - 1}" if game.seats > 2 else ""
        raise SpecError(f"{game.name} has {game.seats} seats; give one opponent{several}")
    own, *others = (with_opening(player.policy, given.opening) for player in players)
    records = play_games(game, own, others, given.seat, given.games, Random(given.seed, "match"))
    if given.games >= ENOUGH_TO_VARY and repeats_itself(records):
        note("Each seating gave the same game every time; a random opening would vary them.")
    table = game_table(records, keep_moves)
    return table.drop(columns="result") if game.paid_alike else table
