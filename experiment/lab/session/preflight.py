"""Testing the rig before a participant sits down."""

import shutil
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from gazeforage.experiment.lab.clock import Clock
from gazeforage.experiment.lab.display.base import Display, NoDisplay, open_display
from gazeforage.experiment.lab.display.frames import measure_refresh_hz
from gazeforage.experiment.lab.locks import is_held
from gazeforage.experiment.lab.operator.alerts import lax_limit_notice
from gazeforage.experiment.lab.ports import open_port
from gazeforage.experiment.lab.trackers.eyelink.link import connect
from gazeforage.experiment.lab.trackers.eyelink.setting_up import range_notice
from gazeforage.experiment.study.loading import RIG_FILE, Study, load_study
from gazeforage.experiment.study.rig import Rig
from gazeforage.protocols.planning.plan import Plan, task_of
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.files.saving import draft_folder, remedy_for
from gazeforage.stimuli.screen import Screen

_REFRESH_TOLERANCE = 0.03
_BASE_MB = 20
_LONGEST_NAME = 24
"""Of a file in a session's folder, in characters."""


class Finding(NamedTuple):
    """`ok` is None if the subject could not be tested."""

    subject: str
    ok: bool | None
    text: str


def check_disk(study: Study, folder: Path, first_trial: int = 1) -> Finding:
    """Test that `folder`, which need not exist, can hold a session."""
    trials_mb = 0.0
    for block in Plan(study.protocol, study.catalogue, slot=1).blocks:
        trials_left = sum(trial >= first_trial for trial in block.trials)
        trials_mb += trials_left * task_of(block).describe(block, study.catalogue).trial_mb
    needed_mb = _BASE_MB + round(trials_mb)
    nearest = next(each for each in (folder.resolve(), *folder.resolve().parents) if each.exists())
    try:
        # Not with `tempfile`, which on Windows takes a denial for a name that is in use, and tries on and on.
        with draft_folder(nearest) as draft:
            # As long a path as the session will need, since Windows has a limit.
            (draft / ("x" * (len(str(folder.resolve())) - len(str(nearest)) + _LONGEST_NAME))).touch()
        free_mb = shutil.disk_usage(nearest).free // 1_000_000
    except OSError as error:
        return Finding(
            "disk", False, f"Nothing can be saved in {nearest}: {error.strerror}.{remedy_for(error)}"
        )
    text = f"{nearest} has {free_mb:,} MB free, and the session may need {needed_mb:,} MB."
    return Finding("disk", free_mb >= needed_mb, text + " Make room first." * (free_mb < needed_mb))


def check_size(display: Display, rig: Rig) -> Finding:
    found, wanted = ("{} × {} px".format(*size_px) for size_px in (display.real_px, rig.size_px))
    if display.real_px == rig.size_px:
        return Finding("display", True, f"The display is {found}.")
    return Finding(
        "display",
        False,
        f"The display is {found}, but {RIG_FILE} says {wanted}. Set the system's resolution, "
        f"or correct size_px or screen in {RIG_FILE}.",
    )


def check_refresh(study: Study, display: Display, clock: Clock) -> tuple[Finding, float | None]:
    """Also return the measured rate, if the display keeps one."""
    rig, look = study.rig, study.protocol.look
    if not rig.vsync:
        return Finding(
            "refresh", None, f"{RIG_FILE} has vsync: false, so frames are paced by the clock."
        ), None
    found_hz = measure_refresh_hz(
        display, clock, Screen("blank", look.page_px, look.background), rig.refresh_hz
    )
    if found_hz is None:
        text = (
            "The display does not keep a steady refresh rate. Turn on vertical sync in the graphics driver, "
            f"and close other programs. To run without exact timing, set vsync: false in {RIG_FILE}."
        )
        return Finding("refresh", False, text), None
    ok, text = (
        abs(found_hz / rig.refresh_hz - 1) <= _REFRESH_TOLERANCE,
        f"The display refreshes at {found_hz:g} Hz",
    )
    advice = f", but {RIG_FILE} says {rig.refresh_hz:g}. Set the system's rate, or correct refresh_hz."
    return Finding("refresh", ok, text + ("." if ok else advice)), found_hz


def _check_window(study: Study) -> list[Finding]:
    clock = Clock()
    try:
        with closing(open_display(study, clock)) as display:
            return [check_size(display, study.rig), check_refresh(study, display, clock)[0]]
    except NoDisplay:
        return [Finding(subject, None, "No window can be opened here.") for subject in ("display", "refresh")]
    except GazeforageError as error:
        return [Finding("display", False, str(error)), Finding("refresh", None, "There is no window.")]


def _check_tracker(study: Study) -> Finding:
    if study.rig.tracker == "mouse":
        return Finding("tracker", None, f"{RIG_FILE} has tracker: mouse, which is for rehearsals.")
    if study.rig.tracker == "none":
        return Finding("tracker", True, f"{RIG_FILE} has tracker: none, so no gaze is recorded.")
    if study.rig.eyelink.address is None:
        return Finding("tracker", None, f"{RIG_FILE} gives no eyelink.address yet.")
    try:
        with connect(study) as link:
            link.try_settings(study.rig)
            text = f"{link.version or 'The EyeLink'} answers, and takes every setting."
            return Finding("tracker", True, f"{text} {lax_limit_notice(study) or ''}".strip())
    except GazeforageError as error:
        return Finding("tracker", False, str(error))


def _check_range(study: Study) -> list[Finding]:
    notice = range_notice(study) if study.rig.tracker == "eyelink" else None
    return [Finding("range", False, notice)] if notice else []


def _check_triggers(study: Study) -> list[Finding]:
    if study.rig.triggers is None:
        return []
    try:
        open_port(study.rig.triggers).close()
    except GazeforageError as error:
        return [Finding("triggers", False, str(error))]
    return [Finding("triggers", True, "The port opens. No code was sent.")]


def check_rig(study: str | Path | Study) -> list[Finding]:
    """Test the display's size and refresh rate, the tracker, any trigger port, and the disk.

    Opens the full-screen window for a second, and contacts the tracker only if the rig gives its address.
    """
    study = load_study(study)
    if is_held(study.folder, "tracker"):  # a window now would cover the participant's
        devices = [Finding(each, None, "A session is running.") for each in ("display", "refresh", "tracker")]
    else:
        devices = [*_check_window(study), _check_tracker(study), *_check_triggers(study)]
    return [*devices, *_check_range(study), check_disk(study, study.folder / "data")]
