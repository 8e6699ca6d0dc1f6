"""A table's cells before its header is known, and those of a CSV file."""

import csv
import io
import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from gazeforage.stimuli.errors import Faults, GazeforageError, some_of
from gazeforage.stimuli.files import composed, read_text

MAX_TABLE_MB = 20
MAX_ROWS = 20_000
HEADER_WITHIN = 50
_MAX_TEXT_LINES = 2**20

Cell = str | float


@dataclass
class Line:
    """A row that is not empty, numbered as a spreadsheet shows it."""

    number: int
    cells: list[Cell]
    merged: list[int] = field(default_factory=list)
    """Which cells were filled from a merged one."""


class Grid:
    """One way to read a file: a CSV with one delimiter, or one sheet of a workbook."""

    delimiter = ""
    title = ""

    def __init__(self, path: Path, rows: Iterable[list[Cell]]) -> None:
        self.path = path
        lines = (Line(number, cells) for number, cells in enumerate(rows, start=1))
        filled = (line for line in lines if line.cells.count("") < len(line.cells))
        self.lines = list(islice(filled, MAX_ROWS + HEADER_WITHIN + 1))

    def complete(self, header: Line, lines: Sequence[Line], names: Sequence[str]) -> None:
        """Fill in, refuse or warn of whatever makes the lines differ from what their author saw."""
        raise NotImplementedError


def trimmed(text: str) -> str:
    return text and composed(text).strip().strip("\0\x1a\ufeff\u200b")


def csv_grids(path: Path) -> list[Grid]:
    text = read_text(path, max_mb=MAX_TABLE_MB)
    text_lines = io.StringIO(text, newline=None).readlines()
    while text_lines and not text_lines[-1].strip(",; \t\n"):  # a spreadsheet may save all its empty rows
        text_lines.pop()
    if len(text_lines) > _MAX_TEXT_LINES:
        raise GazeforageError(f"{path} must have from 1 to {MAX_ROWS} rows under its header.")
    return [_CsvGrid(path, text_lines, delimiter) for delimiter in ",;\t"]


class _CsvGrid(Grid):
    def __init__(self, path: Path, text_lines: list[str], delimiter: str) -> None:
        self.delimiter = delimiter
        self._text_lines = text_lines
        self._long_rows: dict[int, list[str]] = {}
        """The lines of text in each row that takes up several."""
        super().__init__(path, self._rows())

    def _rows(self) -> Iterator[list[Cell]]:
        reader = csv.reader(self._text_lines, delimiter=self.delimiter, skipinitialspace=True)
        number = 1
        start = 0
        try:
            for cells in reader:
                if reader.line_num > start + 1:
                    self._long_rows[number] = self._text_lines[start : reader.line_num]
                yield list(map(trimmed, cells))
                number += 1
                start = reader.line_num
        except csv.Error as error:
            raise GazeforageError(
                f"{self.path}, row {number} cannot be read as CSV: {error}. Is a quote left open?"
            ) from None

    def complete(self, header: Line, lines: Sequence[Line], names: Sequence[str]) -> None:
        faults = Faults()
        width = len(header.cells)
        for line in (header, *lines):
            where = f"{self.path}, row {line.number}"
            if self._swallows_rows(line, n_columns=sum(map(bool, names))):
                faults.add(
                    f'{where}: a cell opens with a quote (") that is not closed, and takes in the rows '
                    "below it. Close the quote, or take it away."
                )
            if any(line.cells[width:]):
                faults.add(f"{where} has more cells than the header. Is there a stray {self.delimiter!r}?")
        faults.raise_any()
        longer = [line.number for line in lines if len(line.cells) > width]
        if self.delimiter == "," and 0 < len(longer) < len(lines):
            logging.getLogger(__name__).warning(
                "%s, row %s: there are more commas than in the header. If one is a decimal comma or part of "
                "a text, the cells after it are in the wrong columns.",
                self.path,
                some_of(longer),
            )

    def _swallows_rows(self, line: Line, n_columns: int) -> bool:
        """Tell a quote that was left open from a quoted note of several lines."""
        first, *later = self._long_rows.get(line.number, [""])
        if not "".join(later).strip():
            return False
        unpadded = [re.sub(r'" +', '"', text) for text in (first, *later)]
        try:
            list(csv.reader(unpadded, delimiter=self.delimiter, skipinitialspace=True, strict=True))
        except csv.Error:
            return True
        # A later stray quote, as in 12", may have closed it. Then the cell holds what looks like a row.
        for cell in line.cells:
            for text in str(cell).splitlines()[1:]:
                parts = text.split(self.delimiter)
                if len(parts) >= n_columns and any(part.isdigit() for part in parts):
                    return True
        return False
