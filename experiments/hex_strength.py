"""How often an n-tuple agent beats UCT at Hex, and the processor time that it took to train.

python -m experiments.hex_strength
python -m experiments.hex_strength --env "my_rules:Hex(n=5)"
"""

from typing import Annotated

import typer
from scipy.stats import binomtest

import selfplay
from experiments.common import self_play

LEARNER = "td(value=ntuple)"
JUDGE = "uct(simulations=1000)"


def main(
    env: str = "selfplay/hex-v0(size=5)",
    games: Annotated[int, typer.Option(min=1, help="Of training, for each seed.")] = 50_000,
    seeds: Annotated[int, typer.Option(min=1)] = 3,
    matches: Annotated[int, typer.Option(min=2, help="Against UCT, half in each seat.")] = 200,
) -> None:
    self_play(env, LEARNER, 1)  # compiling is not timed
    for seed in range(seeds):
        agent, *_, seconds = self_play(env, LEARNER, games, seed, evaluation={"every": games})
        played = selfplay.match(agent, JUDGE, env, matches, seed)
        wins = played["result"] == "win"
        low, high = binomtest(int(wins.sum()), matches).proportion_ci(method="wilson")
        by_seat = " and ".join(f"{share:.0%}" for share in wins.groupby(played["seat"]).mean())
        print(
            f"seed {seed}: {seconds:.1f} s; {wins.mean():.1%} won "
            f"(95% interval {low:.1%} to {high:.1%}), by seat {by_seat}",
            flush=True,
        )


if __name__ == "__main__":
    typer.run(main)
