"""Drawing screens with OpenGL, from the same patches as the PIL renderer, so that the pixels agree.

Textures are made once and kept until the next trial is prepared. An array is one draw call on one atlas, so
a shuffle or a change only alters coordinates. Discs, rings, a gaze window and the sum of Gabors and noise are
computed by shaders, so moving them uploads nothing.
"""

import ctypes
import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image
from psychopy.visual import shaders
from pyglet import gl

from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.geometry import Box, Colour, Point, Size
from gazeforage.stimuli.items.arrays import Array, Grid, Scatter, Shown
from gazeforage.stimuli.items.atlas import pack
from gazeforage.stimuli.items.patterns import Noise
from gazeforage.stimuli.render import GREY, Renderer, WindowLayers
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
# A Gabor's luminance is added to the noise's. The sum is laid on as faintly as will do, so that Gabors which
# pass over each other both show.
_ON_NOISE_VERTEX_SHADER = """
uniform vec2 area_px;
void main() {
    gl_TexCoord[0] = gl_MultiTexCoord0;
    gl_TexCoord[1] = vec4(gl_Vertex.xy / area_px, 0.0, 1.0);
    gl_Position = ftransform();
}
"""
_ON_NOISE_SHADER = """
uniform sampler2D tiles, noise;
uniform vec3 background, gamma;
void main() {
    vec2 place = gl_TexCoord[1].st;
    if (place != clamp(place, 0.0, 1.0)) discard;
    vec4 tile = texture2D(tiles, gl_TexCoord[0].st);
    vec3 under = texture2D(noise, place).rgb;
    vec3 alone = mix(background, tile.rgb, tile.a);
    vec3 luminance = pow(alone, gamma) + pow(under, gamma) - pow(background, gamma);
    vec3 change = pow(clamp(luminance, 0.0, 1.0), 1.0 / gamma) - under;
    vec3 share = abs(change) / max(mix(under, 1.0 - under, step(0.0, change)), 0.001);
    float alpha = max(max(share.r, share.g), max(share.b, 0.0001));
    gl_FragColor = vec4(under + change / alpha, alpha);
}
"""
_CORNERS = ((0, 0), (1, 0), (1, 1), (0, 1))
_VERTEX = struct.Struct("5f")
"""As GL takes one: a place in the texture, then x, y and z."""
_BEYOND_ANY_DISPLAY_PX = 100_000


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
    """Return an array with the five numbers of a `_VERTEX` on its last axis."""
    sources, places_px = np.broadcast_arrays(sources, places_px)
    return np.concatenate([sources, places_px, 0 * places_px[..., :1]], axis=-1, dtype=np.float32)


def _rectangle(box: Box) -> bytes:
    """Return the vertices that lay a whole texture on a box."""
    return b"".join(
        _VERTEX.pack(right, down, box.left + right * box.width, box.top + down * box.height, 0)
        for right, down in _CORNERS
    )


class _Quads(NamedTuple):
    """Rectangles cut from one texture."""

    texture: int
    vertices: bytes

    def draw(self) -> None:
        gl.glBindTexture(gl.GL_TEXTURE_2D, self.texture)
        gl.glInterleavedArrays(gl.GL_T2F_V3F, 0, self.vertices)
        gl.glDrawArrays(gl.GL_QUADS, 0, len(self.vertices) // _VERTEX.size)


class _Atlas(NamedTuple):
    """The tiles of items on squares of one size, and on one background."""

    tile_of: dict[Shown, int]
    textures: list[int]
    """The page of each tile."""
    vertices: np.ndarray
    """Those of each tile, with its square's top left at the origin."""


class _Items(NamedTuple):
    """The vertices of the `filled` cells of an array, before they are moved to their places."""

    filled: np.ndarray
    vertices: np.ndarray
    runs: list[tuple[int, int, int]]
    """Each texture in turn, with the first item that is cut from it and the one after the last."""


class _Laid(NamedTuple):
    """The array that was drawn last: its `items` are kept while they drift, and its `quads` while not."""

    array: Array
    background: Colour
    items: list[_Items]
    quads: list[list[_Quads]]


def _layers(array: Array) -> list[Sequence[Shown | None]]:
    """Return the cells of what is added to an array's noise, if it has any, and of what is laid on top."""
    if isinstance(array, Scatter) and array.noise is not None:
        return list(array.parted_by_noise())
    return [array.cells]


def _has_same_items(array: Array, other: Array) -> bool:
    """As the frames of drifting items have."""
    has_same_noise = getattr(array, "noise", None) is getattr(other, "noise", None)
    return array.cells is other.cells and array.side_px == other.side_px and has_same_noise


def _arrays_in(elements: Iterable[Element]) -> Iterator[Array]:
    for element in elements:
        if isinstance(element, Array):
            yield element
        elif isinstance(element, GazeWindow) and isinstance(element.picture, Scatter):
            yield element.picture


class Painter:
    """Needs the window's GL context to be current."""

    def __init__(self, renderer: Renderer) -> None:
        self.smooth = False
        """Whether textures made from now on are interpolated, as a shrunken picture needs."""
        self._renderer = renderer
        self._annulus = shaders.compileProgram(_VERTEX_SHADER, _ANNULUS_SHADER)
        self._cut_out = shaders.compileProgram(_CUT_OUT_VERTEX_SHADER, _CUT_OUT_SHADER)
        self._on_noise = shaders.compileProgram(_ON_NOISE_VERTEX_SHADER, _ON_NOISE_SHADER)
        self._background = GREY
        self._display_px: Size = (1, 1)
        self._origin_px = (0, 0)
        self._textures: dict[int, tuple[Image.Image, int]] = {}  # by id; holding the image keeps that unique
        self._quads: dict[tuple[object, Colour], list[_Quads]] = {}
        self._windows: dict[tuple[object, ...], tuple[WindowLayers, bytes]] = {}
        self._atlases: dict[tuple[int, Colour], _Atlas] = {}
        self._laid: _Laid | None = None

    def forget(self) -> None:
        for _, texture in self._textures.values():
            gl.glDeleteTextures(1, ctypes.byref(gl.GLuint(texture)))
        for kept in (self._textures, self._quads, self._windows, self._atlases):
            kept.clear()
        self._laid = None

    def prepare(self, elements: Iterable[Element], background: Colour, display_px: Size) -> None:
        """Forget the last trial's textures, and make those of the next. Its arrays share one atlas."""
        elements = list(elements)
        self.forget()
        self.clear(background)
        items: dict[int, list[Shown | None]] = defaultdict(list)
        for array in _arrays_in(elements):
            for cells in _layers(array):
                items[array.side_px] += cells
        for side_px, cells in items.items():
            self._atlas_with(cells, side_px)
        self.draw(elements, display_px, (0, 0))  # drivers put off work until the first draw
        gl.glFinish()

    def clear(self, colour: Colour) -> None:
        self._background = colour
        gl.glClearColor(*(channel / 255 for channel in colour), 1)
        gl.glClear(gl.GL_COLOR_BUFFER_BIT)

    def draw(
        self,
        elements: Iterable[Element],
        display_px: Size,
        origin_px: tuple[int, int],
        extras: Iterable[Element] = (),
    ) -> None:
        """Draw elements with their origin at a place on the display, and leave GL as PsychoPy expects it.

        `extras` go on top, and are in display pixels.
        """
        self._display_px = display_px
        gl.glGetError()  # one that PsychoPy or a tracker's graphics left is not ours
        gl.glMatrixMode(gl.GL_PROJECTION)
        gl.glPushMatrix()
        gl.glEnable(gl.GL_TEXTURE_2D)
        gl.glColor4f(1, 1, 1, 1)
        self._draw_from(origin_px, elements)
        if extras:
            self._draw_from((0, 0), extras)
        gl.glDisableClientState(gl.GL_VERTEX_ARRAY)
        gl.glDisableClientState(gl.GL_TEXTURE_COORD_ARRAY)
        gl.glBindTexture(gl.GL_TEXTURE_2D, 0)
        gl.glDisable(gl.GL_TEXTURE_2D)
        gl.glPopMatrix()
        gl.glMatrixMode(gl.GL_MODELVIEW)
        if code := gl.glGetError():
            raise GazeforageError(f"The graphics driver could not draw a screen (OpenGL error {code:#x}).")

    def _draw_from(self, origin_px: tuple[int, int], elements: Iterable[Element]) -> None:
        self._origin_px = origin_px
        left, top = origin_px
        width, height = self._display_px
        gl.glLoadIdentity()
        gl.glOrtho(-left, width - left, height - top, -top, -1, 1)
        for element in elements:
            if isinstance(element, (Disc, Ring)):
                self._draw_annulus(element)
            elif isinstance(element, Array):
                self._draw_array(element)
            elif isinstance(element, GazeWindow):
                self._draw_window(element)
            else:
                for quads in self._quads.get((element, self._background)) or self._add(element):
                    quads.draw()

    def _draw_annulus(self, shape: Disc | Ring) -> None:
        inner_px, outer_px = -1.0, shape.radius_px
        if isinstance(shape, Ring):
            inner_px, outer_px = outer_px - shape.width_px / 2, outer_px + shape.width_px / 2
        self._fill_between((shape.x_px, shape.y_px), inner_px, outer_px, shape.colour, outer_px + 1)

    def _fill_between(
        self, at_px: Point, inner_px: float, outer_px: float, colour: Colour, reach_px: float
    ) -> None:
        """Fill what lies between two circles, as far as `reach_px` from their centre on each axis."""
        gl.glUseProgram(self._annulus)
        gl.glColor3ub(*colour)
        gl.glBegin(gl.GL_QUADS)
        for right, down in _CORNERS:
            dx_px, dy_px = (2 * right - 1) * reach_px, (2 * down - 1) * reach_px
            gl.glTexCoord4f(dx_px, dy_px, inner_px, outer_px)
            gl.glVertex2f(at_px[0] + dx_px, at_px[1] + dy_px)
        gl.glEnd()
        gl.glUseProgram(0)
        gl.glColor4f(1, 1, 1, 1)

    def _add(self, element: Element) -> list[_Quads]:
        """Patches of one image, such as an outline's opposite sides, are drawn in one call."""
        by_texture: dict[int, bytes] = defaultdict(bytes)
        for image, left, top in self._renderer.patches(element, self._background):
            if image.width and image.height:
                by_texture[self._texture(image)] += _rectangle(Box(left, top, *image.size))
        quads = [_Quads(texture, vertices) for texture, vertices in by_texture.items()]
        self._quads[element, self._background] = quads
        return quads

    def _draw_window(self, window: GazeWindow) -> None:
        box = window.box
        if isinstance(window.picture, Scatter) and window.blur_px is None:
            self._draw_array_in_window(window.picture, window)
            return
        key = (window.picture, window.blur_px, self._background)
        if key not in self._windows:
            self._windows[key] = self._renderer.window_layers(*key), _rectangle(box)
        layers, whole = self._windows[key]
        outside, inside = map(self._texture, layers.around(window))
        _Quads(self._texture(layers.grey) if window.gaze_px is None else outside, whole).draw()
        # With no gaze, a disc of no size is drawn all the same: that is how the shader is made ready.
        x_px, y_px = window.gaze_px or box.centre
        self._draw_cut_out(inside, box, x_px, y_px, -0.5 if window.gaze_px is None else window.radius_px)

    def _draw_array_in_window(self, array: Scatter, window: GazeWindow) -> None:
        """Draw the items as ever, so that they can drift and change, and cover them with grey."""
        box = window.box
        x_px, y_px = window.gaze_px or box.centre
        reach_px = max(abs(x_px), abs(box.width - x_px), abs(y_px), abs(box.height - y_px))
        with self._clipped_to(box):
            self._draw_array(array)
            if window.gaze_px is not None and window.hides == "inside":
                self._draw_annulus(Disc(x_px, y_px, window.radius_px, GREY))
            else:
                clear_px = -1 if window.gaze_px is None else window.radius_px
                self._fill_between((x_px, y_px), clear_px, _BEYOND_ANY_DISPLAY_PX, GREY, reach_px)

    @contextmanager
    def _clipped_to(self, box: Box) -> Iterator[None]:
        viewport = (gl.GLint * 4)()
        gl.glGetIntegerv(gl.GL_VIEWPORT, viewport)
        scale = viewport[2] / self._display_px[0]
        left_px = self._origin_px[0] + box.left
        below_px = self._display_px[1] - self._origin_px[1] - box.top - box.height
        gl.glPushAttrib(gl.GL_SCISSOR_BIT)
        gl.glEnable(gl.GL_SCISSOR_TEST)
        gl.glScissor(*(round(scale * each) for each in (left_px, below_px, box.width, box.height)))
        yield
        gl.glPopAttrib()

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

    def _draw_array(self, array: Array) -> None:
        *added, on_top = self._quads_of(array)
        if isinstance(array, Scatter) and array.noise is not None:
            self._draw_noise(array.noise, array.size_px, added[0])
        for quads in on_top:
            quads.draw()

    def _draw_noise(self, noise: Noise, size_px: Size, gabors: list[_Quads]) -> None:
        key = ((noise, size_px), self._background)
        if key not in self._quads:
            texture = self._texture(self._renderer.noise(noise, size_px, self._background))
            self._quads[key] = [_Quads(texture, _rectangle(Box(0, 0, *size_px)))]
        field = self._quads[key][0]
        field.draw()
        program = self._on_noise
        gl.glActiveTexture(gl.GL_TEXTURE1)
        gl.glBindTexture(gl.GL_TEXTURE_2D, field.texture)
        gl.glActiveTexture(gl.GL_TEXTURE0)
        gl.glUseProgram(program)
        gl.glUniform1i(gl.glGetUniformLocation(program, b"noise"), 1)
        gl.glUniform2f(gl.glGetUniformLocation(program, b"area_px"), *size_px)
        gl.glUniform3f(gl.glGetUniformLocation(program, b"gamma"), *[self._renderer.gamma] * 3)
        background = [channel / 255 for channel in self._background]
        gl.glUniform3f(gl.glGetUniformLocation(program, b"background"), *background)
        for quads in gabors:
            quads.draw()
        gl.glUseProgram(0)

    def _quads_of(self, array: Array) -> list[list[_Quads]]:
        """Return the quads of each of an array's layers."""
        laid = self._laid
        if laid is not None and laid.background != self._background:
            laid = None
        if laid is not None and laid.array is array:
            return laid.quads
        if laid is not None and _has_same_items(array, laid.array):
            layers = laid.items
        else:
            layers = [self._items_of(cells, array.side_px) for cells in _layers(array)]
        quads = []
        for items in layers:
            vertices = items.vertices.copy()
            vertices[..., 2:4] += _top_lefts(array).take(items.filled, axis=0)[:, None]
            quads.append(
                [_Quads(texture, vertices[start:end].tobytes()) for texture, start, end in items.runs]
            )
        self._laid = _Laid(array, self._background, layers, quads)
        return quads

    def _items_of(self, cells: Sequence[Shown | None], side_px: int) -> _Items:
        atlas = self._atlas_with(cells, side_px)
        filled = [cell for cell, item in enumerate(cells) if item is not None]
        tiles = [atlas.tile_of[item] for item in cells if item is not None]
        runs = []
        start = 0
        for texture, run in groupby(tiles, atlas.textures.__getitem__):
            end = start + len(list(run))
            runs.append((texture, start, end))
            start = end
        return _Items(np.array(filled, np.intp), atlas.vertices.take(tiles, axis=0), runs)

    def _atlas_with(self, cells: Sequence[Shown | None], side_px: int) -> _Atlas:
        """What the atlas lacks goes onto pages of its own."""
        key = (side_px, self._background)
        atlas = self._atlases.get(key) or _Atlas({}, [], np.empty((0, 4, 5), np.float32))
        lacking = dict.fromkeys(item for item in cells if item is not None and item not in atlas.tile_of)
        if not lacking:
            return atlas
        tiles = [self._renderer.on_square(item, side_px, self._background) for item in lacking]
        pages, places = pack([tile.image for tile in tiles])
        textures = [self._texture(page) for page in pages]
        boxes = np.array([place.box for place in places])[:, None]
        corners_px = _UNIT * boxes[..., 2:]
        sources = (corners_px + boxes[..., :2]) / np.array([pages[place.page].size for place in places])[
            :, None
        ]
        from_square_px = corners_px + np.array([(tile.left, tile.top) for tile in tiles])[:, None]
        self._atlases[key] = _Atlas(
            atlas.tile_of | {item: tile for tile, item in enumerate(lacking, start=len(atlas.textures))},
            atlas.textures + [textures[place.page] for place in places],
            np.concatenate([atlas.vertices, _vertices(sources, from_square_px)]),
        )
        return self._atlases[key]

    def _texture(self, image: Image.Image) -> int:
        if id(image) not in self._textures:
            name, flat = gl.GLuint(), gl.GL_TEXTURE_2D
            gl.glGenTextures(1, ctypes.byref(name))
            gl.glBindTexture(flat, name)
            for setting in (gl.GL_TEXTURE_MIN_FILTER, gl.GL_TEXTURE_MAG_FILTER):
                gl.glTexParameteri(flat, setting, gl.GL_LINEAR if self.smooth else gl.GL_NEAREST)
            for setting in (gl.GL_TEXTURE_WRAP_S, gl.GL_TEXTURE_WRAP_T):
                gl.glTexParameteri(flat, setting, gl.GL_CLAMP_TO_EDGE)
            pixels = (image if image.mode == "RGBA" else image.convert("RGBA")).tobytes()
            gl.glTexImage2D(flat, 0, gl.GL_RGBA8, *image.size, 0, gl.GL_RGBA, gl.GL_UNSIGNED_BYTE, pixels)
            self._textures[id(image)] = image, name.value
        return self._textures[id(image)][1]
