"""report.html: one file, with no scripts, that needs no network."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import jinja2
import matplotlib.style

from selfplay.evaluation.statistics.verdict import counted, headline
from selfplay.games.game import Game
from selfplay.report.plots import MOST_AGENTS
from selfplay.report.recordings import recorded_games
from selfplay.report.results import Results, env_of, results_of
from selfplay.report.sections import sections_of
from selfplay.report.summary import caption_of, notes_of, summary_table
from selfplay.report.warnings import warnings_of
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
    results = results_of(run)
    with matplotlib.style.context(["default", _SVG]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        sections = list(sections_of(run, results, game))
    notes = notes_of(results)
    if len(results.agents) > MOST_AGENTS:
        notes.append(f"Only the best {MOST_AGENTS} agents are drawn below.")
    return {
        "subtitle": _subtitle(run, results),
        **_verdict(results),
        "warnings": warnings_of(results),
        "notes": notes,
        "summary": summary_table(results),
        "caption": caption_of(results),
        "sections": sections,
        "recordings": recorded_games(run, results.best(MOST_AGENTS), game),
    }


def _verdict(results: Results) -> dict[str, Any]:
    """One conclusion for each side that is judged apart, the figure behind it, and the details."""
    headlines, bases, details = [], [], []
    for own in results.by_side:
        metric = own.metric()
        comparison = own.compare(metric)
        headlines.append(headline(comparison.agents, comparison.pairs, metric))
        bases.append(
            f"This goes by the {replace(metric, side='').label}, where {metric.better} is better. "
            + results.scoring.definition(metric)
        )
        details += [sentence for sentence in comparison.verdict if sentence not in headlines[-1]]
    return {
        "headlines": headlines,
        "bases": dict.fromkeys(bases),
        "details": dict.fromkeys(details),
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
