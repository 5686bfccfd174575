"""The training of one agent from one seed: collect, then update, and stop for what is due.

`advance` is the loop. Stops are for evaluations, snapshots, the ends of stages and of rounds. They
fall at counts of games or steps, so where the clock interrupts the loop changes no result.
"""

import math
import time
from collections.abc import Mapping, Sequence
from fractions import Fraction
from operator import index
from typing import Any

import numpy as np

from selfplay.algorithms.learner import Learner
from selfplay.arena.arena import GAMES_A_LANE, NEVER
from selfplay.arena.selection import choose_engine, equip
from selfplay.arrays import Arrays, checked, damage_errors, nested, require, within
from selfplay.games.game import Game
from selfplay.league.file.league import League
from selfplay.league.file.schema import Until
from selfplay.league.matchmaking.matchmaker import Matchmaker
from selfplay.league.matchmaking.mixtures import Mixture
from selfplay.league.snapshots import Publication, Snapshot, Subscription
from selfplay.options import located
from selfplay.players.policy import Policy
from selfplay.runtime.storage.checkpoints import Checkpoint
from selfplay.training.collector import Collector
from selfplay.training.evaluator import Evaluator
from selfplay.training.logs import MOST_GAMES_HELD, JobLogs, as_table, position_of
from selfplay.training.preparation import make_context, new_learner
from selfplay.training.restarts import Restarts
from selfplay.training.saving import Saver

_TRAINING_PER_EVALUATION = 4  # at least, in seconds, where the budget is in minutes


class Training:
    """Call `start` or `resume`, then `advance` until there is a `final`.

    While it `is_waiting`, it needs the snapshots of other agents for its `round`, from `receive`.
    """

    def __init__(
        self,
        league: League,
        name: str,
        seed: int,
        game: Game,
        inputs: Mapping[str, bytes],
        workers: int = 1,
    ) -> None:
        self.league, self.settings, self._workers = league, league.agents[name], workers
        with located(f"agents.{name}"):
            self.context = context = make_context(league, name, seed, game, inputs)
            self.agent, self.arena, self.clock = context.agent, context.arena, context.clock
            self.matchmaker = matchmaker = Matchmaker(context, self.settings.stages)
            kind, opponents = self.settings.mixture, matchmaker.opponents
            self.mixture = Mixture(kind, game, opponents) if kind else None
            self.restarts = Restarts(self.settings.restart, matchmaker)
        self.logs = JobLogs(matchmaker)
        exploiter = next((each.exploiter for each in opponents if each.exploiter), None)
        specs = league.evaluation_specs(name)
        self.evaluator = Evaluator(context, self.logs, league.settings.evaluation, specs, exploiter)
        with located(f"agents.{name}"):
            self.saver = Saver(league, matchmaker, self.mixture, self.evaluator)
            for until in filter(None, (stage.until for stage in self.settings.stages)):
                self.evaluator.require_measurable(until)
        self.learners = [each for each in matchmaker.actors() if isinstance(each, Learner)]
        self.latest: dict[str, Any] | None = None  # as `final`, from the last evaluation
        self.final: dict[str, Any] | None = None
        self.round = 0
        self.published: list[Publication] = []
        self.is_waiting = bool(matchmaker.published)
        self._is_ending_round = False
        self._evaluates_after = 0.0  # seconds
        if not self.is_waiting:
            self._equip()

    def _equip(self) -> None:
        """The lanes depend on all who will play, so this waits for the first snapshots."""
        actors, settings = self.matchmaker.actors(), self.league.settings
        with located(f"agents.{self.agent.name}"):
            self.matchmaker.assign_roles()
            self.engine = choose_engine(self.context.game, actors, settings.engine)
        pauses = any(stage.games is None for stage in self.settings.stages)
        equip(self.arena, self.engine, actors, pauses, self._workers)
        self.collector = Collector(self.arena, actors)

    def close(self) -> None:
        """End any processes that step its environments."""
        self.arena.close()

    def start(self) -> None:
        self.matchmaker.begin_stage()
        self._evaluate(is_last=False)
        if self.context.group:
            self._publish(0)
        elif self.saver.snapshot_intervals():
            self.saver.keep()

    def receive(self, snapshots: Mapping[Subscription, Sequence[Snapshot]]) -> None:
        for pool in self.matchmaker.published:
            pool.receive(snapshots[pool.subscription])
        if not self.arena.lanes:
            self._equip()
        self.is_waiting = False

    def advance(self, deadline: float, until_savable: bool = False) -> None:
        """Train until the end, until it must wait, or until `time.monotonic()` passes the deadline.

        Unless there is no deadline, it also returns once there is much to take.
        """
        origin = time.monotonic() - self.clock.seconds
        while not (self.final or self.is_waiting or (until_savable and self.is_savable)):
            stop = self._next_stop()
            games, steps = self._totals_at(stop)
            most_games = min(games, self._most_games_in_memory())
            due = self.collector.collect(most_games, steps, drain=self._is_ending_round)
            for learner, trajectories in due:
                is_agent = learner is self.agent.learner
                learner.progress = self.restarts.progress if is_agent else self.clock.progress
                learner.update(trajectories)

            self.clock.seconds = time.monotonic() - origin
            if self.arena.recording and self.arena.is_drained:
                self.logs.collect_games()
            if self.collector.has_reached(games, steps):
                self._stop()
            if self._is_ending_round and self.is_savable and not self.final:
                self._end_round()
            is_full = deadline < math.inf and (self.logs.is_full or self.saver.is_full)
            if time.monotonic() > deadline or (is_full and not until_savable):
                break
        if not self.final:
            self.clock.seconds = time.monotonic() - origin

    def _next_stop(self) -> float:
        clock, until = self.clock, self._until
        intervals = [self.evaluator.every, *self.saver.intervals()]
        intervals += [self._round_length()] if self.context.group else []
        stops = [clock.stage_end, self.matchmaker.next_update(), self.restarts.next_stop()]
        stops += map(clock.next, intervals)
        if until:
            stops.append(clock.next(self.evaluator.goal_interval(until), clock.stage_start))
        return min(stops)

    def _totals_at(self, stop: float) -> tuple[int, int]:
        """The games and the steps, at either of which play must stop."""
        games = self.restarts.next_check()
        if self.clock.unit == "games":
            return min(games, math.ceil(stop)), NEVER
        if self.clock.unit == "steps":
            return games, math.ceil(stop)
        return games, self.arena.steps if self.clock.now >= stop else NEVER

    def _most_games_in_memory(self) -> int:
        room = max(MOST_GAMES_HELD // 2, GAMES_A_LANE * self.engine.lanes)
        return self.arena.games + room if self.arena.recording else NEVER

    def _stop(self) -> None:
        """Do all that is due."""
        clock, matchmaker = self.clock, self.matchmaker
        self.logs.collect_games()
        matchmaker.take_snapshots()  # before any evaluation, since a mixture is made of them
        clock.met_goal = clock.met_goal or self._meets_goal()
        if stage_ends := clock.now >= clock.stage_end:
            self.arena.cut(0)
        if stage_ends and clock.is_last_stage:
            self._finish()
            return
        evaluates = clock.is_due(self.evaluator.every) and clock.seconds >= self._evaluates_after
        if stage_ends or evaluates:
            self.logs.rows["training"] += matchmaker.take_rows()
        matchmaker.update(clock.stage + stage_ends)
        if any(map(clock.is_due, self.saver.intervals())):
            self.saver.keep()
        if evaluates:
            self._evaluate(is_last=False)
        if self.restarts.take_due():
            self._restart()
        if self.context.group and clock.is_due(self._round_length()):
            self._is_ending_round = True
        clock.last_stop = clock.now
        if stage_ends:
            clock.next_stage()
            matchmaker.begin_stage()

    @property
    def _until(self) -> Until | None:
        return self.settings.stages[self.clock.stage].until

    def _meets_goal(self) -> bool:
        clock, until = self.clock, self._until
        if until is None:
            return False
        is_due = clock.is_due(self.evaluator.goal_interval(until), clock.stage_start)
        return is_due and self.evaluator.meets(self._policy(), until)

    def _policy(self) -> Policy:
        return self.mixture.policy() if self.mixture else self.agent.learner.policy()

    def _evaluate(self, is_last: bool) -> dict[str, Any]:
        began, clock = time.monotonic(), self.clock
        figures = self.evaluator.evaluate(self.agent, self._policy(), is_last)
        for rival in (rival for each in self.matchmaker.appeared for rival in each.rivals):
            self.evaluator.evaluate(rival, rival.learner.policy(), is_last)
        if clock.unit == "minutes" and clock.seconds:
            took = time.monotonic() - began
            self._evaluates_after = clock.seconds + (1 + _TRAINING_PER_EVALUATION) * took
        games, steps = self.matchmaker.cost()
        self.latest = figures | clock.stamp() | {"exploiter_games": games, "exploiter_steps": steps}
        self.latest["seconds"] = clock.seconds if clock.knows_steps else math.nan
        return self.latest

    def _finish(self) -> None:
        self._require_finite()
        self.clock.last_stop = self.clock.now
        self.logs.rows["training"] += self.matchmaker.take_rows()
        self.final = self._evaluate(is_last=True) | self.evaluator.lower_bounds(self._policy())
        if self.context.group:  # its file among the finished agents serves as this snapshot
            self.round += 1
            self.published.append(Publication(self.round, self.arena.games))

    def _require_finite(self) -> None:
        """NaN never leaves a learner's values, so it is enough to look before each saving."""
        for learner in self.learners:
            learner.require_finite()

    def _round_length(self) -> Fraction:
        return Fraction(self.clock.total) / self.league.ties(self.agent.name).rounds

    def _end_round(self) -> None:
        self.round, self._is_ending_round, self.is_waiting = self.round + 1, False, True
        if not self.settings.restart:
            self._publish(self.round, is_routine=True)

    def _publish(self, round: int, is_routine: bool = False) -> None:
        self.saver.keep()
        self.published.append(Publication(round, self.arena.games, is_routine))

    def _restart(self) -> None:
        self.arena.cut(0)
        self._publish(self.round + 1)
        random = self.context.random("restart", self.arena.games)
        fresh = new_learner(self.settings, self.context.players, random)
        self.agent.learner.restore(fresh.export())

    @property
    def resumes_exactly(self) -> bool:
        return all(learner.resumes_exactly for learner in self.learners)

    @property
    def is_savable(self) -> bool:
        """A checkpoint holds no game under way, and no update that is due."""
        return self.arena.is_drained and not any(learner.is_due for learner in self.learners)

    @property
    def position(self) -> int:
        return position_of(self.clock.stamp())

    def take_logs(self) -> tuple[dict[str, Any], Arrays]:
        """The rows of each log, and the games, since the last call. Both are empty if none came."""
        has_news = any(self.logs.rows.values()) or self.logs.held_games_count
        if not self.final and not (has_news and self.position > self.logs.taken_at):
            return {}, {}
        tables, games = self.logs.take(self.position)
        if figures := self.final or self.latest:
            tables["final" if self.final else "latest"] = as_table([figures])
        return tables, games

    def checkpoint(self) -> Checkpoint:
        """Take the logs first. Whatever has not been taken is stored in it."""
        self._require_finite()
        opponents, arrays = self.matchmaker.export()
        facts = {
            "job": [self.agent.name, self.context.seed],
            "clock": self.clock.export(),
            "opponents": opponents,
            "restarts": self.restarts.export(),
            "round": self.round,
            "published": self.published,
            "last_kept": self.saver.last_kept,
            "logged": self.logs.taken_at,
            "rows": self.logs.rows,
        }
        arrays = nested("opponents", arrays) | nested("log", self.logs.held_games())
        arrays |= {"play": self.arena.random.words, "chance": self.arena.chance.words}
        arrays |= nested("learner", self.agent.learner.export())
        return Checkpoint(facts, arrays, self.saver.agents())

    @property
    def checkpoint_label(self) -> str:
        return f"the checkpoint of {self.agent.name}, seed {self.context.seed}"

    def resume(self, checkpoint: bytes) -> None:
        """In place of `start`. The budget may have grown since, and the schedules then stretch."""
        stored = Checkpoint.unpack(checkpoint, self.checkpoint_label)
        facts, arrays = stored.facts, stored.arrays
        with located(self.checkpoint_label), damage_errors():
            job = [self.agent.name, self.context.seed]
            require(facts.get("job", job) == job, "it is another job's")
            self.clock.restore(facts["clock"])
            for name, random in ("play", self.arena.random), ("chance", self.arena.chance):
                random.words = checked(arrays, name, np.int64, random.words.shape)
            self.agent.learner.restore(within("learner", arrays))
            self.matchmaker.restore(facts["opponents"], within("opponents", arrays))
            self.restarts.restore(facts["restarts"])
            self.round, self.saver.last_kept = index(facts["round"]), index(facts["last_kept"])
            self.published = [Publication(*each) for each in facts["published"]]
            self.logs.restore(facts["rows"], within("log", arrays))
            self.logs.taken_at = index(facts["logged"])
            require(0 <= self.logs.taken_at <= self.position, "its logs are ahead of it")
        # A member that is extended has no file of its last snapshot, and a new one has no snapshot.
        last = self.published[-1].games if self.published else self.arena.games
        if self.context.group and (last > self.saver.last_kept or not self.published):
            self._publish(self.round)
