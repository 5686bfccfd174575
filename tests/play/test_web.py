import socket

import pytest

import selfplay
from selfplay import SelfplayError
from selfplay.play import web
from selfplay_envs.catalog import make_env
from tests.play.serving import Tab, sessions


def open_session(client):
    return "/sessions/" + client.post("/sessions", json={}).json["name"]


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "evil.test"},
        {"Host": "127.0.0.1.evil.test", "Origin": "http://127.0.0.1.evil.test"},
        {"Origin": "http://evil.test"},
        {"Origin": "http://localhost:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_other_sites_are_refused(headers):
    client = web.make_app(sessions("random")).test_client()
    game = open_session(client)
    for path in ("/sessions", f"{game}/play"):
        assert client.post(path, json={"action": 0}, headers=headers).status_code in (400, 403)
    assert client.get("/", headers=headers).status_code in (400, 403)
    own = {"Origin": "http://localhost", "Sec-Fetch-Site": "same-origin"}
    assert client.post(f"{game}/look", json={}, headers=own).json["moves"] == []


def test_bad_requests_change_nothing(monkeypatch):
    monkeypatch.setattr(web, "MOST_TABS", 2)
    client = web.make_app(sessions("random", "--games", "1")).test_client()
    game, idle = open_session(client), open_session(client)
    for body, status in [({"action": 9}, 409), ({"action": True}, 400), ({}, 400), ([], 400)]:
        asked = body | {"version": 1} if isinstance(body, dict) else body
        assert client.post(f"{game}/play", json=asked).status_code == status
    assert client.post(f"{game}/play", data={"action": 0}).status_code == 415
    nested = client.post(f"{game}/play", data="[" * 1000, content_type="application/json")
    assert nested.status_code == 413
    assert client.post(f"{game}/undo", json={"version": 1}).status_code == 409
    open_session(client)
    assert client.post(f"{game}/look", json={}).json["moves"] == []
    assert client.post(f"{idle}/look", json={}).status_code == 404


def test_a_move_that_was_chosen_in_an_earlier_position_is_refused():
    tab = Tab(sessions("tests.play.games:always_one", "--env", "selfplay/leduc_poker-v0"))
    chosen_in = tab.view["version"]
    tab.send("play", action=1)
    assert len(tab.send("reply")["choices"]) == 2
    assert tab.post("play", action=1, version=chosen_in).status_code == 409
    assert len(tab.send("look")["moves"]) == 2


@pytest.mark.parametrize(
    ("env", "views"),
    [("selfplay/kuhn_poker-v0", 3), ("openspiel/kuhn_poker", 3), ("tests.play.games:Peeking", 1)],
)
def test_nothing_that_is_sent_depends_on_what_the_other_seat_holds(env, views):
    player = "random" if views == 1 else "tests.play.games:always_one"
    tab, sent = Tab(sessions(player, "--env", env, "--seat", "1", "--seed", "0")), set()
    tab.send("reply")  # from now on it has the names of the buttons
    for _ in range(30):
        both = [tab.send(order, advice=True) for order in ("new", "reply")]
        sent.add(str([view | {"number": 0, "version": 0} for view in both]))
    assert len(sent) == views


def test_it_listens_on_loopback_and_names_a_busy_port():
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        with pytest.raises(SelfplayError, match="choose another --port"):
            web.listen(sessions("random"), port)
    with web.listen(sessions("random"), port) as server:
        assert server.socket.getsockname() == ("127.0.0.1", port)


def test_a_network_with_a_memory_follows_the_persons_game_through_an_undo(train, tmp_path):
    train(
        {"a": {"learner": "ppo(network=gru(hidden=8))", "games": 1, "opponents": "self"}},
        tmp_path / "run",
    )
    path = str(tmp_path / "run/agents/a/seed-0.npz")
    session = sessions(path, "--seat", "0", "--seed", "0")()
    session.new_game()
    for _ in range(3):
        session.play(min(session.choices))
        session.reply()
    session.undo()

    agent, env = selfplay.player(path), make_env("selfplay/tictactoe-v0")
    for move in session.moves:
        agent.act(env.last()[0], seat=move.seat)
        env.step(move.action)
    expected = agent.probabilities(env.last()[0], seat=0)
    assert len(session.moves) == 4
    for rating in session.advice().ratings:
        assert rating.share == pytest.approx(expected[rating.action], abs=1e-6)
    assert selfplay.watch(path).result
