"""Where people looked, at each level of the study's factors."""

import io
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from matplotlib import colormaps
from PIL import Image

from gazeforage.experiment.analysis.effects.results import Analysis
from gazeforage.experiment.analysis.figures.cohorts import Cohort
from gazeforage.experiment.analysis.figures.examples import Scanpath, Scanpaths
from gazeforage.experiment.analysis.figures.parts import data_uri
from gazeforage.experiment.analysis.selection import TRIAL, path_fixations
from gazeforage.experiment.analysis.statistics.terms import AnalysedFactor
from gazeforage.protocols.planning.prose import counted

_BINS = 96
_BLUR_BINS = 2.0
_MOST_FACTORS = 3
_MOST_LEVELS = 8


def gaze_maps(cohort: Cohort, analysis: Analysis, task: str) -> Iterator[Scanpaths]:
    trials = cohort.scored(task).dropna(subset=["width_px", "height_px"])
    fixations = path_fixations(cohort.tables, trials, "width_px", "height_px")
    fixations = fixations[fixations["fixation"] > 0].dropna(subset=["x_px", "y_px", "duration_s"])
    if fixations.empty:
        return
    size_px = (int(trials["width_px"].median()), int(trials["height_px"].median()))
    factors = {
        f.name: f for each in analysis.findings if each.task == task for f in reversed(each.crossing.factors)
    }
    shown = [factor for factor in factors.values() if len(factor.levels) <= _MOST_LEVELS][::-1][
        :_MOST_FACTORS
    ]
    each_map: Sequence[AnalysedFactor | None] = shown
    for factor in each_map or [None]:
        parts = _by_level(fixations, analysis, factor)
        maps = {name: _density(own) for name, own in parts.items() if len(own)}
        most = max((each.max() for each in maps.values()), default=0) or 1
        pictures = [
            Scanpath(
                name, f"{counted(len(parts[name]), 'fixation')}.", size_px, _picture(each / most), [], [], []
            )
            for name, each in maps.items()
        ]
        title = f"Gaze in {task}, by {factor.spoken}" if factor else f"Gaze in {task}"
        caption = (
            "The share of looking time at each place on the stimulus, from black for none to pale yellow for "
            "the most, on one scale. Everyone is pooled, and the fixation at the start is left out."
        )
        yield Scanpaths(title, caption, pictures, is_of_maps=True)


def _by_level(
    fixations: pd.DataFrame, analysis: Analysis, factor: AnalysedFactor | None
) -> dict[str, pd.DataFrame]:
    if factor is None:
        return {"All trials": fixations}
    levels = (
        analysis.levels[factor.name].reindex(pd.MultiIndex.from_frame(fixations[TRIAL])).fillna("").to_numpy()
    )
    return {
        f"{factor.spoken.capitalize()}: {words}": fixations[levels == level]
        for level, words in zip(factor.levels, factor.spoken_levels, strict=True)
    }


def _density(fixations: pd.DataFrame) -> np.ndarray:
    down, across = (
        (fixations[place] / fixations[size]).to_numpy(float)
        for place, size in (("y_px", "height_px"), ("x_px", "width_px"))
    )
    weights = fixations["duration_s"].to_numpy(float)
    times_s = np.histogram2d(down, across, _BINS, [[0, 1], [0, 1]], weights=weights)[0]
    blur = np.exp(-0.5 * np.square(np.subtract.outer(np.arange(_BINS), np.arange(_BINS)) / _BLUR_BINS))
    return np.asarray(blur @ times_s @ blur / (times_s.sum() or 1))


def _picture(shares: np.ndarray) -> str:
    png = io.BytesIO()
    Image.fromarray(colormaps["inferno"](shares, bytes=True)[..., :3]).save(png, "PNG")
    return data_uri("png", png)
