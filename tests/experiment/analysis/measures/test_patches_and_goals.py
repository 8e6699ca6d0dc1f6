"""`travel_s` is the gap that really followed a patch, and reaching a goal is the best that can be done."""

import pytest

from gazeforage.experiment import measures, read_tables, simulate
from gazeforage.experiment.fitting.leaving import recorded_patches

BLOCK = {"task": "foraging", "condition": "UnValEqPre", "trials": 3}


@pytest.mark.parametrize(("goal", "upper_bound"), [(8, 8), (41, 41), (5000, 208)])
def test_the_goal_is_the_upper_bound_if_it_can_be_reached(make_study, goal, upper_bound):
    study = make_study(blocks=[BLOCK], foraging={"goal_points": goal})
    tables = read_tables(simulate(study, "random-target", 2))
    trials = tables.trials
    assert set(trials.upper_bound) == {upper_bound}  # 20 clicks can take 8 × 16 + 8 × 8 + 4 × 4
    reached = trials.end_reason == "goal"
    assert list(reached) == [goal == upper_bound] * 6
    assert list(trials.norm_score) == list((trials.score / 208).mask(reached, 1))
    assert measures.score_curves(tables).norm_score.iloc[-1] == pytest.approx(trials.norm_score.mean())


def patches(make_study, **settings):
    foraging = {"leave": {"travel_s": 2}, "learn": "show"}
    return read_tables(simulate(make_study(foraging=foraging, **settings), "random-target", 1))


def test_no_travel_follows_a_blocks_last_patch(make_study):
    tables = patches(make_study, blocks=[BLOCK, BLOCK])
    assert list(tables.trials.travel_s.fillna(-1)) == pytest.approx([2, 2, -1] * 2)
    assert list(tables.trials.planned_travel_s) == [2] * 6
    assert len(measures.patch_visits(tables)) == len(list(recorded_patches(tables))) == 6


def test_a_break_makes_the_travel_longer_but_is_no_other_condition(make_study):
    tables = patches(make_study, blocks=[BLOCK], breaks={"every_trials": 2, "min_s": 30})
    trials = tables.trials
    assert trials.travel_s[1] > 30
    assert trials.travel_s[1] == pytest.approx(trials.onset_s[2] - trials.onset_s[1] - trials.duration_s[1])
    assert set(measures.rates_before_leaving(tables).travel_s) == {2}


def test_the_time_that_new_targets_are_shown_is_part_of_the_travel(make_study):
    levels = {name: {"foraging": {"condition": name}} for name in ("UnValEqPre", "EqValUnPre")}
    blocks = [{"task": "foraging", "trials": 2, "cross": ["kind"]}]
    trials = patches(
        make_study, blocks=blocks, factors={"kind": {"varies": "trials", "levels": levels}}
    ).trials
    assert trials.travel_s[0] == pytest.approx(trials.onset_s[1] - trials.onset_s[0] - trials.duration_s[0])
    assert trials.travel_s[0] > 2
