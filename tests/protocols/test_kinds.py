"""Kinds of item: as they are typed, drawn, changed and compared."""

import numpy as np
import pytest
from pydantic import ValidationError
from scipy import stats

from gazeforage.protocols.schema.typed import as_typed, load_as_typed
from gazeforage.protocols.tasks.items.checks import kind_faults, look_alike
from gazeforage.protocols.tasks.items.describing import in_words
from gazeforage.protocols.tasks.items.kinds import (
    Alteration,
    Kind,
    altered,
    appearance_of,
    roomiest,
    typical_appearances,
)
from gazeforage.stimuli.cielab import lab_of
from gazeforage.stimuli.items.appearance import Appearance

INK = (10, 20, 30)
GREY = (128, 128, 128)
DISTANCE_PX = 1000 * 180 / np.pi / 25
"""At which a degree is 40 px."""


def kind(text, model=Kind):
    return model.model_validate(as_typed(model, load_as_typed(text)[1]), context={"distance_px": DISTANCE_PX})


def items(text, count):
    rng = np.random.default_rng(0)
    read = kind(text)
    return [appearance_of(read, rng, 50, INK) for _ in range(count)]


def test_what_is_not_said_is_the_ink_upright_and_item_px():
    bar = Appearance(25, "bar", colour=INK)
    assert items("{shape: Disc, colour: red, inside: {shape: bar}}", 1) == [
        Appearance(50, "disc", colour=(255, 0, 0), inside=bar)
    ]
    assert items("{shape: t}", 1) == [Appearance(50, "T", colour=INK)]


def test_degrees_keep_their_fractions_in_distributions_too():
    read = kind(
        "{shape: gabor, period_deg: 0.33, size_deg: {normal: [1.01, 0.02]}, "
        "inside: {text: x, size_deg: {any_of: [0.51, 1]}}}"
    )
    assert (read.period_px, read.size_px.mean, read.size_px.sd) == (13.2, 40.4, 0.8)
    assert read.inside.size_px.choices == (20.4, 40)
    assert Kind.model_validate(read.model_dump(mode="json")) == read


@pytest.mark.parametrize("typed", ["007", "1.50", "5", "true", "N", "1e3"])
def test_a_text_stays_as_it_was_typed(typed):
    assert kind(f"{{text: {typed}}}").text == typed
    assert kind(f"{{text: {{any_of: [{typed}]}}}}").text.choices == (typed,)


def test_draws_follow_their_distributions():
    drawn = items(
        "{shape: {any_of: [T, L, L]}, rotation: {normal: [10, 3]}, offset: {normal: [0, 0.2]}}", 1500
    )
    assert stats.kstest([item.rotation for item in drawn], "norm", (10, 3)).pvalue > 0.01
    assert stats.binomtest(sum(item.shape == "T" for item in drawn), 1500, 1 / 3).pvalue > 0.01
    assert min(item.offset for item in drawn) == 0


def test_a_colour_is_drawn_from_a_line_in_cielab():
    drawn = items("{shape: disc, colour: {from: [80, 140, 80], to: [200, 80, 80], normal: [0.6, 0.1]}}", 300)
    start, end = lab_of((80, 140, 80)), lab_of((200, 80, 80))
    labs = np.array([lab_of(item.colour) for item in drawn]) - start
    shares = labs @ (end - start) / np.sum((end - start) ** 2)
    assert abs(labs - shares[:, None] * (end - start)).max() < 0.7
    assert stats.kstest(shares, "norm", (0.6, 0.1)).pvalue > 0.01


def test_a_seed_keeps_its_items():
    drawn = items("{shape: L, rotation: {any_of: [0, 90, 180, 270]}, size_px: {normal: [30, 2]}}", 2)
    uniform = np.random.default_rng(0).random(4)
    assert [item.rotation for item in drawn] == [90 * int(4 * each) for each in uniform[::2]]
    assert [item.size_px for item in drawn] == pytest.approx(stats.norm.ppf(uniform[1::2], 30, 2), abs=0.001)


def test_a_change_keeps_what_it_does_not_set_and_drops_what_no_longer_applies():
    (before,) = items("{shape: T, colour: red, offset: 0.3, rotation: 90, inside: {text: a}}", 1)
    after = altered(before, kind("{shape: gabor, inside: {shape: bar}}", Alteration), None, INK)
    assert after == Appearance(50, "gabor", rotation=90, inside=Appearance(25, "bar", colour=INK))
    assert altered(after, kind("{text: b}", Alteration), None, INK).colour == INK


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("{shape: circle}", "The closest is disc"),
        ("{shape: H}", "For a letter, use `text`"),
        ("{rotation: [0, 90]}", r"write \{any_of: \[0, 90\]\}"),
        ("{rotation: {anyof: [0]}}", "found anyof"),
        ("{rotation: {normal: [0, -1]}}", "the sd must be"),
        ("{rotation: {normal: 3}}", r"needs \[mean, sd\]"),
        ("{rotation: {any_of: []}}", "1 to 1000 values"),
        ("{rotation: .nan}", "must be a number"),
        ("{rotation: true}", "must be a number"),
        ("{phase: 90}", "It is in cycles"),
        ("{contrast: 50}", "from 0 to 1"),
        ("{size_px: 5000}", "from 1 to 1024"),
        ("{period_deg: 0.01}", "from 2 to 1024"),
        ("{colour: {any_of: [red, gren]}}", "gren is not a colour"),
        ("{colour: {from: red, to: blue}}", "from: A, to: B, normal"),
        ("{text: ''}", "this is empty"),
        ("{text: " + "a" * 41 + "}", "at most 40 characters"),
        ("{inside: {inside: {inside: {}}}}", "at most 3 layers"),
        ("{inside: {count: 2}}", "Extra inputs"),
    ],
)
def test_a_slip_is_named(typed, message):
    with pytest.raises(ValidationError, match=message):
        kind(typed)


@pytest.mark.parametrize(
    ("typed", "keys"),
    [
        ("{colour: red}", ()),
        ("{shape: disc, text: A}", ()),
        ("{shape: disc, inside: {rotation: 90}}", ("inside",)),
        ("{shape: gabor, colour: red}", ("colour",)),
        ("{shape: disc, width_px: 3}", ("width_px",)),
        ("{picture: owl, outline: true}", ("outline",)),
        ("{shape: bar, contrast: 0.5}", ("contrast",)),
        ("{shape: T, width_px: 30}", ("width_px",)),
        ("{shape: disc, colour: {any_of: [red, gray]}}", ("colour",)),
        ("{shape: disc, inside: {shape: bar}}", ("inside", "colour")),
        ("{text: A, colour: [140, 140, 140]}", ("colour",)),
        ("{text: A, size_px: 5}", ("size_px",)),
        ("{shape: disc, outline: true, width_px: 3, inside: {shape: bar}}", None),
        ("{shape: {any_of: [disc, gabor]}, contrast: 0.5}", None),
    ],
)
def test_a_kind_that_would_not_be_drawn_as_written_has_a_fault(typed, keys):
    assert [place for place, _ in kind_faults(kind(typed), 50, INK, GREY)] == ([] if keys is None else [keys])


@pytest.mark.parametrize(
    ("one", "other", "are_alike"),
    [
        ("shape: bar", "shape: bar, rotation: 180", True),
        ("shape: bar", "shape: bar, rotation: 2", False),
        ("shape: disc, colour: red", "shape: disc, colour: [255, 0, 0], rotation: 33", True),
        ("shape: cross", "shape: cross, rotation: {any_of: [45, 90]}", True),
        ("shape: T, offset: 0.5", "shape: L, offset: 0.5, rotation: 180", True),
        ("shape: T, rotation: 90", "shape: T, rotation: 270", False),
        ("shape: gabor", "shape: gabor, rotation: 180", True),
        ("shape: gabor, phase: 0.25", "shape: gabor, phase: 0.25, rotation: 180", False),
        ("shape: gabor, rotation: 10", "shape: gabor, rotation: {normal: [0, 3]}", False),
        ("shape: disc, size_px: 50", "shape: disc", True),
        ("shape: C, inside: {shape: bar}", "shape: C, inside: {shape: bar, rotation: 90}", False),
        ("picture: owl, rotation: 360", "picture: owl", True),
        ("text: A", "text: {any_of: [B, A]}", True),
    ],
)
def test_kinds_look_alike_if_their_pixels_do(one, other, are_alike):
    assert look_alike(kind(f"{{{one}}}"), kind(f"{{{other}}}"), 50, INK) == are_alike


def test_the_roomiest_items_hold_those_that_are_drawn():
    text = "{shape: square, rotation: {normal: [0, 30]}, size_px: {normal: [40, 2]}}"
    room_px = max(max(item.extent_px) for item in roomiest(kind(text), 50))
    assert room_px == pytest.approx(46 * 2**0.5, abs=0.1)
    assert max(max(item.extent_px) for item in items(text, 200)) <= room_px


def test_a_kind_in_words_has_all_that_it_says():
    read = kind(
        "{shape: L, colour: {any_of: [red, blue]}, rotation: {normal: [0, 3]}, "
        "inside: {text: x, size_px: 9.5}}"
    )
    assert in_words(read) == 'red or blue L (rotated 0° ± 3° SD) with an inner "x" (size 9.5 px)'
    assert [item.colour for item in typical_appearances(read, 50, INK)] == [(255, 0, 0), (0, 0, 255)]
