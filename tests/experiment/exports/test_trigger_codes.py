"""The codes that went to an EEG amplifier, in each export."""

import os
import sys

import pandas as pd
import pytest
from all_rounder import AllRounder
from commands import succeeds
from valid_bids import bids_errors

from gazeforage.experiment import export, read_tables

BLOCKS = [
    {"task": "foraging", "condition": "UnValEqPre", "trials": 1},
    {"task": "search", "trials": 2},
    {"task": "questions", "visit": 2, "questions": {"mood": {"text": "How?", "choices": ["well", "ill"]}}},
]


@pytest.fixture
def recorded(make_lab):
    """A study of three launches, the last of which has no trial, and the codes that its port received."""
    if sys.platform != "linux":
        pytest.skip("it needs a pseudo-terminal")
    far, near = os.openpty()
    lab = make_lab(
        rig={"triggers": {"serial": os.ttyname(near)}},
        blocks=BLOCKS,
        foraging={"learn": "show", "max_clicks": 2},
    )
    lab.run(volunteer=AllRounder(pace=3), trials=2)
    for _ in range(2):
        lab.run(volunteer=AllRounder(pace=3), resume=True)
    os.set_blocking(far, False)
    codes = [level for level in os.read(far, 4000) if level]
    os.close(far)
    os.close(near)
    return lab.folder, codes


@pytest.mark.slow
def test_every_code_that_the_port_received_is_in_each_export(recorded, tmp_path):
    study, codes = recorded
    readers = {
        "csv": ("csv", pd.read_csv),
        "parquet": ("parquet", pd.read_parquet),
        "excel": ("xlsx", pd.read_excel),
    }
    for format, (suffix, read) in readers.items():
        succeeds("export", study, "--out", tmp_path / "tables", "--format", format, "--triggers")
        assert list(read(tmp_path / "tables" / f"triggers.{suffix}").code) == codes

    folder = export(study, tmp_path / "bids", "bids")
    assert bids_errors(folder) == []
    runs = {path.name: pd.read_csv(path, sep="\t") for path in folder.rglob("*_events.tsv")}
    assert sorted(name.removeprefix("sub-p01_").removesuffix("_events.tsv") for name in runs) == [
        "ses-1_task-foraging_run-1",
        "ses-1_task-search_run-1",
        "ses-1_task-search_run-2",
        "ses-2_task-questions_run-3",
    ]
    events = pd.concat(run.assign(segment=int(name.split("run-")[1][0])) for name, run in runs.items())
    sent = events.dropna(subset="value").sort_values(["segment", "onset"])
    assert list(sent.value) == codes
    assert list(sent.onset) == pytest.approx(list(read_tables(study).triggers.time_s), abs=1e-6)
    for run in runs.values():
        assert run.onset.is_monotonic_increasing
        marks, stimuli = (run[run.trial_type == kind] for kind in ("trigger_onset", "stimulus"))
        assert list(marks.onset) == pytest.approx(list(stimuli.onset), abs=0.002)
