import io
import re

import pettingzoo
import pytest

from selfplay.api.players import choose_game
from selfplay.cli import main
from selfplay.play.classics import classic
from selfplay_envs.catalog import GAMES
from tests.own_rules import Kuhn

# Takes the lowest free cell.
LOWEST = "weighted(weights=[9,8,7,6,5,4,3,2,1])"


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
    assert values("uct(simulations=50)") == values(LOWEST) == []


def test_asking_for_values_changes_nothing(play):
    def moves(entries):
        return re.findall("O plays .", play(entries, "uct(simulations=9)", "--seed", 3))

    assert moves("? 0 ? 1 ? 2 ? 3") == moves("0 1 2 3") != []


@pytest.mark.parametrize("env", [*GAMES, "classic/connect_four-v3"])
def test_every_game_can_be_played_to_its_end(play, env):
    small = {"hex": "(size=3)", "othello": "(size=4)", "pig": "(goal=5)"}
    env += small.get(env.removeprefix("selfplay/").removesuffix("-v0"), "")
    every_move = " ".join(map(str, [*range(32)] * 40))
    screen = play(every_move, "random", "--env", env, "--games", 2, "--seed", 0)
    won, drawn, lost = re.findall(r"Score: (\d) won, (\d) drawn, (\d) lost", screen)[-1]
    assert int(won) + int(drawn) + int(lost) == 2


@pytest.mark.parametrize("seat", [0, 1])
def test_the_other_card_is_never_shown_and_chips_add_up(play, seat):
    arguments = ("--env", "selfplay/leduc_poker-v0", "--seat", seat, "--games", 20)
    screen = play("? raise call " * 200, "random", *arguments, "--seed", 0)
    assert set(re.findall(rf"player_{1 - seat} +card (\S+)", screen)) == {"?"}
    assert len(set(re.findall(rf"player_{seat} +card (\S+)", screen))) > 3
    total = sum(map(int, re.findall(r"Chips: (\S+)\.", screen)))
    assert screen.endswith(f"{total:+} chips in all.\n")


def test_undo_takes_back_a_move_and_its_reply_only_where_nothing_is_hidden(play):
    screen = play("u 8 7 u u 3 4 5", LOWEST, "--games", 1)
    assert screen.count("no move to take back") == 1
    assert screen.count("0 1 2\n3 4 5\n6 7 8") == 2
    assert screen.endswith("O O .\nX X X\n. . .\n\nYou win. Score: 1 won, 0 drawn, 0 lost.\n")
    screen = play("pass u", "tests.play.games:always_one", "--env", "selfplay/kuhn_poker-v0")
    assert "known to hide nothing" in screen


def test_each_other_seat_may_have_its_own_player(play):
    players = [f"tests.play.games:always_{action}" for action in ("one", "zero")]
    env = "selfplay/kuhn_poker-v0(players=3)"
    screen = play("bet", *players, "--env", env, "--seat", 0, "--games", 1)
    assert re.findall(r"(\w+) plays (\w+)", screen) == [("player_1", "bet"), ("player_2", "pass")]


@pytest.mark.parametrize("game", ["Chatty", "Printing", "Drawn"])
def test_any_environment_is_shown_by_its_own_render_with_a_caution(play, game):
    env = f"tests.play.games:{game}"
    screen = play("1 1", "tests.play.games:always_zero", "--env", env, "--games", 1)
    assert re.findall(r"<b>(\d) left", screen) == ["7", "4", "1"]
    assert "may show what your seat cannot know" in screen
    assert "\x1b" not in screen and "\x07" not in screen
    assert "plays" not in screen


def test_a_drawing_that_is_caught_showing_a_secret_is_withheld(play):
    arguments = ("random", "--env", "tests.play.games:Peeking", "--seat", "south")
    screen = play("", *arguments)
    assert "secret" not in screen and "observation: [0.]" in screen and "--reveal" in screen
    assert "the secret is" in play("", *arguments, "--reveal")


def test_pettingzoos_poker_shows_your_cards_alone(play):
    env = pettingzoo.make("aec", "classic/texas_holdem-v4")
    for seed in range(10):
        env.reset(seed=seed)
        hand = env.unwrapped.env.game.players[0].hand
        shown = classic(choose_game("classic/texas_holdem-v4", [], {})).describe(env.unwrapped, 0)
        suits = dict(zip("SHDC", "♠♥♦♣", strict=True))
        dealt = {card.rank.replace("T", "10") + suits[card.suit] for card in hand}
        assert set(re.findall(r"\w+[♠♥♦♣]", shown)) == dealt
    assert "your cards" in play("fold", "random", "--env", "classic/texas_holdem-v4")


@pytest.mark.slow
def test_chess_moves_are_named_by_their_squares_in_both_seats(play):
    screen = play("g8f6", "tests.play.games:lowest", "--env", "classic/chess-v6", "--seat", 1)
    assert (
        "player_0 plays a2a3" in screen
        and "r n b q k b . r\np p p p p p p p\n. . . . . n" in screen
    )


def test_hanabi_is_told_in_words_without_the_seats_own_cards(play):
    screen = play(b"play 0\n", "random", "--env", "classic/hanabi-v5", "--seed", 0)
    own, other = re.search(r"(?s)Cur player\n(.*?)-----\n(.*?)Deck", screen).groups()
    assert re.findall(r"(\S+) \|\|", own) == ["XX"] * 5 and "XX ||" not in other
    assert "player_1 plays" in screen and "not a legal move" not in screen


def test_moves_with_one_name_are_typed_by_number(play, monkeypatch):
    monkeypatch.setattr(Kuhn, "action_name", lambda rules, action: "Go" + " " * action)
    assert "Your move (0, 1)" in play("", "random", "--env", "tests.own_rules:Kuhn")


def test_a_render_that_fails_is_an_error_that_names_its_line(play, monkeypatch):
    monkeypatch.setattr(Kuhn, "render", lambda rules, state, seat: 1 / 0)
    assert "render failed" in play("", "random", "--env", "tests.own_rules:Kuhn", code=2)


def test_openspiel_keeps_a_folded_card_hidden(play):
    arguments = ("--env", "openspiel/kuhn_poker", "--seat", 1, "--games", 12, "--seed", 0)
    screen = play("0 " * 12, "tests.play.games:always_one", *arguments)
    assert set(re.findall(r"(.*)\n\nYou lose", screen)) == {"0bp", "1bp", "2bp"}


def test_a_board_with_no_text_is_drawn_from_the_observation(play):
    env = "classic/go-v6(board_size=5)"
    screen = play("7 pass", "tests.play.games:lowest", "--env", env)
    assert " O  O  2  3  4\n 5  6  X  8  9\n" in screen


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["tacticle"], "did you mean 'tactical'"),
        (["random", "--seat", "2"], "unknown seat '2'"),
        (["random", "--seat", "2", "--web"], "unknown seat '2'"),
        (["random", "random"], "has 2 seats; give one player"),
        (["random", "--port", "8000"], "add --web"),
    ],
)
def test_mistakes_exit_2_before_any_game(play, arguments, message):
    screen = play("", *arguments, code=2)
    assert message in screen
    assert "Game 1" not in screen
