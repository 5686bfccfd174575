"""What the two engines have in common."""

import time

from selfplay.engines.arena import Arena
from selfplay.games.game import Game
from selfplay.games.random import Random

_BURST_SECONDS = 0.05


class Engine:
    """Plays an arena's games. `chance` deals the cards, apart from the players' own randomness."""

    def __init__(self, game: Game, arena: Arena, chance: Random) -> None:
        self.game = game
        self.arena = arena
        self.chance = chance
        self._burst = 1

    def play(self, games: int) -> None:
        while games > 0:
            games -= self.play_some(games)

    def play_some(self, most: int) -> int:
        """Play for a moment, so that Ctrl-C is heard, and return the number of games."""
        games, started = min(most, self._burst), time.perf_counter()
        self._run(games)
        rate = games / max(time.perf_counter() - started, 1e-9)
        self._burst = max(1, min(int(rate * _BURST_SECONDS), 8 * self._burst))
        return games

    def _run(self, games: int) -> None:
        raise NotImplementedError
