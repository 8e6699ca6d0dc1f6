"""Fit `nnelm-fitted` to people's searches: the read-out, the durations and the report."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from msgspec import Struct

from gazeforage.agents.nnelm.fitted import readout
from gazeforage.agents.nnelm.fitted.parameters import (
    FITTED_FILE,
    Durations,
    KnownScenes,
    SearchParameters,
    fixation_terms,
    search_digest,
)
from gazeforage.agents.nnelm.fitted.readout import CROWD_TERMS, EYE_TERMS, TERMS
from gazeforage.agents.parameters import read_parameters
from gazeforage.experiment.analysis.planned_settings import with_its_one_setting
from gazeforage.experiment.analysis.tasks.search.paths import on_study_scenes
from gazeforage.experiment.analysis.tasks.search.read_visions import read_visions
from gazeforage.experiment.fitting.choices import Choice, fit_weights, sampled, true_spread
from gazeforage.experiment.fitting.fitter import Fitter
from gazeforage.experiment.fitting.reports import fit_reports
from gazeforage.experiment.fitting.searches import Crowds, RecordedSearch, cell_of, read_searches
from gazeforage.experiment.records.tables.dataframes import Tables
from gazeforage.experiment.study.loading import Study
from gazeforage.protocols.tasks.search.settings import search_of
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.progress import progress_bar

MIN_PARTICIPANTS, MIN_SACCADES, MIN_REPORTS, MAX_SEARCHES = 2, 200, 50, 10_000
_TRAIT_TERMS = ("log_distance", "match")
"""The weights that differ between participants: saccade length, and the pull of the target."""
_log = logging.getLogger(__name__)


class SearchFitter(Fitter):
    sections = ("search", "scenes")
    argument = "scanpaths"

    def read(self, folder: Path) -> Tables:
        return read_visions(folder)

    def fit(self, tables: Tables) -> dict[str, Struct]:
        as_played = with_its_one_setting(self.study, "search")
        return fit_search(
            as_played, tables, device=self.device, options=self.options, scene_maps=self.scene_maps
        )


def fit_search(
    study: Study, tables: Tables, *, device: str, options: Mapping[str, Any], scene_maps: bool = True
) -> dict[str, Struct]:
    """Return the section `search`, and with `scene_maps` the section `scenes`.

    What the searches lack is kept as shipped, with a warning.
    """
    tables = on_study_scenes(study, tables)
    if len(tables.trials) > MAX_SEARCHES:
        _log.warning("The fit uses a random %d of the %d searches.", MAX_SEARCHES, len(tables.trials))
        tables = replace(tables, trials=tables.trials.sample(MAX_SEARCHES, random_state=0))
    searches = read_searches(study, tables, device, options)
    n_people = len({search.person for search in searches if len(search.path) > 1})
    n_saccades = sum(len(search.path) - 1 for search in searches)
    if n_people < MIN_PARTICIPANTS or n_saccades < MIN_SACCADES:
        raise GazeforageError(
            f"A fit of search needs at least {MIN_PARTICIPANTS} participants and {MIN_SACCADES} saccades; "
            f"found {n_people} and {n_saccades}. Run more sessions first."
        )
    _log.info("Fitting the read-out to %d saccades of %d participants.", n_saccades, n_people)
    shipped = read_parameters(FITTED_FILE, "search", SearchParameters)[0]
    crowds = Crowds(searches)
    with_others = [crowds.as_others_did(search) for search in searches] if scene_maps else searches
    choices = _choices(with_others, shipped)
    eye_weights = fit_weights(choices, np.zeros(len(EYE_TERMS)))[0]

    def model(some: Sequence[RecordedSearch], start: Sequence[float], n_terms: int) -> SearchParameters:
        weights, spreads = fit_weights(choices, np.pad(start, (0, n_terms - len(start))))
        return SearchParameters(
            weights=dict(zip(TERMS, weights.round(4).tolist(), strict=False)),
            eye_weights=dict(zip(EYE_TERMS, eye_weights.round(4).tolist(), strict=True)),
            participant_sd={name: round(float(spreads[TERMS.index(name)]), 4) for name in _TRAIT_TERMS},
            **_timing_and_reports(some, study, shipped, warns=some is searches),
        )

    plain = model(searches, eye_weights.tolist(), len(TERMS) - len(CROWD_TERMS))
    if not scene_maps:
        return {"search": plain}
    known = {search_digest(study.gallery, *keys): crowd for keys, crowd in crowds.of_all().items()}
    return {
        "search": plain,
        "scenes": KnownScenes(model(with_others, [*plain.weights.values()], len(TERMS)), known),
    }


def _choices(searches: Sequence[RecordedSearch], shipped: SearchParameters) -> list[Choice]:
    rng = np.random.default_rng(0)
    rough = np.array([shipped.weights.get(name, 0) for name in TERMS], np.float32)
    choices = []
    with progress_bar("Weighing each saccade", len(searches)) as advance:
        for search in searches:
            for step, landing_px in enumerate(search.path[1:], start=1):
                terms = readout.terms([search.scene], [search.path[:step]], search.gains[step - 1])[0]
                likely = readout.chances(readout.logits(rough, terms))
                choices.append(
                    sampled(search.person, terms, cell_of(search.scene.lattice, landing_px), likely, rng)
                )
            advance(1)
    return choices


def _timing_and_reports(
    searches: Sequence[RecordedSearch], study: Study, shipped: SearchParameters, *, warns: bool
) -> dict[str, Any]:
    fixations = [
        (
            s.person,
            s.durations_s[step - 1],
            fixation_terms(s.path[:step], s.path[step], finds=s.found and step == len(s.path) - 1),
        )
        for s in searches
        for step in range(1, len(s.path))
    ]
    clicks = [(s.person, float(s.row.location_time_s), s.report_terms) for s in searches]
    fitted: dict[str, Any] = {"fixation": _fit_durations(fixations), "location_time": _fit_durations(clicks)}
    reported = [search for search in searches if search.click_px and pd.notna(search.row.radius_px)]
    if len(reported) >= MIN_REPORTS:
        fitted["click"], fitted["radius"] = fit_reports(reported, search_of(study.protocol).radius)
    for name in ("fixation", "location_time", "click", "radius"):
        if fitted.get(name) is None:
            fitted[name] = getattr(shipped, name)
            if warns:
                _log.warning("Too little data to fit %s: the shipped parameters are kept for it.", name)
    return fitted


def _fit_durations(timed: Sequence[tuple[str, float, dict[str, float]]]) -> Durations | None:
    """Each entry has a person, seconds and terms. The slopes are those within people."""
    timed = [entry for entry in timed if entry[1] > 0]
    person = np.array([who for who, _, _ in timed])
    if len(timed) < MIN_REPORTS or len(set(person)) < MIN_PARTICIPANTS:
        return None
    logs = pd.Series(np.log([seconds for _, seconds, _ in timed]))
    terms = pd.DataFrame([terms for _, _, terms in timed], dtype=float)
    centred = (terms - terms.groupby(person).transform("mean")).to_numpy()
    slopes = np.linalg.solve(centred.T @ centred + np.eye(terms.shape[1]), centred.T @ logs.to_numpy())
    logs -= terms.to_numpy() @ slopes
    by_person = logs.groupby(person)
    within = logs - by_person.transform("mean") + logs.mean()
    precisions = by_person.size().to_numpy() / (within.var() + 1e-9)
    # The outer quantiles stop short of the extremes, which are mostly lost data.
    quantiles = np.quantile(within, np.linspace(0, 1, 51).clip(0.005, 0.995))
    return Durations(
        quantiles.round(4).tolist(),
        round(float(true_spread(by_person.mean().to_numpy(), precisions)), 4),
        {str(name): slope for name, slope in zip(terms, slopes.round(4).tolist(), strict=True) if slope},
    )
