"""A resume notices edits to the user's own code, and follows a project that has moved."""

import shutil
import sys

import pytest

import selfplay
from selfplay.league.file.reading import read_league
from selfplay.runtime.jobs.user_code import user_code

BOT = """
def play(seen):
    from edited_helper import pick

    return pick(seen["action_mask"])
"""
HELPER = "def pick(mask):\n    return int(mask.argmax())\n"
LEAGUE = """
env = "selfplay/kuhn_poker-v0"
seeds = 1
evaluation.every = 10
[agents.a]
games = 10
opponents = ["edited_bot:play", "saved/agent.npz"]
"""


@pytest.fixture
def forget_modules(monkeypatch):
    """As if a new process began."""
    path = list(sys.path)
    monkeypatch.setattr(sys, "path", list(path))

    def forget():
        sys.path[:] = path
        for name in "edited_bot", "edited_helper":
            sys.modules.pop(name, None)

    yield forget
    forget()


@pytest.fixture
def project(tmp_path, train, forget_modules):
    folder = tmp_path / "project"
    (folder / "saved").mkdir(parents=True)
    other = train({"a": {"games": 5, "opponents": "self"}}, env="selfplay/kuhn_poker-v0")
    shutil.copy(other.path / "agents/a/seed-0.npz", folder / "saved/agent.npz")
    for name, text in ("edited_bot.py", BOT), ("edited_helper.py", HELPER), ("league.toml", LEAGUE):
        (folder / name).write_text(text)
    selfplay.run_league(folder / "league.toml", folder / "runs/a", 1, report=False)
    forget_modules()
    return folder


def resume(folder, seeds=2, **keys):
    out = folder / "runs/a"
    return selfplay.run_league(None, out, 1, True, seeds=seeds, report=False, **keys)


def test_an_edit_to_an_imported_module_is_refused_until_it_is_accepted(project):
    helper = project / "edited_helper.py"
    helper.write_text(f'"""A remark."""\n# and another\n{HELPER}')
    assert not resume(project).changed_code
    helper.write_text(HELPER.replace("argmax", "argmin"))
    with pytest.raises(selfplay.SelfplayError, match=r"edited_helper\.py.*--accept-changed-code"):
        resume(project, 3)
    assert len(selfplay.load_run(project / "runs/a").final) == 2
    assert resume(project, 3, accept_changed_code=True).changed_code == [str(helper)]
    assert resume(project, 4).changed_code == [str(helper)], "the run goes on saying so"


def test_code_that_was_edited_but_not_reloaded_is_not_taken_for_the_new(project, forget_modules):
    resume(project)
    (project / "edited_helper.py").write_text(HELPER.replace("argmax", "argmin"))
    shutil.rmtree(project / "runs")
    selfplay.run_league(project / "league.toml", project / "runs/a", 1, report=False)
    forget_modules()
    with pytest.raises(selfplay.SelfplayError, match=r"edited_helper\.py"):
        resume(project)


@pytest.mark.parametrize("carry", [shutil.copytree, shutil.move])
def test_a_copied_or_moved_project_resumes_with_its_own_code(project, carry):
    carry(project, new := project.with_name("new"))
    assert len(resume(new).final) == 2
    assert sys.modules["edited_bot"].__file__ == str(new / "edited_bot.py")


def test_a_runs_own_league_file_finds_what_the_first_one_named(project):
    first = selfplay.load_run(project / "runs/a")
    again = selfplay.run_league(first.path / "league.toml", project / "b", 1, report=False)
    assert again.training.equals(first.training)


SCRIPT = """
PAYS = {"rare": 1}
seeds = 2
def helper(seen):
    return PAYS["rare"] if seen is None else 0
class Bot:
    def __call__(self, seen):
        return helper(seen)
"""


@pytest.mark.parametrize(
    ("old", "new", "is_noticed"),
    [
        ("seeds = 2", "seeds = 5\n\n", False),
        ('"rare": 1', '"rare": 2', True),
        ("else 0", "else 1", True),
        ("return helper", "return -helper", True),
    ],
)
def test_a_script_counts_by_what_the_league_uses_of_it(old, new, is_noticed):
    def digests(text):
        exec(text, script := {"__name__": "__main__"})
        return user_code(
            read_league({"agents": {"a": {"games": 1, "opponents": script["Bot"]()}}}, {})
        )

    assert (digests(SCRIPT) != digests(SCRIPT.replace(old, new))) == is_noticed
