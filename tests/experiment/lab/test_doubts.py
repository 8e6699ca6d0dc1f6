"""A doubtful trial does not look like a good one, and unmeant input is not taken for an answer."""

import re

import pytest
from commands import command
from fake_link import validation
from manual import ROOT
from stored import FIXTURES
from virtual_lab import CTRL

from gazeforage.experiment.lab.display.base import Button
from gazeforage.experiment.lab.session import launch
from gazeforage.experiment.lab.session.hands import DoublingWatch
from gazeforage.experiment.records.sessions.folders import Runs
from gazeforage.experiment.records.tables.rows import SessionLog
from gazeforage.experiment.study.documents import Document
from gazeforage.experiment.study.rig import Rig
from gazeforage.stimuli.errors import GazeforageError

ONE_ARRAY = [{"task": "foraging", "condition": "UnValEqPre", "trials": 1}]
ONE_SEARCH = {"blocks": [{"task": "search"}], "search": {"generated_scenes": 1, "budgets": {2: 1}}}
BOTH = {"blocks": [*ONE_ARRAY, {"task": "search"}], "search": ONE_SEARCH["search"]}
CALIBRATED = "!CAL CALIBRATION HV9 R RIGHT   GOOD"


def column(folder, name):
    return [row.get(name) for row in SessionLog(Runs(folder).session("p01")).rows()["trials"]]


@pytest.fixture
def type_in_terminal(monkeypatch):
    made, make = [], launch.Terminal
    monkeypatch.setattr(launch, "Terminal", lambda status: made.append(make(status)) or made[-1])
    return lambda text: lambda: made[-1].keys.extend(text)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("set_up", "error_deg", "flag", "warning"),
    [
        ("validation_result: 2.40 4.10 1.90", 2.4, "poor_validation", "error is over 1°"),
        ("validation_result: 0.30 4.10 1.90 2.40 1.00 -1.00", 2.4, "poor_validation", "error is over 1°"),
        (("calibration_result: 0", CALIBRATED), None, "not_validated", "No validation"),
        (("validation_result: 27", CALIBRATED, "!CAL VALIDATION R ABORTED"), None, "not_validated", "No val"),
        ("CALIBRATION HV9 R RIGHT FAILED", None, "not_validated|poor_validation", "No validation"),
        (validation(0.85, 4.9, "POOR")[2], 0.85, "poor_validation", "poor: 0.85° mean, 4.9° at worst"),
        (validation(0.85, 4.9, "POOR"), 0.85, "poor_validation", None),
        (("validation_result: 2.40 4.10 1.90", *validation(0.3, 0.5)[1:]), 0.3, None, "error is over 1°"),
        (("", *validation(0.3, 0.5)[1:]), 0.3, None, "No validation"),
    ],
)
def test_validations_warn_at_once_and_the_edf_has_the_last_word(
    make_lab, capsys, set_up, error_deg, flag, warning
):
    lab, told = make_lab(**ONE_SEARCH, host={"validations": [set_up]}), []
    lab.when("instructions", 0.1, lambda: told.append(capsys.readouterr().err))
    lab.run()
    assert warning in told[0] if warning else "R recalibrates" not in told[0]
    assert column(lab.folder, "validation_error_deg") == [error_deg]
    assert column(lab.folder, "flags") == [flag]


@pytest.mark.slow
def test_each_trial_has_the_set_up_and_drift_check_before_it(make_lab, capsys):
    host = {
        "validations": [validation(0.3, 0.5), validation(0.4, 0.5), None],
        "drift_checks": [0, "escape", 0, 0, "escape"],
        "drifts_deg": [(0.1, 0.1), (1.8, 1.8), (0.2, 1.3), (0.4, 0.4)],
    }
    lab = make_lab(blocks=[{"task": "search"}], host=host)
    lab.run()
    assert "The drift check was 1.8° off" in capsys.readouterr().err
    assert column(lab.folder, "calibration") == [1, 2, 2, 3]
    assert column(lab.folder, "validation_error_deg") == [0.3, 0.4, 0.4, 0.4]
    assert column(lab.folder, "drift_error_deg") == [0.1, 1.8, 1.3, 0.4]
    assert column(lab.folder, "flags") == [None, "poor_drift_check", "poor_drift_check", None]


@pytest.mark.slow
@pytest.mark.parametrize(("eye", "expected"), [("left", (0.35, 0.58)), ("right", (0.30, 0.56))])
def test_a_real_files_lines_are_read_for_each_eye(shared, eye, expected):
    from gazeforage.experiment.records.journal.accuracy import Accuracy, accuracy_lines, corrected_by_edf

    text = (shared / "eyelink" / "bino1000.asc").read_text(encoding="ascii")
    lines = accuracy_lines(re.findall(r"^MSG\s+\d+ (.*)$", text, re.M))
    second = int([line for line in lines if line.startswith("TRIALID")][1].split()[1])
    accuracy = corrected_by_edf(Accuracy(), lines, second, eye)
    assert (accuracy.validation.mean_deg, accuracy.drift_deg) == expected


def test_the_links_wording_in_a_stored_journal_is_read_now():
    assert column(FIXTURES / "misread-v1", "validation_error_deg") == [2.4]
    assert "poor_validation" in column(FIXTURES / "misread-v1", "flags")[0]


@pytest.mark.slow
@pytest.mark.parametrize("host", [{"validations": [validation(0.7, 0.9)]}, {"drifts_deg": [(0.7, 0.7)] * 2}])
def test_an_error_of_half_an_item_is_flagged_where_there_are_items(make_lab, capsys, caplog, host):
    """A cell of 64 px is 1.78 cm wide, and 1.36° at 75 cm."""
    lab = make_lab(**BOTH, host=host)
    lab.run()
    assert "over half an item (0.68°)" in capsys.readouterr().err
    assert column(lab.folder, "flags") == ["error_over_half_item", None]
    assert "max_error_deg is 1°, but half an item is 0.68°" in command("check", lab.folder).out


@pytest.mark.slow
@pytest.mark.parametrize(("lost_ms", "alarm"), [(100, False), (1500, True)])
def test_blinks_raise_no_alarm_and_a_lost_eye_does(make_lab, capsys, lost_ms, alarm):
    lab = make_lab(blocks=ONE_ARRAY, foraging={"max_clicks": 99, "time_limit_s": 3})
    lab.host.gaze = lambda trial: lab.itinerary.gaze(trial, blind_ms=(50, 50 + lost_ms))
    lab.run()
    assert ("losing the eye" in capsys.readouterr().err) == alarm


def test_the_manual_lists_every_flag_with_its_meaning():
    from gazeforage.experiment.records.journal.flags import Flag

    page = (ROOT / "docs" / "data-quality.md").read_text(encoding="utf-8")
    table = page.partition("| Flag | Means |\n| --- | --- |\n")[2].partition("\n\n")[0]
    assert table.splitlines() == [f"| `{flag}` | {flag.meaning} |" for flag in Flag]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("phase", "after_s", "moved_px", "flags"),
    [
        ("array", 0.008, 0, ["doubled_press", None]),
        ("location", 0.12, 1, [None, "doubled_press"]),
        ("recognise_targets", 0.008, 0, ["doubled_press", None]),
        ("location", 0.2, 0, [None, None]),
        ("location", 0.05, 30, [None, None]),
    ],
)
def test_a_doubled_press_is_flagged(make_lab, phase, after_s, moved_px, flags):
    lab, echoes = make_lab(**BOTH), []

    def wear_the_button(display):
        hands = display.hands

        def poll(poll=hands.poll):
            inputs = poll()
            for press in (each for each in inputs if getattr(each, "down", False)):
                if display.screen.phase == phase:
                    moved = (press.at_px[0] + moved_px, press.at_px[1])
                    echoes.append(press._replace(t_s=press.t_s + after_s, at_px=moved))
            if echoes and echoes[0].t_s <= hands.clock.now_s():
                inputs += [echoes[0], echoes.pop(0)._replace(down=False)]
            return inputs

        hands.poll, lab.on_flip = poll, lambda display: None

    lab.on_flip = wear_the_button
    lab.run()
    assert column(lab.folder, "flags") == flags


@pytest.mark.parametrize(
    ("first_trial", "button", "doubled_in"),
    [
        pytest.param(3, "left", 3, id="same-button"),
        pytest.param(3, "right", None, id="other-button"),
        pytest.param(None, "left", None, id="answered-nothing"),
    ],
)
def test_only_the_same_button_doubles_a_press_that_answered_something(first_trial, button, doubled_in):
    watch = DoublingWatch()
    assert watch.doubles(Button(1.0, "left", True, (5, 5)), first_trial) is None
    assert watch.doubles(Button(1.01, button, True, (5, 5)), 4) == doubled_in


@pytest.mark.slow
@pytest.mark.parametrize(
    ("typed", "status"),
    [("has ", "complete"), ("has you", "complete"), ("sy", "skipped"), ("\u044b\u043d", "skipped")],
)
def test_skipping_asks_first_in_any_layout(make_lab, type_in_terminal, typed, status):
    lab = make_lab(blocks=ONE_ARRAY)
    lab.when("array", 0.3, type_in_terminal(typed))
    lab.run()
    assert column(lab.folder, "status") == [status]


def test_a_late_yes_does_not_skip_the_next_trial(make_lab):
    lab = make_lab(blocks=[ONE_ARRAY[0] | {"trials": 2}], foraging={"max_clicks": 2})
    lab.when("array", 0.3, CTRL["s"])
    lab.when("array", 0.1, "y", trial=2)
    lab.run()
    assert column(lab.folder, "status") == ["complete"] * 2


@pytest.mark.slow
def test_the_closing_message_offers_a_trial_that_was_never_seen(make_lab):
    lab = make_lab(**ONE_SEARCH)
    lab.when("cue", 0.1, CTRL["s"] + "y")
    end = lab.run()
    assert len(end) == 5
    assert "trial 1. --resume runs such trials" in str(end)
    assert "--resume" not in str(lab.run(resume=True))
    assert column(lab.folder, "flags") == ["run_later"]


@pytest.mark.parametrize(
    "lengths",
    [
        {"distance_cm": 0.75},
        {"distance_cm": 750},
        {"distance_cm": 24},
        {"width_cm": 0.53},
        {"width_cm": 533},
        {"width_cm": 21, "size_px": [3840, 2160]},
    ],
)
def test_a_length_in_another_unit_is_refused_in_a_file_but_not_in_a_journal(make_study, lengths):
    document = Document(make_study(rig=lengths) / "rig.yaml")
    with pytest.raises(GazeforageError, match=rf"{next(iter(lengths))}: \S+ is implausible"):
        document.validated(Rig, 1, {})
    assert Rig.model_validate({"version": 1, **lengths}).implausible()
