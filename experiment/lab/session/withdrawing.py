"""Erasing a person who has withdrawn their consent."""

import glob
import os
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

from gazeforage.experiment.lab.locks import holding_session
from gazeforage.experiment.lab.operator.channel import private_folder, running_launch
from gazeforage.experiment.lab.operator.job import jobs_of, stop_and_erase
from gazeforage.experiment.lab.session.roster import FALSE_STARTS, holding_roster
from gazeforage.experiment.lab.trackers.eyelink.files import edf_name
from gazeforage.experiment.records.journal.entries import Relabelled
from gazeforage.experiment.records.sessions.copies import Copies
from gazeforage.experiment.records.sessions.folders import RecordedSession, open_session
from gazeforage.experiment.records.sessions.withdrawals import (
    Owner,
    erase_folders,
    half_erased,
    mark_withdrawn,
    owners_in,
    withdrawn_ids,
)
from gazeforage.experiment.study.analysis_plan import ANALYSIS_FILE, plan_in
from gazeforage.experiment.study.loading import Study, study_folder_of
from gazeforage.stimuli.errors import GazeforageError, closest
from gazeforage.stimuli.files.saving import erase, erase_abandoned_drafts, made_writable

_MADE_FROM_DATA = (
    "**/.gazeforage-export.json",
    "*.html",
    "*.zip",
    "*.mp4",
    "fitted*.json",
    "*.safetensors",
    "data/*.zip",
    "data/*.jsonl",
    "data/*.bin",
    "data/*.[eE][dD][fF]",
)


class Withdrawal:
    """What would be erased, and what would be left. Making one erases nothing."""

    def __init__(self, study: str | Path | Study, participant: str) -> None:
        self._study_folder = study_folder_of(study)
        self._data = self._study_folder / "data"
        self.participant = participant
        everyone = owners_in(self._data)
        self._own = _own_among(everyone, participant)
        self._others = [each for each in everyone if each not in self._own]
        self.folders = [each.folder for each in self._own]
        """Its own, and any copy of it under `data`. There is none if it has been erased already."""
        self._false_started = participant in (path.name for path in self._data.glob(f"{FALSE_STARTS}/*"))
        if not (self.folders or self._false_started or participant in withdrawn_ids(self._data)):
            hint = closest(participant, (each.participant for each in everyone if each.session))
            raise GazeforageError(f"{self._data} has no participant {participant}.{hint}")
        for other in self._others:
            if other.session and any(other.folder.is_relative_to(folder) for folder in self.folders):
                raise GazeforageError(
                    f"{other.folder} is another session, so nothing is erased. Move it out of that folder."
                )
        self._sessions: list[RecordedSession] = []
        for folder in self.folders:
            with suppress(GazeforageError):
                self._sessions.append(open_session(folder))
        self._edfs_of_false_starts: list[str] = []
        for folder in sorted(self._data.glob(f"{FALSE_STARTS}/*/*")):
            if folder.parent.name in self._every_id():
                with suppress(GazeforageError):
                    self._edfs_of_false_starts += _edf_names(open_session(folder))

    def carry_out(self) -> list[str]:
        """Erase all that is within reach, and return a line on each copy that is not."""
        with ExitStack() as held:
            held.enter_context(made_writable(self._study_folder))
            held.enter_context(made_writable(self._study_folder / ".locks"))
            for folder in {folder.name.casefold(): folder for folder in self.folders}.values():
                held.enter_context(holding_session(self._study_folder, self._data / folder.name))
            held.enter_context(holding_roster(self._study_folder))
            copies = Copies(self._study_folder)
            staying = self._erase_passing_files(copies)  # first, since no later command would
            left = [f"{path}, which could not be erased. Delete it." for path in staying]
            left += self._out_of_reach(copies)
            is_done = not (self.folders or self._false_started or half_erased(self._data))
            for name in self._ids():
                mark_withdrawn(self._data, name, self._own)
            erase_folders(self._data, self.folders)
        if is_done:
            raise GazeforageError(
                f"{self.participant} has been withdrawn already. These copies are out of reach:", *left
            )
        return left

    def copies_left(self) -> list[str]:
        """Return a line on each copy that is out of reach."""
        return self._out_of_reach(Copies(self._study_folder))

    def _ids(self) -> list[str]:
        """The id that was asked for comes last: once that is marked, all are."""
        taken = {name for other in self._others if other.session for name in other.names}
        ids = {each.participant for each in self._own if each.session}
        return [*sorted(ids - taken - {self.participant}), self.participant]

    def _erase_passing_files(self, copies: Copies) -> list[Path]:
        """Erase false starts, abandoned drafts, and consoles' files. Return what cannot be erased."""
        staying = []
        for place in self._places(copies):
            jobs = [job for job in jobs_of(place) if job.about.command != "withdraw"]
            theirs = [job for job in jobs if job.state != "running" or job.may_hold_data_of(self._every_id())]
            staying += stop_and_erase(theirs)
            running_launch(place)  # this removes the last status of any session that died
        false_starts = [
            path for path in self._data.glob(f"{FALSE_STARTS}/*") if path.name in self._every_id()
        ]
        for path in false_starts:
            with suppress(OSError):
                erase(path)
        staying += filter(Path.exists, false_starts)
        staying += copies.erase_abandoned_drafts()
        for folder, _, _ in os.walk(self._study_folder.resolve()):
            staying += erase_abandoned_drafts(Path(folder))
        return list(dict.fromkeys(staying))

    def _places(self, copies: Copies) -> list[Path]:
        """Return where the study lies, then where it has lain."""
        return list(dict.fromkeys([self._study_folder.resolve(), *copies.paths("study")]))

    def _out_of_reach(self, copies: Copies) -> list[str]:
        folder, *earlier = self._places(copies)
        found = [path for pattern in _MADE_FROM_DATA for path in sorted(folder.glob(pattern))]
        found = [path.parent if path.name == ".gazeforage-export.json" else path for path in found]
        hidden = [
            path.parent for path in folder.glob(f"data/.*/**/{glob.escape(self.participant)}/journal-*")
        ]
        present = dict.fromkeys([*copies.present(), *found, *hidden, *self._rescued()])
        consoles = private_folder(folder).parent
        lines = [
            f"{path}, which may hold their data. Delete it, or make it again."
            for path in present
            if not path.is_relative_to(consoles)
        ]
        lines += [
            f"{path}, which cannot be seen from here. It may be on another disk or computer, or have moved."
            for path in copies.out_of_sight()
            if not path.is_relative_to(consoles)
        ]
        lines += [
            f"{name}, which was downloaded from the console. Look where the browser saves files."
            for name in copies.paths("download")
        ]
        lines += [
            f"{place}, from which this study was copied. Withdraw them there too."
            for place in earlier
            if Path(place / "data").is_dir() and not (place / "data").samefile(self._data)
        ]
        lines += [
            f"The place that {path} names: this gazeforage cannot read it." for path in copies.unreadable
        ]
        for plan in (
            folder / ANALYSIS_FILE,
            *sorted(folder.glob(f"*/*{ANALYSIS_FILE}")),
        ):  # earlier versions too
            with suppress(GazeforageError):
                if plan.is_file() and plan_in(plan).leave_out.ids.keys() & set(self._every_id()):
                    lines.append(f"{plan}, which names them under leave_out. Delete that line.")
        names = [name for session in self._sessions for name in _edf_names(session)]
        names += self._edfs_of_false_starts
        if names:
            lines.append(f"The tracker's own copy, on the host PC: {', '.join(dict.fromkeys(names))}.")
        elif not self._sessions:
            lines.append("Any EDF on the tracker's host PC. No journal can be read, so its name is unknown.")
        return [
            *lines,
            "Any export, report or fit that was moved or passed on, and backups and synced copies.",
        ]

    def _every_id(self) -> list[str]:
        """Return each id that they have had."""
        ids = {self.participant, *(folder.name for folder in self.folders)}
        for session in self._sessions:
            ids.add(session.header.participant)
            ids.update(each.participant for each in session.amendments if isinstance(each, Relabelled))
        return sorted(ids)

    def _rescued(self) -> list[Path]:
        """Return the journals that were saved elsewhere when the disk failed."""
        patterns = [f"gazeforage-rescued-{glob.escape(name)}-{'?' * 8}" for name in self._every_id()]
        parents = (Path.home(), Path(tempfile.gettempdir()))
        return [path for parent in parents for pattern in patterns for path in parent.glob(pattern)]


def _own_among(everyone: list[Owner], participant: str) -> list[Owner]:
    named = [each for each in everyone if participant in each.names]
    sessions = {each.session: each.folder for each in named if each.session}
    if len(sessions) > 1:
        raise GazeforageError(
            f"{' and '.join(map(str, sessions.values()))} are different sessions with the id {participant}, "
            "so nothing is erased. If the one that is misnamed or misplaced is someone else's, relabel it "
            "or move it out. If it is theirs too, give it a name of its own and withdraw that first."
        )
    return [each for each in everyone if each in named or each.session in sessions]


def _edf_names(session: RecordedSession) -> list[str]:
    names = []
    for segment in session.segments:
        with suppress(GazeforageError):
            names.append(edf_name(segment))
    return [f"{name}.EDF" for name in names if name]


def withdraw(study: str | Path | Study, participant: str) -> list[str]:
    """Erase all of a person's files for good, without asking. Their id stays used, and their slot is freed.

    Parameters
    ----------
    study, participant
        A study's folder, and the person's id.

    Returns
    -------
    A line on each copy that it cannot reach: exports, reports, fits, and the EDF on the tracker's host PC.

    Raises
    ------
    GazeforageError
        If there is no such person, or their session is running.
    """
    return Withdrawal(study, participant).carry_out()
