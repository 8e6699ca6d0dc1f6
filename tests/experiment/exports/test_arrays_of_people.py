"""A person's search in an array that changes and sounds, in Data Viewer's files and in BIDS."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from valid_bids import bids_errors
from volunteer import BLINK, Type, Volunteer

from gazeforage.experiment import export, read_tables, replay

pytestmark = pytest.mark.slow
KINDS = {
    "target": {"shape": "disc", "colour": "red", "visible": False},
    "other": {"shape": "square", "colour": "blue"},
}
SEARCH = {
    "array": {"size": 5, "rows": 4, "columns": 4, "area_px": [600, 600], "item_px": 60, "kinds": KINDS},
    "changes": [{"when": {"time_s": 0.3}, "kinds": ["target"], "set": {"visible": True}}],
    "cue": "none",
    "start": "centre",
    "budgets": None,
    "stop_on_target": False,
    "answer_keys": {"f": "present", "j": "absent"},
    "reports": [],
}
ORIGIN_PX = np.array([660, 240])
RED = pytest.approx((255, 0, 0), abs=8)


class Patient(Volunteer):
    def see(self, screen):
        self.screen, self._seen = screen, self._seen + 1

    def _memorise(self, screen):
        yield Type(" ")

    def _scene(self, screen):
        if all(screen.array.cells):
            yield from [BLINK] * 30
            yield Type("f")


@pytest.fixture
def lab(make_lab):
    blocks = [{"task": "search", "trials": 2}]
    sounds = {"right": {"pitch_hz": 880}}
    lab = make_lab(blocks=blocks, search=SEARCH, sounds=sounds, eyelink={"viewer_images": True})
    lab.run(volunteer=Patient())
    return lab


def test_data_viewer_and_replay_show_the_target_from_its_change_on(lab, tmp_path):
    tables = read_tables(lab.folder, layouts=True)
    items = tables.layouts[tables.layouts.trial == 1]
    folder = lab.folder / "data" / "p01"
    names = ["start", "end", "shape", "area", "left", "top", "right", "bottom", "label"]
    areas = pd.read_csv(folder / "viewer" / "trial-001.ias", sep=" ", names=names)
    assert list(zip(areas.area, areas.label, strict=True)) == list(zip(items.area, items.kind, strict=True))
    assert (areas[["left", "top"]].to_numpy() == items[["x_px", "y_px"]].to_numpy() + ORIGIN_PX - 30).all()
    assert list(-areas.start) == [300 if kind == "target" else 0 for kind in items.kind]
    assert set(-areas.end) == {round(1000 * tables.trials.duration_s[0])}

    (at_px,) = items[items.kind == "target"][["x_px", "y_px"]].to_numpy().astype(int)
    files = re.findall(r"IMGLOAD TOP_LEFT (viewer/trial-001\S+)", "\n".join(lab.host.texts))
    assert [Image.open(folder / file).getpixel(tuple(at_px)) == RED for file in files] == [False, True]
    for at_s, is_there in ((0.2, False), (0.35, True), (None, True)):
        with Image.open(replay(lab.folder, "p01", tmp_path / "still.png", at_s=at_s)) as still:
            around = np.array(still)[at_px[1] : at_px[1] + 32, at_px[0] : at_px[0] + 32]
        assert (around == (255, 0, 0)).all(axis=2).any() == is_there


def test_bids_times_the_change_the_answer_and_the_sound_on_one_clock(lab, tmp_path):
    out = export(lab.folder, tmp_path / "bids", "bids", include=["pointer", "layouts"], for_sharing=True)
    trials = read_tables(lab.folder).trials
    events = pd.read_csv(next(out.glob("sub-p01/beh/*_events.tsv")), sep="\t")
    onsets_s = {kind: own.onset.to_numpy() for kind, own in events.groupby("trial_type")}
    assert onsets_s["change"] - onsets_s["stimulus"] == pytest.approx([0.3, 0.3], abs=1e-4)
    assert onsets_s["answer"] - onsets_s["change"] == pytest.approx(list(trials.answer_time_s))
    assert onsets_s["sound_right"] - onsets_s["answer"] == pytest.approx([0.1, 0.1], abs=0.1)
    assert json.loads(next(out.rglob("*_physio.json")).read_bytes())["Manufacturer"] == "SR Research"
    assert bids_errors(out) == []
