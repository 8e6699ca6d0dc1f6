"""Foraging among drawn items: distributions, places, changes, and patches with no target."""

import itertools
import math

import pytest
from by_hand import ByHand, plan_of
from hypothesis import given, settings
from hypothesis import strategies as st

from gazeforage.protocols import Protocol
from gazeforage.protocols.planning.design import cells_of_task
from gazeforage.protocols.planning.plan import Position
from gazeforage.protocols.planning.task import task_named
from gazeforage.protocols.play.events import SaccadeBegan
from gazeforage.protocols.play.outcomes import Fixated, TrialEnded, TrialStarted
from gazeforage.protocols.schema.upgrade import PROTOCOL_VERSION
from gazeforage.protocols.tasks.foraging.records import Clicked, ForagingStarted
from gazeforage.protocols.tasks.items.memorisation import RecognitionAnswered
from gazeforage.stimuli.items.arrays import Scatter
from gazeforage.stimuli.screen import LoneItem, Number

FORAGING = task_named("foraging")
BLOCKS = [{"task": "foraging", "condition": "S", "trials": 2}]
RIPE = {
    "shape": "disc",
    "colour": {"from": "green", "to": "red", "normal": [0.7, 0.1]},
    "count": 4,
    "value": 3,
}
UNRIPE = {"shape": "disc", "colour": {"from": "green", "to": "red", "normal": [0.4, 0.1]}, "count": 5}
BAR = {"shape": "bar", "colour": "red", "count": 3}
FREE = {"learn": "none", "placement": "scattered", "item_px": 50, "shuffle_period_s": None}


def section(targets=(RIPE,), distractors=(UNRIPE,), **foraging):
    return FREE | foraging | {"conditions": {"S": {"targets": targets, "distractors": distractors}}}


def forager(*kinds, **foraging):
    return ByHand(BLOCKS, foraging=section(*kinds, **foraging)).until("array")


def faults(*kinds, **foraging):
    protocol = Protocol(version=PROTOCOL_VERSION, blocks=BLOCKS, foraging=section(*kinds, **foraging))
    (cell,) = cells_of_task(protocol, "foraging")
    return [f"{'.'.join(map(str, fault.place))}: {fault}" for fault in FORAGING.check(cell)]


def array(hand):
    return hand.rules.screen.array


def take(hand, thing):
    hand.wait(0.5)
    hand.click(*array(hand).centre(thing))


def trial_of(hand):
    return hand.rules.plan.trial_at(Position(1, 1, 0, 1))


def areas(hand):
    first = next(n for n, outcome in enumerate(hand.outcomes) if isinstance(outcome, TrialStarted))
    return list(FORAGING.areas(trial_of(hand).log_of(hand.outcomes[first + 1 :])))


def test_each_items_own_colour_is_shown_journalled_and_tabled():
    hand = forager([RIPE | {"name": "ripe"}])
    shown = array(hand).cells
    assert len({item.colour for item in shown}) > 5
    assert hand.records(ForagingStarted)[0].appearances == shown
    take(hand, 1)
    take(hand, 6)
    layouts = hand.rows("layouts")
    assert [row["colour"] for row in layouts] == ["#" + bytes(item.colour).hex() for item in shown]
    assert [row["kind"] for row in layouts] == ["ripe"] * 4 + ["distractor"] * 5
    assert [(row["kind"], row["area"], row["points"]) for row in hand.rows("clicks")] == [
        ("ripe", 2, 3),
        ("distractor", 7, -1),
    ]
    assert hand.rules.trial.targets_in(array(hand)) == [0, -1, 0, 0] + [-1] * 5


@pytest.mark.parametrize(("hit", "points"), [("outline", [0, 1]), ("square", [1, 0])])
def test_a_click_beside_a_bar_counts_only_by_its_square(hit, points):
    hand = forager([BAR | {"rotation": 90}], hit=hit)
    x_px, y_px = array(hand).centre(0)
    hand.click(x_px, y_px + 20)
    hand.wait(0.5)
    hand.click(x_px + 20, y_px)
    assert [click.points for click in hand.records(Clicked)] == points


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.sampled_from(["grid", "scattered", "clumped", "ring"]), st.integers(20, 60), st.integers(1, 50))
def test_turned_items_of_any_size_never_overlap(placement, size_px, slot):
    turned = {"shape": "square", "size_px": size_px, "rotation": {"normal": [0, 40]}, "count": 8}
    placing = {"ring": {"radius_px": 300}, "grid": {"rows": 5, "columns": 5, "cell_px": 100, "jitter_px": 7}}
    foraging = section([BAR], [turned], placement=placement, **placing.get(placement, {}))
    trial = plan_of(BLOCKS, slot, foraging=foraging).trial_at(Position(1, 1, 0, 1))
    (shown,) = (each for each in FORAGING.assets(trial) if isinstance(each, Scatter))
    for one, other in itertools.combinations(range(11), 2):
        gaps_px = [abs(a - b) for a, b in zip(shown.centre(one), shown.centre(other), strict=True)]
        needed_px = [
            (a + b) / 2 for a, b in zip(shown.cells[one].extent_px, shown.cells[other].extent_px, strict=True)
        ]
        assert gaps_px[0] >= needed_px[0] or gaps_px[1] >= needed_px[1]


@pytest.mark.parametrize(("slot", "angle_deg"), [(1, 90), (2, 135)])
def test_a_kind_keeps_to_its_place_on_a_ring_through_shuffles(slot, angle_deg):
    ring = {
        "placement": "ring",
        "radius_px": 200,
        "ring_places": 8,
        "places_turn": True,
        "shuffle_period_s": 1,
    }
    hand = ByHand(BLOCKS, slot=slot, foraging=section([BAR | {"count": 1, "places": [3]}], **ring)).until(
        "array"
    )
    hand.wait(3.5)
    rows = [row for row in hand.rows("layouts") if row["kind"] == "target"]
    middle_px = hand.rules.screen.size_px[0] / 2
    expected_px = (
        middle_px + 200 * math.sin(math.radians(angle_deg)),
        middle_px - 200 * math.cos(math.radians(angle_deg)),
    )
    assert [row["place"] for row in rows] == [3] * 4
    assert all(math.dist((row["x_px"], row["y_px"]), expected_px) < 0.75 for row in rows)


def test_targets_that_come_later_cannot_be_taken_or_fixated_before():
    late = BAR | {"name": "late", "visible": False, "value": 5}
    hand = forager(
        [RIPE, late], changes=[{"when": {"taken": 2}, "kinds": ["late"], "set": {"visible": True}}]
    )
    hand.saccade(*array(hand).centre(4))
    for thing in (4, 0, 8, 1):
        assert array(hand).cells[4] is None
        take(hand, thing)
    hand.saccade(*array(hand).centre(4))
    take(hand, 4)
    hand.saccade(0, 0)
    assert [click.points for click in hand.records(Clicked)] == [0, 3, -1, 3, 5]
    assert [fixation.item for fixation in hand.records(Fixated)][1:] == [None, 1]
    (row,) = hand.rows("changes")
    assert (row["when"], row["time_s"], row["n_items"]) == ("taken", 2.1, 3)
    assert [(area.from_s, round(area.to_s, 6)) for area in areas(hand) if area.kind == "late"] == [
        (2.1, 2.7),
        *[(2.1, math.inf)] * 2,
    ]


def test_timed_changes_fall_among_shuffles_and_spare_what_was_taken():
    change = {"when": {"every_s": 2}, "kinds": ["target"], "set": {"rotation": {"normal": [0, 20]}}}
    hand = forager([BAR], changes=[change], shuffle_period_s=3, time_limit_s=7)
    ready = {
        item for each in FORAGING.assets(trial_of(hand)) if isinstance(each, Scatter) for item in each.cells
    }
    take(hand, 0)
    rotations = []
    for _ in range(6):
        hand.wait(1)
        assert array(hand).cells[0] is None
        assert ready.issuperset(array(hand).cells[1:])
        rotations.append(array(hand).cells[1].rotation)
    assert [len(list(run)) for _, run in itertools.groupby(rotations)] == [1, 2, 2, 1]
    assert [(row["time_s"], row["layout"], row["n_items"]) for row in hand.rows("changes")] == [
        (2, 0, 2),
        (4, 1, 2),
        (6, 2, 2),
    ]
    assert [row["rotation"] for row in hand.rows("layouts") if row["area"] == 2] == [
        0,
        rotations[2],
        rotations[5],
    ]
    hand.wait(1)
    assert [(ended.end_reason, ended.duration_s) for ended in hand.records(TrialEnded)] == [("time", 7)]


def test_a_change_comes_as_its_saccade_begins():
    hand = forager([BAR], changes=[{"when": {"saccade": 2}, "kinds": ["target"], "set": {"colour": "blue"}}])
    hand.saccade(5, 5)
    assert hand.rules.screen.awaits_saccade
    assert array(hand).cells[0].colour == (255, 0, 0)
    hand.wait(0.3)
    hand.feed(SaccadeBegan(hand.now_s - 0.01))
    assert array(hand).cells[0].colour == (0, 0, 255)
    hand.saccade(9, 9, after_s=0.03)
    (row,) = hand.rows("changes")
    assert (row["lag_s"], row["inside_saccade"]) == (0.01, True)


def test_gaze_on_a_kind_changes_pictures_of_the_pool():
    change = {"when": {"gaze_on": "target"}, "kinds": ["distractor"], "set": {"visible": False}}
    blocks = [{"task": "foraging", "condition": "UnValEqPre", "trials": 1}]
    hand = ByHand(blocks, foraging={"changes": [change]}).until("array")
    hand.saccade(*array(hand).centre(104))
    assert sum(map(bool, array(hand).cells)) == 105
    hand.saccade(*array(hand).centre(0))
    assert sum(map(bool, array(hand).cells)) == 32


def test_a_patch_with_no_target_stays_until_it_is_left():
    hand = forager([RIPE | {"count": 0}], leave={"travel_s": 1}, ends_when_empty=True)
    take(hand, 0)
    hand.wait(2)
    hand.space()
    hand.wait(0.5)
    assert [(ended.end_reason, ended.score) for ended in hand.records(TrialEnded)] == [("left", -1)]
    assert [row["count"] for row in hand.rows("targets")] == [0]


def test_every_choice_of_a_target_is_shown_and_one_is_tested():
    tee = {"shape": "T", "rotation": {"any_of": [90, 270]}, "count": 2, "value": 4}
    hand = ByHand(BLOCKS, foraging=section([tee], [BAR], learn="tests")).until("memorise")
    assert [item.appearance.rotation for item in hand.elements(LoneItem)] == [90, 270]
    assert [number.value for number in hand.elements(Number)] == [4, 4]
    hand.space()
    for _ in range(2):
        hand.wait(0.5)
        (shown,) = (item for item in hand.elements(LoneItem) if item.appearance.shape == "T")
        hand.click(shown.x_px, shown.y_px)
    assert [(each.test, each.item, each.correct) for each in hand.records(RecognitionAnswered)] == [
        (1, "T", True),
        (2, "T", True),
    ]


def test_targets_of_one_name_are_learned_anew_when_their_look_changes():
    levels = {
        str(angle): {"foraging": section([BAR | {"rotation": angle}], learn="show")} for angle in (0, 90)
    }
    factors = {"tilt": {"varies": "trials", "levels": levels}}
    hand = ByHand([BLOCKS[0] | {"cross": ["tilt"]}], factors=factors).until("memorise")
    (first,) = hand.elements(LoneItem)
    (second,) = hand.until("array").until("memorise").elements(LoneItem)
    assert {first.appearance.rotation, second.appearance.rotation} == {0, 90}


HIDE = {"when": {"time_s": 1}, "kinds": ["target"], "set": {"visible": False}}


@pytest.mark.parametrize(
    ("kinds", "foraging", "fault"),
    [
        (([BAR], [BAR | {"rotation": 180}]), {}, "distractors.0: red bar (distractor 1) can look just like"),
        (([{"shape": "bar"}],), {}, "targets.0: give its `count`"),
        (([BAR | {"visible": False}],), {}, "targets.0.visible: nothing in `changes` shows target"),
        (([BAR | {"count": 0}],), {"time_limit_s": None}, "could stay for ever"),
        (([BAR],), {"time_limit_s": None, "changes": [HIDE]}, "could stay for ever"),
        (([BAR | {"count": 0}], []), {}, "has 0 items"),
        (([BAR | {"places": [1]}],), {}, "`places` are those of a grid or a ring"),
        (([BAR | {"size_px": 90}],), {"placement": "grid"}, "needs 90 px"),
        (([BAR],), {"changes": [HIDE | {"kinds": ["targets"]}]}, "changes.0.kinds: there is no kind targets"),
        (([BAR],), {"changes": [HIDE | {"when": {"taken": 21}}]}, "this never comes"),
    ],
)
def test_a_design_that_cannot_work_is_refused(kinds, foraging, fault):
    (found,) = faults(*kinds, **foraging)
    assert fault in found


def test_a_second_wave_may_look_like_the_first():
    show = {"when": {"time_s": 5}, "kinds": ["more"], "set": {"visible": True}}
    assert not faults([BAR, BAR | {"name": "more", "visible": False}], changes=[show], time_limit_s=None)


def test_a_staircase_on_cleared_patches_moves_a_limit_that_is_then_not_promised():
    rule = {
        "sets": "foraging.time_limit_s",
        "by": "cleared",
        "start": 9,
        "step": 2,
        "down": 1,
        "min": 1,
        "max": 20,
    }
    block = BLOCKS[0] | {"trials": 3, "adapt": "limit"}
    hand = ByHand([block], foraging=section([BAR | {"count": 1}]), staircases={"limit": rule})
    told = FORAGING.instructions(hand.rules.plan.blocks[0])
    assert "20 clicks" in told
    assert "seconds" not in told
    take(hand.until("array"), 0)
    hand.until("array").wait(7.5)
    hand.until("array").wait(9.5)
    assert [ended.duration_s for ended in hand.records(TrialEnded)] == [0.5, 7, 9]
