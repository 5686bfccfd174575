"""An agent in training as files: as it stands, and the earlier agents that are kept on the way."""

import math
from functools import cached_property

from selfplay.arrays import Arrays
from selfplay.games.checks.variety import suits_a_table
from selfplay.league.clock import Every
from selfplay.league.file.league import League
from selfplay.league.matchmaking.context import LearningAgent
from selfplay.league.matchmaking.matchmaker import Matchmaker
from selfplay.league.matchmaking.mixtures import Mixture
from selfplay.league.snapshots import SnapshotId
from selfplay.notation import Spec
from selfplay.runtime.storage.agents import AgentFacts, Costs, SavedAgent, costs_of
from selfplay.specs.suiting import is_table
from selfplay.training.evaluator import Evaluator

_RATED_SNAPSHOTS = 5
_LONG_FOR_A_TABLE = 50_000  # games
_MOST_BYTES_HELD = 2**25


class Saver:
    def __init__(
        self, league: League, matchmaker: Matchmaker, mixture: Mixture | None, evaluator: Evaluator
    ) -> None:
        self._league, self._matchmaker, self._context = league, matchmaker, matchmaker.context
        self._mixture, self._evaluator = mixture, evaluator
        self._name = name = self._context.agent.name
        self._settings, self._pools = league.agents[name], league.ties(name).pools
        self._context.clock.require_whole("save_every", self._settings.save_every)
        self._rated = self._rated_snapshots()
        self.kept: dict[int, bytes] = {}  # by their games, until they are taken
        self.last_kept = -1
        self._counted: list[SnapshotId] | None = None  # the snapshots that `_costs` go by
        self._costs: Costs = {}

    def _rated_snapshots(self) -> int:
        """By default, enough for a curve of ratings where no exact figure follows the training."""
        settings, context = self._league.settings, self._context
        if settings.evaluation.snapshots is not None:
            return settings.evaluation.snapshots
        is_rated = not context.game.graph if settings.cross_play is None else settings.cross_play
        if not is_rated or context.game.sides.is_cooperative or context.group:
            return 0
        # Such a table grows with every game, and its copies would fill the disk.
        games = context.clock.converted(context.clock.budget, "games")
        is_long = is_table(context.agent.spec) and games > _LONG_FOR_A_TABLE
        return 0 if is_long and not suits_a_table(context.game) else _RATED_SNAPSHOTS

    def snapshot_intervals(self) -> list[Every]:
        """For ratings and for other agents' pools. An agent that restarts keeps its own."""
        if self._settings.restart:
            return []
        clock, every = self._context.clock, self._evaluator.every
        # Snapshots at evaluations add no stop, and so change no result.
        points = round(clock.total / every, 9)
        intervals: list[Every] = [every * math.ceil(points / self._rated)] if self._rated else []
        for pool in self._pools:
            usual = every * int(points / pool.keep) or clock.part(pool.keep, round_up=True)
            intervals.append(pool.every or usual)
        return intervals

    def intervals(self) -> list[Every]:
        save_every = self._settings.save_every
        return self.snapshot_intervals() + ([save_every] if save_every else [])

    @property
    def is_full(self) -> bool:
        return sum(map(len, self.kept.values())) > _MOST_BYTES_HELD

    def keep(self) -> None:
        """Keep the agent as it stands. Files are named by its games, so each count has one."""
        if (games := self._context.arena.games) > self.last_kept:
            self._context.agent.learner.require_finite()
            self.kept[games], self.last_kept = self._own(frozen=True).pack(), games

    def take_kept(self) -> dict[int, bytes]:
        kept, self.kept = self.kept, {}
        return kept

    def agents(self) -> dict[str, SavedAgent]:
        """The agent and its rivals."""
        rivals = {rival.name: self._saved(rival, {}) for rival in self._matchmaker.rivals}
        return {self._name: self._own()} | rivals

    def _own(self, frozen: bool = False) -> SavedAgent:
        mixture = self._mixture.export() if self._mixture else {}
        return self._saved(self._context.agent, mixture, frozen)

    def _saved(self, agent: LearningAgent, mixture: Arrays, frozen: bool = False) -> SavedAgent:
        context, (name, learner, spec, seats) = self._context, agent
        steps = context.arena.steps if context.clock.knows_steps else math.nan
        extra_games, extra_steps = self._matchmaker.cost()
        facts = AgentFacts(
            name=name,
            seed=context.seed,
            games=context.arena.games,
            seats=seats,
            game=context.game.description,
            learner=Spec(spec.name, spec.options | learner.worked_out).plain(),
            layout=learner.layout,
            frozen=frozen,
            cost=(context.arena.games + extra_games, steps + extra_steps),
            ancestors=self._ancestors(),
        )
        arrays = learner.freeze() if frozen else learner.export()
        return SavedAgent(facts, arrays, context.game.export(), mixture)

    def _ancestors(self) -> Costs:
        """The training of all that it has started from or played."""
        newest = [each for pool in self._matchmaker.published for each in pool.newest()]
        if (ids := [each.id for each in newest]) != self._counted:
            costs = dict(self._finished_costs)
            for snapshot in (each for each in newest if each.id.agent not in self._finished):
                for key, cost in snapshot.costs.items():
                    if key not in costs or cost >= costs[key]:
                        costs[key] = cost
            costs.pop(self._name, None)
            self._counted, self._costs = ids, dict(sorted(costs.items()))
        return self._costs

    @cached_property
    def _finished(self) -> dict[str, bytes]:
        """The files of the finished agents that it starts from or plays."""
        files, specs = self._context.players.agents, self._league.training_specs(self._name)
        return {spec.name: files[spec.name] for spec in specs if spec.name in files}

    @cached_property
    def _finished_costs(self) -> Costs:
        each = (costs_of(content, name) for name, content in self._finished.items())
        return {key: cost for costs in each for key, cost in costs.items()}
