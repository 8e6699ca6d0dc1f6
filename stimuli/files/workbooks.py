"""The cells of an xlsx workbook, as a spreadsheet shows them."""

import datetime
import io
import re
import warnings
import zipfile
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

from gazeforage.stimuli.errors import Faults, GazeforageError, some_of
from gazeforage.stimuli.files.grids import MAX_TABLE_MB, Cell, Columns, Grid, Line, trimmed
from gazeforage.stimuli.files.paths import read_bytes

_MAX_UNPACKED_MB = 200


def xlsx_grids(path: Path) -> list[Grid]:
    import openpyxl

    data = io.BytesIO(read_bytes(path, max_mb=MAX_TABLE_MB))
    with _damage_named(path):
        archive = zipfile.ZipFile(data)
        if sum(entry.file_size for entry in archive.infolist()) > _MAX_UNPACKED_MB * 1e6:
            raise GazeforageError(f"{path} unpacks to more than the limit of {_MAX_UNPACKED_MB} MB.")
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which we do not read
            book = openpyxl.load_workbook(data, read_only=True, data_only=True)
            return [_SheetGrid(path, archive, sheet) for sheet in book.worksheets]


@contextmanager
def _damage_named(path: Path) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, LookupError, OSError, SyntaxError, TypeError, ValueError):
        raise GazeforageError(f"{path} is damaged, protected or not an xlsx file. Save it again.") from None


def _shown(cell: Any) -> Cell:
    value = cell.value
    if value is None:
        return ""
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


class _Layout(NamedTuple):
    """What openpyxl's quick mode omits."""

    merged_ranges: list[str]
    hidden_rows: set[int]
    hidden_columns: list[range]
    unworked_cells: list[str]
    """Formulas with no result."""


def _is_hidden(element: ElementTree.Element, size: str) -> bool:
    return element.get("hidden") in ("1", "true") or float(element.get(size, 1)) == 0


class _SheetGrid(Grid):
    def __init__(self, path: Path, archive: zipfile.ZipFile, sheet: Any) -> None:
        self.title = sheet.title
        self._is_hidden = sheet.sheet_state != "visible"
        self._archive = archive
        self._xml_name = sheet._worksheet_path
        sheet.reset_dimensions()
        super().__init__(path, (list(map(_shown, row)) for row in sheet.iter_rows()))

    def complete(self, columns: Columns, lines: Sequence[Line]) -> None:
        from openpyxl.utils import coordinate_to_tuple

        with _damage_named(self.path):
            layout = self._layout()
        names = columns.names
        faults = Faults()
        for cell in layout.unworked_cells:
            number, column = coordinate_to_tuple(cell)
            if number > columns.header.number and column <= len(names) and names[column - 1]:
                faults.add(
                    f'{self.path}, row {number}, column "{names[column - 1]}": the formula in {cell} has '
                    "no stored result. Recalculate and save the file in a spreadsheet, or type the value."
                )
        faults.messages += self._hidden_parts(layout, columns, lines)
        faults.raise_any()
        for cells in layout.merged_ranges:
            _fill_merged(cells, lines, names)

    def _hidden_parts(self, layout: _Layout, columns: Columns, lines: Sequence[Line]) -> Iterator[str]:
        """Yield a message on each, since the file cannot say whether it is meant to count."""
        remedy = "Show what is to be used, and delete what is not."
        if self._is_hidden:
            yield f'{self.path}: the table is in the hidden sheet "{self.title}". {remedy}'
        if rows := [line.number for line in lines if line.number in layout.hidden_rows]:
            yield f"{self.path}, row {some_of(rows, Faults.SHOWN)}: hidden or filtered out. {remedy}"
        for index, name in enumerate(columns.names):
            is_hidden = any(index + 1 in numbers for numbers in layout.hidden_columns)
            is_filled = any(line.cells[index : index + 1] not in ([], [""]) for line in lines)
            if name in columns.optional and is_hidden and is_filled:
                yield f'{self.path}: the column "{name}" is hidden. {remedy}'

    def _layout(self) -> _Layout:
        layout = _Layout([], set(), [], [])
        row_number = 0
        # A program that writes formulas but cannot work them out asks for this, and may store 0 meanwhile.
        never_calculated = "xl/workbook.xml" in self._archive.namelist() and (
            b'fullCalcOnLoad="1"' in self._archive.read("xl/workbook.xml")
        )
        no_result = ("", "0") if never_calculated else ("",)
        with self._archive.open(self._xml_name) as xml:
            for _, element in ElementTree.iterparse(xml):
                tag = element.tag.rpartition("}")[2]
                if tag == "mergeCell":
                    layout.merged_ranges.append(element.attrib["ref"])
                elif tag == "c" and element.find("{*}f") is not None and element.get("r"):
                    result = element.findtext("{*}v")
                    is_empty_text = result == "" and element.get("t") == "str"
                    if (result or "") in no_result and not is_empty_text:
                        layout.unworked_cells.append(element.attrib["r"])
                elif tag == "col" and _is_hidden(element, "width"):
                    layout.hidden_columns.append(
                        range(int(element.attrib["min"]), int(element.attrib["max"]) + 1)
                    )
                elif tag == "row":
                    row_number = int(element.get("r", row_number + 1))
                    if _is_hidden(element, "ht"):
                        layout.hidden_rows.add(row_number)
                    element.clear()
        return layout


def _fill_merged(cells: str, lines: Sequence[Line], names: Sequence[str]) -> None:
    """Give a merged cell's value, which is stored at its top left, to every cell that it covers."""
    from openpyxl.worksheet.cell_range import CellRange

    merged = CellRange(cells)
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
