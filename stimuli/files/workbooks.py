"""The cells of an xlsx workbook, as a spreadsheet shows them.

openpyxl's quick mode does not say what is merged, hidden or a formula. Its full mode does, but took 14 s for
one merged column in a file of 5 kB, and 13 s to get to refusing 200,000 rows. So the sheets are read with
the parser that lies under both modes, which takes 1 s for the latter.
"""

import datetime
import io
import re
import warnings
import zipfile
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.utils import get_column_letter
from openpyxl.worksheet._reader import FORMULA_TAG, VALUE_TAG, WorkSheetParser

from gazeforage.stimuli.errors import Faults, GazeforageError, some_of
from gazeforage.stimuli.files.grids import MAX_TABLE_MB, Cell, CellGrid, Columns, GridLine, trimmed
from gazeforage.stimuli.files.paths import read_bytes

_MAX_UNPACKED_MB = 200
_MAX_CELLS = 20_000_000
"""Of a sheet, with the empty ones to the left of any that is filled. The largest CSV file has as many."""


def xlsx_grids(path: Path) -> list[CellGrid]:
    data = io.BytesIO(read_bytes(path, max_mb=MAX_TABLE_MB))
    with _damage_named(path):
        archive = zipfile.ZipFile(data)
        if sum(entry.file_size for entry in archive.infolist()) > _MAX_UNPACKED_MB * 1e6:
            raise GazeforageError(f"{path} unpacks to more than the limit of {_MAX_UNPACKED_MB} MB.")
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which we do not read
            book = openpyxl.load_workbook(data, read_only=True, data_only=True)
            is_calculated = not _asks_to_be_calculated(archive)
            return [_SheetGrid(path, sheet, is_calculated) for sheet in book.worksheets]


def _asks_to_be_calculated(archive: zipfile.ZipFile) -> bool:
    """A program that writes formulas but cannot work them out asks for this, and may store 0 meanwhile.

    openpyxl's own `fullCalcOnLoad` is also true of a file that does not mention it, as Excel's do not.
    """
    name = "xl/workbook.xml"
    return name in archive.namelist() and b'fullCalcOnLoad="1"' in archive.read(name)


@contextmanager
def _damage_named(path: Path) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, LookupError, OSError, SyntaxError, TypeError, ValueError):
        raise GazeforageError(f"{path} is damaged, protected or not an xlsx file. Save it again.") from None


def _shown(cell: Any) -> Cell:
    value = cell.value
    if isinstance(value, int | float) and not isinstance(value, bool):
        number_format = _number_format(cell)
        if re.fullmatch("00+", number_format) and value % 1 == 0:  # a code, such as 007
            return f"{value:0{len(number_format)}.0f}"
        return float(value)
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return trimmed(str(value))


def _number_format(cell: Any) -> str:
    try:
        return str(cell.number_format)
    except IndexError:  # some programs name a style that they do not store
        return ""


def _is_hidden(row_or_column: Mapping[str, str], size: str) -> bool:
    return row_or_column.get("hidden") in ("1", "true") or float(row_or_column.get(size, 1)) == 0


class _SheetParser(WorkSheetParser):
    """Also notes the row and column of each formula that has no result, which would pass for empty."""

    def __init__(self, sheet: Any, is_calculated: bool) -> None:
        book = sheet.parent
        super().__init__(
            sheet._get_source(),
            sheet._shared_strings,
            data_only=True,
            epoch=book.epoch,
            date_formats=book._date_formats,
            timedelta_formats=book._timedelta_formats,
        )
        self.unworked: list[tuple[int, int]] = []
        self._no_result = (None, "") if is_calculated else (None, "", "0")

    def parse_cell(self, element: Any) -> dict[str, Any]:
        cell = super().parse_cell(element)
        if element.find(FORMULA_TAG) is not None:
            result = element.findtext(VALUE_TAG)
            is_empty_text = result == "" and element.get("t") == "str"
            if result in self._no_result and not is_empty_text:
                self.unworked.append((cell["row"], cell["column"]))
        return cell


class _SheetGrid(CellGrid):
    def __init__(self, path: Path, sheet: Any, is_calculated: bool) -> None:
        self.title = sheet.title
        self._sheet = sheet
        self._parser = _SheetParser(sheet, is_calculated)
        super().__init__(path, self._read())

    def _read(self) -> Iterator[GridLine]:
        n_cells = 0
        for number, stored in self._parser.parse():
            filled = [ReadOnlyCell(self._sheet, **cell) for cell in stored if cell["value"] is not None]
            cells: list[Cell] = [""] * max((cell.column for cell in filled), default=0)
            for cell in filled:
                cells[cell.column - 1] = _shown(cell)
            n_cells += len(cells)
            if n_cells > _MAX_CELLS:
                raise GazeforageError(
                    f'{self.path}: the sheet "{self.title}" spreads over more than {_MAX_CELLS} cells. '
                    "Delete what is not part of the table."
                )
            yield GridLine(number, cells)

    def complete(self, columns: Columns, lines: Sequence[GridLine]) -> None:
        names = columns.names
        faults = Faults()
        for number, column in self._parser.unworked:
            if number > columns.header.number and column <= len(names) and names[column - 1]:
                cell = f"{get_column_letter(column)}{number}"
                faults.add(
                    f'{self.path}, row {number}, column "{names[column - 1]}": the formula in {cell} has '
                    "no stored result. Recalculate and save the file in a spreadsheet, or type the value."
                )
        with _damage_named(self.path):
            faults.messages += self._hidden_parts(columns, lines)
        faults.raise_any()
        if self._parser.merged_cells is not None:
            for merged in self._parser.merged_cells.mergeCell:
                _fill_merged(merged, lines, names)

    def _hidden_parts(self, columns: Columns, lines: Sequence[GridLine]) -> Iterator[str]:
        """Yield a message on each, since the file cannot say whether it is meant to count."""
        remedy = "Show what is to be used, and delete what is not."
        if self._sheet.sheet_state != "visible":
            yield f'{self.path}: the table is in the hidden sheet "{self.title}". {remedy}'
        styles = self._parser.row_dimensions
        rows = [line.number for line in lines if _is_hidden(styles.get(str(line.number), {}), "ht")]
        if rows:
            yield f"{self.path}, row {some_of(rows, Faults.SHOWN)}: hidden or filtered out. {remedy}"
        hidden_columns = [
            range(int(span["min"]), int(span["max"]) + 1)
            for span in self._parser.column_dimensions.values()
            if _is_hidden(span, "width")
        ]
        for index, name in enumerate(columns.names):
            is_hidden = any(index + 1 in numbers for numbers in hidden_columns)
            is_filled = any(line.cells[index : index + 1] not in ([], [""]) for line in lines)
            if name in columns.optional and is_hidden and is_filled:
                yield f'{self.path}: the column "{name}" is hidden. {remedy}'


def _fill_merged(merged: Any, lines: Sequence[GridLine], names: Sequence[str]) -> None:
    """Give a merged cell's value, which is stored at its top left, to every cell that it covers."""
    start = bisect_left(lines, merged.min_row, key=lambda line: line.number)
    end = bisect_right(lines, merged.max_row, key=lambda line: line.number)
    covered = lines[start:end]
    if not covered or covered[0].number != merged.min_row or len(covered[0].cells) < merged.min_col:
        return
    value = covered[0].cells[merged.min_col - 1]
    for line in covered:
        line.cells += [""] * (len(names) - len(line.cells))
        for index in range(merged.min_col - 1, min(merged.max_col, len(names))):
            if names[index] and line.cells[index] == "" and value != "":
                line.cells[index] = value
                line.merged.append(index)
