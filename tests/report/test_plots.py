import io
from xml.etree import ElementTree

import matplotlib
import pandas as pd
import pytest

import selfplay
from selfplay.report import plots
from selfplay.report.style import literal

pytestmark = pytest.mark.filterwarnings("ignore:Glyph")


def words(figure):
    svg = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(svg, format="svg")
    return {text.text for text in ElementTree.fromstring(svg.getvalue()).findall(".//{*}text")}


@pytest.mark.parametrize("plot", [plots.exploitability, plots.final_results, plots.opponent_mix])
def test_names_are_drawn_as_written(three, plot):
    assert set(three.final["agent"]) <= words(plot(three))


def test_a_curve_ends_at_the_final_mean_inside_its_band(three):
    (axes,) = plots.learning_curves(three, "win", ["_pool"]).axes
    wins = three.final.query("agent == '_pool'")["win"]
    assert axes.lines[0].get_xydata()[-1].tolist() == pytest.approx([300, wins.mean()])
    corners = axes.collections[0].get_paths()[0].vertices
    band = corners[corners[:, 0] == 300, 1]
    assert 0 <= band.min() < wins.mean() < band.max() <= 1


def test_an_agent_has_one_colour_in_every_plot(three):
    among_all = plots.learning_curves(three).axes[0].lines
    alone = plots.learning_curves(three, "win", ["_pool"]).axes[0].lines[0]
    dots = plots.final_results(three, "loss", ["_pool"]).axes[0].lines[0]
    assert among_all[1].get_color() == alone.get_color() == dots.get_color()
    assert len({line.get_color() for line in among_all}) == 3


def test_final_results_has_a_dot_for_each_seed(three):
    dots = plots.final_results(three, "loss", ["_pool"]).axes[0].lines[0].get_xdata()
    assert list(dots) == three.final.query("agent == '_pool'")["loss"].tolist()


def test_the_heat_map_puts_the_best_row_first():
    figure = plots.cross_play(selfplay.tournament({"$a$": "random", "b": "perfect"}))
    cells = figure.axes[0].collections[0].get_array()
    assert cells[0, 1] == -cells[1, 0] == pytest.approx(0.872648, abs=1e-6)
    assert {"1. b", "2. $a$", "0.873"} <= words(figure)


def test_the_heat_map_of_a_team_uses_its_whole_scale():
    figure = plots.heat_map(pd.DataFrame([[12, 11], [11, 10]], ["a", "b"], ["a", "b"]), "return")
    assert figure.axes[0].collections[0].get_clim() == (10, 12)


def test_long_names_are_broken_and_only_very_long_ones_are_cut():
    swept = "q[alpha=0.05,epsilon=0.1,gamma=0.9,symmetry=true]"
    assert literal(swept) == "q[alpha=0.05,\nepsilon=0.1,gamma=0.9,\nsymmetry=true]"
    lines = literal("a" * 100 + "z" * 100).splitlines()
    assert (len(lines), lines[0][0], lines[1][-1], lines[-1][-1]) == (4, "a", "…", "z")
