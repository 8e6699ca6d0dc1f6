"""What every kind of scene file comes down to."""

from pathlib import Path
from typing import NamedTuple

from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.files import PathFinder
from gazeforage.stimuli.geometry import Point
from gazeforage.stimuli.images import PictureFile, picture_file


class GivenScene(NamedTuple):
    """A scene as its file describes it, in the image's own pixels."""

    where: str
    image: PictureFile
    box: tuple[float, ...] | None
    """Left, top, width and height; None if the target is absent."""
    cue: PictureFile | None
    start_px: Point | None
    condition: str | None
    extra: dict[str, str]
    several_cues: tuple[PictureFile, ...] = ()
    cue_words: tuple[str, ...] = ()
    preview: PictureFile | None = None


class PictureFinder(PathFinder):
    """Finds the pictures that a file names, and opens each only once."""

    def __init__(self) -> None:
        super().__init__()
        self._opened: dict[Path, PictureFile] = {}

    def picture(self, base: Path, typed: str) -> PictureFile:
        path = self.find(base, typed)
        if path not in self._opened:
            self._opened[path] = picture_file(path)
            self._opened[path].warn_of_flaw()
        return self._opened[path]


def check_size(image: PictureFile, width_px: float | None, height_px: float | None) -> None:
    """Refuse a picture that has been resized or turned since its target was marked."""
    if (width_px, height_px) not in (image.size_px, (None, None)):
        raise GazeforageError(
            f"{image.path.name} is {image.size_px[0]} × {image.size_px[1]} px, but its target is given "
            f"for {width_px} × {height_px}."
        )
