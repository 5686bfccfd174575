import numpy as np
import pytest

from selfplay.games.symmetries import find_symmetries
from selfplay_envs.connect_four import ConnectFour
from selfplay_envs.mnk import MNK
from tests.players.searching import turn_after


@pytest.mark.parametrize(
    ("model", "count"), [(ConnectFour(), 2), (MNK(3, 3, 3), 8), (MNK(4, 5, 4), 4)]
)
def test_an_observations_image_is_that_of_the_image_of_its_game(model, count):
    actions = [1, 0, 5, 2]
    turn = turn_after(model, actions)
    seen = turn.observation["observation"].ravel()
    found = find_symmetries(model, len(seen))
    assert len(found.actions) == count
    for entries, moves, images in zip(*found, model.action_maps, strict=True):
        image = turn_after(model, images[actions])
        assert (seen[entries] == image.observation["observation"].ravel()).all()
        assert (turn.mask[moves] == image.mask).all()


def test_a_false_symmetry_is_left_out():
    model = ConnectFour()
    model.action_maps = np.array([np.arange(7), np.arange(7)[::-1], [1, 0, 2, 3, 4, 5, 6]])
    assert len(find_symmetries(model, 84).actions) == 2
