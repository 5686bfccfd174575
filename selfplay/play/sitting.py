"""A person's games against the same players. The terminal and the browser both show one."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from selfplay.algorithms.search.alphabeta import PrunedSearch
from selfplay.arena.seating import seats_facing
from selfplay.errors import GameError, SpecError, unknown
from selfplay.games.random import Random
from selfplay.games.turn import DRAW, LOSS, WIN, Turn
from selfplay.play.scenery import Scene, Scenery
from selfplay.play.table import Move, Table
from selfplay.players.batch import AppraisingPolicy
from selfplay.players.greedy import Greedy
from selfplay.players.player import Player
from selfplay.players.policy import Policy, Wrapper
from selfplay.players.searchers import Searcher

_VERDICTS = {WIN: "You win.", DRAW: "A draw.", LOSS: "You lose."}


class Outcome(NamedTuple):
    result: int
    paid: float


class Rating(NamedTuple):
    action: int
    name: str
    probability: float
    value: float | None


class Opinion(NamedTuple):
    """A player's view of a turn."""

    remark: str
    ratings: Sequence[Rating] = ()  # best first
    value: float | None = None  # of the position, for the seat to move
    is_of_your_turn: bool = False


def _values_of_moves(policy: Policy, turn: Turn) -> np.ndarray:
    """[choice], or NaN. Other players keep visits or ranks in `turn.values`."""
    values = turn.values[: turn.position.count]
    if isinstance(policy, Searcher) and isinstance(policy.search, PrunedSearch):
        return np.where(values == values.max(), values, np.nan)  # the rest are only bounds
    return values if isinstance(policy, Greedy | Searcher) else np.full_like(values, np.nan)


class Sitting:
    """Both the person and the players are shown only what their own seats may know.

    One player takes all the other seats, or several take them in turn after the person's.
    """

    def __init__(
        self,
        scenery: Scenery,
        players: Sequence[Player],
        seating: str | None,
        seed: int,
        games: int | None = None,
    ) -> None:
        self.scenery, self.game, self.players = scenery, scenery.game, players
        if len(players) not in (1, self.game.seats - 1):
            raise SpecError(
                f"{self.game.name} has {self.game.seats} seats; give one player for the rest, "
                f"or one for each, not {len(players)}"
            )
        self._seed, self._games, self._seating = seed, games, (seating or "").lower()
        self._seats = self._seats_for(seating)
        policies = [player.policy for player in players]
        self._table = Table(self.game, scenery.make_env(), policies)
        self._table.on_turn = self._note_turn
        self._outcomes: dict[int, Outcome] = {}  # by the game's number
        self._last_turn: Opinion | None = None
        self.number = self.seat = 0

    def _seats_for(self, seating: str | None) -> tuple[int, ...]:
        if seating is None:
            return seats_facing(self.players[0].seats, self.game)
        seatings = {name.lower(): (seat,) for seat, name in enumerate(self.scenery.seat_names)}
        seatings |= {str(seat): (seat,) for seat in self.game.every_seat}
        named = seatings | dict.fromkeys(("alternate", "random"), self.game.every_seat)
        if seating.lower() not in named:
            raise SpecError(unknown("seat", seating, named))
        return named[seating.lower()]

    @property
    def opponents(self) -> str:
        return ", ".join(player.name for player in self.players)

    @property
    def can_deal(self) -> bool:
        return len(self._outcomes) != self._games

    def deal(self) -> None:
        """Begin the next game. One that is under way is dropped, and does not count."""
        if not self.can_deal:
            raise GameError("that was the last game")
        drawn = Random(self._seed, "seat", self.number).below(len(self._seats))
        self.seat = self._seats[
            (drawn if self._seating == "random" else self.number) % len(self._seats)
        ]
        self.number += 1
        self._start([])

    def _start(self, moves: Sequence[Move]) -> None:
        self._last_turn = None
        self._outcomes.pop(self.number, None)
        self._table.start(self._seed, self.number, self.seat, [move.action for move in moves])
        self._settle()

    def play(self, action: int) -> None:
        """The players reply, up to the person's next turn or the end."""
        if action not in self._table.legal:
            raise GameError("that is not a legal move")
        self._table.play(action)
        self._settle()

    def _settle(self) -> None:
        if not self._table.lane.playing:
            turn = self._table.lane.turns[self.seat]
            self._outcomes[self.number] = Outcome(turn.result, turn.score)

    @property
    def can_undo(self) -> bool:
        moved = any(move.seat == self.seat for move in self._table.moves)
        return moved and self.scenery.hides_nothing

    def undo(self) -> None:
        """Take back the person's last move, and all that followed it."""
        if not self.scenery.hides_nothing:
            raise GameError("a move can be taken back only in a game that is known to hide nothing")
        if not self.can_undo:
            raise GameError("you have no move to take back")
        moves = self._table.moves
        self._start(moves[: max(at for at, move in enumerate(moves) if move.seat == self.seat)])

    @property
    def choices(self) -> dict[int, str]:
        """The person's legal actions, with their names."""
        return {each: self.action_name(self.seat, each) for each in self._table.legal}

    def action_name(self, seat: int, action: int) -> str:
        return self.scenery.action_name(self._table, seat, action)

    @property
    def moves(self) -> list[Move]:
        """Those of this game that the person may know of."""
        are_public = self.scenery.moves_are_public
        return [move for move in self._table.moves if are_public or move.seat == self.seat]

    def scene(self) -> Scene:
        return self.scenery.scene(self._table, self.seat)

    def opinion(self) -> Opinion:
        """The first player's, of the person's turn. Asking changes no deal and no move."""
        if not self._table.legal:
            return Opinion("The game is over.")
        if self.seat in self.players[0].seats:
            return self._opinion_of(self._table.turn, "In your place it would play:")
        return self._last_turn or Opinion(
            "It never trained in your seat, so it has no view of your moves."
        )

    def _note_turn(self, turn: Turn) -> None:
        seats = self.players[0].seats
        # Where something is hidden, a player's view of its own turn would give it away.
        if self.seat not in seats and turn.seat in seats and self.scenery.hides_nothing:
            remark = "It never trained in your seat. Its view of its own last turn:"
            self._last_turn = self._opinion_of(turn, remark)

    def _opinion_of(self, real: Turn, remark: str) -> Opinion:
        model = self.game.model if self.game.has_model else None
        turn = Turn(real.seat, model, real.position, Random(self._seed, "opinion"))
        turn.live, turn.past, turn.moves, turn.ply = real.live, real.past, real.moves, real.ply
        turn.values[:] = np.nan  # and so they stay, for a player that has none
        policy = self.players[0].policy
        policy.weigh_now(turn)
        while isinstance(policy, Wrapper):
            policy = policy.policy
        value = policy.value(turn) if isinstance(policy, AppraisingPolicy) else None
        values = _values_of_moves(policy, turn)
        ratings = [
            Rating(
                action,
                self.action_name(turn.seat, action),
                turn.weights.item(choice),
                values.item(choice) if np.isfinite(values[choice]) else None,
            )
            for choice, action in enumerate(turn.legal.tolist())
        ]
        ratings.sort(key=lambda each: (-each.probability, -(each.value or 0)))
        return Opinion(remark, ratings, value, turn.seat == self.seat)

    @property
    def outcome(self) -> Outcome | None:
        return self._outcomes.get(self.number)

    @property
    def _unit(self) -> str:
        """What returns are counted in, if they say more than the results do."""
        if self.game.has_stakes and not self.game.paid_alike:
            return "chips"
        plain = all(each.paid in (-1, 0, 1) for each in self._outcomes.values())
        return "" if plain and not self.game.paid_alike else "points"

    @property
    def verdict(self) -> str:
        if self.outcome is None:
            return ""
        said = "The game is over." if self.game.paid_alike else _VERDICTS[self.outcome.result]
        return f"{said} {self._unit.title()}: {self.outcome.paid:+zg}." if self._unit else said

    @property
    def score(self) -> list[tuple[str, str]]:
        """Figures, and the words that follow them."""
        outcomes = self._outcomes.values()
        counts = Counter(each.result for each in outcomes)
        tally = {"won": counts[WIN], "drawn": counts[DRAW], "lost": counts[LOSS]}
        tally = {"played": len(outcomes)} if self.game.paid_alike else tally
        score = [(str(count), word) for word, count in tally.items()]
        if self._unit:
            score.append((f"{sum(each.paid for each in outcomes):+zg}", f"{self._unit} in all"))
        return score

    def close(self) -> None:
        if self._table.env is not None:
            self._table.env.close()
