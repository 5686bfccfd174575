"""What the reproductions share: their options, a throwaway run, and how figures are printed."""

import argparse
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

import selfplay


def command_line(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--seeds", type=int, default=30, help="how many (default: 30)")
    return parser


@contextmanager
def trained(league: dict[str, Any], jobs: int | None = 1) -> Iterator[selfplay.Run]:
    with tempfile.TemporaryDirectory() as folder:
        yield selfplay.run_league(league, Path(folder, "run"), jobs, progress=False, report=False)


def spread(shares: pd.Series, decimals: int = 1) -> str:
    """The mean over seeds, their standard deviation and their range, as percentages."""
    mean, sd, low, high = 100 * shares.agg(["mean", "std", "min", "max"])
    return f"{mean:.{decimals}f}% (sd {sd:.{decimals}f}, {low:.{decimals}f} to {high:.{decimals}f})"


def count(holds: pd.Series) -> str:
    return f"{holds.sum()} of {len(holds)} seeds"


def show(title: str, rows: list[dict[str, str]]) -> None:
    table = pd.DataFrame(rows).fillna("")
    lines = [list(table.columns), *table.to_numpy().tolist()]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    print(title, end="\n\n")
    for line in lines:
        print("   ".join(map(str.ljust, line, widths)).rstrip())
