import json

import numpy as np
import pandas as pd
import pytest

from gazeforage.experiment.analysis.tasks.foraging.read_wang import (
    read_foraging_clicks,
    read_saccade_sizes_deg,
)
from gazeforage.experiment.analysis.tasks.search.read_visions import read_visions
from gazeforage.stimuli.errors import GazeforageError

SCANPATH = {"subject": "07", "image_height": 768, "image_width": 1024, "target_found": True}
SCANPATH |= {"target_bbox": [10, 200, 82, 272], "max_fixations": 5, "X": [1, 2], "Y": [3, 4], "T": [100, 250]}
CLICKS = "condition,participant,trial,click,item,points,time_ms,x_px,y_px\n"


def write_paths(folder, **changes):
    (folder / "paths").mkdir(exist_ok=True)
    (folder / "paths" / "subj07_scanpaths.json").write_text(json.dumps({"a.jpg": SCANPATH | changes}))
    return folder / "paths"


def test_boxes_are_row_first_and_times_are_milliseconds(tmp_path):
    tables = read_visions(write_paths(tmp_path))
    trial = tables.trials.iloc[0]
    assert trial[["target_x_px", "target_y_px", "max_saccades"]].tolist() == [236, 46, 4]
    assert tables.fixations["duration_s"].tolist() == [0.1, 0.25]


def test_times_that_do_not_fit_the_path_are_missing_and_counted(tmp_path, caplog):
    assert read_visions(write_paths(tmp_path, T=[1, 2, 3])).fixations["duration_s"].isna().all()
    assert "in 1 of 1 scanpaths, T is not as long as X" in caplog.text


def test_a_scanpath_may_have_no_budget(tmp_path):
    trials = read_visions(write_paths(tmp_path, max_fixations=None)).trials
    assert trials["max_saccades"].isna().all()
    assert trials["n_saccades"].tolist() == [1]


@pytest.mark.parametrize(
    "saved",
    [
        pytest.param((CLICKS + "UnValEqPre,José,1,1,T1,2,950.5,548,160,").encode(), id="trailing-comma"),
        pytest.param(
            (CLICKS.replace(",", ";") + "UnValEqPre;José;1;1;T1;2;950,5;548;160\n;;;;;;;;").encode("cp1252"),
            id="spanish-excel",
        ),
    ],
)
def test_clicks_may_have_been_through_a_spreadsheet(tmp_path, saved):
    (tmp_path / "clicks.csv").write_bytes(saved)
    clicks = read_foraging_clicks(tmp_path).clicks
    assert clicks[["participant", "time_s", "x_px"]].to_numpy().tolist() == [["José", 0.9505, 100]]


def test_responses_find_their_subject_without_its_leading_zero(tmp_path, caplog):
    (tmp_path / "responses.csv").write_text(
        "subject,image,trial_order,response_x,response_y,radius\n7,b.jpg,1,0,0,3\n7,a.jpg,2,5,6,9\n"
    )
    tables = read_visions(write_paths(tmp_path))
    assert tables.trials[["trial", "response_x_px", "radius_px"]].to_numpy().tolist() == [[2, 5, 9]]
    assert set(tables.fixations["trial"]) == {2}
    assert "1 responses have no scanpath" in caplog.text


@pytest.mark.parametrize("changes", [{"X": [1]}, {"target_bbox": [1]}, {"image_width": 0}], ids=str)
def test_a_broken_scanpath_names_its_file(tmp_path, changes):
    with pytest.raises(GazeforageError, match="subj07_scanpaths"):
        read_visions(write_paths(tmp_path, **changes))


def test_a_folder_without_scanpaths_is_refused(tmp_path):
    with pytest.raises(GazeforageError, match="has no scanpaths"):
        read_visions(tmp_path)


@pytest.mark.slow
def test_every_interiors_scanpath_is_read_with_its_response(searchers):
    trials = searchers.trials
    assert (len(searchers.participants), len(trials)) == (38, 4863)
    assert np.array_equal(trials["target_x_px"], trials["target_left"] + 36)
    assert np.array_equal(trials["found"], trials["found_online"])
    assert len(searchers.fixations) == trials["n_fixations"].sum()


@pytest.mark.slow
def test_foraging_scores_equal_the_released_ones(foragers, shared):
    released = pd.read_csv(shared / "foraging-human" / "trials.csv", dtype={"participant": str})
    ours, theirs = (t.sort_values(["condition", "participant", "trial"]) for t in (foragers.trials, released))
    columns = ["score", "upper_bound", "n_clicks"]
    assert np.array_equal(ours[columns], theirs[columns])
    assert read_saccade_sizes_deg(shared / "foraging-human").mean() == pytest.approx(4.05, abs=0.005)


@pytest.mark.parametrize(
    ("row", "column"),
    [("UnValEqPre,1,1,1,T9,2,9,9,9", "item"), ("UnValEqPre,1,1,1,T1,2,soon,9,9", "time_ms")],
)
def test_a_wrong_cell_is_named(tmp_path, row, column):
    (tmp_path / "clicks.csv").write_text(CLICKS + row)
    with pytest.raises(GazeforageError, match=f'row 2, column "{column}"'):
        read_foraging_clicks(tmp_path)
