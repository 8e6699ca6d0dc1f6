"""EEG triggers, on a pseudo-terminal and on a stand-in for PsychoPy's parallel port."""

import os
import re
import select
import sys
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import pytest
from all_rounder import AllRounder
from amplifier import events_found
from commands import refusal, succeeds

from gazeforage import protocols
from gazeforage.experiment import load_study, read_tables
from gazeforage.experiment.lab.session import preflight
from gazeforage.experiment.records.journal.entries import Triggered
from gazeforage.experiment.records.sessions.folders import Runs
from gazeforage.experiment.study.screens import OUR_SCREENS
from gazeforage.stimuli import GazeforageError

BLOCKS = [{"task": "foraging", "condition": "UnValEqPre", "trials": 1}, {"task": "search", "trials": 1}]
DESIGN = {
    "blocks": BLOCKS,
    "foraging": {"learn": "show", "max_clicks": 2, "shuffle_period_s": 0.4},
    "search": {
        "budgets": None,
        "stop_on_target": False,
        "answer_keys": {"f": "present", "j": "absent"},
        "reports": [],
    },
}


@pytest.fixture
def amplifier():
    """The far end of a serial cable."""
    if sys.platform != "linux":
        pytest.skip("it needs a pseudo-terminal")
    far, near = os.openpty()
    os.set_blocking(far, False)

    def read():
        """A pseudo-terminal passes bytes on a moment after they were written."""
        levels = b""
        while select.select([far], [], [], 0.3)[0]:
            levels += os.read(far, 1000)
        return list(levels)

    ends = SimpleNamespace(port=os.ttyname(near), read=read, unplug=lambda: os.dup2(near, far))
    yield ends
    os.close(far)
    os.close(near)


def triggered(lab):
    (segment,) = Runs(lab.folder).session("p01").segments
    return [entry for entry in segment.entries() if isinstance(entry, Triggered)]


def test_each_code_goes_out_on_its_flip_to_the_port_and_the_edf(make_lab, amplifier):
    lab = make_lab(rig={"triggers": {"serial": amplifier.port, "screens": {"cue": 20}}}, **DESIGN)
    lab.run(volunteer=AllRounder(pace=3))
    sent = triggered(lab)
    levels = amplifier.read()
    codes = levels[1:-1:2]
    assert levels == [0, *(level for code in codes for level in (code, 0)), 0]
    assert codes == [each.code for each in sent]
    assert codes == [int(text.split()[1]) for text in lab.host.texts if text.startswith("TRIGGER")]
    tables = read_tables(lab.folder, layouts=True)
    trials, onset_s = tables.trials, tables.trials.onset_s[0]

    def times(code):
        return pytest.approx([each.t_s - each.delay_s for each in sent if each.code == code], abs=1e-5)

    assert {each.delay_s for each in sent if each.code == 1} == {0}
    assert max(each.delay_s for each in sent) < 0.04
    assert tables.triggers[["time_s", "code"]].values.tolist() == [[each.t_s, each.code] for each in sent]
    assert list(tables.triggers.query("kind == 'offset'").trial) == [1, 2]
    assert list(trials.onset_s) == times(1)
    assert list(onset_s + tables.layouts.onset_s.unique()[1:]) == times(2)
    assert list(trials.onset_s + trials.duration_s) == times(3)
    assert list(onset_s + tables.clicks.time_s) == times(5)
    assert codes[codes.index(20) :][:6] == [20, 4, 4, 1, 6, 3]  # cue, blank, dot, scene, key, offset
    assert 2 in codes


def test_a_parallel_port_is_pulsed(make_lab, monkeypatch):
    levels = []

    class Port:
        def __init__(self, address):
            assert address == 0x378

        def setData(self, code):
            levels.append((lab.time.now_s, code))

    monkeypatch.setitem(sys.modules, "psychopy", SimpleNamespace(parallel=SimpleNamespace(ParallelPort=Port)))
    lab = make_lab(
        rig={"tracker": "none", "triggers": {"parallel": 0x378, "codes": {"screen": None}}}, **DESIGN
    )
    lab.run(volunteer=AllRounder(pace=3))
    assert [code for _, code in levels if code] == [each.code for each in triggered(lab)]
    assert {code for _, code in levels} == {0, 1, 2, 3, 5, 6}
    pulses_s = [end_s - start_s for (start_s, code), (end_s, after) in pairwise(levels) if code and not after]
    assert len(pulses_s) >= 6
    assert 0.005 - 1e-6 <= min(pulses_s) <= max(pulses_s) < 0.02


def record_levels(lab, monkeypatch):
    levels = []
    port = SimpleNamespace(send=lambda level: levels.append((lab.time.now_s, level)), close=lambda: None)
    monkeypatch.setattr(preflight, "open_port", lambda _: port)
    return levels


@pytest.mark.slow
@pytest.mark.parametrize("pulse_s", [None, 0.02])
def test_mne_finds_every_code_when_the_journal_says_it_went_out(make_lab, monkeypatch, pulse_s):
    foraging = DESIGN["foraging"] | {"max_clicks": 12}
    lab = make_lab(
        rig={"triggers": {"serial": "COM3", "pulse_s": pulse_s}}, **DESIGN | {"foraging": foraging}
    )
    levels = record_levels(lab, monkeypatch)
    lab.run(volunteer=AllRounder(pace=3))
    sent = triggered(lab)
    times_s, codes = events_found(levels, rate_hz=250)
    assert codes == [each.code for each in sent]
    assert codes.count(5) == 12
    lead_s = levels[0][0] - sent[0].t_s
    assert times_s == pytest.approx([each.t_s + lead_s for each in sent], abs=1 / 250 + 1e-5)
    assert min(end_s - start_s for (start_s, _), (end_s, _) in pairwise(levels)) >= (pulse_s or 0.005) - 1e-5


@pytest.mark.slow
def test_an_onset_waits_for_no_other_code_and_none_is_lost(make_lab, monkeypatch):
    search = DESIGN["search"] | {"cue_s": 0.05, "cue_gap_s": 0.05}
    design = DESIGN | {"blocks": [{"task": "search", "trials": 2}], "search": search}
    lab = make_lab(
        rig={"triggers": {"serial": "COM3", "pulse_s": 0.1}}, start_dot={"dwell_s": 0.12}, **design
    )
    levels = record_levels(lab, monkeypatch)
    lab.run(volunteer=AllRounder(pace=3))
    sent = triggered(lab)
    assert events_found(levels, rate_hz=500)[1] == [each.code for each in sent]
    assert [each.t_s for each in sent if each.code == 1] == list(read_tables(lab.folder).trials.onset_s)
    overtaken = [
        after for onset, after in pairwise(sent) if onset.code == 1 and after.t_s - after.delay_s < onset.t_s
    ]
    assert len(overtaken) == 2
    assert not read_tables(lab.folder).trials.dropped_frames.any()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("typed", "result"),
    [
        *(("0x378", 0x378), ("0xD050", 0xD050), ("'0x0378'", 0x378), ("888", 0x378), ("53328", 0xD050)),
        *(("0378", "0x0378"), ("378", "0x378"), ("D050", "0xD050"), ("3000", "0x3000"), ("4E00", "0x4E00")),
        *(("D050-D057", "0xD050"), ("LPT1", "0x378")),
    ],
)
def test_an_address_as_windows_shows_it_is_never_taken_for_another(make_study, typed, result):
    study = make_study()
    (study / "rig.yaml").write_text(f"version: 1\ntriggers: {{parallel: {typed}}}\n", encoding="utf-8")
    if isinstance(result, int):
        assert int(load_study(study).rig.triggers.parallel, 16) == result
    else:
        assert f"0x in front, as in {result};" in refusal("check", study)


def test_a_code_for_a_screen_that_does_not_exist_is_refused(make_lab):
    lab = make_lab(rig={"triggers": {"serial": "COM3", "screens": {"fixation": 9, "Mask": 21, "mask": 22}}})
    for command in (["check"], ["run", "--participant", "p01"]):
        said = refusal(*command, lab.folder)
        assert "no screen is called fixation" in said
        assert "no screen is called Mask. The closest is mask." in said
        assert "start_dot" in said
        assert "called mask" not in said


def test_the_names_of_screens_are_those_in_the_rules():
    source = "".join(
        path.read_text(encoding="utf-8") for path in Path(protocols.__file__).parent.rglob("*.py")
    )
    made = re.findall(r'_screen\(\s*"(\w+)"', source)
    assert set(made) <= OUR_SCREENS <= set(re.findall(r'"(\w+)"', source))
    assert len(set(made)) > 15


@pytest.mark.slow
def test_a_missing_port_stops_a_person_before_a_slot_is_taken_but_not_a_rehearsal(make_lab, tmp_path, caplog):
    lab = make_lab(rig={"triggers": {"serial": str(tmp_path / "unplugged")}}, **DESIGN)
    with pytest.raises(GazeforageError, match=r"trigger port .*unplugged cannot be opened"):
        lab.run()
    assert not (lab.folder / "data").exists()
    assert lab.run(tracker="mouse", volunteer=AllRounder(looks_with_mouse=True)).trials_done == 2
    assert "sends no triggers" in caplog.text
    assert "triggers PROBLEM" in succeeds("check", lab.folder).out


def test_a_port_that_fails_flags_the_trial_and_ends_the_launch(make_lab, amplifier):
    lab = make_lab(rig={"triggers": {"serial": amplifier.port}}, **DESIGN)
    lab.when("array", 0.1, amplifier.unplug)
    with pytest.raises(GazeforageError, match="trigger port failed"):
        lab.run(volunteer=AllRounder(pace=3))
    trials = read_tables(lab.folder).trials
    assert list(trials.status) == ["complete"]
    assert "triggers_lost" in trials["flags"][0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("refresh_hz", "foraging", "start_dot"),
    [(240, {"leave": {"travel_s": 0}}, {}), (144, {"leave": {"travel_s": 0}}, {}), (240, {}, {"dwell_s": 0})],
)
def test_a_slow_amplifier_sees_every_onset_on_a_fast_display(
    make_lab, monkeypatch, refresh_hz, foraging, start_dot
):
    foraging = {"learn": "show", "max_clicks": 1, "summary_s": 0, **foraging}
    rig = {"refresh_hz": refresh_hz, "triggers": {"serial": "COM3"}}
    lab = make_lab(rig=rig, blocks=[BLOCKS[0] | {"trials": 6}], foraging=foraging, start_dot=start_dot)
    levels = record_levels(lab, monkeypatch)
    lab.run(volunteer=AllRounder())
    sent = triggered(lab)
    assert events_found(levels, rate_hz=250)[1] == [each.code for each in sent]
    assert min(end_s - start_s for (start_s, _), (end_s, _) in pairwise(levels)) > 0.004
    assert max(each.delay_s for each in sent if each.kind == "onset") <= (0.005 if start_dot else 0)


@pytest.mark.slow
def test_each_look_has_its_codes(make_lab, monkeypatch):
    search = DESIGN["search"] | {"looks": {"on_s": 0.1, "off_s": 0.4}, "time_limit_s": 2}
    design = DESIGN | {"blocks": [BLOCKS[1]], "search": search | {"answer_keys": None}}
    lab = make_lab(rig={"triggers": {"serial": "COM3"}}, **design)
    levels = record_levels(lab, monkeypatch)
    lab.run(volunteer=AllRounder())
    assert [code for code in events_found(levels, rate_hz=250)[1] if code < 4] == [1, 3, 2, 3, 2, 3, 2, 3]
