"""The dice game Pig (Scarne 1945)."""

import numpy as np

from selfplay_envs import CHANCE, OVER, Rules
from selfplay_envs.display import Moves
from selfplay_envs.drawing import Cell, Drawing, Grid
from selfplay_envs.errors import whole_number

ROLL, HOLD = 0, 1
_SEAT, _STAKE, _ROLLING, _BANKS = 0, 1, 2, 3
_FACES = 6
_DICE_SHOWN = 5


class Pig(Rules):
    """Roll to raise the turn's stake, or hold to bank it. A one loses it.

    A turn starts with a roll, and a stake that reaches the goal must be banked, so a game ends
    however it is played. Outcome k is the face k + 1.
    """

    def __init__(self, players: int = 2, goal: int = 100) -> None:
        goal, players = whole_number("goal", goal, 2, 100), whole_number("players", players, 2, 10)
        # Even if nobody ever chooses to hold, one game in 10**15 is longer.
        super().__init__(players, 2, _BANKS + players, (players + 2,), 25_000, _FACES)
        self.goal = goal

    def mover(self, state: np.ndarray) -> int:
        if state[_BANKS + state[_SEAT]] >= self.goal:
            return OVER
        return CHANCE if state[_ROLLING] else state[_SEAT]

    def legal(self, state: np.ndarray, mask: np.ndarray) -> None:
        mask[ROLL] = state[_BANKS + state[_SEAT]] + state[_STAKE] < self.goal
        mask[HOLD] = state[_STAKE] > 0

    def chances(self, state: np.ndarray, weights: np.ndarray) -> None:
        weights[:] = 1.0

    def play(self, state: np.ndarray, action: int) -> None:
        if state[_ROLLING]:
            state[_ROLLING] = 0
            state[_STAKE] = state[_STAKE] + action + 1 if action else 0
        elif action == ROLL:
            state[_ROLLING] = 1
            return
        else:
            state[_BANKS + state[_SEAT]] += state[_STAKE]
            state[_STAKE] = 0
        if not state[_STAKE] and self.mover(state) != OVER:
            state[_SEAT] = (state[_SEAT] + 1) % self.players

    def score(self, state: np.ndarray, seat: int) -> float:
        if self.mover(state) != OVER:
            return 0.0
        return 1.0 if seat == state[_SEAT] else -1.0 / (self.players - 1)

    def observe(self, state: np.ndarray, seat: int, observation: np.ndarray) -> None:
        """The banks from the seat's own on and the stake, as shares of the goal, and whose turn."""
        for place in range(self.players):
            observation[place] = state[_BANKS + (seat + place) % self.players] / self.goal
        observation[-2] = state[_STAKE] / self.goal
        observation[-1] = (state[_SEAT] - seat) % self.players / (self.players - 1)

    def action_name(self, action: int) -> str:
        return ("roll", "hold")[action]

    def outcome_name(self, outcome: int) -> str:
        return f"the die shows {outcome + 1}"

    def render(self, state: np.ndarray, moves: Moves) -> Drawing:
        names = [f"player_{seat}" for seat in range(self.players)]
        banks = [Cell(seat, "square", text=bank) for seat, bank in enumerate(state[_BANKS:])]
        # The dice stay on the table until another seat rolls, so that a fatal one is seen.
        roller, faces = 0, list[int]()
        for mover, action in moves:
            if mover == CHANCE:
                faces.append(action + 1)
            elif mover != roller:
                roller, faces = mover, []
        dice = [Cell("red" if face == 1 else "white", "die", str(face)) for face in faces]
        dice = (dice[-_DICE_SHOWN:] + [Cell()] * _DICE_SHOWN)[:_DICE_SHOWN]
        return Drawing(
            Grid(banks, title=f"Banked, of {self.goal}", style="plain", column_names=names),
            Grid(dice, title=f"The latest dice of {names[roller]}", style="plain"),
            text=f"{names[state[_SEAT]]} has {state[_STAKE]} at stake.",
        )
