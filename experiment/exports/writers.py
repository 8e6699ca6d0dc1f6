"""Files that take a table's rows a few at a time."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from gazeforage.experiment.records.tables.reading import arrow_table
from gazeforage.protocols.planning.columns import Column, Row

Write = Callable[[Sequence[Row]], None]
_FORMULA = re.compile(r"\s*[=+\-@\t\r]")
_NUMBER = re.compile(r" *[+-](\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)? *%? *")
_ROWS_IN_GROUP = 20_000
_WRITTEN_WITH_EXPONENT = 1e10


def as_text(value: object) -> str:
    """Return text that a spreadsheet will not run: an apostrophe goes before what looks like a formula."""
    text = str(value)
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


_CELL: dict[str, Callable[[Any], Any]] = {
    "text": as_text,
    "integer": int,
    "number": float,
    "boolean": lambda value: "true" if value else "false",
}


def cells_of(columns: Sequence[Column], rows: Sequence[Row], missing: str = "") -> Iterator[tuple[Any, ...]]:
    by_column = [
        [missing if (value := row.get(name)) is None else _CELL[kind](value) for row in rows]
        for name, kind, *_ in columns
    ]
    return zip(*by_column, strict=True)


@contextmanager
def csv_writer(path: Path, columns: Sequence[Column]) -> Iterator[Write]:
    with path.open("w", encoding="utf-8", newline="") as file:
        # The writer quotes a cell for the line ends that it writes itself, so it is given both kinds.
        lines = SimpleNamespace(write=lambda line: file.write(line.removesuffix("\r\n") + "\n"))
        writer = csv.writer(lines, lineterminator="\r\n")
        writer.writerow(as_text(column.name) for column in columns)
        yield lambda rows: writer.writerows(cells_of(columns, rows))


def _with_decimal_points(table: Any) -> Any:
    """Arrow writes 900.0 as 900, and a reader would then take a column of such numbers for integers."""

    def written(column: Any) -> Any:
        if not pa.types.is_floating(column.type):
            return column
        is_bare = pc.and_(pc.equal(pc.floor(column), column), pc.less(pc.abs(column), _WRITTEN_WITH_EXPONENT))
        if not pc.any(is_bare).as_py():
            return column
        if pc.all(is_bare).as_py():  # as times and pupil sizes mostly are, and integers are written faster
            return pc.binary_join_element_wise(column.cast(pa.int64()).cast(pa.string()), ".0", "")
        return pc.binary_join_element_wise(column.cast(pa.string()), pc.if_else(is_bare, ".0", ""), "")

    return pa.table([written(column) for column in table.columns], names=table.column_names)


@contextmanager
def bulk_csv_writer(path: Path, columns: Sequence[Column]) -> Iterator[Callable[[Any], None]]:
    """Take Arrow tables of numbers and plain words, such as gaze samples."""
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none", batch_size=_ROWS_IN_GROUP)
    with path.open("wb") as file, ThreadPoolExecutor(1) as thread:
        pending: Future[Any] = thread.submit(file.write, ",".join(c.name for c in columns).encode() + b"\n")

        def write(table: Any) -> None:
            """One table is written while the caller reads the next."""
            nonlocal pending
            pending.result()
            pending = thread.submit(lambda: pyarrow.csv.write_csv(_with_decimal_points(table), file, options))

        yield write
        pending.result()


@contextmanager
def bulk_parquet_writer(path: Path, columns: Sequence[Column]) -> Iterator[Callable[[Any], None]]:
    with pq.ParquetWriter(path, arrow_table(columns, []).schema) as writer:
        yield writer.write_table


@contextmanager
def parquet_writer(path: Path, columns: Sequence[Column]) -> Iterator[Write]:
    pending = [arrow_table(columns, [])]

    def write(rows: Sequence[Row]) -> None:
        if sum(map(len, pending)) >= _ROWS_IN_GROUP:
            writer.write_table(pa.concat_tables(pending))
            pending.clear()
        pending.append(arrow_table(columns, rows))

    with pq.ParquetWriter(path, pending[0].schema) as writer:
        yield write
        writer.write_table(pa.concat_tables(pending))
