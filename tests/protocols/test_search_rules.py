import pytest
from by_hand import TARGET, ByHand

from gazeforage.protocols.play.events import Release
from gazeforage.protocols.play.outcomes import Fixated, TrialEnded
from gazeforage.protocols.tasks.search.records import Located, Searched, Sized
from gazeforage.stimuli.screen import Picture


def session(budget=2):
    return ByHand([{"task": "search", "trials": 2}], search={"budgets": {budget: 1}})


def test_the_cue_is_doubled_for_three_seconds_and_the_scene_waits_for_gaze():
    hand = session().until("cue")
    assert hand.elements(Picture)[0].box == (440, 312, 144, 144)
    hand.wait(2.99)
    assert hand.phase == "cue"
    hand.wait(60)
    assert hand.phase == "start_dot"


def test_the_scene_goes_200_ms_after_the_last_saccade_allowed():
    hand = session().until("scene")
    hand.saccade(600, 600)
    hand.saccade(700, 600)
    hand.saccade(*TARGET.centre, after_s=0.19)  # too late to count
    assert hand.phase == "scene"
    hand.wait(0.01)
    assert hand.phase == "location"
    assert hand.records(Searched) == [Searched(found=False, n_saccades=2, blank_lag_s=0.2)]
    hand.saccade(0, 0)
    assert [fixation.lingering for fixation in hand.records(Fixated)] == [False, False, False, True]


@pytest.mark.parametrize(("x_px", "found"), [(84, True), (83.9, False), (187.9, True), (188, False)])
def test_a_landing_within_16_px_of_the_box_finds_it(x_px, found):
    hand = session(budget=1).until("scene")
    hand.saccade(x_px, 130)
    hand.wait(0.2)
    assert hand.records(Searched)[0].found == found


def test_blinks_and_saccades_from_before_the_scene_cost_nothing():
    hand = session().until("scene")
    hand.saccade(600, 600, after_s=0.02)
    hand.saccade(610, 600, blink=True)
    hand.saccade(700, 600)
    hand.saccade(*TARGET.centre, blink=True)
    hand.wait(0.2)
    assert hand.records(Searched) == [Searched(found=True, n_saccades=1, blank_lag_s=0.2)]


def test_a_still_eye_ends_at_twenty_seconds_and_the_reports_follow():
    hand = session().until("scene")
    hand.wait(21)
    hand.click(5, 6, "right")
    hand.click(300, 200)
    for button in ("left", "left", "left", "right"):
        hand.wait(0.2)
        hand.click(0, 0, button)
        hand.feed(Release(hand.now_s, button))
    hand.space()
    assert hand.records(Located) == [Located(300, 200, time_s=1)]
    assert hand.records(Sized)[0].radius_px == 9
    assert hand.records(TrialEnded) == [TrialEnded(1, "complete", "time", duration_s=20)]


@pytest.mark.parametrize(("button", "radius_px"), [("left", 7 + 2 * 11), ("right", 3)])
def test_a_held_button_repeats_within_the_limits(button, radius_px):
    hand = session().until("location")
    hand.click(300, 200)
    hand.click(0, 0, button)
    hand.wait(0.51)
    hand.feed(Release(hand.now_s, button))
    hand.wait(5)
    hand.space()
    assert hand.records(Sized)[0].radius_px == radius_px


def test_the_last_fixation_is_counted_until_the_scene_goes():
    hand = session(budget=1).until("scene")
    hand.saccade(700, 700, after_s=0.3)
    hand.wait(0.5)
    hand.saccade(600, 600)
    last = hand.records(Fixated)[-1]
    assert (last.x_px, last.onset_s, last.duration_s, last.clipped) == (700, 0.3, 0.2, True)
