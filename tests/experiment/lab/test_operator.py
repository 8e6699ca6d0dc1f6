"""What the operator can do during a session, and sees of it."""

import os
import signal
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console
from virtual_lab import CTRL
from volunteer import BLINK, Volunteer, elements

from gazeforage.experiment import read_tables
from gazeforage.experiment.lab.operator.commands import ESCAPE, Operator
from gazeforage.experiment.lab.operator.status import Status
from gazeforage.experiment.lab.operator.terminal import Terminal, view_of
from gazeforage.experiment.lab.session import launch
from gazeforage.experiment.records.sessions.folders import Runs
from gazeforage.experiment.records.sessions.rerun import verify
from gazeforage.protocols.schema.texts import LANGUAGES
from gazeforage.stimuli.screen import Text

POOR = "VALIDATION HV9 R RIGHT POOR ERROR 1.90 avg. 3.20 max"


@pytest.fixture
def terminals(monkeypatch):
    """The terminal of each launch."""
    made, make = [], launch.Terminal
    monkeypatch.setattr(launch, "Terminal", lambda status: made.append(make(status)) or made[-1])
    return made


def view(terminal):
    console = Console(width=120, color_system=None)
    with console.capture() as capture:
        console.print(view_of(terminal.status))
    return " ".join(capture.get().split())


def trials(lab):
    verify(Runs(lab.folder).session("p01"))
    return read_tables(lab.folder).trials


def words(screens):
    return [text.text for screen in screens for text in elements(screen, Text)]


@given(st.text(st.sampled_from("pqrsnya \r\b"), max_size=30))
def test_a_participant_without_ctrl_or_escape_commands_nothing(typed):
    acted = []
    operator = Operator(acted.append, acted.append)
    for character in typed:
        assert not operator.take(character, 0, in_window=True)
    assert not acted


@pytest.mark.slow
def test_stray_escapes_end_nothing(make_lab):
    lab = make_lab()
    lab.when("array", 0.3, ESCAPE * 3)
    lab.when("scene", 0.1, "y")  # long after the question has lapsed
    assert lab.run().trials_done == 6
    assert set(trials(lab).status) == {"complete"}


def test_dropped_frames_are_counted_in_their_trial_and_then_before_the_next(make_lab, terminals):
    lab, seen = make_lab(), []
    lab.when("array", 0.3, lambda: lab.time.sleep(3 / 60))
    lab.when("array", 0.6, lambda: seen.append(view(terminals[0])))
    lab.when("start_dot", 0, lambda: seen.append(view(terminals[0])), trial=2)
    lab.run(trials=2)
    assert "Dropped frames 3 in this trial, 0 before it" in seen[0]
    assert "Dropped frames 0 in this trial, 3 before it" in seen[1]


@pytest.mark.parametrize(("answer", "status"), [("y", "interrupted"), ("a", "complete")])
def test_stopping_now_or_after_the_trial(make_lab, terminals, answer, status):
    lab = make_lab()
    lab.when("array", 0.5, lambda: terminals[0].keys.extend("q" + answer))
    end = lab.run()
    assert list(trials(lab).status) == [status]
    assert "--resume" in str(end)
    assert len(list(end.folder.glob("*.edf"))) == 1


@pytest.mark.slow
@pytest.mark.parametrize(("name", "times"), [("SIGINT", 2), ("SIGTERM", 1)])
def test_signals_stop_the_session_in_good_order(make_lab, name, times):
    lab, handler = make_lab(), signal.getsignal(getattr(signal, name))
    for n in range(times):
        lab.when("array", 0.3 + n / 2, lambda: signal.raise_signal(getattr(signal, name)))
    lab.run()
    assert trials(lab)[["status", "end_reason"]].values.tolist() == [["interrupted", "stopped"]]
    assert signal.getsignal(getattr(signal, name)) == handler


@pytest.mark.slow
def test_a_pause_waits_for_the_trials_end_and_then_for_the_operator(make_lab):
    lab = make_lab(texts={"paused": "One moment"})
    lab.when("array", 0.3, CTRL["p"])
    lab.when("message", 60, CTRL["p"])
    lab.run()
    played = trials(lab)
    assert set(played.status) == {"complete"}
    assert played.duration_s[0] < 5 < 60 < played.onset_s[1] - played.onset_s[0]
    assert "One moment" in words(lab.volunteer.screens)


def test_stopping_while_paused(make_lab):
    lab = make_lab()
    lab.when("array", 0.3, CTRL["p"])
    lab.when("message", 5, CTRL["q"] + "a")
    assert lab.run().trials_done == 1


@pytest.mark.slow
def test_a_start_dot_times_out_and_a_recalibration_shows_the_cue_again(make_lab, terminals):
    lab, seen = make_lab(blocks=[{"task": "search"}], host={"looks_at_dots": False}), []
    lab.when("start_dot", 9.9, lambda: seen.append((view(terminals[0]), lab.display.extras)))
    lab.when("start_dot", 10.1, lambda: seen.append((view(terminals[0]), lab.display.extras)))
    lab.when("start_dot", 11, lambda: setattr(lab.host, "looks_at_dots", True))
    lab.when("start_dot", 11, CTRL["r"])
    lab.run()
    assert "No gaze" not in seen[0][0]
    assert "No gaze on the dot for 10 s. R recalibrates" in seen[1][0]
    assert [[text.text for text in extras] for _, extras in seen] == [[], [LANGUAGES["en"]["no_gaze"]]]
    assert lab.host.calls.count("doTrackerSetup") == 2
    assert [screen.phase for screen in lab.volunteer.screens].count("cue") == 5
    assert list(trials(lab)["flags"].fillna("")) == ["start_dot_timeout", "", "", ""]
    assert set(trials(lab).status) == {"complete"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("key", "first"),
    [(CTRL["r"], "complete"), (CTRL["s"] + "y", "skipped"), (" ", "complete"), (ESCAPE, "complete")],
)
def test_a_drift_check_that_never_passes_times_out_too(make_lab, terminals, key, first):
    lab, seen = make_lab(host={"drift_checks": ["wait"]}), []
    lab.when("recognise_targets", 0.9, " ")
    lab.when("tracker", 10.5, lambda: seen.append(view(terminals[0])))
    lab.when("tracker", 10.5, key)
    lab.run()
    assert "drift check" in seen[0]
    assert "R recalibrates" in seen[0]
    assert list(trials(lab).status) == [first] + ["complete"] * 5


@pytest.mark.slow
def test_a_poor_validation_is_shown_and_flagged_until_it_is_redone(make_lab, terminals):
    lab, seen = make_lab(host={"validations": [POOR]}), []
    lab.when("array", 1.2, lambda: seen.append(view(terminals[0])))
    lab.when("array", 1.2, CTRL["r"])
    lab.run()
    clicks = read_tables(lab.folder).clicks
    score = clicks.points[(clicks.trial == 1) & (clicks.time_s < 1.2)].sum()
    for reading in (
        "p01, slot 1, eyelink",
        "Trial 1 of 6 block 1, UnValEqPre",
        "Time left 29 s in this trial, about 1 min in the session",  # 2 × 9.3 s, and 4 × 5.8 s
        f"Score 0 in all, {score} now",
        "Validation 1.9° mean, 3.2° at worst",
        "Track loss 0%",
        "Dropped frames 0 in this trial",
        "error is over 1°. R recalibrates",
    ):
        assert reading in seen[0]
    assert list(trials(lab).validation_error_deg) == [1.9] + [0.45] * 5
    assert list(trials(lab)["flags"].fillna("")) == ["poor_validation|error_over_half_item"] + [""] * 5


@pytest.mark.slow
def test_skips_and_notes_reach_the_tables(make_lab, terminals):
    lab = make_lab()
    lab.when("array", 0.6, lambda: terminals[0].keys.extend("nsneezed [b]é!\x7f\rsy"))
    lab.when("scene", 0.1, CTRL["n"] + "never mind" + ESCAPE + CTRL["s"] + "y", trial=4)
    end = lab.run()
    assert list(trials(lab).status) == ["skipped", "complete", "complete", "skipped", "complete", "complete"]
    assert read_tables(lab.folder).participants.notes[0] == "Trial 1: sneezed [b]é"
    assert end.total_score == trials(lab).score[1]


@pytest.mark.slow
def test_someone_who_cannot_pass_the_recognition_test_can_be_let_in(make_lab):
    class Forgetful(Volunteer):
        def _recognise_value(self, screen):
            yield BLINK

    lab = make_lab()
    lab.when("recognise_value", 5, CTRL["s"] + "y")
    lab.run(volunteer=Forgetful())
    assert list(trials(lab)["flags"].fillna("")) == ["recognition_skipped"] * 2 + [""] * 4


@pytest.mark.slow
def test_practice_breaks_and_spanish(make_lab):
    blocks = [
        {"task": "foraging", "condition": "UnValEqPre", "trials": 1, "practice": p} for p in (True, False)
    ]
    lab = make_lab(blocks=blocks, language="es", breaks={"after_blocks": [1], "min_s": 40})
    shown = []
    lab.on_flip = lambda display: shown.append(display.screen)
    end = lab.run()
    played, read = trials(lab), "\n".join(set(words(shown)))
    assert end.total_score == played.score[1] != played.score.sum()
    assert played.onset_s[1] - played.onset_s[0] > 40
    assert all(LANGUAGES["es"][name] in read for name in ("practice", "rest", "calibration", "goodbye"))
    assert not any(text in read for text in LANGUAGES["en"].values())


def test_a_real_terminal_gives_keys_at_once_and_is_put_back(monkeypatch):
    termios = pytest.importorskip("termios")
    keyboard, screen = os.openpty()
    with os.fdopen(screen, encoding="utf-8") as stdin:
        monkeypatch.setattr("sys.stdin", stdin)
        before, terminal = termios.tcgetattr(stdin), Terminal(Status("p01", 1))
        with terminal.live():
            for count, typed in enumerate(("p", CTRL["s"], "ñ", ESCAPE), start=1):
                os.write(keyboard, typed.encode())
                for _ in range(1000):
                    time.sleep(0.01 * (len(terminal.keys) < count))
        assert termios.tcgetattr(stdin) == before
    os.close(keyboard)
    assert list(terminal.keys) == ["p", CTRL["s"], "ñ", ESCAPE]
