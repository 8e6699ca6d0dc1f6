"""Where the eyes went: each fixation's interest area, the first saccade, and the table `areas`."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from gazeforage.protocols.planning.columns import Row
from gazeforage.protocols.play.areas import AreaArrays, AreaShown
from gazeforage.protocols.play.outcomes import Fixated
from gazeforage.protocols.play.trial import SaccadeMade
from gazeforage.stimuli.geometry import extent_px

REACH_DEG = 1.0
"""How far outside its box a fixation still belongs to an area: saccades fall short, and trackers err."""
LEAST_SACCADE_DEG = 1.0
"""A smaller movement leaves the eyes at the start dot, so it is not the first saccade."""
_FIXATIONS_AT_ONCE = 32


class Look(NamedTuple):
    """A box near a fixation. Of several, the least wins: the nearest, the smallest, the most central."""

    distance_px: float
    box_px2: float
    off_centre_px: float
    area: AreaShown


class Looking:
    """One trial's fixations, given to its areas. `distance_px` is the viewing distance."""

    def __init__(self, areas: Iterable[AreaShown], fixations: Sequence[Fixated], distance_px: float) -> None:
        self._areas = AreaArrays.of(areas)
        self._fixations = fixations
        self._reach_px = extent_px(REACH_DEG, distance_px=distance_px)
        self._least_saccade_px = extent_px(LEAST_SACCADE_DEG, distance_px=distance_px)
        self._looks: list[Look | None] = []
        for first in range(0, len(fixations), _FIXATIONS_AT_ONCE):
            self._looks += self._looks_of(fixations[first : first + _FIXATIONS_AT_ONCE])

    def _looks_of(self, fixations: Sequence[Fixated]) -> list[Look | None]:
        """Give each fixation to the nearest box that could be seen as it began."""
        areas = self._areas
        begun = np.array([(each.x_px, each.y_px, each.onset_s, self._reach_of(each)) for each in fixations])
        onsets_s = begun[:, 2:3]
        from_s, to_s = areas.times_s.T
        # From here on, there is an entry for each pair of a fixation and a box that was on the display.
        places, rows = np.nonzero((from_s <= onsets_s) & (onsets_s < to_s))
        x_px, y_px, onset_s, reach_px = begun[places].T
        left, top = areas.corners_px(rows, onset_s).T
        _, _, width, height = areas.boxes[rows].T
        across_px = abs(x_px - left - width / 2)
        down_px = abs(y_px - top - height / 2)
        outside_px2 = np.maximum(across_px - width / 2, 0) ** 2 + np.maximum(down_px - height / 2, 0) ** 2
        is_near = outside_px2 <= reach_px**2
        of_pairs = (places, areas.which[rows], outside_px2, width * height, across_px, down_px)
        looks: list[Look | None] = [None] * len(fixations)
        for place, which, px2, box_px2, *off_px in zip(
            *(each[is_near].tolist() for each in of_pairs), strict=True
        ):
            look = Look(math.sqrt(px2), box_px2, math.hypot(*off_px), areas.named[which])
            looks[place] = min(looks[place] or look, look, key=lambda each: each[:3])
        return looks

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
        numbers = np.array([area.number for area in self._areas.named])[self._areas.which]
        in_time = np.argsort(self._areas.times_s[:, 0], kind="stable")
        for first in in_time[np.unique(numbers[in_time], return_index=True)[1]]:
            area = self._areas.row(first)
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
