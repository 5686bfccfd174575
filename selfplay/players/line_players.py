"""Players of line games that judge a cell by the stones on the lines through it."""

import numpy as np

from selfplay.games.game import Game
from selfplay.games.turn import Turn
from selfplay.options import Options
from selfplay.players.greedy import weigh_greatest
from selfplay.players.policy import Policy
from selfplay_envs.native import Bytes, FloatGrid, Floats, IntGrid, inline, kernel


class LinePlayer(Policy):
    """Takes the cell that is worth most. A subclass fills in `line_worth`."""

    Options = Options

    lines: IntGrid
    line_worth: FloatGrid  # [own stones on the line, the other's]
    adds_lines: bool  # a cell is worth the sum of its lines, not the best of them
    cells: Bytes
    cell_worth: Floats

    def __init__(self, game: Game, name: str) -> None:
        game.require_lines(name)
        self.lines = game.model.board.lines
        self.k = self.lines.shape[1]
        self.line_worth = np.zeros((self.k + 1, self.k + 1))
        self.cells = np.zeros(game.model.board.size, np.int8)
        self.cell_worth = np.zeros(len(self.cells))

    @inline
    def _judge_line(self, line: int, seat: int) -> None:
        own = other = 0
        for cell in self.lines[line]:
            own += self.cells[cell] == seat
            other += self.cells[cell] == 1 - seat
        worth = self.line_worth[own, other]
        if worth:
            for cell in self.lines[line]:
                before = self.cell_worth[cell]
                self.cell_worth[cell] = before + worth if self.adds_lines else max(before, worth)

    @kernel
    def weigh(self, turn: Turn) -> None:
        board, position = turn.model.board, turn.position
        board.cells(position.state, self.cells)
        self.cell_worth[:] = 0.0
        for line in range(len(self.lines)):
            self._judge_line(line, turn.seat)
        for choice in range(position.count):
            cell = board.cell_taken(position.state, position.legal[choice])
            turn.values[choice] = self.cell_worth[cell]
        weigh_greatest(turn)


class Defensive(LinePlayer):
    """Takes a cell where the other would win, and otherwise moves at random.

    It is the blocking player of C. Bauckhage's reinforcement learning lectures.
    """

    def __init__(self, game: Game, options: Options) -> None:
        super().__init__(game, "defensive")
        self.line_worth[0, self.k - 1] = 1


class Tactical(LinePlayer):
    """Wins at once if it can, else blocks, else moves at random."""

    def __init__(self, game: Game, options: Options) -> None:
        super().__init__(game, "tactical")
        self.line_worth[0, self.k - 1] = 1
        self.line_worth[self.k - 1, 0] = 2


class OpenLines(LinePlayer):
    """Leaves itself the most lines still open to it, less those open to the other."""

    def __init__(self, game: Game, options: Options) -> None:
        super().__init__(game, "open_lines")
        # A move closes none of the mover's lines, so the best one closes most of the other's.
        self.line_worth[0, :] = 1
        self.adds_lines = True
