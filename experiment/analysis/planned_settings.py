"""The settings with which the trials in some tables were played, where a study varies them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from gazeforage.experiment.records.tables.dataframes import Tables
from gazeforage.experiment.study.loading import Study
from gazeforage.protocols.planning.design import Cell, cells_of_task, groups_of
from gazeforage.protocols.planning.plan import Plan
from gazeforage.protocols.planning.staircases import at_value
from gazeforage.protocols.planning.study_factors import is_a_path
from gazeforage.protocols.schema.factors import is_number
from gazeforage.protocols.schema.overlays import leaves
from gazeforage.protocols.schema.trial_settings import TrialSettings
from gazeforage.stimuli.errors import GazeforageError


class SettingsVary(GazeforageError):
    """Something needs all trials of a task to share their settings, and they do not."""


class PlannedSettings:
    """Call it with a row of `trials`, as `itertuples` gives it."""

    def __init__(self, study: Study, tables: Tables) -> None:
        self._study = study
        self._tables = tables
        self._plans: dict[str, Plan] = {}
        self._cells = {
            (task, practice): _cells(study, task, practice)
            for task in {*study.protocol.tasks, *tables.trials["task"].dropna()}
            for practice in (False, True)
        }
        self._varying = {kind for kind, cells in self._cells.items() if _differ(study, cells, kind[0])}

    def __call__(self, trial: Any) -> TrialSettings:
        kind = (trial.task, not pd.isna(trial.practice) and bool(trial.practice))
        if kind not in self._varying:
            cells = self._cells[kind]
            cells = [
                cell for cell in cells if _condition_of(cell, trial.task) == str(trial.condition)
            ] or cells
            return cells[0].settings if cells else self._study.protocol
        try:
            block = self._plan_of(trial.participant).blocks[trial.block - 1]
            row = self._tables.trials.loc[trial.Index]
            if block.design.entry.task != trial.task:
                raise LookupError
            cell: Cell = next(
                cell
                for cell, carried in zip(block.cells, block.carried or [{}] * len(block.cells), strict=True)
                if _has(row, cell.levels | {name: text for name, text in carried.items() if is_a_path(name)})
            )
            for name in block.design.entry.staircases:
                cell = at_value(self._study.protocol, cell, name, float(row[name]))
            return cell.settings
        except (LookupError, StopIteration, TypeError):
            raise GazeforageError(
                f"The settings of {trial.task} differ within {self._study.folder}, and trial "
                f"{trial.trial} of {trial.participant} has no place in that design. Name the study in which "
                "it was run."
            ) from None

    def _plan_of(self, participant: str) -> Plan:
        if participant not in self._plans:
            protocol = self._study.protocol
            people = self._tables.participants
            person = people[people["participant"] == participant].iloc[0]
            group = next(each for each in groups_of(protocol) if _has(person, each))
            self._plans[participant] = Plan(protocol, self._study.catalogue, int(person["slot"]), group)
        return self._plans[participant]


def _has(row: pd.Series, levels: Mapping[str, str]) -> bool:
    """A numeric column holds a level as a number."""
    own = {name: "" if pd.isna(row[name]) else str(row[name]) for name in levels}
    return all(
        own[name].casefold() == level.casefold()
        or (is_number(level) and is_number(own[name]) and float(own[name]) == float(level))
        for name, level in levels.items()
    )


def _condition_of(cell: Cell, task: str) -> str | None:
    return getattr(cell.settings.of(task), "condition", None)


def _cells(study: Study, task: str, practice: bool) -> list[Cell]:
    blocks = study.protocol.blocks
    return [cell for cell in cells_of_task(study.protocol, task) if blocks[cell.source].practice == practice]


def _differ(study: Study, cells: list[Cell], task: str) -> bool:
    """Return whether some cells differ in any setting besides their condition."""
    kinds = {
        repr([(place, value) for place, value in leaves(cell.overlay) if place != (task, "condition")])
        for cell in cells
    }
    return len(kinds) > 1 or any(study.protocol.blocks[cell.source].staircases for cell in cells)


def with_its_one_setting(study: Study, task: str) -> Study:
    """Return the study with the settings that a task's trials share, practice aside, as its own."""
    cells = _cells(study, task, practice=False)
    if _differ(study, cells, task):
        raise SettingsVary(
            f"The settings of {task} differ within {study.folder}, and a fit needs one set of rules. Name a "
            "study whose trials differ only in their condition."
        )
    if not cells:
        return study
    return replace(study, protocol=study.protocol.model_copy(update={task: cells[0].settings.of(task)}))
