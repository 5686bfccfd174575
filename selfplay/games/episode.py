"""One game of a live environment, from one decision to the next."""

import math
import traceback
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from pettingzoo import AECEnv
from pettingzoo.utils import wrappers

from selfplay.errors import GameError
from selfplay.games.copying import can_pickle, copies_whole
from selfplay.games.game import DEFAULT_MAX_MOVES, Game
from selfplay.terminal import note

SEEDS = 2**31  # every game is seeded, with a Python int below this


_GUARDS = (
    wrappers.OrderEnforcingWrapper,
    wrappers.AssertOutOfBoundsWrapper,
    wrappers.TerminateIllegalWrapper,
)


def without_guards(env: AECEnv) -> AECEnv:
    """The environment inside PettingZoo's checks of its caller.

    They change nothing for a caller that makes legal moves in order, and can take most of the time.
    """
    while type(env) in _GUARDS and type(env.env).last is AECEnv.last:
        env = env.env
    return env


def _copied(value: Any) -> Any:
    """Arrays and plain containers. Any other object in an info may be large, or refuse a copy."""
    if isinstance(value, dict):
        return {name: _copied(item) for name, item in value.items()}
    if type(value) in (tuple, list):
        return type(value)(map(_copied, value))
    return value.copy() if isinstance(value, np.ndarray) else value


def traceback_of(error: BaseException) -> str:
    """Without the frame that caught it."""
    below = error.__traceback__ and error.__traceback__.tb_next
    return "".join(traceback.format_exception(type(error), error, below)).rstrip()


@cache
def _warn_of_cap(name: str) -> None:
    note(
        f"A game of {name} was stopped after {DEFAULT_MAX_MOVES:,} moves, with the rewards so far; "
        "max_moves sets this cap."
    )


class Episode:
    """`start`, then `step` for as long as they return True. It serves for game after game.

    While a decision is due, `position` holds the mover, its key and its legal actions.
    Actions count from 0, as a mask's entries do, wherever the action space starts.
    """

    seed: int
    mover: int  # once over, the seat that was selected last
    moves: list[int]  # as the environment was given them
    scores: list[float]  # [seat]: its rewards up to its latest turn, or to the end once over
    views: list[tuple[Any, Any]]  # [seat]: its latest observation and info
    truncated: list[bool]  # [seat]: its game was cut short, by the environment or by the cap
    capped: bool

    def __init__(self, game: Game, env: AECEnv, copies: bool = True) -> None:
        """Without `copies`, a view may be a buffer that the environment's next step reuses."""
        self.game, self.env, self.copies = game, env, copies
        self.reader = game.reader()
        self.position = self.reader.position
        self._agents = list(env.possible_agents)
        self._seats = {agent: seat for seat, agent in enumerate(self._agents)}
        self._first_actions = [actions.start for actions in game.action_ranges]
        self._cap = game.max_moves or DEFAULT_MAX_MOVES
        self._turns: Iterator[Any] | None = None  # while a game is under way

    def __getstate__(self) -> dict[str, Any]:
        if copies_whole(self.env) and can_pickle((self.env, self._turns)):
            return vars(self)
        env = self.env if can_pickle(self.env) else None
        return vars(self) | {"env": env, "_turns": None, "_lost": self._turns is not None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if self.env is None:
            self.env = without_guards(self.game.make_env())
        if vars(self).pop("_lost", False):
            self._replay()

    def _replay(self) -> None:
        """Bring an environment that lost its position in a copy back to it."""
        again = Episode(self.game, self.env)
        playing = again.start(self.seed)
        for move in self.moves:
            action = move - self._first_actions[again.mover]
            playing = playing and action in again.position.legal[: again.position.count]
            playing = playing and again.step(action)
        if not playing or (again.mover, again.position.key) != (self.mover, self.position.key):
            raise GameError(
                f"{self.game.name} cannot be copied during a game: its own copy loses the "
                "position, and the same seed and moves lead to another. Seed all its chance in "
                "reset, or copy between games"
            )
        self._turns = again._turns

    def start(self, seed: int) -> bool:
        self.seed, self.mover, self.moves, self.scores = seed, 0, [], [0.0, 0.0]
        self.views = [(None, {}), (None, {})]
        self.truncated, self.capped, self._finished = [False, False], False, [False, False]
        self.reader.reset()
        try:
            self.env.reset(seed=seed)
            self._turns = iter(self.env.agent_iter())
            return self._advance()
        except Exception as error:
            raise self._failure(error) from error

    def step(self, action: int) -> bool:
        """Take one of the mover's legal actions."""
        self.reader.acted(action)
        action += self._first_actions[self.mover]
        self.moves.append(action)
        try:
            self.env.step(action)
            return self._advance()
        except Exception as error:
            raise self._failure(error) from error

    def totals(self) -> tuple[float, float]:
        """The scores, with what a waiting agent has been paid and `last` has yet to tell it."""
        totals, waiting = self.scores.copy(), 1 - self.mover
        if not self._finished[waiting]:
            totals[waiting] += float(self.env._cumulative_rewards.get(self._agents[waiting], 0))
        return totals[0], totals[1]

    def _advance(self) -> bool:
        env = self.env
        # The loop runs on past the last move: each agent's last reward comes with its dead step.
        for agent in self._turns or ():
            self.mover = seat = self._seats[agent]
            observation, reward, terminated, truncated, info = env.last()
            self.scores[seat] += float(reward)
            self.views[seat] = _copied((observation, info)) if self.copies else (observation, info)
            if terminated or truncated:
                self._retire(seat, not terminated)
                if self._finished[1 - seat]:
                    break
            elif len(self.moves) < self._cap:
                self.reader.read(observation, info, seat)
                return True
            else:
                self._stop()
                break
        return self._close()

    def _retire(self, seat: int, truncated: bool) -> None:
        if self._finished[seat]:
            raise GameError(
                f"{self._agents[seat]} has finished and taken step(None), yet it is selected "
                "again; step must call _was_dead_step for a finished agent"
            )
        self._finished[seat], self.truncated[seat] = True, truncated
        self.env.step(None)

    def _stop(self) -> None:
        self.scores, waiting = list(self.totals()), 1 - self.mover
        if not self._finished[waiting]:
            agent = self._agents[waiting]
            self.views[waiting] = _copied((self.env.observe(agent), self.env.infos.get(agent, {})))
        self.truncated = [self.truncated[seat] or not self._finished[seat] for seat in (0, 1)]
        self.capped = True
        if self.game.max_moves is None:
            _warn_of_cap(self.game.name)

    def _close(self) -> bool:
        self._finished, self._turns = [True, True], None
        if not math.isfinite(self.scores[0] + self.scores[1]):
            raise GameError(f"rewards must be finite, and this game's came to {self.scores}")
        return False

    def _failure(self, error: Exception) -> GameError:
        self._turns = None
        where = f"with reset(seed={self.seed}) and the moves {self.moves}"
        if isinstance(error, GameError):
            return GameError(f"in {self.game.name}, {where}: {error}")
        return GameError(f"{self.game.name} failed {where}:\n{traceback_of(error)}")
