"""A session's EDF files: fetching those that are missing, and filling in fixations from them."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from gazeforage.experiment.lab.trackers.eyelink.edf import Edf, read_edf
from gazeforage.experiment.lab.trackers.eyelink.link import Link, checked_edf, edf_path, sha256_of
from gazeforage.experiment.lab.trackers.eyelink.queue import seen
from gazeforage.experiment.lab.trackers.eyelink.viewer import onset_message
from gazeforage.experiment.records.journal.amendments import amend
from gazeforage.experiment.records.journal.entries import (
    EdfFetched,
    EdfOpened,
    Quality,
    RecordingStarted,
    Refilled,
)
from gazeforage.experiment.records.journal.flags import Flag
from gazeforage.experiment.records.journal.samples import EYES
from gazeforage.experiment.records.sessions.folders import RecordedSession, Segment
from gazeforage.experiment.records.sessions.rerun import rerun
from gazeforage.protocols.play.events import Fixation
from gazeforage.protocols.play.outcomes import Fixated
from gazeforage.protocols.play.trial import TrialRules
from gazeforage.protocols.session.running import Session
from gazeforage.stimuli.errors import Faults, GazeforageError

logger = logging.getLogger(__name__)


def edf_name(segment: Segment) -> str | None:
    """Return the name on the host of a launch's file, if it had one."""
    return next((entry.name for entry in segment.entries() if isinstance(entry, EdfOpened)), None)


def _last_trial_in(session: RecordedSession, name: str) -> int | None:
    """Return the last trial that the host is known to have recorded in a file."""
    segment = next(segment for segment in session.segments if edf_name(segment) == name)
    qualities = (entry for entry in segment.entries() if isinstance(entry, Quality))
    measured = [quality for quality in qualities if quality.track_loss is not None]
    recorded = [quality.trial for quality in measured if Flag.LINK_LOST not in quality.flags]
    return recorded[-1] if recorded else None


def _is_here(session: RecordedSession, name: str) -> bool:
    """Whether the file is still as it was when it was fetched."""
    digests = [a.sha256 for a in session.amendments if isinstance(a, EdfFetched) and a.name == name]
    path = edf_path(session.folder, name)
    return path.is_file() and (not digests or sha256_of(path) == digests[-1])


def missing_edfs(session: RecordedSession) -> list[str]:
    """Return the names on the host of the files that are not here, or have changed."""
    return [name for name in map(edf_name, session.segments) if name and not _is_here(session, name)]


def open_unread(session: RecordedSession) -> list[str]:
    """Read the files that were never read, such as one copied by hand. Return those that do not open."""
    fetched = [each for each in session.amendments if isinstance(each, EdfFetched)]
    read = {each.name for each in fetched if each.accuracy_lines is not None}
    unreadable = []
    for name in map(edf_name, session.segments):
        if name and name not in read and _is_here(session, name):
            try:
                checked = checked_edf(edf_path(session.folder, name))
            except GazeforageError as error:
                logger.warning("%s. It is fetched again.", error)
                unreadable.append(name)
            else:
                amend(session.folder, checked)
    return unreadable


def fetch_edfs(link: Link, session: RecordedSession, names: list[str]) -> list[Path]:
    """Fetch a session's files. One that fails does not keep the others from being tried."""
    faults, fetched = Faults(), []
    try:
        link.close_file()
    except RuntimeError as error:
        raise GazeforageError(f"The host did not close its EDF ({str(error).strip()}).") from None
    for name in names:
        with faults.collect():
            amend(session.folder, link.fetch(name, session.folder, _last_trial_in(session, name)))
            fetched.append(edf_path(session.folder, name))
    faults.raise_any()
    return fetched


class _Played(NamedTuple):
    """A trial's rules as its last input left them. They know what was where, and when."""

    trial: TrialRules
    session: Session
    first_timed_screen: str


def _played_trials(segment: Segment) -> dict[int, _Played]:
    played: dict[int, _Played] = {}
    for _, session in rerun(segment):
        if session.trial is not None and session.screen.timed:
            played.setdefault(session.trial_number, _Played(session.trial, session, session.screen.phase))
    return played


def _onset_ms(edf: Edf, message: str) -> int | None:
    """Return when a screen appeared, on the tracker's clock."""
    pattern = re.compile(rf"(-?\d+) {re.escape(message)}")
    for sent_ms, text in edf.messages:
        if match := pattern.fullmatch(text):
            return sent_ms - int(match[1])
    return None


def refill(session: RecordedSession, segment: Segment, trials: list[int]) -> Iterator[Refilled]:
    """Yield the fixations that the tracker wrote to its file during some of a segment's trials."""
    name = edf_name(segment)
    if name is None:
        raise GazeforageError(f"Trial {trials[0]} was not recorded with an EyeLink, so it has no EDF.")
    path = edf_path(session.folder, name)
    if not _is_here(session, name):
        raise GazeforageError(
            f"{path} is missing or has changed.", in_terminal="Get it with `gazeforage fetch-edf`."
        )
    edf = read_edf(path)
    played = _played_trials(segment)
    started = {entry.trial: entry for entry in segment.entries() if isinstance(entry, RecordingStarted)}
    for number in trials:
        trial, rules, screen_name = played[number]
        edf_onset_ms = _onset_ms(edf, onset_message(screen_name, number))
        if edf_onset_ms is None:
            raise GazeforageError(f"{path} does not mark the onset of trial {number}.")
        shift_s = trial.onset_s - edf_onset_ms / 1000
        eye = EYES.index(started[number].eye)
        left, top = started[number].origin_px
        rules.outcomes = []
        for each in edf.fixations:
            if each.eye == eye and seen((each.x_px, each.y_px)):
                start_s = each.start_ms / 1000 + shift_s
                end_s = each.end_ms / 1000 + shift_s
                place_px = round(each.x_px - left, 2), round(each.y_px - top, 2)
                trial.follow_fixation(Fixation(end_s, start_s, *place_px))
        yield Refilled(number, tuple(each for each in rules.outcomes if isinstance(each, Fixated)))
