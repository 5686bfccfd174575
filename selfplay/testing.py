"""A conformance check for your own learner. docs/extending.md is the guide."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from selfplay.algorithms.learner import Learner
from selfplay.arena.arena import Arena
from selfplay.arena.selection import arena_for
from selfplay.arrays import Arrays
from selfplay.budget import Budget
from selfplay.errors import GameError
from selfplay.evaluation.judge import Judge
from selfplay.evaluation.scorecard import average
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.games.turn import Turn
from selfplay.notation import Spec, parse_spec
from selfplay.options import Count, Options
from selfplay.players.policy import Actor, Policy
from selfplay.players.python import PythonPolicy
from selfplay.players.uniform import Uniform
from selfplay.specs.games import DEFAULT_ENV, GameOptions, env_spec, make_game
from selfplay.specs.learners import make_learner
from selfplay.training.collector import train

__all__ = ["check_learner"]

_PROBE_GAMES = 40


class _Arguments(Options):
    games: Count


class _Probe(PythonPolicy):
    """Plays at random, and notes what a policy would have done."""

    def __init__(self, policy: Policy) -> None:
        super().__init__("probe")
        self.policy, self.needs_past = policy, policy.needs_past
        self.answers: list[float] = []

    def answer(self, turn: Turn) -> int:
        self.policy.weigh_now(turn)
        self.answers += turn.weights[: turn.position.count].tolist()
        return turn.legal[turn.random.below(turn.position.count)]


def _same_states(one: Arrays, other: Arrays) -> bool:
    return one.keys() == other.keys() and all(
        (one[name].shape, one[name].tobytes()) == (other[name].shape, other[name].tobytes())
        for name in one
    )


class _Trial:
    def __init__(self, spec: Spec, game: Game, games: int) -> None:
        self.spec, self.game, self.games = spec, game, games

    def require(self, holds: bool, fault: str) -> None:
        if not holds:
            raise GameError(f"the learner {self.spec.name} {fault}")

    def new(self) -> Learner:
        return make_learner(self.spec, self.game, Random(0, "learner"), Budget(self.games))

    def train(self, learner: Learner, games: int, *purpose: object) -> None:
        """Half of the games in every seat, and half against the random player."""
        for opponent, share in ((learner, games // 2), (Uniform(), games - games // 2)):
            arena = self._arena(learner, opponent, share, *purpose)
            train(arena, [learner], Budget(share))

    def _arena(self, own: Actor, other: Actor, games: int, *purpose: object) -> Arena:
        return arena_for(self.game, own, [other], "alternate", Random(0, *purpose), games)

    def answers(self, policy: Policy) -> np.ndarray:
        """Its probabilities in the same situations each time."""
        probe = _Probe(policy)
        self._arena(probe, probe, _PROBE_GAMES, "probe").play(_PROBE_GAMES)
        return np.array(probe.answers)

    def plays_as(self, policy: Policy, answers: np.ndarray) -> bool:
        return np.allclose(self.answers(policy), answers, rtol=0, atol=1e-9)

    def mean_return(self, policy: Policy) -> float | None:
        """Against the random player, if it can be computed exactly."""
        judge = Judge(self.game)
        own = judge.tabulate(policy)
        if own.strategy is None:
            return None
        met = judge.meet(
            own, [judge.tabulate(Uniform())], self.game.every_seat, 0, lambda: Random(0)
        )
        return average(met, "mean_return")


def _check_policy(trial: _Trial, learner: Learner) -> np.ndarray:
    state, answers = learner.export(), trial.answers(learner.policy())
    trial.require(
        trial.plays_as(learner.policy(), answers),
        "gives two answers to one view; policy must not explore or draw: return probabilities",
    )
    trial.require(
        _same_states(state, learner.export()),
        "changes its state in policy, so evaluation would change training; "
        "add no table entries and draw no random numbers there",
    )
    return answers


def _check_independence(trial: _Trial, learner: Learner, first: Arrays) -> None:
    twin = trial.new()
    trial.require(
        _same_states(twin.export(), first),
        "starts differently for the same seed; draw all randomness from `seed`, and keep "
        "nothing in the class or in a global",
    )
    trial.train(twin, trial.games)
    trial.require(
        _same_states(twin.export(), learner.export()),
        "learns differently from the same seed and games; draw all randomness from `seed`",
    )


def _check_saving(trial: _Trial, learner: Learner, answers: np.ndarray) -> None:
    snapshot, resumed = learner.thaw(learner.freeze()), trial.new()
    trial.require(
        trial.plays_as(snapshot, answers),
        "plays differently after export and restore; export all that policy reads",
    )
    resumed.restore(learner.export())
    for each in (learner, resumed):
        trial.train(each, trial.games // 2 + 1, "more")
    trial.require(
        trial.plays_as(snapshot, answers),
        "shares what it learns with its snapshots; keep nothing in the class or in a global",
    )
    trial.require(
        not learner.resumes_exactly or _same_states(resumed.export(), learner.export()),
        "declares resumes_exactly, but a restored copy goes on differently; export its "
        "schedules, counters, buffers and random state too",
    )


def check_learner(
    learner: type | str | Mapping[str, Any], env: Any = DEFAULT_ENV, *, games: int = 1000
) -> None:
    """Train a learner for `games`, and raise a `SelfplayError` that names its first fault.

    `learner` is the class, or a spec with options as in a league.
    """
    game = make_game(env_spec(env), GameOptions())
    games = _Arguments.check({"games": games}).games
    trial = _Trial(parse_spec(learner), game, games)
    trained = trial.new()
    first = trained.export()
    untrained = _check_policy(trial, trained)
    before = trial.mean_return(trained.policy())
    trial.train(trained, trial.games)
    answers = _check_policy(trial, trained)
    _check_independence(trial, trained, first)
    after = trial.mean_return(trained.policy())
    advice = f"after {trial.games:,} games; check learn, or raise games"
    trial.require(not np.array_equal(answers, untrained), f"plays as it did untrained {advice}")
    if before is not None and after is not None:
        change = f"a return of {before:.3f} before, and {after:.3f}"
        trial.require(after > before, f"does no better against random: {change} {advice}")
    _check_saving(trial, trained, answers)
