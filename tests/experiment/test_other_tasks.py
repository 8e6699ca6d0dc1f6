"""`check_task`, on the manual's task and on spoilt copies of it."""

import random
from typing import get_args

import pytest
from manual import ROOT, blocks

from gazeforage.experiment.records.journal.entries import Header, LabRecord
from gazeforage.experiment.testing import check_task
from gazeforage.protocols.session.record_kinds import LAB_TAGS
from gazeforage.stimuli import Box, GazeforageError, Screen
from gazeforage.stimuli.gallery import Gallery
from gazeforage.stimuli.render import Renderer

SOURCE = dict(reversed(blocks(ROOT / "docs" / "add-a-task.md")))["python"]


def posner(old="", new=""):
    assert old in SOURCE
    names = {"random": random, "__name__": __name__}
    exec(SOURCE.replace(old, new) if old else SOURCE, names)
    return names["Posner"]


def test_the_manuals_task_keeps_the_contract():
    assert check_task(posner()) is None


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("response.response_time_s", "random.random()", "decides otherwise"),
        ("if responded is None:", "if False:", "cut short"),
        ('"rt_s": responded', '"rt": responded', "gives rt, which `tables` does not list"),
        ('"rt_s": responded.time_s', '"rt_s": str(responded.time_s)', "holds a str"),
        ("Disc(*boxes[side].centre, 10, ink)", "boxes[side]", "holds a Box, which cannot be drawn"),
        ('measures = ("rt_s"', 'measures = ("rt"', "has rt, which is not a column of numbers"),
        ('measures = ("rt_s"', 'measures = ("side"', "has side, which is not a column of numbers"),
        ('measures = ("rt_s", "correct", "gaze_held")', "measures = ()", "is empty"),
        ('tag="posner_responded"', 'tag="clicked"', "needs a tag that no other record has"),
    ],
)
def test_the_check_names_what_a_task_gets_wrong(old, new, message):
    with pytest.raises(GazeforageError, match=message):
        check_task(posner(old, new))


def test_the_renderer_does_not_pass_over_an_element_that_it_does_not_know():
    screen = Screen("odd", (20, 20), (0, 0, 0), (Box(0, 0, 5, 5),))
    with pytest.raises(GazeforageError, match=r"holds a Box.*Outline, Disc"):
        Renderer(Gallery({})).render(screen)


def test_no_task_can_take_a_tag_that_the_lab_writes():
    assert {kind.__struct_config__.tag for kind in (Header, *get_args(LabRecord))} == LAB_TAGS
