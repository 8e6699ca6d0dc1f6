"""Faults of a kind of search that show only once its settings, and its scenes, are put together."""

from collections.abc import Iterator, Sequence

from gazeforage.protocols.planning.design import BlockDesign, Cell
from gazeforage.protocols.planning.prose import listed
from gazeforage.protocols.schema.settings import SettingError
from gazeforage.protocols.tasks.search.drawing import cues_of
from gazeforage.protocols.tasks.search.settings import ABSENT, PRESENT, SearchSettings, search_of
from gazeforage.stimuli.catalogue import Scene
from gazeforage.stimuli.errors import some_of

_IN_A_TABLE = {
    "absent_share": "leave the box of a row empty",
    "memory_set": 'list several files in the column "target", split by |',
}


def faults_of(cell: Cell) -> Iterator[SettingError]:
    search = search_of(cell.settings)

    def fault(key: str, message: str) -> SettingError:
        return SettingError(message, place=cell.place_of("search", key))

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
    return block.entry.task == "search" and any(search_of(cell.settings).spare_scenes for cell in block.cells)


def refuse_unfit_scenes(cell: Cell, scenes: Sequence[Scene]) -> None:
    search = search_of(cell.settings)
    scenes = scenes_for(search, scenes)
    if lacking := [scene.name for scene in scenes if not cues_of(search, scene)]:
        column = "cue_text" if search.cue == "word" else "target"
        raise SettingError(
            f'a {search.cue} is the cue, but the column "{column}" is empty for {some_of(lacking)}.',
            place=cell.place_of("search", "cue"),
        )
    answers = list((search.answer_keys or {}).values())
    if not answers and "presence" in search.reports:
        answers = [PRESENT, ABSENT]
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


_REMEDY = (
    "Call them `present` and `absent`, as in {f: present, j: absent}, or give every row of the scene table "
    'a "correct_answer".'
)


def answer_faults(block: BlockDesign, scenes: Sequence[Scene]) -> Iterator[SettingError]:
    """Yield a fault for each of a block's cells that needs right answers, and has trials without one."""
    until = block.entry.until
    ends_by_answers = until is not None and until.mean == "correct"
    if ends_by_answers and not any(_asks_for_an_answer(search_of(cell.settings)) for cell in block.cells):
        yield SettingError(
            "no answer is asked for, so `correct` is always empty. Give `answer_keys`, or use `found`.",
            place=("blocks", block.source, "until", "mean"),
        )
    for cell in block.cells:
        search = search_of(cell.settings)
        unscored = _unscored(search, scenes)
        need = "the block ends by `correct`" if ends_by_answers else _need_to_score(search, scenes)
        if unscored and need:
            which = f" for {some_of(unscored)}" if search.scenes and not search.spare_scenes else ""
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


def _asks_for_an_answer(search: SearchSettings) -> bool:
    return bool(search.answer_keys) or "presence" in search.reports


def _unscored(search: SearchSettings, scenes: Sequence[Scene]) -> list[str]:
    """Return the scenes in which the keys do not offer a right answer and score the wrong ones."""
    answers = set(_answers(search))
    if not answers or answers >= {PRESENT, ABSENT}:
        return []
    unscored = []
    for scene in scenes_for(search, scenes):
        is_always_present = scene.target is not None and not search.absent_share
        if "correct_answer" not in scene.extra and not (is_always_present and answers == {PRESENT}):
            unscored.append(scene.name)
    return unscored


def _need_to_score(search: SearchSettings, scenes: Sequence[Scene]) -> str | None:
    """Return what shows that the design means its answers to be right or wrong."""
    own = [scene for scene in scenes if scene.is_spare == search.spare_scenes]
    answers = _answers(search)
    if search.absent_share or {scene.target is None for scene in own} == {True, False}:
        return "some trials have no target"
    if any("correct_answer" in scene.extra for scene in scenes_for(search, scenes)):
        return 'other scenes have a "correct_answer"'
    if search.feedback and len(answers) > 1:
        return "`feedback` is to say whether an answer was right"
    if PRESENT in answers or ABSENT in answers:
        return "one of them says whether the target is there"
    return None
