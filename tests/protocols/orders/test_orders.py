"""Weights, shares, runs and `times`, counted again from what is dealt and exported."""

import math
import random
from collections import Counter
from itertools import groupby, pairwise, permutations, product

import numpy as np
import pytest

from gazeforage.experiment import read_tables, simulate
from gazeforage.experiment.checking.describing import DesignInWords
from gazeforage.protocols.planning.design import blocks_of
from gazeforage.protocols.planning.digest import design_digest
from gazeforage.protocols.planning.plan import Plan
from gazeforage.protocols.planning.procedure import procedure_of
from gazeforage.protocols.planning.runs import Runs, order_within, why_impossible
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.stimuli import GazeforageError


def by_trial(*levels, **more):
    return {"varies": "trials", "levels": {level: {} for level in levels}, **more}


def crossing(study_of, factors, task="probe", **block):
    cross = [name for name, factor in factors.items() if "repeats" not in factor]
    return study_of(factors=factors, blocks=[{"task": task, "cross": cross, **block}])


def dealt(study, slot=1):
    return [
        cell.levels for block in Plan(study.protocol, study.catalogue, slot).blocks for cell in block.cells
    ]


def n_repeats(levels):
    return sum(a == b for a, b in pairwise(levels))


def longest_run(levels):
    return max(len(list(run)) for _, run in groupby(levels))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
def test_the_tables_of_a_random_protocol_have_its_counts_shares_and_runs(study_of, seed):
    rng = random.Random(seed)
    weights = {level: rng.randint(2, 4) for level in "abc"[: rng.randint(2, 3)]}
    share, max_run, times = rng.choice([0.4, 0.5, 0.7]), rng.randint(3, 5), rng.randint(1, 3)
    n_trials = rng.randint(30, 50)
    factors = {
        "colour": by_trial(*weights, weights=weights, repeat_share=share),
        "size": {"varies": "trials", "sets": "probe.radius_px", "levels": [4, 12], "max_run": max_run},
        "history": {"repeats": "colour"},
    }
    study = crossing(study_of, factors, trials=n_trials, times=times)
    trials = read_tables(simulate(study, "chance", 2)).trials
    assert list(trials["size"]) == list(trials["disc_px"])
    assert trials.groupby(["participant", "repetition"]).size().tolist() == [n_trials] * 2 * times
    for _, block in trials.groupby(["participant", "block"]):
        assert set(block["repetition"]) == set(block["block"])
        colours = list(block["colour"])
        for colour, size in product(weights, (4, 12)):
            due = n_trials * weights[colour] / sum(weights.values()) / 2
            assert abs(((block["colour"] == colour) & (block["size"] == size)).sum() - due) < 1
        assert abs(n_repeats(colours) - share * (n_trials - 1)) <= 0.5 + 1e-9
        assert longest_run(block["size"]) <= max_run
        history = ["", *("repeat" if a == b else "switch" for a, b in pairwise(colours))]
        assert list(block["history"].fillna("")) == history


def test_an_order_is_refused_just_when_no_permutation_keeps_its_limits():
    rng = np.random.default_rng(0)
    for levels in ("a", "aab", "aaab", "aabb", "aaaabb", "aaabbc", "aaaaabb", "aaaaabc", "aabbcc"):
        orders = {(n_repeats(order), longest_run(order)) for order in set(permutations(levels))}
        for share, max_run in product((None, 0, 0.2, 0.4, 0.5, 0.7, 1), (None, 1, 2, 3)):
            runs = Runs("f", list(levels), share, max_run)
            fits = {
                each for each in orders if runs.n_repeats in (None, each[0]) and each[1] <= (max_run or 9)
            }
            assert (why_impossible(runs) is None) == bool(fits), (levels, share, max_run)
            if fits:
                order = order_within([runs], rng)
                assert sorted(order) == list(range(len(levels)))
                ordered = [levels[trial] for trial in order]
                assert (n_repeats(ordered), longest_run(ordered)) in fits


def test_every_order_that_keeps_the_limit_comes_about_equally_often():
    levels = list("aaaabbbb")
    allowed = {order for order in set(permutations(levels)) if longest_run(order) <= 2}
    rng = np.random.default_rng(1)
    runs = Runs("f", levels, None, 2)
    met = Counter(tuple(levels[n] for n in order_within([runs], rng)) for _ in range(20 * len(allowed)))
    assert met.keys() == allowed
    assert sum((count - 20) ** 2 / 20 for count in met.values()) < 2 * len(allowed)  # chi-squared


def test_what_the_weights_leave_over_evens_out_over_the_cycle_that_check_gives(study_of):
    factors = {"side": by_trial("l", "r"), "cue": by_trial("valid", "invalid", weights=[3, 1])}
    study = crossing(study_of, factors, trials=10)
    cycle = Plan(study.protocol, study.catalogue, 1).whole_cycle
    slots = [dealt(study, slot) for slot in range(1, cycle + 1)]
    assert all(sum(trial["side"] == "l" for trial in trials) == 5 for trials in slots)
    counts = Counter((trial["cue"], trial["side"]) for trials in slots for trial in trials)
    assert cycle == 4
    assert counts == {("valid", "l"): 15, ("valid", "r"): 15, ("invalid", "l"): 5, ("invalid", "r"): 5}


def test_scenes_keep_to_weights_and_runs(study_of):
    factors = {"cue": by_trial("a", "b", weights={"a": 2, "b": 1}, max_run=2)}
    blocks = [{"task": "search", "trials": 6, "times": 2, "cross": "cue"}]
    study = study_of(factors=factors, blocks=blocks, search={"generated_scenes": 12})
    for slot in (1, 2, 3):
        plan = Plan(study.protocol, study.catalogue, slot)
        assert len({each.scene.name for block in plan.blocks for each in block.dealt}) == 12
        for block in plan.blocks:
            levels = [cell.levels["cue"] for cell in block.cells]
            assert (levels.count("a"), longest_run(levels)) == (4, 2)


def test_repetitions_come_in_rounds_and_in_their_order_while_blocks_are_balanced(study_of):
    factors = {"view": {"varies": "blocks", "levels": {"a": {}, "b": {}}}}
    blocks = [{"task": "probe", "times": 2, "cross": "view"}, {"task": "probe"}]
    study = study_of(factors=factors, blocks=blocks)
    plans = [Plan(study.protocol, study.catalogue, slot) for slot in range(1, 5)]
    orders = {
        " ".join(f"{b.design.levels.get('view', 'z')}{b.design.repetition}" for b in p.blocks) for p in plans
    }
    assert plans[0].order_cycle == 4
    assert orders == {"a1 b1 a2 b2 z1", "b1 a1 b2 a2 z1", "z1 a1 b1 a2 b2", "z1 b1 a1 b2 a2"}


def test_sets_reaches_into_lists_and_distributions_and_takes_degrees(study_of):
    target = {"shape": "disc", "colour": {"from": "green", "to": "red", "normal": [0.7, 0.1]}, "count": 3}
    path = "foraging.conditions.berries.targets.1"
    sets = {
        "many": (f"{path}.count", [2, 5]),
        "ripe": (f"{path}.colour.normal.1", {"less": 0.6}),
        "wide": ("foraging.area_deg.2", [10]),
    }
    study = study_of(
        factors={
            name: {"varies": "trials", "sets": p, "levels": levels} for name, (p, levels) in sets.items()
        },
        blocks=[{"task": "foraging", "condition": "berries", "cross": list(sets)}],
        foraging={
            "area_px": [700, 700],
            "placement": "scattered",
            "conditions": {"berries": {"targets": [target]}},
        },
    )
    stored = Protocol.model_validate(study.protocol.model_dump(mode="json"))
    assert stored == study.protocol
    for cell, count in zip(blocks_of(stored, {})[0].cells, (2, 5), strict=True):
        foraging = cell.settings.foraging.model_dump(mode="json")
        (kind,) = foraging["conditions"]["berries"]["targets"]
        assert (kind["count"], kind["colour"]["normal"]) == (count, [0.6, 0.1])
        assert foraging["area_px"] == [700, round(2 * study.rig.distance_px * math.tan(math.radians(5)))]


def test_a_group_of_settings_need_only_be_complete_in_each_cell(study_of):
    factors = {
        "on": {"varies": "trials", "sets": "search.looks.on_s", "levels": [0.1, 0.5]},
        "off": {"varies": "trials", "sets": "search.looks.off_s", "levels": [0.9]},
        "wide": {"varies": "trials", "sets": "search.window.radius_px", "levels": [80]},
    }
    search = {"generated_scenes": 2, "window": {"with": "blur"}, "budgets": None}
    study = study_of(factors=factors, blocks=[{"task": "search", "cross": list(factors)}], search=search)
    cells = [cell.settings.search for cell in blocks_of(study.protocol, {})[0].cells]
    found = [(each.looks.on_s, each.looks.off_s, each.window.radius_px, each.window.blurs) for each in cells]
    assert found == [(0.1, 0.9, 80, True), (0.5, 0.9, 80, True)]
    with pytest.raises(GazeforageError, match="radius_px: this is missing"):
        study_of(
            factors=factors,
            blocks=[{"task": "search", "cross": list(factors)}, {"task": "search"}],
            search=search,
        )


@pytest.mark.parametrize(
    ("factors", "block", "message"),
    [
        ({"f": by_trial("a", "b", weights=[3, 1], max_run=2)}, {"trials": 40}, "max_run of at least 3"),
        ({"f": by_trial("a", "b", repeat_share=1)}, {"trials": 10}, "can be from 0 to 0.889"),
        ({"f": by_trial("a", "b", max_run=1), "g": by_trial("x", "y", max_run=1)}, {"trials": 8}, "together"),
        ({"f": by_trial("a", "b", weights={"a": 1})}, {}, "none for the level b"),
        ({"f": by_trial("a", "b", weights=[1, 2, 3])}, {}, "2 levels, and 3 weights"),
        ({"f": by_trial("a", "b", varies="blocks", max_run=2)}, {}, "only a factor with `varies: trials`"),
        ({"f": by_trial("a", "b"), "h": {"repeats": "f", "varies": "trials"}}, {}, "Remove varies"),
        ({"f": by_trial("a", "b"), "h": {"repeats": "f"}}, {"cross": ["f", "h"]}, "is not crossed"),
        ({"form": by_trial("a", "b"), "h": {"repeats": "from"}}, {}, "The closest is form"),
        ({"f": {"varies": "trials", "sets": "probe.show", "levels": [1]}}, {}, "The closest is show_s"),
        ({"f": {"varies": "trials", "sets": "probe.colour.0", "levels": [1]}}, {}, "count from 1"),
        ({"f": {"varies": "trials", "sets": "probe.level", "levels": [1, 1]}}, {}, "listed twice"),
        ({"f": {"varies": "trials", "sets": "probe.level", "levels": ["x"]}}, {}, "must be a valid number"),
        ({"f": {"varies": "trials", "levels": [6, 12]}}, {}, "`sets`"),
        ({"f": by_trial("a", "b", max_run=3)}, {"trials": 2002}, "at most 2,000 trials"),
        ({}, {"times": 1001}, "1000"),
        ({}, {"times": 1000, "trials": 21}, "at most 20000 trials"),
        ({}, {"order": "table"}, "the block has none"),
    ],
)
def test_what_cannot_be_ordered_is_refused_with_its_cause(study_of, factors, block, message):
    with pytest.raises(GazeforageError, match=message):
        crossing(study_of, factors, **block)


def test_each_setting_of_an_order_changes_the_digest(study_of):
    plain = by_trial("a", "b")
    studies = [
        *(
            crossing(study_of, {"f": plain | more}, trials=12)
            for more in ({}, {"weights": [2, 1]}, {"max_run": 2})
        ),
        crossing(study_of, {"f": plain | {"repeat_share": 0}}, trials=12),
        crossing(study_of, {"f": plain, "h": {"repeats": "f"}}, trials=12),
        crossing(study_of, {"f": plain}, trials=12, times=2),
        crossing(study_of, {"f": plain}, trials=12, set={"sounds": {"right": {"pitch_hz": 440}}}),
    ]
    assert len({design_digest(study.protocol, study.catalogue) for study in studies}) == len(studies)


def test_check_counts_each_cell_and_methods_state_the_order(study_of):
    factors = {"f": by_trial("a", "b", weights=[3, 1], repeat_share=0.6, max_run=6), "h": {"repeats": "f"}}
    study = crossing(study_of, factors, trials=16, times=2)
    counts = {"f = a": 24, "f = b": 8, "h = repeat": 18, "h = switch": 12}
    assert DesignInWords(study).cells() == [f"probe, {cell}: {n} trials" for cell, n in counts.items()]
    methods = " ".join(procedure_of(study.protocol, study.catalogue, 2000, 60))
    for words in ("ratio 3 : 1", "repeated in 60 %", "more than 6 trials in a row", "2 blocks of probe"):
        assert words in methods


def test_colours_in_a_list_of_levels_need_no_quotes(study_of):
    text = """version: 3
factors: {ink: {varies: trials, sets: look.ink, levels: [#ff0000, #00f]}}
blocks: [{task: probe, cross: ink}]
"""
    cells = blocks_of(study_of(files={"protocol.yaml": text}).protocol, {})[0].cells
    found = {cell.levels["ink"]: cell.settings.look.ink for cell in cells}
    assert found == {"#ff0000": (255, 0, 0), "#00f": (0, 0, 255)}
