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
    defensive="line_players:Defensive",
    tactical="line_players:Tactical",
    weighted="weighted:Weighted",
    open_lines="line_players:OpenLines",
    perfect="perfect:Perfect",
    minimax="searchers:Minimax",
    alphabeta="searchers:AlphaBeta",
    uct="mcts:UCT",
    mcts="mcts:MCTS",
    cfr="cfr:CFRPlayer",
    cfr_plus="cfr:CFRPlusPlayer",
)
