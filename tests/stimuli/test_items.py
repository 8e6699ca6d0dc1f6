"""Items as pixels: held against plane geometry, colorimetry and the definition of a Gabor."""

import math
from typing import get_args

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from PIL import Image
from scipy.ndimage import binary_fill_holes, center_of_mass, distance_transform_edt

from gazeforage.stimuli.cielab import colour_between, colour_of, lab_of
from gazeforage.stimuli.gallery import Gallery
from gazeforage.stimuli.items import atlas
from gazeforage.stimuli.items.appearance import Appearance, Shape
from gazeforage.stimuli.items.arrays import Scatter
from gazeforage.stimuli.items.patterns import Noise, noise_modulation
from gazeforage.stimuli.items.shapes import is_on_figure
from gazeforage.stimuli.render import GREY, Renderer
from gazeforage.stimuli.screen import GazeWindow, LoneItem, Screen

BLACK = (0, 0, 0)
RENDERER = Renderer(Gallery({}))
FIGURES = [shape for shape in get_args(Shape) if shape != "gabor"]
AREAS = {
    "disc": math.pi / 4,
    "semicircle": math.pi / 8,
    "square": 1,
    "triangle": 1 / 2,
    "diamond": 1 / 2,
    "bar": 0.2,
    "cross": 0.36,
    "T": 0.36,
    "L": 0.36,
    "C": math.pi * (0.5**2 - 0.3**2) - 0.2 * 0.2,
}
"""In squares of the size, with strokes a fifth of it wide."""
QUICK = settings(max_examples=60, derandomize=True, deadline=None)


def cover(item, **options):
    return np.asarray(RENDERER.item(item, GREY, **options).getchannel("A")) / 255


def levels(*elements, background=GREY, gamma=None, size_px=(200, 200)):
    screen = Screen("", size_px, background, elements)
    return np.asarray(Renderer(Gallery({}), gamma).render(screen), float)[..., 0]


@QUICK
@given(st.sampled_from(FIGURES), st.floats(20, 90), st.floats(-360, 360), st.booleans())
def test_a_shape_has_its_area_at_any_size_and_rotation(shape, size_px, rotation, is_odd):
    drawn = cover(Appearance(size_px, shape, colour=BLACK, rotation=rotation), is_odd=is_odd)
    assert drawn.sum() == pytest.approx(AREAS[shape] * size_px**2, rel=0.012)
    assert not drawn[[0, -1]].any()
    assert not drawn[:, [0, -1]].any()


def test_a_tenth_of_a_pixel_in_size_shows():
    areas = [cover(Appearance(size_px, "square", colour=BLACK)).sum() for size_px in (30.2, 30.3)]
    assert areas == pytest.approx([30.2**2, 30.3**2], abs=0.7)


@pytest.mark.parametrize(("rotation", "towards"), [(0, (-1, 0)), (90, (0, 1)), (180, (1, 0)), (-90, (0, -1))])
@pytest.mark.parametrize("figure", [{"shape": "T"}, {"text": "T"}])
def test_rotation_is_clockwise(figure, rotation, towards):
    """A T's weight lies towards its top."""
    drawn = cover(Appearance(60, colour=BLACK, rotation=rotation, **figure))
    off_middle = np.array(center_of_mass(drawn)) - (np.array(drawn.shape) - 1) / 2
    assert off_middle / np.hypot(*off_middle) == pytest.approx(towards, abs=0.03)


@pytest.mark.parametrize("size_px", [12, 25.5, 80, 300])
def test_a_texts_size_is_the_height_of_a_capital(size_px):
    drawn = cover(Appearance(size_px, text="I", colour=BLACK))
    stem = drawn[:, drawn.sum(axis=0).argmax()]
    assert stem.sum() / stem.max() == pytest.approx(size_px, rel=0.01, abs=0.2)


@pytest.mark.parametrize("text", ["W", "O", "mummy", "little", "HOUSE", "2024", "green apple"])
def test_a_texts_box_is_about_as_wide_as_its_ink(text):
    item = Appearance(40, text=text, colour=BLACK)
    inked_px = cover(item).any(axis=0).nonzero()[0]
    assert 0.75 < np.ptp(inked_px) / item.extent_px[0] < 1.03


@pytest.mark.parametrize("item_px", [40, 41])
def test_an_item_is_centred_on_its_square(item_px):
    array = Scatter((200, 200), item_px, (Appearance(17.3, "disc", colour=BLACK),), ((30, 70),))
    row, column = center_of_mass(128 - levels(array))
    assert (column + 0.5, row + 0.5) == pytest.approx((30 + item_px / 2, 70 + item_px / 2), abs=0.01)


def test_an_outline_is_as_wide_as_it_says():
    ring = cover(Appearance(60, "disc", colour=BLACK, outline=True, width_px=4.5))
    assert ring.sum() == pytest.approx(math.pi * (30**2 - 25.5**2), rel=0.005)


@QUICK
@given(st.sampled_from(FIGURES), st.floats(0, 360), st.floats(0, 1), st.booleans(), st.sampled_from([0, 4]))
def test_a_click_is_on_the_drawn_figure_filled_in(shape, rotation, offset, outline, margin_px):
    item = Appearance(40, shape, colour=BLACK, rotation=rotation, offset=offset, outline=outline)
    seen = replace(item, shape="disc") if shape == "C" else item
    inked = np.pad(binary_fill_holes(cover(seen) > 0.3), 8)
    away_px = distance_transform_edt(~inked)
    for row, column in np.random.default_rng(0).integers(inked.shape, size=(60, 2)).tolist():
        at_px = (column + 0.5 - inked.shape[1] / 2, row + 0.5 - inked.shape[0] / 2)
        if away_px[row, column] <= margin_px:
            assert is_on_figure(item, *at_px, margin_px)
        elif away_px[row, column] > margin_px + 2:
            assert not is_on_figure(item, *at_px, margin_px)


@QUICK
@given(st.sampled_from(get_args(Shape)), st.floats(0, 360), st.floats(10, 90))
def test_an_items_box_holds_all_of_it(shape, rotation, size_px):
    item = Appearance(size_px, shape, colour=BLACK, rotation=rotation)
    array = Scatter((200, 200), 20, (item,), ((90, 90),))
    rows, columns = np.nonzero(abs(levels(array) - 128) > 40)
    assert all(
        array.box(0).contains(x, y) for x in (columns.min(), columns.max()) for y in (rows.min(), rows.max())
    )
    assert array.cells_at(100 + size_px / 2 - 0.1, 100) == [0]
    assert array.cells_at(100 + 0.71 * size_px, 100) == []


@pytest.mark.parametrize(("background", "gamma"), [(128, None), (128, 2.2), (186, 2.2), (60, 1.8)])
def test_a_gabor_has_its_contrast_in_luminance(background, gamma):
    gabor = Appearance(180, "gabor", period_px=20, contrast=0.8, phase=0.25)
    shown = levels(LoneItem(gabor, 100, 100), background=(background,) * 3, gamma=gamma)
    y_px, x_px = np.mgrid[:200, :200] - 99.5
    expected = 0.8 * np.exp(-(x_px**2 + y_px**2) / (2 * 30**2)) * np.sin(2 * np.pi * x_px / 20)
    assert (shown / background) ** (gamma or 1) - 1 == pytest.approx(expected, abs=0.03)
    assert ((shown / background) ** (gamma or 1)).mean() == pytest.approx(1, abs=0.002)


def test_noise_has_its_contrast_and_falls_as_one_over_f():
    field = noise_modulation(Noise(0.2, seed=3), (256, 256))
    assert (field.mean(), field.std()) == pytest.approx((0, 0.2), abs=0.002)
    frequency = np.hypot(*np.meshgrid(np.fft.fftfreq(256), np.fft.fftfreq(256))).ravel()[1:]
    slope = np.polyfit(np.log(frequency), np.log(abs(np.fft.fft2(field)).ravel()[1:]), 1)[0]
    assert slope == pytest.approx(-1, abs=0.02)
    assert (
        abs(
            np.corrcoef(np.diff(field).ravel(), np.diff(noise_modulation(Noise(0.2, 4), (256, 256))).ravel())[
                0, 1
            ]
        )
        < 0.05
    )


@pytest.mark.parametrize("gamma", [None, 2.2])
def test_a_gabor_is_added_to_noise_and_does_not_hide_it(gamma):
    gabor = Appearance(120, "gabor", contrast=0.3)
    both = Scatter((200, 200), 50, (gabor,), ((75, 75),), noise=Noise(0.1, seed=1))
    arrays = (both, replace(both, noise=None), replace(both, cells=(None,)))
    summed, signal, noise = ((levels(array, gamma=gamma) / 128) ** (gamma or 1) - 1 for array in arrays)
    assert summed == pytest.approx(signal + noise, abs=0.03)


def test_a_window_shows_drifting_items_only_around_gaze():
    items = (Appearance(20, "disc", colour=BLACK),) * 2
    array = Scatter(
        (200, 200), 20, items, ((10, 10), (10, 150)), velocities_px_s=((50.0, 0.0),) * 2, since_s=0
    )
    screen = Screen("", (200, 200), GREY, (GazeWindow(array, 40, "outside"),))
    assert screen.drifts
    shown = levels(*screen.at(2.0, (120.0, 20.0)).elements)
    assert (shown[20, 120], shown[20, 20], shown[160, 120]) == (0, 128, 128)


def test_cielab_has_the_published_values_of_the_primaries():
    assert lab_of((255, 0, 0)) == pytest.approx((53.24, 80.09, 67.20), abs=0.05)
    assert lab_of((0, 0, 255)) == pytest.approx((32.30, 79.19, -107.86), abs=0.05)
    assert lab_of(colour_between((200, 60, 60), (60, 60, 200), 0.25)) == pytest.approx(
        0.75 * lab_of((200, 60, 60)) + 0.25 * lab_of((60, 60, 200)), abs=0.5
    )


@QUICK
@given(st.tuples(*[st.integers(0, 255)] * 3))
def test_a_colour_comes_back_from_cielab(colour):
    assert colour_of(lab_of(colour)) == colour


def test_packed_tiles_keep_their_pixels(monkeypatch):
    monkeypatch.setattr(atlas, "_PAGE_PX", 100)
    rng = np.random.default_rng(0)
    tiles = [
        Image.fromarray(rng.integers(256, size=(*size, 4), dtype=np.uint8))
        for size in rng.integers(1, 60, (50, 2))
    ]
    pages, places = atlas.pack(tiles)
    assert len(pages) > 1
    assert max(max(page.size) for page in pages) <= 100
    assert [pages[page].crop(box.corners).tobytes() for page, box in places] == [
        tile.tobytes() for tile in tiles
    ]
