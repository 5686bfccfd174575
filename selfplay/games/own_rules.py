"""A game whose model comes from `Rules`, ours or a user's."""

import copy
import itertools
import multiprocessing
from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Any

import numpy as np
from pettingzoo import AECEnv

from selfplay.errors import GameError, SpecError
from selfplay.games.game import Description, Game
from selfplay.games.graph import Graph
from selfplay.games.graphs.knowledge import asymmetries, longest_game, lookalikes, routes_to
from selfplay.options import Limits
from selfplay_envs.adapter import ModelEnv
from selfplay_envs.errors import say_once
from selfplay_envs.hiding import exploring_games
from selfplay_envs.model import OVER
from selfplay_envs.plain.display import RulesDisplay
from selfplay_envs.plain.loading import judge_hiding, look_for_secret, may_hide_nothing, models_of
from selfplay_envs.plain.model import RulesModel
from selfplay_envs.plain.symmetries import require_symmetric
from selfplay_envs.rules import Rules, model_of
from selfplay_envs.sampling import declare_returns

_MOST_LOOKALIKES = 100  # pairs whose games are searched for a secret


def model_behind(env: Any) -> RulesModel | None:
    """The model of what `Rules.env` gave, unless a wrapper or subclass may have changed it."""
    return env.model if type(env) is ModelEnv and isinstance(env.model, RulesModel) else None


def makes_rules(factory: Any) -> bool:
    """Whether it is a subclass of `Rules`, or the `env` method of an instance."""
    kind = factory if isinstance(factory, type) else type(getattr(factory, "__self__", None))
    return issubclass(kind, Rules)


def _make_env(name: str, model: RulesModel, render_mode: str | None = None) -> AECEnv:
    return ModelEnv(name, model, RulesDisplay(model), render_mode)


def _take_facts(model: RulesModel, graph: Graph) -> None:
    """Those of all its states replace those that sample games gave."""
    if (moves := longest_game(graph)) > model.longest:
        raise GameError(
            f"{model.name} has a game of {moves} moves, past its longest={model.longest}"
        )
    declare_returns(model, graph.scores[graph.movers == OVER])
    model.greatest_return = graph.greatest_return = graph.greatest_return or 1.0
    model.pays_midgame, graph.has_stakes = graph.pays_midgame, model.has_stakes
    model.bounds_returns = True


def _settle_hiding(game: Game, model: RulesModel) -> None:
    """A graph has the last word on whether a small game hides anything.

    It hides nothing if states that look alike always go on alike. Where they do not, sample games
    that lead there tell a move that was hidden from one that was seen and then left out.
    """
    secret, model.perfect_information = model.secret, True
    if graph := game.graph:
        pairs = np.random.default_rng(0).permutation(lookalikes(graph))[:_MOST_LOOKALIKES]
        if len(pairs):
            games = itertools.chain(routes_to(graph, pairs.ravel()), exploring_games(model))
            secret = look_for_secret(model, games) or secret
        else:
            secret = None
    judge_hiding(model, secret)
    if graph and not model.perfect_information:
        del game.graph  # it is made again, with the nodes that look alike in groups


def rules_game(shared: RulesModel, description: Description, limits: Limits) -> Game:
    """A game whose observations leave out too much keeps no graph, so that nothing is exact."""
    model = copy.copy(shared)
    make_env = partial(_make_env, description["env"]["name"], model)
    game = Game(description, make_env, limits, model, display=RulesDisplay(model))
    if may_hide_nothing(model) and not (model.secret and model.secret.is_proved):
        _settle_hiding(game, model)
    if model.secret:
        game.why_hidden = (
            f"It does not declare perfect_information, and {model.secret.evidence}"
            if model.secret.is_proved
            else f"It counts as hiding something, since {model.secret.evidence}. If every seat "
            "sees every move, declare perfect_information=True"
        )
    if game.graph:
        _take_facts(model, game.graph)
        for moves, symmetry in asymmetries(game.graph):
            require_symmetric(model, moves, symmetry)
    if game.flaw:
        game.graph, game.why_no_graph = None, game.flaw
        say_once(f"{game.name} has no exact figures, since {game.flaw}.")
    return game


# A game keeps its graph, which is slow to build. Edited rules have another model.
@lru_cache(maxsize=8)
def users_game(model: RulesModel, limits: Limits) -> Game:
    kind = type(model.rules)
    description = {
        "kind": "rules",
        "env": model.options | {"name": f"{kind.__module__}:{kind.__qualname__}"},
        "seats": model.seats,
        "actions": model.actions,
        "observation": list(model.observation_shape),
        "course": model.sample_digest,
    }
    return rules_game(model, description, limits)


def require_unchanged(game: Game, recorded: Description) -> None:
    if recorded.get("course", game.description["course"]) != game.description["course"]:
        fix = "undo the change to its rules, or start a new run"
        if multiprocessing.parent_process():
            fix = "a worker imports it from its files, so restart Python, or use jobs=1"
        raise GameError(f"{game.name} no longer plays as it did when this run began; {fix}")


def _subclasses(kind: type[Rules]) -> Iterator[type[Rules]]:
    for subclass in kind.__subclasses__():
        yield subclass
        yield from _subclasses(subclass)


def _defined(name: str) -> type[Rules]:
    """The latest of that name, preferably in that module: a notebook's may be in a file now."""
    module, _, own_name = name.partition(":")
    users = (
        kind for kind in _subclasses(Rules) if not kind.__module__.startswith("selfplay_envs.")
    )
    named = [kind for kind in users if kind.__qualname__ == own_name]
    if not named:
        raise SpecError(
            f"a saved agent never imports its game, {name}; give it as env, or import it first"
        )
    return ([kind for kind in named if kind.__module__ == module] or named)[-1]


def saved_game(description: Description, limits: Limits) -> Game:
    """By a subclass of `Rules` that this process has already defined, so nothing is imported."""
    options = dict(description["env"])
    name = str(options.pop("name"))
    kind, course = _defined(name), description.get("course")
    model = next((model for model in models_of(kind) if model.sample_digest == course), None)
    try:
        model = model or model_of(kind(**options))
    except (TypeError, ValueError) as error:
        raise SpecError(f"cannot make this agent's game, {name}: {error}; give it as env") from None
    game = users_game(model, limits)
    if any(
        game.description[key] != description[key] for key in ("seats", "actions", "observation")
    ):
        raise GameError(f"{name} no longer has the seats, actions and observations of this agent")
    if model.sample_digest != course:
        say_once(f"The rules of {name} have changed since this agent was trained.")
    return game
