"""A sitting in the terminal."""

import io
import re
import sys

import numpy as np
import pandas as pd
from rich.console import Console
from rich.text import Text

from selfplay.cli.arguments import TableFormat
from selfplay.cli.output import print_table, print_text
from selfplay.errors import GameError
from selfplay.play.grid import EMPTY
from selfplay.play.sitting import Sitting
from selfplay.terminal import printable

_SEAT_STYLES = ("bold blue", "bold red", "bold green", "bold magenta")
_STONES = "XO@#%&"
_MOST_LISTED, _MOST_RATED = 12, 20


def play_in_terminal(sitting: Sitting) -> None:
    """Until its games are over, or the person leaves."""
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="replace")
    print_text(f"You face {sitting.opponents} at {sitting.game.name}.\n{_help(sitting)}")
    if sitting.scenery.caution:
        print_text(sitting.scenery.caution)
    try:
        while sitting.can_deal:
            _show_game(sitting)
    except (EOFError, KeyboardInterrupt):
        print(f"\nFinal score: {_score(sitting)}")


def _help(sitting: Sitting) -> str:
    undo = "u to undo, " if sitting.scenery.hides_nothing else ""
    return f"Enter a move, ? for your opponent's view of your moves, {undo}or q to quit."


def _score(sitting: Sitting) -> str:
    return ", ".join(map(" ".join, sitting.score)) + "."


def _show_game(sitting: Sitting) -> None:
    sitting.deal()
    names, told = sitting.scenery.seat_names, 0
    print_text(f"\nGame {sitting.number}. You are {names[sitting.seat]}.")
    while True:
        for seat, action in sitting.moves[told:]:
            if seat != sitting.seat:
                print_text(f"{names[seat]} plays {sitting.action_name(seat, action)}.")
        told = len(sitting.moves)
        _draw(sitting)
        if sitting.outcome:
            break
        _take_turn(sitting)
    print(f"{sitting.verdict} Score: {_score(sitting)}")


def _numbered_board(sitting: Sitting, owners: np.ndarray) -> str:
    """Each legal action stands in its cell, or below its column."""
    grid, legal = sitting.scenery.grid, _labels(sitting)
    assert grid
    marks = ["." if owner == EMPTY else _STONES[owner % len(_STONES)] for owner in owners]
    first = len(marks) if grid.falls else 0
    marks += [""] * grid.shape[1] if grid.falls else []
    for action, name in legal.items():
        if first + action < len(marks):
            marks[first + action] = name
    width = max(map(len, marks))
    rows = np.reshape(marks, (-1, grid.shape[1]))
    lines = [" ".join(mark.rjust(width) for mark in row).rstrip() for row in rows]
    if grid.has_owners:
        lines.append(f"Your stones are {_STONES[sitting.seat % len(_STONES)]}.")
    return "\n".join(lines)


def _draw(sitting: Sitting) -> None:
    text, _, owners = sitting.scene()
    names_moves = text and set(_labels(sitting).values()) <= set(re.findall(r"\w+", text))
    if owners is not None and not names_moves:
        text = f"{text}\n\n{_numbered_board(sitting, owners)}".lstrip("\n")
    board = Text(printable(text))
    for name, style in zip(sitting.scenery.seat_names, _SEAT_STYLES, strict=False):
        board.highlight_words([name], style)
    Console(soft_wrap=True).print(Text("\n") + board + Text("\n"))


def _as_entry(text: str) -> str:
    """Case, spacing, commas and brackets make no difference."""
    return " ".join(re.split(r"[\s,:(){}\[\]]+", text.lower())).strip()


def _labels(sitting: Sitting) -> dict[int, str]:
    """What to type for each legal action: its name or, if two would be typed alike, its number."""
    names = sitting.choices
    are_distinct = len(set(map(_as_entry, names.values()))) == len(names)
    return names if are_distinct else {action: str(action) for action in names}


def _offer(sitting: Sitting) -> str:
    choices, grid = _labels(sitting), sitting.scenery.grid
    if grid is None or len(choices) <= _MOST_LISTED:
        return ", ".join(choices.values())
    others = [name for action, name in choices.items() if action >= np.prod(grid.shape)]
    return ", ".join(["one on the board", *others])


def _take_turn(sitting: Sitting) -> None:
    actions = {_as_entry(name): action for action, name in _labels(sitting).items()}
    if not any(entry.lstrip("-").isdecimal() for entry in actions):
        actions |= {str(action): action for action in sitting.choices}
    prompt = printable(f"Your move ({_offer(sitting)}): ")
    while (entry := _as_entry(input(prompt))) not in actions:
        if entry in ("q", "quit", "exit"):
            raise EOFError
        if entry in ("?", "values"):
            _advise(sitting)
        elif entry in ("u", "undo"):
            try:
                return sitting.undo()
            except GameError as error:
                print_text(f"{str(error).capitalize()}.")
        else:
            print(f"That is not a legal move.\n{_help(sitting)}")
    return sitting.play(actions[entry])


def _advise(sitting: Sitting) -> None:
    opinion = sitting.opinion()
    print(opinion.remark)
    if opinion.ratings:
        table = pd.DataFrame(opinion.ratings[:_MOST_RATED]).astype({"value": float})
        shown = table.drop(columns="action").rename(columns={"name": "move"})
        print_table(shown.dropna(axis="columns", how="all"), TableFormat.table)
    if opinion.value is not None:
        print(f"It values the position at {opinion.value:+z.3f} for the seat to move.")
