"""A table as an Excel workbook, whose cells are typed.

Excel guesses a CSV's encoding, delimiter and decimal mark from the computer's region, and turns 007 into 7.
No one CSV escapes all of that.
"""

import math
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from openpyxl import Workbook
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

from gazeforage.experiment.exports.writers import Write
from gazeforage.experiment.records.tables.frames import TABLES
from gazeforage.protocols.planning.columns import Column, Row
from gazeforage.protocols.planning.tables import SAMPLES

ROWS_IN_SHEET = 1_048_575
"""Excel's limit, less the heading. A longer table goes on in further sheets."""
_OUR_NAMES = {column.name for columns in (*TABLES.values(), SAMPLES) for column in columns}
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
    if column.name not in _OUR_NAMES and _QUANTITY.fullmatch(str(value)):
        return float(value)
    return _text(sheet, str(value))


def _text(sheet: Any, text: str) -> Any:
    cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\ufffd", text))
    cell.data_type = "s"  # even if it looks like a formula
    return cell
