"""A game whose model comes from `Rules`, ours or a user's."""

import copy
from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Any

from pettingzoo import AECEnv

from selfplay.errors import GameError, SpecError
from selfplay.games.game import Description, Game
from selfplay.games.knowledge import hiding, longest_game
from selfplay.options import Limits
from selfplay_envs.adapter import ModelEnv
from selfplay_envs.model import OVER
from selfplay_envs.plain.display import RulesDisplay
from selfplay_envs.plain.loading import model_of, models_of, say_once
from selfplay_envs.plain.model import RulesModel
from selfplay_envs.plain.survey import declare_returns
from selfplay_envs.rules import Rules


def model_behind(env: Any) -> RulesModel | None:
    """The model of what `Rules.env` gave, unless a wrapper or subclass may have changed it."""
    return env.model if type(env) is ModelEnv and isinstance(env.model, RulesModel) else None


def _make_env(name: str, model: RulesModel, render_mode: str | None = None) -> AECEnv:
    return ModelEnv(name, model, RulesDisplay(model), render_mode)


def rules_game(shared: RulesModel, description: Description, limits: Limits) -> Game:
    """Where there is a graph, its facts replace those that sample games gave."""
    model = copy.copy(shared)
    make_env = partial(_make_env, description["env"]["name"], model)
    game = Game(description, make_env, limits, model, display=RulesDisplay(model))
    if graph := game.graph:
        if (moves := longest_game(graph)) > model.longest:
            raise GameError(
                f"{game.name} has a game of {moves} moves, past its longest={model.longest}"
            )
        declare_returns(model, graph.scores[graph.movers == OVER])
        model.greatest_return = graph.greatest_return = graph.greatest_return or 1.0
        model.pays_midgame, graph.has_stakes = graph.pays_midgame, model.has_stakes
    if flaw := flaw_of(game):
        say_once(f"{game.name} has no exact exploitability, since {flaw}.")
    return game


def flaw_of(game: Game) -> str | None:
    """What its graph shows, or else its sample games."""
    model = game.model
    found = model.hiding if isinstance(model, RulesModel) else None
    return game.flaw or (hiding(*found) if found else None)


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
        "course": model.course,
    }
    return rules_game(model, description, limits)


def require_unchanged(game: Game, recorded: Description) -> None:
    if recorded.get("course", game.description["course"]) != game.description["course"]:
        raise GameError(
            f"{game.name} no longer plays as it did when this run began; undo the change to its "
            "rules, or start a new run"
        )


def _subclasses(kind: type) -> Iterator[type[Rules]]:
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
    model = next((model for model in models_of(kind) if model.course == course), None)
    try:
        model = model or model_of(kind(**options))
    except (TypeError, ValueError) as error:
        raise SpecError(f"cannot make this agent's game, {name}: {error}; give it as env") from None
    game = users_game(model, limits)
    if any(
        game.description[key] != description[key] for key in ("seats", "actions", "observation")
    ):
        raise GameError(f"{name} no longer has the seats, actions and observations of this agent")
    if model.course != course:
        say_once(f"The rules of {name} have changed since this agent was trained.")
    return game
