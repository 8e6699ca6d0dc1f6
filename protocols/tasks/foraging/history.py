"""Where the things of a recorded foraging trial were at any moment. Times count from the array's onset."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gazeforage.protocols.play.areas import AreaArrays, AreaShown
from gazeforage.protocols.play.outcomes import Fixated
from gazeforage.protocols.play.trial import TrialLog
from gazeforage.protocols.tasks.foraging.arrays import kinds_of_things
from gazeforage.protocols.tasks.foraging.records import Clicked, ForagingStarted, LayoutShown
from gazeforage.protocols.tasks.foraging.settings import foraging_of
from gazeforage.protocols.tasks.items.changes import Changed, ItemStates
from gazeforage.stimuli.geometry import Box
from gazeforage.stimuli.items.arrays import Grid, drifted

_NOWHERE = Box(0, 0, 0, 0)


def went_to_nearest(from_px: NDArray[Any], to_px: NDArray[Any], targets_px: NDArray[Any]) -> bool:
    """Return whether none of some targets, targets × (x, y), lay nearer than the one that was taken."""
    return bool(((to_px - from_px) ** 2).sum() <= ((targets_px - from_px) ** 2).sum(axis=1).min())


class History:
    """A thing is a position in the trial's `items`."""

    def __init__(self, log: TrialLog) -> None:
        settings = foraging_of(log.settings)
        self.side_px: int = log.started.square_px or settings.side_px
        self.layouts = {layout.layout: layout for layout in log.all(LayoutShown)}
        self.clicks = log.all(Clicked)
        self.room_px = (settings.size_px[0] - self.side_px, settings.size_px[1] - self.side_px)
        self._grid = Grid(settings.rows, settings.columns, settings.cell_px, ())
        self._corners_px = {number: self._at_the_start(layout) for number, layout in self.layouts.items()}
        self.velocities_px_s = {
            number: np.array(each.velocities_px_s) for number, each in self.layouts.items()
        }
        self._is_target = np.array(log.started.items) < len(log.started.targets)
        self.things = [self._thing(click) for click in self.clicks]
        """What each click took."""
        self.collected_s = np.full(len(log.started.items), np.inf)
        for click, thing in zip(self.clicks, self.things, strict=True):
            if thing is not None:
                self.collected_s[thing] = click.time_s
        self.changes = log.all(Changed)
        self._states: list[ItemStates] = [log.started.first_states]
        for changed in self.changes:
            self._states.append(self._states[-1].after(changed))

    def states_at(self, time_s: float) -> ItemStates:
        """Return how the things looked, and which were hidden."""
        return self._states[bisect_right(self.changes, time_s, key=lambda changed: changed.time_s)]

    def _is_hidden(self, time_s: float) -> NDArray[np.bool_] | bool:
        states = self.states_at(time_s)
        return ~np.array(states.visible) if states.appearances else False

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
        return drifted(self._corners_px[layout], self.velocities_px_s[layout], since_s, self.room_px)

    def nearest(self, fixations: Sequence[Fixated]) -> list[tuple[int, float] | None]:
        """Return the thing whose centre was nearest as each fixation began, and how far that was."""
        found: list[tuple[int, float] | None] = []
        for layout, own in groupby(fixations, key=lambda fixation: fixation.layout or 0):
            found += self._nearest_in(layout, list(own))
        return found

    def _nearest_in(self, layout: int, fixations: list[Fixated]) -> Iterator[tuple[int, float] | None]:
        """The arrays are fixations × things."""
        shown = self.layouts[layout]
        times_s = np.array([each.onset_s for each in fixations])
        corners_px = self._corners_px[layout]
        if shown.velocities_px_s:
            since_s = np.array([round(max(0.0, each.onset_s - shown.onset_s), 6) for each in fixations])
            moved_px = self.velocities_px_s[layout] * since_s[:, None, None]
            corners_px = drifted(corners_px, moved_px, 1, self.room_px)
        places_px = np.array([(each.x_px, each.y_px) for each in fixations])
        offsets_px = corners_px + self.side_px / 2 - places_px[:, None]
        distances_px = np.hypot(offsets_px[..., 0], offsets_px[..., 1])
        is_gone = (self.collected_s < times_s[:, None]) | (self.collected_s <= shown.onset_s)
        if self._states[0].appearances:
            is_gone |= np.array([self._is_hidden(each.onset_s) for each in fixations])
        distances_px[is_gone] = np.inf
        for thing, distance_px in zip(
            distances_px.argmin(1).tolist(), distances_px.min(1).tolist(), strict=True
        ):
            yield (thing, round(distance_px, 2)) if distance_px < np.inf else None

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
                is_seen = is_left & np.logical_not(self._is_hidden(click.time_s))
                is_seen[thing] = True
                verdicts[-1] = went_to_nearest(last_px, corners_px[thing], corners_px[is_seen])
            is_left[thing] = False
            last_px = corners_px[thing]
        return verdicts


def item_areas(log: TrialLog) -> Iterable[AreaShown]:
    """Return an area for each item in each layout, and new ones whenever a change alters a box."""
    history = History(log)
    stretches = list(_stretches(history))
    if not stretches:
        return ()
    # A fixation that begins just as an item is taken is still on it.
    collected_s = np.nextafter(history.collected_s, np.inf)
    ends_s = [*(stretch.from_s for stretch in stretches[1:]), math.inf]
    which, boxes, times_s, drifts = [], [], [], []
    for (from_s, layout, its_boxes), end_s in zip(stretches, ends_s, strict=True):
        is_seen = (np.array(layout.cells) >= 0) & (from_s < collected_s) & (its_boxes[:, 2] > 0)
        (things,) = np.nonzero(is_seen)
        which.append(things)
        boxes.append(its_boxes[things])
        times_s.append(np.stack([np.full(len(things), from_s), np.minimum(end_s, collected_s[things])], 1))
        if layout.velocities_px_s:
            shared = np.tile((layout.onset_s, *history.room_px), (len(things), 1))
            drifts.append(np.hstack([history.velocities_px_s[layout.layout][things], shared]))
    return AreaArrays(
        named=_named(log),
        which=np.concatenate(which),
        boxes=np.concatenate(boxes),
        times_s=np.concatenate(times_s),
        drifts=np.concatenate(drifts) if drifts else None,
    )


def _named(log: TrialLog) -> list[AreaShown]:
    started: ForagingStarted = log.started
    roles = [f"target{number}_{value}" for number, value in enumerate(started.values, start=1)]
    roles += ["distractor"] * len(started.distractors)
    names = (*started.targets, *started.distractors)
    labels = tuple(f"{role}_{name}" for role, name in zip(roles, names, strict=True))
    kinds = tuple(kinds_of_things(foraging_of(log.settings), started))
    return _numbered(started.items, kinds, labels, len(started.targets))


@lru_cache(maxsize=8)
def _numbered(
    items: tuple[int, ...], kinds: tuple[str, ...], labels: tuple[str, ...], n_targets: int
) -> list[AreaShown]:
    """Return each thing's number, kind and label. The trials of a block mostly share them."""
    return [
        AreaShown(thing + 1, kinds[thing], _NOWHERE, label=labels[item], is_target=item < n_targets)
        for thing, item in enumerate(items)
    ]


class _Stretch(NamedTuple):
    """From `from_s` on, each thing had its row of `boxes`. That of a hidden one has no size."""

    from_s: float
    layout: LayoutShown
    boxes: NDArray[np.intp]


def _stretches(history: History) -> Iterator[_Stretch]:
    layouts = list(history.layouts.values())
    ends_s = [*(layout.onset_s for layout in layouts[1:]), math.inf]
    for layout, end_s in zip(layouts, ends_s, strict=False):
        changes_s = [each.time_s for each in history.changes if layout.onset_s < each.time_s < end_s]
        before = None
        for time_s in dict.fromkeys([layout.onset_s, *changes_s]):
            boxes = _boxes_in(history, layout, history.states_at(time_s))
            if before is None or (boxes != before).any():
                yield _Stretch(time_s, layout, boxes)
            before = boxes


def _boxes_in(history: History, layout: LayoutShown, states: ItemStates) -> NDArray[np.intp]:
    corners_px = history.corners_px(layout.layout, layout.onset_s)
    boxes = np.hstack([corners_px, np.full_like(corners_px, history.side_px)])
    if not states.appearances:
        return boxes
    if not layout.velocities_px_s:  # it is the square that bounces
        centres_px = (corners_px + history.side_px / 2).tolist()
        boxes = np.array([look.box_at(*at) for look, at in zip(states.appearances, centres_px, strict=True)])
    return np.where(np.array(states.visible)[:, None], boxes, 0)
