"""What we know of PettingZoo's own games: what they hide, their moves' names and their boards."""

from collections.abc import Callable
from typing import Any

from selfplay_envs.board_display import GO_COLUMNS, chess_board, go_board
from selfplay_envs.drawing import Drawing
from selfplay_envs.poker_display import Hand, poker_table

_SUITS = dict(zip("SHDC", "♠♥♦♣", strict=True))


def _listed(*names: str) -> Callable[[Any, int, int], str]:
    return lambda env, seat, action: names[action]


def _chess_move(env: Any, seat: int, action: int) -> str:
    """From square and to square. Black's actions are numbered as if it were White."""
    from pettingzoo.classic.chess.chess_utils import actions_to_moves

    move = actions_to_moves[action].removesuffix("q")
    return move.translate(str.maketrans("12345678", "87654321")) if seat else move


def _chess(env: Any, seat: int) -> Drawing:
    return Drawing(chess_board(env.board.fen(), is_blacks_view=seat == 1))


def _go_move(env: Any, seat: int, action: int) -> str:
    size = len(env._go.board)
    row, column = divmod(action, size)
    return "pass" if row == size else f"{GO_COLUMNS[column]}{size - row}"


def _go(env: Any, seat: int) -> Drawing:
    stones = env._go.board
    owners = [{1: 0, -1: 1}.get(stone) for stone in stones.ravel().tolist()]
    return Drawing(go_board(owners, range(stones.size), len(stones)))


def _holdem(env: Any, seat: int) -> Drawing:
    game = env.env.game

    def names(cards: Any) -> list[str]:
        listed = cards if isinstance(cards, list) else [cards] if cards else []
        return [card.rank + _SUITS[card.suit] for card in listed]

    hands = [
        Hand(agent, names(each.hand), each.in_chips, "folded" in str(each.status).lower())
        for agent, each in zip(env.possible_agents, game.players, strict=True)
    ]
    is_leduc = hasattr(game, "public_card")
    public = names(game.public_card if is_leduc else game.public_cards)
    public += [""] * ((1 if is_leduc else 5) - len(public))
    return poker_table(hands, public, seat, game.is_over())


def _hanabi_move(env: Any, seat: int, action: int) -> str:
    return env.hanabi_env.game_state.action_to_string(seat, action).strip("()").lower()


def _hanabi(env: Any, seat: int) -> str:
    return env.hanabi_env.game_state.observation_string(seat)


def _rps_move(env: Any, seat: int, action: int) -> str:
    return env._moves[action].lower()


def _rps(env: Any, seat: int) -> str:
    if not env.num_moves:
        return "No round has been played."
    own, other = (_rps_move(env, seat, env.history[each]) for each in (seat, 1 - seat))
    return f"Round {env.num_moves} of {env.max_cycles}: your {own} met {other}."


def _cards(action_name: Callable[..., str], render_for: Callable[..., Any]) -> dict[str, Any]:
    return {"moves_are_public": True, "action_name": action_name, "render_for": render_for}


_BOARD = {"hides_nothing": True}
_LIMIT_POKER = _cards(_listed("call", "raise", "fold", "check"), _holdem)
_PARTICLES = {
    "draws_no_secret": True,
    "action_name": _listed("stay", "left", "right", "down", "up"),
}

# [a game, less its version] -> some of its `Traits`
CLASSICS: dict[str, dict[str, Any]] = {
    "classic/chess": _BOARD
    | {"seat_names": ("white", "black"), "action_name": _chess_move, "render_for": _chess},
    "classic/go": _BOARD
    | {"seat_names": ("black", "white"), "action_name": _go_move, "render_for": _go},
    "classic/connect_four": _BOARD,
    "classic/tictactoe": _BOARD,
    "classic/rps": {"action_name": _rps_move, "render_for": _rps},
    "classic/hanabi": _cards(_hanabi_move, _hanabi),
    "classic/leduc_holdem": _LIMIT_POKER,
    "classic/texas_holdem": _LIMIT_POKER,
    "classic/texas_holdem_no_limit": _cards(
        _listed("fold", "call", "half pot", "full pot", "all in"), _holdem
    ),
    "mpe/simple_spread": _PARTICLES,
    "mpe/simple_tag": _PARTICLES,
}
