"""From an `Appearance` to pixels: smooth, at its exact size, and centred in a see-through tile."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from msgspec import structs
from PIL import Image

from gazeforage.stimuli.geometry import Colour, Size
from gazeforage.stimuli.items.appearance import STROKED, Appearance
from gazeforage.stimuli.items.patterns import gabor_modulation, see_through
from gazeforage.stimuli.items.shapes import Field, cover_of

_MOST_PARTS = 4
_PARTS_IN_A_STROKE = 16
"""Into which a pixel's side is cut, and of which a stroke's width should hold so many."""
_FINER = 2
"""Texts and pictures are turned at this many times their size, and then reduced."""


class Artwork(NamedTuple):
    """A text's mask or an RGBA picture, centred and at any scale. `size_px` of that image is its size."""

    image: Image.Image
    size_px: float


def draw_item(
    item: Appearance,
    background: Colour,
    artwork_of: Callable[[Appearance], Artwork],
    *,
    gamma: float = 1.0,
    is_odd: bool = False,
) -> Image.Image:
    """Return an item as RGBA, with its middle in the tile's.

    `is_odd` gives the tile odd sides, so that the middle is a pixel's centre and not its corner.
    """
    if item.picture is not None:
        tile = _transformed(item, artwork_of(item), is_odd=is_odd)
    elif item.shape is None:
        tile = inked(_transformed(item, artwork_of(item), is_odd=is_odd), item.colour or background)
    elif item.shape == "gabor":
        x_px, y_px = pixel_centres(_tile_px(*item.extent_px, is_odd=is_odd))
        tile = see_through(gabor_modulation(item, x_px, y_px), background, gamma)
    else:
        tile = inked(_figure(structs.replace(item, colour=None), is_odd=is_odd), item.colour or background)
    if item.inside is None:
        return tile
    is_solid = item.shape is not None and item.shape not in STROKED and not item.outline
    behind = item.colour if is_solid and item.colour is not None else background
    return _stacked(tile, draw_item(item.inside, behind, artwork_of, gamma=gamma, is_odd=is_odd))


def inked(mask: Image.Image, colour: Colour) -> Image.Image:
    """Return RGBA of one colour, which covers as much as the mask says."""
    image = Image.new("RGBA", mask.size, colour)
    image.putalpha(mask)
    return image


@lru_cache(maxsize=64)
def pixel_centres(tile_px: Size) -> tuple[Field, Field]:
    """Return x as a row and y as a column, both from a tile's middle."""
    x_px, y_px = (np.arange(side, dtype=np.float32) - (side - 1) / 2 for side in tile_px)
    return x_px, y_px[:, None]


def _tile_px(width_px: float, height_px: float, *, is_odd: bool) -> Size:
    """Return sides that leave a clear pixel all round, so that tiles do not bleed into each other."""
    width, height = (2 * math.ceil(side / 2) + 2 + is_odd for side in (width_px, height_px))
    return width, height


@lru_cache(maxsize=256)
def _figure(item: Appearance, *, is_odd: bool) -> Image.Image:
    """Each pixel is judged in parts, or a thin stroke would be heavier at some rotations than at others."""
    width, height = _tile_px(*item.extent_px, is_odd=is_odd)
    parts = min(_MOST_PARTS, math.ceil(_PARTS_IN_A_STROKE / item.stroke_px))
    x_px, y_px = pixel_centres((parts * width, parts * height))
    cover = cover_of(item, x_px / parts, y_px / parts, 1 / parts)
    return Image.fromarray((255 * cover + 0.5).astype(np.uint8)).reduce(parts)


def _transformed(item: Appearance, artwork: Artwork, *, is_odd: bool) -> Image.Image:
    image = artwork.image
    width_px, height_px = (side * item.size_px / artwork.size_px for side in image.size)
    cos = math.cos(math.radians(item.rotation))
    sin = math.sin(math.radians(item.rotation))
    across_px = round(abs(cos) * width_px + abs(sin) * height_px, 6)
    down_px = round(abs(sin) * width_px + abs(cos) * height_px, 6)
    width, height = _tile_px(across_px, down_px, is_odd=is_odd)

    # A transform only samples, so what is much too large is first filtered down.
    if image.width > 1.5 * _FINER * width_px:
        near_px = (math.ceil(_FINER * width_px), math.ceil(_FINER * height_px))
        image = image.resize(near_px, Image.Resampling.LANCZOS, reducing_gap=2)
    x_step = image.width / (_FINER * width_px)
    y_step = image.height / (_FINER * height_px)
    padded = image.crop((-2, -2, image.width + 2, image.height + 2))  # so that its edges fade too
    matrix = np.array([[x_step * cos, x_step * sin], [-y_step * sin, y_step * cos]])
    shift = np.array(padded.size) / 2 - matrix @ (width, height) * _FINER / 2
    coefficients = np.column_stack([matrix, shift]).ravel().tolist()
    fine_px = (_FINER * width, _FINER * height)
    fine = padded.transform(fine_px, Image.Transform.AFFINE, coefficients, Image.Resampling.BILINEAR)
    return fine.reduce(_FINER)


def _stacked(under: Image.Image, over: Image.Image) -> Image.Image:
    tile = Image.new("RGBA", (max(under.width, over.width), max(under.height, over.height)))
    for layer in (under, over):
        tile.alpha_composite(layer, ((tile.width - layer.width) // 2, (tile.height - layer.height) // 2))
    return tile
