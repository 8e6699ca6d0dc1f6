"""What the tables say of what a participant did."""

import math

import numpy as np
import pytest
from recordings import read_asc, scanpath
from virtual_lab import CTRL
from volunteer import BLINK, Click, Volunteer, elements

from gazeforage.experiment import read_tables, simulate
from gazeforage.experiment.records.sessions.folders import Runs
from gazeforage.experiment.records.sessions.rerun import verify
from gazeforage.stimuli.items.arrays import Grid

SEARCHES = [{"task": "search"}]


def arrays(*practice):
    return [{"task": "foraging", "condition": "UnValEqPre", "trials": 1, "practice": p} for p in practice]


@pytest.mark.slow
def test_practice_points_are_in_no_total(make_lab):
    lab = make_lab(blocks=arrays(True, False, False), foraging={"max_clicks": 2, "learn": "show"})
    lab.run(trials=2)
    end = lab.run(resume=True)
    tables = read_tables(lab.folder)
    practice, *scored = tables.trials.score
    assert practice > 0
    assert end.total_score == tables.participants.total_score[0] == sum(scored)


def test_a_score_below_zero_is_not_clipped(make_lab):
    class Contrary(Volunteer):
        def _array(self, screen):
            grid = elements(screen, Grid)[0]
            cell = next(n for n, key in enumerate(grid.cells) if key and key not in self.values)
            yield Click(*map(round, grid.box(cell).centre))
            yield BLINK

    lab = make_lab(blocks=arrays(False), foraging={"max_clicks": 2, "shuffle_period_s": None})
    lab.run(volunteer=Contrary())
    assert read_tables(lab.folder).trials.loc[0, ["score", "norm_score"]].tolist() == [-2, -2 / 32]


@pytest.mark.parametrize(("x_px", "flags"), [(-400, "response_outside"), (1424, "response_outside"), (0, "")])
def test_a_location_click_outside_the_scene_is_flagged(make_lab, x_px, flags):
    class Stray(Volunteer):
        def _location(self, screen):
            yield Click(x_px, 300)

    lab = make_lab(blocks=SEARCHES, search={"generated_scenes": 1})
    lab.run(volunteer=Stray())
    assert read_tables(lab.folder).trials["flags"].fillna("").tolist() == [flags]


def test_the_nearest_item_is_the_one_that_a_plain_search_of_the_layout_finds(make_study):
    tables = read_tables(simulate(make_study(blocks=arrays(False, False)), "chance", 2), layouts=True)
    keys = ["participant", "trial", "layout"]
    layouts, clicks = (dict(list(table.groupby(keys))) for table in (tables.layouts, tables.clicks))
    for fixation in tables.fixations.itertuples():
        key = (fixation.participant, fixation.trial, fixation.layout)
        made = clicks.get(key, tables.clicks[:0]).itertuples()
        gone = {(click.y_px // 64, click.x_px // 64) for click in made if click.time_s < fixation.onset_s}
        distances = [
            (math.dist((fixation.x_px, fixation.y_px), (64 * at.column + 32, 64 * at.row + 32)), at.item)
            for at in layouts[key].itertuples()
            if (at.row, at.column) not in gone
        ]
        least = min(distances)[0]
        assert fixation.nearest_item_distance_px == pytest.approx(least, abs=0.01)
        assert fixation.nearest_item in [item for distance, item in distances if distance == least]
    assert tables.fixations["item"].isna().sum() > 20, "many fell on an empty cell"


def test_saccades_say_which_spent_the_budget(make_lab):
    def gaze(trial):
        left, top = lab.itinerary.origin(trial)
        landings = [(left - 30 * n * n, top - 40 * n * n) for n in (1, 2, 3, 4)]
        stretch = scanpath((left, top), landings, blinks=(1,))
        stretch.events.insert(0, ("ESACC", 1, -30, 5, (left, top)))
        return stretch

    search = {"generated_scenes": 1, "budgets": {2: 1}, "linger_s": 0.5}  # the last is made as it lingers
    lab = make_lab(blocks=SEARCHES, search=search, host={"gaze": gaze})
    lab.run()
    saccades = read_tables(lab.folder, saccades=True).saccades
    assert saccades.onset_s.tolist() == pytest.approx([-0.03, 0.26, 0.56, 0.86, 1.16], abs=0.002)
    assert saccades.amplitude_px.tolist()[1:] == [50, 150, 250, 350]
    assert saccades.blink.tolist() == [False, False, True, False, False]
    assert saccades.counted.tolist() == [False, True, False, True, False]


@pytest.mark.slow
def test_saccades_of_a_real_recording_have_the_trackers_own_amplitudes(make_lab, shared):
    path = shared / "eyelink" / "monoRemote500.asc"
    stretch = read_asc(path)[0]
    foraging = {"time_limit_s": stretch.samples[-1][0] / 1000, "max_clicks": 999}
    lab = make_lab(blocks=arrays(False), foraging=foraging, host={"gaze": lambda _: stretch, "eyes": (0,)})
    lab.run()
    ours = read_tables(lab.folder, saccades=True).saccades
    lines = [
        line.split() for line in path.read_text(encoding="ascii").splitlines() if line.startswith("ESACC")
    ]
    theirs = np.array([line[5:9] for line in lines[: len(ours)]], float)
    assert len(ours) == sum(event[0] == "ESACC" for event in stretch.events) > 50
    errors_px = ours.amplitude_px - np.hypot(*(theirs[:, 2:] - theirs[:, :2]).T)
    assert errors_px.abs().median() < 4 < 60 < ours.amplitude_px.median()


@pytest.mark.slow
def test_a_trial_skipped_before_its_scene_is_run_by_a_resume_and_one_that_was_seen_is_not(make_lab):
    lab = make_lab(blocks=SEARCHES, search={"cue_s": 2})
    lab.when("cue", 0.1, CTRL["s"] + "y", trial=2)
    lab.when("scene", 0.1, CTRL["s"] + "y", trial=3)
    lab.run()
    assert list(read_tables(lab.folder).trials.status) == ["complete", "skipped", "skipped", "complete"]
    end = lab.run(None, resume=True, ask=lambda question: "")
    trials = read_tables(lab.folder).trials
    assert [report["scene"] for report in lab.volunteer.reports] == [trials.scene[1]]
    assert list(trials.status) == ["complete", "complete", "skipped", "complete"]
    assert list(trials["flags"].fillna("")) == ["", "run_later", "", ""]
    assert (end.trials_done, list(trials.segment)) == (4, [1, 2, 1, 1])
    assert verify(Runs(lab.folder).session("p01"))
