"""What `selfplay check` says that a game is, and what looks wrong with it."""

import math
import time
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice, pairwise
from typing import Any, NamedTuple

import numpy as np

from selfplay.errors import GameError
from selfplay.games.actions import Composite
from selfplay.games.checks.faults import Fault, Inspected, find_faults
from selfplay.games.checks.first_look import enough_games, read_by, vetted
from selfplay.games.checks.partners import SideCheck, state_sides
from selfplay.games.checks.playouts import playouts
from selfplay.games.checks.watched import OutOfTime, WatchedEpisode
from selfplay.games.copies.mapping import CannotMap, TooLargeToMap, map_game
from selfplay.games.game import DEFAULT_MAX_MOVES, Game
from selfplay.games.live.advice import shimmy_advice
from selfplay.games.live.description import observation_shape
from selfplay.games.live.episode import Episode
from selfplay.games.live.replay import find_chance
from selfplay.games.live.rounds import moves_at_once
from selfplay.games.plain import plain_values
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


class _Checked(Inspected):
    """It also tests each observation against its space, which is too slow for a first look."""

    stray: Any = None  # an agent whose observation was outside its space

    def play(self, episode: Episode, action: Any) -> bool:
        agent = episode.env.possible_agents[episode.mover]
        space, observation = episode.env.observation_space(agent), episode.views[episode.mover][0]
        if not (space.contains(observation) or space.contains(plain_values(observation))):
            self.stray = agent
        return super().play(episode, action)


def check_game(game: Game, games: int, limits: Limits, seconds: float | None = None) -> Checkup:
    """It starts with the first look that a run takes, so the two read the game alike.

    Only `seconds` can stop that look. Further games, replays and mapping share the time left.
    """
    warnings.filterwarnings("ignore", ".*Casting input x")  # a Box warns of what is no array
    deadline = time.monotonic() + (seconds or DEFAULT_SECONDS)
    episode = WatchedEpisode(game, game.env, "Playing random games", seconds or math.inf)
    stream = playouts(episode, _Checked)
    try:
        sample = enough_games(game, stream)
    except OutOfTime:
        unchecked = f"its first random games took over {seconds} s; give more --seconds, or none"
        return Checkup(_declared(game), [unchecked])
    looked = vetted(game) if game.has_model else read_by(game, sample)
    episode.seconds = min(episode.seconds, _SAMPLING_SECONDS)
    with suppress(OutOfTime):
        for playout in islice(stream, max(0, games - len(sample))):
            sample.append(playout)
    faults = find_faults(game, sample)
    facts = _declared(game) | {"sides": state_sides(looked)} | _observed(looked, sample)

    game = game if game.has_model else game.read_as(rewards=looked.description.get("rewards"))
    unseeded = _replay(game, sample, 0, (deadline - time.monotonic()) / 3)
    other = unseeded
    if not unseeded.chance:
        other = _replay(game, sample, 1, (deadline - time.monotonic()) / 2)
    same = "yes, in these games" if other.games else "unknown: no game was replayed in time"
    facts["deterministic"] = f"no: {other.chance}" if other.chance else same
    facts["speed"] = f"about {unseeded.speed or episode.speed:,.0f} moves a second, live"
    waits = seconds is None and limits.states is not None
    left = math.inf if waits else deadline - time.monotonic()
    facts["can be mapped"] = _mapping(game, limits, faults, left)
    problems = [fault.text for fault in faults]
    problems += _other_problems(looked, sample, unseeded.chance)
    if problems and (advice := shimmy_advice(game.env)):
        problems.append(advice)
    if game.has_model and isinstance(game.model, RulesModel):
        more_facts, more_problems = check_rules(game, game.model)
        return Checkup(facts | more_facts, problems + more_problems)
    return Checkup(facts, problems)


class _Replays(NamedTuple):
    chance: str | None  # evidence that the games changed
    games: int
    speed: float  # moves a second


def _replay(game: Game, sample: Sequence[Inspected], shift: int, seconds: float) -> _Replays:
    """The sample's moves again, with their seeds shifted."""
    episode, found, games = WatchedEpisode(game, game.env, "Replaying them", seconds), None, 0
    with suppress(OutOfTime):
        for playout in sample:
            found = find_chance(episode, playout.moves, playout.seed, playout.seed ^ shift)
            games += 1
            if found or episode.elapsed > _REPLAY_SECONDS:
                break
    return _Replays(found, games, episode.speed)


def _shares(values: Iterable[object]) -> str:
    counts = Counter(values)
    if len(counts) <= 1:
        return str(next(iter(counts), "none"))
    total = counts.total()
    return ", ".join(f"{value} {count / total:.0%}" for value, count in counts.most_common())


def _by_role(agents: Sequence[Any], values: Iterable[object]) -> str:
    """One value if every agent has it, or else each with the agents that have it."""
    holders = defaultdict(list)
    for agent, value in zip(agents, values, strict=True):
        holders[" ".join(str(value).split())[:200]].append(str(agent))
    if len(holders) == 1:
        return next(iter(holders))
    return "; ".join(f"{', '.join(names)}: {value}" for value, names in holders.items())


def _declared(game: Game) -> dict[str, str]:
    env = game.env
    agents = env.possible_agents
    actions = (
        f"{space}, numbered as {each.count:,}" if isinstance(each, Composite) else space
        for space, each in zip(map(env.action_space, agents), game.numberings, strict=True)
    )
    return {
        "agents": ", ".join(f"{agent} (seat {seat})" for seat, agent in enumerate(agents)),
        "actions": _by_role(agents, actions),
        "observation shape": _by_role(agents, (observation_shape(env, agent) for agent in agents)),
    }


def _ending(playout: Inspected) -> str:
    if playout.capped:
        return "the cap"
    return "truncation" if playout.cut_short else "termination"


def _observed(game: Game, sample: Sequence[Inspected]) -> dict[str, str]:
    agents = game.env.possible_agents
    lengths = [len(playout.movers) for playout in sample]
    one_sided = np.mean([len(set(playout.movers)) < len(agents) for playout in sample])
    turns = [_order(game, sample)]
    if one_sided:
        turns.append(f"{one_sided:.0%} of games end before all have moved")
    if any(playout.survivor is not None for playout in sample):
        turns.append("one may play on alone")
    length = f"{min(lengths)} to {max(lengths)} moves, {np.mean(lengths):.1f} on average"
    if moves_at_once(game.env):
        length += f", in {np.mean([playout.steps for playout in sample]):.1f} steps"
    pays_midgame = any(playout.pays_midgame for playout in sample)
    sums = _sum_of_returns(np.array([playout.returns for playout in sample]))
    return {
        "sample": f"{len(sample)} random game(s)",
        "mask": "; ".join(sorted(set().union(*(playout.mask_places for playout in sample)))),
        "opener": _shares(agents[playout.movers[0]] for playout in sample if playout.movers),
        "turns": "; ".join(turns),
        "length": length,
        "ends by": _shares(map(_ending, sample)),
        "rewards": "also mid-game" if pays_midgame else "only at the end",
        "zero-sum": "no: it is cooperative" if game.sides.is_cooperative else sums,
    }


def _order(game: Game, sample: Sequence[Inspected]) -> str:
    if game.description.get("simultaneous"):
        return "simultaneous, with the moves of a round hidden from each other"
    steps = {(b - a) % game.seats for playout in sample for a, b in pairwise(playout.movers)}
    if game.seats == 1:
        return "all are one player's"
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
    states = limits.states or _TRIAL_STATES
    try:
        arrays = map_game(WatchedEpisode(game, game.env, "Trying to map it", seconds), states)
    except OutOfTime:
        return "not within this check's time (--seconds N gives more)"
    except TooLargeToMap as error:
        return f"not within this check's limit: {error.reason} (--limit states=N tries further)"
    except CannotMap as error:
        return f"no: {error.reason}"
    return f"yes, with {len(arrays['movers']):,} positions; set mapped = true"


def _other_problems(game: Game, sample: Sequence[_Checked], unseeded: str | None) -> Iterator[str]:
    """Those that the first look does not seek, with the first example of each."""
    capped = next((playout for playout in sample if playout.capped and playout.is_paid), None)
    if capped and game.max_moves is None:
        yield f"a game had not ended after {DEFAULT_MAX_MOVES:,} steps {capped.example}"
    if odd := next((playout for playout in sample if playout.stray is not None), None):
        yield f"an observation of {odd.stray} is outside its observation_space {odd.example}"
    if unseeded:
        yield f"reset(seed=...) does not fix the game, so no run can repeat: {unseeded}"
    side_check = SideCheck(game)
    try:
        for playout in sample:
            if not playout.capped:
                side_check.see(playout.returns)
    except GameError as error:
        yield str(error)
