"""Rates the learners of search_learning.toml on the ladder, at equal games and at equal time.

    python experiments/search_learning.py

Every agent plays through the same search, so that only what it learned differs.
"""

import tempfile
import time
import tomllib
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
import typer
from scipy.stats import t

import selfplay
from selfplay import ladder

LEAGUE = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
SEARCH = {"name": "alphabeta", "depth": 3}


def train(budgets: dict[str, int], seeds: int, folder: str) -> selfplay.Run:
    agents = {name: LEAGUE["agents"][name] | {"games": games} for name, games in budgets.items()}
    league = LEAGUE | {"agents": agents, "seeds": seeds}
    out = tempfile.mkdtemp(dir=folder)
    return selfplay.run_league(league, out, jobs=1, progress=False, report=False)


def games_in(seconds: float, agent: str, folder: str) -> int:
    """The games that an agent trains in so much processor time, without a run's fixed costs."""

    def cost(games: int) -> float:
        started = time.process_time()
        train({agent: games}, 1, folder)
        return time.process_time() - started

    cost(1)  # compiles
    fixed, games = cost(1), 100
    while (spent := cost(games) - fixed) < seconds / 2:
        games *= 3
    return max(1, round(games * seconds / spent))


def rate(runs: dict[str, selfplay.Run], games: int) -> pd.DataFrame:
    """A row for each budget, agent and seed, and for the search with no values at all."""
    rows = pd.concat(run.final.assign(budget=budget) for budget, run in runs.items())
    players: dict[str, Any] = {
        str(place): SEARCH | {"evaluator": runs[row.budget].agent(row.agent, row.seed)}
        for place, row in enumerate(rows.itertuples())
    }
    table = ladder(players | {"untrained": SEARCH}, LEAGUE["env"], games).set_index("player")
    print(table["elo"].drop(list(players)).round().astype(int).to_string(header=False), end="\n\n")
    return rows.assign(elo=table["elo"][list(players)].to_numpy())


def main(
    seconds: Annotated[float, typer.Option(min=0.1, help="Training time for each seed.")] = 2.0,
    seeds: Annotated[int, typer.Option(min=2)] = LEAGUE["seeds"],
    games: Annotated[int, typer.Option(min=1, help="Games against each rung.")] = 100,
) -> None:
    with tempfile.TemporaryDirectory() as folder:
        budgets = {
            "equal games": {name: agent["games"] for name, agent in LEAGUE["agents"].items()},
            "equal time": {name: games_in(seconds, name, folder) for name in LEAGUE["agents"]},
        }
        rows = rate({label: train(each, seeds, folder) for label, each in budgets.items()}, games)
    elo = rows.groupby(["budget", "agent", "games"], sort=False)["elo"]
    summary = pd.DataFrame({"elo": elo.mean(), "95% margin": elo.sem() * t.ppf(0.975, seeds - 1)})
    print(summary.round().astype(int).to_string())


if __name__ == "__main__":
    typer.run(main)
