import pytest

import selfplay


@pytest.fixture(scope="package")
def train(tmp_path_factory):
    def train(agents, folder="run", **settings):
        league = {"seeds": 2, "evaluation": {"every": 100}, "agents": agents, **settings}
        out = tmp_path_factory.mktemp("report") / folder
        return selfplay.run_league(league, out, jobs=1, progress=False, report=False)

    return train


@pytest.fixture(scope="package")
def three(train):
    """Names that HTML, matplotlib's mathematics, its legends and its font would each mishandle."""
    agents = {
        "$x^$ &amp;": {"games": 300, "opponents": "random"},
        "_pool": {"games": 300, "opponents": ["past", "$x^$ &amp;"]},
        "日本語": {"games": 200, "opponents": "rival"},
    }
    return train(agents, folder="<b>run", seeds=5)
