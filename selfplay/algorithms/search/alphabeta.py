"""Alpha-beta search: minimax's values from a fraction of its nodes."""

import math

import numpy as np

from selfplay.algorithms.search.leaves import lead_so_far
from selfplay.algorithms.search.minimax import Search
from selfplay.algorithms.search.move_order import (
    BLOCKS,
    FAVOURITE,
    WINS,
    LineOrder,
    MoveOrder,
    bring_forward,
)
from selfplay.algorithms.search.transpositions import Transpositions
from selfplay.algorithms.values.store import StateStore
from selfplay.games.turn import TOLERANCE
from selfplay_envs.model import Model
from selfplay_envs.native import IntGrid, inline, kernel


class PrunedSearch(Search):
    """Fail-soft alpha-beta, with a transposition table and move ordering."""

    table: Transpositions
    order: MoveOrder
    urgencies: IntGrid  # [ply], beside `moves`

    def __init__(
        self, model: Model, depth: int | None, max_nodes: int, store: StateStore | None = None
    ) -> None:
        super().__init__(model, depth, max_nodes, store)
        self.table = Transpositions(min(model.width ** min(len(self.path) - 1, 64), max_nodes))
        self.order = LineOrder(model) if model.has_lines else MoveOrder(model)
        self.urgencies = np.zeros_like(self.moves)

    @kernel
    def forget(self) -> None:
        self.table.forget()

    @kernel
    def threshold(self, best: float) -> float:
        # Just below the best, so that an equal move is seen to be equal.
        return np.nextafter(best, -math.inf)

    @inline
    def _rate_moves(self, model: Model, ply: int, mover: int, favourite: int) -> int:
        count = self.expand(model, ply)
        moves, urgencies = self.moves[ply], self.urgencies[ply]
        self.order.rate(model, self.states[ply], mover, moves[:count], urgencies)
        for index in range(count):
            urgencies[index] += FAVOURITE * (moves[index] == favourite)
        return count

    @kernel
    def open(self, model: Model, ply: int, mover: int, favourite: int) -> int:
        self.order.begin(model, self.states[ply])
        count = self._rate_moves(model, ply, mover, favourite)
        for index in range(count):
            bring_forward(self.moves[ply], self.urgencies[ply], index, count)
        return count

    @kernel
    def best(self, model: Model, ply: int, mover: int, alpha: float, beta: float) -> float:
        state = self.states[ply]
        # One view of a game may be reached with different rewards in hand.
        key = model.key(state, mover) + int(lead_so_far(model, state, mover) / TOLERANCE)
        draft = (self.horizon << 32) + ply
        lower, upper, favourite = self.table.recall(key, draft)
        upper = min(upper, self.leaves.ending(self.leaves.bound, ply + 1))
        if upper <= alpha or lower == upper:
            return upper
        if lower >= beta:
            return lower
        self.order.track(model, self.states[ply - 1], self.path[ply - 1], 1)
        value, action = self._try_moves(model, ply, mover, alpha, beta, favourite)
        self.order.track(model, self.states[ply - 1], self.path[ply - 1], -1)
        if value > alpha:
            lower, favourite = value, action
        self.table.record(key, draft, lower, value if value < beta else upper, favourite)
        return value

    @inline
    def _try_moves(
        self, model: Model, ply: int, mover: int, alpha: float, beta: float, favourite: int
    ) -> tuple[float, int]:
        count = self._rate_moves(model, ply, mover, favourite)
        moves, urgencies = self.moves[ply], self.urgencies[ply]
        bring_forward(moves, urgencies, 0, count)
        # Nothing betters a win now, and any move but a block loses at the next ply.
        if urgencies[0] >= (BLOCKS if ply + 1 < self.horizon else WINS):
            count = 1
        soonest_win = ply + (3 if self.order.knows_wins and urgencies[0] < WINS else 1)
        ceiling = self.leaves.ending(self.leaves.bound, min(soonest_win, self.leaves.longest))
        if ceiling <= alpha:
            return ceiling, favourite
        best, chosen = -math.inf, favourite
        for index in range(count):
            value = self.follow(model, ply, mover, moves[index], max(alpha, best), beta)
            if value > best:
                best, chosen = value, moves[index]
            if best >= min(beta, ceiling):
                self.order.credit(mover, chosen)
                break
            if index + 2 < count:
                bring_forward(moves, urgencies, index + 1, count)
        return best, chosen
