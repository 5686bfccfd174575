"""Results as a notebook shows them."""

import html

import pandas as pd

_MOST_ROWS = 60


def as_html(table: pd.DataFrame, *sentences: str) -> str:
    """Names stay text. Columns that hold nothing are left out."""
    shown = table.dropna(axis="columns", how="all").to_html(index=False, max_rows=_MOST_ROWS)
    return shown + "".join(f"<p>{html.escape(sentence)}</p>" for sentence in sentences)
