"""Many tiles packed onto a few pages, so that a graphics card can draw an array in one call."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from PIL import Image

from gazeforage.stimuli.geometry import Box

_PAGE_PX = 4096
"""Any card that runs PsychoPy takes a texture of this side."""


class Packed(NamedTuple):
    """Where a tile lies."""

    page: int
    box: Box


def pack(tiles: Sequence[Image.Image]) -> tuple[list[Image.Image], list[Packed]]:
    """Return RGBA pages, and the place of each tile. Tiles stand in rows, the tallest first."""
    area_px = sum(tile.width * tile.height for tile in tiles)
    width = max([min(_PAGE_PX, math.isqrt(area_px) + 1), *(tile.width for tile in tiles)])
    places: dict[int, Packed] = {}
    heights = [0]
    left = 0
    top = 0
    for index in sorted(range(len(tiles)), key=lambda index: -tiles[index].height):
        tile = tiles[index]
        if left + tile.width > width:
            left = 0
            top = heights[-1]
        if top > 0 and top + tile.height > _PAGE_PX:
            heights.append(0)
            top = 0
        places[index] = Packed(len(heights) - 1, Box(left, top, *tile.size))
        heights[-1] = max(heights[-1], top + tile.height)
        left += tile.width
    pages = [Image.new("RGBA", (width, height), (255, 255, 255, 0)) for height in heights]
    for index, (page, box) in places.items():
        pages[page].paste(tiles[index], (box.left, box.top))
    return pages, [places[index] for index in range(len(tiles))]
