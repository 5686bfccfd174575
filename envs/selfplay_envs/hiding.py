"""Finds out by sample games whether a game hides anything from a seat.

A game hides something if a seat can miss a move that matters. So the moves that chance and the
others make between two of a seat's turns are varied. Wherever the seat then observes the same in
two different states, both are played on with the same moves, to see whether the games come apart.

A seat that was shown something, and has to remember it, has missed nothing. A count of moves that
the observation leaves out is therefore no secret, and neither is a card that was once turned up.

Chance's outcomes are drawn alike here, whatever their odds, so that rare events are met too.
"""

import pickle
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import count, groupby
from random import Random
from typing import NamedTuple

import numpy as np

from selfplay_envs.errors import GameError
from selfplay_envs.model import CHANCE, OVER, Model, Position
from selfplay_envs.sampling import choice_of, follow, legal_moves

_LEAST_VARIATIONS, _MOST_VARIATIONS = 6, 30  # of one interval; a longer interval gets more
_GLANCE = 10  # moves for which two games are compared once the budget is spent
_ROUND_MOVES = 300  # of each game, in which a real-time game is tested
_TOLERANCE = 1e-6


class Secret(NamedTuple):
    evidence: str
    is_proved: bool  # if not, the sample games only failed to rule it out


class _Interval(NamedTuple):
    """The part of a sample game from one of a seat's moves, or from the start, to its next turn."""

    seat: int
    earlier: list[int]  # the moves before it
    state: np.ndarray  # after those
    moves: list[int]


def exploring_games(model: Model) -> Iterator[list[int]]:
    """Random games without end. Every other one branches off the longest, to reach late parts."""
    random, longest = Random(0), list[int]()
    for game in count():
        moves = longest[: int(len(longest) * random.random() ** 0.25)] if game % 2 else []
        *_, position = follow(model, moves)
        # A line that is bred for length may pass the limit on moves, which real games never meet.
        with suppress(GameError):
            while position.mover != OVER:
                choice = random.randrange(position.count)
                move = position.legal.item(choice)
                model.play(position, choice)
                moves.append(move)
        longest = max(longest, moves, key=len)
        yield moves


def find_secret(model: Model, games: Iterable[list[int]], budget: int) -> Secret | None:
    """Vary the games, which may be unfinished, until about `budget` moves have been tried."""
    search = _Search(model, budget)
    for game in games:
        # Of a very long game, intervals are taken here and there, so that its end is reached too.
        share = budget / (1 + len(game) * model.seats * (_LEAST_VARIATIONS + model.seats))
        for interval in search.intervals(game, share):
            with suppress(GameError):  # as in `exploring_games`
                if evidence := search.examine(interval):
                    return Secret(f"{evidence}, and the games then differ", True)
        if search.budget <= 0:
            break
    return search.doubt()


def find_shown_move(model: Model, games: Iterable[list[int]]) -> str | None:
    """In a real-time game, say how a seat can see a move of the round under way, if one can."""
    random = Random(0)
    for game in games:
        for ply, position in enumerate(follow(model, game[:_ROUND_MOVES])):
            if not 0 <= position.mover < model.seats - 1:
                continue
            actions = random.choices(legal_moves(position).tolist(), k=2)
            one, other = np.zeros((2, model.words), np.int64)
            model.advance(position.state, actions[0], one)
            model.advance(position.state, actions[1], other)
            seat = model.mover(one)
            if seat == model.mover(other) >= 0 and model.key(one, seat) != model.key(other, seat):
                return (
                    f"seat {seat} sees whether seat {position.mover} has played {min(actions)} or "
                    f"{max(actions)} after the moves {game[:ply]}"
                )
    return None


class _Search:
    def __init__(self, model: Model, budget: int) -> None:
        self.model, self.random = model, Random(0)
        self.budget = budget  # the moves that are left to try
        self._one, self._other = model.position(), model.position()
        self._has_met_chance = False
        # The words of the state in which two states that looked alike have differed:
        self._lasting: dict[int, str] = {}  # to the end of the game, with an example
        self._overwritten: set[int] = set()  # only for a while, as the last roll of a die does

    def intervals(self, game: list[int], share: float) -> Iterator[_Interval]:
        starts: dict[int, tuple[int, np.ndarray]] = {}  # [seat]: its interval's first ply and state
        starting = list(range(self.model.seats))
        for ply, position in enumerate(follow(self.model, game)):
            self.budget -= 1
            self._has_met_chance |= position.mover == CHANCE
            starts |= dict.fromkeys(starting, (ply, position.state.copy()))
            starting = [position.mover] if position.mover >= 0 else []
            for seat in starting:
                first, state = starts[seat]
                if first < ply and self.random.random() < share:
                    yield _Interval(seat, game[:first], state, game[first:ply])

    def examine(self, interval: _Interval) -> str | None:
        """Say how the seat can miss a move of the interval that matters, if it can."""
        arrivals: dict[int, tuple[list[int], np.ndarray]] = {}  # by what the seat then observes
        for variation in range(min(_LEAST_VARIATIONS + len(interval.moves), _MOST_VARIATIONS)):
            moves, position = self._vary(interval, changes=min(variation, 1 + variation % 2))
            if position.mover == OVER:
                continue
            state = position.state.copy()
            first_moves, first_state = arrivals.setdefault(position.key, (moves, state))
            if first_moves == moves or not len(self._differing_words(first_state, state)):
                continue
            # By watching the others' turns, the seat may be able to count their moves.
            if len(first_moves) != len(moves) and (
                self._watched(interval, first_moves) != self._watched(interval, moves)
            ):
                continue
            evidence = (
                f"seat {interval.seat} observes the same after the moves "
                f"{interval.earlier + first_moves} as after {interval.earlier + moves}"
            )
            if self._come_apart(first_state, state, evidence):
                return evidence
        return None

    def doubt(self) -> Secret | None:
        """What remains to be feared once no secret has been found."""
        if unexplained := self._lasting.keys() - self._overwritten:
            word = min(unexplained)
            return Secret(f"{self._lasting[word]}, although state[{word}] differs", False)
        if self.model.has_chance and not self._has_met_chance:
            return Secret("no sample game came to a move by chance", False)
        return None

    def _enter(self, position: Position, state: np.ndarray) -> Position:
        position.state[:] = state
        self.model.enter(position)
        return position

    def _play(self, position: Position, choice: int) -> None:
        self.budget -= 1
        self.model.play(position, choice)

    def _vary(self, interval: _Interval, changes: int) -> tuple[list[int], Position]:
        """Play up to the seat's next turn, with so many of the interval's moves drawn anew."""
        planned, made = interval.moves, list[int]()
        changed = self.random.choices(range(len(planned)), k=changes)
        position = self._enter(self._one, interval.state)
        while position.mover not in (interval.seat, OVER):
            ply = len(made)
            wanted = [] if ply in changed else planned[ply : ply + 1]
            if wanted and choice_of(position, wanted[0]) is None:
                # A card that was dealt too early gives way to the one whose place it took.
                wanted = [move for move in planned[:ply] if move not in made]
            choices = [each for move in wanted if (each := choice_of(position, move)) is not None]
            choice = self.random.choice(choices or range(position.count))
            made.append(position.legal.item(choice))
            self._play(position, choice)
        return made, position

    def _watched(self, interval: _Interval, moves: list[int]) -> list[bytes]:
        position, seen = self._enter(self._one, interval.state), []
        for move in moves:
            if position.mover != CHANCE:
                seen.append(pickle.dumps(self.model.observation(position, interval.seat)))
            self._play(position, int(legal_moves(position).searchsorted(move)))
        return [observation for observation, _ in groupby(seen)]

    def _differing_words(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        return (one != other)[: self.model.words - self.model.counters].nonzero()[0]

    def _come_apart(self, first: np.ndarray, second: np.ndarray, evidence: str) -> bool:
        """Try every move in both states, and follow one of them with random moves to the end."""
        one, other = self._enter(self._one, first), self._enter(self._other, second)
        gap, is_thorough = one.returns() - other.returns(), self.budget > 0
        for choice in self.random.sample(range(one.count), min(one.count, max(1, self.budget))):
            self._enter(one, first)
            self._enter(other, second)
            if not self._stay_alike(one, other, choice, gap):
                return True
        for made in count():
            if one.mover == OVER or not len(self._differing_words(one.state, other.state)):
                break
            if made == _GLANCE and not is_thorough:
                return False
            if not self._stay_alike(one, other, self.random.randrange(one.count), gap):
                return True
        before = set(self._differing_words(first, second).tolist())
        after = set(self._differing_words(one.state, other.state).tolist())
        self._overwritten |= before - after
        if not gap.any():  # otherwise the states are bound to differ, in what has been paid
            self._lasting = dict.fromkeys(before & after, evidence) | self._lasting
        return False

    def _stay_alike(self, one: Position, other: Position, choice: int, gap: np.ndarray) -> bool:
        """Make the same move in both. `gap` is how far apart their scores were."""
        self._play(one, choice)
        self._play(other, choice)
        is_paid_alike = np.abs(one.returns() - other.returns() - gap).max() < _TOLERANCE
        return is_paid_alike and self._outlook(one) == self._outlook(other)

    def _outlook(self, position: Position) -> tuple[object, ...]:
        odds = position.odds[: position.count if position.mover == CHANCE else 0]
        if len(odds):
            self.model.odds(position.state, legal_moves(position), odds)
        return position.mover, position.key, legal_moves(position).tobytes(), odds.round(9).tolist()
