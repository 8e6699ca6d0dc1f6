"""How the papers' models search an array of drawn items. This is our extension: they were made for neither.

A model knows where the items are, and sees each one's pixels through the backbone. Likeness to the targets
guides its eyes in its own way. It knows what an item is only once it has fixated it.
"""

import math
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from gazeforage.agents.base import Judgement, Move, PossibleTarget, SceneView, Wait
from gazeforage.agents.playing.briefing import awaits_items
from gazeforage.agents.playing.pixels import drawn_key
from gazeforage.agents.threads import one_thread
from gazeforage.agents.vision.backbone_file import BackboneFile, BackboneOptions
from gazeforage.agents.vision.devices import cpu_unless_asked
from gazeforage.agents.vision.retina import Floats
from gazeforage.protocols.tasks.search.settings import ABSENT, PRESENT, search_of
from gazeforage.stimuli.errors import needing_torch
from gazeforage.stimuli.files.cache import Arrays, cached
from gazeforage.stimuli.gallery import Gallery
from gazeforage.stimuli.geometry import Box, Colour, Point
from gazeforage.stimuli.items.appearance import Appearance
from gazeforage.stimuli.items.arrays import Scatter

if TYPE_CHECKING:
    from gazeforage.agents.vision.backbone import Backbone

Step = Move | Wait | Judgement
_SEEN_PX = 64
_STRIDE_PX = 16
_GROUND = 4 / 3
"""An item is seen on a square of its surroundings, so many times as wide as its own."""
_SAME_PICTURE = 0.98
"""Among more pictures than it can know, the cosine at which one counts as a remembered one."""
_LOOKS_AN_ITEM = 3
"""It gives up once it has been on every item, or has made so many fixations for each."""
_KEY_S = 0.4
_METHOD = 1


class ItemSight:
    """The features of items, each seen alone, less those of the bare background, as unit vectors."""

    def __init__(self, gallery: Gallery, options: BackboneOptions, device: str) -> None:
        self._gallery = gallery
        self._options = options
        self._device = cpu_unless_asked(device)
        self._cache_key = BackboneFile(options).cache_key
        self._known = lru_cache(maxsize=2048)(self._stored)
        self._new = lru_cache(maxsize=2048)(self._alone)
        self._bare = lru_cache(maxsize=16)(lambda colour: self._features(Image.new("RGB", (8, 8), colour)))

    def inspect(self, view: SceneView, so_far: "Inspection | None") -> "Inspection":
        """Return the inspection of the items that were last shown, with every fixation taken in."""
        if so_far is None or (view.array is not None and view.array != so_far.array):
            assert view.array is not None
            first = 0 if so_far is None else len(view.fixations) - 1
            so_far = self._begin(view, view.array, first)
        so_far.take_in(view)
        return so_far

    def _begin(self, view: SceneView, array: Scatter, first_fixation: int) -> "Inspection":
        background = view.settings.look.background
        side_px = round(_GROUND * array.item_px)
        expected = dict.fromkeys(look for target in view.targets for look in (target.look, *target.among))
        templates = {look: self._known(look, side_px, background) for look in expected}
        shown = {cell: look for cell, look in enumerate(array.cells) if isinstance(look, Appearance)}
        if array.noise is None:
            seen = [
                templates[look] if look in templates else self._new(look, side_px, background)
                for look in shown.values()
            ]
        else:
            whole = self._gallery.image(view.scene)
            seen = [self._in_place(whole, array.centre(cell), side_px, background) for cell in shown]
        features = np.reshape(seen, (len(shown), len(templates[view.targets[0].look])))
        cosines = {look: features @ template for look, template in templates.items()}
        return Inspection(view, array, [array.box(cell) for cell in shown], cosines, first_fixation)

    def _stored(self, look: Appearance, side_px: int, background: Colour) -> Floats:
        """The looks that a block is made of are kept on disk, so a second pilot needs no torch."""

        def build() -> Arrays:
            return {"vector": self._alone(look, side_px, background)}

        key = (_METHOD, *self._cache_key, self._gallery.digest(drawn_key(look, background)), side_px)
        return np.asarray(cached("array-items", key, build, self._device)["vector"])

    def _alone(self, look: Appearance, side_px: int, background: Colour) -> Floats:
        tile = self._gallery.image(drawn_key(look, background))
        ground = Image.new("RGB", (side_px, side_px), background)
        ground.paste(tile, ((side_px - tile.width) // 2, (side_px - tile.height) // 2), tile)
        return self._unit(ground, background)

    def _in_place(self, whole: Image.Image, centre_px: Point, side_px: int, background: Colour) -> Floats:
        ground = Image.new("RGB", (side_px, side_px), background)
        ground.paste(whole, (round(side_px / 2 - centre_px[0]), round(side_px / 2 - centre_px[1])))
        return self._unit(ground, background)

    def _unit(self, picture: Image.Image, background: Colour) -> Floats:
        features = self._features(picture) - self._bare(background)
        return np.asarray(features / max(float(np.linalg.norm(features)), 1e-9))

    def _features(self, picture: Image.Image) -> Floats:
        """One picture at a time, so that no result depends on its company."""
        backbone = self._backbone
        seen = picture.resize((_SEEN_PX, _SEEN_PX), Image.Resampling.LANCZOS)
        with one_thread():
            return np.asarray(backbone.features([seen], [_STRIDE_PX])[_STRIDE_PX].flatten().cpu().numpy())

    @cached_property
    def _backbone(self) -> "Backbone":
        with needing_torch("Computing features"):
            from gazeforage.agents.vision.backbone import Backbone

        return Backbone(self._options, self._device).loaded()


def _from_0_to_1(cosines: Floats) -> Floats:
    """As in a scene, the least likeness counts as none. It stays above an empty place's."""
    least = min(cosines.min(initial=1), _SAME_PICTURE)
    return np.asarray(((cosines - least) / (1 - least)).clip(0.01, 1), np.float32)


class Inspection:
    """One look over an array that stands still. `cosines` has each item's with each look that is expected."""

    def __init__(
        self,
        view: SceneView,
        array: Scatter,
        boxes: Sequence[Box],
        cosines: dict[Appearance, Floats],
        first_fixation: int,
    ) -> None:
        self.array = array
        self.boxes = boxes
        self.centres_px = np.array([box.centre for box in boxes]).reshape(-1, 2)
        self._search = search_of(view.settings)
        self._cosines = cosines
        self._distractors = min((target.among for target in view.targets), key=self._misfit)
        self._targets = [each for each in view.targets if each.look not in self._distractors] or view.targets
        self.likeness = _from_0_to_1(self._likest([target.look for target in self._targets]))
        self._is_untried = np.ones(len(boxes), bool)
        self._first_fixation = first_fixation
        self._n_taken_in = first_fixation
        self._found: PossibleTarget | None = None
        self._has_dwelt = False
        self.found_px: Point | None = None

    def _likest(self, looks: Sequence[Appearance]) -> Floats:
        of_nothing: Floats = np.zeros(len(self.boxes), np.float32)
        return np.asarray(np.max([of_nothing, *(self._cosines[look] for look in looks)], 0))

    def _misfit(self, distractors: Sequence[Appearance]) -> float:
        """Return how badly some distractors explain all the items but one. So it seeks an odd one out."""
        return float(np.sort(1 - self._likest(distractors))[:-1].sum())

    @property
    def untried_likeness(self) -> Floats:
        return np.asarray(self.likeness * self._is_untried)

    def shows(self, box: Box | None) -> bool:
        return box is not None and any(each.contains(*box.centre) for each in self.boxes)

    def onto_an_item(self, at_px: Point) -> Point:
        """Return the middle of the item that a point is on, or else the point."""
        return next((box.centre for box in self.boxes if box.contains(*at_px)), at_px)

    def take_in(self, view: SceneView) -> None:
        """Identify the item under each fixation that was made while the array was shown."""
        for at_px in view.fixations[self._n_taken_in : view.n_fixations_shown]:
            for item, box in enumerate(self.boxes):
                if box.contains(*at_px, self._search.target_margin_px):
                    self._identify(item, view.rng)
        self._n_taken_in = len(view.fixations)

    def _identify(self, item: int, rng: np.random.Generator) -> None:
        """An item is what it looks most like. Targets with one look are told by place, or else by lot."""
        self._is_untried[item] = False
        best = max(self._cosines[target.look][item] for target in self._targets)
        to_beat = self._likest(self._distractors)[item]
        if self._search.memory_set and self.array.noise is None:
            to_beat = max(to_beat, _SAME_PICTURE)
        if self._found is None and best > to_beat:
            alike = [target for target in self._targets if self._cosines[target.look][item] == best]
            at_px = self.found_px = self.boxes[item].centre
            away_px = [min((math.dist(at_px, each) for each in it.places_px), default=0) for it in alike]
            nearest = np.flatnonzero(np.equal(away_px, min(away_px)))
            self._found = alike[rng.choice(nearest)]

    def step(self, view: SceneView) -> Wait | Judgement | None:
        """Return what to do in place of a saccade, if anything."""
        search = self._search
        if view.gone_s is not None:
            return self.judgement(view)
        if self._found is not None and search.found_dwell_s and not self._has_dwelt:
            self._has_dwelt = True
            return Wait(search.found_dwell_s)
        n_fixations = len(view.fixations) - self._first_fixation
        is_done = not self._is_untried.any() or n_fixations > _LOOKS_AN_ITEM * len(self.boxes)
        if search.answer_keys and (self._found is not None or is_done) and not awaits_items(view):
            return self.judgement(view)
        return None

    def judgement(self, view: SceneView) -> Judgement:
        """With nothing found it says "absent" if it can, and else guesses."""
        if self._found is None:
            answer, confidence = ABSENT, 1 - self._is_untried.sum() / max(1, len(self.boxes))
        else:
            answer, confidence = self._found.answer or PRESENT, 1.0
        if answer not in view.answers:
            return Judgement(None, 0.0, _KEY_S)
        return Judgement(answer, float(confidence), _KEY_S)
