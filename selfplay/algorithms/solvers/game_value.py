"""What each seat of a constant-sum game earns at equilibrium."""

from functools import lru_cache

from selfplay.algorithms.solvers.minimax import minimax
from selfplay.games.graph import Graph


def _lead(graph: Graph) -> float:
    if graph.perfect_information:
        return float(minimax(graph)[1][0])
    # scipy is slow to import.
    from selfplay.algorithms.solvers.sequence_form import equilibrium_lead

    return equilibrium_lead(graph)


@lru_cache(maxsize=4)
def game_values(graph: Graph) -> tuple[float, float]:
    half_total = float(graph.scores[graph.endings[0]].sum()) / 2
    lead = _lead(graph)
    return half_total + lead, half_total - lead
