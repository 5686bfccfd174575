"""`mapped = true`: a live game whose model is its map."""

from selfplay.games.game import Game
from selfplay.games.live.episode import Episode, without_guards
from selfplay.games.mapping.graph import MappedGraph, fingerprint
from selfplay.games.mapping.mapper import map_game


def new_map(live: Game) -> MappedGraph:
    episode = Episode(live, without_guards(live.env), copies=False)
    return MappedGraph(map_game(episode, live.limits.states), live.seats, live.actions)


def with_map(live: Game, graph: MappedGraph) -> Game:
    description = live.description | {"kind": "mapped", "map": fingerprint(graph.export())}
    return Game(description, live.make_env, live.limits, graph, max_moves=graph.longest)
