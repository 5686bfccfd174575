"""The page, in a browser."""

import threading

import pytest

from selfplay.play import web
from tests.play.serving import sessions

pytestmark = pytest.mark.slow

LOWEST = "tests.play.games:lowest"
PHONE = {"width": 340, "height": 700}


class Tab:
    def __init__(self, page):
        self.page = page
        self.wait()

    def wait(self):
        self.page.wait_for_selector("main[aria-busy=false]")

    def click(self, selector):
        self.page.click(selector, force=True)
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
def visit(browser):
    """Opens a game. Afterwards, nothing may have failed or been fetched from elsewhere."""
    context, servers, fetched, faults = browser.new_context(viewport=PHONE), [], [], []
    context.on("request", lambda sent: fetched.append(sent.url))
    context.on("weberror", faults.append)
    context.on("console", faults.append)

    def visit(*arguments):
        servers.append(server := web.listen(sessions(*arguments), 0))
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


def test_a_game_with_advice_undo_a_reload_and_a_second_tab(visit):
    tab = visit(LOWEST, "--env", "classic/tictactoe-v3")
    tab.play(5)
    assert tab.board == "O....X..." and tab.fits
    cells = [tab.page.locator(".cell").nth(cell).bounding_box() for cell in (0, 2, 5)]
    assert cells[0]["y"] == cells[1]["y"] < cells[2]["y"] and cells[1]["x"] == cells[2]["x"]
    assert not tab.texts(".rating")
    tab.click("#advise")
    assert tab.texts(".cell .rating") == ["100%"] == tab.texts(".cell >> nth=1 >> .rating")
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
    tab.click("#new")
    assert (tab.board, tab.texts("#score b")) == ("X........", ["1", "0", "0"])


def test_a_click_anywhere_in_a_column_drops_a_stone(visit):
    tab = visit(LOWEST, "--env", "selfplay/connect_four-v0")
    tab.play(2, 37)
    assert tab.board == "." * 28 + "O.X...." * 2


def test_text_stays_text_and_each_legal_action_is_a_button(visit):
    tab = visit("tests.play.games:always_one", "--env", "tests.play.games:Drawn")
    assert tab.texts("#choices button") == ["0", "1"]
    tab.click("#choices button >> nth=0")
    assert tab.texts("#text")[0].startswith("<b>4 left")
    assert "You are <i>north</i>" in tab.texts("#status")[0]
    assert tab.page.locator("main :is(i, img[src], #text *)").count() == 0
    assert not tab.page.is_visible("#undo") and tab.fits


def test_a_wide_board_of_text_scrolls_and_does_not_wrap(visit):
    tab = visit("random", "--env", "openspiel/havannah(board_size=12)")
    lines = "text => text.scrollHeight / parseFloat(getComputedStyle(text).lineHeight)"
    assert tab.page.eval_on_selector("#text", lines) < tab.texts("#text")[0].count("\n") + 3
    assert tab.fits


def test_a_picture_is_shown(visit):
    tab = visit("tests.play.games:always_one", "--env", "tests.play.games:Painted")
    tab.click("#choices button >> nth=0")
    decoded = "picture => picture.decode().then(() => picture.naturalWidth)"
    assert tab.page.eval_on_selector("#picture", decoded) == 50


def test_a_double_click_makes_one_move_and_the_buttons_keep_their_places(visit):
    tab = visit("tests.play.games:always_one", "--env", "selfplay/leduc_poker-v0")
    call = tab.page.get_by_role("button", name="call")
    place = call.bounding_box()
    tab.page.mouse.move(place["x"] + 5, place["y"] + 5)
    for count in (1, 2):
        tab.page.mouse.down(click_count=count)
        tab.page.mouse.up(click_count=count)
        tab.wait()  # so the page is ready again before the second click
    assert tab.texts("#moves li") == ["call", "call"] and call.bounding_box() == place


def test_the_keyboard_keeps_its_focus_and_the_status_says_who_is_thinking(visit):
    tab = visit(LOWEST)
    tab.page.focus(".cell >> nth=4")
    tab.page.keyboard.press("Enter")
    tab.page.wait_for_selector("#status >> text=lowest is thinking")
    tab.wait()
    assert tab.page.evaluate("document.activeElement.ariaLabel") == "row 2, column 2: X"
    tab.page.keyboard.press("Tab")
    tab.page.keyboard.press("Enter")
    tab.wait()
    assert tab.board == "OO..XX..." and tab.texts("#latest li") == ["O: 1"]


def test_a_game_under_way_is_dropped_only_after_asking(visit):
    tab = visit(LOWEST, "--seat", "X")
    tab.play(4)
    for answer, board in [("dismiss", "O...X...."), ("accept", "." * 9)]:
        tab.page.once("dialog", lambda dialog, answer=answer: getattr(dialog, answer)())
        tab.click("#new")
        assert tab.board == board


def test_the_button_for_a_pass_is_in_sight_on_a_low_screen(visit):
    tab = visit(LOWEST, "--env", "selfplay/othello-v0")
    tab.page.set_viewport_size({"width": 900, "height": 420})
    place = tab.page.get_by_role("button", name="pass").bounding_box()
    assert place["y"] + place["height"] <= 420
