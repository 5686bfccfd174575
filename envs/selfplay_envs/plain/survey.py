"""What seeded random games show of a model."""

import hashlib
from collections.abc import Iterator
from random import Random
from typing import NamedTuple

import numpy as np

from selfplay_envs.model import CHANCE, OVER, Model, Position

_TOLERANCE = 1e-9


class Survey(NamedTuple):
    games: list[list[int]]  # the actions and chance outcomes of each
    returns: np.ndarray  # [game, seat]
    pays_midgame: bool
    course: str  # a hash of the legal actions, odds and scores
    sights: str  # and one of the keys, which rounding in an observation can alter


def survey(model: Model, moves: int, seed: int = 0) -> Survey:
    """Whole games, until so many moves have been made."""
    random, position = Random(seed), model.position()
    course, sights = hashlib.sha256(), hashlib.sha256()
    games, returns, pays_midgame = list[list[int]](), [], False
    while moves > 0:
        model.begin(position)
        games.append([])
        while position.mover != OVER:
            legal, choice = position.legal[: position.count], random.randrange(position.count)
            course.update(b"%d%b" % (position.mover, legal.tobytes()))
            sights.update(b"%d" % position.key)
            if position.mover < 0:
                choice = model.deal(position.state, legal, position.odds, random.random())
                course.update(position.odds[: len(legal)].round(5).tobytes())
            if position.is_paid and position.scores.any():
                pays_midgame = True
                course.update((position.scores.round(5) + 0.0).tobytes())
            games[-1].append(legal.item(choice))
            model.play(position, choice)
        returns.append(position.returns())
        course.update((returns[-1].round(5) + 0.0).tobytes())
        moves -= len(games[-1]) + 1
    return Survey(games, np.array(returns), pays_midgame, course.hexdigest(), sights.hexdigest())


def play_stubbornly(model: Model, moves: int) -> None:
    """As trained players do, make the same choice whenever a position comes again.

    A game that random moves always end may then go round for ever, and the model raises.
    """
    random, position = Random(0), model.position()
    for game in range(moves):
        model.begin(position)
        while position.mover != OVER:
            if position.mover == CHANCE:
                legal = position.legal[: position.count]
                choice = model.deal(position.state, legal, position.odds, random.random())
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


def follow(model: Model, moves: list[int]) -> Iterator[Position]:
    """The position before each move and after the last, for as long as they are legal."""
    position = model.position()
    yield position
    for move in moves:
        legal = position.legal[: position.count].tolist()
        if move not in legal:
            return
        model.play(position, legal.index(move))
        yield position


def _confusion(model: Model, one: list[int], other: list[int], fork: int) -> tuple[int, int] | None:
    """A seat and a ply at which it sees the same in two games that then come apart."""
    alike, gap = None, np.zeros(model.seats)
    pairs = zip(follow(model, one), follow(model, other), strict=False)
    for ply, (a, b) in enumerate(pairs):
        if ply <= fork:
            continue
        same = (a.mover, a.key, a.count) == (b.mover, b.key, b.count)
        if alike and not (same and np.abs(a.returns() - b.returns() - gap).max() < 1e-6):
            return alike
        if not alike and same and a.mover >= 0:
            alike, gap = (a.mover, ply), a.returns() - b.returns()
    return None


def find_hiding(model: Model, games: list[list[int]]) -> tuple[int, list[int], list[int]] | None:
    """A seat, and the moves to two states that it cannot tell apart although they differ.

    Each game is played again with one move changed, more often an early one.
    """
    random = Random(0)
    for moves in filter(None, games):
        fork = int(len(moves) * random.random() ** 2)
        *_, position = follow(model, moves[:fork])
        other = moves.copy()
        other[fork] = position.legal.item(random.randrange(position.count))
        if other != moves and (found := _confusion(model, moves, other, fork)):
            seat, ply = found
            return seat, moves[:ply], other[:ply]
    return None
