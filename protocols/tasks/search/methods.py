"""A kind of search trial in the words of a paper's Methods."""

from collections.abc import Iterator, Sequence

from gazeforage.protocols.planning.durations import Duration
from gazeforage.protocols.planning.prose import counted, in_ms, listed, px_and_deg
from gazeforage.protocols.schema.trial_settings import TrialSettings
from gazeforage.protocols.tasks.items.change_accounts import change_durations
from gazeforage.protocols.tasks.search.arrays.describing import array_methods
from gazeforage.protocols.tasks.search.arrays.recipe import recipe_of
from gazeforage.protocols.tasks.search.checks import scenes_for
from gazeforage.protocols.tasks.search.drawing import cues_of
from gazeforage.protocols.tasks.search.instructions import reports_asked
from gazeforage.protocols.tasks.search.settings import SearchSettings, search_of
from gazeforage.stimuli.catalogue import Scene


def durations_of(search: SearchSettings) -> Iterator[Duration]:
    """`linger_s` is not one of them, since it runs from a landing and not from a frame."""
    held = (
        ("the preview", "preview_s", search.preview_s),
        ("the cue", "cue_s", search.cue_s if search.is_cued else None),
        ("the blank after the cue", "cue_gap_s", search.cue_gap_s if search.is_cued else None),
        ("the exposure", "show_s", search.show_s),
        ("the longest search", "time_limit_s", search.time_limit_s),
        ("the mask", "mask_s", search.mask_s),
        (
            "each screen of feedback",
            "feedback_s",
            search.feedback_s if search.feedback or search.points else None,
        ),
    )
    for what, key, asked_s in held:
        if asked_s:
            yield Duration(what, ("search", key), asked_s)
    yield from change_durations(search.changes, "search")
    if (looks := search.looks) is not None:
        every_s = looks.on_s + looks.off_s
        yield Duration("each look", ("search", "looks", "on_s"), looks.on_s, every_s)
        yield Duration(
            "each blank between looks", ("search", "looks", "off_s"), looks.off_s, every_s, looks.on_s
        )


def methods_of(settings: TrialSettings, scenes: Sequence[Scene], distance_px: float) -> list[str]:
    search = search_of(settings)
    scenes = scenes_for(search, scenes)
    sentences = array_methods(recipe_of(settings), distance_px) if search.array else [_scenes(search, scenes)]
    if search.preview_s:
        sentences.append(f"A trial began with a preview of {in_ms(search.preview_s)}.")
    sentences.append(_cue(search, scenes))
    if search.looks is not None:
        looks = search.looks
        sentences.append(f"Looks of {in_ms(looks.on_s)} alternated with blanks of {in_ms(looks.off_s)}.")
    if window := search.window:
        cover = f"blurred (SD {window.blur_px} px)" if window.blurs else "grey"
        radius = px_and_deg(window.radius_px, distance_px)
        sentences.append(
            f"The {_noun(search)} was {cover} {window.hides} a circle around gaze with a radius of {radius}."
        )
    sentences.append(_ending(search, scenes, distance_px))
    if search.deadline_s is not None:
        sentences.append(
            f"A trial with no key within {search.deadline_s:g} s had no answer, and was not correct."
        )
    if search.min_saccade_px:
        sentences.append(f"Saccades under {px_and_deg(search.min_saccade_px, distance_px)} were not counted.")
    if search.mask_s:
        sentences.append(f"Coloured noise masked each {_noun(search)} for {in_ms(search.mask_s)}.")
    if reports := reports_asked(search):
        sentences.append(f"Participants then {listed(_report(search, report) for report in reports)}.")
    if (points := search.points) is not None:
        sentences.append(
            f"A right answer earned {points.right} points and any other {points.wrong}, as was shown."
        )
    if search.feedback:
        sentences.append("Feedback followed each trial.")
    return sentences


def _scenes(search: SearchSettings, scenes: Sequence[Scene]) -> str:
    sizes = {scene.size_px for scene in scenes}
    size = " of {} × {} px".format(*sizes.pop()) if len(sizes) == 1 else ""
    origin = (
        "the study's own"
        if search.scenes and not search.spare_scenes
        else "made of pictures from Noto Color Emoji"
    )
    condition = f" in the condition {search.condition}" if search.condition else ""
    absent_share = search.absent_share or sum(scene.target is None for scene in scenes) / max(1, len(scenes))
    absent = f"; {100 * absent_share:.3g} % held no target" if absent_share else ""
    return f"Searches drew on {counted(len(scenes), 'scene')}{size}{condition}, {origin}{absent}."


def _noun(search: SearchSettings) -> str:
    return "scene" if search.array is None else "array"


def _cue(search: SearchSettings, scenes: Sequence[Scene]) -> str:
    dot = f"a start dot at least {search.min_start_distance_px} px from any target"
    if search.start == "centre":
        dot = "a central start dot"
    if search.dot_stays:
        dot += ", which stayed"
    appeared = f"the {_noun(search)} appeared after {dot}"
    if not search.is_cued:
        sought = f"A memory set of {search.memory_set}" if search.memory_set else "The target"
        tested = ", and tested until it was picked out without error" if search.learn == "tests" else ""
        return f"{sought} was shown at the start of each block{tested}. With no further cue, {appeared}."
    kinds = sorted({(len(cues), cues[0].is_a_word) for scene in scenes if (cues := cues_of(search, scene))})
    if search.array is not None:
        kinds = [(search.memory_set or 1, search.cue == "word")]
    cue = listed(
        [counted(count, "word" if is_word else "picture") for count, is_word in kinds] or ["none"], "or"
    )
    return f"The cue, {cue}, was shown for {search.cue_s:g} s, and {appeared}."


def _ending(search: SearchSettings, scenes: Sequence[Scene], distance_px: float) -> str:
    by_gaze = []
    if search.stop_on_target:
        did = f"had stayed for {in_ms(search.found_dwell_s)}" if search.found_dwell_s else "landed"
        margin = px_and_deg(search.target_margin_px, distance_px)
        by_gaze.append(f"gaze {did} within {margin} of the target's box")
    if own_budgets := sorted({scene.max_saccades for scene in scenes if scene.max_saccades}):
        by_gaze.append(f"a scene's own budget of {listed(own_budgets, 'or')} saccades was spent")
    if search.budgets and (search.array or not all(scene.max_saccades for scene in scenes)):
        total = sum(search.budgets.values())
        shares = listed(f"{100 * share / total:.0f}" for share in search.budgets.values())
        by_gaze.append(
            f"a budget of {listed(search.budgets, 'or')} saccades ({shares} % of trials) was spent"
        )
    ends = [f"{in_ms(search.linger_s)} after {listed(by_gaze, 'or')}"] if by_gaze else []
    if search.answer_keys:
        ends.append(
            f"at a key ({', '.join(f'{key}: {answer}' for key, answer in search.answer_keys.items())})"
        )
    if search.show_s is not None:
        ends.append(f"after {in_ms(search.show_s)}")
    elif search.time_limit_s is not None:
        ends.append(f"after {search.time_limit_s:g} s")
    return f"The {_noun(search)} vanished {', or '.join(ends)}."


def _report(search: SearchSettings, report: str) -> str:
    return {
        "presence": "said whether the target had been there",
        "location": "clicked where they thought it was",
        "circle": "sized a circle to show their uncertainty",
        "confidence": f"rated their confidence from 1 to {search.confidence_points}",
    }[report]
