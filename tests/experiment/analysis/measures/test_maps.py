import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from references import entropyhub_entropies, ripser_bars
from scipy.ndimage import gaussian_filter

from gazeforage.experiment.analysis import measures
from gazeforage.experiment.analysis.tasks.search.maps import features_of
from gazeforage.stimuli.errors import GazeforageError


def hills(seed, shape=(24, 32)):
    return gaussian_filter(np.exp(3 * np.random.default_rng(seed).normal(size=shape)), 1.5)


MAPS = {
    "smooth": hills(0),
    "another-size": hills(1, (30, 21)),
    "with-plateaus": np.round(hills(2) / 50),
}


@pytest.mark.parametrize("name", MAPS)
def test_entropies_equal_entropyhubs(name):
    assert measures.entropies(MAPS[name]) == pytest.approx(entropyhub_entropies(MAPS[name]), rel=1e-9)


@pytest.mark.parametrize("name", MAPS)
def test_bars_equal_ripsers(name):
    assert measures.persistence_bars(MAPS[name]) == pytest.approx(ripser_bars(MAPS[name]), rel=1e-9)


@given(
    arrays(
        float, st.tuples(st.integers(2, 7), st.integers(2, 7)), elements=st.integers(1, 5), fill=st.nothing()
    )
)
def test_bars_equal_ripsers_on_maps_full_of_ties(values):
    assert measures.persistence_bars(values) == pytest.approx(ripser_bars(values))


def test_a_flat_map_has_no_bars_and_some_undefined_entropies():
    values = measures.entropies(np.ones((16, 16)))
    assert (values["shannon"], values["perm2d"]) == pytest.approx((8, 0))
    assert all(math.isnan(values[name]) for name in ("samp2d", "fuzz2d", "dist2d"))
    assert len(measures.persistence_bars(np.ones((16, 16)))) == 0


@pytest.mark.parametrize(
    "values",
    [np.zeros((9, 9)), -np.ones((9, 9)), np.full((9, 9), np.nan), np.ones(81), np.ones((768, 1024))],
    ids=["zeros", "negative", "nan", "one-axis", "pixels"],
)
def test_what_is_no_decision_map_is_refused(values):
    with pytest.raises(GazeforageError):
        measures.entropies(values)


def peaks(*heights):
    values = np.zeros((8, 8))
    values[0, : 2 * len(heights) : 2] = heights
    return values


def test_long_bars_are_judged_against_the_earlier_maps_of_all_trials():
    maps = [("a", 1, [peaks(1, 1, 1, 1), peaks(4, 4, 1, 1)]), ("a", 2, [peaks(1)]), ("a", 3, [])]
    first, second, empty = features_of(maps).to_dict("records")
    assert (first["h0"], first["h0f"], first["pef"]) == pytest.approx((4, 2, math.log(2)))
    assert first["pe"] == pytest.approx(-0.8 * math.log(0.4) - 0.2 * math.log(0.1))
    assert (second["h0"], second["h0f"], second["pe"]) == (1, 1, 0)
    assert math.isnan(empty["h0"])
