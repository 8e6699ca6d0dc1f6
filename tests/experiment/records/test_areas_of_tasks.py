"""Each task's interest areas, from its journal to the tables, Data Viewer and BIDS."""

import json
import sys

import numpy as np
import pandas as pd
import pytest
from manual import ROOT, blocks, installed
from PIL import Image
from valid_bids import bids_errors

from gazeforage.experiment import export, read_tables, simulate
from gazeforage.protocols.schema.sections import section_named

KEYS = ["participant", "trial", "area"]
OBJECTS = {"cup": (40, 40, 100, 100), "lamp": (800, 500, 900, 700), "Target": (700, 60, 760, 120)}


@pytest.fixture(scope="module")
def marked_pilot(make_study):
    """Three objects are marked in one picture, so each is the target of one trial."""
    study = make_study(blocks=[{"task": "search"}], search={"scenes": "room.json", "budgets": {12: 1}})
    Image.effect_noise((1000, 750), 40).save(study / "room.png")
    shapes = [{"label": label, "points": [box[:2], box[2:]]} for label, box in OBJECTS.items()]
    (study / "room.json").write_text(json.dumps({"shapes": shapes, "imagePath": "room.png"}), "utf-8")
    return simulate(study, "chance", 4)


@pytest.mark.slow
def test_the_other_boxes_of_a_labelme_file_are_areas(marked_pilot):
    tables = read_tables(marked_pilot, areas=True)
    assert set(tables.trials.picture) == {"room.png"}
    kinds = tables.areas.merge(
        tables.trials[["participant", "trial", "label"]], on=KEYS[:2], suffixes=("", "_")
    )
    assert {(sought, tuple(own.kind)) for (*_, sought), own in kinds.groupby([*KEYS[:2], "label_"])} == {
        ("cup", ("target", "lamp", "other")),
        ("lamp", ("target", "cup", "other")),
        ("Target", ("target", "cup", "lamp")),
    }
    lamp = tables.areas[tables.areas.kind == "lamp"].iloc[0]
    assert (lamp.x_px, lamp.y_px, lamp.width_px, lamp.height_px) == (850, 600, 100, 200)
    fixations = tables.fixations.merge(tables.trials[["participant", "trial", "label"]])
    on_it = fixations[fixations.x_px.between(800, 900) & fixations.y_px.between(500, 700)]
    assert len(on_it)
    assert list(on_it.kind) == ["target" if label == "lamp" else "lamp" for label in on_it.label]


@pytest.mark.slow
def test_bids_has_the_areas_and_stays_valid(marked_pilot, tmp_path):
    out = export(marked_pilot, tmp_path / "bids", "bids", include=["saccades"])
    tables = read_tables(marked_pilot, areas=True, saccades=True)
    for name in ("areas", "saccades"):
        files = sorted(out.glob(f"derivatives/gazeforage/sub-*/*_{name}.tsv"))
        written = pd.concat(pd.read_csv(file, sep="\t") for file in files)
        assert list(written.onset_s) == list(getattr(tables, name).onset_s)
    events = pd.concat(pd.read_csv(file, sep="\t") for file in sorted(out.glob("sub-*/beh/*_events.tsv")))
    looked_at = events[events.trial_type == "fixation"].kind.fillna("")
    assert list(looked_at) == list(tables.fixations.kind.fillna(""))
    assert bids_errors(out) == []


@pytest.mark.slow
@pytest.mark.parametrize("foraging", [{}, {"placement": "scattered", "item_px": 40, "speed_px_s": 60}])
def test_in_foraging_a_fixation_on_a_picture_is_on_its_area(make_study, foraging):
    trials = [{"task": "foraging", "condition": "UnValEqPre", "trials": 2}]
    tables = read_tables(simulate(make_study(blocks=trials, foraging=foraging), "chance", 1), areas=True)
    assert list(tables.areas.groupby("trial").size()) == list(tables.trials.n_items)
    on_items = tables.fixations.dropna(subset="item").merge(tables.areas, on=KEYS)
    assert len(on_items) == tables.fixations["item"].count() > 10
    assert all(label.endswith(item) for label, item in zip(on_items.label, on_items["item"], strict=True))
    assert list(on_items.kind_x) == list(np.where(on_items.target.isna(), "distractor", "target"))


def test_the_areas_that_another_packages_screens_list_reach_the_tables(tmp_path):
    study = tmp_path / "study"
    study.mkdir()
    (study / "protocol.yaml").write_text(dict(blocks(ROOT / "docs" / "add-a-task.md"))["yaml"], "utf-8")
    (study / "rig.yaml").write_text("version: 1", "utf-8")
    try:
        with installed("add-a-task.md", "posner", tmp_path):
            tables = read_tables(simulate(study, "chance", 1), areas=True)
    finally:
        sys.modules.pop("posner", None)
        section_named.cache_clear()
    answered = tables.trials.dropna(subset="side").merge(tables.areas, on=KEYS[:2], suffixes=("_", ""))
    assert len(answered) == tables.trials.side.count() > 0
    assert set(answered.kind) == {"target"}
    assert set(answered.onset_s) == {0.2}, "the dot follows the cue and the gap"
    assert list(answered.x_px > answered.x_px.mean()) == list(answered.side == "right")


@pytest.mark.slow
def test_the_pointer_is_where_the_clicks_were(make_lab, tmp_path):
    lab = make_lab(blocks=[{"task": "foraging", "condition": "UnValEqPre", "trials": 2}])
    lab.run()
    out = export(lab.folder, tmp_path / "tables", include=["pointer"])
    pointer, clicks = (
        pd.read_csv(out / f"{name}.csv").sort_values("time_s") for name in ("pointer", "clicks")
    )
    assert pointer.groupby("trial").time_s.diff().dropna().to_numpy() == pytest.approx(1 / 60, abs=1e-5)
    then = pd.merge_asof(clicks.assign(time_s=clicks.time_s + 0.05), pointer, on="time_s", by="trial")
    assert len(then) == 12
    assert list(zip(then.x_px_x, then.y_px_x, strict=True)) == list(
        zip(then.x_px_y, then.y_px_y, strict=True)
    )
    assert read_tables(lab.folder).pointer.empty
