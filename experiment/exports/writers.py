"""CSV, Parquet and Excel files that take a table's rows a few at a time."""

import csv
import math
import re
import tempfile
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
from openpyxl import Workbook
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

from gazeforage.experiment.records.tables.dataframes import TABLES
from gazeforage.experiment.records.tables.reading import arrow_table
from gazeforage.protocols.planning.columns import Column, Row
from gazeforage.protocols.planning.tables import RESERVED, SAMPLES

Write = Callable[[Sequence[Row]], None]
_FORMULA = re.compile(r"\s*[=+\-@\t\r]")
_NUMBER = re.compile(r" *[+-](\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)? *%? *")
_ROWS_IN_GROUP = 20_000
_WRITTEN_WITH_EXPONENT = 1e10


def as_text(value: object) -> str:
    """Return text that a spreadsheet will not run: an apostrophe goes before what looks like a formula."""
    text = str(value)
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


_AS_CELL: dict[str, Callable[[Any], Any]] = {
    "text": as_text,
    "integer": int,
    "number": float,
    "boolean": lambda value: "true" if value else "false",
}


def cells_of(columns: Sequence[Column], rows: Sequence[Row], missing: str = "") -> Iterator[tuple[Any, ...]]:
    by_column = [
        [missing if (value := row.get(name)) is None else _AS_CELL[kind](value) for row in rows]
        for name, kind, _ in columns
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


ROWS_IN_SHEET = 1_048_575
"""Excel's limit, less the heading. A longer table goes on in further sheets."""
_OUR_COLUMNS = {column for columns in (*TABLES.values(), SAMPLES) for column in columns}
_QUANTITY = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?([eE][+-][0-9]{1,2})?")
"""A number in a study's own column. Codes such as 007, 1e5 or one of 16 digits are not."""


@contextmanager
def _temporary_files_in(folder: Path) -> Iterator[None]:
    """In the system's own folder, the rows of an export that was killed would lie where nobody looks."""
    usual, tempfile.tempdir = tempfile.tempdir, str(folder)
    try:
        yield
    finally:
        tempfile.tempdir = usual


@contextmanager
def excel_writer(path: Path, columns: Sequence[Column]) -> Iterator[Write]:
    """Cells are typed. In a CSV, Excel guesses the encoding and decimal mark, and turns 007 into 7."""
    book = Workbook(write_only=True)
    rows_in_sheet = 0

    def add_sheet() -> Any:
        number = len(book.worksheets) + 1
        sheet = book.create_sheet(path.stem if number == 1 else f"{path.stem} {number}")
        sheet.freeze_panes = "A2"
        with _temporary_files_in(path.parent):  # its first row opens the file that the sheet grows in
            sheet.append([_text(sheet, column.name) for column in columns])
        return sheet

    sheet = add_sheet()

    def write(rows: Sequence[Row]) -> None:
        nonlocal sheet, rows_in_sheet
        for row in rows:
            if rows_in_sheet == ROWS_IN_SHEET:
                sheet = add_sheet()
                rows_in_sheet = 0
            sheet.append([_cell(sheet, column, row.get(column.name)) for column in columns])
            rows_in_sheet += 1

    try:
        yield write
    finally:
        book.save(path)  # this also removes the library's temporary files


@contextmanager
def bulk_excel_writer(path: Path, columns: Sequence[Column]) -> Iterator[Callable[[Any], None]]:
    """Take Arrow tables."""
    with excel_writer(path, columns) as write:
        yield lambda table: write(table.to_pylist())


def _cell(sheet: Any, column: Column, value: Any) -> Any:
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        return None
    if column.kind != "text":
        return value
    is_ours = column in _OUR_COLUMNS or column.name in RESERVED["trials"]
    if not is_ours and _QUANTITY.fullmatch(str(value)):
        return float(value)
    return _text(sheet, str(value))


def _text(sheet: Any, text: str) -> Any:
    cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\ufffd", text))
    cell.data_type = "s"  # even if it looks like a formula
    return cell
