"""A foraging trial's interest areas, for Data Viewer."""

import math
from collections.abc import Iterator
from itertools import pairwise

from gazeforage.protocols.foraging.history import History
from gazeforage.protocols.foraging.records import ForagingStarted
from gazeforage.protocols.task import MovingArea
from gazeforage.protocols.trial import TrialLog
from gazeforage.stimuli.geometry import Box
from gazeforage.stimuli.screen import Area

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
    speed_px_s = log.settings.foraging.speed_px_s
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
