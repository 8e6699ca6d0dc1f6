"""A pilot says when the design varies something that its agent knows nothing of."""

import pytest
from commands import succeeds

from gazeforage.experiment import read_tables

BLOCKS = [{"task": "foraging", "condition": "UnValEqPre", "trials": 2, "cross": ["how"]}]


def study_varying(make_study, overlay, varies="blocks"):
    blocks = BLOCKS if varies == "blocks" else [{**BLOCKS[0], "cross": []}]
    factors = {"how": {"varies": varies, "levels": {"a": {}, "b": overlay}}}
    return make_study(blocks=blocks, factors=factors)


@pytest.mark.slow
def test_simulate_and_the_report_warn(make_study):
    cases = {
        "cost": ({"distractor_points": -5}, "cost varies `foraging.distractor_points`. guided ignores that"),
        "end": (
            {"on_distractor": "end"},
            "end varies `foraging.on_distractor`. How guided responds to that is assumed",
        ),
        "mood": ({}, "mood stands for something that no setting holds"),
    }
    factors = {
        name: {"varies": "blocks", "levels": {"a": {}, "b": {"foraging": overlay} if overlay else {}}}
        for name, (overlay, _) in cases.items()
    }
    study = make_study(blocks=[BLOCKS[0] | {"cross": [name]} for name in factors], factors=factors)
    ran = succeeds("simulate", study, "--agent", "human-like", "-n", 1)
    succeeds("report", ran.out.strip(), "--out", study / "report.html")
    report = (study / "report.html").read_text(encoding="utf-8")
    for _, words in cases.values():
        assert words in ran.err
        assert words.rpartition("`")[2] in report


@pytest.mark.parametrize("setting", [{"shuffle_period_s": None}, {"max_clicks": 5}])
def test_what_was_fitted_or_is_a_mere_limit_gets_no_warning(make_study, setting):
    study = study_varying(make_study, {"foraging": setting})
    assert "factor" not in succeeds("simulate", study, "--agent", "human-like", "-n", 1).err


@pytest.mark.slow
def test_groups_get_different_people_and_power_warns_too(make_study):
    study = study_varying(make_study, {}, "participants")
    pilot = succeeds("simulate", study, "--agent", "human-like", "-n", 20).out.strip()
    assert read_tables(pilot).clicks.groupby("participant")["time_s"].sum().is_unique
    asked = ["--measure", "time_per_click_s", "--by", "how", "--contrast", "a", "b", "--cohorts", 20]
    assert "no setting holds" in succeeds("power", study, "--pilot", pilot, *asked).err
