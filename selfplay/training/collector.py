"""The first half of "collect, then update": play until a learner has enough to learn from."""

import time
from collections.abc import Iterable
from typing import Any

from selfplay.algorithms.learner import Learner
from selfplay.algorithms.neural.defaults import is_fast, shows_pictures
from selfplay.arena.arena import MOMENT, NEVER, Arena
from selfplay.budget import Budget
from selfplay.games.game import Game
from selfplay.players.policy import Actor

_FAST_STEPS, _SLOW_MOVES, _FEWEST_STEPS = 2**21, 2**14, 2**10  # between drains
_STEPS_BETWEEN_PAUSES = 64  # for each game that a single lane may begin


def _steps_between_drains(game: Game) -> int:
    """A job can be saved only while no game is under way, so this is a few seconds of play."""
    if is_fast(game):
        return _FAST_STEPS
    if shows_pictures(game):
        return _FEWEST_STEPS
    moves_a_step = max(1.0, game.findings.moves / max(1, game.findings.steps))
    return max(_FEWEST_STEPS, int(_SLOW_MOVES / moves_a_step))


class Collector:
    """The clock decides only when `collect` returns. What is played depends on counts alone."""

    def __init__(self, arena: Arena, actors: Iterable[Actor]) -> None:
        self.arena = arena
        self.learners = list(dict.fromkeys(each for each in actors if isinstance(each, Learner)))
        self._between_drains = _steps_between_drains(arena.game)
        self._refilled_at = NEVER  # a count of steps, unless no cut is to come

    @property
    def _cut_at(self) -> int:
        """No game begins after one interval, and the stragglers are cut short after two.

        Until some game has ended, far too many lanes may be in use, so the cut comes after one.
        """
        return self._refilled_at + self._between_drains * (2 if self.arena.games else 1)

    def collect(
        self, games: int = NEVER, steps: int = NEVER, drain: bool = False
    ) -> list[tuple[Learner, Any]]:
        """Play toward these totals for a moment. Gives each due learner with its trajectories.

        Lanes are drained once they reach `games`, but at `steps` their games are still under way.
        With `drain`, no more games begin.
        """
        arena, deadline = self.arena, time.perf_counter() + MOMENT
        if arena.is_drained:
            self._refill(games)
        arena.last_game = arena.opened if drain else min(arena.last_game, games)
        while True:
            self._limit_steps(steps)
            arena.advance()
            if due := self._due():
                return due
            if arena.steps >= self._cut_at and arena.is_settled:
                arena.cut(1)  # the first lane plays on, so that some game always reaches its end
                self._refilled_at = NEVER
            if arena.is_drained or self.has_reached(games, steps) or time.perf_counter() > deadline:
                return []

    def settle(self) -> None:
        """As `Arena.settle`, with the updates that fall due. It is for games begun by hand."""
        while True:
            self.arena.advance()
            for learner, trajectories in self._due():
                learner.update(trajectories)
            if self.arena.is_settled:
                return

    def _due(self) -> list[tuple[Learner, Any]]:
        return [(each, each.take_trajectories()) for each in self.learners if each.is_due]

    def has_reached(self, games: int = NEVER, steps: int = NEVER) -> bool:
        """Whether play stands at either total, so that the actors may be evaluated or changed."""
        arena = self.arena
        if arena.games < games and arena.steps < steps:
            return False
        return arena.is_drained if arena.shares_environment else arena.is_settled

    def _refill(self, games: int) -> None:
        """Let the drained lanes begin games, and set the steps at which they drain again."""
        arena = self.arena
        arena.allow(games)
        if len(arena.lanes) > 1:
            # Long games get few lanes, so that they end before the next drain.
            ending = self._between_drains * arena.games // arena.steps if arena.steps else NEVER
            arena.lanes_in_use = max(1, min(len(arena.lanes), ending))
            arena.last_opening_step = arena.steps + self._between_drains
            self._refilled_at = arena.steps

    def _limit_steps(self, steps: int) -> None:
        arena = self.arena
        if arena.shares_environment:  # an evaluation would overwrite a game that was under way
            arena.last_opening_step, steps = steps, NEVER
        pause = arena.steps + _STEPS_BETWEEN_PAUSES * max(1, arena.last_game - arena.games)
        arena.last_step = min(steps, self._cut_at if len(arena.lanes) > 1 else pause)


def train(arena: Arena, actors: Iterable[Actor], budget: Budget) -> None:
    """Spend a whole budget on the learners among the actors, with no evaluation on the way."""
    collector, began = Collector(arena, actors), time.monotonic()
    games = int(budget.amount) if budget.unit == "games" else NEVER
    steps = int(budget.amount) if budget.unit == "steps" else NEVER
    is_timed = budget.unit == "minutes"

    def progress() -> float:
        minutes = (time.monotonic() - began) / 60
        return (minutes if is_timed else getattr(arena, budget.unit)) / budget.amount

    while not (progress() >= 1 if is_timed else collector.has_reached(games, steps)):
        for learner, trajectories in collector.collect(games, steps):
            learner.progress = min(1.0, progress())
            learner.update(trajectories)
