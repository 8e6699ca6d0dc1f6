from pathlib import Path

import numpy as np
import pytest
from commands import refusal
from PIL import Image

from gazeforage.agents.base import SceneView
from gazeforage.agents.nnelm import sight
from gazeforage.agents.nnelm.built_in_scenes import SIMILARITIES
from gazeforage.agents.nnelm.lattice import lattice_of
from gazeforage.agents.nnelm.report import ClickModel
from gazeforage.agents.registry import load_agent
from gazeforage.agents.vision.backbone import Backbone
from gazeforage.experiment import load_study, read_tables, simulate

pytestmark = pytest.mark.slow
SEARCH = [{"task": "search"}]
SCENES = {"tall-grey.png": ((330, 610), "L"), "wide.png": ((900, 250), "RGB"), "odd.png": ((417, 391), "RGB")}


@pytest.fixture(scope="module")
def own_scenes(tmp_path_factory):
    """Blotchy scenes of unlike sizes, each with a target of 40 × 56 px."""
    folder = tmp_path_factory.mktemp("scenes")
    lines = ["image,target_left_px,target_top_px,target_width_px,target_height_px"]
    for seed, (name, (size_px, mode)) in enumerate(SCENES.items()):
        blotches = np.random.default_rng(seed).integers(256, size=(size_px[1] // 14, size_px[0] // 14, 3))
        Image.fromarray(blotches.astype(np.uint8)).resize(size_px).convert(mode).save(folder / name)
        lines.append(f"{name},250,170,40,56")
    (folder / "scenes.csv").write_text("\n".join(lines), encoding="utf-8")
    return {"scenes": str(folder / "scenes.csv"), "min_start_distance_px": 100}


@pytest.fixture(scope="module")
def study(make_study, own_scenes):
    return load_study(
        make_study(blocks=SEARCH, search={**own_scenes, "budgets": {40: 1}, "target_margin_px": 0})
    )


def agent_of(study, name="nnelm", device="cpu", **options):
    return load_agent(name, study.protocol, study.gallery, device, options, scenes=study.catalogue.scenes)


def view_of(scene, fixations):
    keys = {"scene": f"scene/{scene.name}", "cue": f"cue/{scene.name}", "size_px": scene.size_px}
    rng = np.random.default_rng(0)
    return SceneView(rng=rng, fixations=list(fixations), truth=lambda: scene.target, traits=0.0, **keys)


@pytest.mark.parametrize("name", ["nnelm", "nnelm-final", "greedy", "nnibs"])
def test_it_finds_targets_in_scenes_of_any_size_and_with_no_margin(study, name, tmp_path):
    tables = read_tables(simulate(study, name, 2, out=tmp_path))
    trials = tables.trials
    assert trials["found"].all()
    assert (trials["response_x_px"].between(0, trials["width_px"]) & (trials["radius_px"] >= 5)).all()
    assert tables.participants["weights"].str.contains("distilled-prior").all()


def test_without_the_truth_it_clicks_a_target_that_it_has_looked_at(make_study):
    study = make_study(blocks=SEARCH, search={"budgets": {40: 1}})
    trials = read_tables(simulate(study, "nnelm-image-only", 3)).trials.loc[lambda rows: rows["found"]]
    errors_px = np.hypot(*(trials[f"response_{k}_px"] - trials[f"target_{k}_px"] for k in "xy"))
    assert len(errors_px) >= 5
    assert errors_px.max() < 40


def test_fixations_taken_in_late_give_the_same_map(study):
    agent, scene = agent_of(study, "nnelm-final"), study.catalogue.scenes[0]
    path = [(20, 20), (300, 500), (100, 300)]
    stepwise, at_once = view_of(scene, []), view_of(scene, path)
    for place in path[:2]:
        stepwise.fixations.append(place)
        agent.search([stepwise])
    stepwise.fixations.append(path[2])
    first, second = agent.search([stepwise, at_once])
    assert np.array_equal(first.decision_map, second.decision_map)


def test_features_are_cached_by_content_and_not_by_name(study, make_study, own_scenes, tmp_path, monkeypatch):
    agent_of(study).prepare()
    monkeypatch.setattr(Backbone, "features", lambda *_: pytest.fail("features were computed"))
    table = tmp_path / "scenes.csv"
    table.write_text(
        "image,target_left_px,target_top_px,target_width_px,target_height_px\nnew.png,250,170,40,56",
        encoding="utf-8",
    )
    settings = {"blocks": SEARCH, "search": {**own_scenes, "scenes": str(table)}}
    original = Path(own_scenes["scenes"]).with_name("odd.png")
    (tmp_path / "new.png").write_bytes(original.read_bytes())
    agent_of(load_study(make_study(**settings))).prepare()
    Image.open(original).rotate(180).save(tmp_path / "new.png")
    with pytest.raises(pytest.fail.Exception, match="features were computed"):
        agent_of(load_study(make_study(**settings))).prepare()


def test_the_prior_is_fourteen_parts_saliency_and_one_part_uniform(make_study, own_scenes, tmp_path):
    for name in SCENES:
        Image.fromarray(np.array([[0, 0], [0, 200]], dtype=np.uint8)).save(tmp_path / name)
    study = load_study(make_study(blocks=SEARCH, search={**own_scenes, "saliency": str(tmp_path)}))
    prior = np.exp(agent_of(study).features.scene("scene/wide.png", "cue/wide.png").log_prior)
    assert prior.shape == (8, 28)
    assert prior[4:, 14:].sum() == pytest.approx(14 / 15 + 1 / 60)
    assert prior.sum() == pytest.approx(1)


def test_the_distilled_prior_is_the_same_through_another_backbone(study):
    maps = [
        agent_of(study, **options).features.scene("scene/odd.png", "cue/odd.png")
        for options in ({}, {"backbone": "resnet10t", "backbone_weights": "random"})
    ]
    np.testing.assert_allclose(maps[0].log_prior, maps[1].log_prior, atol=1e-4)
    assert not np.allclose(maps[0].similarity["dot"], maps[1].similarity["dot"], atol=0.05)


def test_an_unknown_prior_is_refused_with_the_choices(study):
    assert "'centre'" in refusal(
        "simulate", study.folder, "--agent", "nnelm", "-n", 1, "--option", "prior=middle"
    )


@pytest.mark.parametrize(("distance_px", "seen"), [(36, 0.883), (100, 0.352), (400, 0.015)])
def test_the_chance_of_a_guess_follows_the_nearest_approach(distance_px, seen):
    rng, lattice = np.random.default_rng(0), lattice_of((1024, 768))
    given = (lattice, np.ones(lattice.shape), (900, 700), np.log(distance_px / 100))
    clicks_px, guesses = map(
        np.array, zip(*(ClickModel().draw(rng, *given) for _ in range(4000)), strict=True)
    )
    assert 1 - guesses.mean() == pytest.approx(seen, abs=0.02)
    assert clicks_px[~guesses].std(0) == pytest.approx([16, 16], rel=0.2)


@pytest.mark.parametrize("name", ["nnelm", "nnelm-image-only"])
def test_it_forages_far_above_chance_and_prefers_value(make_study, name, tmp_path):
    study = make_study(blocks=[{"task": "foraging", "condition": "UnValEqPre", "trials": 2}])
    tables = read_tables(simulate(study, name, 2, out=tmp_path))
    assert tables.trials["norm_score"].min() > 0.7
    counts = tables.clicks["points"].value_counts()
    assert counts[16] > 2 * counts.get(2, 0)


@pytest.fixture(scope="module")
def interiors(make_study, shared):
    folder = shared / "interiors"
    return load_study(
        make_study(blocks=SEARCH, search={"scenes": str(folder), "saliency": str(folder / "deepgaze")})
    )


def test_real_scenes_give_a_match_on_the_target_and_a_prior_like_deepgaze(interiors):
    distilled = agent_of(interiors, prior="distilled")
    for scene in interiors.catalogue.scenes[::34]:
        maps = distilled.features.scene(f"scene/{scene.name}", f"cue/{scene.name}")
        assert maps.lattice.covering(scene.target).flat[maps.similarity["correlation"].argmax()]
        deepgaze = maps.lattice.resample(np.asarray(interiors.gallery.image(f"saliency/{scene.name}")))
        assert np.corrcoef(np.exp(maps.log_prior).ravel(), deepgaze.ravel())[0, 1] > 0.7


def test_found_rates_on_interiors_are_the_authors(interiors, tmp_path, monkeypatch):
    """In elm_base the prior decides them, so a flat similarity spares the backbone 134 scenes."""
    monkeypatch.setenv("GAZEFORAGE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(sight, "scene_features", lambda *_: None)
    monkeypatch.setattr(
        sight, "_similarities", lambda *_: dict.fromkeys(SIMILARITIES, np.full((24, 32), -0.1))
    )
    trials = read_tables(simulate(interiors, "nnelm", 12, out=tmp_path / "pilot")).trials
    found = trials.groupby("max_saccades")["found"].mean().tolist()
    assert found == pytest.approx([0.112, 0.269, 0.590, 0.716], abs=0.07)
