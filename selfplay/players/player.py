"""A policy made ready for anybody's PettingZoo loop."""

import threading
from functools import cached_property
from typing import Any

import numpy as np

from selfplay.errors import SpecError, unknown
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.games.turn import InferenceQueue, Turn
from selfplay.players.observed import ObservedGame, Visitor
from selfplay.players.policy import Policy, sample
from selfplay.players.python import FunctionPolicy
from selfplay.players.uniform import Uniform


class Player:
    """A frozen way to play one game. `selfplay.player` and `Run.agent` make these."""

    def __init__(
        self, name: str, policy: Policy, game: Game, seed: int, seats: tuple[int, ...] | None = None
    ) -> None:
        self.name = name
        self.seats = seats or game.every_seat
        self.policy = policy
        self.game = game
        self.seed = seed
        self._lock = threading.RLock()  # every call works in the one observed game

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.RLock())

    # Made on first use, since leagues and evaluations take only the policy.
    @cached_property
    def _observed(self) -> ObservedGame:
        return ObservedGame(self.game, Random(self.seed, "player"), InferenceQueue(), self.policy)

    @cached_property
    def _seatless(self) -> bool:
        game, looks_up_nothing = self.game, isinstance(self.policy, Uniform | FunctionPolicy)
        spaces = set(map(str, game.description.get("action_spaces", game.action_ranges)))
        return looks_up_nothing and len(spaces) == 1 and not game.has_model

    def __repr__(self) -> str:
        return f"<Player {self.name} on {self.game.name}>"

    def act(
        self, observation: Any, info: Any = None, seat: int | str | None = None, *, env: Any = None
    ) -> Any:
        """An action, in the environment's own form, for an observation as `env.last()` gives it.

        `seat` is an agent's name, or its index in `possible_agents`.
        A player that looks ahead takes the state from `env` where the observation does not give it.
        """
        with self._lock:
            turn = self._weigh(observation, info, seat, env)
            choice = sample(turn.weights, turn.position.count, turn.random)
            self._observed.played(choice)
            return self.game.numberings[turn.seat].form(turn.action(choice))

    def probabilities(
        self, observation: Any, info: Any = None, seat: int | str | None = None, *, env: Any = None
    ) -> np.ndarray:
        """The chance that `act` would take each action, in the order of an action mask."""
        if not self.game.numbers_actions:
            raise SpecError(f"{self.game.name} has too many actions to list their chances; use act")
        with self._lock:
            return self._weigh(observation, info, seat, env).probabilities()

    def reset(self) -> None:
        """A new game begins. This matters only to a player that remembers the game so far."""
        with self._lock:
            self._observed.reset()

    def _weigh(self, observation: Any, info: Any, seat: int | str | None, env: Any) -> Turn:
        if isinstance(seat, str):
            agents = list(map(str, (self.game.env if env is None else env).possible_agents))
            if seat not in agents:
                raise SpecError(unknown("agent", seat, agents))
            seat = agents.index(seat)
        if seat not in (None, *self.game.every_seat):
            raise SpecError(
                f"seat is an index into possible_agents, from 0 to {self.game.seats - 1}, "
                f"not {seat!r}"
            )
        turn = self._observed.read(
            observation, info, 0 if seat is None and self._seatless else seat, env
        )
        self.policy.weigh_now(turn)
        return turn

    def policy_in(self, game: Game) -> Policy:
        # A policy made on a mapped game may need the map, which the live game lacks.
        if self.game.is_same(game) and (game.has_model or not self.game.has_model):
            return self.policy
        self.game.require_fit(game, self.name)
        return Visitor(self.name, self.policy, self.game)
