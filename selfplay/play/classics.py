"""What we know of PettingZoo's own games: what they hide, their moves' names and their boards."""

from collections.abc import Callable
from typing import Any, NamedTuple

from selfplay.games.game import Game
from selfplay.specs.environments import EnvFactory
from selfplay_envs.board_display import GO_COLUMNS, chess_board, go_board
from selfplay_envs.drawing import Drawing, Frame
from selfplay_envs.poker_display import Hand, poker_table

_SUITS = dict(zip("SHDC", "♠♥♦♣", strict=True))


class Classic(NamedTuple):
    """Its functions take the unwrapped environment, in the middle of a game, and a seat."""

    hides_nothing: bool = False
    moves_are_public: bool = False
    draws_no_secret: bool = False  # its own `render` shows none
    seat_names: tuple[str, ...] = ()
    action_name: Callable[[Any, int, int], str] | None = None
    render_for: Callable[[Any, int], Frame] | None = None  # shows only what the seat knows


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


def _poker(*moves: str) -> Classic:
    return Classic(moves_are_public=True, action_name=_listed(*moves), render_for=_holdem)


_CLASSICS = {
    "classic/chess": Classic(True, True, True, ("white", "black"), _chess_move, _chess),
    "classic/go": Classic(True, True, True, ("black", "white"), _go_move, _go),
    "classic/connect_four": Classic(True, True, True),
    "classic/tictactoe": Classic(True, True, True),
    "classic/rps": Classic(action_name=_rps_move, render_for=_rps),
    "classic/hanabi": Classic(moves_are_public=True, action_name=_hanabi_move, render_for=_hanabi),
    "classic/leduc_holdem": _poker("call", "raise", "fold", "check"),
    "classic/texas_holdem": _poker("call", "raise", "fold", "check"),
    "classic/texas_holdem_no_limit": _poker("fold", "call", "half pot", "full pot", "all in"),
}
_PARTICLES = Classic(
    draws_no_secret=True, action_name=_listed("stay", "left", "right", "down", "up")
)
_CLASSICS |= {"mpe/simple_spread": _PARTICLES, "mpe/simple_tag": _PARTICLES}


def classic(game: Game) -> Classic:
    """Of any other game, nothing is known."""
    is_registered = isinstance(game.make_env, EnvFactory) and ":" not in game.name
    return _CLASSICS.get(game.name.partition("-")[0], Classic()) if is_registered else Classic()
