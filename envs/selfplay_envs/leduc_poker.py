"""Leduc poker (Southey et al. 2005): six cards, and two rounds with at most two raises each."""

from selfplay_envs.poker import CALL, FOLD, ILLEGAL, RAISE, Poker


class LeducPoker(Poker):
    action_names = ("fold", "call", "raise")

    def __init__(self) -> None:
        super().__init__(
            seats=2,
            suits=2,
            raise_sizes=[2, 4],
            meanings=[[ILLEGAL, CALL, RAISE], [FOLD, CALL, RAISE], [FOLD, CALL, ILLEGAL]],
        )
