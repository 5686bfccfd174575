"""What `selfplay play --web` serves, without a socket or a browser."""

from unittest.mock import patch

import pytest

from selfplay.cli import main
from selfplay.play import web


def sessions(*arguments):
    """The function that makes a session for each tab."""
    with patch("selfplay.cli.play._serve") as serve, pytest.raises(SystemExit):
        main(["play", *arguments, "--web"])
    return serve.call_args.args[0]


class Tab:
    """Asks as the page does, and keeps the latest `view`."""

    def __init__(self, new_session):
        self.client = web.make_app(new_session).test_client()
        self.path = "/sessions/" + self.client.post("/sessions", json={}).json["name"]
        self.view = {"version": None}
        self.send("look")

    def post(self, order, **more):
        return self.client.post(
            f"{self.path}/{order}", json={"version": self.view["version"]} | more
        )

    def send(self, order, **more):
        answer = self.post(order, **more)
        assert answer.status_code == 200, answer.json
        self.view = answer.json
        return self.view
