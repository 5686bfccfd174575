"""The training of one agent from one seed. It can stop whenever its lanes have drained."""

import math
import time
from collections.abc import Mapping
from operator import index
from typing import Any

import numpy as np

from selfplay.algorithms.learner import FIGURES, Learner
from selfplay.arena.arena import GAMES_A_LANE, Arena
from selfplay.arena.selection import choose_engine, equip
from selfplay.arrays import Arrays, checked, damage_errors, nested, require, within
from selfplay.errors import SpecError
from selfplay.games.game import Game
from selfplay.league.file.league import League
from selfplay.league.file.schema import Stage
from selfplay.league.matchmaking.mixtures import Mixture
from selfplay.league.matchmaking.opponents.opponent import Pupil, next_multiple
from selfplay.league.matchmaking.scheduler import TRAINING_COLUMNS, Scheduler
from selfplay.options import located
from selfplay.players.policy import Policy
from selfplay.runtime.storage.agents import AgentFacts, SavedAgent
from selfplay.runtime.storage.checkpoints import Checkpoint
from selfplay.training.assessor import EVALUATION_COLUMNS, Assessor, ExploiterTrial
from selfplay.training.collector import Collector
from selfplay.training.game_log import MOST_GAMES_HELD, GameLog
from selfplay.training.preparation import make_trainee, snapshots_of

LEARNING_COLUMNS = ("agent", "games", *FIGURES)
_EXACT_CHECK_EVERY = 100
_SAMPLED_CHECKS = 20
_MOST_ROWS_HELD = 2**14
_MOST_KEPT_BYTES = 2**25


class Training:
    def __init__(
        self, league: League, name: str, seed: int, game: Game, inputs: Mapping[str, bytes]
    ) -> None:
        settings = league.settings
        self.agent = agent = league.agents[name]
        with located(f"agents.{name}"):
            self.trainee = trainee = make_trainee(league, name, seed, game, inputs)
            streams = trainee.random("play"), trainee.random("chance")
            self.arena = Arena(game, trainee.learner, agent.seat, *streams, settings.log_games)
            mixes = [stage.opponents for stage in agent.stages]
            self.scheduler = Scheduler(trainee, self.arena, mixes, budgets=agent.budgets)
            opponents = self.scheduler.opponents
            self.mixture = Mixture(agent.mixture, game, opponents) if agent.mixture else None
            self._check_goals()
            self.actors = self.scheduler.actors()
            self.engine = choose_engine(game, self.actors, settings.engine)
        equip(self.arena, self.engine, self.actors)
        self.collector = Collector(self.arena, self.actors)
        trials = (ExploiterTrial(learner=each.exploiter) for each in opponents if each.exploiter)
        specs = league.evaluation_specs(name)
        self.assessor = Assessor(trainee, settings.evaluation, specs, next(trials, None))
        self.game_log = GameLog(self.arena.recorder, opponents)
        self.learning: list[list[Any]] = []  # of LEARNING_COLUMNS
        self.stage_start = 0
        self.logged = 0  # the games that the logs taken so far cover
        self.latest: dict[str, Any] | None = None  # as `final`, from the last evaluation
        self.final: dict[str, Any] | None = None
        self.state: bytes | None = None  # at the end: the checkpoint that more training needs
        self._snapshot_every = self._snapshot_interval(snapshots_of(settings, agent, game))
        self._kept: dict[int, bytes] = {}
        self._results: dict[str, SavedAgent] = {}
        self._is_undecided = False  # resumed from `state`, in the middle of a stop

    def _snapshot_interval(self, count: int) -> int | None:
        """They are taken at evaluations, so that they add no stop and change no result."""
        every = self.assessor.every
        return every * math.ceil(self.trainee.budget / every / count) if count else None

    def _check_goals(self) -> None:
        game, policy = self.trainee.game, self.trainee.learner.policy()
        for goal in {goal for s in self.agent.stages if s.until for goal in s.until.goals}:
            user = f"until.{goal}"
            if goal in ("win", "loss"):
                game.require_winners(user)
            elif goal == "self_play" and not game.paid_alike:
                raise SpecError(f"{user} needs a game in which all are paid alike")
            elif goal == "nash_conv" and not (game.require_solvable(user) and policy.is_exact):
                raise SpecError(f"{user} needs an exact agent")
            elif goal == "exploitability":
                game.require_two_seats(user)
                if not (game.require_solvable(user).has_value and policy.is_exact):
                    raise SpecError(f"{user} needs a constant-sum game and an exact agent")

    @property
    def games(self) -> int:
        return self.arena.games

    @property
    def resumes_exactly(self) -> bool:
        return all(actor.resumes_exactly for actor in self.actors if isinstance(actor, Learner))

    @property
    def _stage(self) -> Stage:
        return self.agent.stages[self.scheduler.stage]

    @property
    def _in_last_stage(self) -> bool:
        return self.scheduler.stage == len(self.agent.stages) - 1

    @property
    def _pupils(self) -> list[Pupil]:
        return [pupil for each in self.scheduler.appeared for pupil in each.pupils]

    def _policy(self) -> Policy:
        return self.mixture.policy() if self.mixture else self.trainee.learner.policy()

    def start(self) -> None:
        self.scheduler.begin(0)
        self._evaluate(last=False)
        if self._snapshot_every:
            self._keep()

    def advance(self, deadline: float, within_memory: bool = False) -> None:
        """Train until the end, or until `time.monotonic()` passes the deadline.

        `within_memory` also returns once there is much to take.
        """
        if self._is_undecided:
            self._is_undecided = False
            self._decide()
        while self.final is None:
            stop = self._next_stop()
            if self._parts_from_a_longer_run(stop):
                self.state = self._checkpoint({}).pack()
            most = stop - self.games
            if self.arena.recording:
                most = min(most, max(MOST_GAMES_HELD // 2, GAMES_A_LANE * self.engine.lanes))
            for learner, trajectories in self.collector.collect(self.games + most):
                learner.progress = self.games / self.agent.games
                learner.update(trajectories)
            if not self.arena.is_drained:
                continue
            if self.games == stop:
                self._attend()
            if time.monotonic() > deadline or (within_memory and self._holds_much()):
                return

    def _holds_much(self) -> bool:
        return (
            self.game_log.is_full
            or len(self.assessor.rows) + len(self.scheduler.rows) > _MOST_ROWS_HELD
            or sum(map(len, self._kept.values())) > _MOST_KEPT_BYTES
        )

    def _parts_from_a_longer_run(self, stop: int) -> bool:
        """Whether the next games end the job, and drain its lanes where more games would not."""
        lanes = self.engine.lanes
        return (
            lanes > 1
            and self._in_last_stage
            and stop == self.stage_start + self._stage.games
            and stop < next_multiple(self.games, GAMES_A_LANE * lanes)
            and stop % self.assessor.every != 0
            and self.resumes_exactly
        )

    def _next_goal_check(self, games: int) -> float:
        until = self._stage.until
        if until is None:
            return np.inf
        planned = (self._stage.planned or self._stage).games
        sampled = 0 if self.trainee.judge.graph else planned // _SAMPLED_CHECKS
        every = until.every or self.trainee.spaced(max(_EXACT_CHECK_EVERY, sampled))
        return self.stage_start + next_multiple(games - self.stage_start, every)

    def _next_stop(self) -> int:
        return int(
            min(
                self.stage_start + self._stage.games,
                next_multiple(self.games, self.assessor.every),
                next_multiple(self.games, self.agent.save_every or self.assessor.every),
                self._next_goal_check(self.games),
                self.scheduler.next_update(),
            )
        )

    def _goal_is_met(self) -> bool:
        until = self._stage.until
        if until is None or self._next_goal_check(self.games - 1) != self.games:
            return False
        return until.is_met(self.assessor.measure(self._policy(), self.games, until.goals))

    def _attend(self) -> None:
        """Do all that is due after this game."""
        self.game_log.collect()
        # Snapshots come first, as a mixture is made of them; others only if they will be played.
        self.scheduler.update(self.games - 1, always_updated=True)
        self._decide()

    def _decide(self) -> None:
        """The part of a stop that would differ if the job had more games or stages."""
        stage_spent = self.games == self.stage_start + self._stage.games
        stage_ends = stage_spent or self._goal_is_met()
        if stage_ends and self._in_last_stage:
            self._conclude()
            return
        if not stage_ends:
            self.scheduler.update(self.games - 1, always_updated=False)
        evaluating = self.games % self.assessor.every == 0
        if stage_ends or evaluating:
            self.scheduler.close_interval()
        intervals = self.agent.save_every, self._snapshot_every
        if any(every and self.games % every == 0 for every in intervals):
            self._keep()
        if evaluating:
            self._evaluate(last=False)
        if stage_ends:
            self.stage_start = self.games
            self.scheduler.begin(self.scheduler.stage + 1)

    def _evaluate(self, last: bool) -> dict[str, Any]:
        name, seats = self.trainee.name, self.trainee.seats
        metrics = self.assessor.record(name, self._policy(), seats, self.games, last)
        for pupil in self._pupils:
            self.assessor.record(pupil.name, pupil.learner.policy(), pupil.seats, self.games, last)
        learners = {name: self.trainee.learner} | {p.name: p.learner for p in self._pupils}
        for name, learner in learners.items():
            if figures := learner.take_figures():
                means = (float(figures.get(figure, np.nan)) for figure in FIGURES)
                self.learning.append([name, self.games, *means])
        self.latest = metrics | {
            "games": self.games,
            "exploitability_lower_bound": math.nan,
            "exploiter_games": sum(each.extra_games for each in self.scheduler.opponents),
        }
        return self.latest

    def _require_finite(self) -> None:
        """NaN never leaves a learner's values, so it is enough to look before each saving."""
        for actor in self.actors:
            if isinstance(actor, Learner):
                actor.require_finite()

    def _conclude(self) -> None:
        self._require_finite()
        self._results = self._agents()
        if self.state is None and self.resumes_exactly:
            self.state = self._checkpoint(self._results, undecided=True).pack(with_agents=False)
        self.scheduler.close_interval()
        metrics = self._evaluate(last=True)
        self.final = metrics | self.assessor.conclusions(self._policy(), self.games)

    def take_logs(self) -> tuple[dict[str, Any], Arrays]:
        """The rows of each log, and the games, since the last call. Both are empty if none came."""
        games = self.game_log.take()
        logs = {
            "evaluation": (EVALUATION_COLUMNS, self.assessor.rows),
            "training": (TRAINING_COLUMNS, self.scheduler.rows),
            "learning": (LEARNING_COLUMNS, self.learning),
        }
        if not games and not any(rows for _, rows in logs.values()):
            return {}, {}
        if metrics := self.final or self.latest:
            logs["final" if self.final else "latest"] = tuple(metrics), [list(metrics.values())]
        self.assessor.rows, self.scheduler.rows, self.learning = [], [], []
        self.logged = self.games
        return {name: {"columns": log[0], "rows": log[1]} for name, log in logs.items()}, games

    def take_kept(self) -> dict[int, bytes]:
        """The earlier agents since the last call, by their games."""
        kept, self._kept = self._kept, {}
        return kept

    def _keep(self) -> None:
        self.trainee.learner.require_finite()
        self._kept[self.games] = self._own(frozen=True).pack()

    def saved_agents(self) -> dict[str, bytes]:
        return {name: agent.pack() for name, agent in (self._results or self._agents()).items()}

    def _agents(self) -> dict[str, SavedAgent]:
        pupils = (pupil for each in self.scheduler.opponents for pupil in each.pupils)
        return {self.trainee.name: self._own()} | {p.name: self._saved(p, {}) for p in pupils}

    def _own(self, frozen: bool = False) -> SavedAgent:
        trainee = self.trainee
        own = Pupil(trainee.name, trainee.learner, trainee.learner_spec, trainee.seats)
        return self._saved(own, self.mixture.export() if self.mixture else {}, frozen)

    def _saved(self, pupil: Pupil, mixture: Arrays, frozen: bool = False) -> SavedAgent:
        game, (name, learner, spec, seats) = self.trainee.game, pupil
        facts = {"name": name, "seed": self.trainee.seed, "games": self.games, "seats": seats}
        facts |= {"game": game.description, "learner": spec.plain(), "layout": learner.layout}
        facts["frozen"] = frozen
        arrays = learner.freeze() if frozen else learner.export()
        return SavedAgent(AgentFacts.model_validate(facts), arrays, game.export(), mixture)

    def checkpoint(self) -> bytes:
        """It holds no logs, so take them first."""
        self._require_finite()
        return self._checkpoint(self._agents(), logged=self.logged).pack()

    def _checkpoint(self, agents: dict[str, SavedAgent], **more: Any) -> Checkpoint:
        schedule, opponents = self.scheduler.export()
        facts = {
            "job": [self.trainee.name, self.trainee.seed],
            "games": self.games,
            "logged": self.games,
            "stage_start": self.stage_start,
            "schedule": schedule | {"rows": []},
        }
        arrays = {"play": self.arena.random.words, "chance": self.arena.chance.words}
        arrays |= nested("learner", self.trainee.learner.export()) | nested("opponents", opponents)
        return Checkpoint(facts | more, arrays, agents)

    @property
    def checkpoint_label(self) -> str:
        return f"the checkpoint of {self.trainee.name}, seed {self.trainee.seed}"

    def resume(self, checkpoint: bytes) -> None:
        """In place of `start`. An earlier release's checkpoint holds all its logs, yet to take."""
        stored = Checkpoint.unpack(checkpoint, self.checkpoint_label)
        facts: dict[str, Any] = {"evaluation": [], "logged": 0, **stored.facts}
        arrays = stored.arrays
        with located(self.checkpoint_label), damage_errors():
            self._check_progress(facts)
            self.arena.games, self.stage_start = facts["games"], facts["stage_start"]
            self.logged, self._is_undecided = facts["logged"], bool(facts.get("undecided"))
            for name, random in ("play", self.arena.random), ("chance", self.arena.chance):
                random.words = checked(arrays, name, np.int64, random.words.shape)
            self.trainee.learner.restore(within("learner", arrays))
            self.scheduler.restore(facts["schedule"], within("opponents", arrays))
            if self.arena.recording and "logged" not in stored.facts:
                self.game_log.restore(within("log", arrays), self.games)
            self.assessor.rows = facts["evaluation"]

    def _check_progress(self, facts: dict[str, Any]) -> None:
        job, schedule = [self.trainee.name, self.trainee.seed], facts["schedule"]
        require(facts.get("job", job) == job, "it is another job's")
        stages, stage, start = (
            self.agent.stages,
            index(schedule["stage"]),
            index(facts["stage_start"]),
        )
        end = start + stages[stage].games
        require(
            stage in range(len(stages))
            and start in range(sum(earlier.games for earlier in stages[:stage]) + 1)
            and index(facts["games"]) in range(start, end + bool(facts.get("undecided")))
            and index(facts["logged"]) in range(facts["games"] + 1),
            "its count of games does not fit its stages",
        )
        logs = (facts["evaluation"], EVALUATION_COLUMNS), (schedule["rows"], TRAINING_COLUMNS)
        for rows, columns in logs:
            require(all(len(row) == len(columns) for row in rows), "a row of its logs is cut")
