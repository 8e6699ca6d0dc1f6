"""The lines of a journal besides inputs and outcomes: its header, and what the lab adds.

These classes are part of the journal format: add fields with defaults, and never rename one.
"""

from collections.abc import Iterator
from itertools import accumulate
from typing import Any, Literal

from msgspec import Struct

from gazeforage.agents.ranges import Outside
from gazeforage.experiment.records.upgrade import JOURNAL_VERSION
from gazeforage.protocols.play.events import Event
from gazeforage.protocols.play.outcomes import Fixated, Outcome, Record
from gazeforage.protocols.session.progress import Progress
from gazeforage.stimuli.catalogue import Catalogue


class GazeSource(Struct, frozen=True):
    """What gave a launch its gaze. Readers of a journal ask this, and never go by the tracker's name."""

    origin: Literal["eyes", "mouse", "agent", "none"]
    device: str = ""
    """The eye tracker's make, for Methods."""
    own_parser: bool = False
    """Whether the device found the saccades. If not, our detector found them in its samples."""
    reports_accuracy: bool = False
    """Whether its validations and drift checks are in the journal."""

    @property
    def has_samples(self) -> bool:
        return self.origin in ("eyes", "mouse")

    @property
    def in_words(self) -> str:
        """A sentence for Methods; none for an agent."""
        if self.origin == "mouse":
            return "The mouse stood in for gaze, so no eye movement was recorded."
        if self.origin != "eyes":
            return "No eye tracker was used." if self.origin == "none" else ""
        if self.own_parser:
            return f"Gaze was recorded with {self.device}, whose own parser detected saccades."
        return (
            f"Gaze was recorded with {self.device}. Saccades were detected online, by a threshold on "
            "the speed of gaze that was 30°/s, or higher where the noise of the samples required it."
        )


class Header(Struct, tag="header", kw_only=True):
    """The first line of each segment. With the inputs after it, it is all that a rerun of the rules needs."""

    version: int = JOURNAL_VERSION
    participant: str
    kind: str
    """`human`, or the agent's name."""
    tracker: str
    """Its name in `rig.yaml`, or `agent`."""
    gaze: GazeSource = GazeSource("agent")
    slot: int
    seed: int
    """Of the agent's noise; the protocol's own for a person."""
    n_trials: int
    block_sizes: tuple[int, ...] = ()
    """The most trials that each block has, in running order."""
    levels: dict[str, str] = {}
    """The participant's group: the level of each factor that varies between participants."""
    all_visits: bool = False
    """Whether the launch went on from one visit to the next, as a pilot does."""
    visit: int | None = None
    """The one that a launch in the window plays. Only a launch that says so also journals `StimulusDue`,
    `LaunchEnded` and which screens are timed."""
    owes_unseen_trials: bool = True
    """Whether a trial that ends before its stimulus is marked, so that a resume runs it."""
    progress: Progress = Progress()
    fields: dict[str, str | int | float | None] = {}
    oracle_informed: bool = False
    device: str | None = None
    weights: dict[str, str] = {}
    options: dict[str, Any] = {}
    origins: tuple[str, ...] = ()
    """How the agent's weights and parameters were made."""
    out_of_range: tuple[Outside, ...] = ()
    """Each way in which the design lies outside the range where the agent predicts people."""
    started_utc: str | None = None
    display_scale: float = 1.0
    study: str
    """The study folder, relative to the session's folder."""
    packages: dict[str, str]
    rig: dict[str, Any]
    protocol: dict[str, Any]
    catalogue: Catalogue


class Calibrated(Record, tag="calibrated"):
    """The tracker's words after a visit to its set-up screen, with the errors if any were read."""

    t_s: float
    message: str
    error_deg: float | None = None
    max_error_deg: float | None = None


class DriftChecked(Record, tag="drift_checked"):
    """The tracker's words on the drift check before a trial."""

    t_s: float
    trial: int
    message: str


class DisplayOpened(Record, tag="display"):
    """The display as it was found. `refresh_hz` is None if flips did not wait for a refresh."""

    size_px: tuple[int, int]
    refresh_hz: float | None


class WindowCovered(Record, tag="covered"):
    """The participant's window was covered or minimised; or, if not `covered`, it is in full view again."""

    t_s: float
    covered: bool


class KeyboardFocus(Record, tag="keyboard_focus"):
    """Another window took the keyboard from the participant's; or, if not `lost`, it is back."""

    t_s: float
    lost: bool


class StimulusDue(Record, tag="stimulus_due"):
    """Saved before the flip that first shows a trial's stimulus or preview, in case the launch dies in it."""

    trial: int


class LaunchEnded(Record, tag="launch_ended"):
    """It ended in order, so the operator was told where the session stands."""

    t_s: float


class Flips(Record, tag="flips"):
    """A run of flips: the first at `t_s`, and each later one so many microseconds after the one before.

    Within a person's `trial`, `pointer` has the place of the pointer in stimulus pixels, after the number of
    each flip at which it had moved. These count from 0, and the first is always there.
    """

    t_s: float
    intervals_us: list[int]
    trial: int | None = None
    pointer: tuple[tuple[int, int, int], ...] = ()

    def pointer_path(self) -> Iterator[tuple[float, int, int]]:
        """Yield the time of each flip on the session clock, and the pointer's x and y then."""
        places = {flip: (x_px, y_px) for flip, x_px, y_px in self.pointer}
        at_px = None
        for flip, since_us in enumerate(accumulate(self.intervals_us, initial=0)):
            at_px = places.get(flip, at_px)
            if at_px is not None:
                yield round(self.t_s + since_us / 1e6, 6), *at_px


class EdfOpened(Record, tag="edf_opened"):
    """This launch records to `name` on the host. `commands` are the settings that were sent."""

    name: str
    tracker_version: str
    commands: tuple[str, ...]


class EdfFetched(Record, tag="edf_fetched"):
    """A checked copy of the host's file `name` is in the session's folder."""

    name: str
    size_bytes: int
    sha256: str
    accuracy_lines: tuple[str, ...] | None = None
    """Its messages on calibrations, validations and drift checks, among those that mark the trials."""


class RecordingStarted(Record, tag="recording"):
    """The session's and the tracker's clocks, read together, and the eye whose events reach the task."""

    trial: int
    t_s: float
    tracker_ms: float
    eye: str
    rate_hz: float
    origin_px: tuple[int, int]
    """Where the top left of the array or scene lies on the display."""


class Operated(Record, tag="operated"):
    """Something that the operator did, such as `pause` or `stop`."""

    t_s: float
    action: str


class Quality(Record, tag="quality"):
    """How well a trial was recorded. A trial may have several: flags add up, and later numbers win."""

    trial: int
    flags: tuple[str, ...] = ()
    dropped_frames: int | None = None
    track_loss: float | None = None
    window_lag_s: float | None = None
    window_lag_max_s: float | None = None


class Triggered(Record, tag="triggered"):
    """A code went out, `delay_s` after what it marks. `kind` is its name under the rig's `triggers.codes`."""

    t_s: float
    code: int
    kind: str
    trial: int | None = None
    delay_s: float | None = None


class Sounded(Record, tag="sounded"):
    """The sound with this `name` under `sounds` began, `delay_s` after the flip that it goes with.

    If not `by_device`, the device gave no onset, and `t_s` is when it was told to play.
    """

    t_s: float
    name: str
    trial: int | None = None
    delay_s: float = 0.0
    by_device: bool = False


class Refilled(Record, tag="refilled"):
    """A trial's fixations as read from the EDF. They replace those that came over the link."""

    trial: int
    fixations: tuple[Fixated, ...]


class Note(Record, tag="note"):
    text: str
    trial: int | None = None
    key: str = ""
    """Tells a note that is sent twice from two notes."""


class Relabelled(Record, tag="relabelled"):
    """From here on, and in the tables throughout, the participant has this id."""

    participant: str
    note: str


class SlotFreed(Record, tag="slot_freed"):
    """The participant dropped out or was excluded, and the slot goes to the next one."""

    note: str


Amendment = Relabelled | SlotFreed | Refilled | EdfFetched | Note
"""What may be added to a session after its launch, in a file of its own."""
Measurement = Calibrated | DriftChecked | DisplayOpened | Flips | EdfOpened | RecordingStarted | Quality
LabRecord = (
    Measurement
    | Triggered
    | Sounded
    | WindowCovered
    | KeyboardFocus
    | StimulusDue
    | LaunchEnded
    | Operated
    | Amendment
)
Entry = Event | Outcome | LabRecord
