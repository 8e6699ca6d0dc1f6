"""The figure of each shape, as the distance from its edge. Drawing and the test of a click both ask here."""

import cmath
import math
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gazeforage.stimuli.items.appearance import STROKED, Appearance

Field = NDArray[np.floating[Any]]
"""A number for each of some points."""
_EDGE_PX = 0.75
"""A pixel that the edge passes through is part of the figure."""
_CORNERS = {
    "square": ((-1, -1), (1, -1), (1, 1), (-1, 1)),
    "triangle": ((0, -1), (1, 1), (-1, 1)),
    "diamond": ((0, -1), (1, 0), (0, 1), (-1, 0)),
}
"""Clockwise, in halves of the size."""


def upright(item: Appearance, x_px: Field, y_px: Field) -> tuple[Field, Field]:
    """Return where points, given from an item's middle, lie on the item before it is turned."""
    cos = math.cos(math.radians(item.rotation))
    sin = math.sin(math.radians(item.rotation))
    return cos * x_px + sin * y_px, cos * y_px - sin * x_px


def cover_of(item: Appearance, x_px: Field, y_px: Field, step_px: float) -> Field:
    """Return how much a shape covers, from 0 to 1, of the small squares whose centres are these points."""
    beyond_px = _beyond_edge_px(item, *upright(item, x_px, y_px))
    cover: Field = np.clip(0.5 - beyond_px / step_px, 0, 1)
    if item.outline:
        line_px = max(1.0, item.stroke_px / 4) if item.shape in STROKED else item.stroke_px
        cover -= np.clip(0.5 - (beyond_px + line_px) / step_px, 0, 1)
    return cover


def is_on_figure(item: Appearance, x_px: float, y_px: float, margin_px: float = 0) -> bool:
    """Return whether a point, given from an item's middle, is on its figure, filled in, or within a margin.

    The figure of a C or a Gabor is its disc. That of a text or a picture is its box.
    """
    if item.inside is not None and is_on_figure(item.inside, x_px, y_px, margin_px):
        return True
    if item.shape is None:
        width_px, height_px = item.extent_px
        return abs(x_px) <= width_px / 2 + margin_px and abs(y_px) <= height_px / 2 + margin_px
    reach_px = margin_px + _EDGE_PX
    if item.shape in ("disc", "C", "gabor"):
        return math.hypot(x_px, y_px) <= item.size_px / 2 + reach_px
    point = complex(x_px, y_px) * cmath.rect(1, -math.radians(item.rotation))
    if item.shape != "semicircle":
        return any(_is_near(polygon, point, reach_px) for polygon in _polygons(item))
    radius_px = item.size_px / 2
    below_px = point.imag - radius_px / 2
    if below_px <= 0:
        return math.hypot(point.real, below_px) <= radius_px + reach_px
    return math.hypot(max(0, abs(point.real) - radius_px), below_px) <= reach_px


def _is_near(corners: list[complex], point: complex, reach_px: float) -> bool:
    """As complex numbers, a division turns each side onto the line from 0 to 1."""
    is_inside = True
    for start, end in pairwise([*corners, corners[0]]):
        along = (point - start) / (end - start)
        nearest = start + (end - start) * min(1, max(0, along.real))
        if abs(point - nearest) <= reach_px:
            return True
        is_inside = is_inside and along.imag > 0
    return is_inside


def _beyond_edge_px(item: Appearance, x_px: Field, y_px: Field) -> Field:
    """Return how far points lie outside the upright shape; negative within it. Corners are kept sharp."""
    radius_px = item.size_px / 2
    beyond_px: Field
    if item.shape == "disc":
        beyond_px = np.hypot(x_px, y_px) - radius_px
    elif item.shape == "semicircle":
        below_px = y_px - radius_px / 2
        beyond_px = np.maximum(np.hypot(x_px, below_px) - radius_px, below_px)
    elif item.shape == "C":
        half_px = item.stroke_px / 2
        off_ring_px = abs(np.hypot(x_px, y_px) - (radius_px - half_px)) - half_px
        in_gap_px = np.minimum(half_px - abs(y_px), x_px)
        beyond_px = np.maximum(off_ring_px, in_gap_px)
    else:
        beyond_px = reduce(np.minimum, [_beyond_sides_px(each, x_px, y_px) for each in _polygons(item)])
    return beyond_px


def _beyond_sides_px(corners: list[complex], x_px: Field, y_px: Field) -> Field:
    distances_px = []
    for start, end in pairwise([*corners, corners[0]]):
        outwards = -1j * (end - start) / abs(end - start)
        side_px = outwards.real * start.real + outwards.imag * start.imag
        distances_px.append(outwards.real * x_px + outwards.imag * y_px - side_px)
    return reduce(np.maximum, distances_px)


def _polygons(item: Appearance) -> list[list[complex]]:
    """Return the convex parts of an upright shape with straight sides. A corner is x + iy."""
    radius_px = item.size_px / 2
    if item.shape in _CORNERS:
        return [[radius_px * complex(x, y) for x, y in _CORNERS[item.shape]]]
    half_px = item.stroke_px / 2
    edge_px = radius_px - half_px
    stem = _rectangle(0, half_px, radius_px)
    if item.shape == "bar":
        return [stem]
    if item.shape == "cross":
        return [stem, _rectangle(0, radius_px, half_px)]
    if item.shape == "T":
        top = _rectangle(-1j * edge_px, radius_px, half_px)
        return [top, [corner + item.offset * edge_px for corner in stem]]
    foot = _rectangle(1j * edge_px, radius_px, half_px)
    return [foot, [corner - (1 - item.offset) * edge_px for corner in stem]]


def _rectangle(middle: complex, half_width_px: float, half_height_px: float) -> list[complex]:
    return [middle + complex(x * half_width_px, y * half_height_px) for x, y in _CORNERS["square"]]
