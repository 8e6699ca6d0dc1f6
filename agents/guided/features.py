"""What is seen of an item: the features that can guide attention, and all that tells it from another.

A figure is drawn once, upright. Its colour, size and rotation are then worked in by arithmetic, so items that
are drawn from distributions cost little.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from gazeforage.agents.guided.priority import Floats
from gazeforage.stimuli.cielab import lab_of
from gazeforage.stimuli.gallery import Gallery
from gazeforage.stimuli.geometry import Colour
from gazeforage.stimuli.items.appearance import Appearance
from gazeforage.stimuli.render import Renderer

CHANNELS = ("colour", "tilt", "form", "size", "inside")
COLOUR, TILT, FORM, SIZE, INSIDE = range(len(CHANNELS))
COLOUR_SCALE = 42.0
"""A difference in CIELAB at which guidance is three quarters of its most."""

_TILT_SCALE = math.sin(math.radians(40))
_SIZE_SCALE = 0.6
_OUTLINE_MOST = 0.31
_LOST_IN_STROKES = 0.6
"""Assumed: one letter guides less among others than one solid shape does."""
_ENDS_MOST = 0.45
_INSIDE_MOST = 0.4
_ASYMMETRY = 0.6
"""Assumed: an item with more of a feature stands out from one with less by exp(this), and the reverse."""
_FAINT = 12.0
"""An item that differs so little from the background, in CIELAB, is three quarters visible."""
_GABOR_LAB = 60.0

_AT_ONCE = 64
_SIDE_PX = 64
_FIGURE_PX = 40.0
_COARSE = 4
_TURN_DEG = 5
_HARMONICS = np.arange(1, 4)
_SMOOTHING = np.exp(-np.square(2 * _HARMONICS * math.radians(15)) / 2)

# The columns of a layer's features.
_LAB = slice(0, 4)
_AXIS = slice(4, 6)
_EDGES = slice(6, 12)
_ELONGATION = slice(6, 8)
_SCALE = slice(12, 14)
_ORIENTEDNESS, _ENDS, _IS_THERE = 14, 15, 16
_VIGOUR = slice(17, 21)
_N_COLUMNS = 21


class Figure(NamedTuple):
    """A shape, a text or a picture, upright and at a standard size."""

    image: Floats
    """How far each pixel differs from the background."""
    edges: np.ndarray
    """The first circular harmonics of the histogram of its edges' orientations."""
    ends: float
    """From 0 for a closed figure to 1 for one with free strokes."""
    lab: Floats


class Features(NamedTuple):
    """Of some items: each field has a row for each."""

    guiding: Floats
    """Items × (itself, what is inside it) × columns."""
    identity: Floats
    """Two items are as easy to tell apart, once attended, as these rows are far apart."""
    visibility: Floats


class Sight:
    """The features of items on one background."""

    def __init__(self, gallery: Gallery, background: Colour) -> None:
        self._renderer = Renderer(gallery)
        self._background = background
        self._ground_lab = lab_of(background)
        self._lab_of = lru_cache(maxsize=4096)(lab_of)
        self._figure = lru_cache(maxsize=1024)(self._drawn)
        self._silhouette = lru_cache(maxsize=4096)(self._turned)
        self._of_item = lru_cache(maxsize=4096)(self._item)

    def features(self, looks: Sequence[Appearance]) -> Features:
        guiding, identity, visibility = zip(*map(self._of_item, looks), strict=True)
        return Features(np.array(guiding), np.array(identity), np.array(visibility, np.float32))

    def _item(self, look: Appearance) -> tuple[Floats, Floats, float]:
        guiding, identity, visibility = self._layer(look)
        if look.inside is None:
            inner_guiding, inner_identity = np.zeros_like(guiding), np.zeros_like(identity)
        else:
            inner_guiding, inner_identity, inner_visibility = self._layer(look.layers[-1])
            visibility = max(visibility, inner_visibility)
        return np.array([guiding, inner_guiding]), np.concatenate([identity, inner_identity / 2]), visibility

    def _layer(self, look: Appearance) -> tuple[Floats, Floats, float]:
        form = _form_of(look)
        figure = self._figure(form)
        lab = figure.lab if look.colour is None else self._lab_of(look.colour)
        from_ground = math.dist(lab, self._ground_lab)
        ripple = 0.0
        scale = [math.log(look.size_px), math.log(look.size_px)]
        if look.shape == "gabor":
            from_ground = _GABOR_LAB * look.contrast
            ripple = math.log1p(from_ground / 3)
            scale[1] = math.log(4 * look.cycle_px)
        elif look.picture is not None:
            from_ground = float(figure.image.max())

        edges = figure.edges * np.exp(2j * _HARMONICS * math.radians(look.rotation))
        first = complex(edges[0])
        axis = first / (abs(first) + 1e-9)
        orientedness = math.tanh((abs(first) / 0.35) ** 4)
        obliqueness = orientedness * math.tanh(3 * abs(axis.imag))

        guiding = np.empty(_N_COLUMNS, np.float32)
        guiding[_LAB] = (*(lab / COLOUR_SCALE).tolist(), ripple)
        guiding[_AXIS] = (axis.real, axis.imag)
        guiding[_EDGES] = edges.view(float)
        guiding[_SCALE] = scale
        guiding[[_ORIENTEDNESS, _ENDS, _IS_THERE]] = (orientedness, figure.ends, 1)
        guiding[_VIGOUR] = (math.log1p(from_ground) / 2, obliqueness, figure.ends, scale[0])
        silhouette = self._silhouette(form, round(look.rotation / _TURN_DEG) * _TURN_DEG % 360)
        identity = np.concatenate([guiding[_LAB], orientedness * guiding[_AXIS], guiding[_SCALE], silhouette])
        return guiding, identity, math.tanh(from_ground / _FAINT)

    def _drawn(self, form: Appearance) -> Figure:
        if form.shape == "gabor":
            return Figure(np.zeros((_SIDE_PX, _SIDE_PX)), _SMOOTHING + 0j, 0.0, self._ground_lab)
        tile = self._renderer.item(form, self._background).copy()
        tile.thumbnail((_SIDE_PX - 4, _SIDE_PX - 4))
        left, top = ((side - _SIDE_PX) // 2 for side in tile.size)
        pixels = np.asarray(tile.crop((left, top, left + _SIDE_PX, top + _SIDE_PX)), float)
        image = pixels[..., 3] / 255
        lab = self._ground_lab
        if form.picture is not None:
            image = image * np.linalg.norm(pixels[..., :3] - self._background, axis=2) * 100 / 255
            red, green, blue = np.average(pixels[..., :3], (0, 1), image + 1e-9).round().astype(int).tolist()
            lab = lab_of((red, green, blue))
        return Figure(image, _edge_harmonics(image), _free_ends(image > image.max() / 4), lab)

    def _turned(self, form: Appearance, rotation: int) -> Floats:
        """Return a blurred, coarse picture of length 1."""
        image = ndimage.rotate(self._figure(form).image, -rotation, reshape=False, order=1)
        blurred = ndimage.gaussian_filter(image, _FIGURE_PX / 12, mode="constant")
        coarse = blurred[_COARSE // 2 :: _COARSE, _COARSE // 2 :: _COARSE].ravel()
        return np.asarray(coarse / (np.linalg.norm(coarse) + 1e-9), np.float32)


def _form_of(look: Appearance) -> Appearance:
    """Return what is left of a look without its size, colour, rotation and inside."""
    if look.shape == "gabor":
        return Appearance(_FIGURE_PX, "gabor")
    width_px = max(1.5, round(_FIGURE_PX * look.stroke_px / look.size_px))
    return Appearance(
        _FIGURE_PX,
        look.shape,
        look.text,
        look.picture,
        None if look.picture else (255, 255, 255),
        width_px=width_px if look.shape else None,
        outline=look.outline,
        offset=round(look.offset * 20) / 20,
    )


def _edge_harmonics(image: Floats) -> np.ndarray:
    across, down = (ndimage.gaussian_filter(image, 1, order) for order in ((0, 1), (1, 0)))
    gradient = (across + 1j * down).ravel()
    turns = np.exp(2j * _HARMONICS[:, None] * np.angle(gradient))
    return np.asarray(_SMOOTHING * (turns @ abs(gradient)) / (abs(gradient).sum() + 1e-9))


def _free_ends(figure: np.ndarray) -> float:
    """Return how much of a figure lies away from any body: the tail of a Q, all of a C, nothing of an O."""
    depth_px = ndimage.distance_transform_edt(ndimage.binary_fill_holes(figure))
    core = depth_px > _FIGURE_PX / 6
    if not core.any():
        return 1.0
    is_free = figure & (ndimage.distance_transform_edt(~core) > _FIGURE_PX / 3.5)
    return math.tanh(is_free.sum() / figure.sum() / 0.04)


def differences(these: Features, those: Features) -> Floats:
    """Return channels × these × those: how far one stands out from the other, from 0 to 1 or so."""
    starts = range(0, len(these.guiding), _AT_ONCE)
    return np.concatenate(
        [_differences(these.guiding[at : at + _AT_ONCE, None], those.guiding[None]) for at in starts], 1
    )


def _differences(ours: Floats, theirs: Floats) -> Floats:
    gap = ours - theirs
    squared = np.square(gap)

    colour = np.tanh(np.sqrt(squared[..., _LAB].sum(-1)))
    sine = np.sqrt(squared[..., _AXIS].sum(-1)) / 2
    tilt = np.minimum(ours[..., _ORIENTEDNESS], theirs[..., _ORIENTEDNESS]) * np.tanh(sine / _TILT_SCALE)
    elongation = np.tanh(squared[..., _ELONGATION].sum(-1) / 1.1**2)
    outline = _OUTLINE_MOST * np.tanh(squared[..., _EDGES].sum(-1) / 0.3**2)
    outline *= 1 - _LOST_IN_STROKES * ours[..., _ENDS] * theirs[..., _ENDS]
    ends = _ENDS_MOST * squared[..., _ENDS]
    is_not_tilt = 1 - ours[..., _ORIENTEDNESS] * theirs[..., _ORIENTEDNESS]
    form = 1 - (1 - is_not_tilt * elongation) * (1 - is_not_tilt * outline) * (1 - ends)
    size = np.tanh((np.sqrt(squared[..., _SCALE].max(-1)) / _SIZE_SCALE) ** 3)

    by_channel = np.stack([colour, tilt, form, size], -1)
    outer = by_channel[:, :, 0] * np.exp(_ASYMMETRY * np.tanh(gap[:, :, 0, _VIGOUR]))
    inner = np.maximum(by_channel[:, :, 1].max(-1), squared[:, :, 1, _IS_THERE])
    return np.concatenate([outer.transpose(2, 0, 1), _INSIDE_MOST * inner[None]])


def distances(these: Features, those: Features) -> Floats:
    """Return these × those. Plainly different letters are about 0.7 apart."""
    ours = these.identity.astype(float)
    theirs = those.identity.astype(float)
    squared = np.square(ours).sum(1)[:, None] + np.square(theirs).sum(1) - 2 * ours @ theirs.T
    return np.asarray(np.sqrt(squared.clip(min=0)).round(4), np.float32)


def colours_of(features: Features) -> Floats:
    """Return items × 3, in CIELAB over `COLOUR_SCALE`."""
    return features.guiding[:, 0, :3]


def templates_of(features: Features, looks: Sequence[Appearance]) -> list[tuple[object, ...]]:
    """Return what must be kept in mind to look for each. A T is one thing whichever way it points."""
    layer = features.guiding[:, 0]
    axes = (2 * layer[:, _ORIENTEDNESS, None] * layer[:, _AXIS]).round().astype(int).tolist()
    return [
        (look.shape, look.text, look.picture, look.colour, round(look.size_px), *axis)
        for look, axis in zip(looks, axes, strict=True)
    ]
