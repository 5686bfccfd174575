"""Someone else's environment, with a map for its model."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from random import Random
from typing import Any

import numpy as np
from pettingzoo import AECEnv

from selfplay.errors import GameError
from selfplay.games.episode import SEEDS, Episode
from selfplay.games.game import Description, Game
from selfplay.games.hashing import NEEDS_SEAT, HashingReader
from selfplay.games.index import ABSENT
from selfplay.games.live import keyed_alike
from selfplay.games.mapping.explorer import nearly
from selfplay.games.mapping.graph import MappedGraph
from selfplay.games.masks import Masks
from selfplay.games.readers import Reader
from selfplay.options import Limits
from selfplay_envs.rules import OVER

_CONFIRMED_MOVES = 300


class MappedGame(Game):
    rules: MappedGraph

    def __init__(
        self,
        description: Description,
        graph: MappedGraph,
        make_env: Callable[..., AECEnv],
        limits: Limits,
    ) -> None:
        description = description | {"kind": "mapped", "map": graph.fingerprint}
        super().__init__(description, graph, make_env, limits)
        self.max_moves = graph.longest

    @cached_property
    def graph(self) -> MappedGraph:
        return self.rules

    def reader(self) -> Reader:
        return MappedReader(self)

    def export(self) -> dict[str, np.ndarray]:
        return self.rules.arrays

    def is_same(self, other: Game) -> bool:
        if other.has_model and self.description["map"] != other.description.get("map"):
            return False
        return keyed_alike(self.description, other.description)

    def confirm(self) -> None:
        """Play a few random games in the environment, and raise if one leaves the map."""
        episode, random, moves = MappedEpisode(self, self.env, copies=False), Random(0), 0
        position = episode.position
        while moves < _CONFIRMED_MOVES:
            playing = episode.start(random.randrange(SEEDS))
            while playing:
                playing = episode.step(position.legal.item(random.randrange(position.count)))
                moves += 1


class MappedReader(HashingReader):
    """Finds a node by its key. An observation does not say what the scores are."""

    def __init__(self, game: MappedGame) -> None:
        masks = Masks(game.description, game.action_ranges)
        super().__init__(game.rules, masks, False, self._only_seat)
        self._index, self._nodes = game.rules.decisions

    def read(self, observation: Any, info: Any, seat: int | None) -> None:
        super().read(observation, info, seat)
        row = self._index.find(self.position.key)
        if row == ABSENT:
            raise GameError(
                "the map of the game has no such observation for the player to move: it is the "
                "other player's, the game is over, or the environment differs from the one mapped"
            )
        self.position.state[0] = self._nodes[row]
        self.rules.enter(self.position)

    def _only_seat(self, observation: Any, info: Any) -> int:
        seats = []
        for seat in range(self.masks.seats):
            with suppress(GameError):  # the mask may fit only another seat's actions
                key = self.key(observation, self.masks.legal(observation, info, seat), seat)
                if self._index.find(key) != ABSENT:
                    seats.append(seat)
        if len(seats) > 1:
            raise GameError(NEEDS_SEAT)
        return max(seats, default=0)


class MappedEpisode(Episode):
    """Follows the map beside the live game, so that players see what the compiled engine shows."""

    game: MappedGame

    def start(self, seed: int) -> bool:
        self._state = np.zeros(1, np.int64)
        return self._compare(super().start(seed))

    def step(self, action: int) -> bool:
        self.game.rules.advance(self._state, action, self._state)
        return self._compare(super().step(action))

    def _compare(self, playing: bool) -> bool:
        graph, position = self.game.rules, self.position
        shown = (position.mover, position.key) if playing else (OVER, 0)
        position.state[0] = self._state[0]
        graph.enter(position)
        agrees = shown == (position.mover, position.key) and not self.capped
        for seat in (self.mover,) if playing else range(len(self.scores)):
            agrees &= nearly(self.scores[seat], position.score(seat), graph.greatest_return)
            self.scores[seat] = position.score(seat)
        if not agrees:
            raise self._failure(
                GameError(
                    "the game has left its map, so it has changed, hides state or has chance; "
                    "figures from this map cannot be trusted"
                )
            )
        return playing
