"""The population of searchers, against samples whose true mean and covariance are known."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from gazeforage.agents.nnelm.fitted.parameters import FITTED_FILE, SearchParameters
from gazeforage.agents.nnelm.fitted.people import draw_scores, shifts_of
from gazeforage.agents.parameters import read_parameters
from gazeforage.experiment.fitting import search_people
from gazeforage.experiment.fitting.search_durations import Timed, fit_durations

SHIPPED = read_parameters(FITTED_FILE, "search", SearchParameters)[0]
TRAITS = ["fixation.mean", "radius.mean"]
COVARIANCE = np.array([[0.04, 0.06], [0.06, 0.25]])


def noisy_people(n, noise_sd=0.2):
    rng = np.random.default_rng(0)
    seen = rng.multivariate_normal([0, 0.3], COVARIANCE, n) + noise_sd * rng.standard_normal((n, 2))
    precision = np.eye(2) / noise_sd**2
    return [
        search_people.Testimony(str(who), TRAITS, precision @ own, precision) for who, own in enumerate(seen)
    ]


def test_simulated_people_differ_as_the_real_ones_do_without_their_noise():
    fitted = search_people.with_population(SHIPPED, noisy_people(600), SHIPPED)
    rng = np.random.default_rng(1)
    drawn = [shifts_of(fitted, draw_scores(rng)) for _ in range(1500)]
    assert np.cov([[each[name] for each in drawn] for name in TRAITS]) == pytest.approx(COVARIANCE, rel=0.25)
    assert fitted.radius.intercept - SHIPPED.radius.intercept == pytest.approx(0.3, abs=0.06)


def test_a_few_people_differ_as_the_shipped_ones_do():
    fitted = search_people.with_population(SHIPPED, noisy_people(6), SHIPPED)
    assert (fitted.spreads, fitted.mixing) == (SHIPPED.spreads, SHIPPED.mixing)


def test_people_whose_data_only_pull_one_way_do_not_make_it_run_away():
    mean, covariance = search_people.normal_population(np.full((12, 1), 0.1), np.zeros((12, 1, 1)))
    assert abs(mean.item()) < 3
    assert covariance.item() < 4


def test_the_testimony_of_a_gaussian_is_that_gaussian():
    mean = np.array([0.4, -1.0])
    found = search_people.testimony_of("one", TRAITS, multivariate_normal(mean, COVARIANCE).logpdf)
    assert found.precision == pytest.approx(np.linalg.inv(COVARIANCE), rel=1e-3)
    assert np.linalg.solve(found.precision, found.pull) == pytest.approx(mean, abs=0.01)


def test_durations_give_back_their_slopes_and_each_persons_spread():
    rng = np.random.default_rng(0)
    timed = [
        Timed(who, np.exp(level + 0.1 * position + sd * rng.standard_normal()), {"position": position})
        for who, level, sd in (("steady", -1.8, 0.2), ("erratic", -1.4, 0.4))
        for position in rng.integers(0, 4, 1500).tolist()
    ]
    durations, testimonies = fit_durations("fixation", timed)
    own = {each.person: np.linalg.solve(each.precision, each.pull) for each in testimonies}
    assert durations.slopes["position"] == pytest.approx(0.1, abs=0.015)
    assert own["erratic"] - own["steady"] == pytest.approx([0.4, 0, np.log(2)], abs=0.06)
