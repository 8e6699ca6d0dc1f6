"""What the rules decide. Tables are read from these records, never by running the rules again.

Records between a trial's start and its `TrialEnded` belong to that trial, and their times count from
the onset of its array or scene. These classes are part of the journal format: add fields with
defaults, and never rename one.
"""

from typing import Literal

from msgspec import Struct


class Record(Struct, omit_defaults=True, gc=False):
    pass


class RecognitionAnswered(Record, tag="recognition"):
    """One click in a recognition test. `value` is the one asked for, in test 1."""

    block: int
    attempt: int
    test: int
    item: str
    correct: bool
    response_time_s: float
    value: int | None = None


class RecognitionSkipped(Record, tag="recognition_skipped"):
    """The operator let the participant into a block without passing its tests."""

    block: int


class ForagingStarted(Record, tag="foraging"):
    """`items` indexes `targets + distractors`, once for each thing in the array."""

    trial: int
    block: int
    condition: str
    targets: tuple[str, ...]
    values: tuple[int, ...]
    distractors: tuple[str, ...]
    items: tuple[int, ...]
    upper_bound: int
    practice: bool = False


class SearchStarted(Record, tag="search"):
    """`scene` names an entry of the header's catalogue."""

    trial: int
    block: int
    scene: str
    max_saccades: int
    practice: bool = False


class StimulusShown(Record, tag="onset"):
    """The array or scene appeared at this time on the session clock."""

    t_s: float


class LayoutShown(Record, tag="layout"):
    """`cells` holds the cell of each of the trial's `items`, or -1 once it has been collected."""

    layout: int
    onset_s: float
    cells: tuple[int, ...]


class Fixated(Record, tag="fixated"):
    """A fixation, `clipped` if it began before the stimulus or outlasted it.

    `item` indexes `targets + distractors`. `lingering` marks one that began after a search was decided.
    """

    x_px: float
    y_px: float
    onset_s: float
    duration_s: float
    clipped: bool = False
    lingering: bool = False
    layout: int | None = None
    item: int | None = None


class Clicked(Record, tag="clicked"):
    """A click on the array. `item` indexes `targets + distractors`, and is None for a blank."""

    time_s: float
    x_px: float
    y_px: float
    layout: int
    points: int
    item: int | None = None


class Searched(Record, tag="searched"):
    """The scene has gone, `blank_lag_s` after the deciding landing."""

    found: bool
    n_saccades: int
    blank_lag_s: float | None = None


class Located(Record, tag="located"):
    """The location click; `time_s` counts from the scene's offset."""

    x_px: float
    y_px: float
    time_s: float


class Sized(Record, tag="sized"):
    """The confirmed circle; `time_s` counts from the scene's offset."""

    radius_px: int
    time_s: float


class TrialEnded(Record, tag="ended"):
    """`duration_s` is how long the array or scene was on the display."""

    trial: int
    status: Literal["complete", "interrupted", "skipped"]
    end_reason: str
    duration_s: float | None = None
    score: int | None = None


TrialStarted = ForagingStarted | SearchStarted
Outcome = (
    RecognitionAnswered
    | RecognitionSkipped
    | TrialStarted
    | StimulusShown
    | LayoutShown
    | Fixated
    | Clicked
    | Searched
    | Located
    | Sized
    | TrialEnded
)
