"""The tidy tables as DataFrames: the one form in which people and agents are analysed."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import pandas as pd

from gazeforage.protocols.planning.columns import Kind
from gazeforage.protocols.planning.tables import tables_with

TABLES = tables_with(())
ON_REQUEST = ("layouts", "samples", "recognition", "saccades", "triggers")
"""These are large or rarely wanted, so an export has them only if it is asked."""


def tables_wanted(tables: Iterable[str], *, layouts: bool, saccades: bool) -> set[str]:
    """Return the tables whose rows are to be made. The two that are slow to make must be asked for."""
    asked = {"layouts": layouts, "saccades": saccades}
    return {table for table in tables if asked.get(table, True)}


_DTYPES: dict[Kind, str] = {"text": "string", "integer": "Int64", "number": "float64", "boolean": "boolean"}


def frame(table: str, rows: pd.DataFrame | Iterable[Mapping[str, Any]] = ()) -> pd.DataFrame:
    """Return rows as one of the tidy tables: every column, typed and in order, then any others."""
    given = rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(list(rows))
    if given.shape == (0, 0):
        return _empty(table).copy()
    return _typed(table, given)


@cache
def _empty(table: str) -> pd.DataFrame:
    """pandas takes milliseconds to type a table, and most `Tables` have several empty ones."""
    return _typed(table, pd.DataFrame())


def _typed(table: str, given: pd.DataFrame) -> pd.DataFrame:
    dtypes = {column.name: _DTYPES[column.kind] for column in TABLES[table]}
    others = [name for name in given.columns if name not in dtypes]
    return given.reindex(columns=[*dtypes, *others]).astype(dtypes).reset_index(drop=True)


@dataclass(frozen=True)
class Tables:
    """One DataFrame for each exported table. `layouts` and `saccades` are empty unless asked for.

    Attributes
    ----------
    participants, trials, fixations, clicks, targets, layouts, recognition, saccades, answers, triggers
        The manual's page of columns describes each. Join them on `participant` and `trial`.
    others
        The tables of other packages' tasks, by name.
    """

    participants: pd.DataFrame = field(default_factory=lambda: frame("participants"))
    trials: pd.DataFrame = field(default_factory=lambda: frame("trials"))
    fixations: pd.DataFrame = field(default_factory=lambda: frame("fixations"))
    clicks: pd.DataFrame = field(default_factory=lambda: frame("clicks"))
    targets: pd.DataFrame = field(default_factory=lambda: frame("targets"))
    layouts: pd.DataFrame = field(default_factory=lambda: frame("layouts"))
    recognition: pd.DataFrame = field(default_factory=lambda: frame("recognition"))
    saccades: pd.DataFrame = field(default_factory=lambda: frame("saccades"))
    answers: pd.DataFrame = field(default_factory=lambda: frame("answers"))
    others: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    """The tables that tasks from other packages add, by name."""
    triggers: pd.DataFrame = field(default_factory=lambda: frame("triggers"))


def tables_from(frames: Mapping[str, pd.DataFrame]) -> Tables:
    others = {name: each for name, each in frames.items() if name not in TABLES}
    return Tables(**{name: each for name, each in frames.items() if name in TABLES}, others=others)
