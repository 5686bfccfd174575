"""Composite actions: their numbers, their masks, and agents that give them."""

import itertools
import json
from functools import partial

import numpy as np
import pytest
from gymnasium import spaces

import selfplay
from selfplay.api.players import choose_game
from selfplay.errors import GameError
from selfplay.games.actions import describe_actions, numbering, numberings
from selfplay.games.checks.first_look import vetted
from selfplay.games.masks import Masks
from tests import toys

NESTED = spaces.Dict(
    [("to", spaces.Discrete(3, start=-1)), ("how", spaces.Tuple([spaces.MultiBinary(2)] * 2))]
)
SPACES = [
    spaces.MultiDiscrete([2, 3], start=[1, -1]),
    spaces.MultiDiscrete([[2, 3], [1, 2]], dtype=np.int8),
    spaces.MultiDiscrete([4]),
    spaces.MultiBinary([2, 2]),
    spaces.Box(-1, 1, (2,), np.int32),
    spaces.Tuple([spaces.Discrete(2), spaces.MultiDiscrete([2, 3])]),
    NESTED,
]


def numbered(space):
    return numbering(json.loads(json.dumps(describe_actions(space))))


@pytest.mark.parametrize("space", SPACES, ids=str)
def test_numbers_and_actions_correspond_one_to_one(space):
    actions = numbered(space)
    forms = list(map(actions.form, range(actions.count)))
    assert all(map(space.contains, forms))
    assert list(map(actions.number, forms)) == list(range(actions.count))
    space.seed(0)
    assert len({actions.number(space.sample()) for _ in range(500)}) == actions.count


def test_the_last_part_changes_fastest():
    forms = map(numbered(SPACES[0]).form, range(6))
    assert list(map(tuple, forms)) == list(itertools.product([1, 2], [-1, 0, 1]))


def bits(*values):
    return np.int8(values)


@pytest.mark.parametrize(
    ("space", "mask"),
    [
        (SPACES[0], (bits(0, 1), bits(1, 0, 1))),
        (SPACES[0], (bits(1, 1), bits(0, 0, 0))),
        (SPACES[1], ((bits(1, 1), bits(0, 1, 1)), (bits(1), bits(0, 1)))),
        (SPACES[3], np.int8([[2, 0], [1, 2]])),
        (spaces.MultiDiscrete([2, 2]), (bits(1, 1), bits(1, 0))),
        (NESTED, {"to": bits(1, 0, 1), "how": (bits(2, 1), bits(0, 2))}),
    ],
)
def test_a_mask_allows_what_gymnasium_samples_with_it(space, mask):
    actions = numbered(space)
    space.seed(0)
    sampled = {actions.number(space.sample(mask)) for _ in range(200)}
    assert set(actions.allowed(mask).nonzero()[0]) == sampled


def masks_of(space, **reading):
    return Masks({"action_spaces": [describe_actions(space)] * 2} | reading)


@pytest.mark.parametrize(
    "given",
    [
        [0, 0, 0, 1, 0, 1],
        np.array([[0, 0, 0], [1, 0, 1]]),
        bits(0, 1, 1, 0, 1),
        [[0, 1], [1, 0, 1]],
        [(2, 1), (2, -1)],
        {(2, 1), (2, -1)},
    ],
)
def test_every_way_to_give_the_legal_actions(given):
    assert masks_of(SPACES[0], mask="legal").legal({}, {"legal": given}, 0).tolist() == [3, 5]


@pytest.mark.parametrize("mask", [[1, 1, 1], ([1, 1],), {"a": [1]}, ([1, 1], [1, 1]), 3])
def test_a_mask_that_does_not_fit_is_refused(mask):
    with pytest.raises(GameError, match="mask does not fit the action space"):
        masks_of(SPACES[0]).legal({"action_mask": mask}, {}, 0)


class Lock(toys.Toy):
    """North wins by its one right action. South's masked action would win, and is never taken."""

    action_spaces = (NESTED, spaces.MultiDiscrete([2, 2]))
    south_mask = (bits(1, 0), bits(1, 1))

    def shown(self, seat):
        return self.is_open() + 1 if self.past else 0

    def is_open(self):
        first = self.past[0]
        return first["to"] == -1 and np.concatenate(first["how"]).tolist() == [1, 0, 0, 1]

    def _select(self):
        super()._select()
        self.infos = {"north": {}, "south": {"action_mask": self.south_mask}}

    def move(self, seat, action):
        assert seat == 0 or action[0] == 0
        return self.end_if(seat == 1, not self.is_open())


@pytest.mark.parametrize("mapped", [False, True])
def test_a_saved_agent_acts_in_the_environments_form(tmp_path, mapped):
    agents = {"a": {"learner": "q(epsilon=1)", "games": 500, "opponents": "random"}}
    league = {"env": Lock, "seeds": 1, "mapped": mapped, "agents": agents}
    league["evaluation"] = {"every": 500, "games": 10}
    selfplay.run_league(league, out=tmp_path, jobs=1, report=False)
    (file,) = tmp_path.glob("agents/**/*.npz")
    action = selfplay.player(file).act(np.zeros(1), seat=0)
    assert NESTED.contains(action)
    assert (action["to"], np.concatenate(action["how"]).tolist()) == (-1, [1, 0, 0, 1])


def test_function_players_answer_in_the_environments_form():
    def opener(observation):
        return np.array([0, 1]) if observation[0] else {"to": -1, "how": ([1, 0], [0, 1])}

    assert selfplay.match(opener, opener, Lock, games=2).reward.tolist() == [1, -1]
    for answer, message in [([1, 0], r"chose \[1, 0\], which is not legal"), (1, "such as array")]:
        with pytest.raises(GameError, match=message):
            selfplay.match(lambda _, a=answer: a, "random", Lock, games=2, seat=1)


@pytest.mark.parametrize(
    ("grid", "is_joint"), [([[1, 0], [1, 0]], False), ([[1, 0], [0, 1]], True)]
)
def test_the_first_look_finds_whether_a_mask_ties_the_parts(grid, is_joint):
    class Unlocked(Lock):
        south_mask = np.int8(grid)

        def move(self, seat, action):
            return self.end_if(seat == 1, action[0] if seat else 0)

    game = choose_game(Unlocked, [], {})
    assert vetted(game).findings.has_joint_masks is is_joint


def test_a_mask_with_two_readings_is_refused():
    with pytest.raises(GameError, match="give a tuple with a mask for each part"):
        selfplay.evaluate("random", partial(Lock, south_mask=bits(1, 1, 0, 0)), games=2)


@pytest.mark.parametrize(
    ("space", "message"),
    [
        (spaces.Tuple([spaces.Discrete(2), spaces.Box(0, np.inf)]), "needs finite bounds"),
        (spaces.Text(3), "not among them"),
        (spaces.Discrete(100_001), "at most 100,000 choices"),
        (spaces.MultiBinary(10**9), "at most 4,096 parts"),
        (spaces.MultiDiscrete([2**32] * 2000), "at most 100,000 choices"),
    ],
    ids=lambda each: type(each).__name__,
)
def test_actions_that_cannot_be_numbered_are_refused(space, message):
    with pytest.raises(GameError, match=message):
        selfplay.evaluate("random", partial(toys.Nim, action_spaces=[space] * 2))


UNNUMBERED = [
    spaces.Box(-2, 5, (2, 2)),
    spaces.Box(np.float64([0, 3]), np.float64([1e-3, 3]), dtype=np.float64),
    spaces.Box(0, 1, ()),
    spaces.MultiBinary(40),
    spaces.MultiDiscrete([9] * 12, start=[-4] * 12),
    spaces.Dict(aim=spaces.Box(-1, 1, (2,)), fire=spaces.Tuple([spaces.Discrete(3, start=1)])),
]


@pytest.mark.parametrize("space", UNNUMBERED)
def test_parts_are_drawn_inside_the_space_and_come_back_from_its_form(space):
    (numbering,) = numberings({"action_spaces": [describe_actions(space)]})
    uniform = np.random.default_rng(0).random
    for _ in range(20):
        form = numbering.form(numbering.sample(None, {}, uniform))
        assert space.contains(form)
        again = numbering.form(numbering.whole.to_parts(form))
        np.testing.assert_allclose(*(spaces.flatten(space, each) for each in (form, again)), 1e-6)


def test_parts_are_drawn_by_their_own_masks():
    space = spaces.Tuple([spaces.Box(0, 1), spaces.Discrete(4), spaces.MultiBinary(2)])
    (numbering,) = numberings({"action_spaces": [describe_actions(space)]})
    info = {"action_mask": (None, np.int8([0, 1, 0, 1]), np.int8([1, 2]))}
    uniform = np.random.default_rng(0).random
    drawn = {numbering.sample(None, info, uniform)[1:] for _ in range(50)}
    assert drawn == {(1, 1, 0), (1, 1, 1), (3, 1, 0), (3, 1, 1)}
