"""Whatever can take a seat, and the kind of it that cannot learn."""

from selfplay.games.random import Random
from selfplay.games.turn import Turn
from selfplay_envs.native import Floats, Native, inline, kernel, virtual


@inline
def sample(weights: Floats, count: int, random: Random) -> int:
    """Draw from the first `count` probabilities; rounding never selects one that is zero."""
    remaining, chosen = random.uniform(), 0
    for choice in range(count):
        if weights[choice] > 0.0:
            chosen = choice
            remaining -= weights[choice]
            if remaining < 0.0:
                break
    return chosen


class Actor(Native):
    # True if it calls back into Python, which puts its games on the aec engine.
    is_python = False

    @virtual
    def move(self, turn: Turn) -> int:
        """Return a choice: an index into `turn.position.legal`."""
        raise NotImplementedError

    @virtual
    def finish(self, turn: Turn) -> None:
        """The game is over. Called once for each seat held, even if it never moved."""

    @virtual
    def rest(self) -> None:
        """Called once after each game, however many seats were held."""


class Policy(Actor):
    """A frozen way to play. Subclasses write `weigh`, and may write a faster `move`."""

    # False if `weigh` gives one random draw of the policy, or depends on earlier turns.
    # Such a policy is evaluated by playing games.
    is_exact = True

    unseen: int  # moves made in states about which it had learned nothing

    @virtual
    def weigh(self, turn: Turn) -> None:
        """Write each legal move's probability to `turn.weights`."""
        raise NotImplementedError

    @kernel
    def move(self, turn: Turn) -> int:
        self.weigh(turn)
        return sample(turn.weights, turn.position.count, turn.random)
