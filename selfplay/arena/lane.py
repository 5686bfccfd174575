"""One game under way, played by its rules or in a live environment."""

from typing import Any

import numpy as np

from selfplay.games.index import enlarged
from selfplay.games.live.episode import SEEDS, Episode
from selfplay.games.random import Random
from selfplay.games.sides import Sides
from selfplay.games.turn import DRAW, InferenceQueue, Turn, result_among
from selfplay_envs.model import CHANCE, OVER, Model, Position
from selfplay_envs.native import Floats, Ints, Native, SmallInts, inline, interpreted, virtual

# What a live environment has yet to do.
NOTHING, RESET, STEP = 0, 1, 2


class Lane(Native):
    """Between calls the position is a seat's to move in, or over: chance moves at once."""

    model: Model
    is_live: bool
    position: Position
    turns: tuple[Turn, ...]  # [seat]
    chance: Random
    side_of: Ints  # [seat]
    has_teams: bool
    playing: bool
    asked_in: int  # the queue's round in which its mover began to wait
    defers: bool  # its environment is stepped together with the other lanes'
    deferred: int  # NOTHING, RESET or STEP
    argument: int  # the seed of that reset, or the action of that step
    # Of the game under way, or the last one:
    number: int  # how many games the arena had opened before it
    seat: int  # the agent's, or the first of them
    rosters: Ints  # [seat]
    members: Ints  # [seat]
    moves: int
    returns: Floats  # [side], once it is over
    stopped_live: bool
    actions: SmallInts  # [move], if the arena is recording

    def __init__(
        self,
        index: int,
        sides: Sides,
        model: Model | None,
        episode: Episode | None,
        random: Random,
        chance: Random,
        queue: InferenceQueue,
    ) -> None:
        """With an episode, that plays the game, and any rules are for the actors alone."""
        if model is not None:
            self.model = model
        if episode is not None:
            self.is_live, self.episode = True, episode
        self.position = position = episode.position if episode else self.model.position()
        seats = len(position.scores)
        self.turns = tuple(Turn(seat, model, position, random, queue) for seat in range(seats))
        for turn in self.turns:
            turn.lane, turn.episode = index, episode
            if episode:
                turn.act_in(episode.game.numberings[turn.seat])
        self.chance = chance
        self.side_of, self.has_teams = np.array(sides.of_seat), sides.has_teams
        self.returns = np.zeros(len(sides))
        self.rosters, self.members = np.zeros(seats, np.int64), np.zeros(seats, np.int64)
        self.actions = np.zeros(0, np.int32)

    @inline
    def begin(self) -> None:
        self.playing, self.moves, self.asked_in, self.position.in_round = True, 0, 0, False
        for seat in range(len(self.turns)):
            turn = self.turns[seat]
            turn.moves, turn.score, turn.over, turn.waiting = 0, 0.0, False, False
            turn.clear_hidden()
        if self.is_live:
            self._request(RESET, self.chance.below(SEEDS))
        else:
            self.model.begin(self.position)
            if self.position.mover == CHANCE:
                self._deal()

    @inline
    def play(self, choice: int) -> None:
        self.moves += 1
        if self.is_live:
            self._request(STEP, self.position.legal[choice])
        else:
            self.model.play(self.position, choice)
            if self.position.mover == CHANCE:
                self._deal()
            if self.model.moves_per_step > 1:
                self.position.in_round = self.moves % self.model.moves_per_step != 0

    @virtual
    def opening_choice(self, turn: Turn) -> int:
        return turn.random_choice(self.chance)

    @virtual
    def _deal(self) -> None:
        model, position = self.model, self.position
        while position.mover == CHANCE:
            outcomes, point = position.legal[: position.count], self.chance.uniform()
            model.play(position, model.deal(position.state, outcomes, position.odds, point))

    @inline
    def score(self, seat: int) -> float:
        """All that the seat's side has been paid: the mean over its seats."""
        if not self.position.is_paid:
            return 0.0
        return self._side_score(seat) if self.has_teams else self.position.scores[seat]

    @virtual
    def _side_score(self, seat: int) -> float:
        total, count = 0.0, 0
        for other in range(len(self.side_of)):
            if self.side_of[other] == self.side_of[seat]:
                total, count = total + self.position.score(other), count + 1
        return total / count

    @virtual
    def partners_gap(self) -> float:
        """The most by which the scores of two seats on one side differ."""
        gap = 0.0
        for seat in range(len(self.side_of)):
            for other in range(seat):
                if self.side_of[other] == self.side_of[seat]:
                    gap = max(gap, abs(self.position.score(seat) - self.position.score(other)))
        return gap

    def has_run_its_course(self) -> bool:
        """Whether a game that is over was neither forfeited nor stopped by our cap."""
        if self.is_live:
            return not (self.episode.playing or self.episode.capped)
        return self.model.mover(self.position.state) == OVER

    @inline
    def result(self, seat: int) -> int:
        """Once `returns` is filled in. Where all are one side, nobody wins."""
        return result_among(self.returns, self.side_of[seat]) if len(self.returns) > 1 else DRAW

    @inline
    def was_cut_short(self) -> bool:
        return self.stopped_live if self.is_live else self.model.is_cut_short(self.position.state)

    @inline
    def record(self, choice: int) -> None:
        if self.moves == len(self.actions):
            self._grow()
        self.actions[self.moves] = self.position.legal[choice]

    @interpreted
    def _grow(self) -> None:
        self.actions = enlarged(self.actions, 2 * self.moves + 16)

    @interpreted
    def remember(self, seat: int, choice: int) -> None:
        self.turns[seat].remember(choice)

    @interpreted
    def forget(self) -> None:
        for turn in self.turns:
            turn.past = []

    @inline
    def _request(self, request: int, argument: int) -> None:
        self.deferred, self.argument = request, argument
        if not self.defers:
            self.deferred = NOTHING
            self._step_environment(request, argument)

    def order(self, request: int, argument: int) -> tuple[Any, bool]:
        """The arguments of its episode's `play`."""
        if request == RESET:
            return argument, True
        parts = self.turns[self.position.mover].parts
        return tuple(parts.tolist()) if len(parts) else argument, False

    @interpreted
    def _step_environment(self, request: int, argument: int) -> None:
        self.episode.play(*self.order(request, argument))

    @interpreted
    def show_last_view(self, seat: int) -> None:
        """If the live game was truncated for this seat, say so, and read what it last saw."""
        turn, position = self.turns[seat], self.position
        self.stopped_live = self.episode.cut_short
        has_view = self.episode.views[seat][0] is not None
        turn.truncated, position.count = self.episode.truncated[seat] and has_view, 0
        if self.episode.read_last_view(seat):
            position.mover = OVER
