import numpy as np
import pytest

from gazeforage.agents.vision import pictures
from gazeforage.agents.vision.backbone_file import BackboneOptions
from gazeforage.agents.vision.pictures import look_at, picture_features
from gazeforage.stimuli.gallery import Gallery
from gazeforage.stimuli.items.cutouts import shape_source
from gazeforage.stimuli.items.pool import builtin_pool, object_sources

GREY = (128, 128, 128)
GALLERY = Gallery(
    builtin_pool().sources | object_sources() | {"shape/red disc": shape_source("disc", (255, 0, 0))}
)


@pytest.mark.parametrize("is_backed", [True, False])
def test_every_built_in_picture_has_shipped_features(monkeypatch, is_backed):
    monkeypatch.delattr(pictures, "cached")
    gallery = Gallery(builtin_pool(is_backed=is_backed).sources)
    features = picture_features(BackboneOptions(), "cpu", gallery, gallery.keys("item"), GREY)
    assert len({row.tobytes() for row in features}) == len(gallery.keys("item")) + 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("background", "weights"), [(GREY, "pretrained"), ((0, 0, 0), "pretrained"), (GREY, "random")]
)
def test_features_are_what_the_backbone_sees_whether_shipped_or_not(background, weights):
    options = BackboneOptions(precision="fp32", backbone_weights=weights)
    keys = [
        *GALLERY.keys("item")[::97],
        "shape/red disc",
        *list(object_sources())[::300],
        GALLERY.keys("item")[1],
    ]
    np.testing.assert_allclose(
        picture_features(options, "cpu", GALLERY, keys, background),
        look_at(options, "cpu", GALLERY, [*keys, None], background),
        atol=0.01,
        rtol=0.01,
    )
