"""The real window, when keys are held, the layout is not Latin, it is covered, or the tracker misbehaves."""

import json
import re
import subprocess
import time

import pandas as pd
import pytest
from commands import succeeds
from fake_link import GOOD, validation
from virtual_lab import EYELINK
from volunteer import Volunteer
from xserver import DISPLAY_PX, Sitting, shows_a_calibration_target

from gazeforage.experiment import export, load_study, read_tables
from gazeforage.experiment.records.journal import entries
from gazeforage.experiment.records.journal.samples import read_samples
from gazeforage.experiment.records.sessions.folders import Runs
from gazeforage.experiment.records.tables.rows import SessionLog
from gazeforage.protocols.play.events import Key
from gazeforage.protocols.play.outcomes import Fixated, TrialEnded
from gazeforage.protocols.tasks.foraging.records import Clicked

pytestmark = pytest.mark.slow
RIG = {"size_px": DISPLAY_PX, "vsync": False, "refresh_hz": 30, **EYELINK}
QUICK = {
    "blocks": [{"task": "foraging", "condition": "UnValEqPre", "trials": 3}],
    "foraging": {"cell_px": 48, "max_clicks": 2, "time_limit_s": 600, "summary_s": 0.1},
    "start_dot": {"timeout_s": 600},
    "goodbye_s": 0.1,
}


def sit(x, study, *arguments, launch=1, **host):
    journal = study / "data" / "p01" / f"journal-{launch:03d}.jsonl"
    return Sitting(x, journal, Volunteer(), study, "--participant", "p01", *arguments, host=json.dumps(host))


def test_a_held_space_bar_is_one_press(x, make_study):
    with sit(x, make_study(rig=RIG, **QUICK)) as sitting:
        sitting.wait(lambda: sitting.volunteer.screen.phase == "instructions")
        x.xdotool("keydown", "space", "sleep", 2.5, "keyup", "space", "key", "ctrl+n", "key", "a", "Return")
        sitting.wait(lambda: sitting.count(entries.Note))
        assert sitting.count(Key) == 1
        x.xdotool("key", "space")
        sitting.wait(lambda: sitting.count(Key) == 2)


@pytest.mark.parametrize(("layout", "letter"), [("ru", "з"), ("il", "פ")])
def test_the_keys_work_with_no_latin_layout(x, make_study, layout, letter):
    x.set_layout(layout)
    keycode = {"q": 24, "y": 29, "p": 33, "c": 54, "n": 57}
    study = make_study(rig=RIG, **QUICK)

    def ctrl(key):
        return "keydown", "Control_L", "key", keycode[key], "keyup", "Control_L"

    with sit(x, study, setup_s=600) as sitting:
        sitting.wait(lambda: sitting.count(entries.EdfOpened))
        sitting.wait(lambda: shows_a_calibration_target(x.screenshot()))
        x.xdotool("key", keycode["c"], "key", "Escape")
        sitting.wait(lambda: sitting.volunteer.screen.phase == "instructions")
        x.xdotool(*ctrl("n"), "key", keycode["p"], "Return", *ctrl("p"), *ctrl("q"), "key", keycode["y"])
        sitting.process.wait(30)
        sitting.follow()
    actions = [each.action for each in sitting.entries if isinstance(each, entries.Operated)]
    assert actions == ["pause", "stop_now"]
    assert json.loads((study / "host.json").read_text(encoding="utf-8"))["keys"] == [ord("c"), 27]
    assert read_tables(study).participants.notes[0] == letter


def test_a_covered_or_minimised_window_is_journalled_and_flagged(x, make_study):
    study = make_study(rig=RIG, **QUICK)
    with sit(x, study) as sitting:
        sitting.play(until=lambda: sitting.count(Clicked) == 1)
        with subprocess.Popen(["xmessage", "-center", "An update is ready"], env=x.env) as other:
            time.sleep(1)
            other.terminate()
        sitting.play(until=lambda: sitting.count(Clicked) == 5)
        ours = x.xdotool("search", "--name", "PsychoPy").split()[0]
        x.xdotool("windowunmap", "--sync", ours, "sleep", 0.5, "windowmap", "--sync", ours, "sleep", 0.2)
        sitting.play()
    flags = read_tables(study).trials["flags"]
    assert list(flags.str.contains("window_covered")) == [True, False, True]
    changes = [each.covered for each in sitting.entries if isinstance(each, entries.WindowCovered)]
    assert changes == [True, False] * 2
    assert "covered or minimised" in sitting.stderr


def test_a_troubled_session_on_real_scenes_shows_it_all_and_loses_nothing(x, make_study, shared, tmp_path):
    scenes = tmp_path / "interiors"
    scenes.mkdir()
    listed = json.loads((shared / "interiors" / "trials_properties.json").read_text(encoding="utf-8"))
    (scenes / "trials_properties.json").write_text(json.dumps(listed[:5]), encoding="utf-8")
    for name in ("images", "templates"):
        (scenes / name).symlink_to(shared / "interiors" / name)
    search = {"scenes": str(scenes), "cue_s": 0.1, "budgets": {4: 1}, "time_limit_s": 600}
    study = make_study(rig=RIG, **QUICK | {"blocks": [{"task": "search"}], "search": search})
    host = {
        "validations": [GOOD, validation(2.4, 4.1, "POOR"), validation(0.5, 0.8), validation(0.3, 0.6)],
        "drift_checks": [0, "escape", 0, "escape", "escape"],
        "drifts_deg": [(0.2, 0.2), (1.8, 1.8), (0.4, 0.4)],
        "breaks": {3: (300, "silent")},
    }
    with sit(x, study, **host) as first:
        first.play()
    with sit(x, study, "--resume", launch=2) as second:
        second.play()
    assert (first.process.returncode, second.process.returncode) == (2, 0)
    assert re.search(r"(?s)error is over 1°.*link to the tracker was lost.*--resume", first.stderr)

    (rows,) = [SessionLog(session).rows()["trials"] for session in Runs(study)]
    assert [row["calibration"] for row in rows] == [1, 2, 4, 5, 5]
    export(study, tmp_path / "csv")
    succeeds("export", study, "--format", "bids", "--out", tmp_path / "bids")
    beh = tmp_path / "bids" / "sub-p01" / "beh"
    in_bids = pd.concat(pd.read_csv(path, sep="\t") for path in sorted(beh.glob("*_beh.tsv")))
    for trials in (pd.read_csv(tmp_path / "csv" / "trials.csv"), in_bids):
        assert list(trials.status) == ["complete", "complete", "interrupted", "complete", "complete"]
        assert list(trials.segment) == [1, 1, 1, 2, 2]
        assert list(trials.validation_error_deg) == [0.45, 2.4, 0.3, 0.45, 0.45]
        assert list(trials.drift_error_deg) == [0.2, 1.8, 0.4, 0.21, 0.21]
        for flag, trial in (("poor_validation", 2), ("poor_drift_check", 2), ("link_lost", 3)):
            assert list(trials.trial[trials["flags"].str.contains(flag)]) == [trial]
        assert trials.radius_px.notna().sum() == 4
    assert first.count(TrialEnded) + second.count(TrialEnded) == 5
    assert len(pd.read_csv(tmp_path / "csv" / "fixations.csv")) == first.count(Fixated) + second.count(
        Fixated
    )
    seen = sum(table.x_px.notna().sum() for table in read_samples(study / "data" / "p01"))
    physio = [pd.read_csv(path, sep="\t", header=None) for path in beh.glob("*_physio.tsv.gz")]
    assert sum(table[1].notna().sum() for table in physio) == seen > 1000
    assert {json.loads(path.read_bytes())["SamplingFrequency"] for path in beh.glob("*_physio.json")} == {500}
    assert len(list((tmp_path / "bids" / "sourcedata").rglob("*.edf"))) == 2

    succeeds("report", study, "--out", tmp_path / "report.html")
    page = " ".join(re.sub(r"<[^>]*>", " ", (tmp_path / "report.html").read_text(encoding="utf-8")).split())
    assert re.search(r"p01 eyelink 1 5 2 \S+ 0\.81 / 2\.40 0\.56 / 1\.80", page)
    assert re.search(
        r"p01 2 complete \S+ 2\.40 1\.80 (doubled press; )?poor validation; poor drift check", page
    )
    assert re.search(r"p01 3 interrupted \S+ 0\.30 0\.40 link lost", page)


@pytest.mark.parametrize("hints", [False, True])
def test_the_wheel_and_backspace_work_with_hints(x, make_study, hints):
    search = {"generated_scenes": 1, "cue_s": 0.1, "budgets": {2: 1}, "time_limit_s": 600}
    settings = QUICK | {"blocks": [{"task": "search"}], "search": search}
    study = make_study(look={"hints": hints}, rig=RIG, **settings)
    with sit(x, study) as sitting:
        volunteer = sitting.volunteer
        sitting.play(until=lambda: volunteer.screen.phase == "location")
        assert bool(volunteer.screen.hint) == hints
        x.xdotool("mousemove", 300, 300, "click", 1)
        sitting.wait(lambda: volunteer.screen.phase == "radius")
        x.xdotool("key", "BackSpace")
        if hints:
            sitting.wait(lambda: volunteer.screen.phase == "location")
            x.xdotool("mousemove", 700, 300, "click", 1)
            sitting.wait(lambda: volunteer.screen.phase == "radius")
        x.xdotool("click", "--repeat", 5, 4, "sleep", 0.3)
        x.xdotool("key", "space")
        sitting.wait(lambda: False)
    trial = read_tables(study).trials.iloc[0]
    assert (trial.location_clicks, trial.response_x_px > 500) == (2 if hints else 1, hints)
    assert (trial.radius_px > load_study(study).protocol.search.radius.start_px) == hints
