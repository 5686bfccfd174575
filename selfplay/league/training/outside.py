"""Games whose agent is outside the league: another library's trainer, or a person."""

from collections.abc import Sequence

import numpy as np
from pettingzoo import AECEnv

from selfplay.engines.arena import Arena
from selfplay.engines.lane import Lane
from selfplay.engines.seating import Seating, seats_of
from selfplay.errors import GameError, SpecError
from selfplay.evaluation.judge import Judge
from selfplay.games.live.following import new_episode
from selfplay.games.random import Random
from selfplay.games.turn import Turn
from selfplay.league.file.schema import Entry
from selfplay.league.schedule.opponents.opponent import Trainee
from selfplay.league.schedule.opponents.outside import OUTSIDE_OPPONENTS, Snapshots
from selfplay.league.schedule.scheduler import Scheduler, is_reserved
from selfplay.learners.learner import Learner
from selfplay.notation import Spec
from selfplay.players.policy import WAIT, Actor, Policy
from selfplay.specs.players import Cast
from selfplay_envs.native import Ints, kernel

AGENT = "agent"
_LOG_EVERY = 1000
_MOST_IDLE_GAMES = 1000


class _Proxy(Learner):
    """Holds the agent's seat in each lane, and waits until it is handed a move."""

    choices: Ints  # [lane]

    def __init__(self, lanes: int) -> None:
        self.choices = np.full(lanes, WAIT)
        self.lanes = self.most_lanes = lanes

    @kernel
    def move(self, turn: Turn) -> int:
        choice, self.choices[turn.lane] = self.choices[turn.lane], WAIT
        turn.waiting = choice == WAIT
        return choice


def _refuse_unworkable(entries: Sequence[Entry]) -> None:
    for place, entry in enumerate(entries):
        if is_reserved(entry.spec) and entry.spec.name not in OUTSIDE_OPPONENTS:
            raise SpecError(
                f"opponents.{place}: {entry.spec.name} needs the agent's current policy, which "
                "only your trainer has; use past and add_snapshot, or train inside a league"
            )


class OutsideTraining:
    """A lane for each environment, all with one schedule and one log.

    `start` lanes, then `play` in those that are playing, where it is always the agent's turn.
    """

    def __init__(
        self,
        cast: Cast,
        envs: Sequence[AECEnv],
        entries: Sequence[Entry],
        seating: Seating,
        seed: int,
    ) -> None:
        _refuse_unworkable(entries)
        self.game = game = cast.game
        self._proxy = proxy = _Proxy(len(envs))
        seats = seats_of(seating, game)
        trainee = Trainee(AGENT, seed, proxy, Spec(AGENT), seats, 0, cast, Judge(game))
        self.arena = arena = Arena(game, proxy, seating, Random(seed), Random(seed))
        self.scheduler = Scheduler(trainee, arena, [entries], OUTSIDE_OPPONENTS)
        arena.lay_out(len(envs), [new_episode(game, env, copies=True) for env in envs])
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
        """Members leave their rosters once no game under way is against them."""
        for pool in self._pools:
            if pool.members and pool.leaving:
                roster, leaving = self.scheduler.opponents.index(pool), len(pool.leaving)
                seated = [(lane, lane.rosters == roster) for lane in self.lanes if lane.playing]
                if not any((lane.members[seats] < leaving).any() for lane, seats in seated):
                    pool.see_off()
                    for lane, seats in seated:
                        lane.members[seats] -= leaving

    def start(self, lanes: Sequence[Lane]) -> None:
        """A game under way is dropped. Games that end before the agent's first turn are logged."""
        for _ in range(_MOST_IDLE_GAMES):
            for lane in lanes:
                lane.playing = False
            self._see_off()
            self.scheduler.update(self._updated_at)
            self._updated_at = self.arena.games
            self._play_on(opening=lanes)
            if not (lanes := [lane for lane in lanes if not lane.playing]):
                return
        raise GameError(
            f"{_MOST_IDLE_GAMES:,} games of {self.game.name} in a row ended before the agent's "
            "first turn; give it another seat, or other opponents"
        )

    def play(self, moves: Sequence[tuple[Lane, int]]) -> None:
        """Take an action in each of these lanes. One that is illegal forfeits its game."""
        for lane, action in moves:
            turn = lane.turns[lane.seat]
            legal = turn.legal.tolist()
            if action in legal:
                self._proxy.choices[turn.lane] = legal.index(action)
            else:
                self._forfeit(lane)
        self._play_on()

    def _forfeit(self, lane: Lane) -> None:
        """The agent loses the most that a game can cost, and any lead that it had."""
        totals, stake = lane.episode.totals(), self.game.greatest_return
        gain = -stake if self.game.paid_alike else stake / (len(totals) - 1)
        returns = [total + gain for total in totals]
        returns[lane.seat] = min(totals) - stake
        lane.end(returns)

    def _play_on(self, opening: Sequence[Lane] = ()) -> None:
        arena = self.arena
        try:
            for lane in opening:
                arena.open(lane)
            arena.settle()
        except BaseException:  # from an opponent or an environment: the games cannot go on
            self._proxy.choices[:] = WAIT
            for lane in self.lanes:
                lane.playing = False
            raise
        if arena.games // _LOG_EVERY > self._logged_at // _LOG_EVERY:
            self._logged_at = arena.games
            self.scheduler.close_interval()
