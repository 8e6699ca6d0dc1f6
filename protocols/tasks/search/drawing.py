"""Making one search trial out of what was dealt to it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from msgspec import structs

from gazeforage.protocols.planning.randomness import one_of, shuffled
from gazeforage.protocols.play.trial import TrialSpec
from gazeforage.protocols.tasks.search.records import SearchStarted
from gazeforage.protocols.tasks.search.settings import SearchSettings, search_of
from gazeforage.stimuli.catalogue import Scene
from gazeforage.stimuli.gallery import file_key, key_of
from gazeforage.stimuli.geometry import Box, Point, Size
from gazeforage.stimuli.items.appearance import Appearance
from gazeforage.stimuli.items.cutouts import object_key
from gazeforage.stimuli.scenes.clutter import is_learned
from gazeforage.stimuli.scenes.masks import MASK_KEYS

_GAP_PX = 16


class Cue(NamedTuple):
    """A picture with its gallery `key`, an item's `appearance`, or else a word.

    The one picture of a target has no `name`.
    """

    name: str
    key: str | None = None
    size_px: Size = (0, 0)
    appearance: Appearance | None = None

    @property
    def is_a_word(self) -> bool:
        return self.key is None and self.appearance is None


class Opening(NamedTuple):
    """What a block shows as it opens: all that is `sought` in it, and the `foils` of a test."""

    sought: tuple[Cue, ...]
    foils: tuple[Cue, ...]
    test_rng: Callable[[int], np.random.Generator]
    """For each attempt."""


def cues_of(settings: SearchSettings, scene: Scene) -> list[Cue]:
    """Return a scene's cues. There are none if it has none of the kind that `cue` asks for."""
    objects = scene.objects[: settings.memory_set or 1]
    if settings.cue == "word" or (settings.cue != "picture" and scene.cue_words):
        return [Cue(word) for word in scene.cue_words or [name.replace("-", " ") for name in objects]]
    if scene.cue_px is None:
        return [Cue(file.name, file_key(file), file.size_px) for file in scene.cue_files]
    if settings.memory_set is not None or is_learned(scene):
        return [Cue(name, object_key(name), scene.cue_px) for name in objects]
    return [Cue("", key_of("cue", scene.name), scene.cue_px)]


def cue_boxes(cues: Sequence[Cue], scale: float, scene_px: Size) -> list[Box]:
    """Return where the enlarged pictures stand: in rows, in the middle of where the scene will be."""
    sizes_px = [[max(1, round(side * scale)) for side in cue.size_px] for cue in cues]
    across_px = max(width for width, _ in sizes_px) + _GAP_PX
    down_px = max(height for _, height in sizes_px) + _GAP_PX
    columns = len(cues) if len(cues) <= 4 else math.ceil(math.sqrt(2 * len(cues)))
    rows = math.ceil(len(cues) / columns)
    boxes = []
    for place, (width, height) in enumerate(sizes_px):
        row, column = divmod(place, columns)
        in_its_row = min(columns, len(cues) - row * columns)
        left = (scene_px[0] - width + (2 * column + 1 - in_its_row) * across_px) // 2
        top = (scene_px[1] - height + (2 * row + 1 - rows) * down_px) // 2
        boxes.append(Box(left, top, width, height))
    return boxes


def room_for(boxes: Sequence[Box]) -> Size:
    lefts, tops, rights, bottoms = zip(*(box.corners for box in boxes), strict=True)
    return max(rights) - min(lefts), max(bottoms) - min(tops)


class DealtScene(NamedTuple):
    """`absent` takes the target out of a built-in scene."""

    scene: Scene
    budget: int | None
    absent: bool = False
    opening: Opening | None = None

    @property
    def target(self) -> Box | None:
        return None if self.absent else self.scene.target

    @property
    def has_no_target(self) -> bool:
        return self.target is None


@dataclass(kw_only=True)
class SearchTrial(TrialSpec):
    record: SearchStarted
    cues: list[Cue]
    """What is sought, whether or not the trial shows it."""
    mask_key: str
    start_px: Point


def with_scene(trial: TrialSpec) -> SearchTrial:
    scene, budget, absent, _ = trial.dealt
    settings = search_of(trial.settings)
    cues = cues_of(settings, scene)
    mask_key = MASK_KEYS[0]
    if len(cues) > 1 or settings.mask_s:
        rng = trial.rng()
        cues = shuffled(rng, cues)
        mask_key = one_of(rng, MASK_KEYS)
    record = SearchStarted(
        **structs.asdict(trial.record),
        scene=scene.name,
        max_saccades=budget,
        absent=absent,
        cued=tuple(cue.name for cue in cues if cue.name),
        start_px=Box(0, 0, *scene.size_px).centre if settings.start == "centre" else None,
    )
    common = trial.changed(record=record, size_px=scene.size_px)
    return SearchTrial(**common, cues=cues, mask_key=mask_key, start_px=record.start_px or scene.start_px)
