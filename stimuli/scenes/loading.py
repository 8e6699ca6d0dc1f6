"""Search scenes from a lab's own files: named, scaled and given their start dots."""

import math
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec import structs
from PIL import Image

from gazeforage.stimuli.catalogue import Illustration, Scene, digest_of
from gazeforage.stimuli.errors import Faults, GazeforageError, some_of
from gazeforage.stimuli.files.images import PictureFile, scaled, shrink_to_fit
from gazeforage.stimuli.files.paths import composed, folded
from gazeforage.stimuli.gallery import Source, file_key, key_of
from gazeforage.stimuli.geometry import Box, Point, Size
from gazeforage.stimuli.scenes.annotations import read_annotations
from gazeforage.stimuli.scenes.given import GivenScene
from gazeforage.stimuli.scenes.saliency import load_saliency
from gazeforage.stimuli.scenes.table import read_scene_table
from gazeforage.stimuli.scenes.visions import PROPERTIES_FILE, read_visions_folder

_START_MARGIN_PX = 24


class SceneSet(NamedTuple):
    scenes: tuple[Scene, ...]
    sources: dict[str, Source]


def load_scenes(
    path: Path,
    *,
    within_px: Size | None,
    min_start_distance_px: float,
    saliency: Path | None = None,
) -> SceneSet:
    """Return the scenes of a table, a ViSioNS folder, or LabelMe or COCO files; or raise all their faults.

    `saliency` is a folder with a map for each.
    """
    faults = Faults()
    described = _described(path, faults)
    files = [path_parts(given.image.path, path, given.name) for given in described]
    names = _numbered(_told_apart(files))
    # A start dot is drawn from the file's name alone, so that it stays put wherever the file lies.
    start_seeds = _numbered([parts[-1] for parts in files])
    scenes = []
    sources: dict[str, Source] = {}
    for given, name, start_seed in zip(described, names, start_seeds, strict=True):
        with faults.collect(given.where):
            scene = _placed(name, start_seed, given, within_px, min_start_distance_px)
            scenes.append(scene)
            others = [*given.several_cues, given.preview] if given.preview else given.several_cues
            sources |= scene_sources(scene, given.image, given.cue, others)
    faults.messages += _like_conditions(path, scenes)
    faults.raise_any()
    if saliency is not None:
        sources |= load_saliency(saliency, scenes, dict(zip(names, files, strict=True)))
    return SceneSet(tuple(scenes), sources)


def _described(path: Path, faults: Faults) -> list[GivenScene]:
    if (path / PROPERTIES_FILE).is_file():
        return list(read_visions_folder(path, faults))
    if path.is_dir() or path.suffix.lower() == ".json":
        return list(read_annotations(path, faults))
    return list(read_scene_table(path, faults))


def path_parts(picture: Path, table: Path, name: str | None = None) -> tuple[str, ...]:
    """Return a picture's folders and file name, leaving out those that change if the study is moved.

    `name` is its own, if it lies inside another file.
    """
    picture = picture if name is None else picture.parent / name
    base = table if table.is_dir() else table.parent
    relative = picture.relative_to(base) if picture.is_relative_to(base) else picture
    tidied = Path(os.path.normpath(relative))
    return tuple(composed(part) for part in tidied.parts if part not in ("..", tidied.anchor))


def _told_apart(files: Sequence[tuple[str, ...]]) -> list[str]:
    """Return each file's name, after as many of its folders as set it apart from the other files."""
    endings = Counter(parts[start:] for parts in set(files) for start in range(len(parts)))
    names = []
    for parts in files:
        start = len(parts) - 1
        while start > 0 and endings[parts[start:]] > 1:
            start -= 1
        names.append("/".join(parts[start:]))
    return names


def _numbered(names: Sequence[str]) -> list[str]:
    uses: Counter[str] = Counter()
    numbered = []
    for name in names:
        uses[name] += 1
        numbered.append(name if uses[name] == 1 else f"{name}#{uses[name]}")
    return numbered


def _like_conditions(path: Path, scenes: Sequence[Scene]) -> Iterator[str]:
    spellings = defaultdict(set)
    for scene in scenes:
        if scene.condition:
            spellings[folded(scene.condition)].add(scene.condition)
    for alike in spellings.values():
        if len(alike) > 1:
            yield (
                f"{path}: the conditions {some_of(sorted(alike))} differ only in capitals. Spell them "
                "one way if they are one, or else name them less alike."
            )


def crop(scene: Source, box: Box) -> Image.Image:
    return scene.load().crop(box.corners)


def sized_digest(file_digest: str, size_px: Size) -> str:
    return digest_of(file_digest, str(size_px))


def scene_digest(scene: Scene, image_digest: str, cue_digest: str) -> str:
    """`cue_digest` is that of the scene's one cue file, and is empty if it has none."""
    others = [picture.digest for picture in scene.other_pictures]
    return digest_of(image_digest, str((scene.size_px, scene.target)), cue_digest, *scene.cue_words, *others)


def scene_sources(
    scene: Scene, file: PictureFile, cue: PictureFile | None, others: Sequence[PictureFile]
) -> dict[str, Source]:
    """`others` has the file of each of `scene.other_pictures`."""
    image = Source(sized_digest(file.digest, scene.size_px), partial(file.rgb, scene.size_px))
    sources = {key_of("scene", scene.name): image}
    if cue is not None:
        sources[key_of("cue", scene.name)] = Source(scene.digest, partial(cue.rgb, scene.cue_px))
    elif scene.target is not None:
        sources[key_of("cue", scene.name)] = Source(scene.digest, partial(crop, image, scene.target))
    for picture, other in zip(scene.other_pictures, others, strict=True):
        sources[file_key(picture)] = Source(picture.digest, partial(other.rgb, picture.size_px))
    return sources


def _placed(
    name: str, start_seed: str, given: GivenScene, within_px: Size | None, min_distance_px: float
) -> Scene:
    width, height = given.image.size_px
    frame = f"{name}, which is {given.image.size_in_words}"
    scale = shrink_to_fit((width, height), within_px) if within_px else 1.0
    size_px = scaled((width, height), scale)
    faults = Faults()
    target = None if given.box is None else _target(given.box, given.image.size_px, scale, frame, faults)
    if given.start_px is None:
        faults.raise_any()
        start_px = start_for(start_seed, size_px, target or _anywhere(start_seed, size_px), min_distance_px)
    else:
        start_px = (round(given.start_px[0] * scale, 2), round(given.start_px[1] * scale, 2))
        if not Box(0, 0, width, height).contains(*given.start_px):
            faults.add(f"the start, ({given.start_px[0]:g}, {given.start_px[1]:g}), is outside {frame}.")
        elif target is not None and (distance_px := math.dist(start_px, target.centre)) < min_distance_px:
            faults.add(
                f"the start is too near the target: {distance_px:.0f} px as shown, and "
                f"search.min_start_distance_px is {min_distance_px:g}. Move the start, or lower that."
            )
    if given.preview is not None and given.preview.size_px != given.image.size_px:
        faults.add(f"the preview is {given.preview.size_in_words}, and must have the size of {frame}.")
    faults.raise_any()
    cue_px = None if target is None or given.several_cues else (target.width, target.height)
    cue_files = tuple(_at_scale(file, scale) for file in given.several_cues)
    preview = None if given.preview is None else _at_scale(given.preview, scale)
    scene = Scene(
        name,
        "",
        size_px,
        target,
        scaled(given.cue.size_px, scale) if given.cue else cue_px,
        start_px,
        scale,
        given.condition,
        given.extra,
        cue_words=given.cue_words,
        cue_files=cue_files,
        preview=preview,
        cue_file=composed(given.cue.path.name) if given.cue else "",
    )
    digest = scene_digest(scene, given.image.digest, given.cue.digest if given.cue else "")
    return structs.replace(scene, digest=digest)


def _target(box: tuple[float, ...], file_px: Size, scale: float, frame: str, faults: Faults) -> Box:
    left, top, width, height = box
    right = left + width
    bottom = top + height
    if min(width, height) < 1:
        raise GazeforageError(f"the target's size must be 1 px or more; found {width:g} × {height:g}.")
    if min(left, top) < 0 or round(right) > file_px[0] or round(bottom) > file_px[1]:
        faults.add(
            f"the target's box, from ({left:g}, {top:g}) to ({right:g}, {bottom:g}), reaches outside {frame}."
        )
    x0, y0, x1, y1 = (round(edge * scale) for edge in (left, top, right, bottom))
    return Box(x0, y0, max(1, x1 - x0), max(1, y1 - y0))


def _anywhere(name: str, size_px: Size) -> Box:
    """Return where an absent target might have been, so that the start dot does not give its absence away."""
    left, top = (int(digest_of(name, axis), 16) % side for axis, side in zip("xy", size_px, strict=True))
    return Box(left, top, 1, 1)


def _at_scale(file: PictureFile, scale: float) -> Illustration:
    size_px = scaled(file.size_px, scale)
    return Illustration(composed(file.path.name), sized_digest(file.digest, size_px), size_px)


def start_for(name: str, size_px: Size, target: Box, min_distance_px: float) -> Point:
    """Return a scene's start dot, the same for everyone. As published, it is 358 px off when 300 must be."""
    x_px, y_px = target.centre
    inner = Box(0, 0, *size_px).grown(-min(_START_MARGIN_PX, min(size_px) // 4))
    for radius_px in (max(358, min_distance_px * 1.19), min_distance_px + 1):
        angles = (math.radians(degrees) for degrees in range(360))
        ring = [
            (round(x_px + radius_px * math.cos(a)), round(y_px + radius_px * math.sin(a))) for a in angles
        ]
        if inside := [point for point in ring if inner.contains(*point)]:
            x, y = inside[int(digest_of(name), 16) % len(inside)]
            return float(x), float(y)
    if min_distance_px == 0:
        return size_px[0] / 2, size_px[1] / 2
    raise GazeforageError(
        f"{name}, shown at {size_px[0]} × {size_px[1]} px, has no room for a start {min_distance_px:g} px "
        "from the target. Lower search.min_start_distance_px."
    )
