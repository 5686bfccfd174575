"""Whether what a graph's seats know lets one backward pass find their best responses."""

import numpy as np

from selfplay.games.graph import Graph
from selfplay_envs.bits import scramble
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


def moves_to(graph: Graph, node: int) -> list[int]:
    """Actions and chance outcomes that lead from the start to the node."""
    moves = []
    while node:
        edge = int(np.argmax(graph.children == node))
        moves.append(int(graph.edge_actions[edge]))
        node = int(np.searchsorted(graph.first_edge, edge, "right")) - 1
    return moves[::-1]


def hiding(seat: int, one: list[int], other: list[int]) -> str:
    return (
        f"it claims perfect_information, but seat {seat} observes the same after the moves {one} "
        f"as after {other}, and the games then differ. A search would see what is hidden. Show "
        "all in the observation, or declare perfect_information=False"
    )


def forgetting(seat: int, moves: list[int]) -> str:
    return (
        f"it lacks perfect recall: after the moves {moves}, seat {seat}'s observation does not "
        "tell all that it saw and did earlier"
    )


def _hidden(graph: Graph) -> str | None:
    index, examples = graph.decisions
    deciding = np.flatnonzero(graph.movers >= 0)
    if len(examples) == len(deciding):
        return None
    futures = np.zeros(len(graph.movers), np.int64)
    _name_futures(graph, futures)
    alike = examples[np.searchsorted(index.keys, graph.keys[deciding, graph.movers[deciding]])]
    differing = np.flatnonzero(futures[deciding] != futures[alike])
    if not len(differing):
        return None
    one, other = alike[differing[0]], deciding[differing[0]]
    return hiding(graph.movers[one], moves_to(graph, one), moves_to(graph, other))


def _forgotten(graph: Graph) -> str | None:
    for seat in range(graph.seats):
        node = _forgetful_node(graph, seat, np.full(len(graph.movers), _UNSET))
        if node >= 0:
            return forgetting(seat, moves_to(graph, node))
    return None


def find_flaw(graph: Graph) -> str | None:
    """Why a best response on this graph would not be exact, if it would not."""
    return _hidden(graph) if graph.perfect_information else _forgotten(graph)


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
