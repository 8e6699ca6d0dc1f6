"""What is compared: one measure of a trial, at two levels of one factor."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from gazeforage.experiment.analysis.measures.search import search_trials
from gazeforage.experiment.analysis.measures.selection import scored_trials
from gazeforage.experiment.records.tables import Tables
from gazeforage.stimuli.errors import GazeforageError, closest

MEASURES: dict[str, str] = {
    **dict.fromkeys(("norm_score", "score", "duration_s", "n_fixations"), "foraging"),
    **dict.fromkeys(("found", "n_saccades", "click_error_px", "log_radius"), "search"),
}


class Contrast(NamedTuple):
    """The effect is the measure at the second level minus the measure at the first."""

    measure: str
    by: str
    levels: tuple[str, str]

    @property
    def task(self) -> str:
        return MEASURES[self.measure]

    def __str__(self) -> str:
        return f"{self.measure}, {self.by} {self.levels[1]} minus {self.levels[0]}"

    def trials(self, tables: Tables) -> pd.DataFrame:
        """Return `participant`, `scene`, the measure `y` and the level `x`, as 0 or 1, of each trial."""
        if self.task == "search":
            trials = search_trials(tables).assign(log_radius=lambda rows: np.log(rows["radius_px"]))
        else:
            trials = scored_trials(tables, self.task)
        if trials.empty:
            raise GazeforageError(f"{self.measure} is a measure of {self.task}, and there is no such trial.")
        if self.by not in trials:
            raise GazeforageError(f"The trials have no column {self.by}.{closest(self.by, trials.columns)}")
        names = trials[self.by].astype("string")
        if pd.api.types.is_bool_dtype(trials[self.by]):
            names = names.str.lower()
        known = sorted(names.dropna().unique())
        for level in self.levels:
            if level not in known:
                raise GazeforageError(
                    f"No trial has the {self.by} {level}.{closest(level, known)} "
                    f"Its levels: {', '.join(known[:20]) or 'none'}."
                )
        x = names.map({level: place for place, level in enumerate(self.levels)})
        rows = trials[["participant", "scene"]].assign(
            x=x.astype(float), y=trials[self.measure].astype(float)
        )
        return rows.dropna(subset=["x", "y"])


def contrast_of(measure: str, levels: tuple[str | int, str | int], by: str | None) -> Contrast:
    if measure not in MEASURES:
        raise GazeforageError(
            f"There is no measure {measure}.{closest(measure, MEASURES)} Measures: {', '.join(MEASURES)}."
        )
    if len(levels) != 2 or str(levels[0]) == str(levels[1]):
        raise GazeforageError("A contrast needs two different levels, such as UnValEqPre and UnValUnPre.")
    by = by or ("condition" if MEASURES[measure] == "foraging" else "max_saccades")
    return Contrast(measure, by, (str(levels[0]), str(levels[1])))
