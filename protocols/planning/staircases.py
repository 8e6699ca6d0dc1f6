"""The value that a staircase gives a trial. It follows from the steps so far, which the journal holds.

A step is a value as it was shown, with its answer. A display shows whole frames, and some settings take only
whole numbers, so each value is put on that `Scale` before it is shown.
"""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from gazeforage.protocols.planning.columns import Row
from gazeforage.protocols.planning.design import Cell, Layer, with_layer
from gazeforage.protocols.planning.quest_plus import QuestPlusTrack
from gazeforage.protocols.play.outcomes import StaircaseStep, TrialStarted
from gazeforage.protocols.schema.overlays import Overlay
from gazeforage.protocols.schema.paths import overlay_at, path_to, place_at, types_at
from gazeforage.protocols.schema.protocol import Block, Protocol
from gazeforage.protocols.schema.staircases import Staircase
from gazeforage.stimuli.geometry import extent_deg, extent_px

REVERSALS_AVERAGED = 6
_DECIMALS = 6
_SLACK = 0.05
"""Of a frame or a pixel, so that a `min` of 0.017 s allows one frame at 60 Hz."""


class Scale:
    """The values of a staircase that can be shown. Its units are frames, pixels, or the setting's own."""

    def __init__(self, staircase: Staircase) -> None:
        self._staircase = staircase
        self._is_whole = staircase.refresh_hz is not None or float not in types_at(staircase.sets)
        low, high = map(self._in_units, staircase.span)
        if self._is_whole:
            is_listed = bool(staircase.values)
            low = round(low) if is_listed else math.ceil(low - _SLACK)
            high = round(high) if is_listed else math.floor(high + _SLACK)
        self._low = max(low, 1) if staircase.refresh_hz else low
        self._high = high

    @property
    def has_room(self) -> bool:
        return self._low < self._high

    def _in_units(self, value: float) -> float:
        if self._staircase.distance_px is not None:
            return extent_px(value, distance_px=self._staircase.distance_px)
        return value * (self._staircase.refresh_hz or 1)

    def _as_value(self, units: float) -> float:
        units = min(max(units, self._low), self._high)
        if self._staircase.distance_px is not None:
            return round(extent_deg(units, distance_px=self._staircase.distance_px), _DECIMALS)
        return float(round(units / (self._staircase.refresh_hz or 1), _DECIMALS))

    def nearest(self, value: float) -> float:
        low, high = self._staircase.span
        units = self._in_units(min(max(value, low), high))
        return self._as_value(math.floor(round(units, 3) + 0.5) if self._is_whole else units)

    def moved(self, value: float, step: float) -> float:
        """Return the value after a step. It goes at least one unit, and equally far up and down."""
        if not self._is_whole:
            return self.nearest(value + step)
        units = self._in_units(value)
        size = abs(self._in_units(value + step) - units)
        return self._as_value(round(units) + math.copysign(max(1, math.floor(round(size, 3) + 0.5)), step))

    def overlay(self, value: float) -> Overlay:
        """Return the overlay, in pixels, that shows a value."""
        staircase = self._staircase
        if staircase.refresh_hz is None and self._is_whole:
            value = round(self._in_units(value))
        elif staircase.distance_px is not None:
            value = round(self._in_units(value), 2)
        return overlay_at(path_to(place_at(staircase.sets)), value)


class Standing(NamedTuple):
    """Where a staircase is after some steps."""

    next_value: float
    estimate: float


def up_down(staircase: Staircase, steps: Sequence[StaircaseStep]) -> Standing:
    """The transformed up-down rule of Levitt (1971). A reversal is the value at which it turned round."""
    assert staircase.start is not None
    scale = Scale(staircase)
    towards_harder = -1 if staircase.harder == "lower" else 1
    reversals: list[float] = []
    heading = turn = in_a_row = 0
    was_right = None
    for step in steps:
        in_a_row = in_a_row + 1 if step.was_right == was_right else 1
        was_right = step.was_right
        turn = 0
        if in_a_row >= (staircase.down if was_right else staircase.up):
            turn = towards_harder if was_right else -towards_harder
            if turn == -heading:
                reversals.append(step.value)
            heading = turn
            in_a_row = 0
    last = steps[-1].value if steps else staircase.start
    size = staircase.step[min(len(reversals), len(staircase.step) - 1)]
    next_value = scale.moved(last, turn * size) if turn else scale.nearest(last)
    return Standing(next_value, scale.nearest(fmean(reversals[-REVERSALS_AVERAGED:] or [last])))


def value_after(staircase: Staircase, steps: Sequence[StaircaseStep], *, is_held: bool) -> float:
    """Return the next value of one track, or its estimate, as it can be shown."""
    if staircase.method == "up-down":
        standing = up_down(staircase, steps)
        return standing.estimate if is_held else standing.next_value
    scale = Scale(staircase)
    track = QuestPlusTrack(
        staircase, tuple(sorted({scale.nearest(value) for value in staircase.values})), steps
    )
    return scale.nearest(track.estimate()) if is_held else track.next_value()


def _track_of(name: str, staircase: Staircase, levels: Mapping[str, str]) -> str:
    return "|".join([name, *(levels.get(factor, "") for factor in staircase.for_each)])


def at_value(protocol: Protocol, cell: Cell, name: str, value: float) -> Cell:
    """Return a cell with a staircase's setting at a value."""
    overlay = Scale(protocol.staircases[name]).overlay(value)
    return with_layer(protocol, cell, Layer(("staircases", name), overlay))


def with_staircases(
    protocol: Protocol, cell: Cell, steps: Sequence[StaircaseStep]
) -> tuple[Cell, dict[str, float]]:
    """Return a trial's cell as its block's staircases set it, and their values."""
    entry = protocol.blocks[cell.source]
    values = {}
    for name in (*entry.adapt, *entry.hold):
        staircase = protocol.staircases[name]
        track = _track_of(name, staircase, cell.levels)
        own = [step for step in steps if step.track == track]
        values[name] = value_after(staircase, own, is_held=name in entry.hold)
        cell = at_value(protocol, cell, name, values[name])
    return cell, values


def steps_made(
    protocol: Protocol, entry: Block, started: TrialStarted, row: Row
) -> tuple[StaircaseStep, ...]:
    """Return what a complete trial, with this row of `trials`, adds to the staircases of its block."""
    steps = []
    for name in entry.adapt:
        staircase = protocol.staircases[name]
        if row.get(staircase.by) is not None:
            track = _track_of(name, staircase, started.levels)
            steps.append(StaircaseStep(track, started.staircases[name], bool(row[staircase.by])))
    return tuple(steps)
