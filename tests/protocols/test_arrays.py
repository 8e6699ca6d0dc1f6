"""Search in arrays: what is dealt and drawn."""

import math
from collections import Counter
from itertools import combinations

import pytest
from by_hand import ByHand, plan_of
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from gazeforage.protocols import Protocol, SettingError
from gazeforage.protocols.planning.checks import design_faults
from gazeforage.protocols.schema.upgrade import PROTOCOL_VERSION
from gazeforage.protocols.tasks.items.placing import matched
from gazeforage.stimuli.catalogue import Catalogue
from gazeforage.stimuli.gallery import name_of
from gazeforage.stimuli.screen import LoneItem

KINDS = {"target": {"shape": "T"}, "other": {"shape": "L", "rotation": {"any_of": [0, 90, 180, 270]}}}
GRID = {"size": 8, "rows": 6, "columns": 6, "area_px": [600, 600], "item_px": 40, "kinds": KINDS}
RING = {"size": 8, "placement": "ring", "radius_px": 200, "item_px": 40, "kinds": KINDS}
BLOCKS = [{"task": "search", "trials": 20}]
KEYS = {"cue": "none", "start": "centre", "budgets": None, "stop_on_target": False, "reports": []}
KEYS["answer_keys"] = {"f": "present", "j": "absent"}


def trials_of(array, blocks=BLOCKS, slot=1, factors=None, **search):
    plan = plan_of(list(blocks), slot, factors=factors or {}, search={**KEYS, "array": array, **search})
    return [plan.trial(block, number) for block in plan.blocks for number in block.trials]


def centres(trial):
    half_px = trial.array.side_px / 2
    return [(left + half_px, top + half_px) for left, top in trial.array.layout.corners_px]


def faults(array, blocks=BLOCKS, factors=None, **search):
    search = {**KEYS, "array": array, **search}
    protocol = Protocol(version=PROTOCOL_VERSION, blocks=blocks, factors=factors or {}, search=search)
    return " ".join(str(fault) for fault in design_faults(protocol, Catalogue(), 60))


@given(st.lists(st.sets(st.integers(0, 5), min_size=1, max_size=3), min_size=1, max_size=6))
def test_items_get_places_of_their_own_whenever_scipy_finds_a_way(choices):
    places = matched([sorted(each) for each in choices])
    graph = csr_array([[place in each for place in range(6)] for each in choices])
    assert (places is not None) == (maximum_bipartite_matching(graph, "column") >= 0).all()
    if places is not None:
        assert len(set(places)) == len(choices)
        assert all(place in each for place, each in zip(places, choices, strict=True))


@given(
    st.sampled_from(["grid", "ring", "scattered", "clumped"]),
    st.integers(4, 14),
    st.integers(0, 3),
    st.integers(1, 9),
)
def test_counts_hold_and_no_item_covers_another_or_the_dot(placement, size, n_red, slot):
    kinds = KINDS | {"red": {"shape": "square", "colour": "red", "count": n_red}, "more": {"shape": "disc"}}
    array = {"size": size, "placement": placement, "item_px": 40, "area_px": [600, 600], "kinds": kinds}
    array |= {"ring": {"radius_px": 220}, "grid": {"rows": 5, "columns": 5, "jitter_px": 30}}.get(
        placement, {}
    )
    assert not faults(array, absent_share=0.5)
    trials = trials_of(array, [{"task": "search", "trials": 4}], slot, absent_share=0.5)
    assert sum(trial.record.absent for trial in trials) == 2
    for trial in trials:
        counts = Counter(trial.array.kinds)
        assert (counts.total(), counts["red"], counts["target"]) == (size, n_red, not trial.record.absent)
        assert abs(counts["other"] - counts["more"]) <= 1
        for (x_px, y_px), other in combinations(centres(trial), 2):
            assert max(abs(x_px - other[0]), abs(y_px - other[1])) >= 40
        for x_px, y_px in centres(trial):
            assert 20 <= min(x_px, y_px) <= max(x_px, y_px) <= 580
            assert max(abs(x_px - 300), abs(y_px - 300)) >= 26


@pytest.mark.parametrize(("slot", "angle"), [(1, 90), (2, 135), (7, 0)])
def test_a_rings_places_count_clockwise_from_the_top_and_turn_with_the_slot(slot, angle):
    kinds = KINDS | {"target": {"shape": "T", "places": [3]}}
    for trial in trials_of(RING | {"kinds": kinds, "places_turn": True}, slot=slot):
        x_px, y_px = centres(trial)[trial.array.target]
        across_px, up_px = x_px - trial.start_px[0], trial.start_px[1] - y_px
        assert math.degrees(math.atan2(across_px, up_px)) == pytest.approx(angle, abs=0.3)
        assert math.hypot(across_px, up_px) == pytest.approx(200, abs=0.8)


def test_the_order_of_the_items_does_not_give_the_target_away():
    array = GRID | {"placement": "scattered"}
    places = Counter(trial.array.target for trial in trials_of(array, [{"task": "search", "trials": 160}]))
    assert len(places) == 8
    assert max(places.values()) < 35


def test_a_far_start_is_far_from_the_target_and_on_no_item():
    for trial in trials_of(GRID, start="far"):
        assert math.dist(trial.start_px, centres(trial)[trial.array.target]) >= 300
        assert all(math.dist(trial.start_px, centre) >= 26 for centre in centres(trial))


def test_every_cell_has_its_share_of_budgets_and_of_absent_targets():
    factors = {"n": {"varies": "trials", "sets": "search.array.size", "levels": [4, 8]}}
    blocks = [{"task": "search", "trials": 24, "cross": ["n"]}]
    for slot in (1, 2, 5):
        trials = trials_of(GRID, blocks, slot, factors, absent_share=0.5, budgets={2: 1, 4: 1, 8: 1})
        cells = Counter((len(t.array.kinds), t.record.absent, t.record.max_saccades) for t in trials)
        assert list(cells.values()) == [2] * 12


@pytest.mark.parametrize("slot", [1, 2, 3])
def test_a_budget_goes_together_with_neither_a_cell_nor_absence(slot):
    factors = {"n": {"varies": "trials", "sets": "search.array.size", "levels": [4, 6, 8]}}
    blocks = [{"task": "search", "trials": 12, "times": 4, "cross": ["n"]}]
    trials = trials_of(GRID, blocks, slot, factors, absent_share=0.5, budgets={2: 1, 4: 1, 8: 1, 12: 1})
    cells = Counter((len(t.array.kinds), t.record.absent, t.record.max_saccades) for t in trials)
    assert list(cells.values()) == [2] * 24
    first = Counter((t.record.absent, t.record.max_saccades) for t in trials[:12])
    assert (len(first), max(first.values())) == (8, 2)


def test_unequal_budgets_keep_their_shares_where_each_cell_has_one_trial():
    factors = {"n": {"varies": "trials", "sets": "search.array.size", "levels": list(range(1, 21))}}
    blocks = [{"task": "search", "trials": 20, "cross": ["n"]}]
    trials = trials_of(GRID, blocks, 1, factors, budgets={2: 1, 4: 3, 8: 6})
    assert Counter(trial.record.max_saccades for trial in trials) == {2: 2, 4: 6, 8: 12}


def test_the_stand_in_for_an_absent_target_takes_its_places():
    kinds = {"target": {"shape": "T", "places": [4, 10]}, "other": {"shape": "L", "places": [1, 2, 3, 7]}}
    for trial in trials_of(RING | {"size": 4, "ring_places": 12, "kinds": kinds}, absent_share=0.5):
        assert len({4, 10} & set(trial.array.layout.places)) == 1


@pytest.mark.parametrize("late", [["target"], ["target", "new"]])
def test_what_is_seen_before_the_target_comes_says_nothing_of_it(late):
    kinds = KINDS | {"new": {"shape": "disc"}}
    kinds = {name: kind | {"visible": name not in late} for name, kind in kinds.items()}
    changes = [{"when": {"time_s": 1}, "kinds": late, "set": {"visible": True}}]
    array = GRID | {"size": 9, "kinds": kinds}
    assert not faults(array, absent_share=0.5, changes=changes)
    trials = trials_of(array, absent_share=0.5, changes=changes)
    assert {sum(trial.array.states.visible) for trial in trials} == {8 if len(late) == 1 else 4}
    hand = ByHand(BLOCKS, search={**KEYS, "array": array, "absent_share": 1, "changes": changes})
    hand.until("scene").wait(1)
    assert all(hand.rules.screen.array.cells)


def test_a_lone_target_leaves_an_empty_array():
    array = RING | {"size": 1, "kinds": {"target": {"shape": "gabor"}}, "noise": 0.2}
    assert not faults(array, absent_share=0.5)
    assert Counter(trial.array.kinds for trial in trials_of(array, absent_share=0.5)) == {
        (): 10,
        ("target",): 10,
    }


def test_what_a_learned_set_is_drawn_from_cannot_vary_within_a_block():
    levels = {
        name: {"search": {"array": {"kinds": {"target": {"text": {"any_of": list(texts)}}}}}}
        for name, texts in (("letters", "ABCD"), ("digits", "2345"))
    }
    blocks = [{"task": "search", "cross": ["held"]}]
    assert "drawn from cannot vary" in faults(
        GRID, blocks, {"held": {"varies": "trials", "levels": levels}}, memory_set=2
    )


def test_a_staircase_cannot_move_arrays_that_recur():
    def plan(path):
        stairs = {"sets": path, "by": "correct", "start": 8, "step": 1, "min": 4, "max": 12}
        array = GRID | {"recurs": {"name": "old", "arrays": 5}}
        return plan_of(
            [{"task": "search", "adapt": "s"}], staircases={"s": stairs}, search={**KEYS, "array": array}
        )

    assert plan("search.array.kinds.target.rotation").n_trials == 5
    with pytest.raises(SettingError, match="would move the items"):
        plan("search.array.size")


def test_the_odd_absent_trial_goes_round_the_slots_and_is_made_up_in_the_next_repetition():
    def n_absent(slot, times):
        blocks = [{"task": "search", "trials": 5, "times": times}]
        return sum(trial.record.absent for trial in trials_of(GRID, blocks, slot, absent_share=0.5))

    assert [n_absent(slot, 1) for slot in (1, 2, 3, 4)] == [2, 3, 2, 3]
    assert [n_absent(slot, 2) for slot in (1, 2)] == [5, 5]


def contexts(**recurs):
    levels = {
        name: {"search": {"array": {"recurs": {"name": name, "arrays": 4, "keep": keep, **recurs}}}}
        for name, keep in (("old", "layout"), ("new", "target_place"))
    }
    return {"context": {"varies": "trials", "levels": levels}}


@pytest.mark.parametrize("placing", [{"jitter_px": 10}, {"placement": "scattered"}])
def test_arrays_recur_in_every_block_with_target_places_of_their_own(placing):
    kinds = KINDS | {"target": {"shape": "T", "rotation": {"any_of": [90, 270]}}}
    factors = contexts() | {"n": {"varies": "trials", "sets": "search.array.size", "levels": [6, 10]}}
    blocks = [{"task": "search", "trials": 8, "times": 8, "cross": ["context", "n"]}]
    trials = trials_of(GRID | placing | {"kinds": kinds}, blocks, factors=factors)
    assert len({(trial.record.block, trial.array.array_id) for trial in trials}) == 64
    targets_px, rotations = {}, {}
    for array_id in {trial.array.array_id for trial in trials}:
        own = [trial for trial in trials if trial.array.array_id == array_id]
        (targets_px[array_id],) = {centres(trial)[trial.array.target] for trial in own}
        rotations[array_id] = {trial.array.appearances[trial.array.target].rotation for trial in own}
        displays = {
            frozenset(
                (centre, look)
                for centre, look in zip(centres(t), t.array.appearances, strict=True)
                if look.shape == "L"
            )
            for t in own
        }
        assert len(displays) == (1 if array_id.startswith("old") else 8)
        assert len({len(trial.array.kinds) for trial in own}) == 1
    assert all(math.dist(one, other) >= 40 for one, other in combinations(targets_px.values(), 2))
    for number in (1, 2, 3, 4):
        old, new = (math.dist(targets_px[f"{name}-{number}"], (300, 300)) for name in ("old", "new"))
        assert old == pytest.approx(new, abs=29 if "jitter_px" in placing else 1)
    assert sum(len(each) == 2 for each in rotations.values()) >= 7  # an array does not foretell the answer
    other = trials_of(GRID | placing, blocks, 2, factors)
    assert {centres(trial)[trial.array.target] for trial in other} != set(targets_px.values())


def test_a_learned_set_is_the_blocks_own_and_never_a_distractor():
    array = {"size": 12, "rows": 5, "columns": 5}
    blocks = [{"task": "search", "trials": 30, "times": 2}, {"task": "search", "trials": 30}]
    trials = trials_of(array, blocks, memory_set=100, learn="tests", cue=None)
    sets = [set(trials[first].record.cued) for first in (0, 30, 60)]
    assert (len(sets[0]), sets[1], sets[0] & sets[2]) == (100, sets[0], set())
    for trial in trials:
        names = [name_of(look.picture) for look in trial.array.appearances]
        assert names.pop(trial.array.target) in trial.record.cued
        assert not set(names) & (sets[0] | sets[2])
        assert {cue.name for cue in trial.dealt.opening.sought} == set(trial.record.cued)


def test_a_memory_set_that_is_not_learned_is_cued_anew_in_each_trial():
    letters = {"text": {"any_of": list("BCDFGH")}}
    trials = trials_of(GRID | {"kinds": {"target": letters, "other": letters}}, memory_set=2, cue=None)
    assert len({frozenset(trial.record.cued) for trial in trials}) > 5
    for trial in trials:
        is_cued = [look.text in trial.record.cued for look in trial.array.appearances]
        assert is_cued == [kind == "target" for kind in trial.array.kinds]


def test_a_block_with_no_cue_opens_with_all_its_targets_once():
    tilts = {"varies": "trials", "sets": "search.array.kinds.target.rotation", "levels": [90, 270]}
    blocks = [{"task": "search", "trials": 2, "cross": ["tilt"]}]
    hand = ByHand(blocks, factors={"tilt": tilts}, search={**KEYS, "array": GRID}).until("memorise")
    assert sorted(each.appearance.rotation for each in hand.elements(LoneItem)) == [90, 270]
    hand.space()
    hand.until("scene").key("f")
    hand.until("start_dot")
    assert hand.rules.trial_number == 2
    assert (hand.rules.screen.spot.x_px, hand.rules.screen.spot.y_px) == (300, 300)


def test_a_cue_is_the_target_as_it_is_drawn():
    kinds = KINDS | {"target": {"shape": "T", "rotation": {"normal": [0, 40]}}}
    search = {**KEYS, "array": GRID | {"kinds": kinds}, "cue": None, "cue_scale": 1}
    hand = ByHand([{"task": "search"}], search=search).until("cue")
    (cue,) = hand.elements(LoneItem)
    assert cue.appearance in hand.until("scene").rules.screen.array.cells


def with_kinds(**kinds):
    return GRID | {"kinds": KINDS | kinds}


@pytest.mark.parametrize(
    ("array", "search", "message"),
    [
        (GRID | {"kinds": {"T": {"shape": "T"}}}, {}, "needs a kind called `target`"),
        (GRID | {"size": None}, {}, "give `size`"),
        (GRID | {"size": 37}, {}, "37 items, but the array has only 6 × 6 cells"),
        (GRID | {"rows": 3, "columns": 3, "size": 9}, {}, "less 1 under the start dot"),
        (GRID | {"jitter_px": 31}, {}, "items could overlap"),
        (with_kinds(big={"shape": "disc", "size_px": 101}), {}, "items could overlap"),
        (RING | {"size": 40}, {}, "items could overlap"),
        (RING | {"radius_px": None}, {}, "a ring needs"),
        (GRID | {"radius_px": 100}, {}, "this is for a ring"),
        (GRID | {"placement": "scattered", "size": 200}, {}, "without overlap"),
        (with_kinds(red={"shape": "disc", "count": 8}), {}, "come to 9 items"),
        (with_kinds(red={"shape": "disc", "count": 2, "places": [1]}), {}, "too few"),
        (with_kinds(red={"shape": "disc", "count": 1, "places": [37]}), {}, "no place 37"),
        (with_kinds(other={"shape": "L", "count": 7}), {"absent_share": 0.5}, "one item fewer"),
        (with_kinds(target={"shape": "T", "count": 2}), {}, "one target"),
        (with_kinds(target={"shape": "T", "visible": False}), {}, "never be seen"),
        (with_kinds(target={"shape": "L", "rotation": 90}), {}, "just like the target"),
        (with_kinds(target={"shape": "bar"}, other={"shape": "bar", "rotation": 180}), {}, "just like"),
        (with_kinds(other={"shape": "L", "visible": False}), {}, "other would never be seen"),
        (with_kinds(target={"shape": "L", "rotation": 45}), {"cue": "word"}, "would fit other too"),
        (with_kinds(target={"shape": "T", "colour": "#0060ff"}), {"cue": "word"}, "colour that has a name"),
        (GRID, {"changes": [{"when": {"time_s": 1}, "kinds": "other", "set": {"shape": "T"}}]}, "just like"),
        (GRID, {"changes": [{"when": {"time_s": 1}, "kinds": "other", "set": {"phase": 1}}]}, "do nothing"),
        (
            with_kinds(probe={"shape": "disc", "count": 1, "visible": False}),
            {
                "absent_share": 0.5,
                "changes": [{"when": {"gaze_on": "target"}, "kinds": "probe", "set": {"visible": True}}],
            },
            "this never would",
        ),
        (GRID, {"memory_set": 4}, "cannot be drawn from the target's 1"),
        (GRID | {"kinds": {}}, {"memory_set": 17, "cue": None}, "at most 16"),
        (GRID, {"start": "far", "min_start_distance_px": 500}, "only 424 px"),
        (GRID, {"correct_answer": "left"}, "left cannot be the right answer"),
        (GRID, {"answer_keys": {"f": "a", "j": "b"}, "points": {}}, "they earn `points`"),
        (GRID, {"answer_keys": {"f": "a", "j": "b"}, "correct_answer": "a", "absent_share": 0.5}, "scored"),
        (GRID, {"condition": "hard"}, "this is for scenes"),
        (
            GRID,
            {"changes": [{"when": {"time_s": 1}, "kinds": "targt", "set": {"rotation": 9}}]},
            "closest is target",
        ),
        (
            GRID,
            {"changes": [{"when": {"time_s": 30}, "kinds": "target", "set": {"rotation": 9}}]},
            "never be",
        ),
        (GRID, {"changes": [{"when": {"taken": 1}, "kinds": "target", "set": {"rotation": 9}}]}, "foraging"),
        (None, {"changes": [{"when": {"time_s": 1}, "kinds": "target", "set": {"rotation": 9}}]}, "a scene"),
    ],
)
def test_an_array_that_cannot_be_as_written_is_refused(array, search, message):
    assert message in faults(array, **search)


def test_discs_may_stand_closer_on_a_ring_than_squares():
    def ring_of(shape):
        kinds = {"target": {"shape": shape, "colour": "red"}, "other": {"shape": shape}}
        return RING | {"size": 12, "item_px": 90, "kinds": kinds}

    assert not faults(ring_of("disc"))
    assert "could overlap" in faults(ring_of("square"))
