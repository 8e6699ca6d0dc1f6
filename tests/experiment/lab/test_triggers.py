"""EEG triggers, on a pseudo-terminal and on a stand-in for PsychoPy's parallel port."""

import os
import sys
from itertools import pairwise
from types import SimpleNamespace

import pytest
from all_rounder import AllRounder
from commands import succeeds

from gazeforage.experiment import read_tables
from gazeforage.experiment.records.entries import Triggered
from gazeforage.experiment.records.sessions import Runs
from gazeforage.stimuli import GazeforageError

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it needs a pseudo-terminal")
BLOCKS = [{"task": "foraging", "condition": "UnValEqPre", "trials": 1}, {"task": "search", "trials": 1}]
DESIGN = {
    "version": 2,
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
    far, near = os.openpty()
    os.set_blocking(far, False)

    def read():
        try:
            return list(os.read(far, 1000))
        except BlockingIOError:
            return []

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
    codes = amplifier.read()
    assert codes == [each.code for each in sent]
    assert codes == [int(text.split()[1]) for text in lab.host.texts if text.startswith("TRIGGER")]
    tables = read_tables(lab.folder, layouts=True)
    trials, onset_s = tables.trials, tables.trials.onset_s[0]

    def times(code):
        return pytest.approx([each.t_s for each in sent if each.code == code], abs=1e-5)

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
    assert 0.004 <= min(pulses_s) <= max(pulses_s) < 0.02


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
