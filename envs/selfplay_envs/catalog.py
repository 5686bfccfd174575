"""The games that this package offers, named without importing them."""

from functools import partial
from pkgutil import resolve_name
from typing import Any, NamedTuple

import pettingzoo

from selfplay_envs import openspiel


class Listing(NamedTuple):
    summary: str
    model: str  # "module:factory", which takes the game's options
    display: str | None = None  # "module:Class", which takes the model; `Rules` draw themselves
    twin: str | None = None  # an environment with the same observations and actions


GAMES = {
    "selfplay/tictactoe-v0": Listing(
        "Three in a row on a 3 by 3 board.",
        "selfplay_envs.mnk:tictactoe",
        "selfplay_envs.board_display:BoardDisplay",
        twin="classic/tictactoe-v3",
    ),
    "selfplay/mnk-v0": Listing(
        "k in a row on m rows of n cells.",
        "selfplay_envs.mnk:MNK",
        "selfplay_envs.board_display:BoardDisplay",
    ),
    "selfplay/connect_four-v0": Listing(
        "Four in a row, with stones that fall.",
        "selfplay_envs.connect_four:ConnectFour",
        "selfplay_envs.board_display:BoardDisplay",
        twin="classic/connect_four-v3",
    ),
    "selfplay/kuhn_poker-v0": Listing(
        "Poker with a card more than players, and one round of betting.",
        "selfplay_envs.kuhn_poker:KuhnPoker",
        "selfplay_envs.poker_display:PokerDisplay",
    ),
    "selfplay/leduc_poker-v0": Listing(
        "Poker with six cards, a public card and two rounds of betting.",
        "selfplay_envs.leduc_poker:LeducPoker",
        "selfplay_envs.poker_display:PokerDisplay",
    ),
    "selfplay/hex-v0": Listing("Join two sides of a board of hexagons.", "selfplay_envs.hex:Hex"),
    "selfplay/othello-v0": Listing(
        "Turn the other's discs by trapping them.", "selfplay_envs.othello:Othello"
    ),
    "selfplay/quarto-v0": Listing(
        "Four alike in a row, with a piece that the other picks.", "selfplay_envs.quarto:Quarto"
    ),
    "selfplay/pig-v0": Listing("Roll on, or bank before a one comes.", "selfplay_envs.pig:Pig"),
    "selfplay/volleyball-v0": Listing(
        "Slime volleyball, in real time.", "selfplay_envs.volleyball:Volleyball"
    ),
}


def make_env(game: str, render_mode: str | None = None, **options: Any) -> pettingzoo.AECEnv:
    entry = GAMES[game]
    made = resolve_name(entry.model)(**options)
    if entry.display is None:
        env = made.env(render_mode)
        env.metadata["name"] = game
    else:
        adapter = resolve_name("selfplay_envs.adapter:ModelEnv")
        env = adapter(game, made, resolve_name(entry.display)(made), render_mode)
    env.metadata["options"] = options
    return env


def register_games() -> None:
    for game in GAMES:
        pettingzoo.register("aec", game, entry_point=partial(make_env, game))
    for name in openspiel.NAMES:
        game = openspiel.PREFIX + name
        pettingzoo.register("aec", game, entry_point=partial(openspiel.make_env, game))
