"""Once every job is done, the agents meet each other and their own past, on the same workers."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice, product

import pandas as pd

from selfplay.errors import StorageError
from selfplay.evaluation.judge import Judge, Tabulated
from selfplay.evaluation.meetings import (
    EVERY_SIDE,
    RANDOM,
    PlayerId,
    are_judged_apart,
    play_meetings,
)
from selfplay.games.checks.variety import opening_moves
from selfplay.games.game import Game
from selfplay.games.random import Random
from selfplay.league.file.league import League
from selfplay.notation import Spec
from selfplay.runtime.jobs.dispatch import Dispatcher, Work
from selfplay.runtime.jobs.ledger import Ledger
from selfplay.runtime.jobs.pairings import Batch, Pairings
from selfplay.runtime.jobs.plan import Plan
from selfplay.runtime.jobs.task import PackedGame
from selfplay.runtime.jobs.workers import Workers
from selfplay.runtime.runs.cross_play import CrossPlay, restarting
from selfplay.runtime.runs.run import Run
from selfplay.runtime.storage.agents import SavedAgent
from selfplay.runtime.storage.run_folder import Job
from selfplay.specs.agents import saved_player
from selfplay.specs.imports import load_code
from selfplay.specs.players import PlayerFactory
from selfplay.terminal import note

_MOST_AT_ONCE = 64  # batches, each of which holds its agents in memory


def play_cross_play(ledger: Ledger, run: Run, workers: Workers, announce: bool) -> str | None:
    """Bring a closed ledger's cross-play up to date. Returns the error, if it failed."""
    game = ledger.plan.game
    batches = list(_batches(run, ledger.plan)) if _is_due(run, ledger.plan.league) else []
    if run.manifest.get("field"):  # closing has left it out of `final`, as it may be stale
        opening = run.manifest["field"]["opening"] if len(run.meetings) else 0
        ledger.record_cross_play(CrossPlay(run.meetings, run.ratings), run.final, opening)
    if not batches:
        return None
    if announce:
        note("Playing the agents against each other.")
    # The return with strangers is read beside the return with itself, which has no opening either.
    opening = 0 if run.final["exact"].all() or game.sides.is_cooperative else opening_moves(game)
    queue = _Queue(run, ledger.plan, opening, [pairings for pairings, _ in batches])
    Dispatcher(workers).run(queue.take(_MOST_AT_ONCE))
    if queue.error:  # a part of the meetings would favour some agents
        return queue.error
    tables = (queue.tables[place].assign(own_past=batch[1]) for place, batch in enumerate(batches))
    played = CrossPlay.rated(pd.concat(tables, ignore_index=True), game.findings.stake)
    ledger.record_cross_play(played, run.final, opening)
    return None


def _is_due(run: Run, league: League) -> bool:
    if run.missing or len(run.meetings) or run.manifest["seats"] == 1:
        return False
    if league.settings.cross_play is not None:
        return bool(league.settings.cross_play)
    return bool(run.manifest["groups"] or run.final["exploitability"].isna().any())


def _batches(run: Run, plan: Plan) -> Iterator[tuple[Batch, bool]]:
    """Each batch of pairings, and whether it is among snapshots."""
    is_cooperative, seeds = plan.game.sides.is_cooperative, plan.league.settings.seeds
    for pairings in _pairings_by_side(run, plan.game, plan.league.settings.cross_play):
        # A return with itself is no cross-play, so it takes a second seed or a second agent.
        has_rivals = not is_cooperative and len({*pairings.agents, *pairings.opponents}) > 1
        if len(seeds) > 1 or has_rivals:
            yield from ((batch, False) for batch in pairings.across())
        for agent in () if is_cooperative else pairings.agents:
            for other, seed in product(_snapshot_opponents(run, pairings, agent), seeds):
                own, facing = (_snapshots(run, Job(name, seed)) for name in (agent, other))
                if batch := pairings.through_training(own, facing):
                    yield batch, True


def _snapshot_opponents(run: Run, pairings: Pairings, agent: str) -> list[str]:
    """The agents whose snapshots this one's meet: its own, and those of its group's main agent."""
    exploiters = restarting(run.manifest)
    group = next((group for group in run.manifest["groups"] if agent in group), [agent])
    able = [name for name in group if name in pairings.opponents]
    able.sort(key=lambda name: name in exploiters)
    own = [agent] if agent in able and agent not in exploiters else []
    if pairings.side != EVERY_SIDE:  # one opponent puts a side's snapshots on one scale
        return [*own, *able, *pairings.opponents][:1]
    return list(dict.fromkeys([*own, able[0]]))


def _pairings_by_side(run: Run, game: Game, asked: int | None) -> Iterator[Pairings]:
    evaluated = run.evaluation[run.evaluation["agent"].isin(run.final["agent"])]
    samples = evaluated.groupby(["agent", "seed"])["samples"].sum()
    jobs = run.final.join(samples, on=["agent", "seed"])
    totals = (jobs["games"] + jobs["samples"]).groupby(jobs["agent"], sort=False)
    played = {str(agent): float(own.mean()) for agent, own in totals}
    games = None if isinstance(asked, bool) else asked
    learned = evaluated.groupby("agent")["seat"].agg(set)
    if not are_judged_apart(game, learned):
        yield Pairings(run.finished, played, games, [*played], [*played], EVERY_SIDE)
        return
    firsts = {seats[0] for seats in game.sides.seats}
    for side, (seat, *_) in zip(game.sides.names, game.sides.seats, strict=True):
        agents = [name for name in played if seat in learned[name]]
        opponents = [name for name in played if firsts - {seat} <= learned[name]]
        if agents and opponents:
            yield Pairings(run.finished, played, games, agents, opponents, side)


def _snapshots(run: Run, job: Job) -> list[PlayerId]:
    last = run.finished[job]
    earlier = [games for games in run.kept(*job) if 0 < games < last]
    return [PlayerId(*job, games) for games in (*earlier, last)]


@dataclass(frozen=True)
class _Task:
    """A batch of pairings, as a worker plays it."""

    league: League  # cut down to any one job
    game: PackedGame
    files: dict[PlayerId, bytes]
    pairings: Batch
    opening: int

    def run(self) -> pd.DataFrame:
        judge = Judge(self.game.open(self.league), self.opening)
        classes = {spec.name: load_code(spec) for spec in self.league.own_learners}
        factory = PlayerFactory(judge.game, learners=classes)

        @cache
        def load(who: PlayerId) -> Tabulated:
            if who == RANDOM:
                return judge.tabulate(factory.policy(Spec("random")))
            label = f"the file of {who.name}, seed {who.seed}, at {who.games:,} games"
            saved = SavedAgent.unpack(self.files[who], label, factory.game.limits)
            if saved.facts.version != who:
                raise StorageError(f"{label} is another agent's")
            own_class = factory.learner_class(saved, Spec(who.name))
            player = saved_player(saved, factory.home(saved), who.seed, own_class)
            return judge.tabulate(player.policy_in(factory.game))

        meetings = play_meetings(
            judge,
            self.pairings,
            load,
            lambda each: Random(each.a.seed, "cross_play", *each.a, *each.b),
        )
        # An exact meeting weighs as much in the ratings as it would have if it had been played.
        planned = [pairing.games for pairing in self.pairings]
        return meetings.drop(columns="by_game").assign(
            games=meetings["games"].mask(meetings["exact"], planned)
        )


class _Queue:
    def __init__(self, run: Run, plan: Plan, opening: int, batches: list[Batch]) -> None:
        self._run, self._opening, self._batches = run, opening, batches
        self._league = plan.league.for_job(*next(iter(run.finished)))
        self._game = PackedGame.of(plan.game, plan.league)
        self._waiting = iter(range(len(batches)))
        self.tables: dict[int, pd.DataFrame] = {}
        self.error: str | None = None

    def take(self, count: int) -> list[Work]:
        places = islice(self._waiting, 0 if self.error else count)
        return [_BatchWork(self, place) for place in places]

    def task(self, place: int) -> _Task:
        batch = self._batches[place]
        agents = sorted({who for pairing in batch for who in pairing[:2]} - {RANDOM})
        return _Task(
            self._league, self._game, {who: self._file(who) for who in agents}, batch, self._opening
        )

    def _file(self, who: PlayerId) -> bytes:
        if who.games == self._run.finished[Job(who.name, who.seed)]:
            return self._run.agent_bytes(who.name, who.seed)
        return self._run.kept_bytes(*who)


class _BatchWork(Work):
    def __init__(self, queue: _Queue, place: int) -> None:
        self._queue, self._place = queue, place

    def task(self) -> _Task:
        return self._queue.task(self._place)

    def receive(self, result: pd.DataFrame) -> list[Work]:
        self._queue.tables[self._place] = result
        return self._queue.take(1)

    def fail(self, error: str) -> None:
        self._queue.error = self._queue.error or error
