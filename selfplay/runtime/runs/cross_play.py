"""The games that a run's agents have played among themselves, and what follows from them."""

import json
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from selfplay.evaluation.elo import fit_elo
from selfplay.runtime.runs.parquet import read_parquet, write_parquet
from selfplay.runtime.storage.files import digest, read_bytes, remove
from selfplay.runtime.storage.run_folder import RunFolder

# Each row has `a` alone among copies of `b`, averaged over the seats.
MEETING_COLUMNS = {
    "a": "str",
    "a_seed": "int64",
    "a_games": "int64",
    "b": "str",
    "b_seed": "int64",
    "b_games": "int64",
    "own_past": "bool",  # among one job's earlier agents, and not across the field
    "games": "int64",
    "exact": "bool",
    "mean_return": "float64",
    "lead": "float64",
    "lead_variance": "float64",
    "unseen": "float64",
}
RATING_COLUMNS = {"agent": "str", "seed": "int64", "games": "int64", "elo": "float64"}
ANCHOR = ("random", 0, 0)  # no agent can have this name


class Field(NamedTuple):
    """Each part is stored under its name."""

    meetings: pd.DataFrame
    ratings: pd.DataFrame

    @classmethod
    def empty(cls) -> "Field":
        return cls(_NO_MEETINGS.copy(), _NO_RATINGS.copy())

    @property
    def across(self) -> pd.DataFrame:
        """The meetings of finished agents."""
        return self.meetings[~self.meetings["own_past"]]

    @property
    def curves(self) -> pd.DataFrame:
        """The ratings of the jobs whose earlier agents played too."""
        rated = self.meetings.loc[self.meetings["own_past"], ["a", "a_seed"]].drop_duplicates()
        return self.ratings.merge(rated.set_axis(["agent", "seed"], axis=1))

    def onto(self, final: pd.DataFrame) -> pd.DataFrame:
        """With `cross_play`, in which every agent counts equally, however often it was met."""
        if self.meetings.empty:
            return final.assign(cross_play=np.nan)
        by_opponent = self.across.groupby(["a", "a_seed", "b"])["mean_return"].mean()
        means = by_opponent.groupby(["a", "a_seed"]).mean().to_dict()
        jobs = zip(final["agent"], final["seed"], strict=True)
        return final.assign(cross_play=np.array([means.get(job, np.nan) for job in jobs], float))


def table_of(rows: list[tuple[Any, ...]], columns: dict[str, str]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=list(columns)).astype(columns)


_NO_MEETINGS, _NO_RATINGS = table_of([], MEETING_COLUMNS), table_of([], RATING_COLUMNS)


def rate(meetings: pd.DataFrame, stake: float) -> pd.DataFrame:
    """Elo above random. The finished agents' meetings put all the jobs on one scale.

    A score is a share of the usual `stake`: where a win pays 1, wins plus half the draws.
    """
    places: dict[tuple[Any, ...], int] = {ANCHOR: 0}
    first, second = (
        np.array([places.setdefault(who, len(places)) for who in _sides(meetings, side)])
        for side in "ab"
    )
    scores = np.clip(0.5 + meetings["lead"].to_numpy() / (2 * stake), 0, 1)
    elo = fit_elo(first, second, scores, meetings["games"].to_numpy(float))
    rows = [(*who, round(elo[place] - elo[0], 1)) for who, place in places.items() if place]
    return table_of(sorted(rows), RATING_COLUMNS)


def _sides(meetings: pd.DataFrame, side: str) -> Any:
    return meetings[[side, f"{side}_seed", f"{side}_games"]].itertuples(index=False, name=None)


def fingerprint(manifest: dict[str, Any], final: pd.DataFrame) -> str:
    """It changes with any job that is added, trained further or trained again."""
    jobs = final[["agent", "seed", "games"]].to_numpy().tolist()
    facts = [jobs, manifest["jobs"], manifest["agent_files"], manifest["league"].get("cross_play")]
    return digest(json.dumps(facts, sort_keys=True).encode())


def read_field(folder: RunFolder, manifest: dict[str, Any], final: pd.DataFrame) -> Field:
    """Empty unless it is whole, and of the run as it now stands. A resume plays it again."""
    recorded = manifest.get("field")
    if not recorded or not isinstance(recorded, dict):
        return Field.empty()
    paths = {name: folder.table_file(name) for name in Field._fields}
    is_current = recorded.get("of") == fingerprint(manifest, final) and all(
        path.is_file() and digest(read_bytes(path)) == recorded.get(name)
        for name, path in paths.items()
    )
    if not is_current:
        return Field.empty()
    return Field(
        read_parquet(paths["meetings"], MEETING_COLUMNS),
        read_parquet(paths["ratings"], RATING_COLUMNS),
    )


def write_field(
    folder: RunFolder, field: Field, manifest: dict[str, Any], final: pd.DataFrame
) -> dict[str, str]:
    """Returns what the manifest must record of it."""
    paths = {name: folder.table_file(name) for name in Field._fields}
    if field.meetings.empty:
        for path in paths.values():
            remove(path)
        return {}
    for path, table in zip(paths.values(), field, strict=True):
        write_parquet(path, table)
    write_parquet(folder.table_file("final"), field.onto(final))
    digests = {name: digest(read_bytes(path)) for name, path in paths.items()}
    return {"of": fingerprint(manifest, final), **digests}
