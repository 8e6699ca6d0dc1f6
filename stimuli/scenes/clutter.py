"""Cluttered search scenes made of the built-in pictures. Scene N is the same in every study."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from PIL import Image

from gazeforage.stimuli.catalogue import Scene, digest_of
from gazeforage.stimuli.gallery import Source, key_of
from gazeforage.stimuli.geometry import Box
from gazeforage.stimuli.items.pool import Cutout, builtin_cutouts
from gazeforage.stimuli.scenes.loading import SceneSet, start_for

SIZE_PX = (1024, 768)
TARGET_PX = 72
_DRAWING_VERSION = "1"  # part of each digest: raise it if the pixels change
_LONGEST_REACH_PX = 60  # from a tilted picture's centre to its corner
_SKETCH_SCALE = 5 / 16
_GRID = (15, 11)
_BEFORE_THE_SPARE = 100_000
_LEARNED = "learned-"
_N_CELLS = _GRID[0] * _GRID[1]


def _uniform(number: int, stream: int, *shape: int) -> np.ndarray:
    return np.random.Generator(np.random.PCG64([number, stream])).random(shape)


def _target_box(number: int) -> Box:
    left, top = (16 + _uniform(number, 0, 2) * (np.array(SIZE_PX) - TARGET_PX - 32)).astype(int).tolist()
    return Box(left, top, TARGET_PX, TARGET_PX)


class LearnedSet(NamedTuple):
    """A memory set: `size` pictures, from position `first` in one fixed shuffle of them all."""

    first: int
    size: int

    def scene_name(self, place: int) -> str:
        return f"{_LEARNED}{self.first + 1}-to-{self.first + self.size}-{place:03d}"

    def indices(self, count: int) -> list[int]:
        """Return its pictures, and then those that follow it, as positions among the built-in ones."""
        order = np.argsort(_uniform(0, 6, len(builtin_cutouts())))
        return [int(order[(self.first + n) % len(order)]) for n in range(count)]

    def others(self, count: int) -> list[str]:
        """Return the names of some pictures that are not in it."""
        return [builtin_cutouts()[index].item.name for index in self.indices(self.size + count)[self.size :]]


def is_learned(scene: Scene) -> bool:
    """Return whether a scene was made for a `LearnedSet`."""
    return bool(scene.objects) and scene.name.startswith(_LEARNED)


def _cutouts(number: int, learned: LearnedSet | None) -> list[Cutout]:
    """Return all the pictures in a scene's own order: its target, one for each cell, and those left out.

    The members of a `learned` set take turns as the target, and are otherwise the first to be left out.
    """
    cutouts = builtin_cutouts()
    order = np.argsort(_uniform(number, 3, len(cutouts))).tolist()
    if learned is not None:
        members = learned.indices(learned.size)
        others = [index for index in order if index not in members]
        target = members.pop(number % learned.size)
        order = [target, *others[: _N_CELLS + 1], *members, *others[_N_CELLS + 1 :]]
    return [cutouts[index] for index in order]


def _draw(
    number: int,
    learned: LearnedSet | None,
    *,
    is_absent: bool = False,
    within_px: float = math.inf,
    scale: float = 1,
) -> Image.Image:
    """Strew different pictures over a mottled ground, and lay the target on top so that it is whole.

    If it is absent, another picture lies there. Only pictures `within_px` of its box are drawn.
    """
    box = _target_box(number)
    ground = 120 + 70 * _uniform(number, 1, 6, 8, 1) + 45 * _uniform(number, 2, 6, 8, 3)
    size_px = (round(scale * SIZE_PX[0]), round(scale * SIZE_PX[1]))
    canvas = Image.fromarray(ground.astype(np.uint8)).resize(size_px, Image.Resampling.BICUBIC)
    target, *others = (cutout.image for cutout in _cutouts(number, learned))
    for cell, (across, down, size, tilt) in enumerate(_uniform(number, 4, _N_CELLS, 4)):
        row, column = divmod(cell, _GRID[0])
        x_px, y_px = (column + across) * SIZE_PX[0] / _GRID[0], (row + down) * SIZE_PX[1] / _GRID[1]
        if box.contains(x_px, y_px, margin_px=within_px) and not box.contains(x_px, y_px, margin_px=8):
            _lay(canvas, others[cell], x_px, y_px, size, tilt)
    _lay(canvas, others[_N_CELLS] if is_absent else target, *box.centre, 0.5, _uniform(number, 5, 1)[0])
    return canvas


def _cue(number: int, learned: LearnedSet | None) -> Image.Image:
    return _draw(number, learned, within_px=_LONGEST_REACH_PX).crop(_target_box(number).corners)


def _lay(
    canvas: Image.Image, cutout: Image.Image, x_px: float, y_px: float, size: float, tilt: float
) -> None:
    scale = canvas.width / SIZE_PX[0]
    x_px, y_px, side_px = scale * x_px, scale * y_px, round(scale * (48 + 32 * size))
    image = cutout.resize((side_px, side_px), Image.Resampling.BICUBIC)
    image = image.rotate(50 * (tilt - 0.5), Image.Resampling.BICUBIC, expand=True)
    canvas.paste(image, (round(x_px - image.width / 2), round(y_px - image.height / 2)), image)


def absent_key(name: str) -> str:
    """Return the gallery key of a built-in scene without its target."""
    return f"without-target/{name}"


def _objects(number: int, learned: LearnedSet | None, count: int) -> tuple[str, ...]:
    if count == 0:
        return ()
    target, *others = (cutout.item.name for cutout in _cutouts(number, learned))
    return (target, *others[_N_CELLS + 1 :])[:count]


def generate_scenes(
    count: int,
    *,
    min_start_distance_px: float,
    n_objects: int = 0,
    spare: bool = False,
    learned: LearnedSet | None = None,
) -> SceneSet:
    """`n_objects` is how many `objects` each scene is to name. `spare` ones are never a study's own.

    With a `learned` set, each scene's target is one of it, and no other member is there.
    """
    pictures = digest_of(*(cutout.item.digest for cutout in builtin_cutouts()))
    scenes = []
    sources: dict[str, Source] = {}
    for place in range(1, count + 1):
        number = place + _BEFORE_THE_SPARE * spare
        name = f"{'practice' if spare else 'clutter'}-{place:03d}"
        if learned is not None:
            number = place + _BEFORE_THE_SPARE * (2 + learned.first)
            name = learned.scene_name(place)
        target = _target_box(number)
        draw = partial(_draw, number, learned)
        image = Source(digest_of(name, _DRAWING_VERSION, pictures), draw, partial(draw, scale=_SKETCH_SCALE))
        cue = Source(digest_of(image.digest, "cue"), partial(_cue, number, learned))
        start_px = start_for(name, SIZE_PX, target, min_start_distance_px)
        objects = _objects(number, learned, n_objects if learned is None else learned.size)
        scenes.append(
            Scene(
                name,
                image.digest,
                SIZE_PX,
                target,
                (TARGET_PX, TARGET_PX),
                start_px,
                objects=objects,
                is_spare=spare,
            )
        )
        sources[absent_key(name)] = Source(digest_of(image.digest, "absent"), partial(draw, is_absent=True))
        sources |= {key_of("scene", name): image, key_of("cue", name): cue}
    return SceneSet(tuple(scenes), sources)
