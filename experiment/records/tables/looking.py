"""Where the eyes went: each fixation's interest area, the first saccade, and the table `areas`."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gazeforage.protocols.planning.columns import Row
from gazeforage.protocols.play.areas import AreaShown
from gazeforage.protocols.play.outcomes import Fixated
from gazeforage.protocols.play.trial import SaccadeMade
from gazeforage.stimuli.geometry import extent_px
from gazeforage.stimuli.items.arrays import drifted

REACH_DEG = 1.0
"""How far outside its box a fixation still belongs to an area: saccades fall short, and trackers err."""
LEAST_SACCADE_DEG = 1.0
"""A smaller movement leaves the eyes at the start dot, so it is not the first saccade."""
_FIXATIONS_AT_ONCE = 32


class Look(NamedTuple):
    """The area that a fixation belongs to, and how far outside its box the fixation lay."""

    area: AreaShown
    distance_px: float


class Looking:
    """One trial's fixations, given to its areas. `distance_px` is the viewing distance."""

    def __init__(self, areas: Sequence[AreaShown], fixations: Sequence[Fixated], distance_px: float) -> None:
        self._areas = areas
        self._fixations = fixations
        self._reach_px = extent_px(REACH_DEG, distance_px=distance_px)
        self._least_saccade_px = extent_px(LEAST_SACCADE_DEG, distance_px=distance_px)
        self._looks: list[Look | None] = [None] * len(fixations)
        if areas and fixations:
            self._boxes = _Boxes(areas)
            for first in range(0, len(fixations), _FIXATIONS_AT_ONCE):
                some = slice(first, first + _FIXATIONS_AT_ONCE)
                self._looks[some] = self._looks_of(fixations[some])

    def _looks_of(self, fixations: Sequence[Fixated]) -> list[Look | None]:
        """Give each fixation to the nearest box that could be seen as it began.

        Among boxes that hold it, the smallest wins, and then the one with the nearest centre.
        """
        times_s = np.array([[each.onset_s] for each in fixations])
        gaze_px = np.array([[(each.x_px, each.y_px)] for each in fixations])
        boxes = self._boxes
        (shown,) = np.nonzero((boxes.from_s <= times_s.max()) & (boxes.to_s > times_s.min()))
        if not len(shown):
            return [None] * len(fixations)
        half_px = boxes.sizes_px[shown] / 2
        off_centre_px = np.abs(gaze_px - boxes.corners_px(shown, times_s) - half_px)
        outside_px = _lengths(np.maximum(off_centre_px - half_px, 0))
        outside_px[(times_s < boxes.from_s[shown]) | (times_s >= boxes.to_s[shown])] = np.inf
        distances_px = outside_px.min(axis=1, keepdims=True)
        sizes = np.where(outside_px == distances_px, half_px[:, 0] * half_px[:, 1], np.inf)
        is_smallest = sizes == sizes.min(axis=1, keepdims=True)
        nearest = shown[np.where(is_smallest, _lengths(off_centre_px), np.inf).argmin(axis=1)]
        return [
            Look(self._areas[index], distance_px) if distance_px <= self._reach_of(fixation) else None
            for fixation, index, (distance_px,) in zip(
                fixations, nearest.tolist(), distances_px.tolist(), strict=True
            )
        ]

    def _reach_of(self, fixation: Fixated) -> float:
        """Eyes that were at rest before the stimulus came were aimed at nothing in it."""
        return self._reach_px if fixation.onset_s > 0 else 0.0

    def fixation_cells(self) -> list[Row]:
        return [{} if look is None else _cells_of(look) for look in self._looks]

    def first_saccade_cells(self, saccades: Sequence[SaccadeMade]) -> Row:
        """Return the cells of `trials`. They are empty if the eyes left too early, or under a blink."""
        for saccade in saccades:
            if saccade.amplitude_px is not None and saccade.amplitude_px < self._least_saccade_px:
                continue
            if saccade.blink or saccade.onset_s < 0:
                break
            return {
                "first_saccade_to": self._kind_after(saccade, saccades),
                "first_saccade_latency_s": saccade.onset_s,
            }
        return {}

    def _kind_after(self, saccade: SaccadeMade, saccades: Sequence[SaccadeMade]) -> str | None:
        """Return the kind of the fixation that followed. There is none if the eye was lost as it landed."""
        next_s = next((each.onset_s for each in saccades if each.onset_s > saccade.onset_s), math.inf)
        for fixation, look in zip(self._fixations, self._looks, strict=True):
            if saccade.onset_s < fixation.onset_s <= next_s:
                return None if look is None else look.area.kind
        return None

    def area_rows(self, *, has_gaze: bool) -> list[Row]:
        """Return a row for each area, which describes it as it first appeared."""
        rows: dict[int, Row] = {}
        never_seen = {"dwell_s": 0.0, "fixations": 0, "visits": 0} if has_gaze else {}
        for area in sorted(self._areas, key=lambda each: (each.number, each.from_s)):
            if area.number not in rows:
                rows[area.number] = _described(area) | never_seen
        before = None
        for fixation, look in zip(self._fixations, self._looks, strict=True):
            number = None if look is None else look.area.number
            if number is not None and has_gaze:
                row = rows[number]
                row.setdefault("first_fixation_s", fixation.onset_s)
                row["dwell_s"] = round(row["dwell_s"] + fixation.duration_s, 6)
                row["fixations"] += 1
                if number != before:
                    row["visits"] += 1
            before = number
        return list(rows.values())


class _Boxes:
    """Areas as arrays, with a row for each."""

    def __init__(self, areas: Sequence[AreaShown]) -> None:
        _, _, boxes, from_s, to_s, _, drifts, _ = zip(*areas, strict=True)
        self.from_s = np.array(from_s)
        self.to_s = np.array(to_s)
        matrix = np.array(list(zip(*boxes, strict=True)), dtype=float).T
        self._corners_px = matrix[:, :2]
        self.sizes_px = matrix[:, 2:]
        self._drifts = None
        if any(drifts):
            still = (0, 0, 0, 0, 0)
            self._drifts = np.array(
                [(*each.velocity_px_s, *each.room_px, each.since_s) if each else still for each in drifts]
            )

    def corners_px(self, some: NDArray[np.intp], times_s: NDArray[Any]) -> NDArray[Any]:
        """Return where `some` are at a column of times: times × boxes × (x, y), or boxes × (x, y)."""
        corners_px = self._corners_px[some]
        if self._drifts is None:
            return corners_px
        velocities_px_s, rooms_px, since_s = np.split(self._drifts[some], [2, 4], axis=1)
        travelled_px = velocities_px_s * np.maximum(0, times_s[..., None] - since_s)
        moved_px = drifted(corners_px, travelled_px, 1.0, rooms_px)  # type: ignore[arg-type]
        return np.where(velocities_px_s.any(axis=1, keepdims=True), moved_px, corners_px)


def _lengths(vectors: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(np.hypot(vectors[..., 0], vectors[..., 1]))


def _cells_of(look: Look) -> Row:
    return {"area": look.area.number, "kind": look.area.kind, "area_distance_px": round(look.distance_px, 2)}


def _described(area: AreaShown) -> Row:
    x_px, y_px = area.box.centre
    return {
        "area": area.number,
        "kind": area.kind,
        "label": area.label or area.kind,
        "onset_s": area.from_s,
        "x_px": x_px,
        "y_px": y_px,
        "width_px": area.box.width,
        "height_px": area.box.height,
    }
