"""Evaluates an agent, and its rival, as training goes on."""

import math
from collections.abc import Callable, Container, Mapping
from functools import cached_property, partial
from typing import Any

from selfplay.budget import Budget
from selfplay.errors import SpecError
from selfplay.evaluation.exploiter import Probe, probe
from selfplay.evaluation.judge import Tabulated
from selfplay.evaluation.sampling import DEFAULT_GAMES
from selfplay.evaluation.scorecard import SCORECARD_COLUMNS, Scorecard, average, figures_of
from selfplay.games.random import Random
from selfplay.league.file.schema import EvaluationPlan
from selfplay.league.matchmaking.opponents import OPPONENTS
from selfplay.league.matchmaking.opponents.opponent import Trainee
from selfplay.notation import Spec, SpecOption, unused_name
from selfplay.options import Count, Options, located
from selfplay.players.policy import Policy
from selfplay.specs.learners import make_learner, unscheduled

EVALUATION_COLUMNS = ("agent", "games", "opponent", *SCORECARD_COLUMNS)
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

    @cached_property
    def _opponents(self) -> dict[str, Tabulated]:
        return {label: self.judge.tabulate(policy) for label, policy in self._policies.items()}

    def _random(self, *occasion: object) -> Callable[[str], Random]:
        return lambda label: self.trainee.random("evaluation", label, *occasion)

    def _log(self, name: str, games: int, cards: Mapping[str, list[Scorecard]]) -> None:
        for label, own in cards.items():
            self.rows += [[name, games, label, *card.row().values()] for card in own]

    def measure(self, policy: Policy, games: int, goals: Container[str]) -> dict[str, Any]:
        """The figures of `final` as they stand, with nothing logged."""
        seats, random = self.trainee.seats, self._random("until", games)
        own, opponents = (
            self.judge.tabulate(policy, seats, pruned=True),
            {"random": self._opponents["random"]},
        )
        wants_response = "exploitability" in goals or "nash_conv" in goals
        return figures_of(
            self.judge.assess(own, opponents, seats, self.final_samples, random, wants_response)
        )

    def record(
        self, name: str, policy: Policy, seats: tuple[int, ...], games: int, last: bool
    ) -> dict[str, Any]:
        """Log the results by opponent and side, and return the figures of `final`."""
        own = self.judge.tabulate(policy, seats, pruned=True)
        samples = self.final_samples if last else self.samples
        cards = self.judge.assess(own, self._opponents, seats, samples, self._random(name, games))
        if last and name == self.trainee.name:
            baselines = zip(cards["random"], self._random_returns(seats), strict=True)
            cards["random"] = [card._replace(random_return=value) for card, value in baselines]
        self._log(name, games, cards)
        return figures_of(cards) | {"random_return": average(cards["random"], "random_return")}

    def conclusions(self, policy: Policy, games: int) -> dict[str, float]:
        """The rest of `final`, once the last results are recorded."""
        found = self._probe(policy, games)
        self._log(self.trainee.name, games, {"exploiter": found.cards})
        return {
            "exploitability_lower_bound": found.exploitability_lower_bound,
            "nash_conv_lower_bound": found.nash_conv_lower_bound,
        }

    def _probe(self, policy: Policy, games: int) -> Probe:
        trainee, trial = self.trainee, self.trial
        if trial is None:
            return Probe([])
        random = trainee.random("trial")
        spec, own_games = trial.learner or unscheduled(trainee.learner_spec), trial.games or games
        learner = make_learner(spec, trainee.game, random, Budget(own_games))
        return probe(
            self.judge, policy, trainee.seats, learner, own_games, self.final_samples, random
        )

    def _random_returns(self, seats: tuple[int, ...]) -> list[float]:
        """What the random player gets on each of the agent's sides."""
        uniform, random = self._opponents["random"], partial(self._random("baseline"), "random")
        cards = self.judge.meet(uniform, [uniform], seats, self.final_samples, random)
        return [card.mean_return for card in cards]
