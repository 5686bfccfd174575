"""The built-in players.

Each is a `Policy` with an `Options` model, made by `Class(game, options)`. Its docstring's first
line is what `selfplay list` shows.
"""

from selfplay.registry import Registry

PLAYERS = Registry(
    "player",
    "selfplay.players",
    random="uniform:Uniform",
    offensive="offensive:Offensive",
    defensive="defensive:Defensive",
    tactical="tactical:Tactical",
    weighted="weighted:Weighted",
    open_lines="open_lines:OpenLines",
    perfect="perfect:Perfect",
    minimax="minimax:Minimax",
    alphabeta="alphabeta:AlphaBeta",
    uct="uct:UCT",
    cfr="cfr:CFRPlayer",
    cfr_plus="cfr:CFRPlusPlayer",
)
