"""Faults of items that show only with the study's font, files and display."""

import pytest
from PIL import Image

from gazeforage.experiment import check_study, load_study
from gazeforage.stimuli.errors import GazeforageError

BLOCKS = [{"task": "foraging", "condition": "S", "trials": 1}]
DISC = {"shape": "disc", "colour": "red", "count": 1}


def section(target, **foraging):
    return {"conditions": {"S": {"targets": [target | {"count": 1}], "distractors": [DISC]}}, **foraging}


def test_a_character_that_the_font_lacks_is_found_in_any_choice_or_change(make_study):
    change = {"when": {"time_s": 1}, "kinds": ["distractor"], "set": {"text": "犬"}}
    foraging = section({"text": {"any_of": [*"ABCDEFGH", "猫"]}}, changes=[change], item_px=30)
    with pytest.raises(GazeforageError) as raised:
        check_study(make_study(blocks=BLOCKS, foraging=foraging))
    assert "conditions.S.targets.1.text: The font DejaVuSans.ttf lacks '猫'" in str(raised.value)
    assert "changes.1.set.text: The font DejaVuSans.ttf lacks '犬'" in str(raised.value)


def test_a_gabors_contrast_must_fit_above_the_background(make_study):
    """With a gamma of 2.2, the level 186 gives half of white's luminance."""
    design = {"blocks": BLOCKS, "foraging": section({"shape": "gabor"}), "look": {"background": [186] * 3}}
    with pytest.raises(GazeforageError, match=r"a Gabor's contrast can be 0\.37 at most"):
        check_study(make_study(**design))
    check_study(make_study(rig={"gamma": 2.2}, **design))


def test_every_picture_that_can_be_drawn_is_loaded(make_study, tmp_path):
    Image.new("RGB", (200, 100), "blue").save(tmp_path / "flag.png")
    target = {"shape": "square", "inside": {"picture": {"any_of": ["flag.png", "owl"]}, "size_px": 40}}
    change = {"when": {"time_s": 1}, "kinds": ["distractor"], "set": {"picture": "cat"}}
    study = load_study(make_study(folder=tmp_path, blocks=BLOCKS, foraging=section(target, changes=[change])))
    assert [picture.name for picture in study.catalogue.pictures] == ["flag.png", "owl", "cat"]
