"""What `guided` sees of an item, against geometry and what is known to guide people."""

import numpy as np
import pytest

from gazeforage.agents.guided.features import CHANNELS, Sight, differences, distances
from gazeforage.stimuli.gallery import Gallery
from gazeforage.stimuli.items.appearance import Appearance

SIGHT = Sight(Gallery({}), (0, 0, 0))
WHITE = (255, 255, 255)


def shape(name, rotation=0, size_px=40.0, colour=WHITE, **more):
    return Appearance(size_px, name, colour=colour, rotation=rotation, **more)


def standing_out(item, among):
    return dict(
        zip(CHANNELS, differences(SIGHT.features([item]), SIGHT.features([among])).ravel(), strict=True)
    )


def distance(one, other):
    return distances(SIGHT.features([one]), SIGHT.features([other])).item()


@pytest.mark.parametrize(
    ("item", "among", "channel"),
    [
        pytest.param(
            shape("disc", colour=(255, 0, 0)), shape("disc", colour=(0, 255, 0)), "colour", id="colour"
        ),
        pytest.param(shape("bar", 90), shape("bar"), "tilt", id="tilt"),
        pytest.param(shape("gabor", 30, colour=None), shape("gabor", colour=None), "tilt", id="gabor"),
        pytest.param(shape("diamond"), shape("disc"), "form", id="form"),
        pytest.param(shape("disc", size_px=80.0), shape("disc"), "size", id="size"),
        pytest.param(
            shape("disc", inside=shape("bar", 90)), shape("disc", inside=shape("bar")), "inside", id="inside"
        ),
        pytest.param(shape("T", 90), shape("L", 180), None, id="configuration-guides-nothing"),
        pytest.param(shape("bar", 180), shape("bar"), None, id="half-a-turn-is-no-turn"),
    ],
)
def test_one_difference_shows_in_one_channel(item, among, channel):
    found = standing_out(item, among)
    assert {name for name, size in found.items() if size > 0.05} == {channel} - {None}


@pytest.mark.parametrize(
    ("more", "less"),
    [
        pytest.param(shape("bar", 18), shape("bar"), id="tilted"),
        pytest.param(shape("C"), shape("disc", outline=True, width_px=8.0), id="open"),
        pytest.param(shape("disc", size_px=60.0), shape("disc"), id="large"),
    ],
)
def test_an_item_with_more_of_a_feature_stands_out_more(more, less):
    assert sum(standing_out(more, less).values()) > 1.3 * sum(standing_out(less, more).values())


def test_a_t_and_an_l_grow_alike_as_the_stem_moves():
    apart = [distance(shape("T", 180), shape("L", offset=offset)) for offset in (0, 0.5, 0.8, 1)]
    assert apart == sorted(apart, reverse=True)
    assert apart[-1] < 0.02


def test_turning_by_arithmetic_agrees_with_a_shape_that_is_drawn_turned():
    """A square that is turned by 45° is a diamond, which is drawn by its own corners."""
    turned, upright = (standing_out(shape("square", turn), shape("diamond"))["form"] for turn in (45, 0))
    assert turned < 0.02 < 0.25 < upright


def test_no_item_differs_from_itself_and_every_difference_is_finite():
    rng = np.random.default_rng(0)
    names = ["disc", "semicircle", "triangle", "cross", "bar", "T", "C"]
    looks = [
        shape(
            str(rng.choice(names)),
            rng.uniform(0, 360),
            rng.uniform(4, 200),
            tuple(rng.integers(256, size=3).tolist()),
        )
        for _ in range(12)
    ]
    seen = SIGHT.features(looks)
    found = differences(seen, seen)
    assert np.isfinite(found).all()
    assert found.min() >= 0
    assert np.einsum("cii->ci", found).max() < 1e-6
    assert distances(seen, seen).diagonal().max() == 0
