import socket
import threading

import pytest

from selfplay import SelfplayError
from selfplay.cli import main
from selfplay.play import web

LOWEST = "tests.play.games:lowest"
PHONE = {"width": 340, "height": 700}


@pytest.fixture
def seating(monkeypatch):
    """What `selfplay play --web` would serve."""

    def seating(*arguments):
        served = []
        monkeypatch.setattr("selfplay.cli.play._serve", lambda make, port: served.append(make))
        with pytest.raises(SystemExit):
            main(["play", *arguments, "--web"])
        return served[0]

    return seating


class Tab:
    def __init__(self, page):
        self.page = page
        self.wait()

    def wait(self):
        self.page.wait_for_selector("main[aria-busy=false]")

    def click(self, selector):
        self.page.click(selector)
        self.wait()

    def play(self, *cells):
        for cell in cells:
            self.click(f".cell >> nth={cell}")

    def texts(self, selector):
        return self.page.locator(selector).all_text_contents()

    @property
    def board(self):
        labels = self.page.eval_on_selector_all(".cell", "all => all.map(it => it.ariaLabel)")
        return "".join(label.split(": ")[1].replace("empty", ".")[0] for label in labels)

    @property
    def fits(self):
        return self.page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.fixture
def visit(browser, seating):
    """Opens a game. Afterwards, nothing may have failed or been fetched from elsewhere."""
    context, servers, fetched, faults = browser.new_context(viewport=PHONE), [], [], []
    context.on("request", lambda sent: fetched.append(sent.url))
    context.on("weberror", faults.append)
    context.on("console", faults.append)

    def visit(*arguments):
        servers.append(server := web.listen(seating(*arguments), 0))
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        page = context.new_page()
        page.goto(f"http://127.0.0.1:{server.port}/")
        return Tab(page)

    yield visit
    context.close()
    (server,) = servers
    server.shutdown()
    assert all(url.startswith(f"http://127.0.0.1:{server.port}/") for url in fetched)
    assert not faults


@pytest.mark.slow
def test_a_game_with_advice_undo_a_reload_and_a_second_tab(visit):
    tab = visit(LOWEST, "--env", "classic/tictactoe-v3")
    tab.play(5)
    assert tab.board == "O....X..." and tab.fits
    cells = [tab.page.locator(".cell").nth(cell).bounding_box() for cell in (0, 2, 5)]
    assert cells[0]["y"] == cells[1]["y"] < cells[2]["y"] and cells[1]["x"] == cells[2]["x"]
    assert not tab.texts(".share")
    tab.click("#advise")
    assert tab.texts(".cell")[:3] == ["", "100%", ""]
    tab.page.reload()
    tab.wait()
    assert tab.board == "O....X..."

    with tab.page.expect_popup() as opened:  # which copies sessionStorage, as duplicating does
        tab.page.evaluate("void window.open(location.href)")
    other = Tab(opened.value)
    other.play(8)
    tab.play(4, 3)
    assert (tab.board, other.board) == ("OO.XXX...", "O.......X")
    assert (tab.texts("#status strong"), tab.texts("#score b")) == (["You win."], ["1", "0", "0"])

    tab.click("#undo")
    assert (tab.board, tab.texts("#score b")) == ("OO..XX...", ["0", "0", "0"])
    tab.play(3)
    tab.click("#deal")
    assert (tab.board, tab.texts("#score b")) == ("X........", ["1", "0", "0"])


@pytest.mark.slow
def test_a_click_anywhere_in_a_column_drops_a_stone(visit):
    tab = visit(LOWEST, "--env", "selfplay/connect_four-v0")
    tab.play(2, 37)
    assert tab.board == "." * 28 + "O.X...." * 2


@pytest.mark.slow
def test_text_stays_text_and_each_legal_action_is_a_button(visit):
    tab = visit("tests.play.games:always_one", "--env", "tests.play.games:Drawn")
    assert tab.texts("#choices button") == ["0", "1"]
    tab.click("#choices button >> nth=0")
    assert tab.texts("#text")[0].startswith("<b>4 left")
    assert "You are <i>north</i>" in tab.texts("#status")[0]
    assert tab.page.locator("main :is(i, img[src], #text *)").count() == 0
    assert tab.page.is_visible("#caution") and not tab.page.is_visible("#undo") and tab.fits


@pytest.mark.slow
def test_a_picture_is_shown(visit):
    tab = visit("tests.play.games:always_one", "--env", "tests.play.games:Painted")
    tab.click("#choices button >> nth=0")
    decoded = "picture => picture.decode().then(() => picture.naturalWidth)"
    assert tab.page.eval_on_selector("#picture", decoded) == 50


def sit_down(client):
    return "/sittings/" + client.post("/sittings", json={}).json["name"]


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
def test_other_sites_are_refused(seating, headers):
    client = web.make_app(seating("random")).test_client()
    game = sit_down(client)
    for path in ("/sittings", f"{game}/play"):
        assert client.post(path, json={"action": 0}, headers=headers).status_code in (400, 403)
    assert client.get("/", headers=headers).status_code in (400, 403)
    own = {"Origin": "http://localhost", "Sec-Fetch-Site": "same-origin"}
    assert client.post(f"{game}/look", json={}, headers=own).json["moves"] == []


def test_bad_requests_change_nothing(seating, monkeypatch):
    monkeypatch.setattr(web, "MOST_TABS", 2)
    client = web.make_app(seating("random", "--games", "1")).test_client()
    game, idle = sit_down(client), sit_down(client)
    for body, status in [({"action": 9}, 409), ({"action": True}, 400), ({}, 400), ([], 400)]:
        assert client.post(f"{game}/play", json=body).status_code == status
    assert client.post(f"{game}/play", data={"action": 0}).status_code == 415
    nested = client.post(f"{game}/play", data="[" * 1000, content_type="application/json")
    assert nested.status_code == 413
    assert client.post(f"{game}/undo", json={}).status_code == 409
    sit_down(client)
    assert client.post(f"{game}/look", json={}).json["moves"] == []
    assert client.post(f"{idle}/look", json={}).status_code == 404


def test_nothing_that_is_sent_depends_on_the_other_card(seating):
    arguments = ("tests.play.games:always_one", "--env", "selfplay/kuhn_poker-v0", "--seat", "1")
    client = web.make_app(seating(*arguments, "--seed", "0")).test_client()
    game, sent = sit_down(client), set()
    for _ in range(40):
        state = client.post(f"{game}/deal", json={"opinion": True}).json
        sent.add(str(state | {"number": 0}))
    assert len(sent) == 3


def test_it_listens_on_loopback_and_names_a_busy_port(seating):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        with pytest.raises(SelfplayError, match="choose another --port"):
            web.listen(seating("random"), port)
    with web.listen(seating("random"), port) as server:
        assert server.socket.getsockname() == ("127.0.0.1", port)
