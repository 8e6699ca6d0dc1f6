"""The balance that the manual promises, over random designs."""

from collections import Counter
from itertools import pairwise

import pytest
from by_hand import CATALOGUE, plan_of
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from gazeforage.stimuli.catalogue import Catalogue


def factor(varies, count):
    return {"varies": varies, "levels": {f"l{level}": {} for level in range(count)}}


def is_even(counts):
    return len(set(counts.values())) == 1


@pytest.mark.slow
@given(st.integers(2, 3), st.integers(1, 2), st.integers(1, 3), st.integers(0, 999))
def test_block_orders_balance_within_each_group_and_visit(first, second, by_trial, seed):
    factors = {"g": factor("participants", 2), "a": factor("blocks", first), "b": factor("blocks", second)}
    factors["t"] = factor("trials", by_trial)
    block = {"task": "foraging", "condition": "UnValEqPre", "trials": 2 * by_trial, "cross": ["a", "b", "t"]}
    blocks = [block | {"practice": True, "cross": ["t"]}, block, block | {"visit": 2}]
    for group in ({"g": "l0"}, {"g": "l1"}):
        design = {"group": group, "seed": seed, "factors": factors}
        plans = [
            plan_of(blocks, slot, **design) for slot in range(1, plan_of(blocks, **design).order_cycle + 1)
        ]
        for visit in (1, 2):
            orders = [
                [b.design.index for b in plan.blocks[1:] if b.design.entry.visit == visit] for plan in plans
            ]
            places = Counter(pair for order in orders for pair in enumerate(order))
            neighbours = Counter(pair for order in orders for pair in pairwise(order))
            n = first * second
            assert (len(places), len(neighbours)) == (n * n, n * (n - 1))
            assert is_even(places)
            assert is_even(neighbours)
        for plan in plans:
            assert plan.blocks[0].design.entry.practice
            assert [b.design.entry.visit for b in plan.blocks] == sorted(
                b.design.entry.visit for b in plan.blocks
            )
            for each in plan.blocks:
                assert Counter(cell.levels["t"] for cell in each.cells) == dict.fromkeys(
                    factors["t"]["levels"], 2
                )


@pytest.mark.slow
@given(st.integers(1, 3), st.integers(1, 3), st.integers(1, 3), st.booleans(), st.integers(0, 999))
def test_scenes_rotate_through_cells_and_each_cell_has_its_budgets_and_absences(
    by_block, by_trial, n_budgets, absent, seed
):
    factors = {"a": factor("blocks", by_block), "t": factor("trials", by_trial)}
    in_a_cell = 2 * n_budgets
    blocks = [{"task": "search", "trials": in_a_cell * by_trial, "cross": ["a", "t"]}]
    search = {"budgets": dict.fromkeys((2, 4, 8)[:n_budgets], 1), "absent_share": 0.5 * absent}
    n_scenes = in_a_cell * by_trial * by_block
    design = {"seed": seed, "factors": factors, "search": search}
    design["catalogue"] = Catalogue(scenes=CATALOGUE.scenes[:n_scenes])
    cycle = plan_of(blocks, **design).whole_cycle
    n_treatments = n_budgets * (1 + absent)
    in_cells, with_treatments = Counter(), Counter()
    for slot in range(1, cycle * n_treatments + 1):
        trials = [
            (str(cell.levels), dealt)
            for block in plan_of(blocks, slot, **design).blocks
            for cell, dealt in zip(block.cells, block.dealt, strict=True)
        ]
        assert len({dealt.scene.name for _, dealt in trials}) == n_scenes
        own = Counter((cell, dealt.budget, dealt.absent) for cell, dealt in trials)
        assert len(own) == by_block * by_trial * n_treatments
        assert is_even(own)
        in_cells.update((dealt.scene.name, cell) for cell, dealt in trials if slot <= cycle)
        with_treatments.update((dealt.scene.name, dealt.budget, dealt.absent) for _, dealt in trials)
    assert len(in_cells) == n_scenes * by_block * by_trial
    assert is_even(in_cells)
    assert len(with_treatments) == n_scenes * n_treatments


@given(st.integers(2, 3), st.integers(1, 3), st.integers(0, 999))
def test_each_version_of_a_scene_is_met_in_each_cell(n_versions, by_trial, seed):
    n_families = 2 * by_trial
    scenes = [
        replace(s, version_of=f"f{n % n_families}")
        for n, s in enumerate(CATALOGUE.scenes[: n_families * n_versions])
    ]
    blocks = [{"task": "search", "trials": n_families, "cross": ["t"]}]
    design = {
        "seed": seed,
        "factors": {"t": factor("trials", by_trial)},
        "catalogue": Catalogue(scenes=tuple(scenes)),
    }
    met = Counter()
    for slot in range(1, plan_of(blocks, **design).whole_cycle + 1):
        (block,) = plan_of(blocks, slot, **design).blocks
        assert len({dealt.scene.version_of for dealt in block.dealt}) == n_families
        met.update(
            (dealt.scene.name, cell.levels["t"]) for cell, dealt in zip(block.cells, block.dealt, strict=True)
        )
    assert len(met) == len(scenes) * by_trial
    assert is_even(met)
