"""The columns of a scene table that decide something in a trial, and those that only seem to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec import structs

from gazeforage.protocols.planning.design import (
    Cell,
    cells_of_task,
    keys_set_by,
    keys_set_by_table,
    shared_key,
)
from gazeforage.protocols.planning.staircases import is_dealt
from gazeforage.protocols.schema.paths import place_at
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.protocols.schema.settings import Place
from gazeforage.protocols.schema.trial_tables import SettingColumns
from gazeforage.protocols.schema.unused_columns import setting_like
from gazeforage.protocols.tasks.search.checks import scenes_for
from gazeforage.protocols.tasks.search.scenes.dealing import with_scene_layer
from gazeforage.protocols.tasks.search.settings import MAX_BUDGET, SearchSettings, search_of
from gazeforage.stimuli.catalogue import Catalogue, Scene
from gazeforage.stimuli.errors import Faults, GazeforageError
from gazeforage.stimuli.files.numerals import number_in
from gazeforage.stimuli.files.paths import folded
from gazeforage.stimuli.files.sheets import Row

_FACTS_OF_A_SCENE = ("saliency", "scenes", "radius", "points", "start", "changes", "learn", "foils", "array")
"""Settings whose names are as likely to head a measure of the scene."""
_BUDGETS = ("budget", "budgets", "saccade_budget")
_OTHER_REMEDIES = {
    "cue": 'Put cue pictures under "target", or words under "cue_text"',
    "order": "Sort the rows by it, set `order: table` in the block",
    "memory_set": 'List each row\'s cues under "target" or "cue_text", split by |',
    "absent_share": "Leave the box of a row empty",
}


def with_columns_honoured(scene: Scene) -> Scene:
    """A row's budget goes to `max_saccades` of the trials. Its `version_of` is carried there as it is."""
    extra = dict(scene.extra)
    typed = extra.pop("max_saccades", None)
    budget = None
    if typed is not None:
        whole = typed.partition(".")[0] if typed.endswith((".0", ".00")) else typed
        budget = int(whole) if whole.isascii() and whole.isdigit() and len(whole) < 9 else 0
        if not 1 <= budget <= MAX_BUDGET:
            raise GazeforageError(
                f'the row of {scene.name}, column "max_saccades": a whole number from 1 to {MAX_BUDGET} is '
                f"needed, or an empty cell; found {typed[:60]}."
            )
    family = folded(extra["version_of"]) if "version_of" in extra else None  # `Hall` and `hall` are one
    return structs.replace(scene, extra=extra, max_saccades=budget, version_of=family)


def with_scene_settings(protocol: Protocol, scenes: Sequence[Scene], distance_px: float) -> tuple[Scene, ...]:
    """Return the scenes, each with the `settings` of its row's columns that are named by a path."""
    names = dict.fromkeys(name for scene in scenes for name in scene.extra if "." in name)
    if not names:
        return tuple(scenes)
    table = Path(search_of(protocol).scenes or "")
    entries = [index for index, entry in enumerate(protocol.blocks) if entry.task == "search"]
    columns = SettingColumns(protocol, distance_px, entries)
    paths = columns.paths_among(table, {name: name for name in names}, "search")
    faults = Faults()
    for path in paths.values():
        if reason := _why_not_by_scene(protocol, place_at(path)):
            faults.add(f'{table}, column "{path}": {reason}')
    faults.raise_any()
    read = []
    for scene in scenes:
        with faults.collect():
            row = _SceneRow(table, 0, dict(scene.extra), ",", scene=scene.name)
            read.append(structs.replace(scene, settings=columns.overlay_of(row, paths)))
    faults.raise_any()
    return tuple(read)


@dataclass(frozen=True)
class _SceneRow(Row):
    scene: str = ""

    def where(self, column: str = "") -> str:
        return f"{self.path}, the row of {self.scene}" + (f', column "{column}"' if column else "")


def _why_not_by_scene(protocol: Protocol, place: Place) -> str | None:
    if place[:2] == ("search", "budgets"):
        return 'a row\'s own budget goes under "max_saccades".'
    if place[0] == "sounds":
        return "a scene cannot bring its own sound. Give the rows a condition, and set it for each of those."
    if is_dealt("search", place):
        return "this is settled before the scenes are dealt. Set it in a block or a factor's level."
    if place[:2] == ("search", "window") and not all(
        search_of(cell.settings).window for cell in cells_of_task(protocol, "search")
    ):
        return "a row can only change a window that the protocol has. Give search.window there too."
    entries = [entry for entry in protocol.blocks if entry.task == "search"]
    others = {f"the factor {name}": keys_set_by(protocol, name) for name in protocol.factors}
    others |= {f"the staircase {name}": {place_at(each.sets)} for name, each in protocol.staircases.items()}
    others |= {f"the table {entry.table}": keys_set_by_table(entry) for entry in entries}
    clashing = [other for other, places in others.items() if shared_key({place}, places)]
    return f"{clashing[0]} sets this too. Keep one." if clashing else None


def cells_with_scenes(protocol: Protocol, cell: Cell, catalogue: Catalogue) -> Iterator[Cell]:
    """Yield a cell as it is with each different row that it can be dealt."""
    with_settings = [scene for scene in catalogue.scenes if scene.settings]
    for scene in {
        repr(each.settings): each for each in scenes_for(search_of(cell.settings), with_settings)
    }.values():
        yield with_scene_layer(protocol, cell, scene)


def ignored_columns(protocol: Protocol, scenes: Sequence[Scene]) -> Iterator[str]:
    """Yield a message on each column that would be exported beside trials which took no notice of it."""
    for column in dict.fromkeys(column for scene in scenes for column in scene.extra):
        remedy = _remedy(column, protocol, scenes)
        if remedy is not None:
            yield (
                f'the column "{column}" would have no effect. {remedy}. If it is only a note for the '
                f'export, call it "note_{column}".'
            )


def _remedy(column: str, protocol: Protocol, scenes: Sequence[Scene]) -> str | None:
    """Return how to make a column count; or None if it does, or does not claim to."""
    if column == "preview":
        searches = _searches_with(column, protocol, scenes)
        if searches and not any(search.preview_s for search in searches):
            return "Set search.preview_s, which says for how long a preview is shown"
    if column == "correct_answer":
        searches = _searches_with(column, protocol, scenes)
        if searches and not any(search.answer_keys or "presence" in search.reports for search in searches):
            return "Set search.answer_keys, so that an answer is asked for"
        return None
    if column in _BUDGETS:
        return 'A row\'s own budget goes under "max_saccades"'
    setting = setting_like(column, "search", SearchSettings)
    if setting is None or _is_a_fact(setting) or _says_what_runs(column, protocol, scenes):
        return None
    if setting in _OTHER_REMEDIES:
        return f"{_OTHER_REMEDIES[setting]}, and delete the column"
    if setting in SearchSettings.FIXED:
        return f"Set search.{setting} in the protocol, for all scenes, and delete the column"
    return f'To set it for each row, call the column "search.{setting}"'


def _is_a_fact(setting: str) -> bool:
    group = setting.partition(".")[0]
    return setting in _FACTS_OF_A_SCENE or (group in _FACTS_OF_A_SCENE and group != "radius")


def _says_what_runs(column: str, protocol: Protocol, scenes: Sequence[Scene]) -> bool:
    """Return whether a column only repeats a setting, as it is in every trial that can show the row."""
    filled = [scene for scene in scenes if column in scene.extra]
    return all(
        _repeats(column, search, [scene.extra[column] for scene in scenes_for(search, filled)])
        for search in _searches_with(column, protocol, scenes)
    )


def _repeats(column: str, search: SearchSettings, cells: Sequence[str]) -> bool:
    setting = getattr(search, column, None)
    numbers = [number for number in map(number_in, cells) if number is not None]
    if len(numbers) < len(cells):
        return setting is not None and {folded(cell) for cell in cells} == {folded(str(setting))}
    if column == "order":
        return setting == "table" and numbers == sorted(numbers)
    return all(number == setting for number in numbers)


def _searches_with(column: str, protocol: Protocol, scenes: Sequence[Scene]) -> list[SearchSettings]:
    """Return the settings of each kind of trial that can be dealt a row in which `column` is filled."""
    filled = [scene for scene in scenes if column in scene.extra]
    searches = (search_of(cell.settings) for cell in cells_of_task(protocol, "search"))
    return [search for search in searches if scenes_for(search, filled)]
