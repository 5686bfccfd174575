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
from selfplay.budget import Budget
from selfplay.evaluation.exploiter import probe
from selfplay.evaluation.judge import Judge, Tabulated
from selfplay.evaluation.notebook import as_html
from selfplay.evaluation.sampling import DEFAULT_GAMES, SampledGames
from selfplay.evaluation.scorecard import (
    MEASURES,
    Scorecard,
    average,
    figures_of,
    total_of,
    with_intervals,
)
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.league.file.schema import as_list
from selfplay.notation import Spec, parse_spec, unused_name
from selfplay.options import located
from selfplay.specs.learners import make_learner
from selfplay.specs.suiting import exploiter_for, exploiter_games
from selfplay.training.evaluator import ProbeOptions
from selfplay_envs.native import Floats

_ALWAYS_MET = (Spec("random"), Spec("best_response"))


class _Arguments(Seeded):
    games: SampledGames


@dataclass(frozen=True)
class Evaluation:
    """Against the random player, averaged over the sides that the player has learned."""

    win: float
    draw: float
    loss: float
    mean_return: float
    exploitability: float  # NaN unless it is exact
    exact: bool
    unseen: float  # the share of sampled moves made in states never met in training; else NaN
    nash_conv: float  # NaN unless it is exact
    self_play: float  # its return with itself, in a cooperative game; else NaN
    exploitability_lower_bound: float  # these two come from an `exploiter`; else NaN
    nash_conv_lower_bound: float
    cut_short: float  # the share of its games with random that were stopped before their end
    _cards: dict[str, list[Scorecard]] = field(repr=False, compare=False)
    game: Game = field(repr=False)
    _strategy: Floats | None = field(repr=False, compare=False)

    def _repr_html_(self) -> str:
        figures = {each.name: getattr(self, each.name) for each in fields(self) if each.repr}
        return as_html(pd.DataFrame([figures]))

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each opponent and side, with 95% intervals where it was sampled."""
        cards = self._cards
        rows = [{"opponent": label, **card.row()} for label in cards for card in cards[label]]
        return with_intervals(pd.DataFrame(rows).drop(columns="random_return"))

    @cached_property
    def totals(self) -> pd.DataFrame:
        """A row for each opponent, over every side. Its intervals are over the deals."""
        rows = [{"opponent": label, **total_of(own)} for label, own in self._cards.items() if own]
        figures = [name + end for name in MEASURES for end in ("", "_low", "_high")]
        return pd.DataFrame(rows, columns=["opponent", *figures, "cut_short", "exact"])

    @cached_property
    def shortest_loss(self) -> tuple[int, list[int]] | None:
        """The seat and the actions of a shortest game that the player can lose, if known."""
        graph = self.game.graph
        if graph is None or self._strategy is None or self.game.sides.has_teams:
            return None
        seats = (card.seat for card in self._cards["random"])
        losses = ((seat, shortest_loss(graph, self._strategy, seat)) for seat in seats)
        found = [(seat, actions) for seat, actions in losses if actions is not None]
        return min(found, key=lambda loss: len(loss[1]), default=None)


def _is_exploiter(spec: Spec) -> bool:
    return spec.name == "exploiter" and spec.target is None


def _exploiter(spec: Spec, game: Game, seed: int) -> tuple[Learner, int, Random]:
    """An exploiter, its games and its random stream. It is made early, to show any mistake."""
    random = Random(seed, "exploiter")
    with located("exploiter"):
        options = ProbeOptions.check(spec.options)
        games = options.games or exploiter_games(game)
        learner = options.learner or exploiter_for(game)
        return make_learner(learner, game, random, Budget(games)), games, random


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
    trained against the player first. `game_options` are a league's `sides`, `model`, `mapped`,
    `max_moves`, `rewards`, `mask` and `limits`.
    """
    arguments = _Arguments.check({"games": games, "seed": seed})
    further = [spec for spec in map(parse_spec, as_list(opponents)) if spec not in _ALWAYS_MET]
    players = [spec for spec in further if not _is_exploiter(spec)]
    game, (own, *others) = gather([player, "random", *players], env, game_options)
    judge = Judge(game)
    exploiters = [_exploiter(spec, game, arguments.seed) for spec in further if _is_exploiter(spec)]
    tabulated = judge.tabulate(own.policy, own.seats, pruned=True)
    facing: dict[str, Tabulated] = {}
    for other in others:
        label = unused_name(other.name, [*facing, "self", "best_response"])
        facing[label] = judge.tabulate(other.policy, seats_facing(own.seats, game))
    random = partial(Random, arguments.seed, "evaluate")
    cards = judge.assess(tabulated, facing, own.seats, arguments.games, random)
    figures = figures_of(cards)
    probes = [
        probe(judge, own.policy, own.seats, learner, training, arguments.games, stream)
        for learner, training, stream in exploiters
    ]
    for found in probes:
        cards[unused_name("exploiter", cards)] = found.cards
    for bound in "exploitability_lower_bound", "nash_conv_lower_bound":
        figures[bound] = max((getattr(found, bound) for found in probes), default=math.nan)
    unseen = average(cards["random"], "unseen")
    return Evaluation(
        **figures, unseen=unseen, _cards=cards, game=game, _strategy=tabulated.strategy
    )
