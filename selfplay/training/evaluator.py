"""Evaluates an agent, and its rivals, as training goes on."""

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np

from selfplay.budget import Budget
from selfplay.errors import SpecError
from selfplay.evaluation.exploiter import Probe, probe
from selfplay.evaluation.judge import Tabulated
from selfplay.evaluation.sampling import DEFAULT_GAMES
from selfplay.evaluation.scorecard import SCORECARD_COLUMNS, Scorecard, average, figures_of
from selfplay.games.random import Random
from selfplay.league.file.schema import EvaluationPlan, Until
from selfplay.league.matchmaking.context import Context, LearningAgent
from selfplay.league.matchmaking.matchmaker import is_reserved
from selfplay.notation import Spec, SpecOption, unused_name
from selfplay.options import Count, Options, located
from selfplay.players.policy import Policy
from selfplay.specs.learners import make_learner, unscheduled
from selfplay.training.logs import JobLogs

EVALUATION_COLUMNS = ("agent", "games", "opponent", *SCORECARD_COLUMNS, "steps", "seconds")
_POINTS, _FEWEST_POINTS = 40, 5
_FEWEST_SAMPLES = 20
# Games of more steps than this are sampled in smaller numbers, of about so many steps in all.
_LONG_GAME, _STEPS_A_POINT, _STEPS_AT_THE_END = 200, 4000, 30_000
_GOAL_CHECKS, _GAMES_BETWEEN_EXACT_CHECKS = 20, 100


class ProbeOptions(Options):
    """The options of `exploiter` as an opponent in evaluation."""

    games: Count | None = None
    learner: SpecOption | None = None


class Evaluator:
    def __init__(
        self,
        context: Context,
        logs: JobLogs,
        settings: EvaluationPlan,
        specs: list[Spec],
        exploiter: Spec | None,
    ) -> None:
        """`exploiter` is the learner of such a pool. In a big game it bounds exploitability."""
        self.context, self.judge, self._logs = context, context.judge, logs
        self._settings = settings
        context.clock.require_whole("evaluation.every", settings.every)
        is_probed = exploiter and not self.judge.graph
        self._probe = ProbeOptions(learner=exploiter) if is_probed else None
        self._policies = {"random": context.players.policy(Spec("random"))}
        for place, spec in enumerate(specs):
            with located(f"evaluation.opponents.{place}"):
                self._add_opponent(spec)
        self._size_samples()
        self.by_side: dict[str, float] = {}  # the latest returns against random, of unlike sides

    def _add_opponent(self, spec: Spec) -> None:
        context = self.context
        if not is_reserved(spec):
            if spec != Spec("random"):
                label = unused_name(str(spec), self._policies)
                self._policies[label] = context.players.policy(spec)
        elif spec.name == "best_response":
            Options.check(spec.options)
            context.game.require_solvable("best_response")
        elif spec.name == "exploiter":
            self._probe = ProbeOptions.check(spec.options)
            learner = self._probe.learner or context.agent.spec
            make_learner(learner, context.game, context.random("trial"))
        else:
            raise SpecError(f"{spec.name} is an opponent for training only; name a player")

    def _size_samples(self) -> None:
        """Left to the defaults, evaluation stays a small share of the work."""
        clock, length = self.context.clock, self.context.game.findings.steps
        games = int(clock.converted(clock.budget, "games"))
        self._points, fewest, final = _POINTS, _FEWEST_SAMPLES, DEFAULT_GAMES
        if length > _LONG_GAME:
            fewest = max(2, int(_STEPS_A_POINT / length))
            final = int(np.clip(max(_STEPS_AT_THE_END / length, games / 10), 2 * fewest, final))
            self._points = int(np.clip(games // (4 * fewest), _FEWEST_POINTS, _POINTS))
        between = int(clock.converted(Budget(self.every, clock.unit), "games"))
        self._samples = self._settings.games or min(final, max(fewest, between // 5))
        self._final_samples = self._settings.games or final

    @property
    def every(self) -> float:
        return self._settings.every or self.context.clock.part(self._points, round_up=True)

    @cached_property
    def _opponents(self) -> dict[str, Tabulated]:
        return {label: self.judge.tabulate(policy) for label, policy in self._policies.items()}

    def _random(self, *occasion: object) -> Callable[[str], Random]:
        return lambda label: self.context.random("evaluation", label, *occasion)

    def _log(self, name: str, cards: Mapping[str, list[Scorecard]]) -> None:
        when = {"agent": name} | self.context.clock.stamp()
        for label, own in cards.items():
            self._logs.rows["evaluation"] += [when | {"opponent": label} | c.row() for c in own]

    def require_measurable(self, until: Until) -> None:
        game, policy = self.context.game, self.context.agent.learner.policy()
        self.context.clock.require_whole("until.every", until.every)
        for goal in until.goals:
            user = f"until.{goal}"
            if goal in ("win", "loss"):
                game.require_winners(user)
            elif goal == "self_play" and not game.sides.is_cooperative:
                raise SpecError(f"{user} needs a game in which all are paid alike")
            elif goal == "nash_conv" and not (game.require_solvable(user) and policy.is_exact):
                raise SpecError(f"{user} needs an exact agent")
            elif goal == "exploitability":
                game.require_two_seats(user)
                if not (game.require_solvable(user).has_value and policy.is_exact):
                    raise SpecError(f"{user} needs a constant-sum game and an exact agent")

    def goal_interval(self, until: Until) -> float:
        clock = self.context.clock
        sampled = 0 if self.judge.graph else clock.stage_length / _GOAL_CHECKS
        sampled = sampled if clock.unit == "minutes" else int(sampled)
        return until.every or max(sampled, self.context.interval(_GAMES_BETWEEN_EXACT_CHECKS))

    def meets(self, policy: Policy, until: Until) -> bool:
        """Whether the policy meets every goal. Nothing is logged."""
        seats, random = self.context.agent.seats, self._random("until", self.context.clock.now)
        own = self.judge.tabulate(policy, seats, pruned=True)
        opponents = {"random": self._opponents["random"]}
        wants_response = "exploitability" in until.goals or "nash_conv" in until.goals
        cards = self.judge.assess(
            own, opponents, seats, self._final_samples, random, wants_response
        )
        return until.is_met(figures_of(cards))

    def evaluate(self, agent: LearningAgent, policy: Policy, is_last: bool) -> dict[str, Any]:
        """Log its results by opponent and side, and its losses. Gives the figures of `final`."""
        name, seats, clock = agent.name, agent.seats, self.context.clock
        own = self.judge.tabulate(policy, seats, pruned=True)
        samples = self._final_samples if is_last else self._samples
        cards = self.judge.assess(
            own, self._opponents, seats, samples, self._random(name, clock.now)
        )
        if is_last and agent is self.context.agent:
            baselines = zip(cards["random"], self._random_returns(seats), strict=True)
            cards["random"] = [card._replace(random_return=value) for card, value in baselines]
        self._log(name, cards)
        if agent is self.context.agent and not self.context.game.sides.are_alike:
            self.by_side = {card.side: card.mean_return for card in cards["random"]}
        if losses := agent.learner.take_figures():
            self._logs.rows["learning"].append({"agent": name} | clock.stamp() | losses)
        return figures_of(cards) | {"random_return": average(cards["random"], "random_return")}

    def _random_returns(self, seats: tuple[int, ...]) -> list[float]:
        """What the random player gets on each of the agent's sides."""
        uniform, random = self._opponents["random"], partial(self._random("baseline"), "random")
        cards = self.judge.meet(uniform, [uniform], seats, self._final_samples, random)
        return [card.mean_return for card in cards]

    def lower_bounds(self, policy: Policy) -> dict[str, float]:
        """From a learner that is trained against the finished agent, if there is to be one."""
        context, agent, found = self.context, self.context.agent, Probe([])
        if self._probe:
            spec = self._probe.learner or unscheduled(agent.spec)
            games = self._probe.games or max(1, context.arena.games)
            random, samples = context.random("trial"), self._final_samples
            learner = make_learner(spec, context.game, random, Budget(games))
            found = probe(self.judge, policy, agent.seats, learner, games, samples, random)
        self._log(agent.name, {"exploiter": found.cards})
        return {
            "exploitability_lower_bound": found.exploitability_lower_bound,
            "nash_conv_lower_bound": found.nash_conv_lower_bound,
        }
