from collections import Counter
from itertools import pairwise

import pytest
from by_hand import plan_of
from hypothesis import given
from hypothesis import strategies as st

from gazeforage.protocols.planning.balance import apportion, williams_row
from gazeforage.protocols.tasks.foraging.conditions import PUBLISHED_CONDITIONS

SEVEN = [{"task": "foraging", "condition": name} for name in PUBLISHED_CONDITIONS]


def arrays(plan):
    trials = (plan.trial(block, number) for block in plan.blocks for number in block.trials)
    return sorted((t.record.condition, t.record.targets, t.record.items, t.layouts.tolist()) for t in trials)


@pytest.mark.parametrize("size", range(2, 12))
def test_each_block_takes_each_place_and_follows_each_other_equally_often(size):
    rows = [williams_row(size, row) for row in range(size * (1 + size % 2))]
    places = Counter(entry for row in rows for entry in enumerate(row))
    neighbours = Counter(pair for row in rows for pair in pairwise(row))
    assert (len(places), len(set(places.values()))) == (size * size, 1)
    assert (len(neighbours), len(set(neighbours.values()))) == (size * (size - 1), 1)


@given(st.integers(1, 10_000))
def test_everyone_sees_each_scene_once_with_the_published_budgets(slot):
    blocks = plan_of([{"task": "search"}] * 3, slot).blocks
    assert len({scene.name for block in blocks for scene, *_ in block.dealt}) == 134
    assert Counter(budget for block in blocks for _, budget, *_ in block.dealt) == {
        2: 18,
        4: 20,
        8: 40,
        12: 56,
    }


@given(st.integers(1, 10_000))
def test_all_seven_conditions_make_the_published_arrays(slot):
    plan = plan_of(SEVEN, slot)
    for block in plan.blocks:
        trial = plan.trial(block, block.trials[0])
        record, layouts = trial.record, trial.layouts
        counts = [record.items.count(target) for target in range(len(record.targets))]
        assert (len(record.items), sum(counts)) in (
            [(90, 27), (120, 36)] if record.condition == "UItemNum" else [(105, 30), (105, 32)]
        )
        assert all(len(set(cells)) == len(record.items) for cells in layouts.tolist())
        assert all((int(name[1:]) >= 400) == (record.condition == "UTargets") for name in record.targets)
        assert len(counts) in ((1, 2) if record.condition == "USetSize" else (4,))
    pictures = [
        name for block in plan.blocks for name in (*block.dealt[0].targets, *block.dealt[0].distractors)
    ]
    assert len(pictures) == len(set(pictures))


def test_arrays_follow_the_seed_and_the_slot_unless_they_are_shared():
    assert arrays(plan_of(SEVEN, 1)) == arrays(plan_of(SEVEN, 1))
    assert arrays(plan_of(SEVEN, 2)) != arrays(plan_of(SEVEN, 1)) != arrays(plan_of(SEVEN, 1, seed=1))
    assert arrays(plan_of(SEVEN, 2, same_stimuli=True)) == arrays(plan_of(SEVEN, 1, same_stimuli=True))


def test_practice_stays_first_and_uses_the_same_scenes_for_all():
    blocks = [{"task": "search", "trials": 4, "practice": True}, {"task": "search"}, {"task": "search"}]
    firsts = [plan_of(blocks, slot).blocks[0] for slot in (1, 2, 3)]
    assert all(block.design.entry.practice for block in firsts)
    assert len({frozenset(scene.name for scene, *_ in block.dealt) for block in firsts}) == 1


@given(st.integers(0, 500), st.lists(st.integers(1, 99), min_size=1, max_size=6))
def test_shares_are_met_to_within_one(total, shares):
    counts = apportion(total, shares)
    assert sum(counts) == total
    assert all(
        abs(count - total * share / sum(shares)) < 1 for count, share in zip(counts, shares, strict=True)
    )
