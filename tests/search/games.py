"""Random game trees, their solution by recursion, and a table in place of a network."""

import numpy as np

from selfplay.games.flat import Flattener
from selfplay.games.game import Game
from selfplay.games.graph import Graph, Nodes
from selfplay.options import Limits
from selfplay.players.batch import AppraisingPolicy
from selfplay.players.mcts import GumbelOptions, TreePlayer
from selfplay.players.network_evaluator import NetworkEvaluator
from selfplay_envs.model import CHANCE, OVER
from selfplay_envs.native import Ints, Singles, kernel


class Numbered(Graph):
    """An observation has an entry for each node."""

    @kernel
    def observe(self, state: Ints, seat: int, observation: Singles) -> None:
        for node in range(len(observation)):
            observation[node] = node == state[0]


def random_game(seed, seats, depth, width, chance=0.0, zero_sum=False, limits=None):
    """Any seat may move next, and every move pays every seat."""
    random = np.random.default_rng(seed)
    movers, scores, depths, actions, odds = [], [np.zeros(seats)], [0], [], []
    for score, level in zip(scores, depths, strict=True):  # both grow on the way
        is_dealt = level > 0 and random.random() < chance
        movers.append(OVER if level == depth else CHANCE if is_dealt else random.integers(seats))
        count = 0 if level == depth else random.integers(2, width + 1)
        actions.append(np.sort(random.choice(width, count, replace=False)))
        odds.extend(random.dirichlet(np.ones(count)) if count else ())
        for paid in random.uniform(-1, 1, (count, seats)) / depth:
            scores.append(score + paid - zero_sum * paid.mean())
            depths.append(level + 1)
    shape = [len(movers)]
    graph = Numbered(seats=seats, words=1, actions=width, longest=depth, observation_shape=shape)
    keys = np.arange(len(movers) * seats).reshape(-1, seats)
    graph.has_chance = CHANCE in movers
    graph.arrange(
        Nodes(
            movers=np.array(movers),
            first_edge=np.cumsum([0, *map(len, actions)]),
            edge_actions=np.concatenate(actions).astype(np.int32),
            children=np.arange(1, len(movers), dtype=np.int32),
            scores=np.array(scores),
            keys=keys,
            canonical_keys=keys,
            symmetries=np.zeros_like(keys),
            odds=np.array(odds),
        )
    )
    description = {"env": {"name": "the tree"}, "seats": seats, "actions": width}
    return Game(
        description | {"spaces": [["array", shape]] * seats, "observation": shape},
        None,
        limits or Limits(),
        graph,
    )


def edges(graph, node):
    return slice(*graph.first_edge[node : node + 2])


def solved(graph):
    """[node, seat]: the returns when each seat seeks its own."""
    values = graph.scores.copy()
    for node in np.flatnonzero(graph.movers != OVER)[::-1]:
        below, mover = values[graph.children[edges(graph, node)]], graph.movers[node]
        chances = graph.uniform[edges(graph, node)]
        values[node] = chances @ below if mover == CHANCE else below[below[:, mover].argmax()]
    return values


class Table(AppraisingPolicy):
    """`priors` are [node, action], and `returns` [node, seat]. It notes its batches' sizes."""

    def __init__(self, game, priors, returns, places=None):
        super().__init__(Flattener(game), game.actions, 8)
        self.priors, self.returns_to_go, self.batches = priors, returns - game.graph.scores, []
        self.places, self.seats = np.arange(places or game.seats), game.seats

    def appraise(self, view):
        nodes = view.observation.argmax(1)
        self.batches.append(len(nodes))
        seats = (view.seat[:, None] + self.places) % self.seats
        return self.priors[nodes] * view.mask, self.returns_to_go[nodes[:, None], seats]


def table_player(game, priors, returns, places=None, noise=0.0, finds_wins=False, **options):
    table = Table(game, priors, returns, places)
    evaluator = NetworkEvaluator(game, table.appraise, 1.0, table.lanes)
    evaluator.finds_wins = finds_wins
    player = TreePlayer(GumbelOptions(**options).search(game, evaluator, noise))
    player.batches = table.batches
    return player


def blank_tables(game):
    return np.ones((len(game.graph.movers), game.actions)), game.graph.scores


class Flat(AppraisingPolicy):
    """For any game: every move is as likely, and nothing more will be paid."""

    def __init__(self, game):
        super().__init__(Flattener(game), game.actions, 8)

    def appraise(self, view):
        return view.mask * 1.0, np.zeros((len(view.mask), 1))
