"""Kuhn poker (Kuhn 1950): a card more than players, and one round with at most one bet."""

from selfplay_envs.errors import whole_number
from selfplay_envs.poker import CALL, FOLD, RAISE, Poker

_MOST_PLAYERS = 10  # a key holds the 6 * players - 1 bits of an observation


class KuhnPoker(Poker):
    action_names = ("pass", "bet")

    def __init__(self, players: int = 2) -> None:
        players = whole_number("players", players, 2, _MOST_PLAYERS)
        meanings = [[CALL, RAISE], [FOLD, CALL]]
        super().__init__(players, suits=1, raise_sizes=[1], meanings=meanings)
