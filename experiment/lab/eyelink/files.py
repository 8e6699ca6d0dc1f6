"""A session's EDF files: fetching those that are missing, and filling in fixations from them."""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gazeforage.experiment.lab.eyelink.link import Link, edf_path, sha256_of
from gazeforage.experiment.lab.eyelink.queue import seen
from gazeforage.experiment.lab.eyelink.viewer import onset_message
from gazeforage.experiment.lab.gaze import STIMULI
from gazeforage.experiment.records.amendments import amend
from gazeforage.experiment.records.entries import EdfFetched, EdfOpened, RecordingStarted, Refilled
from gazeforage.experiment.records.rerun import rerun
from gazeforage.experiment.records.samples import EYES
from gazeforage.experiment.records.sessions import RecordedSession, Segment
from gazeforage.protocols.events import Fixation
from gazeforage.protocols.outcomes import Fixated
from gazeforage.protocols.rules.session import Session
from gazeforage.protocols.rules.trial import TrialRules
from gazeforage.stimuli.errors import Faults, GazeforageError, missing_extra


def _edf_name(segment: Segment) -> str | None:
    return next((entry.name for entry in segment.entries() if isinstance(entry, EdfOpened)), None)


def _is_here(session: RecordedSession, name: str) -> bool:
    """Whether the file is still as it was when it was fetched."""
    digests = [a.sha256 for a in session.amendments if isinstance(a, EdfFetched) and a.name == name]
    path = edf_path(session.folder, name)
    return path.is_file() and (not digests or sha256_of(path) == digests[-1])


def missing_edfs(session: RecordedSession) -> list[str]:
    """Return the names on the host of the files that are not here, or have changed."""
    return [name for name in map(_edf_name, session.segments) if name and not _is_here(session, name)]


def fetch_missing(link: Link, session: RecordedSession) -> list[Path]:
    """Fetch what `missing_edfs` names. One that fails does not keep the others from being tried."""
    faults, fetched = Faults(), []
    try:
        link.close_file()
    except RuntimeError as error:
        raise GazeforageError(f"The host did not close its EDF ({str(error).strip()}).") from None
    for name in missing_edfs(session):
        with faults.collect():
            amend(session.folder, link.fetch(name, session.folder))
            fetched.append(edf_path(session.folder, name))
    faults.raise_any()
    return fetched


@contextmanager
def _output_to_stderr() -> Iterator[None]:
    """SR Research's reader prints from C."""
    sys.stdout.flush()
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        os.dup2(stdout, 1)
        os.close(stdout)


def _read_edf(path: Path) -> Any:
    try:
        import eyelinkio
    except ImportError as error:
        raise missing_extra("eyelink", "Reading an EDF", error) from None
    with tempfile.TemporaryDirectory() as folder, _output_to_stderr():  # it opens ASCII paths only
        try:
            return eyelinkio.read_edf(shutil.copy(path, folder))["discrete"]
        except (OSError, ValueError, RuntimeError, AssertionError, KeyError, TypeError) as error:
            raise GazeforageError(f"{path} cannot be read ({error!r}).") from None


def _played_trials(segment: Segment) -> dict[int, tuple[TrialRules, Session]]:
    """Return the rules of each trial as its last input left them. They know what was where, and when."""
    return {
        rules.trial_number: (rules.trial, rules) for _, rules in rerun(segment) if rules.trial is not None
    }


def _onset_s(messages: Any, trial: int) -> float | None:
    """Return a stimulus's onset on eyelinkio's clock, which starts at 0 and leaves out every pause."""
    pattern = re.compile(rf"(-?\d+) (?:{'|'.join(onset_message(phase, trial) for phase in STIMULI)})\s*")
    for sent_s, text in messages:
        if match := pattern.fullmatch(text.decode("ascii")):
            return float(sent_s) - int(match[1]) / 1000
    return None


def refill(session: RecordedSession, segment: Segment, trials: list[int]) -> Iterator[Refilled]:
    """Yield the fixations that the tracker wrote to its file during some of a segment's trials."""
    name = _edf_name(segment)
    if name is None:
        raise GazeforageError(f"Trial {trials[0]} was not recorded with an EyeLink, so it has no EDF.")
    path = edf_path(session.folder, name)
    if not _is_here(session, name):
        raise GazeforageError(f"{path} is missing or has changed. Get it with `gazeforage fetch-edf`.")
    edf, played = _read_edf(path), _played_trials(segment)
    started = {entry.trial: entry for entry in segment.entries() if isinstance(entry, RecordingStarted)}
    for number in trials:
        edf_onset_s = _onset_s(edf["messages"], number)
        if edf_onset_s is None:
            raise GazeforageError(f"{path} does not mark the onset of trial {number}.")
        trial, rules = played[number]
        shift_s, eye = trial.onset_s - edf_onset_s, EYES.index(started[number].eye)
        left, top = started[number].origin_px
        rules.outcomes = []
        for row in edf.get("fixations", ()):
            if row["eye"] == eye and seen((row["axp"], row["ayp"])):
                x_px, y_px = round(float(row["axp"]) - left, 2), round(float(row["ayp"]) - top, 2)
                trial.follow_fixation(
                    Fixation(float(row["etime"]) + shift_s, float(row["stime"]) + shift_s, x_px, y_px)
                )
        yield Refilled(number, tuple(each for each in rules.outcomes if isinstance(each, Fixated)))
