"""The settings under `foraging`. Every default is the published value, where there is one."""

import math
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from gazeforage.protocols.schema.settings import (
    Period,
    Pixels,
    Seconds,
    Settings,
    Whole,
)
from gazeforage.protocols.schema.trial_settings import TrialSettings
from gazeforage.protocols.tasks.foraging.conditions import PUBLISHED_CONDITIONS, Condition
from gazeforage.protocols.tasks.items.changes import Changes
from gazeforage.protocols.tasks.items.placing import Placing

MAX_CLICKS = 9999
MAX_LAYOUTS = 1_000
LAYOUTS_WITH_NO_LIMIT = 60
"""With no time limit, they then come round again."""


class Leaving(Settings):
    """The space bar leaves a patch. Patches follow each other with no start dot, drift check or summary."""

    travel_s: Seconds
    """From one patch's end, however it came, to the next one's onset."""


class ForagingSettings(Placing):
    """Hybrid foraging."""

    FIXED = ("pictures", "backing", "condition_table", "timing")
    PATHS = ("pictures", "condition_table")

    condition: str | None = None
    """The condition that is played. A block's `condition` sets it, and so can a factor's level."""
    learn: Literal["tests", "show", "none"] = "tests"
    """As a block opens, and whenever the targets change: `tests` shows them and gives two recognition
    tests, `show` only shows them, and `none` tells the participant nothing."""
    pictures: str | None = None
    """A folder of object pictures. By default, the built-in ones."""
    backing: Literal["white"] | None = None
    """`white` puts each picture of the pool on a white square, as published. By default, what is
    transparent in it shows the background."""
    timing: Literal["human", "as-published"] = "human"
    """`as-published` is how the published model was tested: 24 s, no shuffles, and its step costs."""
    status_band_px: Pixels = 56
    """Room above the array for the score and the clicks left."""
    select: Literal["click", "gaze"] = "click"
    """An item is taken by a `click`, or by `gaze` that stays on it. Either gives a row of `clicks`."""
    select_dwell_s: Period = Field(0.3, le=10)
    """For how long gaze must stay."""
    hit: Literal["outline", "square"] = "outline"
    """`outline`: a click must fall on a drawn shape's own figure. `square`: anywhere in its box will do,
    as it always does for a picture or a text, and for gaze."""
    select_margin_px: Whole = Field(0, ge=0, le=200)
    """A click or gaze this far outside an item is still on it."""
    max_clicks: Whole | None = Field(20, ge=1, le=MAX_CLICKS)
    """Clicks in a trial. Targets, distractors and blanks each use one. Null for any number."""
    time_limit_s: Period | None = 30.0
    """Longest that an array is shown. Null for no limit."""
    goal_points: Whole | None = Field(None, ge=1)
    """A trial ends when its score reaches this."""
    ends_when_empty: bool | None = None
    """Whether a trial ends when its last target is taken. By default it does, except with `leave`: a patch
    that ended itself would tell the participant that nothing was left, and cut their stay short."""
    on_distractor: Literal["go_on", "end", "restart"] = "go_on"
    """After a distractor is taken: `go_on`; `end` the trial; or `restart` it, as a new trial with a new
    array that does not count towards the block's `trials`."""
    max_attempts: Whole = Field(5, ge=1, le=100)
    """With `restart`, the most attempts at one trial."""
    leave: Leaving | None = None
    """Lets the participant leave a patch."""
    shuffle_period_s: Period | None = 3.0
    """Time between shuffles; null for none."""
    mentions_shuffles: bool = False
    """True says in the instructions that pictures may change places, even where they do not."""
    changes: Changes = ()
    """Items that come, go or alter during a trial. What has been taken stays away."""
    distractor_points: Whole = Field(-1, ge=-9999, le=0)
    """Points for a click on a distractor."""
    distractor_types: Whole = Field(9, ge=1, le=200)
    """Different distractor pictures in a block."""
    foils: Whole = Field(3, ge=0, le=8)
    """Pictures beside the targets in the second recognition test."""
    retry_s: Seconds = 1.5
    """How long the message after a recognition error, or before a restart, stays."""
    blank_s: Period = 0.2
    """Blank between the array and the trial's summary."""
    summary_s: Seconds = 2.0
    """How long the trial's summary stays."""
    condition_table: str | None = None
    """A CSV or xlsx table of further conditions."""
    conditions: dict[str, Condition] = Field(default_factory=dict, validate_default=True)
    """Conditions by name. The seven published ones are always there, unless redefined."""

    @model_validator(mode="before")
    @classmethod
    def _apply_timing(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("timing") == "as-published":
            return {"time_limit_s": 24.0, "shuffle_period_s": None, **given}
        return given

    @field_validator("learn", mode="before")
    @classmethod
    def _null_is_none(cls, given: Any) -> Any:
        return "none" if given is None else given

    @field_validator("conditions", mode="before")
    @classmethod
    def _add_published(cls, given: Any) -> Any:
        return {**PUBLISHED_CONDITIONS, **(given or {})} if isinstance(given or {}, dict) else given

    @model_validator(mode="after")
    def _few_enough_layouts(self) -> Self:
        if self.n_layouts > MAX_LAYOUTS:
            raise ValueError(f"a trial may have at most {MAX_LAYOUTS} shuffles; raise shuffle_period_s")
        return self

    @property
    def played(self) -> Condition:
        """The condition that `condition` names."""
        return self.conditions[self.condition or ""].in_numbers()

    @property
    def stops_when_empty(self) -> bool:
        """`ends_when_empty`, or what it is by default."""
        return self.leave is None if self.ends_when_empty is None else self.ends_when_empty

    @property
    def most_clicks(self) -> int:
        """`max_clicks`, or with no limit more than anyone makes."""
        return self.max_clicks or MAX_CLICKS

    @property
    def longest_s(self) -> float:
        """`time_limit_s`, or infinity."""
        return self.time_limit_s or math.inf

    @property
    def n_layouts(self) -> int:
        if self.shuffle_period_s is None:
            return 1
        if self.time_limit_s is None:
            return LAYOUTS_WITH_NO_LIMIT
        return max(1, math.ceil(round(self.time_limit_s / self.shuffle_period_s, 6)))

    @property
    def draws_items(self) -> bool:
        """Whether each item is an `Appearance` of its own, and not one of the gallery's pictures."""
        condition = self.conditions.get(self.condition or "")
        kinds = () if condition is None else condition.kinds
        return bool(self.changes) or not all(kind.is_plain for kind in kinds)

    @property
    def fills_cells(self) -> bool:
        """Whether the items stand still and fill the cells of a grid, as in the published task."""
        if self.placement != "grid" or self.jitter_px or self.speed_px_s or self.select_margin_px:
            return False
        is_full = self.side_px == self.cell_px and self.pitch_px == (self.cell_px, self.cell_px)
        return is_full and not self.draws_items


def foraging_of(settings: TrialSettings) -> ForagingSettings:
    """Return the section `foraging` of a protocol, or of one trial."""
    section: ForagingSettings = settings.of("foraging")
    return section
