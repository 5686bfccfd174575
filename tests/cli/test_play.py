import io
import itertools
import re

import pytest

from selfplay.cli import main
from selfplay_envs.catalog import GAMES
from tests.own_rules import Kuhn

# Takes the lowest free cell.
LOWEST = "weighted(weights=[9,8,7,6,5,4,3,2,1])"
GAMES_OF_TURNS = [name for name in GAMES if "volleyball" not in name]


@pytest.fixture
def play(monkeypatch, capsys):
    def play(entries, *arguments, code=0):
        typed = entries if isinstance(entries, bytes) else "\n".join(entries.split()).encode()
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(typed), "utf-8"))
        with pytest.raises(SystemExit) as stop:
            main(["play", *map(str, arguments)])
        assert stop.value.code == code
        printed = capsys.readouterr()
        return printed.out + printed.err * bool(code)

    return play


def test_seats_alternate_and_the_score_runs_on(play):
    screen = play("3 4 5  3 4", LOWEST)
    assert "O O 2\nX X 5\n6 7 8" in screen
    assert re.findall("You are (.)", screen) == ["X", "O", "X"]
    assert "You win. Score: 1 won, 0 drawn, 0 lost." in screen
    assert "You lose. Score: 1 won, 0 drawn, 1 lost." in screen
    assert screen.endswith("Final score: 1 won, 0 drawn, 1 lost.\n")


@pytest.mark.parametrize("seat", ["1", "O", "o"])
def test_a_chosen_seat_is_kept(play, seat):
    screen = play("3 4 3 4 3", LOWEST, "--seat", seat, "--games", 2)
    assert re.findall("You are (.)", screen) == ["O", "O"]
    assert screen.endswith("Score: 0 won, 0 drawn, 2 lost.\n")


def test_a_wrong_or_illegal_entry_asks_again(play):
    screen = play(b"3\n3\n0\n9\n-1\n\nfour\n\xff\n 4 \n5\n", LOWEST, "--games", 1)
    assert screen.count("not a legal move") == 7
    assert "You win." in screen


def test_quitting_leaves_at_once(play):
    assert play("q 3 4 5", LOWEST).endswith("Final score: 0 won, 0 drawn, 0 lost.\n")


def test_ctrl_c_leaves_cleanly(play, monkeypatch):
    def interrupt(prompt):
        raise KeyboardInterrupt

    monkeypatch.setattr("builtins.input", interrupt)
    assert "Final score" in play("", "random")


@pytest.fixture
def saved(train, tmp_path):
    """The path of an agent to which every move is worth 0.25."""

    def saved(seat, env="selfplay/tictactoe-v0"):
        agent = {"learner": "q(alpha=0, initial=0.25)", "games": 1, "opponents": "random"}
        train({"a": agent | {"seat": seat}}, tmp_path / "run", env=env)
        return tmp_path / "run/agents/a/seed-0.npz"

    return saved


def test_an_agent_gives_its_values_of_your_moves(play, saved):
    screen = play("?", saved("random"), "--seat", "O")
    assert len(re.findall(r"\d +0\.1250 +0\.2500", screen)) == 8


def test_an_agent_of_one_seat_is_met_there_and_gives_the_values_of_its_own_last_turn(play, saved):
    screen = play("?", saved(0))
    assert "You are O" in screen
    assert len(re.findall(r"\d +0\.1111 +0\.2500", screen)) == 9


def test_in_poker_it_keeps_those_to_itself(play, saved):
    screen = play("?", saved(0, "selfplay/kuhn_poker-v0"))
    assert "never trained in your seat" in screen
    assert "probability" not in screen


def test_a_player_without_values_gives_probabilities_best_first(play):
    # Its replies, 4 and 2, are forced, and threaten 6.
    screen = play("0 1 ?", "perfect")
    assert re.search(r"move +probability\n6 +1\.0000\n3 +0\.0000", screen)


def test_visits_and_bounds_do_not_pass_for_values(play):
    def values(player):
        return re.findall(r"\n\d +\d\.\d{4} +(-?\d\S*)", play("0 1 ?", player, "--seed", 0))

    assert values("minimax") == ["0.0000", *["-1.0000"] * 4]
    assert values("alphabeta") == ["0.0000"]
    assert values(LOWEST) == []


def test_asking_for_values_changes_nothing(play):
    def moves(entries):
        return re.findall("O plays .", play(entries, "uct(simulations=9)", "--seed", 3))

    assert moves("? 0 ? 1 ? 2 ? 3") == moves("0 1 2 3") != []


@pytest.mark.parametrize("env", [*GAMES_OF_TURNS, "classic/connect_four-v3"])
def test_every_game_can_be_played_to_its_end(play, env):
    small = {"hex": "(size=3)", "othello": "(size=4)", "pig": "(goal=5)"}
    env += small.get(env.removeprefix("selfplay/").removesuffix("-v0"), "")
    every_move = " ".join(map(str, [*range(32)] * 40))
    screen = play(every_move, "random", "--env", env, "--games", 2, "--seed", 0)
    won, drawn, lost = re.findall(r"Score: (\d) won, (\d) drawn, (\d) lost", screen)[-1]
    assert int(won) + int(drawn) + int(lost) == 2


@pytest.mark.parametrize("seat", [0, 1])
def test_the_other_card_is_shown_only_at_a_showdown_and_chips_add_up(play, seat):
    arguments = ("--env", "selfplay/leduc_poker-v0", "--seat", seat, "--games", 20)
    screen = play("? raise call " * 200, "random", *arguments, "--seed", 0)
    showdowns = 0
    for game in screen.split("\nGame ")[1:]:
        *before, last = re.findall(rf"player_{1 - seat} [\w ]+: (\S+)", game)
        assert set(before) <= {"?"} and (last == "?") == ("folded" in game)
        showdowns += last != "?"
    assert 0 < showdowns < 20
    total = sum(map(int, re.findall(r"Chips: (\S+)\.", screen)))
    assert screen.endswith(f"{total:+} chips in all.\n".replace("+0 ", "0 "))


def test_undo_takes_back_a_move_and_its_reply_only_where_nothing_is_hidden(play):
    screen = play("u 8 7 u u 3 4 5", LOWEST, "--games", 1)
    assert screen.count("no move to take back") == 1
    assert screen.count("0 1 2\n3 4 5\n6 7 8") == 2
    assert screen.endswith("O O .\nX X X\n. . .\n\nYou win. Score: 1 won, 0 drawn, 0 lost.\n")
    for typed, env in [("pass u", "selfplay/kuhn_poker-v0"), ("roll u", "selfplay/pig-v0")]:
        screen = play(typed, "random", "--env", env, "--seed", 0)
        assert "known to hide nothing and have no luck" in screen and "u to undo" not in screen


def test_each_other_seat_may_have_its_own_player(play):
    players = [f"tests.play.games:always_{action}" for action in ("one", "zero")]
    env = "selfplay/kuhn_poker-v0(players=3)"
    screen = play("bet", *players, "--env", env, "--seat", 0, "--games", 1)
    assert re.findall(r"(\w+) plays (\w+)", screen) == [("player_1", "bet"), ("player_2", "pass")]


@pytest.mark.parametrize("game", ["Chatty", "Printing", "Drawn"])
def test_an_environment_with_no_secret_is_shown_by_its_own_render(play, game):
    env = f"tests.play.games:{game}"
    screen = play("1 1", "tests.play.games:always_zero", "--env", env, "--games", 1)
    assert re.findall(r"<b>(\d) left", screen) == ["7", "4", "1"]
    assert "\x1b" not in screen and "\x07" not in screen
    assert "south plays 0" in screen and "--reveal" not in screen


def test_an_environment_with_luck_is_drawn_if_its_observations_decide_the_drawing(play):
    screen = play("0 0", "random", "--env", "tests.play.games:RandomStart", "--seed", 0)
    assert "stones" in screen and "observation" not in screen


@pytest.mark.parametrize("game", ["Peeking", "Dealt", "FaceDownDeck"])
def test_a_drawing_that_could_show_a_secret_is_withheld(play, game):
    arguments = ("random", "--env", f"tests.play.games:{game}", "--seat", 1, "--seed", 0)
    screen = play("? 0 u 0 ? 0", *arguments)
    assert "secret" not in screen and "observation: " in screen and "--reveal" in screen
    assert ("north plays" in screen) == (game == "Dealt")  # only its moves are observed
    assert "the secret is" in play("", *arguments, "--reveal")


def test_a_secret_that_no_sample_game_met_is_withheld_when_it_comes(play):
    screen = play("0 " * 8, "tests.play.games:always_zero", "--env", "tests.play.games:LateDeal")
    assert "20 left" in screen and "observation: 18" in screen and "secret" not in screen


def test_an_environment_may_draw_for_each_agent_and_name_its_actions(play):
    screen = play("high", "random", "--env", "tests.play.games:DrawnForEach", "--seat", "south")
    assert "south holds" in screen and "north holds" not in screen and "You play high" in screen


@pytest.mark.parametrize("face_down", [False, True])
def test_cards_are_announced_unless_they_are_played_face_down(play, face_down):
    env = f"tests.play.games:Tricks(face_down={str(face_down).lower()})"
    screen = play("a b c d e f g h " * 2, "random", "--env", env, "--games", 1, "--seed", 0)
    assert len(re.findall(r"player_\d plays [A-H]", screen)) == (0 if face_down else 6)


def test_a_slow_computer_announces_the_same_cards(play, monkeypatch):
    monkeypatch.setattr("time.monotonic", itertools.count(step=60).__next__)
    screen = play("", "random", "--env", "tests.play.games:Tricks", "--seat", 3)
    assert len(re.findall(r"player_\d plays [A-H]", screen)) == 3


def test_partners_are_named_and_seated_and_the_result_is_the_teams(play):
    arguments = ("--env", "tests.games.test_sides:Bids", "--games", 1, "--seat", 2)
    opponents, partner = (f"tests.play.games:always_{bid}" for bid in ("zero", "one"))
    screen = play("0", opponents, "--partner", partner, *arguments)
    assert f"Your partner is player_0, played by {partner}." in screen
    assert f"Your opponents are player_1 and player_3, played by {opponents}." in screen
    assert re.findall(r"(\d) plays (\d)", screen) == [("0", "1"), ("1", "0"), ("3", "0")]
    assert "Your team wins." in screen
    assert "Your team loses." in play("0", partner, *arguments)


def test_a_game_that_is_cut_short_is_no_draw(play):
    screen = play(
        "0 0 0", "tests.play.games:always_zero", "--env", "tests.toys:Nim", "--max-moves", 5
    )
    assert "The game was cut short. Score: 0 won, 0 drawn, 0 lost, 1 cut short." in screen


@pytest.mark.slow
def test_chess_moves_are_named_by_their_squares_in_both_seats(play):
    screen = play("g8f6", "tests.play.games:lowest", "--env", "classic/chess-v6", "--seat", 1)
    assert "white plays a2a3" in screen
    assert "6 . . n . . . . .\n7 p p p p p p p p\n8 r . b k q b n r" in screen


def test_hanabi_is_told_in_words_without_the_seats_own_cards(play):
    screen = play(b"play 0\n", "random", "--env", "classic/hanabi-v5", "--seed", 0)
    own, other = re.search(r"(?s)Cur player\n(.*?)-----\n(.*?)Deck", screen).groups()
    assert re.findall(r"(\S+) \|\|", own) == ["XX"] * 5 and "XX ||" not in other
    assert "player_1 plays" in screen and "not a legal move" not in screen


def test_moves_with_one_name_are_told_apart_by_number(play, monkeypatch):
    monkeypatch.setattr(Kuhn, "action_name", lambda rules, action: "Go" + " " * action)
    screen = play(b"go\ngo #1\n", "random", "--env", "tests.own_rules:Kuhn")
    assert "Your move (Go #0, Go #1)" in screen and screen.count("not a legal move") == 1


def test_a_number_in_a_moves_name_is_never_taken_for_another_move(play):
    screen = play(b"5\nbid 5\n", "random", "--env", "openspiel/goofspiel")
    assert re.findall("You play (.*)", screen) == ["[P0]Bid: 5."]


def test_a_render_that_fails_is_an_error_that_names_its_line(play):
    screen = play("", "random", "--env", "tests.play.games:Broken", code=2)
    assert "render failed" in screen and "return 1 / 0" in screen


def test_openspiel_keeps_a_folded_card_hidden(play):
    arguments = ("--env", "openspiel/kuhn_poker", "--seat", 1, "--games", 12, "--seed", 0)
    screen = play("pass " * 12, "tests.play.games:always_one", *arguments)
    assert set(re.findall(r"(.*)\n\nYou lose", screen)) == {"0bp", "1bp", "2bp"}


@pytest.mark.parametrize("env", ["classic/go-v6(board_size=5)", "openspiel/go(board_size=5)"])
def test_a_stone_of_go_lands_on_the_point_that_was_typed(play, env):
    screen = play("b4", "tests.play.games:lowest", "--env", env)
    assert "You are black" in screen and "\n4 . X . . .\n" in screen


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["tacticle"], "did you mean 'tactical'"),
        (["random", "--seat", "2"], "unknown seat '2'"),
        (["random", "--seat", "2", "--web"], "unknown seat '2'"),
        (["random", "random"], "has 2 seats; give one player"),
        (["random", "--partner", "random"], "is for a game of teams"),
        (["random", "--env", "mpe/simple_spread-v4(continuous_actions=true)"], "selfplay watch"),
        (["random", "--port", "8000"], "add --web"),
    ],
)
def test_mistakes_exit_2_before_any_game(play, arguments, message):
    screen = play("", *arguments, code=2)
    assert message in screen
    assert "Game 1" not in screen


def test_a_tree_search_gives_its_visits_and_values_for_you(play):
    # X has 0 and 1, and O has 4 and 2, so every move but 6 lets O win.
    screen = play("0 1 ?", "uct(simulations=2000)", "--seed", 0)
    rows = re.findall(r"\n(\d) +(\d+) +(-?\d\.\d+)", screen)
    assert "what uct(simulations=2000) would play" in screen and "expects for you, X" in screen
    assert rows[0][0] == "6" and sum(int(visits) for _, visits, _ in rows) == 2000
    assert abs(float(rows[0][2])) < 0.2 and all(float(value) < -0.3 for *_, value in rows[1:])
