"""Seeded random games of a model, and what they show of it."""

import hashlib
from collections.abc import Iterator
from random import Random
from typing import NamedTuple

import numpy as np

from selfplay_envs.model import CHANCE, OVER, Model, Position

_TOLERANCE = 1e-9


def random_choice(model: Model, position: Position, random: Random) -> int:
    """Any legal action alike, or a chance outcome by its odds, as an index into the legal ones."""
    choice = random.randrange(position.count)
    if position.mover != CHANCE:
        return choice
    return model.deal(position.state, legal_moves(position), position.odds, random.random())


def legal_moves(position: Position) -> np.ndarray:
    """A view, which the next move overwrites."""
    return position.legal[: position.count]


def choice_of(position: Position, move: int) -> int | None:
    """A move's index among the legal ones, of which there may be very many. None if illegal."""
    legal = legal_moves(position)
    choice = int(legal.searchsorted(move))
    return choice if choice < len(legal) and legal[choice] == move else None


def follow(model: Model, moves: list[int]) -> Iterator[Position]:
    """The position before each move and after the last, for as long as the moves are legal."""
    position = model.position()
    yield position
    for move in moves:
        if (choice := choice_of(position, move)) is None:
            return
        model.play(position, choice)
        yield position


class SampleGames(NamedTuple):
    games: list[list[int]]  # the actions and chance outcomes of each
    returns: np.ndarray  # [game, seat]
    pays_midgame: bool
    play_digest: str  # a hash of the legal actions, odds and scores
    key_digest: str  # a hash of the keys, which rounding in an observation can alter


def sample_games(model: Model, moves: int, seed: int = 0) -> SampleGames:
    """Play whole games until so many moves are made. Runs store the digests, so they are fixed."""
    random, position = Random(seed), model.position()
    play, keys = hashlib.sha256(), hashlib.sha256()
    games, returns, pays_midgame = list[list[int]](), [], False
    while moves > 0:
        model.begin(position)
        games.append([])
        while position.mover != OVER:
            legal, choice = legal_moves(position), random_choice(model, position, random)
            play.update(b"%d%b" % (position.mover, legal.tobytes()))
            keys.update(b"%d" % position.key)
            if position.mover == CHANCE:
                play.update(position.odds[: len(legal)].round(5).tobytes())
            if position.is_paid and position.scores.any():
                pays_midgame = True
                play.update((position.scores.round(5) + 0.0).tobytes())
            games[-1].append(legal.item(choice))
            model.play(position, choice)
        returns.append(position.returns())
        play.update((returns[-1].round(5) + 0.0).tobytes())
        moves -= len(games[-1]) + 1
    return SampleGames(games, np.array(returns), pays_midgame, play.hexdigest(), keys.hexdigest())


def play_stubbornly(model: Model, moves: int) -> None:
    """Make the same choice whenever a position comes again, as trained players do.

    A game that random moves always end may then go round for ever, and the model raises.
    """
    random, position = Random(0), model.position()
    for game in range(moves):
        model.begin(position)
        while position.mover != OVER:
            if position.mover == CHANCE:
                choice = random_choice(model, position, random)
            else:  # the first action, then the last, then any
                choice = (-game if game < 2 else hash((position.key, game))) % position.count
            model.play(position, choice)
            moves -= 1
        if moves <= 0:
            return


def declare_returns(model: Model, returns: np.ndarray) -> None:
    """Set the facts that follow from the returns [game, seat]. All zeros prove none of them."""
    greatest = float(np.abs(returns).max())
    model.greatest_return = greatest or 1.0
    model.zero_sum = bool(greatest and np.abs(returns.sum(axis=1)).max() <= _TOLERANCE)
    model.paid_alike = bool(np.ptp(returns, axis=1).max() <= _TOLERANCE < np.ptp(returns))
    second, best = np.sort(returns, axis=1)[:, -2:].T
    wins = best[best - second > _TOLERANCE]
    model.has_stakes = bool(model.paid_alike or (len(wins) and np.ptp(wins) > _TOLERANCE))
