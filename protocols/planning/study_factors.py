"""All that a study varies, for those who analyse it: its factors, and the crossed columns of its tables."""

import re
from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

from gazeforage.protocols.planning.columns import Column, Kind
from gazeforage.protocols.schema.factors import MAX_LEVELS, is_number
from gazeforage.protocols.schema.protocol import Block, Protocol

_MOST_ROWS_AS_LEVELS = 4
"""A longer column whose cells all differ is taken for an id."""


class StudyFactor(NamedTuple):
    """A column of `trials` that the design varies.

    Attributes
    ----------
    name, levels
        The column, and its levels in the protocol's order, as text. A numeric column holds `float(level)`.
    varies
        Between `participants`; or within them, by `blocks` or `trials`.
    origin
        `factors`; `derived`, which is empty in a block's first trial; or a block's `table`.
    tasks
        Those in whose scored blocks it has a level.
    """

    name: str
    levels: tuple[str, ...]
    varies: Literal["participants", "blocks", "trials"]
    is_numeric: bool
    origin: Literal["factors", "derived", "table"]
    tasks: frozenset[str]

    @property
    def is_between(self) -> bool:
        return self.varies == "participants"


def study_factors(protocol: Protocol) -> list[StudyFactor]:
    """Return the protocol's factors in its order, and then the columns of its tables that count as such."""
    scored = [entry for entry in protocol.blocks if not entry.practice]
    found = []
    for name, factor in protocol.factors.items():
        is_between = factor.varies == "participants"
        tasks = frozenset(entry.task for entry in scored if is_between or _has(entry, factor.repeats or name))
        origin: Literal["factors", "derived"] = "derived" if factor.repeats else "factors"
        found.append(StudyFactor(name, tuple(factor.levels), factor.varies, factor.is_numeric, origin, tasks))
    return found + _of_tables(protocol)


def _has(entry: Block, name: str) -> bool:
    return name in entry.cross or any(name in row["cells"] for row in entry.rows)


def _of_tables(protocol: Protocol) -> list[StudyFactor]:
    by_task = crossed_columns(protocol)
    found = []
    for name in dict.fromkeys(name for names in by_task.values() for name in names):
        tasks = frozenset(task for task, names in by_task.items() if name in names)
        entries = [entry for entry in protocol.blocks if entry.task in tasks and not entry.practice]
        of_each = [[row["cells"][name] for row in entry.rows] for entry in entries]
        levels = list(dict.fromkeys(level for own in of_each for level in own))
        is_numeric = all(map(is_number, levels))
        in_order = tuple(sorted(levels, key=float) if is_numeric else levels)
        varies: Literal["blocks", "trials"] = (
            "trials" if any(len(set(own)) > 1 for own in of_each) else "blocks"
        )
        found.append(StudyFactor(name, in_order, varies, is_numeric, "table", tasks))
    return found


def crossed_columns(protocol: Protocol) -> dict[str, list[str]]:
    """Return the columns of each task's tables that count as factors, practice left out.

    They set nothing, are filled in every row, and have each combination of their levels in some row. Those
    with the fewest levels are taken first, so a trial's id, or a second name for a factor, is not.
    """
    rows: dict[str, list[dict[str, str]]] = {}
    for entry in protocol.blocks:
        if entry.rows and not entry.practice:
            rows.setdefault(entry.task, []).extend(row["cells"] for row in entry.rows)
    return {task: _crossed(own) for task, own in rows.items()}


def _crossed(rows: Sequence[dict[str, str]]) -> list[str]:
    filled = [name for name in rows[0] if not is_a_path(name) and all(name in row for row in rows)]
    n_levels = {name: len({row[name] for row in rows}) for name in filled}
    chosen: list[str] = []
    n_cells = 1
    for name in sorted(filled, key=n_levels.__getitem__):
        is_an_id = n_levels[name] == len(rows) > _MOST_ROWS_AS_LEVELS
        if is_an_id or not 1 < n_levels[name] <= min(MAX_LEVELS, len(rows) // n_cells):
            continue
        if len({tuple(row[each] for each in (*chosen, name)) for row in rows}) == n_cells * n_levels[name]:
            chosen.append(name)
            n_cells *= n_levels[name]
    return [name for name in filled if name in chosen]


def is_a_path(column: str) -> bool:
    return "." in column or column == "dead_time_s"


def table_columns(protocol: Protocol) -> dict[str, set[str]]:
    """Return the values in each column of the blocks' tables."""
    values: dict[str, set[str]] = {}
    for entry in protocol.blocks:
        for row in entry.rows:
            for name, value in row["cells"].items():
                values.setdefault(name, set()).add(value)
    return values


def own_columns(protocol: Protocol) -> list[Column]:
    """Return the columns of `trials` that a protocol names: its factors, tables' columns and staircases."""
    columns = []
    for name, factor in protocol.factors.items():
        meaning = f"A factor that varies between {factor.varies}. Its levels: {', '.join(factor.levels)}."
        if factor.repeats:
            meaning = (
                f"`repeat` if {factor.repeats} is as in the block's trial before; `switch` if it is not."
            )
        columns.append(Column(name, _kind_of(factor.levels) if factor.is_numeric else "text", meaning))
    for name, values in table_columns(protocol).items():
        meaning = "What its row in the block's table set." if is_a_path(name) else "From the block's table."
        kind = _kind_of(values) if is_a_path(name) or not _are_labels(values) else "text"
        columns.append(Column(name, kind, meaning))
    for name, staircase in protocol.staircases.items():
        columns.append(Column(name, "number", f"The value of {staircase.sets} that the staircase showed."))
    return columns


def _are_labels(values: Collection[str]) -> bool:
    """Return whether reading some cells as numbers would lose something: `1e5`, `+3`, or `1.1` and `1.10`."""
    if _kind_of(values) == "text" or any(re.match(r"\+|-0\d|.*[eE]\d", value) for value in values):
        return True
    return len({float(value) for value in values}) < len(set(values))


def _kind_of(values: Collection[str]) -> Kind:
    """A code such as `007`, and a number too long to keep its digits, stay text."""
    if not all(is_number(value) and not re.match(r"0\d|\d{16}", value) for value in values):
        return "text"
    return "integer" if all(re.fullmatch(r"-?[0-9]{1,15}", value) for value in values) else "number"
