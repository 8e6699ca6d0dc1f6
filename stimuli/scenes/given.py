"""What every kind of scene file comes down to."""

from pathlib import Path
from typing import NamedTuple

from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.files.images import PictureFile, picture_file
from gazeforage.stimuli.files.paths import PathFinder
from gazeforage.stimuli.geometry import Point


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
    name: str | None = None
    """Of a picture that lies inside another file."""


class PictureFinder(PathFinder):
    """Finds the pictures that a file names, and opens each only once."""

    def __init__(self) -> None:
        super().__init__()
        self._opened: dict[Path, PictureFile] = {}

    def has_file(self, base: Path, typed: str) -> bool:
        try:
            return self.find(base, typed).is_file()
        except GazeforageError:
            return False

    def picture(self, base: Path, typed: str) -> PictureFile:
        path = self.find(base, typed)
        if path not in self._opened:
            self._opened[path] = picture_file(path)
            self._opened[path].warn_of_flaw()
        return self._opened[path]


def check_size(image: PictureFile, width_px: float | None, height_px: float | None) -> None:
    """Refuse a picture that has been resized or turned since its target was marked."""
    given_px = (width_px or image.size_px[0], height_px or image.size_px[1])
    if given_px != image.size_px:
        remedy = " Save it upright with no such tag, and mark the target on that." if image.turn else ""
        raise GazeforageError(
            f"{image.path.name} is {image.size_in_words}, but its target is given for "
            f"{given_px[0]:g} × {given_px[1]:g}.{remedy}"
        )
