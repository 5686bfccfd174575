"""Three learners on the ladder, at equal processor time: python -m experiments.which_learner ENV"""

from typing import Annotated

import torch
import typer

import selfplay
from experiments.common import self_play

LEARNERS = ("td(value=ntuple, trace_decay=0.7)", "mmd", "alphazero")
PILOT_GAMES, PILOT_SEED = 2000, 1000


def trained(env: str, learner: str, games: int, seed: int) -> tuple[selfplay.Player, float]:
    evaluation = {"every": games, "games": 20}
    result = self_play(env, learner, games, seed, evaluation=evaluation, cross_play=False)
    return result.agent, result.seconds


def games_in(seconds: float, env: str, learner: str) -> int:
    """A longer run is quicker for each game, so a pilot comes near the length of the real one."""
    trained(env, learner, 1, PILOT_SEED)  # compiling is not timed
    games, spent = PILOT_GAMES, 0.0
    while spent < 0.7 * seconds:
        _, spent = trained(env, learner, games, PILOT_SEED)
        games = round(games * seconds / spent)
    return games


def main(
    env: str,
    seconds: Annotated[float, typer.Option(min=5, help="Of training, for each seed.")] = 30,
    seeds: Annotated[int, typer.Option(min=1)] = 3,
    games: Annotated[int, typer.Option(min=2, help="Against each rung.")] = 60,
    only: Annotated[str | None, typer.Option(help="One learner, in place of the three.")] = None,
) -> None:
    torch.set_num_threads(1)
    players = {}
    for learner in [only] if only else LEARNERS:
        budget = games_in(seconds, env, learner)
        for seed in range(seeds):
            agent, spent = trained(env, learner, budget, seed)
            print(f"{learner}, seed {seed}: {budget:,} games in {spent:.0f} s", flush=True)
            players[f"{learner}, seed {seed}"] = agent
            if learner == "alphazero":
                searching = {"name": "mcts", "evaluator": agent, "simulations": 32}
                players[f"{learner} with mcts, seed {seed}"] = searching
    print(selfplay.ladder(players, env, games)[["player", "elo"]].round().to_string(index=False))


if __name__ == "__main__":
    typer.run(main)
