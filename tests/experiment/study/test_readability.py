import shutil
import string
from pathlib import Path

import pytest
from commands import refusal, succeeds
from fonts import square_font

from gazeforage.experiment.study.display_fit import check_fit
from gazeforage.experiment.study.loading import load_study
from gazeforage.protocols.schema.texts import LANGUAGES
from gazeforage.stimuli import GazeforageError

FIXTURES = Path(__file__).parents[2] / "fixtures"
RATINGS = {f"of{n}": {"text": "How hard?", "rating": n, "labels": ["easy", "hard"]} for n in (5, 11)}
PATCHES = {"leave": {"travel_s": 2}, "on_distractor": "restart"}
DECISIONS = {
    "answer_keys": {"f": "present", "j": "absent"},
    "reports": ["presence", "confidence"],
    "absent_share": 0.5,
    "feedback": True,
}
EVERY_SCREEN = {
    "blocks": [
        {"task": "foraging", "condition": "UnValEqPre", "trials": 1, "practice": True},
        {"task": "foraging", "condition": "UnValEqPre", "trials": 2},
        {"task": "foraging", "condition": "UnValEqPre", "set": {"foraging": PATCHES}},
        {"task": "search", "trials": 2},
        {"task": "search", "trials": 2, "set": {"search": DECISIONS}},
        {"task": "search", "trials": 1, "set": {"search": DECISIONS | {"cue": "none", "points": {}}}},
        {"task": "questions", "visit": 2, "questions": RATINGS},
    ],
    "breaks": {"every_trials": 2},
}
CHINESE = "请尽可能多地收集分数。" * 9


def faults(study):
    try:
        check_fit(load_study(study))
    except GazeforageError as error:
        return str(error)
    return ""


@pytest.mark.parametrize("name", LANGUAGES["en"])
def test_every_text_is_checked_and_named_alone(make_study, name):
    rig = {"pointer": "touch" if name.startswith("tap_") else "mouse"}
    message = faults(make_study(**EVERY_SCREEN, rig=rig, texts={name: "Go 请"}))
    assert f"protocol.yaml, texts.{name}: The font DejaVuSans.ttf lacks '请' (U+8BF7)" in message
    assert "look.font" in message
    assert message.count("texts.") == 1


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"texts": {"search_instructions": "Line\n" * 35}}, ["texts.search_instructions", "top", "bottom"]),
        ({"texts": {"no_gaze": "a\nb\nc\nd"}}, ["texts.no_gaze", "at the top"]),
        ({"texts": {"paused": "w" * 50}}, ["texts.paused", "The word", "a line holds 1024"]),
        ({"texts": {"summary": "w" * 43 + "{total}"}}, ["texts.summary", "The word"]),
        ({"texts": {"memorise": "Remember these.\n" * 11}}, ["texts.memorise", "runs over a picture"]),
        ({"texts": {"recognise_value": "a\nb\nc\nd"}}, ["texts.recognise_value", "runs over a number"]),
        ({"texts": {"clicks_left": "left " * 12}}, ["texts.clicks_left", "runs over"]),
        ({"texts": {"score": "Your\nscore"}}, ["texts.score", "runs over the array"]),
        ({"texts": {"rest": "a\x07"}, "breaks": {"every_trials": 1}}, ["texts.rest", "U+0007"]),
        ({"look": {"background": [0, 0, 0]}}, ["look: ", "[0, 0, 0] is too faint on [0, 0, 0]"]),
        ({"look": {"warning": [140, 128, 128]}}, ["[140, 128, 128] is too faint", "look.warning"]),
        ({"look": {"ink": [255, 255, 0], "background": [255, 255, 255]}}, ["[255, 255, 0] is too faint"]),
        ({"look": {"text_px": 6}}, ["6 px is too small", "look.text_px"]),
        ({"look": {"text_px": 12}, "rig": {"distance_cm": 200}}, ["12 px is too small"]),
    ],
    ids=lambda given: " ".join(given) if isinstance(given, list) else "",
)
def test_what_cannot_be_read_is_refused(make_study, settings, expected):
    message = faults(make_study(**settings))
    assert [part for part in expected if part not in message] == []


@pytest.mark.parametrize(
    "settings",
    [
        pytest.param({"language": "es", **EVERY_SCREEN}, id="spanish"),
        pytest.param({"look": {"ink": [255] * 3, "background": [0] * 3}}, id="white-on-black"),
        pytest.param({"look": {"ink": [255] * 3, "warning": [255, 0, 0]}}, id="white-and-red-on-grey"),
        pytest.param(
            {"texts": {"go_on": "לחצו (רווח)\u200f", "goodbye": "شكرا\tلك"}}, id="hebrew-and-arabic"
        ),
        pytest.param({"texts": {"search_instructions": "Line\n" * 24}}, id="a-full-display"),
        pytest.param({"texts": {"rest": CHINESE, "score": ""}}, id="never-shown-or-empty"),
        pytest.param({"foraging": {"conditions": {"UnValEqPre": {"values": [[1], [2, 9999]]}}}}, id="values"),
    ],
)
def test_what_can_be_read_passes(make_study, settings):
    assert faults(make_study(**settings)) == ""


def test_chinese_passes_in_a_font_that_has_it_and_the_digits(make_study):
    study = make_study(look={"font": "own.ttf", "text_px": 20}, texts={"search_instructions": CHINESE})
    square_font(study / "own.ttf", CHINESE + string.printable)
    assert faults(study) == ""
    square_font(study / "own.ttf", CHINESE + string.printable.replace("7", ""))
    assert "look: The font own.ttf lacks '7'" in faults(study)


def test_check_and_run_refuse_before_anyone_is_entered_but_simulate_shows_no_text(make_study):
    study = make_study(texts={"goodbye": CHINESE})
    assert "texts.goodbye" in refusal("check", study)
    assert "texts.goodbye" in refusal("run", study, "--participant", "p01", "--tracker", "mouse")
    assert not (study / "pilots").exists()
    succeeds("simulate", study, "--agent", "chance", "-n", 1)


def test_an_old_journal_in_the_study_waives_nothing(make_study):
    study = make_study(texts={"goodbye": CHINESE})
    (study / "data" / "p01").mkdir(parents=True)
    shutil.copy(min(FIXTURES.glob("*-v1/**/journal-001.jsonl")), study / "data" / "p01")
    assert "lacks" in faults(study)
