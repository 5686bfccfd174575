import numpy as np

from selfplay_envs.catalog import make_env


def rendering(game, mode, actions, **options):
    env = make_env(f"selfplay/{game}-v0", mode, **options)
    for action in actions:
        env.step(action)
    return env.render()


def test_a_free_cell_shows_the_action_that_takes_it():
    assert rendering("mnk", "ansi", [5, 0], m=3, n=4) == " O  1  2  3\n 4  X  6  7\n 8  9 10 11"


def test_where_stones_fall_the_columns_are_numbered():
    text = rendering("connect_four", "ansi", [1, 1, 3], rows=2, columns=4)
    assert text == "0 1 2 3\n. O . .\n. X . X"


def test_a_picture_has_each_stone_where_the_text_has_it():
    picture = rendering("connect_four", "rgb_array", [1, 1, 3], rows=4, columns=4)
    for colour, cells in [((0, 114, 178), {(3, 1), (3, 3)}), ((226, 112, 29), {(2, 1)})]:
        places = np.argwhere((picture == colour).all(axis=2)) * 4 // len(picture)
        found, counts = np.unique(places, axis=0, return_counts=True)
        assert set(map(tuple, found[counts > 2000].tolist())) == cells
