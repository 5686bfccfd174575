"""What an environment is, and what looks wrong with it, from sample games."""

import math
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from selfplay.games.actions import Composite
from selfplay.games.game import DEFAULT_MAX_MOVES, Game
from selfplay.games.live.audit import OutOfTime, Sample, TimedEpisode, sample_games
from selfplay.games.live.faults import (
    Fault,
    example,
    find_faults,
    only_account,
    pays_alike,
    returns_of,
)
from selfplay.games.live.replay import find_chance
from selfplay.games.mapping.mapper import map_game
from selfplay.games.mapping.refusals import CannotMap, TooLargeToMap
from selfplay.options import Limits
from selfplay.specs.rules_checkup import check_rules
from selfplay_envs.plain.model import RulesModel

DEFAULT_SECONDS = 30

_SAMPLING_SECONDS = 3
_REPLAY_SECONDS = 1
_TRIAL_STATES = 30_000  # unless the user gives a limit, a larger map is not waited for


class Checkup(NamedTuple):
    facts: dict[str, str]
    problems: list[str]


def check_game(game: Game, games: int, limits: Limits, seconds: float | None = None) -> Checkup:
    """Sampling may take half of the time, each replay an eighth, and mapping what is left."""
    began, budget = time.monotonic(), seconds or DEFAULT_SECONDS
    episode = TimedEpisode(game, game.env, budget / 2, "Playing random games")
    samples = sample_games(episode, games, _SAMPLING_SECONDS)
    faults = find_faults(game, samples)
    if not game.has_model and "rewards" not in game.description:
        game = game.read_as(rewards=only_account(samples))
    unseeded = _replay(game, samples, 0, budget / 8)
    other = unseeded if unseeded.chance else _replay(game, samples, 1, budget / 8)

    facts = _declared(game) | _observed(game, samples)
    same = "yes, in these games" if other.games else "unknown: no game was replayed in time"
    facts["deterministic"] = f"no: {other.chance}" if other.chance else same
    facts["speed"] = f"about {unseeded.speed:,.0f} moves a second, live"
    waits = seconds is None and "states" in limits.model_fields_set
    left = math.inf if waits else budget - (time.monotonic() - began)
    facts["can be mapped"] = _mapping(game, limits, faults, left)
    problems = [*(fault.text for fault in faults), *_lesser_problems(samples, unseeded.chance)]
    if game.has_model and isinstance(game.model, RulesModel):
        more_facts, more_problems = check_rules(game, game.model)
        return Checkup(facts | more_facts, problems + more_problems)
    return Checkup(facts, problems)


class _Replays(NamedTuple):
    chance: str | None  # evidence that the games changed
    games: int
    speed: float  # moves a second


def _replay(game: Game, samples: list[Sample], shift: int, seconds: float) -> _Replays:
    """The sample's moves again, with their seeds shifted."""
    episode, found, games = TimedEpisode(game, game.env, seconds, "Replaying them"), None, 0
    with suppress(OutOfTime):
        for sample in samples:
            found = find_chance(episode, sample.played, [sample.played.seed ^ shift])
            games += 1
            if found or episode.elapsed > _REPLAY_SECONDS:
                break
    return _Replays(found, games, episode.all_moves / max(episode.elapsed, 1e-9))


def _each_seat(values: Iterable[object]) -> str:
    return "; ".join(dict.fromkeys(map(str, values)))


def _shares(values: Iterable[object]) -> str:
    counts = Counter(values)
    if len(counts) <= 1:
        return str(next(iter(counts), "none"))
    total = counts.total()
    return ", ".join(f"{value} {count / total:.0%}" for value, count in counts.most_common())


def _declared(game: Game) -> dict[str, str]:
    agents = game.env.possible_agents
    return {
        "agents": ", ".join(f"{agent} (seat {seat})" for seat, agent in enumerate(agents)),
        "actions": _each_seat(
            f"{space}, numbered as {each.count:,}" if isinstance(each, Composite) else space
            for space, each in zip(map(game.env.action_space, agents), game.numberings, strict=True)
        ),
        "observation shape": str(game.description["observation"]),
    }


def _observed(game: Game, samples: list[Sample]) -> dict[str, str]:
    agents = game.env.possible_agents
    lengths = [len(sample.movers) for sample in samples]
    one_sided = np.mean([len(set(sample.movers)) < len(agents) for sample in samples])
    turns = [_order(game, samples)]
    if one_sided:
        turns.append(f"{one_sided:.0%} of games end before all have moved")
    if any(sample.survivor for sample in samples):
        turns.append("one may play on alone")
    sums = _sum_of_returns(returns_of(game, samples))
    return {
        "sample": f"{len(samples)} random game(s)",
        "mask": _each_seat(sorted(set().union(*(sample.mask_places for sample in samples)))),
        "opener": _shares(agents[sample.movers[0]] for sample in samples if sample.movers),
        "turns": "; ".join(turns),
        "length": f"{min(lengths)} to {max(lengths)} moves, {np.mean(lengths):.1f} on average",
        "ends by": _shares(sample.ending for sample in samples),
        "rewards": "also mid-game" if any(s.pays_midgame for s in samples) else "only at the end",
        "zero-sum": "no: all are paid alike, so it is cooperative"
        if pays_alike(game, samples)
        else sums,
    }


def _order(game: Game, samples: list[Sample]) -> str:
    if game.description.get("simultaneous"):
        return "simultaneous, with the moves of a round hidden from each other"
    steps = {(b - a) % game.seats for sample in samples for a, b in pairwise(sample.movers)}
    if 0 in steps:
        return "a player can move twice in a row"
    if game.seats == 2:
        return "alternate"
    return "in rotation" if len(steps) <= 1 else "in an order that varies"


def _sum_of_returns(returns: np.ndarray) -> str:
    if not returns.any():
        return "unknown: every return was 0"
    sums = returns.sum(axis=1)
    if not np.allclose(sums, sums[0], atol=1e-6):
        return f"no: the returns add up to between {sums.min():g} and {sums.max():g}"
    return "yes" if abs(sums[0]) < 1e-6 else f"no, but constant-sum: they add up to {sums[0]:g}"


def _mapping(game: Game, limits: Limits, faults: list[Fault], seconds: float) -> str:
    if game.has_model:
        return "no need: it has a model"
    if any(fault.is_fatal for fault in faults):
        return "not until its problems are mended"
    states = limits.states if "states" in limits.model_fields_set else _TRIAL_STATES
    try:
        arrays = map_game(TimedEpisode(game, game.env, seconds, "Trying to map it"), states)
    except OutOfTime:
        return "not within this check's time (--seconds N gives more)"
    except TooLargeToMap as error:
        return f"not within this check's limit: {error.reason} (--limit states=N tries further)"
    except CannotMap as error:
        return f"no: {error.reason}"
    return f"yes, with {len(arrays['movers']):,} positions; set mapped = true"


def _lesser_problems(samples: list[Sample], unseeded: str | None) -> Iterator[str]:
    """Those that leave a run's figures true, with the first example of each."""
    capped = (s for s in samples if s.ending == "the cap" and len(s.movers) == DEFAULT_MAX_MOVES)
    if endless := next(capped, None):
        yield f"a game had not ended after {DEFAULT_MAX_MOVES:,} moves {example(endless)}"
    if odd := next((sample for sample in samples if sample.stray), None):
        yield f"an observation of {odd.stray} is outside its observation_space {example(odd)}"
    if unseeded:
        yield f"reset(seed=...) does not fix the game, so no run can repeat: {unseeded}"
