"""How far a run has come, and how long the rest will take."""

from collections import Counter, defaultdict

from selfplay.runtime.jobs.ledger import Ledger
from selfplay.runtime.jobs.slices import Delivery
from selfplay.runtime.storage.run_folder import Job

_MEMORY = 0.9  # of an agent's earlier slices, at each new one


class Forecast:
    """It goes by the seconds that workers spend on each agent's games, not by the clock.

    A worker's first slice of each learner is left out, since it pays for imports and compiling.
    """

    def __init__(self, ledger: Ledger) -> None:
        league = ledger.plan.league
        self._totals = {name: agent.games for name, agent in league.agents.items()}
        self._kinds = {
            name: (agent.learner.name, *sorted({entry.spec.name for entry in agent.entries}))
            for name, agent in league.agents.items()
        }
        self._seeds = len(league.settings.seeds)
        self._running = dict(ledger.logged)  # the games of each job under way
        self._played: Counter[str] = Counter()
        for job in (*ledger.done, *self._running):
            self._played[job.agent] += self._running.get(job, self._totals[job.agent])
        self._workers: dict[str, set[str]] = defaultdict(set)  # the learners that each has run
        self._effort: dict[str, tuple[float, float]] = {}  # seconds and games, by agent
        self.total = self._seeds * sum(self._totals.values())

    @property
    def games(self) -> int:
        return self._played.total()

    def hear(self, job: Job, delivery: Delivery) -> None:
        games = self._totals[job.agent] if delivery.agents else delivery.games
        self._played[job.agent] += games - self._running.pop(job, 0)
        if not delivery.agents:
            self._running[job] = games
        learner, warm = self._kinds[job.agent][0], self._workers[delivery.worker]
        if learner in warm and delivery.played:
            seconds, played = self._effort.get(job.agent, (0.0, 0.0))
            effort = _MEMORY * seconds + delivery.seconds, _MEMORY * played + delivery.played
            self._effort[job.agent] = effort
        warm.add(learner)

    def _costs(self) -> dict[str, float]:
        """Seconds a game. An agent not yet timed goes by one with its learner and opponents."""
        own = {name: seconds / games for name, (seconds, games) in self._effort.items()}
        usual = {self._kinds[name]: cost for name, cost in own.items()}
        return {name: usual[kind] for name, kind in self._kinds.items() if kind in usual} | own

    def _games_left(self, agent: str) -> int:
        return self._seeds * self._totals[agent] - self._played[agent]

    def seconds_left(self) -> float:
        """For the agents whose pace is known: a network's may be a thousandth of a table's."""
        costs = self._costs()
        work = sum(self._games_left(name) * cost for name, cost in costs.items())
        # One job cannot be shared among workers.
        singles = [
            (self._totals[name] - games) * costs.get(name, 0)
            for (name, _), games in self._running.items()
        ]
        return max([work / max(1, len(self._workers)), *singles])

    @property
    def covers_all(self) -> bool:
        return not any(map(self._games_left, self._totals.keys() - self._costs().keys()))
