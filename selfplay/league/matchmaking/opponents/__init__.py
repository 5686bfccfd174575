"""The kinds of opponent that a league can schedule.

Each is an `Opponent` with an `Options` model, made by `Class(context, options)`. Its docstring's
first line is what `selfplay list` shows.
"""

from selfplay.registry import Registry

OPPONENTS = Registry(
    "opponent",
    "selfplay.league.matchmaking.opponents",
    self="learning:SelfPlay",
    rival="learning:Rival",
    past="pools:Past",
    best_response="best_response:BestResponse",
    exploiter="pools:Exploiters",
)
