"""Example trials: the stimulus as it was shown, and what to draw over it."""

import io
from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd
from PIL import Image

from gazeforage.experiment.analysis.measures.search import CLASSES, search_trials
from gazeforage.experiment.analysis.measures.selection import TRIAL, rows_of, scored_trials
from gazeforage.experiment.analysis.report.charts import TARGET_COLOURS
from gazeforage.experiment.analysis.report.cohorts import Cohort
from gazeforage.experiment.analysis.report.parts import Notice, counted, data_uri
from gazeforage.experiment.records.pictures import study_as_run
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.gallery import key_of
from gazeforage.stimuli.geometry import Box, Point, Size
from gazeforage.stimuli.render import Renderer
from gazeforage.stimuli.screen import Element, Grid, Picture, Screen

_LONGEST_SIDE_PX = 1024
_IN_WORDS = {
    CLASSES[0]: "Found and clicked",
    CLASSES[1]: "Found, but the click missed",
    CLASSES[2]: "Not found, but clicked",
    CLASSES[3]: "Neither found nor clicked",
}
Trial = dict[Any, Any]


class Scanpath(NamedTuple):
    """Places are in stimulus pixels."""

    title: str
    caption: str
    size_px: Size
    image: str | None
    targets: list[tuple[Box, str]]
    """Each with its colour."""
    fixations: list[tuple[int, float, float]]
    """Each one's number and place."""
    clicks: list[Point]
    radius_px: float | None = None


class Scanpaths(NamedTuple):
    title: str
    caption: str
    scanpaths: list[Scanpath]
    wide: bool = True


class Examples:
    """Trials of a cohort's first participants, picked by rule and not for their looks."""

    def __init__(self, cohort: Cohort, count: int) -> None:
        self._cohort, self._count, self._tables = cohort, count, cohort.sample
        self._renderers: dict[str, Renderer | None] = {}
        self._faults: list[str] = []

    def parts(self) -> Iterator[Scanpaths | Notice]:
        label = self._cohort.label
        if arrays := self._spread(scored_trials(self._tables, "foraging"), "condition"):
            caption = (
                "Of each trial, the layout with the most clicks, as it first appeared. Targets are framed "
                "in the colours of T1 to T4; numbers are fixations, and crosses are clicks."
            )
            yield Scanpaths(f"{label}: foraging", caption, [self._foraging(trial) for trial in arrays])
        if searches := self._spread(search_trials(self._tables), "trial_class"):
            caption = (
                "Trials of each class in turn. The green frame is the target, numbers are fixations from "
                "the start (0), and the cross and circle are the report."
            )
            yield Scanpaths(f"{label}: search", caption, [self._search(trial) for trial in searches])
        if self._faults:
            yield Notice(f"{label}: some paths are drawn without their stimuli. {self._faults[0]}")

    def _spread(self, trials: pd.DataFrame, by: str) -> list[Trial]:
        """Return the first trials of each kind in turn, taking participants in turn too."""
        kinds = [own for _, own in trials.groupby(by, observed=True, sort=False, dropna=False)]
        picked: list[Any] = []
        for turn in range(self._count * len(kinds)):
            own = kinds[turn % len(kinds)]
            if len(left := own[~own.index.isin(picked)]) and len(picked) < self._count:
                shown = trials.loc[picked, "participant"].value_counts()
                picked.append(left["participant"].map(shown).fillna(0).idxmin())
        return trials.loc[picked].to_dict("records")

    def _own(self, table: pd.DataFrame, trial: Trial) -> pd.DataFrame:
        return rows_of(table, pd.DataFrame([{key: trial[key] for key in TRIAL}]))

    def _foraging(self, trial: Trial) -> Scanpath:
        tables = self._tables
        clicks = self._own(tables.clicks, trial)
        layout = int(clicks["layout"].mode().iloc[0]) if len(clicks) else 0
        clicks, fixations, items = (
            own[own["layout"] == layout]
            for own in (clicks, self._own(tables.fixations, trial), self._own(tables.layouts, trial))
        )
        side = trial["cell_px"]
        rows, columns = trial["height_px"] // side, trial["width_px"] // side
        names = dict(zip(items["row"] * columns + items["column"], items["item"], strict=True))
        cells = tuple(
            key_of("item", names[cell]) if cell in names else None for cell in range(rows * columns)
        )
        grid = Grid(rows, columns, side, cells)
        colours = dict(zip(self._own(tables.targets, trial)["item"], TARGET_COLOURS, strict=False))
        targets = [(grid.box(cell), colours[name]) for cell, name in names.items() if name in colours]
        caption = (
            f"{trial['condition']}, layout from {items['onset_s'].min():.1f} s. "
            f"Trial score {trial['score']} of {trial['upper_bound']}."
        )
        return self._scanpath(
            trial, caption, grid, targets, fixations, clicks[["x_px", "y_px"]].to_numpy().tolist()
        )

    def _search(self, trial: Trial) -> Scanpath:
        width, height = trial["target_width_px"], trial["target_height_px"]
        box = Box(
            round(trial["target_x_px"] - width / 2), round(trial["target_y_px"] - height / 2), width, height
        )
        scene = Picture(key_of("scene", trial["scene"]), Box(0, 0, trial["width_px"], trial["height_px"]))
        code = trial["trial_class"]
        kind: str = "Click off the scene" if pd.isna(code) else f"{_IN_WORDS[code]} ({code})"
        caption = (
            f"{trial['scene']}. {kind}: {trial['n_saccades']} of "
            f"{counted(trial['max_saccades'], 'saccade')}, click {trial['click_error_px']:.0f} px from the "
            f"target, radius {trial['radius_px']:.0f} px."
        )
        fixations = self._own(self._tables.fixations, trial)
        click = (trial["response_x_px"], trial["response_y_px"])
        path = self._scanpath(
            trial, caption, scene, [(box, "#19d46b")], fixations[~fixations["lingering"]], [click]
        )
        return path._replace(radius_px=trial["radius_px"])

    def _scanpath(
        self,
        trial: Trial,
        caption: str,
        stimulus: Element,
        targets: list[tuple[Box, str]],
        fixations: pd.DataFrame,
        clicks: list[Point],
    ) -> Scanpath:
        size_px, image = (trial["width_px"], trial["height_px"]), None
        if renderer := self._renderer(trial["participant"]):
            background = self._cohort.sessions[trial["participant"]].protocol.look.background
            pixels = renderer.render(Screen("scene", size_px, background, (stimulus,)))
            pixels.thumbnail((_LONGEST_SIDE_PX, _LONGEST_SIDE_PX), Image.Resampling.LANCZOS)
            pixels.save(jpeg := io.BytesIO(), "JPEG", quality=72)
            image = data_uri("jpeg", jpeg)
        places = list(fixations[["fixation", "x_px", "y_px"]].itertuples(index=False, name=None))
        return Scanpath(
            f"{trial['participant']}, trial {trial['trial']}",
            caption,
            size_px,
            image,
            targets,
            places,
            clicks,
        )

    def _renderer(self, participant: str) -> Renderer | None:
        """Participants with the same stimuli share one, because loading a study reads all its pictures."""
        session = self._cohort.sessions[participant]
        key = repr((session.header.catalogue, session.study_folder))
        if key not in self._renderers:
            try:
                self._renderers[key] = Renderer(study_as_run(session).gallery)
            except GazeforageError as error:
                self._renderers[key] = None
                self._faults.append(str(error))
        return self._renderers[key]
