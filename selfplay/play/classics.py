"""What PettingZoo's own games hide, and the words that their documentation gives their numbers."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from selfplay.games.game import Game
from selfplay.specs.environments import EnvFactory

_DECK = [rank + suit for suit in "♠♥♦♣" for rank in ("A", *map(str, range(2, 11)), "J", "Q", "K")]
_BETS = ("call", "raise", "fold", "check")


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


class Classic(NamedTuple):
    hides: bool | None = None  # cards, but no move; its drawing shows them all. None if unknown
    action_names: tuple[str, ...] = ()
    describe: Callable[[np.ndarray], str] | None = None  # an observation, in words


_CLASSICS = {
    "chess": Classic(False),
    "connect_four": Classic(False),
    "go": Classic(False),
    "tictactoe": Classic(False),
    "rps": Classic(None, ("rock", "paper", "scissors")),
    "hanabi": Classic(True),
    "leduc_holdem": Classic(True, _BETS, _leduc),
    "texas_holdem": Classic(True, _BETS, _limit_holdem),
    "texas_holdem_no_limit": Classic(
        True, ("fold", "call", "half pot", "full pot", "all in"), _no_limit_holdem
    ),
}


def classic(game: Game) -> Classic:
    """Of any other game, nothing is known."""
    factory = game.make_env
    if not (isinstance(factory, EnvFactory) and factory.is_pettingzoos()):
        return Classic()
    return _CLASSICS.get(game.name.removeprefix("classic/").partition("-")[0], Classic())
