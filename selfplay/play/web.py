"""Serves a sitting to each tab of the browser on this computer."""

import base64
import io
import secrets
import socket
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from flask import Flask, Response, abort, request
from matplotlib.image import imsave
from werkzeug.exceptions import HTTPException
from werkzeug.serving import BaseWSGIServer, WSGIRequestHandler, make_server

from selfplay.errors import SelfplayError, SpecError
from selfplay.play.sitting import Sitting
from selfplay_envs.board_display import BoardDisplay

LOOPBACK = "127.0.0.1"
MOST_TABS = 64
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def _as_url(picture: np.ndarray) -> str:
    imsave(png := io.BytesIO(), np.ascontiguousarray(picture), format="png")
    return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()


def _is_rhombus(text: str, rows: int) -> bool:
    """Whether each row is drawn further in than the last, as a board of hexagons is."""
    indents = [len(line) - len(line.lstrip()) for line in text.splitlines()]
    steps = np.diff(indents).tolist()
    return rows > 2 and any(steps[at : at + rows - 1] == [1] * (rows - 1) for at in range(rows))


def _state(sitting: Sitting, with_opinion: bool) -> dict[str, Any]:
    scenery, (text, picture, owners) = sitting.scenery, sitting.scene()
    board, grid = None, scenery.grid
    if grid and owners is not None:
        is_ours = type(sitting.game.display) is BoardDisplay
        board = {
            "columns": grid.shape[1],
            "owners": owners.tolist(),
            "has_owners": grid.has_owners,
            "actions": [grid.action_at(cell) for cell in range(len(owners))],
            "falls": grid.falls,
            "is_rhombus": not is_ours and _is_rhombus(text, grid.shape[0]),
        }
        text = "" if is_ours else text
    opinion = sitting.opinion() if with_opinion else None
    return {
        "game": sitting.game.name,
        "opponents": sitting.opponents,
        "seat_names": scenery.seat_names,
        "caution": scenery.caution,
        "number": sitting.number,
        "seat": sitting.seat,
        "board": board,
        "text": text,
        "picture": None if picture is None else _as_url(picture),
        "choices": list(sitting.choices.items()),
        "moves": [(*move, sitting.action_name(*move)) for move in sitting.moves],
        "verdict": sitting.verdict,
        "score": sitting.score,
        "offers_undo": scenery.hides_nothing,
        "can_undo": sitting.can_undo,
        "can_deal": sitting.can_deal,
        "opinion": opinion
        and opinion._asdict() | {"ratings": [each._asdict() for each in opinion.ratings]},
    }


def _refuse_other_sites() -> None:
    """Flask checks the Host, which stops a site whose name has been pointed at this computer."""
    own = f"http://{request.host}"
    is_link = request.path == "/" and request.headers.get("Sec-Fetch-Dest") == "document"
    is_foreign = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
    if request.headers.get("Origin", own) != own or (is_foreign and not is_link):
        abort(403, "only this game's own page may ask")


def _obey(sitting: Sitting, order: str, action: Any) -> None:
    if order == "play":
        if type(action) is not int:
            abort(400, "an action is an integer")
        sitting.play(action)
    elif order == "undo":
        sitting.undo()
    elif order == "deal":
        sitting.deal()


def make_app(new_sitting: Callable[[], Sitting]) -> Flask:
    app = Flask(__name__, static_folder="page")
    app.config.update(TRUSTED_HOSTS=[LOOPBACK, "localhost"], MAX_CONTENT_LENGTH=256)
    app.before_request(_refuse_other_sites)
    sittings: dict[str, Sitting] = {}  # the longest unused first
    one_at_a_time = threading.Lock()  # the sittings share their players

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(HTTPException)
    def refuse(error: HTTPException) -> Any:
        return {"error": error.description}, error.code

    @app.errorhandler(SelfplayError)
    def explain(error: SelfplayError) -> Any:
        return {"error": str(error)}, 409

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("play.html")

    @app.post("/sittings")
    def sit_down() -> Any:
        request.get_json()  # no form can send JSON
        with one_at_a_time:
            sitting = new_sitting()
            sitting.deal()
            sittings[name := secrets.token_urlsafe()] = sitting
            if len(sittings) > MOST_TABS:
                sittings.pop(next(iter(sittings))).close()
        return {"name": name}

    @app.post("/sittings/<name>/<any(look, play, undo, deal):order>")
    def act(name: str, order: str) -> Any:
        if not isinstance(asked := request.get_json(), dict):
            abort(400, "send a JSON object")
        with one_at_a_time:
            if name not in sittings:
                abort(404, "this game is no longer kept; reload the page for a new one")
            sittings[name] = sitting = sittings.pop(name)
            _obey(sitting, order, asked.get("action"))
            return _state(sitting, bool(asked.get("opinion")))

    return app


class _Quiet(WSGIRequestHandler):
    def log_request(self, *_: Any, **__: Any) -> None:
        pass


def listen(new_sitting: Callable[[], Sitting], port: int) -> BaseWSGIServer:
    """On a free port, if it is 0."""
    try:
        # Werkzeug would exit with advice of its own.
        bound = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise SpecError(f"cannot listen on port {port} ({error}); choose another --port") from None
    with bound:
        app = make_app(new_sitting)
        return make_server(LOOPBACK, port, app, True, request_handler=_Quiet, fd=bound.fileno())
