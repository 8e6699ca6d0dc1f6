"""Changes outside the rules: their faults, their times in frames, their words and their rows."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence

from gazeforage.protocols.planning.columns import Row
from gazeforage.protocols.planning.durations import Duration
from gazeforage.protocols.planning.prose import in_ms, listed
from gazeforage.protocols.play.stage import tidy_s
from gazeforage.protocols.play.trial import TrialLog
from gazeforage.protocols.schema.settings import Place
from gazeforage.protocols.tasks.items.changes import Change, Changed, ChangeLanded, When
from gazeforage.protocols.tasks.items.checks import undrawable
from gazeforage.protocols.tasks.items.describing import item_columns, values_in_words
from gazeforage.protocols.tasks.items.kinds import (
    FIGURES,
    Kind,
    applies,
    typical_alterations,
    typical_appearances,
)
from gazeforage.stimuli.errors import closest
from gazeforage.stimuli.geometry import Colour
from gazeforage.stimuli.items.appearance import Appearance

MISSED_SACCADE = "change_missed_saccade"
"""The flag of a trial in which a change on a saccade came after the eyes had landed."""
_MOST_TRIED = 64


def looks_after(
    changes: Sequence[Change], name: str, looks: Sequence[Appearance], ink: Colour, sds: float = 0
) -> Iterator[tuple[int, Appearance, Appearance]]:
    """Yield what each change, in turn, typically makes of a kind: its index, the look before, and after."""
    every = list(looks)
    for index, change in enumerate(changes):
        for before in every[:_MOST_TRIED] if name in change.kinds else ():
            for after in typical_alterations(before, change.set, ink, sds):
                yield index, before, after
                every.append(after)


def change_faults(
    changes: Sequence[Change],
    kinds: Mapping[str, Kind],
    item_px: int,
    ink: Colour,
    background: Colour,
    longest_s: float,
) -> Iterator[tuple[Place, str]]:
    """Yield each fault, with the keys that lead to it from `changes`. The kinds must be complete."""
    for index, change in enumerate(changes):
        named: list[tuple[str, Place]] = [(name, ("kinds",)) for name in change.kinds]
        if change.when.gaze_on is not None:
            named.append((change.when.gaze_on, ("when", "gaze_on")))
        for name, keys in named:
            if name not in kinds:
                hint = closest(name, kinds) or f" The kinds are {listed(kinds)}."
                yield (index, *keys), f"there is no kind {name}.{hint}"
        if not change.set.model_dump(exclude_none=True):
            yield (index, "set"), "this sets nothing. Give some of a kind's keys, such as `visible: true`."
        if any(len(layer.said.keys() & FIGURES) > 1 for layer in change.set.layers):
            yield (index, "set"), "give at most one of shape, text and picture."
        if longest_s <= change.when.time_of(0) < float("inf"):
            yield (index, "when"), f"the array has gone after {longest_s:g} s, so this would never be seen."
    unused = {(index, key) for index, change in enumerate(changes) for key in change.set.said}
    for name, kind in kinds.items():
        for index, _, after in looks_after(changes, name, typical_appearances(kind, item_px, ink), ink):
            for key in changes[index].set.said:
                if applies(key, after.shape, is_text=after.text is not None, is_hollow=after.outline):
                    unused.discard((index, key))
            if any(not (layer.shape or layer.text or layer.picture) for layer in after.layers):
                yield (index, "set", "inside"), f"nothing is inside {name} yet. Give its shape."
            else:
                yield from (((index, "set", *keys), why) for keys, why in undrawable(after, background))
    for index, key in sorted(unused):
        if kinds.keys() >= set(changes[index].kinds):
            yield (index, "set", key), f"this would do nothing to {listed(changes[index].kinds)}. Remove it."


def change_durations(changes: Sequence[Change], task: str) -> Iterator[Duration]:
    for index, change in enumerate(changes):
        place = (task, "changes", index, "when")
        if change.when.time_s is not None:
            yield Duration(f"the wait for change {index + 1}", (*place, "time_s"), change.when.time_s)
        if (every_s := change.when.every_s) is not None:
            what = f"the interval of change {index + 1}"
            yield Duration(what, (*place, "every_s"), every_s, every_s, change.when.time_s or 0)


def changes_in_words(changes: Sequence[Change], length: Callable[[float], str]) -> list[str]:
    """Return a sentence on each, for Methods. `length` words a size that is given in pixels."""
    sentences = []
    for change in changes:
        did = []
        if change.set.visible is not None:
            did.append("appeared" if change.set.visible else "vanished")
        if values := values_in_words(change.set, length):
            did.append(f"changed to {values}")
        items = f"the items of kind {listed(change.kinds)}"
        sentences.append(f"{_when_in_words(change.when)}, {items} {listed(did)}.")
    return sentences


def _when_in_words(when: When) -> str:
    if when.every_s is not None:
        return f"Every {in_ms(when.every_s)}, from {in_ms(when.time_of(0))} after the array's onset"
    if when.time_s is not None:
        return f"At {in_ms(when.time_s)} after the array's onset"
    if when.saccade is not None:
        return f"At the first frame after the start of saccade {when.saccade} was detected"
    if when.gaze_on is not None:
        return f"When gaze first landed on an item of kind {when.gaze_on}"
    return f"When target number {when.taken} was taken"


def change_rows(log: TrialLog, changes: Sequence[Change]) -> list[Row]:
    """Return a trial's rows of the table `changes`."""
    landed_s = {landed.change: landed.time_s for landed in log.all(ChangeLanded)}
    rows = []
    for changed in log.all(Changed):
        change = changes[changed.change - 1]
        row: Row = {
            "change": changed.change,
            "when": change.when.cause,
            "time_s": changed.time_s,
            "kinds": "|".join(change.kinds),
            "n_items": len(changed.items),
            "set": json.dumps(change.set.model_dump(mode="json", exclude_none=True), ensure_ascii=False),
            "lag_s": tidy_s(changed.time_s - changed.cause_s),
        }
        if changed.appearances:
            row["drawn"] = json.dumps(_looks_by_area(changed), ensure_ascii=False)
        if changed.change in landed_s:
            row["inside_saccade"] = changed.time_s <= landed_s[changed.change]
        rows.append(row)
    return rows


def _looks_by_area(changed: Changed) -> dict[int, dict[str, object]]:
    looks = {}
    for item, appearance in zip(changed.items, changed.appearances, strict=True):
        cells = item_columns("", appearance)._asdict()
        looks[item + 1] = {name: cell for name, cell in cells.items() if cell not in (None, "")}
    return looks


def change_flags(log: TrialLog) -> list[str]:
    landed_s = {landed.change: landed.time_s for landed in log.all(ChangeLanded)}
    late = (each.time_s > landed_s[each.change] for each in log.all(Changed) if each.change in landed_s)
    return [MISSED_SACCADE] if any(late) else []
