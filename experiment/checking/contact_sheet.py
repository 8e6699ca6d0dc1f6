"""Every stimulus of a study at a glance, as it will be shown."""

import io
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeVar

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from gazeforage.experiment.study.loading import Study
from gazeforage.stimuli.catalogue import Item, Scene
from gazeforage.stimuli.cores import on_all_cores
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.files.cache import Arrays, cached
from gazeforage.stimuli.files.images import on_colour
from gazeforage.stimuli.files.saving import remedy_for, saving
from gazeforage.stimuli.gallery import Gallery, file_key, key_of
from gazeforage.stimuli.geometry import Size
from gazeforage.stimuli.text.fonts import default_font

_WIDTH_PX = 1640
_HEIGHT_PX = 3600
_CAPTION_PX = 18
_CUE_PX = 72
_TILE_VERSION = 1
_SCENE_PX = (320, 240)
Stimulus = TypeVar("Stimulus", Item, Scene)


def draw_contact_sheets(study: Study) -> list[str]:
    """Write the sheets into the study's `contact-sheets` folder, in place of any earlier ones.

    Returns a line for each: its path, or why it is not up to date. No study is at fault for that.
    """
    folder = study.folder / "contact-sheets"
    stale = {*folder.glob("scenes-*.jpg"), *folder.glob("pictures-*.jpg")}
    lines = []
    for name, sheet in _all_sheets(study):
        path = folder / name
        stale.discard(path)
        try:
            with saving(path) as draft:
                sheet.save(draft, quality=88)
            lines.append(str(path))
        except GazeforageError as error:
            lines.append(f"Not up to date: {error}")
    for path in sorted(stale):
        try:
            path.unlink()
        except OSError as error:
            lines.append(f"Not up to date: {path} cannot be removed: {error.strerror}.{remedy_for(error)}")
    return lines


def _all_sheets(study: Study) -> Iterator[tuple[str, Image.Image]]:
    gallery = study.gallery

    def picture(item: Item) -> Image.Image:
        shown = gallery.image(key_of("item", item.name)).resize((64, 64), Image.Resampling.LANCZOS)
        return on_colour(shown, study.protocol.look.background)

    scenes = study.catalogue.scenes
    tiles = on_all_cores("Drawing the contact sheets", partial(_cached_tile, gallery), scenes)
    tile_of = dict(zip((scene.name for scene in scenes), tiles, strict=True))
    scene_px = (_SCENE_PX[0] + _CUE_PX + 18, _SCENE_PX[1])
    yield from _sheets("scenes", scenes, lambda scene: Image.open(tile_of[scene.name]), scene_px)
    yield from _sheets("pictures", study.catalogue.items, picture, (102, 64))


def _cached_tile(gallery: Gallery, scene: Scene) -> io.BytesIO:
    """Return a JPEG file, since a study may have thousands of scenes."""

    def build() -> Arrays:
        file = io.BytesIO()
        _marked(scene, gallery).save(file, "JPEG", quality=95)
        return {"jpeg": np.frombuffer(file.getvalue(), np.uint8)}

    digests = map(gallery.digest, (key_of("scene", scene.name), *_cue_keys(scene)))
    key = (_TILE_VERSION, *digests, scene.target, scene.start_px)
    try:
        arrays = cached("thumbnails", key, build)
    except GazeforageError:  # a lab's computer may have no cache that can be written
        arrays = build()
    return io.BytesIO(arrays["jpeg"].tobytes())


def _cue_keys(scene: Scene) -> list[str]:
    return [key_of("cue", scene.name)] if scene.cue_px else [file_key(file) for file in scene.cue_files]


def _marked(scene: Scene, gallery: Gallery) -> Image.Image:
    """Return a small scene with its target's box in red and its start dot in blue, and the cue beside it."""
    small = ImageOps.contain(gallery.sketch(key_of("scene", scene.name)), _SCENE_PX)
    scale, draw = small.width / scene.size_px[0], ImageDraw.Draw(small)
    if scene.target is not None:
        left, top, right, bottom = (edge * scale for edge in scene.target.corners)
        for colour, line_px in (("white", 5), ("red", 3)):
            draw.rectangle(
                (left - line_px, top - line_px, right + line_px, bottom + line_px), None, colour, line_px
            )
    x_px, y_px = (place * scale for place in scene.start_px)
    draw.ellipse((x_px - 6, y_px - 6, x_px + 6, y_px + 6), "blue", "white", 2)
    tile = Image.new("RGB", (_SCENE_PX[0] + 2 + _CUE_PX, _SCENE_PX[1]), "white")
    tile.paste(small)
    cue_keys = _cue_keys(scene)
    for place, key in enumerate(cue_keys):
        side_px = min(_CUE_PX, _SCENE_PX[1] // len(cue_keys))
        tile.paste(
            ImageOps.contain(gallery.image(key), (side_px, side_px)), (small.width + 2, place * side_px)
        )
    return tile


def _sheets(
    stem: str, stimuli: Sequence[Stimulus], draw: Callable[[Stimulus], Image.Image], tile_px: Size
) -> Iterator[tuple[str, Image.Image]]:
    font = ImageFont.truetype(default_font(), 11)
    columns, pitch_px = _WIDTH_PX // tile_px[0], tile_px[1] + _CAPTION_PX + 6
    per_sheet = columns * (_HEIGHT_PX // pitch_px)
    for number, first in enumerate(range(0, len(stimuli), per_sheet), start=1):
        page = stimuli[first : first + per_sheet]
        sheet = Image.new("RGB", (_WIDTH_PX, -(-len(page) // columns) * pitch_px), "white")
        for place, stimulus in enumerate(page):
            left, top = place % columns * tile_px[0], place // columns * pitch_px
            caption = Image.new("RGB", (tile_px[0] - 4, _CAPTION_PX), "white")
            ImageDraw.Draw(caption).text((0, 3), stimulus.name, "black", font)
            sheet.paste(caption, (left, top))
            sheet.paste(draw(stimulus), (left, top + _CAPTION_PX))
        yield f"{stem}-{number}.jpg", sheet
