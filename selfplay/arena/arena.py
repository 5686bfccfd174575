"""The one loop that plays games: who sits where in each lane, and what each seat is told."""

import copy
import math
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from selfplay.arena.lane import NOTHING, RESET, Lane
from selfplay.arena.recorder import Recorder
from selfplay.arena.roster import RETURNS, Roster, draw, running_shares
from selfplay.arena.seating import Seating, seated_sides, seats_of
from selfplay.games.checks.partners import SideCheck
from selfplay.games.game import Game
from selfplay.games.live.episode import Episode
from selfplay.games.live.workers import EnvWorkers
from selfplay.games.random import Random
from selfplay.games.sides import Sides
from selfplay.games.turn import InferenceQueue, Turn
from selfplay.players.policy import WAIT, Actor
from selfplay_envs.model import OVER
from selfplay_envs.native import Floats, IntGrid, Ints, Native, inline, interpreted, kernel, virtual

NEVER = 2**62  # as a count of games or steps
MOMENT = 0.05  # seconds for which compiled code may run without hearing Ctrl-C
# Lanes drain after so many games each, so that a job has moments at which it can be saved.
GAMES_A_LANE = 16


class Arena(Native):
    """Plays an agent's games. `chance` deals the cards, apart from the actors' own `random`.

    A *sweep* plays each lane as far as it will go. The questions of the actors that wait are then
    answered in batches, and the next sweep goes on from there.
    """

    shares_environment = False  # its one lane plays in an environment that others use too

    seats: int
    sides: int
    side_of: Ints  # [seat]: as they are seated, with one actor for each side
    agent_seats: Ints  # those among which the agent's first seat is chosen
    alternates: bool
    has_roles: bool  # a roster that does not hold its seat is drawn again
    rosters: tuple[Roster, ...]  # the agent's own is the last
    shares: Floats  # [roster], as opponents
    partner_shares: Floats  # [roster], or empty if the agent holds its whole side
    drawn: Ints  # [2 * place]: a roster, then its member; the agent's own side is last
    random: Random
    chance: Random
    deals: int  # unless it is 0, the seed from which each game draws a stream of chance of its own
    opening: int  # so many first moves of each game are made by chance
    queue: InferenceQueue
    lanes: tuple[Lane, ...]
    lanes_in_use: int
    requests: IntGrid  # [request, (its lane, RESET or STEP, its argument)]
    keeps_past: bool
    recording: bool
    recorder: Recorder
    # No game begins once `opened` or `steps` has reached these, and no step after `last_step`.
    last_game: int
    last_opening_step: int
    last_step: int
    opened: int
    games: int  # that have ended
    steps: int  # that have begun
    tolerance: float  # a greater gap between partners' returns is shown to the check of the sides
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
        by_seat: bool = False,
    ) -> None:
        """With `by_seat`, each seat has an actor of its own, whatever side it is on."""
        self.game, self.agent, self.seats = game, agent, game.seats
        self._sides = Sides.alone(game.seats) if by_seat else seated_sides(game)
        self.sides, self.side_of = len(self._sides), np.array(self._sides.of_seat)
        self.partner_shares = np.zeros(0)
        self.seat_agent(seating)
        self.random, self.chance = random, chance
        self.recording, self.recorder = recording, Recorder(game.seats)
        self.drawn = np.zeros(2 * game.seats, np.int64)
        self.queue, self.lanes, self.rosters = InferenceQueue(), (), ()
        self.last_opening_step = self.last_step = NEVER
        self._side_check = SideCheck(game)
        self.tolerance = self._side_check.tolerance
        self.workers: EnvWorkers | None = None  # unless this process steps its environments
        self._burst, self._allowed_at = 1, (0, 0.0)

    def seat_agent(self, seating: Seating) -> None:
        """A seat's number gives the agent the side that holds that seat."""
        self.seating, sides = seating, self._sides
        seats_of(seating, self.game)
        held = [sides.seats[sides.of_seat[seating]]] if isinstance(seating, int) else sides.seats
        has_partners = len(self.partner_shares) > 0
        chosen = [seat for side in held for seat in (side if has_partners else side[:1])]
        self.agent_seats, self.alternates = np.array(chosen), seating == "alternate"

    def line_up(
        self, rosters: Sequence[Roster], weights: Sequence[float], partners: Sequence[float] = ()
    ) -> None:
        """Each other side draws a roster by `weights`.

        Given weights for `partners`, the agent takes one seat of its side, and each other seat of
        it draws by those. Rosters may be added while games are under way.
        """
        for lane in self.lanes:
            lane.rosters[lane.rosters == len(self.rosters) - 1] = len(rosters)
        self.rosters = (*rosters, Roster(self.seats, self.agent))
        self.shares = running_shares(weights)
        self.partner_shares = running_shares(partners) if any(partners) else np.zeros(0)
        self.seat_agent(self.seating)

    def lay_out(self, lanes: int, episodes: Sequence[Episode] = (), by_graph: bool = True) -> None:
        """With an episode for each lane, the games are played live."""
        game, laid = self.game, []
        model = game.model if game.has_model else None
        if by_graph and not episodes:
            # A graph gives the same keys and moves as the rules that it came from, only faster.
            model = game.graph or model
        for index, episode in enumerate(episodes or [None] * lanes):
            chance = copy.deepcopy(self.chance) if self.deals else self.chance
            laid.append(Lane(index, game.sides, model, episode, self.random, chance, self.queue))
            # A game with a model keeps the compiled order of play, so both engines agree.
            laid[-1].defers = model is None and len(episodes) > 1
        self.lanes, self.lanes_in_use = tuple(laid), len(laid)
        self.requests = np.zeros((len(laid), 3), np.int64)
        self._deferring = [lane for lane in laid if lane.defers]

    def expect(self, actors: Sequence[Actor]) -> None:
        """Keep what these actors will need. Call it after `lay_out`, and between games."""
        self.keeps_past |= any(actor.needs_past for actor in actors)
        for lane in self.lanes:
            if lane.is_live:
                # Only a user's code can hold on to an observation.
                lane.episode.copies |= any(actor.is_python for actor in actors)
                lane.episode.needs_state |= any(actor.needs_state for actor in actors)

    @property
    def is_drained(self) -> bool:
        """Whether no game is under way."""
        return not self._count_playing()

    @property
    def is_settled(self) -> bool:
        """Whether no lane waits for an answer or for its environment."""
        return not self.queue.pending and not any(lane.deferred for lane in self._deferring)

    def play(self, games: int) -> None:
        """So many more whole games, for actors that need no update on the way."""
        total = self.games + games
        while self.games < total:
            self.allow(total)
            self.settle()

    def allow(self, total: int) -> None:
        """Let the drained lanes begin the games up to their next drain, at most to this total."""
        if len(self.lanes) > 1:
            # Where lanes drain changes the results, so it cannot depend on the clock.
            every = GAMES_A_LANE * len(self.lanes)
            ahead = every - self.games % every
            self.release()
        else:
            (games, began), now = self._allowed_at, time.perf_counter()
            in_a_moment = int((self.games - games) * MOMENT / max(now - began, 1e-9))
            ahead = self._burst = max(1, min(in_a_moment, 8 * self._burst))
            self._allowed_at = self.games, now
        self.opened, self.last_game = self.games, min(total, self.games + ahead)

    def release(self) -> None:
        """Forget the draws that later games would have shared."""
        for roster in self.rosters:
            roster.held_for[:] = 0

    def advance(self) -> None:
        """Step the environments that are due, or else answer the questions; then sweep."""
        if count := self._take_requests():
            self._step_environments(self.requests[:count].tolist())
        else:
            self.queue.serve()
        self._sweep()

    @kernel
    def _take_requests(self) -> int:
        """Move all that the lanes have deferred into `requests`, and count it."""
        count = 0
        for index in range(len(self.lanes)):
            lane, request = self.lanes[index], self.requests[count]
            if lane.deferred != NOTHING:
                request[0], request[1], request[2] = index, lane.deferred, lane.argument
                lane.deferred, count = NOTHING, count + 1
        return count

    def _step_environments(self, requests: list[list[int]]) -> None:
        orders: list[tuple[Any, Any, bool]] = []  # with workers, each episode is a remote one
        for index, request, argument in requests:
            lane = self.lanes[index]
            if request == RESET:  # hashing a picture takes longer than most games' steps
                seated = zip(lane.rosters.tolist(), lane.members.tolist(), strict=True)
                lane.episode.needs_key = any(
                    self.rosters[r].members[m].needs_key for r, m in seated
                )
            orders.append((lane.episode, *lane.order(request, argument)))
        if self.workers:
            self.workers.play(orders)
        else:
            for episode, argument, is_start in orders:
                episode.play(argument, is_start)

    def close(self) -> None:
        """End its workers, if it has any."""
        if self.workers:
            self.workers.close()

    def settle(self) -> None:
        """Play until every lane is idle, is held at `last_step`, or waits for someone outside."""
        self.advance()
        while not self.is_settled:
            self.advance()

    @kernel
    def cut(self, first_lane: int) -> None:
        """Truncate the settled games under way, from this lane on. They are in no result."""
        for index in range(first_lane, len(self.lanes)):
            lane = self.lanes[index]
            if lane.playing:
                lane.position.count = 0
                for seat in range(self.seats):
                    turn = lane.turns[seat]
                    turn.reward, turn.over, turn.truncated, turn.interrupted = 0.0, True, True, True
                    self._actor(lane, seat).finish(turn)
                self._rest(lane)

    @kernel
    def _count_playing(self) -> int:
        count = 0
        for index in range(len(self.lanes)):
            count += self.lanes[index].playing
        return count

    @kernel
    def _sweep(self) -> None:
        for index in range(self.lanes_in_use):
            lane = self.lanes[index]
            if lane.playing and lane.asked_in == self.queue.round:
                continue
            while lane.playing or self._may_open():
                if not lane.playing:
                    self.open(lane)
                if not self._play_on(lane):
                    break
                self._close(lane)

    @inline
    def _may_open(self) -> bool:
        last = min(self.last_opening_step, self.last_step)
        return self.opened < self.last_game and self.steps < last

    @inline
    def open(self, lane: Lane) -> None:
        """Draw a line-up, and begin a game. Any game under way in the lane is dropped."""
        drawn, choices = self.drawn, len(self.agent_seats)
        for place in range(self.sides - 1):
            drawn[2 * place] = roster = draw(self.shares, self.random)
            drawn[2 * place + 1] = self._pick(roster, place)
        if self.alternates or choices == 1:
            own = self.agent_seats[self.opened % choices]
        else:
            own = self.agent_seats[self.random.below(choices)]
        lane.number, lane.seat = self.opened, own
        drawn[2 * self.sides - 2], drawn[2 * self.sides - 1] = len(self.rosters) - 1, 0
        if self.has_roles:
            self._redraw_unfit(own)
        for seat in range(self.seats):
            place = self._place(seat, own)
            lane.rosters[seat], lane.members[seat] = drawn[2 * place], drawn[2 * place + 1]
        if len(self.partner_shares):
            self._draw_partners(lane)
        lane.turns[own].unseen = 0
        if self.deals:  # an agent that alternates gets each deal from every side
            lane.chance.restart(self.deals, self.opened // (choices if self.alternates else 1))
        self.opened += 1
        if self.keeps_past:
            lane.forget()
        lane.begin()

    @inline
    def _place(self, seat: int, own: int) -> int:
        """With no branch, since the agent's seat is often random and cannot be predicted."""
        place = self.side_of[seat] - self.side_of[own] - 1
        return place + self.sides * (place < 0)

    @virtual
    def _redraw_unfit(self, own: int) -> None:
        """Draw again for any side whose opponent has not learned its seats."""
        drawn = self.drawn
        for seat in range(self.seats):
            place = self._place(seat, own)
            while not self.rosters[drawn[2 * place]].holds[seat]:
                drawn[2 * place] = roster = draw(self.shares, self.random)
                drawn[2 * place + 1] = self._pick(roster, place)

    @virtual
    def _draw_partners(self, lane: Lane) -> None:
        partners = 0
        for seat in range(self.seats):
            if seat != lane.seat and self.side_of[seat] == self.side_of[lane.seat]:
                lane.rosters[seat] = roster = draw(self.partner_shares, self.random)
                lane.members[seat] = self._pick(roster, partners)
                partners += 1

    @inline
    def _pick(self, roster: int, place: int) -> int:
        return self.rosters[roster].pick(place, (self.lanes_in_use + 1) >> 1, self.random)

    @inline
    def _actor(self, lane: Lane, seat: int) -> Actor:
        return self.rosters[lane.rosters[seat]].members[lane.members[seat]]

    @inline
    def _tell(self, lane: Lane, turn: Turn) -> None:
        score = lane.score(turn.seat)
        turn.reward, turn.score, turn.ply = score - turn.score, score, lane.moves

    @inline
    def _play_on(self, lane: Lane) -> bool:
        """False if the lane must wait before its game is over."""
        position, seat = lane.position, 0
        turn, actor = lane.turns[seat], self._actor(lane, seat)
        opening, keeps_moves = self.opening, self.recording | self.keeps_past
        while lane.deferred == NOTHING:
            if position.mover == OVER:
                return True
            if seat != position.mover:
                seat = position.mover
                turn, actor = lane.turns[seat], self._actor(lane, seat)
            if not turn.waiting:
                if not position.in_round:
                    if self.steps >= self.last_step:
                        return False
                    self.steps += 1
                self._tell(lane, turn)
            choice = lane.opening_choice(turn) if lane.moves < opening else actor.move(turn)
            if choice == WAIT:
                lane.asked_in = self.queue.round
                return False
            turn.moves += 1
            if keeps_moves:
                self._keep_move(lane, seat, choice)
            # Guessing that play goes round lets the processor fetch ahead while the move is made.
            seat = self._seat_after(seat, 1)
            turn, actor = lane.turns[seat], self._actor(lane, seat)
            lane.play(choice)
        return False

    @virtual
    def _keep_move(self, lane: Lane, seat: int, choice: int) -> None:
        if self.recording:
            lane.record(choice)
        if self.keeps_past:
            lane.remember(seat, choice)

    @inline
    def _close(self, lane: Lane) -> None:
        if self.tolerance < math.inf and lane.partners_gap() > self.tolerance:
            self._check_sides(lane.turns[0].lane)
        is_cut_short = not lane.is_live and lane.was_cut_short()
        for seat in range(self.seats):
            self._tell(lane, lane.turns[seat])
            lane.returns[lane.side_of[seat]] = lane.turns[seat].score
        for seat in range(self.seats):
            turn = lane.turns[seat]
            turn.over, turn.result = True, lane.result(seat)
            turn.truncated, turn.interrupted = is_cut_short, False
            if lane.is_live:
                lane.show_last_view(seat)
            self._actor(lane, seat).finish(turn)
        self._rest(lane)
        self._count(lane, lane.turns[lane.seat])

    @interpreted
    def _check_sides(self, index: int) -> None:
        lane = self.lanes[index]
        if lane.has_run_its_course():
            self.tolerance = self._side_check.see(lane.position.returns().tolist())

    @inline
    def _rest(self, lane: Lane) -> None:
        lane.playing = False
        for seat in range(self.seats):
            actor, is_new = self._actor(lane, seat), True
            for earlier in range(seat):
                is_new &= self._actor(lane, earlier) is not actor
            if is_new:
                actor.rest()

    @inline
    def _seat_after(self, seat: int, steps: int) -> int:
        return seat + steps - self.seats * (seat + steps >= self.seats)

    @inline
    def _opponent(self, lane: Lane, seat: int) -> int:
        """The member whose tally this seat's games go to."""
        return 0 if self.rosters[lane.rosters[seat]].by_place else lane.members[seat]

    @inline
    def _count(self, lane: Lane, own: Turn) -> None:
        """A game counts once for each opponent or partner, however many seats that holds."""
        own_roster = len(self.rosters) - 1
        for steps in range(1, self.seats):
            seat = self._seat_after(lane.seat, steps)
            roster, member = lane.rosters[seat], self._opponent(lane, seat)
            is_new = roster != own_roster
            for fewer in range(1, steps):
                earlier = self._seat_after(lane.seat, fewer)
                is_new &= lane.rosters[earlier] != roster or self._opponent(lane, earlier) != member
            if is_new:
                tally = self.rosters[roster].tally[self.seats * member + lane.seat]
                tally[own.result] += 1
                tally[RETURNS] += own.score
        if self.seats == 1:  # it meets nobody, so the game goes to the first roster's tally
            self.rosters[0].tally[0, own.result] += 1
            self.rosters[0].tally[0, RETURNS] += own.score
        self.games += 1
        self.agent_moves += own.moves
        self.agent_unseen += own.unseen
        if self.recording:
            self.recorder.add(lane, own_roster)
