"""The board that the page is sent, against the true state, through whole random games."""

import base64
import io
import random

import numpy as np
import pyspiel
import pytest
from PIL import Image

from selfplay_envs import volleyball
from selfplay_envs.openspiel.boards import BOARDS
from tests.play.serving import Tab, sessions

OWN_PLANES = ["tictactoe", "mnk", "connect_four", "hex", "othello"]


def positions(env, games=2, most=200):
    """The view, the environment and the person's seat, after every move of any seat."""
    session, choices = sessions("random", "--env", env, "--seed", "0")(), random.Random(0)
    tab = Tab(lambda: session)
    for _ in range(games):
        for _ in range(most):
            yield tab.view, session._playthrough.env.unwrapped, session.seat
            if tab.view["verdict"]:
                break
            if tab.view["waits_for"]:
                tab.send("reply")
            else:
                tab.send("play", action=choices.choice(tab.view["choices"])[0])
        tab.send("new")


def cells_of(view):
    return view["frame"]["board"]["cells"]


def held(view):
    return [cell["holds"] for cell in cells_of(view)]


def painted(view):
    """[cell] -> the colours of the figures that are centred on it."""
    centres = {}
    for figure in view["frame"]["board"]["figures"]:
        centre = np.mean(figure["points"], 0) if "points" in figure else (figure["x"], figure["y"])
        centres.setdefault(tuple(np.round(centre, 3)), set()).add(figure["fill"])
    boxes = (cell["box"] for cell in cells_of(view))
    return [centres.get(tuple(np.round((x + w / 2, y + h / 2), 3)), set()) for x, y, w, h in boxes]


def assert_every_choice_can_be_clicked(view):
    offered = {cell["action"] for cell in cells_of(view)} | {each[0] for each in view["buttons"]}
    assert {action for action, _ in view["choices"]} <= offered


@pytest.mark.parametrize("name", OWN_PLANES)
def test_each_stone_is_where_the_game_has_it_and_in_its_owners_colour(name):
    for view, env, _ in positions(f"selfplay/{name}-v0", games=1):
        planes = env.observe("player_0")["observation"].reshape(-1, 2)
        owners = [int(cell.argmax()) if cell.any() else None for cell in planes]
        seats = view["seats"]
        assert held(view) == ["empty" if at is None else seats[at]["name"] for at in owners]
        for owner, colours in zip(owners, painted(view), strict=True):
            shown = [at for at, seat in enumerate(seats) if seat["colour"] in colours]
            assert shown == ([] if owner is None else [owner])
        assert_every_choice_can_be_clicked(view)
        if name == "othello":
            black, white = owners.count(0), owners.count(1)
            assert view["frame"]["caption"] == f"Black has {black} discs, and white {white}."


@pytest.mark.parametrize(
    "env",
    [f"selfplay/{name}-v0" for name in OWN_PLANES]
    + [f"openspiel/{name}" for name in ("tic_tac_toe", "connect_four", "othello")]
    + ["openspiel/hex(num_rows=3, num_cols=4)", "openspiel/go(board_size=5)"]
    + ["classic/go-v6(board_size=5)"],
)
def test_a_stone_appears_on_the_cell_that_was_clicked(env):
    before = None
    for view, _, seat in positions(env, most=12):
        if before and before["choices"] and view["number"] == before["number"]:
            action = view["moves"][-1]["action"]
            for at, cell in enumerate(cells_of(before)):
                if cell["action"] == action and cell["stands_for_action"]:
                    assert (cell["holds"], held(view)[at]) == ("empty", view["seats"][seat]["name"])
                    assert "row" in cell["where"] or cell["where"][-2:] in view["moves"][-1]["name"]
        before = view


def test_hex_is_hexagons_that_touch_their_neighbours_between_marked_sides():
    view = next(positions("selfplay/hex-v0"))[0]
    centres = np.array([cell["box"][:2] for cell in cells_of(view)])
    touching = np.isclose(np.hypot(*(centres - centres[12]).T), 1)
    assert np.flatnonzero(touching).tolist() == [1, 2, 11, 13, 22, 23]
    top, right, bottom, left, *tiles = view["frame"]["board"]["figures"]
    blue, red = (seat["colour"] for seat in view["seats"])
    assert [side["fill"] for side in (top, bottom, left, right)] == [blue, blue, red, red]
    assert top["points"][0][1] == top["points"][1][1] < centres[:, 1].min()
    assert sum(len(tile.get("points", ())) == 6 for tile in tiles) >= 121


def test_quartos_pieces_are_where_the_state_has_them():
    def words(piece):
        shape = [["disc", "square"], ["ring", "frame"]][piece >> 3][piece >> 2 & 1]
        return f"{'big' if piece & 1 else 'small'} {'black' if piece & 2 else 'white'} {shape}"

    for view, env, _ in positions("selfplay/quarto-v0"):
        placed = (env.position.state[:17] - 1).tolist()
        left = [-1 if piece in placed else piece for piece in range(16)]
        assert held(view) == ["empty" if piece < 0 else words(piece) for piece in placed + left]
        assert [cell["action"] for cell in cells_of(view)] == [*range(16), None, *range(16, 32)]


def test_pig_shows_the_banks_the_stake_and_the_last_die():
    ones, stake = 0, 0
    for view, env, _ in positions("selfplay/pig-v0", games=1):
        before, (_, stake, _, *banks) = stake, env.position.state[:5].tolist()
        assert held(view)[:2] == list(map(str, banks))
        assert f"has {stake} at stake" in view["frame"]["caption"]
        if view["moves"] and view["moves"][-1]["seat"] < 0:
            die = int([face for face in held(view)[2:] if face != "empty"][-1])
            assert die == (stake - before if stake else 1)
            assert view["moves"][-1]["name"] == f"the die shows {die}"
            ones += die == 1
        assert view["buttons"] == [[0, "roll"], [1, "hold"]]
    assert ones


def test_volleyballs_ball_is_where_the_seat_observes_it():
    for view, env, seat in positions("selfplay/volleyball-v0", games=1, most=8):
        if view["waits_for"]:
            assert view["frame"] is None
            continue
        png = base64.b64decode(view["frame"]["picture"].partition(",")[2])
        picture = np.asarray(Image.open(io.BytesIO(png)))
        rows, columns = np.nonzero((picture == volleyball._BALL).all(axis=2))
        x, y = 10 * env.observe(f"player_{seat}")["observation"][4:6]
        scale = picture.shape[0] / volleyball.HALF_COURT
        assert columns.mean() / scale - volleyball.HALF_COURT == pytest.approx(x, abs=0.2)
        assert volleyball.HALF_COURT - rows.mean() / scale == pytest.approx(y, abs=0.2)


@pytest.mark.parametrize("name", ["kuhn_poker", "leduc_poker"])
def test_poker_shows_the_cards_that_were_dealt_to_you_or_shown_down_and_the_pot(name):
    deck = list("JQK") if name == "kuhn_poker" else [rank + suit for rank in "JQK" for suit in "♠♥"]
    showdowns = 0
    for view, env, seat in positions(f"selfplay/{name}-v0", games=12):
        state = pyspiel.load_game(name).new_initial_state()
        for _, action in env.moves:
            state.apply_action(action)
        dealt = [deck[action] for mover, action in env.moves if mover < 0]
        last = "".join(move["name"] + " " for move in view["moves"])
        is_showdown = state.is_terminal() and not last.endswith(("fold ", "bet pass "))
        public = (dealt[2:] or ["empty"]) if name == "leduc_poker" else []
        assert held(view) == [dealt[1 - seat] if is_showdown else "?", *public, dealt[seat]]
        if is_showdown and state.returns()[0]:
            assert f"Pot {2 * abs(state.returns()[0]):g}" in str(view["frame"])
            showdowns += 1
    assert showdowns


@pytest.mark.parametrize("name", ["leduc_holdem-v4", "texas_holdem-v4", "texas_holdem_no_limit-v6"])
def test_pettingzoos_poker_shows_the_cards_that_you_observe(name):
    for view, env, seat in positions(f"classic/{name}", games=4):
        seen = env.observe(env.possible_agents[seat])["observation"]
        cards = {card for card in held(view) if card not in ("?", "empty")}
        if view["verdict"]:
            assert "?" in held(view) or "folded" not in str(view["frame"])
        elif "leduc" in name:
            assert {card[0] for card in cards} == {"JQK"[at % 3] for at in np.flatnonzero(seen[:6])}
        else:
            deck = [rank + suit for suit in "♠♥♦♣" for rank in "A23456789TJQK"]
            assert cards == {deck[at] for at in np.flatnonzero(seen[:52])}


@pytest.mark.parametrize("name", ["breakthrough", "checkers", "clobber", "lines_of_action"])
def test_an_openspiel_piece_goes_where_its_moves_name_says(name):
    assert name in BOARDS
    before = {}
    for view, _, _ in positions(f"openspiel/{name}", games=1, most=12):
        board = {cell["where"]: cell["holds"] for cell in cells_of(view)}
        if view["moves"]:
            move = view["moves"][-1]
            squares = move["name"].replace("-", "").replace("x", "")
            mover = view["seats"][move["seat"]]["name"]
            assert before[squares[:2]] == board[squares[2:4]] == mover
            assert board[squares[:2]] == "empty"
        before = board


def test_in_openspiels_chess_white_opens_and_your_own_pieces_are_at_the_bottom():
    views = [view for view, _, _ in positions("openspiel/chess", most=2)]
    for view, colour, bottom in [(views[1], "black", "rnbkqbnr"), (views[2], "white", "RNBQKBNR")]:
        assert view["seats"][view["seat"]]["name"] == colour and "".join(held(view)[-8:]) == bottom
    assert views[0]["waits_for"] and views[2]["choices"]
