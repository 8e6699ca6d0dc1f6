"""The pictures that kinds name: found in a study's folder, or again by a stored catalogue."""

import math
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from gazeforage.protocols.schema.settings import Place, SettingError, path_named
from gazeforage.protocols.tasks.items.distributions import choices_of
from gazeforage.protocols.tasks.items.kinds import LARGEST_SDS, Looks, is_built_in, picture_key
from gazeforage.stimuli.catalogue import Catalogue, Illustration
from gazeforage.stimuli.errors import closest
from gazeforage.stimuli.files.images import BLANK, PictureFile, picture_file
from gazeforage.stimuli.gallery import Source, Stimuli, name_of
from gazeforage.stimuli.items.cutouts import file_source
from gazeforage.stimuli.items.pool import object_sources
from gazeforage.stimuli.scenes.finding import PictureSearch


class NamedPicture(NamedTuple):
    """A picture's `name` as it is typed at `place` in the protocol, and the largest size that it has."""

    name: str
    place: Place
    side_px: int


def pictures_named(kind: Looks, place: Place, item_px: int) -> Iterator[NamedPicture]:
    """Yield the pictures of a kind, or of a change's `set`, that stands at `place` in the protocol."""
    for layer in kind.layers:
        side_px = math.ceil(max(choices_of(layer.size_px or item_px, LARGEST_SDS)))
        if layer.picture is not None:
            yield from (
                NamedPicture(name, (*place, "picture"), side_px) for name in choices_of(layer.picture)
            )
        place = (*place, "inside")


def load_pictures(named: Iterable[NamedPicture], folder: Path, also_in: Path | None = None) -> Stimuli:
    """Return pictures that lie in the study's folder, or else in another."""

    def file_for(picture: NamedPicture) -> PictureFile:
        start = folder if also_in is None or (folder / picture.name).exists() else also_in
        file = picture_file(path_named(start, picture.name, *picture.place))
        if file.flaw != BLANK:
            file.warn_of_flaw()
        elif not file.rgba(file.size_px).getbbox():  # white is seen on the background; transparency is not
            raise SettingError(f"{file.path} {BLANK}", place=picture.place)
        return file

    return _stimuli(list(named), file_for)


def find_pictures_again(
    named: Iterable[NamedPicture], catalogue: Catalogue, search: PictureSearch
) -> Stimuli:
    """Return those of a stored catalogue's pictures that can still be found."""
    digests = {picture.name: picture.digest for picture in catalogue.pictures}
    return _stimuli(list(named), lambda picture: search.picture(picture.name, digests[picture.name]))


def _stimuli(named: list[NamedPicture], file_for: Callable[[NamedPicture], PictureFile | None]) -> Stimuli:
    """All are read at the size of the largest, so that copies of one picture have one digest."""
    side_px = max((picture.side_px for picture in named), default=0)
    sources: dict[str, Source] = {}
    pictures = []
    for picture in named:
        key = picture_key(picture.name)
        if key in sources:
            continue
        if is_built_in(picture.name):
            sources[key] = _built_in(picture)
            pictures.append(Illustration(picture.name, sources[key].digest, (side_px, side_px)))
        elif file := file_for(picture):
            sources[key] = file_source(file, side_px)
            pictures.append(Illustration(picture.name, file.digest, file.size_px))
    return Stimuli(pictures=tuple(pictures), sources=sources)


def _built_in(picture: NamedPicture) -> Source:
    sources = object_sources()
    if picture_key(picture.name) not in sources:
        hint = closest(picture.name, [name_of(key) for key in sources])
        message = f"there is no built-in picture {picture.name}.{hint} For a file, give its extension too."
        raise SettingError(message, place=picture.place)
    return sources[picture_key(picture.name)]
