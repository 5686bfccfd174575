"""The job under way, as its opponents and its evaluation see it."""

from dataclasses import dataclass
from typing import NamedTuple

from selfplay.algorithms.learner import Learner
from selfplay.arena.arena import Arena
from selfplay.budget import Budget
from selfplay.evaluation.judge import Judge
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.league.clock import Clock
from selfplay.notation import Spec
from selfplay.specs.players import PlayerFactory

_GAMES_A_LANE_BETWEEN_STOPS = 4


class LearningAgent(NamedTuple):
    """The agent in training, or a rival that is saved and evaluated beside it."""

    name: str
    learner: Learner
    spec: Spec
    seats: tuple[int, ...]


@dataclass(frozen=True)
class Context:
    agent: LearningAgent
    seed: int
    arena: Arena
    clock: Clock
    players: PlayerFactory
    judge: Judge
    group: tuple[str, ...] = ()  # the agents that train together, if it is one of them

    @property
    def game(self) -> Game:
        return self.arena.game

    def random(self, *purpose: object) -> Random:
        return Random(self.seed, self.agent.name, *purpose)

    def spaced(self, games: int) -> int:
        """At least that many games between stops, and enough to keep the agent's lanes busy."""
        return max(games, _GAMES_A_LANE_BETWEEN_STOPS * self.agent.learner.lanes)

    def interval(self, games: int) -> float:
        """As `spaced`, in the budget's unit."""
        return self.clock.converted(Budget(self.spaced(games)), self.clock.unit)
