"""Getting back the pictures that a recorded session showed. They are known by digest, not by name."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gazeforage.experiment.records.sessions.folders import RecordedSession
from gazeforage.experiment.study.loading import Study
from gazeforage.experiment.study.places import places_by_setting
from gazeforage.protocols.planning.plan import Plan, task_of
from gazeforage.protocols.planning.task import task_named
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.stimuli.catalogue import Illustration, Item, Scene, Stimulus
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.gallery import (
    Gallery,
    Source,
    entries_of,
    key_of,
    lost_source,
)
from gazeforage.stimuli.scenes.finding import PictureSearch


class ChangedStimuliError(GazeforageError):
    """A picture that a session showed has changed or gone."""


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
        raise changed_stimuli(session, needed, folder)
    for each in lost:  # other participants saw these, and a model may ask for them
        sources |= dict.fromkeys(_keys_of(each), lost_source(changed_stimuli(session, [each], folder)))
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


def changed_stimuli(session: RecordedSession, stimuli: Sequence[Stimulus], folder: Path) -> GazeforageError:
    return ChangedStimuliError(
        f"{len(stimuli)} of the stimuli of {session.folder.name} have changed or gone since it ran, such as "
        f"{min(each.name for each in stimuli)}. Restore them in {folder}."
    )
