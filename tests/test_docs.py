"""The README's and the docs' examples, and their links."""

import re
import tomllib
from pathlib import Path

import pytest

from selfplay.league.file.reading import read_league

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^(<!-- not run -->\n)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def blocks(page, language):
    found = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [code for skipped, kind, code in found if kind == language and not skipped]


def pages_with(language):
    return [
        pytest.param(page, id=page.name, marks=[pytest.mark.trainers] * (page.stem == "trainers"))
        for page in PAGES
        if blocks(page, language)
    ]


@pytest.mark.parametrize("page", pages_with("python"))
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # Starting workers would take longer than the examples do.
    monkeypatch.setattr("selfplay.api.running.cores", lambda: 1)
    namespace = {"__name__": "__main__"}
    for code in blocks(page, "python"):
        exec(compile(code, page.name, "exec"), namespace)


@pytest.mark.parametrize("page", pages_with("toml"))
def test_league_examples_are_read(page):
    for document in map(tomllib.loads, blocks(page, "toml")):
        assert "agents" not in document or read_league(document, {}).order


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("experiments/*.toml")), ids=lambda path: path.name
)
def test_experiments_are_read(path):
    assert read_league(path, {}).order


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
    ):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
