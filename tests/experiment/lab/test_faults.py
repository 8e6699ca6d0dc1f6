"""Each thing that can go wrong ends in recovery, or in a clear message with the data intact."""

import errno
import re
import shutil
import sys
from pathlib import Path

import pytest
from recordings import read_edf

from gazeforage.experiment import fetch_edf, fill_from_edf, read_tables
from gazeforage.experiment.lab import recorder
from gazeforage.experiment.records.journal.samples import read_samples
from gazeforage.experiment.records.sessions.folders import Runs
from gazeforage.experiment.records.sessions.rerun import verify
from gazeforage.stimuli.errors import GazeforageError

ONE_ARRAY = [{"task": "foraging", "condition": "UnValEqPre", "trials": 1}]


def outcomes(lab):
    """Return each trial's status, or why it was cut short. The journal must also pass a rerun."""
    verify(Runs(lab.folder).session("p01"))
    trials = read_tables(lab.folder).trials
    return [row.status if row.status == "complete" else row.end_reason for row in trials.itertuples()]


def flags(lab):
    return list(read_tables(lab.folder).trials["flags"].fillna(""))


def edfs(lab):
    return sorted(path.stem for path in (lab.folder / "data" / "p01").glob("*.edf"))


def on_host(lab):
    return sorted(path.stem for path in lab.host.folder.iterdir())


def test_a_refused_connection_leaves_nothing_behind(make_lab):
    lab = make_lab(host={"refuses": True})
    with pytest.raises(GazeforageError, match=r"EyeLink at 127\.0\.0\.1 does not answer.*cable"):
        lab.run()
    assert lab.display is None
    assert not (lab.folder / "data").exists()


@pytest.mark.slow
def test_a_link_lost_in_mid_trial_ends_the_launch_and_a_resume_goes_on(make_lab):
    lab = make_lab(host={"breaks": {2: (1000, "link"), 4: (100, "link")}})
    with pytest.raises(GazeforageError, match=r"(?s)link to the tracker was lost.*fetch-edf.*--resume"):
        lab.run()
    assert outcomes(lab) == ["complete", "link_lost"]
    assert len(list(read_samples(lab.folder / "data" / "p01"))) == 2
    first_score = read_tables(lab.folder).trials.score[0]
    with pytest.raises(GazeforageError, match="4 of 6 trials"):
        lab.run(resume=True)
    assert lab.run(resume=True).total_score == first_score
    assert outcomes(lab) == ["complete", "link_lost", "complete", "link_lost", "complete", "complete"]
    assert lab.host.calls.count("doTrackerSetup") == 3
    assert edfs(lab) == on_host(lab)
    assert len(edfs(lab)) == 3


def test_a_search_that_needs_no_more_gaze_is_finished_without_the_link(make_lab):
    lab = make_lab(
        blocks=[{"task": "search"}], search={"budgets": {2: 1}}, host={"breaks": {1: (900, "link")}}
    )
    with pytest.raises(GazeforageError, match="link to the tracker was lost"):
        lab.run()
    assert (outcomes(lab), flags(lab)) == (["complete"], ["link_lost"])


@pytest.mark.slow
def test_the_hosts_own_abort_menu_is_obeyed(make_lab):
    lab = make_lab(host={"breaks": {1: (300, 2), 3: (100, -1), 5: (100, 3)}})
    with pytest.raises(GazeforageError, match="ended at the tracker"):
        lab.run()
    statuses = list(read_tables(lab.folder).trials.status)
    assert statuses == ["skipped", "complete", "interrupted", "complete", "interrupted"]
    assert edfs(lab) == on_host(lab)


@pytest.mark.slow
@pytest.mark.parametrize(
    "fault",
    [{"recording_codes": [0, -1]}, {"drift_checks": ["raise", "raise", 0, "raise", "raise", "raise"]}],
)
def test_a_tracker_that_fails_before_a_trial_uses_none_up(make_lab, fault):
    lab = make_lab(host=fault)
    with pytest.raises(GazeforageError, match=r"(?s)The tracker failed.*1 of 6 trials"):
        lab.run()
    lab.run(resume=True)
    assert outcomes(lab) == ["complete"] * 6


@pytest.mark.slow
def test_track_loss_is_measured_and_a_blind_search_still_ends(make_lab):
    lab = make_lab(blocks=[{"task": "search"}], search={"generated_scenes": 2, "time_limit_s": 2})

    def gaze(trial):
        stretch = lab.itinerary.gaze(trial, blind_ms=(500, 9000) if trial == 1 else (0, 80))
        stretch.events *= trial != 1
        return stretch

    lab.host.gaze = gaze
    lab.run()
    trials = read_tables(lab.folder).trials
    assert list(trials.end_reason) == ["time", "found"]
    assert list(trials.track_loss) == pytest.approx([0.75, 0.1], abs=0.005)
    assert flags(lab) == ["track_loss", ""]


@pytest.mark.slow
def test_failed_transfers_are_tried_again_at_once_and_later(make_lab):
    lab = make_lab(blocks=ONE_ARRAY, host={"transfers": ["raise", "short", "garbage", "cancel"]})
    with pytest.raises(
        GazeforageError, match=r"(?s)cannot be read.*still on the host.*fetch-edf.*Total score"
    ):
        lab.run()
    assert (outcomes(lab), edfs(lab)) == (["complete"], [])
    (path,) = fetch_edf(lab.folder, "p01")
    whole = lab.host.file(f"{path.stem}.EDF")
    assert path.read_bytes() == whole
    assert fetch_edf(lab.folder, "p01") == []
    path.write_bytes(whole[:-1] + b"?")
    assert fetch_edf(lab.folder, "p01")[0].read_bytes() == whole
    assert not list(path.parent.glob(".partial*"))


@pytest.mark.slow
def test_the_path_of_the_protocol_names_the_study_when_an_edf_is_fetched(make_lab):
    lab = make_lab(blocks=ONE_ARRAY)
    (path,) = lab.run().folder.glob("*.edf")
    path.unlink()
    assert fetch_edf(lab.folder / "protocol.yaml", "p01") == [path]


@pytest.mark.slow
def test_an_overflow_flags_the_trial_and_the_edf_fills_it_in(make_lab, shared):
    """The host's file is a real EDF, with one of its messages replaced by the onset of our trial."""
    path, from_s = shared / "eyelink" / "test_2_raw.edf", 30.0
    (stretch,) = read_edf(path, from_s, from_s + 14)
    old, new = b"TRIALID 10", b"400 array_on 1"  # it was sent at 30.399 s; the stretch starts 1 ms in
    edf = path.read_bytes().replace(bytes([len(old) + 1]) + old, bytes([len(new) + 1]) + new)
    host = {"gaze": lambda trial: stretch, "eyes": (0,), "rate_hz": 1000, "edf": edf}
    lab = make_lab(blocks=ONE_ARRAY, foraging={"time_limit_s": 12, "max_clicks": 99}, host=host)
    lab.run("whole")
    lab.when("array", 0.5, lambda: lab.time.sleep(9))
    lab.run("p01")
    before = read_tables(lab.folder)
    assert list(before.trials["flags"].fillna("")) == ["link_data_lost|dropped_frames", ""]
    assert before.trials.n_fixations[0] < before.trials.n_fixations[1]
    journal = (lab.folder / "data" / "p01" / "journal-001.jsonl").read_bytes()

    assert fill_from_edf(lab.folder, "p01") == [1]
    assert fill_from_edf(lab.folder, "p01") == fill_from_edf(lab.folder, "whole") == []
    after = read_tables(lab.folder)
    assert after.trials["flags"][0].endswith("fixations_from_edf")
    filled, whole = (after.fixations[after.fixations.participant == who] for who in ("p01", "whole"))
    assert len(filled) == len(whole) > 5
    for column in ("x_px", "y_px", "onset_s", "duration_s"):  # over the link, the last has only its landing
        assert list(filled[column][:-1]) == pytest.approx(list(whole[column][:-1]), abs=0.002)
    assert (lab.folder / "data" / "p01" / "journal-001.jsonl").read_bytes() == journal
    with pytest.raises(GazeforageError, match="no trial 2"):
        fill_from_edf(lab.folder, "p01", [2])


@pytest.mark.slow
def test_an_unreadable_edf_fills_in_nothing(make_lab):
    lab = make_lab(blocks=ONE_ARRAY)
    folder = lab.run().folder
    (folder / "amendments.jsonl").unlink()
    next(folder.glob("*.edf")).write_bytes(b"SR_RESEARCH_1000FILE\n" + bytes(500))
    with pytest.raises(GazeforageError, match="cannot be read"):
        fill_from_edf(lab.folder, "p01", [1])


class Disk:
    """Lets the recorder's files grow only by `room`, and by what deleting its reserve gives back."""

    def __init__(self, monkeypatch, folder, *, gives_back):
        self.room, flush = float("inf"), recorder._GrowingFile.flush
        self._reserve, self._gives_back = folder / "reserve.tmp", gives_back

        def limited(stream):
            if self._gives_back and not self._reserve.exists():
                self.room, self._gives_back = self.room + recorder.RESERVE_BYTES, False
            fitting = int(min(self.room, len(stream.unwritten)))
            stream.unwritten, rest = stream.unwritten[:fitting], stream.unwritten[fitting:]
            self.room -= fitting
            flush(stream)
            stream.unwritten = rest
            if rest:
                raise OSError(errno.ENOSPC, "No space left on device")

        monkeypatch.setattr(recorder._GrowingFile, "flush", limited)

    def fill(self):
        self.room = 30  # in the middle of a line


@pytest.mark.slow
def test_on_a_full_disk_the_running_trial_is_finished_and_saved(make_lab, monkeypatch):
    lab = make_lab()
    disk = Disk(monkeypatch, lab.folder / "data" / "p01", gives_back=True)
    lab.when("array", 0.5, disk.fill, trial=2)
    with pytest.raises(GazeforageError, match=r"(?s)No space left on device. Every finished trial.*--resume"):
        lab.run()
    assert outcomes(lab) == ["complete"] * 2
    assert len(list(read_samples(lab.folder / "data" / "p01"))) == 2
    lab.run(resume=True)
    assert outcomes(lab) == ["complete"] * 6


@pytest.mark.slow
@pytest.mark.parametrize("loss", ["stays-full", "folder-moved"])
def test_a_journal_that_cannot_be_written_is_rescued_whole(make_lab, monkeypatch, tmp_path, loss):
    if loss == "folder-moved" and sys.platform == "win32":
        pytest.skip("Windows cannot delete an open file")
    lab = make_lab()
    folder = lab.folder / "data" / "p01"
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    disk = Disk(monkeypatch, folder, gives_back=False)
    lab.when("array", 0.5, disk.fill if loss == "stays-full" else lambda: shutil.rmtree(folder), trial=2)
    with pytest.raises(GazeforageError, match="whole journal is saved") as raised:
        lab.run()
    copy, place = re.search(
        r"saved as (\S+)\. Before resuming, copy it to (\S+)\.", str(raised.value)
    ).groups()
    folder.mkdir(exist_ok=True)
    shutil.copy(copy, place)
    assert outcomes(lab) == ["complete"] * 2


def test_a_session_does_not_start_on_a_nearly_full_disk(make_lab, monkeypatch):
    lab, usage = make_lab(), shutil.disk_usage(".")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=5_000_000))
    with pytest.raises(GazeforageError, match=r"has 5 MB free.*Make room"):
        lab.run()
    assert not lab.host.calls


def test_a_bug_in_mid_trial_still_leaves_the_finished_trials_and_closes_the_link(make_lab):
    lab = make_lab()
    lab.when("array", 0.5, lambda: 1 / 0, trial=2)
    with pytest.raises(ZeroDivisionError):
        lab.run()
    assert outcomes(lab) == ["complete", "error"]
    assert lab.host.calls[-1] == "close"
