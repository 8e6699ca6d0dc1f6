"""Frames, in virtual time."""

import gc
import threading

import numpy as np
import pytest
from volunteer import BLINK, Volunteer, elements

from gazeforage.experiment import read_tables
from gazeforage.experiment.lab import recorder
from gazeforage.experiment.lab.display.base import Button
from gazeforage.experiment.lab.session.preflight import check_rig
from gazeforage.experiment.records.journal.entries import Flips
from gazeforage.experiment.records.sessions.folders import Runs
from gazeforage.protocols.play.events import Shown
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.items.arrays import Grid
from gazeforage.stimuli.render import Renderer
from gazeforage.stimuli.screen import Number, Screen

ONE_ARRAY = [{"task": "foraging", "condition": "UnValEqPre", "trials": 1}]


class Idle(Volunteer):
    def _array(self, screen):
        yield BLINK


def entries(lab, kind):
    return [e for e in Runs(lab.folder).session("p01").segments[0].entries() if isinstance(e, kind)]


@pytest.mark.slow
@pytest.mark.parametrize("refresh_hz", [59.94, 60, 85, 144])
def test_each_change_is_shown_on_the_first_frame_at_which_it_is_due(make_lab, refresh_hz):
    foraging = {"time_limit_s": 7.3, "shuffle_period_s": 0.7}
    lab = make_lab(blocks=ONE_ARRAY, foraging=foraging, rig={"refresh_hz": refresh_hz})
    lab.run(volunteer=Idle())
    tables = read_tables(lab.folder, layouts=True)
    shown_s = [*tables.layouts.groupby("layout").onset_s.first(), tables.trials.duration_s[0]]
    due = np.array([*np.arange(11) * 0.7, 7.3]) * refresh_hz
    assert np.array(shown_s) * refresh_hz == pytest.approx(np.ceil(due - 0.2499), abs=0.01)


def test_every_flip_is_recorded_and_dropped_ones_flag_their_trial(make_lab):
    lab, flips_s = make_lab(), []
    lab.on_flip = lambda display: flips_s.append(lab.time.now_s)
    lab.when("array", 0.5, lambda: lab.time.sleep(3 / 60), trial=2)
    lab.when("cue", 0.1, lambda: lab.time.sleep(3 / 60))  # not a timed screen
    lab.run()
    runs = entries(lab, Flips)
    logged_s = np.concatenate([run.t_s + np.cumsum([0, *run.intervals_us]) / 1e6 for run in runs])
    assert np.diff(logged_s) == pytest.approx(np.diff(flips_s[39:]), abs=3e-6)  # the first 39 test the rate
    assert all(abs(logged_s - shown.t_s).min() < 1e-4 for shown in entries(lab, Shown))
    trials = read_tables(lab.folder).trials
    assert list(trials.dropped_frames) == [0, 3, 0, 0, 0, 0]
    assert list(trials["flags"].fillna("")) == ["", "dropped_frames", "", "", "", ""]


@pytest.mark.slow
def test_a_click_during_a_flip_is_scored_on_the_layout_before_it(make_lab):
    lab, grids = make_lab(blocks=ONE_ARRAY, foraging={"time_limit_s": 1.5}), []

    def click_as_it_shuffles(display):
        grids.extend(elements(display.screen, Grid))
        if len(grids) > 1 and grids[-1].layout != grids[-2].layout:
            old, new = grids[-2:]
            cell = next(
                n for n, key in enumerate(old.cells) if key in lab.volunteer.values and not new.cells[n]
            )
            x, y = old.box(cell).centre
            display.hands.inputs.append(Button(display.hands.clock.now_s(), "left", True, (448 + x, 56 + y)))
            grids.clear()

    lab.on_flip = click_as_it_shuffles
    lab.run(volunteer=Idle())
    assert read_tables(lab.folder).clicks[["layout", "outcome"]].values.tolist() == [[0, "target"]]


@pytest.mark.slow
def test_timed_frames_have_no_new_picture_no_disk_write_and_no_collection(make_lab, monkeypatch):
    lab, prepared, drawn, writers = make_lab(), set(), [], set()
    flush = recorder._GrowingFile.flush

    def timed():
        return lab.display.screen is not None and lab.display.screen.phase in ("array", "scene")

    def watch(display):
        display.prepare = lambda given, background: (prepared.clear(), prepared.update(given))
        if timed():
            assert not gc.isenabled()
            new = [each for each in display.screen.elements if each not in prepared]
            (grid,) = [each for each in prepared if isinstance(each, Grid)] or [None]
            assert all(isinstance(each, Number) or set(each.cells) <= set(grid.cells) for each in new)
            drawn.append(display.screen.phase)

    def watched_flush(stream):
        writers.add(threading.current_thread().name if timed() else "recorder")
        flush(stream)

    lab.on_flip = watch
    monkeypatch.setattr(recorder._GrowingFile, "flush", watched_flush)
    lab.run()
    assert set(drawn) == {"array", "scene"}
    assert writers == {"recorder"}
    assert gc.isenabled()


@pytest.mark.slow
def test_the_photodiode_patch_marks_onset_shuffles_and_offset(make_lab):
    rig = {"photodiode": {"corner": "top-right", "side_px": 40}}
    lab, frames = make_lab(blocks=ONE_ARRAY, foraging={"time_limit_s": 2.5}, rig=rig), []
    lab.on_flip = lambda display: frames.append((display.screen.phase, display.extras))
    lab.run(volunteer=Idle())
    light = [(phase == "array", extras[0].colour[0]) for phase, extras in frames if extras]
    assert [n for n, level in enumerate(level for timed, level in light if timed) if level != 255] == [
        60,
        120,
    ]
    assert {level for timed, level in light if not timed} == {0}
    patch = Screen("blank", (1920, 1080), (0, 0, 0), dict(frames)["array"])
    assert Renderer(lab.study.gallery).render(patch).getbbox() == (1880, 0, 1920, 40)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "subject", "complaint"),
    [
        ({"display_px": (1536, 864)}, "display", r"1536 × 864 px, but rig.yaml says 1920 × 1080"),
        ({"refresh_hz": 75}, "refresh", "refreshes at 75 Hz, but rig.yaml says 60"),
        ({"refresh_hz": None}, "refresh", "vertical sync"),
    ],
)
def test_a_display_unlike_the_rigs_fails_check_and_run_but_not_a_rehearsal(
    make_lab, change, subject, complaint
):
    lab = make_lab(blocks=ONE_ARRAY)
    assert [finding.ok for finding in check_rig(lab.folder)] == [True] * 4
    vars(lab).update(change)
    assert [finding.subject for finding in check_rig(lab.folder) if not finding.ok] == [subject]
    with pytest.raises(GazeforageError, match=complaint):
        lab.run()
    assert not (lab.folder / "data").exists()
    runs = lab.run(tracker="mouse").folder.parent
    assert (read_tables(runs).participants.display_scale[0] < 1) == (subject == "display")


def test_check_leaves_a_running_session_alone(make_lab):
    lab, findings = make_lab(blocks=ONE_ARRAY), []
    lab.when("array", 0.5, lambda: findings.extend(check_rig(lab.folder)))
    lab.run()
    assert [finding.ok for finding in findings] == [None, None, None, True]
    assert lab.host.calls.count("getTrackerVersionString") == 1
