"""Gaze samples in exports: regular in BIDS, and never lost without a word."""

import json
import random
import shutil

import numpy as np
import pandas as pd
import pytest
from commands import succeeds
from stored import copy_of
from virtual_lab import EYELINK, record_person

from gazeforage.experiment import export, read_tables
from gazeforage.experiment.records.journal.samples import FIRST_LINE, Recording, encode_chunk


@pytest.fixture(scope="module")
def people(make_study):
    study = make_study(rig=EYELINK, blocks=[{"task": "search"}], search={"generated_scenes": 2, "cue_s": 0.3})
    for participant in ("p01", "p02"):
        record_person(study, participant)
    return study


@pytest.fixture
def samples_file(people, tmp_path):
    return shutil.copytree(people, tmp_path / "study") / "data" / "p01" / "samples-001.bin"


def physio(folder):
    """Return p01's sidecar and rows, timed as a reader who counts rows would."""
    about = json.loads(next(folder.glob("sub-p01/beh/*eye1_physio.json")).read_bytes())
    rows = pd.read_csv(next(folder.glob("sub-p01/beh/*eye1_physio.tsv.gz")), sep="\t", names=about["Columns"])
    return about, rows.assign(t_s=about["StartTime"] + rows.index / about["SamplingFrequency"])


def chunk_ends(content):
    ends = [len(FIRST_LINE)]
    while ends[-1] < len(content):
        ends.append(ends[-1] + 4 + int.from_bytes(content[ends[-1] :][:4], "little"))
    return ends


def test_a_reader_who_counts_rows_finds_each_fixation_under_its_event(people, tmp_path):
    assert succeeds("export", people, "--out", tmp_path, "--format", "bids").err.count("samples-") == 0
    _, rows = physio(tmp_path)
    events = pd.read_csv(next(tmp_path.glob("sub-p01/beh/*events.tsv")), sep="\t")
    fixations = events[(events["trial_type"] == "fixation") & (events["duration"] > 0.05)]
    assert set(fixations["trial"]) == {1, 2}
    for fixation in fixations.itertuples():
        during = rows[rows["t_s"].between(fixation.onset + 0.004, fixation.onset + fixation.duration - 0.004)]
        assert during["x_coordinate"].median() - (1920 - 1024) / 2 == pytest.approx(fixation.x_px, abs=2)
    assert set(rows["timestamp"].diff()[1:]) == {2}
    trials = pd.read_csv(next(tmp_path.glob("sub-p01/beh/*beh.tsv")), sep="\t")
    assert list(trials["validation_error_deg"]) == [0.45, 0.45]
    assert "flags" in trials


def test_at_2000_hz_with_a_drifting_clock_each_sample_has_its_own_row_and_time(samples_file, tmp_path):
    def recording(trial, start_ms, zero_ms):
        samples = [(start_ms + place // 2, 1, 100.0 * trial + place, 0.0, 1.0) for place in range(6)]
        return encode_chunk(Recording(trial, 2000.0, zero_ms, (0, 0)), samples)

    samples_file.write_bytes(FIRST_LINE + recording(1, 8000, 7000.0) + recording(2, 9010, 7010.0))
    _, rows = physio(export(tmp_path / "study", tmp_path / "out", "bids"))
    assert set(rows["timestamp"].diff()[1:]) == {0.5}
    seen = rows.dropna()
    assert list(seen["x_coordinate"]) == [*range(100, 106), *range(200, 206)]
    np.testing.assert_allclose(seen["t_s"], [start + place / 2000 for start in (1, 2) for place in range(6)])


def test_a_first_recording_of_the_first_release_has_its_true_rate(tmp_path):
    about, rows = physio(export(copy_of("misread-v1", tmp_path), tmp_path / "out", "bids"))
    assert (about["SamplingFrequency"], len(rows)) == (500, 1298)


@pytest.mark.parametrize("flags", [[], ["--samples"], ["--format", "bids"]], ids=str)
def test_a_deleted_samples_file_is_named(samples_file, tmp_path, flags):
    samples_file.unlink()
    assert str(samples_file) in succeeds("export", tmp_path / "study", "--out", tmp_path / "out", *flags).err


@pytest.mark.slow
def test_a_file_cut_at_a_chunks_end_is_named_with_its_trials(samples_file, tmp_path):
    whole = samples_file.read_bytes()
    for end in [0, *chunk_ends(whole)[:-1]]:
        samples_file.write_bytes(whole[:end])
        said = succeeds("export", tmp_path / "study", "--out", tmp_path / "out", "--format", "bids").err
        assert f"{samples_file} lacks some or all of the samples of these trials: " in said
        notes = pd.read_csv(tmp_path / "out" / "participants.tsv", sep="\t")["notes"]
        assert notes[0].startswith("samples-001.bin lacks")
        assert notes[0].endswith("2.")
        assert pd.isna(notes[1])


@pytest.mark.slow
def test_a_file_cut_or_changed_anywhere_exports_only_true_samples_and_is_named(
    people, samples_file, tmp_path
):
    def exported():
        arguments = ("--out", tmp_path / "out", "--format", "parquet", "--samples")
        said = succeeds("export", tmp_path / "study", *arguments).err
        return said, pd.read_parquet(tmp_path / "out" / "samples.parquet")

    whole = samples_file.read_bytes()
    _, right = exported()
    rng = random.Random(2)
    for turn, place in enumerate([19, 19, 23, 23, *rng.sample(range(len(whole)), 12)]):
        changed = bytes([whole[place] ^ rng.randrange(1, 256)])
        samples_file.write_bytes(whole[:place] + (changed + whole[place + 1 :] if turn % 2 else b""))
        said, found = exported()
        assert str(samples_file) in said
        assert len(found.merge(right.drop_duplicates())) == len(found)
        assert (found["participant"] == "p02").sum() == (right["participant"] == "p02").sum()
        assert turn % 2 == 0 or len(right) - len(found) < 1100
    assert read_tables(tmp_path / "study").trials.equals(read_tables(people).trials)
