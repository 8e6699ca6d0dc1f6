"""Linear mixed models with crossed intercepts for participant and scene."""

from typing import NamedTuple

import mixedlm
import numpy as np
import pandas as pd
from mixedlm.diagnostics import r2_nakagawa
from mixedlm.models.checks import ModelCheckError

from gazeforage.experiment.analysis.selection import TRIAL, rows_of
from gazeforage.experiment.analysis.tasks.search.finding import CLASSES, search_trials, without_slips
from gazeforage.experiment.analysis.tasks.search.maps import MAP_FEATURES
from gazeforage.experiment.records.tables.dataframes import Tables
from gazeforage.stimuli.errors import GazeforageError, closest

MIN_LEVELS = 5
"""Fewer participants or scenes say too little about their variance."""
PREDICTION_SCORES = ("auc", "ig", "nss", "ll")
_GROUPS = ("participant", "scene", "picture")


class MixedModel(NamedTuple):
    """`effects` has a row for each term: `estimate`, `se`, `t`, and a 95 % interval from `low` to `high`."""

    formula: str
    effects: pd.DataFrame
    n: int
    aic: float
    """Of the maximum-likelihood fit, so it can choose among fixed effects."""
    conditional_r2: float
    singular: bool
    """Whether a variance was estimated as zero."""


def mixed_model(data: pd.DataFrame, formula: str, *, profile: bool = False) -> MixedModel:
    """Fit `formula + (1 | participant) + (1 | scene)` by REML, leaving out rows with a missing value.

    A column of numbers gets a slope, even if they are stored as text. Any other gets a term for each level
    after the first in the alphabet, such as `view[window]`. Where scenes share a `picture`, that takes the
    place of `scene`; and in arrays, which have neither, only participants are random.

    Intervals are Wald's, or with `profile` the slower ones from the profile likelihood.

    Parameters
    ----------
    data
        One row for each trial, with the columns `participant` and `scene`.
    formula
        The fixed part, as in R: `radius_px ~ found`.
    """
    whole = f"{formula} + " + " + ".join(f"(1 | {group})" for group in _groups_in(data))
    try:
        names = sorted(mixedlm.parse_formula(whole).all_variables)
        if absent := [name for name in names if name not in data]:
            raise GazeforageError(f"There is no column {absent[0]}.{closest(absent[0], data.columns)}")
        rows = data[names].dropna()
        _refuse_too_few(rows, formula)
        rows = rows.assign(**{name: _as_a_predictor(rows[name]) for name in names if name not in _GROUPS})
        fit = mixedlm.lmer(whole, rows, control=mixedlm.LmerControl(check_singular=False, check_rankX="stop"))
    except (ValueError, ModelCheckError, np.linalg.LinAlgError) as error:
        raise GazeforageError(f"{formula} cannot be fitted to these trials: {error}") from error
    effects = pd.DataFrame({"estimate": fit.fixef()}).assign(se=np.sqrt(np.diag(fit.vcov())))
    by_likelihood = fit.refitML()
    bounds = by_likelihood.confint(method="profile") if profile else fit.confint(method="Wald")
    intervals = pd.DataFrame(bounds, index=["low", "high"])
    effects = effects.assign(t=effects["estimate"] / effects["se"]).join(intervals.T).rename_axis("term")
    effects = effects.rename(
        index=lambda term: ":".join(_level_named(each, rows) for each in term.split(":"))
    )
    return MixedModel(
        whole, effects, len(rows), by_likelihood.AIC(), r2_nakagawa(fit).conditional, fit.isSingular()
    )


def _groups_in(data: pd.DataFrame) -> list[str]:
    if "scene" in data and data["scene"].isna().all():
        return ["participant"]
    shares_pictures = {"picture", "scene"} <= set(data) and 0 < data["picture"].nunique() < data[
        "scene"
    ].nunique()
    return ["participant", "picture" if shares_pictures else "scene"]


def _as_a_predictor(column: pd.Series) -> pd.Series:
    numbers = pd.to_numeric(column.astype(object), errors="coerce")
    if numbers.notna().all():
        return numbers.astype(float)
    return column.astype(str).astype("category")


def _level_named(term: str, rows: pd.DataFrame) -> str:
    """The library numbers a factor's levels: `view.1`."""
    name, _, number = term.rpartition(".")
    if name in rows and number.isdecimal() and rows[name].dtype == "category":
        return f"{name}[{rows[name].cat.categories[int(number)]}]"
    return term


def _refuse_too_few(rows: pd.DataFrame, formula: str) -> None:
    for name, count in rows.nunique().items():
        needed = MIN_LEVELS if name in _GROUPS else 2
        if count < needed:
            raise GazeforageError(f"{formula} needs {needed} different values of {name}; found {count}.")


def _z_scores(values: pd.Series) -> pd.Series:
    numbers = values.astype(float)
    return (numbers - numbers.mean()) / (numbers.std() or 1)


def model_trials(tables: Tables, features: pd.DataFrame | None = None) -> pd.DataFrame:
    """Return the search trials as the published models take them, with any `map_features`.

    Slips are left out. `budget`, `error`, `length` and the features are z-scores, and `log_radius` is a
    natural logarithm. `guessed_right` is ~TFO & TFR, and `guessed_wrong` is ~TFO & ~TFR.
    """
    trials = without_slips(search_trials(tables))
    sources = {"budget": "max_saccades", "error": "click_error_px", "length": "path_length"}
    if features is not None:
        trials = trials.merge(features[[*TRIAL, *MAP_FEATURES]], on=TRIAL, how="left")
        sources |= {name: name for name in MAP_FEATURES}
    return trials.assign(
        log_radius=np.log(trials["radius_px"]),
        guessed_right=trials["trial_class"] == CLASSES[2],
        guessed_wrong=trials["trial_class"] == CLASSES[3],
        **{name: _z_scores(trials[source]) for name, source in sources.items()},
    )


RESPONSE_FORMULAS = {
    "click_error": "click_error_px ~ budget * found",
    "click_to_gaze": "click_to_gaze_px ~ budget * found",
    "radius_by_class": "log_radius ~ budget * guessed_right + budget * guessed_wrong",
    "radius_by_found": "log_radius ~ budget * found",
    "radius_by_path": "log_radius ~ error + length",
}


def published_models(
    tables: Tables,
    *,
    features: pd.DataFrame | None = None,
    predictions: pd.DataFrame | None = None,
    profile: bool = False,
) -> dict[str, MixedModel]:
    """Return the mixed models of the interrupted-search study, by name.

    Five need only the tables. `features`, from `map_features`, adds a model of the radius for each, and
    three of Dist2D on subsets. `predictions`, a model's scores for each fixation with the click as a last
    one (`is_response`), adds a model for each score.

    Parameters
    ----------
    profile
        As for `mixed_model`.
    """
    jobs = model_jobs(tables, features, predictions)
    return {name: mixed_model(rows, formula, profile=profile) for name, (rows, formula) in jobs.items()}


def model_jobs(
    tables: Tables, features: pd.DataFrame | None, predictions: pd.DataFrame | None
) -> dict[str, tuple[pd.DataFrame, str]]:
    """Return the rows and the formula of each of the `published_models`."""
    trials = model_trials(tables, features)
    jobs = {name: (trials, formula) for name, formula in RESPONSE_FORMULAS.items()}
    if features is not None:
        base, unseen = RESPONSE_FORMULAS["radius_by_path"], trials[~trials["found"]]
        jobs |= {f"radius_by_{name}": (trials, f"{base} + {name}") for name in MAP_FEATURES}
        jobs |= {
            "dist2d_when_found": (trials[trials["found"]], f"{base} + dist2d"),
            "dist2d_when_not_found": (unseen, f"{base} + dist2d"),
            "dist2d_when_not_found_given_report": (unseen, f"{base} + dist2d + guessed_right"),
        }
    if predictions is not None:
        scores = [name for name in PREDICTION_SCORES if name in predictions]
        steps = predictions[[*TRIAL, "is_response", *scores]]
        steps = rows_of(steps, trials, "scene", "guessed_right", "guessed_wrong")
        terms = "is_response * guessed_right + is_response * guessed_wrong"
        jobs |= {name: (steps, f"{name} ~ {terms}") for name in scores}
    return jobs
