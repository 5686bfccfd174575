"""Random games that show whether an environment may be searched, and how to copy it."""

import pickle
import random
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from selfplay.errors import GameError
from selfplay.games.copies.model import CopiedModel, Findings
from selfplay.games.copies.simulation import SEED, Copier, LiveSimulation
from selfplay.games.game import DEFAULT_MAX_MOVES, Game
from selfplay.games.live.episode import Episode, without_guards
from selfplay.games.live.preflight import global_luck_restored
from selfplay.games.live.replay import Played, Sight, course, find_chance
from selfplay_envs.hiding import find_secret
from selfplay_envs.model import OVER

# Work is counted in moves, so that no finding depends on the clock.
_GAMES = 100
_MOVES = 600
_HIDING_MOVES, _REPLAYED_HIDING_MOVES = 2000, 400
_SHORTEST_OPENING = 12
_REPLAYED_MOVES = 40
_GENERATORS = (random.Random, np.random.Generator, np.random.RandomState)


class _Sample(NamedTuple):
    actions: list[int]  # counted from 0
    played: Played
    sights: list[Sight]


@global_luck_restored()
def try_copies(live: Game) -> Findings:
    """It refuses a game that shows chance or hidden state, or that cannot be had twice."""
    if live.description.get("simultaneous"):
        raise _refusal(live, "hides something: its players move at once")
    episode, choices = Episode(live, without_guards(live.env), copies=False), random.Random(0)
    samples = list(_sample_games(episode, choices))
    for seed, sample in enumerate(samples, SEED + 1):
        if chance := find_chance(episode, sample.played, [seed]):
            raise _refusal(live, f"has chance: {chance}")
    clones = _goes_on_alike(Copier(live, True), LiveSimulation.clone, samples)
    # A replay cannot lose its position, so short games show whether they disturb each other.
    short = [sample._replace(actions=sample.actions[:_REPLAYED_MOVES]) for sample in samples]
    if not (clones or _goes_on_alike(Copier(live, False), _replayed, short)):
        raise GameError(
            f'model = "copy" needs several games of {live.name} at once, but they cannot be made, '
            "or disturb each other; give a function that makes one, and keep a game's state on self"
        )
    findings = _findings(live, clones, [sight for sample in samples for sight in sample.sights])
    budget = _HIDING_MOVES if clones else _REPLAYED_HIDING_MOVES
    secret = find_secret(CopiedModel(live, findings), _openings(samples, choices), budget)
    if secret and secret.is_proved:
        raise _refusal(live, f"hides something: {secret.evidence}")
    return findings


def _findings(live: Game, clones: bool, sights: list[Sight]) -> Findings:
    returns = np.array([sight.totals for sight in sights if sight.mover is None])
    return Findings(
        clones=clones,
        longest=live.max_moves or DEFAULT_MAX_MOVES,
        zero_sum=bool(np.allclose(returns.sum(axis=1), 0, atol=1e-6)) and not live.paid_alike,
        pays_midgame=any(any(sight.totals) for sight in sights if sight.mover is not None),
        greatest_return=float(np.abs(returns).max()) or 1.0,
    )


def _refusal(live: Game, reason: str) -> GameError:
    return GameError(
        f'model = "copy" would let a search see what no player can, since {live.name} {reason}. '
        'Leave it out, or write the rules as a selfplay_envs.Rules, or use "openspiel/NAME"'
    )


def _dice(env: Any) -> bytes:
    """The state of each random generator in plain sight."""
    layers = [env]
    while "env" in vars(layers[-1]):
        layers.append(layers[-1].env)
    own = [part for each in layers for part in vars(each).values() if isinstance(part, _GENERATORS)]
    return pickle.dumps([random.getstate(), np.random.get_state(), own])


def _sample_games(episode: Episode, choices: random.Random) -> Iterator[_Sample]:
    position, moves = episode.position, 0
    for _ in range(_GAMES):
        playing, actions = episode.start(SEED), []
        dice = _dice(episode.env)
        while playing:
            actions.append(position.legal.item(choices.randrange(position.count)))
            playing = episode.step(actions[-1])
        if _dice(episode.env) != dice:  # this finds chance that seldom changes anything
            raise _refusal(episode.game, "has chance: it draws random numbers during a game")
        played = Played(SEED, episode.moves)
        sights = course(episode, played)
        if len(sights) <= len(actions) or sights[-1].mover is not None:
            raise _refusal(episode.game, "has chance: the same seed and moves end differently")
        yield _Sample(actions, played, sights)
        if (moves := moves + len(actions)) >= _MOVES:
            return


def _openings(samples: list[_Sample], choices: random.Random) -> Iterator[list[int]]:
    """Mostly short ones: early moves cost least, and are where secrets are usually chosen."""
    while True:
        actions = choices.choice(samples).actions
        yield actions[: _SHORTEST_OPENING + int(len(actions) * choices.random() ** 3)]


def _replayed(game: LiveSimulation) -> LiveSimulation:
    again = game.copier.begin(None)
    for move in game.episode.moves:
        again.step(move - game.copier.live.action_ranges[again.mover].start)
    return again


def _goes_on_alike(
    copier: Copier, clone: Callable[[LiveSimulation], LiveSimulation], samples: list[_Sample]
) -> bool:
    """Whether copies made in mid-game take the original's course, and leave it undisturbed."""
    try:
        for sample in samples[:10]:
            length = len(sample.actions)
            original, made, held = copier.begin(None), 0, []
            for stop in (length // 4, 3 * length // 4):
                _follow(original, sample, made, stop)
                made = stop
                held.append((clone(original), stop))
                stray = clone(original)
                stray.step(stray.legal().item(-1))
            for game, start in [(original, made), *held]:
                _follow(game, sample, start, length)
    except Exception:  # a copy that has lost its position may fail in any way
        return False
    return True


def _follow(game: LiveSimulation, sample: _Sample, start: int, stop: int) -> None:
    for made in range(start, stop):
        game.step(sample.actions[made])
        seen = (None, 0) if game.mover == OVER else (game.mover, game.key)
        if (*seen, game.scores()) != sample.sights[made + 1]:
            raise GameError("it has taken another course")
