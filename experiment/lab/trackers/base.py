"""What the rest of the lab asks of a tracker, and what it gives one."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple

from gazeforage.experiment.lab.display.base import Display, OnDisplay
from gazeforage.experiment.lab.display.timing import Clock
from gazeforage.experiment.lab.recorder import Recorder
from gazeforage.experiment.lab.trackers.stream import Gaze, SampleStream
from gazeforage.experiment.records.journal.accuracy import Accuracy
from gazeforage.experiment.records.journal.entries import GazeSource, Header
from gazeforage.experiment.records.journal.flags import Flag
from gazeforage.experiment.study.loading import Study
from gazeforage.experiment.study.rig import Rig
from gazeforage.protocols.play.events import Abort, Event
from gazeforage.protocols.play.outcomes import Outcome
from gazeforage.protocols.play.trial import TrialSpec
from gazeforage.protocols.session.running import Session
from gazeforage.stimuli.geometry import Point
from gazeforage.stimuli.screen import Screen

Waiting = Callable[[], list[str] | None]
"""Called again and again while a tracker has the display. Returns the keys for it, or None to give up."""


class LabContext(NamedTuple):
    """What the parts of a launch share."""

    study: Study
    clock: Clock
    display: Display
    recorder: Recorder


class Finding(NamedTuple):
    """The result of one test of the rig. `ok` is None if the subject could not be tested."""

    subject: str
    ok: bool | None
    text: str


class Tracker:
    """One launch's source of gaze. Its methods stand in the order in which they are called.

    Making one touches no device. From `begin` to `end_trial` it never raises: it ends the trial with an
    `Abort`, or the launch with `fault`.
    """

    name: str
    """In `rig.yaml`, after `--tracker`, and in the journal."""
    gaze: GazeSource
    """What the journal says of it."""
    is_person = True
    """Whether the mouse and the keys count."""
    is_rehearsal = False
    """Whether the operator is the one at the window, which then shows gaze and the operator's prompts.

    A rehearsal takes no slot, and runs on any display and without its trigger port.
    """
    needs_calibration = False
    keeps_own_file = False
    """Whether it records a file of its own, to be fetched afterwards."""

    stream: SampleStream | None = None
    """That of the running recording, if the source has samples."""
    marker_px: Point | None = None
    """Where to draw gaze, in display pixels."""
    trail_px: Sequence[Point] = ()
    clicks_px: Sequence[Point] = ()
    """Likewise the latest fixations and clicks, oldest first."""
    explanation = ""
    """What a rehearsal says of itself, between stimuli."""
    fault: str | None = None
    """Why no further trial can start."""
    accuracy: Accuracy | None = None
    """None until a tracker has been set up."""
    item_limit_deg = math.inf
    """The error that puts gaze on the wrong item, in the running or the coming trial."""
    lost_s = 0.0
    """For how long the eye was lost in the running or the last trial."""
    track_loss: float | None = None
    """Of the running or the last trial."""
    max_track_loss = 1.0
    """A trial with more is flagged."""
    set_up_advice = ""
    """What the operator is told while it is being set up."""

    @property
    def player(self) -> str:
        """Who gives the gaze, in a word for the operator."""
        return self.name

    def runs_folder(self, study_folder: Path) -> Path:
        """Return the folder in which its sessions are saved."""
        return study_folder / "pilots" / "rehearsal" if self.is_rehearsal else study_folder / "data"

    def arguments(self) -> list[tuple[str, str]]:
        """Return the options of `gazeforage run` that choose it, each with its value."""
        return [("--tracker", self.name)]

    def lacks(self, rig: Rig) -> str | None:
        """Return what the rig must still say before anyone can start. It touches no device."""
        return None

    def check_design(self, study: Study) -> None:
        """Raise `GazeforageError` if it cannot run this design."""

    def check_device(self, study: Study) -> Finding:
        """Test whether a participant could start now. It is not called while a session is running."""
        return Finding("tracker", None, f"{self.player} has no device to test.")

    def check_range(self, study: Study) -> list[Finding]:
        """Return a finding if the stimuli lie where it cannot track. It touches no device."""
        return []

    @contextmanager
    def connect(self, study: Study, earlier: Header | None) -> Iterator[None]:
        """Hold the device for a launch, from before the window opens. Raise `GazeforageError` if it cannot.

        `earlier` is the first header of a session that is resumed.
        """
        yield

    def header_fields(self) -> dict[str, Any]:
        """Return the fields of the journal's `Header` that say who plays."""
        return {"kind": "human", "tracker": self.name, "gaze": self.gaze}

    def begin(self, context: LabContext, session: Session, header: Header) -> None:
        """Called once the window and the journal are open."""
        self._context = context

    def calibrate(self, waiting: Waiting) -> None:
        """Block until it is set up."""

    def ready_for(self, trial: TrialSpec, waiting: Waiting) -> bool:
        """Do what comes before a trial, such as a drift check. Return False if it must be tried again."""
        return True

    def start_recording(self, trial: TrialSpec, origin_px: tuple[int, int]) -> None:
        """Called before a trial, and again if it was paused at its start dot."""

    def shown(self, on_display: OnDisplay) -> None:
        """Called right after the flip that showed a new screen."""

    def flipped(self, frame: Screen, screen_id: int, shown_s: float) -> None:
        """Called after every flip."""
        if self.stream is not None:
            self.stream.dwell.flipped(frame, screen_id, shown_s)

    def newest(self) -> Gaze | None:
        """Return the latest sample, or None if it had no eye."""
        return None if self.stream is None else self.stream.newest

    def mark(self, message: str, t_s: float | None = None) -> None:
        """Put a message in the tracker's own file: at once, or soon and as of `t_s` on the session clock."""

    def poll(self) -> Sequence[Event]:
        """Return what has happened since the last call, oldest first, without blocking.

        A tracker reports each `SaccadeBegan` as soon as it can. The loop passes on those that are awaited.
        """
        return ()

    def _give_up_trial(
        self, stream: SampleStream, status: Literal["skipped", "interrupted"], reason: Flag
    ) -> list[Abort]:
        """Return what ends a trial whose recording has stopped."""
        stream.save()
        if stream.stimulus_gone:  # the answer that is still to come needs no gaze
            return []
        now_s = self._context.clock.now_s()
        stream.stimulus_ended(now_s)
        self.track_loss = stream.track_loss
        return [Abort(now_s, status, reason.value)]

    def stop_recording(self) -> None:
        pass

    def end_trial(self, outcomes: Sequence[Outcome]) -> list[Flag]:
        """Take all of a trial's outcomes, and return its flags."""
        return []

    def fetch_own_file(self, folder: Path, later: str) -> None:
        """Bring its file into a session's folder, or raise `GazeforageError` with the command `later`."""
