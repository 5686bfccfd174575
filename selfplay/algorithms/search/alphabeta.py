"""Alpha-beta search: minimax's values from a fraction of its nodes."""

import math

import numpy as np

from selfplay.algorithms.search.minimax import Search
from selfplay.algorithms.search.move_order import (
    BLOCKS,
    HINTED,
    WINS,
    LineOrder,
    MoveOrder,
    bring_forward,
)
from selfplay.algorithms.search.transpositions import Transpositions
from selfplay.algorithms.values.store import StateStore
from selfplay.games.game import Game
from selfplay_envs.bits import digest
from selfplay_envs.model import Model
from selfplay_envs.native import IntGrid, inline, kernel


class PrunedSearch(Search):
    """Fail-soft alpha-beta, with a transposition table and move ordering."""

    transpositions: Transpositions
    order: MoveOrder
    priorities: IntGrid  # [ply], beside `moves`

    def __init__(
        self, game: Game, depth: int | None, max_nodes: int, store: StateStore | None = None
    ) -> None:
        super().__init__(game, depth, max_nodes, store)
        model = game.model
        self.transpositions = Transpositions(
            min(model.width ** min(len(self.path) - 1, 64), max_nodes)
        )
        self.order = LineOrder(model) if model.has_lines else MoveOrder(model)
        self.priorities = np.zeros_like(self.moves)

    @kernel
    def forget(self) -> None:
        self.transpositions.forget()

    @kernel
    def threshold(self, best: float) -> float:
        # Just below the best, so that an equal move is seen to be equal.
        return np.nextafter(best, -math.inf)

    @inline
    def _rate_moves(self, model: Model, ply: int, mover: int, hint: int) -> int:
        count = self.expand(model, ply)
        moves, priorities = self.moves[ply], self.priorities[ply]
        self.order.rate(model, self.states[ply], mover, moves[:count], priorities)
        for index in range(count):
            priorities[index] += HINTED * (moves[index] == hint)
        return count

    @kernel
    def open(self, model: Model, ply: int, mover: int, hint: int) -> int:
        self.order.begin(model, self.states[ply])
        count = self._rate_moves(model, ply, mover, hint)
        for index in range(count):
            bring_forward(self.moves[ply], self.priorities[ply], index, count)
        return count

    @kernel
    def best(self, model: Model, ply: int, mover: int, alpha: float, beta: float) -> float:
        # Not the mover's key: an observation may leave out what decides the rest of the game.
        key = digest(self.states[ply], 0)
        depth_tag = (self.horizon << 32) + ply
        lower, upper, hint = self.transpositions.recall(key, depth_tag)
        upper = min(upper, self.leaves.ending(self.leaves.bound, ply + 1))
        if upper <= alpha or lower == upper:
            return upper
        if lower >= beta:
            return lower
        self.order.track(model, self.states[ply - 1], self.path[ply - 1], 1)
        value, action = self._try_moves(model, ply, mover, alpha, beta, hint)
        self.order.track(model, self.states[ply - 1], self.path[ply - 1], -1)
        if value > alpha:
            lower, hint = value, action
        self.transpositions.record(key, depth_tag, lower, value if value < beta else upper, hint)
        return value

    @inline
    def _try_moves(
        self, model: Model, ply: int, mover: int, alpha: float, beta: float, hint: int
    ) -> tuple[float, int]:
        count = self._rate_moves(model, ply, mover, hint)
        moves, priorities = self.moves[ply], self.priorities[ply]
        bring_forward(moves, priorities, 0, count)
        # Nothing betters a win now, and any move but a block loses at the next ply.
        if priorities[0] >= (BLOCKS if ply + 1 < self.horizon else WINS):
            count = 1
        soonest_win = ply + (3 if self.order.knows_wins and priorities[0] < WINS else 1)
        ceiling = self.leaves.ending(self.leaves.bound, min(soonest_win, self.leaves.longest))
        if ceiling <= alpha:
            return ceiling, hint
        best, chosen = -math.inf, hint
        for index in range(count):
            value = self.follow(model, ply, mover, moves[index], max(alpha, best), beta)
            if value > best:
                best, chosen = value, moves[index]
            if best >= min(beta, ceiling):
                self.order.credit(mover, chosen)
                break
            if index + 2 < count:
                bring_forward(moves, priorities, index + 1, count)
        return best, chosen
