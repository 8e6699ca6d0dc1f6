"""Drifting items, gaze windows and selection by gaze, through the frame loop in virtual time."""

import math

import numpy as np
import pytest
from all_rounder import AllRounder
from PIL import Image
from recordings import scanpath
from virtual_lab import VirtualDisplay, VirtualLab

from gazeforage.experiment import init_study, read_tables, replay
from gazeforage.experiment.lab.trackers.stream import DwellWatch
from gazeforage.experiment.records.sessions.folders import Runs
from gazeforage.experiment.records.sessions.rerun import verify
from gazeforage.experiment.records.sessions.shown_screens import Showing
from gazeforage.protocols.play.events import Press
from gazeforage.stimuli.items.arrays import Scatter
from gazeforage.stimuli.prompts import Dwell
from gazeforage.stimuli.screen import Screen

SHAPES = {
    "targets": [{"shape": "disc", "colour": "red", "count": 5}],
    "distractors": [{"shape": "square", "colour": "blue", "count": 2}],
}
FREE = {
    "learn": "show",
    "placement": "scattered",
    "item_px": 24,
    "shuffle_period_s": None,
    "conditions": {"S": SHAPES},
}
ONE = [{"task": "foraging", "condition": "S", "trials": 1}]


def test_a_click_is_judged_against_a_late_frame_and_replay_shows_it(make_lab, tmp_path, monkeypatch):
    """Every flip is 50 ms late, in which time an item moves by nearly twice its size."""
    lab = make_lab(blocks=ONE, foraging=FREE | {"speed_px_s": 900, "max_clicks": 5}, rig={"tracker": "none"})
    draw = VirtualDisplay.draw

    def draw_slowly(display, screen, extras=()):
        lab.time.sleep(0.05 * screen.timed)
        draw(display, screen, extras)

    monkeypatch.setattr(VirtualDisplay, "draw", draw_slowly)
    lab.run(volunteer=AllRounder())
    tables, session = read_tables(lab.folder), Runs(lab.folder).session("p01")
    assert list(tables.clicks.outcome) == ["target"] * 5
    assert "dropped_frames" in tables.trials["flags"][0]
    assert verify(session)
    (segment,) = session.segments
    presses = [entry for entry in segment.entries() if isinstance(entry, Press)]
    showing = Showing(segment, 1)
    for press in presses:
        assert press.t_s - press.frame_s > 0.04
        array = showing.frame(press.t_s).array
        assert array.box(array.cell_at(press.x_px, press.y_px)).centre == (press.x_px, press.y_px)
    click = tables.clicks.iloc[2]
    still = Image.open(replay(lab.folder, "p01", tmp_path / "click.png", at_s=click.time_s))
    assert still.getpixel((round(click.x_px) + 16, round(click.y_px) + 16 + 56)) == (255, 0, 0)


@pytest.mark.slow
def test_a_journal_of_moving_items_grows_with_its_clicks_and_not_its_frames(make_lab):
    def size(speed_px_s, limit_s):
        foraging = FREE | {"speed_px_s": speed_px_s, "time_limit_s": limit_s}
        lab = make_lab(blocks=ONE, foraging=foraging, rig={"tracker": "none"})
        lab.run(volunteer=AllRounder(pace=10_000))
        lines = Runs(lab.folder).session("p01").segments[0].path.read_bytes().splitlines()
        return sum(len(line) for line in lines if b'"flips"' not in line[:20])  # every design has those

    assert size(60, 20) < size(60, 2) + 50


def test_a_window_follows_the_newest_sample_and_hides_the_scene_when_the_eye_is_lost(make_lab):
    search = {"window": {"radius_px": 90}, "budgets": {4: 1}, "reports": []}
    lab = make_lab(blocks=[{"task": "search", "trials": 1}], search=search)
    lab.host.gaze = lambda trial: lab.itinerary.gaze(trial, blind_ms=(400, 600))
    frames = []
    lab.on_flip = lambda display: (
        display.screen.follows_gaze and frames.append(display.screen.elements[0].gaze_px)
    )
    lab.run(volunteer=AllRounder())
    places = list(dict.fromkeys(filter(None, frames)))
    assert places == lab.itinerary.places(1)
    assert frames.count(None) == pytest.approx(0.2 * 60, abs=1)
    trial = read_tables(lab.folder).trials.iloc[0]
    assert 0.005 < trial.window_lag_s <= trial.window_lag_max_s < 1 / 60


def test_gaze_at_the_tracker_takes_items(make_lab):
    lab = make_lab(blocks=ONE, foraging=FREE | {"select": "gaze", "select_dwell_s": 0.1, "max_clicks": None})
    centres = lab.itinerary.trials[1].corners_px[0] + 12 + lab.itinerary.origin(1)
    landings = [tuple(centres[thing].tolist()) for thing in (0, 5, 1, 2, 3, 4)]
    lab.host.gaze = lambda trial: scanpath((960, 568), landings)
    lab.run(volunteer=AllRounder(pace=10_000))
    tables = read_tables(lab.folder)
    assert list(tables.clicks.outcome) == ["target", "distractor", *["target"] * 4]
    assert np.allclose(tables.clicks.time_s - tables.fixations.onset_s[1:].to_numpy(), 0.1, atol=0.004)
    assert list(tables.trials.end_reason) == ["no_targets"]


@pytest.mark.parametrize(
    ("stretches", "taken_ms"),
    [
        ([(100, 50), (10, 150)], [150]),
        ([(10, 500)], []),  # it appeared under the eyes
        ([(10, 200), (100, 10), (10, 150)], [310]),
        ([(100, 50), (10, 90), (math.nan, 20), (10, 90)], []),  # a blink
        ([(100, 50), (10, 60), (30, 60)], []),  # from one item to the next
    ],
)
def test_a_dwell_is_unbroken_and_chosen(stretches, taken_ms):
    array = Scatter((200, 20), 20, ("a", "b"), ((0, 0), (20, 0)))
    watch = DwellWatch()
    watch.flipped(Screen("array", (200, 20), (0, 0, 0), (array,), prompt=Dwell(dwell_s=0.1)), 1, 0.0)
    places = [x_px for x_px, duration_ms in stretches for _ in range(duration_ms)]
    assert [ms for ms, x_px in enumerate(places) if watch.add(ms / 1000, (x_px, 10))] == taken_ms


@pytest.mark.slow
def test_patches_follow_each_other_with_no_drift_check(make_lab):
    blocks = [{"task": "foraging", "condition": "S", "trials": 3}]
    lab = make_lab(blocks=blocks, foraging=FREE | {"leave": {"travel_s": 2}})
    lab.run(volunteer=AllRounder(stay=1))
    trials = read_tables(lab.folder).trials
    gaps_s = (trials.onset_s.diff() - trials.duration_s.shift())[1:]
    assert list(gaps_s) == pytest.approx([2, 2], abs=1 / 60)
    assert lab.host.calls.count("doDriftCorrect") == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("design", "reason"),
    [("gaze-foraging", "goal"), ("moving-patches", "left"), ("preview-and-window", "found")],
)
def test_an_agent_can_be_watched(design, reason, tmp_path, monkeypatch):
    lab = VirtualLab(init_study(tmp_path, design=design), monkeypatch.setattr)
    pilot = lab.run(agent="random-target", slot=2, trials=2, volunteer=AllRounder(pace=10_000)).folder.parent
    tables = read_tables(pilot)
    assert list(tables.trials.end_reason) == [reason] * 2
    assert "blank" not in list(tables.clicks.outcome)
    assert verify(Runs(pilot).session("p01")) > 10
