"""Ratings on a fixed ladder of opponents."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from selfplay.api.players import MeetingArguments
from selfplay.api.tournaments import line_up
from selfplay.evaluation.judge import Judge
from selfplay.evaluation.ladder import play_ladder, rungs_of
from selfplay.evaluation.meetings import are_judged_apart
from selfplay.evaluation.round_robin import RoundRobin, single
from selfplay.notation import parse_spec
from selfplay.runtime.runs.run import Run
from selfplay.specs.players import PlayerFactory

_OPENING = 2


def ladder(
    players: Sequence[Any] | Mapping[str, Any] | Run,
    env: Any = None,
    games: int = 100,
    seed: int = 0,
    *,
    opening: int | None = None,
    **game_options: Any,
) -> pd.DataFrame:
    """A row for each player and rung, best first: Elo above random, and the score by rung.

    `players` and `game_options` are as for `tournament`. Each player, and each seed of a run's
    agent, plays `games` against every rung, over every side. The first `opening` moves are random:
    by default two, or none in a game that hides something.
    """
    given = MeetingArguments.check({"games": games, "seed": seed, "opening": opening or 0})
    game, lineup = line_up(players, env, game_options)
    # A deal already varies the games, and a random bet would decide a hand.
    opening = _OPENING if opening is None and game.has_afterstates else given.opening
    make = PlayerFactory(game).policy
    rungs = {name: single(make(parse_spec(name)), game.every_seat) for name in rungs_of(game)}
    by_side = are_judged_apart(game, (player.seats for player in lineup.values()))
    round_robin = RoundRobin(Judge(game, opening), given.games, given.seed, by_side)
    return play_ladder(round_robin, rungs, lineup)
