"""The object pictures that foraging arrays are made of."""

import logging
from collections.abc import Collection
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from PIL import Image

from gazeforage.stimuli.catalogue import Item, digest_of
from gazeforage.stimuli.cores import on_all_cores
from gazeforage.stimuli.errors import Faults, GazeforageError
from gazeforage.stimuli.files.images import (
    BLANK,
    WHITE,
    PictureFile,
    on_colour,
    on_white,
    picture_file,
    picture_paths,
    scaled,
)
from gazeforage.stimuli.gallery import Source, key_of
from gazeforage.stimuli.geometry import Colour
from gazeforage.stimuli.items.cutouts import file_source, object_key

_BUILTIN = Path(__file__).with_name("builtin")
_JUDGED_PX = 128
_UNSEEN_LEVELS = 5


class Pool(NamedTuple):
    items: tuple[Item, ...]
    sources: dict[str, Source]


class Cutout(NamedTuple):
    """A built-in picture with its transparency."""

    item: Item
    image: Image.Image


class _Entry(msgspec.Struct):
    name: str
    held_out: bool


class _Atlas(msgspec.Struct):
    tile_px: int
    columns: int
    pictures: list[_Entry]


@cache
def builtin_cutouts() -> tuple[Cutout, ...]:
    atlas = msgspec.json.decode((_BUILTIN / "pictures.json").read_bytes(), type=_Atlas)
    cutouts, side = [], atlas.tile_px
    with Image.open(_BUILTIN / "pictures.png") as sheet:
        for index, entry in enumerate(atlas.pictures):
            top, left = (side * place for place in divmod(index, atlas.columns))
            image = sheet.crop((left, top, left + side, top + side)).convert("RGBA")
            cutouts.append(Cutout(Item(entry.name, digest_of(image.tobytes()), entry.held_out), image))
    return tuple(cutouts)


def _cutout_source(cutout: Cutout) -> Source:
    return Source(digest_of(cutout.item.digest, "cutout"), cutout.image.copy)


def object_sources() -> dict[str, Source]:
    """Return the built-in pictures as a protocol or a cue names them."""
    return {object_key(cutout.item.name): _cutout_source(cutout) for cutout in builtin_cutouts()}


def builtin_pool(*, is_backed: bool = True) -> Pool:
    """`is_backed` puts each picture on a white square."""
    sources = {}
    for cutout in builtin_cutouts():
        backed = Source(cutout.item.digest, partial(on_white, cutout.image))
        sources[key_of("item", cutout.item.name)] = backed if is_backed else _cutout_source(cutout)
    return Pool(tuple(cutout.item for cutout in builtin_cutouts()), sources)


def item_source(file: PictureFile, side_px: int, *, is_backed: bool) -> Source:
    if not is_backed:
        return file_source(file, side_px)
    return Source(digest_of(file.digest, str(side_px)), partial(_squared, file, side_px))


def _squared(file: PictureFile, side_px: int) -> Image.Image:
    image = file.rgb(scaled(file.size_px, side_px / max(file.size_px)))
    square = Image.new("RGB", (side_px, side_px), WHITE)
    square.paste(image, ((side_px - image.width) // 2, (side_px - image.height) // 2))
    return square


def _file_or_fault(backgrounds: Collection[Colour], path: Path) -> PictureFile | GazeforageError:
    try:
        file = picture_file(path)
        _refuse_if_unseen(file, backgrounds)  # it could be dealt as a target
    except GazeforageError as fault:
        return fault
    return file


def _refuse_if_unseen(file: PictureFile, backgrounds: Collection[Colour]) -> None:
    if not backgrounds:
        if file.flaw == BLANK:
            raise GazeforageError(f"{file.path} {BLANK}")
        return
    picture = file.rgba(scaled(file.size_px, _JUDGED_PX / max(file.size_px)))
    for background in backgrounds:
        if abs(np.asarray(on_colour(picture, background), dtype=int) - background).max() <= _UNSEEN_LEVELS:
            raise GazeforageError(
                f"{file.path} cannot be seen on the background {list(background)}. Replace or remove it, or "
                "change look.background."
            )


def folder_pool(folder: Path, *, side_px: int, backgrounds: Collection[Colour] = ()) -> Pool:
    """Return a folder's pictures, each in a square: a white one, unless it is to lie on `backgrounds`.

    A copy is left out, or a distractor could look just like a target.
    """
    faults, sources = Faults(), {}
    items: dict[str, Item] = {}
    paths = picture_paths(folder)
    files = on_all_cores("Opening the pictures", partial(_file_or_fault, backgrounds), list(paths.values()))
    for (name, path), file in zip(paths.items(), files, strict=True):
        with faults.collect():
            if isinstance(file, GazeforageError):
                raise file
            first = items.setdefault(file.digest, Item(name, file.digest))
            if first.name != name:
                logging.getLogger(__name__).warning("%s is left out: it is a copy of %s.", path, first.name)
                continue
            if file.flaw != BLANK:
                file.warn_of_flaw()
            sources[key_of("item", name)] = item_source(file, side_px, is_backed=not backgrounds)
    faults.raise_any()
    return Pool(tuple(items.values()), sources)
