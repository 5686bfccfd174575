"""What a game has said, or we know, of how it is shown. Nothing here is found by trial."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from selfplay.games.game import Game
from selfplay.play.classics import CLASSICS
from selfplay.specs.environments import EnvFactory
from selfplay_envs.drawing import Frame


class Traits(NamedTuple):
    """Its functions take the unwrapped environment, in the middle of a game, and a seat."""

    seat_names: tuple[str, ...]
    action_name: Callable[[Any, int, Any], str]
    render_for: Callable[[Any, int], Frame] | None = None  # shows only what the seat knows
    hides_nothing: bool = False
    moves_are_public: bool = False
    draws_no_secret: bool = False  # its own `render` shows none


def traits_of(game: Game) -> Traits:
    if display := game.display:
        return Traits(
            display.seat_names,
            lambda env, seat, action: display.move_name(env.position, action),
            hides_nothing=game.has_afterstates,
            draws_no_secret=display.keeps_secrets,
        )
    agents = game.env.possible_agents
    traits = Traits(
        tuple(map(str, agents)),
        partial(_action_name, game),
        _render_for if hasattr(game.env.unwrapped, "render_for") else None,
        hides_nothing=game.has_afterstates,
    )
    is_registered = isinstance(game.make_env, EnvFactory) and ":" not in game.name
    known = CLASSICS.get(game.name.partition("-")[0], {}) if is_registered else {}
    if not game.numbers_actions:  # the particle games' names are for their discrete actions
        known = known | {"action_name": traits.action_name}
    return traits._replace(**known)


def _render_for(env: Any, seat: int) -> Frame:
    return env.render_for(env.possible_agents[seat])


def _action_name(game: Game, env: Any, seat: int, action: Any) -> str:
    form = game.numberings[seat].form(action)
    has_names = callable(getattr(env, "action_name", None))
    return str(env.action_name(form)) if has_names else _plainly(form)


def _plainly(action: Any) -> str:
    """An action in the environment's own form, without NumPy's words."""
    if isinstance(action, dict):
        return "{" + ", ".join(f"{name}: {_plainly(part)}" for name, part in action.items()) + "}"
    if isinstance(action, tuple | list) or np.ndim(action):
        return "[" + ", ".join(map(_plainly, action)) + "]"
    return f"{action:z.2f}" if isinstance(action, float | np.floating) else str(action)
