"""Faults of a kind of foraging trial that show only once its settings are put together."""

import math
from collections.abc import Iterator

from gazeforage.protocols.planning.design import Cell
from gazeforage.protocols.play.wording import has_own_text
from gazeforage.protocols.schema.settings import Place, SettingError
from gazeforage.protocols.tasks.foraging.arrays import room_for_free_items
from gazeforage.protocols.tasks.foraging.settings import foraging_of
from gazeforage.stimuli.errors import closest

_MOST_FREE_PLACES = 10_000
_TEXT = "foraging_instructions"


def faults_of(cell: Cell) -> Iterator[SettingError]:
    settings = foraging_of(cell.settings)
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
    yield from _room_faults(cell, name, place)
    for kind in settings.played.kinds:
        if kind.rgb == cell.settings.look.background:
            yield SettingError(
                f"the {kind.name} has the colour of look.background, so it cannot be seen. Change one.",
                place=cell.place_of("foraging", "conditions", name),
            )
    yield from _limit_faults(cell)


def _room_faults(cell: Cell, name: str, place: Place) -> Iterator[SettingError]:
    settings = foraging_of(cell.settings)
    items = max(settings.played.items)
    if settings.placement != "grid":
        if items > room_for_free_items(settings):
            yield SettingError(
                f"{name} has {items} items, but only {room_for_free_items(settings)} of "
                f"{settings.side_px} px can be {settings.placement} without overlap. Lower item_px, or raise "
                "area_px.",
                place=place,
            )
        elif items * settings.n_layouts > _MOST_FREE_PLACES:
            yield SettingError(
                f"{name} would need {items * settings.n_layouts:,} free places in each trial, and the "
                f"limit is {_MOST_FREE_PLACES:,}. Use fewer items or shuffles, or `placement: grid`.",
                place=place,
            )
        return
    if items > settings.rows * settings.columns:
        yield SettingError(
            f"{name} has {items} items, but the array has only {settings.rows} × {settings.columns} cells.",
            place=place,
        )
    needed_px = settings.side_px + 2 * (settings.jitter_px or 0)
    if needed_px > min(settings.pitch_px):
        yield SettingError(
            f"an item with its jitter needs {needed_px} px, but a cell has {min(settings.pitch_px):.4g}, so "
            "items could overlap. Lower item_px or jitter_px, or use fewer rows and columns.",
            place=cell.place_of("foraging", "jitter_px" if settings.jitter_px else "item_px"),
        )


def _limit_faults(cell: Cell) -> Iterator[SettingError]:
    settings = foraging_of(cell.settings)
    own_text = cell.settings.texts.foraging_instructions if has_own_text(cell.settings, _TEXT) else ""
    for name in ("max_clicks", "time_limit_s"):
        if getattr(settings, name) is None and f"{{{name}}}" in own_text:
            yield SettingError(f"it has {{{name}}}, which is null.", place=cell.place_of("texts", _TEXT))
    if not settings.stops_when_empty and settings.leave is None and settings.time_limit_s is None:
        yield SettingError(
            "an empty array could stay for ever. Give `leave` or `time_limit_s`.",
            place=cell.place_of("foraging", "ends_when_empty"),
        )
    if settings.select == "gaze" and settings.select_dwell_s >= (settings.shuffle_period_s or math.inf):
        yield SettingError(
            "a shuffle would come before any item was taken. Lower this, or raise shuffle_period_s.",
            place=cell.place_of("foraging", "select_dwell_s"),
        )
