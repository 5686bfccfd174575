"""C. Bauckhage's tournament of scripted tic-tac-toe players, each against a random one."""

import pandas as pd
from common import command_line, show

import selfplay

GAMES = 1001
RESULTS = ["win", "draw", "loss"]
# His label, our player, and his percentages of wins, draws and losses.
PUBLISHED = [
    ("random", "random", (44.9, 12.7, 42.5)),
    ("defensive", "defensive", (60.9, 31.4, 7.7)),
    ("offensive", "offensive", (68.0, 7.3, 24.7)),
    ("better heuristic", "tactical", (80.5, 14.9, 4.6)),
    ("good heuristic", "open_lines", (70.0, 17.7, 12.3)),
    ("learned weights", "weighted", (71.5, 8.6, 19.9)),
    ("stupid weights", "weighted(weights=[1,2,3,4,5,6,7,8,9])", (58.9, 3.6, 37.5)),
]


def tournaments(spec: str, seeds: int) -> pd.DataFrame:
    """A row of percentages for each seed's games, with the opener alternating."""
    player = selfplay.player(spec)
    results = [
        selfplay.match(player, "random", games=GAMES, seed=s)["result"] for s in range(seeds)
    ]
    return pd.DataFrame({name: [100 * (r == name).mean() for r in results] for name in RESULTS})


def slashed(percentages: pd.Series) -> str:
    return " / ".join(f"{percentage:4.1f}" for percentage in percentages)


def main() -> None:
    seeds, rows = command_line(__doc__).parse_args().seeds, []
    for label, spec, figures in PUBLISHED:
        published, sampled = pd.Series(figures, RESULTS), tournaments(spec, seeds)
        result = selfplay.evaluate(spec)
        exact = 100 * pd.Series([result.win, result.draw, result.loss], RESULTS)
        gap = ((published - exact).abs() / sampled.std()).max()
        rows.append(
            {
                "his label": label,
                "published": slashed(published),
                "measured": slashed(sampled.mean()),
                "exact": slashed(exact),
                "gap": f"{gap:.1f} sd",
                "our player": spec,
            }
        )
    show(
        f"Win / draw / loss % against random; measured over {seeds} seeds of {GAMES:,} games", rows
    )
    print(
        "\ngap: the published figure furthest from the exact one, in standard deviations of a seed"
    )


if __name__ == "__main__":
    main()
