"""Results from playing games."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import AfterValidator

from selfplay.arena.seating import Seating
from selfplay.arena.selection import arena_for
from selfplay.evaluation.scorecard import RESULTS, SHARES, Columns, Scorecard
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.games.turn import DRAW, LOSS, WIN
from selfplay.options import Count
from selfplay.players.policy import Policy

DEFAULT_GAMES = 1000
_MOST_GAMES = 10_000_000  # each leaves a record, and so many take about 2 GB


def _within_memory(games: int) -> int:
    if games > _MOST_GAMES:
        raise ValueError(
            f"at most {_MOST_GAMES:,} games can be recorded at once, not {games:,}; "
            "play fewer, and repeat with other seeds if you need more"
        )
    return games


SampledGames = Annotated[Count, AfterValidator(_within_memory)]


def has_luck_to_cancel(game: Game, opening: int) -> bool:
    """Whether it helps to play each deal from every side. Partners share their luck."""
    has_chance = opening > 0 or not game.has_model or game.model.has_chance
    return has_chance and not game.sides.is_cooperative


def play_games(
    game: Game,
    own: Policy,
    others: Sequence[Policy],
    seating: Seating,
    games: int,
    random: Random,
    opening: int = 0,
) -> Columns:
    """Every game's record, from the side of `own`, and the share of its moves that were `unseen`.

    Calls with equal `random` get the same cards and the same `opening` of random moves, game for
    game. A seating of "alternate" plays each such deal from every side, if that cancels luck.
    """
    repeats_deals = seating == "alternate" and has_luck_to_cancel(game, opening)
    deals = 0 if seating == "alternate" and not repeats_deals else int(random.words[0]) | 1
    arena = arena_for(game, own, others, seating, random, games, True, deals, opening)
    arena.play(games)
    records = arena.recorder.take()
    records["deal"] = np.arange(games) // (len(arena.agent_seats) if repeats_deals else 1)
    records["cut_short"] &= not game.findings.ends_by_time_limit
    is_undecided = records["cut_short"] & (records["result"] == DRAW)
    records["result"][is_undecided] = RESULTS.index("cut short")
    return records | {"unseen": np.array(arena.agent_unseen / max(arena.agent_moves, 1))}


def repeats_itself(game: Game, records: Columns) -> bool:
    """Whether each seating gave the same game every time, as far as the records show."""
    if not game.numbers_actions:
        return False
    seat_of_move = np.repeat(records["seat"], records["moves"])
    for seat in np.unique(records["seat"]):
        moves, rewards = (records[name][records["seat"] == seat] for name in ("moves", "reward"))
        if np.ptp(moves) or np.ptp(rewards):
            return False
        actions = records["actions"][seat_of_move == seat]
        actions = actions.reshape(len(moves), len(actions) // len(moves))
        if (actions != actions[0]).any():
            return False
    return True


def scorecard_of(game: Game, records: Columns) -> Scorecard:
    """The summary of games that were all played in one seat."""
    results, returns, sides = records["result"], records["reward"], len(game.sides)
    leads = (returns - records["other_reward"]) * (sides - 1) / sides
    scores = (1.0 + (results == WIN) - (results == LOSS)) / 2
    by_game = {"deal": records["deal"], "mean_return": returns, "lead": leads, "score": scores}
    if not game.sides.is_cooperative:
        by_game |= {name: results == RESULTS.index(name) for name in SHARES}
    win, draw, loss = (float(np.mean(results == RESULTS.index(name))) for name in SHARES)
    return Scorecard(
        int(records["seat"][0]),
        game.sides.names[records["side"][0]],
        win,
        draw,
        loss,
        float(returns.mean()),
        float(leads.mean()),
        cut_short=float(records["cut_short"].mean()),
        games=len(results),
        samples=1 if repeats_itself(game, records) else len(results),
        by_game=by_game,
        unseen=float(records["unseen"]),
    )
