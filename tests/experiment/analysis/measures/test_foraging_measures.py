import dataclasses
import math
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from tidy import FORAGING, SEARCH, path, tidy

from gazeforage.experiment.analysis import measures
from gazeforage.experiment.records.tables.dataframes import Tables
from gazeforage.stimuli.errors import GazeforageError

CONDITIONS = ["UnValEqPre", "UnValUnPre", "EqValUnPre"]


@pytest.fixture(scope="module")
def eleven(foragers):
    """The participants behind the published click counts."""
    trials = foragers.trials
    return dataclasses.replace(foragers, trials=trials[~trials["participant"].isin(["6", "11"])])


@pytest.mark.slow
def test_people_get_the_published_scores(foragers):
    scores = measures.norm_scores(foragers).set_index("condition").loc[CONDITIONS]
    assert scores["norm_score"].tolist() == pytest.approx([0.874, 0.841, 0.931], abs=5e-4)
    assert scores["sd"].iloc[0] == pytest.approx(0.071, abs=5e-4)


@pytest.mark.slow
def test_score_curves_end_at_the_score_although_some_trials_stop_early(foragers):
    assert foragers.trials["n_clicks"].min() < 20
    ends = measures.score_curves(foragers).query("click == 20")
    assert ends["norm_score"].tolist() == pytest.approx(measures.norm_scores(foragers)["norm_score"].tolist())


@pytest.mark.slow
def test_click_counts_equal_the_released_ones(eleven, shared):
    released = pd.read_csv(shared / "foraging-human" / "click_counts.csv")
    released = released.sort_values(["condition", "click", "target"])
    counts = ["n_clicked", "n_remaining"]
    assert np.array_equal(measures.click_shares(eleven)[counts], released[counts])


@pytest.mark.slow
def test_click_bias_ratios_are_the_published_ones(eleven):
    ratios = measures.click_bias_ratios(eleven).set_index("condition").loc[CONDITIONS, "click_bias_ratio"]
    published = [-0.28, -0.42, 0.11, 0.55, -0.16, 0.07, 0.21, 0.57, 0.08, -0.02, -0.21, -0.22]
    assert ratios.tolist() == pytest.approx(published, abs=0.01)


@pytest.mark.slow
def test_time_per_click_is_that_of_the_released_data(foragers):
    slopes = measures.trial_time_fits(foragers).set_index("condition")["slope_s"]
    assert slopes[["all", "EqValUnPre"]].tolist() == pytest.approx([0.916, 0.762], abs=5e-4)


def test_time_per_fixation_is_the_pace_of_the_fixations():
    fixations = [row | {"onset_s": 0.1 + 0.3 * row["fixation"]} for row in path([(0, 0)] * 5)]
    fit = measures.trial_time_fits(tidy([FORAGING], fixations=fixations)).iloc[0]
    assert (fit["against"], fit["slope_s"], fit["intercept_s"]) == pytest.approx(("fixations", 0.3, 0.1))


def test_practice_and_unfinished_trials_do_not_count_but_flagged_ones_do():
    trials = [
        FORAGING | {"norm_score": 0.5, "flags": "track_loss"},
        FORAGING | {"trial": 2, "norm_score": 0.0, "practice": True},
        FORAGING | {"trial": 3, "norm_score": 0.0, "status": "interrupted"},
    ]
    assert measures.norm_scores(tidy(trials))[["norm_score", "n"]].to_numpy().tolist() == [[0.5, 1]]


def test_a_trial_with_no_click_pulls_the_curve_down():
    trials = [FORAGING | {"trial": trial, "upper_bound": 10} for trial in (1, 2)]
    curve = measures.score_curves(tidy(trials, clicks=[{"click": 1, "points": 8}]))
    assert curve["norm_score"].tolist() == [0.4]


def test_saccades_stay_within_a_trial_and_stop_when_a_search_is_decided():
    fixations = path([(0, 0), (600, 800)]) + path([(5, 5), (5, 10)], trial=2)
    fixations.append({"trial": 2, "fixation": 2, "x_px": 0, "y_px": 0, "lingering": True})
    sizes = measures.saccades(tidy([FORAGING, SEARCH | {"trial": 2}], 1000.0, fixations=fixations))
    assert sizes["size_px"].tolist() == [1000, 5]
    assert sizes["size_deg"].iloc[0] == pytest.approx(45)


def test_durations_leave_out_clipped_fixations_and_distractors():
    fixations = [
        {"target": 1, "value": 2, "duration_s": 0.2},
        {"target": 1, "value": 2, "duration_s": 0.4},
        {"target": 1, "value": 2, "duration_s": 9.0, "clipped": True},
        {"value": -1, "duration_s": 9.0},
    ]
    durations = measures.durations_by_value(tidy([FORAGING], fixations=fixations))
    assert durations["duration_s"].tolist() == pytest.approx([0.3])


def test_reward_near_fixation_equals_a_count_over_every_item():
    rng = np.random.default_rng(0)
    values = {"gem": 16, "nut": 2, "junk": -1}
    layouts = [
        {"layout": layout, "row": cell // 16, "column": cell % 16, "item": rng.choice(list(values))}
        for layout in (0, 1)
        for cell in rng.choice(256, 105, replace=False)
    ]
    for item in layouts:
        item.update(x_px=64 * item["column"] + 32, y_px=64 * item["row"] + 32, time_s=rng.uniform(0, 300))
    fixations = [row | {"layout": row["fixation"] % 2} for row in path(rng.uniform(-80, 1100, (300, 2)))]
    expected = [
        sum(
            values[item["item"]]
            for item in layouts
            if item["layout"] == fixation["layout"]
            and item["time_s"] >= fixation["onset_s"]
            and math.dist((item["x_px"], item["y_px"]), (fixation["x_px"], fixation["y_px"])) <= 70.702
        )
        for fixation in fixations
    ]
    tables = tidy(
        [FORAGING],
        fixations=fixations,
        layouts=layouts,
        clicks=[item | {"outcome": "target"} for item in layouts],
        targets=[{"item": "gem", "value": 16}, {"item": "nut", "value": 2}],
    )
    assert measures.reward_near_fixation(tables)["reward"].item() == pytest.approx(np.mean(expected))


@pytest.mark.slow
def test_a_measure_that_needs_layouts_says_so(foragers):
    with pytest.raises(GazeforageError, match="layouts=True"):
        measures.reward_near_fixation(foragers)


@pytest.mark.parametrize(
    "name",
    sorted(
        set(measures.__all__)
        - {"entropies", "persistence_bars", "map_features", "mixed_model", "published_models"}
    ),
)
def test_no_trials_give_no_values(name):
    assert getattr(measures, name)(Tables()).dropna().empty


@pytest.mark.slow
def test_a_notebook_can_import_the_measures_first_and_gets_no_torch():
    code = "import sys; from gazeforage.experiment import measures; assert 'torch' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
