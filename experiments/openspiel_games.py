"""A short league on each of OpenSpiel's games: python -m experiments.openspiel_games

Each must pass PettingZoo's `api_test` and `seed_test`. Where a game is small enough to list, the
NashConv of random play is checked against OpenSpiel's.
Each game has a process of its own, in case it aborts or never ends.
"""

import argparse
import math
import multiprocessing
import resource
import sys
import tempfile
import time
import warnings
from collections import defaultdict
from contextlib import redirect_stdout
from multiprocessing.connection import Connection

import open_spiel.python.games  # noqa: F401  (registers those written in Python)
import pyspiel
from pettingzoo.test import api_test, seed_test

import selfplay
from selfplay.errors import SpecError

SECONDS = 30  # of processor time for one game
# For those that need another game, or seat one by default.
OPTIONS = {
    "add_noise": "(game=kuhn_poker, epsilon=0.1, seed=1)",
    "cached_tree": "(game=kuhn_poker)",
    "misere": "(game=nim(pile_sizes='2;3'))",
    "normal_form_extensive_game": "(game=kuhn_poker)",
    "pathfinding": r"(players=2, grid='A.b\n...\nB.a')",
    "repeated_game": "(stage_game=matrix_pd, num_repetitions=3)",
    "repeated_poker": "(max_num_hands=2, reset_stacks=true, rotate_dealer=true, "
    "universal_poker_game_string=universal_poker)",
    "restricted_nash_response": "(game=kuhn_poker)",
    "start_at": "(game=connect_four, history='3;3')",
    "turn_based_simultaneous_game": "(game=goofspiel(num_cards=3, points_order=descending))",
    "zerosum": "(game=matrix_pd)",
}


def try_game(name: str, states: int) -> tuple[str, str]:
    """A heading under which to count the game, and any details."""
    env, limits = f"openspiel/{name}{OPTIONS.get(name, '')}", {"states": states}
    try:
        random = selfplay.player("random", env, limits=limits)
    except SpecError as error:
        reason, _, detail = str(error).replace(f"OpenSpiel's {name}", "it").partition(f" {name}: ")
        return f"refused: {reason}", detail
    _pass_official_tests(random.game.make_env)
    agent = {"learner": "q", "games": 6, "opponents": ["self", "random"]}
    league = {"env": env, "seeds": 1, "limits": limits, "agents": {"q": agent}}
    league["evaluation"] = {"every": 6, "games": 4}
    with tempfile.TemporaryDirectory() as folder:
        run = selfplay.run_league(league, folder, jobs=1, progress=False, report=False)
        selfplay.match(run.agent("q", 0), "random", games=2)
    game = random.game
    if game.graph is None or game.flaw:
        return "ran, with no NashConv", game.flaw or game.why_no_graph or "too large"
    ours, theirs = selfplay.evaluate(random).nash_conv, _uniform_nash_conv(game.model)
    if not math.isclose(ours, theirs, abs_tol=1e-9):
        return "FAILED", f"NashConv is {ours}, and OpenSpiel's {theirs}"
    return "ran, with OpenSpiel's NashConv", f"{ours:.9g}"


def _pass_official_tests(make_env) -> None:
    with warnings.catch_warnings(action="ignore"), redirect_stdout(None):
        api_test(make_env(), 10)
        seed_test(make_env, 10)


def _uniform_nash_conv(model) -> float:
    spiel = model.pool.simulator  # the very object, since add_noise draws its noise as it goes
    game = pyspiel.convert_to_turn_based(spiel.game) if spiel.has_rounds else spiel.game
    return pyspiel.nash_conv(game, pyspiel.UniformRandomPolicy(game))


def _work(name: str, states: int, results: Connection) -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS))
    try:
        results.send((*try_game(name, states), time.process_time()))
    except Exception as error:
        results.send(("FAILED", f"{type(error).__name__}: {error}", time.process_time()))


def in_own_process(name: str, states: int) -> tuple[str, str, float]:
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe(duplex=False)
    process = context.Process(target=_work, args=(name, states, theirs))
    process.start()
    theirs.close()
    try:
        return ours.recv()
    except EOFError:
        process.join()
        return "FAILED", f"its process ended with status {process.exitcode}", math.nan
    finally:
        process.join()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--states", type=int, default=50_000, help="list games up to this size")
    arguments = parser.parse_args()
    for name in ("kuhn_poker", "othello"):  # so that each process starts with its kernels loaded
        try_game(name, 1000)
    found = defaultdict(list)
    for name in arguments.names or pyspiel.registered_names():
        heading, detail, seconds = in_own_process(name, arguments.states)
        print(f"{name:32}{seconds:5.1f} s  {heading}  {detail}", flush=True)
        found[heading].append(name)
    for heading, names in sorted(found.items()):
        print(f"\n{len(names)} {heading}\n  {', '.join(names)}")
    sys.exit("FAILED" in found)


if __name__ == "__main__":
    main()
