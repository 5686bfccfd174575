"""The games that are recorded for a run's report."""

import base64

import selfplay
from selfplay.report import recordings
from selfplay.report.recordings import recorded_games

AGENT = {"learner": "q", "games": 1, "opponents": "random"}


def test_each_agent_has_a_game_in_the_seats_that_it_trained_in(train):
    run = train({"first": AGENT | {"seat": 0}, "second": AGENT | {"seat": 1}, "both": AGENT})
    captions = [game.caption for game in recorded_games(run, ["first", "second", "both"], None)]
    line_ups = [caption.partition(".")[0] for caption in captions]
    assert line_ups == [*["first as X; second as O"] * 2, "both in every seat"]


def test_the_games_are_thinned_to_fit_their_room(train, monkeypatch):
    run = train({"a": AGENT, "b": AGENT})

    def size():
        games = recorded_games(run, ["a", "b"], None)
        return sum(len(base64.b64decode(game.gif)) for game in games)

    room = size() * 3 // 4
    monkeypatch.setattr(recordings, "_ALL_BYTES", room)
    assert room / 4 < size() <= room


def test_a_game_that_cannot_be_drawn_gives_the_reason_instead(train):
    env = "tests.play.games:Broken"
    run = train({"a": AGENT}, env=env)
    (game,) = recorded_games(run, ["a"], selfplay.player("random", env=env).game)
    assert not game.gif and game.caption.endswith("ZeroDivisionError: division by zero")


def test_a_games_own_drawing_is_recorded_and_never_its_observations(train):
    def recorded(env):
        run = train({"a": AGENT}, env=env, evaluation={"games": 2})
        return recorded_games(run, ["a"], selfplay.player("random", env=env).game)[0]

    dealt = recorded("tests.play.games:Dealt")
    assert dealt.gif and "observation is shown" not in dealt.caption
    bare = recorded("tests.toys:Nim")
    assert not bare.gif and "render mode" in bare.caption
