"""One agent's schedule, played a move at a time for a trainer that is not ours."""

from collections.abc import Sequence

from pettingzoo import AECEnv

from selfplay.engines.aec import new_episode
from selfplay.engines.arena import Arena, Seating, seats_of
from selfplay.errors import GameError, SpecError
from selfplay.evaluation.judge import Judge
from selfplay.games.episode import SEEDS
from selfplay.games.random import Random
from selfplay.games.turn import Turn
from selfplay.league.opponents.opponent import Trainee
from selfplay.league.opponents.outside import OUTSIDE_OPPONENTS, Snapshots
from selfplay.league.scheduler import Scheduler, is_reserved
from selfplay.league.schema import Entry
from selfplay.learners.learner import Learner
from selfplay.notation import Spec
from selfplay.players.policy import Policy
from selfplay.specs.players import Cast
from selfplay_envs.native import kernel

AGENT = "agent"
_LOG_EVERY = 1000
_MOST_IDLE_GAMES = 1000


class _Proxy(Learner):
    """Holds the agent's seat, and makes the move that it was handed."""

    choice: int

    @kernel
    def move(self, turn: Turn) -> int:
        return self.choice


def _refuse_unworkable(entries: Sequence[Entry]) -> None:
    for place, entry in enumerate(entries):
        if is_reserved(entry.spec) and entry.spec.name not in OUTSIDE_OPPONENTS:
            raise SpecError(
                f"opponents.{place}: {entry.spec.name} needs the agent's current policy, which "
                "only your trainer has; use past and add_snapshot, or train inside a league"
            )


class OutsideTraining:
    """`start`, then `play` while `playing`. Between those calls it is always the agent's turn."""

    def __init__(
        self, cast: Cast, env: AECEnv, entries: Sequence[Entry], seating: Seating, seed: int
    ) -> None:
        _refuse_unworkable(entries)
        self.game = game = cast.game
        self._proxy, self._alternates = _Proxy(), seating == "alternate"
        trainee = Trainee(
            AGENT, seed, self._proxy, Spec(AGENT), seats_of(seating), 0, cast, Judge(game)
        )
        self.arena = Arena(self._proxy, seating, trainee.random("play"))
        self.scheduler = Scheduler(trainee, self.arena, [entries], OUTSIDE_OPPONENTS)
        self.episode = new_episode(game, env)
        self.arena.attach(game.rules, self.episode.position)
        self.scheduler.begin(0)
        self.playing = False
        self.reseed(seed)

    def reseed(self, seed: int) -> None:
        self.seed, self._dealt = seed, 0
        self.arena.random.words = Random(seed, AGENT, "play").words
        self._chance = Random(seed, AGENT, "chance")

    @property
    def turn(self) -> Turn:
        return self.arena.turns[self.arena.seat]

    def add_snapshot(self, policy: Policy) -> None:
        pools = [each for each in self.scheduler.opponents if isinstance(each, Snapshots)]
        if not pools:
            raise SpecError("no opponent would play this snapshot; put 'past' among the opponents")
        for pool in pools:
            pool.offer(self.arena.games, policy)

    def start(self) -> None:
        """A game under way is dropped. Games that end before the agent's first turn are logged."""
        for _ in range(_MOST_IDLE_GAMES):
            self.scheduler.update()
            if self._alternates:  # from the latest seed, so that a seed repeats its games
                self.arena.seating = self._dealt & 1
            self._dealt += 1
            self.arena.open_game()
            self._play_opponent(self.episode.start(self._chance.below(SEEDS)))
            if self.playing:
                return
        raise GameError(
            f"{_MOST_IDLE_GAMES:,} games of {self.game.name} in a row ended before the agent's "
            "first turn; give it the other seat, or other opponents"
        )

    def play(self, action: int) -> None:
        """Take one of the agent's legal actions."""
        self._proxy.choice = self.turn.legal.tolist().index(action)
        self._play_opponent(self._move())

    def forfeit(self) -> None:
        """The agent loses the most that a game can cost, and any lead that it had."""
        seat, stake = self.arena.seat, self.game.rules.greatest_return
        scores = list(self.episode.totals())
        scores[seat], scores[1 - seat] = min(scores) - stake, scores[1 - seat] + stake
        self._close(scores)

    def _move(self) -> bool:
        episode, seat = self.episode, self.episode.mover
        self.arena.turns[seat].live = episode.views[seat]
        choice = self.arena.prompt(seat, episode.scores[seat])
        return episode.step(episode.position.legal.item(choice))

    def _play_opponent(self, playing: bool) -> None:
        self.playing = False  # if the opponent or the environment raises, the game is over
        while playing and self.episode.mover != self.arena.seat:
            playing = self._move()
        self.playing = playing
        if not playing:
            self._close(self.episode.scores)

    def _close(self, scores: Sequence[float]) -> None:
        self.playing = False
        self.arena.close_game(scores[0], scores[1])
        if self.arena.games % _LOG_EVERY == 0:
            self.scheduler.close_interval()

    @property
    def score(self) -> float:
        """All the agent's reward in this game."""
        return self.episode.scores[self.arena.seat] if self.playing else self.turn.score
