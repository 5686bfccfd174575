"""From a player's spec to a policy."""

import inspect
import os
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial, update_wrapper
from pathlib import Path
from typing import Any

from selfplay.algorithms.neural.policy import NetworkPolicy
from selfplay.errors import LimitError, SpecError, unknown
from selfplay.games.game import Game
from selfplay.notation import Spec, parse_spec
from selfplay.options import NESTED_PLAYER, Limits, Options, Share, located
from selfplay.players.batched import BatchFunctionPolicy
from selfplay.players.greedy import Likeliest
from selfplay.players.player import Player
from selfplay.players.policy import Policy
from selfplay.players.python import FunctionPolicy
from selfplay.players.random_moves import EpsilonRandom
from selfplay.players.registry import PLAYERS
from selfplay.runtime.storage.agents import SavedAgent
from selfplay.runtime.storage.checkpoints import Checkpoint
from selfplay.runtime.storage.files import as_path, read_bytes
from selfplay.runtime.storage.run_folder import CHECKPOINT_SUFFIX, checkpoint_for
from selfplay.specs.agents import home_game, saved_player
from selfplay.specs.imports import load_code, names_code, names_file
from selfplay.specs.learners import code_name
from selfplay.specs.vouching import load_named


class _AnyPlayerOptions(Options):
    epsilon: Share = 0.0


class _AgentOptions(Options):
    learner: Any = None
    deterministic: bool | None = None
    device: str | None = None


def _as_asked(agent: Player, options: _AgentOptions) -> Player:
    policy = agent.policy
    if options.deterministic is None and options.device is None:
        return agent
    if isinstance(policy, NetworkPolicy):
        policy = policy.changed(options.deterministic, options.device)
    elif options.device:
        raise SpecError(f"device: only a network has one, and {agent.name} is not one")
    elif options.deterministic:
        policy = Likeliest(policy)
    return Player(agent.name, policy, agent.game, agent.seed, agent.seats)


def _nested_options(spec: Spec, shadowed: Collection[str]) -> dict[str, Spec]:
    is_built_in = spec.target is None and spec.name in PLAYERS and spec.name not in shadowed
    if not (is_built_in and spec.options):
        return {}
    return {
        name: parse_spec(spec.options[name])
        for name, option in PLAYERS[spec.name].Options.model_fields.items()
        if NESTED_PLAYER in option.metadata and spec.options.get(name) is not None
    }


def specs_within(spec: Spec, agents: Collection[str], limits: Limits) -> Iterator[Spec]:
    """A player's spec, and the spec of every player among its options, however deep."""
    level = [spec]
    for _ in range(limits.nesting):
        yield from level
        level = [inner for outer in level for inner in _nested_options(outer, agents).values()]
        if not level:
            return
    raise LimitError(f"specs nest more than {limits.nesting} deep; raise limits.nesting")


def read_agent(path: str | Path, limits: Limits) -> SavedAgent:
    """Of a checkpoint, the agent that is training."""
    file = as_path(path)
    if not os.path.lexists(file) and os.path.lexists(checkpoint := checkpoint_for(file)):
        raise SpecError(f"{path} has not finished training; for it as it stands, give {checkpoint}")
    if not file.name.endswith(CHECKPOINT_SUFFIX):
        return SavedAgent.unpack(read_bytes(file), str(path), limits)
    stored = Checkpoint.unpack(read_bytes(file), str(path), limit_mb=limits.table_mb)
    if not stored.agents:
        raise SpecError(f"{path} is of an earlier release, and holds no agent; resume its run")
    return stored.unfinished(next(iter(stored.agents)))


@dataclass(frozen=True)
class PlayerFactory:
    """Makes the players of one game. The names of `agents` come before any other meaning."""

    game: Game
    agents: Mapping[str, bytes] = field(default_factory=dict)  # packed, by name or path
    # Users' own learner classes that the caller vouches for, by the name that a file records.
    learners: Mapping[str, type] = field(default_factory=dict)
    other_names: Collection[str] = ()  # only to suggest when a name is unknown

    def saved(self, name: str) -> SavedAgent:
        """A copy of its own for each caller."""
        if name in self.agents:
            return SavedAgent.unpack(self.agents[name], name, self.game.limits)
        return read_agent(name, self.game.limits)

    def learner_class(self, saved: SavedAgent, spec: Spec) -> type | None:
        """`spec` is the saved agent's, which may name its `learner`."""
        if "learner" in spec.options:
            with located("learner"):
                return load_named(spec.options["learner"])
        return self.learners.get(code_name(saved))

    def home(self, saved: SavedAgent) -> Game:
        if saved.facts.game == self.game.description:
            return self.game
        return home_game(saved, self.game.limits)

    def policy(self, spec: Spec) -> Policy:
        return self.player(spec).policy

    def player(self, spec: Spec, seed: int = 0) -> Player:
        list(specs_within(spec, self.agents, self.game.limits))
        epsilon = _AnyPlayerOptions.check({"epsilon": spec.options.get("epsilon", 0.0)}).epsilon
        own, name, seats = spec.without("epsilon"), str(spec), self.game.every_seat
        if source := self._ready_made(own, seed):
            source = _as_asked(source, _AgentOptions.check(own.options))
            policy, seats = source.policy_in(self.game), source.seats
            name = str(Spec(source.name, spec.without("learner", "device").options))
        else:
            policy = self._function(own) if names_code(own) else self._built_in(own)
        return Player(
            name, EpsilonRandom(policy, epsilon) if epsilon else policy, self.game, seed, seats
        )

    def _ready_made(self, spec: Spec, seed: int) -> Player | None:
        if isinstance(spec.target, Player):
            return spec.target
        if spec.target is None and (spec.name in self.agents or names_file(spec)):
            saved = self.saved(spec.name)
            return saved_player(saved, self.home(saved), seed, self.learner_class(saved, spec))
        return None

    def _function(self, spec: Spec) -> Policy:
        function = load_code(spec)
        if isinstance(function, type) or not callable(function):
            raise SpecError(f"{spec.name} is not a function from an observation to an action")
        lanes = getattr(function, "batch_lanes", None)
        if spec.options or inspect.isfunction(function):
            try:
                inspect.signature(function).bind("observation", **spec.options)
            except (TypeError, ValueError) as error:
                raise SpecError(f"cannot call {spec.name} with an observation: {error}") from None
        bound = update_wrapper(partial(function, **spec.options), function)
        if lanes:
            return BatchFunctionPolicy(spec.name, bound, self.game, lanes)
        return FunctionPolicy(bound, self.game.numberings)

    def _built_in(self, spec: Spec) -> Policy:
        if spec.name not in PLAYERS:
            if "/" in spec.name:
                raise SpecError(
                    f"{spec.name!r} is no saved agent, whose path ends in .npz, as in "
                    "RUN/agents/NAME/seed-0.npz"
                )
            known = {*PLAYERS, *self.agents, *self.other_names}
            raise SpecError(unknown("player", spec.name, known))
        kind = PLAYERS[spec.name]
        options: dict[str, Any] = dict(spec.options)
        for name, inner in _nested_options(spec, self.agents).items():
            with located(name):
                options[name] = self.policy(inner)
        if strangers := [name for name in options if name not in kind.Options.model_fields]:
            known = {*kind.Options.model_fields, *_AnyPlayerOptions.model_fields}
            raise SpecError(unknown(f"option of {spec.name}", strangers[0], known))
        return kind(self.game, kind.Options.check(options))
