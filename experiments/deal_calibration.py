"""How often the 95% intervals of a match, which are over deals, hold the exact figure.

Run it with: python experiments/deal_calibration.py
"""

import pandas as pd

import selfplay
from selfplay.api import records

MATCHES = 500
GAMES = ("selfplay/kuhn_poker-v0", "selfplay/leduc_poker-v0")


def trials(env: str, games: int) -> pd.DataFrame:
    a, b = (selfplay.player(f"cfr_plus(iterations={n})", env) for n in (100, 10))
    exact, rows = selfplay.evaluate(a, opponents=[b]).totals.iloc[1], []
    for seed in range(MATCHES):
        played = selfplay.match(a, b, games=games, seed=seed)
        total, unpaired = (
            records.totals(each).iloc[-1] for each in (played, played.drop(columns="deal"))
        )
        row = {
            f"{name} covered": total[f"{name}_low"] <= exact[name] <= total[f"{name}_high"]
            for name in ("mean_return", "win")
        }
        paired_margin, margin = (
            each["mean_return_high"] - each["mean_return"] for each in (total, unpaired)
        )
        rows.append({"env": env, "games": games, **row, "relative width": paired_margin / margin})
    return pd.DataFrame(rows)


if __name__ == "__main__":
    found = pd.concat(trials(env, games) for env in GAMES for games in (40, 1000))
    print(f"Means over {MATCHES} matches:")
    print(found.groupby(["env", "games"]).mean().round(3))
