import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from gazeforage.agents.parameters import write_parameters
from gazeforage.agents.vf.fitted import SHIPPED_PARAMETERS, ForagingParameters, read_habits
from gazeforage.agents.vf.learning import calibration
from gazeforage.experiment import fit, load_study, measures, read_tables, simulate
from gazeforage.experiment.analysis.tasks.foraging.read_wang import (
    read_foraging_clicks,
    read_saccade_sizes_deg,
)
from gazeforage.experiment.fitting import guided
from gazeforage.experiment.fitting.vf import fit_vf
from gazeforage.stimuli.errors import GazeforageError

pytestmark = pytest.mark.slow
CONDITIONS = ["UnValEqPre", "UnValUnPre", "EqValUnPre"]


@pytest.fixture(scope="module")
def study(make_study):
    return load_study(
        make_study(blocks=[{"task": "foraging", "condition": c, "trials": 1} for c in CONDITIONS])
    )


@pytest.fixture(scope="module")
def cohort(study):
    return read_tables(simulate(study, "vf-fitted", 20))


def with_habits(path, **changes):
    habits = read_habits(SHIPPED_PARAMETERS)[0].model_dump() | changes
    write_parameters(path, {"foraging": ForagingParameters(habits, [], 0, 0)}, fitted_to="a test")
    return {"parameters": str(path)}


def gaps_s(tables):
    return tables.clicks.groupby(["participant", "trial"])["time_s"].diff().dropna()


def test_the_shipped_cohort_moves_and_clicks_like_the_published_people(cohort, shared):
    people, sizes = (
        read(shared / "foraging-human") for read in (read_foraging_clicks, read_saccade_sizes_deg)
    )
    assert stats.ks_2samp(measures.saccades(cohort)["size_deg"], sizes).statistic <= 0.12
    assert stats.ks_2samp(gaps_s(cohort), gaps_s(people)).statistic <= 0.12
    assert cohort.trials["norm_score"].mean() == pytest.approx(people.trials["norm_score"].mean(), abs=0.04)
    assert 40 <= cohort.trials["n_fixations"].mean() <= 75
    assert 0.04 <= (cohort.clicks["outcome"] != "target").mean() <= 0.08


def test_clicks_pause_after_a_shuffle(cohort):
    since_s = cohort.clicks["time_s"] % 3
    assert (since_s < 0.5).mean() < (since_s > 2.5).mean() / 10


def test_participants_keep_a_pace_of_their_own(cohort):
    paces = cohort.fixations.groupby(["participant", "trial"])["duration_s"].mean().unstack()
    assert np.corrcoef(paces[1], paces[2])[0, 1] > 0.6


def test_the_fit_recovers_the_habits_of_a_simulated_cohort(make_study, tmp_path, monkeypatch):
    blocks = [{"task": "foraging", "condition": name, "trials": 1} for name in CONDITIONS]
    study = make_study(blocks=blocks, foraging={"rows": 11, "columns": 11})
    true = {"fixation_s": 0.15, "click_s": 0.28, "slip_rate": 0.15, "saccade_cells": 3.5}
    pilot = simulate(
        study, "vf-fitted", 24, out=tmp_path / "p", options=with_habits(tmp_path / "a.json", **true)
    )
    monkeypatch.setattr(guided, "ROUNDS", 0)
    monkeypatch.setattr(calibration, "ROUNDS", 8)
    monkeypatch.setattr(calibration, "_TRIALS_A_ROUND", 24)
    out = fit(study, tmp_path / "b.json", clicks=read_tables(pilot), device="cpu")
    assert read_habits(out)[0].model_dump(include=set(true)) == pytest.approx(true, rel=0.25)
    assert set(true) <= set(json.loads(out.read_bytes())["sections"]["foraging"]["fitted"])


def test_what_one_person_with_a_mouse_cannot_decide_is_not_called_fitted(study, cohort, monkeypatch):
    monkeypatch.setattr(calibration, "ROUNDS", 1)
    monkeypatch.setattr(calibration, "_TRIALS_A_ROUND", 12)
    one = {}
    for name in ("trials", "clicks", "targets", "fixations"):
        rows = getattr(cohort, name)
        one[name] = rows.assign(participant="a", trial=rows.groupby(["participant", "trial"]).ngroup())
    tables = replace(
        cohort, participants=cohort.participants[:1].assign(participant="a", tracker="mouse"), **one
    )
    fitted = fit_vf(study, tables, device="cpu", options={}).fitted
    assert fitted == ["click_s", "pickiness_s", "recovery_s", "slip_rate"]


def test_too_few_clicks_are_refused(study, cohort):
    with pytest.raises(GazeforageError, match="at least 100 clicks; found 40"):
        fit_vf(study, replace(cohort, clicks=cohort.clicks[:40]), device="cpu", options={})


def test_an_edited_parameter_out_of_range_is_refused_by_name(study, tmp_path):
    with pytest.raises(GazeforageError, match=r"a\.json: slip_rate"):
        simulate(
            study, "vf-fitted", out=tmp_path / "p", options=with_habits(tmp_path / "a.json", slip_rate=2)
        )
