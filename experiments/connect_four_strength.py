"""How often players win at Connect Four as opener against perfect play.

    pip install bitbully
    python experiments/connect_four_strength.py runs/c4/agents/ntuple/seed-0.npz --depth 4

The judge is BitBully, Markus Thill's solver. It is under the AGPL, so selfplay does not depend on
it. It picks at random among its best moves, which in a lost position are those that lose last.
"""

import random
from functools import cache
from typing import Annotated

import bitbully
import pettingzoo
import typer
from scipy.stats import binomtest

import selfplay

ENV = "selfplay/connect_four-v0"
SOLVER = bitbully.BitBully()


@cache
def best_replies(moves: tuple[int, ...]) -> list[int]:
    scores = SOLVER.score_all_moves(bitbully.Board(moves))
    return sorted(column for column, score in scores.items() if score == max(scores.values()))


def result(player: selfplay.Player, env: pettingzoo.AECEnv, judge: random.Random) -> float:
    env.reset()
    moves: tuple[int, ...] = ()
    while not env.terminations["player_0"]:
        move = judge.choice(best_replies(moves)) if len(moves) % 2 else player.act(env.last()[0])
        env.step(move)
        moves += (move,)
    return env.rewards["player_0"]


def report(label: str, spec: str | dict, games: int, seed: int) -> None:
    player, env = selfplay.player(spec, ENV, seed), pettingzoo.make("aec", ENV)
    judge = random.Random(seed)
    results = [result(player, env, judge) for _ in range(games)]
    wins, draws, losses = (results.count(reward) for reward in (1, 0, -1))
    low, high = binomtest(wins, games).proportion_ci(method="wilson")
    print(
        f"{label}: {wins} wins, {draws} draws, {losses} losses; "
        f"{wins / games:.1%} won (95% interval {low:.1%} to {high:.1%})",
        flush=True,
    )


def main(
    agent: Annotated[str, typer.Argument(help="A saved agent, or any player's spec.")],
    depth: Annotated[
        list[int] | None, typer.Option(help="Also play it under alphabeta at this depth.")
    ] = None,
    games: Annotated[int, typer.Option(min=1)] = 200,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    try:
        report("no search", agent, games, seed)
        for plies in depth or ():
            search = {"name": "alphabeta", "depth": plies, "evaluator": agent}
            report(f"depth {plies}", search, games, seed)
    except selfplay.SelfplayError as error:
        raise typer.BadParameter(str(error)) from None


if __name__ == "__main__":
    typer.run(main)
