"""The names of a table's columns, from its header as it was typed."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from gazeforage.stimuli.errors import Faults, GazeforageError, closest
from gazeforage.stimuli.files.grids import Cell

MAX_COLUMNS = 200
_JOINERS = "\u200c\u200d"


def _tidy(header: Cell) -> str:
    """Return a header's words in lower case, joined by underscores. One with no words stays as it is."""
    typed = str(header)
    letters = []
    in_word = False
    for letter in typed.lower().removesuffix(".0"):
        # Hindi and Thai, among others, write vowels as marks on a letter.
        is_mark = unicodedata.category(letter).startswith("M") or letter in _JOINERS
        in_word = letter.isalnum() or (in_word and is_mark)
        letters.append(letter if in_word else " ")
    return "_".join("".join(letters).split()) or typed


def _squeezed(name: str) -> str:
    return name.replace("_", "")


def count_known(header: Sequence[Cell], known: Sequence[str]) -> int:
    """Return how many of the `known` columns a line would name, if it were the header."""
    short = {cell for cell in header if len(str(cell)) < 200}
    return len({_squeezed(_tidy(cell)) for cell in short} & set(map(_squeezed, known)))


def column_names(header: Sequence[Cell], known: Sequence[str]) -> list[str]:
    """Return each column's name, which is empty if its header is."""
    tidied = [_tidy(cell) for cell in header]
    uses = Counter(tidied)
    absent = {_squeezed(name): name for name in known if name not in uses}
    names = []
    for cell, name in zip(header, tidied, strict=True):
        if uses[name] > 1 and re.search(r"[^\w\s]", str(cell)):  # `size` and `size %`, or `A+` and `A-`
            names.append(str(cell).lower())
        else:
            names.append(absent.get(_squeezed(name), name))  # `Value1`, or `StartXPx`
    return names


def carried_name(name: str, heading: str) -> str:
    """Return the name of a scene table's own column. A setting's path, or a slip for one, keeps its dots."""
    typed = re.sub(r"\s*\.\s*", ".", heading.lower())
    first, dot, _ = typed.partition(".")
    is_a_path = first in ("look", "start_dot", "texts", "sounds") or difflib.get_close_matches(
        first, ["search"], cutoff=0.8
    )
    return typed if dot and is_a_path else name


def check_header(where: str, names: Sequence[str], required: Sequence[str], optional: Sequence[str]) -> None:
    faults = Faults()
    uses = Counter(name for name in names if name)
    if uses.total() > MAX_COLUMNS:
        raise GazeforageError(f"{where}: a table may have at most {MAX_COLUMNS} columns.")
    for name in (name for name, count in uses.items() if count > 1):
        faults.add(f'{where}: two columns are called "{name}".')
    others = [name for name in uses if name not in (*required, *optional)]
    for name in required:
        if name not in uses:
            faults.add(f'{where}: the column "{name}" is missing.{closest(name, others)}')
    for name in others:
        unused = [each for each in optional if each not in uses]
        for alike in difflib.get_close_matches(name, unused, n=1, cutoff=0.8):
            says_more = re.search(rf"{alike}[_\d]|..{alike}", name)  # `target_id` or `subcondition`
            if not says_more:
                # To difflib, `start_x` is as like `start_y_px` as it is like `start_x_px`.
                meant = next((each for each in unused if each.startswith(name)), alike)
                faults.add(f'{where}: is "{name}" meant to be "{meant}"? Correct it, or name it less alike.')
    faults.raise_any()
