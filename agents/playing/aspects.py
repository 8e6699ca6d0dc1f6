"""A kind of trial as the eye meets it: the sizes in degrees, times and choices that a `Range` can name."""

import math
from collections.abc import Iterator, Sequence
from statistics import median
from typing import NamedTuple

import numpy as np
from PIL import Image

from gazeforage.agents.ranges import Kind
from gazeforage.protocols.schema.trial_settings import TrialSettings
from gazeforage.protocols.tasks.foraging.settings import foraging_of
from gazeforage.protocols.tasks.search.arrays.recipe import Recipe, recipe_of
from gazeforage.protocols.tasks.search.checks import scenes_for
from gazeforage.protocols.tasks.search.drawing import cues_of
from gazeforage.protocols.tasks.search.settings import SearchSettings, search_of
from gazeforage.stimuli.catalogue import Scene
from gazeforage.stimuli.gallery import Gallery, key_of
from gazeforage.stimuli.geometry import extent_deg

_SCENES_SAMPLED = 5
_SAMPLE_PX = (160, 120)
_ONE_COLOUR = 6
"""Pixels count as of one colour within so many levels, which allows for JPEG."""
_BARE_SHARE = 0.6
"""A display is drawn if this much of it has one colour."""


class Aspect(NamedTuple):
    """`name` is the range's, and `setting` is the key of the protocol that decides it."""

    name: str
    setting: str
    kind: Kind
    value: float | str
    words: str
    """What it is, to go before its value in a sentence."""
    unit: str = ""


class Viewing:
    """A study's stimuli, seen from the distance of its rig."""

    def __init__(self, scenes: Sequence[Scene], gallery: Gallery, distance_px: float) -> None:
        self.scenes = scenes
        self._gallery = gallery
        self._distance_px = distance_px
        self._is_bare: dict[str, bool] = {}

    def deg(self, size_px: float) -> float:
        return extent_deg(size_px, distance_px=self._distance_px)

    def are_drawn(self, scenes: Sequence[Scene]) -> bool:
        """Return whether most of some scenes are items on a plain ground, judged by a few of them."""
        sample = scenes[:: math.ceil(len(scenes) / _SCENES_SAMPLED)]
        for scene in sample:
            if scene.name not in self._is_bare:
                picture = self._gallery.sketch(key_of("scene", scene.name))
                self._is_bare[scene.name] = bare_share(picture) > _BARE_SHARE
        return 2 * sum(self._is_bare[scene.name] for scene in sample) >= len(sample)


def bare_share(picture: Image.Image) -> float:
    """Return the share of a picture that has its median colour."""
    pixels = np.asarray(picture.convert("RGB").resize(_SAMPLE_PX, Image.Resampling.NEAREST), dtype=float)
    difference = abs(pixels - np.median(pixels, axis=(0, 1))).max(axis=2)
    return float(np.mean(difference <= _ONE_COLOUR))


def _plain(setting: str, kind: Kind, value: float | str, words: str, unit: str = "") -> Aspect:
    return Aspect(setting, setting, kind, value, words, unit)


def _in_degrees(setting: str, size_deg: float, words: str) -> Aspect:
    return Aspect(setting.replace("_px", "_deg"), setting, "geometry", size_deg, words, "°")


def _of_any_array(
    section: str, viewing: Viewing, *, item_px: float, area_px: float, speed_px_s: float, shuffle_s: float
) -> Iterator[Aspect]:
    yield _in_degrees(f"{section}.item_px", viewing.deg(item_px), "an item's size")
    yield _in_degrees(f"{section}.area_px", viewing.deg(area_px), "the array's longer side")
    speed_deg_s = speed_px_s * viewing.deg(1)
    yield Aspect(f"{section}.speed_deg_s", f"{section}.speed_px_s", "timing", speed_deg_s, "drift", "°/s")
    yield _plain(f"{section}.shuffle_period_s", "timing", shuffle_s, "the time between shuffles", " s")


def foraging_aspects(settings: TrialSettings, viewing: Viewing) -> Iterator[Aspect]:
    foraging = foraging_of(settings)
    condition = foraging.played
    yield from _of_any_array(
        "foraging",
        viewing,
        item_px=foraging.side_px,
        area_px=max(foraging.size_px),
        speed_px_s=foraging.speed_px_s or 0,
        shuffle_s=foraging.shuffle_period_s or math.inf,
    )
    for n_items in condition.items:
        yield _plain("foraging.condition.items", "geometry", n_items, "the number of items")
        shares = [sum(counts) / n_items for counts in condition.counts or ()]
        for share in shares or [condition.target_fraction]:
            yield _plain("foraging.condition.counts", "procedure", share, "the targets' share of the items")
    for values in condition.values:
        yield _plain("foraging.condition.n_targets", "procedure", len(values), "the number of target kinds")
    yield _plain("foraging.select", "procedure", foraging.select, "the means of taking an item")
    is_own_pool = foraging.pictures is not None and not condition.targets
    yield _plain("foraging.pictures", "pictures", "your own" if is_own_pool else "built-in", "the pool")


def search_aspects(settings: TrialSettings, viewing: Viewing) -> Iterator[Aspect]:
    search = search_of(settings)
    yield from (
        _of_scenes(search, viewing) if search.array is None else _of_items(recipe_of(settings), viewing)
    )
    yield _plain("search.show_s", "timing", search.show_s or math.inf, "the time on the display", " s")
    yield _plain("search.time_limit_s", "timing", search.time_limit_s or math.inf, "the time limit", " s")
    blank_s = search.looks.off_s if search.looks else 0
    yield _plain("search.looks", "timing", blank_s, "the blank between looks", " s")
    yield _plain("search.preview_s", "procedure", search.preview_s or 0, "the preview", " s")
    window = "none" if search.window is None else f"one that hides the {search.window.hides}"
    yield _plain("search.window", "geometry", window, "the window")
    yield _plain(
        "search.answer_keys",
        "procedure",
        "keys" if search.answer_keys else "gaze",
        "the means of ending a search",
    )


def _of_scenes(search: SearchSettings, viewing: Viewing) -> Iterator[Aspect]:
    scenes = scenes_for(search, viewing.scenes)
    if not scenes:
        return
    if search.scenes is None or search.spare_scenes:
        yield _plain("search.scenes", "pictures", "built-in", "the kind of scene")
    else:
        kind = "items on a plain ground" if viewing.are_drawn(scenes) else "photographs"
        yield _plain("search.scenes", "display", kind, "the kind of scene")
    side_deg = viewing.deg(median(max(scene.size_px) for scene in scenes))
    yield Aspect("search.scene_deg", "search.scenes", "geometry", side_deg, "a scene's longer side", "°")
    targets_px = [max(scene.target.width, scene.target.height) for scene in scenes if scene.target]
    if targets_px:
        target_deg = viewing.deg(median(targets_px))
        yield Aspect("search.target_deg", "search.scenes", "geometry", target_deg, "a target's size", "°")
    absent = search.absent_share or 1 - len(targets_px) / len(scenes)
    yield _plain("search.absent_share", "procedure", absent, "the share of trials with no target")
    cues = [cues_of(search, scene) for scene in scenes]
    yield _plain("search.memory_set", "procedure", max(map(len, cues)), "the number of targets in memory")
    cue = "word" if any(cue.is_a_word for each in cues for cue in each) else "picture"
    yield _plain("search.cue", "procedure", cue if search.is_cued else "none", "the cue")


def _of_items(recipe: Recipe, viewing: Viewing) -> Iterator[Aspect]:
    array = recipe.array
    search = recipe.search
    is_ring = array.placement == "ring" and array.radius_px
    yield from _of_any_array(
        "search.array",
        viewing,
        item_px=median(look.size_px for kind in recipe.kinds.values() for look in recipe.typical(kind)[:1]),
        area_px=2 * max(array.radius_px or ()) if is_ring else max(array.size_px),
        speed_px_s=array.speed_px_s or 0,
        shuffle_s=array.shuffle_period_s or math.inf,
    )
    yield _plain("search.array.size", "geometry", recipe.size, "the set size")
    for kind in recipe.kinds.values():
        look = recipe.typical(kind)[0]
        figure = "pictures" if look.picture else "gabors" if look.shape == "gabor" else "drawn"
        yield _plain("search.array.kinds", "pictures", figure, "the kind of item")
    yield _plain("search.array.noise", "display", array.noise or 0, "the contrast of the noise")
    yield _plain(
        "search.changes", "timing", "some" if search.changes else "none", "the change during a trial"
    )
    yield _plain("search.memory_set", "procedure", search.memory_set or 1, "the number of targets in memory")
    share = (1 - (search.absent_share or 0)) if recipe.has_target else 0
    words = "the share of trials with a target"
    yield Aspect("search.present_share", "search.absent_share", "procedure", share, words)
