"""Random games of a live environment, with a note of all that may be wrong with them."""

import math
import time
import warnings
from dataclasses import dataclass, field
from random import Random
from typing import Any

import numpy as np
from pettingzoo import AECEnv

from selfplay.games.game import Game
from selfplay.games.hashing import as_bytes
from selfplay.games.live.episode import SEEDS, Episode, without_guards
from selfplay.games.live.replay import Played
from selfplay.games.masks import suggest_mask
from selfplay.games.plain import plain_values
from selfplay.games.readers import action_mask
from selfplay.terminal import note

NO_MASK = "none, so every action counts as legal"
UNFINISHED = "the time limit"

_PROGRESS_SECONDS = 3


class OutOfTime(Exception):
    pass


class TimedEpisode(Episode):
    """It raises OutOfTime after `seconds`. With an `activity`, it tells of slow progress."""

    def __init__(self, game: Game, env: AECEnv, seconds: float, activity: str = "") -> None:
        super().__init__(game, without_guards(env), copies=False)
        self.seconds, self.all_moves, self._activity = seconds, 0, activity
        self._began, self._next_note = time.monotonic(), float(_PROGRESS_SECONDS)

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._began

    def step(self, action: int) -> bool:
        elapsed = self.elapsed
        if elapsed > self.seconds:
            raise OutOfTime
        if self._activity and elapsed > self._next_note:
            note(f"{self._activity}: {self.all_moves:,} moves in {elapsed:.0f} s")
            self._next_note = elapsed + _PROGRESS_SECONDS
        self.all_moves += 1
        return super().step(action)


@dataclass
class Sample:
    played: Played
    movers: list[int] = field(default_factory=list)
    mask_places: set[str] = field(default_factory=set)
    likely_mask: str | None = None
    ambiguous_mask: bool = False
    has_choice: bool = False  # some turn had more than one legal action
    pays_midgame: bool = False
    payments: list[tuple[float, ...]] = field(default_factory=list)  # by each move that paid
    stray: str | None = None  # an agent whose observation was outside its space
    survivor: str | None = None  # an agent that played on alone
    lost_already: bool = False  # the move that left it alone paid a winner and a loser
    forfeited: bool = False  # the last move looks like an illegal one, punished
    vanished: bool = False  # an agent left without its last turn
    told: tuple[float, ...] = ()  # by `last`
    paid: tuple[float, ...] = ()  # by `rewards`
    ending: str = "termination"

    @property
    def accounts_agree(self) -> bool:
        return np.allclose(self.told, self.paid, rtol=1e-5)


def sample_games(episode: TimedEpisode, games: int, seconds: float = math.inf) -> list[Sample]:
    """Fewer after `seconds`. The first may go on to the episode's limit, and be unfinished."""
    random = Random(0)
    samples = [_sample(episode, random)]
    episode.seconds = min(episode.seconds, seconds)
    while len(samples) < games and episode.elapsed < episode.seconds:
        if (sample := _sample(episode, random)).ending != UNFINISHED:
            samples.append(sample)
        if episode.capped and episode.game.max_moves is None:
            break
    return samples


def _sample(episode: TimedEpisode, random: Random) -> Sample:
    playing, position = episode.start(random.randrange(SEEDS)), episode.position
    sample = Sample(Played(episode.seed, episode.moves))
    in_rounds = episode.game.description.get("simultaneous")  # its last mover is not to blame
    try:
        while playing:
            _note_turn(sample, episode)
            mover, before = episode.mover, episode.paid.copy()
            may_forfeit = NO_MASK in sample.mask_places and not in_rounds
            seen = as_bytes(episode.views[mover][0]) if may_forfeit else None
            playing = episode.step(position.legal.item(random.randrange(position.count)))
            gains = np.subtract(episode.paid, before)
            if gains.any():
                sample.payments.append(tuple(gains.tolist()))
            if playing:
                _note_survivor(sample, episode, gains)
            elif seen is not None and gains[mover] < 0 and not episode.capped:
                unmoved = seen == as_bytes(episode.views[mover][0])
                sample.forfeited = unmoved or np.count_nonzero(gains) == 1
    except OutOfTime:
        sample.ending = UNFINISHED
    else:
        sample.vanished = not episode.capped and not all(episode.finished)
        if any(episode.truncated):
            sample.ending = "the cap" if episode.capped else "truncation"
    sample.told, sample.paid = episode.totals_told(), tuple(episode.paid)
    return sample


def _note_turn(sample: Sample, episode: Episode) -> None:
    observation, info = episode.views[episode.mover]
    agent = episode.env.possible_agents[episode.mover]
    place = _mask_place(observation, info, episode.game.description.get("mask"))
    if place == NO_MASK and not sample.movers:
        sample.likely_mask = suggest_mask(observation, info, episode.env)
    sample.mask_places.add(place)
    sample.ambiguous_mask |= episode.masks.is_ambiguous(observation, info, episode.mover)
    sample.has_choice |= episode.position.count > 1
    sample.movers.append(episode.mover)
    sample.pays_midgame |= any(episode.told + episode.paid)
    if not _is_in_space(observation, episode.env, agent):
        sample.stray = agent


def _mask_place(observation: Any, info: Any, name: str | None) -> str:
    if name:
        return f"from {name}"
    holders = {"in the observation": (observation, None), "in info": (None, info)}
    places = (place for place, holder in holders.items() if action_mask(*holder) is not None)
    return next(places, NO_MASK)


def _note_survivor(sample: Sample, episode: Episode, gains: np.ndarray) -> None:
    if sample.survivor is None and episode.is_alone():
        sample.survivor = episode.env.possible_agents[episode.mover]
        sample.lost_already = bool(gains.min() < 0 < gains.max())


def _is_in_space(observation: Any, env: AECEnv, agent: str) -> bool:
    space = env.observation_space(agent)
    with warnings.catch_warnings(action="ignore"):  # a Box warns of what is not yet an array
        return bool(space.contains(observation) or space.contains(plain_values(observation)))
