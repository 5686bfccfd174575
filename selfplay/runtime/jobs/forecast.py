"""How far a run has come, and how long the rest will take."""

from collections import defaultdict
from statistics import fmean

from selfplay.league.file.schema import Agent
from selfplay.runtime.jobs.ledger import Ledger
from selfplay.runtime.jobs.slices import Delivery
from selfplay.runtime.storage.run_folder import Job

_MEMORY = 0.9  # of an agent's earlier slices, at each new one
# The first estimate waits until this share of it, or so many seconds, has been timed.
_SHARE_TO_TIME, _MOST_SECONDS_TO_TIME = 0.01, 30
_SHORT_RUN_SECONDS = 10  # which is announced at once


def _kind(agent: Agent) -> tuple[str, ...]:
    """Agents of one kind train at about the same pace."""
    return agent.learner.name, agent.budget.unit, *sorted({e.spec.name for e in agent.entries})


class Forecast:
    """It goes by the seconds that workers spend on each agent, not by the clock.

    A worker's first slice of each learner pays for imports and compiling, so it counts only until
    there is a better one. Amounts of work are in jobs: 1 is one seed's whole budget.
    """

    def __init__(self, ledger: Ledger, processes: int = 1) -> None:
        league = ledger.plan.league
        self.budgets = {name: agent.budget for name, agent in league.agents.items()}
        self._kinds = {name: _kind(agent) for name, agent in league.agents.items()}
        self.seeds, self._processes = len(league.settings.seeds), processes
        self._running = dict(ledger.progress)  # of each job under way
        self.done: dict[str, float] = dict.fromkeys(league.agents, 0.0)
        for job in (*ledger.done, *self._running):
            self.done[job.agent] += self._running.get(job, 1.0)
        self._workers: dict[str, set[str]] = defaultdict(set)  # the learners that each has run
        self._effort: dict[str, tuple[float, float]] = {}  # seconds and work, by agent
        self._first_guesses: dict[str, float] = {}  # seconds a job
        self._timed = 0.0  # the seconds of all but first slices

    def hear(self, job: Job, delivery: Delivery) -> None:
        progress = 1.0 if delivery.agents else delivery.progress
        self.done[job.agent] += progress - self._running.pop(job, 0)
        if not delivery.agents:
            self._running[job] = progress
        if delivery.played <= 0:
            return
        learner, warm = self._kinds[job.agent][0], self._workers[delivery.worker]
        if learner in warm:
            seconds, played = self._effort.get(job.agent, (0.0, 0.0))
            effort = _MEMORY * seconds + delivery.seconds, _MEMORY * played + delivery.played
            self._effort[job.agent] = effort
            self._timed += delivery.seconds
        else:
            self._first_guesses[job.agent] = delivery.seconds / delivery.played
        warm.add(learner)

    def _costs(self) -> dict[str, float]:
        """Seconds a job. An agent not yet timed goes by one with its learner and opponents."""
        budgets = self.budgets
        own = self._first_guesses | {n: took / work for n, (took, work) in self._effort.items()}
        own |= {name: 60 * amount for name, (amount, unit) in budgets.items() if unit == "minutes"}
        paces = {self._kinds[name]: cost / budgets[name].amount for name, cost in own.items()}
        alike = {
            n: paces[kind] * budgets[n].amount for n, kind in self._kinds.items() if kind in paces
        }
        return alike | own

    def _seconds_left(self, costs: dict[str, float]) -> float:
        work = sum((self.seeds - self.done[name]) * cost for name, cost in costs.items())
        # One job cannot be shared among workers.
        singles = [(1 - share) * costs.get(job.agent, 0) for job, share in self._running.items()]
        return max([work / max(self._processes, len(self._workers)), *singles])

    def seconds_left(self) -> float:
        """For the agents whose pace is known: a network's may be a thousandth of a table's."""
        return self._seconds_left(self._costs())

    def first_estimate(self) -> float | None:
        """For all the agents, once enough has been timed. Minutes need no timing."""
        if not (costs := self._costs()):
            return None
        left = self._seconds_left(dict.fromkeys(self.budgets, fmean(costs.values())) | costs)
        is_given = all(budget.unit == "minutes" for budget in self.budgets.values())
        is_timed = self._timed >= min(_SHARE_TO_TIME * left, _MOST_SECONDS_TO_TIME)
        return left if is_given or is_timed or left < _SHORT_RUN_SECONDS else None

    @property
    def covers_all(self) -> bool:
        return all(self.done[name] >= self.seeds for name in self.budgets.keys() - self._costs())
