"""A search that changes as it runs, or ends by a dwell or a brief exposure, one input at a time."""

import json

import pytest
from by_hand import ByHand

from gazeforage.protocols.planning.task import task_named
from gazeforage.protocols.play.events import Key, Saccade, SaccadeBegan, Shown
from gazeforage.protocols.play.outcomes import TrialEnded
from gazeforage.stimuli.items.arrays import Scatter
from gazeforage.stimuli.screen import Disc, Text

KINDS = {"target": {"shape": "T"}, "other": {"shape": "L"}}
RING = {"size": 4, "placement": "ring", "radius_px": 200, "item_px": 40, "kinds": KINDS}
KEYS = {"cue": "none", "start": "centre", "budgets": None, "stop_on_target": False, "reports": []}
KEYS["answer_keys"] = {"f": "present", "j": "absent"}
LATE = RING | {"kinds": KINDS | {"target": {"shape": "T", "visible": False}}}
SHOW = {"when": {"time_s": 1}, "kinds": ["target"], "set": {"visible": True}}


def searcher(array=RING, **search):
    return ByHand([{"task": "search", "trials": 2}], search={**KEYS, "array": array, **search}).until("scene")


def turning(**when):
    return {"when": when, "kinds": "target", "set": {"rotation": 90}}


def target(hand):
    return next((cell for cell in hand.rules.screen.array.cells if cell and cell.shape == "T"), None)


def cells(hand, *names):
    (row,) = hand.rows()
    return tuple(row.get(name) for name in names)


@pytest.mark.parametrize("absent", [0, 1])
def test_the_answers_clock_starts_with_the_last_kind_and_an_earlier_key_is_no_answer(absent):
    hand = searcher(LATE, changes=[SHOW], absent_share=absent)
    early_screen = hand.rules.screen_id
    hand.wait(0.5)
    hand.key("j")
    assert (hand.phase, target(hand)) == ("scene", None)
    hand.wait(0.5)
    assert (target(hand) is None) == absent
    hand.key("j", early_screen)  # pressed before the flip, and delivered after it
    hand.wait(0.4)
    hand.key("f")
    assert cells(hand, "answer", "answer_time_s", "answer_from_s", "early_keys") == ("present", 0.4, 1, 2)


def test_a_change_that_shows_nothing_new_leaves_the_clock_alone():
    hand = searcher(changes=[SHOW])
    hand.wait(1.4)
    hand.key("f")
    assert cells(hand, "answer_time_s", "early_keys") == (1.4, 0)


def test_gaze_finds_a_target_only_while_it_is_visible():
    hand = searcher(LATE, changes=[SHOW], stop_on_target=True, answer_keys=None)
    hand.saccade(*hand.rules.truth().centre)
    hand.wait(2)
    assert cells(hand, "found", "n_saccades") == (True, 1)
    assert hand.records(TrialEnded)[0].duration_s == 1.2


def test_changes_on_a_timetable_make_items_blink_and_their_areas_follow():
    hide = {"when": {"every_s": 0.4, "time_s": 0.3}, "kinds": "target", "set": {"visible": False}}
    show = {"when": {"every_s": 0.4}, "kinds": "target", "set": {"visible": True}}
    hand = searcher(changes=[hide, show])
    trial = hand.rules.trial.trial
    hand.wait(1)
    hand.key("f")
    assert [(row["change"], row["time_s"]) for row in hand.rows("changes")] == [
        (1, 0.3),
        (2, 0.4),
        (1, 0.7),
        (2, 0.8),
    ]
    areas = task_named("search").areas(trial.log_of(hand.rules.trial_records or hand.outcomes))
    stretches = [(area.from_s, area.to_s) for area in areas if area.kind == "target"]
    assert stretches == [(0, 0.3), (0.4, 0.7), (0.8, float("inf"))]


@pytest.mark.parametrize(("flip_s", "is_inside"), [(0.012, True), (0.05, False)])
def test_a_change_comes_as_the_nth_saccade_begins_and_a_late_one_is_flagged(flip_s, is_inside):
    hand = searcher(changes=[turning(saccade=2)])
    hand.saccade(50, 50)
    hand.wait(0.2)
    assert (hand.rules.screen.awaits_saccade, target(hand).rotation) == (True, 0)
    began_s = hand.now_s
    hand.outcomes += hand.rules.feed(SaccadeBegan(began_s))
    assert (hand.rules.screen.awaits_saccade, target(hand).rotation) == (False, 90)
    assert hand.rules.screen.n_changes == 1
    hand._shown = hand.rules.screen_id
    events = [Shown(began_s + flip_s, hand.rules.screen_id), Saccade(began_s + 0.04, began_s, 90, 90)]
    for event in sorted(events, key=lambda event: event.t_s):
        hand.feed(event)
    hand.wait(0.3)
    hand.key("f")
    (row,) = hand.rows("changes")
    assert (row["when"], row["lag_s"], row["inside_saccade"]) == ("saccade", flip_s, is_inside)
    assert [look["rotation"] for look in json.loads(row["drawn"]).values()] == [90]
    assert cells(hand, "flags") == ([] if is_inside else ["change_missed_saccade"],)


def test_a_saccade_whose_start_went_unreported_still_brings_its_change():
    hand = searcher(changes=[turning(saccade=1)])
    hand.saccade(50, 50, blink=False)
    assert target(hand).rotation == 90


def test_a_blink_is_not_counted_as_a_saccade():
    hand = searcher(changes=[turning(saccade=2)])
    hand.saccade(50, 50, blink=True)
    hand.saccade(60, 90)
    assert target(hand).rotation == 0


def test_gaze_on_a_kind_sets_a_change_off():
    hand = searcher(changes=[turning(gaze_on="other")])
    array = hand.rules.screen.array
    hand.saccade(*hand.rules.truth().centre)
    assert target(hand).rotation == 0
    hand.saccade(*array.centre(next(n for n, cell in enumerate(array.cells) if cell.shape == "L")))
    assert target(hand).rotation == 90


def test_all_that_changes_draw_is_made_ready_before_the_trial():
    change = {"when": {"every_s": 0.2}, "kinds": "other", "set": {"rotation": {"normal": [0, 30]}}}
    hand = searcher(changes=[change, turning(saccade=1)], time_limit_s=2)
    assets = task_named("search").assets(hand.rules.trial.trial)
    ready = {cell for each in assets if isinstance(each, Scatter) for cell in each.cells}
    seen = set()
    hand.saccade(50, 50)
    while hand.phase == "scene":
        seen.update(hand.rules.screen.array.cells)
        hand.wait(0.1)
    assert len(seen) > 25
    assert seen <= ready


def test_after_shuffles_and_drift_the_target_is_logged_where_it_last_stood():
    hand = searcher(RING | {"shuffle_period_s": 0.5, "speed_px_s": 40})
    hand.wait(1.2)
    frame = hand.rules.screen.at(hand.now_s).array
    at_px = frame.centre(next(n for n, cell in enumerate(frame.cells) if cell.shape == "T"))
    hand.key("f")
    assert cells(hand, "target_x_px", "target_y_px") == at_px
    rows = hand.rows("layouts")
    assert [(row["layout"], row["onset_s"]) for row in rows[::4]] == [(0, 0), (1, 0.5), (2, 1)]
    (last,) = (row for row in rows[-4:] if row["kind"] == "target")
    assert last["x_px"] + 0.2 * last["velocity_x_px_s"] == pytest.approx(at_px[0], abs=0.51)


def test_looks_keep_their_timetable_through_changes():
    hand = searcher(changes=[turning(time_s=0.05), turning(time_s=0.5)], looks={"on_s": 0.1, "off_s": 0.9})
    hand.wait(1.05)
    hand.key("f")
    assert cells(hand, "n_looks", "last_look_s") == (2, 1)
    assert [row["time_s"] for row in hand.rows("changes")] == [0.05, 1]


def test_a_brief_array_goes_and_its_answer_still_counts():
    hand = searcher(show_s=0.1, mask_s=0.2)
    hand.wait(0.15)
    assert hand.phase == "mask"
    hand.wait(0.45)
    hand.key("f")
    assert cells(hand, "correct", "answer_time_s", "late") == (True, 0.6, False)
    assert hand.records(TrialEnded)[0].duration_s == 0.1


def test_a_search_that_gaze_has_decided_does_not_linger_past_its_exposure():
    hand = searcher(show_s=0.15, stop_on_target=True, answer_keys=None)
    hand.saccade(*hand.rules.truth().centre)
    hand.wait(1)
    assert hand.records(TrialEnded)[0].duration_s == 0.15


def test_finding_takes_a_dwell_that_a_corrective_saccade_does_not_break():
    hand = searcher(found_dwell_s=0.5, stop_on_target=True, answer_keys=None, linger_s=0)
    x_px, y_px = hand.rules.truth().centre
    hand.saccade(x_px, y_px)
    hand.wait(0.48)
    hand.feed(SaccadeBegan(hand.now_s))  # the dwell's end passes with the eyes in flight
    hand.saccade(240, 240, after_s=0.04)
    hand.saccade(x_px, y_px, after_s=0.38)
    hand.saccade(x_px + 9, y_px, after_s=0.3)
    assert hand.phase == "scene"
    hand.wait(1)
    assert cells(hand, "found", "n_saccades") == (True, 4)
    assert hand.records(TrialEnded)[0].duration_s == 1.5


@pytest.mark.parametrize(
    ("key", "score", "words"), [("f", 10, "Right."), ("j", -5, "Wrong."), ("x", -5, "Too slow.")]
)
def test_answers_earn_points_that_are_shown(key, score, words):
    hand = searcher(points={"right": 10, "wrong": -5}, time_limit_s=1)
    hand.feed(Key(hand.now_s, hand.rules.screen_id, key))
    hand.wait(1.2)
    assert hand.elements(Text)[0].text == f"{words}\n\nPoints: {score:+}\nTotal: {score}"
    assert hand.records(TrialEnded)[0].score == score


@pytest.mark.parametrize(
    ("absent", "key", "correct"), [(0, "a", True), (0, "b", False), (1, "c", True), (1, "a", False)]
)
def test_the_right_answer_is_a_setting_unless_there_is_no_target(absent, key, correct):
    keys = {"a": "Left", "b": "right", "c": "absent"}
    hand = searcher(answer_keys=keys, correct_answer="left", absent_share=absent)
    hand.key(key)
    assert cells(hand, "correct") == (correct,)


@pytest.mark.parametrize("stays", [False, True])
def test_the_start_dot_can_stay(stays):
    hand = searcher(dot_stays=stays)
    assert [(dot.x_px, dot.y_px) for dot in hand.elements(Disc)] == [(240, 240)] * stays


@pytest.mark.parametrize(("path", "is_told"), [("search.time_limit_s", False), ("search.show_s", True)])
def test_a_deadline_that_a_staircase_moves_is_not_stated(path, is_told):
    stairs = {"sets": path, "by": "correct", "start": 2, "step": 0.1, "min": 0.5, "max": 3}
    hand = ByHand(
        [{"task": "search", "adapt": "s"}], staircases={"s": stairs}, search={**KEYS, "array": RING}
    )
    assert ("seconds to answer" in hand.elements(Text)[0].text) == is_told
