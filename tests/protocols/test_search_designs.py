"""The further settings of search, one input at a time."""

from collections import Counter

import pytest
from by_hand import CATALOGUE, TARGET, ByHand, plan_of

from gazeforage.protocols.planning.plan import task_of
from gazeforage.protocols.play.events import Abort, Key
from gazeforage.protocols.play.outcomes import TrialEnded
from gazeforage.protocols.schema.texts import LANGUAGES
from gazeforage.protocols.tasks.search.records import Searched
from gazeforage.stimuli.catalogue import Catalogue
from gazeforage.stimuli.screen import Text

KEYS = {"answer_keys": {"f": "present", "j": "absent"}, "budgets": None, "reports": []}
BLOCKS = [{"task": "search", "trials": 2}]


def searcher(phase="scene", **search):
    return ByHand(BLOCKS, search=search).until(phase)


def cells(hand, *names):
    (row,) = hand.rows()
    return tuple(row.get(name) for name in names)


@pytest.mark.parametrize(
    ("absent", "key", "correct"), [(0, "f", True), (0, "j", False), (1, "f", False), (1, "j", True)]
)
def test_a_key_ends_the_search_and_is_scored(absent, key, correct):
    hand = searcher(**KEYS, absent_share=absent)
    hand.wait(0.75)
    hand.key("x")
    hand.key(key)
    assert hand.records(TrialEnded)[0].end_reason == "answer"
    assert cells(hand, "target_present", "correct", "answer_time_s") == (not absent, correct, 0.75)
    assert (cells(hand, "target_x_px") == (None,)) == bool(absent)


def test_gaze_cannot_find_a_target_that_is_absent():
    hand = searcher(absent_share=1, budgets={2: 1})
    hand.saccade(*TARGET.centre)
    hand.saccade(*TARGET.centre)
    hand.wait(0.2)
    assert cells(hand, "found", "n_saccades") == (False, 2)


def test_the_scene_can_stay_when_it_is_found():
    hand = searcher(**KEYS, stop_on_target=False)
    for place in ((600, 600), TARGET.centre, (700, 100), TARGET.centre):
        hand.saccade(*place, after_s=0.5)
    assert hand.phase == "scene"
    hand.key("f")
    assert cells(hand, "found", "n_saccades", "saccades_to_target") == (True, 4, 2)


def test_a_key_is_asked_for_if_the_scene_goes_first_and_one_on_its_way_counts():
    hand = searcher(**KEYS, time_limit_s=0.5, mask_s=0.1, late_answers=True)
    scene_id = hand.rules.screen_id
    hand.wait(0.55)
    assert hand.phase == "mask"
    hand.wait(1)
    assert hand.phase == "answer"
    assert "F: Present. J: Absent" in hand.elements(Text)[0].text
    hand.feed(Key(hand.now_s, scene_id - 1, "f"))  # made before the scene
    hand.feed(Key(hand.now_s, scene_id, "j"))
    assert cells(hand, "answer", "answer_time_s", "late") == ("absent", 1.55, True)
    assert (hand.records(TrialEnded)[0].end_reason, hand.records(TrialEnded)[0].duration_s) == ("time", 0.5)


@pytest.mark.parametrize("mask_s", [None, 0.3])
def test_after_the_deadline_no_key_is_asked_for_or_taken(mask_s):
    settings = KEYS | {"reports": ["presence", "confidence"]}
    hand = searcher(**settings, time_limit_s=0.5, mask_s=mask_s, feedback=True)
    hand.wait(0.55)
    assert hand.rules.screen.prompt is None
    hand.key("f")
    hand.wait(0.5)
    assert (hand.phase, hand.elements(Text)[0].text) == ("verdict", "Too slow.")
    assert cells(hand, "answer", "answer_time_s", "correct", "late") == (None, None, False, None)
    assert (hand.records(TrialEnded)[0].end_reason, hand.records(TrialEnded)[0].duration_s) == ("time", 0.5)


@pytest.mark.parametrize("mask_s", [None, 0.3])
def test_a_key_that_was_pressed_in_time_counts_though_it_arrives_after_the_deadline(mask_s):
    hand = searcher(**KEYS, time_limit_s=0.5, mask_s=mask_s)
    scene_id = hand.rules.screen_id
    pressed_s = hand.now_s + 0.499
    hand.wait(0.52)
    hand.feed(Key(pressed_s, scene_id, "f"))
    hand.wait(0.5)
    assert cells(hand, "answer_time_s", "correct", "late") == (0.499, True, False)


@pytest.mark.parametrize(("wait_s", "answer"), [(1.85, "present"), (1.95, None)])
def test_the_deadline_holds_when_gaze_has_ended_the_search(wait_s, answer):
    hand = searcher(**KEYS, time_limit_s=2)
    hand.saccade(*TARGET.centre, after_s=0.1)
    hand.wait(0.5)
    assert hand.phase == "answer"
    hand.wait(wait_s - 0.5)
    hand.key("f")
    hand.wait(0.2)
    assert (hand.records(TrialEnded)[0].end_reason, *cells(hand, "answer")) == ("found", answer)


def test_a_key_after_the_deadline_is_passed_over_so_that_it_sends_no_trigger():
    hand = searcher(**KEYS, time_limit_s=1, mask_s=2)
    hand.saccade(*TARGET.centre)
    for wait_s, is_passed_over in ((0.5, False), (0.5, True)):
        hand.wait(wait_s)
        assert hand.phase == "mask"
        assert hand.rules.is_passed_over(Key(hand.now_s, hand.rules.screen_id, "f")) == is_passed_over


def test_a_deadline_is_in_the_instructions():
    for late_answers in (False, True):
        (block,) = plan_of(BLOCKS, search=KEYS | {"time_limit_s": 3, "late_answers": late_answers}).blocks
        assert ("You have 3 seconds" in task_of(block).instructions(block)) != late_answers


@pytest.mark.parametrize(
    ("share", "n_trials", "absent"),
    [(0.5, 5, [2, 3, 2, 3]), (0.25, 5, [1, 1, 2, 1]), (0.333, 3, [1, 1, 1, 1])],
)
def test_the_odd_absent_trial_goes_round_the_slots(share, n_trials, absent):
    blocks = [{"task": "search", "trials": n_trials}]
    plans = [plan_of(blocks, slot, search={"absent_share": share}) for slot in (1, 2, 3, 4)]
    assert [sum(dealt.absent for dealt in plan.blocks[0].dealt) for plan in plans] == absent


@pytest.mark.parametrize("budgets", [None, {2: 1, 4: 1, 8: 1}], ids=["free", "budgets"])
def test_the_odd_absent_trial_keeps_no_pace_with_scenes_or_budgets(budgets):
    catalogue = Catalogue(scenes=CATALOGUE.scenes[:15])
    search = {"absent_share": 0.5, "budgets": budgets}
    by_scene, by_budget = Counter(), Counter()
    for slot in range(1, 31):
        (block,) = plan_of([{"task": "search"}], slot, catalogue=catalogue, search=search).blocks
        by_scene.update(dealt.scene.name for dealt in block.dealt if dealt.absent)
        own = Counter(dealt.budget for dealt in block.dealt if dealt.absent)
        assert max(own.values()) - min(own.values()) <= 1
        by_budget += own
    assert sum(by_budget.values()) == 30 * 15 / 2
    assert all(14 <= by_scene[scene.name] <= 18 for scene in catalogue.scenes)  # 7 of 15 by rotation


def test_the_odd_absent_trial_keeps_no_pace_with_the_order_of_blocks():
    factors = {"mask": {"varies": "blocks", "levels": {"off": {}, "on": {"search": {"mask_s": 0.1}}}}}
    blocks = [{"task": "search", "trials": 5, "cross": "mask"}]
    absent = Counter()
    for slot in (1, 2, 3, 4):
        for block in plan_of(blocks, slot, factors=factors, search={"absent_share": 0.5}).blocks:
            absent[block.number, block.design.levels["mask"]] += sum(dealt.absent for dealt in block.dealt)
    assert list(absent.values()) == [5, 5, 5, 5]


def test_two_cells_with_an_odd_trial_make_up_for_each_other():
    factors = {"cue": {"varies": "trials", "levels": {"long": {}, "short": {"search": {"cue_s": 1}}}}}
    blocks = [{"task": "search", "trials": 6, "cross": "cue"}]
    absent = Counter()
    for slot in (1, 2):
        (block,) = plan_of(blocks, slot, factors=factors, search={"absent_share": 0.5}).blocks
        levels = [
            cell.levels["cue"] for cell, dealt in zip(block.cells, block.dealt, strict=True) if dealt.absent
        ]
        assert len(levels) == 3
        absent.update(levels)
    assert absent == {"long": 3, "short": 3}


@pytest.mark.parametrize(
    ("key", "phases"),
    [("1", ["confidence", "location", "radius"]), ("2", ["confidence"])],
    ids=["present", "absent"],
)
def test_reports_come_in_their_order_and_absent_has_no_place(key, phases):
    hand = searcher("presence", reports=["presence", "confidence", "location", "circle"], confidence_points=7)
    hand.key(key)
    met = []
    while not hand.records(TrialEnded):
        met.append(hand.phase)
        hand.key("6") if hand.phase == "confidence" else hand.click(
            5, 5
        ) if hand.phase == "location" else hand.space()
    assert met == phases
    assert cells(hand, "confidence", "correct", "response_x_px") == (
        (6, True, 5) if key == "1" else (6, False, None)
    )


def test_looks_keep_their_timetable_and_find_the_target_only_while_it_is_there():
    hand = searcher(looks={"on_s": 0.1, "off_s": 0.9}, budgets=None, reports=[], linger_s=0)
    phases = []
    for step_s in (0.05, 0.1, 0.8, 0.1, 0.1):
        hand.wait(step_s)
        phases.append(hand.phase)
    assert phases == ["scene", "gap", "gap", "scene", "gap"]
    hand.saccade(*TARGET.centre)
    hand.wait(0.7)
    assert hand.phase == "gap"
    hand.wait(0.1)
    (ended,) = hand.records(TrialEnded)
    assert (ended.end_reason, ended.duration_s) == ("found", 2.0)
    assert cells(hand, "n_looks", "last_look_s") == (3, 2.0)


def test_small_saccades_spend_no_budget():
    hand = searcher(budgets={2: 1}, min_saccade_px=40)
    for x_px in (520, 600, 630, 700):
        assert not hand.records(Searched)
        hand.saccade(x_px, 400, after_s=0.3)
    hand.wait(0.2)
    assert hand.records(Searched)[0].too_small_s == (0.26, 0.86)
    assert cells(hand, "n_saccades") == (2,)


def test_a_preview_is_masked_and_measured_and_uses_the_scene_up():
    hand = searcher("preview", preview_s=0.25, mask_s=0.05)
    hand.wait(0.26)
    assert hand.phase == "mask"
    hand.until("cue").feed(Abort(hand.now_s, "interrupted", "stopped"))
    assert cells(hand, "preview_shown_s") == (0.25,)
    assert not hand.records(TrialEnded)[0].run_later


@pytest.mark.parametrize(
    ("absent", "words", "then"),
    [(0, "Right.", "solution"), (1, "Wrong.\n\nIt was not in the scene.", "blank")],
)
def test_feedback_tells_the_answer_and_shows_the_target(absent, words, then):
    hand = searcher(**KEYS, absent_share=absent, feedback=True)
    hand.key("f")
    assert hand.elements(Text)[0].text == words
    hand.wait(1.5)
    assert hand.phase == then


def instructions(language, **search):
    (block,) = plan_of(BLOCKS, language=language, search=search).blocks
    return task_of(block).instructions(block)


@pytest.mark.parametrize(
    ("language", "keys", "circle"), [("en", "F: Present", "circle"), ("es", "F: Presente", "círculo")]
)
def test_instructions_follow_the_settings(language, keys, circle):
    assert instructions(language) == LANGUAGES[language]["search_instructions"]
    assert keys in instructions(language, **KEYS)
    assert circle not in instructions(language, **KEYS)
