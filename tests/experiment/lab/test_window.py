"""The real PsychoPy window, on a virtual X display, with real mouse and key events."""

import json
import subprocess
import sys

import numpy as np
import pytest
from accounts import assert_tables_hold_what_was_done
from fake_link import Host
from forks import finished, forked
from PIL import Image
from virtual_lab import EYELINK
from volunteer import Itinerary, Volunteer
from xserver import (
    DISPLAY_PX,
    SUPPORT,
    FreshSitting,
    Sitting,
    shows_a_calibration_target,
)

from gazeforage.experiment import load_study, read_tables
from gazeforage.experiment.records.journal.entries import Calibrated, EdfOpened, Note, Operated
from gazeforage.experiment.records.sessions.folders import Runs
from gazeforage.experiment.records.sessions.rerun import verify
from gazeforage.protocols.play.events import Saccade
from gazeforage.protocols.play.outcomes import TrialEnded
from gazeforage.protocols.tasks.foraging.records import Clicked
from gazeforage.stimuli.render import Renderer

pytestmark = pytest.mark.slow
RIG = {"size_px": DISPLAY_PX, "vsync": False, "refresh_hz": 30, **EYELINK}
FORAGING = {"cell_px": 48, "max_clicks": 8, "shuffle_period_s": 1.0, "time_limit_s": 600, "summary_s": 0.1}
SEARCH = {"cue_s": 0.1, "budgets": {2: 1, 4: 1}, "time_limit_s": 600}
QUICK = {"foraging": FORAGING, "search": SEARCH, "start_dot": {"timeout_s": 600}, "goodbye_s": 0.1}
HINT_BAND_PX = 30
ONE_ARRAY = [{"task": "foraging", "condition": "UnValEqPre", "trials": 1}]


def host_account(study):
    return json.loads((study / "host.json").read_text(encoding="utf-8"))


def test_both_tasks_with_the_mouse_as_gaze(x, make_study, tmp_path):
    study = make_study(rig=RIG, **QUICK)
    itinerary, runs = Itinerary(load_study(study)), study / "pilots" / "rehearsal"
    volunteer, arguments = Volunteer(itinerary), (study, "--participant", "r1", "--tracker", "mouse")
    with Sitting(x, runs / "r1" / "journal-001.jsonl", volunteer, *arguments) as sitting:
        sitting.play()
    assert sitting.process.returncode == 0
    person, _ = assert_tables_hold_what_was_done(runs, volunteer, itinerary, tmp_path, eyes_in_arrays=False)
    assert (person.kind, person.tracker, person.display_scale) == ("human", "mouse", 1)
    assert sitting.stdout.splitlines()[-1] == f"Total score: {person.total_score}"
    assert not (study / "data").exists()
    assert not host_account(study)["calls"]


def test_both_tasks_through_pylink(x, make_study, tmp_path):
    """psychtoolbox is absent, so PsychoPy has only the keyboard backend on which the vendor's code dies."""
    study = make_study(rig=RIG, **QUICK)
    itinerary, volunteer = Itinerary(load_study(study)), Volunteer(pace=6)
    journal, host = study / "data" / "p01" / "journal-001.jsonl", '{"setup_s": 600}'
    with FreshSitting(x, journal, volunteer, study, "--participant", "p01", host=host) as sitting:
        sitting.wait(lambda: sitting.count(EdfOpened))
        sitting.wait(lambda: shows_a_calibration_target(x.screenshot()))
        x.xdotool("key", "Return", "key", "Up", "key", "c", "key", "Escape")
        sitting.wait(lambda: sitting.count(Calibrated))
        sitting.play(until=lambda: volunteer.screen.phase == "location")
        outline = Renderer(load_study(study).gallery).render(volunteer.screen, DISPLAY_PX)
        differing = (np.asarray(x.screenshot()) != np.asarray(outline)).any(axis=2).sum()
        sitting.play()
    assert sitting.process.returncode == 0
    assert 20 < differing < 60, "the display holds the scene's outline and the pointer's dot, and no more"
    person, trials = assert_tables_hold_what_was_done(
        study, volunteer, itinerary, tmp_path, eyes_in_arrays=True
    )
    assert (person.kind, person.tracker, person.slot) == ("human", "eyelink", 1)
    assert set(trials.validation_error_deg) == {0.45}
    assert trials["flags"].str.contains("no_vsync").all()
    (edf,) = journal.parent.glob("*.edf")
    assert edf.read_bytes() == Host(study / "host").file(f"{edf.stem}.EDF")
    assert host_account(study)["keys"] == [13, 0x4800, ord("c"), 27]  # the second is pylink.CURS_UP
    assert "torch" not in host_account(study)["modules"]
    assert sitting.stdout.startswith("p01: 6 of 6 trials")


def test_a_rehearsal_is_shrunk_to_a_laptop_and_obeys_the_operator(x, make_study):
    study = make_study(**QUICK | {"foraging": FORAGING | {"cell_px": 64, "max_clicks": 20}})
    volunteer, runs = Volunteer(Itinerary(load_study(study))), study / "pilots" / "rehearsal"
    arguments = (study, "--participant", "r1", "--tracker", "mouse")
    with Sitting(x, runs / "r1" / "journal-001.jsonl", volunteer, *arguments) as sitting:
        sitting.play(until=lambda: sitting.count(Clicked) == 1)
        x.xdotool("key", "Escape", "key", "x", "key", "q", "key", "y", "key", "ctrl+n")
        x.xdotool("type", "two words")
        x.xdotool("key", "Return")
        sitting.wait(lambda: sitting.count(Note))
        sitting.play(until=lambda: sitting.count(Clicked) == 4)
        assert not sitting.count(Operated)
        x.xdotool("key", "ctrl+q", "key", "y")
        sitting.process.wait(60)
    assert sitting.process.returncode == 0
    tables = read_tables(runs)
    assert tables.participants.display_scale[0] == pytest.approx(840 / 1080, abs=0.005)
    assert tables.participants.notes[0] == "Trial 1: two words"
    assert tables.trials[["status", "end_reason"]].values.tolist() == [["interrupted", "stopped"]]
    done = np.array([click[:2] for click in volunteer.arrays[0]["clicks"]])
    assert abs(tables.clicks[["x_px", "y_px"]].to_numpy() - done).max() < 0.7  # half a real pixel


def test_a_window_killed_in_mid_trial_is_resumed(x, make_study):
    blocks = [{"task": "foraging", "condition": "UnValEqPre", "trials": 3}]
    study = make_study(rig=RIG, blocks=blocks, **QUICK | {"foraging": FORAGING | {"max_clicks": 2}})
    folder, arguments = study / "data" / "p01", (study, "--participant", "p01")
    with Sitting(x, folder / "journal-001.jsonl", Volunteer(), *arguments) as killed:
        killed.play(until=lambda: killed.count(Clicked) == 3)
    with Sitting(x, folder / "journal-002.jsonl", Volunteer(), *arguments, "--resume") as resumed:
        resumed.play()
    assert (killed.process.returncode, resumed.process.returncode) == (-9, 0)
    trials = read_tables(study).trials
    assert list(trials.status) == ["complete", "interrupted", "complete"]
    assert list(trials.n_clicks) == [2, 1, 2]
    assert resumed.stdout.splitlines()[-1] == f"Total score: {trials.score[0] + trials.score[2]}"
    assert len(list(folder.glob("*.edf"))) == 2


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can be without a display")
def test_without_a_display_check_goes_on_and_run_says_why_not(make_study):
    study = make_study(blocks=ONE_ARRAY)
    check, run = (
        finished(forked(SUPPORT / "lab_process.py", "{}", *words))
        for words in (("check", study), ("run", study, "--participant", "r1", "--tracker", "mouse"))
    )
    assert (check.returncode, run.returncode) == (0, 2)
    assert "No window can be opened" in check.stdout
    assert "No window can be opened" in run.stderr
    assert not (study / "pilots").exists()


def test_an_agent_that_needs_torch_is_watched_with_its_gaze_drawn(x, make_study):
    search = SEARCH | {"generated_scenes": 1, "budgets": {4: 1}, "linger_s": 1.0}
    study = make_study(rig=RIG, blocks=[{"task": "search"}], **QUICK | {"search": search})
    runs, arguments = study / "pilots" / "watched-nnelm", (study, "--participant", "a1", "--agent", "nnelm")
    marked = False
    with FreshSitting(x, runs / "a1" / "journal-001.jsonl", Volunteer(), *arguments) as sitting:
        sitting.wait(lambda: sitting.count(Saccade))
        while sitting.process.poll() is None and not marked and not sitting.count(TrialEnded):
            marked = (np.asarray(x.screenshot()) == (255, 40, 160)).all(axis=2).sum() > 200
            sitting.follow()
        sitting.wait(lambda: False)
    assert sitting.process.returncode == 0
    assert marked
    tables = read_tables(runs)
    assert tables.participants.loc[0, ["kind", "tracker", "status"]].tolist() == [
        "nnelm",
        "agent",
        "complete",
    ]
    assert tables.trials.radius_px.notna().all()
    assert verify(Runs(runs).session("a1")) > 10


def test_a_person_is_refused_a_display_that_is_not_the_rigs(x, make_study):
    study = make_study(blocks=ONE_ARRAY, rig=EYELINK | {"refresh_hz": 20})
    with Sitting(x, study / "none", Volunteer(), study, "--participant", "p01") as sitting:
        sitting.wait(lambda: False)
    assert sitting.process.returncode == 2
    assert "The display is 1060 × 840 px, but rig.yaml says 1920 × 1080 px" in sitting.stderr
    assert "refresh" in sitting.stderr
    assert "Traceback" not in sitting.stderr
    assert not (study / "data").exists()


@pytest.fixture(scope="module")
def probed(x_of_size, make_study, tmp_path_factory):
    look = {"background": (120, 130, 140), "ink": (10, 20, 30)}
    study = make_study(rig=RIG, look=look, language="es", **QUICK | {"foraging": FORAGING | {"cell_px": 47}})
    out = tmp_path_factory.mktemp("probed")
    probe = finished(forked(SUPPORT / "window_probe.py", study, out, env=x_of_size(DISPLAY_PX).env))
    assert probe.returncode == 0, probe.stderr
    return out


def test_the_window_shows_the_renderers_pixels(probed):
    names = [path.name.partition(".")[0] for path in probed.glob("*.window.png")]
    assert len(names) == 20  # every phase, six extra cases, and two after a calibration
    for name in names:
        ours, theirs = (
            np.asarray(Image.open(probed / f"{name}.{by}.png"), int) for by in ("window", "renderer")
        )
        assert abs(ours - theirs).max() <= 2, name  # only smoothed edges may round otherwise
        if name in ("blank", "cue", "scene", "location"):  # which these have only in their line of help
            rows = slice(-HINT_BAND_PX if name in ("cue", "location") else None)
            assert (ours[rows] == theirs[rows]).all(), name


def test_calibration_graphics_cannot_kill_the_process_or_hide_the_arrow(probed):
    found = json.loads((probed / "found.json").read_text(encoding="utf-8"))
    assert "ZeroDivisionError" in found["failing_callback"]
    assert found["arrow_after_calibration"]


def test_the_real_pylink_takes_our_calls_and_graphics(x, make_study):
    """Its dummy link makes no connection or data, but checks names and types, and calls back from C."""
    command = [sys.executable, SUPPORT / "dummy_probe.py", make_study(blocks=ONE_ARRAY, rig=RIG)]
    probe = subprocess.run(command, env=x.env, capture_output=True, text=True, timeout=90)
    assert probe.returncode == 0, probe.stderr
    assert "left the set-up by Escape" in probe.stdout
    assert "graphics failed with ZeroDivisionError" in probe.stdout
    assert "transfer ended with code 0" in probe.stdout
