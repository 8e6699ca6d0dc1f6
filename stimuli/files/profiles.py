"""Colour profiles. Displays are taken to be sRGB, and so is a picture that has no profile."""

import io
from functools import lru_cache

import numpy as np
from PIL import Image, ImageCms

_ROUNDING_LEVELS = 2
"""The profiles that different programs call sRGB agree to within so many levels of 255."""
_MODE_OF_SPACE = {"RGB": "RGB", "GRAY": "L", "CMYK": "CMYK"}
_GREY_MODES = ("1", "L", "LA", "I", "I;16", "I;16B", "I;16L")


def needs_conversion(image: Image.Image) -> bool:
    """Return whether a picture's numbers mean other colours than they would in sRGB.

    Raises `ImageCms.PyCMSError` if its profile is damaged.
    """
    profile = image.info.get("icc_profile")
    return bool(profile) and _changes_colours(profile, _opaque_mode(image))


def in_srgb(image: Image.Image, profile: bytes) -> Image.Image:
    """Return a picture of 8 bits in the sRGB colours that its profile gives it, with any transparency."""
    mode = _opaque_mode(image)
    if not image.has_transparency_data:
        return _converted(image.convert(mode), profile)
    cutout = image.convert("RGBA")
    converted = _converted(cutout.convert(mode), profile)
    converted.putalpha(cutout.getchannel("A"))
    return converted


def _opaque_mode(image: Image.Image) -> str:
    if image.mode in _GREY_MODES:
        return "L"
    return image.mode if image.mode in ("CMYK", "LAB") else "RGB"


def _converted(image: Image.Image, profile: bytes) -> Image.Image:
    srgb = ImageCms.createProfile("sRGB")
    as_measured = ImageCms.Intent.RELATIVE_COLORIMETRIC  # the default would move colours to please the eye
    transform = ImageCms.buildTransform(io.BytesIO(profile), srgb, image.mode, "RGB", as_measured)
    converted = transform.apply(image)
    converted.info.clear()
    return converted


@lru_cache(maxsize=16)
def _changes_colours(profile: bytes, mode: str) -> bool:
    space = ImageCms.getOpenProfile(io.BytesIO(profile)).profile.xcolor_space.strip()
    if _MODE_OF_SPACE.get(space) != mode:  # left over from before the picture was changed to this mode
        return False
    levels = np.arange(0, 256, 15, dtype=np.uint8)
    colours = np.stack(np.meshgrid(levels, levels, levels), axis=-1).reshape(1, -1, 3)
    chart = Image.fromarray(colours).convert(mode)
    change = np.asarray(_converted(chart, profile), int) - np.asarray(chart.convert("RGB"), int)
    return bool(np.abs(change).max() > _ROUNDING_LEVELS)
