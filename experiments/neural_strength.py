"""How strong the neural learners get by default: python -m experiments.neural_strength PART"""

import argparse
import itertools
import tempfile
import time

import numpy as np
import pyspiel
import torch
from open_spiel.python import policy, rl_environment
from open_spiel.python.algorithms import exploitability
from open_spiel.python.pytorch import nfsp

import selfplay
from experiments.hex_env import Hex

# No default was tuned on these. Each has its number of games.
UNTUNED = {
    "classic/go-v6(board_size=5, komi=0.5)": 5000,
    "classic/texas_holdem-v4": 20_000,
    "selfplay/kuhn_poker-v0(players=3)": 300_000,
}
HEX_MATCH = 400


def train(env, learner, games, seed):
    """Against itself. Gives the run's final row and evaluations, the agent and processor time."""
    agents = {"agent": {"learner": learner, "games": games, "opponents": "self"}}
    league, started = {"env": env, "seeds": [seed], "agents": agents}, time.process_time()
    with tempfile.TemporaryDirectory() as out:
        run = selfplay.run_league(league, out, progress=False, report=False)
        return run.final.iloc[0], run.evaluation, run.agent("agent"), time.process_time() - started


def tictactoe(learner, seed):
    _, log, _, seconds = train("selfplay/tictactoe-v0", learner, 300_000, seed)
    curve = log[log["opponent"] == "best_response"].groupby("games")["exploitability"].mean()
    safe = curve.index[curve.index > curve.index[curve > 0].max()]
    found = f"0 from game {safe[0]:,} on" if len(safe) else f"{curve.iloc[-1]:.2f} at the end"
    return f"exploitability {found}, in {seconds:.0f} s"


def _nfsp(seconds, seed):
    """With the settings of OpenSpiel's own Leduc example. Gives its games and exploitability."""
    env = rl_environment.Environment("leduc_poker")
    env.seed(seed)
    settings = {"replay_buffer_capacity": 200_000, "update_target_network_every": 19_200}
    settings |= {"epsilon_start": 0.06, "epsilon_end": 0.001, "epsilon_decay_duration": 20_000_000}
    size, games = env.observation_spec()["info_state"][0], 0
    agents = [
        nfsp.NFSP(seat, size, 3, [128], 2_000_000, 0.1, seed=2 * seed + seat, **settings)
        for seat in range(2)
    ]
    deadline = time.process_time() + seconds
    while time.process_time() < deadline:
        step, games = env.reset(), games + 1
        while not step.last():
            step = env.step([agents[step.observations["current_player"]].step(step).action])
        for agent in agents:
            agent.step(step)
    table = policy.TabularPolicy(env.game)
    for row, state in enumerate(table.states):
        seat = state.current_player()
        seen = {"info_state": [state.information_state_tensor()] * 2, "current_player": seat}
        step = rl_environment.TimeStep(
            seen | {"legal_actions": [state.legal_actions()] * 2}, *[None] * 3
        )
        with agents[seat].temp_mode_as(nfsp.MODE.AVERAGE_POLICY):
            table.action_probability_array[row] = agents[seat].step(step, is_evaluation=True).probs
    return games, exploitability.exploitability(env.game, table)


def leduc(learner, seed):
    final, _, _, seconds = train("selfplay/leduc_poker-v0", learner, 10_000_000, seed)
    games, theirs = _nfsp(seconds, seed)
    return (
        f"exploitability {final['exploitability']:.3f} in {seconds:.0f} s; "
        f"NFSP has {theirs:.3f}, after {games:,} games in that time"
    )


def wins_at_hex(agent, seed, simulations=100):
    """The share of games, seats alternating. OpenSpiel's rules judge them, and ours must agree."""
    game, env, wins = pyspiel.load_game("hex(board_size=5)"), Hex(), 0
    playouts = pyspiel.RandomRolloutEvaluator(n_rollouts=1, seed=seed)
    bot = pyspiel.MCTSBot(game, playouts, 2**0.5, simulations, 1000, False, seed, False)
    for own in itertools.islice(itertools.cycle((0, 1)), HEX_MATCH):
        state = game.new_initial_state()
        env.reset()
        while not state.is_terminal():
            is_ours = state.current_player() == own
            action = agent.act(env.last()[0], seat=own) if is_ours else bot.step(state)
            state.apply_action(action)
            env.step(action)
        assert [env.rewards[name] for name in env.possible_agents] == state.returns()
        wins += state.returns()[own] > 0
    return wins / HEX_MATCH


def hex5(learner, seed):
    _, _, agent, seconds = train("experiments.hex_env:Hex", learner, 100_000, seed)
    return f"wins {wins_at_hex(agent, seed):.1%} against UCT(100), after {seconds:.0f} s"


def untuned(learner, seed):
    lines = []
    for env, games in UNTUNED.items():
        final, _, _, seconds = train(env, learner, games, seed)
        figures = final[["win", "mean_return", "nash_conv"]].dropna().astype(float)
        lines.append(
            f"\n  {env}, {games:,} games, {seconds:.0f} s: {np.round(figures, 3).to_dict()}"
        )
    return "".join(lines)


def main():
    parts = {part.__name__: part for part in (tictactoe, leduc, hex5, untuned)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--learner", default="mmd")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    for seed in arguments.seeds:
        print(f"seed {seed}: {parts[arguments.part](arguments.learner, seed)}", flush=True)


if __name__ == "__main__":
    main()
