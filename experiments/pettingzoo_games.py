"""Every game of classic, mpe2, sisl and butterfly: python -m experiments.pettingzoo_games

Each trains the self-play agent of the league that `selfplay init --env` writes for it, for
`--minutes` on one core. The agent then takes each side against random play, and is compared with
random play in its place, on the same deals. Each game has a process of its own, whose peak memory
is reported. It needs `pip install "pettingzoo[butterfly,classic,sisl]"`.
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
import tomllib
import warnings
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from importlib import import_module
from typing import Any

import pandas as pd
import pettingzoo
from scipy import stats

import selfplay
from selfplay.api.players import choose_game
from selfplay.games.checks.first_look import vetted
from selfplay.games.checks.speed import time_moves
from selfplay.league.file.starter import starter_league

FAMILIES = ("classic/", "mpe/", "sisl/", "butterfly/")
FEWEST_GAMES, MOST_GAMES = 4, 1000  # of a match
JUDGING_SHARE = 0.5  # of the training's time, for all the matches of one game
_FIGURE = "{:.3g}".format


def every_game() -> list[str]:
    import_module("mpe2")  # which registers its games
    return sorted(name for name in pettingzoo.aec_registry if name.startswith(FAMILIES))


def league_for(game: Any, minutes: float, seed: int) -> dict[str, Any]:
    """The starter's self-play agent, with this budget and next to no evaluation."""
    league = tomllib.loads(starter_league(game, {"env": game.name}).text)
    (agent,) = (each for name, each in league["agents"].items() if name.endswith("_self"))
    agent = {key: agent[key] for key in agent.keys() - {"games", "steps"}} | {"minutes": minutes}
    briefly = {"evaluation": {"every": minutes, "games": 1}, "cross_play": False}
    return league | briefly | {"seeds": [seed], "workers": 1, "agents": {"agent": agent}}


def against_random(agent: selfplay.Player, game: Any, seconds: float) -> list[dict[str, Any]]:
    """A row for each side where they are unlike, or else one for all."""
    sides = [None] if game.sides.are_alike else list(game.sides.names)
    affordable = seconds / (2 * len(sides)) / time_moves(game).seconds_a_move / game.findings.moves
    games = int(min(max(affordable, FEWEST_GAMES), MOST_GAMES))
    rows = []
    for side in sides:
        others = agent if game.sides.is_cooperative else "random"
        trained = selfplay.match(agent, others, game.name, games, side=side)["reward"]
        random = selfplay.match("random", "random", game.name, games, side=side)["reward"]
        gain = trained.mean() - random.mean()
        margin = stats.t.ppf(0.975, games - 1) * (trained.sem() ** 2 + random.sem() ** 2) ** 0.5
        verdict = "better" if gain > margin else "WORSE" if gain < -margin else "unclear"
        returns = {"random": random.mean(), "trained": trained.mean(), "margin": margin}
        rows.append({"side": side or "", "games": games, **returns, "verdict": verdict})
    return rows


def try_game(name: str, minutes: float, seed: int) -> list[dict[str, Any]]:
    warnings.simplefilter("ignore")
    game = vetted(choose_game(name, [], {}))
    league = league_for(game, minutes, seed)
    with tempfile.TemporaryDirectory() as folder:
        run = selfplay.run_league(league, folder, jobs=1, progress=False, report=False)
        rows = against_random(run.agent("agent", seed), game, JUDGING_SHARE * 60 * minutes)
        facts = {"learner": league["agents"]["agent"]["learner"], "steps": run.final["steps"][0]}
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return [facts | row | {"peak MB": round(peak), "s": round(time.process_time())} for row in rows]


def in_own_process(name: str, minutes: float, seed: int) -> pd.DataFrame:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        try:
            rows = process.submit(try_game, name, minutes, seed).result()
        except Exception as error:
            print(f"{name} failed: {type(error).__name__}: {error}", file=sys.stderr)
            rows = [{"verdict": "FAILED"}]
    table = pd.DataFrame([{"game": name} | row for row in rows])
    print(table.to_string(index=False, header=False, float_format=_FIGURE), flush=True)
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only the games whose ids hold one of these")
    parser.add_argument("--minutes", type=float, default=2, help="of training, for each game")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1, help="the games that run at once")
    given = parser.parse_args()
    names = [name for name in every_game() if any(word in name for word in given.words or [""])]
    if not names:
        parser.error(f"no game's id holds that; choose from {', '.join(every_game())}")
    with ThreadPoolExecutor(given.jobs) as threads:
        rows = threads.map(lambda name: in_own_process(name, given.minutes, given.seed), names)
        table = pd.concat(rows).convert_dtypes()
    print("\nMean returns, with the 95% margin of their difference:")
    print(table.to_string(index=False, float_format=_FIGURE))
    sys.exit(bool(table["verdict"].isin(["FAILED", "WORSE"]).any()))


if __name__ == "__main__":
    main()
