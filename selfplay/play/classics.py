"""What PettingZoo's own games hide, and the words that their documentation gives their numbers."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from selfplay.games.game import Game
from selfplay.specs.environments import EnvFactory

_DECK = [rank + suit for suit in "♠♥♦♣" for rank in ("A", *map(str, range(2, 11)), "J", "Q", "K")]


def _cards(seen: np.ndarray) -> str:
    held = " ".join(_DECK[card] for card in np.flatnonzero(seen[: len(_DECK)]))
    return f"your cards and the table's: {held}"


def _limit_holdem(seen: np.ndarray) -> str:
    raises = seen[len(_DECK) :].reshape(4, -1).argmax(axis=1)
    return f"{_cards(seen)}\nraises in each round: {', '.join(map(str, raises))}"


def _no_limit_holdem(seen: np.ndarray) -> str:
    return f"{_cards(seen)}\nyour chips in the pot: {seen[-2]:g}\nthe largest stake: {seen[-1]:g}"


def _leduc(seen: np.ndarray) -> str:
    own, public, stake, other = np.split(seen, [3, 6, 21])
    shown = "JQK"[public.argmax()] if public.any() else "?"
    return (
        f"your card: {'JQK'[own.argmax()]}\npublic card: {shown}\n"
        f"chips in the pot: {stake.argmax()} yours, {other.argmax()} theirs"
    )


def _seen(describe: Callable[[np.ndarray], str]) -> Callable[[Any, int], str]:
    return lambda env, seat: describe(env.observe(env.possible_agents[seat])["observation"])


def _hanabi(env: Any, seat: int) -> str:
    return env.hanabi_env.game_state.observation_string(seat)


def _listed(*names: str) -> Callable[[Any, int, int], str]:
    return lambda env, seat, action: names[action] if action < len(names) else str(action)


def _hanabi_move(env: Any, seat: int, action: int) -> str:
    return env.hanabi_env.game_state.action_to_string(seat, action).strip("()").lower()


def _chess_move(env: Any, seat: int, action: int) -> str:
    """From square and to square. Black's actions are numbered as if it were White."""
    from pettingzoo.classic.chess.chess_utils import actions_to_moves

    move = actions_to_moves[action].removesuffix("q")
    return move.translate(str.maketrans("12345678", "87654321")) if seat else move


def _go_move(env: Any, seat: int, action: int) -> str:
    return "pass" if action == env.action_space(env.possible_agents[seat]).n - 1 else str(action)


class Classic(NamedTuple):
    """Its functions take the unwrapped environment, in the middle of a game, and a seat."""

    hides: bool | None = None  # cards, but no move; its drawing shows them all. None if unknown
    action_name: Callable[[Any, int, int], str] | None = None
    describe: Callable[[Any, int], str] | None = None  # what the seat observes, in words


_BETS = _listed("call", "raise", "fold", "check")
_CLASSICS = {
    "chess": Classic(False, _chess_move),
    "connect_four": Classic(False),
    "go": Classic(False, _go_move),
    "tictactoe": Classic(False),
    "rps": Classic(None, _listed("rock", "paper", "scissors")),
    "hanabi": Classic(True, _hanabi_move, _hanabi),
    "leduc_holdem": Classic(True, _BETS, _seen(_leduc)),
    "texas_holdem": Classic(True, _BETS, _seen(_limit_holdem)),
    "texas_holdem_no_limit": Classic(
        True, _listed("fold", "call", "half pot", "full pot", "all in"), _seen(_no_limit_holdem)
    ),
}


def classic(game: Game) -> Classic:
    """Of any other game, nothing is known."""
    factory = game.make_env
    if not (isinstance(factory, EnvFactory) and factory.is_pettingzoos()):
        return Classic()
    return _CLASSICS.get(game.name.removeprefix("classic/").partition("-")[0], Classic())
