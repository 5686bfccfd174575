"""Who plays whom in each lane, and what each seat is told."""

import time
from collections.abc import Sequence

import numpy as np

from selfplay.arena.lane import Lane
from selfplay.arena.recorder import Recorder
from selfplay.arena.roster import RETURNS, Roster, draw, running_shares
from selfplay.arena.seating import Seating, seats_of
from selfplay.games.game import Game
from selfplay.games.live.episode import Episode
from selfplay.games.random import Random
from selfplay.games.turn import Desk, Turn, result_among
from selfplay.players.policy import WAIT, Actor
from selfplay_envs.model import OVER
from selfplay_envs.native import Floats, Ints, Native, inline, kernel

_RANDOM, _ALTERNATE = -1, -2
_SEATINGS = {"random": _RANDOM, "alternate": _ALTERNATE}
_BURST_SECONDS = 0.05
# Lanes drain after so many games each, so that a job has moments at which it can be saved.
GAMES_A_LANE = 16


class Arena(Native):
    """Plays an agent's games. `chance` deals the cards, apart from the actors' own `random`.

    A sweep plays each lane as far as it will go. The desk then has those that wait answered.
    """

    seats: int
    rosters: tuple[Roster, ...]  # the agent's own is the last
    shares: Floats
    seating: int
    random: Random
    chance: Random
    lanes: tuple[Lane, ...]
    keeps_past: bool
    recording: bool
    recorder: Recorder
    drawn: Ints  # [2 * place]: a roster, then its member
    unopened: int  # games that a sweep may still begin
    opened: int
    games: int  # that have ended
    agent_moves: int
    agent_unseen: int

    def __init__(
        self,
        game: Game,
        agent: Actor,
        seating: Seating,
        random: Random,
        chance: Random,
        recording: bool = False,
    ) -> None:
        seats_of(seating, game)
        self.game, self.agent, self.seats = game, agent, game.seats
        self.seating = seating if isinstance(seating, int) else _SEATINGS[seating]
        self.random, self.chance = random, chance
        self.recording, self.recorder = recording, Recorder(game.seats)
        self.drawn = np.zeros(2 * (game.seats - 1), np.int64)
        self.desk = Desk()
        self._burst = 1

    def line_up(self, rosters: Sequence[Roster], weights: Sequence[float]) -> None:
        self.rosters = (*rosters, Roster(self.seats, self.agent))
        self.shares = running_shares(weights)

    def lay_out(self, lanes: int, episodes: Sequence[Episode] = (), by_graph: bool = True) -> None:
        """With an episode for each lane, the games are played live."""
        game = self.game
        model = game.model if game.has_model else None
        if by_graph and not episodes:
            # A graph gives the same keys and moves as the rules that it came from, only faster.
            model = game.graph or model
        self.lanes = tuple(
            Lane(index, model, episode, self.random, self.desk)
            for index, episode in enumerate(episodes or [None] * lanes)
        )

    def expect(self, actors: Sequence[Actor]) -> None:
        """Keep what these actors will need. Call it after `lay_out`, and between games."""
        self.keeps_past |= any(actor.needs_past for actor in actors)
        for lane in self.lanes:
            if lane.is_live:  # only a user's code can hold on to an observation
                lane.episode.copies |= any(actor.is_python for actor in actors)

    def play(self, games: int) -> None:
        while games > 0:
            games -= self.play_some(games)

    def play_some(self, most: int) -> int:
        """Play whole games for a moment, so that Ctrl-C is heard, and return their number."""
        if len(self.lanes) > 1:
            # Where lanes drain changes the results, so it cannot depend on the clock.
            every = GAMES_A_LANE * len(self.lanes)
            return self._play_out(min(most, every - self.games % every))
        started = time.perf_counter()
        games = self._play_out(min(most, self._burst))
        rate = games / max(time.perf_counter() - started, 1e-9)
        self._burst = max(1, min(int(rate * _BURST_SECONDS), 8 * self._burst))
        return games

    def _play_out(self, games: int) -> int:
        self.unopened, self.opened = games, self.games
        self.settle()
        if len(self.lanes) > 1:
            self.release()
        return games

    def release(self) -> None:
        """Forget the draws that later games would have shared."""
        for roster in self.rosters:
            roster.held_for[:] = 0

    def settle(self) -> None:
        """Play until every lane is idle, or waits for someone outside."""
        self.sweep()
        while self.desk.serve():
            self.sweep()

    @kernel
    def sweep(self) -> None:
        for index in range(len(self.lanes)):
            lane = self.lanes[index]
            while lane.playing or self.unopened:
                if not lane.playing:
                    self.unopened -= 1
                    self.open(lane)
                if not self._play_on(lane):
                    break
                self._close(lane)

    @inline
    def open(self, lane: Lane) -> None:
        """Draw a line-up, and begin a game. Any game under way in the lane is dropped."""
        seats, drawn = self.seats, self.drawn
        for place in range(seats - 1):
            drawn[2 * place] = roster = draw(self.shares, self.random)
            sharing = (len(self.lanes) + 1) >> 1
            drawn[2 * place + 1] = self.rosters[roster].pick(place, sharing, self.random)
        if self.seating == _RANDOM:
            seat = self.random.below(seats)
        else:
            seat = self.opened % seats if self.seating == _ALTERNATE else self.seating
        lane.number, lane.seat = self.opened, seat
        lane.rosters[seat], lane.members[seat] = len(self.rosters) - 1, 0
        for place in range(seats - 1):
            seat = seat + 1 if seat + 1 < seats else 0
            lane.rosters[seat], lane.members[seat] = drawn[2 * place], drawn[2 * place + 1]
        lane.turns[lane.seat].unseen = 0
        self.opened += 1
        if self.keeps_past:
            lane.forget()
        lane.begin(self.chance)

    @inline
    def _actor(self, lane: Lane, seat: int) -> Actor:
        return self.rosters[lane.rosters[seat]].members[lane.members[seat]]

    @inline
    def _tell(self, lane: Lane, turn: Turn) -> None:
        score = lane.position.score(turn.seat)
        turn.reward, turn.score, turn.ply = score - turn.score, score, lane.moves

    @inline
    def _play_on(self, lane: Lane) -> bool:
        """False if an actor waits before the game is over."""
        position, seat = lane.position, 0
        turn, actor = lane.turns[seat], self._actor(lane, seat)
        while position.mover != OVER:
            if seat != position.mover:
                seat = position.mover
                turn, actor = lane.turns[seat], self._actor(lane, seat)
            if not turn.waiting:
                self._tell(lane, turn)
            choice = actor.move(turn)
            if choice == WAIT:
                return False
            turn.moves += 1
            if self.recording:
                lane.record(choice)
            if self.keeps_past:
                lane.remember(seat, choice)
            # Guessing that play goes round lets the processor fetch ahead while the move is made.
            seat = seat + 1 if seat + 1 < self.seats else 0
            turn, actor = lane.turns[seat], self._actor(lane, seat)
            lane.play(choice, self.chance)
        return True

    @inline
    def _close(self, lane: Lane) -> None:
        lane.playing = False
        for seat in range(self.seats):
            turn = lane.turns[seat]
            self._tell(lane, turn)
            turn.over, turn.result = True, result_among(lane.position.scores, seat)
            self._actor(lane, seat).finish(turn)
        for seat in range(self.seats):
            actor, is_new = self._actor(lane, seat), True
            for earlier in range(seat):
                is_new &= self._actor(lane, earlier) is not actor
            if is_new:
                actor.rest()
        self._count(lane, lane.turns[lane.seat])

    @inline
    def _opponent(self, lane: Lane, seat: int) -> int:
        """The member whose tally this seat's games go to."""
        return 0 if self.rosters[lane.rosters[seat]].is_team else lane.members[seat]

    @inline
    def _count(self, lane: Lane, own: Turn) -> None:
        """A game counts once for each opponent at the table, however many seats that holds."""
        for seat in range(self.seats):
            roster, member = lane.rosters[seat], self._opponent(lane, seat)
            is_new = seat != lane.seat
            for earlier in range(seat):
                is_new &= lane.rosters[earlier] != roster or self._opponent(lane, earlier) != member
            if is_new:
                tally = self.rosters[roster].tally[self.seats * member + lane.seat]
                tally[own.result] += 1
                tally[RETURNS] += own.score
        self.games += 1
        self.agent_moves += own.moves
        self.agent_unseen += own.unseen
        if self.recording:
            self.recorder.add(lane)
