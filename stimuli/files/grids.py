"""A table's cells before its header is known, and those of a CSV file."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from gazeforage.stimuli.errors import Faults, GazeforageError, some_of
from gazeforage.stimuli.files.paths import composed, read_text

MAX_TABLE_MB = 20
MAX_ROWS = 20_000
HEADER_WITHIN = 50
_MAX_TEXT_LINES = 2**20

Cell = str | float


@dataclass
class GridLine:
    """A row that is not empty, numbered as a spreadsheet shows it."""

    number: int
    cells: list[Cell]
    merged: list[int] = field(default_factory=list)
    """Which cells were filled from a merged one."""
    quoted: list[int] = field(default_factory=list)
    """Which cells say NA in quotes. That is how R tells the word from an empty cell."""


class Columns(NamedTuple):
    header: GridLine
    names: Sequence[str]
    """Of each cell in the header, or empty."""
    required: Sequence[str]
    optional: Sequence[str]


class CellGrid:
    """One way to read a file: a CSV with one delimiter, or one sheet of a workbook."""

    delimiter = ""
    title = ""

    def __init__(self, path: Path, lines: Iterable[GridLine]) -> None:
        self.path = path
        filled = (line for line in lines if line.cells.count("") < len(line.cells))
        self.lines = list(islice(filled, MAX_ROWS + HEADER_WITHIN + 1))

    def complete(self, columns: Columns, lines: Sequence[GridLine]) -> None:
        """Fill in or refuse whatever makes the lines differ from what their author saw."""
        raise NotImplementedError


def trimmed(text: str) -> str:
    return text and composed(text).strip().strip("\0\x1a\ufeff\u200b")


def csv_grids(path: Path) -> list[CellGrid]:
    text = read_text(path, max_mb=MAX_TABLE_MB)
    text_lines = io.StringIO(text, newline=None).readlines()
    while text_lines and not text_lines[-1].strip(",; \t\n"):  # a spreadsheet may save all its empty rows
        text_lines.pop()
    if len(text_lines) > _MAX_TEXT_LINES:
        raise GazeforageError(f"{path} must have from 1 to {MAX_ROWS} rows under its header.")
    return [_CsvGrid(path, text_lines, delimiter) for delimiter in ",;\t"]


class _CsvGrid(CellGrid):
    def __init__(self, path: Path, text_lines: list[str], delimiter: str) -> None:
        self.delimiter = delimiter
        self._text_lines = text_lines
        self._quoting_rows: dict[int, list[str]] = {}
        """The lines of text of each row that has a quote in it."""
        super().__init__(path, self._read())

    def _read(self) -> Iterator[GridLine]:
        reader = csv.reader(self._text_lines, delimiter=self.delimiter, skipinitialspace=True)
        number = 1
        start = 0
        try:
            for cells in reader:
                if '"' in self._text_lines[start]:
                    self._quoting_rows[number] = self._text_lines[start : reader.line_num]
                yield GridLine(number, list(map(trimmed, cells)))
                number += 1
                start = reader.line_num
        except csv.Error as error:
            raise GazeforageError(
                f"{self.path}, row {number} cannot be read as CSV: {error}. Is a quote left open?"
            ) from None

    def complete(self, columns: Columns, lines: Sequence[GridLine]) -> None:
        faults = Faults()
        for line in (columns.header, *lines):
            if self._swallows_rows(line, n_columns=sum(map(bool, columns.names))):
                faults.add(
                    f'{self.path}, row {line.number}: a cell opens with a quote (") that is not closed, and '
                    "takes in the rows below it. Close the quote, or take it away."
                )
            if "NA" in line.cells:
                line.quoted = self._quoted_in(line)
        overlong = self._overlong(columns, lines)
        if overlong:
            faults.add(
                f"{self.path}, row {some_of(overlong, Faults.SHOWN)} has more cells than the header "
                f"has names, so some may be in the wrong columns. Take out the stray {self.delimiter!r}, put "
                "quotes around a cell that holds one, or name the column."
            )
        faults.raise_any()

    def _quoted_in(self, line: GridLine) -> list[int]:
        """The csv module does not say what was in quotes, so read the row again without it."""
        texts = [text.replace('"NA"', '""') for text in self._quoting_rows.get(line.number, [])]
        again = next(csv.reader(texts, delimiter=self.delimiter, skipinitialspace=True), [])
        pairs = zip(line.cells, map(trimmed, again), strict=False)
        return [index for index, pair in enumerate(pairs) if pair == ("NA", "")]

    def _overlong(self, columns: Columns, lines: Sequence[GridLine]) -> list[int]:
        """Return the rows whose cells a stray delimiter may have pushed to the right."""
        width = len(columns.names)
        last = max(index for index, name in enumerate(columns.names) if name)
        # Some programs end every row with a delimiter. A stray one would push a required cell past the end.
        all_end_alike = (
            len({len(line.cells) for line in lines}) == 1 and columns.names[last] in columns.required
        )
        ends_with_a_number = columns.names[last] in columns.required[1:]  # the first is a name
        numbers = []
        for line in lines:
            beside = "".join(map(str, line.cells[last + 1 : last + 2]))
            is_remark = ends_with_a_number and beside[:1].isalpha()
            spills = (beside != "" and not is_remark) or any(line.cells[width:])
            if spills or (len(line.cells) > width and not all_end_alike):
                numbers.append(line.number)
        return numbers

    def _swallows_rows(self, line: GridLine, n_columns: int) -> bool:
        """Tell a quote that was left open from a quoted note of several lines."""
        first, *later = self._quoting_rows.get(line.number, [""])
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
