"""`travel_s` is the gap that really followed a patch, and reaching a goal is the best that can be done."""

import pytest

from gazeforage.experiment import measures, read_tables, simulate

BLOCK = {"task": "foraging", "condition": "UnValEqPre", "trials": 3}


@pytest.mark.parametrize(("goal", "upper_bound"), [(8, 8), (41, 41), (5000, 208)])
def test_the_goal_is_the_upper_bound_if_it_can_be_reached(make_study, goal, upper_bound):
    study = make_study(version=2, blocks=[BLOCK], foraging={"goal_points": goal})
    tables = read_tables(simulate(study, "random-target", 2))
    trials = tables.trials
    assert set(trials.upper_bound) == {upper_bound}  # 20 clicks can take 8 × 16 + 8 × 8 + 4 × 4
    reached = trials.end_reason == "goal"
    assert list(reached) == [goal == upper_bound] * 6
    assert list(trials.norm_score) == list((trials.score / 208).mask(reached, 1))
    assert measures.score_curves(tables).norm_score.iloc[-1] == pytest.approx(trials.norm_score.mean())
