import gc
import itertools
import shutil

import pytest
from hypothesis import settings

import selfplay
from selfplay.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
]


def pytest_collection_finish():
    """Walking all that the tests import, again and again, is wasted time."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def train(tmp_path):
    """Runs a league in this process: its agents, then any top-level keys."""
    folders = (tmp_path / f"run-{number}" for number in itertools.count())

    def run(agents, out=None, resume=False, jobs=1, executor=None, **keys):
        return selfplay.run_league(
            {"seeds": 1, "agents": agents, **keys},
            out or next(folders),
            None if executor else jobs,
            resume,
            executor=executor,
            progress=False,
            report=False,
        )

    return run


@pytest.fixture
def slices(monkeypatch):
    """Sets a slice's seconds, and the most between checkpoints: at 0, no job stays in a worker."""

    def set_length(seconds, between_checkpoints=None):
        from selfplay.runtime.jobs import dispatch

        monkeypatch.setattr(dispatch, "SHORTEST_SLICE", seconds)
        monkeypatch.setattr(dispatch, "LONGEST_SLICE", between_checkpoints or seconds)

    return set_length


@pytest.fixture
def shell(tmp_path, monkeypatch, capsys):
    """Runs a command in an empty folder, and gives its exit status, output and notes."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code, *capsys.readouterr()

    return run
