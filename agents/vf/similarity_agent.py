"""What VF and its baselines share: similarity maps, inhibition of return, and drawing a step."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from gazeforage.agents.arithmetic import log_softmax
from gazeforage.agents.base import (
    ARRAY_SEARCH,
    Agent,
    ArrayView,
    Judgement,
    Move,
    Report,
    SceneView,
    View,
    evidence,
)
from gazeforage.agents.playing.foraging import NAMED_TARGETS, foraging_step
from gazeforage.agents.threads import one_thread
from gazeforage.agents.vf.observation import (
    CERTAIN,
    IOR_DECAY,
    MAX_TARGETS,
    PUBLISHED_SLOTS,
    Decision,
    Observation,
    hurry,
    inhibition,
    leave,
    slots_for,
    targets_refusal,
)
from gazeforage.agents.vf.recipe import Recipe
from gazeforage.agents.vision.backbone_file import BackboneOptions
from gazeforage.agents.vision.crowding import Crowding, crowded, eccentricities, load_crowding, neighbourhoods
from gazeforage.agents.vision.cues import SIDE, CueMap, CueMaps, lattice_cell, map_of_items
from gazeforage.agents.vision.devices import cpu_unless_asked, resolve_device
from gazeforage.agents.vision.items import Inspection, ItemSight, Step
from gazeforage.agents.vision.pictures import foraging_keys
from gazeforage.agents.vision.retina import Floats, Optics, Retina
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.protocols.schema.trial_settings import TrialSettings
from gazeforage.protocols.tasks.foraging.settings import foraging_of
from gazeforage.protocols.tasks.search.settings import search_of
from gazeforage.stimuli.cores import on_all_cores
from gazeforage.stimuli.gallery import Gallery, remembered_key
from gazeforage.stimuli.geometry import Point
from gazeforage.stimuli.items.arrays import Grid

MAX_IMAGE_CELLS = 1024
_CUE_VALUE = 16
_REPORT_TEMPERATURE = 0.1


class SimilarityOptions(BackboneOptions):
    vision: Literal["table", "image"] = "table"
    """`image` runs the backbone on the whole display at every step; `table` is fitted to that."""
    beta: float | None = Field(None, ge=0, le=100)
    """Strength of foveation; 0 is none. By default, what the model was made with."""


@dataclass(slots=True)
class Memory:
    """One foraging trial so far."""

    templates: Floats
    column_of: dict[str | None, int]
    """Where each picture of the array, and the empty cell, stands in `similarity` and `codes`."""
    similarity: Floats
    """Slots × pictures."""
    targets: list[int]
    values: list[int]
    trace: Floats
    cell: int = 0
    layout: int = -1
    grid: Grid | None = None
    terms: Any = None
    """The `neighbourhoods` of `grid`."""
    earned: tuple[float, int, float] | None = None
    """For a forager with habits: the recent rate of reward, the score and the time at the last step."""


class SimilarityAgent(Agent, ABC):
    Options = SimilarityOptions
    optics = Optics()
    ior_decay = IOR_DECAY
    least_slots = PUBLISHED_SLOTS
    most_targets = MAX_TARGETS
    takes_codes = False
    hurries = True
    also_plays = (NAMED_TARGETS, ARRAY_SEARCH)
    responds_to = evidence(
        "foraging",
        assumed="condition.values condition.counts condition.n_targets condition.items condition.pictures "
        "rows columns distractor_types shuffle_period_s timing",
    ) | evidence("search", assumed="condition")

    def __init__(self, protocol: Protocol, gallery: Gallery, device: str, options: Any) -> None:
        super().__init__(protocol, gallery, device, options)
        self.device = resolve_device(device) if options.vision == "image" else cpu_unless_asked(device)
        if options.beta is not None:
            self.optics = self.optics._replace(beta=options.beta)
        keys = foraging_keys(protocol, gallery)
        self.retina = Retina(options, self.device, gallery, keys, protocol.look.background)
        self.weights[self.retina.backbone.name] = self.retina.backbone.digest
        self._remembered = {remembered_key(key): self.retina.index[key] for key in keys}
        self._templates = lru_cache(maxsize=1024)(self._make_templates)
        self._weights_from = lru_cache(maxsize=1024)(lambda *place: self.crowding.at(distances_from(*place)))

    @property
    def steps_on_gpu(self) -> bool:
        return self.device == "cuda" and self.options.vision == "image"

    def sees_as(self, recipe: Recipe) -> None:
        """Take on the vision with which a recipe trains."""
        self.optics = recipe.stages[-1].optics
        self.ior_decay = 1.0 if recipe.network.kind == "modulated" else recipe.stages[-1].ior_decay
        self.takes_codes = recipe.network.kind == "q"
        if recipe.network.kind == "published":
            self.most_targets = PUBLISHED_SLOTS

    @abstractmethod
    def decide(self, observation: Observation) -> Decision:
        """Return where each participant would look, and whether they would click there."""

    @cached_property
    def crowding(self) -> Crowding:
        return load_crowding(self.options, self.device, self.optics)

    @cached_property
    def _cues(self) -> CueMaps:
        return CueMaps(self.options, self.device, self.gallery)

    @cached_property
    def _items(self) -> ItemSight:
        return ItemSight(self.gallery, self.options, self.device)

    def refusal(self, task: str, settings: TrialSettings) -> str | None:
        if task == "search" and self.takes_codes:
            return "it does not play search"
        if task == "search" and search_of(settings).array is not None and self.options.vision == "image":
            return "it searches arrays item by item; use vision=table"
        if task != "foraging":
            return super().refusal(task, settings)
        cells = foraging_of(settings).rows * foraging_of(settings).columns
        if self.options.vision == "image" and cells > MAX_IMAGE_CELLS:
            return (
                f"vision=image takes arrays of at most {MAX_IMAGE_CELLS} cells, not {cells}; use vision=table"
            )
        if settings.look.background != self.protocol.look.background:
            return "it sees all arrays on the protocol's `look.background`"
        return targets_refusal(foraging_of(settings), self.most_targets)

    def prepare(self) -> None:
        _ = self.crowding if self.options.vision == "table" else self.retina.full_image
        if self.retina.keys:
            _ = self.retina.features
        searches = [(scene, cue) for scene, cues in self.cues_of_scenes.items() for cue in cues]
        if searches:
            sharp = self._cues.sharp
            with one_thread():
                on_all_cores("Looking at the scenes", lambda search: sharp(*search), searches)

    def forage(self, views: Sequence[ArrayView]) -> list[Move]:
        by_shape: dict[tuple[object, ...], list[ArrayView]] = {}
        for view in views:
            grid, timing = view.grid, foraging_of(view.settings).timing
            shape = (grid.rows, grid.columns, grid.cell_px, slots_for(len(view.targets)), timing)
            by_shape.setdefault(shape, []).append(view)
        moves: dict[int, Move] = {}
        for alike in by_shape.values():
            moves |= zip(map(id, alike), self._forage(alike), strict=True)
        return [moves[id(view)] for view in views]

    def _choose(
        self, views: Sequence[View], observation: Observation, columns: int
    ) -> tuple[NDArray[np.int64], NDArray[np.bool_], list[Any]]:
        """Return the cells and clicks of the views, and the decision map of each view that wants it."""
        decision = self.decide(observation)
        cell, click = decision.sample(batch_of([view.rng.random(2, np.float32) for view in views]))
        maps: list[NDArray[np.float64] | None] = [
            np.exp(decision.fixation[row], dtype=float).reshape(-1, columns) if view.wants_map else None
            for row, view in enumerate(views)
        ]
        return cell, click, maps

    def _forage(self, views: Sequence[ArrayView]) -> list[Move]:
        cells, clicks, maps = self._choose(views, self.observation(views), views[0].grid.columns)
        return [
            foraging_step(view.settings, view.grid.box(cell).centre, click=click)._replace(
                decision_map=wanted
            )
            for view, cell, click, wanted in zip(views, cells.tolist(), clicks.tolist(), maps, strict=True)
        ]

    def observation(self, views: Sequence[ArrayView]) -> Observation:
        """Return what the views see now, and note that they have seen it."""
        rows, columns = views[0].grid.rows, views[0].grid.columns
        memories = [self._memory(view) for view in views]
        left = batch_of([memory.cell for memory in memories], np.int64)
        same = batch_of([m.layout == view.grid.layout for m, view in zip(memories, views, strict=True)])
        trace = leave(batch_of([memory.trace for memory in memories]), left, self.ior_decay) * same[:, None]
        for view, memory, own in zip(views, memories, trace, strict=True):
            memory.trace, memory.layout = own, view.grid.layout
            memory.cell = _nearest_cell(view.grid, view.fixations[-1])
        cell = batch_of([memory.cell for memory in memories], np.int64)
        eccentricity = batch_of([distances_from(memory.cell, rows, columns) for memory in memories])
        if self.options.vision == "image":
            seen = zip(views, memories, strict=True)
            maps = batch_of([self.retina.maps(v.grid, m.templates, m.cell, self.optics) for v, m in seen])
        else:
            terms = batch_of([memory.terms for memory in memories]).swapaxes(0, 1)
            weights = batch_of([self._weights_from(m.cell, rows, columns) for m in memories]).swapaxes(0, 1)
            maps = crowded(weights, terms, noise_of(views, *terms.shape[2:]))
        values = batch_of([memory.values for memory in memories])
        observation = Observation.plain(maps, values, inhibition(trace, cell), eccentricity)
        if self.hurries:
            left = batch_of([(foraging_of(v.settings).longest_s - v.time_s, v.clicks_left) for v in views])
            observation = observation._replace(hurry=hurry(foraging_of(views[0].settings).timing, *left.T))
        if self.takes_codes:
            index = self.retina.index
            shown: list[Any] = [
                [*m.targets, *map(index.get, v.grid.cells)] for v, m in zip(views, memories, strict=True)
            ]
            observation = observation._replace(codes=batch_of([self.retina.codes[each] for each in shown]))
        return observation

    def _memory(self, view: ArrayView) -> Memory:
        grid = view.grid
        if view.memory is None:
            n_unused = max(self.least_slots, slots_for(len(view.targets))) - len(view.targets)
            targets = [self._remembered[key] for key in (*view.targets, *view.targets[:1] * n_unused)]
            view.memory = Memory(
                *self._templates(tuple(targets), frozenset(grid.cells)),
                targets,
                [*view.values, *[0] * n_unused],
                np.zeros(len(grid.cells), np.float32),
            )
        memory: Memory = view.memory
        if memory.grid is not grid:
            memory.grid = grid
            pictures = np.fromiter(map(memory.column_of.__getitem__, grid.cells), np.int64)
            memory.terms = neighbourhoods(memory.similarity[:, pictures], grid.columns)
        return memory

    def _make_templates(
        self, targets: tuple[int, ...], cells: frozenset[str | None]
    ) -> tuple[Floats, dict[str | None, int], Floats]:
        keys = sorted(cells | {None}, key=self.retina.index.__getitem__)
        shown = [self.retina.index[key] for key in keys]
        templates = self.retina.templates(targets, shown)
        column_of = {key: column for column, key in enumerate(keys)}
        return templates, column_of, self.retina.similarity(templates, shown)

    def search_prior(self, eccentricity: Floats) -> Floats:
        return np.zeros_like(eccentricity)

    def search(self, views: Sequence[SceneView]) -> list[Step]:
        of_arrays = {id(view): self._inspect(view).step(view) for view in views if view.targets}
        steps: dict[int, Step] = {key: step for key, step in of_arrays.items() if step is not None}
        looking = [view for view in views if id(view) not in steps]
        if looking:
            steps |= zip(map(id, looking), self._saccades(looking), strict=True)
        return [steps[id(view)] for view in views]

    def judge(self, views: Sequence[SceneView]) -> list[Judgement]:
        return [self._inspect(view).judgement(view) for view in views]

    def _inspect(self, view: SceneView) -> Inspection:
        inspection = view.memory = self._items.inspect(view, view.memory)
        return inspection

    def _cue_map(self, view: SceneView) -> CueMap:
        if not view.targets:
            return self._cues.sharp(view.scene, view.cue)
        return map_of_items(view.size_px, view.memory.centres_px, view.memory.untried_likeness)

    def _visited(self, view: SceneView, cue: CueMap) -> NDArray[np.bool_]:
        """In an array, the eyes go only to items that they have not been on."""
        if view.targets and cue.similarity.any():
            return np.asarray(cue.similarity == 0)
        return cue.visited(view.size_px, view.fixations)

    def _saccades(self, views: Sequence[SceneView]) -> list[Move]:
        """The cue is the only target, and a cell that has been looked at counts as collected."""
        cues = [self._cue_map(view) for view in views]
        gone = batch_of([self._visited(view, cue) for view, cue in zip(views, cues, strict=True)])
        fixated = [lattice_cell(view.size_px, view.fixations[-1]) for view in views]
        eccentricity = batch_of([distances_from(cell, SIDE, SIDE) for cell in fixated])
        noise = noise_of(views, SIDE**2)
        seen = batch_of([self._scene_map(v, v.fixations[-1], noise[row]) for row, v in enumerate(views)])
        values = batch_of([[_CUE_VALUE] + [0] * (PUBLISHED_SLOTS - 1)] * len(views))
        observation = Observation.plain(
            seen[:, None].repeat(PUBLISHED_SLOTS, 1), values, 1 - gone, eccentricity
        )
        observation = observation._replace(prior=self.search_prior(eccentricity) - CERTAIN * gone)
        cells, _, maps = self._choose(views, observation, SIDE)
        return [
            Move(*cue.place_px(chosen), decision_map=wanted)
            for cue, chosen, wanted in zip(cues, cells.tolist(), maps, strict=True)
        ]

    def _scene_map(self, view: SceneView, at_px: Point, noise: Floats) -> Floats:
        if self.options.vision == "image":
            return self._cues.foveated(view.scene, view.cue, at_px, self.optics)
        own = self._cue_map(view).similarity[None, None]
        eccentricity = distances_from(lattice_cell(view.size_px, at_px), SIDE, SIDE)
        seen = self.crowding.maps(neighbourhoods(own, SIDE), eccentricity[None], noise)
        return np.asarray(seen[0, 0])

    def report(self, views: Sequence[SceneView]) -> list[Report]:
        """Click on the best match seen from any fixation, and circle as far as its rivals lie on average."""
        reports, quiet = [], np.zeros(SIDE**2, np.float32)
        for view in views:
            found_px = self._inspect(view).found_px if view.targets else None
            if found_px is not None:
                reports.append(Report(*found_px, min(view.size_px) / SIDE / 2))
                continue
            evidence = np.max([self._scene_map(view, at_px, quiet) for at_px in view.fixations], 0)
            belief = np.exp(log_softmax(evidence.astype(float) / _REPORT_TEMPERATURE))
            cue = self._cue_map(view)
            best_px = cue.place_px(int(belief.argmax()))
            radius_px = float((belief * np.hypot(*(cue.places_px - best_px).T)).sum())
            reports.append(Report(*best_px, max(radius_px, min(view.size_px) / SIDE / 2)))
        return reports


def batch_of(rows: Sequence[Any], dtype: type[np.generic] = np.float32) -> NDArray[Any]:
    return np.array(rows, dtype)


def noise_of(views: Sequence[View], *shape: int) -> Floats:
    return batch_of([view.rng.standard_normal(shape, np.float32) for view in views])


@lru_cache(maxsize=1024)
def distances_from(cell: int, rows: int, columns: int) -> Floats:
    return np.asarray(eccentricities(np.array([cell]), rows, columns)[0])


def _nearest_cell(grid: Grid, at_px: Point) -> int:
    column = min(grid.columns - 1, max(0, int(at_px[0] // grid.cell_px)))
    return min(grid.rows - 1, max(0, int(at_px[1] // grid.cell_px))) * grid.columns + column
