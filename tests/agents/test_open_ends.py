"""Agents where the rules do not help them: patches that stay when empty, deadlines, and shapes' outlines."""

import numpy as np
import pytest

from gazeforage.agents.guided.parameters import SECTION, SHIPPED_FILE, GuidedParameters, read_habits
from gazeforage.agents.parameters import write_parameters
from gazeforage.agents.playing.foraging import onto_figure
from gazeforage.experiment import read_tables, simulate
from gazeforage.experiment.fitting.leaving import fit_leaving, recorded_patches
from gazeforage.protocols.tasks.foraging.settings import ForagingSettings
from gazeforage.stimuli.items.arrays import Grid

PATCHES = {"leave": {"travel_s": 3}, "max_clicks": None, "time_limit_s": None, "shuffle_period_s": None}
TRIANGLES = {
    "targets": [{"shape": "triangle", "colour": "red", "count": 30}],
    "distractors": [{"shape": "diamond", "colour": "blue", "count": 30}],
}


def foraged(make_study, agent, n, condition, trials=2, options=None, **foraging):
    blocks = [{"task": "foraging", "condition": "own", "trials": trials}]
    study = make_study(
        blocks=blocks, foraging={"conditions": {"own": condition}, "learn": "show", **foraging}
    )
    return read_tables(simulate(study, agent, n, options=options))


def red_discs(count, *, among):
    others = [{"shape": "square", "colour": "blue", "count": among}] if among else []
    return {"targets": [{"shape": "disc", "colour": "red", "count": count}], "distractors": others}


@pytest.mark.parametrize("agent", ["guided", "random-target", "chance"])
@pytest.mark.parametrize(
    ("among", "display"),
    [
        pytest.param(60, {}, id="distractors-stay"),
        pytest.param(
            0, {"placement": "scattered", "speed_px_s": 30, "shuffle_period_s": 2.5}, id="nothing-stays"
        ),
    ],
)
def test_an_emptied_patch_is_left_in_a_human_time(make_study, agent, among, display):
    tables = foraged(make_study, agent, 2, red_discs(2, among=among), **PATCHES | display)
    trials = tables.trials.set_index(["participant", "trial"])
    assert set(trials["end_reason"]) == {"left"}
    taken = tables.clicks[tables.clicks["outcome"] == "target"].groupby(["participant", "trial"])["time_s"]
    lingering_s = (trials["duration_s"] - taken.max()[taken.size() == 2]).dropna()
    if (agent, among) != ("chance", 60):  # it seldom finds both
        assert len(lingering_s) >= 2
    assert lingering_s.between(0.2, 10).all()


@pytest.mark.parametrize(
    "agent",
    [
        *("guided", "random-target", "chance", "vf", "vf-fitted", "max-val", "ivsn"),
        *(pytest.param(name, marks=pytest.mark.slow) for name in ("nnelm", "dqn", "ivsn-nn")),
    ],
)
def test_an_empty_array_that_cannot_be_left_is_sat_out(make_study, agent):
    array = {"rows": 2, "columns": 2, "ends_when_empty": False, "time_limit_s": 12, "max_clicks": 99}
    trials = foraged(make_study, agent, 1, {"values": [4], "counts": [2], "items": 2}, 1, **array).trials
    assert (trials["end_reason"].item(), trials["score"].item()) == ("time", 8)


@pytest.mark.slow
def test_the_fit_of_leaving_recovers_its_share_from_patches_that_stay_when_empty(make_study, tmp_path):
    shipped, _ = read_habits(SHIPPED_FILE)
    true = dict(shipped) | {"leaving_share": 0.4, "leaving_spread": 0}
    write_parameters(tmp_path / "true.json", {SECTION: GuidedParameters(true, [])}, fitted_to="a test")
    options = {"parameters": str(tmp_path / "true.json")}
    tables = foraged(make_study, "guided", 4, red_discs(6, among=60), 10, options, **PATCHES)
    assert (tables.trials["score"] >= 5).mean() > 0.8
    assert fit_leaving(recorded_patches(tables), shipped)["leaving_share"] == pytest.approx(0.4, rel=0.15)


@pytest.mark.parametrize(
    "agent", [pytest.param("guided"), pytest.param("vf-fitted", marks=pytest.mark.slow), "random-target"]
)
def test_a_click_that_is_meant_for_a_shape_lands_on_its_figure(make_study, agent):
    still = {"shuffle_period_s": None, "max_clicks": 25, "rows": 10, "columns": 10}
    by_square, by_outline = (
        foraged(make_study, agent, 1, TRIANGLES, hit=hit, **still).clicks["outcome"]
        for hit in ("square", "outline")
    )
    assert (by_square == "target").mean() > 0.8
    assert (by_outline == "target").mean() == pytest.approx((by_square == "target").mean(), abs=0.06)


def test_only_a_click_in_an_empty_corner_of_its_own_item_is_moved():
    settings = ForagingSettings(conditions={"own": TRIANGLES}, condition="own")
    grid = Grid(1, 2, 100, ("shape/red triangle",) * 2)
    assert onto_figure(settings, grid, 0, (20, 90)) == (20, 90)
    assert onto_figure(settings, grid, 0, (105, 5)) == (105, 5)
    x_px, y_px = onto_figure(settings, grid, 0, (5, 5))
    assert (x_px, y_px) == pytest.approx((41, 41))  # the triangle's left side crosses that diagonal at 33.3
    assert onto_figure(settings.model_copy(update={"hit": "square"}), grid, 0, (5, 5)) == (5, 5)


@pytest.mark.parametrize(
    "agent", ["chance", "random-target", pytest.param("nnelm-fitted", marks=pytest.mark.slow)]
)
@pytest.mark.parametrize("reports", [["confidence"], ["location", "circle", "confidence"]], ids=len)
def test_no_key_comes_after_a_deadline_unless_one_is_asked_for(make_study, agent, reports):
    search = {
        "answer_keys": {"f": "present", "j": "absent"},
        "stop_on_target": False,
        "absent_share": 0.5,
        "budgets": None,
        "time_limit_s": 0.9,
        "mask_s": 0.2,
        "reports": reports,
    }
    strict, lenient = (
        read_tables(simulate(make_study(blocks=[{"task": "search"}], search=search | more), agent, 2)).trials
        for more in ({}, {"late_answers": True})
    )
    assert set(strict["status"]) == set(lenient["status"]) == {"complete"}
    assert strict["answer"].isna().any()
    assert np.all(strict["answer_time_s"].dropna() <= 0.9)
    assert lenient["answer"].notna().all()
    assert (lenient["answer_time_s"] > 0.9).any()
