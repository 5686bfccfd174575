"""How strong the neural learners get by default: python -m experiments.neural_strength PART"""

import argparse
import time

import numpy as np
import torch
from open_spiel.python import policy, rl_environment
from open_spiel.python.algorithms import exploitability
from open_spiel.python.pytorch import nfsp

import selfplay
from experiments.common import self_play, when_unexploitable, wins_against_openspiel
from tests.neural.games import Cue

# No default was tuned on these. Each has its number of games.
UNTUNED = {
    "classic/go-v6(board_size=5, komi=0.5)": 5000,
    "classic/texas_holdem-v4": 20_000,
    "selfplay/kuhn_poker-v0(players=3)": 300_000,
}
HIDDEN = {
    "openspiel/liars_dice": 300_000,
    "openspiel/goofspiel(num_cards=4, imp_info=true, points_order=descending)": 100_000,
}
HEX_MATCH = 400


def tictactoe(learner, seed):
    return when_unexploitable(self_play("selfplay/tictactoe-v0", learner, 300_000, seed))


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
    _, final, _, seconds = self_play("selfplay/leduc_poker-v0", learner, 10_000_000, seed)
    games, theirs = _nfsp(seconds, seed)
    return (
        f"exploitability {final['exploitability']:.3f} in {seconds:.0f} s; "
        f"NFSP has {theirs:.3f}, after {games:,} games in that time"
    )


def hex5(learner, seed):
    agent, *_, seconds = self_play("experiments.hex_env:Hex", learner, 100_000, seed)
    player = selfplay.player(agent, "experiments.hex_env:Hex")
    wins = wins_against_openspiel(player, "hex(board_size=5)", HEX_MATCH, 100, seed)
    return f"wins {wins:.1%} against UCT(100), after {seconds:.0f} s"


def untuned(learner, seed, budgets=UNTUNED):
    lines = []
    for env, games in budgets.items():
        _, final, _, seconds = self_play(env, learner, games, seed)
        figures = (
            final[["win", "mean_return", "nash_conv", "exploitability"]].dropna().astype(float)
        )
        lines.append(
            f"\n  {env}, {games:,} games, {seconds:.0f} s: {np.round(figures, 3).to_dict()}"
        )
    return "".join(lines)


def hidden(learner, seed):
    return untuned(learner, seed, HIDDEN)


def _alone(env, learner, steps, seed):
    """A cooperative game's return, over 500 games that no training saw."""
    briefly = {"evaluation": {"every": steps, "games": 1}}
    agent, *_, seconds = self_play(env, learner, steps, seed, unit="steps", **briefly)
    returns = selfplay.match(agent, agent, env, games=500, seed=1)["reward"]
    return f"return {returns.mean():.2f} +/- {returns.sem():.2f}, after {seconds:.0f} s"


def spread(learner, seed):
    return _alone("mpe/simple_spread-v4", learner, 300_000, seed)


def continuous(learner, seed):
    return _alone("mpe/simple_spread-v4(continuous_actions=true)", learner, 300_000, seed)


def speaker(learner, seed):
    return _alone("mpe/simple_speaker_listener-v4", learner, 200_000, seed)


def cue(learner, seed):
    """The return is the share of right answers, 12 rounds after the cue."""
    return _alone(Cue, f"{learner}(network=gru)", 50_000, seed)


def main():
    every = tictactoe, leduc, hex5, untuned, hidden, spread, continuous, speaker, cue
    parts = {part.__name__: part for part in every}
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
