"""A study's own people, as `evaluate` and `fit` take them: on the stimuli that they saw."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from gazeforage.experiment.records.pictures import ChangedStimuliError, changed_stimuli, study_as_run
from gazeforage.experiment.records.sessions.folders import RecordedSession, Runs
from gazeforage.experiment.records.tables.dataframes import Tables
from gazeforage.experiment.records.tables.reading import read_tables
from gazeforage.experiment.study.loading import Study, assemble_study
from gazeforage.protocols.tasks.search.settings import search_of
from gazeforage.stimuli.catalogue import Stimulus
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.gallery import (
    present_names,
)


def own_people(study: Study, *, layouts: bool = False) -> tuple[Study, Tables]:
    """Return a study that has the stimuli which its people saw, and their tables under its scene names.

    That is the study itself or, if its files now read differently, the one that its first person met.
    """
    try:
        return study, read_own_people(study, layouts=layouts)
    except ChangedStimuliError:
        as_run = study_as_run(next(iter(Runs(study.folder))), study.folder)
    try:
        return as_run, read_own_people(as_run, layouts=layouts)
    except ChangedStimuliError as error:
        hint = "If none was touched, not everyone met the same stimuli; `gazeforage check` says who differs."
        raise GazeforageError(*error.args, hint) from None


def read_own_people(study: Study, *, layouts: bool = False) -> Tables:
    """Return the tables of a study's people, under its present scene names.

    Raises if the study no longer has a picture or scene that one of them had.
    """
    tables = read_tables(study.folder, layouts=layouts)
    scenes = tables.trials["scene"].copy()
    for session in Runs(study.folder):
        own = tables.trials["participant"] == session.participant
        names = names_in_study(session, study, scenes[own].dropna())
        scenes[own] = scenes[own].map(names).astype(scenes.dtype)
    return replace(tables, trials=tables.trials.assign(scene=scenes))


def names_in_study(session: RecordedSession, study: Study, searched: pd.Series) -> dict[str, str]:
    """Return the study's name for each scene that a session searched. Raises if a stimulus has changed."""
    catalogue = session.header.catalogue
    if study.catalogue.items:
        _names_now(session, catalogue.items, study.catalogue.items, study.folder)
    if search_of(session.protocol).fit_within_px != search_of(study.protocol).fit_within_px:
        search = search_of(study.protocol).model_copy(
            update={"fit_within_px": search_of(session.protocol).fit_within_px}
        )  # a scene's digest includes its size, and searches can be scaled
        study = assemble_study(study.folder, study.protocol.model_copy(update={"search": search}), study.rig)
    names = set(searched)
    shown = [scene for scene in catalogue.scenes if scene.name in names]
    return _names_now(session, shown, study.catalogue.scenes, study.folder)


def _names_now(
    session: RecordedSession, then: Sequence[Stimulus], now: Sequence[Stimulus], folder: Path
) -> dict[str, str]:
    names = present_names(then, now)
    if changed := [each for each in then if each.name not in names]:
        raise changed_stimuli(session, changed, folder)
    return names
