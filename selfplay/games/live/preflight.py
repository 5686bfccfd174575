"""A short look at a live environment, before any figure depends on it."""

import random
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np

from selfplay.errors import GameError
from selfplay.games.game import Game
from selfplay.games.live.advice import END_FOR_ALL
from selfplay.games.live.audit import OutOfTime, Sample, TimedEpisode, sample_games
from selfplay.games.live.episode import SEEDS
from selfplay.games.live.faults import find_faults, only_account, pays_alike
from selfplay.games.masks import attribute_of
from selfplay.games.readers import action_mask
from selfplay.terminal import note

UNNAMED = "none"  # as a value of `mask`: use no mask but an `action_mask`

_USUAL_METHOD = "action_masks"  # Stable-Baselines3's
_GAMES = 30
_SECONDS = 1
_FIRST_GAME_SECONDS = 2
_UNPAID_SECONDS = 4


@contextmanager
def global_luck_restored() -> Iterator[None]:
    """So that trying an environment out does not change what the user's script draws next."""
    states = random.getstate(), np.random.get_state()
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])


@contextmanager
def _trial(game: Game, seconds: float = _FIRST_GAME_SECONDS) -> Iterator[TimedEpisode]:
    """In an environment of its own, so that it leaves no mark."""
    shared = game.env
    with global_luck_restored():
        env = game.make_env()
        try:
            yield TimedEpisode(game, env, seconds)
        finally:
            if env.unwrapped is not shared.unwrapped:
                env.close()


def with_mask(game: Game, name: str | None) -> Game:
    """With the mask that is named, or else `action_masks()` if there is no `action_mask`."""
    game = game.read_as(mask=None, mask_lists=None)
    if name is None and callable(attribute_of(game.env, _USUAL_METHOD)):
        with _trial(game) as episode:
            if episode.start(0) and action_mask(*episode.views[episode.mover]) is None:
                name = _USUAL_METHOD
    if name in (None, UNNAMED):
        return game
    game = game.read_as(mask=name)
    with _trial(game) as episode:
        return game.read_as(mask_lists=_lists_actions(episode))


def _lists_actions(episode: TimedEpisode) -> bool:
    """While it could be either, it is read as a mask, whose one action the list has too."""
    choices, position, game = random.Random(0), episode.position, episode.game
    with suppress(OutOfTime):
        for _ in range(_GAMES):
            playing = episode.start(choices.randrange(SEEDS))
            while playing:
                given = episode.masks.named(*episode.views[episode.mover])
                if (found := episode.masks.is_list(given, episode.mover)) is not None:
                    return found
                playing = episode.step(position.legal.item(0))
    # No game's mask leaves one action at every turn, but a composite one's may be a small grid.
    return "action_spaces" not in game.description


def _look(game: Game) -> list[Sample]:
    with _trial(game) as episode:
        samples = sample_games(episode, _GAMES, _SECONDS)
    is_silent = not any(sample.payments or any(sample.told) for sample in samples)
    if is_silent and len(samples) < _GAMES and samples[0].ending in ("termination", "truncation"):
        # On a busy machine, a few games of Hanabi may show nothing of how it pays.
        with _trial(game, _UNPAID_SECONDS) as episode:
            return sample_games(episode, _GAMES)
    return samples


def vetted(game: Game) -> Game:
    """The game with the account of rewards that pays. One whose figures would mislead is refused.

    It is looked at once. The findings go into the description, which workers and agents get.
    """
    if game.has_model or game.is_vetted:
        return game
    samples = _look(game)
    faults = find_faults(game, samples)
    if fatal := [fault.text for fault in faults if fault.is_fatal]:
        raise GameError("\n".join(f"in {game.name}, {text}" for text in fatal))
    for fault in faults:
        note(f"In {game.name}, {fault.text}.")
    if all(sample.survivor for sample in samples):
        note(f"In {game.name}, one agent always plays on alone. If it should not: {END_FOR_ALL}.")
    game = game.read_as(rewards=game.description.get("rewards") or only_account(samples))
    if pays_alike(game, samples):
        game = game.read_as(paid_alike=True)
    game.is_vetted = True
    return game


def resumed(game: Game) -> Game:
    """A run goes on as it began, so what would now be mended or refused is only told."""
    told = game.read_as(rewards=game.description.get("rewards", "last"))
    samples = _look(game)
    faults = [fault for fault in find_faults(game, samples) if fault.is_fatal]
    for fault in dict.fromkeys([*faults, *find_faults(told, samples)]):
        note(f"The run keeps to how it began, though in {game.name}, {fault.text}.")
    game.is_vetted = True
    return game
