"""From a name and options to the model of an OpenSpiel game, with the facts that it declares."""

import json
import subprocess
import sys
from functools import lru_cache
from random import Random
from typing import Any

from selfplay_envs.adapter import ModelEnv
from selfplay_envs.errors import unknown
from selfplay_envs.model import OVER
from selfplay_envs.openspiel import PREFIX
from selfplay_envs.openspiel.display import SpielDisplay
from selfplay_envs.openspiel.resampling import RESAMPLED
from selfplay_envs.openspiel.simulation import Spiel, game_types
from selfplay_envs.simulated.model import SimulatedModel

_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
_SPARE_MOVES = 8
_TRIAL_MOVES, _TRIAL_SECONDS = 20, 60
_TRIAL = f"""
import json, sys, pyspiel
state = pyspiel.load_game(sys.argv[1], json.loads(sys.argv[2])).new_initial_state()
for _ in range({_TRIAL_MOVES}):
    if not (state.is_terminal() or state.is_simultaneous_node()):
        state.apply_action(state.legal_actions()[0])
"""


def load_env(name: str, options: dict[str, Any], render_mode: str | None) -> ModelEnv:
    model = load_model(name, options)
    env = ModelEnv(PREFIX + name, model, SpielDisplay(model), render_mode)
    env.metadata["options"] = options
    return env


def load_model(name: str, options: dict[str, Any]) -> SimulatedModel:
    parameters = _parameters(name, options)
    try:
        if parameters:
            _require_survival(name, json.dumps(parameters))
        spiel = Spiel(name, parameters)
        reason = _unfitness(spiel)
        model = None if reason else _model(spiel)
    except Exception as error:  # a game written in Python may raise anything
        cause = " ".join(str(error).split())
        raise ValueError(f"OpenSpiel cannot make {name}: {cause}; check its options") from None
    if model is None:
        raise ValueError(f"OpenSpiel's {name} {reason}")
    return model


@lru_cache
def _require_survival(name: str, parameters: str) -> None:
    """Options such as hanabi(players=7) abort the process, so another process tries them first."""
    command = [sys.executable, "-P", "-c", _TRIAL, name, parameters]
    try:
        trial = subprocess.run(command, capture_output=True, text=True, timeout=_TRIAL_SECONDS)
    except subprocess.TimeoutExpired:
        raise ValueError(f"it has not begun after {_TRIAL_SECONDS} seconds") from None
    if trial.returncode not in (0, 1):  # 1 is an exception, which this process can have too
        raise ValueError(trial.stderr.strip() or "it crashes")


def _parameters(name: str, options: dict[str, Any]) -> dict[str, Any]:
    """OpenSpiel takes only the very type of an option's default."""
    kinds = game_types(name)
    if name not in kinds:
        raise ValueError(unknown("OpenSpiel game", name, kinds))
    defaults, parameters = kinds[name].parameter_specification, {}
    for option, value in options.items():
        if option not in defaults:
            raise ValueError(unknown("option", option, defaults))
        wanted = type(defaults[option])
        if wanted is dict and isinstance(value, str | dict):  # a game within a game
            inner = {"name": value} if isinstance(value, str) else dict(value)
            inner_name = str(inner.pop("name", ""))
            value = {"name": inner_name, **_parameters(inner_name, inner)}
        elif wanted is float and type(value) is int:
            value = float(value)
        if type(value) is not wanted or (wanted is int and abs(value) >= 2**31):
            raise ValueError(f"{option} should be {_KINDS.get(wanted, 'a game')}, not {value!r}")
        parameters[option] = value
    return parameters


def _unfitness(spiel: Spiel) -> str | None:
    kind = spiel.kind
    if kind.dynamics == kind.Dynamics.MEAN_FIELD:
        return "is a mean-field game, which has no seats"
    if spiel.seats < 2:
        fix = "; check its options" if kind.max_num_players > 1 else ""
        return f"seats one player, and a league needs two or more{fix}"
    if kind.chance_mode == kind.ChanceMode.SAMPLED_STOCHASTIC:
        return "does not state its chances, so its moves cannot be played again"
    if not (kind.provides_information_state_tensor or kind.provides_observation_tensor):
        return "gives no tensor to observe"
    return None


def _longest(spiel: Spiel) -> int:
    game = spiel.game
    has_chance = spiel.kind.chance_mode != spiel.kind.ChanceMode.DETERMINISTIC
    moves, chances = game.max_game_length(), game.max_chance_nodes_in_history()
    if not spiel.has_rounds:
        # Some declare too few: hex leaves out the swap, and chess960 the draw for its opening.
        return moves + chances + _SPARE_MOVES
    # Some declare one roll a round, and make one for each seat and two for the order of play.
    return moves * spiel.seats + (chances + moves * (spiel.seats + 1) if has_chance else 0)


def _model(spiel: Spiel) -> SimulatedModel:
    game, kind = spiel.game, spiel.kind
    has_chance = kind.chance_mode != kind.ChanceMode.DETERMINISTIC
    settings = json.dumps(kind.parameter_specification | spiel.parameters, sort_keys=True)
    model = SimulatedModel(
        spiel,
        seats=spiel.seats,
        actions=spiel.actions,
        longest=_longest(spiel),
        observation_shape=spiel.shape,
        outcomes=game.max_chance_outcomes() if has_chance else 0,
        signature=("openspiel", spiel.name, settings),
    )
    least, most = game.min_utility(), game.max_utility()
    model.greatest_return = max(abs(least), abs(most)) or 1.0
    model.has_stakes = most != 1 or least not in (-1, 0)
    model.perfect_information, model.channels_last = spiel.is_open, len(spiel.shape) == 3
    model.pays_midgame = kind.reward_model == kind.RewardModel.REWARDS
    model.zero_sum = kind.utility == kind.Utility.ZERO_SUM
    model.paid_alike = kind.utility == kind.Utility.IDENTICAL
    model.can_guess = spiel.name in RESAMPLED
    _try_opening(model)
    return model


def _try_opening(model: SimulatedModel) -> None:
    """Many games take a senseless option, and fail only when played."""
    position, random, has_decision = model.position(), Random(0), False
    for _ in range(_TRIAL_MOVES):
        if position.mover == OVER:
            if not has_decision:
                raise ValueError("it ends before anybody moves")
            return
        has_decision |= position.mover >= 0
        model.play(position, random.randrange(position.count))
