"""The marks of people who have withdrawn, and the erasing of what is left of their folders.

A mark is `data/.withdrawn/ID.json`. It is written before anything is erased. From then on no reader sees the
person, and the next command finishes an erasure that was cut short.
"""

import logging
import secrets
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from gazeforage.experiment.records import upgrade
from gazeforage.experiment.records.journal.amendments import read_amendments
from gazeforage.experiment.records.journal.entries import Relabelled
from gazeforage.experiment.records.journal.segments import (
    UNREADABLE,
    read_header,
    segment_numbers,
    segment_path,
)
from gazeforage.stimuli.catalogue import digest_of
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.files.contention import patiently
from gazeforage.stimuli.files.saving import erase, made_writable, remedy_for, saving, sync_folder

WITHDRAWN_FOLDER = ".withdrawn"
_CHECK_LENGTH = 4
_BEING_ERASED = ".erasing-"


class _Mark(msgspec.Struct):
    version: int
    checks: list[str] | None
    """The start of the session's digest: too little to say anything of the person, but enough to spare
    someone else who was given the same id on another computer. None if it is not known."""


class Owner(NamedTuple):
    """Whose a folder is, as far as its files can be read."""

    folder: Path
    participant: str
    """The id that it has now."""
    session: str | None
    """A digest that all copies of one session share. None if no journal can be read."""

    @property
    def names(self) -> set[str]:
        return {self.folder.name, self.participant}

    @property
    def check(self) -> str | None:
        return self.session and self.session[:_CHECK_LENGTH]


def owners_in(data: Path) -> list[Owner]:
    """Return one for each folder in `data`, and for each deeper one that holds a journal.

    Hidden folders are not entered: a file server keeps its snapshots there, which nobody can erase.
    """
    folders = {path for path in data.glob("[!.]*") if path.is_dir() or path.is_symlink()}
    for pattern in ("*/journal-*.jsonl", "[!.]*/**/journal-*.jsonl"):
        folders |= {path.parent for path in data.glob(pattern)}
    return [_owner(folder) for folder in sorted(folders)]


def _owner(folder: Path) -> Owner:
    for number in segment_numbers(folder):
        with suppress(GazeforageError, OSError):
            if header := read_header(segment_path(folder, number), []):
                session = digest_of(header.participant, str(header.slot), str(header.started_utc))
                return Owner(folder, _id_now(folder, header.participant), session)
    return Owner(folder, folder.name, None)


def _id_now(folder: Path, first_id: str) -> str:
    try:
        labels = [each.participant for each in read_amendments(folder) if isinstance(each, Relabelled)]
    except (GazeforageError, OSError):
        return folder.name  # the first id may since have gone to someone else
    return labels[-1] if labels else first_id


def withdrawn_ids(data: Path) -> list[str]:
    return sorted(path.stem for path in (data / WITHDRAWN_FOLDER).glob("[!.]*.json"))


def _checks_of(data: Path, participant: str) -> list[str] | None:
    path = data / WITHDRAWN_FOLDER / f"{participant}.json"
    try:
        return msgspec.json.decode(upgrade.withdrawal_mark(path, path.read_bytes()), type=_Mark).checks
    except (*UNREADABLE, OSError):
        return []  # its name is what withdraws the id


def mark_withdrawn(data: Path, participant: str, owners: Collection[Owner]) -> None:
    checks = {owner.check for owner in owners if owner.check} | set(_checks_of(data, participant) or ())
    marks = data / WITHDRAWN_FOLDER
    with made_writable(data), made_writable(marks), saving(marks / f"{participant}.json") as draft:
        draft.write_bytes(msgspec.json.encode(_Mark(upgrade.WITHDRAWN_VERSION, sorted(checks))))
    sync_folder(marks)
    sync_folder(data)


def withdrawn_folders(data: Path, among: Collection[Path] | None = None) -> dict[Path, bool]:
    """Return the folders that have a withdrawn id, each with whether it surely is that person's."""
    checks = {participant: _checks_of(data, participant) for participant in withdrawn_ids(data)}
    if not checks:
        return {}
    folders: dict[Path, bool] = {}
    for owner in owners_in(data) if among is None else map(_owner, among):
        for participant in owner.names & checks.keys():
            known = checks[participant]
            if known is None or owner.check is None:
                is_theirs = owner.folder == data / participant
            else:
                is_theirs = owner.check in known
            folders[owner.folder] = is_theirs or folders.get(owner.folder, False)
    return folders


def erase_folders(data: Path, folders: Collection[Path]) -> None:
    """Each is first moved aside whole, since a half-erased folder may no longer show whose it is."""
    marks = data / WITHDRAWN_FOLDER
    failures = []
    for folder in sorted(folders, key=lambda each: -len(each.parts)):
        try:
            with made_writable(marks), made_writable(folder.parent), suppress(FileNotFoundError):
                _move_aside(folder, marks / f"{_BEING_ERASED}{secrets.token_hex(4)}")
        except OSError as error:
            failures.append(_failure(folder, error))
    for folder in half_erased(data):
        try:
            with made_writable(marks):
                erase(folder)
        except OSError as error:
            failures.append(_failure(folder, error))
    if failures:
        raise GazeforageError(
            *failures, "The person has withdrawn, and nothing reads this. The next command erases it."
        )


def half_erased(data: Path) -> list[Path]:
    return sorted((data / WITHDRAWN_FOLDER).glob(f"{_BEING_ERASED}*/"))


def _move_aside(folder: Path, aside: Path) -> None:
    if folder.resolve() == folder.parent.resolve() / folder.name:
        with made_writable(folder):
            patiently(lambda: folder.rename(aside))
    else:  # a link, perhaps to another disk
        erase(folder.resolve())
        folder.unlink()


def _failure(folder: Path, error: OSError) -> str:
    return f"{folder} cannot be erased: {error.strerror or error}.{remedy_for(error)}"


def finish_erasing(data: Path) -> None:
    """Erase what a withdrawal left when it was cut short, or a backup brought back."""
    folders = [folder for folder, is_theirs in withdrawn_folders(data).items() if is_theirs]
    log = logging.getLogger(__name__)
    try:
        erase_folders(data, folders)
    except GazeforageError as error:
        log.warning("%s", error)
        return
    for folder in folders:
        log.warning("%s was left of someone who has withdrawn, and is now erased.", folder)


def refuse_if_anyone_withdrew(data: Path, earlier: Collection[str]) -> None:
    """Call this just before saving what was made from `data`, with the `withdrawn_ids` from the start."""
    if ids := sorted(set(withdrawn_ids(data)) - set(earlier)):
        raise GazeforageError(f"{', '.join(ids)} withdrew meanwhile, so nothing is saved. Make it again.")
