"""Finding each scene's saliency map."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

from gazeforage.stimuli.catalogue import Scene
from gazeforage.stimuli.errors import Faults, GazeforageError, closest, some_of
from gazeforage.stimuli.files.images import picture_file, picture_paths
from gazeforage.stimuli.files.paths import folded
from gazeforage.stimuli.gallery import Source, key_of


def load_saliency(
    folder: Path, scenes: Sequence[Scene], files: Mapping[str, Sequence[str]] | None = None
) -> dict[str, Source]:
    """Return each scene's map. It is named like the scene's picture, with any picture extension.

    Of several with that name, it is the one in folders like the picture's. `files` gives those folders and
    the file's name for each scene, where the scene's name does not.
    """
    paths = picture_paths(folder)
    by_stem = defaultdict(list)
    for name in paths:
        by_stem[_plain(name).stem].append(name)
    pictures = {scene.name: _plain("/".join(files[scene.name]) if files else scene.name) for scene in scenes}
    scene_folders = {part for picture in pictures.values() for part in picture.parent.parts}
    faults = Faults()
    sources = {}
    owners: dict[str, PurePosixPath] = {}
    for scene_name, picture in pictures.items():
        with faults.collect():
            if picture.stem not in by_stem:
                hint = closest(picture.name, paths) if len(faults.messages) < Faults.SHOWN else ""
                raise GazeforageError(f"{folder} has no saliency map for {scene_name}.{hint}")
            best = _most_alike(picture, by_stem[picture.stem])
            name = best[-1]
            if len(best) > 1:
                raise GazeforageError(
                    f"{folder} has several maps that could be for {scene_name}: {some_of(best)}. "
                    "Keep one, or put each in a folder named like its scene's."
                )
            if _is_for_other_scenes(name, picture, scene_folders) or (
                owners.setdefault(name, picture) != picture
            ):
                raise GazeforageError(
                    f"{folder} has no saliency map for {scene_name} but {name}, which seems to be for "
                    "another picture. Give each picture its own, in a folder named like its scene's."
                )
            file = picture_file(paths[name], as_numbers=True)
            sources[key_of("saliency", scene_name)] = Source(file.digest, file.levels)
    faults.raise_any()
    return sources


def _plain(name: str) -> PurePosixPath:
    return PurePosixPath(folded(name))


def _most_alike(picture: PurePosixPath, names: Sequence[str]) -> list[str]:
    """Return the maps that share most folders with a picture, have fewest others, and its extension."""
    own_folders = set(picture.parent.parts)
    likeness = {}
    for name in names:
        *folders, file_name = folded(name).split("/")
        shared = len(own_folders.intersection(folders))
        likeness[name] = (shared, shared - len(folders), file_name == picture.name)
    most = max(likeness.values())
    return [name for name in names if likeness[name] == most]


def _is_for_other_scenes(name: str, picture: PurePosixPath, scene_folders: set[str]) -> bool:
    return any(part in scene_folders and part not in picture.parts for part in _plain(name).parent.parts)
