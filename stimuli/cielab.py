"""Colours in CIELAB, by the formulas of IEC 61966-2-1 (sRGB) and CIE 15."""

import numpy as np
from numpy.typing import NDArray

from gazeforage.stimuli.geometry import Colour

_SRGB_TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
_XYZ_TO_SRGB = np.linalg.inv(_SRGB_TO_XYZ)
_WHITE = _SRGB_TO_XYZ.sum(axis=1)
_KNEE = 6 / 29


def lab_of(colour: Colour) -> NDArray[np.float64]:
    """Return L*, a* and b*."""
    encoded = np.array(colour) / 255
    linear = np.where(encoded <= 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)
    of_white = _SRGB_TO_XYZ @ linear / _WHITE
    x, y, z = np.where(of_white > _KNEE**3, np.cbrt(of_white), of_white * 841 / 108 + 4 / 29)
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


def colour_of(lab: NDArray[np.float64]) -> Colour:
    """Return red, green and blue. What a display cannot show is clipped, channel by channel."""
    y = (lab[0] + 16) / 116
    roots = np.array([y + lab[1] / 500, y, y - lab[2] / 200])
    of_white = np.where(roots > _KNEE, roots**3, (roots - 4 / 29) * 108 / 841)
    linear = np.clip(_XYZ_TO_SRGB @ (of_white * _WHITE), 0, 1)
    encoded = np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    red, green, blue = np.rint(255 * encoded).astype(int).tolist()
    return red, green, blue


def colour_between(start: Colour, end: Colour, share: float) -> Colour:
    """Return the colour at a share of the straight line between two.

    >>> colour_between((0, 0, 0), (255, 255, 255), 0.5)
    (119, 119, 119)
    """
    return colour_of((1 - share) * lab_of(start) + share * lab_of(end))
