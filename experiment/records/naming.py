"""The names of the columns, where a study's own meet ours.

A study's column keeps its name. If one that we added after release 0.1.0 has that name too, ours gets
`gazeforage_` in front. Only a scene column with a name that `trials` had in 0.1.0 gets `table_` instead.
"""

from collections.abc import Iterable
from typing import Any

from gazeforage.experiment.records.columns import TABLES, Column, Kind
from gazeforage.experiment.records.sessions import RecordedSession

OUR_PREFIX = "gazeforage_"
THEIR_PREFIX = "table_"


class ColumnNames:
    """With `ours_win`, every column of ours keeps its name, as code that reads the tables needs."""

    def __init__(self, sessions: Iterable[RecordedSession], *, ours_win: bool = False) -> None:
        self.columns = dict(TABLES)
        """Each table's columns: ours, then the participant fields and scene columns of these sessions."""
        self._ours: dict[str, dict[str, str]] = {}
        self._theirs: dict[str, dict[str, str]] = {}
        for table, own in _own_columns(sessions).items():
            self._settle(table, own, ours_win)

    def _settle(self, table: str, own: list[Column], ours_win: bool) -> None:
        ours = TABLES[table]
        fixed = {column.name for column in ours if ours_win or not column.gives_way}
        theirs = {}
        for column in own:
            theirs[column.name] = THEIR_PREFIX + column.name if column.name in fixed else column.name
        taken = set(theirs.values())
        self._theirs[table] = theirs
        self._ours[table] = {c.name: _free_name(c.name, taken) for c in ours if c.name in taken}
        columns = [c._replace(name=self._ours[table].get(c.name, c.name)) for c in ours]
        columns += {theirs[c.name]: c._replace(name=theirs[c.name]) for c in own}.values()
        self.columns[table] = tuple(columns)

    def row(self, table: str, ours: dict[str, Any], theirs: dict[str, Any]) -> dict[str, Any]:
        """Return our cells and the study's as one row."""
        row = {self._ours[table].get(name, name): value for name, value in ours.items()}
        names = self._theirs[table]
        return row | {names[name]: value for name, value in theirs.items() if name in names}


def _free_name(name: str, taken: set[str]) -> str:
    while name in taken:
        name = OUR_PREFIX + name
    return name


def _own_columns(sessions: Iterable[RecordedSession]) -> dict[str, list[Column]]:
    fields: dict[str, Kind] = {}
    carried: dict[str, None] = {}
    for session in sessions:
        for name, field in session.protocol.participant_fields.items():
            fields[name] = field.type if fields.get(name, field.type) == field.type else "text"
        carried |= {name: None for scene in session.header.catalogue.scenes for name in scene.extra}
    return {
        "participants": [
            Column(name, kind, "A participant field of the study.") for name, kind in fields.items()
        ],
        "trials": [Column(name, "text", "Carried over from the scene table.") for name in carried],
    }
