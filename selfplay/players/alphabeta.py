"""Alpha-beta search: minimax's values from a fraction of its nodes."""

import math

import numpy as np

from selfplay.games.game import Game
from selfplay.games.turn import TOLERANCE
from selfplay.players.leaves import lead_so_far
from selfplay.players.move_order import BLOCKS, FAVOURITE, WINS, LineOrder, MoveOrder, bring_forward
from selfplay.players.search import Search
from selfplay.players.searcher import Searcher, SearchOptions, make_search
from selfplay.players.transpositions import Transpositions
from selfplay.values.store import StateStore
from selfplay_envs.native import IntGrid, inline, kernel
from selfplay_envs.rules import Rules


class PrunedSearch(Search):
    """Fail-soft alpha-beta, with a transposition table and move ordering."""

    table: Transpositions
    order: MoveOrder
    urgencies: IntGrid  # [ply], beside `moves`

    def __init__(
        self, rules: Rules, depth: int | None, max_nodes: int, store: StateStore | None = None
    ) -> None:
        super().__init__(rules, depth, max_nodes, store)
        self.table = Transpositions(min(rules.width ** (len(self.path) - 1), max_nodes))
        self.order = LineOrder(rules) if len(rules.lines) else MoveOrder(rules)
        self.urgencies = np.zeros_like(self.moves)

    @kernel
    def forget(self) -> None:
        self.table.forget()

    @kernel
    def threshold(self, best: float) -> float:
        # Just below the best, so that an equal move is seen to be equal.
        return np.nextafter(best, -math.inf)

    @inline
    def _rate_moves(self, rules: Rules, ply: int, mover: int, favourite: int) -> int:
        count = self.expand(rules, ply)
        moves, urgencies = self.moves[ply], self.urgencies[ply]
        self.order.rate(rules, self.states[ply], mover, moves[:count], urgencies)
        for index in range(count):
            urgencies[index] += FAVOURITE * (moves[index] == favourite)
        return count

    @kernel
    def open(self, rules: Rules, ply: int, mover: int, favourite: int) -> int:
        self.order.begin(rules, self.states[ply])
        count = self._rate_moves(rules, ply, mover, favourite)
        for index in range(count):
            bring_forward(self.moves[ply], self.urgencies[ply], index, count)
        return count

    @kernel
    def best(self, rules: Rules, ply: int, mover: int, alpha: float, beta: float) -> float:
        state = self.states[ply]
        # One view of a game may be reached with different rewards in hand.
        key = rules.key(state, mover) + int(lead_so_far(rules, state, mover) / TOLERANCE)
        draft = (self.horizon << 32) + ply
        lower, upper, favourite = self.table.recall(key, draft)
        upper = min(upper, self.leaves.ending(self.leaves.greatest, ply + 1))
        if upper <= alpha or lower == upper:
            return upper
        if lower >= beta:
            return lower
        self.order.track(rules, self.states[ply - 1], self.path[ply - 1], 1)
        value, action = self._try_moves(rules, ply, mover, alpha, beta, favourite)
        self.order.track(rules, self.states[ply - 1], self.path[ply - 1], -1)
        if value > alpha:
            lower, favourite = value, action
        self.table.record(key, draft, lower, value if value < beta else upper, favourite)
        return value

    @inline
    def _try_moves(
        self, rules: Rules, ply: int, mover: int, alpha: float, beta: float, favourite: int
    ) -> tuple[float, int]:
        moves, urgencies = self.moves[ply], self.urgencies[ply]
        count = self._rate_moves(rules, ply, mover, favourite)
        bring_forward(moves, urgencies, 0, count)
        # Nothing betters a win now, and any move but a block loses at the next ply.
        if urgencies[0] >= (BLOCKS if ply + 1 < self.horizon else WINS):
            count = 1
        soonest_win = ply + (3 if self.order.knows_wins and urgencies[0] < WINS else 1)
        ceiling = self.leaves.ending(self.leaves.greatest, min(soonest_win, self.leaves.longest))
        if ceiling <= alpha:
            return ceiling, favourite
        best, chosen = -math.inf, favourite
        for index in range(count):
            value = self.follow(rules, ply, mover, moves[index], max(alpha, best), beta)
            if value > best:
                best, chosen = value, moves[index]
            if best >= min(beta, ceiling):
                self.order.credit(mover, chosen)
                break
            if index + 2 < count:
                bring_forward(moves, urgencies, index + 1, count)
        return best, chosen


class AlphaBeta(Searcher):
    """Plays as minimax does but searches far less, to a depth or to the end of the game."""

    Options = SearchOptions

    def __init__(self, game: Game, options: SearchOptions) -> None:
        super().__init__(make_search(PrunedSearch, "alphabeta", game, options))
