"""One object for an environment and all that is known about it."""

import threading
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from pettingzoo import AECEnv

from selfplay.errors import GameError, LimitError
from selfplay.games.enumeration import enumerate_game
from selfplay.games.graph import Graph
from selfplay.games.readers import Reader, RulesReader
from selfplay.notation import parse_spec
from selfplay.options import Limits
from selfplay_envs.rules import Rules

# JSON that says which game a saved agent plays: kind, env, actions, observation, and more by kind.
Description = dict[str, Any]

DEFAULT_MAX_MOVES = 10_000
_MADE_ON_DEMAND = ("_per_thread", "graph")


class Game:
    """A game that has a model. Subclasses cover other people's environments."""

    has_model = True
    max_moves: int | None = None  # the user's cap on a live game; no part of its description

    def __init__(
        self,
        description: Description,
        rules: Rules,
        make_env: Callable[..., AECEnv],
        limits: Limits,
    ) -> None:
        self.description = description
        self.rules = rules
        self.make_env = make_env
        self.limits = limits
        self._per_thread = threading.local()

    def __getstate__(self) -> dict[str, Any]:
        """A copy makes its own environment and graph when it needs them."""
        return {name: kept for name, kept in vars(self).items() if name not in _MADE_ON_DEMAND}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _per_thread=threading.local())

    @property
    def name(self) -> str:
        return str(self.description["env"]["name"])

    @cached_property
    def action_ranges(self) -> list[range]:
        """Each seat's actions as the environment numbers them. Our own numbers count from 0."""
        usual = [(0, self.rules.actions)] * 2
        return [range(*limits) for limits in self.description.get("action_ranges", usual)]

    @property
    def env(self) -> AECEnv:
        """One live environment, shared by all that play whole games in this thread."""
        if not hasattr(self._per_thread, "env"):
            self.env = self.make_env()
        return self._per_thread.env

    @env.setter
    def env(self, env: AECEnv) -> None:
        self._per_thread.env = env

    @cached_property
    def graph(self) -> Graph | None:
        return enumerate_game(self.rules, self.limits.states)

    @property
    def has_afterstates(self) -> bool:
        """Whether a player may look at the true state and try moves on it."""
        return self.has_model and self.rules.perfect_information

    def reader(self) -> Reader:
        return RulesReader(self.rules)

    def export(self) -> dict[str, np.ndarray]:
        """What a saved agent or a worker needs, besides the description, to have this game."""
        return {}

    def is_same(self, other: "Game") -> bool:
        """Whether a policy made for one can take the other's turns as they are."""
        return self.description == other.description

    def require_fit(self, other: "Game", player: str) -> None:
        """Refuse a player made for this game unless it can read the other's observations."""
        ours, theirs = self.description, other.description
        if ours["env"] == theirs["env"] and ours.get("mask") != theirs.get("mask"):
            raise GameError(
                f"{player} knows {self.name} by other legal actions; "
                f'set mask = "{ours.get("mask", "none")}", as it was made with'
            )
        both_built_in = ours["kind"] == theirs["kind"] == "built_in"
        same_actions = self.action_ranges == other.action_ranges
        if both_built_in or not same_actions or ours["observation"] != theirs["observation"]:
            raise GameError(
                f"{player} was made for {self.summary}, and does not fit {other.summary}"
            )

    @property
    def summary(self) -> str:
        facts = self.description
        return (
            f"{parse_spec(facts['env'])} ({facts['actions']} actions, "
            f"observations {facts['observation']})"
        )

    def require_model(self, user: str) -> None:
        if not self.has_model:
            raise GameError(
                f"{user} needs a model of the game, and {self.name} has none; "
                "a small, deterministic game gets one with mapped = true"
            )

    def require_afterstates(self, user: str) -> None:
        self.require_model(user)
        if not self.has_afterstates:
            raise GameError(f"{user} would have to see what {self.name} hides; choose another")

    def require_lines(self, user: str) -> None:
        if not len(self.rules.lines):
            raise GameError(f"{user} plays only our line games, and {self.name} is not one")

    def require_graph(self, user: str) -> Graph:
        self.require_model(user)
        if self.graph is None:
            raise LimitError(
                f"{user} needs every state of {self.name}, and there are more than "
                f"{self.limits.states:,}; raise limits.states or choose a smaller game"
            )
        return self.graph
