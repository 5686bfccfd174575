"""Small games written out by hand, and ways to question a search."""

import numpy as np

from selfplay.games.built_in import built_in_game
from selfplay.games.game import Game
from selfplay.games.graph import Graph, Nodes
from selfplay.games.random import Random
from selfplay.games.turn import Turn
from selfplay.options import Limits
from selfplay.players.registry import PLAYERS
from selfplay_envs.model import OVER

TICTACTOE = built_in_game("selfplay/tictactoe-v0", {}, Limits())
CONNECT_FOUR = built_in_game("selfplay/connect_four-v0", {}, Limits(states=1000))


class Tree(Game):
    """`nodes` maps a name to (mover, children's names, scores so far), the start first.

    A number stands for an ending that pays it to seat 0 and takes it from seat 1.
    """

    def __init__(self, nodes):
        nodes = dict(nodes)
        for _, children, *_ in list(nodes.values()):
            nodes |= {end: (OVER, [], (end, -end)) for end in children if not isinstance(end, str)}
        names = list(nodes)
        movers, children, scores = zip(*[(*row, (0, 0))[:3] for row in nodes.values()], strict=True)
        width = max(map(len, children))
        graph = Graph(seats=2, words=1, actions=width, longest=len(names), observation_shape=())
        keys = np.arange(2 * len(names)).reshape(-1, 2)
        order = graph.arrange(
            Nodes(
                movers=np.array(movers),
                first_edge=np.cumsum([0, *map(len, children)]),
                edge_actions=np.array([i for row in children for i in range(len(row))], np.int32),
                children=np.array([names.index(n) for row in children for n in row], np.int32),
                scores=np.array(scores, float),
                keys=keys,
                canonical_keys=keys,
                symmetries=np.zeros_like(keys),
            )
        )
        description = {"env": {"name": "the tree"}, "seats": 2, "actions": width}
        super().__init__(description, None, Limits(), graph)
        self.node = {names[old]: new for new, old in enumerate(order)}

    def state(self, name):
        return np.array([self.node[name]])


def make(name, game, **options):
    return PLAYERS[name](game, PLAYERS[name].Options.check(options))


def turn_at(graph, node, seed=0):
    position = graph.position()
    graph.visit(position, node)
    return Turn(position.mover, graph, position, Random(seed))


def turn_after(model, actions, seed=0):
    position = model.position()
    for action in actions:
        model.play(position, position.legal[: position.count].tolist().index(action))
    return Turn(position.mover, model, position, Random(seed))


def weights(policy, turn):
    policy.weigh(turn)
    return turn.weights[: turn.position.count].tolist()
