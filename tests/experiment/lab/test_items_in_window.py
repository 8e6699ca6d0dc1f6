"""Items in the real window: against the renderer, and against PsychoPy's own grating."""

import json

import numpy as np
import pytest
from forks import finished, forked
from PIL import Image
from xserver import DISPLAY_PX, SUPPORT

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def probed(x_of_size, make_study, tmp_path_factory):
    blocks = [{"task": "foraging", "condition": "UnValEqPre", "trials": 1}]
    rig = {"size_px": DISPLAY_PX, "vsync": False, "gamma": 2.2}
    study = make_study(rig=rig, blocks=blocks, foraging={"cell_px": 48})
    out = tmp_path_factory.mktemp("items")
    done = finished(forked(SUPPORT / "item_probe.py", study, out, env=x_of_size(DISPLAY_PX).env))
    assert done.returncode == 0, done.stderr
    return out


def pixels(folder, name):
    return np.asarray(Image.open(folder / f"{name}.png"), int)


def worst_differences(folder):
    names = [path.name.partition(".")[0] for path in folder.glob("*.window.png")]
    return {
        name: abs(pixels(folder, f"{name}.window") - pixels(folder, f"{name}.renderer")).max()
        for name in names
    }


def test_the_window_draws_items_as_the_renderer_does(probed):
    worst = worst_differences(probed)
    assert len(worst) == 14
    assert max(worst.values()) <= 2, worst


@pytest.mark.parametrize("number", range(3))
def test_a_gabor_has_the_pixels_of_psychopys_grating(probed, number):
    ours = pixels(probed, f"gabor{number}.window")
    theirs = pixels(probed, f"grating{number}")
    assert np.ptp(theirs) > 100
    assert abs(ours - theirs).max() <= 2


def test_prepared_items_come_and_change_with_no_upload(probed):
    assert json.loads((probed / "uploads.json").read_text(encoding="utf-8")) == {
        "prepared": 0,
        "unprepared": 1,
    }
