"""The one renderer from a `Screen` to pixels."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageFilter

from gazeforage.stimuli.gallery import Gallery, is_small
from gazeforage.stimuli.geometry import Box, Colour, Size
from gazeforage.stimuli.items.appearance import Appearance
from gazeforage.stimuli.items.arrays import Array, Grid, Scatter, Shown
from gazeforage.stimuli.items.drawing import Artwork, draw_item, inked, pixel_centres
from gazeforage.stimuli.items.patterns import Noise, gabor_modulation, noise_modulation, opaque
from gazeforage.stimuli.items.shapes import Field
from gazeforage.stimuli.screen import (
    Disc,
    Element,
    GazeWindow,
    LoneItem,
    Number,
    Outline,
    Picture,
    Ring,
    Screen,
    Text,
    unknown_element,
)
from gazeforage.stimuli.text.fonts import Font, default_font
from gazeforage.stimuli.text.typesetting import (
    SetLine,
    bounds_of,
    centred_mask,
    digit_mask,
    mask_of,
    set_text,
)

GREY: Colour = (128, 128, 128)
_LETTERING_PX = 256
"""The size of font from which an item's text is scaled, so that hinting does not bend its shape."""


class PlacedImage(NamedTuple):
    """An RGB or RGBA image, and where its top left goes in stimulus pixels."""

    image: Image.Image
    left: int
    top: int


class WindowLayers(NamedTuple):
    clear: Image.Image
    cover: Image.Image
    grey: Image.Image

    def around(self, window: GazeWindow) -> tuple[Image.Image, Image.Image]:
        """Return what is seen outside the circle, and inside it."""
        return (self.cover, self.clear) if window.hides == "outside" else (self.clear, self.cover)


def _annulus(x_px: float, y_px: float, inner_px: float, outer_px: float, colour: Colour) -> PlacedImage:
    left, top = math.floor(x_px - outer_px - 1), math.floor(y_px - outer_px - 1)
    centres = np.arange(math.ceil(2 * outer_px) + 3, dtype=np.float32) + 0.5
    distance = np.hypot(centres + (left - x_px), centres[:, None] + (top - y_px))
    cover = np.clip(np.minimum(outer_px - distance, distance - inner_px) + 0.5, 0, 1)
    return PlacedImage(inked(Image.fromarray((cover * 255).round().astype(np.uint8)), colour), left, top)


def _with_gabors(noise: Field, array: Scatter, gabors: Sequence[Appearance | None]) -> Field:
    """Gabors are added to noise. Laid over it, they would give themselves away by hiding it."""
    modulation = noise.copy()
    width, height = array.size_px
    x_px, y_px = pixel_centres(array.size_px)
    for cell, gabor in enumerate(gabors):
        if gabor is not None:
            left, top, right, bottom = (max(0, edge) for edge in array.box(cell).corners)
            middle_x_px, middle_y_px = array.centre(cell)
            across_px = x_px[left:right] + (width / 2 - middle_x_px)
            down_px = y_px[top:bottom] + (height / 2 - middle_y_px)
            modulation[top:bottom, left:right] += gabor_modulation(gabor, across_px, down_px)
    return modulation


class Renderer:
    """`gamma` is that of a display on which Gabors and noise are to be linear in luminance."""

    def __init__(self, gallery: Gallery, gamma: float | None = None) -> None:
        self.gamma = gamma or 1.0
        self._gallery = gallery
        self._font_file = gallery.font or default_font()
        self.font = lru_cache(maxsize=8)(self._load_font)
        """The study's font at a size."""
        self.lines = lru_cache(maxsize=8)(self._set_text)
        """The lines of a `Text`, each in its place."""
        self.tile = lru_cache(maxsize=256)(self._resized)
        """A pool picture at a size."""
        self.item = lru_cache(maxsize=1024)(self._draw_item)
        """An `Appearance` as RGBA, centred in its tile, given the background that it will lie on."""
        self.noise = lru_cache(maxsize=2)(self._draw_noise)
        """An array's noise, given its size and the background."""
        self._lettering = lru_cache(maxsize=256)(self._draw_lettering)
        self.glyph = lru_cache(maxsize=256)(self._draw_glyph)
        """A digit or minus sign, given its size and colour. All have the same width."""
        self.window_layers = lru_cache(maxsize=1)(self._draw_layers)
        """What a `GazeWindow` is made of, given its picture, its blur and the background."""
        self._text = lru_cache(maxsize=8)(self._draw_text)

    def render(self, screen: Screen, display_px: Size | None = None) -> Image.Image:
        """Return the screen as on a display of that size, or else just the array or scene, with no band."""
        canvas = Image.new("RGB", display_px or screen.size_px, screen.background)
        x_px, y_px = screen.origin_px(display_px) if display_px else (0, 0)
        for element in screen.elements:
            for image, left, top in self.patches(element, screen.background):
                canvas.paste(image, (x_px + left, y_px + top), image if image.mode == "RGBA" else None)
        if display_px and screen.hint:
            image, left, top = self._text(screen.hint_on(display_px))
            canvas.paste(image, (left, top), image)
        return canvas

    def patches(self, element: Element, background: Colour = GREY) -> Iterator[PlacedImage]:
        """Yield the images that an element is made of."""
        match element:
            case Picture(key, box):
                resize = self.tile if is_small(key) else self._resized
                yield PlacedImage(resize(key, (box.width, box.height)), box.left, box.top)
            case LoneItem(appearance, x_px, y_px):
                tile = self.item(appearance, background)
                yield PlacedImage(tile, x_px - tile.width // 2, y_px - tile.height // 2)
            case Grid() | Scatter():
                yield from self._array(element, background)
            case GazeWindow():
                yield self._through(element, background)
            case Text():
                yield self._text(element)
            case Number(value, x_px, y_px, size_px, colour, anchor):
                glyphs = [self.glyph(character, size_px, colour) for character in str(value)]
                width, height = glyphs[0].size
                left = x_px if anchor == "left" else x_px - width * len(glyphs) // 2
                for place, glyph in enumerate(glyphs):
                    yield PlacedImage(glyph, left + place * width, y_px - height // 2)
            case Outline(box, width_px, colour):
                outer = box.grown(width_px)
                across = Image.new("RGB", (outer.width, width_px), colour)
                down = Image.new("RGB", (width_px, box.height), colour)
                yield PlacedImage(across, outer.left, outer.top)
                yield PlacedImage(across, outer.left, box.top + box.height)
                yield PlacedImage(down, outer.left, box.top)
                yield PlacedImage(down, box.left + box.width, box.top)
            case Disc(x, y, radius_px, colour):
                yield _annulus(x, y, -1, radius_px, colour)
            case Ring(x, y, radius, width_px, colour):
                yield _annulus(x, y, radius - width_px / 2, radius + width_px / 2, colour)
            case _:
                raise unknown_element(element)

    def on_square(self, item: Shown, side_px: int, background: Colour) -> PlacedImage:
        """Return an item of an array, placed from the top left of its square."""
        if isinstance(item, str):
            return PlacedImage(self.tile(item, (side_px, side_px)), 0, 0)
        tile = self.item(item, background, is_odd=side_px % 2 == 1)
        return PlacedImage(tile, (side_px - tile.width) // 2, (side_px - tile.height) // 2)

    def _array(self, array: Array, background: Colour) -> Iterator[PlacedImage]:
        cells: Sequence[Shown | None] = array.cells
        if isinstance(array, Scatter) and array.noise is not None:
            gabors, cells = array.parted_by_noise()
            modulation = _with_gabors(noise_modulation(array.noise, array.size_px), array, gabors)
            yield PlacedImage(opaque(modulation, background, self.gamma), 0, 0)
        for cell, item in enumerate(cells):
            if item is not None:
                square = array.square(cell)
                image, left, top = self.on_square(item, square.width, background)
                yield PlacedImage(image, square.left + left, square.top + top)

    def _draw_noise(self, noise: Noise, size_px: Size, background: Colour) -> Image.Image:
        return opaque(noise_modulation(noise, size_px), background, self.gamma)

    def _draw_item(self, item: Appearance, background: Colour, *, is_odd: bool = False) -> Image.Image:
        return draw_item(item, background, self._artwork, gamma=self.gamma, is_odd=is_odd)

    def _artwork(self, item: Appearance) -> Artwork:
        if item.picture is not None:
            image = self._gallery.image(item.picture).convert("RGBA")
            return Artwork(image, max(image.size))
        return self._lettering(item.text)

    def _draw_lettering(self, text: str) -> Artwork:
        return Artwork(*centred_mask(text, self.font(_LETTERING_PX)))

    def _through(self, window: GazeWindow, background: Colour) -> PlacedImage:
        box = window.box
        layers = self.window_layers(window.picture, window.blur_px, background)
        if window.gaze_px is None:
            return PlacedImage(layers.grey, box.left, box.top)
        outside, inside = layers.around(window)
        circle = _annulus(
            window.gaze_px[0] - box.left, window.gaze_px[1] - box.top, -1, window.radius_px, GREY
        )
        mask = Image.new("L", inside.size)
        mask.paste(circle.image.getchannel("A"), (circle.left, circle.top))
        return PlacedImage(Image.composite(inside, outside, mask), box.left, box.top)

    def _draw_layers(
        self, picture: Picture | Scatter, blur_px: int | None, background: Colour
    ) -> WindowLayers:
        if isinstance(picture, Scatter):
            clear = self.render(Screen("", picture.size_px, background, (picture,)))
        else:
            clear = self._resized(picture.key, (picture.box.width, picture.box.height))
        grey = Image.new("RGB", clear.size, GREY)
        cover = grey if blur_px is None else clear.filter(ImageFilter.GaussianBlur(blur_px))
        return WindowLayers(clear, cover, grey)

    def _resized(self, key: str, size_px: Size) -> Image.Image:
        image = self._gallery.image(key)
        return image if image.size == size_px else image.resize(size_px, Image.Resampling.LANCZOS)

    def _load_font(self, size_px: int) -> Font:
        return Font(self._font_file, size_px)

    def _set_text(self, text: Text) -> list[SetLine]:
        return set_text(text, self.font(text.size_px))

    def _draw_glyph(self, character: str, size_px: int, colour: Colour) -> Image.Image:
        return inked(digit_mask(character, self.font(size_px)), colour)

    def _draw_text(self, text: Text) -> PlacedImage:
        ink = [glyph for line in self.lines(text) for glyph in line.ink]
        box = bounds_of(ink) if ink else Box(text.x_px, text.y_px, 1, 1)
        return PlacedImage(inked(mask_of(ink, box), text.colour), box.left, box.top)
