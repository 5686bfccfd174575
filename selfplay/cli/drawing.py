"""Draws a game as a strip of boards."""

import shutil
from itertools import zip_longest

from selfplay.games.game import Game
from selfplay_envs.model import CHANCE

_GAP = "   "


def _side_by_side(panels: list[list[str]]) -> str:
    width = max((len(line) for panel in panels for line in panel), default=0)
    across = max(1, shutil.get_terminal_size().columns // (width + len(_GAP)))
    strips = (panels[start : start + across] for start in range(0, len(panels), across))
    return "\n\n".join(
        "\n".join(
            _GAP.join(line.ljust(width) for line in row).rstrip()
            for row in zip_longest(*strip, fillvalue="")
        )
        for strip in strips
    )


def draw_loss(game: Game, seat: int, actions: list[int]) -> str:
    if game.display is None:
        return f"A shortest game that it loses, in seat {seat}, has the actions {actions}."
    display, position = game.display, game.model.position()
    panels, moves = [], list[tuple[int, int]]()
    for action in actions:
        mover, name = position.mover, display.move_name(position, action)
        moves.append((mover, action))
        game.model.play(position, position.legal.tolist().index(action))
        if mover == CHANCE and not name:
            continue
        count, position.count = position.count, 0  # with no legal actions, empty cells are plain
        heading = f"{'chance' if mover == CHANCE else display.seat_names[mover]}: {name}"
        panels.append([heading, *display.text(position, seat, moves).splitlines()])
        position.count = count
    return (
        f"A shortest game that it loses, as {display.seat_names[seat]}:\n\n{_side_by_side(panels)}"
    )
