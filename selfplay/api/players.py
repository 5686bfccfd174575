"""Players from specs, and the game that they meet in."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from selfplay.evaluation.sampling import SampledGames
from selfplay.games.checks.first_look import vetted
from selfplay.games.game import Description, Game
from selfplay.notation import Spec, parse_spec
from selfplay.options import Limits, Options, Whole
from selfplay.players.player import Player
from selfplay.specs.agents import home_game, saved_player
from selfplay.specs.games import (
    DEFAULT_ENV,
    GameOptions,
    adapt_game,
    env_spec,
    make_game,
    with_limits,
)
from selfplay.specs.imports import names_file
from selfplay.specs.players import PlayerFactory, read_agent, specs_within
from selfplay.specs.twins import ours

# Fewer games than this may repeat by luck, which is not worth a note.
ENOUGH_TO_VARY = 10


class Seeded(Options):
    seed: Whole


class MeetingArguments(Seeded):
    """How two players meet in a match, a tournament or a ladder."""

    games: SampledGames
    opening: Whole


def _homes(specs: Iterable[Spec], limits: Limits) -> Iterator[Description]:
    """The games of the trained or ready-made players."""
    for spec in (inner for outer in specs for inner in specs_within(outer, (), limits)):
        if isinstance(spec.target, Player):
            yield spec.target.game.description
        elif names_file(spec):
            yield read_agent(spec.name, limits).facts.game


def choose_game(env: Any, specs: Iterable[Spec], game_options: Mapping[str, Any]) -> Game:
    """`env`, or without one the game of the first trained or ready-made player, or tic-tac-toe."""
    options = GameOptions.check(game_options)
    if isinstance(env, Game):
        return env
    if env is not None:
        return make_game(env_spec(env), options, homes=_homes(specs, options.limits))
    for spec in (inner for outer in specs for inner in specs_within(outer, (), options.limits)):
        if isinstance(spec.target, Player):
            game = spec.target.game
            if "limits" in game_options:
                game = with_limits(game, options.limits)
            return adapt_game(game, options)
        if names_file(spec):
            saved = read_agent(spec.name, options.limits)
            return adapt_game(home_game(saved, options.limits), options)
    return make_game(Spec(DEFAULT_ENV), options)


def gather(
    players: Sequence[Any], env: Any, game_options: Mapping[str, Any], prefers_ours: bool = False
) -> tuple[Game, list[Player]]:
    """The game, and each player made ready for it. Ours can stand in for an identical game."""
    specs = [parse_spec(given) for given in players]
    game = choose_game(env, specs, game_options)
    if prefers_ours and not game.max_moves:
        game = ours(game) or game
    factory = PlayerFactory(vetted(game))
    return factory.game, [factory.player(spec) for spec in specs]


def player(
    spec: Any, env: Any = None, seed: int = 0, *, learner: type | None = None, **game_options: Any
) -> Player:
    """A built-in player, a saved agent or a function, ready for anybody's PettingZoo loop.

    An agent of your own learner needs `learner=TheClass`. `game_options` are a league's `model`,
    `mapped`, `max_moves`, `rewards`, `mask` and `limits`.
    """
    seed, parsed = Seeded.check({"seed": seed}).seed, parse_spec(spec)
    factory = PlayerFactory(choose_game(env, [parsed], game_options))
    if learner is not None and names_file(parsed):
        saved = factory.saved(parsed.name)
        loaded = saved_player(saved, factory.home(saved), seed, learner)
        parsed = dataclasses.replace(parsed, target=loaded)
    return factory.player(parsed, seed)
