"""One object for an environment and all that is known about it."""

import copy
import json
import threading
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any

import numpy as np
from pettingzoo import AECEnv

from selfplay.errors import GameError, LimitError
from selfplay.games.actions import Numbering, Unnumbered, numberings
from selfplay.games.findings import Findings
from selfplay.games.graph import Graph, NoGraph
from selfplay.games.graphs.enumerated import EnumeratedGraph
from selfplay.games.graphs.enumeration import enumerate_game, size_limit_for
from selfplay.games.graphs.knowledge import find_flaw
from selfplay.games.sides import Sides
from selfplay.notation import parse_spec
from selfplay.options import Limits
from selfplay_envs.display import Display
from selfplay_envs.model import Model

# JSON that says which game a saved agent plays: kind, env, seats, actions, observation and more.
Description = dict[str, Any]

DEFAULT_MAX_MOVES = 10_000
MOST_SEATS = 32
WAYS_TO_A_MODEL = (
    'Set model = "copy" if it has no chance and hides nothing (or mapped = true, if it is also '
    'small); or write it as a selfplay_envs.Rules; or play OpenSpiel\'s, as "openspiel/NAME"'
)
_NOT_IN_KEYS = ("kind", "pictures", "map", "copies", "rewards", "sides", "findings")
_MADE_ON_DEMAND = ("_per_thread", "graph", "sides", "findings", "_keying")


class Game:
    """Ours, a user's, a map or a live environment: they differ only in what is known of them."""

    why_no_graph: str | None = None  # once `graph` has failed for another reason than its size
    why_hidden = ""  # for `Rules` that were found to hide something
    _original: "Game | None" = None  # the one that `read_as` made it from, whose graph it shares

    def __init__(
        self,
        description: Description,
        make_env: Callable[..., AECEnv],
        limits: Limits,
        model: Model | None = None,
        *,
        max_moves: int | None = None,
        display: Display | None = None,
    ) -> None:
        self.description = description
        self.make_env = make_env
        self.limits = limits
        self._model = model
        self.max_moves = max_moves  # the user's cap on a live game; no part of its description
        self.display = display
        self.seats: int = description["seats"]
        self.actions: int = description["actions"]
        self.every_seat = tuple(range(self.seats))
        self._per_thread = threading.local()

    def __getstate__(self) -> dict[str, Any]:
        """A copy makes its own environments and graph when it needs them."""
        return {name: kept for name, kept in vars(self).items() if name not in _MADE_ON_DEMAND}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _per_thread=threading.local())

    def read_as(self, **reading: Any) -> "Game":
        """The game with these parts of its description changed, or taken out where None."""
        changed = self.description | reading
        description = {
            name: part for name, part in changed.items() if part is not None or name not in reading
        }
        if description == self.description:
            return self
        game = copy.copy(self)
        game.description, game._per_thread = description, self._per_thread
        game._original = self._original or self
        return game

    @property
    def name(self) -> str:
        return str(self.description["env"]["name"])

    @cached_property
    def numberings(self) -> list[Numbering]:
        """Between our numbers for each seat's actions, which count from 0, and their own form."""
        return numberings(self.description)

    @property
    def numbers_actions(self) -> bool:
        """False where they are continuous or too many, so that each is a tuple of its parts."""
        return not isinstance(self.numberings[0], Unnumbered)

    @cached_property
    def action_ranges(self) -> list[range]:
        """Each seat's actions as the environment numbers them, or from 0 if they are composite."""
        return [range(each.start, each.start + each.count) for each in self.numberings]

    @property
    def env(self) -> AECEnv:
        """One live environment, shared by all that play whole games in this thread."""
        return self.envs(1)[0]

    @env.setter
    def env(self, env: AECEnv) -> None:
        self._per_thread.envs = [env]

    def envs(self, count: int) -> list[AECEnv]:
        """So many, shared in the same way, or only one if its factory always gives the same."""
        made = vars(self._per_thread).setdefault("envs", [])
        while len(made) < count:
            env = self.make_env()
            if made and env.unwrapped is made[0].unwrapped:
                break
            made.append(env)
        return made[:count]

    @property
    def has_model(self) -> bool:
        return self._model is not None

    @property
    def model(self) -> Model:
        return self.require_model("this")

    @cached_property
    def graph(self) -> Graph | None:
        if self._original:
            graph, self.why_no_graph = self._original.graph, self._original.why_no_graph
            return graph
        if self.why_no_graph:
            return None
        if self._model is None or isinstance(self._model, Graph):
            return self._model
        try:
            return enumerate_game(self._model, self.limits.states)
        except NoGraph as error:
            self.why_no_graph = str(error)
            return None

    @cached_property
    def flaw(self) -> str | None:
        """Why the graph gives no exact best response. A map is checked as it is made."""
        return find_flaw(self.graph) if isinstance(self.graph, EnumeratedGraph) else None

    @property
    def has_afterstates(self) -> bool:
        """Whether a player may look at the true state and try moves on it."""
        return self._model is not None and self._model.perfect_information

    @property
    def has_symmetries(self) -> bool:
        return self._model is not None and len(self._model.action_maps) > 1

    @property
    def has_stakes(self) -> bool:
        return self._model is not None and self._model.has_stakes

    @property
    def greatest_return(self) -> float:
        return 1.0 if self._model is None else self._model.greatest_return

    @property
    def is_surely_zero_sum(self) -> bool:
        """What only sample games have shown may guide a learner, but enters no figure."""
        return self._model is not None and self._model.zero_sum and self._model.bounds_returns

    @cached_property
    def sides(self) -> Sides:
        """Those that were declared or found. Until then, all that a model can tell."""
        if "sides" in self.description:
            return Sides.from_description(self.description)
        model = self._model
        together = model is not None and not model.zero_sum and (self.graph or model).paid_alike
        return Sides.together(self.seats) if together else Sides.alone(self.seats)

    @cached_property
    def findings(self) -> Findings:
        return Findings.check(self.description.get("findings", {}))

    def export(self) -> dict[str, np.ndarray]:
        """What a saved agent or a worker needs, besides the description, to have this game."""
        return {} if self._model is None else self._model.export()

    @cached_property
    def _keying(self) -> Hashable:
        """What gives keys and actions their meaning."""
        # As JSON, since that is how a saved agent's description comes back.
        keyed = {name: part for name, part in self.description.items() if name not in _NOT_IN_KEYS}
        own = self._model and self._model.signature
        return own or json.dumps(keyed, sort_keys=True, default=str)

    def is_same(self, other: "Game") -> bool:
        """Whether a policy made for one can take the other's turns as they are."""
        maps = {each.description.get("map") for each in (self, other)} - {None}
        return self._keying == other._keying and len(maps) <= 1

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
        same_actions &= ours.get("action_spaces") == theirs.get("action_spaces")
        if both_built_in or not same_actions or ours["observation"] != theirs["observation"]:
            raise GameError(
                f"{player} was made for {self.summary}, and does not fit {other.summary}"
            )

    @property
    def summary(self) -> str:
        facts = self.description
        return (
            f"{parse_spec(facts['env'])} ({self.seats} seats, {self.actions} actions, "
            f"observations {facts['observation']})"
        )

    def require_model(self, user: str) -> Model:
        if self._model is None:
            raise GameError(
                f"{user} needs a model of the game, and {self.name} has none. {WAYS_TO_A_MODEL}"
            )
        return self._model

    def require_two_seats(self, user: str) -> None:
        if self.seats != 2:
            raise GameError(f"{user} needs two players, and {self.name} has {self.seats}")

    def require_winners(self, user: str) -> None:
        if self.sides.is_cooperative:
            raise GameError(f"{user} needs winners and losers, and {self.name} pays all alike")

    def require_afterstates(self, user: str) -> None:
        self.require_model(user)
        if not self.has_afterstates:
            raise GameError(
                f"{user} would have to see what {self.name} hides; choose another. "
                f"{self.why_hidden}".rstrip(". ")
            )

    def require_lines(self, user: str) -> None:
        if self._model is None or not self._model.has_lines:
            raise GameError(f"{user} plays only our line games, and {self.name} is not one")

    @property
    def too_large(self) -> str:
        """The reason that a game with a model has no graph, where `why_no_graph` gives none."""
        limit = size_limit_for(self.model, self.limits.states)
        return f"there are more than {limit.states:,} states or {limit.moves:,} moves"

    def require_graph(self, user: str) -> Graph:
        self.require_model(user)
        if self.graph is None and self.why_no_graph:
            raise GameError(f"{user} needs a graph of {self.name}, but {self.why_no_graph}")
        if self.graph is None:
            raise LimitError(
                f"{user} needs every state of {self.name}, and {self.too_large}; raise "
                "limits.states or choose a smaller game"
            )
        return self.graph

    def require_solvable(self, user: str) -> Graph:
        """A graph on which best responses and equilibria are exact."""
        graph = self.require_graph(user)
        if self.flaw:
            raise GameError(f"{user} cannot be exact in {self.name}, since {self.flaw}")
        return graph
