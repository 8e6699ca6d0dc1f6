"""What the host is told: the calibration's area and pattern, and a lab's own commands."""

import math

import pytest
from commands import refusal, succeeds

from gazeforage.experiment.records.journal.entries import EdfOpened
from gazeforage.experiment.records.sessions.folders import Runs
from gazeforage.stimuli import GazeforageError

ARRAY = [{"task": "foraging", "condition": "UnValEqPre", "trials": 1}]


def settings_sent(lab):
    """Return the journal's, after checking that the host was sent those, in that order."""
    lab.run(trials=1)
    (segment,) = Runs(lab.folder).session("p01").segments
    (opened,) = (entry for entry in segment.entries() if isinstance(entry, EdfOpened))
    assert "\n".join(opened.commands) in "\n".join(lab.host.commands)
    return dict(command.split(" = ") for command in opened.commands)


def area_deg(lab, settings):
    assert settings["validation_area_proportion"] == settings["calibration_area_proportion"]
    rig, shares = lab.study.rig, map(float, settings["calibration_area_proportion"].split())
    sides_cm = [
        share * side_px * rig.width_cm / rig.size_px[0]
        for share, side_px in zip(shares, rig.size_px, strict=True)
    ]
    return [math.degrees(2 * math.atan(side_cm / 2 / rig.distance_cm)) for side_cm in sides_cm]


@pytest.mark.slow
def test_the_targets_span_the_stimuli_and_are_worked_out_last(make_lab):
    lab = make_lab(blocks=[{"task": "search"}])
    settings = settings_sent(lab)
    assert area_deg(lab, settings) == pytest.approx(
        [21.5, 16.2], abs=0.1
    )  # 1024 × 768 px of 0.278 mm, at 75 cm
    assert list(settings.items())[-1] == ("calibration_type", "HV9")
    assert "EyeLink's range" not in succeeds("check", lab.folder).out


@pytest.mark.slow
def test_the_targets_stay_in_the_trackers_range_and_check_says_that_the_stimuli_do_not(make_lab):
    lab = make_lab(blocks=ARRAY, rig={"distance_cm": 40})
    across, down = area_deg(lab, settings_sent(lab))
    assert 31.9 < across <= 32
    assert 24.9 < down <= 25
    said = " ".join(succeeds("check", lab.folder).out.split())
    assert "outside the EyeLink's range of 32° × 25°" in said
    assert "68 cm away" in said  # 1080 px are 30 cm, which is 25° from 67.7


@pytest.mark.slow
@pytest.mark.parametrize(
    ("mount", "eyelink", "pattern"),
    [
        ("RTABLER", {}, "HV13"),
        ("RBTABLER", {"calibration": "HV5"}, "HV5"),
        ("MTABLER", {"commands": ["elcl_select_configuration = ARTABLER"]}, "HV13"),
        ("BTABLER", {}, "HV9"),
        (None, {}, "HV9"),
    ],
)
def test_remote_mode_has_no_nine_points(make_lab, mount, eyelink, pattern):
    lab = make_lab(blocks=ARRAY, host={"mount": mount}, eyelink=eyelink)
    assert settings_sent(lab)["calibration_type"] == pattern


@pytest.mark.slow
def test_a_labs_commands_follow_ours_and_one_that_the_host_refuses_is_named(make_lab):
    commands = ["heuristic_filter = 1 1", "calibration_area_proportion = 0.5 0.5"]
    lab = make_lab(blocks=ARRAY, eyelink={"commands": commands})
    settings = settings_sent(lab)
    assert (settings["heuristic_filter"], settings["calibration_area_proportion"]) == ("1 1", "0.5 0.5")
    lab.host.refused_settings = ("heuristic_filter",)
    with pytest.raises(GazeforageError, match=r"heuristic_filter = 1 1.*Change eyelink\.commands"):
        lab.run("p02")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("Screen_Pixel_Coords=0 0 99 99", "through size_px"),
        ("link_event_filter = LEFT", "the logs rely on"),
        ("a = 1\nb = 2", "one line"),
        ("a = %s", "no %"),
    ],
)
def test_a_command_that_would_spoil_the_logs_is_refused(make_study, command, cause):
    assert cause in refusal("check", make_study(rig={"eyelink": {"commands": [command]}}))
