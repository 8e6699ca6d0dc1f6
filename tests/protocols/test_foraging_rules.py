from collections import Counter

from by_hand import ByHand
from hypothesis import given
from hypothesis import strategies as st

from gazeforage.protocols.play.outcomes import TrialEnded
from gazeforage.protocols.tasks.foraging.records import (
    Clicked,
    ForagingStarted,
    LayoutShown,
    RecognitionAnswered,
)
from gazeforage.stimuli.items.arrays import Grid
from gazeforage.stimuli.screen import Number, Picture


def session(condition="UnValEqPre", **foraging):
    return ByHand([{"task": "foraging", "condition": condition, "trials": 2}], foraging=foraging)


def grid(hand):
    return hand.elements(Grid)[0]


def values(hand):
    started = hand.records(ForagingStarted)[-1]
    points = {f"item/{name}": value for name, value in zip(started.targets, started.values, strict=True)}
    return {None: 0, **points, **{f"item/{name}": -1 for name in started.distractors}}


def place_of(hand, points):
    worth = [values(hand)[key] for key in grid(hand).cells]
    return grid(hand).box(worth.index(points)).centre


def test_targets_distractors_and_blanks_each_use_a_click():
    hand = session().until("array")
    assert (len(grid(hand).cells), sum(map(bool, grid(hand).cells))) == (256, 105)
    best = place_of(hand, 16)
    for place in (best, best, place_of(hand, -1), place_of(hand, 0)):
        hand.wait(0.2)  # or the second would be a doubled press
        hand.click(*place)
    assert [click.points for click in hand.records(Clicked)] == [16, 0, -1, 0]
    assert [number.value for number in hand.elements(Number)] == [15, 16]


def test_the_best_twenty_clicks_reach_the_upper_bound_and_end_the_trial():
    hand = session().until("array")
    for points in [16] * 8 + [8] * 8 + [4] * 4:
        hand.click(*place_of(hand, points))
    hand.wait(0.2)
    (ended,) = hand.records(TrialEnded)
    assert (ended.end_reason, ended.score, hand.records(ForagingStarted)[0].upper_bound) == (
        "clicks",
        208,
        208,
    )


def test_the_last_target_ends_the_trial():
    hand = session("Few", conditions={"Few": {"values": [5], "counts": [2]}}).until("array")
    for _ in range(2):
        hand.click(*place_of(hand, 5))
    hand.wait(0.2)
    assert [(ended.end_reason, ended.score) for ended in hand.records(TrialEnded)] == [("no_targets", 10)]


def test_items_shuffle_every_three_seconds_until_thirty_and_collected_ones_stay_away():
    hand = session().until("array")
    hand.click(*place_of(hand, 16))
    before = grid(hand).cells
    hand.wait(3)
    assert grid(hand).cells != before
    assert Counter(grid(hand).cells) == Counter(before)
    hand.wait(28)
    assert [layout.onset_s for layout in hand.records(LayoutShown)] == list(range(0, 30, 3))
    assert [(ended.end_reason, ended.duration_s) for ended in hand.records(TrialEnded)] == [("time", 30)]


def test_a_click_that_arrives_after_a_shuffle_is_judged_on_what_was_seen():
    hand = session().until("array")
    seen, place = hand.rules.screen_id, place_of(hand, 16)
    hand.wait(3)
    hand.click(*place, screen=seen)
    assert [(click.points, click.layout) for click in hand.records(Clicked)] == [(16, 0)]
    assert [values(hand)[key] for key in grid(hand).cells].count(16) == 7


def learn(hand):
    assert hand.phase == "memorise"
    shown = {p.key: n.value for p, n in zip(hand.elements(Picture), hand.elements(Number), strict=True)}
    hand.space()
    return shown


def pick(hand, wanted):
    hand.wait(0.2)
    hand.click(*next(picture for picture in hand.elements(Picture) if wanted(picture.key)).box.centre)


def pass_value_test(hand, learned):
    for _ in learned:
        pick(hand, lambda key: learned[key] == hand.elements(Number)[0].value)


def test_an_error_in_either_recognition_test_leads_back_to_the_pictures():
    hand = session().until("memorise")
    learned = learn(hand)
    pick(hand, lambda key: learned[key] != hand.elements(Number)[0].value)
    hand.wait(1.5)
    pass_value_test(hand, learn(hand))
    assert (hand.phase, len(hand.elements(Picture))) == ("recognise_targets", 7)
    pick(hand, lambda key: key not in learned)
    hand.wait(1.5)
    pass_value_test(hand, learn(hand))
    for target in learned:
        pick(hand, target.__eq__)
    assert hand.rules.upcoming.record.trial == 1
    assert [(a.attempt, a.test) for a in hand.records(RecognitionAnswered) if not a.correct] == [
        (1, 1),
        (2, 2),
    ]


@given(st.lists(st.tuples(st.floats(0, 2.5), st.integers(-40, 1060), st.integers(-40, 1060)), max_size=30))
def test_any_clicks_score_what_was_under_them(clicks):
    hand, expected = session().until("array"), []
    for wait_s, x_px, y_px in clicks:
        hand.wait(wait_s)
        if hand.phase != "array":
            break
        inside = 0 <= x_px < 1024 and 0 <= y_px < 1024
        expected.append(values(hand)[grid(hand).cells[y_px // 64 * 16 + x_px // 64]] if inside else 0)
        hand.click(x_px, y_px)
    hand.wait(31)
    assert [click.points for click in hand.records(Clicked)] == expected
    assert len(expected) <= 20
    assert hand.records(TrialEnded)[0].score == sum(expected) == hand.rules.total_score


def test_the_right_button_collects_nothing():
    hand = session().until("array")
    hand.click(*place_of(hand, 16), button="right")
    assert hand.records(Clicked) == []
    assert [number.value for number in hand.elements(Number)] == [0, 20]


def test_a_click_on_its_way_after_the_last_allowed_one_does_not_count():
    hand = session(max_clicks=1).until("array")
    array, second = hand.rules.screen_id, place_of(hand, 8)
    hand.click(*place_of(hand, 16))
    hand.click(*second, screen=array)
    hand.wait(0.2)
    assert [click.points for click in hand.records(Clicked)] == [16]
    assert hand.records(TrialEnded)[0].score == 16
