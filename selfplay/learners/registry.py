"""The built-in learners.

Each is a `Learner` with an `Options` model, made by `Class(game, options, random)`. Its
docstring's first line is what `selfplay list` shows.
"""

from typing import Any

from selfplay.learners.afterstate import AfterstateLearner
from selfplay.learners.afterstate_q import AfterstateQLearner
from selfplay.learners.q import QLearner

LEARNERS: dict[str, Any] = {
    "afterstate": AfterstateLearner,
    "afterstate_q": AfterstateQLearner,
    "q": QLearner,
}
