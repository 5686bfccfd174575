"""One game of a live environment, from one decision to the next."""

import math
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from pettingzoo import AECEnv
from pettingzoo.utils import wrappers

from selfplay.errors import GameError
from selfplay.games.game import DEFAULT_MAX_MOVES, Game
from selfplay.games.live.advice import DEAD_STEP, END_FOR_ALL, broken_contract, traceback_of
from selfplay.games.live.copying import can_pickle, copies_whole
from selfplay.games.live.rounds import Rounds, moves_at_once
from selfplay.games.masks import MaskFetcher, Masks, suggest_mask
from selfplay.games.readers import action_mask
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
    return value.copy() if isinstance(value, np.ndarray | set) else value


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
    moves: list[int]  # as `Game.action_ranges` numbers them
    steps: int  # moves made, or complete rounds where the seats move at once
    scores: list[float]  # [seat]: its rewards up to its latest turn, or to the end once over
    views: list[tuple[Any, Any]]  # [seat]: its latest observation and info
    truncated: list[bool]  # [seat]: its game was cut short, by the environment or by the cap
    capped: bool
    cut_short = False  # once over: it met the cap, or was truncated with nothing paid
    finished: list[bool]  # [seat]: it has taken its dead step
    # There are two accounts of the rewards. The description's `rewards` says which is believed.
    told: list[float]  # [seat]: the sum of what `last` has reported to it
    paid: list[float]  # [seat]: the sum of `env.rewards` after each move

    def __init__(self, game: Game, env: AECEnv, copies: bool = True) -> None:
        """Without `copies`, a view may be a buffer that the environment's next step reuses."""
        self.game, self.env, self.copies = game, env, copies
        self.reader = game.reader()
        self.reader.doubts = False
        self.position = self.reader.position
        self.masks = Masks(game.description)
        self._fetcher = MaskFetcher(self.masks.name) if self.masks.name else None
        self._agents = list(env.possible_agents)
        self._seats = {agent: seat for seat, agent in enumerate(self._agents)}
        self._first_actions = [actions.start for actions in game.action_ranges]
        self._numberings = game.numberings
        self._moves_at_once = moves_at_once(env)
        self._cap = game.max_moves or DEFAULT_MAX_MOVES
        self._believes_step = game.description.get("rewards") == "step"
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
        seats = len(self._agents)
        self.seed, self.mover, self.moves, self.capped = seed, 0, [], False
        self.steps = 0
        self._movers: list[int] = []
        self._round: set[int] = set()  # the seats that have moved in the round under way
        self.scores, self.told, self.paid = [0.0] * seats, [0.0] * seats, [0.0] * seats
        self.views = [(None, {})] * seats
        self.truncated, self.finished = [False] * seats, [False] * seats
        self._account = self.paid if self._believes_step else self.told
        self._paid_after = [0] * seats  # [seat]: the moves made when `env.rewards` last paid it
        self._told_after = [0] * seats  # and when `last` last reported to it
        self._over = self._in_dead_step = False
        self.reader.reset()
        if self.game.has_model and self.game.model.env_holds_state:
            self.reader.env = self.env
        try:
            self.env.reset(seed=seed)
            # Whatever is paid before the first move need not appear in `rewards`.
            self._tally(getattr(self.env, "_cumulative_rewards", None))
            self._turns = iter(self.env.agent_iter())
            return self._advance()
        except Exception as error:
            raise self._failure(error) from error

    def step(self, action: int) -> bool:
        """Take one of the mover's legal actions."""
        self.reader.acted(action)
        self.moves.append(action + self._first_actions[self.mover])
        self._movers.append(self.mover)
        self._round.add(self.mover)
        ends_round = isinstance(self.env, Rounds) and not self.env.hides_move
        try:
            self.env.step(self._numberings[self.mover].form(action))
            self._tally(getattr(self.env, "rewards", None))
            playing = self._advance()
        except Exception as error:
            raise self._failure(error) from error
        if ends_round or not (playing and self._moves_at_once) or self.mover in self._round:
            self.steps += 1
            self._round.clear()
        return playing

    @property
    def playing(self) -> bool:
        return self._turns is not None

    def cut(self) -> None:
        """End the game where it stands. Each seat keeps its last view, to bootstrap from."""
        self._stop()
        self._close()

    def totals(self) -> tuple[float, ...]:
        """The scores, with what the waiting agents have been paid since their turns."""
        if self._over:
            return tuple(self.scores)
        return tuple(self.paid) if self._believes_step else self.totals_told()

    def totals_told(self) -> tuple[float, ...]:
        """The totals by `last`, with what it has yet to tell the waiting agents."""
        totals = self.told.copy()
        for seat in () if self._over else self._waiting():
            # `parallel_to_aec` leaves what it has reported in place until the round ends.
            if not 0 < self._paid_after[seat] <= self._told_after[seat]:
                totals[seat] += float(self.env._cumulative_rewards.get(self._agents[seat], 0))
        return tuple(totals)

    def is_alone(self) -> bool:
        """Whether every agent but the mover has terminated."""
        ended = getattr(self.env, "terminations", {})
        others = [seat for seat in range(len(self._agents)) if seat != self.mover]
        return not ended.get(self._agents[self.mover]) and all(
            self.finished[seat] or ended.get(self._agents[seat]) for seat in others
        )

    def _waiting(self) -> list[int]:
        return [seat for seat, done in enumerate(self.finished) if not done and seat != self.mover]

    def _tally(self, rewards: Any) -> None:
        if isinstance(rewards, dict) and any(rewards.values()):
            for seat, agent in enumerate(self._agents):
                if reward := rewards.get(agent):
                    self.paid[seat] += float(reward)
                    self._paid_after[seat] = len(self.moves)

    def _advance(self) -> bool:
        env, made = self.env, len(self.moves)
        # The loop runs on past the last move: each agent's last reward comes with its dead step.
        for agent in self._turns or ():
            seat = self._seats[agent]
            observation, reward, terminated, truncated, info = env.last()
            if self.finished[seat]:
                if not (terminated or truncated):
                    self._revive()
                elif all(self.finished):  # they stay in `agents`, so the loop would never end
                    break
                elif self._told_after[seat] == made:
                    raise GameError(
                        f"{agent} has finished and taken step(None), yet it is selected again; "
                        + DEAD_STEP
                    )
            self.mover, self._told_after[seat] = seat, made
            self.told[seat] += float(reward)
            self.scores[seat] = self._account[seat]
            if self._fetcher and not (terminated or truncated):
                info = self._fetcher.completed(env, observation, info, agent)
            self.views[seat] = _copied((observation, info)) if self.copies else (observation, info)
            if terminated or truncated:
                self._retire(seat, not terminated)
            elif made < self._cap:
                self.reader.read(observation, info, seat)
                return True
            else:
                self._stop()
                if self.game.max_moves is None:
                    _warn_of_cap(self.game.name)
                break
        return self._close()

    def _revive(self) -> None:
        """A wrapper has brought finished agents back, as MultiEpisodeEnv does."""
        for seat in map(self._seats.__getitem__, self.env.agents):
            self.finished[seat] = self.truncated[seat] = False

    def _retire(self, seat: int, truncated: bool) -> None:
        self.finished[seat], self.truncated[seat], self._in_dead_step = True, truncated, True
        self.env.step(None)
        self._in_dead_step = False

    def _stop(self) -> None:
        self.told[:] = self.totals_told()
        for seat in self._waiting():
            agent = self._agents[seat]
            self.views[seat] = _copied((self.env.observe(agent), self.env.infos.get(agent, {})))
        self.truncated = [
            cut or not done for cut, done in zip(self.truncated, self.finished, strict=True)
        ]
        self.capped = True

    def _close(self) -> bool:
        self.scores[:], self._over, self._turns = self._account, True, None
        self.cut_short = self.capped or (all(self.truncated) and not any(self.scores))
        if not all(map(math.isfinite, self.scores)):
            raise GameError(f"rewards must be finite, and this game's came to {self.scores}")
        return False

    def _failure(self, error: Exception) -> GameError:
        self._turns = None
        moves = [
            self._numberings[seat].form(move - self._first_actions[seat])
            for seat, move in zip(self._movers, self.moves, strict=True)
        ]
        name, where = self.game.name, f"with reset(seed={self.seed}) and the moves {moves}"
        if isinstance(error, GameError):
            return GameError(f"in {name}, {where}: {error}{self._suspicion(error)}")
        if fix := broken_contract(error) or (self._in_dead_step and DEAD_STEP):
            return GameError(f"in {name}, {where}: {fix} ({type(error).__name__}: {error})")
        return GameError(f"{name} failed {where}:\n{traceback_of(error)}{self._suspicion(error)}")

    def _suspicion(self, error: Exception) -> str:
        """A line on what may lie behind a failure in the middle of a game."""
        if not self.moves or self._over:
            return ""
        if self.is_alone():
            return f"\nOnly some agents had finished; {END_FOR_ALL}."
        view = self.views[self.mover]
        if isinstance(error, GameError) or self.masks.name or action_mask(*view) is not None:
            return ""
        likely = suggest_mask(*view, self.env)
        return f"\nThere is no action_mask. {likely}" if likely else ""
