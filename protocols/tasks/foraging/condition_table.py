"""Foraging conditions from a spreadsheet: one row for each condition."""

import logging
import re
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from gazeforage.protocols.schema.explaining import explain
from gazeforage.protocols.schema.unused_columns import setting_like
from gazeforage.protocols.tasks.foraging.conditions import MAX_TARGETS, Condition
from gazeforage.protocols.tasks.foraging.settings import ForagingSettings
from gazeforage.stimuli.errors import Faults, GazeforageError
from gazeforage.stimuli.files.sheets import Row, read_sheet

_LISTS = {
    setting: [f"{setting[:-1]}_{target}" for target in range(1, MAX_TARGETS + 1)]
    for setting in ("values", "counts", "shares")
}
_SINGLES = ("items", "target_fraction")
_REQUIRED = ("condition", "value_1")
_OPTIONAL = (*_LISTS["values"][1:], *_LISTS["counts"], *_LISTS["shares"], *_SINGLES)
_NUMBERED = {column: setting[:-1] for setting in _LISTS for column in (setting, setting[:-1])}
_LIKE_ITEMS = ("n_items", "set_size")
_OF_A_BLOCK = ("trials", "n_trials", "practice", "until", "visit")


def read_conditions(path: Path) -> dict[str, Condition]:
    faults = Faults()
    conditions: dict[str, Condition] = {}
    rows = read_sheet(path, _REQUIRED, _OPTIONAL)
    for column in sorted({column for row in rows for column in row.cells} - {*_REQUIRED, *_OPTIONAL}):
        if re.match(r"(value|count|share)s?_?\d", column):
            faults.add(
                f'{path}: "{column}" cannot be used. Number up to {MAX_TARGETS} targets, as in value_2.'
            )
        elif remedy := _how_to_set(column):
            faults.add(
                f'{path}: the column "{column}" would have no effect. {remedy}, and delete the column.'
            )
        else:
            logging.getLogger(__name__).warning('%s: the column "%s" is not used.', path, column)
    for row in rows:
        with faults.collect():
            name = row.name("condition")
            if name in conditions:
                raise GazeforageError(f"{row.where('condition')}: {name} is on an earlier row too.")
            if re.fullmatch(r"(total|sum)\w{0,2}:?", name, re.IGNORECASE):
                raise GazeforageError(
                    f"{row.where('condition')}: is {name} a sum? Delete the row, or rename it."
                )
            conditions[name] = _condition(row)
    faults.raise_any()
    return conditions


def _how_to_set(column: str) -> str | None:
    """Return what to write in place of a column that is named like a setting."""
    if column in _NUMBERED:
        return f"Give each target a column, as in {_NUMBERED[column]}_1"
    if column in _LIKE_ITEMS:
        return 'Put the number of items under "items"'
    if column in Condition.model_fields:
        return f"Write a condition that needs `{column}` under foraging.conditions in the protocol"
    if column in _OF_A_BLOCK:
        return f"Set `{column.removeprefix('n_')}` in the condition's block in the protocol"
    if setting := setting_like(column, "foraging", ForagingSettings):
        return f"Set foraging.{setting} in the protocol, or under `set` in the condition's block"
    return None


def _condition(row: Row) -> Condition:
    given: dict[str, Any] = {column: row.number(column) for column in _SINGLES if column in row.cells}
    for setting, columns in _LISTS.items():
        filled = [place + 1 for place, column in enumerate(columns) if column in row.cells]
        n_needed = 1 if setting == "values" else 0
        used = columns[: max(filled, default=n_needed)]
        if used:
            given[setting] = [row.number(column) for column in used]
    try:
        condition = Condition.model_validate(given)
    except ValidationError as error:
        fault = error.errors()[0]
        key, *within = fault["loc"] or ("",)
        column = _LISTS[str(key)][int(within[1])] if len(within) == 2 else str(key)
        raise GazeforageError(f"{row.where(column)}: {explain(Condition, fault)}") from None
    if condition.counts and "target_fraction" in given:
        counted = sum(condition.counts[0])
        if condition.target_total(condition.items[0]) != counted:
            raise GazeforageError(
                f"{row.where('target_fraction')}: this would have no effect, since the counts give {counted} "
                "targets. Empty the cell, or give shares in place of counts."
            )
    return condition
