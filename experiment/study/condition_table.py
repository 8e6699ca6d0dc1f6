"""Foraging conditions from a spreadsheet: one row for each condition."""

from pathlib import Path
from typing import Any

from pydantic import ValidationError

from gazeforage.experiment.study.documents import explain
from gazeforage.protocols.conditions import MAX_TARGETS, Condition
from gazeforage.stimuli.errors import Faults, GazeforageError, closest
from gazeforage.stimuli.sheets import Row, read_sheet

_LISTS = {
    setting: [f"{setting[:-1]}_{target}" for target in range(1, MAX_TARGETS + 1)]
    for setting in ("values", "counts", "shares")
}
_SINGLES = ("items", "target_fraction")
_REQUIRED = ("condition", "value_1")
_OPTIONAL = (*_LISTS["values"][1:], *_LISTS["counts"], *_LISTS["shares"], *_SINGLES, "notes")


def read_conditions(path: Path) -> dict[str, Condition]:
    faults = Faults()
    conditions: dict[str, Condition] = {}
    for row in read_sheet(path, _REQUIRED, _OPTIONAL):
        for column in sorted(row.cells.keys() - {*_REQUIRED, *_OPTIONAL}):
            faults.add(
                f'{path}: "{column}" is not a column of a condition table.{closest(column, _OPTIONAL)} '
                'Remarks go in a column called "notes".'
            )
        with faults.collect():
            name = row.text("condition")
            if name in conditions:
                raise GazeforageError(f"{row.where('condition')}: {name} is on an earlier row too.")
            conditions[name] = _condition(row)
    faults.raise_any()
    return conditions


def _condition(row: Row) -> Condition:
    given: dict[str, Any] = {column: row.number(column) for column in _SINGLES if column in row.cells}
    for setting, columns in _LISTS.items():
        filled = [place + 1 for place, column in enumerate(columns) if column in row.cells]
        if used := columns[: max(filled, default=setting == "values")]:
            given[setting] = [row.number(column) for column in used]
    try:
        return Condition.model_validate(given)
    except ValidationError as error:
        fault = error.errors()[0]
        setting, *within = fault["loc"] or ("",)
        column = _LISTS[str(setting)][int(within[1])] if len(within) == 2 else str(setting)
        raise GazeforageError(f"{row.where(column)}: {explain(Condition, fault)}") from None
