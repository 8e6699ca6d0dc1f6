"""Studies that release 0.1.0 began go on, and their own names stay theirs."""

import json
import re

import pandas as pd
import pytest
from commands import succeeds
from PIL import Image
from stored import FIXTURES, assert_holds_every_cell, copy_of
from virtual_lab import VirtualLab

from gazeforage.experiment import export, read_tables, simulate
from gazeforage.experiment.records.sessions.folders import Runs
from gazeforage.experiment.records.sessions.rerun import verify
from gazeforage.stimuli import GazeforageError

OWN_NAMES = FIXTURES / "own-names-v1"


@pytest.mark.parametrize(("runs", "stored"), [(".", "tables"), ("pilots/chance", "pilot-tables")])
def test_every_cell_is_exported_as_it_was(runs, stored, tmp_path):
    export(copy_of("own-names-v1", tmp_path) / runs, tmp_path / "out", include=["layouts", "recognition"])
    assert_holds_every_cell(tmp_path / "out", OWN_NAMES / stored)


def test_our_newer_columns_give_way_to_a_studys_own():
    tables = read_tables(OWN_NAMES)
    person = tables.participants.loc[0]
    assert person[["visit", "correct", "design"]].tolist() == [2, "yes", "crossover"]
    assert person.gazeforage_design == "5ff4e32d8fbba80f", (
        "an unchanged study keeps its digest in every release"
    )
    search = tables.trials.iloc[-1]
    number = search.scene.removeprefix("room").removesuffix(".png")
    own = search[["visit", "design", "drift_error_deg", "table_score"]].tolist()
    assert own == [f"{letter}{number}" for letter in "vdes"]
    assert tables.trials.gazeforage_drift_error_deg.dtype == float


@pytest.mark.slow
def test_a_half_finished_session_goes_on_beside_a_new_one(tmp_path, monkeypatch, caplog):
    lab = VirtualLab(copy_of("own-names-v1", tmp_path), monkeypatch.setattr)
    assert lab.run(resume=True).trials_done == 6
    alone = read_tables(lab.folder).trials.query("task == 'search'")
    assert sorted(alone.table_score) == ["s1", "s2", "s3", "s4"]
    lab.run("p02", trials=1, fields={"design": "parallel"})
    assert "changed" not in caplog.text
    assert "in its journal" not in caplog.text
    tables = read_tables(lab.folder)
    assert tables.participants.design.tolist() == ["crossover", "parallel"]
    assert tables.participants.gazeforage_design.nunique() == 1
    searches = tables.trials.query("task == 'search'")
    assert sorted(searches.table_score) == ["s1", "s2", "s3", "s4"]
    assert all(verify(session) for session in Runs(lab.folder))
    for format in ("bids", "visions", "parquet"):
        export(lab.folder, tmp_path / format, format)
    succeeds("report", lab.folder, "--out", tmp_path / "report.html")


def test_a_carried_column_is_whole_if_a_later_launch_stored_it_under_its_exported_name(tmp_path, monkeypatch):
    lab = VirtualLab(copy_of("own-names-v1", tmp_path), monkeypatch.setattr)
    journal = lab.run(resume=True, trials=1).folder / "journal-002.jsonl"
    unchecked = re.sub(rb',"crc":"\w+"', b"", journal.read_bytes())
    assert b'"score":"s' in unchecked
    journal.write_bytes(unchecked.replace(b'"score":"s', b'"table_score":"s'))
    searches = read_tables(lab.folder).trials.query("task == 'search'")
    assert list(searches.segment) == [1, 2]
    assert list(searches.table_score) == [f"s{scene.removeprefix('room')[0]}" for scene in searches.scene]


@pytest.mark.slow
def test_a_pilot_is_enlarged_and_its_first_members_would_play_the_same_today(tmp_path):
    study = copy_of("own-names-v1", tmp_path)
    enlarged = read_tables(simulate(study, "chance", 3), layouts=True)
    fresh = read_tables(simulate(study, "chance", 3, out=tmp_path / "fresh"), layouts=True)
    for table in ("trials", "clicks", "fixations", "layouts", "recognition"):
        pd.testing.assert_frame_equal(getattr(enlarged, table), getattr(fresh, table))


@pytest.mark.slow
def test_a_session_whose_files_now_read_differently_goes_on_under_its_journal(tmp_path, monkeypatch, caplog):
    lab = VirtualLab(copy_of("misread-v1", tmp_path), monkeypatch.setattr)
    lab.run(resume=True, trials=2)
    lab.run(resume=True)
    assert "p01 goes on under the protocol and stimuli in its journal" in caplog.text
    lab.run("p02", fields={"code": "001"}, accept_changes=True)
    tables = read_tables(lab.folder)
    assert tables.participants[["status", "code"]].values.tolist() == [["complete", "1"], ["complete", "001"]]
    assert tables.participants.design.nunique() == 1
    old, new = (tables.trials[tables.trials.participant == who] for who in ("p01", "p02"))
    assert (set(old.condition.dropna()), set(new.condition.dropna())) == ({"216"}, {"2_16"})
    assert set(old.scene.dropna()) == {"001.png", "001.png#2", "002.png"}
    assert len(set(new.scene.dropna()) - set(old.scene.dropna())) == 2
    for trial in (3, 4, 5):
        succeeds("replay", lab.folder, "--participant", "p01", "--trial", trial, "--out", tmp_path / "a.png")


def test_but_not_with_another_picture_or_another_viewing_distance(tmp_path, monkeypatch):
    lab = VirtualLab(copy_of("misread-v1", tmp_path), monkeypatch.setattr)
    rig = (lab.folder / "rig.yaml").read_bytes()
    (lab.folder / "rig.yaml").write_bytes(rig + b"distance_cm: 60\n")
    with pytest.raises(GazeforageError, match=r"distance_cm was 75\.0 and is now 60"):
        lab.run(resume=True)
    (lab.folder / "rig.yaml").write_bytes(rig)
    Image.new("RGB", (640, 480), "red").save(lab.folder / "scenes" / "kitchen" / "002.png")
    with pytest.raises(GazeforageError, match=r"changed or gone since it ran, such as 002\.png"):
        lab.run(resume=True)


@pytest.mark.slow
@pytest.mark.parametrize("distance_cm", ["0.75", "75"])
def test_a_session_begun_on_an_implausible_rig_goes_on_and_no_other_begins(
    tmp_path, monkeypatch, distance_cm
):
    lab = VirtualLab(copy_of("own-names-v1", tmp_path), monkeypatch.setattr)
    journal = lab.folder / "data" / "p01" / "journal-001.jsonl"
    journal.write_bytes(journal.read_bytes().replace(b'"distance_cm":75.0', b'"distance_cm":0.75'))
    with (lab.folder / "rig.yaml").open("a", encoding="utf-8") as rig:
        rig.write(f"distance_cm: {distance_cm}\n")
    with pytest.raises(GazeforageError, match="implausible" if distance_cm == "0.75" else r"was 0\.75"):
        lab.run("p02")
    assert lab.run(resume=True).trials_done == 6
    assert not any("screen_distance" in command for command in lab.host.commands)


@pytest.mark.parametrize("runs", [".", "pilots/chance"])
def test_a_record_of_an_unknown_kind_is_kept_and_is_no_damage(runs, tmp_path):
    study = copy_of("own-names-v1", tmp_path)
    before = read_tables(study / runs)
    journal = Runs(study / runs).folders[0] / "journal-001.jsonl"
    added = json.dumps({"type": "heart_rate", "bpm": 61}).encode() + b'\n{"type":"clicked"'
    journal.write_bytes(journal.read_bytes().replace(b'{"type":"clicked"', added, 1))
    after = read_tables(study / runs)
    assert after.participants.equals(before.participants)
    assert after.clicks.equals(before.clicks)


@pytest.mark.slow
def test_a_version_2_study_from_before_hints_is_read_whole_and_goes_on(tmp_path, monkeypatch, caplog):
    stored = copy_of("study-v2", tmp_path / "stored")
    for runs, tables in ((".", "tables"), ("pilots/chance", "pilot-tables")):
        export(stored / runs, tmp_path / tables, include=["layouts", "recognition"])
        assert_holds_every_cell(tmp_path / tables, stored / tables)
    lab = VirtualLab(copy_of("study-v2", tmp_path), monkeypatch.setattr)
    assert lab.run(resume=True).trials_done == 5
    lab.run("p02", trials=1)
    assert "changed" not in caplog.text
    assert read_tables(lab.folder).participants.design.nunique() == 1
    assert all(verify(session) for runs in (".", "pilots/chance") for session in Runs(lab.folder / runs))
    assert len(read_tables(simulate(lab.folder, "chance", 2)).participants) == 2


def test_a_block_that_ended_by_a_column_reruns_after_the_column_is_mended(make_study, monkeypatch):
    until = {"mean": "norm_score", "at_least": 0.9, "of_last": 1}
    blocks = [{"task": "foraging", "condition": "UnValEqPre", "trials": 3, "until": until}]
    with monkeypatch.context() as earlier:
        earlier.setattr("gazeforage.protocols.session.running._row_of", lambda *_: {"norm_score": 0.68})
        pilot = simulate(make_study(blocks=blocks, foraging={"goal_points": 20}), "random-target", 1)
    assert list(read_tables(pilot).trials.norm_score) == [1, 1, 1]
    assert verify(Runs(pilot).session("sim0001"))
