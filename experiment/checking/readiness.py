"""What is ready before a participant starts, and what is not. Nothing here touches a device.

The results of tests that do are kept in the study's `.rig-tests.json`, for each computer, with a digest of
the settings that they were made under.
"""

import platform
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from gazeforage.experiment.lab.session.preflight import check_disk
from gazeforage.experiment.lab.trackers.base import Finding
from gazeforage.experiment.lab.trackers.registry import tracker_named
from gazeforage.experiment.records.sessions.freezing import read_frozen, refuse_unless_as_frozen
from gazeforage.experiment.study.loading import Study
from gazeforage.experiment.study.rig import RIG_VERSION, Rig
from gazeforage.experiment.study.sounds import cells_with_sounds
from gazeforage.stimuli.catalogue import digest_of
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.files.saving import saving

TESTS_FILE = ".rig-tests.json"
TESTS_VERSION = 1
State = Literal["ready", "untested", "problem", "blocked"]
"""With a `problem`, the last test failed. While anything is `blocked`, no session can start."""
_ROOM = {"size_px", "width_cm", "distance_cm"}
_DEPENDS_ON = {
    "room": _ROOM,
    "display": {"size_px", "screen"},
    "refresh": {"refresh_hz", "vsync", "screen"},
    "clicks": {"size_px", "screen", "pointer"},
    "triggers": {"triggers"},
    "codes": {"triggers"},
    "sound": {"speaker"},
}
"""The settings of the rig that a test's result holds for. Any other test depends on them all."""


class Item(NamedTuple):
    """One line of the list. `subject` is that of a `Finding`, or `design` or `room`."""

    subject: str
    state: State
    text: str
    tested: str = ""
    """The local day and time of the test, if it comes from one."""


class _Result(msgspec.Struct):
    ok: bool | None
    text: str
    tested: str
    settings: str


class _Tests(msgspec.Struct):
    version: int = TESTS_VERSION
    computers: dict[str, dict[str, _Result]] = {}


def _read(study_folder: Path) -> _Tests:
    """Tests can be made again, so a file that cannot be read counts as none."""
    try:
        tests = msgspec.json.decode((study_folder / TESTS_FILE).read_bytes(), type=_Tests)
    except (OSError, ValueError):
        return _Tests()
    return tests


def _settings_for(subject: str, rig: Rig) -> str:
    return digest_of(rig.model_dump_json(include=_DEPENDS_ON.get(subject)))


def keep_findings(study_folder: Path, rig: Rig, findings: Iterable[Finding]) -> None:
    tests = _read(study_folder)
    results = tests.computers.setdefault(platform.node(), {})
    now = datetime.now().astimezone().strftime("%Y-%m-%d %H:%M")
    for subject, ok, text in findings:
        results[subject] = _Result(ok, text, now, _settings_for(subject, rig))
    with saving(study_folder / TESTS_FILE) as draft:
        draft.write_bytes(msgspec.json.encode(_Tests(computers=tests.computers)))


def readiness(study: Study) -> list[Item]:
    """Return a line on each thing that a session of this study needs."""
    rig, tracker = study.rig, tracker_named(study.rig.tracker, study.rig)
    results = _read(study.folder).computers.get(platform.node(), {})

    def tested(subject: str) -> Item:
        result = results.get(subject)
        if result is None:
            return Item(subject, "untested", "Not tested on this computer yet.")
        if result.settings != _settings_for(subject, rig):
            return Item(subject, "untested", "The rig has changed since it was tested.")
        state: State = "untested" if result.ok is None else "ready" if result.ok else "problem"
        return Item(subject, state, result.text, result.tested)

    of_the_tracker = tested("tracker")
    if lack := tracker.lacks(rig):
        of_the_tracker = Item("tracker", "blocked", lack)
    elif tracker.gaze.origin != "eyes":
        of_the_tracker = Item("tracker", "ready", f"It is {tracker.player}, so no device is needed.")
    disk = check_disk(study, study.folder / "data")
    return [
        _design(study),
        _room(rig, is_confirmed=tested("room").state == "ready"),
        tested("display"),
        tested("refresh"),
        of_the_tracker,
        *(Item(each.subject, "problem", each.text) for each in tracker.check_range(study)),
        *map(tested, _further_subjects(study)),
        Item("disk", "ready" if disk.ok else "blocked", disk.text),
    ]


def _further_subjects(study: Study) -> Iterator[str]:
    yield "clicks"
    if cells_with_sounds(study.protocol):
        yield "sound"
    if study.rig.triggers is not None:
        yield from ("triggers", "codes")


def _design(study: Study) -> Item:
    try:
        refuse_unless_as_frozen(study)
        frozen = read_frozen(study.folder)
    except GazeforageError as error:
        return Item("design", "blocked", "\n".join(error.args))
    if frozen is None:
        return Item("design", "ready", "It passes its checks. It is not frozen.")
    return Item("design", "ready", f"It is as it was frozen on {frozen.frozen_utc[:10]}.")


def _room(rig: Rig, *, is_confirmed: bool) -> Item:
    text = f"The picture is {rig.width_cm:g} cm wide, and {rig.distance_cm:g} cm from the eyes."
    usual = Rig(version=RIG_VERSION)
    if not is_confirmed and (rig.width_cm, rig.distance_cm) == (usual.width_cm, usual.distance_cm):
        return Item("room", "untested", "Not measured yet. Every size in degrees depends on it.")
    return Item("room", "ready", text)
