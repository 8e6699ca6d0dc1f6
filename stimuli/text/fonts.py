"""A font at one size. HarfBuzz chooses and places its glyphs, and FreeType draws them.

Both come in wheels. Pillow's own layout is not used, since it depends on libraries that a machine may lack.
"""

import ctypes
import io
import threading
from functools import cache, lru_cache
from importlib.metadata import distribution
from pathlib import Path
from typing import NamedTuple

import freetype  # type: ignore[import-untyped]
import numpy as np
import uharfbuzz  # type: ignore[import-untyped]
from numpy.typing import NDArray

from gazeforage.stimuli.errors import GazeforageError

UNITS_PER_PX = 64
"""Positions within a line are whole numbers of this fraction of a pixel, as in FreeType."""
MISSING = 0
"""The index of the box that a font draws for a character that it lacks."""
_FREETYPE = threading.Lock()  # its faces are shared by all threads, and ctypes lets go of Python's own lock


class Glyph(NamedTuple):
    """A shape of the font. Its distances are in `UNITS_PER_PX`, rightwards and upwards."""

    number: int
    advance: int
    x_offset: int
    y_offset: int


class Bitmap(NamedTuple):
    """How much ink covers each pixel, from 0 to 255, and the place of the top left one."""

    cover: NDArray[np.uint8]
    left: int
    top: int


def default_font() -> Path:
    """Return DejaVu Sans as matplotlib ships it, so that text is the same on every machine."""
    return Path(str(distribution("matplotlib").locate_file("matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf")))


def whole_px(units: int) -> int:
    """Return the nearest pixel to a distance in `UNITS_PER_PX`."""
    return (units + UNITS_PER_PX // 2) // UNITS_PER_PX


@lru_cache(maxsize=4096)
def script_of(character: str) -> str | None:
    """Return a script's ISO 15924 code, or None for what all scripts share, such as spaces and digits."""
    buffer = uharfbuzz.Buffer()
    buffer.add_codepoints([ord(character)])
    buffer.guess_segment_properties()
    script: str | None = buffer.script
    return script


@cache
def _faces(content: bytes) -> tuple[freetype.Face, uharfbuzz.Face]:
    """Open a font in both libraries. HarfBuzz gets FreeType's copy, in which a web font is unpacked."""
    face = freetype.Face(io.BytesIO(content))
    length = ctypes.c_ulong(0)
    start = ctypes.c_long(0)
    whole_file = ctypes.c_ulong(0)
    if error := freetype.FT_Load_Sfnt_Table(face._FT_Face, whole_file, start, None, ctypes.byref(length)):
        raise freetype.FT_Exception(error)
    unpacked = ctypes.create_string_buffer(length.value)
    freetype.FT_Load_Sfnt_Table(face._FT_Face, whole_file, start, unpacked, ctypes.byref(length))
    return face, uharfbuzz.Face(unpacked.raw)


class Font:
    def __init__(self, path: Path, size_px: int) -> None:
        self.name = path.name
        self.size_px = size_px
        try:
            with _FREETYPE:
                self._face, shapes = _faces(path.read_bytes())
                self._face.set_pixel_sizes(0, size_px)
                self.ascent_px = whole_px(self._face.size.ascender)
                self.height_px = self.ascent_px - whole_px(self._face.size.descender)
        except freetype.FT_Exception:
            raise GazeforageError(
                f"look.font: {path} cannot be drawn. Give a TrueType or OpenType file (.ttf, .otf or .ttc)."
            ) from None
        self._shaper = uharfbuzz.Font(shapes)
        self._shaper.scale = (size_px * UNITS_PER_PX, size_px * UNITS_PER_PX)
        self.bitmap = lru_cache(maxsize=4096)(self._draw)
        """A glyph's ink by its number, placed from the pen on the baseline, rightwards and downwards."""

    def shape(self, run: str, *, right_to_left: bool = False, script: str | None = None) -> list[Glyph]:
        """Return the glyphs of characters in one script and direction, from left to right.

        Letters are joined, marks are placed, and brackets are mirrored as the direction asks.
        """
        buffer = uharfbuzz.Buffer()
        buffer.add_codepoints([ord(character) for character in run])
        buffer.direction = "rtl" if right_to_left else "ltr"
        buffer.script = script or "Latn"
        uharfbuzz.shape(self._shaper, buffer)
        return [
            Glyph(info.codepoint, place.x_advance, place.x_offset, place.y_offset)
            for info, place in zip(buffer.glyph_infos, buffer.glyph_positions or (), strict=True)
        ]

    def lacks(self, character: str) -> bool:
        return any(glyph.number == MISSING for glyph in self.shape(character, script=script_of(character)))

    def _draw(self, number: int) -> Bitmap:
        with _FREETYPE:
            self._face.set_pixel_sizes(0, self.size_px)
            self._face.load_glyph(number, freetype.FT_LOAD_RENDER | freetype.FT_LOAD_NO_BITMAP)
            slot = self._face.glyph
            rows = np.array(slot.bitmap.buffer, np.uint8).reshape(slot.bitmap.rows, slot.bitmap.pitch)
            return Bitmap(rows[:, : slot.bitmap.width], slot.bitmap_left, -slot.bitmap_top)
