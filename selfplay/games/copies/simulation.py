"""A live game that can be cloned, or else played again from its start."""

import copy
from functools import cached_property
from typing import Any, Self

import numpy as np
from pettingzoo import AECEnv

from selfplay.errors import GameError
from selfplay.games.flat import Flattener
from selfplay.games.game import Game
from selfplay.games.hashing import as_bytes, hashed
from selfplay.games.live.episode import Episode, without_guards
from selfplay_envs.bits import scramble
from selfplay_envs.model import OVER

SEED = 0  # any would do, in a game without chance


class Copier:
    """Begins games. It makes no environment before that, as a saved agent's may not be imported."""

    capacity = 600  # above a network's usual lanes

    def __init__(self, live: Game, can_clone: bool) -> None:
        self.live, self.can_clone = live, can_clone

    @cached_property
    def flattener(self) -> Flattener:
        return Flattener(self.live)

    def new_env(self) -> AECEnv:
        env = self.live.make_env()
        is_only_one = env.unwrapped is self.live.env.unwrapped
        return without_guards(copy.deepcopy(env) if is_only_one else env)

    def begin(self, spare: "LiveSimulation | None") -> "LiveSimulation":
        episode = spare.episode if spare else Episode(self.live, self.new_env())
        return LiveSimulation(self, episode, SEED)


class LiveSimulation:
    """A game under way. Clones share one reader, so each keeps its own copy of what was read."""

    def __init__(self, copier: Copier, episode: Episode, seed: int) -> None:
        self.copier, self.episode = copier, episode
        self.look(episode.start(seed))

    def look(self, playing: bool) -> None:
        position = self.episode.position
        self.mover = position.mover if playing else OVER
        self.key, self.cut_short = position.key, not playing and self.episode.cut_short
        self._legal = position.legal[: position.count if playing else 0].copy()

    def step(self, action: int) -> None:
        if action not in self._legal:
            raise GameError(
                f"in {self.copier.live.name}, the moves {self.episode.moves} did not lead where "
                "they had before, so it has chance or hidden state, and can only be played live"
            )
        self.look(self.episode.step(action))

    def clone(self) -> Self:
        twin = copy.copy(self)
        twin.episode = self.episode.clone()
        return twin

    def legal(self) -> np.ndarray:
        return self._legal

    def odds(self) -> list[float]:
        raise NotImplementedError

    def scores(self) -> tuple[float, ...]:
        return self.episode.totals()

    def observation(self, seat: int) -> Any:
        episode = self.episode
        if self.mover in (seat, OVER) or episode.finished[seat]:
            return episode.views[seat][0]
        return episode.env.observe(episode.env.possible_agents[seat])

    def planes(self, seat: int) -> np.ndarray:
        return self.copier.flattener.flatten(self.observation(seat), seat)

    def keys(self) -> list[int]:
        """The mover's is its key in the live game. Nothing is hidden, so the others know that."""
        seats = self.copier.live.every_seat
        if self.mover == OVER:
            return [
                hashed(as_bytes([seat, self.observation(seat), self.scores()])) for seat in seats
            ]
        return [self.key ^ (0 if seat == self.mover else scramble(seat)) for seat in seats]
