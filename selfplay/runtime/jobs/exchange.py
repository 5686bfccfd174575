"""The snapshots that a run's jobs have published, and the barriers between their rounds."""

from weakref import WeakValueDictionary

from selfplay.league.snapshots import Publication, SnapshotId, Subscription, subscriptions_of
from selfplay.runtime.jobs.ledger import Ledger
from selfplay.runtime.jobs.slices import Delivery, RoundSnapshots
from selfplay.runtime.jobs.task import Parcel
from selfplay.runtime.storage.run_folder import Job


class Exchange:
    """A member waits only for those whose snapshots it plays, and not for its whole group."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._league = ledger, ledger.plan.league
        self._subscriptions = {n: subscriptions_of(self._league, n) for n in self._league.agents}
        self._awaited = {
            name: {agent for pool in pools for agent in pool.agents} & self._league.agents.keys()
            for name, pools in self._subscriptions.items()
        }
        # A member's round is unknown until it has been built, and has said so.
        self._rounds: dict[Job, int] = {}
        self._published: dict[Job, list[Publication]] = {}
        # Each stays in memory, here and in the workers, only while some job's pool holds it.
        self._parcels: WeakValueDictionary[tuple[Job, int], Parcel] = WeakValueDictionary()
        self._held: dict[Job, tuple[RoundSnapshots, list[Parcel]]] = {}

    def hear(self, job: Job, delivery: Delivery) -> None:
        group = [Job(name, job.seed) for name in self._league.ties(job.agent).group]
        if group:
            self._rounds[job], self._published[job] = delivery.round, delivery.published
        if all(member in self._ledger.done for member in group or [job]):
            for member in group or [job]:
                self._held.pop(member, None)

    def forget(self, job: Job) -> None:
        """It starts again, and so must catch up before the others go on."""
        self._rounds.pop(job, None)

    def _round(self, job: Job) -> int | None:
        return self._rounds.get(job) if self._league.ties(job.agent).group else 0

    def is_ready(self, job: Job) -> bool:
        """Whether all that it plays in its round has been published."""
        if (round := self._round(job)) is None:
            return False
        sources = (Job(agent, job.seed) for agent in self._awaited[job.agent])
        done = self._ledger.done
        return all(each in done or self._rounds.get(each, -1) >= round for each in sources)

    def snapshots(self, job: Job) -> tuple[RoundSnapshots | None, list[Parcel]]:
        """For the job's round, if it needs any and they are ready."""
        round, pools = self._round(job), self._subscriptions[job.agent]
        if round is None or not pools or not self.is_ready(job):
            return None, []
        # Members with the same pools share one selection.
        group = (Job(name, job.seed) for name in self._league.ties(job.agent).group)
        held = (self._held[member] for member in group if member in self._held)
        same = (each for each in held if each[0].round == round and list(each[0].members) == pools)
        self._held[job] = next(same, None) or self._select(job, round)
        return self._held[job]

    def _select(self, job: Job, round: int) -> tuple[RoundSnapshots, list[Parcel]]:
        parcels: dict[SnapshotId, Parcel] = {}
        members = {}
        for pool in self._subscriptions[job.agent]:
            published = {agent: self._publications(agent, job, pool) for agent in pool.agents}
            chosen = pool.select(self._league, published, round)
            parcels |= {who: self._parcel(Job(who.agent, job.seed), who.games) for who in chosen}
            members[pool] = [(who, parcels[who].key) for who in chosen]
        return RoundSnapshots(round, members), list(parcels.values())

    def _publications(self, agent: str, reader: Job, pool: Subscription) -> list[Publication]:
        source = Job(agent, reader.seed)
        if agent not in self._league.ties(reader.agent).group:
            return pool.spread(self._ledger.snapshot_games(source))
        if source not in self._published:  # it finished before this process began
            self._published[source] = self._ledger.published_by(source)
        return self._published[source]

    def _parcel(self, source: Job, games: int) -> Parcel:
        if (parcel := self._parcels.get((source, games))) is None:
            parcel = self._parcels[source, games] = Parcel(self._ledger.snapshot(source, games))
        return parcel
