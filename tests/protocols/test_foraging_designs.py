"""The further settings of foraging, one input at a time."""

import itertools
import math

import numpy as np
import pytest
from by_hand import ByHand, plan_of
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import distance_transform_edt

from gazeforage.protocols.planning.plan import task_of
from gazeforage.protocols.play.events import Dwelt, Press
from gazeforage.protocols.play.outcomes import TrialEnded, TrialStarted
from gazeforage.protocols.schema.texts import LANGUAGES, fill
from gazeforage.protocols.tasks.foraging.records import Clicked
from gazeforage.stimuli.geometry import Box
from gazeforage.stimuli.items.arrays import Scatter, drifted
from gazeforage.stimuli.items.cutouts import is_on_figure, shape_source

RED, BLUE = "shape/red disc", "shape/blue square"
SHAPES = {
    "targets": [{"shape": "disc", "colour": "red", "count": 6, "value": 3}],
    "distractors": [{"shape": "square", "colour": "blue", "count": 6}],
}
FREE = {
    "learn": "none",
    "placement": "scattered",
    "item_px": 50,
    "shuffle_period_s": None,
    "conditions": {"S": SHAPES},
}


def forager(block=(), **foraging):
    blocks = [{"task": "foraging", "condition": "S", "trials": 2, **dict(block)}]
    return ByHand(blocks, foraging=FREE | foraging).until("array")


def centre_of(hand, key, t_s=None):
    array = hand.rules.screen.array.at(hand.now_s if t_s is None else t_s)
    return array.box(array.cells.index(key)).centre


def take(hand, key):
    hand.wait(0.5)
    hand.click(*centre_of(hand, key))


def reasons(hand):
    hand.wait(0.3)
    return [ended.end_reason for ended in hand.records(TrialEnded)]


@pytest.mark.parametrize(
    ("settings", "keys", "reason", "score"),
    [
        ({"max_clicks": None, "time_limit_s": None}, [BLUE] + [RED] * 6, "no_targets", 17),
        ({"goal_points": 5}, [RED, BLUE, RED], "goal", 5),
        ({"on_distractor": "end"}, [RED, BLUE], "distractor", 2),
    ],
)
def test_a_trial_ends_as_its_settings_say(settings, keys, reason, score):
    hand = forager(**settings)
    for key in keys:
        assert hand.phase == "array"
        take(hand, key)
    assert reasons(hand) == [reason]
    assert (hand.records(TrialEnded)[0].status, hand.records(TrialEnded)[0].score) == ("complete", score)


def test_a_restart_is_a_new_array_that_does_not_count_towards_the_block():
    hand = forager(on_distractor="restart", max_attempts=3)
    arrays = []
    for _ in range(6):
        arrays.append(hand.until("array").rules.screen.array.corners_px)
        take(hand, BLUE)
        hand.wait(0.3)
    hand.wait(60)
    started = [each for each in hand.outcomes if isinstance(each, TrialStarted)]
    assert [(each.trial, each.attempt) for each in started] == [
        (1, 1),
        (2, 2),
        (3, 3),
        (4, 1),
        (5, 2),
        (6, 3),
    ]
    assert len(set(arrays)) == 6
    assert hand.rules.finished


def test_travel_follows_a_patch_and_counts_towards_the_blocks_time():
    hand = forager({"trials": 50, "until": {"time_s": 10}}, leave={"travel_s": 4}, time_limit_s=None)
    hand.wait(1)
    hand.space()
    left_s = hand.now_s
    hand.until("travel").until("array")
    assert hand.now_s == pytest.approx(left_s + 4)
    hand.wait(30)
    assert [(each.end_reason, each.duration_s) for each in hand.records(TrialEnded)] == [
        ("left", 1),
        ("time", 5),
    ]
    assert hand.rules.finished


def test_the_space_bar_does_nothing_without_leave():
    hand = forager()
    hand.space()
    assert reasons(hand) == []


def test_a_click_on_a_moving_item_is_judged_against_the_frame_that_was_shown():
    hand = forager(speed_px_s=400)
    shown_s = hand.now_s + 0.5
    at_px = centre_of(hand, RED, shown_s)
    array = hand.rules.screen.array
    assert array.at(shown_s + 0.2).cell_at(*at_px) != array.cells.index(RED), "it has moved on since"
    hand.feed(Press(shown_s + 0.2, hand.rules.screen_id, *at_px, frame_s=shown_s))
    (clicked,) = hand.records(Clicked)
    assert (clicked.points, clicked.thing, clicked.frame_s, clicked.time_s) == (3, 0, 0.5, 0.7)


def test_gaze_selects_and_the_mouse_does_not():
    hand = forager(select="gaze")
    take(hand, RED)
    assert not hand.records(Clicked)
    hand.feed(Dwelt(hand.now_s, hand.rules.screen_id, *centre_of(hand, RED)))
    assert [row["outcome"] for row in hand.rows("clicks")] == ["target"]


@pytest.mark.parametrize(
    ("version", "gap_s", "n_clicks"), [(3, 0.008, 1), (3, 0.12, 1), (3, 0.2, 2), (1, 0.008, 2)]
)
def test_a_doubled_press_has_no_effect_but_in_version_1(version, gap_s, n_clicks):
    hand = ByHand([{"task": "foraging", "condition": "UnValEqPre"}], version=version).until("array")
    hand.click(100, 100)
    hand.wait(gap_s)
    hand.click(101, 100)
    assert len(hand.records(Clicked)) == n_clicks


def test_of_overlapping_items_the_one_with_the_nearest_centre_is_taken():
    array = Scatter((200, 200), 50, ("a", "b", None), ((0, 0), (30, 0), (15, 0)))
    assert [array.cell_at(x_px, 25) for x_px in (10, 39, 41, 79, 80)] == [0, 0, 1, 1, None]


@given(st.floats(-900, 900), st.integers(0, 300), st.integers(0, 2000))
def test_drifting_agrees_with_bouncing_step_by_step(velocity, start, steps):
    place, moving = float(start), velocity
    for _ in range(steps):
        place += moving / 100
        if not 0 <= place <= 300:
            place, moving = (-place if place < 0 else 600 - place), -moving
    assert abs(drifted([(start, 0)], [(velocity, 0)], steps / 100, (300, 300))[0, 0] - place) <= 0.501


def corners_of(slot, **foraging):
    plan = plan_of([{"task": "foraging", "condition": "S"}], slot, foraging=FREE | foraging)
    return plan.trial(plan.blocks[0], 1).corners_px[0]


@given(st.integers(1, 10_000), st.sampled_from(["scattered", "clumped", "grid"]))
def test_items_start_inside_the_area_and_never_overlap(slot, placement):
    corners = corners_of(slot, placement=placement, area_px=[400, 300], rows=3, columns=4, jitter_px=25)
    assert ((corners >= 0) & (corners <= (350, 250))).all()
    assert all(abs(a - b).max() >= 50 for a, b in itertools.combinations(corners, 2))


def test_clumps_hold_one_kind():
    def share_with_a_like_neighbour(placement):
        alike = []
        for slot in range(1, 21):
            corners = corners_of(slot, placement=placement)
            distances = np.linalg.norm(corners[:, None] - corners, axis=2) + np.diag([math.inf] * 12)
            alike += list(distances.argmin(axis=1) // 6 == np.arange(12) // 6)
        return np.mean(alike)

    assert share_with_a_like_neighbour("clumped") > 0.9
    assert share_with_a_like_neighbour("scattered") < 0.6


def instructions(language, **foraging):
    blocks = [{"task": "foraging", "condition": "UnValEqPre"}]
    (block,) = plan_of(blocks, language=language, foraging=foraging).blocks
    return task_of(block).instructions(block)


@pytest.mark.parametrize(
    ("language", "leaving", "clicks"), [("en", "space bar", "clicks"), ("es", "espaciadora", "clics")]
)
def test_instructions_follow_the_settings(language, leaving, clicks):
    published = fill(
        LANGUAGES[language]["foraging_instructions"], max_clicks=20, time_limit_s=30, distractor_points=-1
    )
    assert instructions(language) == published
    patches = instructions(language, leave={"travel_s": 7}, max_clicks=None)
    assert leaving in patches
    assert " 7 " in patches
    assert clicks not in patches


LEAVE = {"leave": {"travel_s": 1}, "time_limit_s": None}


@pytest.mark.parametrize(
    ("settings", "ends"),
    [
        ({}, True),
        (LEAVE, False),
        (LEAVE | {"ends_when_empty": True}, True),
        ({"ends_when_empty": False}, False),
    ],
)
def test_an_emptied_patch_stays_if_the_participant_is_to_leave_it(settings, ends):
    hand = forager(**settings)
    for _ in range(6):
        take(hand, RED)
    assert reasons(hand) == (["no_targets"] if ends else [])
    (block,) = hand.rules.plan.blocks
    assert ("not be told" in task_of(block).instructions(block)) != ends


def test_the_time_in_an_emptied_patch_counts_until_it_is_left():
    hand = forager(**LEAVE)
    for _ in range(6):
        take(hand, RED)
    hand.wait(4)
    hand.space()
    assert reasons(hand) == ["left"]
    assert hand.records(TrialEnded)[0].duration_s == 7


@pytest.mark.parametrize("placing", [{}, {"placement": "grid", "item_px": None}], ids=["scattered", "grid"])
@pytest.mark.parametrize(("hit", "points"), [("outline", 0), ("square", 3)])
def test_the_corner_of_a_discs_square_is_not_the_disc(placing, hit, points):
    hand = forager(hit=hit, **placing)
    array = hand.rules.screen.array
    box = array.box(array.cells.index(RED))
    hand.click(box.left + 3, box.top + 3)
    assert [click.points for click in hand.records(Clicked)] == [points]


@pytest.mark.parametrize("shape", ["disc", "square", "triangle", "diamond"])
@pytest.mark.parametrize("margin_px", [0, 5])
def test_a_figure_is_hit_where_it_is_drawn_or_within_the_margin(shape, margin_px):
    drawn = np.array(shape_source(shape, (255, 0, 0)).load().resize((48, 48)))[..., 3] > 127
    distances_px = distance_transform_edt(~np.pad(drawn, 10))
    for (y, x), distance_px in np.ndenumerate(distances_px):
        is_hit = is_on_figure(shape, Box(10, 10, 48, 48), (x, y), margin_px)
        if distance_px <= margin_px:
            assert is_hit
        elif distance_px > margin_px + 2.5:
            assert not is_hit


def test_the_margin_reaches_out_from_the_figure():
    hand = forager(select_margin_px=4)
    for distance_px in (31, 28):  # the disc's radius is 25
        x_px, y_px = centre_of(hand, RED)
        hand.wait(0.5)
        hand.click(x_px + distance_px / math.sqrt(2), y_px + distance_px / math.sqrt(2))
    assert [click.points for click in hand.records(Clicked)] == [0, 3]


def test_gaze_takes_a_shape_from_anywhere_in_its_square():
    hand = forager(select="gaze")
    x_px, y_px = centre_of(hand, RED)
    hand.feed(Dwelt(hand.now_s, hand.rules.screen_id, x_px - 22, y_px - 22))
    assert [click.points for click in hand.records(Clicked)] == [3]
