"""Games whose agent is outside the league, in another library's trainer."""

from collections.abc import Sequence

import numpy as np
from pettingzoo import AECEnv

from selfplay.algorithms.learner import Learner
from selfplay.arena.arena import Arena
from selfplay.arena.lane import NOTHING, Lane
from selfplay.arena.seating import Seating, seats_of
from selfplay.budget import Budget
from selfplay.errors import GameError, SpecError
from selfplay.evaluation.judge import Judge
from selfplay.games.flat import Flattener
from selfplay.games.game import Game
from selfplay.games.live.following import new_episode
from selfplay.games.random import Random
from selfplay.games.turn import Turn
from selfplay.league.clock import Clock
from selfplay.league.file.schema import Mix
from selfplay.league.matchmaking.context import Context, LearningAgent
from selfplay.league.matchmaking.matchmaker import Matchmaker, is_reserved
from selfplay.league.matchmaking.opponents.outside import OUTSIDE_OPPONENTS, AddedSnapshots
from selfplay.notation import Spec
from selfplay.players.batch import Batch
from selfplay.players.policy import WAIT, Actor, Policy
from selfplay.specs.players import PlayerFactory
from selfplay.training.collector import Collector
from selfplay.training.logs import Row
from selfplay_envs.native import Bytes, Floats, Ints, kernel

AGENT = "agent"
_LOG_EVERY = 1000
_USUAL_BUDGET = Budget(100_000)  # the trainer's is unknown, and a rival sizes its batches by one
_MOST_IDLE_GAMES = 1000


class Proxy(Learner):
    """Holds the agent's seat in each lane, and waits until it is handed a legal action.

    Its batch and its arrays have a row for each lane, as of the agent's latest turn there or the
    game's end.
    """

    batch: Batch
    actions: Ints
    waiting: Bytes
    scores: Floats

    def __init__(self, game: Game, lanes: int) -> None:
        self.batch = Batch(Flattener(game), game.actions)
        while len(self.batch.seats) < lanes:
            self.batch.grow()
        self.observations, self.masks = self.batch.observations[:lanes], self.batch.masks[:lanes]
        self.flattener, self.seats = self.batch.flattener, self.batch.seats[:lanes]
        self.lanes = self.most_lanes = lanes
        self.actions, self.waiting = np.full(lanes, WAIT), np.zeros(lanes, np.int8)
        self.scores = np.zeros(lanes)

    @kernel
    def _note(self, turn: Turn) -> None:
        row = turn.lane
        self.batch.write(turn, row)
        for action in range(len(self.batch.masks[row]) if turn.over else 0):
            self.batch.masks[row, action] = 0
        self.scores[row], self.waiting[row] = turn.score, not turn.over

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


def _refuse_unworkable(mix: Mix, game: Game) -> None:
    if not game.numbers_actions:
        raise SpecError(
            f"a LeagueEnv numbers its actions, and those of {game.name} are continuous or too many "
            "to number; train mmd or ppo in a league"
        )
    for key, entries in ("opponents", mix.opponents), ("partners", mix.partners):
        for place, spec in enumerate(entry.spec for entry in entries or ()):
            holds_its_side = key == "partners" and spec.name == "self" and game.sides.has_teams
            if holds_its_side and len(entries or ()) == 1 and not game.sides.is_cooperative:
                continue
            if is_reserved(spec) and spec.name not in OUTSIDE_OPPONENTS:
                raise SpecError(
                    f"{key}.{place}: {spec.name} needs the agent's current policy, which only your "
                    "trainer has; use past and add_snapshot, or train inside a league"
                )


class OutsideTraining:
    """Lanes with one schedule and one log. With `envs`, one for each, the games are played live.

    `start` lanes, then `play` in those that are `playing`, where it is always the agent's turn.
    Lanes are named by arrays of their numbers.
    """

    def __init__(
        self,
        factory: PlayerFactory,
        lanes: int,
        envs: Sequence[AECEnv],
        mix: Mix,
        seating: Seating,
        seed: int,
    ) -> None:
        self.game = game = factory.game
        _refuse_unworkable(mix, game)
        self.proxy = proxy = Proxy(game, lanes)
        self._paid = np.zeros(lanes)
        self.arena = arena = Arena(game, proxy, seating, Random(seed), Random(seed))
        agent = LearningAgent(AGENT, proxy, Spec(AGENT), seats_of(seating, game))
        self._clock = Clock(arena, [_USUAL_BUDGET])
        context = Context(agent, seed, arena, self._clock, factory, Judge(game))
        self.matchmaker = matchmaker = Matchmaker(context, [mix], OUTSIDE_OPPONENTS)
        matchmaker.assign_roles()
        episodes = [new_episode(game, env, copies=True) for env in envs]
        arena.lay_out(lanes, episodes, by_graph=False)  # a graph would not repay its making
        for turn in (turn for lane in arena.lanes if lane.is_live for turn in lane.turns):
            turn.has_planes = False  # only the environment shows how a live game has ended
        self._expect(matchmaker.actors())
        self._collector = Collector(arena, matchmaker.actors())
        matchmaker.begin_stage()
        self._pools = [each for each in matchmaker.opponents if isinstance(each, AddedSnapshots)]
        self._rows: list[Row] = []
        self._logged_at = 0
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
            pool.add(policy)

    def rows(self) -> list[Row]:
        """The training log so far. This ends an interval."""
        self._rows += self.matchmaker.take_rows()
        return self._rows

    def start(self, rows: np.ndarray) -> None:
        """A game under way is dropped. Games that end before the agent's first turn are logged."""
        self._paid[rows] = 0.0
        for _ in range(_MOST_IDLE_GAMES):
            lanes = [self.lanes[row] for row in rows.tolist()]
            for lane in lanes:
                lane.playing = False
            self.matchmaker.take_snapshots()  # here that only weighs the pools' members again
            self._clock.last_stop = self._clock.now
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
        if self.lanes[0].is_live:
            for row in set(ended.nonzero()[0].tolist()).difference(forfeits):
                truncated[row] = self.lanes[row].episode.truncated[proxy.seats[row]]
        return rewards, ended ^ truncated, truncated

    def _forfeit(self, lane: Lane) -> None:
        """The agent's side loses the most that a game can cost, and any lead that it had."""
        position, stake, sides = lane.position, self.game.greatest_return, self.game.sides
        totals = np.array(lane.episode.totals() if lane.is_live else position.returns())
        own = [lane.seat] if sides.is_cooperative else list(sides.seats[sides.of_seat[lane.seat]])
        returns = totals + (-stake if sides.is_cooperative else stake / (len(sides) - 1))
        returns[own] = totals.min() - stake
        position.end(returns.tolist())

    def _play_on(self, opening: Sequence[Lane] = ()) -> None:
        arena = self.arena
        try:
            for lane in opening:
                arena.open(lane)
            self._collector.settle()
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
            self.rows()
