"""The pylink code against the strict fake link, in virtual time."""

import inspect
import re
import sys
from types import ModuleType

import fake_link
import numpy as np
import pandas as pd
import pytest
from accounts import assert_tables_hold_what_was_done
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from recordings import read_asc, read_edf, scanpath

from gazeforage.experiment import read_tables
from gazeforage.experiment.lab.trackers.eyelink.link import import_pylink, new_edf_name
from gazeforage.experiment.lab.trackers.eyelink.tracker import read_calibration
from gazeforage.experiment.records.journal.entries import DriftChecked, EdfOpened, RecordingStarted
from gazeforage.experiment.records.journal.samples import read_samples
from gazeforage.experiment.records.sessions.folders import Runs
from gazeforage.protocols.play.events import Blink, Fixation, Saccade
from gazeforage.stimuli.errors import GazeforageError

SEARCHES = [{"task": "search"}]
ONE_ARRAY = [{"task": "foraging", "condition": "UnValEqPre", "trials": 1}]


def entries(lab, kind, participant="p01"):
    segments = Runs(lab.folder).session(participant).segments
    return [entry for segment in segments for entry in segment.entries() if isinstance(entry, kind)]


def test_a_session_holds_what_was_done(make_lab, tmp_path):
    lab = make_lab()
    lab.run()
    _, trials = assert_tables_hold_what_was_done(
        lab.folder, lab.volunteer, lab.itinerary, tmp_path, eyes_in_arrays=True
    )
    assert trials["flags"].isna().all()
    assert set(trials.dropped_frames) == set(trials.track_loss) == {0}
    assert trials.blank_lag_s.dropna().between(0.2 - 1 / 240, 0.2 + 1 / 60).all()
    assert len(entries(lab, DriftChecked)) == len(entries(lab, RecordingStarted)) == 6
    assert lab.host.calls[-4:] == ["setOfflineMode", "closeDataFile", "receiveDataFile", "close"]
    assert "screen_pixel_coords = 0 0 1919 1079" in entries(lab, EdfOpened)[0].commands
    for samples in read_samples(lab.folder / "data" / "p01"):
        onset_s = trials.onset_s[samples.trial[0] - 1]
        assert set(np.diff(samples.tracker_ms).round()) <= {0, 1, 2, 3}, "none is missing"
        arrival = samples[samples.t_s >= onset_s + 0.302].iloc[0]  # the first landing is at 300 ms
        assert (arrival.x_px, arrival.y_px) == lab.itinerary.places(int(samples.trial[0]))[1]


# The counts are the recordings' own: fixations, saccades that wrap no blink, blinks, and samples.
@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "eye", "expected"),
    [
        ("monoRemote500.asc", "right", (300, 293, 3, 41582)),
        ("mono2000.asc", "left", (13, 9, 0, 8976)),
        ("bino1000.asc", "left", (12, 8, 0, 3467)),
        ("bino1000.asc", "right", (12, 8, 0, 3467)),
        ("test_2_raw.edf", "right", (121, 101, 19, 124740)),
        ("eyelink_binocular_example.asc", "left", (2, 0, 1, 368)),
        ("eyelink_binocular_example.asc", "right", (2, 0, 1, 368)),
        ("eyelink_monocular_no_dummy_example.asc", "right", (2, 1, 2, 297)),
    ],
)
def test_a_real_recording_reaches_the_task_whole(
    make_lab, monkeypatch, shared, tmp_path, name, eye, expected
):
    if "no_dummy" in name:  # an excerpt: 4.6 s of its samples were cut out, which is how a dead link looks
        monkeypatch.setattr("gazeforage.experiment.lab.trackers.eyelink.tracker._SILENCE_S", 5.0)
    stretches = (read_edf if name.endswith("edf") else read_asc)(shared / "eyelink" / name)
    length_s = max(max(s.samples[-1][0], s.events[-1][3]) for s in stretches) / 1000 + 0.1
    Image.new("RGB", (1024, 768)).save(tmp_path / "scene.png")  # its target is where nobody looked
    rows = [f"{n}.png,1020,0,2,2,500,400" for n in range(len(stretches))]
    for n in range(len(stretches)):
        (tmp_path / f"{n}.png").write_bytes((tmp_path / "scene.png").read_bytes())
    columns = "image,target_left_px,target_top_px,target_width_px,target_height_px,start_x_px,start_y_px"
    (tmp_path / "scenes.csv").write_text("\n".join([columns, *rows]), encoding="utf-8")
    search = {"scenes": str(tmp_path / "scenes.csv"), "time_limit_s": length_s, "target_margin_px": 0}
    host = {"gaze": lambda n: stretches[n - 1], "eyes": stretches[0].eyes, "rate_hz": stretches[0].rate_hz}
    lab = make_lab(blocks=SEARCHES, search=search | {"budgets": {1000: 1}}, host=host, eyelink={"eye": eye})
    lab.run()
    saccades, trials = entries(lab, Saccade), read_tables(lab.folder).trials
    followed = entries(lab, RecordingStarted)[0].eye
    assert followed == (eye if len(stretches[0].eyes) == 2 else ("left", "right")[stretches[0].eyes[0]])
    n_samples = 0
    for table, stretch in zip(read_samples(lab.folder / "data" / "p01"), stretches, strict=True):
        times_ms = 1000 * (table.t_s - trials.onset_s[table.trial[0] - 1])
        replayed = times_ms.between(stretch.samples[0][0] - 0.99, stretch.samples[-1][0] + 0.99)
        n_samples += (replayed & (table.eye == followed)).sum()
    assert (len(entries(lab, Fixation)), trials.n_saccades.sum(), len(entries(lab, Blink))) == expected[:3]
    assert 0 <= n_samples - expected[3] <= 4 * len(stretches)  # the resting eye's last and first may join
    assert sum(not saccade.blink for saccade in saccades) == expected[1]
    assert all(0.019 <= saccade.lag_s <= 0.021 + 1 / 60 for saccade in saccades)


def test_blinks_and_saccades_from_before_the_scene_spend_no_budget(make_lab):
    def gaze(trial):
        left, top = lab.itinerary.origin(trial)
        stretch = scanpath((left + 9, top + 9), [(left - 10 * n, top) for n in range(1, 6)], blinks=(0, 2))
        stretch.events.insert(0, ("ESACC", 1, -30, 5, (left + 9, top + 9)))
        return stretch

    lab = make_lab(blocks=SEARCHES, search={"generated_scenes": 1, "budgets": {2: 1}}, host={"gaze": gaze})
    lab.run()
    tables = read_tables(lab.folder)
    assert tables.trials.loc[0, ["end_reason", "n_saccades"]].tolist() == ["budget", 2]
    assert list(tables.fixations.x_px) == [9, -10, -20, -30, -40]


def test_the_dominant_eye_drives_a_binocular_recording(make_lab):
    fields = {"dominant_eye": {"choices": ["left", "right"]}}
    lab = make_lab(blocks=ONE_ARRAY, participant_fields=fields, host={"eyes": (0, 1)})
    lab.host.gaze = lambda trial: lab.itinerary.gaze(trial, eyes=(0, 1))
    lab.run(fields={"dominant_eye": "Left"})
    assert [entry.eye for entry in entries(lab, RecordingStarted)] == ["left"]
    assert len(entries(lab, Saccade)) == 2
    assert set(next(read_samples(lab.folder / "data" / "p01")).eye) == {"left", "right"}


@pytest.mark.slow
def test_data_viewer_gets_pictures_and_areas_that_agree_with_the_tables(make_lab):
    lab = make_lab(eyelink={"viewer_images": True})
    lab.run("José")
    folder, tables = lab.folder / "data" / "José", read_tables(lab.folder, layouts=True)
    texts = [re.sub(r"^\d+ ", "", text) for text in lab.host.texts]
    assert [text for text in texts if text.startswith("TRIAL")] == [
        text for n in range(1, 7) for text in (f"TRIALID {n}", "TRIAL_RESULT 0")
    ]
    loads = [text.split()[3:] for text in texts if text.startswith("!V IMGLOAD")]
    assert len(loads) == len(tables.layouts.groupby(["trial", "layout"])) + 4
    assert loads[0][1:] == ["448", "56"]
    assert {Image.open(folder / path).size for path, *_ in loads} == {(1024, 1024), (1024, 768)}
    last = tables.trials.iloc[-1]
    left, top = 448 + int(last.target_x_px) - 36, 156 + int(last.target_y_px) - 36
    assert f"!V IAREA RECTANGLE 1 {left} {top} {left + 72} {top + 72} target" in texts
    assert f"!V TRIAL_VAR score {tables.trials.score[0]}" in texts

    assert "!V IAREA FILE viewer/trial-001.ias" in texts
    names = ["start", "end", "shape", "id", "left", "top", "right", "bottom", "label"]
    areas = pd.read_csv(folder / "viewer" / "trial-001.ias", sep=" ", names=names)
    assert len(areas) == (tables.layouts.trial == 1).sum()
    for click in tables.clicks[tables.clicks.trial == 1].itertuples():
        x, y, ms = click.x_px + 448, click.y_px + 56, round(1000 * click.time_s)
        under = areas[(areas.left <= x) & (x < areas.right) & (areas.top <= y) & (y < areas.bottom)]
        under = under[(-under.start <= ms) & (ms <= -under.end)]
        assert [label.rpartition("_")[2] for label in under.label] == [click.item] * (
            click.outcome != "blank"
        )
        assert list(-under.end) in ([], [ms]), "the area goes when its item is collected"


@pytest.mark.slow
def test_a_drift_check_is_repeated_after_escape_and_can_be_made_rare(make_lab):
    lab = make_lab(host={"drift_checks": [27, 27]}, eyelink={"drift_check_every": 4})
    lab.run()
    assert [check.trial for check in entries(lab, DriftChecked)] == [1, 5]
    assert lab.host.calls.count("doDriftCorrect") == 4


@pytest.mark.slow
@given(st.text(min_size=1, max_size=64))
def test_edf_names_are_legal_and_differ(participant):
    names = {new_edf_name(participant) for _ in range(3)}
    assert len(names) > 1
    assert all(re.fullmatch(r"[A-Z0-9]{8}", name) for name in names)


@pytest.mark.slow
def test_validations_are_read_as_real_trackers_word_them(shared):
    lines = (shared / "eyelink" / "bino1000.asc").read_text(encoding="ascii").splitlines()
    both = " ".join(line.split("!CAL")[1] for line in lines if "!CAL VALIDATION" in line)
    assert [read_calibration(0, both, eye).error_deg for eye in ("left", "right")] == [0.35, 0.30]
    assert read_calibration(0, both, "right").max_error_deg == 0.91
    assert read_calibration(0, "calibration_result: 0", "left").error_deg is None


@pytest.mark.slow
def test_an_old_missing_or_unrelated_pylink_is_named(make_lab, monkeypatch):
    lab = make_lab(blocks=ONE_ARRAY)
    monkeypatch.delattr(import_pylink(), "REPLACE_FILE")  # as in 2.1.762
    with pytest.raises(GazeforageError, match=r"too old.*--upgrade sr-research-pylink"):
        lab.run()
    assert not lab.host.calls
    monkeypatch.setitem(sys.modules, "pylink", ModuleType("pylink"))
    with pytest.raises(GazeforageError, match=r"unrelated package.*sr-research-pylink"):
        lab.run()
    monkeypatch.setitem(sys.modules, "pylink", None)
    with pytest.raises(GazeforageError, match=re.escape("gazeforage[eyelink]")):
        lab.run()
    assert lab.run(tracker="mouse").trials_done == 1


def test_no_tracker_is_contacted_without_an_address(make_lab):
    lab = make_lab(eyelink={"address": None})
    with pytest.raises(GazeforageError, match=r"gives no eyelink\.address"):
        lab.run()
    assert not lab.host.calls


def parameters(method):
    """Return a pylink method's parameters. Those written in C state them in their docstring's first line."""
    if inspect.isfunction(method):
        return list(inspect.signature(method).parameters)[1:]
    listed = re.match(r"\s*\w+\((.*?)\)", method.__doc__)[1]
    return [each.partition("=")[0].strip() for each in listed.split(",") if each.strip()]


def test_the_fake_has_the_real_pylinks_methods():
    pylink = import_pylink()
    methods = {name: each for name, each in vars(fake_link.FakeLink).items() if not name.startswith("_")}
    for name, method in methods.items():
        ours, theirs = parameters(method), parameters(getattr(pylink.EyeLink, name))
        assert ours == theirs or (name == "openDataFile" and len(theirs) == 1), name
    for fake, real in ((fake_link.FakeSample, pylink.Sample), (fake_link.FakeEvent, pylink.EndSaccadeEvent)):
        assert {name for name in vars(fake) if name.startswith(("get", "is"))} <= set(dir(real))
    names = {"SBLINK": "STARTBLINK", "EBLINK": "ENDBLINK", "SSACC": "STARTSACC", "ESACC": "ENDSACC"}
    names |= {"SFIX": "STARTFIX", "EFIX": "ENDFIX"}
    assert {short: getattr(pylink, long) for short, long in names.items()} == fake_link.KINDS
    assert (pylink.LOSTDATAEVENT, pylink.SAMPLE_TYPE, pylink.MISSING_DATA) == (63, 200, -32768)


@pytest.mark.parametrize(
    ("misuse", "error"),
    [
        pytest.param(lambda link: link.openDataFile("TOO_LONG_.EDF"), RuntimeError, id="illegal-name"),
        pytest.param(lambda link: link.openDataFile("A.EDF"), fake_link.Misuse, id="reused-name"),
        pytest.param(lambda link: link.sendMessage("x" * 121), fake_link.Misuse, id="long-message"),
        pytest.param(lambda link: link.sendMessage("é"), fake_link.Misuse, id="not-ascii"),
        pytest.param(lambda link: link.startRecording(1, 1, 1, 1), fake_link.Misuse, id="uncalibrated"),
        pytest.param(lambda link: link.doDriftCorrect(1.0, 1, 1, 1), TypeError, id="float-place"),
        pytest.param(lambda link: link.receiveDataFile("A.EDF", "a", 6), fake_link.Misuse, id="file-open"),
        pytest.param(lambda link: link.close() or link.sendMessage("x"), fake_link.Misuse, id="closed"),
    ],
)
def test_the_fake_is_strict(tmp_path, misuse, error):
    link = fake_link.FakeLink(fake_link.Host(tmp_path), fake_link.ADDRESS)
    link.setOfflineMode()
    link.openDataFile("A.EDF")
    with pytest.raises(error):
        misuse(link)
