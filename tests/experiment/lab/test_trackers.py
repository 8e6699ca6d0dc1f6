"""What holds for every tracker, in virtual time."""

import re
import shlex
from contextlib import ExitStack
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import pytest
from all_rounder import AllRounder
from commands import refusal, succeeds
from msgspec import structs

from gazeforage.experiment import read_tables, run_session, simulate
from gazeforage.experiment.lab.session.preflight import check_rig
from gazeforage.experiment.lab.trackers.none import NoTracker
from gazeforage.experiment.lab.trackers.registry import TRACKERS, tracker_of
from gazeforage.experiment.lab.trackers.watched import WatchedAgent
from gazeforage.experiment.records.sessions.folders import open_session
from gazeforage.experiment.records.sessions.rerun import verify
from gazeforage.stimuli import GazeforageError

KINDS = TRACKERS | {"agent": WatchedAgent}
STEPS = ("connect", "begin", "ready_for", "start_recording", "stop_recording", "end_trial", "fetch_own_file")


class Case(NamedTuple):
    who: dict
    runs: str
    option: str
    has_gaze: bool = True
    n_edfs: int = 0


CASES = {
    "eyelink": Case({"tracker": "eyelink"}, "data", "--tracker=eyelink", n_edfs=2),
    "mouse": Case({"tracker": "mouse"}, "pilots/rehearsal", "--tracker=mouse"),
    "none": Case({"tracker": "none"}, "data", "--tracker=none", has_gaze=False),
    "agent": Case({"agent": "chance"}, "pilots/watched-chance", "--agent=chance"),
}


@pytest.fixture
def lab(make_lab):
    blocks = [{"task": "foraging", "condition": "UnValEqPre", "trials": 2}]
    return make_lab(blocks=blocks, foraging={"learn": "show", "max_clicks": 2})


def volunteer_for(name):
    return AllRounder(looks_with_mouse=name == "mouse")


def spy_on(kind, method, monkeypatch, tell):
    real = getattr(kind, method)

    def spy(tracker, *arguments):
        result = real(tracker, *arguments)
        tell(method, tracker, result)
        return result

    monkeypatch.setattr(kind, method, spy)


def test_every_tracker_has_a_case():
    assert CASES.keys() == KINDS.keys()


@pytest.mark.parametrize("name", CASES)
def test_a_tracker_keeps_the_contract(lab, monkeypatch, name):
    case, steps, events, gazes, findings = CASES[name], [], [], [], []

    def polled(_, tracker, new):
        now_s = lab.display.hands.clock.now_s()
        times_s = [event.t_s for event in new]
        assert times_s == sorted(times_s)
        assert all(t_s <= now_s + 0.001 for t_s in times_s), "a tracker's clock counts whole milliseconds"
        events.extend(new)
        gazes.append(tracker.newest())

    spy_on(KINDS[name], "poll", monkeypatch, polled)
    for step in STEPS:
        spy_on(KINDS[name], step, monkeypatch, lambda step, *_: steps.append(step))
    lab.when("array", 0, lambda: findings.extend(check_rig(lab.folder)))
    slot = None if case.runs == "data" else 7  # only a rehearsal may choose
    end = lab.run(trials=1, slot=slot, volunteer=volunteer_for(name), **case.who)

    assert end.folder == lab.folder / case.runs / "p01"
    in_order = [step for step, _ in groupby(steps)]
    if name == "eyelink":  # it is calibrated first, and no recording runs meanwhile
        assert in_order.pop(2) == "stop_recording"
    assert in_order == list(STEPS)
    assert events, "it passes the start dot"
    assert any(gazes) == case.has_gaze
    assert [finding.ok for finding in findings] == [None, None, None, True], "check leaves it alone"
    assert bool(lab.host.calls) == (name == "eyelink")

    header = open_session(end.folder).header
    assert header.slot == (slot or 1)
    assert header.tracker == tracker_of(header).name == name
    assert tracker_of(header).runs_folder(lab.folder) == end.folder.parent

    lab.volunteer = volunteer_for(name)
    advice = re.search(r"gazeforage (run .*)", str(end))[1]
    assert "2 of 2 trials" in succeeds(*shlex.split(advice)).out
    assert list(read_tables(end.folder.parent).trials.status) == ["complete"] * 2
    assert verify(open_session(end.folder)) > 10
    assert len(list(end.folder.glob("*.edf"))) == case.n_edfs


@pytest.mark.parametrize("name", ["tobii", "agent", "Mouse", ""])
def test_an_unknown_tracker_is_refused_wherever_it_is_named(lab, name):
    said = f"The tracker must be eyelink, iohub, mouse or none; found {name}."
    study = replace(lab.study, rig=lab.study.rig.model_copy(update={"tracker": name}))
    for attempt in (
        lambda: run_session(lab.folder, "p01", tracker=name),
        lambda: run_session(study, "p01"),
        lambda: run_session(study, "p01", resume=True),
        lambda: check_rig(study),
    ):
        with pytest.raises(GazeforageError, match=said):
            attempt()
    assert said in refusal("run", lab.folder, "--participant", "p01", "--tracker", name)
    assert lab.display is None
    assert not {"data", "pilots"} & {path.name for path in lab.folder.iterdir()}


def test_another_tracker_is_one_more_entry(lab, monkeypatch):
    class Other(NoTracker):
        name = "other"

    monkeypatch.setitem(TRACKERS, "other", Other)
    lab.run("p01", tracker="none", trials=1, volunteer=AllRounder())
    end = lab.run("p02", tracker="other", trials=1, volunteer=AllRounder())
    assert "--tracker other" in str(end)
    people = read_tables(lab.folder).participants
    assert people[["tracker", "slot"]].values.tolist() == [["none", 1], ["other", 2]]


def test_a_design_that_needs_gaze_is_refused_without_a_tracker(make_lab):
    lab = make_lab(blocks=[{"task": "search"}])
    with pytest.raises(GazeforageError, match=r"The tracker is none, but .* needs gaze"):
        lab.run(tracker="none")
    assert lab.display is None


def test_a_watched_agent_is_not_resumed_with_other_options_or_weights(lab):
    header = open_session(lab.run(agent="chance", trials=1).folder).header
    for key, before in (("options", {"speed": 2}), ("weights", "others")):
        earlier = structs.replace(header, **{key: before})
        with pytest.raises(GazeforageError, match=f"The agent's {key} were"):
            ExitStack().enter_context(WatchedAgent("chance").connect(lab.study, earlier))


def test_a_resume_in_the_wrong_place_names_the_tracker_that_the_session_has(lab):
    lab.run("p01", tracker="none", trials=1, volunteer=AllRounder())
    lab.run("a01", agent="chance", trials=1)
    simulate(lab.folder, "chance", 1)
    for participant, said in (
        ("p01", "Resume it with --tracker none."),
        ("a01", "Resume it with --agent chance."),
        ("sim0001", "has no participant sim0001"),
    ):
        with pytest.raises(GazeforageError, match=said):
            lab.run(participant, tracker="mouse", resume=True)


@pytest.mark.parametrize(("presses_space", "expected_s"), [(False, 15), (True, 3)])
def test_calibration_is_explained_until_the_space_bar_or_for_15_s(lab, presses_space, expected_s):
    flips_s = []
    lab.on_flip = lambda display: display.screen.phase != "blank" and flips_s.append(lab.time.now_s)
    if presses_space:
        lab.when("message", 3, " ")
    lab.when("tracker", 0, lambda: flips_s.append(None))
    lab.run(trials=1, volunteer=AllRounder())
    assert flips_s[flips_s.index(None) - 1] - flips_s[0] == pytest.approx(expected_s, abs=0.05)
