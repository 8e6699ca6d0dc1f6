"""A display shows whole frames. `check` and Methods say what it will really show."""

from itertools import groupby

import pytest

from gazeforage.experiment import check_study, load_study
from gazeforage.protocols.planning.durations import frames_of
from gazeforage.protocols.planning.procedure import durations_in, procedure_of
from gazeforage.stimuli import GazeforageError

SEARCH = [{"task": "search", "trials": 1}]
FORAGING = [{"task": "foraging", "condition": "UnValEqPre", "trials": 1}]


@pytest.mark.parametrize("refresh_hz", [60, 144])
def test_the_frames_that_are_foretold_are_those_that_the_frame_loop_shows(make_lab, refresh_hz):
    search = {"preview_s": 0.04, "mask_s": 0.07, "cue_s": 0.21, "budgets": None, "stop_on_target": False}
    search |= {"looks": {"on_s": 0.04, "off_s": 0.09}, "time_limit_s": 3.25, "reports": []}
    lab = make_lab(blocks=SEARCH, search=search, rig={"refresh_hz": refresh_hz})
    phases = []
    lab.on_flip = lambda display: phases.append(display.screen.phase)
    lab.run()
    shown = {}
    for phase, flips in groupby(phases):
        shown.setdefault(phase, set()).add(len(list(flips)))
    foretold = {each.place[-1]: set(frames_of(each, refresh_hz)) for each in durations_in(lab.study.protocol)}
    for phase, key in {"preview": "preview_s", "cue": "cue_s", "scene": "on_s", "gap": "off_s"}.items():
        assert shown[phase] == foretold[key], phase
    assert shown["mask"] == foretold["mask_s"]


@pytest.mark.parametrize(
    ("settings", "refresh_hz", "words"),
    [
        ({"search": {"preview_s": 0.04}}, 60, "search.preview_s: 0.04 is rounded to 50 ms (3 frames)"),
        ({"search": {"preview_s": 0.04}}, 100, "search.preview_s: 0.04 is 40 ms (4 frames)"),
        ({"search": {"mask_s": 0.016}}, 60, "16.7 ms (1 frame)"),
        (
            {"search": {"looks": {"on_s": 0.04, "off_s": 0.96}}},
            60,
            "off_s: 0.96 is rounded to 950 ms (57 frames)",
        ),
        ({"foraging": {"shuffle_period_s": 0.11}}, 60, "100 or 116.7 ms (6 or 7 frames)"),
    ],
)
def test_check_gives_the_time_and_the_frames(make_study, settings, refresh_hz, words):
    assert words in check_study(make_study(rig={"refresh_hz": refresh_hz}, **settings))


def test_methods_gives_the_time_that_is_shown_wherever_it_names_one(make_study):
    levels = {"brief": {"search": {"preview_s": 0.04}}, "none": {}}
    blocks = [{"task": "search", "trials": 2, "cross": ["glimpse"], "set": {"search": {"cue_s": 0.14}}}]
    study = make_study(factors={"glimpse": {"varies": "trials", "levels": levels}}, blocks=blocks)
    study = load_study(study)
    methods = " ".join(procedure_of(study.protocol, study.catalogue, study.rig.distance_px, 60))
    for words in ("preview of 50 ms", "lasted 50 ms (3 frames)", "shown for 0.15 s"):
        assert words in methods
    for asked in ("40 ms", "0.04", "0.14"):
        assert asked not in methods


@pytest.mark.parametrize(
    ("task", "settings", "key"),
    [
        ("search", {"preview_s": 0.01}, "preview_s"),
        ("search", {"mask_s": 0.005}, "mask_s"),
        ("search", {"cue_s": 0.015}, "cue_s"),
        ("search", {"looks": {"on_s": 0.016, "off_s": 0.5}}, "looks.on_s"),
        ("foraging", {"blank_s": 0.001}, "blank_s"),
        ("foraging", {"shuffle_period_s": 0.01, "time_limit_s": 1}, "shuffle_period_s"),
    ],
)
def test_less_than_a_frame_is_refused_unless_the_display_is_faster(make_study, task, settings, key):
    blocks = [(SEARCH if task == "search" else FORAGING)[0] | {"set": {task: settings}}]
    with pytest.raises(GazeforageError, match=rf"line \d+, blocks.set.{task}.{key}: .* one frame .* 60 Hz"):
        load_study(make_study(blocks=blocks))
    assert load_study(make_study(blocks=blocks, rig={"refresh_hz": 1000}))
