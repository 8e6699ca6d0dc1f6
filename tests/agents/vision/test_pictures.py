import numpy as np
import pytest

from gazeforage.agents.vision import pictures
from gazeforage.agents.vision.backbone_file import BackboneOptions
from gazeforage.agents.vision.pictures import look_at, picture_features
from gazeforage.stimuli.gallery import Gallery
from gazeforage.stimuli.items.cutouts import shape_source
from gazeforage.stimuli.items.pool import builtin_pool

GREY = (128, 128, 128)
GALLERY = Gallery(builtin_pool().sources | {"shape/red disc": shape_source("disc", (255, 0, 0))})


def test_every_built_in_picture_has_shipped_features(monkeypatch):
    monkeypatch.delattr(pictures, "cached")
    features = picture_features(BackboneOptions(), "cpu", GALLERY, GALLERY.keys("item"), GREY)
    assert len(np.unique(features, axis=0)) == len(GALLERY.keys("item")) + 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("background", "weights"), [(GREY, "pretrained"), ((0, 0, 0), "pretrained"), (GREY, "random")]
)
def test_features_are_what_the_backbone_sees_whether_shipped_or_not(background, weights):
    options = BackboneOptions(precision="fp32", backbone_weights=weights)
    keys = [*GALLERY.keys("item")[::97], "shape/red disc", GALLERY.keys("item")[1]]
    np.testing.assert_allclose(
        picture_features(options, "cpu", GALLERY, keys, background),
        look_at(options, "cpu", GALLERY, [*keys, None], background),
        atol=0.01,
        rtol=0.01,
    )
