"""How strong alphazero gets: python -m experiments.alphazero_strength PART

PART is tictactoe, connect_four (the league in alphazero.toml) or hex. Hex is the catalog's, or the
7 by 7 game that --env names, such as your own Rules.
"""

import argparse
import tempfile
import time
import tomllib
from pathlib import Path

import pyspiel

import selfplay

CONNECT_FOUR = tomllib.loads(Path(__file__).with_name("alphazero.toml").read_text())
MATCH = 200


def train(league, seed, out):
    """The run, and the processor time that all of `run_league` took."""
    started = time.process_time()
    run = selfplay.run_league(league | {"seeds": [seed]}, out, jobs=1, progress=False, report=False)
    return run, time.process_time() - started


def alone(env, games):
    agent = {"learner": "alphazero", "games": games, "opponents": "self"}
    return {"env": env, "agents": {"alphazero": agent}}


def searching(run):
    return selfplay.player({"name": "mcts", "evaluator": run.agent("alphazero"), "simulations": 32})


def tictactoe(arguments, seed, out):
    league = alone("selfplay/tictactoe-v0", arguments.games or 5000)
    run, seconds = train(league | {"evaluation": {"every": 500}}, seed, out)
    log = run.evaluation
    curve = log[log["opponent"] == "best_response"].groupby("games")["exploitability"].mean()
    safe = curve.index[curve.index > curve.index[curve > 0].max()]
    found = f"0 from game {safe[0]:,} on" if len(safe) else f"{curve.iloc[-1]:.2f} at the end"
    return f"exploitability {found}, in {seconds:.0f} s"


def wins_against_openspiel(player, name, solves, seed):
    """Seats alternate. OpenSpiel's rules judge the games, and ours must agree."""
    game, env, wins = pyspiel.load_game(name), player.game.env, 0
    playouts = pyspiel.RandomRolloutEvaluator(n_rollouts=1, seed=seed)
    bot = pyspiel.MCTSBot(game, playouts, 2**0.5, 1000, 1000, solves, seed, False)
    for number in range(MATCH):
        state, own = game.new_initial_state(), number % 2
        env.reset()
        while not state.is_terminal():
            is_ours = state.current_player() == own
            action = player.act(env.last()[0], seat=own, env=env) if is_ours else bot.step(state)
            state.apply_action(action)
            env.step(action)
        assert [env.rewards[name] for name in env.possible_agents] == state.returns()
        wins += state.returns()[own] > 0
    return wins / MATCH


def connect_four(arguments, seed, out):
    run, seconds = train(CONNECT_FOUR, seed, out)
    players = run.agent("alphazero"), searching(run)
    plain, searched = (wins_against_openspiel(each, "connect_four", True, seed) for each in players)
    return f"after {seconds:.0f} s, wins {plain:.1%}, and {searched:.1%} with 32 simulations"


def hex7(arguments, seed, out):
    run, seconds = train(alone(arguments.env, arguments.games or 250_000), seed, out)
    wins = wins_against_openspiel(searching(run), "hex(board_size=7)", False, seed)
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
    with tempfile.TemporaryDirectory() as folder:
        for seed in arguments.seeds:
            out = Path(arguments.keep or folder) / f"{arguments.part}-{seed}"
            print(f"seed {seed}: {parts[arguments.part](arguments, seed, out)}", flush=True)


if __name__ == "__main__":
    main()
