"""What a release wrote opens, whole, in every later one. The fixtures are never regenerated."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from commands import refusal, succeeds
from stored import FIXTURES, copy_of
from virtual_lab import VirtualLab

from gazeforage.experiment import export, freeze, load_study, read_tables, simulate
from gazeforage.experiment.records.sessions.folders import Runs
from gazeforage.experiment.records.sessions.rerun import verify
from gazeforage.stimuli import GazeforageError

STUDY = FIXTURES / "study-v1"
PILOT = STUDY / "pilots" / "chance"
FROZEN = FIXTURES / "frozen-v2"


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
    assert "a newer gazeforage" in said


def test_a_stored_freeze_and_withdrawal_still_hold(tmp_path, monkeypatch):
    lab = VirtualLab(copy_of("frozen-v2", tmp_path), monkeypatch.setattr)
    assert freeze(lab.folder) == json.loads((FROZEN / "frozen.json").read_bytes())["design"]
    with pytest.raises(GazeforageError, match="p02 has withdrawn"):
        lab.run("p02")
    protocol = lab.folder / "protocol.yaml"
    protocol.write_bytes(protocol.read_bytes().replace(b"max_clicks: 2", b"max_clicks: 3"))
    with pytest.raises(GazeforageError, match=r"(?s)was frozen.*max_clicks was 2 and is now 3"):
        lab.run("p04")


def test_a_stored_export_is_known_by_its_record_and_made_again_cell_for_cell(tmp_path):
    study = copy_of("frozen-v2", tmp_path)
    export(study, study / "tables", include=["layouts", "recognition"])
    for path in set((FROZEN / "tables").glob("*.csv")) - {FROZEN / "tables" / "dictionary.csv"}:
        then, now = (pd.read_csv(each, dtype=str) for each in (path, study / "tables" / path.name))
        pd.testing.assert_frame_equal(now[then.columns], then)
    edited = copy_of("frozen-v2", tmp_path / "other")
    (edited / "tables" / "trials.csv").write_bytes(b"my own work")
    with pytest.raises(GazeforageError, match=r"trials\.csv was edited"):
        export(edited, edited / "tables")


def test_a_stored_launch_that_went_on_into_the_next_visit_still_reruns():
    assert list(read_tables(FROZEN).trials.query("participant == 'p01'").visit) == [1, 1, 2]
    assert all(verify(session) for session in Runs(FROZEN))


def test_stored_triggers_are_exported_with_their_trials():
    tables = read_tables(FROZEN)
    onsets = tables.triggers.query("kind == 'onset'")
    assert onsets[["participant", "trial"]].values.tolist() == tables.trials.iloc[:, :2].values.tolist()
    assert list(onsets.time_s) == pytest.approx(list(tables.trials.onset_s), abs=1e-5)


@pytest.mark.slow
def test_weights_and_a_checkpoint_of_version_2_play_and_resume(tmp_path, make_study):
    from gazeforage.agents.vf import weights  # these need torch, which the other tests do not
    from gazeforage.experiment import train_vf

    stored = copy_of("vf-v2", tmp_path)
    study = make_study(blocks=[{"task": "foraging", "condition": "UnValEqPre", "trials": 1}])
    options = {"weights": str(stored / "weights.safetensors")}
    assert len(read_tables(simulate(study, "vf", 1, options=options)).clicks) > 0
    (stored / "weights.safetensors").unlink()
    again = train_vf(stored / "weights.safetensors", recipe=stored / "recipe.yaml", device="cpu")
    then, now = (weights.read(path)[0] for path in (FIXTURES / "vf-v2" / again.name, again))
    assert then.keys() == now.keys()
    assert all(np.allclose(then[name], now[name], atol=1e-3) for name in then)


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["human-like", "vf-fitted"])
def test_parameters_of_version_2_play(agent, make_study):
    blocks = [{"task": "foraging", "condition": "UnValEqPre", "trials": 1}]
    if agent == "human-like":
        blocks.append({"task": "search", "trials": 1})
    options = {"parameters": str(FIXTURES / "parameters-v2" / "fitted.json")}
    pilot = simulate(make_study(blocks=blocks), agent, 1, options=options)
    assert set(read_tables(pilot).trials.status) == {"complete"}
    assert "8 people" in " ".join(Runs(pilot).session("sim0001").header.origins)
