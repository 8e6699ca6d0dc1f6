"""What VF and its baselines share: similarity maps, inhibition of return, and drawing a step."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field
from torch import Tensor

from gazeforage.agents.base import Agent, ArrayView, Move, Report, SceneView, View
from gazeforage.agents.pace import foraging_step
from gazeforage.agents.vf.limits import MAX_TARGETS, targets_refusal
from gazeforage.agents.vf.observation import CERTAIN, IOR_DECAY, Decision, Observation, inhibition, leave
from gazeforage.agents.vision.backbone import Backbone, BackboneOptions
from gazeforage.agents.vision.cues import SIDE, CueMaps, lattice_cell
from gazeforage.agents.vision.devices import resolve_device
from gazeforage.agents.vision.foveation import Optics, Retina
from gazeforage.agents.vision.similarity_table import SimilarityTable, eccentricities, load_table
from gazeforage.protocols.schema import Protocol
from gazeforage.protocols.trial_settings import TrialSettings
from gazeforage.stimuli.gallery import Gallery, key_of, name_of, remembered_key
from gazeforage.stimuli.geometry import Point
from gazeforage.stimuli.pool import builtin_pool
from gazeforage.stimuli.screen import Grid

MAX_IMAGE_CELLS = 1024
_BATCH = {"cpu": 8, "cuda": 256}
"""Every batch is padded to this size, so that no sum depends on how many views there are."""
_CUE_VALUE = 16
_REPORT_TEMPERATURE = 0.1
AnyView = TypeVar("AnyView", bound=View)


class SimilarityOptions(BackboneOptions):
    vision: Literal["table", "image"] = "table"
    """`image` runs the backbone on the whole display at every step; `table` is fitted to that."""
    beta: float | None = Field(None, ge=0, le=100)
    """Strength of foveation; 0 is none. By default, what the model was made with."""


@dataclass(slots=True)
class Memory:
    """One foraging trial so far."""

    targets: list[int]
    values: list[int]
    trace: Tensor
    cell: int = 0
    layout: int = -1
    grid: Grid | None = None
    pictures: Any = None
    """The cells of `grid`, numbered as in the table."""
    earned: tuple[float, int, float] | None = None
    """For a forager with habits: the recent rate of reward, the score and the time at the last step."""


class SimilarityAgent(Agent, ABC):
    Options = SimilarityOptions
    optics = Optics()
    ior_decay = IOR_DECAY

    def __init__(self, protocol: Protocol, gallery: Gallery, device: str, options: Any) -> None:
        super().__init__(protocol, gallery, device, options)
        self._device = resolve_device(device)
        self.device = self._device.type
        self._batch = _BATCH[self.device]
        if options.beta is not None:
            self.optics = self.optics._replace(beta=options.beta)
        backbone = Backbone(options, self._device)
        self.weights[backbone.name] = backbone.digest
        self._retina = Retina(backbone, gallery, protocol.look.background)
        self._remembered = {remembered_key(key): self._retina.index[key] for key in self._retina.keys}
        self._cues = CueMaps(backbone, gallery)

    @abstractmethod
    def decide(self, observation: Observation) -> Decision:
        """Return where each participant would look, and whether they would click there."""

    @cached_property
    def table(self) -> SimilarityTable:
        """A study with no foraging has no pool, so there the crowding is that of the built-in pictures."""
        retina = self._retina
        if not retina.keys:
            retina = Retina(retina.backbone, Gallery(builtin_pool().sources), self.protocol.look.background)
        return load_table(retina, self.optics)

    def refusal(self, task: str, settings: TrialSettings) -> str | None:
        if task != "foraging":
            return super().refusal(task, settings)
        cells = settings.foraging.rows * settings.foraging.columns
        if self.options.vision == "image" and cells > MAX_IMAGE_CELLS:
            return (
                f"vision=image takes arrays of at most {MAX_IMAGE_CELLS} cells, not {cells}; use vision=table"
            )
        if settings.look.background != self.protocol.look.background:
            return "it sees all arrays on the protocol's `look.background`"
        return targets_refusal(settings.foraging)

    def prepare(self) -> None:
        if self.options.vision == "table":
            _ = self.table
        elif "foraging" in self.protocol.tasks:
            _ = self._retina.templates
        if "search" in self.protocol.tasks:
            for scene in self.gallery.keys("scene"):
                self._cues.sharp(scene, key_of("cue", name_of(scene)))

    def forage(self, views: Sequence[ArrayView]) -> list[Move]:
        by_shape: dict[tuple[int, int, int], list[ArrayView]] = {}
        for view in views:
            by_shape.setdefault((view.grid.rows, view.grid.columns, view.grid.cell_px), []).append(view)
        moves: dict[int, Move] = {}
        for alike in by_shape.values():
            moves |= zip(map(id, alike), self._in_batches(alike, self._forage), strict=True)
        return [moves[id(view)] for view in views]

    def search(self, views: Sequence[SceneView]) -> list[Move]:
        return list(self._in_batches(views, self._search))

    def _in_batches(
        self, views: Sequence[AnyView], play: Callable[[Sequence[AnyView]], list[Move]]
    ) -> Iterator[Move]:
        for start in range(0, len(views), self._batch):
            with torch.inference_mode():
                moves = play(views[start : start + self._batch])
            yield from moves

    def padded(self, rows: Sequence[Any], dtype: type[np.generic] = np.float32) -> Tensor:
        """Return one row for each view as a whole batch, filled up with copies of the first."""
        whole = np.array([*rows, *[rows[0]] * (self._batch - len(rows))], dtype)
        return torch.from_numpy(whole).to(self._device)

    def _stacked(self, rows: Sequence[Tensor]) -> Tensor:
        return torch.stack([*rows, *[rows[0]] * (self._batch - len(rows))])

    def _noise(self, views: Sequence[View], *shape: int) -> Tensor:
        return self.padded([view.rng.standard_normal(shape, np.float32) for view in views])

    def _choose(
        self, views: Sequence[View], observation: Observation, columns: int
    ) -> tuple[Tensor, Tensor, list[Any]]:
        """Return the cells and clicks of a whole batch, and the decision map of each view that wants it."""
        decision = self.decide(observation)
        cell, click = decision.sample(self.padded([view.rng.random(2, np.float32) for view in views]))
        maps: list[NDArray[np.float64] | None] = [
            decision.fixation[row].double().exp().view(-1, columns).cpu().numpy() if view.wants_map else None
            for row, view in enumerate(views)
        ]
        return cell, click, maps

    def _forage(self, views: Sequence[ArrayView]) -> list[Move]:
        cells, clicks, maps = self._choose(views, self.observation(views), views[0].grid.columns)
        return [
            foraging_step(view.settings, view.grid.box(cell).centre, click=click)._replace(
                decision_map=wanted
            )
            for view, cell, click, wanted in zip(views, cells.tolist(), clicks.tolist(), maps, strict=False)
        ]

    def observation(self, views: Sequence[ArrayView]) -> Observation:
        """Return a padded batch of what the views see now, and note that they have seen it."""
        rows, columns = views[0].grid.rows, views[0].grid.columns
        memories = [self._memory(view) for view in views]
        left = self.padded([memory.cell for memory in memories], np.int64)
        same = self.padded([m.layout == view.grid.layout for m, view in zip(memories, views, strict=True)])
        trace = (
            leave(self._stacked([memory.trace for memory in memories]), left, self.ior_decay) * same[:, None]
        )
        for view, memory, own in zip(views, memories, trace, strict=False):
            memory.trace, memory.layout = own, view.grid.layout
            memory.cell = _nearest_cell(view.grid, view.fixations[-1])
        cell = self.padded([memory.cell for memory in memories], np.int64)
        eccentricity = eccentricities(cell, rows, columns)
        if self.options.vision == "image":
            seen = zip(views, memories, strict=True)
            maps = self._stacked([self._retina.maps(v.grid, m.targets, m.cell, self.optics) for v, m in seen])
        else:
            targets = self.padded([memory.targets for memory in memories], np.int64)
            pictures = self.padded([memory.pictures for memory in memories], np.int64)
            similarity, noise = self.table.similarity, self._noise(views, MAX_TARGETS, rows * columns)
            own = similarity[targets[..., None], pictures[:, None]]
            maps = self.table.maps(own, similarity[targets, -1], eccentricity, noise, columns)
        values = self.padded([memory.values for memory in memories])
        return Observation.plain(maps, values, inhibition(trace, cell), eccentricity)

    def _memory(self, view: ArrayView) -> Memory:
        index, grid = self._retina.index, view.grid
        if view.memory is None:
            unused = [0] * (MAX_TARGETS - len(view.targets))
            trace = torch.zeros(len(grid.cells), device=self._device)
            view.memory = Memory(
                [self._remembered[key] for key in view.targets] + unused, [*view.values, *unused], trace
            )
        memory: Memory = view.memory
        if memory.grid is not grid:
            memory.grid, memory.pictures = grid, np.fromiter(map(index.__getitem__, grid.cells), np.int64)
        return memory

    def search_prior(self, eccentricity: Tensor) -> Tensor:
        return torch.zeros_like(eccentricity)

    def _search(self, views: Sequence[SceneView]) -> list[Move]:
        """The cue is the only target, and a cell that has been looked at counts as collected."""
        cues = [self._cues.sharp(view.scene, view.cue) for view in views]
        gone = self.padded([cue.visited(v.size_px, v.fixations) for cue, v in zip(cues, views, strict=True)])
        cell = self.padded([lattice_cell(view.size_px, view.fixations[-1]) for view in views], np.int64)
        eccentricity = eccentricities(cell, SIDE, SIDE)
        noise = self._noise(views, SIDE**2)
        seen = self._stacked([self._scene_map(v, v.fixations[-1], noise[row]) for row, v in enumerate(views)])
        values = self.padded([[_CUE_VALUE] + [0] * (MAX_TARGETS - 1)])
        observation = Observation.plain(
            seen[:, None].expand(-1, MAX_TARGETS, -1), values, 1 - gone, eccentricity
        )
        observation = observation._replace(prior=self.search_prior(eccentricity) - CERTAIN * gone)
        cells, _, maps = self._choose(views, observation, SIDE)
        return [
            Move(*cue.place_px(chosen), decision_map=wanted)
            for cue, chosen, wanted in zip(cues, cells.tolist(), maps, strict=False)
        ]

    def _scene_map(self, view: SceneView, at_px: Point, noise: Tensor) -> Tensor:
        if self.options.vision == "image":
            return self._cues.foveated(view.scene, view.cue, at_px, self.optics)
        own = self._cues.sharp(view.scene, view.cue).similarity[None, None]
        cell = torch.tensor([lattice_cell(view.size_px, at_px)], device=self._device)
        blank = torch.zeros(1, 1, device=self._device)
        return self.table.maps(own, blank, eccentricities(cell, SIDE, SIDE), noise[None, None], SIDE)[0, 0]

    @torch.inference_mode()
    def report(self, views: Sequence[SceneView]) -> list[Report]:
        """Click on the best match seen from any fixation, and circle as far as its rivals lie on average."""
        reports, quiet = [], torch.zeros(SIDE**2, device=self._device)
        for view in views:
            evidence = torch.stack([self._scene_map(view, at_px, quiet) for at_px in view.fixations]).amax(0)
            belief = (evidence.double() / _REPORT_TEMPERATURE).softmax(0).cpu().numpy()
            cue = self._cues.sharp(view.scene, view.cue)
            best_px = cue.place_px(int(belief.argmax()))
            radius_px = float((belief * np.hypot(*(cue.places_px - best_px).T)).sum())
            reports.append(Report(*best_px, max(radius_px, min(view.size_px) / SIDE / 2)))
        return reports


def _nearest_cell(grid: Grid, at_px: Point) -> int:
    column = min(grid.columns - 1, max(0, int(at_px[0] // grid.cell_px)))
    return min(grid.rows - 1, max(0, int(at_px[1] // grid.cell_px))) * grid.columns + column
