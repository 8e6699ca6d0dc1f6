"""`nnelm-fitted` in designs beyond the published one."""

import json

import numpy as np
import pytest

from gazeforage.agents.nnelm.fitted.parameters import FITTED_FILE
from gazeforage.experiment import read_tables, simulate


def played(make_study, levels, n=16, **search):
    factors = {"how": {"varies": "trials", "levels": {k: {"search": v} for k, v in levels.items()}}}
    blocks = [{"task": "search", "cross": ["how"]}]
    study = make_study(blocks=blocks, factors=factors, search={"generated_scenes": 12, **search})
    return read_tables(simulate(study, "nnelm-fitted", n)).trials


@pytest.mark.slow
def test_absent_answers_and_more_objects_take_longer(make_study):
    keys = {"answer_keys": {"f": "present", "j": "absent"}, "stop_on_target": False, "reports": []}
    levels = {"one": {"memory_set": 1}, "four": {"memory_set": 4}}
    trials = played(make_study, levels, absent_share=0.5, budgets=None, time_limit_s=20, **keys)
    assert 0.65 < trials["correct"].mean() < 0.99
    by_answer, by_memory = (trials.groupby(name)["answer_time_s"].mean() for name in ("answer", "how"))
    assert by_answer["absent"] > by_answer["present"]
    assert by_memory["four"] > by_memory["one"]


@pytest.mark.slow
def test_a_small_window_hides_the_target(make_study):
    levels = {"open": {}, "window": {"window": {"radius_deg": 2}}}
    found = played(make_study, levels, budgets={8: 1}).groupby("how")["found"].mean()
    assert found["window"] < found["open"]


def test_the_shipped_parameters_hold_nothing_about_particular_scenes():
    assert set(json.loads(FITTED_FILE.read_bytes())["sections"]) == {"search", "memory"}


@pytest.mark.slow
def test_from_half_the_distance_it_makes_out_less_of_a_scene(make_study):
    reported = []
    for distance_cm in (75, 37.5):
        search = {"generated_scenes": 12, "budgets": {2: 1}}
        study = make_study(blocks=[{"task": "search"}], search=search, rig={"distance_cm": distance_cm})
        trials = read_tables(simulate(study, "nnelm-fitted", 24)).trials
        error_px = np.hypot(*(trials[f"response_{k}_px"] - trials[f"target_{k}_px"] for k in "xy"))
        reported.append((error_px < 72).mean())
    assert reported[1] < reported[0] - 0.08
