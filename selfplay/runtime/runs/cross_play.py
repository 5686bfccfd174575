"""The games that a run's agents have played among themselves, as they are stored."""

import json
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from selfplay.evaluation.meetings import EVERY_SIDE, RANDOM, rate, score_of_lead
from selfplay.runtime.runs.parquet import read_parquet, write_parquet
from selfplay.runtime.storage.files import digest, read_bytes, remove
from selfplay.runtime.storage.run_folder import RunFolder

_OF_EVERY_FORMAT = {
    **{"a": "str", "a_seed": "int64", "a_games": "int64"},
    **{"b": "str", "b_seed": "int64", "b_games": "int64"},
    "own_past": "bool",  # whether it is among snapshots, and not across the finished ones
    "games": "int64",
    "exact": "bool",
    **dict.fromkeys(["mean_return", "lead", "lead_variance", "unseen"], "float64"),
}
MEETING_COLUMNS = _OF_EVERY_FORMAT | {
    "side": "str",
    **dict.fromkeys(
        ["win", "draw", "loss", "cut_short", "score", "mean_return_variance"], "float64"
    ),
}
RATING_COLUMNS = {
    "agent": "str",
    "seed": "int64",
    "games": "int64",
    "elo": "float64",
    "side": "str",
}


def _typed(table: pd.DataFrame, columns: dict[str, str]) -> pd.DataFrame:
    """With exactly these columns. A run that has no `side` was played on every side."""
    table = table.reindex(columns=list(columns))
    return table.assign(side=table["side"].astype(object).fillna(EVERY_SIDE)).astype(columns)


class CrossPlay(NamedTuple):
    """Each part is stored under its name."""

    meetings: pd.DataFrame
    ratings: pd.DataFrame

    @classmethod
    def empty(cls) -> Self:
        return cls(_NO_MEETINGS.copy(), _NO_RATINGS.copy())

    @classmethod
    def rated(cls, meetings: pd.DataFrame, stake: float) -> Self:
        """With Elo above random. The finished agents' meetings put all the jobs on one scale."""
        meetings, rows = _typed(meetings, MEETING_COLUMNS), []
        for side, own in meetings.groupby("side"):
            if own["own_past"].any():
                elo = rate(
                    own.assign(score=_scores(own, stake), weight=own["games"]), RANDOM
                ).players
                rows += [(*who, round(elo[who], 1), side) for who in sorted(elo) if who != RANDOM]
        return cls(meetings, _typed(pd.DataFrame(rows, columns=[*RATING_COLUMNS]), RATING_COLUMNS))

    @property
    def across(self) -> pd.DataFrame:
        """The meetings of finished agents."""
        return self.meetings[~self.meetings["own_past"]]

    @property
    def curves(self) -> pd.DataFrame:
        """The ratings of the jobs whose snapshots played too."""
        rated = self.meetings.loc[self.meetings["own_past"], ["a", "a_seed"]].drop_duplicates()
        return self.ratings.merge(rated.set_axis(["agent", "seed"], axis=1))

    def on_side(self, side: str) -> Self:
        return type(self)(*(table[table["side"] == side] for table in self))

    def onto(self, final: pd.DataFrame) -> pd.DataFrame:
        """With `cross_play`, in which every opponent counts equally, however often it was met."""
        if self.meetings.empty:
            return final.assign(cross_play=np.nan)
        by_opponent = self.across.groupby(["a", "a_seed", "side", "b"])["mean_return"].mean()
        by_side = by_opponent.groupby(["a", "a_seed", "side"]).mean()
        means = by_side.groupby(["a", "a_seed"]).mean().to_dict()
        jobs = zip(final["agent"], final["seed"], strict=True)
        return final.assign(cross_play=np.array([means.get(job, np.nan) for job in jobs], float))


_NO_MEETINGS = _typed(pd.DataFrame(), MEETING_COLUMNS)
_NO_RATINGS = _typed(pd.DataFrame(), RATING_COLUMNS)


def _scores(meetings: pd.DataFrame, stake: float) -> pd.Series:
    """Returns as scores from 0 to 1.

    One side may earn more whatever it does, so its scale stretches to hold all of its returns.
    """
    if meetings["side"].iloc[0] == EVERY_SIDE:
        return score_of_lead(meetings["lead"], stake).clip(0, 1)
    returns = meetings["mean_return"]
    least, most = min(-stake, returns.min()), max(stake, returns.max())
    return (returns - least) / (most - least)


def restarting(manifest: dict[str, Any]) -> set[str]:
    """The exploiters of a league. They start afresh, so their snapshots need not improve."""
    return {name for name, agent in manifest["league"]["agents"].items() if agent.get("restart")}


def fingerprint(manifest: dict[str, Any], final: pd.DataFrame) -> str:
    """It changes with any job that is added, trained further or trained again."""
    jobs = final[["agent", "seed", "games"]].to_numpy().tolist()
    facts = [jobs, manifest["jobs"], manifest["agent_files"], manifest["league"].get("cross_play")]
    return digest(json.dumps(facts, sort_keys=True).encode())


def read_cross_play(folder: RunFolder, manifest: dict[str, Any], final: pd.DataFrame) -> CrossPlay:
    """Empty unless it is whole, and of the run as it now stands. A resume plays it again."""
    recorded = manifest.get("field")
    if not recorded or not isinstance(recorded, dict):
        return CrossPlay.empty()
    paths = {name: folder.table_file(name) for name in CrossPlay._fields}
    is_current = recorded.get("of") == fingerprint(manifest, final) and all(
        path.is_file() and digest(read_bytes(path)) == recorded.get(name)
        for name, path in paths.items()
    )
    if not is_current:
        return CrossPlay.empty()
    return CrossPlay(
        _typed(read_parquet(paths["meetings"], _OF_EVERY_FORMAT), MEETING_COLUMNS),
        _typed(read_parquet(paths["ratings"], ["agent", "seed", "games", "elo"]), RATING_COLUMNS),
    )


def write_cross_play(
    folder: RunFolder, played: CrossPlay, manifest: dict[str, Any], final: pd.DataFrame
) -> dict[str, str]:
    """Returns what the manifest must record of it."""
    paths = {name: folder.table_file(name) for name in CrossPlay._fields}
    if played.meetings.empty:
        for path in paths.values():
            remove(path)
        return {}
    for path, table in zip(paths.values(), played, strict=True):
        write_parquet(path, table)
    write_parquet(folder.table_file("final"), played.onto(final))
    digests = {name: digest(read_bytes(path)) for name, path in paths.items()}
    return {"of": fingerprint(manifest, final), **digests}
