"""Gabors and noise: luminance that varies about the background's.

A *modulation* is the change of luminance as a share of the background's, so 0 is the background and -1 is
black. A display's luminance is its level to the power `gamma`. With a gamma of 1, nothing is corrected.
"""

from functools import lru_cache

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray
from PIL import Image

from gazeforage.stimuli.geometry import Colour, Size
from gazeforage.stimuli.items.appearance import Appearance
from gazeforage.stimuli.items.shapes import Field, upright

_STEPS = 1024
"""Modulations are looked up in steps of one over this, which is an eighth of a level of grey."""
_BRIGHTEST = 3


class Noise(Struct, frozen=True):
    """Noise whose amplitude falls as 1/f. `contrast` is its root mean square, and `seed` fixes its pixels."""

    contrast: float
    seed: int


def gabor_modulation(item: Appearance, x_px: Field, y_px: Field) -> Field:
    """Return contrast · exp(-r² / 2σ²) · cos 2π(x / period - phase), where σ is a sixth of the size.

    It ends at the circle of its size, where 1 % of the contrast is left.
    """
    across_px, _ = upright(item, x_px, y_px)
    in_sds_squared = (x_px**2 + y_px**2) * (6 / item.size_px) ** 2
    envelope = np.exp(-in_sds_squared / 2) * (in_sds_squared <= 3**2)
    grating = np.cos(2 * np.pi * (across_px / item.cycle_px - item.phase))
    modulation: Field = item.contrast * envelope * grating
    return modulation


@lru_cache(maxsize=2)
def noise_modulation(noise: Noise, size_px: Size) -> Field:
    """Return rows × columns. Each frequency has a random phase, drawn from uniform numbers alone."""
    from scipy import fft

    width, height = (fft.next_fast_len(side, real=True) for side in size_px)
    frequency = np.hypot(fft.fftfreq(height)[:, None], fft.rfftfreq(width), dtype=np.float32)
    frequency[0, 0] = np.inf
    angle = 2 * np.pi * np.random.Generator(np.random.PCG64(noise.seed)).random(frequency.shape, np.float32)
    spectrum = np.empty(frequency.shape, np.complex64)
    spectrum.real = np.cos(angle) / frequency
    spectrum.imag = np.sin(angle) / frequency
    field = fft.irfft2(spectrum, (height, width))[: size_px[1], : size_px[0]]
    field -= field.mean()
    modulation: Field = np.clip(field * (noise.contrast / max(float(field.std()), 1e-12)), -1, 1)
    return modulation


def opaque(modulation: Field, background: Colour, gamma: float) -> Image.Image:
    """Return a modulation as the levels that show it."""
    return _looked_up(modulation, _tables(background, gamma)[0])


def see_through(modulation: Field, background: Colour, gamma: float) -> Image.Image:
    """Return the faintest RGBA image that shows a modulation when it is laid on the background.

    So one Gabor does not blot out another that it passes over.
    """
    return _looked_up(modulation, _tables(background, gamma)[1])


def _looked_up(modulation: Field, table: NDArray[np.uint32]) -> Image.Image:
    steps = (modulation * _STEPS + (_STEPS + 0.5)).astype(np.int32)
    pixels = table.take(steps, mode="clip")
    return Image.frombuffer("RGBA", pixels.shape[::-1], pixels, "raw", "RGBA", 0, 1)


@lru_cache(maxsize=8)
def _tables(background: Colour, gamma: float) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
    """Return an RGBA pixel for each step of modulation from -1 upwards: opaque, and see-through."""
    mean = np.array(background, float)
    luminance = np.arange((_BRIGHTEST + 1) * _STEPS + 1)[:, None] / _STEPS
    levels = np.rint(np.minimum(mean * luminance ** (1 / gamma), 255))
    change = levels - mean
    room = np.where(change > 0, 255 - mean, mean)
    alpha = np.ceil(255 * (abs(change) / np.maximum(room, 1)).max(axis=1, keepdims=True))
    ink = np.rint(mean + change * 255 / np.maximum(alpha, 1))
    solid = np.hstack([levels, np.full_like(alpha, 255)])
    faint = np.hstack([ink, alpha])
    return solid.astype(np.uint8).view(np.uint32).ravel(), faint.astype(np.uint8).view(np.uint32).ravel()
