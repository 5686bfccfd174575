"""`selfplay evaluate`."""

from math import isnan
from typing import TYPE_CHECKING, Annotated, Any

import typer

from selfplay.cli.arguments import (
    PLAYER_HELP,
    Env,
    Format,
    Learner,
    Seed,
    TableFormat,
    with_game_options,
)
from selfplay.cli.output import beside_intervals, print_table, print_text

if TYPE_CHECKING:
    import pandas as pd

    from selfplay.api.evaluating import Evaluation
    from selfplay.games.game import Game


def _for_reading(result: "Evaluation", game: "Game") -> "pd.DataFrame":
    """Unlike sides get no total, since it would be the mean of unlike figures."""
    import pandas as pd

    place = "seat" if game.sides.is_cooperative else "side"
    table = result.table.astype({place: str})
    if game.sides.are_alike:
        several = table["opponent"][table["opponent"].duplicated() & ~table["exact"]]
        totals = result.totals[result.totals["opponent"].isin(several)].assign(**{place: "total"})
        by_opponent = pd.concat([table, totals]).groupby("opponent", sort=False)
        table = pd.concat([rows for _, rows in by_opponent], ignore_index=True)
    figures = beside_intervals(table, ["win", "draw", "loss", "mean_return"])
    return table[["opponent", place]].join(figures).assign(exact=table["exact"])


def _against_random(result: "Evaluation", game: "Game") -> str:
    from selfplay.evaluation.metrics import on_side

    figures = f"wins {result.win:.2%}, draws {result.draw:.2%}, loses {result.loss:.2%}"
    if game.sides.is_cooperative or (game.has_stakes and game.sides.are_alike):
        figures = f"a mean return of {result.mean_return:+.4f}"
    elif not game.sides.are_alike:
        rows = result.table[result.table["opponent"] == "random"]
        by_side = (f"{row.mean_return:+.4f} {on_side(str(row.side))}" for row in rows.itertuples())
        figures = f"a mean return of {', and '.join(by_side)}"
    how = "exact" if result.exact else "sampled, not exact"
    return f"{'With' if game.sides.is_cooperative else 'Against'} random: {figures} ({how})."


def _headlines(result: "Evaluation", game: "Game") -> list[str]:
    """The most telling figure first."""
    against = _against_random(result, game)
    nash_conv = [] if isnan(result.nash_conv) else [f"NashConv: {result.nash_conv:.6f}."]
    if game.seats == 1:
        return [f"It earns a mean return of {result.self_play:+.4f}."]
    if game.sides.is_cooperative:
        return [f"With itself: a mean return of {result.self_play:+.4f}.", against, *nash_conv]
    if not isnan(result.exploitability):
        exploitability = f"Exploitability: {result.exploitability:.6f}."
        return [exploitability, against] if game.has_stakes else [against, exploitability]
    if nash_conv:  # which adds up every side, whether the player has learned it or not
        has_every_side = (result.table["opponent"] == "random").sum() == len(game.sides)
        return [*nash_conv, against] if has_every_side else [against]
    if "exploiter" in set(result.table["opponent"]):
        return [against]
    return [
        against,
        f"{'Exploitability' if len(game.sides) == 2 else 'NashConv'} is unknown: it needs a game "
        "that can be enumerated, and a player that gives its probabilities. "
        "--opponent exploiter trains one that gives a lower bound.",
    ]


def _exploiter_findings(result: "Evaluation") -> list[str]:
    name, bound = "exploitability", result.exploitability_lower_bound
    if isnan(bound):
        name, bound = "NashConv", result.nash_conv_lower_bound
    if isnan(bound):
        return []
    if bound == 0:
        return ["The exploiter found no weakness, which does not show that there is none."]
    return [f"By the exploiter, its {name} is at least {bound:.4f}; it may be far higher."]


def _verdict(result: "Evaluation", game: "Game") -> str:
    from selfplay.report.warnings import CEILING, MOSTLY, NETWORK

    lines = _headlines(result, game) + _exploiter_findings(result)
    if result.win >= CEILING and set(result.table["opponent"]) == {"random"}:
        lines.append("It is at the ceiling against random, which says little of its strength.")
    if (share := result.table["cut_short"].max()) > 0:
        lines.append(
            f"Up to {share:.0%} of its games with one opponent were cut short before their end, "
            "and go by the returns so far; raise --max-moves, or the environment's own limit."
        )
    if (result.table["samples"] == 1).any():
        lines.append("Where one game was repeated every time, it counts as a single sample.")
    if result.unseen > 0:
        advice = f"; try {NETWORK}" if result.unseen > MOSTLY else ""
        lines.append(
            f"{result.unseen:.1%} of its moves were in unseen states, which it never met in "
            f"training{advice}."
        )
    return "\n".join(lines)


@with_game_options
def command(
    player: Annotated[str, typer.Argument(help=PLAYER_HELP)],
    env: Env = None,
    opponent: Annotated[
        list[str] | None,
        typer.Option(help="A further opponent; may be repeated. 'exploiter(games=N)' trains one."),
    ] = None,
    games: Annotated[int, typer.Option(help="Games against each, where not exact.")] = 1000,
    seed: Seed = 0,
    learner: Learner = None,
    form: Format = TableFormat.table,
    **options: Any,
) -> None:
    """Say how good a player is, and draw a shortest game that it loses."""
    import selfplay
    from selfplay.cli.drawing import draw_loss

    result = selfplay.evaluate(
        player, env, opponents=opponent or (), games=games, seed=seed, **options
    )
    game = result.game
    print_table(_for_reading(result, game) if form is TableFormat.table else result.table, form)
    print_text("\n" + _verdict(result, game), form)
    # With cards, or against several, even a perfect player loses some games.
    avoidable = game.seats == 2 and not game.has_stakes
    if form is TableFormat.table and avoidable and result.shortest_loss:
        print_text("\n" + draw_loss(game, *result.shortest_loss))
