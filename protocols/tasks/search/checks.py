"""Faults of a kind of search that show only once its settings, and its scenes, are put together."""

import math
from collections.abc import Iterator, Sequence

from gazeforage.protocols.planning.design import BlockDesign, Cell
from gazeforage.protocols.planning.prose import listed
from gazeforage.protocols.planning.task import SaccadeUse
from gazeforage.protocols.schema.settings import SettingError
from gazeforage.protocols.tasks.search.arrays.checks import array_faults, memory_set_faults
from gazeforage.protocols.tasks.search.drawing import cues_of
from gazeforage.protocols.tasks.search.settings import ABSENT, PRESENT, SearchSettings, search_of
from gazeforage.stimuli.catalogue import Scene
from gazeforage.stimuli.errors import some_of
from gazeforage.stimuli.scenes.clutter import is_learned
from gazeforage.stimuli.scenes.table import MAX_CUES

_IN_A_TABLE = {
    "absent_share": "leave the box of a row empty",
    "memory_set": 'list several files in the column "target", split by |',
}


def faults_of(cell: Cell) -> Iterator[SettingError]:
    search = search_of(cell.settings)

    def fault(key: str, message: str) -> SettingError:
        return SettingError(message, place=cell.place_of("search", key))

    if search.time_limit_s is None and not (search.answer_keys or search.budgets or search.show_s):
        yield fault(
            "time_limit_s", "a search could go on for ever. Give a limit, `answer_keys` or `budgets`."
        )
    if "presence" in search.reports and set((search.answer_keys or {}).values()) - {PRESENT, ABSENT}:
        yield fault("reports", "a trial has one answer, and `answer_keys` gives another. Remove `presence`.")
    if search.is_cued and (search.memory_set or 0) > MAX_CUES:
        yield fault("memory_set", f"a cue can show at most {MAX_CUES} things. For more, add `learn: tests`.")
    if (search.show_s or 0) > (search.time_limit_s or math.inf):
        yield fault(
            "show_s", f"the search would end before this, at its time_limit_s of {search.time_limit_s:g}."
        )
    if (search.found_dwell_s or 0) >= search.longest_s:
        yield fault("found_dwell_s", f"the search lasts {search.longest_s:g} s, so nothing could be found.")
    if search.points is not None and not search.answers:
        yield fault("points", "points are for answers, and none is asked for. Give `answer_keys`.")
    right = search.correct_answer
    if right is not None and right.casefold() not in map(str.casefold, search.answers):
        answers = (
            f"the answers are {some_of(search.answers)}" if search.answers else "there are no `answer_keys`"
        )
        yield fault("correct_answer", f"{right} cannot be the right answer: {answers}.")
    if search.array is None:
        yield from (fault(key, message) for key, message in _scene_faults(search, cell.settings.language))
        return
    for key in ("condition", "spare_scenes"):
        if getattr(search, key):
            yield fault(key, "this is for scenes, and the trial has an `array`. Remove it.")
    yield from array_faults(cell)


def _scene_faults(search: SearchSettings, language: str) -> Iterator[tuple[str, str]]:
    if search.changes:
        yield "changes", "only the items of an `array` can change, and the trial has a scene."
    if search.learn is not None and search.scenes is not None:
        yield (
            "learn",
            "this is for arrays and the built-in scenes. `cue: none` shows your own scenes' targets.",
        )
    if search.spare_scenes and search.condition is not None:
        yield "spare_scenes", "spare scenes have no `condition`. Give this block none."
    for key, remedy in _IN_A_TABLE.items():
        if getattr(search, key) and search.scenes is not None:
            yield key, f"this is for the built-in scenes. In a scene table, {remedy}."
    if search.cue == "word" and (search.scenes is None or search.spare_scenes) and language != "en":
        yield "cue", 'the built-in pictures have English names only. Use a scene table with "cue_text".'


def block_faults(block: BlockDesign) -> Iterator[SettingError]:
    """Yield what must be the same in all the trials of a block, and is not."""
    searches = [search_of(cell.settings) for cell in block.cells]
    place = ("blocks", block.source)
    if len({search.array is None for search in searches}) > 1:
        yield SettingError("some of its trials have arrays, and some scenes. Give each a block.", place=place)
    elif (
        any(
            search.has_learned_scenes or (search.opens_with_targets and search.memory_set)
            for search in searches
        )
        and len({(search.opens_with_targets, search.learn, search.memory_set) for search in searches}) > 1
    ):
        yield SettingError(
            "a block learns one memory set as it opens, so `memory_set`, `learn` and `cue: none` cannot "
            "vary between its trials. Let that factor vary by blocks.",
            place=place,
        )
    elif searches[0].array is not None and searches[0].opens_with_targets and searches[0].memory_set:
        yield from memory_set_faults(block)


def scenes_for(search: SearchSettings, scenes: Sequence[Scene]) -> list[Scene]:
    """Return the scenes that a kind of trial may be dealt."""
    if search.array is not None:
        return []
    if search.has_learned_scenes:
        return [
            scene for scene in scenes if is_learned(scene) and len(scene.objects) == (search.memory_set or 1)
        ]
    own = (scene for scene in scenes if scene.is_spare == search.spare_scenes and not is_learned(scene))
    return [scene for scene in own if search.condition in (None, scene.condition)]


def uses_spare_scenes(block: BlockDesign) -> bool:
    return block.entry.task == "search" and any(search_of(cell.settings).spare_scenes for cell in block.cells)


def refuse_unfit_scenes(cell: Cell, scenes: Sequence[Scene]) -> None:
    search = search_of(cell.settings)
    scenes = scenes_for(search, scenes)
    if lacking := [scene.name for scene in scenes if search.is_cued and not cues_of(search, scene)]:
        column = "cue_text" if search.cue == "word" else "target"
        raise SettingError(
            f'a {search.cue} is the cue, but the column "{column}" is empty for {some_of(lacking)}.',
            place=cell.place_of("search", "cue"),
        )
    answers = search.answers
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
        "`found_dwell_s`": search.found_dwell_s is not None,
        "`changes` on a saccade or on gaze": any(
            each.when.saccade or each.when.gaze_on for each in search.changes
        ),
    }
    return " and ".join(name for name, is_used in uses.items() if is_used) or None


def use_of_saccades(search: SearchSettings, scenes: Sequence[Scene]) -> SaccadeUse | None:
    if any(change.when.saccade for change in search.changes):
        return SaccadeUse("search.changes", in_flight=True)
    if search.budgets or any(scene.max_saccades for scene in scenes_for(search, scenes)):
        return SaccadeUse("search.budgets")
    return None


_REMEDY = (
    "Call them `present` and `absent`, as in {f: present, j: absent}; or give `correct_answer`, in each "
    'level or as a column "correct_answer" in every row of the scene table.'
)


def answer_faults(block: BlockDesign, scenes: Sequence[Scene]) -> Iterator[SettingError]:
    """Yield a fault for each of a block's cells that needs right answers, and has trials without one."""
    until = block.entry.until
    ends_by_answers = until is not None and until.mean == "correct"
    if ends_by_answers and not any(search_of(cell.settings).answers for cell in block.cells):
        yield SettingError(
            "no answer is asked for, so `correct` is always empty. Give `answer_keys`, or use `found`.",
            place=("blocks", block.source, "until", "mean"),
        )
    has_right_answers = any(search_of(cell.settings).correct_answer for cell in block.cells)
    for cell in block.cells:
        search = search_of(cell.settings)
        unscored = _unscored(search, scenes)
        need = "the block ends by `correct`" if ends_by_answers else _need_to_score(search, scenes)
        if need is None and has_right_answers:
            need = "other trials of the block have a `correct_answer`"
        if unscored and need:
            which = (
                f" for {some_of(unscored)}"
                if search.scenes and not (search.spare_scenes or search.array)
                else ""
            )
            yield SettingError(
                f"the answers {listed(_answers(search))} cannot be scored{which}, though {need}. {_REMEDY}",
                place=cell.place_of("search", "answer_keys"),
            )


def answer_notes(cells: Sequence[Cell], scenes: Sequence[Scene]) -> Iterator[str]:
    """A choice may have no right answer, as a preference has none. `check` then says so."""
    for cell in cells:
        answers = _answers(search_of(cell.settings))
        if len(answers) > 1 and _unscored(search_of(cell.settings), scenes):
            yield f"The answers {listed(answers)} are recorded, but `correct` will be empty. {_REMEDY}"


def _answers(search: SearchSettings) -> list[str]:
    return list(dict.fromkeys((search.answer_keys or {}).values()))


def can_be_scored(search: SearchSettings) -> bool:
    """Return whether its settings leave any trial's answer to be right or wrong."""
    has_own_table = search.array is None and search.scenes is not None
    is_of_presence = bool({PRESENT, ABSENT} & set(search.answers))
    return bool(search.answers) and (has_own_table or is_of_presence or search.correct_answer is not None)


def _unscored(search: SearchSettings, scenes: Sequence[Scene]) -> list[str]:
    """Return the scenes in which the keys do not offer a right answer and score the wrong ones."""
    answers = set(_answers(search))
    if not answers or answers >= {PRESENT, ABSENT}:
        return []
    is_mixed = 0 < (search.absent_share or 0) < 1
    if search.correct_answer is not None and (ABSENT in answers or not is_mixed):
        return []
    if search.array is not None:
        return [] if answers == {PRESENT} and not search.absent_share else ["the arrays"]
    unscored = []
    for scene in scenes_for(search, scenes):
        is_always_present = scene.target is not None and not search.absent_share
        if "correct_answer" not in scene.extra and not (is_always_present and answers == {PRESENT}):
            unscored.append(scene.name)
    return unscored


def _need_to_score(search: SearchSettings, scenes: Sequence[Scene]) -> str | None:
    """Return what shows that the design means its answers to be right or wrong."""
    own = [scene for scene in scenes if scene.is_spare == search.spare_scenes and search.array is None]
    answers = _answers(search)
    if search.points is not None:
        return "they earn `points`"
    if search.absent_share or {scene.target is None for scene in own} == {True, False}:
        return "some trials have no target"
    if any("correct_answer" in scene.extra for scene in scenes_for(search, scenes)):
        return 'other scenes have a "correct_answer"'
    if search.feedback and len(answers) > 1:
        return "`feedback` is to say whether an answer was right"
    if PRESENT in answers or ABSENT in answers:
        return "one of them says whether the target is there"
    return None
