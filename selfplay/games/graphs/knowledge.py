"""Whether what a graph's seats know lets one backward pass find their best responses."""

from collections.abc import Iterable, Iterator

import numpy as np

from selfplay.games.graph import Graph
from selfplay_envs.bits import scramble
from selfplay_envs.model import CHANCE
from selfplay_envs.native import Ints, inline, kernel

_UNSET, _SEVERAL = -1, -2
_DIGITS = 1e6  # rewards and odds that agree this far count as the same


@kernel
def _forgetful_node(graph: Graph, seat: int, last: Ints) -> int:
    """A node where the seat is not sure of its last decision, or -1.

    `last` [node] names that decision by its edge at its group's first node, counted from 1.
    """
    last[0] = 0
    for group in range(len(graph.first_node) - 1):
        first = graph.first_node[group]
        deciding = graph.movers[first] == seat
        for node in range(first, graph.first_node[group + 1]):
            if deciding and (last[node] == _SEVERAL or last[node] != last[first]):
                return node
            for choice in range(graph.first_edge[node + 1] - graph.first_edge[node]):
                child = graph.children[graph.first_edge[node] + choice]
                made = 1 + graph.first_edge[first] + choice if deciding else last[node]
                last[child] = made if last[child] == _UNSET or last[child] == made else _SEVERAL
    return -1


@inline
def _mixed(name: int, number: float) -> int:
    return scramble(name ^ round(number * _DIGITS))


@kernel
def _name_futures(graph: Graph, futures: Ints) -> None:
    """Hash all that can follow each node: who moves, what it sees, and what each move pays."""
    for node in range(len(graph.movers) - 1, -1, -1):
        mover = graph.movers[node]
        name = scramble(graph.keys[node, mover] if mover >= 0 else mover)
        for edge in range(graph.first_edge[node], graph.first_edge[node + 1]):
            child = graph.children[edge]
            name = scramble(scramble(name ^ graph.edge_actions[edge]) ^ futures[child])
            name = _mixed(name, graph.uniform[edge])
            for seat in range(graph.seats):
                name = _mixed(name, graph.scores[child, seat] - graph.scores[node, seat])
        futures[node] = name


def routes_to(graph: Graph, nodes: Iterable[int]) -> list[list[int]]:
    """For each node, the actions and chance outcomes of the first way to it from the start."""
    _, first_edges = np.unique(graph.children, return_index=True)  # [node - 1]
    routes = []
    for node in nodes:
        moves = []
        while node:
            edge = first_edges[node - 1]
            moves.append(int(graph.edge_actions[edge]))
            node = int(np.searchsorted(graph.first_edge, edge, "right")) - 1
        routes.append(moves[::-1])
    return routes


def lookalikes(graph: Graph) -> np.ndarray:
    """[pair, 2]: nodes in which the mover observes the same, although the games then differ."""
    index, examples = graph.decisions
    deciding = np.flatnonzero(graph.movers >= 0)
    futures = np.zeros(len(graph.movers), np.int64)
    if len(examples) < len(deciding):
        _name_futures(graph, futures)
    alike = examples[np.searchsorted(index.keys, graph.keys[deciding, graph.movers[deciding]])]
    return np.column_stack([alike, deciding])[futures[alike] != futures[deciding]]


def _left_out(graph: Graph) -> str | None:
    pairs = lookalikes(graph)
    if not len(pairs):
        return None
    one, other = routes_to(graph, pairs[0])
    return (
        f"its observation leaves out something that matters: seat {graph.movers[pairs[0, 0]]} "
        f"observes the same after the moves {one} as after {other}, and the games then differ"
    )


def _forgotten(graph: Graph) -> str | None:
    for seat in range(graph.seats):
        node = _forgetful_node(graph, seat, np.full(len(graph.movers), _UNSET))
        if node >= 0:
            return (
                f"it lacks perfect recall: after the moves {routes_to(graph, [node])[0]}, seat "
                f"{seat}'s observation does not tell all that it saw and did earlier"
            )
    return None


def find_flaw(graph: Graph) -> str | None:
    """Why a best response on this graph would not be exact, if it would not."""
    return _left_out(graph) if graph.perfect_information else _forgotten(graph)


@kernel
def _find_unlike_image(graph: Graph, action_map: Ints, images: Ints) -> int:
    """Walk the graph beside its image. Return the first edge after which they differ, or -1."""
    for node in range(len(graph.movers)):
        first = graph.first_edge[images[node]]
        count = graph.first_edge[images[node] + 1] - first
        for edge in range(graph.first_edge[node], graph.first_edge[node + 1]):
            action, twin = graph.edge_actions[edge], first
            wanted = action if graph.movers[node] == CHANCE else action_map[action]
            while twin < first + count - 1 and graph.edge_actions[twin] != wanted:
                twin += 1
            child, image = graph.children[edge], graph.children[twin]
            is_alike = graph.edge_actions[twin] == wanted and _is_alike(graph, child, image)
            if not is_alike or abs(graph.uniform[edge] - graph.uniform[twin]) > 1 / _DIGITS:
                return edge
            if not images[child]:
                images[child] = image
    return -1


@inline
def _is_alike(graph: Graph, node: int, image: int) -> bool:
    is_alike = graph.movers[node] == graph.movers[image]
    for seat in range(graph.seats):
        is_alike &= graph.canonical_keys[node, seat] == graph.canonical_keys[image, seat]
        is_alike &= abs(graph.scores[node, seat] - graph.scores[image, seat]) <= 1 / _DIGITS
    return is_alike


def asymmetries(graph: Graph) -> Iterator[tuple[list[int], int]]:
    """For each symmetry that fails somewhere in the graph, moves that show it, and its number."""
    for symmetry in range(1, len(graph.action_maps)):
        images = np.zeros(len(graph.movers), np.int64)
        edge = _find_unlike_image(graph, graph.action_maps[symmetry], images)
        if edge >= 0:
            parent = int(np.searchsorted(graph.first_edge, edge, "right")) - 1
            yield [*routes_to(graph, [parent])[0], int(graph.edge_actions[edge])], symmetry


@kernel
def _count_moves(graph: Graph, moves: Ints) -> None:
    for node in range(len(graph.movers)):
        for edge in range(graph.first_edge[node], graph.first_edge[node + 1]):
            child = graph.children[edge]
            moves[child] = max(moves[child], moves[node] + (graph.movers[node] >= 0))


def longest_game(graph: Graph) -> int:
    """The most moves that seats can make in one game."""
    moves = np.zeros(len(graph.movers), np.int64)
    _count_moves(graph, moves)
    return int(moves.max())
