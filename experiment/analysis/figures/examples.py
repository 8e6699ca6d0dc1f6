"""Example trials: the stimulus as it was shown, and what to draw over it."""

import io
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import pandas as pd
from PIL import Image

from gazeforage.experiment.analysis.figures.cohorts import SAMPLE_SIZE, Cohort
from gazeforage.experiment.analysis.figures.parts import Notice, data_uri
from gazeforage.experiment.analysis.selection import TRIAL, rows_of, scored_trials
from gazeforage.experiment.records.pictures import study_as_run
from gazeforage.experiment.records.sessions.shown_screens import Showing
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.geometry import Box, Point, Size
from gazeforage.stimuli.render import Renderer
from gazeforage.stimuli.screen import Screen

_LONGEST_SIDE_PX = 1024
_AREA_COLOUR = "#19d46b"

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
    is_of_maps: bool = False


class Examples:
    """Trials of a cohort's first participants, picked by rule and not for their looks."""

    kind_column = "block"
    """Trials that differ in this are taken in turn."""
    caption = "The first timed screen. Green frames are its interest areas, and numbers are fixations."

    def __init__(
        self, task: str, cohort: Cohort, count: int, chosen: Collection[tuple[str, int]] = ()
    ) -> None:
        """If any trials are `chosen`, by participant and number, they are drawn in place of `count`."""
        self.tables = cohort.tables
        self._chosen = chosen
        self._task = task
        self._cohort = cohort
        self._count = count
        self._renderers: dict[str, Renderer | None] = {}
        self._faults: list[str] = []

    def trials(self) -> pd.DataFrame:
        return scored_trials(self.tables, self._task)

    def example(self, trial: Trial, timed: list[Screen]) -> Scanpath:
        """Return one trial, given its timed screens."""
        return self.scanpath(trial, timed[0], self.own(self.tables.fixations, trial))

    def parts(self) -> Iterator[Scanpaths | Notice]:
        label = self._cohort.label
        trials = self.trials()
        trials = trials[trials["onset_s"].notna()]
        if self._chosen:
            picked = trials[pd.MultiIndex.from_frame(trials[TRIAL]).isin(self._chosen)].to_dict("records")
        else:
            first = trials["participant"].unique()[:SAMPLE_SIZE]
            picked = self._spread(trials[trials["participant"].isin(first)], self.kind_column)
        examples = []
        for trial in picked:
            timed = self._timed_screens(trial)
            if timed:
                examples.append(self.example(trial, timed))
        if examples:
            yield Scanpaths(f"{label}: {self._task}", self.caption, examples)
        if self._faults:
            cause = "" if self._cohort.runs.for_sharing else f" {self._faults[0]}"  # it names a path
            yield Notice(f"{label}: some paths are left out, or drawn without their stimuli.{cause}")

    def _spread(self, trials: pd.DataFrame, by: str) -> list[Trial]:
        """Return the first trials of each kind in turn, taking participants in turn too."""
        kinds = [own for _, own in trials.groupby(by, observed=True, sort=False, dropna=False)]
        picked: list[Any] = []
        for turn in range(self._count * len(kinds)):
            own = kinds[turn % len(kinds)]
            left = own[~own.index.isin(picked)]
            if len(left) and len(picked) < self._count:
                shown = trials.loc[picked, "participant"].value_counts()
                picked.append(left["participant"].map(shown).fillna(0).idxmin())
        return trials.loc[picked].to_dict("records")

    def own(self, table: pd.DataFrame, trial: Trial) -> pd.DataFrame:
        return rows_of(table, pd.DataFrame([{key: trial[key] for key in TRIAL}]))

    def _timed_screens(self, trial: Trial) -> list[Screen]:
        segments = self._cohort.sessions[trial["participant"]].segments
        try:
            return Showing(
                next(each for each in segments if each.number == trial["segment"]), trial["trial"]
            ).timed
        except (GazeforageError, ArithmeticError, LookupError, ValueError) as error:  # a damaged journal
            self._faults.append(str(error))
            return []

    def scanpath(self, trial: Trial, screen: Screen, fixations: pd.DataFrame) -> Scanpath:
        """Return a screen with its interest areas and some fixations."""
        image = None
        pixels = self._rendered(trial["participant"], screen.without_window())
        if pixels is not None:
            pixels.thumbnail((_LONGEST_SIDE_PX, _LONGEST_SIDE_PX), Image.Resampling.LANCZOS)
            jpeg = io.BytesIO()
            pixels.save(jpeg, "JPEG", quality=72)
            image = data_uri("jpeg", jpeg)
        return Scanpath(
            title=f"{trial['participant']}, trial {trial['trial']}",
            caption="",
            size_px=screen.size_px,
            image=image,
            targets=[(area.box, _AREA_COLOUR) for area in screen.areas],
            fixations=list(fixations[["fixation", "x_px", "y_px"]].itertuples(index=False, name=None)),
            clicks=[],
        )

    def _rendered(self, participant: str, screen: Screen) -> Image.Image | None:
        """Those with the same stimuli share a renderer, because loading a study reads all its pictures."""
        session = self._cohort.sessions[participant]
        key = repr((session.design, session.header.catalogue, session.study_folder))
        try:
            if key not in self._renderers:
                self._renderers[key] = None  # if it fails, it is not tried for the next person
                self._renderers[key] = Renderer(study_as_run(session).gallery)
            renderer = self._renderers[key]
            return None if renderer is None else renderer.render(screen)
        except GazeforageError as error:
            self._faults.append(str(error))
            return None
