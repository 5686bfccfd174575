"""One game under way, played by its rules or in a live environment."""

import numpy as np

from selfplay.games.index import enlarged
from selfplay.games.live.episode import SEEDS, Episode
from selfplay.games.random import Random
from selfplay.games.turn import Desk, Turn
from selfplay_envs.model import CHANCE, OVER, Model, Position
from selfplay_envs.native import Ints, Native, SmallInts, inline, interpreted


class Lane(Native):
    """Between calls the position is a seat's to move in, or over: chance moves at once."""

    model: Model
    is_live: bool
    position: Position
    turns: tuple[Turn, ...]  # [seat]
    playing: bool
    # Of the game under way, or the last one:
    number: int  # how many games the arena had opened before it
    seat: int  # the agent's
    rosters: Ints  # [seat]
    members: Ints  # [seat]
    moves: int
    stopped_live: bool
    actions: SmallInts  # [move], if the arena is recording

    def __init__(
        self, index: int, model: Model | None, episode: Episode | None, random: Random, desk: Desk
    ) -> None:
        """With an episode, that plays the game, and any rules are for the actors alone."""
        if model is not None:
            self.model = model
        if episode is not None:
            self.is_live, self.episode = True, episode
        self.position = position = episode.position if episode else self.model.position()
        seats = len(position.scores)
        self.turns = tuple(Turn(seat, model, position, random, desk) for seat in range(seats))
        for turn in self.turns:
            turn.lane = index
        self.rosters, self.members = np.zeros(seats, np.int64), np.zeros(seats, np.int64)
        self.actions = np.zeros(0, np.int32)

    @inline
    def begin(self, chance: Random) -> None:
        self.playing, self.moves = True, 0
        for seat in range(len(self.turns)):
            turn = self.turns[seat]
            turn.moves, turn.score, turn.over, turn.waiting = 0, 0.0, False, False
        if self.is_live:
            self._start_live(chance.below(SEEDS))
        else:
            self.model.begin(self.position)
            self._deal(chance)

    @inline
    def play(self, choice: int, chance: Random) -> None:
        self.moves += 1
        if self.is_live:
            self._step_live(choice)
        else:
            self.model.play(self.position, choice)
            self._deal(chance)

    @inline
    def _deal(self, chance: Random) -> None:
        model, position = self.model, self.position
        while position.mover == CHANCE:
            outcomes = position.legal[: position.count]
            model.play(
                position, model.deal(position.state, outcomes, position.odds, chance.uniform())
            )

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

    @interpreted
    def _start_live(self, seed: int) -> None:
        self.position.is_paid = False
        self._follow(self.episode.start(seed))

    @interpreted
    def _step_live(self, choice: int) -> None:
        self._follow(self.episode.step(self.position.legal.item(choice)))

    def _follow(self, playing: bool) -> None:
        episode = self.episode
        if not playing:
            self.end(episode.scores)
            return
        self.turns[episode.mover].live = episode.views[episode.mover]
        if any(episode.scores) or self.position.is_paid:
            self.position.scores[:], self.position.is_paid = episode.scores, True

    def end(self, returns: list[float]) -> None:
        """The live game is over, with these returns."""
        position = self.position
        position.mover, position.count = OVER, 0
        position.scores[:], position.is_paid = returns, True
        self.stopped_live = self.episode.cut_short
        for turn, view in zip(self.turns, self.episode.views, strict=True):
            turn.live = view
