"""Minimax search to a fixed depth, which players and learners share."""

import math

import numpy as np

from selfplay.algorithms.search.leaves import MOST_PLIES, Leaves
from selfplay.algorithms.values.store import StateStore
from selfplay.errors import LimitError
from selfplay.games.game import Game
from selfplay.games.scoring import Scoring
from selfplay.games.turn import Turn
from selfplay_envs.bits import copy_words
from selfplay_envs.model import CHANCE, OVER, Model
from selfplay_envs.native import (
    FloatGrid,
    Floats,
    IntGrid,
    Ints,
    Native,
    inline,
    interpreted,
    kernel,
    virtual,
)

MAX_NODES = 20_000_000
NO_ACTION = -1
_NODES_BETWEEN_CHECKS = 1 << 18
_MOST_WORDS = 1 << 22  # of the line being searched, however long a game may be
_PLIES_A_MOVE = 32  # with chance's


def _longest_line(model: Model, depth: int | None) -> int:
    """The plies of the longest line that a search can follow."""
    moves = min(depth or model.longest, model.longest)
    most = min(MOST_PLIES, max(64, _MOST_WORDS // (model.words + model.width)))
    return min(most, (moves + 1) * _PLIES_A_MOVE if model.has_chance else moves)


class Listener(Native):
    """Is told the values that a search finds below its root."""

    @virtual
    def note(self, state: Ints, seat: int, value: float, alpha: float, beta: float) -> None:
        """The value of an interior state to the seat whose move led there, as `best` bounds it."""


class Search(Native):
    """Tries every move of two opposed sides, which may move in any order and be paid at any time.

    Chance is averaged over, as in expectiminimax, and its outcomes do not count toward the depth.
    What it finds depends on the position and the leaves alone, never on an earlier search.
    """

    scoring: Scoring
    leaves: Leaves
    listener: Listener
    depth: int  # 0: to the end of the game
    nodes: int  # moves listed by the last search
    max_nodes: int
    next_check: int
    horizon: int  # the ply at which the pass under way stops
    estimated: bool  # whether that pass has met an unfinished game there
    states: IntGrid  # [ply]: the line being searched, from the root
    moves: IntGrid  # [ply]: the actions on offer
    odds: FloatGrid  # [ply]: of those on offer to chance
    path: Ints  # [ply]: the action being tried
    values: Floats  # [action]: what `rank` found

    def __init__(
        self, game: Game, depth: int | None, max_nodes: int, store: StateStore | None = None
    ) -> None:
        model, plies = game.model, _longest_line(game.model, depth)
        self.depth = min(depth or 0, model.longest)
        self.max_nodes = max_nodes
        self.leaves = Leaves(game, store if depth else None)
        self.scoring = self.leaves.scoring
        self.odds = np.zeros((plies, model.width if model.has_chance else 0))
        self.listener = Listener()
        self.states = np.zeros((plies + 1, model.words), np.int64)
        self.moves = np.zeros((plies, model.width), np.int64)
        self.path = np.zeros(plies, np.int64)
        self.values = np.zeros(model.actions)

    @interpreted
    def _check_in(self) -> None:
        """Coming back to Python also lets Ctrl-C be heard."""
        if self.nodes > self.max_nodes:
            task, fix = "a search to the end of the game", "set the player's depth"
            if self.depth:
                task, fix = f"a search to depth {self.depth}", "lower depth"
            raise LimitError(
                f"{task} takes more than {self.max_nodes:,} nodes; {fix}, or raise max_nodes"
            )
        self.next_check = min(self.nodes + _NODES_BETWEEN_CHECKS, self.max_nodes)

    @interpreted
    def _run_out(self) -> None:
        raise LimitError(
            f"a search can follow a line for {len(self.path):,} plies, and this one is longer; "
            "give it a smaller depth"
        )

    @inline
    def expand(self, model: Model, ply: int) -> int:
        if ply == len(self.path):
            self._run_out()
        count = model.legal(self.states[ply], self.moves[ply])
        self.nodes += count
        if self.nodes > self.next_check:
            self._check_in()
        return count

    @virtual
    def forget(self) -> None:
        """A new search begins."""

    @virtual
    def open(self, model: Model, ply: int, mover: int, hint: int) -> int:
        """List the moves of the root at `ply` in the order to try them. `hint` is a likely best."""
        return self.expand(model, ply)

    @virtual
    def best(self, model: Model, ply: int, mover: int, alpha: float, beta: float) -> float:
        """The value of the state at `ply` to its mover.

        A result of at most `alpha` may be only an upper bound, and of at least `beta` a lower one.
        """
        best = -math.inf
        for index in range(self.expand(model, ply)):
            action = self.moves[ply, index]
            best = max(best, self.follow(model, ply, mover, action, -math.inf, math.inf))
        return best

    @inline
    def follow(
        self, model: Model, ply: int, seat: int, action: int, alpha: float, beta: float
    ) -> float:
        """The value of a move to the seat that makes it."""
        after = self.states[ply + 1]
        self.path[ply] = action
        model.advance(self.states[ply], action, after)
        mover = model.mover(after)
        if mover == OVER and not (self.leaves.bootstraps and model.is_cut_short(after)):
            return self.leaves.ending(self.scoring.lead(model, after, seat), ply + 1)
        if mover == OVER or ply + 1 == self.horizon:
            self.estimated = True
            return self.leaves.estimate(model, after, seat)
        if mover == CHANCE:
            value, alpha, beta = self.expect(model, ply + 1, seat), -math.inf, math.inf
        elif self.scoring.are_partners(mover, seat):
            value = self.best(model, ply + 1, mover, alpha, beta)
        else:
            value = -self.best(model, ply + 1, mover, -beta, -alpha)
        self.listener.note(after, seat, value, alpha, beta)
        return value

    @virtual
    def expect(self, model: Model, ply: int, seat: int) -> float:
        """The exact value to the seat of the state at `ply`, in which chance moves."""
        count, after, total = self.expand(model, ply), self.states[ply + 1], 0.0
        model.odds(self.states[ply], self.moves[ply][:count], self.odds[ply])
        self.horizon += 1
        for index in range(count):
            model.advance(self.states[ply], self.moves[ply, index], after)
            mover = model.mover(after)
            if mover == OVER:
                value = self.leaves.ending(self.scoring.lead(model, after, seat), ply + 1)
            elif mover == CHANCE:
                value = self.expect(model, ply + 1, seat)
            else:
                value = self.best(model, ply + 1, mover, -math.inf, math.inf)
                value = value if self.scoring.are_partners(mover, seat) else -value
            total += self.odds[ply, index] * value
        self.horizon -= 1
        return total

    @virtual
    def threshold(self, best: float) -> float:
        """The `alpha` for a move that need only be compared with the best so far."""
        return -math.inf

    @virtual
    def rank(self, model: Model, ply: int, hint: int) -> int:
        """Fill `values` for the state at `ply`, and return its lowest best action.

        The values of all the best moves are exact. The others' may be upper bounds, but are less.
        """
        mover = model.mover(self.states[ply])
        best, chosen = -math.inf, NO_ACTION
        for index in range(self.open(model, ply, mover, hint)):
            action = self.moves[ply, index]
            value = self.follow(model, ply, mover, action, self.threshold(best), math.inf)
            self.values[action] = value
            if value > best or (value == best and action < chosen):
                best, chosen = value, action
        return chosen

    @kernel
    def _solve(self, model: Model) -> int:
        """Look ever deeper, so that a game that is nearly decided costs little however long."""
        self.horizon, action = 0, NO_ACTION
        while True:
            self.horizon += 2 + self.horizon // 16
            self.estimated = False
            action = self.rank(model, 0, action)
            if not self.estimated or self.leaves.is_decisive(self.values[action]):
                return action

    @kernel
    def appraise(self, turn: Turn) -> float:
        """Write `turn.values` as `rank` finds them, and return the greatest."""
        model, position = turn.model, turn.position
        copy_words(position.state, self.states[0], model.words)
        self.nodes, self.next_check = 0, min(_NODES_BETWEEN_CHECKS, self.max_nodes)
        self.horizon = self.depth
        self.forget()
        action = self.rank(model, 0, NO_ACTION) if self.depth else self._solve(model)
        for choice in range(position.count):
            turn.values[choice] = self.values[position.legal[choice]]
        return self.values[action]

    @kernel
    def descend(self, model: Model, action: int, plies: int) -> tuple[int, int]:
        """Make a move from the last root, then the best moves, for `plies` or to the game's end.

        Returns the ply of `states` that it reached, and the seat whose move led there.
        """
        ply = 0
        while True:
            seat = model.mover(self.states[ply])
            model.advance(self.states[ply], action, self.states[ply + 1])
            ply += 1
            if ply == plies or model.mover(self.states[ply]) == OVER:
                return ply, seat
            action = self.rank(model, ply, NO_ACTION)
