"""Keeps an arena's opponents and partners up to date, stage by stage, and logs the results."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from selfplay.arena.roster import RETURNS
from selfplay.arena.seating import seats_facing
from selfplay.arrays import Arrays, nested, require, within
from selfplay.errors import GameError, SpecError
from selfplay.games.game import Game
from selfplay.games.turn import DRAW, LOSS, WIN
from selfplay.league.file.schema import Entry, Mix
from selfplay.league.matchmaking.context import Context, LearningAgent
from selfplay.league.matchmaking.opponents import OPPONENTS
from selfplay.league.matchmaking.opponents.learning import LearningOpponent
from selfplay.league.matchmaking.opponents.opponent import Facts, Opponent
from selfplay.league.matchmaking.opponents.pools import Published
from selfplay.league.snapshots import NO_SNAPSHOT, OWN, SnapshotId, published_pool
from selfplay.notation import Spec, unused_name
from selfplay.options import located
from selfplay.players.policy import Actor
from selfplay.specs.agents import revive
from selfplay.specs.imports import names_file

TRAINING_COLUMNS = (
    *("games", "stage", "opponent", "snapshot", "seat"),
    *("wins", "draws", "losses", "mean_return", "side", "steps", "seconds"),
)
_COUNTS = {"wins": WIN, "draws": DRAW, "losses": LOSS}


def is_reserved(spec: Spec) -> bool:
    return spec.target is None and spec.name in OPPONENTS


class _Mention(NamedTuple):
    """An entry, and where it stands in the file."""

    entry: Entry
    stage: int
    key: str
    is_partner: bool

    @property
    def identity(self) -> tuple[Any, ...]:
        """Mentions with one identity are one opponent, which lasts across stages."""
        spec = self.entry.spec
        if is_reserved(spec) and spec.name == "rival":
            return "rival", self.is_partner
        return str(spec), self.entry.learning, id(spec.target), self.is_partner


def _mentions(stages: Sequence[Mix], game: Game) -> Iterator[_Mention]:
    for stage, mix in enumerate(stages):
        prefix = f"stages.{stage}." if len(stages) > 1 else ""
        for key, is_partner in _roles(mix, game, prefix):
            for place, entry in enumerate(getattr(mix, key)):
                yield _Mention(entry, stage, f"{prefix}{key}.{place}", is_partner)


def _roles(mix: Mix, game: Game, prefix: str) -> list[tuple[str, bool]]:
    """The keys that name someone, and whether those share the agent's side with it in the arena."""
    opponents, partners = (
        {entry.spec.name for entry in entries or ()} - {"self"}
        for entries in (mix.opponents, mix.partners)
    )
    if game.sides.is_cooperative:  # where the arena seats each partner as a side of its own
        if opponents and mix.partners:
            raise SpecError(
                f"{prefix}opponents: in {game.name} all seats play together, so opponents and "
                "partners mean the same; give only one of them"
            )
        return [("partners" if mix.partners else "opponents", False)]
    if not mix.opponents:
        raise SpecError(f"{prefix}opponents: is required, since {game.name} has several sides")
    if partners and not game.sides.has_teams:
        raise SpecError(
            f"{prefix}partners: in {game.name} each seat plays alone; if that is wrong, set sides"
        )
    return [("opponents", False), ("partners", True)] if partners else [("opponents", False)]


def _learning_copy(spec: Spec, context: Context) -> Opponent:
    players, game = context.players, context.game
    if spec.target is not None or not (spec.name in players.agents or names_file(spec)):
        players.policy(spec)
        raise SpecError(f"learning: only an agent can go on learning, and {spec.name} is not one")
    if options := spec.without("learner").options:
        raise SpecError(f"learning: a learning copy takes no options, such as {min(options)}")
    saved = players.saved(spec.name)
    if not players.home(saved).is_same(game):
        raise GameError(f"learning: {spec.name} can learn only on {players.home(saved).summary}")
    random, own_class = context.random("copy", spec.name), players.learner_class(saved, spec)
    return LearningOpponent(context, revive(saved, game, random, own_class))


def _make_opponent(mention: _Mention, context: Context, kinds: Mapping[str, Any]) -> Opponent:
    entry, spec = mention.entry, mention.entry.spec
    if entry.learning and is_reserved(spec):
        raise SpecError(f"learning: applies only to another agent, not to {spec.name}")
    if entry.learning:
        return _learning_copy(spec, context)
    if kinds is OPPONENTS and (pool := published_pool(entry, context.agent.name, context.group)):
        if context.agent.name in pool.of and not context.group:
            raise SpecError("of: to play its own snapshots too, add a plain past beside this one")
        return Published(context, pool)
    if not is_reserved(spec):
        player = context.players.player(spec)
        return Opponent(context, player.policy, seats=player.seats)
    if mention.is_partner and spec.name in ("exploiter", "best_response"):
        raise SpecError(f"{spec.name} plays against the agent, and cannot be its partner")
    kind = kinds[spec.name]
    role = {"is_partner": mention.is_partner} if spec.name == "rival" else {}
    return kind(context, kind.Options.check(spec.options), **role)


class Matchmaker:
    def __init__(
        self, context: Context, stages: Sequence[Mix], kinds: Mapping[str, Any] = OPPONENTS
    ) -> None:
        self.context, self.clock = context, context.clock
        mentions = list(_mentions(stages, context.game))
        firsts: dict[tuple[Any, ...], _Mention] = {}
        for mention in mentions:
            entry, first = mention.entry, firsts.setdefault(mention.identity, mention).entry
            if entry.spec.options and entry.spec.options != first.spec.options:
                raise SpecError(
                    f"{mention.key}: an agent has one rival; set it where it first appears"
                )
        self._mentions: list[_Mention] = list(firsts.values())
        self.opponents: list[Opponent] = []  # and partners, in the order in which they appear
        for mention in self._mentions:
            with located(mention.key):
                self.opponents.append(_make_opponent(mention, context, kinds))
        self._weights = np.zeros((len(stages), len(firsts)))  # [stage, opponent]
        greatest = max(mention.entry.weight for mention in mentions)
        for mention in mentions:
            place = list(firsts).index(mention.identity)
            self._weights[mention.stage, place] += mention.entry.weight / greatest
        self._is_partner = np.array([mention.is_partner for mention in self._mentions])
        self._labels: dict[tuple[int, str], str] = {}
        self._name_opponents()

    def _name_opponents(self) -> None:
        """By the shortest names that tell them apart. A pool has one for each agent in it."""
        short, full = {}, {}
        for index, (entry, _, _, is_partner) in enumerate(self._mentions):
            spec, role = entry.as_spec().without("weight"), " (partner)" if is_partner else ""
            if entry.past and isinstance(self.opponents[index], Published):
                for owner in entry.past.of:
                    short[index, owner] = f"past(of={owner}){role}"
                    full[index, owner] = Spec("past", spec.options | {"of": owner}), role
            else:
                short[index, OWN] = f"{spec.name if is_reserved(spec) else entry.spec}{role}"
                full[index, OWN] = spec, role
        counts = Counter(short.values())
        for key, name in short.items():
            label = name if counts[name] == 1 else "{}{}".format(*full[key])
            self._labels[key] = unused_name(label, self._labels.values())

    @property
    def labels(self) -> list[str]:
        return list(self._labels.values())

    def label(self, index: int, snapshot: SnapshotId) -> str:
        return self._labels.get((index, snapshot.agent)) or self._labels[index, OWN]

    def actors(self) -> list[Actor]:
        """An example of each sort that will play, the agent first."""
        others = (actor for each in self.opponents for actor in each.actors())
        return [self.context.agent.learner, *others]

    @property
    def appeared(self) -> list[Opponent]:
        """Those of this stage and earlier ones."""
        return self.opponents[: sum(each.stage <= self.clock.stage for each in self._mentions)]

    @property
    def rivals(self) -> list[LearningAgent]:
        return [rival for each in self.opponents for rival in each.rivals]

    @property
    def published(self) -> list[Published]:
        return [each for each in self.opponents if isinstance(each, Published)]

    def _updated_in(self, stage: int) -> list[Opponent]:
        weighted = zip(self.opponents, self._weights[stage], strict=True)
        return [each for each, weight in weighted if weight > 0 or each.always_updated]

    def _line_up(self) -> None:
        weights, is_partner = self._weights[self.clock.stage], self._is_partner
        rosters = [each.roster for each in self.opponents]
        self.context.arena.line_up(rosters, weights * ~is_partner, weights * is_partner)
        self._updated = self._updated_in(self.clock.stage)

    def begin_stage(self) -> None:
        stage = self.clock.stage
        before = self._updated_in(stage - 1) if stage else []
        self._line_up()
        for opponent in self._updated:
            if opponent not in before:
                opponent.enter()

    def next_update(self) -> float:
        return min((each.next_update() for each in self._updated), default=math.inf)

    def take_snapshots(self) -> None:
        """Make the updates that are due of those that follow the agent through every stage."""
        self._update_if_due([each for each in self._updated if each.always_updated])

    def update(self, stage: int) -> None:
        """Make the other updates that are due, of those that will be played in this stage."""
        played = self._updated_in(stage)
        self._update_if_due([e for e in self._updated if e in played and not e.always_updated])

    def _update_if_due(self, opponents: Sequence[Opponent]) -> None:
        for opponent in opponents:
            if opponent.next_update() <= self.clock.now:
                opponent.update()

    def assign_roles(self) -> None:
        """Where sides are unlike, another agent takes only those that it has learned."""
        game, own = self.context.game, self.context.agent.seats
        if game.sides.are_alike or game.sides.is_cooperative:
            return
        facing, self.context.arena.has_roles = list(seats_facing(own, game)), True
        for opponent, mention in zip(self.opponents, self._mentions, strict=True):
            holds = opponent.roster.holds
            for learned in opponent.learned():
                holds[:] &= np.isin(game.every_seat, learned)
            if not (holds[list(own)].all() if mention.is_partner else holds[facing].any()):
                raise SpecError(
                    f"{mention.key}: {mention.entry.spec} has not learned the side that it would "
                    "play; give this agent a side, and agents of unlike sides a pool each"
                )
        for weights in self._weights * ~self._is_partner:
            held = weights @ np.array([each.roster.holds for each in self.opponents])
            if lacking := [seat for seat in facing if not held[seat]]:
                side = game.sides.names[game.sides.of_seat[lacking[0]]]
                raise SpecError(
                    f"opponents: none has learned side {side}; add one that has, or give this "
                    "agent that side"
                )

    def cost(self) -> tuple[int, int]:
        """The games and the steps of its exploiters' training."""
        games, steps = np.sum([each.cost for each in self.opponents], axis=0).tolist()
        return games, steps

    def record(self) -> np.ndarray:
        """The agent's wins, draws and losses so far, against all but itself if there are any."""
        others = [
            each
            for each, mention in zip(self.opponents, self._mentions, strict=True)
            if not mention.is_partner and mention.entry.spec.name != "self"
        ]
        for opponent in others or self.opponents:
            opponent.read_tally()
        return np.sum([each.record for each in others or self.opponents], axis=0)

    def take_rows(self) -> list[dict[str, Any]]:
        """The training log of the games since the last call."""
        sides, when = self.context.game.sides, self.clock.stamp() | {"stage": self.clock.stage}
        rows = []
        for index, opponent in enumerate(self.opponents):
            opponent.read_tally()
            unlogged, opponent.unlogged = opponent.unlogged, {}
            for snapshot, results in sorted(unlogged.items()):
                games = None if snapshot == NO_SNAPSHOT else snapshot.games
                who = {"opponent": self.label(index, snapshot), "snapshot": games}
                for seat, tally in enumerate(results.tolist()):
                    if played := sum(tally[:RETURNS]):
                        where = {"seat": seat, "side": sides.names[sides.of_seat[seat]]}
                        counts = {name: int(tally[column]) for name, column in _COUNTS.items()}
                        mean = {"mean_return": tally[RETURNS] / played}
                        rows.append(when | who | where | counts | mean)
        return rows

    def export(self) -> tuple[list[Facts], Arrays]:
        facts: list[Facts] = []
        arrays: Arrays = {}
        for index, opponent in enumerate(self.opponents):
            own_facts, own_arrays = opponent.export()
            facts.append(own_facts)
            arrays |= nested(str(index), own_arrays)
        return facts, arrays

    def restore(self, facts: list[Facts], arrays: Arrays) -> None:
        """Once the clock is restored. Stages that were added since may have brought opponents."""
        require(len(self.appeared) <= len(facts) <= len(self.opponents), "its opponents are others")
        for index, own_facts in enumerate(facts):
            self.opponents[index].restore(own_facts, within(str(index), arrays))
        self._line_up()
        for opponent in self._updated:
            if opponent in self.opponents[len(facts) :]:
                opponent.enter()
            require(opponent.roster.members or isinstance(opponent, Published), "a pool is empty")
