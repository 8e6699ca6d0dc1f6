"""Picture files, read as an image viewer would show them."""

import io
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageOps

from gazeforage.stimuli.catalogue import digest_of
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.files import composed, read_bytes
from gazeforage.stimuli.geometry import Size

MAX_PICTURE_MB = 250
MAX_MEGAPIXELS = 80
MAX_PICTURES = 20_000
WHITE = (255, 255, 255)
_NEARLY_WHITE = 250
_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP", "PPM")
_SUFFIXES = {".png", ".jpg", ".jpeg", ".jfif", ".tif", ".tiff", ".bmp", ".gif", ".webp", ".pgm", ".ppm"}
_OTHER_PICTURES = {".heic", ".heif", ".avif", ".svg", ".psd", ".eps"}


class PictureFile(NamedTuple):
    """A file that is known to open. `size_px` is after any EXIF rotation."""

    path: Path
    digest: str
    size_px: Size
    flaw: str = ""
    """Why nothing may be seen of it, if that is so."""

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
        data = read_bytes(self.path, max_mb=MAX_PICTURE_MB)
        if digest_of(data) != self.digest:
            raise GazeforageError(f"{self.path} has changed since the study was loaded. Restore it.")
        with _opened(self.path, data) as image:
            yield ImageOps.exif_transpose(image)


def on_white(image: Image.Image) -> Image.Image:
    """Return a picture in RGB, with white behind any transparency."""
    if image.mode.startswith("I"):  # Pillow would clip 16 bits to 8, which leaves nearly all white
        image = Image.fromarray((np.asarray(image) / 257).round().clip(0, 255).astype(np.uint8))
    if not image.has_transparency_data:
        return image.convert("RGB")
    ground, cutout = Image.new("RGB", image.size, WHITE), image.convert("RGBA")
    ground.paste(cutout, mask=cutout)
    return ground


def _flaw_of(image: Image.Image) -> str:
    if image.mode.startswith("I"):
        lightest = np.asarray(image).max()
        if lightest < 2**14:  # cameras store 10, 12 or 14 bits in a file of 16
            return (
                f"will look black or very dark: its lightest level is {lightest} of 65535, as with 12-bit "
                "data in a 16-bit file. Stretch its levels, or save it with 8 bits."
            )
    a_few_pixels = image.resize((8, 8), Image.Resampling.NEAREST)  # they nearly always settle it
    if all(np.asarray(on_white(each)).min() >= _NEARLY_WHITE for each in (a_few_pixels, image)):
        return "is all white or transparent, so nothing will be seen of it. Replace or remove it."
    return ""


@contextmanager
def _opened(path: Path, data: bytes) -> Iterator[Image.Image]:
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
    except (OSError, SyntaxError, ValueError, EOFError):
        raise GazeforageError(
            f"{path} is damaged, or is not a PNG, JPEG, TIFF, BMP, GIF or WebP picture. Replace or remove it."
        ) from None


def picture_file(path: Path) -> PictureFile:
    """Decode a file once, so that a damaged one is found now and not in the middle of a session."""
    data = read_bytes(path, max_mb=MAX_PICTURE_MB)
    with _opened(path, data) as image:
        width, height = image.size
        # Pillow's TIFF reader has already turned the size.
        turned = image.format != "TIFF" and image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
        image.draft(None, (1, 1))
        image.load()
        flaw = _flaw_of(image)
    return PictureFile(path, digest_of(data), (height, width) if turned else (width, height), flaw)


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
