"""Random games of a live environment, with a note of all that `selfplay check` asks about."""

import time
import warnings
from dataclasses import dataclass, field
from random import Random
from typing import Any

import numpy as np
from pettingzoo import AECEnv
from pettingzoo.utils.wrappers import BaseWrapper

from selfplay.games.episode import SEEDS, Episode
from selfplay.games.game import Game
from selfplay.games.readers import action_mask
from selfplay.games.replay import Played


class _Bookkeeper(BaseWrapper):
    """Adds up `rewards` after each move: a second account of what `last` should report."""

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self.env.reset(seed=seed)
        # Whatever is paid before the first move never appears in `rewards`.
        self.paid = [float(self._cumulative_rewards.get(a, 0)) for a in self.possible_agents]

    def last(self, observe: bool = True) -> Any:
        return self.env.last()

    def step(self, action: Any) -> None:
        self.env.step(action)
        for seat, agent in enumerate(self.possible_agents if action is not None else ()):
            self.paid[seat] += float(self.env.rewards.get(agent, 0))


@dataclass
class Sample:
    played: Played
    movers: list[int] = field(default_factory=list)
    mask_places: set[str] = field(default_factory=set)
    pays_midgame: bool = False
    stray: str | None = None  # an agent whose observation was outside its space
    returns: tuple[float, ...] = ()  # by `last`
    paid: tuple[float, ...] = ()  # by `rewards`
    ending: str = "termination"

    @property
    def accounts_agree(self) -> bool:
        return np.allclose(self.returns, self.paid, rtol=1e-5)


def sample_games(game: Game, games: int, seconds: float = np.inf) -> list[Sample]:
    """Fewer, though at least one, if time runs out."""
    episode, random = Episode(game, _Bookkeeper(game.env), copies=False), Random(0)
    deadline = time.process_time() + seconds
    samples = [_sample(episode, random)]
    while len(samples) < games and time.process_time() < deadline:
        samples.append(_sample(episode, random))
    return samples


def _sample(episode: Episode, random: Random) -> Sample:
    playing, position = episode.start(random.randrange(SEEDS)), episode.position
    sample = Sample(Played(episode.seed, episode.moves))
    while playing:
        _note_turn(sample, episode)
        playing = episode.step(position.legal.item(random.randrange(position.count)))
    sample.returns, sample.paid = tuple(episode.scores), tuple(episode.env.paid)
    if any(episode.truncated):
        sample.ending = "the cap" if episode.capped else "truncation"
    return sample


def _note_turn(sample: Sample, episode: Episode) -> None:
    observation, info = episode.views[episode.mover]
    agent = episode.env.possible_agents[episode.mover]
    sample.movers.append(episode.mover)
    sample.pays_midgame |= any(episode.totals())
    holders = {"in the observation": (observation, None), "in info": (None, info)}
    places = (place for place, holder in holders.items() if action_mask(*holder) is not None)
    sample.mask_places.add(next(places, "none, so every action counts as legal"))
    if not _is_in_space(observation, episode.env, agent):
        sample.stray = agent


def _is_in_space(observation: Any, env: AECEnv, agent: str) -> bool:
    with warnings.catch_warnings(action="ignore"):  # a Box warns of what is not yet an array
        return bool(env.observation_space(agent).contains(observation))
