import shutil
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pytest
from commands import refusal
from full_disk import on_a_full_disk
from PIL import Image

from gazeforage.experiment import load_study, read_tables, replay, simulate

GAZE, MARGIN_PX = (0, 0x72, 0xB2), 16


@pytest.fixture(scope="module")
def pilot(make_study):
    foraging = {"max_clicks": 6, "backing": "white"}
    return simulate(make_study(foraging=foraging, search={"budgets": {4: 1}}), "chance", 1)


@pytest.fixture(scope="module")
def small_pilot(make_study, two_kinds_of_scene):
    """Its searches have small scenes, which are quick to film."""
    search = {"cue_s": 0.4, "budgets": {4: 1}, "fit_within_px": [400, 300], "min_start_distance_px": 50}
    search["scenes"] = load_study(two_kinds_of_scene).protocol.search.scenes
    return simulate(make_study(blocks=[{"task": "search"}], search=search), "chance", 1)


def still(pilot, tmp_path, **choices):
    return np.asarray(Image.open(replay(pilot, "sim0001", tmp_path / "a.png", **choices)))


def test_a_still_shows_the_scene_and_each_fixation_where_the_table_has_it(pilot, tmp_path):
    tables, pixels = read_tables(pilot), still(pilot, tmp_path, trial=3)
    scene = load_study(pilot.parents[1]).gallery.image(f"scene/{tables.trials['scene'][2]}")
    assert (pixels[MARGIN_PX:, MARGIN_PX:][:768, :1024] == np.asarray(scene)).all(axis=2).mean() > 0.9
    places = tables.fixations.query("trial == 3", engine="python")[["x_px", "y_px"]].to_numpy(int) + MARGIN_PX
    assert len(places) == 5
    assert all((pixels[y - 7 : y + 8, x - 7 : x + 8] == GAZE).all(axis=2).mean() > 0.5 for x, y in places)


def test_a_moment_shows_the_layout_of_that_time(pilot, tmp_path):
    layouts = read_tables(pilot, layouts=True).layouts.query("trial == 1", engine="python")
    for at_s, layout in ((0.0, 0), (3.01, 1)):
        array = still(pilot, tmp_path, trial=1, at_s=at_s)[MARGIN_PX + 56 :, MARGIN_PX:][:1024, :1024]
        filled = (array != 128).any(axis=2).reshape(16, 64, 16, 64).mean(axis=(1, 3)) > 0.8
        assert (
            np.argwhere(filled).tolist()
            == layouts[layouts["layout"] == layout][["row", "column"]].values.tolist()
        )


@pytest.mark.slow
def test_a_decision_map_changes_the_stimulus_only(pilot, tmp_path):
    plain, mapped = still(pilot, tmp_path, trial=3), still(pilot, tmp_path, trial=3, decision_map="nnelm")
    assert (plain != mapped).any(axis=2)[MARGIN_PX:768, MARGIN_PX:1024].mean() > 0.9
    assert (plain[-32:] == mapped[-32:]).all()


@pytest.mark.slow
def test_a_video_lasts_as_long_as_the_trial(small_pilot, tmp_path):
    trial = read_tables(small_pilot).trials.iloc[2]
    _, seconds = imageio_ffmpeg.count_frames_and_secs(
        replay(small_pilot, "sim0001", tmp_path / "-a b.mp4", trial=3)
    )
    cue_to_scene_s, last_frame_s = 0.4 + 0.1 + 0.5, 0.8
    assert seconds == pytest.approx(
        cue_to_scene_s + trial.duration_s + trial.radius_time_s + last_frame_s, abs=0.1
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--participant", "sim001", "--out", "a.png"], "The closest is sim0001."),
        (["--participant", "sim0001", "--trial", 7, "--out", "a.png"], "go from 1 to 6"),
        (["--participant", "sim0001", "--out", "a.gif"], "must end in .mp4"),
        (["--participant", "sim0001", "--at", 99, "--out", "a.png"], "not 99"),
    ],
)
def test_what_is_not_there_is_refused(pilot, arguments, message):
    assert message in refusal("replay", pilot, *arguments)


@pytest.mark.parametrize("name", ["a.mp4", "a.png"])
@pytest.mark.slow
def test_a_full_disk_is_an_error_and_leaves_the_old_file(small_pilot, tmp_path, name):
    out = tmp_path / name
    out.write_bytes(b"old")
    said = on_a_full_disk("replay", small_pilot, "--participant", "sim0001", "--trial", 3, "--out", out)
    assert f"{out} cannot be written" in said
    assert "space" in said
    assert list(tmp_path.iterdir()) == [out]
    assert out.read_bytes() == b"old"


@pytest.mark.parametrize("name", ["scenes/room1.png", "pictures/new.png", "data/p01/viewer/trial-001.jpg"])
def test_a_replay_never_lands_on_a_studys_own_files(tmp_path, name):
    study = shutil.copytree(Path(__file__).parents[2] / "fixtures" / "own-names-v1", tmp_path / "study")
    before = {path: path.read_bytes() for path in study.rglob("*.*")}
    assert str(study / name) in refusal("replay", study, "--participant", "p01", "--out", study / name)
    assert {path: path.read_bytes() for path in study.rglob("*.*")} == before


@pytest.mark.parametrize("name", ["a.png", "a.jpg"])
def test_a_still_replaces_an_earlier_one(small_pilot, tmp_path, name):
    first = replay(small_pilot, "sim0001", tmp_path / name, trial=3).read_bytes()
    assert replay(small_pilot, "sim0001", tmp_path / name, trial=4).read_bytes() != first
