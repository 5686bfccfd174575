"""TD(0) in the four modes of jeffxtang/RLTicTacToe: random or best moves, learning or not."""

from typing import Any

import pandas as pd
from common import command_line, show, spread, trained

GAMES, BLOCK = 1000, 100
VALUES = {"initial": 0.5, "reward_win": 1, "reward_draw": 0.5, "reward_loss": 0}
# For each mode: best moves, learning, the first game counted, and X's published wins.
MODES = {
    "random_moves": (False, False, 1, "about 59%"),
    "random_learning": (False, True, 1, "about 59%"),
    "best_moves": (True, False, 1, "68.3%"),
    "best_learning": (True, True, 101, "94.4%"),
}


def agent(best_moves: bool, learning: bool) -> dict[str, Any]:
    return {
        "learner": {"name": "td", "alpha": 0.1 * learning, "epsilon": 1 - best_moves, **VALUES},
        "seat": 0,
        "games": GAMES,
        # The original never changes O's values, so O's best move is a win, or else any move.
        "opponents": "offensive" if best_moves else "random",
    }


def main() -> None:
    seeds = command_line(__doc__).parse_args().seeds
    agents = {name: agent(*mode[:2]) for name, mode in MODES.items()}
    with trained({"seeds": seeds, "evaluation": {"every": BLOCK}, "agents": agents}) as run:
        wins = run.training.pivot_table("wins", ["agent", "games"], "seed", "sum") / BLOCK
    rows, blocks = [], []
    for name, (_, _, first, published) in MODES.items():
        by_block: pd.DataFrame = wins.loc[name]
        measured = spread(by_block.loc[first:].mean())
        rows.append(
            {
                "mode": name,
                "games": f"{first} to {GAMES}",
                "published": published,
                "measured": measured,
            }
        )
        means = by_block.mean(axis="columns")
        blocks.append({"mode": name} | {str(end): f"{mean:.0%}" for end, mean in means.items()})
    show(f"X's wins while it trains, over {seeds} seeds", rows)
    show(f"\nMean wins in the block of {BLOCK} that ends at each game", blocks)


if __name__ == "__main__":
    main()
