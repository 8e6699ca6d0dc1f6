"""A fit to simulated people must give back the parameters that made them."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from commands import refusal, succeeds

from gazeforage.agents.nnelm.fitted.parameters import FITTED_FILE, SearchParameters
from gazeforage.agents.parameters import read_parameters, sections_of, write_parameters
from gazeforage.experiment import evaluate, fit, load_study, read_tables, simulate
from gazeforage.experiment.fitting.search_people import cohort_of
from gazeforage.stimuli import GazeforageError

pytestmark = pytest.mark.slow
TRUE_FILE = Path(__file__).parents[2] / "fixtures" / "parameters-v1" / "fitted.json"


def parameters(path):
    return read_parameters(path, "search", SearchParameters)[0]


@pytest.fixture(scope="module")
def study(make_study):
    return load_study(make_study(blocks=[{"task": "search"}], search={"generated_scenes": 12}))


@pytest.fixture(scope="module")
def people(study):
    return read_tables(simulate(study, "nnelm-fitted", 60, options={"parameters": str(TRUE_FILE)}))


@pytest.fixture(scope="module")
def fitted_file(study, people):
    return fit(study, study.folder / "fitted.json", scanpaths=people)


def test_the_read_out_and_its_spread_are_recovered(fitted_file):
    found, true = parameters(fitted_file), parameters(TRUE_FILE)
    for term, tolerance in (
        ("vertical_distance", 0.04),
        ("onward", 0.12),
        ("log_prior", 0.15),
        ("log_gain", 0.15),
    ):
        assert found.weights[term] == pytest.approx(true.weights[term], abs=tolerance)
    # The terms of saccade length stand in for each other, so judge them together: a long saccade's log odds.
    of_10_units_against_2 = {"log_distance": np.log(11 / 3), "distance": 8}
    spread = np.std(
        [
            sum(shifts[f"weights.{term}"] * value for term, value in of_10_units_against_2.items())
            for shifts in cohort_of(found)
        ]
    )
    assert spread == pytest.approx(0.3 * np.log(11 / 3), rel=0.5)


def test_durations_and_reports_are_recovered(fitted_file):
    found = parameters(fitted_file)
    assert (np.median(found.fixation.quantiles), found.fixation.participant_sd) == pytest.approx(
        (-1.6, 0.2), abs=0.08
    )
    assert found.location_time.participant_sd == pytest.approx(0.3, abs=0.08)
    assert found.click.seen_slope == pytest.approx(-2.8, rel=0.25)
    assert found.click.seen_sd_px == pytest.approx((10, 30), rel=0.2)
    radius = found.radius
    assert (radius.guess_slope, radius.participant_sd, radius.trial_sd) == pytest.approx(
        (1.8, 0.7, 0.9), rel=0.2
    )


def test_the_scene_helps_to_predict_strangers(study, fitted_file, tmp_path):
    options = {"parameters": str(TRUE_FILE)}
    strangers = read_tables(simulate(study, "nnelm-fitted", 8, seed=1, out=tmp_path, options=options))
    true, found, eyes = (
        evaluate(study, "nnelm-fitted", strangers, options=options | more).summary()["ll"]
        for more in (
            {},
            {"parameters": str(fitted_file)},
            {"parameters": str(fitted_file), "eye_movements_only": True},
        )
    )
    assert found == pytest.approx(true, abs=0.05)
    assert found > eyes + 0.15


def test_what_the_data_lacks_stays_as_shipped_and_the_command_says_so(study, tmp_path):
    pilot = simulate(study, "nnelm-fitted", 8, out=tmp_path / "pilot")
    succeeds("export", pilot, "--out", tmp_path / "paths", "--format", "visions")
    (tmp_path / "paths" / "responses.csv").unlink()
    flags = ["--scanpaths", tmp_path / "paths", "--out", tmp_path / "own.json", "--no-scene-maps"]
    ran = succeeds("fit", study.folder, *flags)
    assert sections_of(tmp_path / "own.json") == ["search", "search-range"]
    assert "Too little data to fit click" in ran.err
    found, shipped = parameters(ran.out.strip()), parameters(FITTED_FILE)
    assert found.click == shipped.click
    assert found.weights != shipped.weights


def test_too_little_data_is_refused(study, people, tmp_path):
    with pytest.raises(GazeforageError, match="at least 2 participants"):
        fit(study, tmp_path / "own.json", scanpaths=replace(people, trials=people.trials.head(12)))
    assert "own.csv" in refusal("fit", study.folder, "--out", tmp_path / "own.csv")
    assert not list(tmp_path.iterdir())


def test_a_small_pilot_shows_which_of_a_labs_scenes_are_hard(study, people, tmp_path):
    """These people never get to the target of four scenes, and always to the others'. No picture shows why.

    Over eight seeds, the maps lower those four's rate by 0.15 to 0.27, and raise the others' by 0.12 to 0.23.
    """
    hard = sorted(people.trials["scene"].unique())[:4]
    is_hard = people.trials["scene"].isin(hard)
    trials = people.trials[(is_hard != people.trials["found"]) & (people.trials["participant"] < "sim0031")]
    with_maps = fit(study, tmp_path / "with.json", scanpaths=replace(people, trials=trials))
    without = tmp_path / "without.json"
    write_parameters(without, {"search": parameters(with_maps)}, fitted_to="the same people")
    hard_rates, easy_rates = [], []
    for out in (without, with_maps):
        options = {"parameters": str(out)}
        pilot = simulate(study, "nnelm-fitted", 72, out=out.with_suffix(""), options=options)
        played = read_tables(pilot).trials
        hard_rates.append(played.loc[played["scene"].isin(hard), "found"].mean())
        easy_rates.append(played.loc[~played["scene"].isin(hard), "found"].mean())
    assert hard_rates[1] < hard_rates[0] - 0.05
    assert easy_rates[1] > easy_rates[0] + 0.05
