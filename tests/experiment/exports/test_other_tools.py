"""What BIDS, ViSioNS and table readers make of ids, of missing people and of odd text."""

import csv
import json
import re
import shutil
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from commands import refusal, succeeds
from PIL import Image
from stored import FIXTURES

from gazeforage.experiment import export, read_tables, relabel, simulate, withdraw
from gazeforage.experiment.analysis.tasks.search.read_visions import read_visions
from gazeforage.experiment.exports import visions

IDS = ["1-11", "11-1", "111", "Юля", "Оля", "sub-07", "p_1", "p1"]


@pytest.fixture(scope="module")
def recorded(make_study, tmp_path_factory):
    """A study of two photographs, whose people were played by an agent."""
    folder = tmp_path_factory.mktemp("photos")
    rng = np.random.default_rng(0)
    for name in ("baño.png", "bano.png"):
        Image.fromarray(rng.integers(0, 256, (300, 400, 3), np.uint8)).save(folder / name)
    columns = "image,target_left_px,target_top_px,target_width_px,target_height_px"
    (folder / "scenes.csv").write_text(f"{columns}\nbaño.png,30,40,50,60\nbano.png,300,20,40,40\n", "utf-8")
    make_study(folder=folder, blocks=[{"task": "search"}], search={"scenes": "scenes.csv"})
    pilot = simulate(folder, "chance", len(IDS))
    (folder / "lab").mkdir()
    pilot.rename(folder / "lab" / "data")  # as deep as a pilot, so that the sessions find their pictures
    for number, name in enumerate(IDS, start=1):
        relabel(folder / "lab", f"sim{number:04d}", name, note="as a person")
    return folder


@pytest.fixture
def study(recorded, tmp_path):
    return shutil.copytree(recorded, tmp_path / "photos") / "lab"


def labels(folder):
    people = pd.read_csv(folder / "participants.tsv", sep="\t", dtype=str)
    return dict(zip(people.participant, people.participant_id, strict=True))


def test_a_bids_label_follows_from_the_id_alone(study, tmp_path):
    together = labels(export(study, tmp_path / "all", "bids"))
    assert len({label.lower() for label in together.values()}) == len(IDS)
    assert all(re.fullmatch(r"sub-[A-Za-z0-9]+", label) for label in together.values())
    assert [together[name] for name in ("sub-07", "111", "p1")] == ["sub-07", "sub-111", "sub-p1"]
    withdraw(study, "1-11")
    shutil.rmtree(study / "data" / "p1")
    rest = labels(export(study, tmp_path / "rest", "bids", exclude=["111", "Оля"]))
    assert rest == {name: together[name] for name in ("11-1", "Юля", "sub-07", "p_1")}


def test_nobody_takes_over_a_bids_label(study, tmp_path):
    relabel(study, "111", "07", note="alike")
    for _ in range(2):
        assert "both 07 and sub-07" in refusal("export", study, "--out", tmp_path / "out", "--format", "bids")
        if (study / "data" / "07").exists():
            withdraw(study, "07")


@pytest.mark.parametrize("format", ["bids", "visions"])
def test_someone_without_data_is_named(study, tmp_path, format):
    (study / "data" / "p1" / "journal-001.jsonl").write_bytes(b"\0\n")
    journal = study / "data" / "p_1" / "journal-001.jsonl"
    journal.write_bytes(journal.read_bytes().partition(b"\n")[0] + b"\n")
    said = succeeds("export", study, "--out", tmp_path / "out", "--format", format, "--for-sharing").err
    (line,) = [line for line in said.splitlines() if line.startswith("Left out")]
    assert {"p1", "p_1"} <= set(re.findall(r"\w+", line))
    if format == "bids":
        readme = (tmp_path / "out" / "README").read_text(encoding="utf-8")
        assert line in readme
        assert str(tmp_path) not in readme


def subjects(folder):
    """As ViSioNS takes them from the files' names, with the ids of our table."""
    ids = pd.read_csv(folder / "subject_ids.csv", dtype={"participant": str}, index_col="subject").participant
    return {ids[int(path.name[4:6])]: path.name for path in folder.glob("scanpaths/*")}


def test_visions_numbers_its_subjects_and_nobody_takes_over_a_number(study, tmp_path):
    together = subjects(export(study, tmp_path / "all", "visions"))
    assert sorted(together.values()) == [f"subj0{number}_scanpaths.json" for number in range(1, 9)]
    back, ours = read_visions(tmp_path / "all").trials, read_tables(study).trials
    columns = ["participant", "scene", "response_x_px", "n_saccades"]
    assert sorted(back[columns].to_numpy().tolist()) == sorted(ours[columns].to_numpy().tolist())
    withdraw(study, "1-11")
    rest = subjects(export(study, tmp_path / "all", "visions", exclude=["111"]))
    assert rest == {name: file for name, file in together.items() if name not in ("1-11", "111")}


def test_more_subjects_than_visions_can_number_are_refused(study, tmp_path, monkeypatch):
    monkeypatch.setattr(visions, "_MOST_SUBJECTS", len(IDS) - 1)
    assert "--exclude" in refusal("export", study, "--out", tmp_path / "out", "--format", "visions")
    assert len(subjects(export(study, tmp_path / "out", "visions", exclude=["111"]))) == len(IDS) - 1


def test_each_visions_trial_has_its_template(study, tmp_path):
    out = export(study, tmp_path / "out", "visions")
    templates = out / json.loads((out / "dataset_info.json").read_bytes())["targets_dir"]
    trials = json.loads((out / "trials_properties.json").read_bytes())
    assert len(trials) == 2
    for trial in trials:
        top, left = trial["target_matched_row"], trial["target_matched_column"]
        with (
            Image.open(study.parent / trial["image"]) as scene,
            Image.open(templates / trial["target"]) as ours,
        ):
            crop = np.asarray(scene)[top : top + trial["target_height"], left : left + trial["target_width"]]
            np.testing.assert_array_equal(ours, crop)


def test_scanpaths_whose_pictures_are_gone_are_exported_and_the_cause_is_named(study, tmp_path, monkeypatch):
    (study.parent / "bano.png").unlink()
    looking = Mock(wraps=visions.study_as_run)
    monkeypatch.setattr(visions, "study_as_run", looking)
    said = succeeds("export", study, "--out", tmp_path / "out", "--format", "visions").err
    assert looking.call_count == 1, "everyone searched the same scenes"
    assert "such as bano.png" in said
    assert "no template" in said
    assert len(read_visions(tmp_path / "out").trials) == 2 * len(IDS)


@pytest.mark.slow
def test_a_visions_export_has_every_key_of_the_real_data_set(study, tmp_path, shared):
    def keys(folder, scanpaths):
        info, trials = (json.loads((folder / name).read_bytes()) for name in names)
        paths = json.loads((folder / scanpaths / "subj01_scanpaths.json").read_bytes())
        path = next(iter(paths.values()))
        return set(info), set(trials[0]), set(path), path["subject"]

    names = ("dataset_info.json", "trials_properties.json")
    ours = keys(export(study, tmp_path / "out", "visions"), "scanpaths")
    assert ours == keys(shared / "interiors", "human_scanpaths")


def test_the_visions_export_of_an_earlier_release_is_read():
    tables = read_visions(FIXTURES / "visions-v2")
    assert list(tables.participants.participant) == ["sim0001", "sim0002"]
    assert tables.trials.response_x_px.notna().all()


@pytest.mark.parametrize("odd", ["\r", "\n", "\r\n"], ids=repr)
def test_a_line_end_in_a_choice_splits_no_row(make_study, tmp_path, odd):
    question = {"text": "How?", "choices": [f"so{odd}so", f"very{odd}well"]}
    study = make_study(blocks=[{"task": "questions", "questions": {"mood": question}}])
    pilot = simulate(study, "chance", 2)
    given = list(read_tables(pilot).answers.answer)
    assert all(odd in answer for answer in given)
    for format in ("csv", "bids", "parquet", "excel"):
        export(pilot, tmp_path, format)
    with (tmp_path / "answers.csv").open(encoding="utf-8", newline="") as file:
        assert [row["answer"] for row in csv.DictReader(file)] == given
    for table in (pd.read_csv(tmp_path / "answers.csv"), pd.read_parquet(tmp_path / "answers.parquet")):
        assert list(table.answer) == given
    assert [each.split() for each in pd.read_excel(tmp_path / "answers.xlsx").answer] == [
        *map(str.split, given)
    ]
    assert len(next(tmp_path.glob("sub-*/beh/*_beh.tsv")).read_bytes().splitlines()) == 2
