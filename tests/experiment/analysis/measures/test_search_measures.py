import pytest
from tidy import SEARCH, path, tidy

from gazeforage.experiment.analysis import measures


@pytest.mark.slow
def test_people_fall_into_the_known_classes(searchers):
    classes = measures.trial_classes(searchers)
    assert classes["n"].tolist() == [2260, 274, 963, 1352]
    assert classes["median_radius_px"][[0, 2, 3]].tolist() == [11, 17, 59]


@pytest.mark.slow
def test_radius_follows_the_two_distances(searchers):
    overall = measures.radius_correlations(searchers).iloc[0]
    assert overall.tolist() == pytest.approx(["all", 0.588, 0.463, 4575], abs=5e-4)


@pytest.mark.slow
def test_people_find_the_known_share_at_each_budget(searchers):
    found = measures.found_by_budget(searchers)["found"]
    assert found.tolist() == pytest.approx([0.092, 0.334, 0.600, 0.670], abs=5e-4)


def test_the_found_curve_counts_a_trial_only_up_to_its_budget():
    trials = [
        SEARCH | {"max_saccades": 1, "n_saccades": 1, "found": False},
        SEARCH | {"trial": 2, "max_saccades": 3, "n_saccades": 1},
        SEARCH | {"trial": 3, "max_saccades": 3, "n_saccades": 3},
    ]
    curve = measures.found_curve(tidy(trials))
    assert curve["found"].tolist() == pytest.approx([0, 1 / 3, 1 / 2, 1])


@pytest.mark.parametrize(
    ("found", "x_px", "expected"),
    [
        pytest.param(True, 572, "TFO & TFR", id="exactly-72-px-away"),
        pytest.param(True, 573, "TFO & ~TFR", id="slip"),
        pytest.param(False, 500, "~TFO & TFR", id="right-without-looking"),
        pytest.param(False, 0, "~TFO & ~TFR", id="guess"),
        pytest.param(False, -1, "nan", id="off-the-scene"),
        pytest.param(False, None, "nan", id="no-click"),
    ],
)
def test_class_of_a_trial(found, x_px, expected):
    trial = SEARCH | {"found": found, "response_x_px": x_px, "response_y_px": 400}
    assert str(measures.search_trials(tidy([trial]))["trial_class"].item()) == expected


def test_the_last_fixation_is_the_one_that_ended_the_search():
    fixations = [*path([(0, 0), (500, 390)]), {"fixation": 2, "x_px": 9, "y_px": 9, "lingering": True}]
    trial = SEARCH | {"response_x_px": 500, "response_y_px": 400}
    row = measures.search_trials(tidy([trial], fixations=fixations)).iloc[0]
    assert (row["click_to_gaze_px"], row["path_length"]) == (10, 2)
