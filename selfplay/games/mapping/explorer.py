"""Finds every situation of a live game, and checks each game that it plays against the others.

A *situation* is what the player to move is shown: its seat, observation and legal actions. A game
can be mapped if a situation and a move decide the next situation and every seat's reward.
"""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count, repeat
from operator import sub
from random import Random
from typing import NamedTuple, NoReturn

from selfplay.games.hashing import as_bytes, hashed
from selfplay.games.live.episode import SEEDS, Episode
from selfplay.games.live.following import nearly
from selfplay.games.live.replay import Played, find_chance
from selfplay.games.live.rounds import Rounds
from selfplay.games.mapping.observations import encode
from selfplay.games.mapping.refusals import cannot_map, too_large
from selfplay_envs.model import CHANCE, OVER

Rewards = tuple[float, ...]  # [seat]

_SEEDS_TO_BLAME = 30


class Effect(NamedTuple):
    """What a move does, and the game whose first `depth` moves showed it."""

    child: "Situation"
    gains: Rewards
    witness: Played
    depth: int


@dataclass(eq=False, slots=True)
class Situation:
    key: int
    mover: int
    legal: list[int]
    observation: str
    outcomes: list[Effect | None]  # [choice]
    # Every move is tried at every depth, since a hidden count of moves may change what it does.
    untried: dict[int, list[int]] = field(default_factory=dict)

    def known(self) -> Iterator[Effect]:
        return filter(None, self.outcomes)


class Explorer:
    def __init__(self, episode: Episode, limit: int) -> None:
        self.episode, self.limit = episode, limit
        self.random = Random(0)
        self.situations: dict[int, Situation] = {}
        # `reset` is taken as the one move of a situation that comes before the game.
        self.origin = Situation(0, CHANCE, [0], "", [None])
        # A heap of (depth, arrival, situation, choices that begin with a way to it).
        self._frontier: list[tuple[int, int, Situation, list[int]]] = []
        self._arrivals = count()

    def explore(self) -> None:
        """Shallowest first, so that each game goes on through as many untried moves as it can."""
        while self._frontier:
            depth, _, situation, choices = self._frontier[0]
            if situation.untried[depth]:
                self.play(choices[:depth])
            else:
                heapq.heappop(self._frontier)

    def play(self, route: Sequence[int] = (), most: int | None = None) -> list[Situation]:
        """One game with a new seed: the route's choices, then untried moves or else random ones."""
        episode, choices = self.episode, list(route)
        playing = episode.start(self.random.randrange(SEEDS))
        totals = episode.totals()
        here = self._follow(self.origin, 0, playing, (0.0,) * len(totals), totals)
        path = {here: 0}
        while playing:
            depth = len(episode.moves)
            untried = self._arrive(here, depth, choices)
            if depth == most:
                break
            if isinstance(episode.env, Rounds) and episode.env.hides_move and len(here.legal) > 1:
                reason = (
                    "it hides state: its players move at once, and a map would show their moves"
                )
                raise cannot_map(episode.game.name, reason)
            if depth == len(choices):
                choices.append(untried.pop() if untried else self.random.randrange(len(here.legal)))
            playing = episode.step(here.legal[choices[depth]])
            before, totals = totals, episode.totals()
            here = self._follow(here, choices[depth], playing, before, totals)
            if path.setdefault(here, depth + 1) <= depth:
                self._refuse_repeat(path[here])
        return list(path)

    def _arrive(self, here: Situation, depth: int, choices: list[int]) -> list[int]:
        untried = here.untried.get(depth)
        if untried is None:
            arrival = next(self._arrivals)
            if max(arrival, len(self.situations)) > self.limit:
                raise too_large(self.episode.game.name, self.limit)
            untried = here.untried[depth] = list(range(len(here.legal)))
            self.random.shuffle(untried)
            heapq.heappush(self._frontier, (depth, arrival, here, choices))
        return untried

    def _follow(
        self, parent: Situation, choice: int, playing: bool, before: Rewards, after: Rewards
    ) -> Situation:
        """Record what the move just made has led to, or check it against the record."""
        episode, known = self.episode, parent.outcomes[choice]
        gains = tuple(map(sub, after, before))
        if episode.capped:
            self._refuse(f"a game reached the cap of {len(episode.moves):,} moves (max_moves)")
        if known is None:
            child = self._decision() if playing else self._ending(gains)
            witness = Played(episode.seed, episode.moves)
            parent.outcomes[choice] = Effect(child, gains, witness, len(episode.moves))
            return child
        if not (known.child.key == episode.position.key if playing else known.child.mover == OVER):
            self._refuse_conflict(parent, known, playing)
        if gains != known.gains:
            scale = max(map(abs, before + after))
            if not all(map(nearly, gains, known.gains, repeat(scale))):
                self._refuse_conflict(parent, known, playing)
        return known.child

    def _decision(self) -> Situation:
        episode, position = self.episode, self.episode.position
        if position.key not in self.situations:
            legal = position.legal[: position.count].tolist()
            observation = encode(episode.views[episode.mover][0])
            self.situations[position.key] = Situation(
                position.key, episode.mover, legal, observation, [None] * len(legal)
            )
        return self.situations[position.key]

    def _ending(self, gains: Rewards) -> Situation:
        # Final observations may be stale or blank, so the last rewards tell endings apart too.
        seat = self.episode.mover
        paid = [round(gain, 9) + 0.0 for gain in gains]
        key = hashed(b"over" + as_bytes((seat, paid, self.episode.views[seat][0])))
        return self.situations.setdefault(key, Situation(key, OVER, [], "null", []))

    def _refuse_conflict(self, parent: Situation, known: Effect, playing: bool) -> NoReturn:
        now = Played(self.episode.seed, self.episode.moves)
        then = Played(known.witness.seed, known.witness.moves[: known.depth])
        if now.moves == then.moves:
            fallback = (
                f"with seeds {then.seed} and {now.seed} the moves {now.moves} differ in result"
            )
            self._refuse(f"it has chance: {fallback}", then)
        one_ends = playing == (known.child.mover == OVER)
        may_count = one_ends and len(now.moves) != known.depth
        counted = ", such as a count of moves" if may_count else ""
        self._refuse(
            f"it hides state{counted}: seat {parent.mover} sees the same after the moves "
            f"{then.moves[:-1]} as after {now.moves[:-1]}, yet action {now.moves[-1]} then "
            + ("ends only one of those games" if one_ends else "has different results"),
            then,
        )

    def _refuse_repeat(self, first: int) -> NoReturn:
        moves = self.episode.moves
        self._refuse(
            f"a position repeats, or its observations hide state: seat {self.episode.mover} sees "
            f"the same after the moves {moves[:first]} as after {moves}"
        )

    def _refuse(self, evidence: str, *others: Played) -> NoReturn:
        """Chance can look like any other fault, so it is ruled out first."""
        episode = self.episode
        games = [] if episode.capped else [Played(episode.seed, episode.moves), *others]
        for played in games:
            seeds = [*(other.seed for other in games if other != played), *range(_SEEDS_TO_BLAME)]
            if found := find_chance(episode, played, seeds):
                evidence = f"it has chance: {found}"
                break
        raise cannot_map(episode.game.name, evidence)
