"""`mapped = true`: the enumeration of a live game, kept as arrays that a saved agent can carry.

A *situation* is what the player to move is shown: its seat, observation and legal actions. A game
can be mapped if a situation and a move decide the next situation and every seat's reward. Each
move is tried at every depth at which its situation comes up, since a hidden count of moves may
change what it does. Whole games are then played against the map.
"""

from collections.abc import Iterable, Iterator
from itertools import count, repeat
from operator import add, sub
from random import Random
from typing import Any, NamedTuple

import numpy as np

from selfplay.errors import GameError, LimitError
from selfplay.games.checks.playouts import global_generators_restored
from selfplay.games.copies.chance import evidence_of_chance, trial_games
from selfplay.games.copies.simulation import Copier, LiveSimulation
from selfplay.games.game import DEFAULT_MAX_MOVES, Game
from selfplay.games.graph import Nodes
from selfplay.games.graphs.enumeration import list_nodes, size_limit
from selfplay.games.graphs.mapped import MappedGraph, fingerprint
from selfplay.games.graphs.observations import encode
from selfplay.games.graphs.size import estimate_graph
from selfplay.games.hashing import as_bytes, hashed
from selfplay.games.live.episode import Episode, without_guards
from selfplay.games.live.following import nearly
from selfplay.games.live.rounds import Rounds
from selfplay.games.turn import TOLERANCE
from selfplay.options import DEFAULT_STATES
from selfplay.terminal import note
from selfplay_envs.bits import scramble
from selfplay_envs.model import OVER
from selfplay_envs.native import Ints, kernel
from selfplay_envs.simulated.model import SimulatedModel

_CHECKED_MOVES = 8_000
_ALL_GAMES_MOVES = 40_000  # if every possible game fits in so many moves, all are played
_SLOW_POSITIONS = 30_000
_MARGIN = 10_000  # so few positions past the limit are soon counted for certain

Rewards = tuple[float, ...]  # [seat]


class CannotMap(GameError):
    reason: str


class TooLargeToMap(LimitError):
    reason: str


def _refusal(name: str, reason: str, is_too_large: bool = False) -> CannotMap | TooLargeToMap:
    text = f"{name} cannot be mapped, since {reason}. Leave out mapped to play it live"
    error = TooLargeToMap(f"{text}, or raise limits.states") if is_too_large else CannotMap(text)
    error.reason = reason
    return error


class _Replayer(Copier):
    """Plays every game in one environment, which it never copies, and each with a new seed."""

    capacity = 1

    def __init__(self, episode: Episode) -> None:
        super().__init__(episode.game, can_clone=False)
        self.episode, self._seeds = episode, count()
        self.observations: dict[int, str] = {}  # [key], encoded
        self.scale = 0.0  # the greatest score so far, by which rounding is judged

    def begin(self, spare: Any) -> "_Replay":
        return _Replay(self, self.episode, next(self._seeds))


class _Replay(LiveSimulation):
    """Its scores are only what the last move paid, so that lines that were paid otherwise meet."""

    copier: _Replayer

    def __init__(self, copier: _Replayer, episode: Episode, seed: int) -> None:
        self.totals, self._depths = (0.0,) * episode.game.seats, dict[int, int]()
        super().__init__(copier, episode, seed)

    def look(self, playing: bool) -> None:
        super().look(playing)
        episode, before, self.totals = self.episode, self.totals, self.episode.totals()
        self.gains, seen = tuple(map(sub, self.totals, before)), episode.views[episode.mover][0]
        self.copier.scale = max(self.copier.scale, *map(abs, self.totals))
        if not playing:
            # Final observations may be stale or blank, so the last rewards tell endings apart too.
            paid = [round(gain, 9) + 0.0 for gain in self.gains]
            self.key = hashed(b"over" + as_bytes((episode.mover, paid, seen)))
        if self.key not in self.copier.observations:
            self.copier.observations[self.key] = encode(seen) if playing else "null"
        if obstacle := self._obstacle():
            raise _refusal(episode.game.name, obstacle)

    def _obstacle(self) -> str | None:
        episode, moves = self.episode, self.episode.moves
        if episode.capped:
            return f"a game reached the cap of {len(moves):,} moves (max_moves)"
        if isinstance(episode.env, Rounds) and episode.env.hides_move and len(self.legal()) > 1:
            return "it hides state: its players move at once, and a map would show their moves"
        if (first := self._depths.setdefault(self.key, len(moves))) < len(moves):
            return (
                f"a position repeats, or its observations hide state: seat {self.mover} sees the "
                f"same after the moves {moves[:first]} as after {moves}"
            )
        return None

    def scores(self) -> Rewards:
        return self.gains

    def keys(self) -> list[int]:
        return [self.key] * len(self.totals)


class _Situations(SimulatedModel):
    """Two states are one node if they show the same, at one depth, after moves that paid alike."""

    def __init__(self, replayer: _Replayer) -> None:
        game = replayer.live
        # One move more than the cap, which the episode then meets first.
        longest = 1 + (game.max_moves or DEFAULT_MAX_MOVES)
        super().__init__(
            replayer,
            seats=game.seats,
            actions=game.actions,
            longest=longest,
            observation_shape=(0,),
        )
        self.pays_midgame = True

    @kernel
    def identity(self, state: Ints) -> int:
        identity = scramble(self.key(state, 0) + 2 * self.length(state) + self.is_cut_short(state))
        for seat in range(self.seats):
            identity = scramble(identity ^ round(self.score(state, seat) * 1e6))
        return identity


class _Step(NamedTuple):
    """A move from a situation, and what follows it."""

    action: int
    key: int  # of the next situation or the ending
    mover: int
    gains: Rewards
    cut_short: bool


class _Transitions:
    """What each move does in each situation. All the nodes that show a situation must agree."""

    def __init__(self, replayer: _Replayer, nodes: Nodes) -> None:
        self.replayer = replayer
        self.steps: dict[int, list[_Step]] = {}  # [key][choice]
        self._routes: dict[int, list[int]] = {}  # [key]: the actions by which it was first met
        self._depths: dict[int, int] = {}  # [key]: the greatest at which it was met
        facts = nodes.keys[:, 0], nodes.movers, nodes.scores, np.asarray(nodes.cut_short, bool)
        arrivals = [
            _Step(0, key, mover, tuple(gains), cut_short)
            for key, mover, gains, cut_short in zip(*(each.tolist() for each in facts), strict=True)
        ]
        self.start, routes = arrivals[0], {0: list[int]()}
        for node, here in enumerate(arrivals):
            edges, route, steps = slice(*nodes.first_edge[node : node + 2]), routes.pop(node), []
            moves = nodes.edge_actions[edges].tolist(), nodes.children[edges].tolist()
            for action, child in zip(*moves, strict=True):
                steps.append(arrivals[child]._replace(action=action))
                routes.setdefault(child, [*route, action])
            self._routes.setdefault(here.key, route)
            self._depths[here.key] = max(len(route), self._depths.get(here.key, 0))
            for step, known in zip(steps, self.steps.setdefault(here.key, steps), strict=True):
                self._require_same(here, route, step, known)

    def _require_same(self, here: _Step, route: list[int], step: _Step, known: _Step) -> None:
        """The `route` has led `here`, and the `step` from there must be the `known` one."""
        is_paid_alike = all(map(nearly, step.gains, known.gains, repeat(self.replayer.scale)))
        if is_paid_alike and (step.key == known.key or step.mover == known.mover == OVER):
            return
        first, one_ends = self._routes[here.key], (step.mover == OVER) != (known.mover == OVER)
        counted = ", such as a count of moves" if one_ends and len(first) != len(route) else ""
        reason = (
            f"it hides state{counted}: seat {here.mover} sees the same after the moves {first} as "
            f"after {route}, yet action {step.action} then "
            + ("ends only one of those games" if one_ends else "has different results")
        )
        if first == route:
            reason = f"it has chance: the moves {[*route, step.action]} differ in result"
        raise _refusal(self.replayer.live.name, reason)

    def confirm(self) -> None:
        """Play whole games, which combine the moves in other ways than the enumeration did."""
        for known_steps in self._games_to_check():
            game, here, route = self.replayer.begin(None), self.start, list[int]()
            for known in known_steps:
                game.step(known.action)
                step = _Step(known.action, game.key, game.mover, game.gains, game.cut_short)
                self._require_same(here, route, step, known)
                here, route = known, [*route, known.action]

    def _games_to_check(self) -> Iterator[list[_Step]]:
        """Every possible game, or a sample in which long games are as likely as short ones."""
        games: dict[int, int] = {}  # [key]: how many go on from there
        for key in sorted(self.steps, key=self._depths.__getitem__, reverse=True):
            games[key] = sum(games[step.key] for step in self.steps[key]) or 1
        total, longest, random = games[self.start.key], max(self._depths.values()), Random(0)
        numbers: Iterable[int] = range(total)
        if total * longest > _ALL_GAMES_MOVES:
            numbers = [random.randrange(total) for _ in range(_CHECKED_MOVES // longest + 1)]
        for number in numbers:  # of a game, in dictionary order
            line, choices = [], self.steps[self.start.key]
            while choices:
                for step in choices:
                    if number < games[step.key]:
                        break
                    number -= games[step.key]
                line.append(step)
                choices = self.steps[step.key]
            yield line

    def arrays(self, most_nodes: int) -> dict[str, np.ndarray] | None:
        """A node for each situation and the scores with which it can be reached, breadth first."""
        nodes, children = [self.start], list[int]()  # a node's `gains` are its scores
        numbers: dict[tuple[object, ...], int] = {}
        for node in nodes:  # which grows
            for step in self.steps[node.key]:
                scores = tuple(map(add, node.gains, step.gains))
                rounded = (round(score / TOLERANCE) for score in scores)
                children.append(
                    numbers.setdefault((step.key, step.cut_short, *rounded), len(nodes))
                )
                if children[-1] == len(nodes):
                    nodes.append(step._replace(gains=scores))
            if len(nodes) > most_nodes:
                return None
        _, keys, movers, all_scores, cut_short = zip(*nodes, strict=True)
        observations = "\n".join(self.replayer.observations[key] for key in keys)
        actions = [step.action for key in keys for step in self.steps[key]]
        return {
            "movers": np.array(movers, np.int64),
            "keys": np.array(keys, np.int64),
            "scores": np.array(all_scores, np.float64),
            "cut_short": np.array(cut_short, np.int8),
            "first_edge": np.cumsum([0, *(len(self.steps[key]) for key in keys)], dtype=np.int64),
            "edge_actions": np.array(actions, np.int32),
            "children": np.array(children, np.int32),
            "observations": np.frombuffer(observations.encode(), np.uint8),
        }


@global_generators_restored()
def map_game(episode: Episode, most_states: int) -> dict[str, np.ndarray]:
    name, replayer = episode.game.name, _Replayer(episode)
    if not episode.game.numbers_actions:
        raise _refusal(name, "its actions are continuous, or too many to try")
    if chance := evidence_of_chance(episode, trial_games(episode)):
        raise _refusal(name, f"it has chance: {chance}")
    model, limit = _Situations(replayer), size_limit(most_states)
    too_many = f"more than {limit.states:,} positions or {limit.moves:,} moves"
    generous = limit._replace(states=limit.states + _MARGIN)
    estimate = estimate_graph(model, generous, is_hasty=True)
    if estimate.exceeds(generous):
        raise _refusal(name, f"random games met so seldom that it seems to have {too_many}", True)
    if estimate.states > _SLOW_POSITIONS:
        note(f"Mapping {name}, which has {estimate.states:,} positions or more, may take minutes.")
    if listed := list_nodes(model, generous, keeps_states=False):
        transitions = _Transitions(replayer, listed[0])
        if transitions.start.mover == OVER:
            raise _refusal(name, "it ends before any move")
        transitions.confirm()
        if arrays := transitions.arrays(limit.states):
            return arrays
    raise _refusal(name, f"it has {too_many}", True)


def new_map(live: Game) -> MappedGraph:
    episode = Episode(live, without_guards(live.env), copies=False)
    arrays = map_game(episode, live.limits.states or DEFAULT_STATES)
    return MappedGraph(arrays, live.seats, live.actions)


def with_map(live: Game, graph: MappedGraph) -> Game:
    description = live.description | {"kind": "mapped", "map": fingerprint(graph.export())}
    return Game(description, live.make_env, live.limits, graph, max_moves=graph.longest)
