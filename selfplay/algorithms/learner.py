"""What a league needs of any learner."""

from typing import Any

import numpy as np

from selfplay.arrays import Arrays
from selfplay.errors import GameError
from selfplay.players.policy import Actor, Policy

FIGURES = ("loss", "policy_loss", "value_loss", "entropy")


class Learner(Actor):
    """An actor that explores in `move`, and learns from its own turns and from `finish`.

    It may hold several seats of one game. If all that it remembers of a game is in the turn, it
    can raise `most_lanes`.
    """

    most_lanes = 1
    # False if a restored learner would not go on exactly as the exported one.
    resumes_exactly = True
    # What a user should be told about how it will learn this game, if anything.
    remark = ""
    # Whether it can learn actions that have no numbers, such as continuous ones.
    takes_parts = False
    # A learner that updates between games, not inside `move`, sets this when it has collected
    # enough. It then waits for `take_trajectories` and `update`.
    is_due = False
    progress = 0.0  # the share of its budget that is spent; whoever calls `update` keeps it current

    @property
    def layout(self) -> str:
        """What its arrays mean, in words. Learners of one layout can `inherit` from each other."""
        raise NotImplementedError

    @property
    def worked_out(self) -> dict[str, Any]:
        """Options that it has chosen for this game. They are saved, so that it loads the same."""
        return {}

    def take_trajectories(self) -> Any:
        """What it has collected since its last update."""
        raise NotImplementedError

    def update(self, trajectories: Any) -> None:
        raise NotImplementedError

    def policy(self) -> Policy:
        """The learned way to play, without exploration. It may change as learning goes on."""
        raise NotImplementedError

    def freeze(self) -> Arrays:
        """A copy of what play needs."""
        raise NotImplementedError

    def thaw(self, arrays: Arrays) -> Policy:
        """The policy in frozen arrays, which it may keep but never changes."""
        raise NotImplementedError

    def export(self) -> Arrays:
        """A copy of all that learning has changed. Saved agents hold this."""
        raise NotImplementedError

    def restore(self, arrays: Arrays) -> None:
        """Go on from exported arrays, taking them over."""
        raise NotImplementedError

    def take_figures(self) -> dict[str, float]:
        """Means since the last call, of any of `FIGURES`. What is not yet taken is exported."""
        return {}

    def require_finite(self) -> None:
        """Values of NaN make no move at all, which exact evaluation would score as a draw."""
        for array in self.freeze().values():
            if array.dtype.kind == "f" and not np.isfinite(array).all():
                raise GameError(
                    "a learner diverged: its values hold NaN or infinity; "
                    "give it smaller rewards or smaller steps"
                )

    def inherit(self, arrays: Arrays) -> None:
        """Take over another learner's knowledge, but keep this one's own schedules."""
        self.restore(arrays)
