"""The fast equations against the published ones, written out with tables of all cells by all cells."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from gazeforage.agents.nnelm.ideal import chance_correct
from gazeforage.agents.nnelm.lattice import lattice_of
from gazeforage.agents.nnelm.observer import BASE, FINAL, Observer, draw_noise, normalised, template
from gazeforage.stimuli.geometry import Box

SIZES = st.tuples(st.integers(1, 700), st.integers(1, 700))


def visibility(lattice):
    """Return D[i, k]."""
    (width, height), (rows, columns) = lattice.size_px, lattice.shape
    row, column = np.divmod(np.arange(rows * columns), columns)
    dx = ((column + 0.5) * width / columns)[:, None] - width * column / (columns - 1)
    dy = ((row + 0.5) * height / rows)[:, None] - height * row / (rows - 1)
    g = np.exp(-0.5 * (dx**2 / 4000 + dy**2 / 2600))
    return 3 * g / g.max()


def posteriors(n, lattice, seed=0):
    weights = np.exp(2 * np.random.default_rng(seed).standard_normal((n, *lattice.shape)))
    return weights / weights.sum((1, 2), keepdims=True)


@pytest.mark.parametrize("size_px", [(1024, 768), (333, 610)], ids=["published", "portrait"])
@pytest.mark.parametrize("preset", [BASE, FINAL], ids=["elm_base", "elm_final"])
def test_evidence_is_the_published_template_response(preset, size_px):
    lattice = lattice_of(size_px)
    m = lattice.covering(Box(130, 155, 72, 72)).ravel() - 0.5
    phi = np.random.default_rng(1).random(m.size) - 0.5
    e = draw_noise([np.random.default_rng(2)], m.size)[0]
    d = visibility(lattice)[:, 5 * lattice.columns + 7]
    v = d / d.max()
    in_mean, in_noise = (v, v) if preset is BASE else (v**2, v**0.2)
    w = (m * (in_mean + 0.5) + phi * (1.5 - in_mean)) / 2 + e / (3 * in_noise + 4)
    expected = d**2 * w if preset is BASE else np.maximum(d**2 * w, 9 * (d / 3) ** 0.2 * w)
    templates = template(m.reshape(1, *lattice.shape), phi.reshape(1, *lattice.shape))
    found = Observer(lattice, preset).evidence([(5, 7)], templates, [np.random.default_rng(2)])
    np.testing.assert_allclose(found.ravel(), expected, atol=1e-5)


@given(SIZES, st.integers(1, 140))
@pytest.mark.slow
def test_information_gain_is_the_published_sum(size_px, n):
    lattice = lattice_of(size_px)
    observer, p = Observer(lattice, BASE), posteriors(n, lattice)
    gains = observer.information_gain(p)
    np.testing.assert_allclose(
        gains.reshape(n, -1), 0.5 * p.reshape(n, -1) @ visibility(lattice) ** 2, rtol=1e-5
    )


@given(SIZES, st.integers(2, 70), st.sampled_from([BASE, FINAL]))
def test_not_one_bit_depends_on_the_place_in_a_batch(size_px, n, preset):
    lattice = lattice_of(size_px)
    observer, m = Observer(lattice, preset), posteriors(1, lattice) - 0.5

    def maps(count):
        rngs = [np.random.default_rng(0) for _ in range(count)]
        evidence = observer.evidence([(1, 0)] * count, template(m, m**2).repeat(count, 0), rngs)
        return observer.information_gain(normalised(evidence))

    assert (maps(n) == maps(1)).all()


@pytest.mark.parametrize("size_px", [(192, 160), (640, 96)], ids=["all-in-sight", "partly-out-of-sight"])
@pytest.mark.slow
def test_the_ideal_searcher_equals_the_published_integral(size_px):
    lattice = lattice_of(size_px)
    p = posteriors(1, lattice)[0]
    flat, w = p.ravel(), np.linspace(-7, 7, 281)
    expected = []
    for d in visibility(lattice).T:
        d_i, d_j, odds = d[:, None, None], d[None, :, None], np.log(flat[:, None] / flat)[..., None]
        beats = special.ndtr((d_i * w + odds + (d_i**2 + d_j**2) / 2) / d_j)
        beats[np.diag_indices(len(d))] = 1
        expected.append(flat @ np.trapezoid(stats.norm.pdf(w) * beats.prod(1), w))
    found = chance_correct(Observer(lattice, BASE), p, "cpu").ravel()
    np.testing.assert_allclose(found, expected, rtol=0.005)
    assert found.argmax() == np.argmax(expected)


def test_noise_is_standard_normal_and_independent():
    noise = draw_noise([np.random.default_rng(seed) for seed in range(100)], 767)
    assert stats.kstest(noise.ravel(), "norm").pvalue > 0.05
    assert abs(np.corrcoef(noise[:, 1:].ravel(), noise[:, :-1].ravel())[0, 1]) < 0.01


@pytest.mark.parametrize(("left", "top", "shape"), [(130, 155, (4, 3)), (24, 0, (3, 4))])
def test_a_published_target_covers_three_or_four_cells_a_side(left, top, shape):
    covered = lattice_of((1024, 768)).covering(Box(left, top, 72, 72))
    assert (covered.any(1).sum(), covered.any(0).sum()) == shape


@given(SIZES, st.integers(1, 90), st.integers(1, 90))
def test_resampling_keeps_the_mean_and_a_centre_lies_in_its_cell(size_px, rows, columns):
    lattice, values = lattice_of(size_px), np.random.default_rng(0).random((rows, columns))
    assert lattice.resample(values).mean() == pytest.approx(values.mean())
    cell = rows * columns % (lattice.rows * lattice.columns)
    assert lattice.locate(*lattice.centre(cell)) == divmod(cell, lattice.columns)
