"""How good one player is."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property, partial
from typing import Any

import pandas as pd

from selfplay.algorithms.learner import Learner
from selfplay.algorithms.solvers.shortest_loss import shortest_loss
from selfplay.api.players import Seeded, gather
from selfplay.arena.seating import seats_facing
from selfplay.evaluation.exploiter import probe
from selfplay.evaluation.judge import DEFAULT_GAMES, Judge
from selfplay.evaluation.notebook import as_html
from selfplay.evaluation.scorecard import (
    Encounter,
    Score,
    average,
    metrics_of,
    scores_of,
    with_intervals,
)
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.league.file.schema import as_list
from selfplay.notation import Spec, parse_spec, unused_name
from selfplay.options import Count, located
from selfplay.specs.learners import annealing_over, make_learner
from selfplay.specs.suiting import exploiter_for, exploiter_games
from selfplay.training.assessor import ExploiterTrial
from selfplay_envs.native import Floats

_ALWAYS_MET = (Spec("random"), Spec("best_response"))


class _Arguments(Seeded):
    games: Count


@dataclass(frozen=True)
class Evaluation:
    """Against the random player, averaged over the seats that the player was trained in."""

    win: float
    draw: float
    loss: float
    mean_return: float
    exploitability: float  # NaN unless it is exact
    exact: bool
    unseen: float  # the share of sampled moves made in states never met in training; else NaN
    nash_conv: float  # NaN unless it is exact
    self_play: float  # its return with itself, where all are paid alike; else NaN
    exploitability_lower_bound: float  # these two come from an `exploiter`; else NaN
    nash_conv_lower_bound: float
    cut_short: float  # the share of its games with random that were stopped before their end
    _scores: dict[str, list[Score]] = field(repr=False)
    _game: Game = field(repr=False)
    _strategy: Floats | None = field(repr=False, compare=False)

    def _repr_html_(self) -> str:
        figures = {each.name: getattr(self, each.name) for each in fields(self) if each.repr}
        return as_html(pd.DataFrame([figures]))

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each opponent and seat, with 95% intervals where it was sampled."""
        rows = [(label, *score) for label, scores in self._scores.items() for score in scores]
        return with_intervals(pd.DataFrame(rows, columns=["opponent", *Score._fields]))

    @cached_property
    def shortest_loss(self) -> tuple[int, list[int]] | None:
        """The seat and the actions of a shortest game that the player can lose, if known."""
        graph = self._game.graph
        if graph is None or self._strategy is None:
            return None
        seats = (score.seat for score in self._scores["random"])
        losses = ((seat, shortest_loss(graph, self._strategy, seat)) for seat in seats)
        found = [(seat, actions) for seat, actions in losses if actions is not None]
        return min(found, key=lambda loss: len(loss[1]), default=None)


def _is_exploiter(spec: Spec) -> bool:
    return spec.name == "exploiter" and spec.target is None


def _trial(spec: Spec, game: Game, seed: int) -> tuple[Learner, int, Random]:
    """An exploiter, its games and its luck. Making it shows any mistake before the work starts."""
    random = Random(seed, "exploiter")
    with located("exploiter"):
        options = ExploiterTrial.check(spec.options)
        games = options.games or exploiter_games(game)
        learner = annealing_over(options.learner or exploiter_for(game), games)
        return make_learner(learner, game, random), games, random


def evaluate(
    player: Any,
    env: Any = None,
    *,
    opponents: Sequence[Any] = (),
    games: int = DEFAULT_GAMES,
    seed: int = 0,
    **game_options: Any,
) -> Evaluation:
    """Results against the random player, the best response and any further `opponents`.

    They are exact where the game can be enumerated and both players give their probabilities.
    Otherwise `games` are played against each. The opponent `exploiter(games=N, learner=...)` is
    trained against the player first. `game_options` are a league's `model`, `mapped`, `max_moves`,
    `rewards`, `mask` and `limits`.
    """
    arguments = _Arguments.check({"games": games, "seed": seed})
    further = [spec for spec in map(parse_spec, as_list(opponents)) if spec not in _ALWAYS_MET]
    players = [spec for spec in further if not _is_exploiter(spec)]
    game, (own, *others) = gather([player, "random", *players], env, game_options)
    judge = Judge(game)
    trials = [_trial(spec, game, arguments.seed) for spec in further if _is_exploiter(spec)]
    entrant = judge.tabulate(own.policy, None if game.paid_alike else own.seats, pruned=True)
    met: dict[str, list[Encounter]] = {}
    for other in others:
        label = unused_name(other.name, met)
        luck = partial(Random, arguments.seed, "evaluate", label)
        facing = judge.tabulate(other.policy, seats_facing(own.seats, game))
        met[label] = judge.meet(entrant, [facing], own.seats, arguments.games, luck)
    scores = {label: scores_of(met[label]) for label in met}
    probes = [
        probe(judge, own.policy, own.seats, learner, training, arguments.games, random)
        for learner, training, random in trials
    ]
    for found in probes:
        scores[unused_name("exploiter", scores)] = found.scores
    luck = partial(Random, arguments.seed, "self")
    if with_itself := judge.with_itself(entrant, arguments.games, luck):
        scores["self"] = with_itself
    scores["best_response"] = judge.against_best_response(entrant, own.seats)
    figures = metrics_of(met["random"], scores["best_response"], with_itself)
    for bound in "exploitability_lower_bound", "nash_conv_lower_bound":
        figures[bound] = max((getattr(found, bound) for found in probes), default=math.nan)
    return Evaluation(
        **figures,
        unseen=average(scores["random"], "unseen"),
        _scores=scores,
        _game=game,
        _strategy=entrant.strategy,
    )
