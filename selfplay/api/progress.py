"""The progress bar of a run, and the notes that come before it."""

import time
from collections.abc import Iterable
from datetime import timedelta

from rich.console import Console
from rich.progress import Progress, TextColumn, TimeElapsedColumn

from selfplay.evaluation.survey import Survey
from selfplay.league.jobs.plan import Plan
from selfplay.specs.suiting import is_table
from selfplay.storage.run_folder import Job
from selfplay.terminal import note

_LONG_RUN_SECONDS = 60
_FIRST_ESTIMATE_SECONDS = 5
_LOG_SECONDS = 60
_MOST_NAMED = 3


def _hopeless_tables(plan: Plan) -> dict[str, list[str]]:
    tables = [name for name, agent in plan.league.agents.items() if is_table(agent.learner)]
    if not tables or Survey(plan.game).suits_a_table:
        return {}
    remark = (
        f"a table will learn next to nothing, since {plan.game.name} is so big that most positions "
        "stay unseen; `selfplay init --env` writes a league that suits it"
    )
    return {remark: tables}


def print_remarks(plan: Plan) -> None:
    for remark, agents in (plan.remarks | _hopeless_tables(plan)).items():
        more = f" and {len(agents) - _MOST_NAMED} more" if len(agents) > _MOST_NAMED else ""
        note(f"{', '.join(agents[:_MOST_NAMED])}{more}: {remark}.")


class TrainingBar(Progress):
    """Where standard error is a file, it writes a line a minute."""

    def __init__(self, plan: Plan, done: Iterable[Job], shown: bool) -> None:
        super().__init__(
            *self.get_default_columns(),
            TimeElapsedColumn(),
            TextColumn("{task.completed:,} games"),
            console=Console(stderr=True),
            disable=not shown,
            redirect_stdout=False,
            refresh_per_second=4,
        )
        agents, seeds = plan.league.agents, plan.league.settings.seeds
        self._behind = {job: agents[job.agent].games for job in done}
        self._total = len(seeds) * sum(agent.games for agent in agents.values())
        self._at_start = self._games = sum(self._behind.values())
        self._bar = self.add_task("Training", total=self._total, completed=self._games)
        self._started = self._logged = time.monotonic()
        self._may_hint = not plan.game.has_model

    def hear(self, job: Job, games: int) -> None:
        self._games += games - self._behind.get(job, 0)
        self._behind[job] = games
        self.update(self._bar, completed=self._games)
        now = time.monotonic()
        if self.disable or now < self._started + _FIRST_ESTIMATE_SECONDS:
            return
        rate = max(1, self._games - self._at_start) / (now - self._started)
        left = timedelta(seconds=round(min((self._total - self._games) / rate, 1e12)))
        if self._may_hint and left.total_seconds() > _LONG_RUN_SECONDS:
            self._may_hint = False
            note(
                f"About {left} to go. If this game is small, deterministic and hides nothing, "
                "mapped = true (--mapped) trains it at compiled speed; `selfplay check` can tell."
            )
        if not self.console.is_terminal and now > self._logged + _LOG_SECONDS:
            self._logged = now
            note(f"{self._games:,} of {self._total:,} games; about {left} to go.")
