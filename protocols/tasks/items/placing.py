"""Where the items of an array may stand, in either task: its settings, its numbered places and its faults."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import structs
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field

from gazeforage.protocols.schema.settings import Pixels, Real, Settings, Whole
from gazeforage.stimuli.geometry import Size
from gazeforage.stimuli.items.appearance import Appearance

MAX_RINGS = 16
MOST_COVERED = 0.4
"""Of the room for items. Squares that are dropped at random jam at 0.56."""
Allowed = tuple[int, ...] | None
"""The numbered places that an item may take, from 1; or None for any."""


def _listed(given: Any) -> Any:
    return given if isinstance(given, list | tuple) else [given]


_ForEachRing = (Field(min_length=1, max_length=MAX_RINGS), BeforeValidator(_listed))
_Radii = Annotated[tuple[Pixels, ...], *_ForEachRing]
_Counts = Annotated[tuple[Annotated[Whole, Field(ge=1, le=256)], ...], *_ForEachRing]


class Placing(Settings):
    """The keys for placing and drift, which foraging and `search.array` share."""

    rows: Whole = Field(16, ge=1, le=64)
    """Rows of a grid."""
    columns: Whole = Field(16, ge=1, le=64)
    """Columns of a grid."""
    cell_px: Pixels = Field(64, ge=8, le=512)
    """Side of a cell, and of the item in it, unless `area_px` or `item_px` says otherwise."""
    area_px: tuple[Pixels, Pixels] | None = None
    """Width and height of the array. By default, that of its cells or its rings."""
    item_px: Pixels | None = Field(None, ge=4, le=512)
    """Side of an item's square. Of several items under a click, the one with the nearest centre is taken."""
    placement: Literal["grid", "scattered", "clumped", "ring"] = "grid"
    """In the cells of a `grid`; `scattered` anywhere; `clumped` by kind; or on a `ring` around the middle.
    None overlap at the start."""
    radius_px: _Radii | None = None
    """Of the ring; or a list, for several. Their places are numbered on from one ring to the next."""
    ring_places: _Counts | None = None
    """Evenly spaced places on each ring, or a list with a number for each. By default, one for each item."""
    places_turn: bool = False
    """A ring's numbers move on by one place for each slot, so that place 3 is not the same for everyone."""
    jitter_px: Whole | None = Field(None, ge=0, le=4096)
    """In a grid or on a ring, the most by which an item is moved off its place, on each axis."""
    speed_px_s: Real | None = Field(None, ge=0, le=5000)
    """Items drift in straight lines at this speed, pass over each other, and bounce off the edges."""

    @property
    def size_px(self) -> Size:
        """Of the array. A ring's leaves room for an item of twice `item_px`."""
        if self.area_px is not None:
            return self.area_px
        if self.placement == "ring" and self.radius_px:
            side_px = 2 * (max(self.radius_px) + (self.jitter_px or 0) + self.side_px)
            return side_px, side_px
        return self.columns * self.cell_px, self.rows * self.cell_px

    @property
    def pitch_px(self) -> tuple[float, float]:
        """Width and height of a cell of the grid."""
        return self.size_px[0] / self.columns, self.size_px[1] / self.rows

    @property
    def side_px(self) -> int:
        """Of an item as it is shown, unless its kind has a size of its own."""
        if self.item_px is not None:
            return self.item_px
        if self.placement != "grid":
            return self.cell_px
        return max(1, min(self.cell_px, *map(int, self.pitch_px)))

    @property
    def has_places(self) -> bool:
        """Whether its places have numbers."""
        return self.placement in ("grid", "ring")


@dataclass(frozen=True)
class Room:
    """The room that one kind of array has for its items.

    Attributes
    ----------
    side_px
        Of the square that holds any one of them.
    clear_px
        The radius of a dot in the middle on which none may stand; 0 if there is no dot.
    turn
        How many slots came before this one.
    is_round
        Whether every item lies within the circle in its square, so that a ring's may stand closer.
    """

    placing: Placing
    n_items: int
    side_px: int
    clear_px: int = 0
    turn: int = 0
    is_round: bool = False

    @cached_property
    def centres_px(self) -> NDArray[np.float64]:
        """Of the numbered places: places × (x, y)."""
        placing = self.placing
        if placing.placement == "grid":
            rows, columns = np.divmod(np.arange(placing.rows * placing.columns), placing.columns)
            return np.asarray((np.stack([columns, rows], axis=-1) + 0.5) * placing.pitch_px)
        radii_px = placing.radius_px or ()
        counts = placing.ring_places or (self.n_items,)
        turn = self.turn if placing.places_turn else 0
        rings = []
        for ring, radius_px in enumerate(radii_px):
            count = counts[ring % len(counts)]
            angles = 2 * np.pi * ((np.arange(count) + turn) % count) / count
            rings.append(radius_px * np.stack([np.sin(angles), -np.cos(angles)], axis=-1))
        return np.asarray(np.round(np.concatenate(rings) + self.middle_px, 6))

    @property
    def middle_px(self) -> NDArray[np.float64]:
        return np.array([side_px / 2 for side_px in self.placing.size_px])

    @cached_property
    def open_places(self) -> tuple[int, ...]:
        """The numbers of the places from which an item cannot reach the dot."""
        reach_px = self.side_px / 2 + (self.placing.jitter_px or 0)
        gaps_px = np.maximum(0, abs(self.centres_px - self.middle_px) - reach_px)
        is_open = np.hypot(*gaps_px.T) >= self.clear_px
        return tuple((np.flatnonzero(is_open) + 1).tolist())

    @property
    def most_free_items(self) -> int:
        """How many can be scattered or clumped."""
        width, height = self.placing.size_px
        side_by_side = (width // self.side_px) * (height // self.side_px)
        if self.clear_px:
            return max(0, int(MOST_COVERED * side_by_side) - 1) if side_by_side >= 9 else 0
        return max(min(1, side_by_side), int(MOST_COVERED * side_by_side))


def square_for(items: Iterable[Appearance]) -> tuple[int, bool]:
    """Return the `side_px` and `is_round` of a `Room` for some items."""
    items = list(items)
    side_px = max(math.ceil(max(item.extent_px) - 1e-6) for item in items)
    turned = (structs.replace(item, rotation=angle) for item in items for angle in (0.0, 22.5, 45.0))
    return side_px, all(max(item.extent_px) <= 1.03 * side_px for item in turned)


def matched(choices: Sequence[Sequence[int]]) -> list[int] | None:
    """Give each item one of its choices, an early one if it can, and no two the same. None if none can."""
    holders: dict[int, int] = {}
    places: dict[int, int] = {}
    for item in range(len(choices)):
        came_from: dict[int, int] = {}
        free = _search_for_a_free_place(item, choices, holders, came_from)
        if free is None:
            return None
        while free is not None:  # each item on the way moves on, and leaves its place to the one before
            mover = came_from[free]
            left = places.get(mover)
            places[mover] = free
            holders[free] = mover
            free = left
    return [places[item] for item in range(len(choices))]


def _search_for_a_free_place(
    item: int, choices: Sequence[Sequence[int]], holders: dict[int, int], came_from: dict[int, int]
) -> int | None:
    """`came_from` is filled with the item that would take each place on the way."""
    waiting = [item]
    for each in waiting:
        for place in choices[each]:
            if place not in came_from:
                came_from[place] = each
                if place not in holders:
                    return place
                waiting.append(holders[place])
    return None


def room_faults(room: Room, allowed: Sequence[Allowed]) -> Iterator[tuple[str, str]]:
    """Yield a setting and a sentence for each reason why some items cannot be placed.

    `allowed` has each item's places. The setting is `kinds` if the fault lies with the items themselves.
    """
    placing = room.placing
    if unused := list(_unused_keys(placing)):
        yield from unused
    elif placing.has_places:
        yield from _place_faults(room, allowed)
        yield from _ring_faults(room) if placing.placement == "ring" else _grid_faults(room)
    elif any(allowed):
        yield "kinds", f"`places` are those of a grid or a ring, but the items are {placing.placement}."
    elif room.n_items > room.most_free_items:
        yield (
            "kinds",
            f"there are {room.n_items} items, but only {room.most_free_items} of {room.side_px} px can be "
            f"{placing.placement} without overlap. Lower item_px, or raise area_px.",
        )


def _unused_keys(placing: Placing) -> Iterator[tuple[str, str]]:
    if placing.placement == "ring":
        if placing.radius_px is None:
            yield "placement", "a ring needs `radius_deg` or `radius_px`."
        elif len(placing.ring_places or (1,)) not in (1, len(placing.radius_px)):
            yield "ring_places", f"give one number, or one for each of the {len(placing.radius_px)} rings."
        return
    for key in ("radius_px", "ring_places", "places_turn"):
        if getattr(placing, key):
            yield key, f"this is for a ring, but the placement is {placing.placement}. Add `placement: ring`."


def _grid_faults(room: Room) -> Iterator[tuple[str, str]]:
    placing = room.placing
    needed_px = room.side_px + 2 * (placing.jitter_px or 0)
    if needed_px > min(placing.pitch_px):
        yield (
            "jitter_px" if placing.jitter_px else "item_px",
            f"an item with its jitter needs {needed_px} px, but a cell has {min(placing.pitch_px):.4g}, so "
            "items could overlap. Lower item_px or jitter_px, or use fewer rows and columns.",
        )


def _ring_faults(room: Room) -> Iterator[tuple[str, str]]:
    placing = room.placing
    jitter_px = placing.jitter_px or 0
    across_px = 2 * (max(placing.radius_px or ()) + jitter_px) + room.side_px
    if across_px > min(placing.size_px):
        yield "area_px", f"the ring with its items is {across_px} px across, and does not fit. Raise area_px."
    nearest_px = _least_gap_px(room)
    if nearest_px < room.side_px - 1e-6:
        yield (
            "radius_px",
            f"the {len(room.centres_px)} places leave {max(0, nearest_px):.0f} px for an item, but one needs "
            f"{room.side_px}, so items could overlap. Raise the radius, or lower item_px or jitter_px.",
        )


def _least_gap_px(room: Room) -> float:
    """Return how near the centres of two items can come: straight if they are round, or else on an axis."""
    least_px = math.inf
    for last, centre_px in enumerate(room.centres_px[1:], start=1):
        apart_px = np.maximum(0, abs(room.centres_px[:last] - centre_px) - 2 * (room.placing.jitter_px or 0))
        least_px = min(least_px, (np.hypot(*apart_px.T) if room.is_round else apart_px.max(axis=1)).min())
    return float(least_px)


def _place_faults(room: Room, allowed: Sequence[Allowed]) -> Iterator[tuple[str, str]]:
    placing = room.placing
    n_places = len(room.centres_px)
    has = f"{placing.rows} × {placing.columns} cells" if placing.placement == "grid" else f"{n_places} places"
    if len(room.open_places) < n_places:
        has += f", less {n_places - len(room.open_places)} under the start dot"
    named = {place for places in set(allowed) for place in places or ()}
    if room.n_items > len(room.open_places):
        yield "kinds", f"there are {room.n_items} items, but the array has only {has}."
    elif max(named, default=0) > n_places:
        yield "kinds", f"there is no place {max(named)}: the array has {has}."
    elif covered := named - set(room.open_places):
        yield "kinds", f"place {min(covered)} lies under the start dot. Take it out of `places`."
    elif matched([places for places in allowed if places]) is None:
        yield "kinds", "the kinds' `places` are too few for each item to have its own."
