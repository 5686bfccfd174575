"""Max-n search (Luckhardt and Irani 1986), for games that are not between two opposed sides."""

import math

import numpy as np

from selfplay.algorithms.search.minimax import NO_ACTION, Search
from selfplay.games.game import Game
from selfplay_envs.bits import digest, shift_right
from selfplay_envs.model import CHANCE, OVER, Model
from selfplay_envs.native import FloatGrid, Ints, inline, kernel, virtual

_TABLE_BITS = 16


class MaxN(Search):
    """A state has a value for each side, and each mover takes the move that is best for its own.

    Where several are equally good for it, each is as likely, which is also how the player moves.
    Nothing can be pruned, since one side's loss need not be another's gain.
    """

    backed_up: FloatGrid  # [ply, side]: the values of the line being searched
    passes: int  # part of every name in the table, so that no pass reads another's entries
    table_names: Ints  # [slot]
    table_values: FloatGrid  # [slot, side]

    def __init__(self, game: Game, depth: int | None, max_nodes: int) -> None:
        super().__init__(game, depth, max_nodes)
        self.leaves.bound = math.inf  # a deeper look may change what the others would do
        self.backed_up = np.zeros((len(self.states), len(game.sides)))
        self.table_names = np.zeros(1 << _TABLE_BITS, np.int64)
        self.table_values = np.zeros((1 << _TABLE_BITS, len(game.sides)))

    @inline
    def _value_leaf(self, model: Model, ply: int, is_over: bool) -> None:
        leaves, values = self.leaves, self.backed_up[ply]
        self.estimated |= not is_over
        for side in range(len(values)):
            values[side] = 0.0
            if is_over or model.pays_midgame:
                paid = self.scoring.of_side(model, self.states[ply], side)
                values[side] = leaves.ending(paid - leaves.even, ply)

    @inline
    def _try_moves(self, model: Model, ply: int, mover: int, depth: int) -> None:
        count, best, total = self.expand(model, ply), -math.inf, 0.0
        values, below = self.backed_up[ply], self.backed_up[ply + 1]
        if mover == CHANCE:
            model.odds(self.states[ply], self.moves[ply][:count], self.odds[ply])
        for index in range(count):
            model.advance(self.states[ply], self.moves[ply, index], self.states[ply + 1])
            self._back_up(model, ply + 1, depth - (mover != CHANCE))
            if mover == CHANCE:
                weight = self.odds[ply, index]
            else:
                own = below[self.scoring.side_of[mover]]
                if own > best:
                    best, total = own, 0.0
                weight = 1.0 if own == best else 0.0
            if weight:  # a running mean, which keeps equal values exactly equal
                total += weight
                for side in range(len(values)):
                    step = weight / total * (below[side] - values[side])
                    values[side] = below[side] if total == weight else values[side] + step

    @virtual
    def _back_up(self, model: Model, ply: int, depth: int) -> None:
        """Write the values of the state at `ply`, with so many moves still to search."""
        mover, values = model.mover(self.states[ply]), self.backed_up[ply]
        if mover == OVER or not depth:
            self._value_leaf(model, ply, mover == OVER)
            return
        name = digest(self.states[ply], (self.passes << 32) + (depth << 16) + ply)
        slot = shift_right(name, 64 - _TABLE_BITS)
        if self.table_names[slot] == name:
            for side in range(len(values)):
                values[side] = self.table_values[slot, side]
            return
        self._try_moves(model, ply, mover, depth)
        self.table_names[slot] = name
        for side in range(len(values)):
            self.table_values[slot, side] = values[side]

    @kernel
    def rank(self, model: Model, ply: int, hint: int) -> int:
        side, chosen = self.scoring.side_of[model.mover(self.states[ply])], NO_ACTION
        self.passes += 1
        for index in range(self.expand(model, ply)):
            action = self.moves[ply, index]
            model.advance(self.states[ply], action, self.states[ply + 1])
            self._back_up(model, ply + 1, self.horizon - 1)
            self.values[action] = self.backed_up[ply + 1, side]
            if chosen == NO_ACTION or self.values[action] > self.values[chosen]:
                chosen = action
        return chosen
