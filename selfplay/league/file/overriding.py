"""A budget from the shell or from Python, in place of each agent's own."""

from selfplay.budget import Budget
from selfplay.errors import SpecError
from selfplay.league.file.schema import Agent, Entry, Restart, Stage
from selfplay.notation import Spec

_WITH_INTERVALS = ("past", "exploiter", "best_response")


def with_budget(agent: Agent, budget: Budget, recorded: Agent | None) -> Agent:
    """Stages and restarts keep their proportions. `recorded` is the agent in a resumed run."""
    if len({stage.budget.unit for stage in agent.stages}) > 1:
        raise SpecError(f"its stages differ in unit, so they cannot share out {budget.unit}")
    scale, restart = _Scale(agent.budget, budget), agent.restart
    if recorded and _goes_on_from(recorded, agent, budget):
        # A greater total goes to the last stage, since the others have been played.
        amounts = [stage.budget.amount for stage in recorded.stages]
        amounts[-1] += budget.amount - recorded.budget.amount
        if restart and recorded.restart and recorded.restart.limit:
            restart = restart.lasting(recorded.restart.limit)
    else:
        amounts, restart = _shared_out(agent, budget), restart and scale.restart(restart)
    stages = [
        stage.lasting(Budget(amount, budget.unit))
        for stage, amount in zip(agent.stages, amounts, strict=True)
    ]
    changes = {"stages": stages, "restart": restart, "save_every": agent.save_every}
    if budget.unit != agent.budget.unit:
        changes["stages"] = list(map(scale.stage, stages))
        changes["save_every"] = agent.save_every and scale.interval(agent.save_every)
    return agent.model_copy(update=changes)


def _goes_on_from(recorded: Agent, agent: Agent, budget: Budget) -> bool:
    amount, unit = recorded.budget
    has_same_stages = len(recorded.stages) == len(agent.stages)
    return has_same_stages and unit == budget.unit and amount <= budget.amount


def _shared_out(agent: Agent, budget: Budget) -> list[float]:
    """Each stage gets at least one game or step."""
    whole = agent.budget.amount
    if budget.unit == "minutes":
        return [budget.amount * (stage.budget.amount / whole) for stage in agent.stages]
    amounts: list[float] = []
    asked = 0.0
    for stage in agent.stages:
        asked += stage.budget.amount
        amounts.append(max(1, int(budget.amount * asked // whole - sum(amounts))))
    return amounts


class _Scale:
    """Gives an interval the same share of the new budget as it had of the old."""

    def __init__(self, old: Budget, new: Budget) -> None:
        self._old, self._new = old, new

    def interval(self, amount: float) -> float:
        scaled = amount * (self._new.amount / self._old.amount)
        return scaled if self._new.unit == "minutes" else max(1, round(scaled))

    def restart(self, restart: Restart) -> Restart:
        if not restart.limit or restart.limit.unit != self._old.unit:
            return restart
        return restart.lasting(Budget(self.interval(restart.limit.amount), self._new.unit))

    def stage(self, stage: Stage) -> Stage:
        opponents, partners = (
            entries and list(map(self._entry, entries))
            for entries in (stage.opponents, stage.partners)
        )
        until = stage.until
        if until and until.every:
            until = until.model_copy(update={"every": self.interval(until.every)})
        changes = {"opponents": opponents, "partners": partners, "until": until}
        return stage.model_copy(update=changes)

    def _entry(self, entry: Entry) -> Entry:
        spec = entry.as_spec()
        every = spec.options.get("every")
        if spec.name not in _WITH_INTERVALS or not isinstance(every, int | float):
            return entry
        options = spec.options | {"every": self.interval(every)}
        return Entry.check(Entry.split(Spec(spec.name, options)))
