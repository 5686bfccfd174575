import numpy as np

from selfplay_envs.catalog import make_env


def rendering(game, mode, actions, **options):
    env = make_env(f"selfplay/{game}-v0", mode, **options)
    for action in actions:
        env.step(action)
    return env.render()


def test_a_free_cell_shows_the_action_that_takes_it():
    assert rendering("mnk", "ansi", [5, 0], m=3, n=4) == " O  1  2  3\n 4  X  6  7\n 8  9 10 11"


def test_where_stones_fall_the_open_columns_are_numbered_below():
    text = rendering("connect_four", "ansi", [1, 1, 3], rows=2, columns=4)
    assert text == ". O . .\n. X . X\n0   2 3"


def test_a_picture_has_each_stone_where_the_text_has_it():
    picture = rendering("mnk", "rgb_array", [1, 5], m=2, n=3).astype(int)
    blueness = (picture[..., 2] - picture[..., 0]).reshape(2, 120, 3, 120).mean(axis=(1, 3))
    assert np.sign(np.round(blueness / 12)).tolist() == [[0, 1, 0], [0, 0, -1]]
