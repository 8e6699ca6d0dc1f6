"""Picture files, read as an image viewer would show them."""

import io
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from PIL import ExifTags, Image, ImageCms, ImageFile, ImageOps

from gazeforage.stimuli.catalogue import digest_of
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.files.paths import composed, read_bytes, read_text
from gazeforage.stimuli.files.profiles import in_srgb, needs_conversion
from gazeforage.stimuli.geometry import Colour, Size

MAX_PICTURE_MB = 250
MAX_MEGAPIXELS = 80
MAX_PICTURES = 20_000
BLANK = "is all white or transparent, so nothing will be seen of it. Replace or remove it."
WHITE = (255, 255, 255)
_NEARLY_WHITE = 250
_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP", "PPM")
_SUFFIXES = {".png", ".jpg", ".jpeg", ".jfif", ".tif", ".tiff", ".bmp", ".gif", ".webp", ".pgm", ".ppm"}
_OTHER_PICTURES = {".heic", ".heif", ".avif", ".svg", ".psd", ".eps"}
_DARK_LEVEL = 2**14
"""Cameras store 10, 12 or 14 bits in a file of 16."""
_TURNS = {
    2: "mirrors it",
    3: "rotates it by 180°",
    4: "mirrors it",
    5: "mirrors it and rotates it by 90°",
    6: "rotates it by 90°",
    7: "mirrors it and rotates it by 90°",
    8: "rotates it by 90°",
}
_QUARTER_TURNS = (5, 6, 7, 8)


class Reading(NamedTuple):
    """One way to show a file. With its colour profile applied it has other pixels, and so another digest."""

    path: Path
    digest: str
    applies_profile: bool

    def opened(self) -> "PictureFile":
        return picture_file(self.path, as_numbers=not self.applies_profile)


class PictureFile(NamedTuple):
    """A file that is known to open. `size_px` is after any EXIF rotation."""

    path: Path
    digest: str
    size_px: Size
    flaw: str = ""
    """Why nothing may be seen of it, if that is so."""
    applies_profile: bool = False
    turn: str = ""
    """What its EXIF tag does to it, if anything."""

    @property
    def size_in_words(self) -> str:
        size = f"{self.size_px[0]} × {self.size_px[1]} px"
        return f"{size} once its EXIF orientation tag {self.turn}" if self.turn else size

    def warn_of_flaw(self) -> None:
        if self.flaw:
            logging.getLogger(__name__).warning("%s %s", self.path, self.flaw)

    def rgb(self, size_px: Size | None = None) -> Image.Image:
        """Return the picture at a size, with white behind any transparency."""
        with self._upright() as image:
            return on_white(image).resize(size_px or image.size, Image.Resampling.LANCZOS)

    def rgba(self, size_px: Size) -> Image.Image:
        """Return the picture at a size, with its transparency."""
        with self._upright() as image:
            whole = image if image.has_transparency_data and image.mode[0] != "I" else on_white(image)
            return whole.convert("RGBA").resize(size_px, Image.Resampling.LANCZOS)

    def levels(self) -> Image.Image:
        """Return the grey levels at their full depth."""
        with self._upright() as image:
            return image.convert("F")

    @contextmanager
    def _upright(self) -> Iterator[Image.Image]:
        data = _picture_bytes(self.path)
        if _digest(data, self.applies_profile) != self.digest:
            raise GazeforageError(f"{self.path} has changed since the study was loaded. Restore it.")
        with _opened(self.path, data) as image:
            upright = ImageOps.exif_transpose(image)
            yield in_srgb(_in_8_bits(upright), image.info["icc_profile"]) if self.applies_profile else upright


def on_white(image: Image.Image) -> Image.Image:
    """Return a picture in RGB, with white behind any transparency."""
    return on_colour(image, WHITE)


def on_colour(image: Image.Image, colour: Colour) -> Image.Image:
    """Return a picture in RGB, with a colour behind any transparency."""
    image = _in_8_bits(image)
    if not image.has_transparency_data:
        return image.convert("RGB")
    ground, cutout = Image.new("RGB", image.size, colour), image.convert("RGBA")
    ground.paste(cutout, mask=cutout)
    return ground


def _in_8_bits(image: Image.Image) -> Image.Image:
    """Pillow would clip 16 bits of grey to 8, which leaves nearly all white. Colours it scales itself."""
    if not image.mode.startswith("I"):
        return image
    return Image.fromarray((np.asarray(image) / 257).round().clip(0, 255).astype(np.uint8))


def _has_16_bits(image: ImageFile.ImageFile) -> bool:
    """Pillow opens 16-bit colour as 8-bit. Until it has loaded the pixels, it says how they are stored."""
    stored = [str(tile[3]) for tile in image.tile]
    return image.mode.startswith("I") or any(re.search(r";16[BLN]|'RGB', 65535", each) for each in stored)


def _flaw_of(image: Image.Image, has_16_bits: bool) -> str:
    if has_16_bits:
        lightest = int(np.asarray(_in_8_bits(image).convert("RGB")).max())
        if 256 * lightest <= _DARK_LEVEL:
            return (
                f"will look black or very dark: its lightest level is {lightest / 255:.0%} of white, as with "
                "12-bit data in a 16-bit file. Stretch its levels, or save it with 8 bits."
            )
    a_few_pixels = image.resize((8, 8), Image.Resampling.NEAREST)  # they nearly always settle it
    if all(np.asarray(on_white(each)).min() >= _NEARLY_WHITE for each in (a_few_pixels, image)):
        return BLANK
    return ""


@contextmanager
def _opened(path: Path, data: bytes) -> Iterator[ImageFile.ImageFile]:
    too_large = GazeforageError(f"{path} has more than {MAX_MEGAPIXELS} megapixels. Shrink it.")
    try:
        with Image.open(io.BytesIO(data), formats=_FORMATS) as image:
            if image.width * image.height > MAX_MEGAPIXELS * 1e6:
                raise too_large
            if image.mode == "F":
                raise GazeforageError(f"{path} has floating-point pixels. Save it with 8 or 16 bits.")
            yield image
    except Image.DecompressionBombError:
        raise too_large from None
    except ImageCms.PyCMSError:
        raise GazeforageError(f"{path} has a damaged colour profile. Save it again, in sRGB.") from None
    except (OSError, SyntaxError, ValueError, EOFError):
        raise GazeforageError(
            f"{path} is damaged, or is not a PNG, JPEG, TIFF, BMP, GIF or WebP picture. Replace or remove it."
        ) from None


class _LabelMeFile(msgspec.Struct, rename="camel"):
    image_data: bytes


def _picture_bytes(path: Path) -> bytes:
    """Return a picture file's content, or that of the picture inside a LabelMe file."""
    if path.suffix.lower() != ".json":
        return read_bytes(path, max_mb=MAX_PICTURE_MB)
    try:
        return msgspec.json.decode(read_text(path, max_mb=MAX_PICTURE_MB), type=_LabelMeFile).image_data
    except (msgspec.DecodeError, RecursionError) as error:
        raise GazeforageError(f"{path} holds no picture: {error}.") from None


def _digest(data: bytes, applies_profile: bool) -> str:
    return digest_of(data, "in sRGB") if applies_profile else digest_of(data)


def picture_file(path: Path, *, as_numbers: bool = False) -> PictureFile:
    """Decode a file once, so that a damaged one is found now and not in the middle of a session.

    `as_numbers` leaves the levels as they are stored, whatever colours its profile gives them.
    """
    data = _picture_bytes(path)
    with _opened(path, data) as image:
        width, height = image.size
        has_16_bits = _has_16_bits(image)
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
        if orientation in _QUARTER_TURNS and image.format != "TIFF":  # whose reader has turned the size
            width, height = height, width
        image.draft(None, (1, 1))
        image.load()
        flaw = _flaw_of(image, has_16_bits)
        applies_profile = not as_numbers and needs_conversion(image)
    if flaw == BLANK:  # at the small size of a draft, thin lines vanish
        with _opened(path, data) as image:
            flaw = _flaw_of(image, has_16_bits)
    digest = _digest(data, applies_profile)
    return PictureFile(path, digest, (width, height), flaw, applies_profile, _TURNS.get(orientation, ""))


def readings_of(path: Path) -> list[Reading]:
    """Return the ways in which a file may have been shown, without decoding it."""
    data = _picture_bytes(path)
    with _opened(path, data) as image:
        ways = (True, False) if image.info.get("icc_profile") else (False,)
    return [Reading(path, _digest(data, applies_profile), applies_profile) for applies_profile in ways]


def may_hold_a_picture(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES or path.suffix.lower() == ".json"


def picture_paths(folder: Path) -> dict[str, Path]:
    """Return the pictures in a folder and below it, by relative name. System files are passed over."""
    if not folder.is_dir():
        raise GazeforageError(f"{folder} is not a folder.")
    found = {}
    for path in folder.rglob("*"):
        name, suffix = path.relative_to(folder), path.suffix.lower()
        if any(part.startswith((".", "__MACOSX", "@eaDir")) for part in name.parts) or path.is_dir():
            continue
        if suffix in _SUFFIXES:
            found[composed(name.as_posix())] = path
        elif suffix in _OTHER_PICTURES:
            logging.getLogger(__name__).warning("%s is left out. To use it, save it as PNG or JPEG.", path)
        if len(found) > MAX_PICTURES:
            raise GazeforageError(f"{folder} holds more than the limit of {MAX_PICTURES} pictures.")
    return dict(sorted(found.items()))


def shrink_to_fit(size_px: Size, within_px: Size) -> float:
    """Return the scale, at most 1, at which something fits."""
    return min(1.0, within_px[0] / size_px[0], within_px[1] / size_px[1])


def scaled(size_px: Size, scale: float) -> Size:
    return max(1, round(size_px[0] * scale)), max(1, round(size_px[1] * scale))
