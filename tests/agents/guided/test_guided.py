"""`guided` shows people's effects under the real rules, in designs that it was and was not fitted to."""

import json
from pathlib import Path

import numpy as np
import pytest
from foraging_effects import foraging_effects
from human_foraging import hughes_people, hughes_study, wang_people, wang_study, write_study
from ruamel.yaml import YAML

from gazeforage.agents.guided.parameters import SECTION, SHIPPED_FILE, GuidedParameters, read_habits
from gazeforage.agents.guided.priority import flight_time_s
from gazeforage.agents.parameters import write_parameters
from gazeforage.experiment import (
    evaluate,
    fit,
    init_study,
    list_designs,
    load_study,
    measures,
    read_tables,
    simulate,
)
from gazeforage.experiment.fitting import guided

pytestmark = pytest.mark.slow


def played(study, n, agent="guided", **arguments):
    return read_tables(simulate(study, agent, n, **arguments))


def test_most_of_peoples_effects_are_matched(shared, tmp_path):
    people, agents = (
        foraging_effects(wang_people(shared)),
        foraging_effects(played(wang_study(tmp_path / "s"), 16)),
    )
    misses = (agents.mean() - people.mean()).abs() / people.std()
    assert len(misses) == 22
    assert misses.median() < 0.4
    assert misses.max() < 1.4


def test_conjunctions_are_taken_in_runs_as_people_take_them(shared, tmp_path):
    theirs, ours = (
        measures.selection_patterns(tables).groupby("condition")["switch_rate"].mean()
        for tables in (hughes_people(shared), played(hughes_study(tmp_path / "s"), 24))
    )
    assert ours["feature"] == pytest.approx(theirs["feature"], abs=0.08)
    assert ours["conjunction"] < ours["feature"] - 0.08


def test_it_slows_with_more_targets_and_more_distractors(tmp_path):
    conditions = {
        "easy": {"values": [4], "counts": [32], "items": 40},
        "targets": {"values": [4] * 8, "counts": [4] * 8, "items": 40},
        "clutter": {"values": [4], "counts": [32], "items": 200},
    }
    blocks = [{"task": "foraging", "condition": name, "trials": 2} for name in conditions]
    foraging = {"conditions": conditions, "learn": "show", "shuffle_period_s": None}
    patterns = measures.selection_patterns(
        played(write_study(tmp_path / "s", blocks=blocks, foraging=foraging), 6)
    )
    gap_s = patterns.groupby("condition")["gap_s"].mean()
    assert min(gap_s["targets"], gap_s["clutter"]) > 1.15 * gap_s["easy"]


def test_it_stays_longer_where_travel_is_longer(tmp_path):
    visits = measures.patch_visits(played(init_study(tmp_path / "s", design="moving-patches"), 3))
    stays_s = visits.groupby("travel")["patch_time_s"].mean()
    assert stays_s["far"] > stays_s["near"]


@pytest.mark.parametrize("design", list_designs())
def test_human_like_plays_every_design_of_the_gallery(design, tmp_path):
    study = init_study(tmp_path / "s", design=design)
    if "search" in (loaded := load_study(study)).protocol.tasks:
        document = YAML().load(study / "protocol.yaml")
        document.setdefault("search", {})["generated_scenes"] = 12
        for block in document["blocks"]:
            if block["task"] == "search" and not block.get("practice"):
                block.pop("trials", None)
        YAML().dump(document, study / "protocol.yaml")
    trials = played(study, 1, "human-like").trials
    assert set(trials["status"]) == {"complete"}
    if "foraging" in loaded.protocol.tasks:
        assert trials["score"].mean() > 0


def test_the_fit_moves_toward_a_slower_and_more_primed_population(tmp_path, monkeypatch):
    shipped = read_habits(SHIPPED_FILE)[0]
    true = shipped.model_dump() | {
        "hand_s": 2 * shipped.hand_s,
        "press_s": 2 * shipped.press_s,
        "priming": 0.87,
    }
    write_parameters(tmp_path / "true.json", {SECTION: GuidedParameters(true, [])}, fitted_to="a test")
    study = init_study(tmp_path / "s", design="feature-conjunction")
    document = YAML().load(study / "protocol.yaml")
    document["blocks"] = [block | {"trials": 4} for block in document["blocks"]]
    document["foraging"]["max_clicks"] = 12
    YAML().dump(document, study / "protocol.yaml")
    people = played(study, 8, options={"parameters": str(tmp_path / "true.json")})
    monkeypatch.setattr(guided, "_MOST_TRIALS", 2)
    monkeypatch.setattr(guided, "TRIES", 36)
    monkeypatch.setattr(guided, "ROUNDS", 4)
    out = fit(study, tmp_path / "found.json", clicks=people)
    assert list(json.loads(out.read_bytes())["sections"]) == [SECTION, "foraging-range"]
    theirs, before, after = (
        measures.selection_patterns(tables)[["gap_s", "switch_rate"]].astype(float).mean()
        for tables in (
            people,
            played(study, 8, out=tmp_path / "before"),
            played(study, 8, out=tmp_path / "after", options={"parameters": str(out)}),
        )
    )
    assert (np.abs(after - theirs) < 0.6 * np.abs(before - theirs)).all()


def test_with_no_lesson_it_learns_what_pays(tmp_path):
    blocks = [{"task": "foraging", "condition": "UnValEqPre", "trials": 4}]
    clicks = played(write_study(tmp_path / "s", blocks=blocks, foraging={"learn": "none"}), 2).clicks
    wrong = (clicks["outcome"] == "distractor").groupby(clicks["trial"]).mean()
    assert wrong[1] > 0.2 > 0.1 > wrong[4]


def test_berries_that_overlap_are_sometimes_mistaken_and_an_empty_patch_is_left(tmp_path):
    tables = played(init_study(tmp_path / "s", design="changing-patches"), 2)
    assert 0.05 < (tables.clicks["outcome"] == "distractor").mean() < 0.4
    stays_s = tables.trials.groupby("trial")["duration_s"].mean()
    assert stays_s[9] < stays_s[5] / 1.5


def test_its_eyes_leave_a_target_before_the_click_and_its_map_foresees_where_they_go(tmp_path):
    study = write_study(tmp_path / "s", blocks=[{"task": "foraging", "condition": "UnValEqPre", "trials": 2}])
    pilot = simulate(study, "guided", 2)
    fixations = read_tables(pilot).fixations
    assert fixations.loc[fixations["kind"] == "target", "duration_s"].mean() == pytest.approx(0.335, rel=0.35)
    assert evaluate(study, "guided", pilot).summary()["auc"] > 0.85


def test_parameters_from_before_the_eyes_led_the_hand_keep_their_meaning():
    stored = Path(__file__).parents[2] / "fixtures" / "parameters-v2" / "fitted.json"
    written = json.loads(stored.read_bytes())["sections"][SECTION]["habits"]
    habits, _ = read_habits(stored)
    assert (habits.lead_s, habits.press_s, habits.narrowing, habits.hand_s) == (0, 0, 0, written["hand_s"])
    assert habits.reject_s + flight_time_s(4.0) == pytest.approx(written["reject_s"], abs=0.002)
