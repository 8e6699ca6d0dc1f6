"""The columns of a scene table that decide something in a trial, and those that only seem to."""

from collections.abc import Iterator, Sequence

from msgspec import structs

from gazeforage.protocols.planning.design import cells_of_task
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.protocols.schema.unused_columns import setting_like
from gazeforage.protocols.tasks.search.checks import scenes_for
from gazeforage.protocols.tasks.search.settings import MAX_BUDGET, SearchSettings, search_of
from gazeforage.stimuli.catalogue import Scene
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.files.numerals import number_in
from gazeforage.stimuli.files.paths import folded

_FACTS_OF_A_SCENE = ("saliency", "scenes", "radius")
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
    if column in _BUDGETS:
        return 'A row\'s own budget goes under "max_saccades"'
    setting = setting_like(column, "search", SearchSettings)
    if setting is None or setting in _FACTS_OF_A_SCENE or _says_what_runs(column, protocol, scenes):
        return None
    if setting in _OTHER_REMEDIES:
        return f"{_OTHER_REMEDIES[setting]}, and delete the column"
    if setting in SearchSettings.FIXED:
        return f"Set search.{setting} in the protocol, for all scenes, and delete the column"
    return (
        f'Give the rows a "condition", set search.{setting} for each condition in a block or a factor\'s '
        "level, and delete the column"
    )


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
