"""Kuhn poker (Kuhn 1950): three cards, and one round with at most one bet of one chip."""

from selfplay_envs.poker import CALL, FOLD, RAISE, Poker


class KuhnPoker(Poker):
    action_names = ("pass", "bet")

    def __init__(self) -> None:
        super().__init__(suits=1, raise_sizes=[1], meanings=[[CALL, RAISE], [FOLD, CALL]])
