"""Faults of a kind of foraging trial that show only once its settings are put together."""

import math
from collections.abc import Iterator

from gazeforage.protocols.planning.design import Cell
from gazeforage.protocols.play.wording import has_own_text
from gazeforage.protocols.schema.settings import Place, SettingError
from gazeforage.protocols.tasks.foraging.arrays import allowed_places, named_kinds, room_of
from gazeforage.protocols.tasks.foraging.conditions import Distractor, Target
from gazeforage.protocols.tasks.foraging.settings import ForagingSettings, foraging_of
from gazeforage.protocols.tasks.items.change_accounts import change_faults
from gazeforage.protocols.tasks.items.checks import alike_pairs, kind_faults
from gazeforage.protocols.tasks.items.kinds import MAX_COUNT
from gazeforage.protocols.tasks.items.placing import room_faults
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
    for find in (_kind_faults, _change_faults):  # what follows needs sound kinds
        if faults := list(find(cell)):
            yield from faults
            return
    yield from _room_faults(cell, name, place)
    yield from _likeness_faults(cell)
    yield from _limit_faults(cell)


def _place_of_kind(cell: Cell, index: int, *keys: str | int) -> Place:
    settings = foraging_of(cell.settings)
    n_targets = len(settings.played.targets)
    in_list = ("targets", index) if index < n_targets else ("distractors", index - n_targets)
    return cell.place_of("foraging", "conditions", settings.condition or "", *in_list, *keys)


def _kind_faults(cell: Cell) -> Iterator[SettingError]:
    settings = foraging_of(cell.settings)
    look = cell.settings.look
    kinds = settings.played.kinds
    shown_later = {name for change in settings.changes if change.set.visible for name in change.kinds}
    for index, (kind, (name, _)) in enumerate(zip(kinds, named_kinds(settings), strict=False)):
        for keys, message in kind_faults(kind, settings.side_px, look.ink, look.background):
            yield SettingError(message, place=_place_of_kind(cell, index, *keys))
        if kind.count is None:
            yield SettingError("give its `count`: how many an array has.", place=_place_of_kind(cell, index))
        if not kind.visible and name not in shown_later:
            message = f"nothing in `changes` shows {name}, so it would never be seen."
            yield SettingError(message, place=_place_of_kind(cell, index, "visible"))


def _change_faults(cell: Cell) -> Iterator[SettingError]:
    settings = foraging_of(cell.settings)
    if not settings.changes:
        return
    look = cell.settings.look
    kinds = named_kinds(settings)
    faults: dict[Place, str] = {}
    for name, kind in kinds:  # several may have one name
        by_name = dict(kinds) | {name: kind}
        faults |= dict(
            change_faults(
                settings.changes, by_name, settings.side_px, look.ink, look.background, settings.longest_s
            )
        )
    for index, change in enumerate(settings.changes):
        if (change.when.taken or 0) > settings.most_clicks:
            faults[index, "when", "taken"] = (
                f"a trial ends after {settings.most_clicks} clicks, so this never comes."
            )
    for keys, message in faults.items():
        yield SettingError(message, place=cell.place_of("foraging", "changes", *keys))


def _room_faults(cell: Cell, name: str, place: Place) -> Iterator[SettingError]:
    settings = foraging_of(cell.settings)
    condition = settings.played
    items = max(condition.items)
    if items == 0 or (settings.draws_items and items > MAX_COUNT):
        yield SettingError(f"{name} has {items} items, and an array takes 1 to {MAX_COUNT}.", place=place)
        return
    faults = list(room_faults(room_of(settings, items), allowed_places(condition, items)))
    for key, message in faults:
        if key == "kinds":
            yield SettingError(f"in {name}, {message}", place=place)
        else:
            yield SettingError(message, place=cell.place_of("foraging", key))
    is_drawn_one_by_one = settings.placement != "grid" or any(kind.places for kind in condition.kinds)
    if not faults and is_drawn_one_by_one and items * settings.n_layouts > _MOST_FREE_PLACES:
        yield SettingError(
            f"{name} would need {items * settings.n_layouts:,} free places in each trial, and the "
            f"limit is {_MOST_FREE_PLACES:,}. Use fewer items or shuffles, or `placement: grid`.",
            place=place,
        )


def _likeness_faults(cell: Cell) -> Iterator[SettingError]:
    """Kinds may look alike if they are worth the same and are set apart, or if a change is to part them."""
    settings = foraging_of(cell.settings)
    kinds = settings.played.kinds
    names = [name for name, _ in named_kinds(settings)]
    altered = {
        name for change in settings.changes if change.set.said or change.set.inside for name in change.kinds
    }
    for earlier, later in alike_pairs(kinds, settings.side_px, cell.settings.look.ink):
        one, other = kinds[earlier], kinds[later]
        is_set_apart = (names[earlier], one.places, one.visible) != (
            names[later],
            other.places,
            other.visible,
        )
        will_part = settings.learn != "tests" and not altered.isdisjoint({names[earlier], names[later]})
        if not (will_part or (is_set_apart and _worth(one) == _worth(other))):
            item_names = settings.played.item_names
            pair = f"{item_names[later]} can look just like {item_names[earlier]}"
            message = f"{pair}, so they could not be told apart."
            yield SettingError(message, place=_place_of_kind(cell, later))
            return


def _worth(kind: Distractor) -> int | None:
    return kind.value if isinstance(kind, Target) else None


def _may_never_empty(settings: ForagingSettings) -> bool:
    """Return whether taking every target that can be seen may fail to end a trial."""
    if not settings.stops_when_empty or settings.played.may_lack_targets:
        return True
    targets = named_kinds(settings)[: len(settings.played.targets) or 1]
    hidden = {name for change in settings.changes if change.set.visible is False for name in change.kinds}
    timed = (change for change in settings.changes if change.when.time_of(0) < math.inf)
    surely_shown = {name for change in timed if change.set.visible for name in change.kinds}
    return any(name in hidden or not (kind.visible or name in surely_shown) for name, kind in targets)


def _limit_faults(cell: Cell) -> Iterator[SettingError]:
    settings = foraging_of(cell.settings)
    own_text = cell.settings.texts.foraging_instructions if has_own_text(cell.settings, _TEXT) else ""
    for name in ("max_clicks", "time_limit_s"):
        if getattr(settings, name) is None and f"{{{name}}}" in own_text:
            yield SettingError(f"it has {{{name}}}, which is null.", place=cell.place_of("texts", _TEXT))
    if settings.leave is None and settings.time_limit_s is None and _may_never_empty(settings):
        what = "an array with no target to take" if settings.stops_when_empty else "an empty array"
        yield SettingError(
            f"{what} could stay for ever. Give `leave` or `time_limit_s`.",
            place=cell.place_of(
                "foraging", "time_limit_s" if settings.stops_when_empty else "ends_when_empty"
            ),
        )
    if settings.select == "gaze" and settings.select_dwell_s >= (settings.shuffle_period_s or math.inf):
        yield SettingError(
            "a shuffle would come before any item was taken. Lower this, or raise shuffle_period_s.",
            place=cell.place_of("foraging", "select_dwell_s"),
        )
