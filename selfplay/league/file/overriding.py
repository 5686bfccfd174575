"""A budget from the shell or from Python, in place of each agent's own."""

from selfplay.budget import Budget
from selfplay.errors import SpecError
from selfplay.league.file.schema import Agent, Entry, Stage
from selfplay.notation import Spec


def with_budget(agent: Agent, budget: Budget, recorded: Agent | None) -> Agent:
    """The stages keep their proportions. `recorded` is the agent in a run that is resumed."""
    if len({stage.budget.unit for stage in agent.stages}) > 1:
        raise SpecError(f"its stages differ in unit, so they cannot share out {budget.unit}")
    amounts = _lengthened(agent, budget, recorded) or _scaled(agent, budget)
    stages = [
        stage.lasting(Budget(amount, budget.unit))
        for stage, amount in zip(agent.stages, amounts, strict=True)
    ]
    if budget.unit == agent.budget.unit:
        return agent.model_copy(update={"stages": stages})

    converted = _Conversion(agent.budget, budget)
    save_every = converted.interval(agent.save_every)
    stages = list(map(converted.stage, stages))
    return agent.model_copy(update={"stages": stages, "save_every": save_every})


def _lengthened(agent: Agent, budget: Budget, recorded: Agent | None) -> list[float] | None:
    """On a resume, a greater total goes to the last stage, since the others have been played."""
    if recorded is None or len(recorded.stages) != len(agent.stages):
        return None
    if recorded.budget.unit != budget.unit or recorded.budget.amount > budget.amount:
        return None
    *played, last = (stage.budget.amount for stage in recorded.stages)
    return [*played, last + (budget.amount - recorded.budget.amount)]


def _scaled(agent: Agent, budget: Budget) -> list[float]:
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


class _Conversion:
    """Where the unit changes, each interval stays the same share of the whole."""

    def __init__(self, old: Budget, new: Budget) -> None:
        self._factor, self._is_whole = new.amount / old.amount, new.unit != "minutes"

    def interval(self, amount: float | None) -> float | None:
        if amount is None:
            return None
        return max(1, round(amount * self._factor)) if self._is_whole else amount * self._factor

    def stage(self, stage: Stage) -> Stage:
        opponents, partners = (
            entries and list(map(self._entry, entries))
            for entries in (stage.opponents, stage.partners)
        )
        until = stage.until
        until = until and until.model_copy(update={"every": self.interval(until.every)})
        changes = {"opponents": opponents, "partners": partners, "until": until}
        return stage.model_copy(update=changes)

    def _entry(self, entry: Entry) -> Entry:
        spec = entry.as_spec()
        every = spec.options.get("every")
        if spec.name not in ("past", "exploiter", "best_response") or type(every) not in (
            int,
            float,
        ):
            return entry
        options = spec.options | {"every": self.interval(every)}
        return Entry.check(Entry.split(Spec(spec.name, options)))
