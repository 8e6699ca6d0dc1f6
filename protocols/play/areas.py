"""A trial's interest areas over time. Its task lists them once, for the tables, Data Viewer and BIDS."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gazeforage.stimuli.catalogue import Catalogue, Scene
from gazeforage.stimuli.geometry import Box, Point, Size
from gazeforage.stimuli.items.arrays import drifted
from gazeforage.stimuli.screen import Area


class Drift(NamedTuple):
    """A box sets off at `since_s`, and its top left bounces between 0 and `room_px`."""

    velocity_px_s: Point
    since_s: float
    room_px: Size


class AreaShown(NamedTuple):
    """An interest area during one stretch of a trial. One that jumps or changes size has several.

    Attributes
    ----------
    number
        From 1. An item keeps it for the whole trial, wherever it goes.
    kind
        What it is, such as `target`. It fills `fixations.kind` and `trials.first_saccade_to`.
    box
        Where it is, in stimulus pixels.
    from_s, to_s
        When it could be seen there, counted from the stimulus's onset. By default, throughout.
    label
        A fuller name, if its kind does not say enough.
    drift
        How it moves on from `box`, if it does.
    is_target
        Whether a replay outlines it, although its kind is not `target`.
    """

    number: int
    kind: str
    box: Box
    from_s: float = 0.0
    to_s: float = math.inf
    label: str = ""
    drift: Drift | None = None
    is_target: bool = False

    def box_at(self, t_s: float) -> Box:
        """Return where it is, so long after the stimulus's onset."""
        if self.drift is None:
            return self.box
        velocity_px_s, since_s, room_px = self.drift
        left, top = drifted(self.box[:2], velocity_px_s, max(0.0, t_s - since_s), room_px).tolist()
        return self.box._replace(left=left, top=top)


@dataclass(frozen=True)
class AreaArrays:
    """`AreaShown`s as arrays with a row for each, for a trial that has thousands. It yields them in turn.

    Attributes
    ----------
    named, which
        Areas that give a number, a kind and a label; and for each row, its index among them.
    boxes, times_s
        Left, top, width and height; from and to.
    drifts
        If any drifts: the velocity's x and y, `since_s`, and the room's width and height.
    """

    named: Sequence[AreaShown]
    which: NDArray[np.intp]
    boxes: NDArray[Any]
    times_s: NDArray[np.float64]
    drifts: NDArray[np.float64] | None = None

    @classmethod
    def of(cls, areas: Iterable[AreaShown]) -> "AreaArrays":
        if isinstance(areas, AreaArrays):
            return areas
        named = list(areas)
        numbers = np.array([(*each.box, each.from_s, each.to_s) for each in named]).reshape(-1, 6)
        drifts = None
        if any(each.drift for each in named):
            each_drift = (each.drift or Drift((0, 0), 0, (0, 0)) for each in named)
            drifts = np.array([(*velocity, since_s, *room) for velocity, since_s, room in each_drift])
        return cls(named, np.arange(len(named)), numbers[:, :4], numbers[:, 4:], drifts)

    def __iter__(self) -> Iterator[AreaShown]:
        return map(self.row, range(len(self.which)))

    def row(self, index: int) -> AreaShown:
        drift = None
        if self.drifts is not None:
            right_px_s, down_px_s, since_s, width, height = self.drifts[index].tolist()
            drift = Drift((right_px_s, down_px_s), since_s, (round(width), round(height)))
        from_s, to_s = self.times_s[index].tolist()
        box = Box(*self.boxes[index].tolist())
        return self.named[int(self.which[index])]._replace(box=box, from_s=from_s, to_s=to_s, drift=drift)

    def corners_px(self, rows: NDArray[np.intp], times_s: NDArray[np.float64]) -> NDArray[Any]:
        """Return the top left of some rows' boxes, each at a time of its own: rows × (x, y)."""
        corners_px = self.boxes[rows, :2]
        if self.drifts is None:
            return corners_px
        velocities_px_s, since_s, rooms_px = np.split(self.drifts[rows], [2, 3], axis=1)
        travelled_px = velocities_px_s * np.maximum(0, times_s[:, None] - since_s)
        moved_px = drifted(corners_px, travelled_px, 1.0, rooms_px)
        return np.where(velocities_px_s.any(axis=1, keepdims=True), moved_px, corners_px)


def areas_of_scene(scene: Scene, catalogue: Catalogue, *, has_target: bool) -> Iterator[AreaShown]:
    """Yield a scene's target as area 1, and then the other boxes that are marked in its picture."""
    if has_target and scene.target is not None:
        yield AreaShown(1, "target", scene.target)
    for number, (box, label) in enumerate(catalogue.boxes_beside(scene).items(), start=2):
        yield AreaShown(number, label, box)


def areas_of_screens(screens: Sequence[tuple[float, Sequence[Area]]]) -> Iterator[AreaShown]:
    """Yield the areas that some screens list. Each screen comes with its time from the stimulus's onset.

    An area keeps its number from screen to screen by its label, and by its order among those that share one.
    """
    numbers: dict[tuple[str, int], int] = {}
    for (from_s, areas), (to_s, _) in pairwise([*screens, (math.inf, ())]):
        so_far: dict[str, int] = {}
        for area in areas:
            so_far[area.label] = so_far.get(area.label, 0) + 1
            number = numbers.setdefault((area.label, so_far[area.label]), len(numbers) + 1)
            yield AreaShown(number, area.label, area.box, from_s, to_s)
