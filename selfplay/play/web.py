"""Serves a session to each tab of the browser on this computer."""

import secrets
import socket
import threading
from collections.abc import Callable
from typing import Any

from flask import Flask, Response, abort, request
from werkzeug.exceptions import HTTPException
from werkzeug.serving import BaseWSGIServer, WSGIRequestHandler, make_server

from selfplay.errors import SelfplayError, SpecError
from selfplay.play.session import Session
from selfplay.play.view import view_of

LOOPBACK = "127.0.0.1"
MOST_TABS = 64
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def _refuse_other_sites() -> None:
    """Flask checks the Host, which stops a site whose name has been pointed at this computer."""
    own = f"http://{request.host}"
    is_link = request.path == "/" and request.headers.get("Sec-Fetch-Dest") == "document"
    is_foreign = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
    if request.headers.get("Origin", own) != own or (is_foreign and not is_link):
        abort(403, "only this game's own page may ask")


def _obey(session: Session, order: str, asked: dict[str, Any]) -> None:
    if order == "reply":
        session.reply()
    elif order != "look" and asked.get("version") != session.version:
        abort(409, "the game has moved on since that was chosen")
    elif order == "play":
        if type(asked.get("action")) is not int:
            abort(400, "an action is an integer")
        session.play(asked["action"])
    elif order == "undo":
        session.undo()
    elif order == "new":
        session.new_game()


def make_app(new_session: Callable[[], Session]) -> Flask:
    app = Flask(__name__, static_folder="page")
    app.config.update(TRUSTED_HOSTS=[LOOPBACK, "localhost"], MAX_CONTENT_LENGTH=256)
    app.before_request(_refuse_other_sites)
    sessions: dict[str, Session] = {}  # the longest unused first
    one_at_a_time = threading.Lock()  # the sessions share their players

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

    @app.post("/sessions")
    def open_session() -> Any:
        request.get_json()  # no form can send JSON
        with one_at_a_time:
            session = new_session()
            session.new_game()
            sessions[name := secrets.token_urlsafe()] = session
            if len(sessions) > MOST_TABS:
                sessions.pop(next(iter(sessions))).close()
        return {"name": name}

    @app.post("/sessions/<name>/<any(look, play, reply, undo, new):order>")
    def act(name: str, order: str) -> Any:
        if not isinstance(asked := request.get_json(), dict):
            abort(400, "send a JSON object")
        with one_at_a_time:
            if name not in sessions:
                abort(404, "this game is no longer kept; reload the page for a new one")
            sessions[name] = session = sessions.pop(name)
            _obey(session, order, asked)
            return view_of(session, bool(asked.get("advice")))

    return app


class _Quiet(WSGIRequestHandler):
    def log_request(self, *_: Any, **__: Any) -> None:
        pass


def listen(new_session: Callable[[], Session], port: int) -> BaseWSGIServer:
    """On a free port, if it is 0."""
    try:
        # Werkzeug would exit with advice of its own.
        bound = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise SpecError(f"cannot listen on port {port} ({error}); choose another --port") from None
    with bound:
        app = make_app(new_session)
        return make_server(LOOPBACK, port, app, True, request_handler=_Quiet, fd=bound.fileno())
