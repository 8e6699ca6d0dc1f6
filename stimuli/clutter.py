"""Cluttered search scenes made of the built-in pictures. Scene N is the same in every study."""

from functools import partial

import numpy as np
from PIL import Image

from gazeforage.stimuli.catalogue import Scene, digest_of
from gazeforage.stimuli.gallery import Source, key_of
from gazeforage.stimuli.geometry import Box
from gazeforage.stimuli.pool import builtin_cutouts
from gazeforage.stimuli.scenes import SceneSet, crop, start_for

SIZE_PX = (1024, 768)
TARGET_PX = 72
_DRAWING_VERSION = "1"  # part of each digest: raise it if the pixels change
_GRID = (15, 11)


def _uniform(number: int, stream: int, *shape: int) -> np.ndarray:
    return np.random.Generator(np.random.PCG64([number, stream])).random(shape)


def _target_box(number: int) -> Box:
    left, top = (16 + _uniform(number, 0, 2) * (np.array(SIZE_PX) - TARGET_PX - 32)).astype(int).tolist()
    return Box(left, top, TARGET_PX, TARGET_PX)


def _draw(number: int) -> Image.Image:
    """Strew different pictures over a mottled ground, and lay the target on top so that it is whole."""
    cutouts, box = builtin_cutouts(), _target_box(number)
    ground = 120 + 70 * _uniform(number, 1, 6, 8, 1) + 45 * _uniform(number, 2, 6, 8, 3)
    canvas = Image.fromarray(ground.astype(np.uint8)).resize(SIZE_PX, Image.Resampling.BICUBIC)
    target, *others = (cutouts[index].image for index in np.argsort(_uniform(number, 3, len(cutouts))))
    for cell, (across, down, size, tilt) in enumerate(_uniform(number, 4, _GRID[0] * _GRID[1], 4)):
        row, column = divmod(cell, _GRID[0])
        x_px, y_px = (column + across) * SIZE_PX[0] / _GRID[0], (row + down) * SIZE_PX[1] / _GRID[1]
        if not box.contains(x_px, y_px, margin_px=8):
            _lay(canvas, others[cell], x_px, y_px, size, tilt)
    _lay(canvas, target, *box.centre, 0.5, _uniform(number, 5, 1)[0])
    return canvas


def _lay(
    canvas: Image.Image, cutout: Image.Image, x_px: float, y_px: float, size: float, tilt: float
) -> None:
    side_px = round(48 + 32 * size)
    image = cutout.resize((side_px, side_px), Image.Resampling.BICUBIC)
    image = image.rotate(50 * (tilt - 0.5), Image.Resampling.BICUBIC, expand=True)
    canvas.paste(image, (round(x_px - image.width / 2), round(y_px - image.height / 2)), image)


def generate_scenes(count: int, *, min_start_distance_px: float) -> SceneSet:
    pictures = digest_of(*(cutout.item.digest for cutout in builtin_cutouts()))
    scenes = []
    sources: dict[str, Source] = {}
    for number in range(1, count + 1):
        name, target = f"clutter-{number:03d}", _target_box(number)
        image = Source(digest_of(name, _DRAWING_VERSION, pictures), partial(_draw, number))
        cue = Source(digest_of(image.digest, "cue"), partial(crop, image, target))
        start_px = start_for(name, SIZE_PX, target, min_start_distance_px)
        scenes.append(Scene(name, image.digest, SIZE_PX, target, (TARGET_PX, TARGET_PX), start_px))
        sources |= {key_of("scene", name): image, key_of("cue", name): cue}
    return SceneSet(tuple(scenes), sources)
