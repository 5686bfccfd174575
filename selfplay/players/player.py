"""A policy made ready for anybody's PettingZoo loop."""

import threading
from functools import cached_property
from typing import Any

import numpy as np

from selfplay.errors import SpecError
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.games.readers import Reader
from selfplay.games.turn import Turn
from selfplay.players.policy import Policy, sample
from selfplay.players.python import FunctionPolicy, write_weights
from selfplay.players.relay import Relay, tell
from selfplay.players.uniform import Uniform
from selfplay_envs.native import interpreted, kernel


class Player:
    """A frozen way to play one game. `selfplay.player` and `Run.agent` make these."""

    def __init__(
        self, name: str, policy: Policy, game: Game, seed: int, seats: tuple[int, ...] = (0, 1)
    ) -> None:
        self.name = name
        self.seats = seats
        self.policy = policy
        self.game = game
        self.seed = seed
        first, second = game.action_ranges
        looks_up_nothing = isinstance(policy, Uniform | FunctionPolicy)
        self._seatless = looks_up_nothing and not game.has_model and first == second
        self._lock = threading.RLock()  # every call works in the one reader and turn

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.RLock())

    # Made on first use, since leagues and evaluations take only the policy.
    @cached_property
    def _reader(self) -> Reader:
        return self.game.reader()

    @cached_property
    def _turn(self) -> Turn:
        return Turn(0, self.game.rules, self._reader.position, Random(self.seed, "player"))

    def __repr__(self) -> str:
        return f"<Player {self.name} on {self.game.name}>"

    def act(self, observation: Any, info: Any = None, seat: int | None = None) -> int:
        """An action for an observation as `env.last()` gives it."""
        with self._lock:
            turn = self._weigh(observation, info, seat)
            choice = sample(turn.weights, turn.position.count, turn.random)
            self._played(choice)
            return int(turn.legal[choice]) + self.game.action_ranges[turn.seat].start

    def _played(self, choice: int) -> None:
        turn = self._turn
        tell(self.policy, turn, choice)
        self._reader.acted(int(turn.legal[choice]))
        turn.moves += 1

    def probabilities(
        self, observation: Any, info: Any = None, seat: int | None = None
    ) -> np.ndarray:
        """The chance that `act` would take each action, in the order of an action mask."""
        with self._lock:
            turn = self._weigh(observation, info, seat)
            probabilities = np.zeros(self.game.rules.actions)
            probabilities[turn.legal] = turn.weights[: turn.position.count]
            return probabilities

    def reset(self) -> None:
        """A new game begins. This matters only to a player that keeps a history."""
        with self._lock:
            self._reader.reset()
            self._turn.moves = 0

    def _weigh(self, observation: Any, info: Any, seat: int | None) -> Turn:
        turn = self._read(observation, info, seat)
        self.policy.weigh(turn)
        return turn

    def _read(self, observation: Any, info: Any, seat: int | None) -> Turn:
        if seat not in (None, 0, 1):
            raise SpecError(f"seat is an index into possible_agents, 0 or 1, not {seat!r}")
        self._reader.read(observation, info, 0 if seat is None and self._seatless else seat)
        turn = self._turn
        turn.seat, turn.live = turn.position.mover, (observation, info or {})
        return turn

    def policy_in(self, game: Game) -> Policy:
        # A policy made on a mapped game may need the map, which the live game lacks.
        if self.game.is_same(game) and (game.has_model or not self.game.has_model):
            return self.policy
        self.game.require_fit(game, self.name)
        return Visitor(self)


class Visitor(Relay):
    """A player of one game in another that has the same observations and actions."""

    def __init__(self, player: Player) -> None:
        super().__init__(player.policy)
        self.name, self.is_python = player.name, True
        self.keeps_history |= bool(player.game.description.get("history"))
        self.is_exact &= not self.keeps_history
        self._by_seat = [
            Player(player.name, player.policy, player.game, player.seed) for _ in range(2)
        ]

    def _guest(self, turn: Turn) -> Player:
        player = self._by_seat[turn.seat]
        # The host's random state decides, so that results do not depend on earlier games.
        player._turn.random = turn.random
        if turn.moves == 0:
            player.reset()
        return player

    def played(self, turn: Turn, choice: int) -> None:
        player = self._guest(turn)
        player._read(*_shown(turn))
        player._played(choice)

    @interpreted
    def _weigh_in_python(self, turn: Turn) -> None:
        unseen = self.policy.unseen
        answer = self._guest(turn).probabilities(*_shown(turn))
        self.unseen += self.policy.unseen - unseen
        write_weights(answer, turn, f"the player {self.name}")

    @kernel
    def weigh(self, turn: Turn) -> None:
        self._weigh_in_python(turn)


def _shown(turn: Turn) -> tuple[Any, Any, int]:
    # A graph keeps no infos, but knows the mask that one would have held.
    mask = np.zeros(turn.rules.actions, np.int8)
    mask[turn.legal] = 1
    return turn.observation, {**turn.info, "action_mask": mask}, turn.seat
