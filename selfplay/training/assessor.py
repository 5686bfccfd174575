"""Evaluates an agent, and its rival, as training goes on."""

import math
from collections.abc import Container
from functools import partial
from typing import Any

from selfplay.errors import SpecError
from selfplay.evaluation.exploiter import Probe, probe
from selfplay.evaluation.judge import DEFAULT_GAMES, Tabulated
from selfplay.evaluation.scorecard import Encounter, Score, average, metrics_of, scores_of
from selfplay.league.file.schema import EvaluationPlan
from selfplay.league.matchmaking.opponents import OPPONENTS
from selfplay.league.matchmaking.opponents.opponent import Trainee
from selfplay.notation import Spec, SpecOption, unused_name
from selfplay.options import Count, Options, located
from selfplay.players.policy import Policy
from selfplay.specs.learners import annealing_over, make_learner, unscheduled

EVALUATION_COLUMNS = ("agent", "games", "opponent", *Score._fields)
_POINTS = 40
_FEWEST_SAMPLES = 20


class ExploiterTrial(Options):
    """The options of `exploiter` as an opponent in evaluation."""

    games: Count | None = None
    learner: SpecOption | None = None


class Assessor:
    def __init__(
        self,
        trainee: Trainee,
        settings: EvaluationPlan,
        specs: list[Spec],
        trial: ExploiterTrial | None,
    ) -> None:
        """`trial` gives a lower bound where nothing is exact, unless `specs` ask for another."""
        self.trainee, self.judge = trainee, trainee.judge
        self.every = settings.every or max(1, math.ceil(trainee.budget / _POINTS))
        self.final_samples = settings.games or DEFAULT_GAMES
        # Left to the default, the curve's samples stay a small share of the training games.
        self.samples = settings.games or min(DEFAULT_GAMES, max(_FEWEST_SAMPLES, self.every // 5))
        self.rows: list[list[Any]] = []  # of EVALUATION_COLUMNS
        self.trial = None if self.judge.graph else trial
        self._policies = {"random": trainee.cast.policy(Spec("random"))}
        self._entrants: dict[str, Tabulated] = {}
        for place, spec in enumerate(specs):
            with located(f"evaluation.opponents.{place}"):
                self._add_opponent(spec)

    def _add_opponent(self, spec: Spec) -> None:
        if spec.target is not None or spec.name not in OPPONENTS:
            if spec != Spec("random"):
                label = unused_name(str(spec), self._policies)
                self._policies[label] = self.trainee.cast.policy(spec)
        elif spec.name == "best_response":
            Options.check(spec.options)
            self.trainee.game.require_solvable("best_response")
        elif spec.name == "exploiter":
            self.trial = ExploiterTrial.check(spec.options)
            learner = self.trial.learner or self.trainee.learner_spec
            make_learner(learner, self.trainee.game, self.trainee.random("trial"))
        else:
            raise SpecError(f"{spec.name} is an opponent for training only; name a player")

    def _meet(
        self, own: Tabulated, label: str, seats: tuple[int, ...], samples: int, *occasion: object
    ) -> list[Encounter]:
        if label not in self._entrants:
            self._entrants[label] = self.judge.tabulate(self._policies[label])
        luck = partial(self.trainee.random, "evaluation", label, *occasion)
        return self.judge.meet(own, [self._entrants[label]], seats, samples, luck)

    def _enter(self, policy: Policy, seats: tuple[int, ...]) -> Tabulated:
        return self.judge.tabulate(
            policy, None if self.trainee.game.paid_alike else seats, pruned=True
        )

    def _with_itself(self, own: Tabulated, samples: int, *occasion: object) -> list[Score]:
        luck = partial(self.trainee.random, "self_play", *occasion)
        return self.judge.with_itself(own, samples, luck)

    def measure(self, policy: Policy, games: int, goals: Container[str]) -> dict[str, Any]:
        """The metrics of `final` as they stand, with nothing logged."""
        seats = self.trainee.seats
        own = self._enter(policy, seats)
        wants_response = "exploitability" in goals or "nash_conv" in goals
        return metrics_of(
            self._meet(own, "random", seats, self.final_samples, "until", games),
            self.judge.against_best_response(own, seats) if wants_response else [],
            self._with_itself(own, self.final_samples, "until", games),
        )

    def record(
        self, name: str, policy: Policy, seats: tuple[int, ...], games: int, last: bool
    ) -> dict[str, Any]:
        """Log the results against every opponent, and return the metrics of `final`."""
        own = self._enter(policy, seats)
        samples = self.final_samples if last else self.samples
        met = {
            label: self._meet(own, label, seats, samples, name, games) for label in self._policies
        }
        scores = {label: scores_of(met[label]) for label in met}
        scores["self"] = self._with_itself(own, samples, name, games)
        scores["best_response"] = self.judge.against_best_response(own, seats)
        self.rows += [[name, games, label, *score] for label in scores for score in scores[label]]
        return metrics_of(met["random"], scores["best_response"], scores["self"])

    def conclusions(self, policy: Policy, games: int) -> dict[str, float]:
        """The rest of `final`, once the last results are recorded."""
        found = self._probe(policy, games)
        self.rows += [[self.trainee.name, games, "exploiter", *score] for score in found.scores]
        return {
            "exploitability_lower_bound": found.exploitability_lower_bound,
            "nash_conv_lower_bound": found.nash_conv_lower_bound,
            "random_return": self._random_return(),
        }

    def _probe(self, policy: Policy, games: int) -> Probe:
        trainee, trial = self.trainee, self.trial
        if trial is None:
            return Probe([])
        random = trainee.random("trial")
        spec, own_games = trial.learner or unscheduled(trainee.learner_spec), trial.games or games
        learner = make_learner(annealing_over(spec, own_games), trainee.game, random)
        return probe(
            self.judge, policy, trainee.seats, learner, own_games, self.final_samples, random
        )

    def _random_return(self) -> float:
        """What the random player gets in the agent's place."""
        game, seats = self.trainee.game, self.trainee.seats
        if game.is_surely_zero_sum and seats == game.every_seat:
            return 0.0
        met = self._meet(self._entrants["random"], "random", seats, self.final_samples, "baseline")
        return average(scores_of(met), "mean_return")
