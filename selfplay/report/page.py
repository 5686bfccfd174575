"""report.html: one file, with no scripts, that needs no network."""

import base64
import io
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import matplotlib.style
import pandas as pd
from matplotlib.figure import Figure

from selfplay.analysis.comparison import compare_results
from selfplay.analysis.metrics import METRICS
from selfplay.analysis.results import Results, env_of
from selfplay.analysis.verdict import counted
from selfplay.errors import SelfplayError
from selfplay.games.game import Game
from selfplay.league.runs.run import Run
from selfplay.report import plots
from selfplay.report.cross_play import bounded_tournament
from selfplay.storage.files import write_atomically

# Text stays text, which is smaller than outlines and lets the browser supply any alphabet.
_SVG = {"svg.fonttype": "none", "svg.hashsalt": "selfplay", "font.family": "sans-serif"}
_LOSSES = ("policy_loss", "value_loss", "entropy")


class Picture(NamedTuple):
    description: str
    svg: str  # in base 64


@dataclass(frozen=True)
class Section:
    title: str
    text: str
    pictures: Sequence[Picture] = ()
    table: pd.DataFrame | None = None


def write_report(run: Run, game: Game | None = None) -> Path:
    """Write the report into the run's folder, and return its path.

    A run never imports a user's own environment, so cross-play in one needs it as `game`.
    """
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("selfplay.report", "."), autoescape=True, trim_blocks=True
    )
    page = templates.get_template("report.html").render(
        title=run.path.resolve().name,
        league=run.league_text,
        versions=", ".join(f"{name} {number}" for name, number in run.manifest["versions"].items()),
        **_findings(run, game),
    )
    path = run.path / "report.html"
    write_atomically(path, page.strip().encode(), shared=True)  # the run may write it too
    return path


def _findings(run: Run, game: Game | None) -> dict[str, Any]:
    results = Results.of([run])
    metrics = dict.fromkeys([results.metric(None), results.metric("mean_return")])
    with matplotlib.style.context(["default", _SVG]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        sections = list(_sections(run, results, game))
    return {
        "subtitle": _subtitle(run, results),
        "verdicts": [compare_results(results.final, metric).verdict for metric in metrics],
        "notes": results.notes,
        "summary": results.summary(),
        "caption": results.caption,
        "sections": sections,
    }


def _subtitle(run: Run, results: Results) -> str:
    final = results.final
    return " · ".join(
        [
            env_of(run),
            counted(len(results.agents), "agent"),
            counted(final["seed"].nunique(), "seed"),
            "evaluated exactly" if final["exact"].all() else "evaluated by sampling",
            *(["unfinished"] if run.missing else []),
        ]
    )


def _pictures(*figures: Figure) -> list[Picture]:
    pictures = []
    for figure in figures:
        svg = io.BytesIO()
        figure.savefig(
            svg, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
        )
        pictures.append(Picture(figure.get_suptitle(), base64.b64encode(svg.getvalue()).decode()))
    return pictures


def _sections(run: Run, results: Results, game: Game | None) -> Iterator[Section]:
    shown = results.best(plots.MOST_AGENTS)
    some = f" Only the best {len(shown)} agents are drawn." * (len(shown) < len(results.agents))
    has_stakes, paid_alike = results.payment
    metrics = ["mean_return"] if has_stakes else ["win", "loss"]
    metrics = ["self_play", "mean_return"] if paid_alike else metrics
    exploitability = _exploitability(run, results.only(shown))
    comes_first = not paid_alike and (has_stakes or results.metric(None).name == "nash_conv")
    if exploitability and comes_first:
        yield exploitability
    yield Section(
        "Learning curves",
        "Lines are means over seeds, and bands their 95% intervals. "
        f"A seed that stopped early keeps its last result.{some}",
        _pictures(*(plots.learning_curves(run, metric, shown) for metric in metrics)),
    )
    yield Section(
        "Final results",
        f"Dots are seeds. The black mark is their mean, with its 95% interval.{some}",
        _pictures(*(plots.final_results(run, metric, shown) for metric in metrics)),
    )
    if exploitability and not comes_first:
        yield exploitability
    if len(results.agents) > 1 and not paid_alike:
        yield _cross_play(run, results, game)
    if not run.training["agent"].isin(shown).any():
        return  # the run has only just begun
    learning = run.learning[run.learning["agent"].isin(shown)]
    if logged := [name for name in _LOSSES if learning[name].notna().any()]:
        yield Section(
            "Losses and entropy",
            "Means between evaluations. They show that training is sound, and not how strong an "
            f"agent is, since its opponents change too.{some}",
            _pictures(*(plots.losses(run, name, shown) for name in logged)),
        )
    yield Section(
        "Opponents",
        "Whom each agent played as training went on, over all its seeds. A pool's older half is "
        f"its members from the first half of the training so far.{some}",
        _pictures(plots.opponent_mix(run, shown)),
    )


def _exploitability(run: Run, results: Results) -> Section | None:
    title, measured = "Exploitability", [metric.name for metric in results.metrics]
    if "exploitability" in measured:
        return Section(
            title,
            "What the best possible opponent gains beyond the game's value, computed exactly. "
            "At 0 no opponent gains anything.",
            _pictures(
                plots.exploitability(run, results.agents),
                plots.final_results(run, "exploitability", results.agents),
            ),
        )
    if "nash_conv" in measured:
        return Section(
            "NashConv",
            "What all the seats together gain if each in turn changes to its best response, "
            "computed exactly. At 0 the agent is an equilibrium, which need not be a good one.",
            _pictures(
                plots.learning_curves(run, "nash_conv", results.agents),
                plots.final_results(run, "nash_conv", results.agents),
            ),
        )
    if results.payment.paid_alike or run.manifest["seats"] > 2:
        return None
    why = f"It is not known exactly: {METRICS['exploitability'].when_missing}."
    if "exploitability_lower_bound" in measured:
        figure = plots.final_results(run, "exploitability_lower_bound", results.agents)
        bound = "A trained exploiter gained this much; the true figure may be far higher."
        return Section(title, f"{why} {bound}", _pictures(figure))
    return Section(title, f'{why} For a lower bound, add "exploiter" to evaluation.opponents.')


def _cross_play(run: Run, results: Results, game: Game | None) -> Section:
    try:
        tournament, method = bounded_tournament(run, results, game)
    except SelfplayError as error:
        return Section("Cross-play", f"Left out, as the agents cannot be played here: {error}")
    ratings = tournament.ratings
    table = pd.DataFrame(
        {
            "agent": ratings["player"],
            "Elo": ratings["elo"].map("{:z.0f}".format),
            "Nash": ratings["nash"].map("{:z.3f}".format),
            "weight": ratings["nash_weight"].map("{:.2f}".format),
        }
    )
    if results.payment.has_stakes:
        del table["Elo"]
    nash = "Nash is the return against the mixture, of these weights, that none of them beats."
    caution = "Small gaps here may be the luck of the seeds."
    return Section(
        "Cross-play", f"{method} {nash} {caution}", _pictures(plots.cross_play(tournament)), table
    )
