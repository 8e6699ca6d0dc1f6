"""Where the things of a recorded foraging trial were at any moment. Times count from the array's onset."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gazeforage.protocols.planning.task import MovingArea
from gazeforage.protocols.play.trial import TrialLog
from gazeforage.protocols.tasks.foraging.records import Clicked, ForagingStarted, LayoutShown
from gazeforage.protocols.tasks.foraging.settings import foraging_of
from gazeforage.stimuli.geometry import Box
from gazeforage.stimuli.items.arrays import Grid, drifted
from gazeforage.stimuli.screen import Area


def went_to_nearest(from_px: NDArray[Any], to_px: NDArray[Any], targets_px: NDArray[Any]) -> bool:
    """Return whether none of some targets, targets × (x, y), lay nearer than the one that was taken."""
    return bool(((to_px - from_px) ** 2).sum() <= ((targets_px - from_px) ** 2).sum(axis=1).min())


class History:
    """A thing is a position in the trial's `items`."""

    def __init__(self, log: TrialLog) -> None:
        settings = foraging_of(log.settings)
        self.side_px = settings.side_px
        self.layouts = {layout.layout: layout for layout in log.all(LayoutShown)}
        self.clicks = log.all(Clicked)
        self._room_px = (settings.size_px[0] - self.side_px, settings.size_px[1] - self.side_px)
        self._grid = Grid(settings.rows, settings.columns, settings.cell_px, ())
        self._corners_px = {number: self._at_the_start(layout) for number, layout in self.layouts.items()}
        self._is_target = np.array(log.started.items) < len(log.started.targets)
        self.things = [self._thing(click) for click in self.clicks]
        """What each click took."""
        self.collected_s = np.full(len(log.started.items), np.inf)
        for click, thing in zip(self.clicks, self.things, strict=True):
            if thing is not None:
                self.collected_s[thing] = click.time_s

    def _at_the_start(self, layout: LayoutShown) -> NDArray[np.intp]:
        if layout.corners_px:
            return np.array(layout.corners_px)
        rows, columns = np.divmod(np.array(layout.cells), self._grid.columns)
        return np.asarray(np.stack([columns, rows], axis=-1) * self._grid.cell_px)

    def _thing(self, click: Clicked) -> int | None:
        if click.item is None or click.thing is not None:
            return click.thing
        return self.layouts[click.layout].cells.index(self._grid.cell_at(click.x_px, click.y_px))

    def corners_px(self, layout: int, time_s: float) -> NDArray[np.intp]:
        """Return the top left of every thing: things × (x, y). That of one that is gone means nothing."""
        shown = self.layouts[layout]
        if not shown.velocities_px_s:
            return self._corners_px[layout]
        since_s = max(0.0, time_s - shown.onset_s)
        return drifted(self._corners_px[layout], shown.velocities_px_s, since_s, self._room_px)

    def nearest(self, layout: int, time_s: float, x_px: float, y_px: float) -> tuple[int, float] | None:
        """Return the thing whose centre was nearest to a point, and how far that was."""
        offsets_px = self.corners_px(layout, time_s) + self.side_px / 2 - (x_px, y_px)
        distances_px = np.hypot(offsets_px[:, 0], offsets_px[:, 1])
        distances_px[(self.collected_s < time_s) | (self.collected_s <= self.layouts[layout].onset_s)] = (
            np.inf
        )
        thing = int(distances_px.argmin())
        return (thing, round(float(distances_px[thing]), 2)) if distances_px[thing] < np.inf else None

    def went_to_nearest_target(self) -> list[bool | None]:
        """Return, for each click on a target but the first, whether none was nearer to the last one taken."""
        is_left = self._is_target.copy()
        last_px = None
        verdicts: list[bool | None] = []
        for click, thing in zip(self.clicks, self.things, strict=True):
            verdicts.append(None)
            if thing is None or not is_left[thing]:
                continue
            corners_px = self.corners_px(
                click.layout, click.time_s if click.frame_s is None else click.frame_s
            )
            if last_px is not None:
                verdicts[-1] = went_to_nearest(last_px, corners_px[thing], corners_px[is_left])
            is_left[thing] = False
            last_px = corners_px[thing]
        return verdicts


_STEP_OF_AN_ITEM = 0.25
"""A drifting item gets a new area whenever it has gone this share of its side."""
_SHORTEST_STEP_S = 0.2


def item_areas(log: TrialLog) -> Iterator[MovingArea]:
    """Yield an area for each item in each layout. An item keeps its number wherever it goes."""
    started: ForagingStarted = log.started
    history = History(log)
    labels = [f"target{number}_{value}" for number, value in enumerate(started.values, start=1)]
    labels += ["distractor"] * len(started.distractors)
    names = (*started.targets, *started.distractors)
    collected_s = history.collected_s.tolist()
    for layout, from_s, to_s in _stretches(log, history):
        corners_px = history.corners_px(layout, (from_s + to_s) / 2).tolist()
        for thing, item in enumerate(started.items):
            if history.layouts[layout].cells[thing] >= 0 and collected_s[thing] >= from_s:
                left, top = corners_px[thing]
                area = Area(f"{labels[item]}_{names[item]}", Box(left, top, history.side_px, history.side_px))
                yield MovingArea(from_s, min(to_s, collected_s[thing]), thing + 1, area)


def _stretches(log: TrialLog, history: History) -> Iterator[tuple[int, float, float]]:
    """Yield each layout with times between which its items are taken to stand still."""
    speed_px_s = foraging_of(log.settings).speed_px_s
    step_s = (
        max(_SHORTEST_STEP_S, _STEP_OF_AN_ITEM * history.side_px / speed_px_s) if speed_px_s else math.inf
    )
    times_s = [layout.onset_s for layout in history.layouts.values()]
    if log.ended is not None:
        times_s.append(log.ended.duration_s or 0)
    for layout, (from_s, end_s) in zip(history.layouts, pairwise(times_s), strict=False):
        while from_s + step_s < end_s:
            yield layout, from_s, from_s + step_s
            from_s += step_s
        yield layout, from_s, end_s
