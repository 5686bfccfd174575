"""A session as the JSON that the page draws. It holds nothing that the person may not know."""

import base64
import io
from typing import Any

import numpy as np
from PIL import Image

from selfplay.play.session import Session
from selfplay_envs.drawing import Drawing, Frame, actions_on
from selfplay_envs.layout import Layout, colour_of

_MOST_FIXED_BUTTONS = 12


def view_of(session: Session, with_advice: bool) -> dict[str, Any]:
    frame, names = session.frame(), session.seat_names
    advice = session.advice() if with_advice else None
    return {
        "game": session.game.name,
        "number": session.number,
        "version": session.version,
        "seat": session.seat,
        "seats": [
            {"name": name, "colour": colour_of(seat, names)} for seat, name in enumerate(names)
        ],
        "company": session.company,
        "note": session.note,
        "frame": _frame(frame, session),
        "choices": list(session.choices.items()),
        "buttons": _buttons(frame, session),
        "waits_for": session.waits_for if session.is_waiting else None,
        "moves": [move._asdict() for move in session.moves],
        "verdict": session.verdict,
        "score": session.score.figures,
        "offers_undo": session.offers_undo,
        "can_undo": session.can_undo,
        "can_start": session.can_start,
        "advice": advice
        and advice._asdict() | {"ratings": [rating._asdict() for rating in advice.ratings]},
    }


def _frame(frame: Frame | None, session: Session) -> dict[str, Any] | None:
    if isinstance(frame, np.ndarray):
        Image.fromarray(frame).save(png := io.BytesIO(), "PNG", compress_level=1)
        return {"picture": "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()}
    if isinstance(frame, Drawing):
        return {"board": _board(frame, session) if frame.grids else None, "caption": frame.text}
    return None if frame is None else {"text": frame}


def _board(drawing: Drawing, session: Session) -> dict[str, Any]:
    layout, cells = Layout(drawing, session.seat_names), []
    labelled = {id(grid): set(grid.labelled_cells().values()) for grid in drawing.grids}
    for grid, number, x, y, height in layout.places:
        cell, (row, column) = grid.cells[number], divmod(number, grid.columns)
        where = f"row {row + 1}, column {column + 1}"
        if column < len(grid.column_names) and row < len(grid.row_names):
            file, rank = grid.column_names[column], grid.row_names[row]
            where = file + rank if file.isalpha() else f"row {rank}, column {file}"
        cells.append(
            {
                "box": [x - 0.5, y - height / 2, 1, height],
                "where": f"{grid.title}, {where}" if grid.title else where,
                "holds": cell.describe(session.seat_names),
                "action": cell.action,
                "stands_for_action": number in labelled[id(grid)],
                # Where the board has no coordinates, the list of moves needs the names on it.
                "is_named": not (grid.has_coordinates or cell.text),
            }
        )
    figures = [{"kind": type(each).__name__, **each._asdict()} for each in layout.figures]
    return {"width": layout.width, "height": layout.height, "figures": figures, "cells": cells}


def _buttons(frame: Frame | None, session: Session) -> list[tuple[int, str]]:
    """The actions that are no cell of the board.

    Where they are few, each has its place whether it is legal or not, so that none slides under
    the pointer.
    """
    on_board = actions_on(frame)
    count, choices = session.game.numberings[session.seat].count, session.choices
    if count - len(on_board) > _MOST_FIXED_BUTTONS:
        return [(action, name) for action, name in choices.items() if action not in on_board]
    return [
        (action, choices.get(action) or session.usual_name(action))
        for action in range(count)
        if action not in on_board
    ]
