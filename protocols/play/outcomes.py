"""What the rules decide, whatever the task. Tables are read from these records and the tasks' own.

Records between a trial's start and its `TrialEnded` belong to that trial, and their times count from
the onset of its stimulus. These classes are part of the journal format: add fields with defaults, and
never rename one.
"""

from typing import Any, Literal

from msgspec import Struct


class Record(Struct, omit_defaults=True, gc=False):
    """A line of a journal that is not an input."""


class Outcome(Record):
    """Base of the records that a task's rules write: a msgspec struct of plain values.

    Give each a tag of its own, which names it in the journal: `class Responded(Outcome, tag="my_response")`.
    """


class TrialStarted(Outcome, tag="trial", kw_only=True):
    """`place` counts the trials of the block from 0, attempts at one trial being one.

    `levels` has each factor's level, and `settings` all in which the trial differs from the protocol.
    `carried` has the cells of its row in its block's table, and `staircases` the value that each one set.
    """

    trial: int
    block: int
    task: str
    practice: bool = False
    place: int | None = None
    visit: int = 1
    attempt: int = 1
    repetition: int = 1
    levels: dict[str, str] = {}
    settings: dict[str, Any] = {}
    carried: dict[str, str] = {}
    staircases: dict[str, float] = {}


class StimulusShown(Outcome, tag="onset"):
    """The trial's first timed screen appeared at this time on the session clock."""

    t_s: float


class Fixated(Outcome, tag="fixated"):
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


class StaircaseStep(Struct, frozen=True, array_like=True):
    """A trial that moved a staircase. `track` is its name, with the levels of any factors in `for_each`."""

    track: str
    value: float
    was_right: bool


class TrialEnded(Outcome, tag="ended"):
    """`duration_s` is how long the stimulus was on the display."""

    trial: int
    status: Literal["complete", "interrupted", "skipped"]
    end_reason: str
    duration_s: float | None = None
    score: int | None = None
    run_later: bool = False
    """It ended before its stimulus was seen, so a resume runs it."""
    was_owed: bool = False
    """It is such a trial. Only a launch that names its visit says so."""
    restart: bool = False
    """The next trial is another attempt at this one."""
    travel_s: float = 0.0
    """Time after it that counts towards its block's `until.time_s`."""
    measure: float | None = None
    """Its value of the column in its block's `until.mean`."""
    steps: tuple[StaircaseStep, ...] = ()
    """What it adds to the staircases that its block adapts."""
    row: dict[str, Any] | None = None
    """Its row of `trials`, if it is complete and some task of the study reads earlier trials."""


class StepPassed(Outcome, tag="step", kw_only=True):
    """A page or question of a block with no trials is done with. A resume goes on after its `place`."""

    block: int
    place: int


class BlockEnded(Outcome, tag="block_ended"):
    """`before_next_visit` is true if the following block belongs to another visit."""

    block: int
    before_next_visit: bool = False


COMMON_OUTCOMES = (TrialStarted, StimulusShown, Fixated, TrialEnded, StepPassed, BlockEnded)
