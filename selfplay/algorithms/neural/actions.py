"""How a network's outputs stand for a seat's actions, and how a move is drawn from them."""

import math

import numpy as np

from selfplay.games.actions import CONTINUOUS
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.games.turn import Turn
from selfplay_envs.native import Bytes, IntGrid, Native, Singles, inline, kernel

LOG_ROOT_TAU = 0.5 * math.log(math.tau)


@inline
def _normal(random: Random) -> float:
    """By the Box-Muller transform."""
    radius = math.sqrt(-2.0 * math.log(1.0 - random.uniform()))
    return radius * math.cos(math.tau * random.uniform())


class ActionLayout(Native):
    """A policy is `parts` groups of `width` numbers, and a mask has the same shape.

    A discrete part has the probability of each choice. A continuous one has the mean and the
    standard deviation of a Gaussian, and its mask allows the first entry alone. A game's actions
    may also be taken whole, as one discrete part.
    """

    parts: int
    width: int
    is_whole: bool
    sizes: IntGrid  # [seat, part]: its choices or CONTINUOUS; 1 for a part that the seat lacks

    def __init__(self, game: Game, by_parts: bool) -> None:
        sizes = [each.sizes if by_parts else [game.actions] for each in game.numberings]
        self.is_whole, self.parts = not by_parts, max(map(len, sizes))
        self.sizes = np.array([[*own, *[1] * (self.parts - len(own))] for own in sizes])
        self.width = max(self.sizes.max(), 2 if (self.sizes == CONTINUOUS).any() else 1)

    @property
    def size(self) -> int:
        return self.parts * self.width

    @kernel
    def mask_parts(self, turn: Turn, mask: Bytes) -> None:
        """Allow each choice that some legal action makes."""
        sizes, position = self.sizes[turn.seat], turn.position
        for entry in range(len(mask)):
            mask[entry] = 0
        for choice in range(max(position.count, 1)):  # even a finished seat has a value
            number = position.legal[choice] if choice < position.count else 0
            for part in range(self.parts - 1, -1, -1):
                number, digit = divmod(number, max(sizes[part], 1))
                mask[part * self.width + digit] = 1

    def mask_unnumbered(self, turn: Turn, mask: np.ndarray) -> None:
        """As `mask_parts`, where there is no list of legal actions to go by."""
        grid = mask.reshape(self.parts, self.width)
        grid[:, 0], grid[:, 1:] = 1, 0
        for row, allowed in zip(grid, turn.legal_parts(), strict=False):
            row[: len(allowed)] = allowed

    @kernel
    def weigh(self, turn: Turn, policy: Singles) -> None:
        """Write each legal move's probability. Where actions have no numbers, draw their parts."""
        position, total = turn.position, 0.0
        if len(turn.parts):
            self._draw_parts(turn, policy)
            turn.weights[0] = 1.0
            return
        for choice in range(position.count):
            action = position.legal[choice]
            weight = policy[action] if self.is_whole else self._product(turn.seat, action, policy)
            turn.weights[choice] = weight
            total += weight
        for choice in range(position.count):
            # The total is 0 only if a mask rules out the one mix of parts that is played.
            turn.weights[choice] = turn.weights[choice] / total if total else 1.0 / position.count

    @inline
    def _product(self, seat: int, number: int, policy: Singles) -> float:
        product = 1.0
        for part in range(self.parts - 1, -1, -1):
            number, digit = divmod(number, self.sizes[seat, part])
            product *= policy[part * self.width + digit]
        return product

    @inline
    def _draw_parts(self, turn: Turn, policy: Singles) -> None:
        for part in range(len(turn.parts)):
            first, size = part * self.width, self.sizes[turn.seat, part]
            if size == CONTINUOUS:
                turn.parts[part] = policy[first] + policy[first + 1] * _normal(turn.random)
                continue
            remaining = turn.random.uniform()
            for digit in range(size):
                if policy[first + digit] > 0.0 and remaining >= 0.0:
                    turn.parts[part] = digit
                    remaining -= policy[first + digit]

    @inline
    def record(self, turn: Turn, choice: int, policy: Singles, action: Singles) -> float:
        """Write the move's parts to `action`, and give its log probability."""
        number, log_probability = turn.position.legal[choice], 0.0
        if self.is_whole:
            action[0] = number
            return math.log(turn.weights[choice])
        for part in range(self.parts - 1, -1, -1):
            first, size = part * self.width, self.sizes[turn.seat, part]
            number, digit = divmod(number, max(size, 1))
            action[part] = turn.parts[part] if part < len(turn.parts) else digit
            if size == CONTINUOUS:
                deviation = (action[part] - policy[first]) / policy[first + 1]
                log_probability -= 0.5 * deviation**2 + math.log(policy[first + 1]) + LOG_ROOT_TAU
            else:
                log_probability += math.log(policy[first + int(action[part])])
        return log_probability
