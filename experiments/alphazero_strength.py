"""How strong alphazero gets: python -m experiments.alphazero_strength PART

PART is tictactoe, connect_four (the league in alphazero.toml) or hex. Hex is the catalog's, or the
7 by 7 game that --env names, such as your own Rules.
"""

import argparse
import tomllib
from pathlib import Path

import selfplay
from experiments.common import self_play, train, when_unexploitable, wins_against_openspiel

CONNECT_FOUR = tomllib.loads(Path(__file__).with_name("alphazero.toml").read_text())
MATCH, SIMULATIONS = 200, 1000


def searching(agent):
    return selfplay.player({"name": "mcts", "evaluator": agent, "simulations": 32})


def tictactoe(arguments, seed, out):
    games, often = arguments.games or 10_000, {"every": 500}
    trained = self_play("selfplay/tictactoe-v0", "alphazero", games, seed, out, evaluation=often)
    return when_unexploitable(trained)


def connect_four(arguments, seed, out):
    agent, *_, seconds = train(CONNECT_FOUR, seed, out)
    plain, searched = (
        wins_against_openspiel(player, "connect_four", MATCH, SIMULATIONS, seed, solves=True)
        for player in (agent, searching(agent))
    )
    return f"after {seconds:.0f} s, wins {plain:.1%}, and {searched:.1%} with 32 simulations"


def hex7(arguments, seed, out):
    games = arguments.games or 250_000
    agent, *_, seconds = self_play(arguments.env, "alphazero", games, seed, out)
    wins = wins_against_openspiel(searching(agent), "hex(board_size=7)", MATCH, SIMULATIONS, seed)
    return f"after {seconds:.0f} s, wins {wins:.1%} with 32 simulations"


def main():
    parts = {"tictactoe": tictactoe, "connect_four": connect_four, "hex": hex7}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--games", type=int, help="to train at tic-tac-toe or Hex")
    parser.add_argument("--env", default="selfplay/hex-v0(size=7)")
    parser.add_argument("--keep", type=Path, help="a folder for the runs")
    arguments = parser.parse_args()
    for seed in arguments.seeds:
        out = arguments.keep and arguments.keep / f"{arguments.part}-{seed}"
        print(f"seed {seed}: {parts[arguments.part](arguments, seed, out)}", flush=True)


if __name__ == "__main__":
    main()
