"""What several experiments and benchmarks do: train one agent, and judge it."""

import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

import selfplay


class Trained(NamedTuple):
    agent: selfplay.Player
    final: pd.Series
    evaluation: pd.DataFrame
    seconds: float  # of the processor, for all of `run_league` but the report


def train(league: dict[str, Any], seed: int = 0, keep: Path | None = None) -> Trained:
    """The league's one agent, in this process unless it has `workers`. `keep` is a run's folder."""
    with tempfile.TemporaryDirectory() as scratch:
        out, began = keep or scratch, time.process_time()
        alone = {"seeds": [seed], "workers": league.get("workers", 1)}
        run = selfplay.run_league(league, out, 1, progress=False, report=False, **alone)
        seconds, final = time.process_time() - began, run.final.iloc[0]
        return Trained(run.agent(final["agent"]), final, run.evaluation, seconds)


def self_play(
    env: Any,
    learner: str,
    budget: float,
    seed: int = 0,
    keep: Path | None = None,
    unit: str = "games",
    **settings: Any,
) -> Trained:
    agent = {"learner": learner, unit: budget, "opponents": "self"}
    return train({"env": env, "agents": {"agent": agent}, **settings}, seed, keep)


def when_unexploitable(trained: Trained) -> str:
    log = trained.evaluation
    curve = log[log["opponent"] == "best_response"].groupby("games")["exploitability"].mean()
    safe = curve.index[curve.index > curve.index[curve > 0].max()]
    found = f"0 from game {safe[0]:,} on" if len(safe) else f"{curve.iloc[-1]:.2f} at the end"
    return f"exploitability {found}, in {trained.seconds:.0f} s"


def wins_against_openspiel(
    player: selfplay.Player,
    name: str,
    games: int,
    simulations: int,
    seed: int,
    solves: bool = False,
) -> float:
    """The share won against its UCT, seats alternating. Its rules and ours must agree."""
    import pyspiel

    game, env, wins = pyspiel.load_game(name), player.game.env, 0
    playouts = pyspiel.RandomRolloutEvaluator(n_rollouts=1, seed=seed)
    bot = pyspiel.MCTSBot(game, playouts, 2**0.5, simulations, 1000, solves, seed, False)
    for number in range(games):
        state, own = game.new_initial_state(), number % 2
        env.reset()
        while not state.is_terminal():
            is_ours = state.current_player() == own
            action = player.act(env.last()[0], seat=own, env=env) if is_ours else bot.step(state)
            state.apply_action(action)
            env.step(action)
        assert [env.rewards[name] for name in env.possible_agents] == state.returns()
        wins += state.returns()[own] > 0
    return wins / games
