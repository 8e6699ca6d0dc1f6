"""Finding pictures again by their digests, whatever they are called now and whatever tables say of them.

Names and tables only tell where to look first.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property
from itertools import islice, product
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import msgspec

from gazeforage.stimuli.catalogue import Illustration, Scene
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.files.images import PictureFile, Reading, may_hold_a_picture, readings_of
from gazeforage.stimuli.files.paths import PathFinder, folded, read_text
from gazeforage.stimuli.files.sheets import grids_of
from gazeforage.stimuli.gallery import Source
from gazeforage.stimuli.scenes.annotations import MAX_ANNOTATIONS_MB, coco_folders, json_files
from gazeforage.stimuli.scenes.loading import scene_digest, scene_sources, sized_digest
from gazeforage.stimuli.scenes.visions import visions_folders

_MOST_FILES_IN_A_PLACE = 100_000
_FILE_NAME = re.compile(r"\.[A-Za-z]{3,4}$")
_LONGEST_PATH = 4096
_NEIGHBOURS = 2
"""A row names a picture, its cue and its preview, in any order."""
_MOST_MISSES = 100
"""Each costs a pass over all the pictures. After so many, a scene is looked for only under its name."""


class FoundScene(NamedTuple):
    path: Path
    sources: dict[str, Source]


class PictureSearch:
    """Looks in a study's folder, in the places that its settings name, and wherever its scene files point."""

    def __init__(self, study_folder: Path, places_by_setting: Mapping[str, Sequence[Path]]) -> None:
        self.study_folder = study_folder
        self._places_by_setting = places_by_setting
        self._paths = PathFinder()
        self._readings: dict[Path, list[Reading]] = {}
        self._opened = cache(Reading.opened)
        self._beside: dict[str, dict[str, None]] = defaultdict(dict)
        self._listed: set[Path] = set()
        self._misses = 0
        places = [place for each in places_by_setting.values() for place in each]
        files: list[Path] = []
        for scenes in dict.fromkeys(places_by_setting["scenes"]):
            for table in json_files(scenes) if scenes.is_dir() else [scenes]:
                files += self._files_named_in(table)
            places += visions_folders(scenes) if scenes.is_dir() else [scenes.parent]
        for place in dict.fromkeys([*places, study_folder]):
            files += islice(_files_below(place), _MOST_FILES_IN_A_PLACE) if place.is_dir() else [place]
        self._files = list(dict.fromkeys(files))
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        for file in self._files:
            self._by_stem[_stem(file.name)].append(file)

    def place_of(self, setting: str) -> Path | None:
        return next(iter(self._places_by_setting[setting]), None)

    def files_like(self, name: str) -> list[Path]:
        """Return the files with this name but for the extension, first those that end in the whole of it."""
        ending = "/" + folded(name).replace("\\", "/")
        files = self._by_stem.get(_stem(name), [])
        return sorted(files, key=lambda file: not folded(file.as_posix()).endswith(ending))

    def picture(self, name: str, digest: str) -> PictureFile | None:
        """Return the picture that was called `name`, or None if it has changed or gone."""
        named = (each for each in self._named(name) if each.digest == digest)
        found = next(named, None) or self._by_digest.get(digest)
        return None if found is None else self._opened(found)

    def scene(self, scene: Scene) -> FoundScene | None:
        """Return a scene's pictures, or None if one of them has changed or gone."""
        for image, cue in self._candidates(scene):
            if scene_digest(scene, image.digest, cue.digest if cue else "") == scene.digest:
                break
        else:
            self._misses += 1
            return None
        others = [file for picture in scene.other_pictures if (file := self._other_picture(picture))]
        if len(others) < len(scene.other_pictures):
            return None
        cue_file = None if cue is None else self._opened(cue)
        return FoundScene(image.path, scene_sources(scene, self._opened(image), cue_file, others))

    def _candidates(self, scene: Scene) -> Iterator[tuple[Reading, Reading | None]]:
        """Yield pairs of a picture and a cue file, the likeliest first. A scene's digest is made of both."""
        yield from self._with_likely_cues(self._named(scene.picture))
        if self._misses < _MOST_MISSES:
            yield from product(self._named(scene.picture), self._by_digest.values())
            yield from self._with_likely_cues(self._by_digest.values())

    def _with_likely_cues(self, images: Iterable[Reading]) -> Iterator[tuple[Reading, Reading | None]]:
        for image in images:
            yield image, None
            for name in self._beside.get(_stem(image.path.name), ()):
                yield from ((image, cue) for cue in self._named(name))

    def _other_picture(self, picture: Illustration) -> PictureFile | None:
        def among(readings: Iterable[Reading]) -> Reading | None:
            fitting = (
                each for each in readings if sized_digest(each.digest, picture.size_px) == picture.digest
            )
            return next(fitting, None)

        found = among(self._named(picture.name)) or among(self._by_digest.values())
        return None if found is None else self._opened(found)

    def _named(self, name: str) -> Iterator[Reading]:
        return self._readings_of(self.files_like(name))

    @cached_property
    def _by_digest(self) -> dict[str, Reading]:
        """Every picture. It takes long to read them all, so names are tried first."""
        return {each.digest: each for each in self._readings_of(filter(may_hold_a_picture, self._files))}

    def _readings_of(self, files: Iterable[Path]) -> Iterator[Reading]:
        for file in files:
            if file not in self._readings:
                try:
                    self._readings[file] = readings_of(file)
                except GazeforageError:  # then it is not the picture that is looked for
                    self._readings[file] = []
            yield from self._readings[file]

    def _files_named_in(self, table: Path) -> list[Path]:
        """Return what lies in the folders of a table's pictures, and note which it names together."""
        names = [name.replace("\\", "/") for name in _file_names_in(table)]
        for place, name in enumerate(names):
            around = names[max(0, place - _NEIGHBOURS) : place + _NEIGHBOURS + 1]
            self._beside[_stem(name)].update(dict.fromkeys(around))
        bases = coco_folders(table) if table.suffix.lower() == ".json" else [table.parent]
        files: list[Path] = []
        for typed in dict.fromkeys(str(PurePath(name).parent) for name in names):
            for base in bases:
                with suppress(GazeforageError, OSError):
                    folder = self._paths.find(base, typed)
                    if folder not in self._listed:  # LabelMe has a file for each picture of a folder
                        self._listed.add(folder)
                        files += sorted(folder.iterdir())
        return files


def _stem(name: str) -> str:
    return folded(name).replace("\\", "/").rpartition("/")[2].rsplit(".", 1)[0]


def _files_below(folder: Path) -> Iterator[Path]:
    """Sessions are passed over, with their many pictures for Data Viewer."""
    for parent, folders, names in os.walk(folder):
        if "journal-001.jsonl" in names:
            folders.clear()
        else:
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            yield from (Path(parent, name) for name in sorted(names))


def _file_names_in(table: Path) -> list[str]:
    """Return, in order, each text in a table or JSON file that looks like a file's name."""
    content: Any = None
    with suppress(GazeforageError, msgspec.DecodeError, RecursionError):
        if table.suffix.lower() == ".json":
            content = msgspec.json.decode(read_text(table, max_mb=MAX_ANNOTATIONS_MB))
        else:
            content = [line.cells for grid in grids_of(table) for line in grid.lines]
    parts = (part.strip() for _, text in texts_in(content) for part in text.split("|"))
    return [part for part in parts if len(part) < _LONGEST_PATH and _FILE_NAME.search(part)]


def texts_in(content: Any, key: object = None) -> Iterator[tuple[object, str]]:
    """Yield every text in nested lists and mappings, with the key that it stands under."""
    if isinstance(content, str):
        yield key, content
    elif isinstance(content, dict):
        for inner_key, value in content.items():
            yield from texts_in(value, key if inner_key == "any_of" else inner_key)
    elif isinstance(content, list):
        for value in content:
            yield from texts_in(value, key)
