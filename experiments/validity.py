"""Do cross-play and the probe rank agents as exact exploitability does?

Agents are trained and judged with exact evaluation turned off, and then solved.
Run it with: python experiments/validity.py
"""

import tempfile

import pandas as pd

import selfplay

NOT_EXACT = {"limits": {"states": 1}}
SEEDS = 4
REPEATS = 40
PROBE_GAMES = 20_000  # to judge the exploiter by
CURRICULA = {"random": "random", "self": "self", "pool": ["self", "past"]}
GAMES = {
    "selfplay/tictactoe-v0": ("q", (1000, 5000, 25_000, 125_000)),
    "selfplay/leduc_poker-v0": ("q(alpha=0.05)", (2000, 10_000, 50_000, 250_000)),
}
NETWORK = "exploiter(learner=mmd(deterministic=true), games=30_000)"


def judged(env: str, folder: str) -> pd.DataFrame:
    learner, budgets = GAMES[env]
    agents = {
        f"{name}_{games}": {"learner": learner, "games": games, "opponents": opponents}
        for name, opponents in CURRICULA.items()
        for games in budgets
    }
    league = {"env": env, "seeds": SEEDS, "cross_play": 4000, "agents": agents, **NOT_EXACT}
    final = (run := selfplay.run_league(league, folder, 1, progress=False, report=False)).final
    rows = []
    for agent, seed in zip(final["agent"], final["seed"], strict=True):
        player = run.agent(agent, seed)
        row = {"exact": selfplay.evaluate(player, env).exploitability}
        probes = {"probe": "exploiter"} | ({} if seed else {"network": NETWORK})
        for name, probe in probes.items():
            result = selfplay.evaluate(
                player, env, opponents=[probe], games=PROBE_GAMES, seed=seed, **NOT_EXACT
            )
            row[name] = result.exploitability_lower_bound
        rows.append(row)
    return final[["agent", "cross_play", "mean_return"]].join(pd.DataFrame(rows))


def describe(table: pd.DataFrame) -> None:
    print(table.drop(columns="network").groupby("agent").mean().sort_values("exact").round(3))
    weakness = table.assign(cross_play=-table["cross_play"], mean_return=-table["mean_return"])
    for name in ("mean_return", "cross_play", "probe", "network"):
        means = weakness.dropna(subset=name).groupby("agent").mean()
        agreement = means[name].corr(means["exact"], "spearman")
        print(f"{name}: its rank correlation with the exact figure is {agreement:.2f}")
    for name in ("probe", "network"):
        rows = table.dropna(subset=name)
        shares = (rows[name] / rows["exact"])[rows["exact"] > 0]
        print(
            f"{name}: a median {shares.median():.0%} of the exact figure, and at least "
            f"{shares.min():.0%}; above it for {sum(rows[name] > rows['exact'])} of {len(rows)}",
            flush=True,
        )


def overshoots(env: str) -> None:
    """The bound is most at risk on few games, against a player that is easy to exploit in full."""
    exact = selfplay.evaluate("random", env).exploitability
    results = (
        selfplay.evaluate("random", env, opponents=["exploiter"], seed=seed, **NOT_EXACT)
        for seed in range(REPEATS)
    )
    bounds = pd.Series([result.exploitability_lower_bound for result in results])
    print(
        f"random, exactly {exact:.3f}: the default probe gives {bounds.min():.3f} to "
        f"{bounds.max():.3f}, and is above it for {sum(bounds > exact)} of {REPEATS} seeds"
    )


if __name__ == "__main__":
    for env in GAMES:
        print(env)
        with tempfile.TemporaryDirectory() as folder:
            describe(judged(env, folder))
        overshoots(env)
