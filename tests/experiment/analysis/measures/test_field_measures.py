"""Runs and switches, patches, and detection: against published data, and small cases worked by hand."""

import gzip
from statistics import NormalDist

import pandas as pd
import pytest
from tidy import FORAGING, SEARCH, tidy

from gazeforage.experiment import init_study, measures, read_hughes_foraging, read_tables, simulate
from gazeforage.stimuli import GazeforageError


@pytest.mark.slow
def test_our_patterns_on_the_data_of_hughes_equal_its_effects(shared):
    tables = read_hughes_foraging(shared / "hughes2024")
    attempts = pd.read_csv(shared / "hughes2024" / "attempts.csv.gz")
    assert (len(tables.participants), len(tables.trials)) == (36, len(attempts))
    assert (tables.trials.end_reason == "no_targets").sum() == attempts.complete.sum()
    trials = measures.selection_patterns(tables).query("scarce == 'none' and end_reason == 'no_targets'")
    effects = pd.read_csv(shared / "hughes2024" / "effects.csv").set_index(["cell", "measure"])
    for ours in ("n_runs", "switch_rate", "switch_cost_s", "nearest_rate", "gap_s"):
        people = trials.groupby(["condition", "participant"])[ours].mean().groupby("condition")
        for cell, own in people:
            theirs = effects.loc[(cell, ours.removeprefix("n_")), ["mean", "sd"]].tolist()
            assert [own.mean(), own.std()] == pytest.approx(theirs, abs=0.00051)


def test_a_damaged_file_of_hughes_is_named(tmp_path):
    (tmp_path / "items.csv.gz").write_bytes(gzip.compress(b"participant,block\n" * 99)[:-9])
    with pytest.raises(GazeforageError, match=r"items\.csv\.gz cannot be read"):
        read_hughes_foraging(tmp_path)


def test_the_nearest_target_in_our_own_logs_is_that_of_the_layouts(tmp_path):
    tables = read_tables(
        simulate(init_study(tmp_path, design="feature-conjunction"), "random-target"), layouts=True
    )
    for trial, clicks in tables.clicks.groupby("trial"):
        places = [complex(*at) for at in clicks[["x_px", "y_px"]].to_numpy()]
        shown = tables.layouts[tables.layouts.trial == trial]
        assert set(places) <= {complex(*at) for at in shown[["x_px", "y_px"]].to_numpy()}
        steps = [[abs(later - places[n - 1]) for later in places[n:]] for n in range(1, 20)]
        assert list(clicks.nearest_target[1:]) == [each[0] == min(each) for each in steps]


def test_rates_of_return():
    patch = FORAGING | {"block": 1, "travel_s": 5.0, "end_reason": "left"}
    trials = [
        patch | {"trial": 1, "duration_s": 10.0, "score": 6},
        patch | {"trial": 2, "duration_s": 5.0, "score": 4, "end_reason": "time"},
        patch | {"trial": 3, "duration_s": 5.0, "score": 10, "block": 2},
    ]
    clicks = [
        {"click": n, "time_s": t, "outcome": "target", "points": 2} for n, t in enumerate((1.0, 2.0, 6.0))
    ]
    tables = tidy(trials, clicks=clicks)
    visits = measures.patch_visits(tables)
    assert visits.patch_time_s.fillna(0).tolist() == [10, 0, 5]
    assert visits[["patch_rate", "block_rate", "session_rate"]].values.tolist() == [
        [0.6, 0.5, 0.8],
        [0.8, 0.5, 0.8],
        [2, 2, 0.8],
    ]
    rates = measures.rates_before_leaving(tables)
    assert rates[["from_last", "rate", "average_rate"]].values.tolist() == [[0, 0.5, 0.5], [1, 2, 0.5]]


def answered(*kinds):
    """Each kind is a count, whether the target was present, the answer, and any other cells."""
    rows = [
        SEARCH
        | {"target_present": present, "answer": answer, "correct": present == (answer == "present")}
        | dict(*more)
        for count, present, answer, *more in kinds
        for _ in range(count)
    ]
    return tidy([row | {"trial": number} for number, row in enumerate(rows)])


def test_detection():
    (row,) = measures.detection(
        answered((9, True, "present"), (1, True, "absent"), (0, False, "present"), (20, False, "absent"))
    ).itertuples()
    z_hits, z_alarms = NormalDist().inv_cdf(9.5 / 11), NormalDist().inv_cdf(0.5 / 21)
    assert (row.n_present, row.n_absent, row.hit_rate, row.false_alarm_rate) == (10, 20, 0.9, 0)
    assert (row.d_prime, row.criterion) == pytest.approx((z_hits - z_alarms, -(z_hits + z_alarms) / 2))
    assert measures.detection(answered((5, True, "present"))).d_prime.isna().all()


def test_times_count_correct_answers_and_accuracy_goes_by_confidence():
    tables = answered(
        (1, True, "present", {"memory_set": 1, "answer_time_s": 1.0, "confidence": 5}),
        (3, True, "present", {"memory_set": 4, "answer_time_s": 2.0, "confidence": 1}),
        (1, True, "absent", {"memory_set": 4, "answer_time_s": 9.0, "confidence": 1}),
    )
    assert measures.times_by_set_size(tables)[["memory_set", "answer_time_s"]].values.tolist() == [
        [1, 1],
        [4, 2],
    ]
    assert measures.accuracy_by_confidence(tables)[["confidence", "correct"]].values.tolist() == [
        [1, 0.75],
        [5, 1],
    ]


def test_a_studys_own_column_called_correct_is_not_taken_for_ours():
    tables = answered((2, True, "present", {"confidence": 1}))
    tables.trials["gazeforage_correct"] = tables.trials["correct"]
    tables.trials["correct"] = "left"
    assert measures.accuracy_by_confidence(tables).correct.tolist() == [1]
