"""What the scheduler asks of an opponent, and what an opponent may know of the agent."""

from dataclasses import dataclass

import numpy as np

from selfplay.engines.roster import Roster
from selfplay.evaluation.judge import Judge
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.learners.learner import Learner
from selfplay.notation import Spec
from selfplay.players.policy import Actor
from selfplay.specs.players import Cast
from selfplay.values.store import Arrays


@dataclass(frozen=True)
class Trainee:
    """The agent in training."""

    name: str
    seed: int
    learner: Learner
    learner_spec: Spec
    seats: tuple[int, ...]
    budget: int  # the most games that it will play
    cast: Cast
    judge: Judge

    @property
    def game(self) -> Game:
        return self.cast.game

    def random(self, *purpose: object) -> Random:
        return Random(self.seed, self.name, *purpose)


def next_multiple(games: int, every: int) -> int:
    return (games // every + 1) * every


class Opponent:
    """Keeps a roster of actors up to date. As it stands, one actor that needs no upkeep."""

    # True if it is updated in every stage, and not only in those that play it.
    always_updated = False
    # The training games that it has spent apart from the agent's own.
    extra_games = 0

    def __init__(self, *actors: Actor) -> None:
        self.roster = Roster(*actors)

    def actors(self) -> list[Actor]:
        """An example of each sort of actor that it will bring, to choose an engine by."""
        return list(self.roster.members)

    def snapshots(self) -> list[int | None]:
        """For each member, the agent's games when it joined, if it is one of a pool."""
        return [None] * len(self.roster.members)

    def next_update(self, games: int) -> int | None:
        """The first count of the agent's games, above `games`, at which to call `update`."""
        return None

    def enter(self, games: int) -> None:
        """Training starts, or a stage that plays this opponent follows one that did not."""

    def recruits(self, games: int) -> bool:
        """Whether this update may change the members. If so, the roster's tally is taken first."""
        return False

    def update(self, games: int) -> None:
        """Do what `next_update` asked to be called for."""

    def note(self, tally: np.ndarray) -> None:
        """Hear the results that were taken from the roster."""

    def export(self) -> Arrays:
        return {}

    def restore(self, arrays: Arrays) -> None:
        """Go on from `export`, in place of `enter`."""
