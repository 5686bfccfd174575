import io
import re
from unittest.mock import patch

import numpy as np
import pytest
from PIL import Image, ImageSequence

import selfplay
from selfplay.api.players import gather
from selfplay.play.recording import Bounds, Recorder

LOWEST, ZERO, ONE = (f"tests.play.games:{name}" for name in ("lowest", "always_zero", "always_one"))


def frames_of(gif):
    frames = ImageSequence.Iterator(Image.open(gif))
    return [np.asarray(frame.convert("RGB"), int) for frame in frames]


def test_the_command_writes_a_frame_for_each_position(shell):
    status, printed, _ = shell("watch", LOWEST, "--out", "new/game.gif")
    assert status == 0 and "X wins." in printed
    frames = frames_of("new/game.gif")
    blue = [(np.abs(frame - (0, 114, 178)).max(axis=2) < 20).sum() for frame in frames]
    assert np.round(np.divide(blue, blue[1])).tolist() == [0, 1, 1, 2, 2, 3, 3, 4]


def test_a_seed_decides_the_game():
    first, again, other = (selfplay.watch("random", seed=seed).gif for seed in (0, 0, 1))
    assert first == again != other


def test_players_are_seated_by_side_or_by_seat():
    env = "tests.games.test_sides:Bids"
    assert selfplay.watch(ZERO, ONE, env=env).result.startswith("player_1 and player_3 win")
    assert selfplay.watch(ZERO, ONE, env=env, seat=1).result.startswith("player_0 and player_2 win")
    assert selfplay.watch([ZERO, ZERO, ONE, ONE], env=env).result == "A draw."


@pytest.mark.parametrize("game", ["Painted", "Drawn", "Chatty", "Printing"])
def test_an_environment_is_recorded_by_its_pictures_or_else_its_text(game, capsys):
    recording = selfplay.watch(ZERO, env=f"tests.play.games:{game}")
    frames = frames_of(io.BytesIO(recording.gif))
    assert len(frames) == 8
    assert np.allclose(frames[0][50, 240], 200, atol=4) == (game == "Painted")
    assert recording._repr_html_().count("<") == 1


@pytest.mark.parametrize("game", ["FaceDownDeck", "Hidden"])
def test_only_reveal_shows_what_the_first_player_cannot_know(game):
    def openings(**options):
        env = f"tests.play.games:{game}"
        recordings = [selfplay.watch(ZERO, env=env, seed=seed, **options) for seed in range(5)]
        return len({each.frames[0].tobytes() for each in recordings}), "--reveal" in str(recordings)

    assert openings() == (1, True)
    pictures, has_note = openings(reveal=True)
    assert pictures > 1 and not has_note


def test_a_card_that_is_played_face_down_is_in_no_caption():
    with patch("selfplay.play.recording._Film.add", autospec=True) as add:
        selfplay.watch("random", env="tests.play.games:Tricks(face_down=true)", seat=3)
    captions = " ".join(call.args[2] for call in add.call_args_list)
    assert re.findall(r"(\w+) plays", captions) == ["player_3"]


def test_continuous_actions_are_recorded():
    env = "mpe2.simple_spread_v4:parallel_env(max_cycles=3, continuous_actions=true)"
    still = selfplay.watch(lambda observation: np.zeros(5, np.float32), env=env, sides="together")
    moving = selfplay.watch("random", env=env, sides="together")
    assert len(still.frames) == len(moving.frames) == 4 and still.result != moving.result


def test_real_time_rules_are_recorded_by_their_pictures():
    recording = selfplay.watch("random", env="selfplay/volleyball-v0(frames=15)")
    first, *_, last = frames = frames_of(io.BytesIO(recording.gif))
    assert len(frames) == 6 and (first[:200] != last[:200]).any()


@pytest.mark.parametrize("form", ["env", "parallel_env"])
def test_a_real_time_game_has_a_frame_for_each_round_at_its_own_speed(form):
    recording = selfplay.watch(
        "random", env=f"mpe2.simple_spread_v4:{form}(max_cycles=4)", sides="together"
    )
    assert (len(recording.frames), recording.milliseconds) == (5, 100)
    assert recording.result.startswith("The return is -")


def test_a_long_game_is_thinned_or_stopped():
    game, (player,) = gather([ZERO], "tests.play.games:LateDeal", {})
    record = Recorder(game).record
    thinned = record([player] * 2, 0, 0, Bounds(side=100, frames=10))
    assert 5 < len(thinned.frames) <= 10 and thinned.result == "south wins."
    stopped = record([player] * 2, 0, 0, Bounds(side=100, steps=3))
    assert len(stopped.frames) == 4 and "after 3 steps" in stopped.result


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["random", "--out", "game.mp4"], "ends in .gif"),
        (["random"] * 3 + ["--out", "game.gif"], "has 2 seats"),
        (["random", "--seat", "Z", "--out", "game.gif"], "unknown seat"),
        (["random", "--env", "tests.play.games:Broken", "--out", "game.gif"], "render failed"),
        (["random"], "no window can be opened here"),
    ],
)
def test_mistakes_exit_2_and_write_nothing(shell, tmp_path, monkeypatch, arguments, message):
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    status, _, notes = shell("watch", *arguments)
    assert status == 2 and message in notes and not list(tmp_path.iterdir())
