"""A pilot says where its design lies outside the range in which its agent predicts people."""

import math

import numpy as np
import pytest
from commands import succeeds
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from gazeforage.agents.playing.aspects import bare_share
from gazeforage.agents.ranges import Range, bars_a_prediction
from gazeforage.experiment import read_tables, simulate
from gazeforage.experiment.simulation.pilot import changes_since_pilot, out_of_range
from gazeforage.stimuli import GazeforageError

FORAGE = {"task": "foraging", "condition": "UnValEqPre", "trials": 2}
SEARCH = {"task": "search"}
NEARER = {"distance_cm": 37.5}


def crossed(block, overlay, **factor):
    factors = {"how": {"varies": "blocks", "levels": {"a": {}, "b": overlay}} | factor}
    return {"blocks": [block | {"cross": ["how"]}], "factors": factors}


def barring(study, task, *factors):
    return {each.setting for each in bars_a_prediction(out_of_range(study), task, factors)}


def test_the_published_foraging_is_inside(make_study):
    assert out_of_range(make_study(blocks=[FORAGE])) == []


@pytest.mark.parametrize(
    ("protocol", "setting"),
    [
        pytest.param(
            {"foraging": {"shuffle_period_s": 0.5}}, "foraging.shuffle_period_s", id="fast-shuffles"
        ),
        pytest.param({"foraging": {"speed_px_s": 2000}}, "foraging.speed_px_s", id="fast-drift"),
        pytest.param({"rig": NEARER}, "foraging.item_px", id="half-the-distance"),
    ],
)
def test_geometry_and_timing_bar_every_prediction(make_study, protocol, setting):
    study = make_study(blocks=[FORAGE], **protocol)
    assert setting in barring(study, "foraging")
    assert not barring(study, "search")


def test_a_size_is_judged_and_said_in_degrees(make_study):
    (found,) = [
        each for each in out_of_range(make_study(blocks=[FORAGE], rig=NEARER)) if "item" in each.setting
    ]
    assert f"{math.degrees(2 * math.atan(32 / 36 / 37.5)):.3g}°" in found.sentence


def test_practice_is_not_judged(make_study):
    practice = FORAGE | {"practice": True, "set": {"foraging": {"shuffle_period_s": 0.5}}}
    assert out_of_range(make_study(blocks=[practice, FORAGE])) == []


def test_a_staircase_is_judged_at_its_ends(make_study):
    steps = {"sets": "search.show_s", "by": "found", "start": 2, "step": 0.1, "down": 1, "min": 0.1, "max": 3}
    design = crossed(SEARCH | {"adapt": "exposure"}, {"search": {"memory_set": 2}}, varies="trials")
    study = make_study(**design, staircases={"exposure": steps})
    assert barring(study, "search") == {"search.show_s"}
    assert not any("how" in each.factors for each in out_of_range(study))


@pytest.mark.parametrize(
    ("block", "overlay", "is_barred"),
    [
        pytest.param(FORAGE, {"foraging": {"distractor_points": -5}}, True, id="ignored"),
        pytest.param(SEARCH, {"search": {"cue": "word"}}, True, id="assumed"),
        pytest.param(SEARCH, {"search": {"memory_set": 8}}, True, id="fitted-but-beyond"),
        pytest.param(SEARCH, {"search": {"memory_set": 4}}, False, id="fitted"),
        pytest.param(FORAGE, {"foraging": {"max_clicks": 5}}, False, id="a-mere-limit"),
        pytest.param(FORAGE, {}, False, id="sets-nothing"),
    ],
)
def test_a_contrast_bars_only_the_prediction_that_tests_it(make_study, block, overlay, is_barred):
    study = make_study(**crossed(block | {"trials": 2}, overlay))
    assert bool(barring(study, block["task"], "how")) == is_barred
    assert not barring(study, block["task"], "another")


def test_absent_targets_in_scenes_bar_a_test_of_presence(make_study):
    study = make_study(blocks=[SEARCH], search={"absent_share": 0.25, "reports": ["presence"]})
    assert barring(study, "search", "target_present") == {"search.absent_share"}
    assert not barring(study, "search")


def test_built_in_scenes_and_an_empty_factor_are_only_marked(make_study):
    found = out_of_range(make_study(**crossed(SEARCH | {"trials": 2}, {})))
    assert {(each.setting, each.kind) for each in found} == {
        ("search.scenes", "pictures"),
        ("factors.how", "empty factor"),
    }


def test_an_agent_that_was_never_fitted_is_marked_and_not_barred(make_study):
    found = out_of_range(make_study(**crossed(FORAGE, {"foraging": {"distractor_points": -5}})), "chance")
    assert {each.kind for each in found} == {"not fitted"}
    assert not bars_a_prediction(found, "foraging", ["how"])


@pytest.mark.parametrize("is_drawn", [True, False])
def test_drawn_displays_that_are_given_as_scenes_are_noticed(make_study, tmp_path, is_drawn):
    rng = np.random.default_rng(0)
    picture = Image.fromarray(rng.integers(0, 255, (24, 32, 3), np.uint8)).resize((1024, 768))
    if is_drawn:
        picture = Image.new("RGB", (1024, 768), "grey")
        for x_px, y_px in rng.integers(0, 690, (18, 2)).tolist():
            ImageDraw.Draw(picture).ellipse((x_px, y_px, x_px + 72, y_px + 72), "red")
    picture.save(tmp_path / "one.jpg")
    rows = "image,target_left_px,target_top_px,target_width_px,target_height_px\none.jpg,50,50,72,72\n"
    (tmp_path / "scenes.csv").write_text(rows, encoding="utf-8")
    study = make_study(folder=tmp_path, blocks=[SEARCH], search={"scenes": "scenes.csv"})
    assert barring(study, "search") == ({"search.scenes"} if is_drawn else set())


@pytest.mark.slow
def test_no_photograph_of_the_published_study_counts_as_drawn(shared):
    files = sorted((shared / "interiors" / "images").glob("*.jpg"))
    assert max(bare_share(Image.open(file)) for file in files) < 0.5


_ENDS = st.floats(0, 100).map(lambda end: round(end, 2)) | st.just(math.inf)
_SPANS = st.tuples(_ENDS, _ENDS).map(lambda ends: tuple(None if e == math.inf else e for e in sorted(ends)))


@given(_SPANS, _SPANS, _ENDS)
def test_a_widened_range_holds_all_that_either_did(one, other, value):
    first, second = Range({"x": one}), Range({"x": other, "y": other})
    widened = first.widened(second)
    assert widened.holds("x", value) or not (first.holds("x", value) or second.holds("x", value))
    assert not widened.names("y")


def test_shuffles_too_fast_to_act_between_are_refused_after_a_minute_of_them(make_study):
    study = make_study(blocks=[FORAGE], foraging={"shuffle_period_s": 0.1, "time_limit_s": None})
    with pytest.raises(GazeforageError, match=r"changed \d{3} times in 60 s"):
        simulate(study, "human-like")


@pytest.mark.slow
def test_simulate_the_table_and_the_report_say_so(make_study):
    study = make_study(
        **crossed(FORAGE, {"foraging": {"distractor_points": -5}}), foraging={"speed_px_s": 2000}
    )
    ran = succeeds("simulate", study, "--agent", "human-like", "-n", 1)
    succeeds("report", ran.out.strip(), "--out", study / "report.html")
    for text in (ran.err, (study / "report.html").read_text(encoding="utf-8")):
        assert "guided ignores that" in text
        assert "guided was fitted or tested only where" in text
    cell = read_tables(ran.out.strip()).participants["out_of_range"].item()
    assert cell == "foraging.speed_px_s|foraging.distractor_points"


def test_a_pilot_knows_when_its_study_has_moved_on(make_study):
    study = make_study(blocks=[FORAGE])
    pilot = simulate(study, "chance")
    assert changes_since_pilot(pilot, study) == []
    make_study(folder=study, blocks=[FORAGE | {"trials": 3}], rig=NEARER)
    assert changes_since_pilot(pilot, study) == ["protocol", "viewing distance"]


def test_groups_get_different_people(make_study):
    study = make_study(
        blocks=[FORAGE], factors={"how": {"varies": "participants", "levels": {"a": {}, "b": {}}}}
    )
    assert (
        read_tables(simulate(study, "human-like", 4)).clicks.groupby("participant")["time_s"].sum().is_unique
    )
