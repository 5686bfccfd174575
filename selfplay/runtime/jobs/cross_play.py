"""Once every job is done, its agents play the field and their own past, on the same workers."""

from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from selfplay.errors import StorageError
from selfplay.evaluation.judge import Judge, Tabulated
from selfplay.games.checks.variety import opening_moves
from selfplay.games.random import Random
from selfplay.league.file.league import League
from selfplay.notation import Spec
from selfplay.players.policy import Policy
from selfplay.players.random_moves import with_opening
from selfplay.runtime.jobs.affording import Budget
from selfplay.runtime.jobs.dispatch import Dispatcher, Work
from selfplay.runtime.jobs.ledger import Ledger
from selfplay.runtime.jobs.pairings import Pairing, Session, Version, loaded_in
from selfplay.runtime.jobs.plan import Plan
from selfplay.runtime.jobs.task import PackedGame
from selfplay.runtime.jobs.workers import Workers
from selfplay.runtime.runs.cross_play import ANCHOR, MEETING_COLUMNS, Field, rate, table_of
from selfplay.runtime.runs.run import Run
from selfplay.runtime.storage.agents import SavedAgent
from selfplay.runtime.storage.run_folder import Job
from selfplay.specs.agents import saved_player
from selfplay.specs.imports import load_code
from selfplay.specs.players import Cast
from selfplay.terminal import note

Row = tuple[Any, ...]  # of MEETING_COLUMNS
_MOST_AT_ONCE = 64  # sessions, each of which holds its agents in memory


@dataclass(frozen=True)
class Meetings:
    """A session, as a worker plays it."""

    league: League  # cut down to any one job
    game: PackedGame
    agents: dict[Version, bytes]
    pairings: Session
    opening: int

    def run(self) -> list[Row]:
        judge = Judge(self.game.open(self.league))
        classes = {spec.name: load_code(spec) for spec in self.league.own_learners}
        cast = Cast(judge.game, learners=classes)
        policies = {who: self._load(who, cast) for who in self.agents}
        if any(pairing.own_past for pairing in self.pairings):
            policies[Version(*ANCHOR)] = cast.policy(Spec("random"))
        entrants = {
            who: judge.tabulate(with_opening(policy, self.opening))
            for who, policy in policies.items()
        }
        return [self._meet(judge, pairing, entrants) for pairing in self.pairings]

    def _load(self, who: Version, cast: Cast) -> Policy:
        label = f"the file of {who.agent}, seed {who.seed}, at {who.games:,} games"
        saved = SavedAgent.unpack(self.agents[who], label, cast.game.limits)
        if saved.facts.version != who:
            raise StorageError(f"{label} is another agent's")
        own_class = cast.learner_class(saved, Spec(who.agent))
        return saved_player(saved, cast.home(saved), who.seed, own_class).policy_in(cast.game)

    def _meet(self, judge: Judge, pairing: Pairing, entrants: dict[Version, Tabulated]) -> Row:
        a, b, games, own_past = pairing
        luck = partial(Random, a.seed, "cross_play", *a, *b)
        met = judge.meet(entrants[a], [entrants[b]], judge.game.every_seat, games, luck)
        mean_return, lead, variance, unseen = np.mean(
            [(m.score.mean_return, m.lead, m.lead_variance, m.score.unseen) for m in met], axis=0
        )
        played, exact = sum(m.games for m in met), met[0].score.exact
        figures = (mean_return, lead, variance / len(met), unseen)
        return *a, *b, own_past, played or games, exact, *figures


def _is_due(run: Run, league: League) -> bool:
    if run.missing or len(run.meetings):
        return False
    if league.settings.cross_play is not None:
        return bool(league.settings.cross_play)
    # An agent of one seat would spend most of these games in seats that it never learned.
    in_all_seats = not any(isinstance(agent.seat, int) for agent in league.agents.values())
    return in_all_seats and bool(run.final["exploitability"].isna().any())


def play_the_field(ledger: Ledger, run: Run, workers: Workers, announce: bool) -> str | None:
    """Bring a closed ledger's cross-play up to date. Returns the error, if it failed."""
    plan = ledger.plan
    sessions = Budget(run, plan).sessions() if _is_due(run, plan.league) else []
    if run.manifest.get("field"):  # closing has left it out of `final`, as it may be stale
        opening = run.manifest["field"]["opening"] if len(run.meetings) else 0
        ledger.record_field(Field(run.meetings, run.ratings), run.final, opening)
    if not sessions:
        return None
    if announce:
        note("Playing the agents against each other.")
    # A team's return is read beside its return with itself, which has no opening either.
    opening = 0 if run.final["exact"].all() or plan.game.paid_alike else opening_moves(plan.game)
    queue = _Queue(run, plan, opening, sessions)
    Dispatcher(workers).run(queue.take(_MOST_AT_ONCE))
    if queue.error:  # part of a field would favour some agents
        return queue.error
    meetings = table_of([row for rows in queue.rows for row in rows], MEETING_COLUMNS)
    stake = plan.game.findings.stake
    ratings = rate(meetings, stake) if meetings["own_past"].any() else Field.empty().ratings
    ledger.record_field(Field(meetings, ratings), run.final, opening)
    return None


class _Queue:
    def __init__(self, run: Run, plan: Plan, opening: int, sessions: list[Session]) -> None:
        self._run, self._opening, self._sessions = run, opening, sessions
        self._league = plan.league.for_job(*next(iter(run.finished)))
        self._game = PackedGame.of(plan.game, plan.league)
        self._waiting = iter(range(len(sessions)))
        self.rows: list[list[Row]] = [[] for _ in sessions]
        self.error: str | None = None

    def take(self, count: int) -> list[Work]:
        places = islice(self._waiting, 0 if self.error else count)
        return [_SessionWork(self, place) for place in places]

    def task(self, place: int) -> Meetings:
        session = self._sessions[place]
        agents = {who: self._file(who) for who in sorted(loaded_in(session))}
        return Meetings(self._league, self._game, agents, session, self._opening)

    def _file(self, who: Version) -> bytes:
        if who.games == self._run.finished[Job(who.agent, who.seed)]:
            return self._run.agent_bytes(who.agent, who.seed)
        return self._run.kept_bytes(*who)


class _SessionWork(Work):
    def __init__(self, queue: _Queue, place: int) -> None:
        self._queue, self._place = queue, place

    def task(self) -> Meetings:
        return self._queue.task(self._place)

    def receive(self, result: list[Row]) -> list[Work]:
        self._queue.rows[self._place] = result
        return self._queue.take(1)

    def fail(self, error: str) -> None:
        self._queue.error = self._queue.error or error
