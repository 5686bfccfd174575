"""The training of one agent from one seed. It can stop after any game and go on elsewhere."""

import time
from collections.abc import Mapping
from operator import index
from typing import Any

import numpy as np

from selfplay.arrays import checked, damage_errors, require
from selfplay.engines.arena import Arena
from selfplay.engines.selection import ENGINES, choose_engine
from selfplay.errors import SpecError
from selfplay.games.game import Game
from selfplay.league.assessor import EVALUATION_COLUMNS, Assessor, ExploiterTrial
from selfplay.league.game_log import GameLog
from selfplay.league.league import League
from selfplay.league.mixtures import Mixture
from selfplay.league.names import RIVAL
from selfplay.league.opponents.learning import Rival
from selfplay.league.opponents.opponent import next_multiple
from selfplay.league.opponents.pools import Exploiters
from selfplay.league.preparation import make_trainee
from selfplay.league.scheduler import TRAINING_COLUMNS, Scheduler
from selfplay.league.schema import Stage
from selfplay.learners.learner import Learner
from selfplay.notation import Spec
from selfplay.options import located
from selfplay.players.policy import Policy
from selfplay.storage.agents import AgentFacts, SavedAgent
from selfplay.storage.archive import nested, pack, unpack, within
from selfplay.values.store import Arrays

CHECKPOINT = "checkpoint"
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
            self.arena = Arena(
                trainee.learner, agent.seat, trainee.random("play"), settings.log_games
            )
            self.scheduler = Scheduler(trainee, self.arena, [s.opponents for s in agent.stages])
            opponents = self.scheduler.opponents
            self.mixture = Mixture(agent.mixture, opponents) if agent.mixture else None
            self._check_goals()
            self.actors = [trainee.learner, *(a for each in opponents for a in each.actors())]
            self.engine_choice = choose_engine(game, self.actors, settings.engine)
        self.engine = ENGINES[self.engine_choice.name](game, self.arena, trainee.random("chance"))
        self.rival = next((each for each in opponents if isinstance(each, Rival)), None)
        trials = (ExploiterTrial(learner=o.spec) for o in opponents if isinstance(o, Exploiters))
        specs = league.evaluation_specs(name)
        self.assessor = Assessor(trainee, settings.evaluation, specs, next(trials, None))
        self.game_log = GameLog(self.arena.records, opponents)
        self.stage_start = 0
        self.final: dict[str, Any] | None = None

    def _check_goals(self) -> None:
        if any(s.until and "exploitability" in s.until.goals for s in self.agent.stages):
            graph = self.trainee.game.require_graph("until.exploitability")
            if not (graph.constant_sum and self.trainee.learner.policy().is_exact):
                raise SpecError("until.exploitability needs a constant-sum game and an exact agent")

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
            self.engine.play_some(stop - self.games)
            if self.games == stop:
                self._attend()
            if time.monotonic() > deadline:
                return

    def _next_goal_check(self, games: int) -> float:
        until = self._stage.until
        if until is None:
            return np.inf
        sampled = 0 if self.trainee.judge.graph else self._stage.games // _SAMPLED_CHECKS
        every = until.every or max(_EXACT_CHECK_EVERY, sampled)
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
        exploitability = until.exploitability is not None
        return until.is_met(self.assessor.measure(self._policy(), self.games, exploitability))

    def _attend(self) -> None:
        """Do all that is due after this game."""
        self.game_log.collect()
        in_last_stage = self.scheduler.stage == len(self.agent.stages) - 1
        stage_spent = self.games == self.stage_start + self._stage.games
        # Snapshots come first, as a mixture is made of them; others only if they will be played.
        self.scheduler.update(always_updated=True)
        stage_ends = stage_spent or self._goal_is_met()
        if not stage_ends:
            self.scheduler.update(always_updated=False)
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
        if self.rival:
            policy = self.rival.learner.policy()
            self.assessor.record(name + RIVAL, policy, self._rival_seats, self.games, last)
        return metrics

    @property
    def _rival_seats(self) -> tuple[int, ...]:
        return tuple(sorted(1 - seat for seat in self.trainee.seats))

    def _require_finite(self) -> None:
        """NaN never leaves a learner's values, so it is enough to look before each saving."""
        for actor in self.actors:
            if isinstance(actor, Learner):
                actor.require_finite()

    def _conclude(self) -> None:
        self._require_finite()
        self.final = self._evaluate(last=True) | {
            "games": self.games,
            "exploitability_lower_bound": self.assessor.lower_bound(self._policy(), self.games),
            "exploiter_games": sum(each.extra_games for each in self.scheduler.opponents),
        }

    def saved_agents(self) -> dict[str, bytes]:
        trainee = self.trainee
        mixture = self.mixture.export() if self.mixture else {}
        own = self._save(
            trainee.name, trainee.learner, trainee.learner_spec, trainee.seats, mixture
        )
        agents = {trainee.name: own}
        if rival := self.rival:
            name = trainee.name + RIVAL
            agents[name] = self._save(name, rival.learner, rival.spec, self._rival_seats, {})
        return agents

    def _save(
        self, name: str, learner: Learner, spec: Spec, seats: tuple[int, ...], mixture: Arrays
    ) -> bytes:
        game = self.trainee.game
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
        facts["job"] = [self.trainee.name, self.trainee.seed]
        arrays = {"play": self.arena.random.words, "chance": self.engine.chance.words}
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
            for name, random in ("play", self.arena.random), ("chance", self.engine.chance):
                random.words = checked(arrays, name, np.int64, random.words.shape)
            self.trainee.learner.restore(within("learner", arrays))
            self.scheduler.restore(facts["schedule"], within("opponents", arrays))
            self.game_log.restore(within("log", arrays), self.games if self.arena.recording else 0)
            self.assessor.rows = facts["evaluation"]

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
