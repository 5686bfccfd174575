"""Draws a poker table. Other seats' cards stay face down, even after a showdown."""

import numpy as np

from selfplay_envs.display import Display
from selfplay_envs.model import Position
from selfplay_envs.poker import CARDS, PUBLIC, Poker

_HIDDEN = "?"
_SUITS = "sh"
_FELT, _FACE, _BACK, _CHIP = (24, 98, 70), (250, 249, 245), (0, 114, 178), (240, 200, 70)
_INKS = ((30, 30, 30), (200, 40, 30))  # [suit]
_LETTERS = {
    "3": ("###..", "...#.", ".##..", "...#.", "###.."),
    "4": ("#..#.", "#..#.", "####.", "...#.", "...#."),
    "5": ("####.", "#....", "###..", "...#.", "###.."),
    "6": (".##..", "#....", "###..", "#..#.", ".##.."),
    "7": ("####.", "...#.", "..#..", ".#...", ".#..."),
    "8": (".##..", "#..#.", ".##..", "#..#.", ".##.."),
    "9": (".##..", "#..#.", ".###.", "...#.", ".##.."),
    "T": ("#####", "..#..", "..#..", "..#..", "..#.."),
    "J": ("..###", "...#.", "...#.", "#..#.", ".##.."),
    "Q": (".###.", "#...#", "#.#.#", "#..#.", ".##.#"),
    "K": ("#..#.", "#.#..", "##...", "#.#..", "#..#."),
}
# The picture is drawn in dots: seat 0's card, the public card and the others', with chips below.
_DOT_PIXELS = 10
_TABLE_HEIGHT, _MARGIN, _PLACE_WIDTH = 22, 2, 11
_CARD_TOP, _CARD_DOTS = 2, (11, 9)
_PUBLIC_LEFT = _MARGIN + _PLACE_WIDTH
_CHIPS_TOP, _CHIPS_A_ROW = 15, 5


class PokerDisplay(Display):
    model: Poker

    def action_name(self, action: int) -> str:
        return self.model.action_names[action]

    def _card(self, position: Position, word: int) -> tuple[str, int]:
        """The rank and suit of a dealt card."""
        rank, suit = divmod(int(position.state[word]).bit_length() - 1, self.model.suits)
        return list(_LETTERS)[rank - self.model.seats - 1], suit

    def _card_name(self, position: Position, word: int) -> str:
        rank, suit = self._card(position, word)
        return rank + _SUITS[suit] if self.model.suits > 1 else rank

    def text(self, position: Position, seat: int | None) -> str:
        state, lines = position.state, []
        for holder, name in enumerate(self.seat_names):
            shown = holder == seat and state[CARDS + holder]
            card = self._card_name(position, CARDS + holder) if shown else _HIDDEN
            lines.append(f"{name}  card {card:<2}  in the pot {state[self.model.stakes + holder]}")
        for index, actions in enumerate(self.model.betting(state)):
            if index and state[PUBLIC]:
                lines.append(f"public    card {self._card_name(position, PUBLIC)}")
            if actions:
                lines.append(f"round {index + 1}   " + ", ".join(map(self.action_name, actions)))
        return "\n".join(lines)

    def _face(self, position: Position, word: int) -> np.ndarray:
        rank, suit = self._card(position, word)
        face = np.full((*_CARD_DOTS, 3), _FACE, np.uint8)
        face[3:8, 2:7][np.array([list(row) for row in _LETTERS[rank]]) == "#"] = _INKS[suit]
        return face

    def picture(self, position: Position, seat: int) -> np.ndarray:
        places = self.model.seats + 1
        table = np.full((_TABLE_HEIGHT, _MARGIN + places * _PLACE_WIDTH, 3), _FELT, np.uint8)
        state, (height, width) = position.state, _CARD_DOTS
        cards = table[_CARD_TOP : _CARD_TOP + height]
        for holder in range(self.model.seats):
            left = _MARGIN + (holder + 1 if holder else 0) * _PLACE_WIDTH
            shown = holder == seat and state[CARDS + holder]
            cards[:, left : left + width] = self._face(position, CARDS + holder) if shown else _BACK
            rows, columns = np.divmod(np.arange(state[self.model.stakes + holder]), _CHIPS_A_ROW)
            table[_CHIPS_TOP + 2 * rows, left + 2 * columns] = _CHIP
        if state[PUBLIC]:
            cards[:, _PUBLIC_LEFT : _PUBLIC_LEFT + width] = self._face(position, PUBLIC)
        return table.repeat(_DOT_PIXELS, axis=0).repeat(_DOT_PIXELS, axis=1)
