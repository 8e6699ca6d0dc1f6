"""The real window's keyboard and pointer: which key, when, and who has them."""

import json
import os
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
from all_rounder import AllRounder
from amplifier import events_found
from commands import succeeds
from forks import finished, forked
from needs import need
from virtual_lab import EYELINK
from volunteer import Volunteer
from xserver import AVAILABLE, DISPLAY_PX, SUPPORT, Sitting, x_server

from gazeforage.experiment import read_tables
from gazeforage.experiment.lab.operator.channel import running_launch
from gazeforage.experiment.lab.operator.status import Command
from gazeforage.experiment.records.journal.entries import KeyboardFocus, Note, Operated
from gazeforage.protocols.play.events import Key, Press
from gazeforage.protocols.play.outcomes import StimulusShown, TrialEnded
from gazeforage.protocols.tasks.search.records import Decided

pytestmark = pytest.mark.slow
RIG = {"size_px": DISPLAY_PX, "vsync": False, "refresh_hz": 30, "tracker": "none"}
KEYED = {"budgets": None, "stop_on_target": False, "time_limit_s": 600, "cue_s": 0.1, "reports": []}
KEYED |= {"answer_keys": {"f": "present", "j": "absent"}}
SEARCHES = {"blocks": [{"task": "search", "trials": 3}], "search": KEYED, "goodbye_s": 0.1}


def sit(x, study, volunteer=None, kind=Sitting):
    journal = study / "data" / "p01" / "journal-001.jsonl"
    return kind(x, journal, volunteer or Volunteer(), study, "--participant", "p01")


def play_to(sitting, phase):
    sitting.play(until=lambda: sitting.volunteer.screen.phase == phase)


@contextmanager
def other_window(x):
    """Yield its id. It is there before the session's, and so lies under it."""
    with subprocess.Popen(["xmessage", "-name", "browser", "The console"], env=x.env) as other:
        try:
            yield x.xdotool("search", "--sync", "--onlyvisible", "--name", "browser").split()[0]
        finally:
            other.terminate()


def focused(x):
    return x.xdotool("getwindowfocus", "-f").strip()


def press(symbol, text, *modifier):
    return [["press", symbol, *modifier], ["text", text]]


def as_cocoa_sends(*keys):
    return [event for each in keys for event in each[::-1]]


def as_others_send(*keys):
    return [event for each in keys for event in each]


def test_the_key_that_was_pressed_is_the_answer_in_each_systems_order_of_events(x, make_study):
    f, j, shift, held = press("F", "f"), press("J", "j"), [["press", "LSHIFT"]], [["text", "f"]]
    cases = []
    for sent in (as_others_send, as_cocoa_sends):
        cases += [(sent(each), [each[1][1]]) for each in (f, j, j, f)]
        cases += [
            (sent(f, j, f), ["f", "j", "f"]),
            (sent(held, held), []),
            (sent(held, j), ["j"]),
            (sent(f, held), ["f"]),
            (sent(shift, press("F", "F", "MOD_SHIFT")), ["f"]),
            (sent(press("SPACE", " "), j, [["press", "LEFT"]]), ["space", "j", "left"]),
            (sent(press("F", "а"), press("_2", "é"), press("NUM_3", "3")), ["f", "2", "3"]),  # noqa: RUF001
            (sent(press("Q", "/"), press("_3", '"')), ["q", "3"]),  # in Hebrew, and in French
            (sent([["press", "F"]]), ["f"]),  # under an input method
            (sent([["press", "F", "MOD_ALT"]], [["press", "P", "MOD_CTRL"]]), ["\x10"]),
        ]
    french_mac = as_cocoa_sends(press("Q", "a"), press("A", "q"), press("M", ","), press("SEMICOLON", "m"))
    cases += [
        (french_mac, ["a", "q", ",", "m"]),
        (as_cocoa_sends(press(None, "f"), [["press", None]]), ["f"]),
    ]
    batches, answers = zip(*cases, strict=True)
    probe = finished(forked(SUPPORT / "key_probe.py", make_study(rig=RIG), json.dumps(batches), env=x.env))
    assert probe.returncode == 0, probe.stderr
    assert json.loads(probe.stdout.splitlines()[-1]) == list(answers)


def test_the_top_row_of_a_french_keyboard_gives_digits(x, make_study):
    x.set_layout("fr")
    questions = {"effort": {"text": "Dur ?", "rating": 7, "labels": ["non", "oui"]}}
    study = make_study(rig=RIG, **SEARCHES | {"blocks": [{"task": "questions", "questions": questions}]})
    with sit(x, study) as sitting:
        play_to(sitting, "rating")
        x.xdotool("key", 11)
        sitting.process.wait(30)
    assert list(read_tables(study).answers.answer) == ["2"]


def test_keys_and_clicks_have_the_times_at_which_they_were_made(x, make_study):
    """The session is frozen meanwhile, so it collects all four at once."""
    with sit(x, make_study(rig=RIG, **SEARCHES)) as sitting:
        play_to(sitting, "scene")
        time.sleep(0.3)
        keys_before = sitting.count(Key)
        sitting.process.send_signal(signal.SIGSTOP)
        x.xdotool(
            "click", 1, "sleep", 0.2, "key", "space", "sleep", 0.2, "click", 1, "sleep", 0.2, "key", "space"
        )
        sitting.process.send_signal(signal.SIGCONT)
        sitting.wait(lambda: sitting.count(Key) == keys_before + 2)
    made = [each for each in sitting.entries if isinstance(each, Key | Press)][-4:]
    assert [(type(each), each.by_system) for each in made] == [(Press, True), (Key, True)] * 2
    assert np.diff([each.t_s for each in made])[1:].min() >= 0.199
    assert made[1].lag_s >= 0.399


def test_a_stolen_keyboard_is_taken_back_and_the_trial_is_flagged(x, make_study):
    study = make_study(rig=RIG, **SEARCHES)
    with other_window(x) as other:
        x.xdotool("windowfocus", "--sync", other)
        with sit(x, study) as sitting:
            for trial in (1, 2, 3):
                play_to(sitting, "scene")
                if trial == 2:
                    x.xdotool("windowfocus", other)
                    sitting.wait(lambda: sitting.count(KeyboardFocus) == 2)
                x.xdotool("key", "j")
                sitting.wait(lambda trial=trial: sitting.count(TrialEnded) == trial)
                sitting.wait(lambda: sitting.volunteer.screen.phase != "scene")
            sitting.wait(lambda: False)
    trials = read_tables(study).trials
    assert list(trials["flags"].str.contains("focus_lost")) == [False, True, False]
    assert trials[["status", "answer"]].values.tolist() == [["complete", "absent"]] * 3
    assert "Another window" in sitting.stderr


def test_a_key_that_is_held_while_the_keyboard_goes_and_returns_answers_nothing(x, make_study):
    with other_window(x) as other, sit(x, make_study(rig=RIG, **SEARCHES)) as sitting:
        play_to(sitting, "scene")
        x.xdotool("keydown", "f")
        sitting.wait(lambda: sitting.count(StimulusShown) == 2)
        x.xdotool("windowfocus", other)
        sitting.wait(lambda: sitting.count(KeyboardFocus) == 2)
        x.xdotool("sleep", 1.5, "keyup", "f", "key", "j")
        sitting.wait(lambda: sitting.count(TrialEnded) == 2)
    assert [each.key for each in sitting.entries if isinstance(each, Key)][-2:] == ["f", "j"]
    assert [each.answer for each in sitting.entries if isinstance(each, Decided)] == ["present", "absent"]


def test_between_blocks_the_operator_may_type_and_a_command_gives_the_keyboard_back(x, make_study):
    study = make_study(rig=RIG, **SEARCHES)
    with other_window(x) as other, sit(x, study) as sitting:
        sitting.wait(lambda: sitting.volunteer.screen.phase == "instructions")
        ours = focused(x)
        x.xdotool("sleep", 0.2, "windowfocus", other)
        sitting.wait(lambda: sitting.count(KeyboardFocus) == 1)
        time.sleep(0.6)
        assert focused(x) == other
        running_launch(study).send(Command("note", "Glasses"))
        sitting.wait(lambda: sitting.count(Note) and sitting.count(KeyboardFocus) == 2)
        assert focused(x) == ours


def test_the_pointer_stays_on_the_participants_display_until_it_is_freed(make_study):
    need(AVAILABLE and shutil.which("xrandr"), "Xvfb, xdotool and xrandr are not installed")
    width, height = DISPLAY_PX

    def reach_px():
        x.xdotool("sleep", 0.6, "mousemove_relative", 3000, 0)
        return int(x.xdotool("getmouselocation").split()[0].removeprefix("x:"))

    with x_server((width + 600, height)) as x:
        for name, place in (
            ("*participant", f"{width}/1x{height}/1+0+0"),
            ("operator", f"600/1x{height}/1+{width}+0"),
        ):
            subprocess.run(
                ["xrandr", "--setmonitor", name, place, "screen" if "*" in name else "none"],
                env=x.env,
                check=True,
            )
        with sit(x, make_study(rig=RIG, **SEARCHES)) as sitting:
            sitting.wait(lambda: sitting.volunteer.screen.phase == "instructions")
            assert reach_px() > width
            play_to(sitting, "scene")
            assert reach_px() < width
            x.xdotool("key", "ctrl+f")
            assert reach_px() > width
            x.xdotool("key", "ctrl+f")
            assert reach_px() < width
            x.xdotool("key", "ctrl+p", "key", "j")
            sitting.wait(lambda: sitting.count(Operated) and sitting.count(TrialEnded))
            sitting.wait(lambda: reach_px() > width)
            assert sitting.process.poll() is None


class WithTimedPort(Sitting):
    script = SUPPORT / "timed_port.py"


def test_mne_finds_exactly_the_journals_triggers_in_a_whole_session_of_each_task(x, make_study, tmp_path):
    far, near = os.openpty()
    rig = RIG | EYELINK | {"tracker": "eyelink", "triggers": {"serial": os.ttyname(near)}}
    study = make_study(
        rig=rig,
        blocks=[
            {"task": "foraging", "condition": "UnValEqPre", "trials": 2},
            {"task": "search", "trials": 2},
        ],
        foraging={
            "cell_px": 48,
            "max_clicks": 6,
            "shuffle_period_s": 0.2,
            "time_limit_s": 100,
            "summary_s": 0.1,
        },
        search={"cue_s": 0.1, "budgets": {2: 1}, "time_limit_s": 600},
        start_dot={"timeout_s": 600},
        goodbye_s=0.1,
    )
    with sit(x, study, AllRounder(), WithTimedPort) as sitting:
        sitting.play()
    assert sitting.process.returncode == 0
    on_the_cable = list(os.read(far, 4000))
    os.close(far)
    os.close(near)
    levels = np.loadtxt(study / "levels.txt")
    assert on_the_cable == list(levels[:, 1])
    succeeds("export", study, "--triggers", "--out", tmp_path)
    sent, trials = (pd.read_csv(tmp_path / f"{name}.csv") for name in ("triggers", "trials"))
    times_s, codes = events_found(levels, rate_hz=1000)
    assert codes == list(sent.code)
    assert set(codes) == {1, 2, 3, 4, 5, 6}
    assert list(trials.status) == ["complete"] * 4
    assert list(sent.query("kind == 'onset'").trial) == [1, 2, 3, 4]
    leads_s = times_s - sent.time_s
    assert np.median(abs(leads_s - leads_s.median())) < 0.001, "each is where the journal says"
