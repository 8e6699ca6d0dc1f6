"""A recorded foraging trial as a series of looks, each with the array as it stood when the eyes moved on."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gazeforage.agents.base import Agent, ArrayView
from gazeforage.agents.nnelm.lattice import Lattice
from gazeforage.experiment.analysis.decision_maps import Followed, map_of, paths_in_batches
from gazeforage.experiment.analysis.selection import TRIAL
from gazeforage.experiment.records.tables.dataframes import Tables
from gazeforage.experiment.study.loading import Study
from gazeforage.protocols.tasks.foraging.settings import ForagingSettings
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.gallery import key_of, remembered_key
from gazeforage.stimuli.geometry import Point
from gazeforage.stimuli.items.arrays import Grid

_AIMED_WITHIN_CELLS = 1.5
_HAND_LAGS_S = 1.0
"""A click belongs to the latest look at its place that had ended no longer ago than this."""


class RecordedLook(NamedTuple):
    at_px: Point
    onset_s: float
    end_s: float
    clicked_cell: int | None = None
    """Where the click fell that this look led to, if it led to one."""


class ForagePaths:
    """Holds the tables, and gives the `ForagePath` of a row of `trials`."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self._rows = {
            name: getattr(tables, name).groupby(TRIAL).indices
            for name in ("fixations", "clicks", "targets", "layouts")
        }

    def of(self, trial: Any, settings: ForagingSettings) -> "ForagePath":
        own = {
            name: getattr(self._tables, name).iloc[rows.get((trial.participant, trial.trial), [])]
            for name, rows in self._rows.items()
        }
        if own["layouts"].empty:
            raise GazeforageError("An agent can follow a foraging trial only with the table of its layouts.")
        return ForagePath(settings, **own)


class ForagePath:
    def __init__(
        self,
        settings: ForagingSettings,
        fixations: pd.DataFrame,
        clicks: pd.DataFrame,
        targets: pd.DataFrame,
        layouts: pd.DataFrame,
    ) -> None:
        self._settings = settings
        self._empty = Grid(settings.rows, settings.columns, settings.cell_px, ())
        played = settings.played
        named = {name: kind.key for name, kind in zip(played.item_names, played.kinds, strict=True)}
        by_value = sorted(zip(targets["value"].tolist(), targets["item"].tolist(), strict=True))
        self.target_keys = tuple(named.get(name) or key_of("item", name) for _, name in by_value)
        self._values = tuple(value for value, _ in by_value)
        self._onsets_s: dict[int, float] = {}
        self._cells: dict[int, list[str | None]] = {}
        for layout, onset_s, row, column, name in _rows(
            layouts, "layout", "onset_s", "row", "column", "item"
        ):
            if layout not in self._cells:
                self._onsets_s[layout] = onset_s
                self._cells[layout] = [None] * (settings.rows * settings.columns)
            self._cells[layout][row * settings.columns + column] = named.get(name) or key_of("item", name)
        self._clicks = list(_rows(clicks, "time_s", "x_px", "y_px", "layout", "points"))
        self.looks = self._looks(fixations.dropna(subset=["x_px", "y_px"]))

    def _looks(self, fixations: pd.DataFrame) -> list[RecordedLook]:
        """With no gaze, the eyes are taken to have gone from click to click."""
        looks = [
            RecordedLook((x_px, y_px), onset_s, onset_s + duration_s)
            for x_px, y_px, onset_s, duration_s in _rows(fixations, "x_px", "y_px", "onset_s", "duration_s")
        ]
        if not looks:
            width, height = self._empty.size_px
            looks = [RecordedLook((width / 2, height / 2), 0.0, 0.0)]
            looks += [RecordedLook((x_px, y_px), t_s, t_s) for t_s, x_px, y_px, _, _ in self._clicks]
        self._taken_s = []
        """When each click's item was dealt with: the eyes may leave it before the hand gets there."""
        for t_s, x_px, y_px, _, _ in self._clicks:
            aiming = [
                number
                for number, look in enumerate(looks)
                if look.onset_s <= t_s <= look.end_s + _HAND_LAGS_S
                if math.dist(look.at_px, (x_px, y_px)) <= _AIMED_WITHIN_CELLS * self._empty.cell_px
            ]
            self._taken_s.append(min(t_s, looks[aiming[-1]].end_s) if aiming else t_s)
            if aiming:
                looks[aiming[-1]] = looks[aiming[-1]]._replace(clicked_cell=self._empty.cell_at(x_px, y_px))
        return looks

    def cell_of(self, look: RecordedLook) -> int:
        """Return the cell that a look led to a click on, or else the nearest."""
        if look.clicked_cell is not None:
            return look.clicked_cell
        x_px, y_px = np.clip(look.at_px, 0, np.array(self._empty.size_px) - 1).tolist()
        return self._empty.cell_at(x_px, y_px) or 0

    def view(self, **common: Any) -> ArrayView:
        targets = tuple(map(remembered_key, self.target_keys))
        return ArrayView(grid=self._empty, targets=targets, values=self._values, clicks_left=0, **common)

    def show(self, view: ArrayView, number: int) -> None:
        """Bring a view to the end of a look."""
        look = self.looks[number]
        view.time_s = look.end_s
        layout = max(each for each, onset_s in self._onsets_s.items() if onset_s <= look.end_s)
        made = [click for click, t_s in zip(self._clicks, self._taken_s, strict=True) if t_s <= look.end_s]
        cells = self._cells[layout].copy()
        for _, x_px, y_px, its_layout, _ in made:
            cell = self._empty.cell_at(x_px, y_px)
            if its_layout == layout and cell is not None:
                cells[cell] = None
        view.grid = Grid(self._empty.rows, self._empty.columns, self._empty.cell_px, tuple(cells), layout)
        view.score = sum(points for *_, points in made)
        view.clicks_left = self._settings.most_clicks - len(made)
        view.fixations.append(look.at_px)


def _rows(table: pd.DataFrame, *columns: str) -> Iterator[tuple[Any, ...]]:
    return zip(*(table[column].tolist() for column in columns), strict=True)


def follow_foragers(study: Study, tables: Tables, agent: Agent, seed: int = 0) -> Iterator[Followed]:
    """Yield every foraging trial that has fixations, in the order of `tables.trials`. Needs the layouts."""
    forager = agent.playing("foraging")
    forage_paths = ForagePaths(tables)
    for batch in paths_in_batches(study, tables, forager, seed):
        paths = [forage_paths.of(each.trial, each.common["settings"].foraging) for each in batch]
        views = [_array_view(forager, path, each.common) for path, each in zip(paths, batch, strict=True)]
        maps = _forage_maps(forager, views, paths)
        for (trial, fixations_px, _), view, own in zip(batch, views, maps, strict=True):
            yield Followed(
                participant=trial.participant,
                trial=trial.trial,
                fixations_px=fixations_px,
                maps=np.array(own, dtype=float),
                view=view,
                lattice=Lattice(view.grid.rows, view.grid.columns, view.grid.size_px),
                scene=trial.condition,
            )


def _array_view(agent: Agent, path: ForagePath, common: dict[str, Any]) -> ArrayView:
    view = path.view(**common)
    keys = path.target_keys
    if agent.oracle_informed:
        view.truth = lambda: [keys.index(key) if key in keys else -1 for key in view.grid.cells]
    return view


def _forage_maps(
    agent: Agent, views: Sequence[ArrayView], paths: Sequence[ForagePath]
) -> list[list[NDArray[np.floating]]]:
    """Show the agent the array as it stood at the end of each fixation."""
    maps: list[list[NDArray[np.floating]]] = [[] for _ in views]
    for step in range(max(len(path.looks) for path in paths)):
        going = [n for n, path in enumerate(paths) if step < len(path.looks)]
        for n in going:
            paths[n].show(views[n], step)
        for n, move in zip(going, agent.forage([views[n] for n in going]), strict=True):
            maps[n].append(map_of(agent, move))
    return maps
