"""Draws a poker table. Another seat's cards stay face down until a showdown."""

from collections.abc import Sequence
from typing import NamedTuple

from selfplay_envs.display import Display, Moves
from selfplay_envs.drawing import Cell, Drawing, Grid
from selfplay_envs.model import OVER, Position
from selfplay_envs.poker import CARDS, FOLDED, PUBLIC, Poker

_RANKS, _SUITS = "3456789TJQK", "♠♥"


class Hand(NamedTuple):
    name: str  # of its seat
    cards: Sequence[str]
    stake: int
    has_folded: bool


def poker_table(
    hands: Sequence[Hand], public: Sequence[str], seat: int | None, is_over: bool, text: str = ""
) -> Drawing:
    """The seat's own hand is at the bottom. A public card that is yet to come is empty text."""
    is_showdown = is_over and sum(not hand.has_folded for hand in hands) > 1
    grids = []
    for holder, hand in enumerate(hands):
        is_shown = holder == seat or (is_showdown and not hand.has_folded)
        cards = [_face(card) if is_shown else Cell(holder, "card", "?") for card in hand.cards]
        title = f"{hand.name} {'folded after' if hand.has_folded else 'put in'} {hand.stake}"
        grids.append(Grid(cards, title=title))
    own = grids.pop(seat or 0)
    pot = f"Pot {sum(hand.stake for hand in hands)}"
    if public:
        grids.append(Grid([_face(card) for card in public], title=f"{pot}, on the table"))
    else:
        text = f"{pot}. {text}".strip()
    return Drawing(*grids, own, text=text)


def _face(card: str) -> Cell:
    return Cell("white" if card else None, "card", card)


class PokerDisplay(Display):
    model: Poker

    def action_name(self, action: int) -> str:
        return self.model.action_names[action]

    def _card(self, bit: int) -> str:
        """Empty text if it has not been dealt."""
        if not bit:
            return ""
        rank, suit = divmod(bit.bit_length() - 1, self.model.suits)
        return _RANKS[rank - self.model.seats - 1] + (_SUITS[suit] if self.model.suits > 1 else "")

    def frame(self, position: Position, seat: int | None, moves: Moves = ()) -> Drawing:
        model, state = self.model, position.state.tolist()
        hands = [
            Hand(
                name,
                [self._card(state[CARDS + holder])],
                state[model.stakes + holder],
                bool(state[FOLDED] >> holder & 1),
            )
            for holder, name in enumerate(self.seat_names)
        ]
        public = [self._card(state[PUBLIC])] if len(model.raise_sizes) > 1 else []
        rounds = [", ".join(map(self.action_name, each)) for each in model.betting(position.state)]
        betting = f"Betting: {'; '.join(filter(None, rounds)) or 'none yet'}."
        return poker_table(hands, public, seat, position.mover == OVER, betting)
