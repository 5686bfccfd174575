import base64

import nbformat
import pytest
from nbclient import NotebookClient

CELLS = [
    """
import selfplay
from selfplay.report import plots

agents = {name: {"learner": "q", "games": 200, "opponents": "self"} for name in ("a&b", "c")}
league = {"env": "selfplay/kuhn_poker-v0", "seeds": 2, "agents": agents}
run = selfplay.run_league(league, "run", jobs=1, report=False)
""",
    "plots.learning_curves(run)",
    "run",
    "selfplay.compare(run)",
    "selfplay.tournament(run)",
    "selfplay.evaluate(run.agent('c'))",
]


@pytest.mark.slow
def test_a_real_kernel_shows_pictures_and_tables_and_asks_for_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in CELLS])
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [cell.outputs for cell in notebook.cells]
    notes = "".join(each.get("text", "") for cell in outputs for each in cell).lower()
    assert not any(word in notes for word in ("warning", "install", "\x1b"))
    training, plot, *results = ([each.data for each in cell if "data" in each] for cell in outputs)
    (display,) = training
    assert "100%" in display["text/html"] and "a&amp;b, seed 1: exploit" in display["text/html"]
    assert base64.b64decode(plot[0]["image/png"]).startswith(b"\x89PNG")
    assert all("<table" in shown["text/html"] for (shown,) in results)
    assert all("a&amp;b" in shown["text/html"] for (shown,) in results[:3])
