"""What each seat of a constant-sum game earns at equilibrium."""

from functools import lru_cache

from selfplay.games.graph import Graph
from selfplay.solvers.minimax import minimax
from selfplay_envs.rules import OVER


@lru_cache(maxsize=4)
def game_values(graph: Graph) -> tuple[float, float]:
    half_total = float(graph.scores[graph.movers == OVER][0].sum()) / 2
    lead = float(minimax(graph)[1][0])
    return half_total + lead, half_total - lead
