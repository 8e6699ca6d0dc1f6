"""A colour means the same in every form and place, and one on another scale is refused."""

import json

import pytest

from gazeforage.experiment import load_study
from gazeforage.protocols import Protocol
from gazeforage.protocols.planning.design import every_block
from gazeforage.protocols.planning.digest import design_digest
from gazeforage.stimuli import GazeforageError

START = """version: 3
foraging:
  conditions:
    A:
      targets:
        - {shape: disc, count: 2, colour: TARGET}
"""
BLOCK = "blocks: [{task: foraging, condition: A}]\n"
PLACES = {
    "background": (BLOCK + "look:\n  background: COLOUR  # behind all\n", lambda s: s.look.background),
    "ink": (BLOCK + "look: {ink: COLOUR, line_px: 3}", lambda s: s.look.ink),
    "a block's set": (
        "blocks: [{task: foraging, condition: A, set: {look: {warning: COLOUR}}}]",
        lambda s: s.look.warning,
    ),
    "a level": (
        BLOCK + "factors: {f: {varies: participants, levels: {a: {look: {background: COLOUR}}}}}",
        lambda s: s.look.background,
    ),
    "a shape": (
        "      distractors:\n        - {shape: square, colour: COLOUR, count: 2}\n" + BLOCK,
        lambda s: s.foraging.played.distractors[0].rgb,
    ),
}


def load(folder, rest, colour=""):
    text = START.replace("TARGET", "red") + rest.replace("COLOUR", colour)
    (folder / "protocol.yaml").write_text(text, encoding="utf-8")
    (folder / "rig.yaml").write_text("version: 1", encoding="utf-8")
    return load_study(folder)


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("colour", ["[255, 165, 0]", '["255", 165.0, 0]', "Orange", '"#ffa500"', "#FFA500"])
def test_every_form_works_in_every_place(place, colour, tmp_path):
    rest, read = PLACES[place]
    protocol = load(tmp_path, rest, colour).protocol
    assert read(every_block(protocol)[0].cells[0].settings) == (255, 165, 0)


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(
    "colour",
    [
        "[1, 0, 0]",
        '["1", "1", "1"]',
        "[0.5, 0.5, 0.5]",
        "[-1, -1, 1]",
        "[300, 0, 0]",
        '"#ff000080"',
        "blurple",
    ],
)
def test_another_scale_is_refused_with_ours(place, colour, tmp_path):
    with pytest.raises(GazeforageError, match=r"line \d.*from 0 to 255"):
        load(tmp_path, PLACES[place][0], colour)


def test_the_form_of_a_colour_does_not_change_the_digest(tmp_path):
    studies = [load(tmp_path, PLACES["a level"][0], each) for each in ("[255, 255, 255]", "white", "#fff")]
    assert len({design_digest(study.protocol, study.catalogue) for study in studies}) == 1


def test_black_and_near_black_can_still_be_given(tmp_path):
    rest = (
        "blocks: [{task: foraging, condition: A, set: {look: {ink: [0, 0, 0]}}}]\nlook: {background: #010101}"
    )
    assert load(tmp_path, rest).protocol.look.background == (1, 1, 1)


def test_a_hash_elsewhere_is_still_text_or_a_comment(tmp_path):
    rest = BLOCK + 'texts: {rest: "ink: #ff0000, or not"}\nsearch:\n  time_limit_s: #100\n# colour: #ff0000\n'
    protocol = load(tmp_path, rest).protocol
    assert (protocol.texts.rest, protocol.search.time_limit_s) == ("ink: #ff0000, or not", None)


def test_a_stored_protocol_keeps_the_colours_that_it_ran_with(tmp_path):
    stored = load(tmp_path, BLOCK + "look: {ink: [7, 7, 7]}").protocol.model_dump_json()
    assert Protocol.model_validate(json.loads(stored.replace("[7,7,7]", "[1,0,0]"))).look.ink == (1, 0, 0)
