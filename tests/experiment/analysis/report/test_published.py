"""The values that the report sets beside a lab's own are those of the public data."""

import math

import numpy as np
import pytest

from gazeforage.experiment.analysis import measures
from gazeforage.experiment.analysis.selection import across_participants
from gazeforage.experiment.analysis.tasks.foraging import published as foraging_paper
from gazeforage.experiment.analysis.tasks.foraging.read_wang import read_saccade_sizes_deg
from gazeforage.experiment.analysis.tasks.search import published as search_paper
from gazeforage.experiment.analysis.tasks.search.finding import without_slips
from gazeforage.experiment.analysis.tasks.search.read_visions import read_visions


@pytest.mark.slow
def test_foraging_values(foragers, shared):
    curves = measures.score_curves(foragers).set_index(["condition", "click"])["norm_score"]
    shares = measures.click_shares(foragers)
    percent = (
        100 * shares.groupby(["condition", "target", (shares["click"] - 1) // 4])["clicked_share"].mean()
    )
    for name in foraging_paper.FORAGING_CONDITIONS:
        ours = curves[name].loc[list(foraging_paper.SCORE_CURVE_CLICKS)].tolist()
        assert ours == pytest.approx(foraging_paper.SCORE_CURVE[name], abs=5e-4)
        assert percent[name].tolist() == pytest.approx(
            np.ravel(foraging_paper.CLICKED_PERCENT[name]), abs=0.5
        )
    sizes = read_saccade_sizes_deg(shared / "foraging-human")
    per_thousand = 1000 * np.histogram(sizes, range(21))[0] / len(sizes)
    assert per_thousand == pytest.approx(foraging_paper.SACCADES_PER_THOUSAND, abs=0.5)


@pytest.mark.slow
def test_search_values(shared):
    people = read_visions(shared / "interiors" / "human_scanpaths_corrected")
    assert measures.found_by_budget(people)["found"].tolist() == pytest.approx(
        search_paper.REPAIRED_FOUND, abs=5e-4
    )
    assert measures.found_curve(people)["found"].tolist() == pytest.approx(
        search_paper.REPAIRED_FOUND_CURVE, abs=5e-3
    )
    classes = measures.trial_classes(people)
    assert tuple(classes["n"]) == search_paper.REPAIRED_CLASS_COUNTS
    assert tuple(classes["median_radius_px"]) == search_paper.REPAIRED_MEDIAN_RADIUS_PX
    trials = without_slips(measures.search_trials(people))
    for distance, known in search_paper.REPAIRED_DISTANCE_PX.items():
        means = across_participants(trials, ["found", "max_saccades"], distance)[distance]
        assert means.tolist() == pytest.approx([*known[False], *known[True]], abs=0.5)


@pytest.mark.parametrize(
    ("theirs", "ours", "reproduced"),
    [
        (2.68, 2.0, True),
        (2.68, 1.9, False),
        (2.68, -5, False),
        (0.17, -1, True),
        (0.17, 3, False),
        (0.17, math.nan, False),
    ],
)
def test_an_effect_is_reproduced_only_by_the_same_verdict(theirs, ours, reproduced):
    assert search_paper.Effect("", "", "", theirs).reproduced_by(ours) == reproduced
