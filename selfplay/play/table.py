"""One lane of an arena, in which a person is an actor that waits."""

import io
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from typing import Any, NamedTuple

from pettingzoo import AECEnv

from selfplay.arena.arena import Arena
from selfplay.arena.roster import Roster
from selfplay.games.game import Game
from selfplay.games.live.following import new_episode
from selfplay.games.random import Random
from selfplay.games.turn import Turn
from selfplay.players.policy import WAIT, Actor, Policy
from selfplay_envs.native import interpreted, kernel


class Move(NamedTuple):
    seat: int
    action: int


class _Chair(Actor):
    """Makes the moves that the table has been given, and after those its policy's, or waits."""

    def __init__(self, table: "Table", policy: Policy | None) -> None:
        self.table, self.policy = table, policy

    @interpreted
    def _choose(self, turn: Turn) -> int:
        table = self.table
        if table.given:
            choice, turn.waiting = turn.legal.tolist().index(table.given.popleft()), False
        elif self.policy is None:
            choice, turn.waiting = WAIT, True
        else:
            if not turn.waiting and table.on_turn:
                table.on_turn(turn)
            choice = self.policy.move(turn)
        if choice != WAIT:
            table.moves.append(Move(turn.seat, turn.legal.item(choice)))
        return choice

    @kernel
    def move(self, turn: Turn) -> int:
        return self._choose(turn)


class Table:
    """Between calls, the game is over or waits for a seat that has no policy.

    `policies` take the seats after the person's in turn, and one takes them all. With none, every
    seat waits. With no `env`, the game's rules play.
    """

    on_turn: Callable[[Turn], None] | None = None  # called before a policy moves

    def __init__(self, game: Game, env: AECEnv | None, policies: Sequence[Policy] = ()) -> None:
        self.game, self.env = game, env
        self.given: deque[int] = deque()
        self.moves: list[Move] = []
        chairs = [_Chair(self, policy) for policy in policies] or [_Chair(self, None)]
        self._arena = arena = Arena(game, _Chair(self, None), 0, Random(0), Random(0), by_seat=True)
        arena.line_up([Roster(game.seats, *chairs, by_place=len(chairs) > 1)], [1])
        episodes = [] if env is None else [new_episode(game, env, copies=True)]
        arena.lay_out(1, episodes, by_graph=False)
        arena.expect(policies)
        (self.lane,) = arena.lanes

    @property
    def turn(self) -> Turn:
        """The one that waits."""
        return self.lane.turns[self.lane.position.mover]

    @property
    def legal(self) -> list[int]:
        return self.turn.legal.tolist() if self.lane.playing else []

    @property
    def unwrapped(self) -> Any:
        return self.lane.episode.env.unwrapped

    def observation(self, seat: int) -> Any:
        if self.env is None:
            return self.game.model.observation(self.lane.position, seat)
        episode = self.lane.episode
        if not self.lane.playing or seat == episode.mover or episode.finished[seat]:
            return episode.views[seat][0]
        return episode.env.observe(episode.env.possible_agents[seat])

    def start(self, seed: int, number: int, seat: int, actions: Sequence[int] = ()) -> None:
        """Begin game `number` of those that the seed deals, and make these moves in it."""
        arena = self._arena
        arena.random.words = Random(seed, "play", number).words
        arena.chance.words = Random(seed, "chance", number).words
        arena.seat_agent(seat)
        self.moves, self.given = [], deque(actions)
        self._play_on(opening=True)

    def play(self, action: int) -> None:
        """One of those that are `legal`."""
        self.given.append(action)
        self._play_on(opening=False)

    def _play_on(self, opening: bool) -> None:
        try:
            # An environment that prints at every step would show the other seats' turns.
            with redirect_stdout(io.StringIO()):
                if opening:
                    self._arena.open(self.lane)
                self._arena.settle()
        except BaseException:
            self.lane.playing = False
            raise
