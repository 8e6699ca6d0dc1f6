import numpy as np
import pytest

from gazeforage.agents.nnelm import scene_features
from gazeforage.agents.nnelm.scene_features import SceneFeatures, SightOptions
from gazeforage.agents.registry import load_agent
from gazeforage.experiment import init_study, list_designs, load_study
from gazeforage.stimuli.gallery import Gallery, remembered_key
from gazeforage.stimuli.items.cutouts import object_key
from gazeforage.stimuli.items.pool import object_sources
from gazeforage.stimuli.scenes.clutter import generate_scenes

MADE = generate_scenes(135, min_start_distance_px=0, n_objects=5)
GALLERY = Gallery(MADE.sources | object_sources())
SEVENTH = MADE.scenes[6]


def maps_of(scene, cue, **options):
    return SceneFeatures(GALLERY, SightOptions(precision="fp32", **options), "cpu").scene(scene, cue)


@pytest.mark.parametrize("start", [{"task": "search"}, *({"design": name} for name in list_designs())])
def test_no_ready_made_study_needs_the_backbone_for_its_scenes(monkeypatch, tmp_path, start):
    monkeypatch.delattr(SceneFeatures, "_cached")
    study = load_study(init_study(tmp_path / "study", **start))
    agent = load_agent("human-like", study.protocol, study.gallery, "cpu", scenes=study.catalogue.scenes)
    agent.prepare()
    with pytest.raises(AttributeError, match="_cached"):
        maps_of("scene/clutter-135", "cue/clutter-135")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("scene", "cue", "options"),
    [
        ("scene/clutter-134", "cue/clutter-134", {}),
        (remembered_key("without-target/clutter-007"), remembered_key(object_key(SEVENTH.objects[3])), {}),
        (remembered_key("scene/clutter-007"), object_key(SEVENTH.objects[0]), {"prior": "centre"}),
        ("scene/clutter-007", object_key(SEVENTH.objects[4]), {}),
        ("scene/clutter-007", "cue/clutter-007", {"backbone_weights": "random"}),
    ],
)
def test_maps_are_what_the_backbone_sees_whether_shipped_or_not(monkeypatch, scene, cue, options):
    used = maps_of(scene, cue, **options)
    monkeypatch.setattr(scene_features, "shipped_maps", lambda *digests: None)
    seen = maps_of(scene, cue, **options)
    assert used.lattice == seen.lattice
    np.testing.assert_allclose(used.log_prior, seen.log_prior, atol=1e-3)
    for kind, similarity in seen.similarity.items():
        np.testing.assert_allclose(used.similarity[kind], similarity, atol=6e-4)
