"""nnELM and its relatives as participants."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np

from gazeforage.agents.base import (
    ARRAY_SEARCH,
    Agent,
    ArrayView,
    Judgement,
    Move,
    Report,
    SceneView,
    Wait,
    evidence,
)
from gazeforage.agents.nnelm.built_in_scenes import SIMILARITIES
from gazeforage.agents.nnelm.forager import Forager
from gazeforage.agents.nnelm.lattice import Lattice, Map, lattice_of
from gazeforage.agents.nnelm.observer import (
    BASE,
    FINAL,
    PERIPHERAL_POWER,
    VARIANCE_PX2,
    Observer,
    Preset,
    normalised,
    template,
)
from gazeforage.agents.nnelm.prior import log_prior
from gazeforage.agents.nnelm.report import ClickModel, RadiusModel, log_approach
from gazeforage.agents.nnelm.scene_features import SceneFeatures, SceneMaps, SightOptions, Similarity
from gazeforage.agents.threads import one_thread
from gazeforage.agents.vision.devices import cpu_unless_asked
from gazeforage.agents.vision.items import Inspection, ItemSight, Step
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.protocols.schema.trial_settings import TrialSettings
from gazeforage.protocols.tasks.foraging.settings import foraging_of
from gazeforage.protocols.tasks.search.settings import search_of
from gazeforage.stimuli.cores import on_all_cores
from gazeforage.stimuli.gallery import Gallery
from gazeforage.stimuli.geometry import Box, Point, Size

FIXATION_S = 0.21
"""The model has no durations, so each fixation lasts as long as people's median."""
_MAX_GROUP = 16
"""The maps of more views would not stay in a processor's cache."""
_RECOGNISED = 0.75
"""Without an oracle, a click is a guess if its match with the cue is below this share of the best."""


@dataclass(slots=True)
class Belief:
    """One search, as far as it has gone."""

    lattice: Lattice
    maps: SceneMaps
    template: Map
    target_cells: frozenset[int]
    log_posterior: Map
    posterior: Map
    looks: int = 0
    """How many fixations the posterior has taken in."""
    own: Any = None
    """A subclass's."""
    inspection: Inspection | None = None
    """In an array."""


class NnELM(Agent):
    """The elm_base preset. Its template responses depend on where the target really is."""

    oracle_informed = True
    also_plays = (ARRAY_SEARCH,)
    Options = SightOptions
    responds_to = evidence("search", predicted="condition") | evidence(
        "foraging", assumed="condition.values condition.counts condition.n_targets condition.items"
    )
    preset: ClassVar[Preset] = BASE
    similarity: Similarity = "dot"
    click, radius = ClickModel(), RadiusModel()

    def __init__(self, protocol: Protocol, gallery: Gallery, device: str, options: Any) -> None:
        super().__init__(protocol, gallery, device, options)
        self.device = cpu_unless_asked(device)
        self.features = SceneFeatures(gallery, options, device)
        self._items = ItemSight(gallery, options, device)
        self.weights = dict(self.features.weights)
        self.similarity = options.similarity or self.similarity
        self._observer = lru_cache(maxsize=256)(lambda lattice: Observer(lattice, self.preset))
        self._template = lru_cache(maxsize=2048)(self._make_template)
        self._forager = Forager(self.features, self._observer, self.decision_maps, self.oracle_informed)

    @property
    def steps_on_gpu(self) -> bool:
        return False

    def refusal(self, task: str, settings: TrialSettings) -> str | None:
        if task == "foraging" and min(map(min, foraging_of(settings).played.values)) <= 0:
            return f"{foraging_of(settings).condition} has `values` of 0 or less"
        return super().refusal(task, settings)

    def prepare(self) -> None:
        with one_thread():
            on_all_cores("Looking at the scenes", self._look_at_scene, list(self.cues_of_scenes))
            if "foraging" in self.protocol.tasks:
                on_all_cores("Looking at the pictures", self.features.item, self.gallery.keys("item"))

    def _look_at_scene(self, scene: str) -> None:
        for cue in self.cues_of_scenes[scene]:
            self.features.scene(scene, self.picture_of(cue, scene))

    def picture_of(self, cue: str, scene: str) -> str:
        """Return the key of the picture that a cue brings to mind."""
        return cue

    def maps_of(self, view: SceneView) -> SceneMaps:
        return self.features.scene(view.scene, view.cue)

    def draw_traits(self, rng: np.random.Generator) -> Any:
        return rng.standard_normal()

    def decision_maps(self, observer: Observer, posterior: Map) -> Map:
        """Return how good each cell is as the next fixation."""
        return observer.information_gain(posterior)

    def forage(self, views: Sequence[ArrayView]) -> list[Move]:
        return [self._forager.move(view) for view in views]

    def search(self, views: Sequence[SceneView]) -> Sequence[Step]:
        of_arrays = {id(view): self._step_in_array(view) for view in views if view.targets}
        steps: dict[int, Step] = {key: step for key, step in of_arrays.items() if step is not None}
        looking = [view for view in views if id(view) not in steps]
        for observer, group, posterior in self._look(looking):
            maps = self.decision_maps(observer, posterior)
            steps |= zip(map(id, group), self.moves(group, maps), strict=True)
        return [steps[id(view)] for view in views]

    def _step_in_array(self, view: SceneView) -> Wait | Judgement | None:
        """Return what it does in place of a saccade, if anything. It starts afresh when the items change."""
        inspection = self._items.inspect(view, view.memory and view.memory.inspection)
        if view.memory is None or view.memory.inspection is not inspection:
            maps = _maps_of_items(inspection, view.size_px)
            target = view.truth() if self.oracle_informed and inspection.shows(view.truth()) else None
            prior = maps.log_prior
            looks = 0 if view.memory is None else len(view.fixations) - 1
            view.memory = Belief(maps.lattice, maps, *self._make_template(maps, target), prior, prior, looks)
            view.memory.inspection = inspection
        return inspection.step(view)

    def judge(self, views: Sequence[SceneView]) -> list[Judgement]:
        for view in views:
            self._step_in_array(view)
        return [view.memory.inspection.judgement(view) for view in views]

    def moves(self, views: Sequence[SceneView], decision_maps: Map) -> Sequence[Step]:
        """Return the steps that follow from the decision maps of views that share a lattice."""
        best = decision_maps.reshape(len(views), -1).argmax(1).tolist()
        return list(map(self._move_to, views, decision_maps, best))

    def _move_to(self, view: SceneView, decision_map: Map, best: int) -> Move:
        belief: Belief = view.memory
        x_px, y_px = belief.lattice.centre(best)
        if best in belief.target_cells:
            # As published, to fixate a cell that the target touches is to find it, whatever the margin.
            left, top, right, bottom = view.truth().grown(search_of(view.settings).target_margin_px).corners
            x_px, y_px = min(max(x_px, left), right - 1), min(max(y_px, top), bottom - 1)
        if belief.inspection is not None:
            x_px, y_px = belief.inspection.onto_an_item((x_px, y_px))
        wait_s = FIXATION_S if belief.looks == 1 else 0.0
        return Move(x_px, y_px, FIXATION_S, wait_s=wait_s, decision_map=decision_map)

    def report(self, views: Sequence[SceneView]) -> list[Report]:
        self.catch_up(views)
        return [self.answer(view) for view in views]

    def catch_up(self, views: Sequence[SceneView]) -> None:
        """Take in the fixations that `search` has not seen."""
        for view in views:
            if view.targets:
                self._step_in_array(view)
        for _ in self._look(views):
            pass

    def answer(self, view: SceneView) -> Report:
        """Return the report of a view whose posterior is up to date."""
        click_px, guess = self._click(view)
        radius_px = self.radius.draw(view.rng, view.traits, guess, view.memory.posterior)
        return Report(*click_px, max(radius_px, search_of(view.settings).radius.start_px))

    def _click(self, view: SceneView) -> tuple[Point, bool]:
        belief = view.memory
        if view.truth() is None:
            return self.click.guess(view.rng, belief.lattice, belief.posterior), True
        target_px = view.truth().centre
        approach = log_approach(view.fixations, target_px)
        return self.click.draw(view.rng, belief.lattice, belief.posterior, target_px, approach)

    def _begin(self, view: SceneView) -> Belief:
        maps = self.maps_of(view)
        target = view.truth() if self.oracle_informed else None
        return Belief(maps.lattice, maps, *self._template(maps, target), maps.log_prior, maps.log_prior)

    def _make_template(self, maps: SceneMaps, target: Box | None) -> tuple[Map, frozenset[int]]:
        covered = maps.lattice.covering(target) if target else np.zeros(maps.lattice.shape)
        cells = frozenset(np.flatnonzero(covered).tolist())
        return template(covered - 0.5, maps.similarity[self.similarity]), cells

    def _look(self, views: Sequence[SceneView]) -> Iterator[tuple[Observer, list[SceneView], Map]]:
        """Take in new fixations. Yield groups of views that share a lattice, with their posteriors."""
        by_lattice: dict[Lattice, list[SceneView]] = {}
        for view in views:
            view.memory = view.memory or self._begin(view)
            by_lattice.setdefault(view.memory.lattice, []).append(view)
        for lattice, alike in by_lattice.items():
            observer = self._observer(lattice)
            for start in range(0, len(alike), _MAX_GROUP):
                group = alike[start : start + _MAX_GROUP]
                yield observer, group, self._update(observer, group)

    def _update(self, observer: Observer, views: Sequence[SceneView]) -> Map:
        log_posterior = np.array([view.memory.log_posterior for view in views])
        while behind := [n for n, view in enumerate(views) if view.memory.looks < len(view.fixations)]:
            evidence = self._next_evidence(observer, [views[n] for n in behind])
            log_posterior[behind] = self.preset.retention * log_posterior[behind] + evidence
        posterior = normalised(log_posterior)
        for view, log_p, p in zip(views, log_posterior, posterior, strict=True):
            view.memory.log_posterior, view.memory.posterior = log_p, p
        return posterior

    def _next_evidence(self, observer: Observer, views: Sequence[SceneView]) -> Map:
        fixated, templates = [], []
        for view in views:
            belief: Belief = view.memory
            fixated.append(observer.lattice.locate(*view.fixations[belief.looks]))
            templates.append(belief.template)
            belief.looks += 1
        return observer.evidence(fixated, np.array(templates), [view.rng for view in views])


def _maps_of_items(inspection: Inspection, size_px: Size) -> SceneMaps:
    """Each cell that an item covers is as like the target as that item, and only such cells are salient."""
    lattice = lattice_of(size_px)
    likeness = np.zeros(lattice.shape, np.float32)
    saliency = np.zeros(lattice.shape)
    for box, own in zip(inspection.boxes, inspection.likeness.tolist(), strict=True):
        middle = lattice.covering(box.grown(-min(box.width, box.height) // 4))
        likeness[middle] = np.maximum(likeness[middle], own)
        saliency[middle] = 1
    prior = log_prior(saliency if saliency.any() else saliency + 1).astype(np.float32)
    return SceneMaps(lattice, prior, dict.fromkeys(SIMILARITIES, likeness - 0.5))


class FinalNnELM(NnELM):
    """The elm_final preset: evidence from the periphery too, and forgetting."""

    preset = FINAL


class ImageOnlyNnELM(FinalNnELM):
    """elm_final without the truth: every look counts against the place looked at."""

    oracle_informed = False
    similarity = "cosine"

    def _click(self, view: SceneView) -> tuple[Point, bool]:
        """Its posterior only knows where the target is not, so click the best match that was seen well."""
        belief = view.memory
        if belief.inspection is not None and belief.inspection.found_px is not None:
            return belief.inspection.found_px, False
        (x_px, y_px), (down, across) = belief.lattice.centres(), VARIANCE_PX2
        nearest = np.min(
            [(y_px[:, None] - y) ** 2 / down + (x_px - x) ** 2 / across for x, y in view.fixations], axis=0
        )
        match = belief.maps.similarity["correlation"] + 0.5
        best = int((match * np.exp(-0.5 * PERIPHERAL_POWER * nearest)).argmax())
        return belief.lattice.centre(best), match.item(best) < _RECOGNISED


class Greedy(NnELM):
    """Fixates the cell that most probably holds the target."""

    def decision_maps(self, observer: Observer, posterior: Map) -> Map:
        return posterior


class NnIBS(NnELM):
    """Fixates where one more look gives the best chance of naming the target's cell."""

    def __init__(self, protocol: Protocol, gallery: Gallery, device: str, options: Any) -> None:
        from gazeforage.agents.nnelm.ideal import chance_correct  # the only decision map that needs torch

        super().__init__(protocol, gallery, device, options)
        self._chance_correct = chance_correct

    @property
    def steps_on_gpu(self) -> bool:
        return self.device == "cuda"

    def decision_maps(self, observer: Observer, posterior: Map) -> Map:
        return np.array([self._chance_correct(observer, one, self.device) for one in posterior])
