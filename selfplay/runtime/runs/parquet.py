"""Parquet files, read and written a batch of rows at a time."""

import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from selfplay.errors import StorageError
from selfplay.runtime.storage.files import atomic_file, read_bytes, storage_errors

BATCH_ROWS = 2**15


@contextmanager
def _damage_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, ValueError):
        raise StorageError(f"{path} is cut short or damaged") from None


def require_columns(path: Path, found: Iterable[str], wanted: Iterable[str]) -> None:
    if lacking := set(wanted).difference(found):
        raise StorageError(f"{path} is not this log of a selfplay run: it has no {min(lacking)}")


def read_parquet(path: Path, columns: Iterable[str]) -> pd.DataFrame:
    content = read_bytes(path)
    with _damage_errors(path):
        table = pd.read_parquet(io.BytesIO(content))
    require_columns(path, table.columns, columns)
    return table


def read_batches(
    path: Path, content: bytes | None = None, columns: list[str] | None = None
) -> Iterator[pa.Table]:
    """At least one, of all columns by default. `content` stands for the file, if it is given."""
    with storage_errors("read", path):
        source = path.open("rb") if content is None else io.BytesIO(content)
    with source, _damage_errors(path):
        file = pq.ParquetFile(source, pre_buffer=False)
        require_columns(path, file.schema_arrow.names, columns or ())
        if not file.metadata.num_rows:
            yield file.read(columns)
        for batch in file.iter_batches(BATCH_ROWS, columns=columns, use_threads=False):
            yield pa.Table.from_batches([batch])


def to_arrow(table: pd.DataFrame) -> pa.Table:
    return pa.Table.from_pandas(table, preserve_index=False, nthreads=1)


def write_batches(path: Path, batches: Iterable[pa.Table]) -> None:
    """There is at least one, and the first gives the columns their types."""
    batches = iter(batches)
    first = next(batches)
    with atomic_file(path) as file, pq.ParquetWriter(file, first.schema) as writer:
        writer.write_table(first)
        for batch in batches:
            writer.write_table(batch.cast(first.schema))


def write_parquet(path: Path, table: pd.DataFrame) -> None:
    write_batches(path, [to_arrow(table)])
