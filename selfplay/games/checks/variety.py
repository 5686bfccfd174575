"""How varied a game's positions are. It takes more games than the first look, so few ask."""

from collections import Counter, defaultdict
from functools import lru_cache

import numpy as np

from selfplay.games.checks.playouts import Playout, episode_for, limited, playouts
from selfplay.games.game import Game

_GAMES, _FEWEST_GAMES, _MOVES = 200, 3, 2000
# Of the positions of sample games, the share that no other game had. Late in a game, tic-tac-toe
# has about 0.8 and Connect Four 0.997.
_NEW_FOR_A_TABLE, _CLEARLY_FOR_A_TABLE = 0.98, 0.75
_FEWEST_POSITIONS = 100  # to say that they do not repeat
_DEALS = 12
_OPENINGS = 40  # random moves are added until they can go so many ways


@lru_cache(maxsize=8)
def suits_a_table(game: Game, most_games: int = _GAMES) -> bool:
    """Whether positions come up again in other games, both early and late, and for every role.

    On a board the openings repeat, and in a game of cards the endings. Too few games to tell
    give a table the benefit of the doubt.
    """
    if not game.numbers_actions or game.description.get("pictures"):
        return False
    if most_games < _FEWEST_GAMES or game.graph:
        return True
    roles = [str(space) for space in game.description.get("spaces") or [None] * game.seats]
    seen: dict[tuple[str, bool], Counter[int]] = defaultdict(Counter)  # by role, and whether late
    most = min(most_games, _GAMES)
    sample = limited(playouts(episode_for(game), Playout), most, _MOVES, _FEWEST_GAMES)
    new = 1.0
    for playout in sample:
        turns = [(roles[seat], key) for seat, key in zip(playout.movers, playout.keys, strict=True)]
        half = (len(turns) + 1) // 2
        for is_late, part in enumerate((turns[:half], turns[-half:])):
            for role, key in set(part):
                seen[role, bool(is_late)][key] += 1
        new = max((len(keys) / keys.total() for keys in seen.values()), default=1.0)
        if new <= _CLEARLY_FOR_A_TABLE:
            break
    late = sum(keys.total() for (_, is_late), keys in seen.items() if is_late)
    return new <= _NEW_FOR_A_TABLE or (late < _FEWEST_POSITIONS and most_games < _GAMES)


def opening_moves(game: Game) -> int:
    """How many random moves keep deterministic players from repeating a few games.

    Where cards vary the games there are none, since a random bet would decide a hand. Nor do
    they take more than a third of a game.
    """
    episode = episode_for(game)
    if not game.has_model or game.model.has_chance:
        courses, seeds = set(), range(_DEALS + game.seats)
        for playout in playouts(episode, Playout, seeds=seeds, same_choices=True):
            courses.add((*playout.keys, playout.returns))
            if len(courses) > game.seats:  # so it is more than the choice of who opens
                return 0
    sample = list(limited(playouts(episode, Playout), _DEALS, _MOVES))
    longest = max((playout.choices for playout in sample), key=len)
    ways = np.cumprod(longest[:_OPENINGS], dtype=float)
    length = np.mean([len(playout.choices) for playout in sample])
    return min(int(np.searchsorted(ways, _OPENINGS)) + 1, int(length / 3))
