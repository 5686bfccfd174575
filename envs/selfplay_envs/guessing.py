"""Finds out by sample games whether a model's `guess` would let a search see what is hidden.

An honest guess keeps all that the seat sees, and depends on nothing else. Four tests follow:

1. The seat is to move in the guess, and observes what it did.
2. The true state is no closer to a guess than another guess is. That catches a guess which leans
   toward the truth.
3. The true state is no further from a guess than from a guess of that guess. That catches a shuffle
   which never leaves a card where it was.
4. Guesses from two states that look alike cannot be told apart. That catches a guess which leaves
   some hidden part where it was, since two such guesses are as close as the truth is.
"""

from random import Random
from typing import NamedTuple

import numpy as np

from selfplay_envs.errors import GameError
from selfplay_envs.model import CHANCE, OVER, Model, Position
from selfplay_envs.sampling import follow, legal_moves, sample_games

_PLIES_A_GAME = 8
_CLOSER = 0.9  # the truth's distance from a guess, over another guess's, that counts as a fault
_DEVIATIONS = 5.0  # and by how many standard deviations it must be the smaller
_MOVES_A_TRY = 8  # of the sample games, for each try at a pair of states that look alike
_PAIRS = 30  # of those, for the slower test
_GUESSES = 20  # by luck, so many from each of two states differ in one way with odds of 4**-20
_PLAYED_ON = 3
_EARLY_PLIES = _PLIES_AHEAD = 60


def find_fault(model: Model, moves: int) -> str | None:
    """What is wrong with the model's guess, by random games of about so many moves in all."""
    trial, games = _Trial(model), sample_games(model, moves, seed=3).games
    return trial.compare_with_truth(games) or trial.compare_lookalikes(games, moves // _MOVES_A_TRY)


def _where_less(smaller: np.ndarray, larger: np.ndarray, ratio: float) -> str | None:
    """Of distances by [game, word]: a word, or all together, in which the first is clearly less."""
    words = smaller.shape[1]
    smaller, larger = (np.column_stack([each, each.sum(axis=1)]) for each in (smaller, larger))
    # The turns of one game share their truth, so each game counts as one measurement.
    gaps = larger - smaller
    is_clear = gaps.sum(axis=0) > _DEVIATIONS * np.sqrt(np.square(gaps).sum(axis=0))
    found = np.flatnonzero(is_clear & (smaller.sum(axis=0) < ratio * larger.sum(axis=0)))
    if not len(found):
        return None
    return f"as in state[{found[0]}]" if found[0] < words else "over all of the state"


class _Lookalikes(NamedTuple):
    """A game up to a seat's turn, and the same with one change that the seat never sees."""

    moves: list[int]
    changed: list[int]
    seat: int
    by_chance: bool  # the changed move was chance's


class _Trial:
    def __init__(self, model: Model) -> None:
        self.model, self.random = model, Random(0)

    def _position(self, state: np.ndarray) -> Position:
        position = Position(self.model.words, self.model.width, self.model.seats)
        position.state[:] = state
        self.model.enter(position)
        return position

    def _guess(self, true: Position) -> Position:
        guessed = np.zeros_like(true.state)
        self.model.guess(true.state, true.mover, self.random.getrandbits(63), guessed)
        return self._position(guessed)

    def compare_with_truth(self, games: list[list[int]]) -> str | None:
        # [game, word]: how often the word differs between the truth and a guess, between two
        # guesses, and between the truth and a guess of a guess.
        from_truth, between, at_second_hand = np.zeros((3, len(games), self.model.words))
        for number, moves in enumerate(games):
            plies = self.random.sample(range(len(moves)), min(len(moves), _PLIES_A_GAME))
            for ply, true in enumerate(follow(self.model, moves)):
                if ply not in plies or true.mover == CHANCE:
                    continue
                one, other = self._guess(true), self._guess(true)
                if (one.mover, one.key) != (true.mover, true.key):
                    what = "whose turn it is" if one.mover != true.mover else "what the seat sees"
                    return f"changes {what}, for seat {true.mover} after the moves {moves[:ply]}"
                from_truth[number] += (one.state != true.state) / 2
                from_truth[number] += (other.state != true.state) / 2
                between[number] += one.state != other.state
                at_second_hand[number] += self._guess(one).state != true.state
        if where := _where_less(from_truth, between, _CLOSER):
            return f"lies closer to the true state than two guesses lie to each other, {where}"
        if where := _where_less(at_second_hand, from_truth, 1.0):
            return f"avoids the true state, {where}; a fair shuffle may leave a card where it was"
        return None

    def compare_lookalikes(self, games: list[list[int]], tries: int) -> str | None:
        pairs = (self._lookalike(self.random.choice(games)) for _ in range(tries))
        for number, (one, other, seat, by_chance) in enumerate(filter(None, pairs)):
            truths = [[*follow(self.model, moves)][-1] for moves in (one, other)]
            # A seat's move may be public although no observation shows it, and may then be kept.
            keeps_a_card = by_chance and self._keeps_a_difference(truths)
            if keeps_a_card or (number < _PAIRS and self._are_told_apart(truths)):
                return (
                    f"depends on what is hidden: seat {seat} observes the same after the moves "
                    f"{one} as after {other}, but the guesses of the two always differ"
                )
        return None

    def _lookalike(self, moves: list[int]) -> _Lookalikes | None:
        # Every other turn is an early one, since a change is noticed if play goes on for long.
        last = min(len(moves), _EARLY_PLIES) if self.random.random() < 0.5 else len(moves)
        moves = moves[: 1 + int(last * self.random.random())]
        course = follow(self.model, moves)
        seen = [(each.mover, each.key, legal_moves(each).tolist()) for each in course]
        seat, changed, ply = seen[-1][0], moves.copy(), self.random.randrange(len(seen) - 1 or 1)
        if seat < 0 or seen[ply][0] == seat:
            return None
        changed[ply] = self.random.choice(seen[ply][2])
        # If that card was to be dealt later, the two change places.
        for later in range(ply + 1, len(moves)):
            was_dealt = seen[later][0] == CHANCE and moves[later] == changed[ply]
            if was_dealt and moves[ply] not in seen[later][2]:
                changed[later] = moves[ply]
        varied = [(each.mover, each.key) for each in follow(self.model, changed)]
        is_unnoticed = len(varied) == len(seen) and all(
            mover == now[0] and (mover != seat or key == now[1])
            for (mover, key, _), now in zip(seen, varied, strict=True)
        )
        if not is_unnoticed or changed == moves:
            return None
        return _Lookalikes(moves, changed, seat, seen[ply][0] == CHANCE)

    def _are_told_apart(self, truths: list[Position]) -> bool:
        """Whether some feature has one value in all the guesses of one, and never in the other."""
        features: list[list[np.ndarray]] = []  # [guess][which of the two]
        for _ in range(_GUESSES):
            features.append([self._features(self._guess(true)) for true in truths])
            one, other = np.transpose(features, (1, 0, 2))
            telling = (one == one[0]).all(axis=0) & (other != one[0]).all(axis=0)
            telling |= (other == other[0]).all(axis=0) & (one != other[0]).all(axis=0)
            if not telling.any():
                return False
        return True

    def _keeps_a_difference(self, truths: list[Position]) -> bool:
        """Whether guesses never touch the words in which two states differ, although they matter.

        Some words are left over from the deal and never read. To tell, the words of one state are
        copied into guesses of the other, and the game is played on with and without them.
        """
        one, other = (true.state for true in truths)
        kept = one != other
        for true in truths * _GUESSES:
            kept &= self._guess(true).state == true.state
            if not kept.any():
                return False
        for _ in range(_PLAYED_ON):
            state = self._guess(truths[0]).state
            before = self._features(self._position(state))
            try:
                after = self._features(self._position(np.where(kept, other, state)))
            except GameError:  # the rules have read them, and found the state impossible
                return True
            if not np.array_equal(before, after):
                return True
        return False

    def _features(self, position: Position) -> np.ndarray:
        """What every seat observes and has been paid, now and after a fixed way of playing on."""
        features = self._shown(position)
        for _ in range(_PLIES_AHEAD):
            if position.mover != OVER:
                self.model.play(position, 0)
        return np.concatenate(features + self._shown(position))

    def _shown(self, position: Position) -> list[np.ndarray]:
        seen = (self.model.observation(position, seat) for seat in range(self.model.seats))
        return [position.returns(), *(each["observation"].ravel() for each in seen)]
