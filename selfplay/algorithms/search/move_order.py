"""Which moves alpha-beta should try first."""

import numpy as np

from selfplay_envs.board import PLAYABLE
from selfplay_envs.model import Model
from selfplay_envs.native import Bytes, IntGrid, Ints, Native, inline, kernel, virtual

# Ranks of priority, far enough apart that no sum of one kind reaches the next.
WINS, BLOCKS, HINTED = 1 << 48, 1 << 34, 1 << 32


class MoveOrder(Native):
    """For any game, the history heuristic: what refuted other moves may refute this one."""

    knows_wins: bool  # whether every move that wins at once is rated WINS or more
    history: IntGrid  # [seat, action]

    def __init__(self, model: Model) -> None:
        self.history = np.zeros((model.seats, model.actions), np.int64)

    @virtual
    def begin(self, model: Model, state: Ints) -> None:
        """Start afresh from a state."""
        for seat in range(model.seats):
            for action in range(model.actions):
                self.history[seat, action] = 0

    @virtual
    def track(self, model: Model, state: Ints, action: int, sign: int) -> None:
        """The search has made (1) or taken back (-1) a move in this state."""

    @virtual
    def rate(self, model: Model, state: Ints, mover: int, moves: Ints, priorities: Ints) -> None:
        for index in range(len(moves)):
            priorities[index] = self.history[mover, moves[index]]

    @inline
    def credit(self, mover: int, action: int) -> None:
        """This move cut a search short."""
        self.history[mover, action] = min(self.history[mover, action] + 1, HINTED - 1)


def _line_priorities(k: int) -> np.ndarray:
    """[own stones, the other's stones] on a line -> the priority of playing on it."""
    missing = k - np.arange(k + 1)
    priorities = np.zeros((k + 1, k + 1), np.int64)
    priorities[0, :] = np.select([missing == 1, missing == 2, missing == 3], [BLOCKS, 8, 3], 1)
    priorities[:, 0] = np.select([missing == 1, missing == 2, missing == 3], [WINS, 24, 6], 2)
    return priorities


class LineOrder(MoveOrder):
    """For line games: wins, then blocks, then the cells that lie on the fullest open lines."""

    first_line: Ints  # cell c lies on crossing[first_line[c]] up to crossing[first_line[c + 1]]
    crossing: Ints
    tallies: Ints  # [line]: the sum of `stones` over the stones on it
    stones: Ints  # [seat]
    priorities: IntGrid  # [mover, tally]
    cells: Bytes

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.knows_wins = True
        count, k = model.board.lines.shape
        self.cells = np.zeros(model.board.size, np.int8)
        members = model.board.lines.ravel()
        order = np.argsort(members, kind="stable")
        self.crossing = order // k
        self.first_line = np.searchsorted(members[order], np.arange(len(self.cells) + 1))
        self.tallies = np.zeros(count, np.int64)
        self.stones = np.array([k + 1, 1])
        priorities = _line_priorities(k)
        self.priorities = np.stack([priorities.ravel(), priorities.T.ravel()])

    @inline
    def _add(self, cell: int, amount: int) -> None:
        for index in range(self.first_line[cell], self.first_line[cell + 1]):
            self.tallies[self.crossing[index]] += amount

    @kernel
    def begin(self, model: Model, state: Ints) -> None:
        for line in range(len(self.tallies)):
            self.tallies[line] = 0
        model.board.cells(state, self.cells)
        for cell in range(len(self.cells)):
            if self.cells[cell] < PLAYABLE:
                self._add(cell, self.stones[self.cells[cell]])

    @kernel
    def track(self, model: Model, state: Ints, action: int, sign: int) -> None:
        self._add(model.board.cell_taken(state, action), sign * self.stones[model.mover(state)])

    @kernel
    def rate(self, model: Model, state: Ints, mover: int, moves: Ints, priorities: Ints) -> None:
        for index in range(len(moves)):
            cell, priority = model.board.cell_taken(state, moves[index]), 0
            for crossing in range(self.first_line[cell], self.first_line[cell + 1]):
                priority += self.priorities[mover, self.tallies[self.crossing[crossing]]]
            priorities[index] = priority


@inline
def bring_forward(moves: Ints, priorities: Ints, index: int, count: int) -> None:
    """Swap the move of highest priority, from `index` on, into that place."""
    top = index
    for other in range(index + 1, count):
        if priorities[other] > priorities[top]:
            top = other
    moves[index], moves[top] = moves[top], moves[index]
    priorities[index], priorities[top] = priorities[top], priorities[index]
