"""As many meetings as a run can afford.

Their games are a fixed share of the training. But where jobs are short or files large, loading the
agents and seating them costs more than the games. Those costs are estimated from counts, never
timed, so that a run gives the same results anywhere.
"""

from collections.abc import Iterable, Iterator
from functools import cache

from selfplay.runtime.jobs.pairings import (
    MOST_ROUNDS,
    Session,
    Version,
    cross_play_sessions,
    loaded_in,
    rating_session,
)
from selfplay.runtime.jobs.plan import Plan
from selfplay.runtime.runs.run import Run
from selfplay.runtime.storage.run_folder import Job, RunFolder

# Seconds, roughly. A slow game is one that calls Python or a network at each move.
_QUICK_GAME, _SLOW_GAME = 2e-5, 3e-4
_SEATING, _LOADING, _LOADING_A_BYTE = 1e-3, 3e-3, 2.5e-8
_OVERHEAD_SHARE = 0.07  # of the training, or of a minute
_LEAST_TRAINING = 60
_FOR_CROSS_PLAY = 0.6  # of that; ratings have the rest
_MOST_LOADED, _MOST_LOADED_BYTES = 30, 2**27


class Budget:
    def __init__(self, run: Run, plan: Plan) -> None:
        self._run, self._game, self._settings = run, plan.game, plan.league.settings
        asked = self._settings.cross_play
        self._asked = None if isinstance(asked, bool) else asked  # games for each job
        self._size = cache(self._size_on_disk)
        evaluated = run.evaluation.groupby(["agent", "seed"])["samples"].sum()
        jobs = run.final.join(evaluated, on=["agent", "seed"])
        means = (jobs["games"] + jobs["samples"]).groupby(jobs["agent"]).mean()
        self._played = {str(agent): games for agent, games in means.items()}
        is_compiled = plan.game.has_model and not (plan.game.graph or plan.game.model).is_slow
        self._game_seconds = {
            agent: _QUICK_GAME if is_compiled and engine.lanes == 1 else _SLOW_GAME
            for agent, engine in plan.engines.items()
        }
        training = sum(self._played[agent] * self._game_seconds[agent] for agent, _ in run.finished)
        self._allowed = _OVERHEAD_SHARE * max(training, _LEAST_TRAINING)

    def sessions(self) -> list[Session]:
        sessions = self._across()
        if not self._game.paid_alike:
            sessions += self._own_past(self._allowed - self._overhead(sessions))
        return sessions

    def _across(self) -> list[Session]:
        """In fewer rounds if need be, unless the league says how many games to play."""
        # A team's return with itself is no cross-play, so it takes a second seed.
        if len(self._settings.seeds) == 1 and (len(self._played) == 1 or self._game.paid_alike):
            return []
        for rounds in range(MOST_ROUNDS, 0, -1):
            planned = cross_play_sessions(self._run.finished, self._played, self._asked, rounds)
            sessions = self._merged(planned)
            if self._asked or self._overhead(sessions) <= _FOR_CROSS_PLAY * self._allowed:
                break
        return sessions

    def _own_past(self, allowed: float) -> Iterator[Session]:
        """For fewer seeds if need be, unless the league asked for snapshots or games."""
        for seed in self._settings.seeds:
            sessions = [self._rating(Job(agent, seed)) for agent in self._played]
            allowed -= self._overhead(sessions)
            if allowed < 0 and not (self._asked or self._settings.evaluation.snapshots):
                return
            yield from filter(None, sessions)

    def _rating(self, job: Job) -> Session:
        last = self._run.finished[job]
        kept = [games for games in self._run.kept(*job) if 0 < games < last]
        return rating_session(job, [*kept, last], self._played[job.agent], self._asked)

    def _size_on_disk(self, who: Version) -> int:
        job, folder = Job(who.agent, who.seed), RunFolder(self._run.path)
        is_last = who.games == self._run.finished[job]
        path = folder.agent_file(*job) if is_last else folder.kept_file(job, who.games)
        return path.stat().st_size

    def _loading(self, agents: Iterable[Version]) -> float:
        return sum(_LOADING + _LOADING_A_BYTE * self._size(who) for who in agents)

    def _overhead(self, sessions: list[Session]) -> float:
        seating = _SEATING * self._game.seats * sum(map(len, sessions))
        return seating + sum(self._loading(loaded_in(session)) for session in sessions)

    def _merged(self, sessions: Iterable[Session]) -> list[Session]:
        """Joins neighbours that share agents, until playing takes about as long as loading."""
        joined: list[Session] = []
        for session in sessions:
            last = joined[-1] if joined else []
            held, wanted = loaded_in(last), loaded_in(session)
            playing = sum(pairing.games * self._game_seconds[pairing.a.agent] for pairing in last)
            if (
                held & wanted
                and self._loading(held) > playing
                and len(held | wanted) <= _MOST_LOADED
                and (wanted <= held or sum(map(self._size, held | wanted)) <= _MOST_LOADED_BYTES)
            ):
                last += session
            else:
                joined.append(list(session))
        return joined
