"""What a few random games tell of a game. It is bounded by counts, so it is the same anywhere."""

from collections import Counter
from functools import cached_property
from random import Random
from typing import NamedTuple

import numpy as np

from selfplay.games.game import Game
from selfplay.games.live.episode import SEEDS, Episode
from selfplay.games.live.following import new_episode
from selfplay.games.turn import TOLERANCE

_MOST_GAMES = 200
_ENOUGH_MOVES = 2000
_FEWEST_GAMES = 3
_DEALS = 12
_OPENINGS = 40  # random moves are added until they can go so many ways
_NEW_FOR_A_TABLE = 0.98  # late in a game, tic-tac-toe has about 0.8 and Connect Four 0.997


class _Sample(NamedTuple):
    keys: tuple[tuple[int, int], ...]  # [move]: the mover and what it knew
    choices: tuple[int, ...]  # [move]: how many it had
    returns: tuple[float, ...]


def _play(episode: Episode, deal: int, choices: Random) -> _Sample:
    keys, counts, position = [], [], episode.position
    playing = episode.start(deal)
    while playing:
        keys.append((position.mover, position.key))
        counts.append(position.count)
        playing = episode.step(position.legal.item(choices.randrange(position.count)))
    return _Sample(tuple(keys), tuple(counts), tuple(episode.scores))


class Survey:
    """Nothing is played until it is asked."""

    def __init__(self, game: Game) -> None:
        self.game = game

    @cached_property
    def _episode(self) -> Episode:
        return new_episode(self.game, self.game.env)

    @cached_property
    def _samples(self) -> list[_Sample]:
        random, moves = Random(0), 0
        samples: list[_Sample] = []
        while len(samples) < (_MOST_GAMES if moves < _ENOUGH_MOVES else _FEWEST_GAMES):
            samples.append(_play(self._episode, random.randrange(SEEDS), random))
            moves += len(samples[-1].keys)
        return samples

    @property
    def length(self) -> float:
        """The mean number of moves."""
        return float(np.mean([len(sample.keys) for sample in self._samples]))

    @cached_property
    def suits_a_table(self) -> bool:
        """Whether positions come up again in other games, both early and late.

        On a board the openings repeat, and in a game of cards the endings.
        """
        if self.game.graph:
            return True
        games = [(sample.keys, (len(sample.keys) + 1) // 2) for sample in self._samples]
        early = Counter(key for keys, half in games for key in set(keys[:half]))
        late = Counter(key for keys, half in games for key in set(keys[len(keys) - half :]))
        return all(len(seen) <= _NEW_FOR_A_TABLE * seen.total() for seen in (early, late))

    @property
    def stake(self) -> float:
        """The usual lead or deficit in a game that is not level: 1 where a win pays 1."""
        returns = np.array([sample.returns for sample in self._samples])
        leads = np.abs(returns - returns.mean(axis=1, keepdims=True))
        return float(leads[leads > TOLERANCE].mean()) if (leads > TOLERANCE).any() else 1.0

    @property
    def opening(self) -> int:
        """The random moves that keep deterministic players from repeating a few games.

        Where cards vary the games there are none, since a random bet would decide a hand. Nor do
        they take more than a third of a game.
        """
        if self._chance_varies_games():
            return 0
        longest = max(self._samples, key=lambda sample: len(sample.choices))
        ways = np.cumprod(longest.choices[:_OPENINGS], dtype=float)
        return min(int(np.searchsorted(ways, _OPENINGS)) + 1, int(self.length / 3))

    def _chance_varies_games(self) -> bool:
        """By more than the choice of who opens."""
        if self.game.has_model and not self.game.model.has_chance:
            return False
        seen = set()
        for deal in range(_DEALS + self.game.seats):
            seen.add(_play(self._episode, deal, Random(0)))
            if len(seen) > self.game.seats:
                return True
        return False
