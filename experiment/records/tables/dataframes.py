"""The tidy tables as DataFrames: the one form in which people and agents are analysed."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import pandas as pd

from gazeforage.protocols.planning.columns import Kind
from gazeforage.protocols.planning.tables import tables_with

TABLES = tables_with(())
ON_REQUEST = {
    "areas": "How long each item or marked box was looked at.",
    "layouts": "Every item of every array: its place and its looks.",
    "saccades": "Every saccade.",
    "samples": "The gaze samples.",
    "pointer": "Where the pointer was in each frame.",
    "changes": "Each change of a display, as it was shown.",
    "recognition": "The answers in the recognition tests.",
    "triggers": "Every EEG code that went out.",
    "sounds": "When each sound began.",
}
"""These are large or rarely wanted, so an export has them only if it is asked."""
SLOW_TO_MAKE = ("areas", "layouts", "pointer", "saccades")
"""Even in Python, the rows of these are made only on request."""


def tables_wanted(tables: Iterable[str], asked: Mapping[str, bool]) -> set[str]:
    """Return the tables whose rows are to be made."""
    return {table for table in tables if table not in SLOW_TO_MAKE or asked.get(table)}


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
    """One DataFrame for each exported table. Those that `read_tables` must be asked for may be empty.

    Attributes
    ----------
    participants, trials, fixations, clicks, targets, layouts, recognition, saccades, answers, triggers
        The manual's page of columns describes each. Join them on `participant` and `trial`.
    areas, changes, pointer, sounds
        These are described and joined likewise.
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
    areas: pd.DataFrame = field(default_factory=lambda: frame("areas"))
    changes: pd.DataFrame = field(default_factory=lambda: frame("changes"))
    pointer: pd.DataFrame = field(default_factory=lambda: frame("pointer"))
    sounds: pd.DataFrame = field(default_factory=lambda: frame("sounds"))


def tables_from(frames: Mapping[str, pd.DataFrame]) -> Tables:
    others = {name: each for name, each in frames.items() if name not in TABLES}
    return Tables(**{name: each for name, each in frames.items() if name in TABLES}, others=others)
