"""Going on after a kill or a power cut."""

import json
import random
from pathlib import Path

import pandas as pd
import pytest
from forks import finished, forked
from PIL import Image
from xserver import SUPPORT

from gazeforage.experiment import fetch_edf, read_tables, relabel
from gazeforage.experiment.records.journal.samples import read_samples
from gazeforage.experiment.records.sessions.folders import Runs
from gazeforage.experiment.records.sessions.rerun import verify
from gazeforage.stimuli.errors import GazeforageError


def doomed(folder, fatal):
    return finished(forked(SUPPORT / "doomed_session.py", folder, fatal))


@pytest.mark.slow
def test_twenty_kills_lose_no_finished_trial_and_repeat_none(make_lab):
    blocks = [{"task": "foraging", "condition": name, "trials": 10} for name in ("UnValEqPre", "UnValUnPre")]
    lab = make_lab(blocks=[*blocks, {"task": "search"}], search={"generated_scenes": 36})
    rng, saved = random.Random(3), {}
    for _ in range(20):
        died = doomed(lab.folder, rng.randrange(20_000))
        assert abs(died.returncode) == 9, died.stderr
        journals = {path: path.read_bytes() for path in (lab.folder / "data" / "p01").glob("journal-*")}
        assert saved.items() <= journals.items(), "no earlier segment is touched"
        saved = journals
    assert doomed(lab.folder, -1).returncode == 0
    witness = pd.read_csv(lab.folder / "witness.txt", sep=" ", names=["what", "trial", "stimulus"])
    saw, finished = (witness[witness.what == what] for what in ("saw", "finished"))
    tables = read_tables(lab.folder)
    trials, complete = tables.trials, tables.trials[tables.trials.status == "complete"]
    assert list(trials.trial) == list(range(1, 57))
    assert saw.trial.is_unique
    assert saw.stimulus[saw.stimulus != "array"].is_unique
    assert set(finished.trial) <= set(complete.trial) <= set(saw.trial)
    assert set(trials[trials.status == "interrupted"].task) == {"foraging", "search"}
    assert list(trials.scene.dropna()) == [lab.itinerary.trials[n].record.scene for n in range(21, 57)]
    assert tables.participants.total_score[0] == complete.score.sum()
    assert {table.trial[0] for table in read_samples(lab.folder / "data" / "p01")} >= set(complete.trial)
    assert verify(Runs(lab.folder).session("p01")) > 1000
    assert len(list((lab.folder / "data" / "p01").glob("*.edf"))) == 21
    assert fetch_edf(lab.folder, "p01") == []


def test_a_resume_recalibrates_shows_the_targets_again_and_keeps_plan_and_score(make_lab, tmp_path):
    lab = make_lab()
    assert lab.run(trials=1).trials_done == 1
    learned = lab.volunteer.values
    assert lab.volunteer.screens[-1].phase in ("message", "blank"), "it stops once the summary has been read"
    assert lab.run(resume=True, trials=2).trials_done == 3
    assert lab.volunteer.values == learned
    end = lab.run(None, resume=True, ask=lambda question: "")
    assert "memorise" not in [screen.phase for screen in lab.volunteer.screens]
    assert lab.host.calls.count("doTrackerSetup") == lab.host.calls.count("openDataFile") == 3
    tables = read_tables(lab.folder)
    assert list(tables.trials.segment) == [1, 2, 2, 3, 3, 3]
    assert set(tables.trials.status) == {"complete"}
    assert end.total_score == tables.clicks.points.sum()
    with pytest.raises(
        GazeforageError, match=f"has done all 6 trials, with a total score of {end.total_score}"
    ):
        lab.run(resume=True)


@pytest.mark.slow
@pytest.mark.parametrize("filler", [b"", b"\0" * 4096], ids=["cut-short", "zeros"])
def test_a_line_torn_by_a_power_cut(make_lab, filler):
    lab = make_lab()
    journal = lab.run(trials=3).folder / "journal-001.jsonl"
    whole = journal.read_bytes()
    journal.write_bytes(torn := whole[: whole.index(b'"type":"located"') + 9] + filler)
    (journal.parent / "journal-002.jsonl").write_bytes(whole[:500] + filler)  # and once more, while resuming
    lab.run(resume=True)
    tables = read_tables(lab.folder)
    assert list(tables.trials.status) == ["complete"] * 2 + ["interrupted"] + ["complete"] * 3
    assert tables.participants.status[0] == "complete"
    assert [report["scene"] for report in lab.volunteer.reports] == list(tables.trials.scene[3:])
    assert journal.read_bytes() == torn


@pytest.mark.slow
def test_a_trial_whose_quality_was_never_written_says_so(make_lab):
    lab = make_lab()
    journal = lab.run(trials=2).folder / "journal-001.jsonl"
    journal.write_bytes(journal.read_bytes().rpartition(b'{"type":"quality"')[0])
    assert list(read_tables(lab.folder).trials["flags"].fillna("")) == ["", "quality_unknown"]


@pytest.mark.slow
def test_a_first_launch_that_died_in_its_header_can_simply_be_started_again(make_lab):
    lab = make_lab()
    (lab.folder / "data" / "p01").mkdir(parents=True)
    (lab.folder / "data" / "p01" / "journal-001.jsonl").write_bytes(b'{"type":"hea')
    with pytest.raises(GazeforageError, match="without --resume"):
        lab.run(resume=True)
    lab.run(trials=1)
    assert read_tables(lab.folder).participants.loc[0, ["slot", "status"]].tolist() == [1, "unfinished"]


@pytest.mark.slow
def test_a_resume_refuses_another_distance_or_picture_but_finds_pictures_that_have_moved(make_lab, tmp_path):
    pictures = tmp_path / "pictures"
    pictures.mkdir()
    for n in range(17):
        Image.new("RGB", (64, 64), (10 * n, 0, 0)).save(pictures / f"thing{n}.png")
    lab = make_lab(foraging={"pictures": pictures.as_posix()})
    lab.run(trials=1)
    files = [lab.folder / "protocol.yaml", lab.folder / "rig.yaml", pictures / "thing3.png"]
    originals = [path.read_bytes() for path in files]
    protocol, rig = (json.loads(each) for each in originals[:2])
    protocol["foraging"]["max_clicks"], protocol["blocks"][0]["trials"] = 7, 3
    for path, settings in zip(files, (protocol, rig | {"distance_cm": 60}), strict=False):
        path.write_text(json.dumps(settings), encoding="utf-8")
    with pytest.raises(GazeforageError, match=r"rig\.yaml: distance_cm was 75\.0 and is now 60"):
        lab.run(resume=True)
    files[1].write_bytes(originals[1])
    kept = {path: path.read_bytes() for path in pictures.iterdir()}
    for path in kept:
        Image.new("RGB", (64, 64), "blue").save(path)
    with pytest.raises(GazeforageError, match=r"changed or gone since it ran, such as thing\d+\.png"):
        lab.run(resume=True)
    for path, content in kept.items():
        path.write_bytes(content)
    for path, original in zip(files, originals, strict=True):
        path.write_bytes(original.replace(b"/pictures", b"/moved"))
    pictures.rename(tmp_path / "moved")
    assert lab.run(resume=True).trials_done == 6


@pytest.mark.slow
def test_a_second_process_cannot_write_or_amend_a_running_session(make_lab):
    lab, refusals = make_lab(), []

    def intrude():
        refusals.append(doomed(lab.folder, -1).stderr)
        with pytest.raises(GazeforageError, match="open in another process"):
            relabel(lab.folder, "p01", "p02", note="x")

    lab.when("array", 0.5, intrude)
    folder = lab.run().folder
    assert "p01 is open in another process" in refusals[0]
    assert [path.name for path in folder.glob("journal-*")] == ["journal-001.jsonl"]


def test_a_persons_session_in_the_first_format_still_opens():
    """Two launches, of which the first lost its link, and every kind of amendment."""
    runs = Path(__file__).parents[2] / "fixtures" / "journal-v1-person"
    tables = read_tables(runs)
    person = tables.participants.loc[0]
    assert person[["participant", "tracker", "status", "age", "slot_freed"]].tolist() == [
        "p01",
        "eyelink",
        "complete",
        24,
        True,
    ]
    assert person.notes == "Trial 1: Glasses\nRelabelled from p10: Mistyped\nSlot freed: Excluded"
    assert list(tables.trials.end_reason) == ["clicks", "link_lost", "budget"]
    assert list(tables.trials["flags"].fillna("")) == ["dropped_frames", "link_lost|fixations_from_edf", ""]
    assert list(tables.trials.validation_error_deg) == [0.45] * 3
    assert person.total_score == tables.clicks.points.sum() == 31
    assert [table.trial[0] for table in read_samples(runs / "p01")] == [1, 2, 3]
    assert verify(Runs(runs).session("p01")) == 105
