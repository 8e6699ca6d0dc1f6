"""Fit `guided`'s speed and caution in arrays to a lab's own people, by playing their design."""

import math
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from msgspec import Struct

from gazeforage.agents.base import SceneView, px_per_deg
from gazeforage.agents.guided.agent import Guided, GuidedOptions, Person
from gazeforage.agents.guided.glance import Glance
from gazeforage.agents.guided.parameters import (
    SEARCH_SECTION,
    SHIPPED_FILE,
    GuidedParameters,
    SearchHabits,
    read_search_habits,
)
from gazeforage.agents.guided.searcher import Searcher
from gazeforage.agents.out_of_range import range_of_design
from gazeforage.agents.playing.aspects import Viewing
from gazeforage.agents.ranges import RANGE_SECTION
from gazeforage.experiment.analysis.effects.counting import Sample, as_levels
from gazeforage.experiment.fitting.fitter import Fitter
from gazeforage.experiment.fitting.moments import Array, even_scores, moved
from gazeforage.experiment.records.tables.dataframes import Tables
from gazeforage.experiment.records.tables.reading import read_tables
from gazeforage.experiment.simulation.lockstep import Pilot, play_in_lockstep
from gazeforage.experiment.study.analysis_plan import AnalysisPlan
from gazeforage.experiment.study.loading import Study
from gazeforage.protocols.planning.design import groups_of
from gazeforage.protocols.planning.study_factors import study_factors
from gazeforage.protocols.play.trial import TrialSpec
from gazeforage.protocols.tasks.search.settings import search_of
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.progress import progress_bar

MIN_TRIALS = 100
SIMULATED_TRIALS = 3000
"""In each of the seven pilots of a fit."""
_STEPS = {"pace": 0.25, "remainder_s": 0.15, "guidance": 0.25, "caution": 0.2, "slips": 0.7}
"""What is tuned, and about how much labs differ in its logarithm."""
_LEAST_ERROR = {"answer_time_s": 0.03, "correct": 0.01, "found": 0.03}
"""The measures that are matched. The model is no more exact than this in a cell. Times are logarithms."""
_OF_A_STAIRCASE = 0.1
_MOST_STEPS = 4


class ArrayFitter(Fitter):
    sections = (SEARCH_SECTION, f"arrays{RANGE_SECTION}")

    def fit(self, tables: Tables) -> dict[str, Struct]:
        study = self.study
        habits = fit_arrays(study, tables, self.plan)
        viewing = Viewing(study.catalogue.scenes, study.gallery, study.rig.distance_px)
        fitted = GuidedParameters(habits.model_dump(), list(_STEPS))
        return dict(
            zip(self.sections, (fitted, range_of_design(study.protocol, "search", viewing)), strict=True)
        )


def fit_arrays(study: Study, tables: Tables, plan: AnalysisPlan) -> SearchHabits:
    """Return the shipped habits, moved until a pilot's cells match the people's.

    One pilot for each parameter shows what it does to each cell. Two steps of least squares follow.
    """
    if len(tables.trials) < MIN_TRIALS:
        raise GazeforageError(
            f"Fitting search in arrays needs {MIN_TRIALS} trials; found {len(tables.trials)}."
        )
    people = _cell_means(study, tables, plan)
    n_people = tables.trials["participant"].nunique()
    n_in_a_session = tables.trials.groupby("participant").size().max()
    n_groups = len(groups_of(study.protocol))
    n_simulated = min(16, max(3, round(SIMULATED_TRIALS / n_in_a_session)))
    cohort = TypicalCohort(study, n_groups * math.ceil(n_simulated / n_groups))
    start, _ = read_search_habits(SHIPPED_FILE)
    names = list(_STEPS)

    with progress_bar("Fitting guided", len(names) + 2) as advance:

        def misses_at(point: Array) -> Array:
            pilot = cohort.play(moved(start, names, point, _STEPS))
            ours = _cell_means(study, pilot, AnalysisPlan(keep=plan.keep))["mean"].reindex(people.index)
            advance(1)
            return ((ours - people["mean"]) / people["error"]).to_numpy()

        point = np.zeros(len(names))
        misses = misses_at(point)
        if np.isnan(misses).all():
            raise GazeforageError(
                f"{study.folder} has no array with the levels of these trials. Name the study in which "
                "they were run."
            )
        slopes = np.nan_to_num([misses_at(one_step) - misses for one_step in np.eye(len(names))]).T
        curvature = slopes.T @ slopes + np.eye(len(names))
        point = -np.linalg.solve(curvature, slopes.T @ np.nan_to_num(misses)).clip(-_MOST_STEPS, _MOST_STEPS)
        point -= np.linalg.solve(curvature, slopes.T @ np.nan_to_num(misses_at(point)) + point).clip(-1, 1)
    # A few people are not their lab, so what was shipped counts as half a person more.
    return moved(start, names, point * n_people / (n_people + 0.5), _STEPS)


def _cell_means(study: Study, tables: Tables, plan: AnalysisPlan) -> pd.DataFrame:
    """Return the `mean` and its `error` for each measure and cell, of the trials that an analysis counts."""
    (counted,) = (each for each in Sample(tables, plan).tasks if each.task == "search")
    names = [*(factor.name for factor in study_factors(study.protocol)), "target_present", "max_saccades"]
    columns = [as_levels(column).fillna("") for column in map(counted.column, names) if column is not None]
    cell = columns[0].str.cat(pd.concat(columns[1:], axis=1), sep="|")
    values = {
        name: counted.values(counted.measures[name])[0] for name in _LEAST_ERROR if name in counted.measures
    }
    if "correct" in values:
        values.pop("found", None)  # with a key to press, people need not look at the target
    for name in study.protocol.staircases:
        if (column := counted.column(name)) is not None:
            values[f"staircase {name}"] = column[counted.counts].dropna().astype(float).abs()
    parts = {}
    for name, own in values.items():
        by_cell = own.groupby(cell).agg(["mean", "std", "count"])
        mean = by_cell["mean"]
        error = own.std() / np.sqrt(by_cell["count"])
        if name not in ("correct", "found"):
            mean, error = np.log(mean.clip(lower=1e-3)), error / own.mean()
        least = _LEAST_ERROR.get(name, _OF_A_STAIRCASE)
        parts[name] = pd.DataFrame({"mean": mean, "error": np.hypot(error, least)})
    return pd.concat(parts)


def _is_no_array(trial: TrialSpec) -> bool:
    return trial.record.task != "search" or search_of(trial.settings).array is None


class TypicalCohort:
    """The same few simulated people, whose traits cover their range evenly, on the same random numbers."""

    def __init__(self, study: Study, n_people: int, *, keeps_searches: bool = False) -> None:
        self._study = study
        self._scores = even_scores(n_people)
        self._keeps_searches = keeps_searches
        self.px_per_deg = px_per_deg(study.rig.distance_px)
        self.searches: list[list[tuple[Glance, float]]] = []
        """For each person and trial, if they are kept: what was taken in, and how expected its answer was."""

    def play(self, habits: SearchHabits, *, layouts: bool = False) -> Tables:
        agent = _Typical(self._study.protocol, self._study.gallery, "cpu", GuidedOptions())
        agent.search_habits = habits
        agent.px_per_deg = self.px_per_deg
        agent.searches = [] if self._keeps_searches else None
        with TemporaryDirectory() as folder:
            pilot = Pilot(self._study, Path(folder), "guided", 0, "cpu", {}, skips=_is_no_array)
            for number, scores in enumerate(self._scores, start=1):
                agent.scores = scores
                for _ in play_in_lockstep(pilot, agent, [number]):
                    pass
                if agent.searches is not None:
                    self.searches.append(agent.searches)
                    agent.searches = []
            return read_tables(folder, layouts=layouts)


class _Typical(Guided):
    scores: np.ndarray
    searches: list[tuple[Glance, float]] | None

    def draw_traits(self, rng: np.random.Generator) -> Person:
        return self.person_with(self.scores[None])

    def searcher(self, view: SceneView) -> Searcher:
        is_new = view.memory is None
        searcher = super().searcher(view)
        if is_new and self.searches is not None:
            self.searches.append(searcher.as_it_begins())
        return searcher
