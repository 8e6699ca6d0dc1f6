"""Fit `nnelm-fitted` to people's searches: the read-out, the durations and the report."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import log_softmax

from gazeforage.agents.nnelm.fitted import FITTED_FILE, Durations, SearchParameters
from gazeforage.agents.nnelm.lattice import Map
from gazeforage.agents.nnelm.readout import EYE_TERMS, TERMS, terms
from gazeforage.agents.parameters import read_parameters
from gazeforage.experiment.analysis.following import KEYS, Followed, follow, load_player, on_study_scenes
from gazeforage.experiment.fitting.reports import fit_reports
from gazeforage.experiment.records.tables import Tables
from gazeforage.experiment.study.loading import Study
from gazeforage.stimuli.errors import GazeforageError

MIN_PARTICIPANTS, MIN_SACCADES, MIN_REPORTS, MAX_SEARCHES = 2, 200, 50, 10_000
_TRAIT_TERMS = ("log_distance", "match")
"""The weights that differ between participants: saccade length, and the pull of the target."""
_RIDGE = 0.5
_MAX_STEPS = 40
_log = logging.getLogger(__name__)
Array = NDArray[np.float64]


def fit_search(study: Study, tables: Tables, *, device: str, options: Mapping[str, Any]) -> SearchParameters:
    """Return parameters fitted to complete searches. What they lack is kept as shipped, with a warning."""
    tables = on_study_scenes(study, tables)
    if len(tables.trials) > MAX_SEARCHES:
        _log.warning("The fit uses a random %d of the %d searches.", MAX_SEARCHES, len(tables.trials))
        tables = replace(tables, trials=tables.trials.sample(MAX_SEARCHES, random_state=0))
    searches = list(follow(study, tables, load_player("nnelm", study, "search", device, options)))
    margin_px = study.protocol.search.target_margin_px
    choices = [(search, n) for search in searches if (n := _saccades_before_finding(search, margin_px))]
    n_people, n_saccades = len({search.participant for search, _ in choices}), sum(n for _, n in choices)
    if n_people < MIN_PARTICIPANTS or n_saccades < MIN_SACCADES:
        raise GazeforageError(
            f"A fit of search needs at least {MIN_PARTICIPANTS} participants and {MIN_SACCADES} saccades; "
            f"found {n_people} and {n_saccades}. Run more sessions first."
        )
    _log.info("Fitting the read-out to %d saccades of %d participants.", n_saccades, n_people)
    eye_weights, _ = _fit_read_out(choices, np.zeros(len(EYE_TERMS)))
    weights, participant_sd = _fit_read_out(choices, np.pad(eye_weights, (0, len(TERMS) - len(EYE_TERMS))))
    fixations = tables.fixations[tables.fixations.duplicated(KEYS, keep="last")]
    measured = {
        "fixation": _fit_durations(fixations[~fixations["clipped"].fillna(False)], "duration_s"),
        "location_time": _fit_durations(tables.trials, "location_time_s"),
    }
    fitted: dict[str, Any] = {name: durations for name, durations in measured.items() if durations}
    reports = tables.trials.dropna(subset=["response_x_px", "response_y_px", "radius_px"]).set_index(KEYS)
    if len(reported := [search for search in searches if search[:2] in reports.index]) >= MIN_REPORTS:
        reports = reports.loc[[search[:2] for search in reported]]
        fitted["click"], fitted["radius"] = fit_reports(reported, reports, study.protocol.search.radius)
    for name in ("fixation", "location_time", "click", "radius"):
        if name not in fitted:
            _log.warning("Too little data to fit %s: the shipped parameters are kept for it.", name)
            fitted[name] = getattr(read_parameters(FITTED_FILE, "search", SearchParameters)[0], name)
    return SearchParameters(
        weights=dict(zip(TERMS, weights.round(4).tolist(), strict=True)),
        eye_weights=dict(zip(EYE_TERMS, eye_weights.round(4).tolist(), strict=True)),
        participant_sd={name: round(float(participant_sd[TERMS.index(name)]), 4) for name in _TRAIT_TERMS},
        **fitted,
    )


def _saccades_before_finding(search: Followed, margin_px: int) -> int:
    landings, target = search.view.fixations[1:], search.view.truth()
    return next((n for n, at in enumerate(landings, 1) if target.contains(*at, margin_px)), len(landings))


def _designs(choices: Sequence[tuple[Followed, int]]) -> Iterator[tuple[str, Map, int]]:
    """Yield each saccade's participant, terms × cells, and landing cell. They are too large to keep."""
    for search, n_saccades in choices:
        path, belief = search.view.fixations, search.view.memory
        for step in range(n_saccades):
            row, column = belief.lattice.locate(*path[step + 1])
            maps = terms(belief.maps, path[: step + 1], search.maps[step])
            yield search.participant, maps, row * belief.lattice.columns + column


def _fit_read_out(choices: Sequence[tuple[Followed, int]], start: Array) -> tuple[Array, Array]:
    """Return the first terms' weights of greatest likelihood, by Newton's method, and their spread."""
    weights, size = start, len(start)
    best, step = -np.inf, np.zeros(size)
    for _ in range(_MAX_STEPS):
        score = -_RIDGE * float(weights @ weights) / 2
        gradients: dict[str, Any] = {}
        curvatures: dict[str, Any] = {}
        for participant, maps, cell in _designs(choices):
            log_chances = log_softmax(weights @ maps[:size])
            chances = np.exp(log_chances)
            centred = maps[:size] - (maps[:size] @ chances)[:, None]
            score += log_chances[cell]
            gradients[participant] = gradients.get(participant, 0) + centred[:, cell]
            curvatures[participant] = curvatures.get(participant, 0) + (centred * chances) @ centred.T
        if score < best:  # the last step overshot
            step = step / 2
            weights = weights - step
            continue
        gradient, curvature = np.array(list(gradients.values())), np.array(list(curvatures.values()))
        slope = gradient.sum(0) - _RIDGE * weights
        best, step = score, np.linalg.solve(curvature.sum(0) + _RIDGE * np.eye(size), slope)
        weights = weights + step
        if slope @ step < 0.5:
            information = curvature.diagonal(axis1=1, axis2=2) + 1e-9
            return weights, _true_spread(gradient / information, information)
    raise GazeforageError(
        "The fit of the read-out did not settle. Check that the scanpaths match the scenes."
    )


def _true_spread(estimates: Array, precisions: Array) -> Array:
    """Return the deviation between participants, less what sampling explains (DerSimonian and Laird)."""
    total = precisions.sum(0)
    excess = (
        (precisions * (estimates - (precisions * estimates).sum(0) / total) ** 2).sum(0) - len(estimates) + 1
    )
    return np.asarray(np.sqrt(excess.clip(min=0) / (total - (precisions**2).sum(0) / total)))


def _fit_durations(rows: pd.DataFrame, column: str) -> Durations | None:
    rows = rows[rows[column] > 0]
    if len(rows) < MIN_REPORTS or rows["participant"].nunique() < MIN_PARTICIPANTS:
        return None
    logs = rows[column].map(np.log)
    by_person = logs.groupby(rows["participant"])
    within = logs - by_person.transform("mean") + logs.mean()
    precisions = by_person.size().to_numpy() / (within.var() + 1e-9)
    # The outer quantiles stop short of the extremes, which are mostly lost data.
    quantiles = np.quantile(within, np.linspace(0, 1, 51).clip(0.005, 0.995))
    return Durations(
        quantiles.round(4).tolist(), round(float(_true_spread(by_person.mean().to_numpy(), precisions)), 4)
    )
