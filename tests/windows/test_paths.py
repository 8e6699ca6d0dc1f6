"""Paths as Windows writes them: with a drive's letter, and on more than one drive."""

import tempfile
from pathlib import Path

import pandas as pd
import pytest
from commands import succeeds
from PIL import Image
from virtual_lab import EYELINK, record_person

from gazeforage.experiment import load_study

pytestmark = pytest.mark.slow


@pytest.fixture
def other_drive(desk):
    here = Path(__file__).resolve().parent
    if here.drive == desk.drive:
        pytest.skip("the tests and the temporary folder are on one drive")
    with tempfile.TemporaryDirectory(prefix=".other-drive-", dir=here) as folder:
        yield Path(folder)


@pytest.mark.parametrize("place", ["desk", "other_drive"])
def test_a_full_path_names_a_table_and_its_pictures(desk, make_study, request, place):
    folder = request.getfixturevalue(place) / "Scènes"
    folder.mkdir()
    Image.effect_noise((800, 600), 60).convert("RGB").save(folder / "café.png")
    header = "image,target_left_px,target_top_px,target_width_px,target_height_px"
    (folder / "scenes.csv").write_text(f"{header}\n{folder / 'café.png'},50,60,70,70\n", encoding="utf-8")
    search = {"scenes": str(folder / "scenes.csv")}
    study = make_study(folder=desk / "Étude", blocks=[{"task": "search"}], search=search)
    (scene,) = load_study(study).catalogue.scenes
    assert scene.size_px == (800, 600)
    succeeds("pack", study, "--out", desk / "study.zip")


def test_an_export_to_another_drive_is_known_to_a_withdrawal(desk, make_study, other_drive):
    blocks = [{"task": "foraging", "condition": "UnValEqPre", "trials": 1}]
    study = make_study(folder=desk / "Étude", rig=EYELINK, blocks=blocks, foraging={"max_clicks": 2})
    record_person(study)
    succeeds("export", study, "--out", other_drive / "tables")
    assert len(pd.read_csv(other_drive / "tables" / "clicks.csv")) == 2
    assert str(other_drive / "tables") in succeeds("withdraw", study, "--participant", "p01", "--yes").out
