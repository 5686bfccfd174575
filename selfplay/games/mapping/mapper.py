"""From a live game to the arrays of its map."""

from collections.abc import Iterator
from operator import add

import numpy as np

from selfplay.games.live.episode import Episode
from selfplay.games.mapping.explorer import Explorer, Rewards, Situation
from selfplay.games.mapping.refusals import cannot_map, too_large
from selfplay.games.mapping.size import estimate_size
from selfplay.games.turn import TOLERANCE
from selfplay.terminal import note
from selfplay_envs.model import OVER

_CHECKED_MOVES = 8_000
_ALL_GAMES_MOVES = 40_000  # if every possible game fits in so many moves, all are played
_SLOW_POSITIONS = 30_000


def map_game(episode: Episode, limit: int) -> dict[str, np.ndarray]:
    game, explorer = episode.game, Explorer(episode, limit)
    if (estimate := estimate_size(explorer)) > _SLOW_POSITIONS:
        note(f"Mapping {game.name}, which has {estimate:,} positions or more, may take minutes.")
    explorer.explore()
    (start,) = explorer.origin.known()
    if start.child.mover == OVER:
        raise cannot_map(game.name, "it ends before any move")
    # Transpositions are where hidden state shows, so they are tried in other combinations.
    for route in _routes_to_check(explorer, start.child):
        explorer.play(route)
    moves = 0
    while moves < _CHECKED_MOVES:
        moves += len(explorer.play())
    return _arrays(_nodes(start.child, start.gains, game.name, limit))


def _routes_to_check(explorer: Explorer, start: Situation) -> Iterator[list[int]]:
    """Every possible game, or a sample in which long games are as likely as short ones."""
    games: dict[Situation, int] = {}  # how many go on from each situation
    deepest_first = sorted(
        explorer.situations.values(), key=lambda each: -max(each.untried, default=np.inf)
    )
    for situation in deepest_first:
        games[situation] = sum(games[outcome.child] for outcome in situation.known()) or 1
    total = games[start]
    longest = 1 + max(max(each.untried, default=0) for each in games)
    if total * longest <= _ALL_GAMES_MOVES:
        numbers = list(range(total))
    else:
        numbers = [explorer.random.randrange(total) for _ in range(_CHECKED_MOVES // longest + 1)]
    return (_route(start, number, games) for number in numbers)


def _route(here: Situation, number: int, games: dict[Situation, int]) -> list[int]:
    """The choices of the game that has this number, in dictionary order."""
    route = []
    while here.mover != OVER:
        for choice, outcome in enumerate(here.known()):
            if number < games[outcome.child]:
                route.append(choice)
                here = outcome.child
                break
            number -= games[outcome.child]
    return route


# A situation, the scores so far, and the node that each move leads to.
_Node = tuple[Situation, Rewards, list[int]]


def _nodes(start: Situation, scores: Rewards, name: str, limit: int) -> list[_Node]:
    """A node for each situation and scores with which it can be reached, breadth first."""
    nodes: list[_Node] = [(start, scores, [])]
    numbers: dict[tuple[object, ...], int] = {}
    for situation, before, children in nodes:
        for child, gains, *_ in situation.known():
            scores = tuple(map(add, before, gains))
            identity = (child, *[round(score / TOLERANCE) for score in scores])
            children.append(numbers.setdefault(identity, len(nodes)))
            if children[-1] == len(nodes):
                nodes.append((child, scores, []))
        if len(nodes) > limit:
            raise too_large(name, limit)
    return nodes


def _arrays(nodes: list[_Node]) -> dict[str, np.ndarray]:
    situations, scores, children = zip(*nodes, strict=True)
    observations = "\n".join(situation.observation for situation in situations)
    return {
        "movers": np.array([situation.mover for situation in situations], np.int64),
        "keys": np.array([situation.key for situation in situations], np.int64),
        "scores": np.array(scores, np.float64),
        "first_edge": np.cumsum([0, *map(len, children)], dtype=np.int64),
        "edge_actions": np.array([a for each in situations for a in each.legal], np.int32),
        "children": np.array([child for each in children for child in each], np.int32),
        "observations": np.frombuffer(observations.encode(), np.uint8),
    }
