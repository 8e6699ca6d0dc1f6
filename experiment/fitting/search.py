"""Fit `nnelm-fitted` to people's searches: the read-out, the durations and the report."""

import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd
from msgspec import Struct

from gazeforage.agents.nnelm.fitted import readout
from gazeforage.agents.nnelm.fitted.parameters import (
    FITTED_FILE,
    PX_PER_DEG,
    KnownScenes,
    SearchParameters,
    fixation_terms,
    search_digest,
)
from gazeforage.agents.nnelm.fitted.people import Shifts
from gazeforage.agents.nnelm.fitted.readout import CROWD_TERMS, EYE_TERMS, TERMS
from gazeforage.agents.out_of_range import range_of_design
from gazeforage.agents.parameters import read_parameters
from gazeforage.agents.playing.aspects import Viewing
from gazeforage.agents.ranges import RANGE_SECTION
from gazeforage.experiment.analysis.planned_settings import with_its_one_setting
from gazeforage.experiment.analysis.tasks.search.paths import on_study_scenes
from gazeforage.experiment.analysis.tasks.search.read_visions import read_visions
from gazeforage.experiment.fitting.arrays import ArrayFitter
from gazeforage.experiment.fitting.choices import Array, Choice, derivatives, fit_weights, sampled
from gazeforage.experiment.fitting.fitter import Fitter
from gazeforage.experiment.fitting.reports import Reports
from gazeforage.experiment.fitting.search_durations import Timed, fit_durations
from gazeforage.experiment.fitting.search_people import Testimony, cohort_of, with_population
from gazeforage.experiment.fitting.searches import Crowds, RecordedSearch, cell_of, read_searches
from gazeforage.experiment.records.tables.dataframes import Tables
from gazeforage.experiment.study.loading import Study
from gazeforage.protocols.planning.design import cells_of_task
from gazeforage.protocols.tasks.search.settings import search_of
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.progress import progress_bar

MIN_PARTICIPANTS, MIN_SACCADES, MIN_REPORTS, MAX_SEARCHES = 2, 200, 50, 10_000
_SHARED_TERMS = ("distance_late", "match_near", "match_first", "match_second", "match_late", "match_by_ease")
"""The weights that everyone shares. One person's data say too little of them."""
_log = logging.getLogger(__name__)


class SearchFitter(Fitter):
    sections = ("search", "scenes", f"search{RANGE_SECTION}", *ArrayFitter.sections)
    argument = "scanpaths"

    def read(self, folder: Path) -> Tables:
        return read_visions(folder)

    def fit(self, tables: Tables) -> dict[str, Struct]:
        """Searches of arrays go to `guided`, and those of scenes to `nnelm-fitted`."""
        trials = tables.trials
        is_in_array = trials["scene"].isna()
        sections: dict[str, Struct] = {}
        if is_in_array.any():
            sections |= ArrayFitter(**vars(self)).fit(replace(tables, trials=trials[is_in_array]))
        if not is_in_array.all():
            sections |= self._fit_scenes(replace(tables, trials=trials[~is_in_array]))
        return sections

    def _fit_scenes(self, tables: Tables) -> dict[str, Struct]:
        as_played = with_its_one_setting(_without_arrays(self.study), "search")
        sections = fit_search(
            as_played, tables, device=self.device, options=self.options, scene_maps=self.scene_maps
        )
        viewing = Viewing(as_played.catalogue.scenes, as_played.gallery, as_played.rig.distance_px)
        return sections | {f"search{RANGE_SECTION}": range_of_design(as_played.protocol, "search", viewing)}


def _without_arrays(study: Study) -> Study:
    protocol = study.protocol
    of_arrays = {cell.source for cell in cells_of_task(protocol, "search") if search_of(cell.settings).array}
    if not of_arrays:
        return study
    blocks = tuple(block for source, block in enumerate(protocol.blocks) if source not in of_arrays)
    return replace(study, protocol=protocol.model_copy(update={"blocks": blocks}))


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
        weights = fit_weights(choices, np.pad(start, (0, n_terms - len(start))))[0]
        parts, testimonies, reports = _timing_and_reports(some, study, shipped, warns=some is searches)
        pooled = SearchParameters(
            weights=dict(zip(TERMS, weights.tolist(), strict=False)),
            eye_weights=dict(zip(EYE_TERMS, eye_weights.tolist(), strict=True)),
            participant_sd={},
            px_per_deg=PX_PER_DEG,
            **parts,
        )
        fitted = with_population(pooled, [*_habits_of_each(choices, weights), *testimonies], shipped)
        cohort = cohort_of(fitted)
        fitted = _recentred(fitted, choices, cohort)
        return _rounded(reports.recentred(fitted, cohort) if reports else fitted)

    plain = model(searches, eye_weights.tolist(), len(TERMS) - len(CROWD_TERMS))
    if not scene_maps:
        return {"search": plain}
    known = {search_digest(study.gallery, *keys): crowd for keys, crowd in crowds.of_all().items()}
    return {
        "search": plain,
        "scenes": KnownScenes(model(with_others, [*plain.weights.values()], len(TERMS)), known),
    }


def _recentred(
    fitted: SearchParameters, choices: Sequence[Choice], cohort: Sequence[Shifts]
) -> SearchParameters:
    """Return the average weights with which a cohort that differs so chooses as the people did.

    A softmax is not linear, so a cohort around the pooled weights would be more erratic than they were.
    """
    shifts = np.array([[each.get(f"weights.{term}", 0) for term in TERMS] for each in cohort], np.float32)
    shifts[:, len(fitted.weights) :] = 0
    by_strangers = [
        choice._replace(log_sampling=choice.log_sampling - shifts[number % len(shifts)] @ choice.terms)
        for number, choice in enumerate(choices)
    ]
    weights = fit_weights(by_strangers, np.array(list(fitted.weights.values())))[0]
    return msgspec.structs.replace(fitted, weights=dict(zip(TERMS, weights.tolist(), strict=False)))


def _rounded(fitted: SearchParameters) -> SearchParameters:
    shortened = json.loads(msgspec.json.encode(fitted), parse_float=lambda digits: round(float(digits), 4))
    return msgspec.convert(shortened, SearchParameters)


def _habits_of_each(choices: Sequence[Choice], weights: Array) -> Iterator[Testimony]:
    """Yield the slope and the curvature of each person's likelihood, at everyone's weights."""
    own = [place for place, term in enumerate(TERMS[: len(weights)]) if term not in _SHARED_TERMS]
    traits = [f"weights.{TERMS[place]}" for place in own]
    for person in dict.fromkeys(choice.person for choice in choices):
        _, slope, curvature = derivatives([choice for choice in choices if choice.person == person], weights)
        yield Testimony(person, traits, slope[own], curvature[np.ix_(own, own)])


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
) -> tuple[dict[str, Any], list[Testimony], Reports | None]:
    clicks = [Timed(s.person, float(s.row.location_time_s), s.report_terms) for s in searches]
    fitted: dict[str, Any] = {}
    testimonies: list[Testimony] = []
    for name, timed in (("fixation", list(_fixations(searches))), ("location_time", clicks)):
        timed = [each for each in timed if each.seconds > 0]
        if len(timed) >= MIN_REPORTS and len({each.person for each in timed}) >= MIN_PARTICIPANTS:
            fitted[name], of_each = fit_durations(name, timed)
            testimonies += of_each
    reported = [search for search in searches if search.click_px and pd.notna(search.row.radius_px)]
    reports = Reports(reported, search_of(study.protocol).radius) if len(reported) >= MIN_REPORTS else None
    if reports:
        fitted |= {"click": reports.click, "radius": reports.radius}
        testimonies += reports.testimonies()
    for name in ("fixation", "location_time", "click", "radius"):
        if name not in fitted:
            fitted[name] = getattr(shipped, name)
            if warns:
                _log.warning("Too little data to fit %s: the shipped parameters are kept for it.", name)
    return fitted, testimonies, reports


def _fixations(searches: Sequence[RecordedSearch]) -> Iterator[Timed]:
    for search in searches:
        path = search.path
        for step in range(1, len(path)):
            finds = search.found and step == len(path) - 1
            terms = fixation_terms(path[:step], path[step], finds=finds, unit_px=search.scene.scale.unit_px)
            yield Timed(search.person, search.durations_s[step - 1], terms)
