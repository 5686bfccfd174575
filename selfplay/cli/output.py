"""Prints tables. A user's text stays text in each format."""

import sys
from typing import TYPE_CHECKING, Any

from selfplay.cli.arguments import TableFormat
from selfplay.terminal import note, printable

if TYPE_CHECKING:
    import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def _inert(value: Any) -> Any:
    """A spreadsheet runs a cell that starts like a formula, unless a quote comes first."""
    if not isinstance(value, str):
        return value
    return "'" + printable(value) if value.startswith(_FORMULA_STARTS) else printable(value)


def _shown(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return "-" if value != value else f"{value:z.4f}"
    return printable(str(value))


def print_table(table: "pd.DataFrame", form: TableFormat) -> None:
    if form is TableFormat.csv:
        table.map(_inert).rename(columns=_inert).to_csv(
            sys.stdout, index=False, lineterminator="\n"
        )
    elif form is TableFormat.json:
        print(table.to_json(orient="records", double_precision=15))
    else:
        _print_aligned(table)


def beside_intervals(table: "pd.DataFrame", figures: list[str]) -> "pd.DataFrame":
    """Those of the figures that the table has, each as text with its 95% interval beside it."""
    shown = table[[]].copy()
    for figure in table.filter(figures).dropna(axis=1, how="all"):
        rows = table[[figure, f"{figure}_low", f"{figure}_high"]].itertuples(index=False)
        shown[figure] = [
            f"{value:z.4f}" + (f" ({low:z.3f} to {high:z.3f})" if low < high else "")
            for value, low, high in rows
        ]
    return shown.assign(cut_short=table["cut_short"]) if table["cut_short"].any() else shown


def elo_beside_interval(table: "pd.DataFrame") -> "pd.DataFrame":
    """In whole points, with the 95% intervals if there are any."""
    shown = table.filter(["elo"]).round().astype(int)
    if "low" in table and (table["high"] > table["low"]).any():
        bounds = table["low"].map("{:z.0f}".format) + table["high"].map(" to {:z.0f}".format)
        shown["95% interval"] = bounds.where(table["low"].notna(), "")
    return shown


def _print_aligned(table: "pd.DataFrame") -> None:
    from pandas.api.types import is_numeric_dtype
    from rich.cells import cell_len

    columns = []
    for name, values in table.items():
        cells = [_shown(value) for value in (str(name), *values.tolist())]
        width = max(map(cell_len, cells))
        gaps = (" " * (width - cell_len(cell)) for cell in cells)
        right = is_numeric_dtype(values)
        columns.append([g + c if right else c + g for g, c in zip(gaps, cells, strict=True)])
    for row in zip(*columns, strict=True):
        print("  ".join(row).rstrip())


def print_text(text: str, form: TableFormat = TableFormat.table) -> None:
    """Prose that goes with a table. Beside CSV or JSON it goes to standard error."""
    if form is TableFormat.table:
        print(printable(text))
    else:
        note(text)
