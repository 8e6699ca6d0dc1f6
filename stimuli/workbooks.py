"""The cells of an xlsx workbook, as a spreadsheet shows them."""

import datetime
import io
import logging
import re
import warnings
import zipfile
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from gazeforage.stimuli.errors import Faults, GazeforageError, some_of
from gazeforage.stimuli.files import read_bytes
from gazeforage.stimuli.grids import MAX_TABLE_MB, Cell, Grid, Line, trimmed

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


class _SheetGrid(Grid):
    def __init__(self, path: Path, archive: zipfile.ZipFile, sheet: Any) -> None:
        self.title = sheet.title
        self._archive = archive
        self._xml_name = sheet._worksheet_path
        sheet.reset_dimensions()
        super().__init__(path, (list(map(_shown, row)) for row in sheet.iter_rows()))

    def complete(self, header: Line, lines: Sequence[Line], names: Sequence[str]) -> None:
        from openpyxl.utils import coordinate_to_tuple

        with _damage_named(self.path):
            merged_ranges, hidden_rows, unworked_cells = self._layout()
        faults = Faults()
        for cell in unworked_cells:
            number, column = coordinate_to_tuple(cell)
            if number > header.number and column <= len(names) and names[column - 1]:
                faults.add(
                    f'{self.path}, row {number}, column "{names[column - 1]}": the formula in {cell} has '
                    "no stored result. Recalculate and save the file in a spreadsheet, or type the value."
                )
        faults.raise_any()
        for cells in merged_ranges:
            _fill_merged(cells, lines, names)
        hidden = [line.number for line in lines if line.number in hidden_rows]
        if hidden:
            logging.getLogger(__name__).warning(
                "%s, row %s: hidden or filtered out, but used all the same. To leave a row out, delete it.",
                self.path,
                some_of(hidden),
            )

    def _layout(self) -> tuple[list[str], set[int], list[str]]:
        """Return merged ranges, hidden rows and formulas with no result. openpyxl's quick mode omits them."""
        merged_ranges = []
        hidden_rows = set()
        unworked_cells = []
        # A program that writes formulas but cannot work them out asks for this, and may store 0 meanwhile.
        never_calculated = "xl/workbook.xml" in self._archive.namelist() and (
            b'fullCalcOnLoad="1"' in self._archive.read("xl/workbook.xml")
        )
        no_result = ("", "0") if never_calculated else ("",)
        with self._archive.open(self._xml_name) as xml:
            for _, element in ElementTree.iterparse(xml):
                tag = element.tag.rpartition("}")[2]
                if tag == "mergeCell":
                    merged_ranges.append(element.attrib["ref"])
                elif tag == "c" and element.find("{*}f") is not None and element.get("r"):
                    result = element.findtext("{*}v")
                    is_empty_text = result == "" and element.get("t") == "str"
                    if (result or "") in no_result and not is_empty_text:
                        unworked_cells.append(element.attrib["r"])
                elif tag == "row":
                    if element.get("hidden") in ("1", "true"):
                        hidden_rows.add(int(element.get("r", 0)))
                    element.clear()
        return merged_ranges, hidden_rows, unworked_cells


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
