"""Items that lie straight on the background: drawn shapes, and pictures that keep their transparency."""

import math
from functools import partial
from itertools import pairwise
from typing import Literal

from PIL import Image, ImageDraw

from gazeforage.stimuli.catalogue import digest_of
from gazeforage.stimuli.files.images import PictureFile, scaled
from gazeforage.stimuli.gallery import Source
from gazeforage.stimuli.geometry import Box, Colour, Point

Shape = Literal["disc", "square", "triangle", "diamond"]
_DRAWN_PX = 1024
_KEPT_PX = 256
_EDGE_PX = 0.75
"""A pixel that the edge passes through is part of the figure."""
_CORNERS = {
    "square": ((0, 0), (1, 0), (1, 1), (0, 1)),
    "triangle": ((0.5, 0), (1, 1), (0, 1)),
    "diamond": ((0.5, 0), (1, 0.5), (0.5, 1), (0, 0.5)),
}


def shape_source(shape: Shape, colour: Colour) -> Source:
    return Source(digest_of(shape, str(colour)), partial(_draw_shape, shape, colour))


def _draw_shape(shape: Shape, colour: Colour) -> Image.Image:
    """Each shape touches all four sides of its square."""
    mask = Image.new("L", (_DRAWN_PX, _DRAWN_PX))
    last_px = _DRAWN_PX - 1
    if shape == "disc":
        ImageDraw.Draw(mask).ellipse((0, 0, last_px, last_px), 255)
    else:
        ImageDraw.Draw(mask).polygon([(x * last_px, y * last_px) for x, y in _CORNERS[shape]], 255)
    image = Image.new("RGBA", (_KEPT_PX, _KEPT_PX), colour)
    image.putalpha(mask.reduce(_DRAWN_PX // _KEPT_PX))
    return image


def is_on_figure(shape: Shape, square: Box, point_px: Point, margin_px: float) -> bool:
    """Return whether a point lies on a shape that is drawn in `square`, or within a margin of it."""
    reach_px = margin_px + _EDGE_PX
    if shape == "disc":
        return math.dist(point_px, square.centre) <= square.width / 2 + reach_px
    # As complex numbers, so that a division turns each side onto the line from 0 to 1.
    point = complex(point_px[0] - square.left, point_px[1] - square.top)
    corners = [square.width * complex(x, y) for x, y in _CORNERS[shape]]
    is_inside = True
    for start, end in pairwise([*corners, corners[0]]):
        along = (point - start) / (end - start)
        nearest = start + (end - start) * min(1, max(0, along.real))
        if abs(point - nearest) <= reach_px:
            return True
        is_inside = is_inside and along.imag > 0
    return is_inside


def file_source(file: PictureFile, side_px: int) -> Source:
    return Source(digest_of(file.digest, "cutout", str(side_px)), partial(_squared, file, side_px))


def _squared(file: PictureFile, side_px: int) -> Image.Image:
    image = file.rgba(scaled(file.size_px, side_px / max(file.size_px)))
    square = Image.new("RGBA", (side_px, side_px))
    square.paste(image, ((side_px - image.width) // 2, (side_px - image.height) // 2))
    return square


def object_key(name: str) -> str:
    """Return the gallery key of a built-in picture with its transparency."""
    return f"object/{name}"
