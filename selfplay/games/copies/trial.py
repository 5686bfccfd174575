"""Random games that show whether an environment may be searched, and how to copy it."""

import random
from collections.abc import Callable, Iterator

import numpy as np

from selfplay.errors import GameError
from selfplay.games.checks.playouts import global_generators_restored
from selfplay.games.copies.chance import Trial, evidence_of_chance, trial_games
from selfplay.games.copies.model import CopiedModel, CopyFacts
from selfplay.games.copies.simulation import Copier, LiveSimulation
from selfplay.games.game import DEFAULT_MAX_MOVES, Game
from selfplay.games.live.episode import Episode, without_guards
from selfplay_envs.hiding import find_secret
from selfplay_envs.model import OVER

_HIDING_MOVES, _REPLAYED_HIDING_MOVES = 2000, 400
_SHORTEST_OPENING = 12
_COPIED_GAMES = 10
_REPLAYED_MOVES = 40


@global_generators_restored()
def try_copies(live: Game) -> CopyFacts:
    """Refuse a game that shows chance or hidden state, or of which there cannot be two at once."""
    if not live.numbers_actions:
        raise GameError(
            f'model = "copy" tries actions one by one, and those of {live.name} are continuous or '
            "too many; leave it out"
        )
    if live.description.get("simultaneous"):
        raise _refusal(live, "hides something: its players move at once")
    episode = Episode(live, without_guards(live.env), copies=False)
    trials = trial_games(episode)
    if chance := evidence_of_chance(episode, trials):
        raise _refusal(live, f"has chance: {chance}")
    clones = _goes_on_alike(Copier(live, True), LiveSimulation.clone, trials, None)
    # A replay cannot lose its position, so short games show whether they disturb each other.
    if not (clones or _goes_on_alike(Copier(live, False), _replayed, trials, _REPLAYED_MOVES)):
        raise GameError(
            f'model = "copy" needs several games of {live.name} at once, but they cannot be made, '
            "or disturb each other; give a function that makes one, and keep a game's state on self"
        )
    facts = _facts(live, clones, trials)
    budget = _HIDING_MOVES if clones else _REPLAYED_HIDING_MOVES
    secret = find_secret(CopiedModel(live, facts), _openings(trials), budget)
    if secret and secret.is_proved:
        raise _refusal(live, f"hides something: {secret.evidence}")
    return facts


def _facts(live: Game, clones: bool, trials: list[Trial]) -> CopyFacts:
    returns = np.array([trial.returns for trial in trials])
    adds_up_to_zero = bool(np.allclose(returns.sum(axis=1), 0, atol=1e-6))
    return CopyFacts(
        clones=clones,
        longest=live.max_moves or DEFAULT_MAX_MOVES,
        zero_sum=adds_up_to_zero and not live.sides.is_cooperative,
        pays_midgame=any(np.any(trial.totals[:-1]) for trial in trials),
        greatest_return=float(np.abs(returns).max()) or 1.0,
    )


def _refusal(live: Game, reason: str) -> GameError:
    return GameError(
        f'model = "copy" would let a search see what no player can, since {live.name} {reason}. '
        'Leave it out, or write the rules as a selfplay_envs.Rules, or use "openspiel/NAME"'
    )


def _openings(trials: list[Trial]) -> Iterator[list[int]]:
    """Mostly short ones: early moves cost least, and are where secrets are usually chosen."""
    choices = random.Random(0)
    while True:
        actions = choices.choice(trials).actions
        yield actions[: _SHORTEST_OPENING + int(len(actions) * choices.random() ** 3)]


def _replayed(game: LiveSimulation) -> LiveSimulation:
    again = game.copier.begin(None)
    for move in game.episode.moves:
        again.step(move - game.copier.live.action_ranges[again.mover].start)
    return again


def _goes_on_alike(
    copier: Copier,
    clone: Callable[[LiveSimulation], LiveSimulation],
    trials: list[Trial],
    most_moves: int | None,
) -> bool:
    """Whether copies made in mid-game go on as the original did, and leave it undisturbed."""
    try:
        for trial in trials[:_COPIED_GAMES]:
            length = len(trial.actions[:most_moves])
            original, made, held = copier.begin(None), 0, []
            for stop in (length // 4, 3 * length // 4):
                _follow(original, trial, made, stop)
                made = stop
                held.append((clone(original), stop))
                stray = clone(original)
                stray.step(stray.legal().item(-1))
            for game, start in [(original, made), *held]:
                _follow(game, trial, start, length)
    except Exception:  # a copy that has lost its position may fail in any way
        return False
    return True


def _follow(game: LiveSimulation, trial: Trial, start: int, stop: int) -> None:
    for ply in range(start + 1, stop + 1):
        game.step(trial.actions[ply - 1])
        is_over = ply == len(trial.actions)
        expected = (OVER, game.key) if is_over else (trial.movers[ply], trial.keys[ply])
        if (game.mover, game.key) != expected or game.scores() != trial.totals[ply]:
            raise GameError("the copy has gone another way")
