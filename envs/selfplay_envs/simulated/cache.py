"""Finds the Python object that a list of moves leads to, and keeps only so many."""

from collections import OrderedDict
from collections.abc import Sequence
from typing import Any, Protocol, Self

import numpy as np

from selfplay_envs.model import OVER


class Simulation(Protocol):
    """One game under way."""

    mover: int  # a seat, CHANCE or OVER
    cut_short: bool  # it is over, and was stopped before its end

    def step(self, action: int) -> None: ...

    def clone(self) -> Self: ...

    def legal(self) -> Sequence[int] | np.ndarray:
        """The actions or chance outcomes of an unfinished game, rising."""

    def odds(self) -> Sequence[float]: ...

    def scores(self) -> Sequence[float]: ...

    def keys(self) -> Sequence[int]: ...

    def planes(self, seat: int) -> np.ndarray:
        """The seat's observation, flattened. The next call may reuse the array."""


class Simulator(Protocol):
    can_clone: bool  # if not, a game is played again from its start
    capacity: int  # how many games are worth their memory

    def begin(self, spare: Any) -> Simulation:
        """A game at its start. It may use the parts of `spare`, which is no longer wanted."""


class SimulationCache:
    """A *path* is the moves from the start, as bytes.

    A *tip* ends a line of play, and is stepped in place when that line goes on. A *fork* is a
    position that has been come back to, and is cloned. The least recently used are dropped.
    """

    def __init__(self, simulator: Simulator, move_bytes: int) -> None:
        self.simulator, self.move_bytes = simulator, move_bytes
        self._tips: OrderedDict[Any, Simulation] = OrderedDict()
        self._forks: OrderedDict[bytes, Simulation] = OrderedDict()
        self._spare: Simulation | None = None
        self._ended: bytes | None = None  # of finished games, only the latest is kept

    def __reduce__(self) -> tuple[Any, ...]:
        return SimulationCache, (self.simulator, self.move_bytes)

    def __len__(self) -> int:
        return len(self._tips) + len(self._forks)

    def find(self, path: bytes) -> Simulation:
        """It may be read until the next call, and never stepped."""
        found = self._tips.get(path) or self._forks.get(path)
        if found is None:
            if path:
                parent = path[: -self.move_bytes]
                found = self._tips.pop(parent, None) or self._rebuild(parent)
                found.step(int.from_bytes(path[-self.move_bytes :], "little"))
            else:
                found = self._begin()
            self._keep(self._tips, path, found)
            if found.mover == OVER and path != self._ended:
                if self._ended in self._tips:
                    self._spare = self._tips.pop(self._ended)
                self._ended = path
        return found

    def add(self, moves: Sequence[int], game: Simulation) -> None:
        """Take in a game that has been made elsewhere, to save playing its moves again."""
        self._keep(self._tips, np.array(moves, f"<u{self.move_bytes}").tobytes(), game)

    def _begin(self) -> Simulation:
        spare, self._spare = self._spare, None
        return self.simulator.begin(spare)

    def _rebuild(self, path: bytes) -> Simulation:
        """One that the caller may step."""
        known = path
        while known and known not in self._forks and known not in self._tips:
            known = known[: -self.move_bytes]
        if known in self._forks:
            self._forks.move_to_end(known)
            found = self._forks[known].clone()
        else:
            found = self._tips.pop(known) if known in self._tips else self._begin()
        for action in np.frombuffer(path[len(known) :], f"<u{self.move_bytes}").tolist():
            found.step(action)
        if self.simulator.can_clone and path not in self._forks:
            self._keep(self._forks, path, found.clone())
        return found

    def _keep(self, kept: OrderedDict[bytes, Simulation], path: bytes, game: Simulation) -> None:
        kept[path] = game
        if len(kept) > self.simulator.capacity:
            self._spare = kept.popitem(last=False)[1]
