"""Minimax search to a fixed depth, which players and learners share."""

import math

import numpy as np

from selfplay.errors import GameError, LimitError
from selfplay.games.game import Game
from selfplay.games.turn import Turn
from selfplay.players.leaves import Leaves, lead
from selfplay.values.store import StateStore
from selfplay_envs.bits import copy_words
from selfplay_envs.native import Floats, IntGrid, Ints, Native, inline, interpreted, kernel, virtual
from selfplay_envs.rules import OVER, Rules

MAX_NODES = 20_000_000
NO_ACTION = -1
_NODES_BETWEEN_CHECKS = 1 << 18


def require_searchable(game: Game, user: str) -> None:
    game.require_afterstates(user)
    if game.rules.has_chance:
        raise GameError(f"{user} cannot search {game.name}, which has chance; choose another")


class Watcher(Native):
    """Hears what a search finds below its root."""

    @virtual
    def note(self, state: Ints, seat: int, value: float, alpha: float, beta: float) -> None:
        """The value of an interior state to the seat whose move led there, as `best` bounds it."""


class Search(Native):
    """Tries every move. A seat may move twice running, and rewards may come at any time.

    What it finds depends on the position and the leaves alone, never on an earlier search.
    """

    leaves: Leaves
    watcher: Watcher
    depth: int  # 0: to the end of the game
    nodes: int  # moves listed by the last search
    max_nodes: int
    next_check: int
    horizon: int  # the ply at which the pass under way stops
    estimated: bool  # whether that pass has met an unfinished game there
    states: IntGrid  # [ply]: the line being searched, from the root
    moves: IntGrid  # [ply]: the actions on offer
    path: Ints  # [ply]: the action being tried
    values: Floats  # [action]: what `rank` found

    def __init__(
        self, rules: Rules, depth: int | None, max_nodes: int, store: StateStore | None = None
    ) -> None:
        plies = min(depth or rules.longest, rules.longest)
        self.depth = plies if depth else 0
        self.max_nodes = max_nodes
        self.leaves = Leaves(rules, store if depth else None)
        self.watcher = Watcher()
        self.states = np.zeros((plies + 1, rules.words), np.int64)
        self.moves = np.zeros((plies, rules.width), np.int64)
        self.path = np.zeros(plies, np.int64)
        self.values = np.zeros(rules.actions)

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

    @inline
    def expand(self, rules: Rules, ply: int) -> int:
        count = rules.legal(self.states[ply], self.moves[ply])
        self.nodes += count
        if self.nodes > self.next_check:
            self._check_in()
        return count

    @virtual
    def forget(self) -> None:
        """A new search begins."""

    @virtual
    def open(self, rules: Rules, ply: int, mover: int, favourite: int) -> int:
        """Start from the state at `ply`: list all its moves in the order to try them."""
        return self.expand(rules, ply)

    @virtual
    def best(self, rules: Rules, ply: int, mover: int, alpha: float, beta: float) -> float:
        """The value of the state at `ply` to its mover.

        A result of at most `alpha` may be only an upper bound, and of at least `beta` a lower one.
        """
        best = -math.inf
        for index in range(self.expand(rules, ply)):
            action = self.moves[ply, index]
            best = max(best, self.follow(rules, ply, mover, action, -math.inf, math.inf))
        return best

    @inline
    def follow(
        self, rules: Rules, ply: int, seat: int, action: int, alpha: float, beta: float
    ) -> float:
        """The value of a move to the seat that makes it."""
        after = self.states[ply + 1]
        self.path[ply] = action
        rules.advance(self.states[ply], action, after)
        mover = rules.mover(after)
        if mover == OVER:
            return self.leaves.ending(lead(rules, after, seat), ply + 1)
        if ply + 1 == self.horizon:
            self.estimated = True
            return self.leaves.estimate(rules, after, seat)
        if mover == seat:
            value = self.best(rules, ply + 1, mover, alpha, beta)
        else:
            value = -self.best(rules, ply + 1, mover, -beta, -alpha)
        self.watcher.note(after, seat, value, alpha, beta)
        return value

    @virtual
    def threshold(self, best: float) -> float:
        """The `alpha` for a move that need only be compared with the best so far."""
        return -math.inf

    @kernel
    def rank(self, rules: Rules, ply: int, favourite: int) -> int:
        """Fill `values` for the state at `ply`, and return its lowest best action.

        The values of all the best moves are exact. The others' may be upper bounds, but are less.
        """
        mover = rules.mover(self.states[ply])
        best, chosen = -math.inf, NO_ACTION
        for index in range(self.open(rules, ply, mover, favourite)):
            action = self.moves[ply, index]
            value = self.follow(rules, ply, mover, action, self.threshold(best), math.inf)
            self.values[action] = value
            if value > best or (value == best and action < chosen):
                best, chosen = value, action
        return chosen

    @kernel
    def _solve(self, rules: Rules) -> int:
        """Look ever deeper, so that a game that is nearly decided costs little however long."""
        self.horizon, action = 0, NO_ACTION
        while True:
            self.horizon += 2 + self.horizon // 16
            self.estimated = False
            action = self.rank(rules, 0, action)
            if not self.estimated or self.leaves.is_decisive(self.values[action]):
                return action

    @kernel
    def appraise(self, turn: Turn) -> float:
        """Write `turn.values` as `rank` finds them, and return the greatest."""
        rules, position = turn.rules, turn.position
        copy_words(position.state, self.states[0], rules.words)
        self.nodes, self.next_check = 0, min(_NODES_BETWEEN_CHECKS, self.max_nodes)
        self.horizon = self.depth
        self.forget()
        action = self.rank(rules, 0, NO_ACTION) if self.depth else self._solve(rules)
        for choice in range(position.count):
            turn.values[choice] = self.values[position.legal[choice]]
        return self.values[action]

    @kernel
    def descend(self, rules: Rules, action: int, plies: int) -> tuple[int, int]:
        """Make a move from the last root, then the best moves, for `plies` or to the game's end.

        Returns the ply of `states` that it reached, and the seat whose move led there.
        """
        ply = 0
        while True:
            seat = rules.mover(self.states[ply])
            rules.advance(self.states[ply], action, self.states[ply + 1])
            ply += 1
            if ply == plies or rules.mover(self.states[ply]) == OVER:
                return ply, seat
            action = self.rank(rules, ply, NO_ACTION)
