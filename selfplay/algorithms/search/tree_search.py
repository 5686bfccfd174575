"""Monte Carlo tree search. Its kinds differ in how they select a child and value a leaf."""

from selfplay.algorithms.search.tree import MOVER, ROOT, VISITS, Tree, tree_bytes
from selfplay.errors import LimitError
from selfplay.games.game import Game
from selfplay.games.turn import Turn
from selfplay_envs.model import CHANCE, OVER, Position
from selfplay_envs.native import Native, inline, interpreted, kernel, virtual

_SIMULATIONS_BETWEEN_CHECKS = 256


class Selection(Native):
    """Each seat seeks the return of its own side."""

    @virtual
    def begin(self, tree: Tree, turn: Turn) -> None:
        """The root has its priors."""

    @virtual
    def select(self, tree: Tree, node: int, turn: Turn) -> int:
        """The child to visit, which it adds to the tree if it is new."""
        raise NotImplementedError

    @virtual
    def conclude(self, tree: Tree, turn: Turn) -> None:
        """Write `turn.values`, greatest for the moves to make."""
        raise NotImplementedError


class Evaluator(Native):
    has_priors: bool
    return_scale: float  # the size of a decisive difference in returns

    lanes = 1  # the leaves at once with which it is fastest
    waits = False

    @virtual
    def evaluate(self, tree: Tree, turn: Turn) -> None:
        """Write `tree.returns` and any priors for `tree.leaf`, in which a seat is to move.

        It may instead leave the turn `waiting`, and is then called again.
        """
        raise NotImplementedError


class TreeSearch(Native):
    """Any seats, chance and rewards. While a leaf waits for its value, other lanes can search."""

    selection: Selection
    evaluator: Evaluator
    simulations: int
    most_extensions: int  # of one simulation
    trees: tuple[Tree, ...]  # [lane], if the evaluator waits; otherwise all share one
    lane_step: int
    scratch: Position

    def __init__(
        self,
        game: Game,
        simulations: int,
        selection: Selection,
        evaluator: Evaluator,
        most_extensions: int = 0,
    ) -> None:
        self.game, self.scratch = game, game.model.position()
        self.simulations, self.selection, self.evaluator = simulations, selection, evaluator
        self.most_extensions, self.leaves = most_extensions, simulations * (1 + most_extensions)
        self.bytes_a_tree = tree_bytes(game, self.leaves, evaluator.has_priors)
        self.most_trees = (game.limits.table_mb << 20) // self.bytes_a_tree
        if not self.most_trees:
            raise LimitError(
                f"simulations: a tree of {simulations:,} would not fit in "
                f"{game.limits.table_mb:,} MB; lower it, or raise limits.table_mb"
            )
        self.trees, self.lane_step = (), evaluator.waits

    @interpreted
    def _add_trees(self, count: int) -> None:
        size = self.game, self.leaves, self.evaluator.has_priors
        count = max(count, min(2 * len(self.trees), self.evaluator.lanes, self.most_trees))
        self.trees += tuple(Tree(*size) for _ in range(count - len(self.trees)))

    @interpreted
    def _check_in(self) -> None:
        """Coming back to Python lets Ctrl-C be heard."""

    @inline
    def tree(self, turn: Turn) -> Tree:
        index = turn.lane * self.lane_step
        if index >= len(self.trees):
            self._add_trees(index + 1)
        return self.trees[index]

    @virtual
    def start(self, tree: Tree, turn: Turn) -> None:
        tree.reset(turn.position.state, turn.position.mover)

    @virtual
    def descend(self, tree: Tree, turn: Turn) -> int:
        """Walk down to an ending, or to a new node in which a seat is to move."""
        node, known = ROOT, tree.nodes
        while True:
            mover = tree.links[node, MOVER]
            if mover == CHANCE:
                node = tree.deal(turn.model, node, self.scratch, turn.random)
            elif mover == OVER or node >= known:
                return node
            else:
                node = self.selection.select(tree, node, turn)

    @virtual
    def extend(self, tree: Tree, turn: Turn) -> bool:
        """Whether the simulation goes on past the leaf just valued. If so, set the next leaf."""
        return False

    @inline
    def _evaluate(self, tree: Tree, turn: Turn) -> None:
        if tree.links[tree.leaf, MOVER] == OVER:
            tree.take_scores(turn.model, tree.states[tree.leaf])
        else:
            self.evaluator.evaluate(tree, turn)

    @kernel
    def run(self, turn: Turn) -> None:
        """Write `turn.values` as the selection concludes, or leave the turn `waiting`."""
        tree = self.tree(turn)
        if not turn.waiting:
            self.start(tree, turn)
        while True:
            if tree.leaf != ROOT or self.evaluator.has_priors:
                self._evaluate(tree, turn)
                if turn.waiting:
                    return
            if tree.leaf == ROOT:
                self.selection.begin(tree, turn)
            elif self.most_extensions and self.extend(tree, turn):
                continue
            else:
                tree.back_up()
            done = int(tree.statistics[ROOT, VISITS])
            if done == self.simulations:
                self.selection.conclude(tree, turn)
                return
            if (done + 1) % _SIMULATIONS_BETWEEN_CHECKS == 0:
                self._check_in()
            tree.leaf = self.descend(tree, turn)
