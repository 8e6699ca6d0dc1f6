"""What a release wrote opens, whole, in every later one. The fixtures are never regenerated."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from commands import refusal, succeeds

from gazeforage.experiment import export, load_study
from gazeforage.experiment.records.rerun import verify
from gazeforage.experiment.records.sessions import Runs

STUDY = Path(__file__).resolve().parents[1] / "fixtures" / "study-v1"
PILOT = STUDY / "pilots" / "chance"


def holds(now, then):
    """Whether every setting that was stored still has its value. There may be new ones."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def test_a_stored_study_means_what_it_meant():
    study = load_study(STUDY)
    header = json.loads((PILOT / "sim0001" / "journal-001.jsonl").read_bytes().splitlines()[0])
    assert holds(study.protocol.model_dump(mode="json"), header["protocol"])
    assert holds(study.rig.model_dump(mode="json"), header["rig"])
    assert not holds(study.rig.model_dump(mode="json"), {"size_px": [1, 1]})
    assert study.catalogue == Runs(PILOT).session("sim0001").header.catalogue


def test_a_stored_journal_exports_every_cell_that_it_did(tmp_path):
    export(PILOT, tmp_path, include=["layouts", "recognition"])
    stored = sorted((STUDY / "tables").glob("*.csv"))
    assert len(stored) == 7
    for path in stored:
        then, now = (pd.read_csv(each, dtype=str) for each in (path, tmp_path / path.name))
        pd.testing.assert_frame_equal(now[then.columns], then)


def test_a_stored_journal_still_reruns_and_replays(tmp_path):
    assert verify(Runs(PILOT).session("sim0001")) > 50
    succeeds("replay", PILOT, "--participant", "sim0001", "--trial", 3, "--out", tmp_path / "a.png")


@pytest.mark.parametrize("name", ["protocol.yaml", "rig.yaml", "pilots/chance/sim0001/journal-001.jsonl"])
def test_a_file_from_a_newer_version_is_refused(tmp_path, name):
    path = shutil.copytree(STUDY, tmp_path / "s") / name
    path.write_bytes(path.read_bytes().replace(b"version: 1", b"version: 9").replace(b'sion":1', b'sion":9'))
    command = ["check", path.parent] if "yaml" in name else ["export", path.parents[1], "--out", tmp_path]
    said = refusal(*command)
    assert path.name in said
    assert "Install a newer gazeforage" in said
