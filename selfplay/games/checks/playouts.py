"""Random games, from which every check and every finding is drawn.

They are seeded and counted, never timed, so that they are the same on any machine.
"""

import math
import random
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any, TypeVar

import numpy as np

from selfplay.games.actions import Unnumbered
from selfplay.games.game import Game
from selfplay.games.live.episode import SEEDS, Episode
from selfplay.games.live.following import new_episode
from selfplay_envs.model import CHANCE, OVER, Model


class ModelEpisode:
    """Plays a game by its model, with the part of `Episode` that a playout uses."""

    capped = False

    def __init__(self, model: Model) -> None:
        self._model, self.position = model, model.position()

    def start(self, seed: int) -> bool:
        self.seed, self._moves, self._chance = seed, 0, random.Random(seed)
        self._model.begin(self.position)
        return self._deal()

    def step(self, action: int) -> bool:
        position = self.position
        self._model.play(position, int(position.legal[: position.count].searchsorted(action)))
        self._moves += 1
        return self._deal()

    @property
    def steps(self) -> int:
        return math.ceil(self._moves / self._model.moves_per_step)

    def _deal(self) -> bool:
        model, position = self._model, self.position
        while position.mover == CHANCE:
            outcomes, point = position.legal[: position.count], self._chance.random()
            model.play(position, model.deal(position.state, outcomes, position.odds, point))
        return position.mover != OVER

    @property
    def cut_short(self) -> bool:
        return self._model.is_cut_short(self.position.state)

    def departed(self) -> list[int]:
        return []

    def totals(self) -> tuple[float, ...]:
        return tuple(self.position.returns().tolist())


class Playout:
    """The record of one random game. A subclass may record more."""

    returns: tuple[float, ...]  # [seat]
    steps: int
    cut_short: bool
    capped: bool  # it was cut short by our cap, and not by the game

    def __init__(self, episode: Any) -> None:
        self.seed: int = episode.seed
        self.actions: list[Any] = []  # [move], counted from 0, or else tuples of parts
        self.movers: list[int] = []  # [move]
        self.keys: list[int] = []  # [move]: what the mover knew
        self.choices: list[int] = []  # [move]: how many legal actions the mover had
        self.payments: list[np.ndarray] = []  # [seat], for each move that paid anything
        self.exits: dict[int, tuple[float, ...]] = {}  # a seat that left early -> the totals then
        self.pays_midgame = False
        self.returns = self._totals(episode)

    def _totals(self, episode: Any) -> tuple[float, ...]:
        return episode.totals()

    def play(self, episode: Any, action: Any) -> bool:
        position = episode.position
        self.actions.append(action)
        self.movers.append(position.mover)
        self.keys.append(position.key)
        self.choices.append(position.count)
        playing = episode.step(action)
        before, self.returns = self.returns, self._totals(episode)
        if self.returns != before:
            self.payments.append(np.subtract(self.returns, before))
            self.pays_midgame |= playing
        for seat in episode.departed() if playing else ():
            self.exits.setdefault(seat, self.returns)
        return playing

    def finish(self, episode: Any) -> None:
        self.steps, self.cut_short, self.capped = episode.steps, episode.cut_short, episode.capped


P = TypeVar("P", bound=Playout)


def random_action(episode: Episode | ModelEpisode, choices: random.Random) -> Any:
    position = episode.position
    numbering = episode.game.numberings[position.mover] if isinstance(episode, Episode) else None
    if isinstance(episode, Episode) and isinstance(numbering, Unnumbered):
        return numbering.sample(*episode.views[position.mover], choices.random)
    return position.legal.item(choices.randrange(position.count))


def playouts(
    episode: Episode | ModelEpisode,
    record: Callable[[Any], P] = Playout,  # type: ignore[assignment]
    *,
    seeds: Iterable[int] | None = None,
    same_choices: bool = False,
) -> Iterator[P]:
    """One game for each of the `seeds`, or games without end.

    With `same_choices`, the seats choose alike in every game, so that only chance can vary them.
    """
    choices = random.Random(0)
    for seed in (choices.randrange(SEEDS) for _ in count()) if seeds is None else seeds:
        if same_choices:
            choices.seed(0)
        playing = episode.start(seed)
        playout = record(episode)
        while playing:
            playing = playout.play(episode, random_action(episode, choices))
        playout.finish(episode)
        yield playout


def limited(games: Iterable[P], most_games: int, moves: int, fewest_games: int = 1) -> Iterator[P]:
    """Whole games, until there are `most_games` or so many moves have been made."""
    for number, playout in enumerate(games, 1):
        yield playout
        moves -= len(playout.actions)
        if number >= most_games or (moves <= 0 and number >= fewest_games):
            return


def episode_for(game: Game) -> Episode | ModelEpisode:
    """The quickest way to play the game."""
    return ModelEpisode(game.model) if game.has_model else new_episode(game, game.env)


@contextmanager
def global_generators_restored() -> Iterator[None]:
    """So that trying an environment out does not change what the user's script draws next."""
    states = random.getstate(), np.random.get_state()
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])
