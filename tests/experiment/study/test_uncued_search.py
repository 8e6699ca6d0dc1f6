"""Search with no cue, in built-in scenes and in a study's own."""

import numpy as np
import pytest
from commands import refusal
from PIL import Image

from gazeforage.experiment import load_study, read_tables, simulate
from gazeforage.protocols.planning.plan import Plan
from gazeforage.stimuli.items.pool import builtin_cutouts
from gazeforage.stimuli.scenes import clutter

KEYS = {
    "budgets": None,
    "stop_on_target": False,
    "reports": [],
    "answer_keys": {"f": "present", "j": "absent"},
}
BOX = "target_left_px,target_top_px,target_width_px,target_height_px"


def trials_of(folder):
    study = load_study(folder)
    plan = Plan(study.protocol, study.catalogue, 1)
    return study, [plan.trial(block, number) for block in plan.blocks for number in block.trials]


@pytest.mark.parametrize("size", [1, 100])
def test_a_built_in_scene_holds_one_of_the_learned_set_at_most(make_study, monkeypatch, size):
    search = KEYS | {"memory_set": size, "learn": "tests", "absent_share": 0.5, "start": "centre"}
    study, trials = trials_of(make_study(blocks=[{"task": "search", "trials": 2, "times": 2}], search=search))
    name_of = {id(cutout.image): cutout.item.name for cutout in builtin_cutouts()}
    laid = []
    monkeypatch.setattr(clutter, "_lay", lambda canvas, image, *_: laid.append(name_of[id(image)]))
    learned = {cue.name for cue in trials[0].dealt.opening.sought}
    assert len(learned) == size
    assert not learned & {cue.name for cue in trials[0].dealt.opening.foils}
    assert len({trial.record.scene for trial in trials}) == 4
    for trial in trials:
        laid.clear()
        study.gallery.image(f"{'without-target' if trial.record.absent else 'scene'}/{trial.record.scene}")
        assert len(laid) > 150
        assert [name for name in laid if name in learned] == ([] if trial.record.absent else laid[-1:])
        assert trial.start_px == (512, 384)


def test_own_scenes_open_with_their_distinct_cues_and_may_start_on_the_target(make_study, tmp_path):
    for name in ("a", "b", "c", "owl", "fox"):
        noise = np.random.default_rng(ord(name[0])).integers(0, 255, (200, 200, 3), dtype=np.uint8)
        Image.fromarray(noise).save(tmp_path / f"{name}.png")
    rows = ["a.png,90,90,20,20,owl.png", "b.png,10,10,20,20,fox.png", "c.png,50,90,20,20,owl.png"]
    (tmp_path / "scenes.csv").write_text("\n".join([f"image,{BOX},target", *rows]), encoding="utf-8")
    search = KEYS | {"scenes": "scenes.csv", "cue": "none", "start": "centre"}
    folder = make_study(folder=tmp_path, blocks=[{"task": "search"}], search=search)
    _, trials = trials_of(folder)
    assert [cue.name for cue in trials[0].dealt.opening.sought] == ["fox.png", "owl.png"]
    table = read_tables(simulate(folder, "chance", 1)).trials
    assert set(zip(table.start_x_px, table.start_y_px, strict=True)) == {(100, 100)}
    make_study(folder=tmp_path, blocks=[{"task": "search"}], search=search | {"learn": "tests"})
    assert "`cue: none` shows your own" in refusal("check", folder, "--no-devices")


@pytest.mark.parametrize("array", [None, {"size": 8, "rows": 8, "columns": 8}])
def test_a_learned_set_is_tested_once_in_each_block(make_study, array):
    sizes = {"varies": "blocks", "sets": "search.memory_set", "levels": [2, 20]}
    blocks = [{"task": "search", "trials": 2, "cross": ["held"]}]
    folder = make_study(
        blocks=blocks, factors={"held": sizes}, search=KEYS | {"learn": "tests", "array": array}
    )
    tables = read_tables(simulate(folder, "chance", 1))
    assert list(tables.trials.memory_set) == [2, 2, 20, 20]
    assert list(tables.recognition.groupby("block").correct.sum()) == [2, 20]
    for block, picked in tables.recognition.groupby("block")["item"]:
        assert set(picked) == set(tables.trials[tables.trials.block == block].cued_objects.iloc[0].split("|"))


def test_a_learned_set_cannot_vary_within_a_block(make_study):
    sizes = {"varies": "trials", "sets": "search.memory_set", "levels": [2, 4]}
    blocks = [{"task": "search", "trials": 2, "cross": ["held"]}]
    folder = make_study(blocks=blocks, factors={"held": sizes}, search=KEYS | {"learn": "show"})
    assert "vary by blocks" in refusal("check", folder, "--no-devices")
