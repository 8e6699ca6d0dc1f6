"""The array of a running trial: what is left in it, and where."""

from msgspec.structs import replace

from gazeforage.protocols.tasks.foraging.arrays import ForagingTrial
from gazeforage.protocols.tasks.foraging.records import LayoutShown
from gazeforage.protocols.tasks.foraging.settings import foraging_of
from gazeforage.stimuli.items.arrays import Array, Grid, Scatter
from gazeforage.stimuli.items.cutouts import is_on_figure


class Patch:
    """A "thing" is one position in the trial's `items`: one copy of a picture, wherever it goes."""

    def __init__(self, trial: ForagingTrial) -> None:
        self._trial = trial
        self._settings = foraging_of(trial.settings)
        names = (*trial.record.targets, *trial.record.distractors)
        self.keys = [trial.dealt.key(name) for name in names]
        """In the gallery, of `targets + distractors`."""
        self.layout = -1
        self.collected_s: dict[int, float] = {}
        """When each thing that is gone was taken."""
        self._shapes = {kind.key: kind.shape for kind in self._settings.played.kinds}
        self._keys_of_things = [self.keys[item] for item in trial.record.items]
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
                settings.side_px,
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

    def array(self, layout: int, until_s: float = float("inf")) -> Array:
        """Return a layout without the things that were taken before a time."""
        gone = [thing for thing, taken_s in self.collected_s.items() if taken_s < until_s]
        if self._scatters:
            keys: list[str | None] = list(self._keys_of_things)
            for thing in gone:
                keys[thing] = None
            return replace(self._scatters[layout], cells=tuple(keys), since_s=self._since_s.get(layout))
        cells = self._full_grids[layout].copy()
        for thing in gone:
            cells[self._cells_of_things[layout][thing]] = None
        return replace(self._empty_grid, cells=tuple(cells), layout=layout)

    def thing_in(self, array: Array, x_px: float, y_px: float, *, by_outline: bool = False) -> int | None:
        """Return what an array shows at a point. `by_outline` leaves out the empty corners of a shape."""
        for cell in array.cells_at(x_px, y_px):
            key = array.cells[cell]
            if key is None:
                continue
            shape = self._shapes.get(key) if by_outline else None
            margin_px = self._settings.select_margin_px
            if shape is None or is_on_figure(shape, array.box(cell), (x_px, y_px), margin_px):
                return cell if self._scatters else self._cells_of_things[array.layout].index(cell)
        return None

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
