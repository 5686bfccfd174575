"""How far a run has come, and how long the rest will take."""

from collections import Counter

from selfplay.league.jobs.ledger import Ledger
from selfplay.league.jobs.slices import Delivery
from selfplay.storage.run_folder import Job

_MEMORY = 0.9  # of an agent's earlier slices, at each new one


class Forecast:
    """It goes by the seconds that workers spend on each agent's games, not by the clock.

    A worker's first slice is left out, since it pays for imports and compiling.
    """

    def __init__(self, ledger: Ledger) -> None:
        league = ledger.plan.league
        self._totals = {name: agent.games for name, agent in league.agents.items()}
        self._seeds = len(league.settings.seeds)
        self._running = dict(ledger.logged)  # the games of each job under way
        self._played: Counter[str] = Counter()
        for job in (*ledger.done, *self._running):
            self._played[job.agent] += self._running.get(job, self._totals[job.agent])
        self._workers: set[str] = set()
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
        if delivery.worker in self._workers and delivery.played:
            seconds, played = self._effort.get(job.agent, (0.0, 0.0))
            effort = _MEMORY * seconds + delivery.seconds, _MEMORY * played + delivery.played
            self._effort[job.agent] = effort
        self._workers.add(delivery.worker)

    def seconds_left(self) -> float | None:
        """An agent that has not begun is taken to cost what the others do."""
        costs = {name: seconds / games for name, (seconds, games) in self._effort.items()}
        if not costs:
            return None
        usual = sum(costs.values()) / len(costs)
        costs = {name: costs.get(name, usual) for name in self._totals}
        work = sum(
            (self._seeds * total - self._played[name]) * costs[name]
            for name, total in self._totals.items()
        )
        # One job cannot be shared among workers.
        singles = ((self._totals[a] - games) * costs[a] for (a, _), games in self._running.items())
        return max(work / len(self._workers), *singles, 0)
