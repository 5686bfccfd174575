"""The discount that a learner takes when its user gives none."""

from selfplay.games.game import Game

_LEAST, _MOST = 0.9, 0.99


def default_gamma(game: Game) -> float:
    """1, unless a time limit is the game's normal end.

    Learners bootstrap past that limit as if play went on, so without a discount their values would
    grow without bound. The horizon, 1 / (1 - gamma), is four fifths of a seat's moves in a game.
    """
    if not game.findings.ends_by_time_limit:
        return 1.0
    return min(_MOST, max(_LEAST, 1 - 1.25 * game.seats / game.findings.moves))
