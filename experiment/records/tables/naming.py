"""The names of the columns, where a study's own meet ours.

A study's column keeps its name, and ours gives way. Only the names in `RESERVED` are always ours.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from gazeforage.experiment.records.sessions.folders import RecordedSession
from gazeforage.protocols.planning.columns import Column
from gazeforage.protocols.planning.study_factors import own_columns
from gazeforage.protocols.planning.tables import RESERVED, tables_with

OUR_PREFIX = "gazeforage_"
"""It goes before a column of ours, if the study has one of that name."""
THEIR_PREFIX = "table_"
"""It goes before a scene table's column, if that has a reserved name."""
_READERS = {"integer": int, "number": float}


class ColumnNames:
    """With `ours_win`, every column of ours keeps its name, as code that reads the tables needs."""

    def __init__(self, sessions: Iterable[RecordedSession], *, ours_win: bool = False) -> None:
        tasks, of_the_study = _survey(sessions)
        self.columns = tables_with(tasks)
        """Each table's columns: ours and the tasks', then the study's factors, fields and scene columns."""
        self._ours: dict[str, dict[str, str]] = {}
        self._theirs: dict[str, dict[str, Column]] = {}
        for table, own in of_the_study.items():
            self._settle(table, own, ours_win)

    def _settle(self, table: str, own: list[Column], ours_win: bool) -> None:
        ours = self.columns[table]
        fixed = {column.name for column in ours} if ours_win else set(RESERVED[table])
        theirs = {}
        for column in own:
            name = THEIR_PREFIX + column.name if column.name in fixed else column.name
            theirs[column.name] = column._replace(name=name)
        taken = {column.name for column in theirs.values()}
        self._theirs[table] = theirs
        self._ours[table] = {c.name: _free_name(c.name, taken) for c in ours if c.name in taken}
        columns = [c._replace(name=self._ours[table].get(c.name, c.name)) for c in ours]
        columns += {column.name: column for column in theirs.values()}.values()
        self.columns[table] = tuple(columns)

    def row(self, table: str, ours: dict[str, Any], theirs: dict[str, Any]) -> dict[str, Any]:
        """Return our cells and the study's as one row."""
        row = {self._ours[table].get(name, name): value for name, value in ours.items()}
        for name, value in theirs.items():
            column = self._theirs[table].get(name)
            if column is not None:
                is_a_numbers_name = isinstance(value, str) and column.kind in _READERS
                row[column.name] = _READERS[column.kind](value) if is_a_numbers_name else value
        return row


def _free_name(name: str, taken: set[str]) -> str:
    while name in taken:
        name = OUR_PREFIX + name
    return name


def _survey(sessions: Iterable[RecordedSession]) -> tuple[list[str], dict[str, list[Column]]]:
    """Return the sessions' tasks, and the columns that their studies have named, by table."""
    tasks: dict[str, None] = {}
    found: dict[str, dict[str, Column]] = {"participants": {}, "trials": {}}
    for session in sessions:
        tasks |= dict.fromkeys(session.protocol.task_order)
        for table, column in _named_by(session):
            known = found[table].setdefault(column.name, column)
            if known.kind != column.kind:
                are_numbers = {known.kind, column.kind} == {"integer", "number"}
                found[table][column.name] = column._replace(kind="number" if are_numbers else "text")
    return list(tasks), {table: list(columns.values()) for table, columns in found.items()}


def _named_by(session: RecordedSession) -> Iterator[tuple[str, Column]]:
    protocol = session.protocol
    for column in own_columns(protocol):
        yield "trials", column
        if column.name in protocol.factors and protocol.factors[column.name].varies == "participants":
            yield "participants", column
    for name, field in protocol.participant_fields.items():
        yield "participants", Column(name, field.type, "A participant field of the study.")
    scenes = (scene for segment in session.segments for scene in segment.header.catalogue.scenes)
    for name in dict.fromkeys(name for scene in scenes for name in scene.extra):
        yield "trials", Column(name, "text", "Carried over from the scene table.")
