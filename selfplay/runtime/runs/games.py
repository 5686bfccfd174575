"""The log of a job's games: a file for each slice as it trains, joined when it finishes."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from selfplay.arrays import Arrays
from selfplay.errors import StorageError
from selfplay.evaluation.scorecard import RESULTS
from selfplay.league.snapshots import NO_SNAPSHOT
from selfplay.runtime.runs.parquet import read_batches, read_parquet, to_arrow, write_batches
from selfplay.runtime.storage.run_folder import Job, RunFolder


def _actions(records: Arrays) -> pa.Array:
    starts = np.concatenate([[0], np.cumsum(records["moves"])])
    return pa.LargeListArray.from_arrays(starts, records["actions"].astype(np.int64))


def _named(codes: np.ndarray, names: Sequence[str]) -> pd.Series:
    return pd.Series(names, dtype="str").take(codes).reset_index(drop=True)


def game_table(records: Arrays, keep_moves: bool) -> pd.DataFrame:
    """A row for each recorded game, from the agent's side."""
    table = pd.DataFrame(
        {
            "seat": records["seat"],
            "result": _named(records["result"], RESULTS),
            "reward": records["reward"],
            "moves": records["moves"],
        }
    )
    if keep_moves:
        table["actions"] = _actions(records).to_pylist()
    return table


def write_games(
    folder: RunFolder, job: Job, since: int, records: Arrays, opponents: list[str]
) -> None:
    numbers = since + np.arange(len(records["seat"]))
    who = pd.DataFrame({"agent": job.agent, "seed": job.seed, "game": numbers})
    for place in range(records["roster"].shape[1]):
        suffix = f"_{place + 1}" if place else ""
        snapshots = pd.Series(records["snapshot"][:, place], dtype="Int64")
        who[f"opponent{suffix}"] = _named(records["roster"][:, place], [*opponents, "self"])
        who[f"snapshot{suffix}"] = snapshots.mask(snapshots == NO_SNAPSHOT.games)
    table = to_arrow(who.join(game_table(records, keep_moves=False)))
    table = table.append_column("actions", _actions(records))
    write_batches(folder.games_part(job, since), [table])


def finish_game_log(folder: RunFolder, job: Job, games: int) -> None:
    def batches() -> Iterator[pa.Table]:
        since = 0
        while since < games:
            for batch in read_batches(folder.games_part(job, since)):
                since += len(batch)
                yield batch

    if games:
        write_batches(folder.games_file(job), batches())


def reopen_game_log(folder: RunFolder, job: Job, games: int) -> None:
    """Make a finished job's first `games` the first part of a longer log."""

    def batches() -> Iterator[pa.Table]:
        left = games
        for batch in read_batches(folder.games_file(job)):
            yield batch[:left]
            left = max(0, left - len(batch))

    if games:
        write_batches(folder.games_part(job, 0), batches())


def require_games(folder: RunFolder, job: Job, games: int) -> None:
    path, own, rows = folder.games_file(job), 0, 0
    for batch in read_batches(path, columns=["agent", "seed", "actions"]) if games else ():
        who = batch.select(["agent", "seed"]).to_pandas()
        own += ((who["agent"] == job.agent) & (who["seed"] == job.seed)).sum()
        rows += len(batch)
    if not own == rows == games:
        raise StorageError(f"{path} does not hold the games of {job.agent}, seed {job.seed}")


def read_games(folder: RunFolder, job: Job, games: int) -> pd.DataFrame:
    require_games(folder, job, games)
    return read_parquet(folder.games_file(job), ()) if games else pd.DataFrame()
