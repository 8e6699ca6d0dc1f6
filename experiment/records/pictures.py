"""Getting back the pictures that a recorded session showed. They are known by digest, not by name."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from gazeforage.experiment.records.sessions.folders import RecordedSession, Runs
from gazeforage.experiment.records.tables.dataframes import Tables
from gazeforage.experiment.records.tables.reading import read_tables
from gazeforage.experiment.study.loading import Study, assemble_study
from gazeforage.experiment.study.places import places_by_setting
from gazeforage.protocols.planning.plan import Plan, task_of
from gazeforage.protocols.planning.task import task_named
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.protocols.tasks.search.settings import search_of
from gazeforage.stimuli.catalogue import Illustration, Item, Scene, Stimulus
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.gallery import (
    Gallery,
    Source,
    entries_of,
    key_of,
    lost_source,
    present_names,
)
from gazeforage.stimuli.scenes.finding import PictureSearch


class _ChangedStimuliError(GazeforageError):
    pass


@dataclass(frozen=True, repr=False)
class _StudyAsRun(Study):
    session: RecordedSession

    def __reduce__(self) -> tuple[Any, ...]:
        return study_as_run, (self.session, self.folder.resolve())


def study_as_run(
    session: RecordedSession, folder: str | Path | None = None, *, needs_all: bool = True
) -> Study:
    """Return a session's own protocol, rig and catalogue, with the pixels that it began with.

    The study's present files only tell where to look. Raises if a picture that the session shows has changed
    or gone; without `needs_all`, only when that picture is asked for. `folder` is the study folder, if the
    session has been moved away from it.
    """
    folder = session.study_folder if folder is None else Path(folder)
    protocol = session.protocol
    catalogue = session.header.catalogue
    search = PictureSearch(folder, places_by_setting(folder, protocol))
    sources: dict[str, Source] = {}
    found: set[tuple[str, str]] = set()
    for task in protocol.task_order:
        stimuli = task_named(task).load_again(protocol, catalogue, search)
        sources |= stimuli.sources
        found |= {(each.name, each.digest) for each in entries_of(stimuli)}
    lost = [each for each in entries_of(catalogue) if (each.name, each.digest) not in found]
    needed = _shown_in(session, lost) if lost and needs_all else []
    if needed:
        raise _changed(session, needed, folder)
    for each in lost:  # other participants saw these, and a model may ask for them
        sources |= dict.fromkeys(_keys_of(each), lost_source(_changed(session, [each], folder)))
    gallery = Gallery(sources, _font(protocol, search))
    return _StudyAsRun(folder, protocol, session.rig, catalogue, gallery, session)


def _shown_in(session: RecordedSession, stimuli: Sequence[Stimulus]) -> list[Stimulus]:
    """Leave out the scenes, and the pictures of the pool, that are dealt only to other participants."""
    header = session.header
    names: set[str] = set()
    for block in Plan(session.protocol, header.catalogue, header.slot, header.levels).blocks:
        names.update(task_of(block).stimuli_dealt(block, header.catalogue))
    return [each for each in stimuli if each.name in names or isinstance(each, Illustration)]


def _keys_of(stimulus: Stimulus) -> Iterator[str]:
    if isinstance(stimulus, Item):
        yield key_of("item", stimulus.name)
    elif isinstance(stimulus, Scene):
        yield key_of("scene", stimulus.name)
        yield key_of("cue", stimulus.name)


def _font(protocol: Protocol, search: PictureSearch) -> Path | None:
    """A font has no digest. It is known by its name or, failing that, by what the protocol names now."""
    typed = protocol.look.font
    if typed is None:
        return None
    suffix = Path(typed).suffix.lower()
    same_name = [file for file in search.files_like(typed) if file.suffix.lower() == suffix]
    font = same_name[0] if same_name else search.place_of("font")
    if font is None:
        raise GazeforageError(f"The font {typed} is gone. Restore it, or name its new place in look.font.")
    return font


def own_people(study: Study, *, layouts: bool = False) -> tuple[Study, Tables]:
    """Return a study that has the stimuli which its people saw, and their tables under its scene names.

    That is the study itself or, if its files now read differently, the one that its first person met.
    """
    try:
        return study, read_own_people(study, layouts=layouts)
    except _ChangedStimuliError:
        as_run = study_as_run(next(iter(Runs(study.folder))), study.folder)
    try:
        return as_run, read_own_people(as_run, layouts=layouts)
    except _ChangedStimuliError as error:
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
        scenes[own] = scenes[own].map(names)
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
        raise _changed(session, changed, folder)
    return names


def _changed(session: RecordedSession, stimuli: Sequence[Stimulus], folder: Path) -> GazeforageError:
    return _ChangedStimuliError(
        f"{len(stimuli)} of the stimuli of {session.folder.name} have changed or gone since it ran, such as "
        f"{min(each.name for each in stimuli)}. Restore them in {folder}."
    )
