"""Games whose agent is outside the league, in another library's trainer."""

from collections.abc import Sequence

import numpy as np
from pettingzoo import AECEnv

from selfplay.algorithms.learner import Learner
from selfplay.arena.arena import Arena
from selfplay.arena.lane import NOTHING, Lane
from selfplay.arena.seating import Seating, seats_of
from selfplay.errors import GameError, SpecError
from selfplay.evaluation.judge import Judge
from selfplay.games.flat import Flattener
from selfplay.games.game import Game
from selfplay.games.live.following import new_episode
from selfplay.games.random import Random
from selfplay.games.turn import Turn
from selfplay.league.file.schema import Entry
from selfplay.league.matchmaking.opponents.opponent import Trainee
from selfplay.league.matchmaking.opponents.outside import OUTSIDE_OPPONENTS, Snapshots
from selfplay.league.matchmaking.scheduler import Scheduler, is_reserved
from selfplay.notation import Spec
from selfplay.players.policy import WAIT, Actor, Policy
from selfplay.specs.players import Cast
from selfplay_envs.model import OVER
from selfplay_envs.native import ByteGrid, Bytes, Floats, Ints, SingleGrid, interpreted, kernel

AGENT = "agent"
_LOG_EVERY = 1000
_MOST_IDLE_GAMES = 1000


class Proxy(Learner):
    """Holds the agent's seat in each lane, and waits until it is handed a legal action.

    Each array has a row for each lane, as of the agent's latest turn there or the game's end.
    """

    is_live: bool
    actions: Ints
    waiting: Bytes
    observations: SingleGrid
    masks: ByteGrid
    seats: Ints
    scores: Floats

    def __init__(self, game: Game, lanes: int, is_live: bool) -> None:
        self.flattener, self.is_live = Flattener(game), is_live
        self.lanes = self.most_lanes = lanes
        self.actions, self.waiting = np.full(lanes, WAIT), np.zeros(lanes, np.int8)
        self.observations = np.zeros((lanes, self.flattener.size), np.float32)
        self.masks = np.zeros((lanes, game.actions), np.int8)
        self.seats, self.scores = np.zeros(lanes, np.int64), np.zeros(lanes)

    @interpreted
    def _flatten(self, turn: Turn) -> None:
        self.observations[turn.lane] = self.flattener.flatten(turn.observation, turn.seat)

    @kernel
    def _note(self, turn: Turn) -> None:
        row, position = turn.lane, turn.position
        if self.is_live:
            self._flatten(turn)
        else:
            turn.model.observe(position.state, turn.seat, self.observations[row])
        mask = self.masks[row]
        for action in range(len(mask)):
            mask[action] = 0
        for choice in range(0 if turn.over else position.count):
            mask[position.legal[choice]] = 1
        self.seats[row], self.scores[row], self.waiting[row] = turn.seat, turn.score, not turn.over

    @kernel
    def move(self, turn: Turn) -> int:
        if not turn.waiting:
            self._note(turn)
        action, self.actions[turn.lane] = self.actions[turn.lane], WAIT
        turn.waiting = action == WAIT
        if turn.waiting:
            return WAIT
        choice = 0
        while turn.position.legal[choice] != action:
            choice += 1
        return choice

    @kernel
    def finish(self, turn: Turn) -> None:
        self._note(turn)


def _refuse_unworkable(entries: Sequence[Entry]) -> None:
    for place, entry in enumerate(entries):
        if is_reserved(entry.spec) and entry.spec.name not in OUTSIDE_OPPONENTS:
            raise SpecError(
                f"opponents.{place}: {entry.spec.name} needs the agent's current policy, which "
                "only your trainer has; use past and add_snapshot, or train inside a league"
            )


class OutsideTraining:
    """Lanes with one schedule and one log. With `envs`, one for each, the games are played live.

    `start` lanes, then `play` in those that are `playing`, where it is always the agent's turn.
    Lanes are named by arrays of their numbers.
    """

    def __init__(
        self,
        cast: Cast,
        lanes: int,
        envs: Sequence[AECEnv],
        entries: Sequence[Entry],
        seating: Seating,
        seed: int,
    ) -> None:
        _refuse_unworkable(entries)
        self.game = game = cast.game
        self.proxy = proxy = Proxy(game, lanes, is_live=bool(envs))
        self._paid = np.zeros(lanes)
        seats = seats_of(seating, game)
        trainee = Trainee(AGENT, seed, proxy, Spec(AGENT), seats, 0, cast, Judge(game))
        self.arena = arena = Arena(game, proxy, seating, Random(seed), Random(seed))
        self.scheduler = Scheduler(trainee, arena, [entries], OUTSIDE_OPPONENTS)
        episodes = [new_episode(game, env, copies=True) for env in envs]
        arena.lay_out(lanes, episodes, by_graph=False)  # a graph would not repay its making
        self._expect(self.scheduler.actors())
        self.scheduler.begin(0)
        self._pools = [each for each in self.scheduler.opponents if isinstance(each, Snapshots)]
        self._updated_at = self._logged_at = 0
        self.reseed(seed)

    def _expect(self, actors: Sequence[Actor]) -> None:
        if any(actor.most_lanes < len(self.lanes) for actor in actors):
            raise SpecError(
                "one of these opponents can play only one game at a time; choose another, or use "
                "a LeagueEnv for each game"
            )
        self.arena.expect(actors)

    @property
    def playing(self) -> np.ndarray:
        return self.proxy.waiting.view(bool)

    @property
    def lanes(self) -> tuple[Lane, ...]:
        return self.arena.lanes

    def reseed(self, seed: int) -> None:
        """Alternate seats start again too, so that a seed repeats its games."""
        self.seed, self.arena.opened = seed, 0
        self.arena.random.words = Random(seed, AGENT, "play").words
        self.arena.chance.words = Random(seed, AGENT, "chance").words
        self.arena.release()

    def add_snapshot(self, policy: Policy) -> None:
        if not self._pools:
            raise SpecError("no opponent would play this snapshot; put 'past' among the opponents")
        self._expect([policy])
        for pool in self._pools:
            pool.offer(self.arena.games, policy)
        self._see_off()

    def _see_off(self) -> None:
        """Members leave their rosters, oldest first, once no game under way is against them."""
        for pool in self._pools:
            if pool.members and pool.leaving:
                roster = self.scheduler.opponents.index(pool)
                seated = [(lane, lane.rosters == roster) for lane in self.lanes if lane.playing]
                in_play = (member for lane, seats in seated for member in lane.members[seats])
                if gone := min([len(pool.leaving), *in_play]):
                    pool.dismiss(pool.leaving[:gone])
                    del pool.leaving[:gone]
                    for lane, seats in seated:
                        lane.members[seats] -= gone

    def start(self, rows: np.ndarray) -> None:
        """A game under way is dropped. Games that end before the agent's first turn are logged."""
        self._paid[rows] = 0.0
        for _ in range(_MOST_IDLE_GAMES):
            lanes = [self.lanes[row] for row in rows.tolist()]
            for lane in lanes:
                lane.playing = False
            self._see_off()
            self.scheduler.update(self._updated_at)
            self._updated_at = self.arena.games
            self._play_on(opening=lanes)
            if not len(rows := rows[~self.playing[rows]]):
                return
        raise GameError(
            f"{_MOST_IDLE_GAMES:,} games of {self.game.name} in a row ended before the agent's "
            "first turn; give it another seat, or other opponents"
        )

    def play(self, rows: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, ...]:
        """Every lane's reward, termination and truncation. An illegal action forfeits its game."""
        proxy, ended = self.proxy, self.playing.copy()
        within = actions % self.game.actions
        is_legal = proxy.masks[rows, within].view(bool) & (within == actions)
        proxy.actions[rows] = np.where(is_legal, actions, WAIT)
        forfeits = rows[~is_legal].tolist()
        for row in forfeits:
            self._forfeit(self.lanes[row])
        self._play_on()
        rewards = np.zeros_like(self._paid)
        rewards[rows] = (proxy.scores - self._paid)[rows]
        self._paid[rows] = proxy.scores[rows]
        ended &= ~self.playing
        truncated = np.zeros_like(ended)
        if proxy.is_live:
            for row in set(ended.nonzero()[0].tolist()).difference(forfeits):
                truncated[row] = self.lanes[row].episode.truncated[proxy.seats[row]]
        return rewards, ended ^ truncated, truncated

    def _forfeit(self, lane: Lane) -> None:
        """The agent loses the most that a game can cost, and any lead that it had."""
        position, stake = lane.position, self.game.greatest_return
        totals = np.array(lane.episode.totals() if lane.is_live else position.returns())
        returns = totals + (-stake if self.game.paid_alike else stake / (len(totals) - 1))
        returns[lane.seat] = totals.min() - stake
        if lane.is_live:
            lane.end(returns.tolist())
        else:
            position.mover, position.count = OVER, 0
            position.scores[:], position.is_paid = returns, True

    def _play_on(self, opening: Sequence[Lane] = ()) -> None:
        arena = self.arena
        try:
            for lane in opening:
                arena.open(lane)
            arena.settle()
        except BaseException:  # from an opponent or an environment: the games cannot go on
            self.proxy.actions[:] = WAIT
            self.proxy.masks[:] = self.proxy.waiting[:] = 0
            arena.queue.pending.clear()
            arena.queue.serve()  # a new round, which every batch must join afresh
            for lane in self.lanes:
                lane.playing, lane.deferred = False, NOTHING
            raise
        if arena.games // _LOG_EVERY > self._logged_at // _LOG_EVERY:
            self._logged_at = arena.games
            self.scheduler.close_interval()
