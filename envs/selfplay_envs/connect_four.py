"""Connect Four on bitboards.

word 0   seat 0's stones        .  .  .  .  .  .  .    a spare bit tops each column,
word 1   seat 1's stones        5 12 19 26 33 40 47    so that no line runs on into the next
word 2   the mover, or OVER     4 11 18 25 32 39 46
                                3 10 17 24 31 38 45
                                2  9 16 23 30 37 44
                                1  8 15 22 29 36 43
                                0  7 14 21 28 35 42
"""

import numpy as np

from selfplay_envs.bits import scramble
from selfplay_envs.board import Board, board_symmetries, entry_orders, winning_lines
from selfplay_envs.errors import whole_number
from selfplay_envs.model import OVER, Model, Position
from selfplay_envs.native import Bytes, Ints, Singles, inline, kernel

MOVER = 2
_LINE = 4
_BITS = 63


@inline
def _fours(stones: int, step: int) -> int:
    """The first bit of each run of four, `step` bits apart."""
    pairs = stones & stones >> step
    return pairs & pairs >> step >> step


class ConnectFour(Model):
    rows: int
    columns: int
    stride: int  # bits a column
    floor: int  # each column's lowest bit
    cell_mask: int  # every bit that is a cell
    cell_bits: Ints  # [cell] -> its bit's number

    zero_sum = channels_last = True

    def __init__(self, rows: int = 6, columns: int = 7) -> None:
        rows, columns = whole_number("rows", rows, 2), whole_number("columns", columns, 2)
        if max(rows, columns) < _LINE:
            raise ValueError(f"no line of four fits {rows} rows and {columns} columns; raise one")
        if (rows + 1) * columns > _BITS:
            raise ValueError(
                f"{rows} rows and {columns} columns are too many: "
                f"(rows + 1) * columns can be at most {_BITS}"
            )
        super().__init__(
            seats=2,
            words=3,
            actions=columns,
            longest=rows * columns,
            observation_shape=(rows, columns, 2),
        )
        self.rows, self.columns, self.stride = rows, columns, rows + 1
        self.floor = sum(1 << column * self.stride for column in range(columns))
        self.cell_mask = self.floor * ((1 << rows) - 1)
        self.cell_bits = (np.arange(rows)[::-1, None] + np.arange(columns) * self.stride).ravel()
        self.board = _Columns(self)
        self.action_maps = np.array([np.arange(columns), np.arange(columns)[::-1]])
        self.entry_orders = entry_orders(board_symmetries(rows, columns)[:2])

    @inline
    def _has_line(self, stones: int) -> bool:
        across = self.stride
        straight = _fours(stones, 1) | _fours(stones, across)
        return straight | _fours(stones, across - 1) | _fours(stones, across + 1) != 0

    @inline
    def playable(self, state: Ints) -> int:
        return ((state[0] | state[1]) + self.floor) & self.cell_mask

    @inline
    def column_bits(self, bits: int, column: int) -> int:
        return bits >> column * self.stride & (1 << self.stride) - 1

    @inline
    def _open_columns(self, state: Ints, actions: Ints) -> int:
        free_tops, count = ~(state[0] | state[1]) >> self.rows - 1, 0
        for column in range(self.columns):
            actions[count] = column
            count += free_tops >> column * self.stride & 1
        return count

    @inline
    def _drop(self, state: Ints, column: int, after: Ints) -> int:
        """Make a move, and return the new stone's bit."""
        seat, taken = state[MOVER], state[0] | state[1]
        stone = (taken + (1 << column * self.stride)) & ~taken
        first, second = state[0] | stone & seat - 1, state[1] | stone & -seat
        over = self._has_line(second if seat else first) | (taken | stone == self.cell_mask)
        after[0], after[1], after[MOVER] = first, second, OVER if over else 1 - seat
        return stone

    @inline
    def _code(self, state: Ints) -> int:
        """Seat 0's stones, and a bit above each column's top stone: one number for one board."""
        return state[0] | (state[0] | state[1]) + self.floor

    @inline
    def _key(self, code: int, seat: int) -> int:
        return scramble(code << 1 | seat)

    @inline
    def _lead(self, state: Ints) -> int:
        return int(self._has_line(state[0])) - int(self._has_line(state[1]))

    @kernel
    def mover(self, state: Ints) -> int:
        return state[MOVER]

    @kernel
    def legal(self, state: Ints, actions: Ints) -> int:
        return self._open_columns(state, actions)

    @kernel
    def advance(self, state: Ints, action: int, after: Ints) -> None:
        self._drop(state, action, after)

    @kernel
    def score(self, state: Ints, seat: int) -> float:
        return (1 - 2 * seat) * self._lead(state)

    @kernel
    def key(self, state: Ints, seat: int) -> int:
        return self._key(self._code(state), seat)

    @kernel
    def canonical(self, state: Ints, seat: int) -> tuple[int, int]:
        code, mirrored = self._code(state), 0
        for column in range(self.columns):
            mirrored = mirrored << self.stride | self.column_bits(code, column)
        key, image = self._key(code, seat), self._key(mirrored, seat)
        return min(key, image), int(image < key)

    @inline
    def _end(self, position: Position, lead: int) -> None:
        position.mover, position.count, position.key = OVER, 0, 0
        position.is_paid, position.scores[0], position.scores[1] = True, lead, -lead

    @kernel
    def enter(self, position: Position) -> None:
        state = position.state
        if state[MOVER] == OVER:
            self._end(position, self._lead(state))
            return
        position.mover, position.key = state[MOVER], self._key(self._code(state), state[MOVER])
        position.count = self._open_columns(state, position.legal)
        position.is_paid = False

    @kernel
    def play(self, position: Position, choice: int) -> None:
        state, seat = position.state, position.mover
        stone = self._drop(state, position.legal[choice], state)
        if state[MOVER] == OVER:
            self._end(position, self._lead(state))
            return
        # Past the branch, the next move need not wait for the search for a line.
        state[MOVER] = position.mover = 1 - seat
        position.key = self._key(self._code(state), 1 - seat)
        if stone << 1 & ~self.cell_mask:
            position.count = self._open_columns(state, position.legal)

    @kernel
    def observe(self, state: Ints, seat: int, observation: Singles) -> None:
        for cell in range(self.longest):
            observation[2 * cell] = state[seat] >> self.cell_bits[cell] & 1
            observation[2 * cell + 1] = state[1 - seat] >> self.cell_bits[cell] & 1

    @kernel
    def recall(self, observation: Singles, state: Ints) -> bool:
        own, other, seat = 0, 0, 0  # the second player moves when one stone behind
        for cell in range(self.longest):
            holds, faces = int(observation[2 * cell] != 0), int(observation[2 * cell + 1] != 0)
            own |= holds << self.cell_bits[cell]
            other |= faces << self.cell_bits[cell]
            seat += faces - holds
        taken = own | other
        floating = (taken + self.floor) & taken
        if seat < 0 or seat > 1 or own & other or floating or taken == self.cell_mask:
            return False
        state[seat], state[1 - seat], state[MOVER] = own, other, seat
        return not (self._has_line(own) or self._has_line(other))


class _Columns(Board):
    model: ConnectFour

    def __init__(self, model: ConnectFour) -> None:
        rows, columns = model.rows, model.columns
        super().__init__(rows, columns, winning_lines(rows, columns, _LINE))
        self.model = model

    @kernel
    def cells(self, state: Ints, cells: Bytes) -> None:
        # The two bits of each cell's code: seat 0 is 00, seat 1 01, PLAYABLE 10, UNREACHABLE 11.
        empty, cell_bits = ~(state[0] | state[1]), self.model.cell_bits
        odd = ~(state[0] | self.model.playable(state))
        for cell in range(len(cell_bits)):
            bit = cell_bits[cell]
            cells[cell] = (empty >> bit & 1) << 1 | odd >> bit & 1

    @kernel
    def cell_taken(self, state: Ints, action: int) -> int:
        stones = self.model.column_bits(state[0] | state[1], action)
        cell = (self.rows - 1) * self.columns
        while stones:
            stones >>= 1
            cell -= self.columns
        return cell + action
