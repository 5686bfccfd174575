"""OpenSpiel's games, as `openspiel/NAME`. This module names them without importing OpenSpiel."""

from pkgutil import resolve_name
from typing import Any

from pettingzoo import AECEnv

PREFIX = "openspiel/"

# For PettingZoo's registry, which holds only names. A league takes any that OpenSpiel knows.
NAMES = """
amazons antichess backgammon banqi bargaining battleship blotto breakthrough bridge capture_the_flag
chat_game checkers chess chinese_checkers clobber colored_trails connect_four coop_box_pushing
crazy_eights crazyhouse cursor_go dark_chess dark_hex dark_hex_ir dots_and_boxes dou_dizhu
einstein_wurfelt_nicht euchre first_sealed_auction gin_rummy go go_fish gomoku goofspiel hanabi
havannah hearts hex hive kriegspiel kuhn_poker laser_tag latent_ttt leduc_poker lewis_signaling
liars_dice lines_of_action maedn mancala markov_soccer matching_pennies_3p matrix_bos matrix_brps
matrix_cd matrix_coordination matrix_mp matrix_pd matrix_rps matrix_rpsw matrix_sh
matrix_shapleys_game mnk nim nine_mens_morris oh_hell oshi_zumo othello oware pathfinding pentago
phantom_go phantom_ttt pig python_ant_foraging python_block_dominoes python_dynamic_routing
python_kuhn_poker python_liars_poker python_team_dominoes python_tic_tac_toe quoridor rbc
repeated_leduc_poker sheriff shogi skat snake spades tic_tac_toe tiny_bridge_2p tiny_bridge_4p
tiny_hanabi trade_comm twixt ultimate_tic_tac_toe universal_poker xiangqi y yacht
""".split()  # noqa: SIM905


def make_env(game_id: str, /, render_mode: str | None = None, **options: Any) -> AECEnv:
    """A ValueError says why the game cannot be had."""
    try:
        load_env = resolve_name("selfplay_envs.openspiel.loading:load_env")
    except ModuleNotFoundError as error:
        raise ValueError(
            f"{game_id} needs the missing module {error.name}; "
            "install selfplay-league with [openspiel]"
        ) from None
    return load_env(game_id.removeprefix(PREFIX), options, render_mode)
