"""Results from playing games."""

import math

import numpy as np

from selfplay.engines.arena import Seating
from selfplay.engines.selection import duel
from selfplay.evaluation.scores import Score
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.players.policy import Policy

Columns = dict[str, np.ndarray]


def play_games(
    game: Game, own: Policy, other: Policy, seating: Seating, games: int, random: Random
) -> Columns:
    """Every game's record, from the side of `own`, with the number of moves that it made."""
    engine = duel(game, own, other, seating, random, recording=True)
    engine.play(games)
    return engine.arena.records.take() | {"own_moves": np.array(engine.arena.agent_moves)}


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


def sampled_score(
    game: Game, own: Policy, other: Policy, seat: int, games: int, random: Random
) -> Score:
    unseen_before = own.unseen
    records = play_games(game, own, other, 1 if seat else 0, games, random)
    win, draw, loss = (np.bincount(records["result"], minlength=3) / games).tolist()
    samples = 1 if repeats_itself(records) else games
    moves = int(records["moves"].sum() if own is other else records["own_moves"])
    return Score(
        seat,
        win,
        draw,
        loss,
        float(records["reward"].mean()),
        exact=False,
        samples=samples,
        return_sd=float(records["reward"].std(ddof=1)) if samples > 1 else math.nan,
        unseen=(own.unseen - unseen_before) / max(moves, 1),
    )
