"""Playing from observations alone: in a user's own loop, or as a guest in another game."""

from typing import Any

from selfplay.errors import GameError
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.games.readers import reader_of_any_input
from selfplay.games.turn import InferenceQueue, Step, Turn
from selfplay.players.policy import Policy, Wrapper
from selfplay.players.python import write_weights
from selfplay_envs.native import interpreted, kernel


class ObservedGame:
    """Makes the turns of one game under way from what its seats are shown."""

    def __init__(self, game: Game, random: Random, queue: InferenceQueue, policy: Policy) -> None:
        self._reader, self._policy = reader_of_any_input(game), policy
        model, position = game.model if game.has_model else None, self._reader.position
        self._turns = [Turn(seat, model, position, random, queue) for seat in game.every_seat]
        for turn, numbering in zip(self._turns, game.numberings, strict=True):
            turn.act_in(numbering)

    @property
    def turn(self) -> Turn:
        """The one last read."""
        return self._turns[self._reader.position.mover]

    def reset(self) -> None:
        self._reader.reset()
        for turn in self._turns:
            turn.moves, turn.past = 0, []
            turn.clear_hidden()

    def read(self, observation: Any, info: Any, seat: int | None, env: Any = None) -> Turn:
        reader = self._reader
        reader.env = env
        try:
            reader.read(observation, info, seat)
        finally:
            reader.env = None  # a copy of the player must not take the environment along
        turn = self.turn
        if self._policy.looks_ahead and reader.game.has_model and not reader.knows_state:
            raise GameError(
                "this player looks ahead, so it needs the state of the game, which this "
                "observation does not give; pass the environment too, as in "
                "act(observation, env=env)"
            )
        turn.has_planes = reader.knows_state and turn.model.has_planes
        turn.given, turn.waiting = (observation, info or {}), False
        return turn

    def played(self, choice: int) -> None:
        turn = self.turn
        if self._policy.needs_past:
            turn.remember(choice)
        self._reader.acted(turn.position.legal.item(choice))
        turn.moves += 1


class _HostedGame(ObservedGame):
    """Follows one seat of a host's lane."""

    _past: list[Step] | None = None  # a lane makes a new list for each game

    def follow(self, host: Turn) -> None:
        if host.past is not self._past:
            self._past = host.past
            self.reset()
        for step in host.past[self._turns[host.seat].moves :]:
            turn = self.read(step.observation, {"action_mask": step.mask}, host.seat)
            self.played(turn.legal.tolist().index(step.action))
        info = host.live[1] if host.live else {}
        masks = {} if len(host.parts) else {"action_mask": host.mask}
        self.read(host.observation, {**info, **masks}, host.seat)


class Visitor(Wrapper):
    """A policy made for the game `home`, in another with the same observations and actions."""

    def __init__(self, name: str, policy: Policy, home: Game) -> None:
        super().__init__(policy)
        self.name, self.home = name, home
        self.needs_past |= bool(home.description.get("history"))
        self.is_exact &= not self.needs_past
        self.looks_ahead = False  # in the host's game

    @interpreted
    def _weigh_in_python(self, turn: Turn) -> None:
        if self.home not in turn.memory:
            # The host's random state decides, so that results do not depend on earlier games.
            turn.memory[self.home] = _HostedGame(self.home, turn.random, turn.queue, self.policy)
        guest = turn.memory[self.home]
        if not turn.waiting:
            guest.follow(turn)
        own = guest.turn
        own.unseen, own.lane = 0, turn.lane
        if self.is_recurrent:  # the host's turn is the one that is cleared for each game
            own.hidden, own.moves = turn.hidden, turn.moves
        self.policy.weigh(own)
        turn.hidden = own.hidden
        turn.unseen, turn.waiting = turn.unseen + own.unseen, own.waiting
        if not own.waiting:
            turn.parts[:] = own.parts
            write_weights(own.probabilities(), turn, f"the player {self.name}")

    @kernel
    def weigh(self, turn: Turn) -> None:
        self._weigh_in_python(turn)
