"""Where the ink of a `Text` or a digit goes. The renderer and the check of legibility both ask here."""

import math
import sys
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from gazeforage.stimuli.geometry import Box
from gazeforage.stimuli.screen import Text
from gazeforage.stimuli.text.fonts import UNITS_PER_PX, Bitmap, Font, whole_px
from gazeforage.stimuli.text.lines import ShapedLine, break_lines

_LINE_SPACING = 1.15


class SetLine(NamedTuple):
    """A line in its place. `ink` holds its visible glyphs, in stimulus pixels."""

    text: str
    width_px: float
    ink: list[Bitmap]


def set_text(text: Text, font: Font) -> list[SetLine]:
    """Return the lines of a text, each centred on the widest."""
    lines = break_lines(text.text, font, text.width_px)
    pitch_px = round(_LINE_SPACING * font.height_px)
    width_px = math.ceil(max(line.width_px for line in lines)) + 2
    height_px = font.height_px + pitch_px * (len(lines) - 1)
    middle_px = text.x_px - width_px + width_px // 2 if text.anchor == "right" else text.x_px
    top_px = text.y_px - height_px // 2
    return [
        SetLine(line.text, line.width_px, _ink(line, font, middle_px, top_px + number * pitch_px))
        for number, line in enumerate(lines)
    ]


def digit_mask(character: str, font: Font) -> Image.Image:
    """Return a digit or minus sign in the middle of a cell as wide as a zero."""
    width_px = math.ceil(ShapedLine("0", font.shape("0")).width_px)
    ink = _ink(ShapedLine(character, font.shape(character)), font, width_px / 2, 0)
    return mask_of(ink, Box(0, 0, width_px, font.height_px))


def centred_mask(text: str, font: Font) -> tuple[Image.Image, int]:
    """Return one line, and the height of a capital. The middle is that of its ink, and of a capital."""
    capital_px = font.bitmap(font.shape("H")[0].number).cover.shape[0] or round(0.7 * font.size_px)
    ink = _ink(break_lines(text, font, sys.maxsize)[0], font, 0, -font.ascent_px)
    if not ink:
        return Image.new("L", (1, 1)), capital_px
    left, top, right, bottom = bounds_of(ink).corners
    beyond_px = max(0, bottom, -top - capital_px)
    return mask_of(
        ink, Box(left, -capital_px - beyond_px, right - left, capital_px + 2 * beyond_px)
    ), capital_px


def bounds_of(ink: Sequence[Bitmap]) -> Box:
    """Return the smallest box around some glyphs, of which there must be one."""
    left = min(glyph.left for glyph in ink)
    top = min(glyph.top for glyph in ink)
    right = max(glyph.left + glyph.cover.shape[1] for glyph in ink)
    bottom = max(glyph.top + glyph.cover.shape[0] for glyph in ink)
    return Box(left, top, right - left, bottom - top)


def mask_of(ink: Sequence[Bitmap], box: Box) -> Image.Image:
    """Return how much of each pixel of a box the glyphs cover."""
    mask = Image.new("L", (box.width, box.height))
    for glyph in ink:
        mask.paste(255, (glyph.left - box.left, glyph.top - box.top), Image.fromarray(glyph.cover))
    return mask


def _ink(line: ShapedLine, font: Font, middle_px: float, top_px: int) -> list[Bitmap]:
    pen = round((middle_px - whole_px(line.advance // 2)) * UNITS_PER_PX)
    baseline_px = top_px + font.ascent_px
    ink = []
    for glyph in line.glyphs:
        cover, left, top = font.bitmap(glyph.number)
        if np.any(cover):
            left += whole_px(pen + glyph.x_offset)
            top += baseline_px - whole_px(glyph.y_offset)
            ink.append(Bitmap(cover, left, top))
        pen += glyph.advance
    return ink
