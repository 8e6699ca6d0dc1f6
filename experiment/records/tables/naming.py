"""The names of the columns, where a study's own meet ours.

A study's column keeps its name, and ours gives way. Only the names in `RESERVED` are always ours.
"""

from collections.abc import Iterable
from typing import Any

from gazeforage.experiment.records.sessions.folders import RecordedSession
from gazeforage.protocols.planning.columns import Column
from gazeforage.protocols.planning.tables import RESERVED, tables_with

OUR_PREFIX = "gazeforage_"
"""It goes before a column of ours, if the study has one of that name."""
THEIR_PREFIX = "table_"
"""It goes before a scene table's column, if that has a reserved name."""


class ColumnNames:
    """With `ours_win`, every column of ours keeps its name, as code that reads the tables needs."""

    def __init__(self, sessions: Iterable[RecordedSession], *, ours_win: bool = False) -> None:
        tasks, own_columns = _survey(sessions)
        self.columns = tables_with(tasks)
        """Each table's columns: ours and the tasks', then the study's factors, fields and scene columns."""
        self._ours: dict[str, dict[str, str]] = {}
        self._theirs: dict[str, dict[str, str]] = {}
        for table, own in own_columns.items():
            self._settle(table, own, ours_win)

    def _settle(self, table: str, own: list[Column], ours_win: bool) -> None:
        ours = self.columns[table]
        fixed = {column.name for column in ours} if ours_win else set(RESERVED[table])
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


def _survey(sessions: Iterable[RecordedSession]) -> tuple[list[str], dict[str, list[Column]]]:
    """Return the sessions' tasks, and the columns that their studies have named, by table."""
    tasks: dict[str, None] = {}
    of_people: dict[str, Column] = {}
    of_trials: dict[str, Column] = {}
    for session in sessions:
        tasks |= dict.fromkeys(session.protocol.task_order)
        for name, factor in session.protocol.factors.items():
            meaning = f"A factor that varies between {factor.varies}. Its levels: {', '.join(factor.levels)}."
            of_trials[name] = Column(name, "text", meaning)
            if factor.varies == "participants":
                of_people[name] = of_trials[name]
        for name, field in session.protocol.participant_fields.items():
            agrees = name not in of_people or of_people[name].kind == field.type
            of_people[name] = Column(
                name, field.type if agrees else "text", "A participant field of the study."
            )
        scenes = (scene for segment in session.segments for scene in segment.header.catalogue.scenes)
        for name in dict.fromkeys(name for scene in scenes for name in scene.extra):
            of_trials.setdefault(name, Column(name, "text", "Carried over from the scene table."))
    return list(tasks), {"participants": list(of_people.values()), "trials": list(of_trials.values())}
