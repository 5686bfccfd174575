"""What an environment is, and what looks wrong with it, from sample games."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from selfplay.games.audit import Sample, sample_games
from selfplay.games.episode import Episode, without_guards
from selfplay.games.game import DEFAULT_MAX_MOVES, Game
from selfplay.games.mapping.refusals import CannotMap, TooLargeToMap
from selfplay.games.replay import find_chance
from selfplay.specs.games import GameOptions, adapt_game

_SAMPLING_SECONDS = 3
_REPLAY_SECONDS = 1
_TRIAL_STATES = 30_000  # unless the user gives a limit, a larger map is not waited for


class Checkup(NamedTuple):
    facts: dict[str, str]
    problems: list[str]


def check_game(game: Game, games: int, options: GameOptions) -> Checkup:
    samples = sample_games(game, games, _SAMPLING_SECONDS)
    episode = Episode(game, without_guards(game.env), copies=False)
    unseeded, speed = _replay(episode, samples, 0)
    chance = unseeded or _replay(episode, samples, 1)[0]
    facts = _declared(game) | _observed(game, samples)
    facts["deterministic"] = f"no: {chance}" if chance else "yes, in these games"
    facts["speed"] = f"about {speed:,.0f} moves a second, live"
    facts["can be mapped"] = _mapping(game, options)
    problems = list(_problems(samples))
    if unseeded:
        problems.append(f"reset(seed=...) does not fix the game, so no run can repeat: {unseeded}")
    return Checkup(facts, problems)


def _replay(episode: Episode, samples: list[Sample], shift: int) -> tuple[str | None, float]:
    """Any evidence that the games change when their seeds are shifted, and the moves a second."""
    started, moves = time.process_time(), 0
    for sample in samples:
        found = find_chance(episode, sample.played, [sample.played.seed ^ shift])
        moves += len(sample.played.moves) + len(episode.moves)
        seconds = max(time.process_time() - started, 1e-9)
        if found or seconds > _REPLAY_SECONDS:
            break
    return found, moves / seconds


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
        "actions": _each_seat(map(game.env.action_space, agents)),
        "observation shape": str(game.description["observation"]),
    }


def _observed(game: Game, samples: list[Sample]) -> dict[str, str]:
    agents = game.env.possible_agents
    lengths = [len(sample.movers) for sample in samples]
    doubles = any(one == other for sample in samples for one, other in pairwise(sample.movers))
    one_sided = np.mean([len(set(sample.movers)) < 2 for sample in samples])
    return {
        "sample": f"{len(samples)} random games",
        "mask": _each_seat(sorted(set().union(*(sample.mask_places for sample in samples)))),
        "opener": _shares(agents[sample.movers[0]] for sample in samples if sample.movers),
        "turns": ("a player can move twice in a row" if doubles else "alternate")
        + f"; {one_sided:.0%} of games end before both have moved" * bool(one_sided),
        "length": f"{min(lengths)} to {max(lengths)} moves, {np.mean(lengths):.1f} on average",
        "ends by": _shares(sample.ending for sample in samples),
        "rewards": "also mid-game" if any(s.pays_midgame for s in samples) else "only at the end",
        "zero-sum": _sum_of_returns(np.array([sum(sample.returns) for sample in samples])),
    }


def _sum_of_returns(sums: np.ndarray) -> str:
    if not np.allclose(sums, sums[0], atol=1e-6):
        return f"no: the two returns add up to between {sums.min():g} and {sums.max():g}"
    return "yes" if abs(sums[0]) < 1e-6 else f"no, but constant-sum: they add up to {sums[0]:g}"


def _mapping(game: Game, options: GameOptions) -> str:
    if game.has_model:
        return "no need: it is one of our games, and has a model"
    limits = options.limits
    if "states" not in limits.model_fields_set:
        limits = limits.model_copy(update={"states": _TRIAL_STATES})
    try:
        mapped = adapt_game(game, GameOptions(mapped=True, limits=limits))
    except TooLargeToMap as error:
        return f"not within this check's limit: {error.reason} (--limit states=N tries further)"
    except CannotMap as error:
        return f"no: {error.reason}"
    return f"yes, with {len(mapped.require_graph('check').movers):,} positions; set mapped = true"


def _problems(samples: list[Sample]) -> Iterator[str]:
    """The first example of each kind."""
    found = set()
    for sample in samples:
        for kind, problem in enumerate(_faults(sample)):
            if problem and kind not in found:
                found.add(kind)
                yield f"{problem} (seed {sample.played.seed}, moves {_shortened(sample)})"
    if not any(any(sample.returns) for sample in samples):
        yield "no game paid any reward, so there is nothing to learn from"


def _shortened(sample: Sample) -> str:
    moves = list(map(str, sample.played.moves))
    return f"[{', '.join(moves[:40])}{', ...' * (len(moves) > 40)}]"


def _faults(sample: Sample) -> list[str | None]:
    disagreement = (
        f"last() reports returns of {list(sample.returns)}, but env.rewards add up to "
        f"{list(sample.paid)}: a reward is counted twice or lost, and learners go by last()"
    )
    moves = len(sample.movers)
    early = sample.ending == "truncation" and len(set(sample.movers)) < 2
    endless = sample.ending == "the cap" and moves == DEFAULT_MAX_MOVES
    return [
        None if sample.accounts_agree else disagreement,
        f"a game is truncated after {moves} move(s), before both have moved" if early else None,
        f"a game had not ended after {moves:,} moves" if endless else None,
        sample.stray and f"an observation of {sample.stray} is outside its observation_space",
    ]
