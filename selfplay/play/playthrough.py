"""One game in its environment, made one move at a time by whoever holds it."""

import io
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import Any, NamedTuple

import numpy as np
from pettingzoo import AECEnv

from selfplay.arena.arena import Arena
from selfplay.arena.roster import Roster
from selfplay.games.game import Game
from selfplay.games.live.following import new_episode
from selfplay.games.random import Random
from selfplay.games.turn import Turn
from selfplay.play.traits import traits_of
from selfplay.players.policy import WAIT, Actor, Policy
from selfplay_envs.model import CHANCE
from selfplay_envs.native import kernel

Action = Any  # its number or, where actions have none, a tuple of its parts


class Move(NamedTuple):
    seat: int  # or CHANCE
    action: Action
    name: str


class _Relay(Actor):
    """Sits in every seat of the arena. It makes the choice that it was handed, and then waits."""

    choice: int

    @kernel
    def move(self, turn: Turn) -> int:
        choice, self.choice = self.choice, WAIT
        turn.waiting = choice == WAIT
        return choice


class Playthrough:
    """Between calls, the game is over or waits for a seat's move.

    `policies` are those that may be asked to `choose`.
    """

    def __init__(self, game: Game, env: AECEnv, policies: Sequence[Policy] = ()) -> None:
        self.game = game
        self.moves: list[Move] = []  # with those of chance that have a name
        self._traits, self._relay = traits_of(game), _Relay()
        self._arena = arena = Arena(game, self._relay, 0, Random(0), Random(0))
        arena.line_up([Roster(game.seats, self._relay)], [1])
        self._episode = new_episode(game, env, copies=True)
        self.env = self._episode.env  # without the wrappers that the episode skips
        arena.lay_out(1, [self._episode], by_graph=False)
        arena.expect(policies)
        (self._lane,) = arena.lanes
        if game.display and game.has_afterstates:
            self.env.unwrapped.on_chance = self._note_chance

    @property
    def is_over(self) -> bool:
        return not self._lane.playing

    @property
    def mover(self) -> int | None:
        return None if self.is_over else self._lane.position.mover

    @property
    def turn(self) -> Turn:
        """The mover's."""
        return self._lane.turns[self._lane.position.mover]

    @property
    def legal(self) -> list[int]:
        return [] if self.is_over else self.turn.legal.tolist()

    @property
    def actions(self) -> list[Action]:
        """The seats' so far."""
        return [move.action for move in self.moves if move.seat != CHANCE]

    @property
    def returns(self) -> np.ndarray:
        """[side], once the game is over."""
        return self.game.sides.returns(np.array(self._episode.scores))

    @property
    def was_cut_short(self) -> bool:
        return self._episode.cut_short and not self.game.findings.ends_by_time_limit

    def observation(self, seat: int) -> Any:
        if self.is_over or seat == self.mover or self._episode.finished[seat]:
            return self._episode.views[seat][0]
        return self.env.observe(self.env.possible_agents[seat])

    def action_name(self, action: Action) -> str:
        """What a person reads, and may type, for one of the legal actions."""
        return self._traits.action_name(self.env.unwrapped, self.turn.seat, action)

    def start(self, seed: int, number: int) -> None:
        """Begin game `number` of those that the seed deals."""
        self._arena.random.words = Random(seed, "play", number).words
        self._arena.chance.words = Random(seed, "chance", number).words
        self.moves = []
        self._advance(WAIT, is_opening=True)

    def choose(self, policy: Policy) -> Action:
        """The action that the policy takes in the mover's place."""
        turn = self.turn
        turn.waiting = False
        while (choice := policy.move(turn)) == WAIT:
            turn.queue.serve()
        return turn.action(choice)

    def random_action(self, random: Random) -> Action:
        return self.turn.action(self.turn.random_choice(random))

    def play(self, action: Action) -> None:
        """A legal one."""
        self.moves.append(Move(self.turn.seat, action, self.action_name(action)))
        if self.game.numbers_actions:
            self._advance(self.legal.index(action))
        else:
            self.turn.parts[:] = action
            self._advance(0)

    def replay(self, actions: Sequence[Action]) -> None:
        """Make these moves for as long as they are legal."""
        for action in actions:
            if self.is_over or (self.game.numbers_actions and action not in self.legal):
                break
            self.play(action)

    def _advance(self, choice: int, is_opening: bool = False) -> None:
        self._relay.choice = choice
        try:
            # An environment that prints at every step would show the other seats' turns.
            with redirect_stdout(io.StringIO()):
                if is_opening:
                    self._arena.open(self._lane)
                self._arena.settle()
        except BaseException:
            self._lane.playing = False
            raise

    def _note_chance(self, outcome: int) -> None:
        if name := self._traits.action_name(self.env.unwrapped, CHANCE, outcome):
            self.moves.append(Move(CHANCE, outcome, name))
