"""Judges a run of one of the leagues in this folder, by players that none of its agents has met.

selfplay run experiments/leagues/tag.toml --out runs/tag
python -m experiments.leagues.judge tag runs/tag
"""

import argparse
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

import selfplay
from experiments.leagues.levers import Levers
from experiments.leagues.tag import Tag, scripted
from experiments.slime_volleyball import points_against_baseline
from selfplay.evaluation.metrics import Metric
from selfplay.evaluation.statistics.comparison import compare_results

CURRICULA = "plain", "pool", "league"
Figures = Iterator[tuple[str, float]]


def mean_return(agent: Any, others: list[Any], games: int, **options: Any) -> float:
    """Each of the others gets its own deals, which are the same for every agent."""
    matches = (
        selfplay.match(agent, other, games=games, seed=place, **options)
        for place, other in enumerate(others)
    )
    return float(np.mean([match["reward"].mean() for match in matches]))


def seeds_of(run: selfplay.Run) -> list[int]:
    return run.final["seed"].unique().tolist()


def other_seeds(run: selfplay.Run, name: str, seed: int) -> list[selfplay.Player]:
    return [run.agent(name, other) for other in seeds_of(run) if other != seed]


def levers(run: selfplay.Run, name: str, seed: int) -> Figures:
    agent = run.agent(name, seed)
    strangers = [run.agent("stranger", each) for each in seeds_of(run)]
    yield "with itself", mean_return(agent, [agent], 2, env=Levers)
    yield "with strangers", mean_return(agent, strangers, 2, env=Levers)
    yield "with its other seeds", mean_return(agent, other_seeds(run, name, seed), 2, env=Levers)


def tag(run: selfplay.Run, name: str, seed: int) -> Figures:
    def holder(curriculum: str, side: str) -> str:
        return side if curriculum == "league" else curriculum

    for side, facing in ("predators", "prey"), ("prey", "predators"):
        agent = run.agent(holder(name, side), seed)
        field = [one for each in CURRICULA for one in other_seeds(run, holder(each, facing), seed)]
        options = {"env": Tag, "side": side}
        yield f"as {side}, against other seeds", mean_return(agent, field, 50, **options)
        yield f"as {side}, against the script", mean_return(agent, [scripted], 300, **options)


def volleyball(run: selfplay.Run, name: str, seed: int) -> Figures:
    agent = run.agent(name, seed)
    yield "against the baseline", points_against_baseline(agent, 40, seed).mean()
    yield "against its exploiter", mean_return(agent, [run.agent(f"judge_of_{name}", seed)], 1000)


JUDGES = {"levers": levers, "tag": tag, "volleyball": volleyball}


def judged(game: str, run: selfplay.Run) -> pd.DataFrame:
    rows = [
        {"agent": name, "seed": seed, **dict(JUDGES[game](run, name, seed))}
        for name in CURRICULA
        for seed in seeds_of(run)
    ]
    return pd.DataFrame(rows)


def print_verdicts(figures: pd.DataFrame) -> None:
    for figure in figures.columns.drop(["agent", "seed"]):
        print(compare_results(figures, Metric(figure, f"return {figure}", "higher")), end="\n\n")


def main() -> None:
    parser = argparse.ArgumentParser(description="Judge a run by players that it never met.")
    parser.add_argument("game", choices=JUDGES)
    parser.add_argument("run", help="the run's folder")
    arguments = parser.parse_args()
    print_verdicts(judged(arguments.game, selfplay.load_run(arguments.run)))


if __name__ == "__main__":
    main()
