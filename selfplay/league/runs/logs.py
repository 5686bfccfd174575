"""A run's logs as DataFrames: those already merged into Parquet, and those of single jobs."""

import io
from collections.abc import Container, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import is_numeric_dtype

from selfplay.arrays import Arrays, damage_errors
from selfplay.errors import StorageError
from selfplay.evaluation.scores import MEASURES, with_intervals
from selfplay.league.file.names import owner_of
from selfplay.league.schedule.scheduler import TRAINING_COLUMNS
from selfplay.league.training.assessor import EVALUATION_COLUMNS
from selfplay.league.training.game_log import NO_SNAPSHOT
from selfplay.league.training.loop import LEARNING_COLUMNS
from selfplay.options import located
from selfplay.storage.archive import unpack
from selfplay.storage.files import read_bytes, write_atomically
from selfplay.storage.run_folder import LOGS, Job, RunFolder

# `final` is written last: a job that has a row there has its rows in the others too.
_COLUMNS = {
    "training": ("agent", "seed", *TRAINING_COLUMNS),
    "learning": ("agent", "seed", *LEARNING_COLUMNS[1:]),
    "evaluation": ("agent", "seed", *EVALUATION_COLUMNS[1:]),
    "final": (
        *("agent", "seed", "games", *MEASURES),
        *("exploitability", "exploitability_lower_bound", "exact", "exploiter_games"),
        *("nash_conv", "self_play", "nash_conv_lower_bound", "random_return", "cut_short"),
    ),
}
# Older runs lack these, and read them as NaN.
_OPTIONAL = ["nash_conv", "self_play", "nash_conv_lower_bound", "random_return", "cut_short"]
_WHOLE = ("seed", "games", "stage", "seat", "wins", "draws", "losses", "samples", "exploiter_games")
_DTYPES: dict[str, Any] = dict.fromkeys(_WHOLE, "int64") | {
    "agent": "str",
    "opponent": "str",
    "snapshot": "Int64",
    "exact": "bool",
}
RESULTS = np.array(["win", "draw", "loss"])


def read_parquet(path: Path, columns: Iterable[str]) -> pd.DataFrame:
    try:
        table = pd.read_parquet(io.BytesIO(read_bytes(path)))
    except (pa.ArrowException, OSError, ValueError):
        raise StorageError(f"{path} is cut short or damaged") from None
    for column in set(columns) - set(table):
        raise StorageError(f"{path} is not this log of a selfplay run: it has no {column}")
    return table


def write_parquet(path: Path, table: pd.DataFrame) -> None:
    write_atomically(path, table.to_parquet(index=False))


def log_table(name: str, parts: list[dict[str, Any]]) -> pd.DataFrame:
    columns: dict[str, list[Any]] = {column: [] for column in _COLUMNS[name]}
    for part in parts:
        table = part["tables"].get(name)
        if not table or not table["rows"]:
            continue
        found = {fact: [part[fact]] * len(table["rows"]) for fact in ("agent", "seed")}
        found |= {column: [np.nan] * len(table["rows"]) for column in _OPTIONAL}
        found |= dict(zip(table["columns"], zip(*table["rows"], strict=True), strict=True))
        for column, values in columns.items():
            values += found[column]
    frame = pd.DataFrame({c: pd.Series(v, dtype=_DTYPES.get(c, float)) for c, v in columns.items()})
    return with_intervals(frame) if name == "evaluation" else frame


def _owners(table: pd.DataFrame, agents: Container[str]) -> pd.Series:
    return table["agent"].map({name: owner_of(name, agents) for name in table["agent"].unique()})


def _jobs_of(table: pd.DataFrame, agents: Container[str]) -> pd.MultiIndex:
    return pd.MultiIndex.from_arrays([_owners(table, agents), table["seed"]])


def _in_order(table: pd.DataFrame, agents: dict[str, list[str]]) -> pd.DataFrame:
    """Each agent, then its rivals."""
    places = _owners(table, agents).map({name: at for at, name in enumerate(agents)})
    order = np.lexsort(np.stack([table["seed"], table["agent"].factorize(sort=True)[0], places]))
    return table.iloc[order].reset_index(drop=True)


def _with_total_games(final: pd.DataFrame, ancestors: dict[str, list[str]]) -> pd.DataFrame:
    jobs = list(zip(final["agent"], final["seed"], strict=True))
    cost = dict(zip(jobs, final["games"] + final["exploiter_games"], strict=True))
    totals = [sum(cost[name, seed] for name in ancestors[agent]) for agent, seed in jobs]
    return final.assign(total_games=np.array(totals, np.int64))


def _read_parts(folder: RunFolder) -> list[dict[str, Any]]:
    parts = []
    for path in folder.logs_files():
        try:
            parts.append(unpack(read_bytes(path), LOGS, str(path))[0])
        except StorageError:
            # One that has just gone was merged by the run's writer, into files that we read next.
            if path.exists():
                raise
    return parts


def _read_merged(path: Path, like: pd.DataFrame) -> pd.DataFrame:
    table = read_parquet(path, like.columns.difference(_OPTIONAL))
    table = table.assign(**dict.fromkeys(like.columns.difference(table.columns), np.nan))
    for column in like:
        is_text = _DTYPES.get(str(column)) == "str"
        if is_numeric_dtype(table[column]) == is_text:
            raise StorageError(f"{path} is damaged: its {column} holds {table[column].dtype}")
    return table


def _require_whole_jobs(
    folder: RunFolder, logs: dict[str, pd.DataFrame], ancestors: dict[str, list[str]]
) -> None:
    """Each finished job has rows in every log, and so have those that went into its training."""
    jobs = {name: set(_jobs_of(table, ancestors).unique()) for name, table in logs.items()}
    wanted = {
        (each, seed) for agent, seed in jobs["final"] for each in ancestors.get(agent, [agent])
    }
    for name, found in jobs.items():
        if strangers := {agent for agent, _ in found} - ancestors.keys():
            fault = f"has rows of {min(map(str, strangers))}, which is not in this league"
        elif name != "learning" and (lost := wanted - found):
            fault = "has lost the rows of {}, seed {}".format(*min(lost))
        else:
            continue
        raise StorageError(
            f"{folder.table_file(name)} {fault}; restore it, and keep edited logs in other files"
        )


def read_logs(folder: RunFolder, ancestors: dict[str, list[str]]) -> dict[str, pd.DataFrame]:
    """`ancestors` has the league's agents in order, each with all whose training went into it."""
    parts = _read_parts(folder)
    logs = {}
    has_merged = folder.table_file("final").exists()
    for name in reversed(_COLUMNS):  # against the order of writing, as a run may be under way
        with located(str(folder.work)), damage_errors():
            table = log_table(name, parts)
            unmerged = [(part["agent"], part["seed"]) for part in parts]
        if has_merged and (name != "learning" or folder.table_file(name).exists()):
            merged = _read_merged(folder.table_file(name), table)
            merged = merged[~_jobs_of(merged, ancestors).isin(unmerged)]
            table = pd.concat([merged, table]) if parts else merged
        logs[name] = _in_order(table, ancestors)
    _require_whole_jobs(folder, logs, ancestors)
    logs["final"] = _with_total_games(logs["final"], ancestors)
    return logs


def merge_logs(folder: RunFolder, ancestors: dict[str, list[str]]) -> None:
    logs = read_logs(folder, ancestors)
    for name in _COLUMNS:
        write_parquet(folder.table_file(name), logs[name])
    for path in folder.logs_files():
        path.unlink()


def game_table(records: Arrays, keep_moves: bool) -> pd.DataFrame:
    """A row for each recorded game, from the agent's side."""
    table = pd.DataFrame(
        {
            "seat": records["seat"],
            "result": RESULTS[records["result"]],
            "reward": records["reward"],
            "moves": records["moves"],
        }
    )
    if keep_moves:
        starts = np.concatenate([[0], np.cumsum(records["moves"])])
        table["actions"] = pa.LargeListArray.from_arrays(starts, records["actions"]).to_pylist()
    return table


def write_game_log(folder: RunFolder, job: Job, records: Arrays, opponents: list[str]) -> None:
    who = pd.DataFrame({"agent": job.agent, "seed": job.seed, "game": range(len(records["seat"]))})
    for place in range(records["roster"].shape[1]):
        suffix = f"_{place + 1}" if place else ""
        snapshots = pd.Series(records["snapshot"][:, place], dtype="Int64")
        who[f"opponent{suffix}"] = np.array(opponents, object)[records["roster"][:, place]]
        who[f"snapshot{suffix}"] = snapshots.mask(snapshots == NO_SNAPSHOT)
    write_parquet(folder.games_file(job), who.join(game_table(records, keep_moves=True)))
