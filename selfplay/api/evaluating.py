"""How good one player is."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from selfplay.api.players import Seeded, gather
from selfplay.engines.seating import seats_facing
from selfplay.evaluation.judge import DEFAULT_GAMES, Judge
from selfplay.evaluation.scores import MEASURES, Score, average, with_intervals
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.league.file.schema import as_list
from selfplay.notation import Spec, parse_spec, unused_name
from selfplay.options import Count
from selfplay.solvers.shortest_loss import shortest_loss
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
    _scores: dict[str, list[Score]] = field(repr=False)
    _game: Game = field(repr=False)
    _strategy: Floats | None = field(repr=False, compare=False)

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
    Otherwise `games` are played against each. `game_options` are a league's `mapped`, `max_moves`,
    `rewards`, `mask` and `limits`.
    """
    arguments = _Arguments.check({"games": games, "seed": seed})
    further = [spec for spec in map(parse_spec, as_list(opponents)) if spec not in _ALWAYS_MET]
    game, (own, *others) = gather([player, "random", *further], env, game_options)
    judge = Judge(game)
    entrant = judge.enter(own.policy, None if game.paid_alike else own.seats)
    scores: dict[str, list[Score]] = {}
    for other in others:
        label = unused_name(other.name, scores)
        random = Random(arguments.seed, "evaluate", label)
        facing = judge.enter(other.policy, seats_facing(own.seats, game))
        scores[label] = judge.scores(entrant, facing, own.seats, arguments.games, random)
    scores["self"] = judge.with_itself(entrant, arguments.games, Random(arguments.seed, "self"))
    scores["best_response"] = judge.against_best_response(entrant, own.seats)
    return Evaluation(
        **{measure: average(scores["random"], measure) for measure in (*MEASURES, "unseen")},
        exploitability=average(scores["best_response"], "exploitability"),
        nash_conv=average(scores["best_response"], "nash_conv"),
        self_play=average(scores["self"], "mean_return"),
        exact=all(score.exact for score in scores["random"]),
        _scores=scores,
        _game=game,
        _strategy=entrant.strategy,
    )
