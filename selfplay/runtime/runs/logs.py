"""A run's logs: the rows already merged into Parquet, and the parts that single jobs have added.

A job that has parts is known by them alone, except for merged rows that the first one inherits.
"""

import itertools
from collections.abc import Container, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from selfplay.algorithms.learner import FIGURES
from selfplay.arrays import damage_errors
from selfplay.errors import StorageError
from selfplay.evaluation.scorecard import MEASURES, with_intervals
from selfplay.league.file.names import owner_of
from selfplay.league.matchmaking.matchmaker import TRAINING_COLUMNS
from selfplay.options import located
from selfplay.runtime.runs.parquet import (
    BATCH_ROWS,
    read_batches,
    require_columns,
    to_arrow,
    write_batches,
    write_parquet,
)
from selfplay.runtime.storage.archive import unpack
from selfplay.runtime.storage.files import read_bytes, read_if_there, remove
from selfplay.runtime.storage.run_folder import LOGS, Job, RunFolder
from selfplay.training.evaluator import EVALUATION_COLUMNS
from selfplay.training.logs import LEARNING_COLUMNS, ROW_LOGS

# `final` is written last: a job that has a row there has its rows in the others too.
_COLUMNS = {
    "training": ("agent", "seed", *TRAINING_COLUMNS),
    "learning": ("agent", "seed", *LEARNING_COLUMNS[1:]),
    "evaluation": ("agent", "seed", *EVALUATION_COLUMNS[1:]),
    "final": (
        *("agent", "seed", "games", *MEASURES),
        *("exploitability", "exploitability_lower_bound", "exact", "exploiter_games"),
        *("nash_conv", "self_play", "nash_conv_lower_bound", "random_return", "cut_short"),
        *("steps", "seconds", "exploiter_steps"),
    ),
}
# Older runs lack these, as unfinished jobs and some learners lack others. They are read as NaN.
_OPTIONAL = [
    *("nash_conv", "self_play", "nash_conv_lower_bound", "exploitability_lower_bound"),
    *("random_return", "cut_short", "steps", "seconds", "exploiter_steps", *FIGURES),
]
_WHOLE = ("seed", "games", "stage", "seat", "wins", "draws", "losses", "samples", "exploiter_games")
_DTYPES: dict[str, Any] = dict.fromkeys(_WHOLE, "int64") | {
    "agent": "str",
    "opponent": "str",
    "side": "str",
    **dict.fromkeys(("snapshot", "steps", "exploiter_steps"), "Int64"),
    "exact": "bool",
}
_PARTS_A_BATCH = 16


def log_table(name: str, parts: Iterable[dict[str, Any]]) -> pd.DataFrame:
    columns: dict[str, list[Any]] = {column: [] for column in _COLUMNS[name]}
    for part in parts:
        table = part["tables"].get(name)
        if not table or not table["rows"]:
            continue
        found = {fact: [part[fact]] * len(table["rows"]) for fact in ("agent", "seed")}
        found |= {column: [np.nan] * len(table["rows"]) for column in _OPTIONAL}
        found |= dict(zip(table["columns"], zip(*table["rows"], strict=True), strict=True))
        found.setdefault("side", [*map(str, found.get("seat", ()))])
        for column, values in columns.items():
            values += found[column]
    frame = pd.DataFrame({c: pd.Series(v, dtype=_DTYPES.get(c, float)) for c, v in columns.items()})
    return with_intervals(frame) if name == "evaluation" else frame


def _jobs_of(table: pd.DataFrame, agents: Container[str]) -> pd.MultiIndex:
    owners = {name: owner_of(name, agents) for name in table["agent"].unique()}
    return pd.MultiIndex.from_arrays([table["agent"].map(owners), table["seed"]])


def _in_order(table: pd.DataFrame, agents: dict[str, list[str]]) -> pd.DataFrame:
    """Each agent, then its rivals."""
    codes, names = table["agent"].factorize(sort=True)
    place_of = {name: place for place, name in enumerate(agents)}
    places = np.array([place_of.get(owner_of(name, agents), len(agents)) for name in names], int)
    order = np.lexsort(np.stack([table["seed"], codes, places[codes]]))
    return table.iloc[order].reset_index(drop=True)


def _require_names(table: pd.DataFrame, path: Path) -> None:
    if not all(isinstance(name, str) for name in table["agent"].unique()):
        raise StorageError(f"{path} is damaged: a row has no agent's name")


def _checked(name: str, table: pd.DataFrame, path: Path) -> pd.DataFrame:
    """A merged table, checked, and with the columns that its release did not have."""
    if "seat" in table and "side" not in table:
        table = table.assign(side=table["seat"].astype("str"))
    own, dtypes = list(_EMPTY[name].columns), table.dtypes.to_dict()
    require_columns(path, table.columns, set(own).difference(_OPTIONAL))
    for column, dtype in dtypes.items():
        if column in own and is_numeric_dtype(dtype) == (_DTYPES.get(str(column)) == "str"):
            raise StorageError(f"{path} is damaged: its {column} holds {dtype}")
    _require_names(table, path)
    columns = list(dict.fromkeys([*own, *dtypes]))
    if columns == list(dtypes):
        return table
    added = {column: _DTYPES.get(column, float) for column in own if column not in dtypes}
    return table.reindex(columns=columns).astype(added)


def _joined(name: str, tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    filled = [table for table in tables if len(table)]
    return pd.concat(filled, ignore_index=True) if filled else _EMPTY[name].copy()


_EMPTY = {name: log_table(name, []) for name in _COLUMNS}


class Logs:
    """As they stood when it was made. Long logs are held as they are stored, until asked for.

    Parts are chained by position, which is a job's games plus its steps.
    """

    def __init__(self, folder: RunFolder, manifest: dict[str, Any]) -> None:
        self._folder, self._manifest = folder, manifest
        self._ancestors = manifest["ancestors"]  # for each agent, all whose training went into it
        self._groups = {name: group for group in manifest["groups"] for name in group}
        self.covered: dict[Job, int] = {}  # the position that each unfinished job's parts reach
        self._parts: list[bytes] = []
        self._inherits: dict[Job, int] = {}  # merged rows before this position are kept
        self._logged: dict[str, set[tuple[str, int]]] = {name: set() for name in ROW_LOGS}
        # Read against the order of writing, as a run may be under way.
        with located(str(folder.work)), damage_errors():
            rows = [row for path in folder.first_parts() if (row := self._follow(path))]
            fresh = log_table("final", rows)
        self._merged = {
            name: read_bytes(folder.table_file(name))
            for name in (("final", *ROW_LOGS) if folder.table_file("final").exists() else ())
            if name != "learning" or folder.table_file(name).exists()
        }
        self.latest = latest = self._with_finals(fresh)
        self.final = latest[latest["finished"]].drop(columns="finished").reset_index(drop=True)
        self._require_whole_jobs()
        self.names = sorted({name for name, _ in self._logged["evaluation"]})  # rivals' too

    def _follow(self, first: Path) -> dict[str, Any] | None:
        """Take a job's parts, and give one with only its row of `final`, or its latest."""
        path, since, parts, contents = first, 0, [], []
        while (content := read_if_there(path)) is not None:
            contents.append(content)
            part = unpack(content, LOGS, str(path))[0]
            job, tables = Job(part["agent"], part["seed"]), part["tables"]
            names = {name: _names_in(part, name) for name in ROW_LOGS}
            part["tables"] = {"final": tables.get("final") or tables.get("latest")}
            parts.append((part, names))
            if (is_finished := "final" in tables) or part["until"] <= since:
                break
            since = part["until"]
            path = self._folder.part_file(job, since)
        if not parts or not first.exists():
            return None  # the run's writer has just merged it, into files that are read next
        self._parts += contents
        self._inherits[job] = parts[0][0].get("inherits", 0)
        if not is_finished:
            self.covered[job] = since
        for _, names in parts:
            for log, found in names.items():
                self._logged[log] |= {(name, job.seed) for name in found}
        return next((part for part, _ in reversed(parts) if part["tables"]["final"]), None)

    def _still_merged(self, name: str, table: pd.DataFrame) -> pd.DataFrame:
        if not self._inherits or table.empty:
            return table
        before = pd.Series(self._inherits).reindex(_jobs_of(table, self._ancestors))
        if name == "final":
            return table[before.isna().to_numpy()]
        position = table["games"] + (table["steps"].fillna(0) if "steps" in table else 0)
        return table[position.to_numpy(float) < before.to_numpy(float, na_value=np.inf)]

    def _merged_batches(self, name: str) -> Iterator[pd.DataFrame]:
        path = self._folder.table_file(name)
        for batch in read_batches(path, self._merged[name]) if name in self._merged else ():
            yield self._still_merged(name, _checked(name, batch.to_pandas(), path))

    def _with_finals(self, fresh: pd.DataFrame) -> pd.DataFrame:
        """A row for each job that has been evaluated, with its cost and whether it has finished."""
        table = _joined("final", [*self._merged_batches("final"), fresh])
        jobs = list(zip(table["agent"], table["seed"], strict=True))
        table = table.assign(
            total_games=self._totals(table, "games").astype(np.int64),
            total_steps=self._totals(table, "steps").astype("Int64"),
            finished=np.array([job not in self.covered for job in jobs], bool),
        )
        table["cross_play"] = np.nan  # it depends on every job, so the run's field fills it in
        return _in_order(table, self._ancestors)

    def _totals(self, table: pd.DataFrame, unit: str) -> pd.Series:
        """The training of each job, its exploiters and its ancestors, in this run or in others."""
        jobs = list(zip(table["agent"], table["seed"], strict=True))
        own = (table[unit] + table[f"exploiter_{unit}"]).to_numpy(float, na_value=np.nan)
        cost, outside = dict(zip(jobs, own, strict=True)), self._manifest["outside_costs"]
        totals = pd.Series(
            [
                sum(cost.get((name, seed), 0) for name in self._ancestors.get(agent, ()))
                + outside.get(agent, {}).get(str(seed), {unit: 0})[unit]
                for agent, seed in jobs
            ],
            dtype=float,
        )
        # A stored total stands, since an ancestor may be training again. But a group's members may
        # have been stored while the others were unfinished.
        stored = table.get(f"total_{unit}", totals).astype(float)
        return stored.mask(table["agent"].isin(self._groups)).fillna(totals)

    def _require_whole_jobs(self) -> None:
        """Each finished job has rows in every log, as have those that went into its training."""
        ancestors, logged = self._ancestors, self._logged
        for name in logged.keys() & self._merged.keys():
            path, content = self._folder.table_file(name), self._merged[name]
            first = next(read_batches(path, content))[:0].to_pandas()
            _checked(name, first, path)
            columns = ["agent", "seed", "games", *({"steps"} & set(first))]
            for batch in read_batches(path, content, columns):
                _require_names(rows := batch.to_pandas(), path)
                rows = self._still_merged(name, rows)[["agent", "seed"]].drop_duplicates()
                logged[name] |= set(rows.itertuples(index=False, name=None))
        finished = set(zip(self.final["agent"], self.final["seed"], strict=True))
        wanted = finished | {
            (each, seed)
            for agent, seed in finished
            for each in ancestors.get(agent, ())
            if each not in self._groups.get(agent, ())
        }
        # A budget of steps or minutes can end before any game does.
        idle = self.final.loc[self.final["games"] == 0, ["agent", "seed"]]
        logged["training"] |= set(idle.itertuples(index=False, name=None))
        for name, jobs in ({"final": finished} | logged).items():
            found = {(owner_of(agent, ancestors), seed) for agent, seed in jobs}
            if strangers := {agent for agent, _ in found} - ancestors.keys():
                fault = f"has rows of {min(map(str, strangers))}, which is not in this league"
            elif name != "learning" and (lost := wanted - found - self.covered.keys()):
                fault = "has lost the rows of {}, seed {}".format(*min(lost))
            else:
                continue
            raise StorageError(
                f"{self._folder.table_file(name)} {fault}; "
                "restore it, and keep edited logs in other files"
            )

    def _part_batches(self, name: str, finished_only: bool = False) -> Iterator[pd.DataFrame]:
        for start in range(0, len(self._parts), _PARTS_A_BATCH):
            parts = (unpack(c, LOGS, "a log")[0] for c in self._parts[start:][:_PARTS_A_BATCH])
            if finished_only:
                parts = (p for p in parts if (p["agent"], p["seed"]) not in self.covered)
            with located(str(self._folder.work)), damage_errors():
                table = log_table(name, parts)
            yield table

    def table(self, name: str) -> pd.DataFrame:
        """One of `ROW_LOGS`, with the rows of unfinished jobs too."""
        batches = [*self._merged_batches(name), *self._part_batches(name)]
        return _in_order(_joined(name, batches), self._ancestors)

    def _regrouped(self, name: str) -> Iterator[pd.DataFrame]:
        """The rows to store, in batches that are each in order."""
        held: list[pd.DataFrame] = []
        parts = self._part_batches(name, finished_only=True) if self._logged[name] else ()
        for batch in itertools.chain(self._merged_batches(name), parts):
            if sum(map(len, held)) >= BATCH_ROWS:
                yield _in_order(_joined(name, held), self._ancestors)
                held = []
            held.append(batch[_EMPTY[name].columns])
        yield _in_order(_joined(name, held), self._ancestors)

    def merge(self) -> None:
        """Move finished jobs' parts into the Parquet files. Only the run's writer may."""
        for name in ROW_LOGS:
            write_batches(self._folder.table_file(name), map(to_arrow, self._regrouped(name)))
        write_parquet(self._folder.table_file("final"), self.final)
        for job in self._inherits.keys() - self.covered.keys():
            remove(self._folder.part_file(job, 0))
            remove(self._folder.parts_folder(job))


def _names_in(part: dict[str, Any], log: str) -> set[str]:
    """The agent or its rivals, where they have rows in this part of the log."""
    table = part["tables"].get(log) or {"columns": (), "rows": ()}
    if "agent" in table["columns"]:
        return {row[table["columns"].index("agent")] for row in table["rows"]}
    return {part["agent"]} if table["rows"] else set()
