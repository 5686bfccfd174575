"""Results from playing games."""

import math
from collections.abc import Sequence

import numpy as np

from selfplay.arena.seating import Seating
from selfplay.arena.selection import arena_for
from selfplay.evaluation.scorecard import Encounter, Score
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.games.turn import TOLERANCE
from selfplay.players.policy import Policy

Columns = dict[str, np.ndarray]


def play_games(
    game: Game, own: Policy, others: Sequence[Policy], seating: Seating, games: int, random: Random
) -> Columns:
    """Every game's record, from the side of `own`, with the shares unseen and cut short."""
    arena = arena_for(game, own, others, seating, random, games, recording=True)
    arena.play(games)
    unseen = arena.agent_unseen / max(arena.agent_moves, 1)
    records = arena.recorder.take()
    return records | {"unseen": np.array(unseen), "cut_short": records["cut_short"].mean()}


def leads(records: Columns, seats: int) -> np.ndarray:
    """Each game's return, less the mean return of all the seats."""
    return (records["reward"] - records["other_reward"]) * (seats - 1) / seats


def repeats_itself(records: Columns) -> bool:
    """Whether each seating gave the same game every time."""
    seat_of_move = np.repeat(records["seat"], records["moves"])
    for seat in np.unique(records["seat"]):
        moves, rewards = (records[name][records["seat"] == seat] for name in ("moves", "reward"))
        if np.ptp(moves) or np.ptp(rewards):
            return False
        actions = records["actions"][seat_of_move == seat].reshape(len(moves), moves[0])
        if (actions != actions[0]).any():
            return False
    return True


def _spread(returns: np.ndarray) -> float:
    """Returns that all agree may do so by chance: it is then as if one had gone the other way."""
    if np.ptp(returns) > TOLERANCE:
        return float(returns.std(ddof=1))
    return 2 * (abs(returns.item(0)) or 1.0) / math.sqrt(len(returns))


def sample_encounter(
    game: Game, own: Policy, others: Sequence[Policy], seat: int, games: int, random: Random
) -> Encounter:
    records = play_games(game, own, others, seat, games, random)
    win, draw, loss = (np.bincount(records["result"], minlength=3) / games).tolist()
    samples = 1 if repeats_itself(records) else games
    score = Score(
        seat,
        win,
        draw,
        loss,
        float(records["reward"].mean()),
        exact=False,
        samples=samples,
        return_sd=_spread(records["reward"]) if samples > 1 else math.nan,
        unseen=float(records["unseen"]),
    )
    gains = leads(records, game.seats)
    # A few games can agree by chance, so each stands to have gone the other way.
    variance = (gains.var() + 4 * np.mean(gains**2) / games) / games
    return Encounter(
        score, float(gains.mean()), games, float(variance), float(records["cut_short"])
    )
