"""A search's row of `trials`."""

import math

from gazeforage.protocols.planning.columns import (
    CONDITION,
    HEIGHT,
    START_X,
    START_Y,
    WIDTH,
    Column,
    Row,
)
from gazeforage.protocols.play.stage import tidy_s
from gazeforage.protocols.play.trial import TrialLog
from gazeforage.protocols.tasks.items.change_accounts import change_flags
from gazeforage.protocols.tasks.search.records import (
    Anticipated,
    Decided,
    Located,
    Previewed,
    Rated,
    Searched,
    SearchStarted,
    Sized,
    Unanswered,
)
from gazeforage.protocols.tasks.search.settings import ABSENT, PRESENT, search_of
from gazeforage.stimuli.geometry import Box

TABLES = {
    "trials": (
        CONDITION,
        Column("scene", "text", "Search: the scene's name."),
        Column("max_saccades", "integer", "Search: the saccade budget."),
        Column("n_saccades", "integer", "Search: saccades counted against the budget."),
        Column("found", "boolean", "Search: whether gaze landed on the target within the budget."),
        Column("target_x_px", "number", "Search: centre of the target box."),
        Column("target_y_px", "number", "Search: centre of the target box."),
        Column("response_x_px", "number", "Search: the location click."),
        Column("response_y_px", "number", "Search: the location click."),
        Column("radius_px", "number", "Search: radius of the uncertainty circle."),
        Column("target_width_px", "integer", "Search: size of the target box."),
        Column("target_height_px", "integer", "Search: size of the target box."),
        START_X,
        START_Y,
        Column("location_time_s", "number", "Search: from the scene's offset to the location click."),
        Column("radius_time_s", "number", "Search: from the scene's offset to confirming the circle."),
        Column("scene_scale", "number", "Search: displayed pixels for each pixel of the scene's file."),
        WIDTH,
        HEIGHT,
        Column(
            "blank_lag_s", "number", "Search: from the deciding landing to the blank screen, linger included."
        ),
        Column(
            "location_clicks", "integer", "Search: 1, or more if a click was taken back. The last counts."
        ),
        Column("target_present", "boolean", "Search: whether the scene held a target."),
        Column("answer", "text", "Search: `present`, `absent`, or another answer of `answer_keys`."),
        Column(
            "correct",
            "boolean",
            "Search: whether the answer fits the scene, or its `correct_answer`. False if a deadline passed "
            "without one.",
        ),
        Column(
            "answer_time_s",
            "number",
            "Search: to the answer from the scene's onset, or from when an array's last kind became visible.",
        ),
        Column("confidence", "integer", "Search: the rating, from 1 for a guess."),
        Column("saccades_to_target", "integer", "Search: saccades counted when gaze first found the target."),
        Column("memory_set", "integer", "Search: how many objects were cued."),
        Column(
            "cued_objects", "text", "Search: their words or names, joined by `|`, unless it was one picture."
        ),
        Column("preview_shown_s", "number", "Search: how long the preview was on the display."),
        Column(
            "n_looks", "integer", "Search with `looks`: how many had begun by the answer, or else in all."
        ),
        Column("last_look_s", "number", "Search with `looks`: from the scene's first onset to that look's."),
        Column("late", "boolean", "Search: whether the answer key came after `time_limit_s`."),
        Column("picture", "text", "Search: the scene's picture, which several scenes may share."),
        Column("n_items", "integer", "Items in the starting array."),
        Column("array_id", "text", "Search with `recurs`: which of the participant's arrays it was."),
        Column(
            "answer_from_s",
            "number",
            "Search with `changes`: from the array's onset to when its last kind became visible.",
        ),
        Column(
            "early_keys", "integer", "Search with `changes`: answer keys before then. They are no answer."
        ),
    ),
}


def target_of(log: TrialLog) -> Box | None:
    """Return the target's box when the scene or array went, if there was a target."""
    started: SearchStarted = log.started
    array = started.array
    if array is None:
        return None if started.absent else log.catalogue.scene_named(started.scene).target
    searched = log.first(Searched)
    if searched is not None and searched.target is not None:
        return searched.target
    if array.target is None:
        return None
    left, top = array.layout.corners_px[array.target]
    return array.appearances[array.target].box_at(left + array.side_px / 2, top + array.side_px / 2)


def search_row(log: TrialLog) -> Row:
    started: SearchStarted = log.started
    target = target_of(log)
    row: Row = {
        "max_saccades": started.max_saccades,
        "target_present": target is not None,
        "memory_set": len(started.cued) or 1,
        "cued_objects": "|".join(started.cued) or None,
        "flags": change_flags(log),
    }
    right_answer = search_of(log.settings).correct_answer
    if started.array is None:
        scene = log.catalogue.scene_named(started.scene)
        row.update(
            scene=scene.name, picture=scene.picture, condition=scene.condition, scene_scale=scene.scale
        )
        size_px = scene.size_px
        start_px = started.start_px or scene.start_px
        right_answer = scene.extra.get("correct_answer", right_answer)
    else:
        row.update(n_items=len(started.array.kinds), array_id=started.array.array_id)
        size_px = started.array.size_px
        start_px = started.start_px or (0, 0)
    row["width_px"], row["height_px"] = size_px
    row["start_x_px"], row["start_y_px"] = start_px
    if target is not None:
        row["target_x_px"], row["target_y_px"] = target.centre
        row.update(target_width_px=target.width, target_height_px=target.height)
    if previewed := log.first(Previewed):
        row["preview_shown_s"] = previewed.duration_s
    row |= _answer_cells(log, right_answer, is_present=target is not None)
    if search_of(log.settings).changes:
        row["early_keys"] = len(log.all(Anticipated))
    if rated := log.first(Rated):
        row["confidence"] = rated.confidence
    if searched := log.first(Searched):
        decided = log.first(Decided)
        row |= _search_cells(searched, decided.time_s if decided else math.inf, has_gaze=log.has_gaze)
    if clicks := log.all(Located):
        located = clicks[-1]
        row["location_clicks"] = len(clicks)
        row.update(response_x_px=located.x_px, response_y_px=located.y_px, location_time_s=located.time_s)
        if not Box(0, 0, *size_px).contains(located.x_px, located.y_px, margin_px=1):
            row["flags"].append("response_outside")
    if sized := log.first(Sized):
        row.update(radius_px=sized.radius_px, radius_time_s=sized.time_s)
    return row


def _answer_cells(log: TrialLog, right_answer: str | None, *, is_present: bool) -> Row:
    search = search_of(log.settings)
    if not is_present and right_answer == search.correct_answer and ABSENT in search.answers:
        right_answer = ABSENT
    if log.first(Unanswered):
        answers = (search.answer_keys or {}).values()
        is_scored = any(_is_right(each, right_answer, is_present=is_present) is not None for each in answers)
        return {"correct": False if is_scored else None}
    decided = log.first(Decided)
    if decided is None:
        return {}
    row: Row = {"answer": decided.answer, "answer_time_s": tidy_s(decided.time_s - decided.from_s)}
    if search.changes:
        row["answer_from_s"] = decided.from_s
    row["correct"] = _is_right(decided.answer, right_answer, is_present=is_present)
    if search.answer_keys:
        row["late"] = search.late_answers and decided.time_s > (search.time_limit_s or math.inf)
    return row


def _is_right(answer: str, right_answer: str | None, *, is_present: bool) -> bool | None:
    if right_answer is not None:
        return answer.casefold() == right_answer.casefold()
    return (answer == PRESENT) == is_present if answer in (PRESENT, ABSENT) else None


def _search_cells(searched: Searched, answer_time_s: float, *, has_gaze: bool) -> Row:
    row: Row = {"blank_lag_s": searched.blank_lag_s}
    if has_gaze:
        row.update(found=searched.found, n_saccades=searched.n_saccades)
    if searched.found:
        to_target = searched.saccades_to_target
        row["saccades_to_target"] = searched.n_saccades if to_target is None else to_target
    if looks_s := [onset_s for onset_s in searched.look_onsets_s if onset_s <= answer_time_s]:
        row.update(n_looks=len(looks_s), last_look_s=looks_s[-1])
    return row


def saccade_cells(log: TrialLog) -> list[Row]:
    """Return, for each saccade, whether it spent budget."""
    searched = log.first(Searched)
    if searched is None:
        return []
    rows = []
    spent = 0
    for saccade in log.saccades:
        can_count = not saccade.blink and saccade.onset_s >= 0 and saccade.onset_s not in searched.too_small_s
        counted = can_count and spent < searched.n_saccades
        if counted:
            spent += 1
        rows.append({"counted": counted})
    return rows
