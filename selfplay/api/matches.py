"""Games between two players."""

from typing import Any

import pandas as pd

from selfplay.api.players import ENOUGH_TO_VARY, Meeting, gather
from selfplay.engines.arena import Seating
from selfplay.evaluation.judge import DEFAULT_GAMES
from selfplay.evaluation.sampling import play_games, repeats_itself
from selfplay.games.random import Random
from selfplay.league.logs import game_table
from selfplay.players.opening import with_opening
from selfplay.terminal import note


class _Arguments(Meeting):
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

    The first `opening` moves of each game are random. `keep_moves` adds each game's `actions`.
    `game_options` are a league's `mapped`, `max_moves`, `rewards`, `mask` and `limits`.
    """
    given = _Arguments.check({"games": games, "seed": seed, "seat": seat, "opening": opening})
    game, players = gather([a, b], env, game_options)
    own, other = (with_opening(player.policy, given.opening) for player in players)
    records = play_games(game, own, other, given.seat, given.games, Random(given.seed, "match"))
    if given.games >= ENOUGH_TO_VARY and repeats_itself(records):
        note("Each seating gave the same game every time; a random opening would vary them.")
    return game_table(records, keep_moves)
