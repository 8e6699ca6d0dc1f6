"""Getting back the pictures that a recorded session showed. They are known by digest, not by name."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from gazeforage.experiment.records.reading import read_tables
from gazeforage.experiment.records.sessions import RecordedSession, Runs
from gazeforage.experiment.records.tables import Tables
from gazeforage.experiment.study.loading import Study, assemble_study
from gazeforage.protocols.schema import Protocol
from gazeforage.protocols.settings import Settings
from gazeforage.stimuli.catalogue import Stimulus
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.gallery import Kind, key_of


def study_as_run(
    session: RecordedSession, folder: str | Path | None = None, *, paths_from: Protocol | None = None
) -> Study:
    """Return a session's own protocol, rig and catalogue, with its pictures. Raises if those have changed.

    `folder` is the study folder, if the session has been moved away from it. `paths_from` is a protocol
    that says where the stimuli lie now.
    """
    folder = session.study_folder if folder is None else Path(folder)
    protocol = session.protocol if paths_from is None else _with_paths(session.protocol, paths_from)
    try:
        study = assemble_study(folder, protocol, session.rig)
    except GazeforageError as error:
        raise GazeforageError(
            f"The stimuli of {session.folder.name} cannot be read.", *error.args[:3]
        ) from None
    catalogue = session.header.catalogue
    items = _names_now(session, catalogue.items, study.catalogue.items, folder)
    scenes = _names_now(session, catalogue.scenes, study.catalogue.scenes, folder)
    keys = {key_of("item", then): key_of("item", now) for then, now in items.items()}
    pictures = _names_now(session, catalogue.pictures, study.catalogue.pictures, folder)
    kind: Kind
    for kind in ("picture", "cutout"):
        keys |= {key_of(kind, then): key_of(kind, now) for then, now in pictures.items()}
    for kind in ("scene", "cue", "saliency"):
        keys |= {key_of(kind, then): key_of(kind, now) for then, now in scenes.items()}
    return replace(study, catalogue=catalogue, gallery=study.gallery.renamed(keys))


def read_own_people(study: Study, *, layouts: bool = False) -> Tables:
    """Return the tables of a study's people, under its present scene names.

    Raises if the study no longer has a picture or scene that one of them had.
    """
    tables = read_tables(study.folder, layouts=layouts)
    scenes = tables.trials["scene"].copy()
    for session in Runs(study.folder):
        own = tables.trials["participant"] == session.participant
        names = names_in_study(session, study, scenes[own].dropna())
        scenes[own] = scenes[own].map(names)
    return replace(tables, trials=tables.trials.assign(scene=scenes))


def names_in_study(session: RecordedSession, study: Study, searched: pd.Series) -> dict[str, str]:
    """Return the study's name for each scene that a session searched. Raises if a stimulus has changed."""
    catalogue = session.header.catalogue
    if study.catalogue.items:
        _names_now(session, catalogue.items, study.catalogue.items, study.folder)
    if session.protocol.search.fit_within_px != study.protocol.search.fit_within_px:
        search = study.protocol.search.model_copy(
            update={"fit_within_px": session.protocol.search.fit_within_px}
        )  # a scene's digest includes its size, and searches can be scaled
        study = assemble_study(study.folder, study.protocol.model_copy(update={"search": search}), study.rig)
    names = set(searched)
    shown = [scene for scene in catalogue.scenes if scene.name in names]
    return _names_now(session, shown, study.catalogue.scenes, study.folder)


def _names_now(
    session: RecordedSession, then: Sequence[Stimulus], now: Sequence[Stimulus], folder: Path
) -> dict[str, str]:
    unchanged = {(each.name, each.digest) for each in now}
    by_digest = {each.digest: each.name for each in now}
    if changed := sorted(each.name for each in then if each.digest not in by_digest):
        raise GazeforageError(
            f"{len(changed)} of the stimuli of {session.folder.name} have changed or gone since it ran, "
            f"such as {changed[0]}. Restore them in {folder}."
        )
    return {
        each.name: each.name if (each.name, each.digest) in unchanged else by_digest[each.digest]
        for each in then
    }


def _with_paths(protocol: Protocol, other: Protocol) -> Protocol:
    sections = {}
    for name, section in protocol:
        if isinstance(section, Settings) and hasattr(other, name):
            paths = {
                key: getattr(getattr(other, name), key) for key in section.PATHS if getattr(section, key)
            }
            sections[name] = section.model_copy(update={key: path for key, path in paths.items() if path})
    return protocol.model_copy(update=sections)
