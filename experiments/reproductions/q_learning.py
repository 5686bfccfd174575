"""The five experiments of Govind G Nair's "Solving Tic-Tac-Toe with Reinforcement Learning"."""

from pathlib import Path
from typing import Any

import pandas as pd
from common import command_line, count, show, spread, trained

import selfplay
from selfplay.api import records

X, O = 0, 1  # noqa: E741
SETTINGS = {"name": "q", "alpha": 0.5, "epsilon": 0.05, "epsilon_decay": 0.99, "initial": [0, 1]}
REWARDS = {
    "goal_reward": {"reward_win": 1, "reward_draw": 0, "reward_loss": -1},
    "action_penalty": {"reward_win": 0, "reward_draw": -1, "reward_loss": -10, "reward_move": -1},
}
# Each experiment's X and O.
PAIRINGS = [
    ("random", "random"),
    ("X", "random"),
    ("random", "O"),
    ("X", "O"),
    ("fresh_X", "O"),
]


def league(rewards: str, seeds: int) -> dict[str, Any]:
    def agent(seat: int, gamma: float, games: int, opponent: str) -> dict[str, Any]:
        learner = SETTINGS | REWARDS[rewards] | {"gamma": gamma}
        return {"learner": learner, "seat": seat, "games": games, "opponents": opponent}

    agents = {
        "X": agent(X, 0.9, 5_000, "random"),
        "O": agent(O, 0.5, 20_000, "random"),
        "fresh_X": agent(X, 0.9, 1_000, "O"),
    }
    return {"seeds": seeds, "evaluation": {"every": 20_000}, "agents": agents}


def player(run: selfplay.Run, name: str, seed: int) -> selfplay.Player | str:
    return name if name == "random" else run.agent(name, seed)


def results(run: selfplay.Run, x: str, o: str, seeds: int) -> pd.DataFrame:
    """X's exact chances of a win, a draw and a loss, for each seed."""
    rows = []
    for seed in range(seeds):
        table = selfplay.evaluate(player(run, x, seed), opponents=[player(run, o, seed)]).table
        rows.append(table[(table["seat"] == X) & (table["opponent"] != "best_response")].iloc[-1])
    return pd.DataFrame(rows)


def measure(run: selfplay.Run, seeds: int) -> list[str]:
    chance, x, o, both, fresh = (results(run, *pairing, seeds) for pairing in PAIRINGS)
    return [
        f"X wins {chance['win'].mean():.1%}",
        f"X wins {spread(x['win'])}",
        f"O wins {spread(o['loss'])}",
        f"all draws in {count(both['draw'] == 1)}",
        f"X always wins in {count(fresh['win'] == 1)}",
    ]


def save_plots(run: selfplay.Run, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for number, pairing in enumerate(PAIRINGS, 1):
        x, o = (player(run, name, seed=0) for name in pairing)
        games = selfplay.match(x, o, seat=X, keep_moves=True)
        records.plot(games, size=100).savefig(folder / f"experiment-{number}.png")


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--rewards", choices=REWARDS, help="one scheme (default: each in turn)")
    parser.add_argument("--plots", type=Path, help="a folder for seed 0's sets, moves and lines")
    given = parser.parse_args()
    rows = [
        {"experiment": "random X, random O", "published": "X wins about 60%"},
        {"experiment": "X trained 5,000 games", "published": "X wins easily"},
        {"experiment": "O trained 20,000 games", "published": "O wins 85%"},
        {"experiment": "trained X, trained O", "published": "all draws"},
        {"experiment": "fresh X, frozen O", "published": "X wins 100%"},
    ]
    for rewards in [given.rewards] if given.rewards else REWARDS:
        with trained(league(rewards, given.seeds)) as run:
            for row, figure in zip(rows, measure(run, given.seeds), strict=True):
                row[f"measured, {rewards}"] = figure
            if given.plots:
                save_plots(run, given.plots / rewards)
    show(f"Exact results of the greedy policies, over {given.seeds} seeds", rows)


if __name__ == "__main__":
    main()
