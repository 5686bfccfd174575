"""Opens finished jobs again, when a resumed league has a greater budget or more stages for them.

Such a job goes on from its final state. A crash at any step leaves a run that resumes.
"""

from selfplay.errors import StorageError
from selfplay.league.file.league import League, stages_of
from selfplay.league.file.schema import Stage
from selfplay.runtime.runs.games import reopen_game_log
from selfplay.runtime.runs.run import Run
from selfplay.runtime.storage.agents import SavedAgent
from selfplay.runtime.storage.archive import pack
from selfplay.runtime.storage.checkpoints import Checkpoint
from selfplay.runtime.storage.files import read_bytes, remove, write_atomically
from selfplay.runtime.storage.run_folder import LOGS, Job, RunFolder
from selfplay.terminal import note


def extend(earlier: Run, league: League, harmed: set[Job]) -> bool:
    """Whether any job was opened again. The `harmed` have lost files, and start again."""
    folder = RunFolder(earlier.path)
    longer = {
        name
        for name, agent in earlier.manifest["league"]["agents"].items()
        if [Stage.check(stage).budget for stage in stages_of(agent)]
        != [stage.budget for stage in league.agents[name].stages]
    }
    # Every state is read before anything is changed.
    going_on = [
        job
        for job in earlier.finished
        if job.agent in longer and job not in harmed and _has_more_to_do(earlier, league, job)
    ]
    stale = _left_behind(earlier, league, longer)
    begun = {*earlier.finished, *earlier.logs.covered}
    begun |= {job for job in earlier.missing if folder.checkpoint_file(job).exists()}
    afresh = harmed | {job for job in begun if job.agent in stale}
    if not afresh and not going_on:
        return False
    for name in sorted({job.agent for job in afresh - harmed}):
        note(
            f"{name} trains again from the start, since it was made or judged with {stale[name]}, "
            "which changes. Its results so far are dropped, and its agents moved to superseded/."
        )
    remove(folder.report_file)  # or its results would pass as current
    earlier.logs.merge()
    # Those that rest on an agent are opened before it is.
    places = {name: place for place, name in enumerate(league.order)}
    for job in sorted([*afresh, *going_on], key=lambda job: -places[job.agent]):
        if job in afresh:
            _start_again(folder, job, keeps_earlier_agents=job in harmed)
        else:
            _go_on(folder, job, _final_state(earlier, league, job), earlier)
        if job not in harmed:
            for name in earlier.saved_names(job.agent):
                folder.supersede(folder.agent_file(name, job.seed))
        remove(folder.state_file(job))
        remove(folder.games_file(job))
    return True


def _left_behind(earlier: Run, league: League, longer: set[str]) -> dict[str, str]:
    """Each agent that is not extended though one that it needs changes, with that one."""
    stale: dict[str, str] = {}
    for name in league.order:
        is_extended = not longer.isdisjoint(league.ties(name).group or [name])
        changed = league.needs(name).intersection([*longer, *stale])
        if changed and not is_extended and name in earlier.manifest["league"]["agents"]:
            stale[name] = min(changed)
    return stale


def _has_more_to_do(earlier: Run, league: League, job: Job) -> bool:
    """One that ended by meeting a goal needs a new stage, and not only a greater budget."""
    clock = _final_state(earlier, league, job).facts["clock"]
    return not clock["met_goal"] or clock["stage"] + 1 < len(league.agents[job.agent].stages)


def _final_state(earlier: Run, league: League, job: Job) -> Checkpoint:
    path, limits = RunFolder(earlier.path).state_file(job), league.settings.limits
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


def _write_first_part(folder: RunFolder, job: Job, **facts: object) -> None:
    """From here on the job is unfinished, whatever the merged logs hold."""
    part = {"agent": job.agent, "seed": job.seed, "until": 0, "tables": {}} | facts
    write_atomically(folder.part_file(job, 0), pack(LOGS, part, {}))


def _start_again(folder: RunFolder, job: Job, keeps_earlier_agents: bool) -> None:
    remove(folder.checkpoint_file(job))
    remove(folder.parts_folder(job))
    _write_first_part(folder, job)
    if not keeps_earlier_agents:
        folder.supersede(folder.kept_folder(job))
    remove(folder.events_folder(job))


def _go_on(folder: RunFolder, job: Job, state: Checkpoint, earlier: Run) -> None:
    logged = state.facts["logged"]
    remove(folder.parts_folder(job))
    write_atomically(folder.checkpoint_file(job), state.pack())
    if earlier.manifest["league"]["log_games"]:
        reopen_game_log(folder, job, state.facts["clock"]["games"])
    final = earlier.final
    row = final[(final["agent"] == job.agent) & (final["seed"] == job.seed)].to_dict("split")
    tables = {"latest": {"columns": row["columns"], "rows": row["data"]}}
    _write_first_part(folder, job, until=logged, inherits=logged + 1, tables=tables)
