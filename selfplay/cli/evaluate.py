"""`selfplay evaluate`."""

from typing import TYPE_CHECKING, Annotated

import typer

from selfplay.cli.arguments import (
    PLAYER_HELP,
    Env,
    Format,
    Limit,
    Mapped,
    Mask,
    MaxMoves,
    Rewards,
    Seed,
    TableFormat,
    game_options,
)
from selfplay.cli.output import print_table, print_text

if TYPE_CHECKING:
    import pandas as pd

    from selfplay.api.evaluating import Evaluation


def _for_reading(table: "pd.DataFrame") -> "pd.DataFrame":
    """Each interval beside its figure."""
    shown = table[["opponent", "seat"]].copy()
    for measure in ("win", "draw", "loss", "mean_return"):
        shown[measure] = [
            f"{value:z.4f}" + ("" if low != low else f" ({low:z.3f} to {high:z.3f})")
            for value, low, high in table[[measure, f"{measure}_low", f"{measure}_high"]].to_numpy()
        ]
    return shown.assign(exact=table["exact"])


def _verdict(result: "Evaluation", has_stakes: bool) -> str:
    shares = f"wins {result.win:.2%}, draws {result.draw:.2%}, loses {result.loss:.2%}"
    against = f"a mean return of {result.mean_return:+.4f}" if has_stakes else shares
    lines = [f"Against random: {against} ({'exact' if result.exact else 'sampled, not exact'})."]
    if result.exploitability == result.exploitability:
        lines.insert(0 if has_stakes else 1, f"Exploitability: {result.exploitability:.6f}.")
    else:
        lines.append(
            "Exploitability is unknown: it needs a constant-sum game that can be enumerated, "
            "and a player that gives its probabilities."
        )
    if (result.table["samples"] == 1).any():
        lines.append("Where one game was repeated every time, it counts as a single sample.")
    if result.unseen > 0:
        lines.append(
            f"{result.unseen:.1%} of its moves were in states that it never met in training."
        )
    return "\n".join(lines)


def command(
    player: Annotated[str, typer.Argument(help=PLAYER_HELP)],
    env: Env = None,
    opponent: Annotated[
        list[str] | None, typer.Option(help="A further opponent; may be repeated.")
    ] = None,
    games: Annotated[int, typer.Option(help="Games against each, where not exact.")] = 1000,
    seed: Seed = 0,
    mapped: Mapped = False,
    max_moves: MaxMoves = None,
    rewards: Rewards = None,
    mask: Mask = None,
    limit: Limit = None,
    form: Format = TableFormat.table,
) -> None:
    """Say how good a player is, and draw a shortest game that it loses."""
    import selfplay
    from selfplay.cli.drawing import draw_loss

    own = selfplay.player(player, env, **game_options(mapped, max_moves, limit, rewards, mask))
    result = selfplay.evaluate(own, opponents=opponent or (), games=games, seed=seed)
    print_table(_for_reading(result.table) if form is TableFormat.table else result.table, form)
    has_stakes = own.game.has_stakes
    print_text("\n" + _verdict(result, has_stakes), form)
    # With cards, even a perfect player loses some games.
    if form is TableFormat.table and not has_stakes and result.shortest_loss:
        print_text("\n" + draw_loss(own.game, *result.shortest_loss))
