"""The live games of an arena's lanes, which are started and stepped a batch at a time."""

from collections.abc import Sequence
from typing import Any

from selfplay.games.game import Game
from selfplay.games.live.episode import Episode
from selfplay.games.live.following import new_episode


class Episodes:
    """An `Episode` for each lane. After a call, `playing` says whether a lane's game goes on."""

    def __init__(self, game: Game, lanes: int) -> None:
        self._episodes = [new_episode(game, env) for env in game.envs(lanes)]

    def __len__(self) -> int:
        return len(self._episodes)

    def __getitem__(self, lane: int) -> Episode:
        return self._episodes[lane]

    def start(self, lanes: Sequence[int], seeds: Sequence[int]) -> None:
        for lane, seed in zip(lanes, seeds, strict=True):
            self._episodes[lane].start(seed)

    def step(self, lanes: Sequence[int], actions: Sequence[Any]) -> None:
        for lane, action in zip(lanes, actions, strict=True):
            self._episodes[lane].step(action)

    def cut(self, lanes: Sequence[int]) -> None:
        for lane in lanes:
            self._episodes[lane].cut()
