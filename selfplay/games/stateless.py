"""Reading a game whose model cannot tell the state from an observation."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from selfplay.errors import GameError
from selfplay.games.graphs.enumerated import EnumeratedGraph
from selfplay.games.hashing import NEEDS_SEAT
from selfplay.games.index import ABSENT
from selfplay.games.masks import Masks
from selfplay.games.readers import Reader, checked_planes
from selfplay_envs.board import Board
from selfplay_envs.model import Model, Position, TaggedObservation
from selfplay_envs.native import Bytes, Floats, Ints, Singles, kernel

_NEEDS_ENV = (
    "this player looks ahead, so it needs the state of the game, which this observation does not "
    "give; pass the environment too, as in act(observation, env=env)"
)


class _GlimpsedBoard(Board):
    @kernel
    def cells(self, state: Ints, cells: Bytes) -> None:
        raise GameError(_NEEDS_ENV)

    @kernel
    def cell_taken(self, state: Ints, action: int) -> int:
        raise GameError(_NEEDS_ENV)


class _Glimpse(Model):
    """Stands in for a model where only the mover's observation is known, and refuses the rest."""

    planes: Singles
    known_key: int

    def __init__(self, model: Model) -> None:
        for name in (*Model._fields.keys() - {"board"}, "observation_shape"):
            setattr(self, name, getattr(model, name))
        self.numbered_moves = 0
        self.planes = np.zeros(math.prod(model.observation_shape), np.float32)
        if model.has_board:
            self.board = _GlimpsedBoard(model.board.rows, model.board.columns, model.board.lines)

    @kernel
    def observe(self, state: Ints, seat: int, observation: Singles) -> None:
        for index in range(len(self.planes)):
            observation[index] = self.planes[index]

    @kernel
    def key(self, state: Ints, seat: int) -> int:
        return self.known_key

    @kernel
    def canonical(self, state: Ints, seat: int) -> tuple[int, int]:
        if len(self.action_maps) > 1:
            raise GameError(_NEEDS_ENV)
        return self.known_key, 0

    @kernel
    def mover(self, state: Ints) -> int:
        raise GameError(_NEEDS_ENV)

    @kernel
    def legal(self, state: Ints, actions: Ints) -> int:
        raise GameError(_NEEDS_ENV)

    @kernel
    def odds(self, state: Ints, outcomes: Ints, odds: Floats) -> None:
        raise GameError(_NEEDS_ENV)

    @kernel
    def advance(self, state: Ints, action: int, after: Ints) -> None:
        raise GameError(_NEEDS_ENV)

    @kernel
    def score(self, state: Ints, seat: int) -> float:
        raise GameError(_NEEDS_ENV)


class StateFinder(Reader):
    """Takes the state from `env`, or from a `TaggedObservation`, or from the game's graph.

    Failing those it gives the key and the legal actions, and `model` is one that knows no more.
    """

    def __init__(
        self, model: Model, masks: Masks, graph: Callable[[], EnumeratedGraph | None]
    ) -> None:
        super().__init__(Position(model.words, model.width, model.seats))
        self.model = self._whole = model
        self._glimpse, self._masks, self._graph = _Glimpse(model), masks, graph

    def read(self, observation: Any, info: Any, seat: int | None) -> None:
        if self.env is not None:
            self._enter(self._whole.state_of(self.env))
            if self.doubts and not self._shows(observation, info, seat):
                raise GameError(
                    "this is not what env shows the player to move; pass the observation that "
                    "env.last() gives now"
                )
            return
        if (
            isinstance(observation, TaggedObservation)
            and observation.signature == self._whole.signature
        ):
            seat = observation.seat if seat is None else seat
            if observation.state is not None:
                self._enter(observation.state)
                if self._shows(observation, info, seat):
                    return
        self._read_alone(observation, info, seat)

    def _enter(self, state: np.ndarray) -> None:
        self.model, self.position.state[:] = self._whole, state
        self._whole.enter(self.position)

    def _key(self, observation: Any, info: Any, seat: int) -> tuple[int, np.ndarray]:
        if self._whole.has_planes:
            self._glimpse.planes[:] = checked_planes(self._whole, observation, self.doubts).ravel()
        legal = self._masks.legal(observation, info, seat)
        return self._whole.observed_key(observation, legal, seat), legal

    def _shows(self, observation: Any, info: Any, seat: int | None) -> bool:
        mover = self.position.mover
        if mover < 0 or seat not in (None, mover):
            return False
        return self._key(observation, info, mover)[0] == self.position.key

    def _states(self, observation: Any, info: Any, seat: int | None) -> list[np.ndarray]:
        """A state for each seat that can be shown this, if the game is small enough to know."""
        graph = self._graph()
        if graph is None:
            return []
        index, nodes = graph.decisions
        seats = range(graph.seats) if seat is None else [seat]
        rows = [index.find(self._key(observation, info, each)[0]) for each in seats]
        return [graph.states[nodes[row]] for row in rows if row != ABSENT]

    def _read_alone(self, observation: Any, info: Any, seat: int | None) -> None:
        if self.doubts and len(states := self._states(observation, info, seat)) == 1:
            self._enter(states[0])
            return
        if seat is None:
            raise GameError(NEEDS_SEAT)
        position, (key, legal) = self.position, self._key(observation, info, seat)
        position.mover, position.count, position.is_paid = seat, len(legal), False
        position.legal[: len(legal)] = legal
        position.key = self._glimpse.known_key = key
        self.model = self._glimpse
