"""From an environment's spec, or a saved description, to a game."""

import json
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from typing import Annotated, Any, Literal, TypeVar

import pettingzoo
from pydantic import StringConstraints

from selfplay.arrays import Arrays
from selfplay.errors import GameError, SpecError, StorageError
from selfplay.games.built_in import built_in_game, is_built_in
from selfplay.games.checks.first_look import unvetted, vetted, vetted_for_resume
from selfplay.games.checks.legal_actions import UNNAMED, with_mask
from selfplay.games.checks.playouts import limited, playouts
from selfplay.games.copies.mapping import new_map, with_map
from selfplay.games.copies.model import CopyFacts, with_copies, without_copies
from selfplay.games.copies.trial import try_copies
from selfplay.games.game import Description, Game
from selfplay.games.graphs.mapped import MappedGraph
from selfplay.games.live.accounts import Account
from selfplay.games.live.advice import traceback_of
from selfplay.games.live.description import describe_env
from selfplay.games.live.following import FollowedEpisode
from selfplay.games.own_rules import model_behind, require_unchanged, saved_game, users_game
from selfplay.games.sides import SidesOption, declared_sides, parse_sides
from selfplay.notation import Spec, parse_spec
from selfplay.options import Count, Limits, Options, located
from selfplay.specs.environments import EnvFactory, as_registered
from selfplay_envs.rules import Rules

T = TypeVar("T")

DEFAULT_ENV = "selfplay/tictactoe-v0"

_IDENTITY = ("env", "actions", "spaces")
_CONFIRMED_MOVES = 300


class GameOptions(Options):
    """What a league, `evaluate`, `match` and `tournament` can say about how to treat a game."""

    mapped: bool = False
    model: Literal["copy"] | None = None
    history: bool = False
    max_moves: Count | None = None
    rewards: Account | None = None
    mask: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)] | None = None
    sides: SidesOption = None
    limits: Limits = Limits()


def env_spec(env: Any) -> Spec:
    """As `parse_spec`, but an environment that is already made will also do."""
    if isinstance(env, Rules):
        return Spec(type(env).__name__, target=env.env)
    if not isinstance(env, pettingzoo.AECEnv | pettingzoo.ParallelEnv):
        return as_registered(parse_spec(env))
    name = str(env) if hasattr(env, "metadata") else type(env).__name__
    if env is env.unwrapped and is_built_in(name):
        return Spec(name, env.metadata["options"])
    return Spec(name, target=partial(_itself, env))


def _itself(env: Any) -> Any:
    """Not a closure, which cannot be pickled, and whose copy would give the original."""
    return env


def make_game(
    spec: Spec,
    options: GameOptions,
    *,
    homes: Iterable[Description] = (),
    recorded: Description | None = None,
) -> Game:
    """Before any figure is taken from a live game, it must be `vetted`.

    It is read as the options say, or else as in the first of the players' `homes` that is this
    environment. A run that resumes gives the reading that it has `recorded`.
    """
    if spec.target is None and is_built_in(spec.name):
        return _modelled_game(_built_in(spec, options.limits), options, homes, recorded)
    make_env = EnvFactory(spec)
    env = make_env()
    if model := model_behind(env):
        require_unchanged(game := users_game(model, options.limits), recorded or {})
        return _modelled_game(game, options, homes, recorded)
    description: Description = {"kind": "live", "env": {"name": spec.name, **spec.options}}
    description |= _describe(env, spec) | {"history": options.history}
    game = Game(description, make_env, options.limits, max_moves=options.max_moves)
    game.env = env
    if recorded is not None:
        unread = options.model_copy(update={"rewards": None, "mask": None, "sides": None})
        return adapt_game(vetted_for_resume(game.read_as(**recorded)), unread)
    alike = (home for home in homes if all(home.get(k) == description[k] for k in _IDENTITY))
    if home := next(alike, None):
        was_found = home.get("findings", {}).get("chose_rewards")
        rewards, mask = None if was_found else home.get("rewards"), home.get("mask", UNNAMED)
        options = options.model_copy(
            update={"rewards": options.rewards or rewards, "mask": options.mask or mask}
        )
        game = _with_sides_of(home, game)
        if home["kind"] == "copied" and not options.mapped:
            options = options.model_copy(update={"model": "copy"})
    return adapt_game(game if options.mask else with_mask(game, None), options)


def _modelled_game(
    game: Game, options: GameOptions, homes: Iterable[Description], recorded: Description | None
) -> Game:
    """A game that comes with its model, so that only its sides can be read in several ways."""
    if recorded is not None:
        return adapt_game(_read_as_before(game, recorded), options)
    alike = (home for home in homes if home["env"] == game.description["env"])
    rules = getattr(game.model, "rules", None)
    game = _with_sides(game, getattr(rules, "_declared_sides", None))
    return adapt_game(_with_sides_of(next(alike, {}), game), options)


def _read_as_before(game: Game, recorded: Description) -> Game:
    return game.read_as(**{part: recorded.get(part) for part in ("sides", "findings")})


def _with_sides_of(home: Description, game: Game) -> Game:
    """A player brings the sides that were declared for it. Those that were found are found anew."""
    sides = home.get("sides")
    return game.read_as(sides=sides, findings=None) if sides and not sides.get("found") else game


def _with_sides(game: Game, declared: Any) -> Game:
    if declared is None:
        return game
    with located("sides"):
        sides = declared_sides(parse_sides(declared), game.seats, lambda: game.env.possible_agents)
    if sides.plain() == game.description.get("sides"):
        return game
    return unvetted(game).read_as(sides=sides.plain())


def _describe(env: pettingzoo.AECEnv, spec: Spec) -> Description:
    try:
        return describe_env(env)
    except GameError:
        raise
    except Exception as error:
        raise GameError(
            f"{spec.name} must give its possible_agents and their spaces before any reset:\n"
            + traceback_of(error)
        ) from error


def adapt_game(game: Game, options: GameOptions) -> Game:
    """The game as the options would have it. One that has a model needs no other."""
    if options.mapped and options.model:
        raise SpecError('mapped = true and model = "copy" each give a game a model; choose one')
    game = _with_sides(game, options.sides)
    is_changed = options.mapped or options.max_moves not in (None, game.max_moves)
    if game.description["kind"] == "copied" and is_changed:
        game = without_copies(game)
        options = options.model_copy(update={"model": None if options.mapped else "copy"})
    if game.has_model:
        _require_same_reading(game, options)
    else:
        game = _read_live(game, options)
        if not (options.mapped or options.model):
            return game
    if options.history or game.description.get("history"):
        raise SpecError(
            f"history is for a live game whose observations forget; with a model, {game.name} "
            "shows a player all that it may know. Leave out history"
        )
    if not game.has_model:
        game = _modelled(vetted(game), options)
    if options.max_moves is not None and options.max_moves < game.model.longest:
        raise SpecError(
            f"max_moves cuts short only a live game; {game.name} has a model, and always ends "
            f"within {game.model.longest} moves. Leave out max_moves"
        )
    return game


def _read_live(game: Game, options: GameOptions) -> Game:
    """Each change to how it is read calls for a new first look."""
    if options.max_moves not in (None, game.max_moves):
        description = unvetted(game).description
        game = Game(description, game.make_env, game.limits, max_moves=options.max_moves)
    if options.mask not in (None, game.description.get("mask", UNNAMED)):
        game = with_mask(unvetted(game), options.mask)
    if options.rewards not in (None, game.description.get("rewards")):
        game = unvetted(game).read_as(rewards=options.rewards)
    return game


def _require_same_reading(game: Game, options: GameOptions) -> None:
    """Where no account is recorded, the two agree."""
    rewards, mask = game.description.get("rewards"), game.description.get("mask")
    masks = (None, mask) if mask else (None, UNNAMED, "action_mask")
    if options.mask not in masks or (rewards and options.rewards not in (None, rewards)):
        raise SpecError(
            f"rewards and mask say how to read a live game, and {game.name} already has a model; "
            "leave them out, or to map it anew, give it as env"
        )


_FOUND: dict[str, Any] = {}


def _found(find: Callable[[Game], T], live: Game) -> T:
    """Only PettingZoo's own games are looked into once for all.

    A user's may be edited between two calls, and only a new look finds a change to one rare move.
    """
    if not (isinstance(live.make_env, EnvFactory) and live.make_env.is_pettingzoos()):
        return find(live)
    settings = repr((find, live.description, live.limits.states, live.max_moves))
    if settings not in _FOUND:
        _FOUND[settings] = find(live)
    return _FOUND[settings]


def _modelled(live: Game, options: GameOptions) -> Game:
    if options.model:
        return with_copies(live, _found(try_copies, live))
    game = with_map(live, _found(new_map, live))
    game.env = live.env
    # A random game raises if it leaves the map.
    episode = FollowedEpisode(game, game.env, copies=False)
    list(limited(playouts(episode), _CONFIRMED_MOVES, _CONFIRMED_MOVES))
    return game


def restore_game(
    description: Description,
    arrays: Arrays,
    limits: Limits,
    env: Spec | None,
    max_moves: int | None = None,
) -> Game:
    """The game that `Game.description` and `Game.export` came from.

    Code that the description names is never imported: only `env`, which the caller vouches for.
    """
    make_env = EnvFactory(env or parse_spec(description["env"]), trusted=env is not None)
    if env is None and description["kind"] == "rules":
        return _read_as_before(saved_game(description, limits), description)
    return _rebuilt(description, arrays, limits, make_env, max_moves)


def with_limits(game: Game, limits: Limits) -> Game:
    if limits == game.limits:
        return game
    return _rebuilt(game.description, game.export(), limits, game.make_env, game.max_moves)


def _rebuilt(
    description: Description,
    arrays: Arrays,
    limits: Limits,
    make_env: Callable[..., pettingzoo.AECEnv],
    max_moves: int | None,
) -> Game:
    """A description's `kind` says how to make its game. Once made, it is asked what it knows."""
    named = parse_spec(description["env"])
    live = partial(Game, description, make_env, limits, max_moves=max_moves)
    match description["kind"]:
        case "built_in" if is_built_in(named.name):
            return _read_as_before(_built_in(named, limits), description)
        case "rules":
            if not (model := model_behind(make_env())):
                return _read_as_before(saved_game(description, limits), description)
            require_unchanged(game := users_game(model, limits), description)
            return _read_as_before(game, description)
        case "live":
            return live()
        case "copied":
            return with_copies(without_copies(live()), CopyFacts.check(description["copies"]))
        case "mapped":
            graph = MappedGraph(arrays, description["seats"], description["actions"])
            return with_map(live(), graph)
    raise StorageError(f"this release does not know the game {named}; upgrade selfplay-league")


def _built_in(spec: Spec, limits: Limits) -> Game:
    return _cached_built_in(spec.name, json.dumps(spec.plain()), limits)


# A game keeps its graph, which is slow to build.
@lru_cache(maxsize=8)
def _cached_built_in(name: str, spec: str, limits: Limits) -> Game:
    return built_in_game(name, parse_spec(json.loads(spec)).options, limits)
