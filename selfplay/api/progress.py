"""The progress display of a run, and the notes that come before it."""

import itertools
import math
import time
from datetime import timedelta
from typing import Any, Self

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from selfplay.evaluation.metrics import on_side
from selfplay.games.checks.partners import state_sides
from selfplay.games.checks.variety import suits_a_table
from selfplay.games.game import Game
from selfplay.league.clock import converted
from selfplay.runtime.jobs.forecast import Forecast
from selfplay.runtime.jobs.ledger import Ledger
from selfplay.runtime.jobs.plan import Plan
from selfplay.runtime.jobs.slices import Delivery
from selfplay.runtime.storage.run_folder import Job
from selfplay.specs.suiting import is_table
from selfplay.terminal import note, printable

_LONG_RUN_SECONDS = 60
_LOG_SECONDS = 60
_REDRAW_SECONDS = 0.5
_MOST_NAMED = 3
_MOST_SHOWN = 8
# The first of these that an agent has is shown.
_FIGURES = {
    "exploitability": "exploitability",
    "self_play": "return with itself",
    "nash_conv": "NashConv",
    "mean_return": "mean return against random",
}


def _hopeless_tables(plan: Plan) -> dict[str, list[str]]:
    tables = [name for name, agent in plan.league.agents.items() if is_table(agent.learner)]
    # Advice may take a thousandth of the games that it is about, since a game can be slow.
    games = sum(converted(plan.game, plan.league.agents[name].budget, "games") for name in tables)
    if not tables or suits_a_table(plan.game, int(games * len(plan.league.settings.seeds)) // 1000):
        return {}
    remark = (
        f"a table will learn next to nothing, since {plan.game.name} is so big that most positions "
        "stay unseen; `selfplay init --env` writes a league that suits it"
    )
    return {remark: tables}


def print_remarks(plan: Plan) -> None:
    if plan.game.seats > 2 or not plan.game.is_surely_zero_sum:
        note(f"Sides: {state_sides(plan.game)}.")
    for group in plan.league.groups:
        note(f"Training together, in rounds: {', '.join(group)}.")
    for remark, agents in (plan.remarks | _hopeless_tables(plan)).items():
        more = f" and {len(agents) - _MOST_NAMED} more" if len(agents) > _MOST_NAMED else ""
        note(f"{', '.join(agents[:_MOST_NAMED])}{more}: {remark}.")


def _may_be_mapped(game: Game) -> bool:
    takes_turns = game.findings.moves == game.findings.steps
    is_finite = game.numbers_actions and not game.findings.ends_by_time_limit
    return takes_turns and is_finite and not game.has_model


def _figure(latest: dict[str, Any], by_side: dict[str, float]) -> str:
    name = next((name for name in _FIGURES if not math.isnan(latest[name])), "mean_return")
    figure = f"{latest[name]:z.3f}"
    if name == "mean_return" and by_side:
        figure = ", ".join(f"{value:z.3f} {on_side(side)}" for side, value in by_side.items())
    return f"{_FIGURES[name]} {figure} at {latest['games']:,} games"


def _span(seconds: float) -> timedelta:
    return timedelta(seconds=round(min(seconds, 1e12)))


def _roughly(seconds: float) -> str:
    for unit, length in ("days", 86_400), ("hours", 3600), ("minutes", 60):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{max(2, math.ceil(seconds))} seconds"


class TrainingDisplay:
    """A bar, and each agent's latest figure. Where standard error is a file, a note a minute."""

    def __init__(self, ledger: Ledger, processes: int) -> None:
        self._forecast = Forecast(ledger, processes)
        self._has_estimated = False
        self._console = Console(stderr=True)
        self._live: Live | None = None
        self._cell: Any = None
        self._latest: dict[str, tuple[int, str]] = {}  # seed and figure, the newest last
        self._started = self._shown = time.monotonic()
        self._may_hint = _may_be_mapped(ledger.plan.game)

    def _estimate_once(self) -> None:
        if not self._has_estimated and (left := self._forecast.first_estimate()) is not None:
            self._has_estimated = True
            note(f"Training will take about {_roughly(left + time.monotonic() - self._started)}.")

    def __enter__(self) -> Self:
        self._estimate_once()  # a budget of minutes needs no timing
        if self._console.is_jupyter:  # where rich's own live display would need ipywidgets
            from IPython.display import display

            self._cell = display(self._picture(), display_id=True)
        elif self._console.is_terminal:
            self._live = Live(
                self._picture(), console=self._console, auto_refresh=False, redirect_stdout=False
            )
            self._live.start(refresh=True)
        return self

    def __exit__(self, *error: object) -> None:
        self._show()
        if self._live:
            self._live.stop()

    def hear(self, job: Job, delivery: Delivery) -> None:
        self._forecast.hear(job, delivery)
        self._estimate_once()
        if delivery.latest:
            self._latest.pop(job.agent, None)
            self._latest[job.agent] = job.seed, _figure(delivery.latest, delivery.by_side)
        pause = _REDRAW_SECONDS if self._live or self._cell else _LOG_SECONDS
        if time.monotonic() > self._shown + pause:
            self._show()
        may_hint = self._may_hint and self._has_estimated
        if may_hint and self._forecast.seconds_left() > _LONG_RUN_SECONDS:
            self._may_hint = False
            note(
                "If this game is small, deterministic and hides nothing, mapped = true (--mapped) "
                "trains it at compiled speed; `selfplay check` can tell."
            )

    def _show(self) -> None:
        self._shown = time.monotonic()
        if self._live:
            self._live.update(self._picture(), refresh=True)
        elif self._cell:
            self._cell.update(self._picture())
        else:
            note("\n  ".join([self._status(), *self._figures()]))

    def _amounts(self) -> tuple[float, float, str]:
        """What is done and what is planned, in games or steps if all the budgets are."""
        forecast, budgets = self._forecast, self._forecast.budgets
        units = {budget.unit for budget in budgets.values()}
        if units not in ({"games"}, {"steps"}):
            return sum(forecast.done.values()), forecast.seeds * len(budgets), "jobs"
        done = sum(forecast.done[name] * budget.amount for name, budget in budgets.items())
        return done, forecast.seeds * sum(amount for amount, _ in budgets.values()), units.pop()

    def _status(self) -> str:
        forecast, left = self._forecast, self._forecast.seconds_left()
        spent = _span(time.monotonic() - self._started)
        done, total, unit = self._amounts()
        status = f"{int(100 * done / total + 1e-9)}%: {done:,.0f} of {total:,.0f} {unit} in {spent}"
        hedge = "about" if forecast.covers_all else "at least"
        return f"{status}; {hedge} {_span(left)} to go." if left else f"{status}."

    def _figures(self) -> list[str]:
        newest = sorted(itertools.islice(reversed(self._latest.items()), _MOST_SHOWN))
        return [printable(f"{agent}, seed {seed}: {figure}") for agent, (seed, figure) in newest]

    def _picture(self) -> Table:
        table = Table.grid()
        done, total, _ = self._amounts()
        table.add_row(ProgressBar(total, done, width=60))
        for line in self._status(), *self._figures():
            table.add_row(Text(line))
        return table
