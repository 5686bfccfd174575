"""The three curricula of Lorenzo Tozzi and partner's tic-tac-toe project."""

from common import command_line, count, show, spread, trained

GAMES = 400_000
OPPONENTS = {
    "rl_base": "random",
    "rl_RL_trained": "rival",
    "the_ROCK": ["random", {"name": "rl_RL_trained", "learning": True}],
    "the_ROCK_frozen": ["random", "rl_RL_trained"],  # not in the original
}
PUBLISHED = {  # one run each
    "rl_base": {"win": "92.9%", "loss": "1.4%"},
    "rl_RL_trained": {"win": "89.4%", "loss": "1.15%"},
    "the_ROCK": {"win": "93.0%", "loss": "0.5%"},
}


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--jobs", type=int, help="processes (default: one a core)")
    given = parser.parse_args()
    seeds = given.seeds
    agents = {
        name: {"learner": "afterstate", "games": GAMES, "opponents": opponents}
        for name, opponents in OPPONENTS.items()
    }
    league = {"seeds": seeds, "evaluation": {"every": GAMES}, "agents": agents}
    with trained(league, given.jobs) as run:
        finals = {name: run.final[run.final["agent"] == name].set_index("seed") for name in agents}
    rows = [
        {
            "agent": name,
            "published win": PUBLISHED.get(name, {}).get("win", ""),
            "measured win": spread(final["win"]),
            "published loss": PUBLISHED.get(name, {}).get("loss", ""),
            "measured loss": spread(final["loss"], decimals=2),
            "exploitability": f"{final['exploitability'].mean():.2f}",
            "unbeatable": count(final["exploitability"] < 1e-9),
        }
        for name, final in finals.items()
    ]
    show(f"Exact results against random after {GAMES:,} games, over {seeds} seeds", rows)
    rock, others = finals["the_ROCK"], [finals["rl_base"], finals["rl_RL_trained"]]
    most_wins = (rock["win"] > others[0]["win"]) & (rock["win"] > others[1]["win"])
    fewest_losses = (rock["loss"] < others[0]["loss"]) & (rock["loss"] < others[1]["loss"])
    print(f"\nOf the original three, the_ROCK wins most in {count(most_wins)}", end=" ")
    print(f"and loses least in {count(fewest_losses)}.")


if __name__ == "__main__":
    main()
