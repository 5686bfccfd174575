"""Games between one player and the rest of a table."""

from typing import Any

import pandas as pd

from selfplay.api.players import ENOUGH_TO_VARY, MeetingArguments, gather
from selfplay.arena.seating import Seating
from selfplay.errors import SpecError, unknown
from selfplay.evaluation.sampling import DEFAULT_GAMES, play_games, repeats_itself
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.league.file.schema import as_list
from selfplay.runtime.runs.games import game_table
from selfplay.terminal import note


class _Arguments(MeetingArguments):
    seat: Seating | None


def match(
    a: Any,
    b: Any,
    env: Any = None,
    games: int = DEFAULT_GAMES,
    seed: int = 0,
    *,
    seat: Seating | None = None,
    side: str | int | None = None,
    opening: int = 0,
    keep_moves: bool = False,
    **game_options: Any,
) -> pd.DataFrame:
    """A row for each game, with a's seat, result and reward, the moves, and a's side.

    `a` holds one whole side and `b` the others; a list for `b` gives a player for each seat after
    a's. Each deal is played from every side, unless `side` or `seat` fixes a's, or a has learned
    only one. The first `opening` moves of each game are random. `keep_moves` adds each game's
    `actions`. `game_options` are a league's `sides`, `model`, `mapped`, `max_moves`, `rewards`,
    `mask` and `limits`.
    """
    given = _Arguments.check({"games": games, "seed": seed, "seat": seat, "opening": opening})
    game, (own, *others) = gather([a, *as_list(b)], env, game_options)
    if len(others) not in (1, game.seats - 1):
        several = f", or a list of {game.seats - 1}" if game.seats > 2 else ""
        raise SpecError(f"{game.name} has {game.seats} seats; give one opponent{several}")
    if keep_moves and not game.numbers_actions:
        raise SpecError(
            f"the actions of {game.name} are continuous or too many to number, so its moves cannot "
            "be kept; leave out keep_moves, or record a game with `selfplay watch`"
        )
    seating = given.seat if side is None else _seat_of(side, given.seat, game)
    if seating is None:
        seating = _usual_seating(own.seats, others[0].seats if len(others) == 1 else (), game)
    policies, random = [other.policy for other in others], Random(given.seed, "match")
    records = play_games(game, own.policy, policies, seating, given.games, random, given.opening)
    if given.games >= ENOUGH_TO_VARY and repeats_itself(game, records):
        note("Each seating gave the same game every time; a random opening would vary them.")
        records["deal"][:] = 0  # so that intervals count it once
    sides = pd.Series(game.sides.names, dtype="str").take(records["side"]).to_numpy()
    table = game_table(records, keep_moves)
    table = table.assign(side=sides, deal=records["deal"], cut_short=records["cut_short"])
    return table.drop(columns="result") if game.sides.is_cooperative else table


def _seat_of(side: object, seat: Seating | None, game: Game) -> int:
    names = game.sides.names
    if seat is not None:
        raise SpecError("give a side or a seat, not both")
    for index, name in enumerate(names):
        if str(side) in (name, str(index)):
            return game.sides.seats[index][0]
    raise SpecError(unknown("side", str(side), names))


def _usual_seating(own: tuple[int, ...], other: tuple[int, ...], game: Game) -> Seating:
    """Nobody sits where it has not learned to play, if that can be helped."""
    if own != game.every_seat:
        return own[0]
    free = tuple(seat for seat in game.every_seat if seat not in other)
    return free[0] if free in game.sides.seats and other else "alternate"
