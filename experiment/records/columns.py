"""The tables that every study has."""

from collections.abc import Iterable

from gazeforage.protocols.tables import tables_with

TABLES = tables_with(())
ON_REQUEST = ("layouts", "samples", "recognition", "saccades", "triggers")
"""These are large or rarely wanted, so an export has them only if it is asked."""


def tables_wanted(tables: Iterable[str], *, layouts: bool, saccades: bool) -> set[str]:
    """Return the tables whose rows are to be made. The two that are slow to make must be asked for."""
    asked = {"layouts": layouts, "saccades": saccades}
    return {table for table in tables if asked.get(table, True)}
