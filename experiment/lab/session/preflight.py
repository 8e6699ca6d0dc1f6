"""Testing the rig before a participant sits down."""

import logging
import math
import shutil
from contextlib import closing, suppress
from pathlib import Path

from gazeforage.experiment.lab.display.base import Display
from gazeforage.experiment.lab.display.opening import NoDisplay, open_display
from gazeforage.experiment.lab.display.timing import Clock, measure_refresh_hz
from gazeforage.experiment.lab.locks import is_held, lock_path
from gazeforage.experiment.lab.operator.channel import running_launch
from gazeforage.experiment.lab.ports import Port, open_port
from gazeforage.experiment.lab.sound import check_sound
from gazeforage.experiment.lab.trackers.base import Finding
from gazeforage.experiment.lab.trackers.registry import tracker_named
from gazeforage.experiment.study.display_fit import extents
from gazeforage.experiment.study.loading import RIG_FILE, Study, load_study
from gazeforage.experiment.study.rig import Rig
from gazeforage.protocols.planning.plan import Plan, task_of
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.files.saving import draft_folder, remedy_for
from gazeforage.stimuli.screen import Screen

logger = logging.getLogger(__name__)
_REFRESH_TOLERANCE = 0.03
_BASE_MB = 20
_LONGEST_NAME = 24
"""Of a file in a session's folder, in characters."""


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
    text = f"The study's disk has {free_mb:,} MB free, and the session may need {needed_mb:,} MB."
    if free_mb < needed_mb:
        return Finding("disk", False, f"{text} Make room first.")
    return Finding("disk", True, text)


def _check_size(display: Display, rig: Rig) -> Finding:
    found, wanted = ("{} × {} px".format(*size_px) for size_px in (display.real_px, rig.size_px))
    if display.real_px == rig.size_px:
        return Finding("display", True, f"The display is {found}.")
    return Finding(
        "display",
        False,
        f"The display is {found}, but {RIG_FILE} says {wanted}. Set the system's resolution, "
        f"or correct size_px or screen in {RIG_FILE}.",
    )


def _check_refresh(study: Study, display: Display, clock: Clock) -> tuple[Finding, float | None]:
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
    text = f"The display refreshes at {found_hz:g} Hz"
    if abs(found_hz / rig.refresh_hz - 1) <= _REFRESH_TOLERANCE:
        return Finding("refresh", True, f"{text}."), found_hz
    advice = f"{RIG_FILE} says {rig.refresh_hz:g}. Set the system's rate, or correct refresh_hz."
    return Finding("refresh", False, f"{text}, but {advice}"), found_hz


def fit_display(study: Study, display: Display, clock: Clock, *, is_rehearsal: bool) -> float | None:
    """Hold a person's display to the rig, or shrink a rehearsal to what there is. Return the refresh rate."""
    refresh, refresh_hz = _check_refresh(study, display, clock)
    if is_rehearsal:
        scale = _scale_to_fit(study, display.real_px)
        if scale < 1:
            logger.warning("The pictures are shrunk to %.0f %% to fit this display.", 100 * scale)
            display.shrink(scale)
        return refresh_hz
    faults = [finding.text for finding in (_check_size(display, study.rig), refresh) if finding.ok is False]
    if faults:
        raise GazeforageError(*faults)
    return refresh_hz


def _scale_to_fit(study: Study, real_px: tuple[int, int]) -> float:
    sizes, margin_px = [extent.size_px for extent in extents(study)], 2 * study.protocol.look.line_px
    if all(size[0] <= real_px[0] and size[1] <= real_px[1] for size in sizes):
        return 1.0
    return math.floor(1000 * min(real_px[n] / (size[n] + margin_px) for size in sizes for n in (0, 1))) / 1000


def trigger_port(rig: Rig, *, is_rehearsal: bool) -> Port | None:
    """Open the rig's port. A rehearsal sends triggers if it can: that is how they are tested."""
    try:
        return None if rig.triggers is None else open_port(rig.triggers)
    except GazeforageError as error:
        if not is_rehearsal:
            raise
        logger.warning("%s This rehearsal sends no triggers.", error)
        return None


def _check_window(study: Study) -> list[Finding]:
    clock = Clock()
    try:
        with closing(open_display(study, clock)) as display:
            return [_check_size(display, study.rig), _check_refresh(study, display, clock)[0]]
    except NoDisplay:
        return [Finding(subject, None, "No window can be opened here.") for subject in ("display", "refresh")]
    except GazeforageError as error:
        return [Finding("display", False, str(error)), Finding("refresh", None, "There is no window.")]


def _check_triggers(study: Study) -> list[Finding]:
    if study.rig.triggers is None:
        return []
    try:
        open_port(study.rig.triggers).close()
    except GazeforageError as error:
        return [Finding("triggers", False, str(error))]
    return [Finding("triggers", True, "The port opens. No code was sent.")]


def _is_a_session_running(study: Study) -> bool:
    try:
        if is_held(lock_path(study.folder, "tracker")):
            return True
    except OSError:  # the lock may be another user's
        return True
    with suppress(GazeforageError, OSError, KeyError):  # then no session can publish its status either
        return running_launch(study.folder) is not None
    return False


def check_rig(study: str | Path | Study) -> list[Finding]:
    """Test the display's size and refresh rate, the tracker, any trigger port and sound, and the disk.

    Opens the full-screen window for a second, and contacts the tracker only if the rig gives its address.
    """
    study = load_study(study)
    tracker = tracker_named(study.rig.tracker, study.rig)
    if _is_a_session_running(study):  # a window now would cover the participant's
        devices = [Finding(each, None, "A session is running.") for each in ("display", "refresh", "tracker")]
    else:
        devices = [
            *_check_window(study),
            tracker.check_device(study),
            *_check_triggers(study),
            *check_sound(study),
        ]
    return [*devices, *tracker.check_range(study), check_disk(study, study.folder / "data")]
