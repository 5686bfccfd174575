"""Keeps an arena's opponents up to date, stage by stage, and logs the results against them."""

from bisect import bisect
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from selfplay.arena.arena import Arena
from selfplay.arena.roster import RETURNS
from selfplay.arrays import Arrays, nested, require, within
from selfplay.errors import GameError, SpecError
from selfplay.games.turn import DRAW, LOSS, WIN
from selfplay.league.file.schema import Entry
from selfplay.league.matchmaking.opponents import OPPONENTS
from selfplay.league.matchmaking.opponents.learning import LearningOpponent
from selfplay.league.matchmaking.opponents.opponent import Opponent, Trainee
from selfplay.notation import Spec, unused_name
from selfplay.options import located
from selfplay.players.policy import Actor
from selfplay.specs.agents import revive
from selfplay.specs.imports import names_file

TRAINING_COLUMNS = (
    *("games", "stage", "opponent", "snapshot", "seat"),
    *("wins", "draws", "losses", "mean_return"),
)


def is_reserved(spec: Spec) -> bool:
    return spec.target is None and spec.name in OPPONENTS


def _identity(entry: Entry) -> tuple[Any, ...]:
    """Entries with one identity are one opponent, which lasts across stages."""
    if is_reserved(entry.spec) and entry.spec.name == "rival":
        return ("rival",)
    return str(entry.spec), entry.learning, id(entry.spec.target)


def _labels(entries: Sequence[Entry]) -> list[str]:
    short = [e.spec.name if is_reserved(e.spec) else str(e.spec) for e in entries]
    full = [str(entry.as_spec().without("weight")) for entry in entries]
    labels: list[str] = []
    for name, spec in zip(short, full, strict=True):
        labels.append(unused_name(name if short.count(name) == 1 else spec, labels))
    return labels


def _learning_copy(spec: Spec, trainee: Trainee) -> Opponent:
    cast = trainee.cast
    if spec.target is not None or not (spec.name in cast.agents or names_file(spec)):
        cast.policy(spec)
        raise SpecError(f"learning: only an agent can go on learning, and {spec.name} is not one")
    if options := spec.without("learner").options:
        raise SpecError(f"learning: a learning copy takes no options, such as {min(options)}")
    saved = cast.saved(spec.name)
    if not cast.home(saved).is_same(trainee.game):
        raise GameError(f"learning: {spec.name} can learn only on {cast.home(saved).summary}")
    random = trainee.random("copy", spec.name)
    return LearningOpponent(
        trainee.game, revive(saved, trainee.game, random, cast.learner_class(saved, spec))
    )


def _make_opponent(entry: Entry, trainee: Trainee, kinds: Mapping[str, Any]) -> Opponent:
    spec = entry.spec
    if is_reserved(spec):
        if entry.learning:
            raise SpecError(f"learning: applies only to another agent, not to {spec.name}")
        kind = kinds[spec.name]
        return kind(trainee, kind.Options.check(spec.options))
    if entry.learning:
        return _learning_copy(spec, trainee)
    return Opponent(trainee.game, trainee.cast.policy(spec))


class Scheduler:
    def __init__(
        self,
        trainee: Trainee,
        arena: Arena,
        stages: Sequence[Sequence[Entry]],
        kinds: Mapping[str, Any] = OPPONENTS,
        budgets: Sequence[int] = (),
    ) -> None:
        """`budgets` has the agent's as each stage's new opponents are to see it."""
        self.arena = arena
        self.stage = 0
        self.rows: list[list[Any]] = []  # of TRAINING_COLUMNS
        found = self._distinct(stages)
        self.opponents: list[Opponent] = []
        self._entries = [entry for _, entry in found.values()]
        # How many of the opponents have appeared by each stage.
        self._known = [len(self._distinct(stages[: stage + 1])) for stage in range(len(stages))]
        for place, (key, entry) in enumerate(found.values()):
            budget = budgets[bisect(self._known, place)] if budgets else trainee.budget
            with located(key):
                self.opponents.append(_make_opponent(entry, replace(trainee, budget=budget), kinds))
        self.labels = _labels(self._entries)
        self._weights = np.zeros((len(stages), len(found)))  # [stage, opponent]
        for stage, entries in enumerate(stages):
            greatest = max(entry.weight for entry in entries)
            for entry in entries:
                self._weights[stage, list(found).index(_identity(entry))] += entry.weight / greatest

    @staticmethod
    def _distinct(stages: Sequence[Sequence[Entry]]) -> dict[Any, tuple[str, Entry]]:
        """Each opponent's first entry, and its key in the file."""
        found: dict[Any, tuple[str, Entry]] = {}
        for stage, entries in enumerate(stages):
            for place, entry in enumerate(entries):
                key = (f"stages.{stage}." if len(stages) > 1 else "") + f"opponents.{place}"
                first = found.setdefault(_identity(entry), (key, entry))[1]
                if (entry.spec.options or entry.learning) and (
                    (entry.spec.options, entry.learning) != (first.spec.options, first.learning)
                ):
                    raise SpecError(f"{key}: an agent has one rival; set it where it first appears")
        return found

    def actors(self) -> list[Actor]:
        """An example of each sort that will play, the agent first."""
        return [self.arena.agent, *(actor for each in self.opponents for actor in each.actors())]

    @property
    def appeared(self) -> list[Opponent]:
        """Those of this stage and earlier ones. Leaving out the rest lets a run gain stages."""
        return self.opponents[: self._known[self.stage]]

    def reaches_back(self, stage: int) -> bool:
        """Whether the stages from this one on change what is played or logged before it."""
        known = self._known[stage - 1]
        renames = _labels(self._entries[:known]) != self.labels[:known]
        return renames or any(each.always_updated for each in self.opponents[known:])

    def _updated(self) -> list[int]:
        weights = self._weights[self.stage]
        return [i for i, o in enumerate(self.opponents) if o.always_updated or weights[i] > 0]

    def _line_up(self) -> None:
        rosters = [opponent.roster for opponent in self.appeared]
        self.arena.line_up(rosters, self._weights[self.stage, : len(rosters)].tolist())
        self._live = self._updated()

    def begin(self, stage: int) -> None:
        before = self._updated() if stage else []
        self.stage = stage
        self._line_up()
        for index in self._live:
            if index not in before:
                self.opponents[index].enter(self.arena.games)
            elif not self.opponents[index].always_updated:
                self._update_if_due(index, self.arena.games - 1)

    def next_update(self) -> float:
        due = (self.opponents[index].next_update(self.arena.games) for index in self._live)
        return min((games for games in due if games is not None), default=np.inf)

    def update(self, since: int, always_updated: bool | None = None) -> None:
        """Make the updates due after `since` games: all, or those of one kind of opponent."""
        for index in self._live:
            if always_updated in (None, self.opponents[index].always_updated):
                self._update_if_due(index, since)

    def _update_if_due(self, index: int, since: int) -> None:
        due = self.opponents[index].next_update(since)
        if due is not None and due <= self.arena.games:
            self.opponents[index].update(self.arena.games)

    def close_interval(self) -> None:
        """Log the games since the last call."""
        for label, opponent in zip(self.labels, self.opponents, strict=True):
            totals: dict[int | None, np.ndarray] = {}
            for snapshot, results in opponent.take_results():
                totals[snapshot] = totals.get(snapshot, 0) + results
            for snapshot, results in totals.items():
                for seat, tally in enumerate(results.tolist()):
                    counts = [int(tally[result]) for result in (WIN, DRAW, LOSS)]
                    if played := sum(counts):
                        place = [self.arena.games, self.stage, label, snapshot, seat]
                        self.rows.append([*place, *counts, tally[RETURNS] / played])

    def export(self) -> tuple[dict[str, Any], Arrays]:
        arrays: Arrays = {}
        departed = []
        for index, opponent in enumerate(self.opponents):
            gone, results = opponent.export_results()
            departed.append(gone)
            arrays |= nested(f"results/{index}", results) | nested(str(index), opponent.export())
        return {"stage": self.stage, "rows": self.rows, "departed": departed}, arrays

    def restore(self, facts: dict[str, Any], arrays: Arrays) -> None:
        self.stage, self.rows = facts["stage"], facts["rows"]
        # Any more belong to stages that have been added since.
        stored = max(len(facts["departed"]), len(self.appeared))
        for index, opponent in enumerate(self.opponents[:stored]):
            opponent.restore(within(str(index), arrays))
            opponent.restore_results(
                facts["departed"][index], within(f"results/{index}", arrays), self.arena.games
            )
        self._line_up()
        require(all(self.opponents[i].roster.members for i in self._live), "a pool is empty")
