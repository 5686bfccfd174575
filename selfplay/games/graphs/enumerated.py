"""The graph of a game that has been listed from its rules."""

import math

import numpy as np

from selfplay.games.graph import Graph, Nodes
from selfplay_envs.bits import scramble
from selfplay_envs.board import Board
from selfplay_envs.model import Model
from selfplay_envs.native import (
    Bytes,
    IntGrid,
    Ints,
    Singles,
    kernel,
)

_MOST_SEEN = 2**24  # entries of observations


class _BoardByNode(Board):
    source: Board
    states: IntGrid  # [node] -> the source's state

    def __init__(self, source: Board, states: IntGrid) -> None:
        super().__init__(source.rows, source.columns, source.lines)
        self.source, self.states = source, states

    @kernel
    def cells(self, state: Ints, cells: Bytes) -> None:
        self.source.cells(self.states[state[0]], cells)

    @kernel
    def cell_taken(self, state: Ints, action: int) -> int:
        return self.source.cell_taken(self.states[state[0]], action)


class EnumeratedGraph(Graph):
    """A graph that leaves observations and boards to the rules that it came from."""

    source: Model
    states: IntGrid  # [node] -> the source's state
    # A slow source's observations, each in the slot that its name gives:
    seen_names: Ints  # [slot]
    seen: Singles  # [slot * size + entry]
    size: int

    def __init__(self, source: Model, nodes: Nodes, states: IntGrid) -> None:
        super().__init__(
            seats=source.seats,
            words=1,
            actions=source.actions,
            longest=source.longest,
            observation_shape=source.observation_shape,
        )
        shared = ("width", "perfect_information", "has_chance", "action_maps", "entry_orders")
        for name in (*shared, "has_stakes", "observes_bits", "channels_last", "moves_per_step"):
            setattr(self, name, getattr(source, name))
        self.source = source
        self.states = states[self.arrange(nodes)]
        if source.has_lines:
            self.board = _BoardByNode(source.board, self.states)
        self.size = math.prod(source.observation_shape)
        slots = min(16 * len(self.first_node), _MOST_SEEN // self.size) if source.is_slow else 0
        self.seen_names = np.zeros(slots, np.int64)
        self.seen = np.zeros(slots * self.size, np.float32)

    @kernel
    def observe(self, state: Ints, seat: int, observation: Singles) -> None:
        node = state[0]
        if not len(self.seen_names):
            self.source.observe(self.states[node], seat, observation)
            return
        is_mover = self.movers[node] == seat
        name = self.keys[node, seat] if is_mover else scramble(node * self.seats + seat)
        slot = name % len(self.seen_names)
        seen = self.seen[slot * self.size :]
        if self.seen_names[slot] == name:
            for entry in range(self.size):
                observation[entry] = seen[entry]
            return
        self.source.observe(self.states[node], seat, observation)
        self.seen_names[slot] = name
        for entry in range(self.size):
            seen[entry] = observation[entry]
