"""Faults of a kind of foraging trial that show only once its settings are put together."""

from collections.abc import Iterator

from gazeforage.protocols.design import Cell
from gazeforage.protocols.foraging.conditions import MAX_TARGETS_IN_VERSION_1
from gazeforage.protocols.settings import SettingError
from gazeforage.stimuli.errors import closest


def faults_of(cell: Cell) -> Iterator[SettingError]:
    settings = cell.settings.foraging
    name = settings.condition
    if name is None:
        yield SettingError(
            "a foraging block needs a condition, such as UnValEqPre.", place=("blocks", cell.source)
        )
        return
    place = cell.place_of("foraging", "condition")
    if name not in settings.conditions:
        yield SettingError(f"there is no condition {name}.{closest(name, settings.conditions)}", place=place)
        return
    items = max(settings.played.items)
    if items > settings.rows * settings.columns:
        yield SettingError(
            f"{name} has {items} items, but the array has only {settings.rows} × {settings.columns} cells.",
            place=place,
        )
    if cell.settings.version == 1:
        yield from _beyond_version_1(cell, name)


def _beyond_version_1(cell: Cell, name: str) -> Iterator[SettingError]:
    condition = cell.settings.foraging.played
    place = ("foraging", "conditions", name, "values")
    if condition.n_targets > MAX_TARGETS_IN_VERSION_1:
        yield SettingError(
            f"{name} has {condition.n_targets} targets, and a version 1 protocol allows at most "
            f"{MAX_TARGETS_IN_VERSION_1}. Write `version: 2`.",
            place=place,
        )
    if min(map(min, condition.values)) < 1:
        yield SettingError("values below 1 need `version: 2`.", place=place)
