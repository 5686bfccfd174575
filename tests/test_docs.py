"""The manual's examples and links, and the examples of the last release's manual."""

import io
import re
import shlex
import sys
import tomllib
from pathlib import Path

import pytest

from selfplay.league.file.reading import read_league

ROOT = Path(__file__).parent.parent
# Each tutorial, and the files that it leaves.
TUTORIALS = {
    ROOT / "docs/tutorial.md": ["runs/plain/report.html", "runs/fast/report.html"],
    ROOT / "docs/tutorial-teams.md": ["runs/tag/report.html", "tag.gif"],
}
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
RELEASED = sorted(ROOT.glob("tests/fixtures/released-examples/*.md"))
BLOCK = re.compile(r"^(<!-- not run -->\n)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
NEEDS_TRAINER = re.compile(r"^from sb3_contrib ", re.MULTILINE)

# The tutorials' budgets are cut to these.
SMALLER = {
    r"seeds = [2-9]": "seeds = 2",
    r"(games|every) = [\d_]+": r"\1 = 40",
    r"steps = [\d_]+": "steps = 100",
    r"--games \d+": "--games 2",
    r"simulations=\d+": "simulations=4",
    "selfplay check ": "selfplay check --games 10 --limit states=200 ",
    " --web": "",
}


def blocks(page, language):
    found = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [code for skipped, kind, code in found if kind == language and not skipped]


def name_of(page):
    return f"{page.parent.name}/{page.name}" if page in RELEASED else page.name


def python_examples():
    """A page's blocks share their names. Those that need an outside trainer are a test apart."""
    for page in MANUAL + RELEASED:
        codes = [] if page in TUTORIALS else blocks(page, "python")
        heavy = [code for code in codes if page.stem == "trainers" or NEEDS_TRAINER.search(code)]
        if plain := [code for code in codes if code not in heavy]:
            yield pytest.param(plain, id=name_of(page))
        if heavy:
            yield pytest.param(heavy, id=f"{name_of(page)}-trainer", marks=pytest.mark.trainers)


@pytest.fixture
def one_process(tmp_path, monkeypatch):
    """Starting workers would take longer than the examples do."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("selfplay.api.running.cores", lambda: 1)


@pytest.mark.parametrize("codes", list(python_examples()))
def test_python_examples_run(codes, one_process):
    namespace = {"__name__": "__main__"}
    for code in codes:
        exec(compile(code, "example", "exec"), namespace)


def smaller(text):
    for budget, small in SMALLER.items():
        text = re.sub(budget, small, text)
    return text


@pytest.mark.slow
@pytest.mark.parametrize("page", TUTORIALS, ids=name_of)
def test_a_tutorial_runs_from_its_files_to_its_results(page, shell, one_process, monkeypatch):
    for code in blocks(page, "python") + blocks(page, "toml"):
        name = code.splitlines()[0].removeprefix("# ")
        Path(name).write_text(smaller(code), encoding="utf-8")
    monkeypatch.setattr(sys, "stdin", io.StringIO("0\nq\n"))
    for command in smaller("".join(blocks(page, "sh"))).splitlines():
        status, output, notes = shell(*shlex.split(command)[1:])
        assert status == 0, notes
        assert "plain Python" not in notes
        assert "selfplay check" not in command or "Nothing looks wrong." in output
    assert [name for name in TUTORIALS[page] if not Path(name).exists()] == []


@pytest.mark.parametrize(
    "page", [page for page in MANUAL + RELEASED if blocks(page, "toml")], ids=name_of
)
def test_league_examples_are_read(page):
    for document in map(tomllib.loads, blocks(page, "toml")):
        assert read_league(document, {}).order


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("experiments/**/*.toml")), ids=lambda path: path.name
)
def test_experiments_are_read(path):
    assert read_league(path, {}).order


@pytest.mark.parametrize(
    "page", [*MANUAL, ROOT / "experiments/README.md"], ids=lambda page: str(page.relative_to(ROOT))
)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
    ):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_code_names_only_pages_that_exist():
    sources = (
        path for top in ("selfplay", "envs", "experiments") for path in ROOT.glob(f"{top}/**/*")
    )
    texts = (path.read_text("utf-8") for path in sources if path.suffix in (".py", ".toml"))
    named = {page for text in texts for page in re.findall(r"docs/[\w-]+\.md", text)}
    assert [page for page in named if not (ROOT / page).exists()] == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in MANUAL[1:] if f"docs/{page.name}" not in readme] == []
