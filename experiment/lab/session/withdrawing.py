"""Erasing a person who has withdrawn their consent."""

import json
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from gazeforage.experiment.lab.locks import holding_session
from gazeforage.experiment.lab.operator.channel import private_folder
from gazeforage.experiment.lab.session.roster import WITHDRAWN_FOLDER, Roster, holding_roster, withdrawn_ids
from gazeforage.experiment.records.copies import noted_copies
from gazeforage.experiment.records.entries import EdfOpened
from gazeforage.experiment.records.sessions import RecordedSession
from gazeforage.experiment.study.loading import Study
from gazeforage.stimuli.errors import GazeforageError, closest
from gazeforage.stimuli.saving import saving, writing_to

WITHDRAWN_VERSION = 1
_MADE_FROM_DATA = ("**/.gazeforage-export.json", "*.html", "*.zip", "*.mp4", "fitted*.json", "*.safetensors")


class Withdrawal:
    """What would be erased, and what would be left. Making one changes nothing."""

    def __init__(self, study: str | Path | Study, participant: str) -> None:
        self._study_folder = study.folder if isinstance(study, Study) else Path(study)
        self._data = self._study_folder / "data"
        self.participant = participant
        roster = Roster(self._data)
        named = [path for path in self._data.glob("[!.]*") if path.name == participant and path.is_dir()]
        known = [*roster.sessions, *roster.misplaced]
        own = [each for each in known if each.folder in named or each.participant == participant]
        self._sessions = [each for each in known if any(each.header == other.header for other in own)]
        self.folders = list(dict.fromkeys([*named, *(each.folder for each in self._sessions)]))
        """Its own, and any copy of it under `data`."""
        if not self.folders:
            if participant in withdrawn_ids(self._data):
                raise GazeforageError(f"{participant} has been withdrawn already.")
            hint = closest(participant, (session.participant for session in roster.sessions))
            raise GazeforageError(f"{self._data} has no participant {participant}.{hint}")
        self._ids = {participant, *(each.participant for each in own)}

    def out_of_reach(self) -> list[str]:
        """Return a line on each copy that someone must see to by hand."""
        folder = self._study_folder.resolve()
        found = [path for pattern in _MADE_FROM_DATA for path in sorted(folder.glob(pattern))]
        found = [path.parent if path.name.startswith(".") else path for path in found]
        copies = [
            path
            for path in (*noted_copies(folder), *found)
            if not path.is_relative_to(private_folder(folder))
        ]
        for parent in (Path.home(), Path(tempfile.gettempdir())):
            copies += [
                path for name in sorted(self._ids) for path in parent.glob(f"gazeforage-rescued-{name}-*")
            ]
        lines = [
            f"{path}, which may hold their data. Delete it, or make it again."
            for path in dict.fromkeys(copies)
        ]
        if names := [name for session in self._sessions for name in _edf_names(session)]:
            lines.append(f"The tracker's own copy, on the host PC: {', '.join(dict.fromkeys(names))}.")
        elif not self._sessions:
            lines.append(
                "Any EDF on the tracker's host PC. The journal cannot be read, so its name is unknown."
            )
        return [
            *lines,
            "Any export, report or fit that was moved or made elsewhere, and backups and synced copies.",
        ]

    def carry_out(self) -> None:
        """The id is marked first, so it stays used even if erasing is cut short. It can then be run again."""
        with holding_session(self._study_folder, self.folders[0]), holding_roster(self._study_folder):
            for name in self._ids:
                with saving(self._data / WITHDRAWN_FOLDER / f"{name}.json") as draft:
                    draft.write_text(json.dumps({"version": WITHDRAWN_VERSION}), encoding="utf-8")
            for folder in sorted(self.folders, key=lambda each: -len(each.parts)):
                with writing_to(folder):
                    shutil.rmtree(folder.resolve())
                    if folder.is_symlink():
                        folder.unlink()
        for download in private_folder(self._study_folder).glob("job-*/out"):  # the console's
            shutil.rmtree(download, ignore_errors=True)


def _edf_names(session: RecordedSession) -> list[str]:
    names = []
    for segment in session.segments:
        with suppress(GazeforageError):
            names += [f"{entry.name}.EDF" for entry in segment.entries() if isinstance(entry, EdfOpened)]
    return names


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
    withdrawal = Withdrawal(study, participant)
    left = withdrawal.out_of_reach()
    withdrawal.carry_out()
    return left
