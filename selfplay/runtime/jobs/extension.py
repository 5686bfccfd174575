"""Opens finished jobs again, when a resumed league has more games or stages for them.

The result must equal one run of the longer league. So a job goes on from its stored state only if
that run would have passed through it, and otherwise starts again. A crash at any step leaves a run
that resumes, under either league.
"""

from collections.abc import Iterable
from typing import Any

from selfplay.errors import StorageError
from selfplay.league.file.league import stages_of
from selfplay.runtime.jobs.plan import Plan
from selfplay.runtime.runs.games import reopen_game_log
from selfplay.runtime.runs.run import Run
from selfplay.runtime.storage.agents import SavedAgent
from selfplay.runtime.storage.archive import pack
from selfplay.runtime.storage.checkpoints import Checkpoint
from selfplay.runtime.storage.files import read_bytes, remove, write_atomically
from selfplay.runtime.storage.run_folder import LOGS, Job, RunFolder
from selfplay.terminal import note


def extend(earlier: Run, plan: Plan, harmed: set[Job]) -> bool:
    """Whether any job was opened again. The `harmed` have lost files, and start again."""
    folder, old = RunFolder(earlier.path), earlier.manifest["league"]["agents"]
    longer = {
        name
        for name, agent in old.items()
        if plan.league.agents[name].games > sum(stage["games"] for stage in stages_of(agent))
    }
    reasons = _reasons_to_start_again(earlier, plan, longer)
    begun = {*earlier.finished, *earlier.logs.covered}
    begun |= {job for job in earlier.missing if folder.checkpoint_file(job).exists()}
    afresh = harmed | {job for job in begun if job.agent in reasons}
    going_on = [job for job in earlier.finished if job.agent in longer and job not in afresh]
    if not afresh and not going_on:
        return False
    for job in going_on:  # before anything is changed
        _state(earlier, plan, job)
    _announce(reasons, {job.agent for job in afresh - harmed})
    remove(folder.report_file)  # or its results would pass as current
    earlier.logs.merge()
    # Those that rest on an agent are opened before it is.
    places = {name: place for place, name in enumerate(plan.league.order)}
    for job in sorted([*afresh, *going_on], key=lambda job: -places[job.agent]):
        state = None if job in afresh else _state(earlier, plan, job)
        if state and state.facts["games"]:
            _go_on(folder, job, state, earlier)
        else:
            _start_again(folder, job, keeps_earlier_agents=job in harmed)
        if job not in harmed:
            for name in earlier.saved_names(job.agent):
                folder.supersede(folder.agent_file(name, job.seed))
        remove(folder.state_file(job))
        remove(folder.games_file(job))
    return True


def _reasons_to_start_again(earlier: Run, plan: Plan, longer: set[str]) -> dict[str, str]:
    manifest = earlier.manifest
    reasons: dict[str, str] = {}
    for name in plan.league.order:
        if name not in manifest["league"]["agents"]:
            continue
        needs = manifest.get("needs", {}).get(name, plan.league.needs(name))
        before, now = manifest["engines"][name], plan.engines[name]
        if changed := sorted((longer | reasons.keys()).intersection(needs)):
            reasons[name] = f"it started from, trained or was evaluated against {changed[0]}"
            reasons[name] += ", which now trains further"
        elif name not in longer:
            continue
        elif len(stages_of(manifest["league"]["agents"][name])) in plan.reaching_back[name]:
            reasons[name] = "its new stage has a pool that changes the games or logs before it"
        elif before.get("lanes", 1) != now.lanes:
            reasons[name] = "its new stage changes the number of games that it plays at once"
    return reasons


def _announce(reasons: dict[str, str], agents: Iterable[str]) -> None:
    for name in sorted(agents):
        note(
            f"{name} trains again from the start, since {reasons[name]}. "
            "Its results so far are dropped, and its agents moved to superseded/."
        )


def _state(earlier: Run, plan: Plan, job: Job) -> Checkpoint:
    path, limits = RunFolder(earlier.path).state_file(job), plan.league.settings.limits
    advice = f"leave {job.agent} as it was, and add an agent with start_from = {job.agent!r}"
    if not path.exists():
        raise StorageError(
            f"cannot extend {job.agent}: seed {job.seed} was stored without the state that more "
            f"training needs, by an earlier release or a learner that cannot resume; {advice}"
        )
    agents = {
        name: SavedAgent.unpack(earlier.agent_bytes(name, job.seed), name, limits)
        for name in earlier.saved_names(job.agent)
    }
    try:
        state = Checkpoint.unpack(read_bytes(path), str(path), agents)
    except StorageError as error:
        raise StorageError(f"cannot extend {job.agent}: {error}; {advice}") from None
    if state.facts.get("job") != list(job):
        raise StorageError(f"cannot extend {job.agent}: {path} is another job's; {advice}")
    return state


def _write_first_part(folder: RunFolder, job: Job, facts: dict[str, Any]) -> None:
    """From here on the job is unfinished, whatever the merged logs hold."""
    part = {"agent": job.agent, "seed": job.seed, "until": 0, "tables": {}} | facts
    write_atomically(folder.part_file(job, 0), pack(LOGS, part, {}))


def _start_again(folder: RunFolder, job: Job, keeps_earlier_agents: bool) -> None:
    remove(folder.checkpoint_file(job))
    remove(folder.parts_folder(job))
    _write_first_part(folder, job, {})
    if not keeps_earlier_agents:
        folder.supersede(folder.kept_folder(job))
    remove(folder.events_folder(job))


def _go_on(folder: RunFolder, job: Job, state: Checkpoint, earlier: Run) -> None:
    games = state.facts["games"]
    remove(folder.parts_folder(job))
    write_atomically(folder.checkpoint_file(job), state.pack())
    if earlier.manifest["league"]["log_games"]:
        reopen_game_log(folder, job, games)
    final = earlier.final
    row = final[(final["agent"] == job.agent) & (final["seed"] == job.seed)].to_dict("split")
    tables = {"latest": {"columns": row["columns"], "rows": row["data"]}}
    _write_first_part(
        folder, job, {"until": games, "inherits": earlier.finished[job], "tables": tables}
    )
