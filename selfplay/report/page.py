"""report.html: one file, with no scripts, that needs no network."""

import warnings
from pathlib import Path
from typing import Any

import jinja2
import matplotlib.style

from selfplay.evaluation.metrics import Metric, find_metric
from selfplay.evaluation.statistics.comparison import compare_results
from selfplay.evaluation.statistics.verdict import counted
from selfplay.games.game import Game
from selfplay.report.results import Results, env_of
from selfplay.report.sections import sections_of
from selfplay.runtime.runs.run import Run
from selfplay.runtime.storage.files import write_atomically
from selfplay.runtime.storage.run_folder import RunFolder

# Text stays text, which is smaller than outlines and lets the browser supply any alphabet.
_SVG = {"svg.fonttype": "none", "svg.hashsalt": "selfplay", "font.family": "sans-serif"}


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
    path = RunFolder(run.path).report_file
    write_atomically(path, page.strip().encode(), shared=True)  # the run may write it too
    return path


def _findings(run: Run, game: Game | None) -> dict[str, Any]:
    results = Results.of([run])
    metrics = _headline_metrics(results)
    with matplotlib.style.context(["default", _SVG]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        sections = list(sections_of(run, results, game))
    return {
        "subtitle": _subtitle(run, results),
        "verdicts": [
            compare_results(results.measured(metric), metric).verdict for metric in metrics
        ],
        "warnings": results.warnings,
        "notes": results.notes,
        "summary": results.summary(),
        "caption": results.caption,
        "sections": sections,
    }


def _headline_metrics(results: Results) -> list[Metric]:
    """The most telling, and a second view. Where nothing is exact, random is the last resort."""
    lead, second = results.metric(None), results.metric("mean_return")
    if results.payment.paid_alike and results.final["cross_play"].notna().all():
        second = results.metric("self_play" if lead.name == "cross_play" else "cross_play")
    elif results.opponents and not results.final["exact"].all():
        second = find_metric("mean_return", results.payment, results.opponents[-1])
    return list(dict.fromkeys([lead, second]))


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
