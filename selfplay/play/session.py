"""A person's games against the same players. The terminal and the browser both show one."""

from collections.abc import Sequence
from dataclasses import dataclass

from selfplay.errors import GameError, SpecError
from selfplay.games.random import Random
from selfplay.play.advice import Advice, rate
from selfplay.play.playthrough import Move, Playthrough
from selfplay.play.renderer import Renderer
from selfplay.play.score import Score
from selfplay.play.seating import around, in_words, seats_by_player, seats_named
from selfplay.play.secrecy import Secrecy
from selfplay.players.player import Player
from selfplay_envs.drawing import Frame


@dataclass(frozen=True)
class Setup:
    """What all the sessions of one command share."""

    renderer: Renderer
    secrecy: Secrecy
    players: Sequence[Player]
    partners: Sequence[Player]  # a partner's seat goes to the first that can play in it
    seating: str | None  # the person's seat, as it was asked for
    games: int | None  # after which a session ends


class Session:
    """Both the person and the players are shown only what their own seats may know."""

    def __init__(self, setup: Setup, seed: int) -> None:
        self._setup, self._seed, self._secrecy = setup, seed, setup.secrecy
        self.game, self._traits = setup.renderer.game, setup.renderer.traits
        self.seat_names = self._traits.seat_names
        self.note = setup.secrecy.note
        self._seats = self._allowed_seats()
        self.number, self.seat = 0, self._seats[0]
        self.players = self._players_by_seat()
        policies = [player.policy for player in (*setup.players, *setup.partners)]
        self._playthrough = Playthrough(self.game, setup.renderer.make_env(), policies)
        self.moves: list[Move] = []  # those of this game that the person may know of
        self.version = 0  # rises when the person moves, or the game is replaced
        self._names_seen: dict[int, str] = {}  # [action]
        self.score = Score(self.game)
        self._advice_on_last_turn: Advice | None = None

    def _allowed_seats(self) -> tuple[int, ...]:
        """By default, those that the first player never trained in, or else all."""
        if self._setup.seating is not None:
            return seats_named(self._setup.seating, self.game)
        trained = self._setup.players[0].seats
        return tuple(seat for seat in self.game.every_seat if seat not in trained) or trained

    def _players_by_seat(self) -> dict[int, Player]:
        seated = around(self.seat, self._setup.players, self.game)
        for seat in set(self.game.every_seat) - {self.seat, *seated}:
            able = (player for player in self._setup.partners if seat in player.seats)
            if (partner := next(able, None)) is None:
                raise SpecError(f"the partner never trained as {self.seat_names[seat]}")
            seated[seat] = partner
        return seated

    @property
    def _own_side(self) -> tuple[int, ...]:
        return self.game.sides.seats[self.game.sides.of_seat[self.seat]]

    @property
    def company(self) -> str:
        """Who plays with the person, and who against."""
        partners = {seat: each for seat, each in self.players.items() if seat in self._own_side}
        opponents = {seat: each for seat, each in self.players.items() if seat not in partners}
        sentences = []
        for role, players in (("partner", partners), ("opponent", opponents)):
            held = seats_by_player(players, self.seat_names).items()
            who = "; ".join(f"{seats}, played by {name}" for name, seats in held)
            if who:
                sentences.append(f"Your {role}{'s are' if len(players) > 1 else ' is'} {who}.")
        return " ".join(sentences)

    @property
    def can_start(self) -> bool:
        return len(self.score.games) != self._setup.games

    def new_game(self) -> None:
        """A game that is under way is dropped, and does not count."""
        if not self.can_start:
            raise GameError("that was the last game")
        is_random = (self._setup.seating or "").lower() == "random"
        drawn = Random(self._seed, "seat", self.number).below(len(self._seats))
        self.seat = self._seats[(drawn if is_random else self.number) % len(self._seats)]
        self.number += 1
        self.players = self._players_by_seat()
        self._start([])

    def _start(self, actions: Sequence[int]) -> None:
        self.version += 1
        self._advice_on_last_turn = None
        self.score.games.pop(self.number, None)
        self._playthrough.start(self._seed, self.number)
        self.moves = [*self._playthrough.moves]
        self._note_result()
        for action in actions:
            self._make(action)

    @property
    def choices(self) -> dict[int, str]:
        """The person's legal actions, with their names."""
        playthrough = self._playthrough
        legal = playthrough.legal if playthrough.mover == self.seat else []
        names = {action: playthrough.action_name(action) for action in legal}
        self._names_seen |= names
        return names

    def usual_name(self, action: int) -> str:
        """Of an action that is not legal now. It is empty if only a legal one can be named."""
        name = self.game.display.action_name(action) if self.game.display else ""
        return self._names_seen.get(action, "" if name == str(action) else name)

    @property
    def is_waiting(self) -> bool:
        """Whether another seat is to move, so that `reply` is due."""
        return self._playthrough.mover not in (self.seat, None)

    @property
    def waits_for(self) -> str:
        """Who is to reply. Where moves are secret, so is the seat that makes one."""
        if self._secrecy.shows_every_move or len(self.players) == 1:
            return self.players[self._playthrough.turn.seat].name
        return in_words(list(dict.fromkeys(player.name for player in self.players.values())))

    def play(self, action: int) -> None:
        if action not in self.choices:
            raise GameError("that is not a legal move")
        self.version += 1
        self._make(action)

    def reply(self) -> None:
        """Make the next seat's move or, if the person may not watch them, all up to their turn."""
        playthrough = self._playthrough
        while self.is_waiting:
            player = self.players[playthrough.turn.seat]
            # Where something is hidden, a player's view of its own turn would give it away.
            if self._traits.hides_nothing and self._adviser is None:
                remark = "{player} never trained in your seat. This is its view of its last turn."
                self._advice_on_last_turn = self._advice_of(player, remark)
            self._make(playthrough.choose(player.policy))
            if self._secrecy.shows_every_move:
                break

    def _make(self, action: int) -> None:
        # A network with a memory must see each turn, though the person moves or a move is replayed.
        turn = self._playthrough.turn
        player = self.players.get(turn.seat, self._adviser)
        if player and player.policy.is_recurrent:
            player.policy.weigh_now(turn)
        self.moves += self._secrecy.play(self._playthrough, action, self.seat)
        self._note_result()

    def _note_result(self) -> None:
        if self._playthrough.is_over:
            self.score.add(self.number, self._playthrough, self.seat)

    @property
    def offers_undo(self) -> bool:
        """Taking a move back would tell what its answer revealed, be it a card or a die."""
        has_chance = self.game.has_model and self.game.model.has_chance
        return self._traits.hides_nothing and not has_chance

    @property
    def can_undo(self) -> bool:
        return self.offers_undo and any(move.seat == self.seat for move in self.moves)

    def undo(self) -> None:
        """Take back the person's last move, and all that followed it."""
        if not self.offers_undo:
            raise GameError("you can undo only in a game known to hide nothing and have no luck")
        if not self.can_undo:
            raise GameError("you have no move to take back")
        last = max(at for at, move in enumerate(self.moves) if move.seat == self.seat)
        self._start([move.action for move in self.moves[:last]])

    def frame(self) -> Frame | None:
        return self._secrecy.frame(self._playthrough, self.seat)

    @property
    def _adviser(self) -> Player | None:
        return next((player for player in self._setup.players if self.seat in player.seats), None)

    def advice(self) -> Advice:
        if not self.choices:
            return Advice("" if self.is_waiting else "The game is over.")
        if self._adviser:
            return self._advice_of(self._adviser, "This is what {player} would play in your place.")
        name = self._setup.players[0].name
        return self._advice_on_last_turn or Advice(
            f"{name} never trained in your seat, so it has no view of your moves."
        )

    def _advice_of(self, player: Player, remark: str) -> Advice:
        ratings, value = rate(self._playthrough, player.policy, self._seed)
        seat, remark = self._playthrough.turn.seat, remark.format(player=player.name)
        if value is not None or any(rating.value is not None for rating in ratings):
            whom = f"you, {self.seat_names[seat]}" if seat == self.seat else self.seat_names[seat]
            remark += f" A value is the return that it expects for {whom}."
        return Advice(remark, ratings, value, seat == self.seat)

    @property
    def verdict(self) -> str:
        """Empty until the game is over."""
        is_over = self.number in self.score.games
        return self.score.verdict(self.number, len(self._own_side) > 1) if is_over else ""

    def close(self) -> None:
        self._playthrough.env.close()
