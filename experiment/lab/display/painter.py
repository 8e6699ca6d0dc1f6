"""Drawing screens with OpenGL, from the same patches as the PIL renderer, so that the pixels agree.

Textures are made once and kept until `forget`. An array is one draw call on one atlas, so a shuffle only
changes coordinates. Discs, rings and a gaze window are computed by shaders, so moving them uploads nothing.
"""

import ctypes
import math
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image
from psychopy.visual import shaders
from pyglet import gl

from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.geometry import Box, Colour, Size
from gazeforage.stimuli.items.arrays import Array, Grid
from gazeforage.stimuli.render import GREY, Renderer
from gazeforage.stimuli.screen import Disc, Element, GazeWindow, Ring

_VERTEX_SHADER = """
void main() { gl_FrontColor = gl_Color; gl_TexCoord[0] = gl_MultiTexCoord0; gl_Position = ftransform(); }
"""
# The texture coordinate carries the offset from the centre, and the inner and outer radius.
_ANNULUS_SHADER = """
void main() {
    float radius = length(gl_TexCoord[0].st);
    float cover = clamp(min(gl_TexCoord[0].q - radius, radius - gl_TexCoord[0].p) + 0.5, 0.0, 1.0);
    gl_FragColor = vec4(gl_Color.rgb, cover);
}
"""
# The same for a disc cut from a texture. Its second coordinate is the place in that.
_CUT_OUT_VERTEX_SHADER = """
void main() {
    gl_TexCoord[0] = gl_MultiTexCoord0;
    gl_TexCoord[1] = gl_MultiTexCoord1;
    gl_Position = ftransform();
}
"""
_CUT_OUT_SHADER = """
uniform sampler2D picture;
void main() {
    float cover = clamp(gl_TexCoord[0].q - length(gl_TexCoord[0].st) + 0.5, 0.0, 1.0);
    gl_FragColor = vec4(texture2D(picture, gl_TexCoord[1].st).rgb, cover);
}
"""
_CORNERS = ((0, 0), (1, 0), (1, 1), (0, 1))


def _squares(rows: int, columns: int) -> np.ndarray:
    """Return the corners of unit squares, row by row: squares × 4 × (x, y)."""
    return np.asarray(np.argwhere(np.ones((rows, columns)))[:, None, ::-1] + np.array(_CORNERS))


_UNIT = _squares(1, 1)


@lru_cache(maxsize=4)
def _cell_corners(rows: int, columns: int, cell_px: int) -> np.ndarray:
    return np.asarray(_squares(rows, columns)[:, 0] * cell_px)


def _top_lefts(array: Array) -> np.ndarray:
    """Return cells × (x, y)."""
    if isinstance(array, Grid):
        return _cell_corners(array.rows, array.columns, array.cell_px)
    return array.corner_matrix


def _vertices(sources: ArrayLike, places_px: ArrayLike) -> np.ndarray:
    """Return vertices as GL takes them: a place in the texture, then x, y and z."""
    sources, places_px = np.broadcast_arrays(sources, places_px)
    return np.concatenate([sources, places_px, 0 * places_px[..., :1]], axis=-1, dtype=np.float32)


class _Quads(NamedTuple):
    """Rectangles cut from one texture."""

    texture: int
    vertices: bytes

    def draw(self) -> None:
        gl.glBindTexture(gl.GL_TEXTURE_2D, self.texture)
        gl.glInterleavedArrays(gl.GL_T2F_V3F, 0, self.vertices)
        gl.glDrawArrays(gl.GL_QUADS, 0, len(self.vertices) // 20)


class _TextureAtlas(NamedTuple):
    texture: int
    tile_of: dict[str | None, int]
    """-1 for an empty cell."""
    tiles: np.ndarray
    """The vertices of each tile, with its top left at the origin."""


class _Items(NamedTuple):
    """The vertices of the `filled` cells of an array, before they are moved to their places."""

    cells: tuple[str | None, ...]
    texture: int
    filled: np.ndarray
    vertices: np.ndarray


class Painter:
    """Needs the window's GL context to be current."""

    def __init__(self, renderer: Renderer) -> None:
        self.smooth = False
        """Whether textures made from now on are interpolated, as a shrunken picture needs."""
        self._renderer = renderer
        self._annulus = shaders.compileProgram(_VERTEX_SHADER, _ANNULUS_SHADER)
        self._cut_out = shaders.compileProgram(_CUT_OUT_VERTEX_SHADER, _CUT_OUT_SHADER)
        self._textures: dict[int, tuple[Image.Image, int]] = {}  # by id; holding the image keeps that unique
        self._quads: dict[Element, list[_Quads]] = {}
        self._atlas: _TextureAtlas | None = None
        self._items: _Items | None = None
        self._array: tuple[Array, _Quads] | None = None

    def forget(self) -> None:
        for _, texture in self._textures.values():
            gl.glDeleteTextures(1, ctypes.byref(gl.GLuint(texture)))
        self._textures.clear()
        self._quads.clear()
        self._atlas = self._items = self._array = None

    def clear(self, colour: Colour) -> None:
        gl.glClearColor(*(channel / 255 for channel in colour), 1)
        gl.glClear(gl.GL_COLOR_BUFFER_BIT)

    def draw(self, elements: Iterable[Element], display_px: Size, origin_px: tuple[int, int]) -> None:
        """Draw elements with their origin at a place on the display, and leave GL as PsychoPy expects it."""
        left, top = origin_px
        gl.glGetError()  # one that PsychoPy or a tracker's graphics left is not ours
        gl.glMatrixMode(gl.GL_PROJECTION)
        gl.glPushMatrix()
        gl.glLoadIdentity()
        gl.glOrtho(-left, display_px[0] - left, display_px[1] - top, -top, -1, 1)
        gl.glEnable(gl.GL_TEXTURE_2D)
        gl.glColor4f(1, 1, 1, 1)
        for element in elements:
            if isinstance(element, Disc | Ring):
                self._draw_annulus(element)
            elif isinstance(element, Array):
                self._array_quads(element).draw()
            elif isinstance(element, GazeWindow):
                self._draw_window(element)
            else:
                for quads in self._quads.get(element) or self._add(element):
                    quads.draw()
        gl.glDisableClientState(gl.GL_VERTEX_ARRAY)
        gl.glDisableClientState(gl.GL_TEXTURE_COORD_ARRAY)
        gl.glBindTexture(gl.GL_TEXTURE_2D, 0)
        gl.glDisable(gl.GL_TEXTURE_2D)
        gl.glPopMatrix()
        gl.glMatrixMode(gl.GL_MODELVIEW)
        if code := gl.glGetError():
            raise GazeforageError(f"The graphics driver could not draw a screen (OpenGL error {code:#x}).")

    def _draw_annulus(self, shape: Disc | Ring) -> None:
        inner_px, outer_px = -1.0, shape.radius_px
        if isinstance(shape, Ring):
            inner_px, outer_px = outer_px - shape.width_px / 2, outer_px + shape.width_px / 2
        gl.glUseProgram(self._annulus)
        gl.glColor3ub(*shape.colour)
        gl.glBegin(gl.GL_QUADS)
        for right, down in _CORNERS:
            dx_px, dy_px = (2 * right - 1) * (outer_px + 1), (2 * down - 1) * (outer_px + 1)
            gl.glTexCoord4f(dx_px, dy_px, inner_px, outer_px)
            gl.glVertex2f(shape.x_px + dx_px, shape.y_px + dy_px)
        gl.glEnd()
        gl.glUseProgram(0)
        gl.glColor4f(1, 1, 1, 1)

    def _add(self, element: Element) -> list[_Quads]:
        """Patches of one image, such as an outline's opposite sides, are drawn in one call."""
        by_texture: dict[int, bytes] = defaultdict(bytes)
        for image, left, top in self._renderer.patches(element):
            if image.width and image.height:
                by_texture[self._texture(image)] += _vertices(
                    _UNIT, _UNIT * image.size + (left, top)
                ).tobytes()
        self._quads[element] = [_Quads(texture, vertices) for texture, vertices in by_texture.items()]
        return self._quads[element]

    def _draw_window(self, window: GazeWindow) -> None:
        box = window.box
        layers = self._renderer.window_layers(window.picture, window.blur_px, GREY)
        outside, inside = map(self._texture, layers.around(window))
        whole = _vertices(_UNIT, _UNIT * (box.width, box.height) + (box.left, box.top)).tobytes()
        _Quads(self._texture(layers.grey) if window.gaze_px is None else outside, whole).draw()
        # With no gaze, a disc of no size is drawn all the same: that is how the shader is made ready.
        x_px, y_px = window.gaze_px or box.centre
        self._draw_cut_out(inside, box, x_px, y_px, -0.5 if window.gaze_px is None else window.radius_px)

    def _draw_cut_out(self, texture: int, box: Box, x_px: float, y_px: float, radius_px: float) -> None:
        """Draw a disc of a texture that lies on `box`."""
        left, top, right, bottom = box.corners
        gl.glBindTexture(gl.GL_TEXTURE_2D, texture)
        gl.glUseProgram(self._cut_out)
        gl.glBegin(gl.GL_QUADS)
        for is_right, is_down in _CORNERS:
            corner_x_px = min(right, max(left, x_px + (2 * is_right - 1) * (radius_px + 1)))
            corner_y_px = min(bottom, max(top, y_px + (2 * is_down - 1) * (radius_px + 1)))
            gl.glTexCoord4f(corner_x_px - x_px, corner_y_px - y_px, 0, radius_px)
            gl.glMultiTexCoord2f(
                gl.GL_TEXTURE1, (corner_x_px - left) / box.width, (corner_y_px - top) / box.height
            )
            gl.glVertex2f(corner_x_px, corner_y_px)
        gl.glEnd()
        gl.glUseProgram(0)

    def _array_quads(self, array: Array) -> _Quads:
        if self._array is not None and self._array[0] is array:
            return self._array[1]
        if self._items is None or self._items.cells is not array.cells:  # drifting items keep theirs
            self._items = self._items_of(array)
        items = self._items
        vertices = items.vertices.copy()
        vertices[..., 2:4] += _top_lefts(array)[items.filled, None]
        self._array = array, _Quads(items.texture, vertices.tobytes())
        return self._array[1]

    def _items_of(self, array: Array) -> _Items:
        if self._atlas is None or not self._atlas.tile_of.keys() >= set(array.cells):
            self._atlas = self._make_atlas(array)
        texture, tile_of, tiles = self._atlas
        shown = np.array([tile_of[key] for key in array.cells])
        filled = np.flatnonzero(shown >= 0)
        return _Items(array.cells, texture, filled, tiles[shown[filled]])

    def _make_atlas(self, array: Array) -> _TextureAtlas:
        keys = [key for key in dict.fromkeys(array.cells) if key is not None]
        side = array.box(0).width
        across = math.isqrt(len(keys)) + 1
        sheet = Image.new("RGBA", (across * side, across * side), (255, 255, 255, 0))
        for tile, key in enumerate(keys):
            sheet.paste(self._renderer.tile(key, (side, side)), (tile % across * side, tile // across * side))
        return _TextureAtlas(
            self._texture(sheet),
            {None: -1, **{key: tile for tile, key in enumerate(keys)}},
            _vertices(_squares(across, across) / across, _UNIT * side),
        )

    def _texture(self, image: Image.Image) -> int:
        if id(image) not in self._textures:
            name, flat = gl.GLuint(), gl.GL_TEXTURE_2D
            gl.glGenTextures(1, ctypes.byref(name))
            gl.glBindTexture(flat, name)
            for setting in (gl.GL_TEXTURE_MIN_FILTER, gl.GL_TEXTURE_MAG_FILTER):
                gl.glTexParameteri(flat, setting, gl.GL_LINEAR if self.smooth else gl.GL_NEAREST)
            for setting in (gl.GL_TEXTURE_WRAP_S, gl.GL_TEXTURE_WRAP_T):
                gl.glTexParameteri(flat, setting, gl.GL_CLAMP_TO_EDGE)
            pixels = image.convert("RGBA").tobytes()
            gl.glTexImage2D(flat, 0, gl.GL_RGBA8, *image.size, 0, gl.GL_RGBA, gl.GL_UNSIGNED_BYTE, pixels)
            self._textures[id(image)] = image, name.value
        return self._textures[id(image)][1]
