"""Finds out by sample games whether a model's `guess` would let a search see what is hidden.

An honest guess keeps all that the seat sees, and depends on nothing else. Three tests follow:

1. The seat is to move in the guess, and observes what it did.
2. The true state is no closer to a guess than another guess is. That catches a guess which leans
   toward the truth.
3. Guesses from two states that look alike cannot be told apart. That catches a guess which leaves
   some hidden part where it was, since two such guesses are as close as the truth is.
"""

from itertools import islice
from random import Random

import numpy as np

from selfplay_envs.model import CHANCE, OVER, Model, Position
from selfplay_envs.sampling import follow, legal_moves, sample_games

_PLIES_A_GAME = 8
_CLOSER = 0.9  # the truth's distance from a guess, over another guess's, that counts as a fault
_DEVIATIONS = 5.0  # and by how many standard deviations it must be the smaller
_PAIRS, _ATTEMPTS = 30, 300
_GUESSES = 20  # by luck, so many from each of two states differ in one way with odds of 4**-20
_EARLY_PLIES = _PLIES_AHEAD = 60


def find_fault(model: Model, moves: int) -> str | None:
    """What is wrong with the model's guess, by random games of about so many moves in all."""
    trial, games = _Trial(model), sample_games(model, moves, seed=3).games
    return trial.compare_with_truth(games) or trial.compare_lookalikes(games)


class _Trial:
    def __init__(self, model: Model) -> None:
        self.model, self.random = model, Random(0)

    def _guess(self, true: Position) -> Position:
        model = self.model
        guessed = Position(model.words, model.width, model.seats)
        model.guess(true.state, true.mover, self.random.getrandbits(63), guessed.state)
        model.enter(guessed)
        return guessed

    def compare_with_truth(self, games: list[list[int]]) -> str | None:
        # [game, word]: how often the word differs. The last column is the sum over the words.
        from_truth, between = np.zeros((2, len(games), self.model.words + 1))
        for number, moves in enumerate(games):
            plies = self.random.sample(range(len(moves)), min(len(moves), _PLIES_A_GAME))
            for ply, true in enumerate(follow(self.model, moves)):
                if ply not in plies or true.mover == CHANCE:
                    continue
                one, other = self._guess(true), self._guess(true)
                if (one.mover, one.key) != (true.mover, true.key):
                    what = "whose turn it is" if one.mover != true.mover else "what the seat sees"
                    return f"changes {what}, for seat {true.mover} after the moves {moves[:ply]}"
                from_truth[number, :-1] += (one.state != true.state) / 2
                from_truth[number, :-1] += (other.state != true.state) / 2
                between[number, :-1] += one.state != other.state
        for distances in (from_truth, between):
            distances[:, -1] = distances.sum(axis=1)
        # The turns of one game share their truth, so each game counts as one measurement.
        gaps = between - from_truth
        is_clear = gaps.sum(axis=0) > _DEVIATIONS * np.sqrt(np.square(gaps).sum(axis=0))
        closer = np.flatnonzero(is_clear & (from_truth.sum(axis=0) < _CLOSER * between.sum(axis=0)))
        if not len(closer):
            return None
        where = f", as in state[{closer[0]}]" if closer[0] < self.model.words else ""
        return f"lies closer to the true state than two guesses lie to each other{where}"

    def compare_lookalikes(self, games: list[list[int]]) -> str | None:
        pairs = (self._lookalike(self.random.choice(games)) for _ in range(_ATTEMPTS))
        for one, other, seat in islice(filter(None, pairs), _PAIRS):
            if self._are_told_apart(one, other):
                return (
                    f"depends on what is hidden: seat {seat} observes the same after the moves "
                    f"{one} as after {other}, but the guesses of the two always differ"
                )
        return None

    def _lookalike(self, moves: list[int]) -> tuple[list[int], list[int], int] | None:
        """The game up to a seat's turn, and the same with one change that the seat never sees."""
        # Every other turn is an early one, since a change is noticed if play goes on for long.
        last = min(len(moves), _EARLY_PLIES) if self.random.random() < 0.5 else len(moves)
        moves = moves[: 1 + int(last * self.random.random())]
        seen = [(each.mover, each.key, legal_moves(each)) for each in follow(self.model, moves)]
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
        return (moves, changed, seat) if is_unnoticed and changed != moves else None

    def _are_told_apart(self, *histories: list[int]) -> bool:
        """Whether some feature has one value in all the guesses of one, and never in the other."""
        truths = [[*follow(self.model, moves)][-1] for moves in histories]
        features: list[list[np.ndarray]] = []  # [guess][which of the two]
        for _ in range(_GUESSES):
            features.append([self._features(self._guess(true)) for true in truths])
            one, other = np.transpose(features, (1, 0, 2))
            telling = (one == one[0]).all(axis=0) & (other != one[0]).all(axis=0)
            telling |= (other == other[0]).all(axis=0) & (one != other[0]).all(axis=0)
            if not telling.any():
                return False
        return True

    def _features(self, position: Position) -> np.ndarray:
        """What every seat observes and has been paid, now and after a fixed way of playing on.

        The words of the state would not do: some may be left over from the deal, and never read.
        """
        features = self._shown(position)
        for _ in range(_PLIES_AHEAD):
            if position.mover != OVER:
                self.model.play(position, 0)
        return np.concatenate(features + self._shown(position))

    def _shown(self, position: Position) -> list[np.ndarray]:
        seen = (self.model.observation(position, seat) for seat in range(self.model.seats))
        return [position.returns(), *(each["observation"].ravel() for each in seen)]
