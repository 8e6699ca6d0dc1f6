"""What a running session tells a console: answers to commands, and what needs the operator."""

import math
from types import SimpleNamespace

import pytest

from gazeforage.experiment import read_tables
from gazeforage.experiment.lab.operator.status import Command
from gazeforage.experiment.lab.session import launch
from gazeforage.experiment.lab.trackers.eyelink.tracker import EyelinkTracker

BLOCKS = [{"task": "foraging", "condition": "UnValEqPre", "trials": 3}]


@pytest.fixture
def operator(monkeypatch):
    """The session's end of a console."""
    found, make = SimpleNamespace(), launch.OperatorControls

    def controls(*arguments):
        made = make(*arguments)
        found.status, found.send = (
            made.status,
            lambda *command, **more: made.commands.append(Command(*command, **more)),
        )
        return made

    monkeypatch.setattr(launch, "OperatorControls", controls)
    return found


def test_each_command_is_answered_with_what_happened_and_is_taken_once(make_lab, operator):
    def send():
        operator.send("skip", trial=1, key="late")
        operator.send("key", "c", key="tracker")
        for _ in range(2):
            operator.send("note", "calm", key="note")

    lab = make_lab(blocks=BLOCKS, foraging={"max_clicks": 2, "learn": "show"})
    lab.when("array", 0.1, send, trial=2)
    lab.run(trials=2)
    assert [tuple(answer) for answer in operator.status.answers] == [
        ("late", False, "Nothing was skipped: trial 1 had ended already."),
        ("tracker", False, "Not taken: the tracker is not being set up now."),
        ("note", True, "The note is saved."),
    ]
    tables = read_tables(lab.folder)
    assert (list(tables.trials.status), tables.participants.notes[0]) == (["complete"] * 2, "Trial 2: calm")


def test_a_degree_off_at_the_start_dot_stays_until_the_tracker_is_set_up_again(
    make_lab, operator, monkeypatch
):
    lab = make_lab(blocks=BLOCKS, foraging={"max_clicks": 2, "learn": "show"})
    one_degree_px = 2700 * math.tan(math.radians(1))  # 1920 px in 53.3 cm, from 75 cm
    newest, seen = EyelinkTracker.newest, []

    def off_in_the_first_trial(tracker):
        gaze = newest(tracker)
        shift_px = one_degree_px * (operator.status.trial == 1)
        return gaze and SimpleNamespace(t_s=gaze.t_s, at_px=(gaze.at_px[0] + shift_px, gaze.at_px[1]))

    def look_and_recalibrate():
        seen.append(operator.status.concerns)
        operator.send("recalibrate")

    monkeypatch.setattr(EyelinkTracker, "newest", off_in_the_first_trial)
    lab.when("array", 0.1, look_and_recalibrate, trial=2)
    lab.run()
    assert [(each.text, each.trials) for each in seen[0]] == [("Gaze was 1.0° off at the start dot.", (1,))]
    assert operator.status.concerns == ()
    assert [line.dot_offset_deg for line in operator.status.trials] == pytest.approx([1, 0, 0], abs=0.1)
    assert [(each.kind, each.after) for each in operator.status.remarks] == [("set_up", 0), ("set_up", 2)]


def test_a_flagged_trial_stays_until_it_is_dismissed(make_lab, operator):
    lab, seen = make_lab(blocks=BLOCKS, foraging={"max_clicks": 2, "learn": "show"}), []
    lab.when("array", 0.1, lambda: lab.time.sleep(3 / 60), trial=1)
    lab.when("array", 0.1, lambda: seen.extend(operator.status.concerns), trial=3)
    lab.when("array", 0.15, lambda: operator.send("dismiss", seen[0].subject), trial=3)
    lab.run()
    assert [(each.subject, each.trials) for each in seen] == [("dropped_frames", (1,))]
    assert operator.status.concerns == ()
