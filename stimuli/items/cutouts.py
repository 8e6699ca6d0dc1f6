"""Gallery pictures that lie straight on the background: plain shapes, and files with their transparency."""

from functools import partial
from typing import Literal

from PIL import Image, ImageDraw

from gazeforage.stimuli.catalogue import digest_of
from gazeforage.stimuli.files.images import PictureFile, scaled
from gazeforage.stimuli.gallery import Source
from gazeforage.stimuli.geometry import Box, Colour, Point
from gazeforage.stimuli.items import appearance, shapes

Shape = Literal["disc", "square", "triangle", "diamond"]
_DRAWN_PX = 1024
_KEPT_PX = 256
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


def is_on_figure(shape: appearance.Shape, square: Box, point_px: Point, margin_px: float) -> bool:
    """Return whether a point lies on a shape that is drawn in `square`, or within a margin of it."""
    middle_x_px, middle_y_px = square.centre
    item = appearance.Appearance(square.width, shape)
    return shapes.is_on_figure(item, point_px[0] - middle_x_px, point_px[1] - middle_y_px, margin_px)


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
