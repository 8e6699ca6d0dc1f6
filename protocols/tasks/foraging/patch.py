"""The array of a running trial: what is left in it, and where."""

import math
from collections.abc import Sequence

from msgspec.structs import replace

from gazeforage.protocols.tasks.foraging.arrays import ForagingTrial
from gazeforage.protocols.tasks.foraging.records import LayoutShown
from gazeforage.protocols.tasks.foraging.settings import foraging_of
from gazeforage.protocols.tasks.items.changes import Changed
from gazeforage.stimuli.items.arrays import Array, Grid, Scatter, Shown
from gazeforage.stimuli.items.cutouts import is_on_figure


class Patch:
    """A "thing" is one position in the trial's `items`: one item, wherever it goes and however it changes."""

    def __init__(self, trial: ForagingTrial) -> None:
        self._trial = trial
        self._settings = foraging_of(trial.settings)
        record = trial.record
        keys = [trial.dealt.key(name) for name in (*record.targets, *record.distractors)]
        self.layout = -1
        self.collected_s: dict[int, float] = {}
        """When each thing that is gone was taken."""
        self._shapes = {kind.key: kind.shape for kind in self._settings.played.kinds}
        self._keys_of_things = [keys[item] for item in record.items]
        self._states = record.first_states
        self.looks: Sequence[Shown | None] = (
            self._states.cells if record.appearances else self._keys_of_things
        )
        """Of each thing, as the next screen is to show it. One that is hidden has None."""
        self._looks_shown = [(-math.inf, self.looks)]  # each with the time from which it was on the display
        self._cells_of_things: list[list[int]] = []  # for each layout so far
        self._scatters: list[Scatter] = []  # likewise, with every thing
        self._full_grids: list[list[str | None]] = []  # likewise, if the items fill their cells
        self._empty_grid = Grid(self._settings.rows, self._settings.columns, self._settings.cell_px, ())
        self._since_s: dict[int, float] = {}

    def shuffle(self) -> None:
        trial = self._trial
        settings = self._settings
        self.layout += 1
        drawn = self.layout % len(trial.layouts)
        self._cells_of_things.append(trial.layouts[drawn].tolist())
        if trial.corners_px is None:
            cells: list[str | None] = [None] * (settings.rows * settings.columns)
            for cell, key in zip(self._cells_of_things[-1], self._keys_of_things, strict=True):
                cells[cell] = key
            self._full_grids.append(cells)
        else:
            velocities = () if trial.velocities_px_s is None else trial.velocities_px_s[drawn].tolist()
            scatter = Scatter(
                settings.size_px,
                trial.record.square_px or settings.side_px,
                cells=(),
                corners_px=tuple(map(tuple, trial.corners_px[drawn].tolist())),
                layout=self.layout,
                margin_px=settings.select_margin_px,
                velocities_px_s=tuple(map(tuple, velocities)),
            )
            self._scatters.append(scatter)

    def set_off(self, layout: int, t_s: float) -> bool:
        """Note when a layout appeared, and return whether its items now begin to drift."""
        if self._settings.speed_px_s:
            self._since_s[layout] = t_s
        return layout in self._since_s

    def note_change(self, changed: Changed, t_s: float) -> None:
        """Note that a change came onto the display."""
        self._states = self._states.after(changed)
        self._looks_shown.append((t_s, self._states.cells))

    def array(self, layout: int, at_s: float = math.inf) -> Array:
        """Return a layout as it was seen at a time, or by default as it is to be shown next."""
        gone = [thing for thing, taken_s in self.collected_s.items() if taken_s < at_s]
        if self._scatters:
            looks = list(self.looks)
            if at_s < math.inf:
                looks = list(next(each for since_s, each in reversed(self._looks_shown) if since_s <= at_s))
            for thing in gone:
                looks[thing] = None
            return replace(self._scatters[layout], cells=tuple(looks), since_s=self._since_s.get(layout))
        cells = self._full_grids[layout].copy()
        for thing in gone:
            cells[self._cells_of_things[layout][thing]] = None
        return replace(self._empty_grid, cells=tuple(cells), layout=layout)

    def thing_in(self, array: Array, x_px: float, y_px: float, *, by_outline: bool = False) -> int | None:
        """Return what an array shows at a point. `by_outline` leaves out the empty corners of a shape."""
        for cell in array.cells_at(x_px, y_px):
            if array.cells[cell] is not None and (not by_outline or self._is_on(array, cell, x_px, y_px)):
                return self.thing_of(array, cell)
        return None

    def thing_of(self, array: Array, cell: int) -> int:
        """Return the thing that an array shows in a cell."""
        return cell if self._scatters else self._cells_of_things[array.layout].index(cell)

    def _is_on(self, array: Array, cell: int, x_px: float, y_px: float) -> bool:
        item = array.cells[cell]
        if not isinstance(item, str):
            return isinstance(array, Scatter) and array.is_on_figure(cell, x_px, y_px)
        shape = self._shapes.get(item)
        margin_px = self._settings.select_margin_px
        return not isinstance(shape, str) or is_on_figure(shape, array.box(cell), (x_px, y_px), margin_px)

    def thing_at(self, layout: int, x_px: float, y_px: float, t_s: float, frame_s: float) -> int | None:
        """Return what lay at a point at a time, when the frame for `frame_s` was on the display."""
        if self._scatters:
            return self.thing_in(self.array(layout, t_s).at(frame_s), x_px, y_px)
        cell = self._empty_grid.cell_at(x_px, y_px)
        cells = self._cells_of_things[layout]
        thing = cells.index(cell) if cell in cells else None
        return thing if thing is not None and self.collected_s.get(thing, t_s) >= t_s else None

    def record(self, layout: int, onset_s: float) -> LayoutShown:
        cells = list(self._cells_of_things[layout])
        for thing in self.collected_s:
            cells[thing] = -1
        if not self._scatters:
            return LayoutShown(layout, onset_s, tuple(cells))
        scatter = self._scatters[layout]
        return LayoutShown(layout, onset_s, tuple(cells), scatter.corners_px, scatter.velocities_px_s)
