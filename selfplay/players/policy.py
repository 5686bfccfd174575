"""Whatever can take a seat, and the kind of it that cannot learn."""

from selfplay.games.random import Random
from selfplay.games.turn import Turn
from selfplay_envs.native import Floats, Native, inline, kernel, virtual

WAIT = -1  # in place of a choice
MOST_LANES = 65_536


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
    is_python = False  # it runs a user's code, which may keep an observation or answer at random
    needs_past = False  # it reads `turn.past`
    needs_key = True  # it reads `turn.position.key`, which a live game must hash at every move
    needs_state = False  # it reads what other seats see, or the environment's `state()`
    is_recurrent = False  # it keeps a state in `turn.hidden`
    lanes = 1  # the games at once with which it is fastest
    most_lanes = MOST_LANES  # 1 if it keeps a game's memory anywhere but in the turn

    @virtual
    def move(self, turn: Turn) -> int:
        """Return a choice, an index into `turn.position.legal`, or WAIT to be called again."""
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
    looks_ahead = True  # it reads `turn.position.state`, which an observation may not give

    @virtual
    def weigh(self, turn: Turn) -> None:
        """Write each legal move's probability to `turn.weights`, or leave the turn `waiting`."""
        raise NotImplementedError

    @kernel
    def move(self, turn: Turn) -> int:
        self.weigh(turn)
        return WAIT if turn.waiting else sample(turn.weights, turn.position.count, turn.random)

    def weigh_now(self, turn: Turn) -> None:
        """With no other turn to wait for."""
        turn.waiting = False
        self.weigh(turn)
        while turn.waiting:
            turn.queue.serve()
            self.weigh(turn)


class Wrapper(Policy):
    """Plays through another policy, and needs what that needs."""

    policy: Policy

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        for trait in (
            "is_exact",
            "looks_ahead",
            "is_python",
            "needs_past",
            "needs_key",
            "is_recurrent",
            "lanes",
            "most_lanes",
        ):
            setattr(self, trait, getattr(policy, trait))
