"""Talking to the host PC: connecting, settings, messages and fetching files."""

import hashlib
import re
import secrets
import string
import sys
import zlib
from collections.abc import Iterator
from contextlib import chdir, contextmanager, redirect_stdout, suppress
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from gazeforage.experiment.lab.locks import holding
from gazeforage.experiment.lab.trackers.eyelink.edf import read_edf
from gazeforage.experiment.lab.trackers.eyelink.setting_up import calibration_type, our_settings
from gazeforage.experiment.records.journal.accuracy import accuracy_lines
from gazeforage.experiment.records.journal.entries import EdfFetched
from gazeforage.experiment.study.rig import HOST_SETTINGS_OF_THE_RIG, Rig, name_of_command
from gazeforage.stimuli.errors import Faults, GazeforageError, missing_extra
from gazeforage.stimuli.files.contention import patiently
from gazeforage.stimuli.files.saving import draft_folder, flush_to_disk
from gazeforage.stimuli.geometry import Size

LINK_LOST = "The link to the tracker was lost. Check the cable and the host program."
MAX_MESSAGE_CHARACTERS = 120
_MAX_WORD_CHARACTERS = 80
_NO_REPLY = 1000
_MOUNT = "elcl_select_configuration"
_REPLY_WAITS, _REPLY_WAIT_MS = 50, 10
_DESTINATION_IS_A_FILE = 6
_TRANSFER_ATTEMPTS = 3


def import_pylink() -> ModuleType:
    """Return SR Research's pylink, and not another package of that name."""
    try:
        with redirect_stdout(sys.stderr):  # it prints a banner
            import pylink
    except ImportError as error:
        raise missing_extra("eyelink", "An EyeLink", error) from None
    if not hasattr(pylink, "EyeLink"):
        raise GazeforageError(
            f"The pylink at {getattr(pylink, '__file__', None)} is an unrelated package of the same name. "
            "Run `pip uninstall pylink pylink-square`, "
            "then `pip install --force-reinstall sr-research-pylink`."
        )
    if not hasattr(pylink, "REPLACE_FILE"):  # it came with the options of `receiveDataFile`
        raise GazeforageError(
            "This pylink is too old: the EDF could not be fetched at the session's end. "
            "Run `pip install --upgrade sr-research-pylink`, for version 2.2.596 or later."
        )
    module: ModuleType = pylink
    return module


def plain(text: str) -> str:
    """Return a user's text as one ASCII word, which no command or message can mistake for syntax.

    Texts that differ by more than a space or `_` stay apart.

    >>> plain("set 2"), plain("€5")
    ('set_2', 'U+20AC5')
    """
    word = re.sub(r"[^A-Za-z0-9._+-]", lambda match: f"U+{ord(match[0]):04X}", text.replace(" ", "_"))
    if len(word) <= _MAX_WORD_CHARACTERS:
        return word
    checksum = f"_{zlib.crc32(word.encode()):08x}"
    return word[: _MAX_WORD_CHARACTERS - len(checksum)] + checksum


def new_edf_name(participant: str) -> str:
    """Return 8 letters and digits. Five are random, since the host overwrites a file of the same name."""
    hint = re.sub(r"[^A-Za-z0-9]", "", participant).upper()[-3:].rjust(3, "0")
    return hint + "".join(secrets.choice(string.ascii_uppercase + string.digits) for _ in range(5))


def edf_path(folder: Path, name: str) -> Path:
    return folder / f"{name}.edf"


class Link:
    """An open connection. `host` is pylink's own object, whose calls may raise `RuntimeError`."""

    def __init__(self, pylink: ModuleType, host: Any, stimuli_px: Size | None = None) -> None:
        self.pylink, self.host = pylink, host
        self._stimuli_px = stimuli_px
        self.version: str = host.getTrackerVersionString()
        self.silent = False
        """Whether the host has stopped answering. pylink goes on calling it connected for 20 s."""

    @property
    def connected(self) -> bool:
        return not self.silent and bool(self.host.isConnected() > 0)  # a dummy link gives -1

    def command(self, text: str) -> None:
        try:
            code = self.host.sendCommand(text)
        except RuntimeError as error:  # it does not name the command
            raise RuntimeError(f"the host refused `{text}` ({str(error).strip()})") from None
        if code == _NO_REPLY:
            self.silent = True
            raise RuntimeError(f"the host did not reply to `{text}`")
        if code:
            raise RuntimeError(f"the host refused `{text}` with code {code}")

    def try_settings(self, rig: Rig) -> None:
        """Send the settings ahead of a session, and name each that the host refuses."""
        faults = Faults()
        try:
            self.host.setOfflineMode()
        except RuntimeError as error:
            raise GazeforageError(f"The tracker failed: {str(error).strip()}.") from None
        for command in self._settings(rig):
            try:
                self.command(command)
            except RuntimeError as error:
                if not self.connected:
                    raise GazeforageError(LINK_LOST) from None
                key = HOST_SETTINGS_OF_THE_RIG.get(name_of_command(command))
                key = "eyelink.commands" if command in rig.eyelink.commands else key
                remedy = f"Change {key} in rig.yaml" if key else "Check the host program's version"
                faults.add(f"The tracker cannot be set up: {error}. {remedy}.")
        faults.raise_any()

    def message(self, text: str, ago_s: float | None = None) -> None:
        """Write to the EDF. A leading number tells readers how many milliseconds earlier it happened."""
        offset = "" if ago_s is None else f"{round(1000 * ago_s)} "
        self.host.sendMessage((offset + text)[:MAX_MESSAGE_CHARACTERS])

    def messages(self, texts: list[str]) -> None:
        """Send many, with the pauses that keep the host from losing some."""
        for number, text in enumerate(texts):
            if number % 3 == 0:
                self.pylink.pumpDelay(4)
            self.message(text)

    def open_file(self, name: str, participant: str, rig: Rig) -> tuple[str, ...]:
        """Start an EDF and set the tracker up. Return the settings that were sent."""
        self.host.setOfflineMode()  # a launch that was killed leaves it recording
        code = self.host.openDataFile(f"{name}.EDF")
        if code:
            raise RuntimeError(f"the host could not open {name}.EDF (code {code}); its disk may be full")
        self.command(f"add_file_preamble_text 'RECORDED BY gazeforage FOR {plain(participant)}'")
        self.message(f"DISPLAY_COORDS 0 0 {rig.size_px[0] - 1} {rig.size_px[1] - 1}")
        self.host.setOfflineMode()
        commands = []
        for command in self._settings(rig):
            self.command(command)
            commands.append(command)
        return tuple(commands)

    def _settings(self, rig: Rig) -> Iterator[str]:
        """Send each before asking for the next. A lab's own may choose the mount.

        The type of calibration comes last, because the host then works out its targets from all the rest.
        """
        yield from our_settings(rig, self.version, self._stimuli_px or rig.size_px)
        yield from rig.eyelink.commands
        chosen = [command for command in rig.eyelink.commands if name_of_command(command) == _MOUNT]
        yield calibration_type(rig, chosen[-1] if chosen else self._read(_MOUNT))

    def _read(self, name: str) -> str:
        """Return one of the host's settings; nothing if it does not say, as the oldest do not."""
        with suppress(RuntimeError):
            self.host.readRequest(name)
            for _ in range(_REPLY_WAITS):
                if reply := self.host.readReply():
                    return str(reply)
                self.pylink.pumpDelay(_REPLY_WAIT_MS)
        return ""

    def close_file(self) -> None:
        self.host.setOfflineMode()
        self.pylink.pumpDelay(500)
        self.host.closeDataFile()

    def fetch(self, name: str, folder: Path, last_trial: int | None = None) -> EdfFetched:
        """Copy a closed EDF into a folder, and check that it opens and reaches `last_trial`.

        The host keeps its own. A copy that fails, or that is replaced, is kept under another name.
        """
        for _ in range(_TRANSFER_ATTEMPTS):
            try:
                return self._fetch_once(name, folder.resolve(), last_trial)
            except (RuntimeError, OSError, GazeforageError) as error:
                reason = str(error)
        raise GazeforageError(f"{name}.EDF could not be fetched ({reason}). It is still on the host PC.")

    def _fetch_once(self, name: str, folder: Path, last_trial: int | None) -> EdfFetched:
        # In an empty folder pylink cannot choose another name, and a bare name has no accents to trip it.
        with draft_folder(folder) as incoming:
            copy = edf_path(incoming, name)
            with chdir(incoming):
                size_bytes = self.host.receiveDataFile(f"{name}.EDF", copy.name, _DESTINATION_IS_A_FILE)
            if size_bytes <= 0:
                raise RuntimeError(f"the transfer ended with code {size_bytes}")
            flush_to_disk(copy)
            try:
                if copy.stat().st_size != size_bytes:
                    raise GazeforageError(f"{copy.stat().st_size} of its {size_bytes} bytes arrived")
                fetched = checked_edf(copy, last_trial)
            except GazeforageError as error:
                raise GazeforageError(f"{error}; it is kept as {_set_aside(copy, folder).name}") from None
            place = edf_path(folder, name)
            if place.exists():
                _set_aside(place, folder)
            patiently(lambda: copy.replace(place))
            return fetched


def checked_edf(path: Path, last_trial: int | None = None) -> EdfFetched:
    """Return the record of an EDF that opens. The reader takes a run of zeros for the file's end."""
    lines = accuracy_lines(text for _, text in read_edf(path).messages)
    if last_trial is not None and f"TRIALID {last_trial}" not in lines:
        raise GazeforageError(f"{path.name} ends before trial {last_trial}")
    return EdfFetched(path.stem, path.stat().st_size, sha256_of(path), lines)


def _set_aside(path: Path, folder: Path) -> Path:
    """Keep a doubtful copy where nothing takes it for an EDF. Equal copies get one name."""
    aside = folder / f"{path.name}.{sha256_of(path)[:8]}.doubtful"
    return patiently(lambda: path.replace(aside))


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def connect(study_folder: Path, rig: Rig, stimuli_px: Size | None = None) -> Iterator[Link]:
    """A second connection would end a running session, so none is made."""
    pylink, address = import_pylink(), rig.eyelink.address
    if find_spec("EyeLinkCoreGraphicsPsychoPy") is None:
        raise missing_extra(
            "eyelink", "Calibration", ImportError("psychopy-eyelink-coregraphics is not installed")
        )
    if address is None:
        raise GazeforageError(
            f"{study_folder / 'rig.yaml'} gives no eyelink.address. Set it to the host PC's, usually "
            "100.1.1.1.",
            in_terminal="To rehearse without a tracker, use --tracker mouse.",
        )
    with holding(study_folder, "tracker", "The tracker is in use by a session that is running now."):
        try:
            link = Link(pylink, pylink.EyeLink(address), stimuli_px)
        except RuntimeError as error:
            raise GazeforageError(
                f"The EyeLink at {address} does not answer ({str(error).strip()}). Check that the host "
                "program is running, that the cable is in, and that this computer's address is on the same "
                "network (usually 100.1.1.2, mask 255.255.255.0)."
            ) from None
        try:
            yield link
        finally:
            with suppress(RuntimeError):
                link.host.close()
