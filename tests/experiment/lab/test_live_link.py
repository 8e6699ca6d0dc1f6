"""A tracker that behaves as pylink does on a live link."""

import os
import re
import tempfile

import pytest
from commands import command
from fake_link import MENU_OPEN_S

from gazeforage.experiment import fetch_edf, fill_from_edf, read_tables
from gazeforage.experiment.lab.trackers.eyelink.link import plain
from gazeforage.experiment.records.journal.entries import Calibrated, RecordingStarted
from gazeforage.experiment.records.journal.samples import read_samples
from gazeforage.experiment.records.sessions.folders import Runs
from gazeforage.stimuli.errors import GazeforageError

ONE_ARRAY = [{"task": "foraging", "condition": "UnValEqPre", "trials": 1}]
ONE_SEARCH = {"blocks": [{"task": "search"}], "search": {"generated_scenes": 1, "budgets": {4: 1}}}


def entries(lab, kind):
    return [e for e in Runs(lab.folder).session("p01").segments[0].entries() if isinstance(e, kind)]


def first_trial(lab):
    return read_tables(lab.folder).trials.fillna({"flags": ""}).iloc[0]


def time_on_display(lab, phase):
    """Return a function that says for how long a phase was really shown."""
    flips = []
    lab.on_flip = lambda display: flips.append((lab.time.now_s, display.screen.phase))

    def shown_s():
        shown = [place for place, (_, each) in enumerate(flips) if each == phase]
        return flips[shown[-1] + 1][0] - flips[shown[0]][0]

    return shown_s


@pytest.mark.slow
@pytest.mark.parametrize("escape", ["escape", 27])
def test_escape_at_a_drift_check_can_be_used_again_and_again(make_lab, escape):
    lab = make_lab(blocks=ONE_ARRAY, host={"drift_checks": [escape] * 3})
    lab.run()
    assert first_trial(lab).status == "complete"
    assert len(entries(lab, Calibrated)) == 4


def test_a_silent_host_is_noticed_within_a_second(make_lab):
    lab = make_lab(**ONE_SEARCH, host={"breaks": {1: (300, "silent")}})
    shown_s = time_on_display(lab, "scene")
    with pytest.raises(GazeforageError, match="link to the tracker was lost"):
        lab.run()
    trial = first_trial(lab)
    assert (trial.status, trial.end_reason) == ("interrupted", "link_lost")
    assert shown_s() < 1.3
    assert trial.track_loss == pytest.approx(1 - 0.3 / trial.duration_s, abs=0.01)


def test_a_silence_just_before_a_trials_end_is_flagged_too(make_lab):
    foraging = {"time_limit_s": 1, "blank_s": 0.1}
    lab = make_lab(blocks=ONE_ARRAY, foraging=foraging, host={"breaks": {1: (800, "silent")}})
    with pytest.raises(GazeforageError, match="link to the tracker was lost"):
        lab.run()
    trial = first_trial(lab)
    assert (trial.status, trial["flags"]) == ("complete", "link_lost")
    assert trial.track_loss == pytest.approx(0.2, abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize(("choice", "status"), [(2, "skipped"), (0, "complete")])
def test_the_hosts_abort_menu_leaves_the_true_time_and_a_flag(make_lab, choice, status):
    lab = make_lab(**ONE_SEARCH, host={"breaks": {1: (300, ("menu", choice))}})
    shown_s = time_on_display(lab, "scene")
    lab.run()
    trial = first_trial(lab)
    assert shown_s() > MENU_OPEN_S
    assert trial.duration_s == pytest.approx(shown_s(), abs=0.02)
    assert (trial.status, trial["flags"].split("|")[0]) == (status, "held_by_host")


def test_the_first_recording_has_its_true_rate(make_lab):
    lab = make_lab(blocks=ONE_ARRAY)
    folder = lab.run().folder
    assert [entry.rate_hz for entry in entries(lab, RecordingStarted)] == [500]
    assert [table.attrs["rate_hz"] for table in read_samples(folder)] == [500]


@pytest.mark.slow
def test_a_refused_setting_is_named_before_a_slot_is_taken(make_lab):
    lab = make_lab(
        blocks=ONE_ARRAY, eyelink={"sample_rate_hz": 2000}, host={"refused_settings": ("sample_rate",)}
    )
    named = r"`sample_rate = 2000` \(Bad value\)\. Change eyelink\.sample_rate_hz"
    assert re.search(f"PROBLEM.*{named}", command("check", lab.folder).out)
    with pytest.raises(GazeforageError, match=named):
        lab.run()
    assert not (lab.folder / "data").exists()


@pytest.mark.slow
def test_the_host_is_told_the_rig_and_shown_the_target(make_lab):
    parser = {"saccade_velocity_deg_s": 35, "saccade_acceleration_deg_s2": 9500, "saccade_motion_deg": 0.1}
    lab = make_lab(**ONE_SEARCH, rig={"width_cm": 48, "distance_cm": 61.5}, eyelink=parser)
    lab.run()
    trial = first_trial(lab)
    left, top = 448 + int(trial.target_x_px) - 36, 156 + int(trial.target_y_px) - 36
    assert set(lab.host.commands) >= {
        "saccade_velocity_threshold = 35",
        "saccade_acceleration_threshold = 9500",
        "saccade_motion_threshold = 0.1",
        "screen_phys_coords = -240.0 135.0 240.0 -135.0",
        "screen_distance = 615",
        "clear_screen 0",
        "draw_box 448 156 1472 924 7",
        f"draw_box {left} {top} {left + 72} {top + 72} 10",
    }


def test_the_drift_check_is_at_the_middle_of_the_display(make_lab):
    lab = make_lab(blocks=ONE_ARRAY)
    lab.run()
    assert lab.host.drift_places == [(960, 540)]


@pytest.mark.slow
def test_a_trials_start_and_end_would_survive_a_power_cut(make_lab, monkeypatch):
    lab = make_lab(blocks=[ONE_ARRAY[0] | {"trials": 2}])
    journal = lab.folder / "data" / "p01" / "journal-001.jsonl"
    on_disk, at_start_dots, fsync = [b""], [], os.fsync

    def remember(descriptor):
        fsync(descriptor)
        if journal.exists() and os.path.samestat(os.fstat(descriptor), journal.stat()):
            on_disk.append(journal.read_bytes())

    def power_cut(display):
        if display.screen.phase == "start_dot":
            at_start_dots.append((on_disk[-1].count(b'"begin"'), on_disk[-1].count(b'"quality"')))

    monkeypatch.setattr(os, "fsync", remember)
    lab.on_flip = power_cut
    lab.run()
    assert set(at_start_dots) == {(1, 0), (2, 1)}
    assert on_disk[-1] == journal.read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "why"), [("zeros", "cannot be read"), ("zero tail", "ends before trial 2")]
)
def test_an_edf_is_accepted_only_if_it_opens_and_no_copy_is_lost(make_lab, fault, why):
    lab = make_lab(blocks=[ONE_ARRAY[0] | {"trials": 2}], host={"transfers": [fault] * 3})
    with pytest.raises(GazeforageError, match=rf"(?s){why}.*kept as.*fetch-edf"):
        lab.run()
    folder = lab.folder / "data" / "p01"
    assert (len(list(folder.glob("*.edf"))), len(list(folder.glob("*.doubtful")))) == (0, 1)
    (path,) = fetch_edf(lab.folder, "p01")
    path.write_bytes(b"edited by hand")
    fetch_edf(lab.folder, "p01")
    assert b"edited by hand" in [each.read_bytes() for each in folder.glob("*.doubtful")]


@pytest.mark.slow
def test_an_edf_that_was_never_opened_is_read_or_fetched_again(make_lab):
    lab = make_lab(blocks=ONE_ARRAY, host={"drifts_deg": [(0.2, 0.3)]})
    folder = lab.run().folder
    (path,) = folder.glob("*.edf")
    (folder / "amendments.jsonl").unlink()  # as if it had been copied by hand
    assert first_trial(lab).drift_error_deg == 0.2
    assert fetch_edf(lab.folder, "p01") == []
    assert first_trial(lab).drift_error_deg == 0.3
    (folder / "amendments.jsonl").unlink()
    path.write_bytes(b"SR_RESEARCH_1000FILE\n" + bytes(500))
    assert fetch_edf(lab.folder, "p01") == [path]


@pytest.mark.slow
def test_an_edf_is_read_under_folders_with_accents(make_lab, monkeypatch, tmp_path):
    (tmp_path / "José").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "José"))
    lab = make_lab(blocks=ONE_ARRAY)
    lab.run("Zoë")
    assert fill_from_edf(lab.folder, "Zoë", [1]) == [1]


@pytest.mark.slow
def test_names_stay_apart_in_the_edf(make_lab):
    names = ["малый", "много", "<5", ">5", "я" * 40 + "ж", "я" * 40 + "ш"]
    assert len({plain(name) for name in names}) == len(names)
    blocks = [{"task": "foraging", "condition": name, "trials": 1} for name in names[:2]]
    lab = make_lab(blocks=blocks, foraging={"conditions": {n: {"values": [1, 2]} for n in names[:2]}})
    lab.run()
    assert len({text for text in lab.host.texts if text.startswith("!V TRIAL_VAR condition")}) == 2
