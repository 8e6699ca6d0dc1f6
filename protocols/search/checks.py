"""Faults of a kind of search that show only once its settings, and its scenes, are put together."""

from collections.abc import Iterator, Sequence

from gazeforage.protocols.design import BlockDesign, Cell
from gazeforage.protocols.search.cues import cues_of
from gazeforage.protocols.search.settings import ABSENT, PRESENT, SearchSettings
from gazeforage.protocols.settings import SettingError
from gazeforage.stimuli.catalogue import Scene
from gazeforage.stimuli.errors import some_of

_IN_A_TABLE = {
    "absent_share": "leave the box of a row empty",
    "memory_set": 'list several files in the column "target", split by |',
}


def faults_of(cell: Cell) -> Iterator[SettingError]:
    search = cell.settings.search

    def fault(key: str, message: str) -> SettingError:
        return SettingError(message, place=cell.place_of("search", key))

    if cell.settings.version == 1:
        nulls = [key for key in ("budgets", "time_limit_s") if getattr(search, key) is None]
        yield from (fault(key, "null needs `version: 2` at the top of the protocol.") for key in nulls)
        return
    if search.time_limit_s is None and not (search.answer_keys or search.budgets):
        yield fault(
            "time_limit_s", "a search could go on for ever. Give a limit, `answer_keys` or `budgets`."
        )
    if search.spare_scenes and search.condition is not None:
        yield fault("spare_scenes", "spare scenes have no `condition`. Give this block none.")
    for key, remedy in _IN_A_TABLE.items():
        if getattr(search, key) and search.scenes is not None:
            yield fault(key, f"this is for the built-in scenes. In a scene table, {remedy}.")
    if (
        search.cue == "word"
        and (search.scenes is None or search.spare_scenes)
        and cell.settings.language != "en"
    ):
        yield fault(
            "cue", 'the built-in pictures have English names only. Use a scene table with "cue_text".'
        )
    if "presence" in search.reports and set((search.answer_keys or {}).values()) - {PRESENT, ABSENT}:
        yield fault("reports", "a trial has one answer, and `answer_keys` gives another. Remove `presence`.")


def scenes_for(search: SearchSettings, scenes: Sequence[Scene]) -> list[Scene]:
    """Return the scenes that a kind of trial may be dealt."""
    own = (scene for scene in scenes if scene.is_spare == search.spare_scenes)
    return [scene for scene in own if search.condition in (None, scene.condition)]


def uses_spare_scenes(block: BlockDesign) -> bool:
    return block.entry.task == "search" and any(cell.settings.search.spare_scenes for cell in block.cells)


def refuse_unfit_scenes(cell: Cell, scenes: Sequence[Scene]) -> None:
    search = cell.settings.search
    scenes = scenes_for(search, scenes)
    if lacking := [scene.name for scene in scenes if not cues_of(search, scene)]:
        column = "cue_text" if search.cue == "word" else "target"
        raise SettingError(
            f'a {search.cue} is the cue, but the column "{column}" is empty for {some_of(lacking)}.',
            place=cell.place_of("search", "cue"),
        )
    answers = list((search.answer_keys or {}).values()) or [PRESENT, ABSENT] * ("presence" in search.reports)
    possible = {answer.casefold() for answer in answers}
    for scene in scenes if answers else ():
        right = scene.extra.get("correct_answer")
        if right is not None and right.casefold() not in possible:
            raise SettingError(
                f"the correct_answer of {scene.name} is {right}, but the answers are {some_of(answers)}.",
                place=cell.place_of("search", "answer_keys"),
            )


def use_of_gaze(search: SearchSettings, scenes: Sequence[Scene]) -> str | None:
    uses = {
        "`budgets` (set them to null)": search.budgets is not None,
        'the column "max_saccades"': any(scene.max_saccades for scene in scenes_for(search, scenes)),
        "`stop_on_target` (set it to false)": search.stop_on_target,
        "`window`": search.window is not None,
    }
    return " and ".join(name for name, is_used in uses.items() if is_used) or None
