"""Whether the answers that a kind of search offers can be scored."""

from collections.abc import Iterator, Sequence

from gazeforage.protocols.design import BlockDesign, Cell
from gazeforage.protocols.prose import listed
from gazeforage.protocols.search.checks import scenes_for
from gazeforage.protocols.search.settings import ABSENT, PRESENT, SearchSettings
from gazeforage.protocols.settings import SettingError
from gazeforage.stimuli.catalogue import Scene
from gazeforage.stimuli.errors import some_of

_REMEDY = (
    "Call them `present` and `absent`, as in {f: present, j: absent}, or give every row of the scene table "
    'a "correct_answer".'
)


def answer_faults(block: BlockDesign, scenes: Sequence[Scene]) -> Iterator[SettingError]:
    """Yield a fault for each of a block's cells that needs right answers, and has trials without one."""
    until = block.entry.until
    ends_by_answers = until is not None and until.mean == "correct"
    if ends_by_answers and not any(_asks_for_an_answer(cell.settings.search) for cell in block.cells):
        yield SettingError(
            "no answer is asked for, so `correct` is always empty. Give `answer_keys`, or use `found`.",
            place=("blocks", block.source, "until", "mean"),
        )
    for cell in block.cells:
        search = cell.settings.search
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
        answers = _answers(cell.settings.search)
        if len(answers) > 1 and _unscored(cell.settings.search, scenes):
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
