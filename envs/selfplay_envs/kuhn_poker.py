"""Kuhn poker (Kuhn 1950): a card more than players, and one round with at most one bet."""

import numpy as np

from selfplay_envs.poker import CALL, FOLD, RAISE, Poker

_MOST_PLAYERS = 10  # a key holds the 6 * players - 1 bits of an observation


class KuhnPoker(Poker):
    action_names = ("pass", "bet")

    def __init__(self, players: int = 2) -> None:
        if not isinstance(players, int | np.integer) or not 2 <= players <= _MOST_PLAYERS:
            raise ValueError(
                f"players must be a whole number from 2 to {_MOST_PLAYERS}, not {players!r}"
            )
        meanings = [[CALL, RAISE], [FOLD, CALL]]
        super().__init__(int(players), suits=1, raise_sizes=[1], meanings=meanings)
