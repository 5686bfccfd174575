"""One game of a live environment, from one decision to the next."""

import copy
import math
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property
from typing import Any, Self

import numpy as np
from pettingzoo import AECEnv
from pettingzoo.utils import wrappers

from selfplay.errors import GameError
from selfplay.games.actions import action_mask
from selfplay.games.flat import state_space
from selfplay.games.game import DEFAULT_MAX_MOVES, Game
from selfplay.games.live.accounts import Accounts
from selfplay.games.live.advice import (
    DEAD_STEP,
    END_FOR_ALL,
    broken_contract,
    shimmy_advice,
    traceback_of,
)
from selfplay.games.live.copying import can_pickle, copied_view, copies_whole
from selfplay.games.live.rounds import Rounds, moves_at_once
from selfplay.games.masks import suggest_mask, with_named_mask
from selfplay.games.readers import reader_of_own_env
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


@cache
def _warn_of_cap(name: str) -> None:
    note(
        f"A game of {name} was stopped after {DEFAULT_MAX_MOVES:,} steps, and counts as cut short; "
        "max_moves sets another cap."
    )


class Episode:
    """Call `start`, then `step` for as long as they return True. It serves for game after game.

    While a decision is due, `position` holds the mover, its key and its legal actions.
    Actions count from 0, as a mask's entries do, wherever the action space starts.
    Once the first look has settled how to read the game, a game that contradicts it raises.
    """

    seed: int
    mover: int  # once over, the seat that was selected last
    moves: list[Any]  # as `Game.action_ranges` numbers them, or else tuples of parts
    steps: int  # moves made, or complete rounds where the seats move at once
    accounts: Accounts
    scores: list[float]  # [seat]: its rewards up to its latest turn, or to the end once over
    views: list[tuple[Any, Any]]  # [seat]: its latest observation and info; once over, its last
    finished: list[bool]  # [seat]: it has taken its dead step
    truncated: list[bool]  # [seat]: its game was cut short, by the environment or by us
    capped: bool  # it was we who cut it short
    cut_short = False  # once over: some seat's game was cut short
    needs_key, needs_state = True, False  # as its actors do
    # If it `needs_state`: as the step began, `state()` alone or else each seat's observation.
    central: list[Any]

    def __init__(self, game: Game, env: AECEnv, copies: bool = True) -> None:
        """Without `copies`, a view may be a buffer that the environment's next step reuses."""
        self.game, self.env, self.copies = game, env, copies
        self.reader = reader_of_own_env(game)
        self.position = self.reader.position
        self.masks = self.reader.masks
        self._agents = tuple(env.possible_agents)
        self._seats = {agent: seat for seat, agent in enumerate(self._agents)}
        self._first_actions = tuple(actions.start for actions in game.action_ranges)
        self._numberings = tuple(game.numberings)
        self._is_parallel, self.moves_at_once = isinstance(env, Rounds), moves_at_once(env)
        self._most_moves = game.max_moves or math.inf
        self._most_steps = math.inf if game.max_moves else DEFAULT_MAX_MOVES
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
        again.reader.makes_keys = self.reader.makes_keys
        playing = again.start(self.seed)
        for move in self.moves:
            playing = again.allows(move) and again.repeat(move)
        if not playing or (again.mover, again.position.key) != (self.mover, self.position.key):
            raise GameError(
                f"{self.game.name} cannot be copied during a game: its own copy loses the "
                "position, and the same seed and moves lead to another. Seed all its chance in "
                "reset, or copy between games"
            )
        self._turns = again._turns

    def clone(self) -> Self:
        """The same game in a deep copy of the environment. The two share a reader and position."""
        twin = object.__new__(type(self))
        for name, part in vars(self).items():
            setattr(twin, name, part.copy() if isinstance(part, list | set | Accounts) else part)
        env = self.env
        spaces = [*map(env.observation_space, self._agents), *map(env.action_space, self._agents)]
        shared = {id(space): space for space in spaces}  # they are slow to copy, and never change
        twin.env, twin._turns = copy.deepcopy((env, self._turns), shared)
        return twin

    @property
    def playing(self) -> bool:
        return self._turns is not None

    @property
    def has_vanished(self) -> bool:
        """Once over: whether an agent left the game without taking its last turn."""
        return not (self.capped or all(self.finished))

    def start(self, seed: int) -> bool:
        seats = len(self._agents)
        self.seed, self.mover, self.moves, self.steps = seed, 0, [], 0
        self.accounts, self.scores = Accounts(self.game, self._agents), [0.0] * seats
        self.views = [(None, {})] * seats
        self.truncated, self.finished = [False] * seats, [False] * seats
        self.capped = self.cut_short = self._is_over = self._in_dead_step = False
        self._movers: list[int] = []
        self._round: set[int] = set()  # the seats that have moved in the round under way
        self.reader.reset()
        env = self.env
        if self.game.has_model and self.game.model.env_holds_state:
            self.reader.env = env
        try:
            env.reset(seed=seed)
            # Whatever is paid before the first move need not appear in `rewards`.
            self.accounts.pay(getattr(env, "_cumulative_rewards", None), 0)
            self._turns = iter(env.agent_iter())
            return self._advance() or self._close()
        except Exception as error:
            raise self._failure(error) from error

    def play(self, argument: Any, is_start: bool) -> bool:
        """`start` or `step`, for a lane, which reads from `position` all that has changed.

        It also does as `needs_key` and `needs_state` say.
        """
        position = self.position
        if is_start:
            self.reader.makes_keys, position.is_paid = self.needs_key, False
        playing = self.start(argument) if is_start else self.step(argument)
        position.in_round = bool(self._round)
        # A side's reward includes what its waiting seats have not yet been told of.
        scores = self.totals() if self._has_teams else self.scores
        if not playing:
            position.end(scores)
        elif any(scores) or position.is_paid:
            position.scores[:], position.is_paid = scores, True
        if self.needs_state and not self._round:
            try:
                self.central, _ = copied_view(self._central_view(), None)
            except Exception as error:
                if playing:  # once over, many games have no state, and the last one stands in
                    raise self._failure(error) from error
        return playing

    def _central_view(self) -> list[Any]:
        env = self.env
        if self._has_state:
            return [np.reshape(env.unwrapped.state(), env.unwrapped.state_space.shape)]
        waiting = self._waiting() if self.playing else ()
        return [
            env.observe(agent) if seat in waiting else self.views[seat][0]
            for seat, agent in enumerate(self._agents)
        ]

    @cached_property
    def _has_teams(self) -> bool:
        return self.game.sides.has_teams

    @cached_property
    def _has_state(self) -> bool:
        return state_space(self.game) is not None

    def read_last_view(self, seat: int) -> bool:
        """Once over: put a truncated seat's last key and legal actions in `position`, if it can."""
        observation, info = self.views[seat]
        if self.truncated[seat] and observation is not None and not self.game.has_model:
            with suppress(GameError):  # a finished seat's mask may allow nothing
                self.reader.read(observation, info, seat)
                return True
        return False

    def _action(self, move: Any, seat: int) -> Any:
        return move if isinstance(move, tuple) else move - self._first_actions[seat]

    def step(self, action: Any) -> bool:
        """Take one of the mover's legal actions: its number, or else a tuple of its parts."""
        env, mover = self.env, self.mover
        if isinstance(action, tuple):
            self.moves.append(action)
        else:
            self.reader.acted(action)
            self.moves.append(action + self._first_actions[mover])
        self._movers.append(mover)
        self._round.add(mover)
        ends_step = not self.moves_at_once or (self._is_parallel and not env.hides_move)
        try:
            env.step(self._numberings[mover].form(action))
            self.accounts.pay(getattr(env, "rewards", None), len(self.moves))
            playing = self._advance()
            if ends_step or not playing or self.mover in self._round:
                self.steps += 1
                self._round.clear()
            if not playing:
                return self._close()
            if len(self.moves) < self._most_moves and self.steps < self._most_steps:
                return True
            if self.game.max_moves is None:
                _warn_of_cap(self.game.name)
            return self._cut()
        except Exception as error:
            raise self._failure(error) from error

    def allows(self, move: Any) -> bool:
        """Whether an entry of another game's `moves` can be made now."""
        action, legal = self._action(move, self.mover), self.position.legal[: self.position.count]
        return self.playing and (isinstance(action, tuple) or action in legal)

    def repeat(self, move: Any) -> bool:
        """As `step`, with an entry of another game's `moves`."""
        return self.step(self._action(move, self.mover))

    def _cut(self) -> bool:
        """End the game where it stands. Each seat keeps its last view, to bootstrap from."""
        self.accounts.told = self.accounts.told_and_owed(self.env, self._waiting())
        for seat in self._waiting():
            agent = self._agents[seat]
            self.views[seat] = copied_view(self.env.observe(agent), self.env.infos.get(agent, {}))
        self.truncated = [
            cut or not done for cut, done in zip(self.truncated, self.finished, strict=True)
        ]
        self.capped = True
        self._round.clear()
        return self._close()

    def totals(self) -> tuple[float, ...]:
        """The scores, with what the waiting agents have been paid since their turns."""
        if self._is_over:
            return tuple(self.scores)
        accounts = self.accounts
        if accounts.believed is accounts.paid:
            return tuple(accounts.paid)
        return tuple(accounts.told_and_owed(self.env, self._waiting()))

    def departed(self) -> list[int]:
        """The seats that have terminated or finished, whether or not they have been told."""
        ended = getattr(self.env, "terminations", {})
        agents = enumerate(self._agents)
        return [seat for seat, agent in agents if self.finished[seat] or ended.get(agent)]

    def is_alone(self) -> bool:
        """Whether every agent but the mover has departed."""
        departed = self.departed()
        return 0 < len(departed) == len(self._agents) - 1 and self.mover not in departed

    def fault(self) -> str | None:
        """Once over: what makes this game's result wrong, whichever account is believed."""
        if any(self.truncated) and not self.capped and shimmy_advice(self.env):
            return f"a game is truncated after {len(self.moves)} move(s), before its rules end it"
        return self.accounts.fault

    def _waiting(self) -> list[int]:
        return [seat for seat, done in enumerate(self.finished) if not done and seat != self.mover]

    def _advance(self) -> bool:
        """Go on to the next decision. False if the game has none left."""
        env, accounts, made = self.env, self.accounts, len(self.moves)
        # The loop runs on past the last move: each agent's last reward comes with its dead step.
        for agent in self._turns or ():
            seat = self._seats[agent]
            if self.finished[seat] and agent not in env.agents:
                raise GameError(
                    f"{agent} has finished and left, yet it is selected again, while "
                    f"{env.agents[0]} has not finished; {END_FOR_ALL}. If the others should play "
                    "on, select one of them and call self._deads_step_first()"
                )
            observation, reward, terminated, truncated, info = env.last()
            has_ended = terminated or truncated
            if self.finished[seat]:
                if not has_ended:
                    self._revive()
                elif all(self.finished):  # they stay in `agents`, so the loop would never end
                    break
                elif accounts.told_after[seat] == made:
                    raise GameError(
                        f"{agent} has finished and taken step(None), yet it is selected again; "
                        + DEAD_STEP
                    )
            self.mover = seat
            accounts.tell(env, seat, reward, made)
            self.scores[seat] = accounts.believed[seat]
            if has_ended:
                # The dead step may clear the buffer, and this view is needed to bootstrap from.
                self.views[seat] = copied_view(observation, info)
                self._retire(seat, not terminated)
                continue
            if self.masks.name:
                info = with_named_mask(self.masks, env, observation, info, seat)
            self.views[seat] = (
                copied_view(observation, info) if self.copies else (observation, info)
            )
            self.reader.read(observation, info, seat)
            return True
        return False

    def _revive(self) -> None:
        """A wrapper has brought finished agents back, as MultiEpisodeEnv does."""
        for seat in map(self._seats.__getitem__, self.env.agents):
            self.finished[seat] = self.truncated[seat] = False

    def _retire(self, seat: int, truncated: bool) -> None:
        self.finished[seat], self.truncated[seat], self._in_dead_step = True, truncated, True
        self.env.step(None)
        self._in_dead_step = False

    def _close(self) -> bool:
        self.scores[:], self._is_over, self._turns = self.accounts.believed, True, None
        self.cut_short = any(self.truncated)
        if not all(map(math.isfinite, self.scores)):
            raise GameError(f"rewards must be finite, and this game's came to {self.scores}")
        if self.game.findings.games:
            fault = self.fault()
            if not (fault or self.capped):
                fault = self.accounts.contradiction(self.has_vanished)
            if fault:
                raise GameError(fault)
        return False

    def _failure(self, error: Exception) -> GameError:
        self._turns = None
        moves = [
            self._numberings[seat].form(self._action(move, seat))
            for seat, move in zip(self._movers[:200], self.moves, strict=False)
        ]
        more = f" and {len(self.moves) - len(moves):,} more" if len(moves) < len(self.moves) else ""
        name, where = self.game.name, f"with reset(seed={self.seed}) and the moves {moves}{more}"
        if isinstance(error, GameError):
            return GameError(f"in {name}, {where}: {error}{self._likely_cause(error)}")
        if fix := broken_contract(error) or (self._in_dead_step and DEAD_STEP):
            return GameError(f"in {name}, {where}: {fix} ({type(error).__name__}: {error})")
        return GameError(
            f"{name} failed {where}:\n{traceback_of(error)}{self._likely_cause(error)}"
        )

    def _likely_cause(self, error: Exception) -> str:
        """A line on what may lie behind a failure."""
        if advice := shimmy_advice(self.env):
            return f"\n{advice}"
        if not self.moves or self._is_over:
            return ""
        if self.is_alone():
            return f"\nOnly some agents had finished; {END_FOR_ALL}."
        view = self.views[self.mover]
        if isinstance(error, GameError) or self.masks.name or action_mask(*view) is not None:
            return ""
        likely = self.masks.likely_name(self.env, *view, self.mover)
        return f"\nThere is no action_mask; {suggest_mask(likely)}." if likely else ""
