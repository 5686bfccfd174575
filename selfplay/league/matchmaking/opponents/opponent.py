"""What the scheduler asks of an opponent, and what an opponent may know of the agent."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from selfplay.algorithms.learner import Learner
from selfplay.arena.roster import RETURNS, TALLY_COLUMNS, Roster
from selfplay.arrays import Arrays, checked, require
from selfplay.evaluation.judge import Judge, Tabulated
from selfplay.games.game import Game
from selfplay.games.index import enlarged
from selfplay.games.random import Random
from selfplay.league.matchmaking.samplers import Standings
from selfplay.notation import Spec
from selfplay.players.policy import Actor
from selfplay.specs.players import Cast

_GAMES_A_LANE_BETWEEN_STOPS = 4


@dataclass(frozen=True)
class Trainee:
    """The agent in training."""

    name: str
    seed: int
    learner: Learner
    learner_spec: Spec
    seats: tuple[int, ...]
    budget: int  # the total that defaults are drawn from; extending a run does not change it
    cast: Cast
    judge: Judge
    most_games: int = 0  # that it will play

    @property
    def game(self) -> Game:
        return self.cast.game

    def spaced(self, games: int) -> int:
        """At least that many games between stops, and enough to keep the agent's lanes busy."""
        return max(games, _GAMES_A_LANE_BETWEEN_STOPS * self.learner.lanes)

    def random(self, *purpose: object) -> Random:
        return Random(self.seed, self.name, *purpose)


def next_multiple(games: int, every: int) -> int:
    return (games // every + 1) * every


class Pupil(NamedTuple):
    """A learner that is saved and evaluated beside the agent."""

    name: str
    learner: Learner
    spec: Spec
    seats: tuple[int, ...]


class PastSelves(Standings, Protocol):
    def enter(self, games: int) -> None:
        """Take the first snapshot, if there is none."""

    def entrants(self) -> Sequence[Tabulated]:
        """Oldest first."""


class Opponent:
    """Keeps a roster of actors up to date. As it stands, one actor that needs no upkeep."""

    # True if it is updated in every stage, and not only in those that play it.
    always_updated = False
    # The training games that it has spent apart from the agent's own.
    extra_games = 0

    # What it offers the rest of training:
    pupils: Sequence[Pupil] = ()
    exploiter: Spec | None = None  # the learner that it trains to beat the agent

    def __init__(self, game: Game, *actors: Actor) -> None:
        """Several actors are a team: one for each of the other seats."""
        self.roster = Roster(game.seats, *actors, by_place=len(actors) > 1)
        self._taken = self.roster.results.copy()  # at the last `take_results`, of the members then
        self._departed: list[tuple[int | None, np.ndarray]] = []

    def _news(self, members: int) -> np.ndarray:
        """The results of the oldest members since they were last taken."""
        return self.roster.results[:members] - enlarged(self._taken[:members], members)

    def dismiss(self, snapshots: Sequence[int | None]) -> None:
        """Drop the oldest members, whose `snapshots` these are. No game may be playing them."""
        count = len(snapshots)
        self._departed += zip(snapshots, self._news(count), strict=True)
        self._taken = self._taken[count:]
        self.roster.dismiss(count)

    def take_results(self) -> list[tuple[int | None, np.ndarray]]:
        """Each member's snapshot and its [seat, column] since the last call, if it has played."""
        snapshots, news = self.snapshots(), self._news(len(self.roster.members))
        played = [
            (snapshots[at], news[at]) for at in np.flatnonzero(news.any(axis=(1, 2))).tolist()
        ]
        self._taken, departed, self._departed = self.roster.results.copy(), self._departed, []
        return departed + played

    def export_results(self) -> tuple[list[Any], Arrays]:
        results = self.roster.results
        departed = [[snapshot, tally.tolist()] for snapshot, tally in self._departed]
        return departed, {
            "tally": results.reshape(-1, TALLY_COLUMNS),
            "taken": enlarged(self._taken, len(results)),
        }

    def restore_results(self, departed: list[Any], arrays: Arrays, games: int) -> None:
        self.roster.tally = checked(arrays, "tally", np.float64, self.roster.tally.shape)
        self._taken = checked(arrays, "taken", np.float64, self.roster.results.shape)
        shape = self._taken.shape[1:]
        self._departed = [(snapshot, np.reshape(tally, shape)) for snapshot, tally in departed]
        counts = (self.roster.results - self._taken)[..., :RETURNS]
        require((counts == counts.clip(0, games).round()).all(), "a tally is wrong")

    def past_selves(self) -> "PastSelves | None":
        """The agent's snapshots, if it keeps them."""
        return None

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

    def update(self, games: int) -> None:
        """Do what `next_update` asked to be called for."""

    def export(self) -> Arrays:
        return {}

    def restore(self, arrays: Arrays) -> None:
        """Go on from `export`, in place of `enter`."""
