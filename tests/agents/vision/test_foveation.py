import math
from functools import partial

import numpy as np
import pytest
import timm
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, stats

from gazeforage.agents.vision.backbone_file import BackboneOptions
from gazeforage.agents.vision.crowding import (
    FARTHEST_CELLS,
    Crowding,
    built_in_retina,
    eccentricities,
    load_crowding,
    neighbourhoods,
    sample_array,
)
from gazeforage.agents.vision.foveation import blur
from gazeforage.agents.vision.retina import Optics, Retina
from gazeforage.stimuli.gallery import Gallery
from gazeforage.stimuli.items.arrays import Grid
from gazeforage.stimuli.items.pool import builtin_pool

pytestmark = pytest.mark.slow
GREY = (128, 128, 128)
CPU = "cpu"


@pytest.fixture(scope="module")
def retina():
    return built_in_retina(BackboneOptions(), CPU)


@given(x_px=st.integers(0, 640), y_px=st.integers(0, 160), beta=st.sampled_from([0, 1, 4]))
def test_blur_is_the_mean_of_a_box_that_grows_beyond_the_fovea(x_px, y_px, beta):
    features = np.random.default_rng(0).random((2, 10, 40), np.float32)
    blurred = blur(torch.tensor(features)[None], 16, (x_px, y_px), beta, 256)[0].numpy()
    expected = np.empty_like(features)
    for row, column in np.ndindex(10, 40):
        beyond_px = max(0, math.dist((16 * column + 8, 16 * row + 8), (x_px, y_px)) - 256)
        half = round(beta * 0.32 * beyond_px / 32)
        box = features[:, max(0, row - half) : row + half + 1, max(0, column - half) : column + half + 1]
        expected[:, row, column] = box.mean((1, 2))
    np.testing.assert_allclose(blurred, expected, atol=1e-4)


@pytest.mark.parametrize("kind", [np.asarray, torch.tensor], ids=["numpy", "torch"])
def test_crowding_equals_a_convolution_with_empty_cells_beyond_the_edge(kind):
    own, noise = np.random.default_rng(0).random((2, 1, 1, 7 * 9))
    weights = np.tile([[0.5], [0.4], [0.8], [1.6], [0.01], [2.0]], FARTHEST_CELLS)
    kernel = np.full((5, 5), 0.1)
    kernel[1:4, 1:4] = [[0.2, 0.1, 0.2], [0.1, 0.5, 0.1], [0.2, 0.1, 0.2]]
    seen = Crowding(kind(weights)).maps(
        neighbourhoods(kind(own), 9), eccentricities(kind([3]), 7, 9), kind(noise)
    )
    expected = ndimage.convolve(own.reshape(7, 9), kernel, mode="constant") + 0.01
    np.testing.assert_allclose((seen - 2 * kind(noise)).reshape(7, 9), expected, atol=1e-5)


def test_a_lone_picture_matches_its_own_template(retina):
    alone = Grid(1, 1, 64, (retina.keys[5],))
    assert retina.maps(alone, retina.templates([5], [5]), 0, Optics()).item() == pytest.approx(1, abs=0.05)


def test_the_table_follows_the_full_image_on_new_arrays_and_both_fade_with_eccentricity(retina):
    table, (grid, types) = (
        load_crowding(BackboneOptions(), CPU, Optics()),
        sample_array(retina, np.random.default_rng(7)),
    )
    pictures, far = [retina.index[key] for key in grid.cells], eccentricities(np.array([68]), 16, 16)
    templates = retina.templates(types, types)
    fast = table.maps(
        neighbourhoods(retina.similarity(templates, pictures)[None], 16), far, np.zeros((1, 13, 256))
    )[0]
    full = retina.maps(grid, templates, 68, Optics())
    assert stats.pearsonr(fast, full, axis=1).statistic.mean() >= 0.9
    is_target = np.array(pictures) == np.array(types)[:, None]
    for seen in (fast, full):
        near, best_rival = is_target & (far < 4), np.where(is_target, -1, seen).max(1, keepdims=True)
        assert (seen > best_rival)[near].all()
        assert seen[near].mean() > 0.5
        distant = seen[:, far[0] > 9]
        above_own_background = distant - distant.mean(1, keepdims=True)  # each target has its own
        assert 0 < above_own_background[is_target[:, far[0] > 9]].mean() < 0.1


def test_vgg16_sees_a_users_pool_through_the_same_path(tmp_path, monkeypatch):
    """Its classifier, which is never run, is shrunk. That draws other weights, so it has its own cache."""
    monkeypatch.setattr(timm, "create_model", partial(timm.create_model, mlp_ratio=0.01))
    monkeypatch.setattr("gazeforage.agents.vision.retina._SMALLEST_POOL", 8)
    monkeypatch.setenv("GAZEFORAGE_CACHE", str(tmp_path))
    gallery = Gallery(dict(list(builtin_pool().sources.items())[:3]))
    options = BackboneOptions(backbone="vgg16.tv_in1k", backbone_weights="random")
    retina = Retina(options, CPU, gallery, gallery.keys("item"), GREY)
    grid = Grid(1, 5, 32, (retina.keys[2], None, retina.keys[0], None, retina.keys[1]))
    assert retina.maps(grid, retina.templates([0, 1, 2], [0, 1, 2]), 2, Optics())[:, ::2].argmax(
        1
    ).tolist() == [1, 2, 0]
