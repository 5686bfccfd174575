"""The training of one agent from one seed. It can stop whenever its lanes have drained."""

import time
from collections.abc import Mapping
from operator import index
from typing import Any

import numpy as np

from selfplay.arrays import Arrays, checked, damage_errors, require
from selfplay.engines.arena import Arena
from selfplay.engines.selection import choose_engine, equip
from selfplay.errors import SpecError
from selfplay.games.game import Game
from selfplay.league.file.league import League
from selfplay.league.file.schema import Stage
from selfplay.league.schedule.mixtures import Mixture
from selfplay.league.schedule.opponents.opponent import Pupil, next_multiple
from selfplay.league.schedule.scheduler import TRAINING_COLUMNS, Scheduler
from selfplay.league.training.assessor import EVALUATION_COLUMNS, Assessor, ExploiterTrial
from selfplay.league.training.game_log import GameLog
from selfplay.league.training.preparation import make_trainee
from selfplay.learners.learner import FIGURES, Learner
from selfplay.options import located
from selfplay.players.policy import Policy
from selfplay.storage.agents import AgentFacts, SavedAgent
from selfplay.storage.archive import nested, pack, unpack, within

CHECKPOINT = "checkpoint"
LEARNING_COLUMNS = ("agent", "games", *FIGURES)
_EXACT_CHECK_EVERY = 100
_SAMPLED_CHECKS = 20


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
            self.scheduler = Scheduler(trainee, self.arena, [s.opponents for s in agent.stages])
            opponents = self.scheduler.opponents
            self.mixture = Mixture(agent.mixture, game, opponents) if agent.mixture else None
            self._check_goals()
            self.actors = self.scheduler.actors()
            self.engine = choose_engine(game, self.actors, settings.engine)
        equip(self.arena, self.engine, self.actors)
        self.pupils = [pupil for each in opponents for pupil in each.pupils]
        trials = (ExploiterTrial(learner=each.exploiter) for each in opponents if each.exploiter)
        specs = league.evaluation_specs(name)
        self.assessor = Assessor(trainee, settings.evaluation, specs, next(trials, None))
        self.game_log = GameLog(self.arena.recorder, opponents)
        self.learning: list[list[Any]] = []  # of LEARNING_COLUMNS
        self.stage_start = 0
        self.final: dict[str, Any] | None = None

    def _check_goals(self) -> None:
        game, policy = self.trainee.game, self.trainee.learner.policy()
        for goal in {goal for s in self.agent.stages if s.until for goal in s.until.goals}:
            user = f"until.{goal}"
            if goal in ("win", "loss"):
                game.require_winners(user)
            elif goal == "self_play" and not game.paid_alike:
                raise SpecError(f"{user} needs a game in which all are paid alike")
            elif goal == "nash_conv" and not (game.require_graph(user) and policy.is_exact):
                raise SpecError(f"{user} needs an exact agent")
            elif goal == "exploitability":
                game.require_two_seats(user)
                if not (game.require_graph(user).has_value and policy.is_exact):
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

    def _policy(self) -> Policy:
        return self.mixture.policy() if self.mixture else self.trainee.learner.policy()

    def start(self) -> None:
        self.scheduler.begin(0)
        self._evaluate(last=False)

    def advance(self, deadline: float) -> None:
        """Train until the end, or until `time.monotonic()` passes the deadline."""
        while self.final is None:
            stop = self._next_stop()
            self.arena.play_some(stop - self.games)
            if self.games == stop:
                self._attend()
            if time.monotonic() > deadline:
                return

    def _next_goal_check(self, games: int) -> float:
        until = self._stage.until
        if until is None:
            return np.inf
        sampled = 0 if self.trainee.judge.graph else self._stage.games // _SAMPLED_CHECKS
        every = until.every or self.trainee.spaced(max(_EXACT_CHECK_EVERY, sampled))
        return self.stage_start + next_multiple(games - self.stage_start, every)

    def _next_stop(self) -> int:
        return int(
            min(
                self.stage_start + self._stage.games,
                next_multiple(self.games, self.assessor.every),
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
        in_last_stage = self.scheduler.stage == len(self.agent.stages) - 1
        stage_spent = self.games == self.stage_start + self._stage.games
        # Snapshots come first, as a mixture is made of them; others only if they will be played.
        self.scheduler.update(self.games - 1, always_updated=True)
        stage_ends = stage_spent or self._goal_is_met()
        if not stage_ends:
            self.scheduler.update(self.games - 1, always_updated=False)
        evaluating = self.games % self.assessor.every == 0
        if stage_ends or evaluating:
            self.scheduler.close_interval()
        if stage_ends and in_last_stage:
            self._conclude()
            return
        if evaluating:
            self._evaluate(last=False)
        if stage_ends:
            self.stage_start = self.games
            self.scheduler.begin(self.scheduler.stage + 1)

    def _evaluate(self, last: bool) -> dict[str, Any]:
        name, seats = self.trainee.name, self.trainee.seats
        metrics = self.assessor.record(name, self._policy(), seats, self.games, last)
        for pupil in self.pupils:
            self.assessor.record(pupil.name, pupil.learner.policy(), pupil.seats, self.games, last)
        for each in (self.trainee, *self.pupils):
            if figures := each.learner.take_figures():
                means = (float(figures.get(figure, np.nan)) for figure in FIGURES)
                self.learning.append([each.name, self.games, *means])
        return metrics

    def _require_finite(self) -> None:
        """NaN never leaves a learner's values, so it is enough to look before each saving."""
        for actor in self.actors:
            if isinstance(actor, Learner):
                actor.require_finite()

    def _conclude(self) -> None:
        self._require_finite()
        self.final = self._evaluate(last=True) | {
            "games": self.games,
            **self.assessor.conclusions(self._policy(), self.games),
            "exploiter_games": sum(each.extra_games for each in self.scheduler.opponents),
        }

    def saved_agents(self) -> dict[str, bytes]:
        trainee = self.trainee
        mixture = self.mixture.export() if self.mixture else {}
        own = Pupil(trainee.name, trainee.learner, trainee.learner_spec, trainee.seats)
        agents = {own.name: self._save(own, mixture)}
        return agents | {pupil.name: self._save(pupil, {}) for pupil in self.pupils}

    def _save(self, pupil: Pupil, mixture: Arrays) -> bytes:
        game, (name, learner, spec, seats) = self.trainee.game, pupil
        facts = {"name": name, "seed": self.trainee.seed, "games": self.games, "seats": seats}
        facts |= {"game": game.description, "learner": spec.plain(), "layout": learner.layout}
        saved = SavedAgent(
            AgentFacts.model_validate(facts), learner.export(), game.export(), mixture
        )
        return saved.pack()

    def checkpoint(self) -> bytes:
        self._require_finite()
        schedule, opponents = self.scheduler.export()
        facts = {"games": self.games, "stage_start": self.stage_start, "schedule": schedule}
        facts |= {"job": [self.trainee.name, self.trainee.seed], "learning": self.learning}
        arrays = {"play": self.arena.random.words, "chance": self.arena.chance.words}
        arrays |= nested("learner", self.trainee.learner.export())
        arrays |= nested("opponents", opponents) | nested("log", self.game_log.export())
        return pack(CHECKPOINT, facts | {"evaluation": self.assessor.rows}, arrays)

    def resume(self, checkpoint: bytes) -> None:
        """In place of `start`."""
        label = f"the checkpoint of {self.trainee.name}, seed {self.trainee.seed}"
        facts, arrays = unpack(checkpoint, CHECKPOINT, f"{label},")
        with located(label), damage_errors():
            self._check_progress(facts)
            self.arena.games, self.stage_start = facts["games"], facts["stage_start"]
            for name, random in ("play", self.arena.random), ("chance", self.arena.chance):
                random.words = checked(arrays, name, np.int64, random.words.shape)
            self.trainee.learner.restore(within("learner", arrays))
            self.scheduler.restore(facts["schedule"], within("opponents", arrays))
            self.game_log.restore(within("log", arrays), self.games if self.arena.recording else 0)
            self.assessor.rows, self.learning = facts["evaluation"], facts.get("learning", [])

    def _check_progress(self, facts: dict[str, Any]) -> None:
        job, schedule = [self.trainee.name, self.trainee.seed], facts["schedule"]
        require(facts.get("job", job) == job, "it is another job's")
        stages, stage, start = (
            self.agent.stages,
            index(schedule["stage"]),
            index(facts["stage_start"]),
        )
        require(
            stage in range(len(stages))
            and start in range(sum(earlier.games for earlier in stages[:stage]) + 1)
            and index(facts["games"]) in range(start, start + stages[stage].games),
            "its count of games does not fit its stages",
        )
        logs = (facts["evaluation"], EVALUATION_COLUMNS), (schedule["rows"], TRAINING_COLUMNS)
        for rows, columns in logs:
            require(all(len(row) == len(columns) for row in rows), "a row of its logs is cut")
