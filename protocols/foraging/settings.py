"""The settings under `foraging`. Every default is the published value, where there is one."""

from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from gazeforage.protocols.foraging.conditions import PUBLISHED_CONDITIONS, Condition
from gazeforage.protocols.settings import Period, Pixels, Seconds, Settings, Whole, since_version_2

MAX_LAYOUTS = 1_000


class ForagingSettings(Settings):
    """Hybrid foraging."""

    FIXED = ("pictures", "condition_table", "timing")
    PATHS = ("pictures", "condition_table")

    condition: str | None = since_version_2(None)
    """The condition that is played. A block's `condition` sets it, and so can a factor's level."""
    learn: Literal["tests", "show", "none"] = since_version_2("tests")
    """As a block opens, and whenever the targets change: `tests` shows them and gives two recognition
    tests, `show` only shows them, and `none` tells the participant nothing."""
    pictures: str | None = None
    """A folder of object pictures. By default, the built-in ones."""
    timing: Literal["human", "as-published"] = "human"
    """`as-published` is how the published model was tested: 24 s, no shuffles, and its step costs."""
    rows: Whole = Field(16, ge=2, le=64)
    """Rows of the array."""
    columns: Whole = Field(16, ge=2, le=64)
    """Columns of the array."""
    cell_px: Pixels = Field(64, ge=8, le=512)
    """Side of a cell, and of the picture in it."""
    status_band_px: Pixels = 56
    """Room above the array for the score and the clicks left."""
    max_clicks: Whole = Field(20, ge=1, le=9999)
    """Clicks in a trial. Targets, distractors and blanks each use one."""
    time_limit_s: Period = 30.0
    """Longest that an array is shown."""
    shuffle_period_s: Period | None = 3.0
    """Time between shuffles; null for none."""
    distractor_points: Whole = Field(-1, ge=-9999, le=0)
    """Points for a click on a distractor."""
    distractor_types: Whole = Field(9, ge=1, le=200)
    """Different distractor pictures in a block."""
    foils: Whole = Field(3, ge=0, le=8)
    """Pictures beside the targets in the second recognition test."""
    retry_s: Seconds = 1.5
    """How long the message after a recognition error stays."""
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

    @field_validator("conditions", mode="before")
    @classmethod
    def _add_published(cls, given: Any) -> Any:
        return {**PUBLISHED_CONDITIONS, **(given or {})} if isinstance(given or {}, dict) else given

    @model_validator(mode="after")
    def _few_enough_layouts(self) -> Self:
        if self.shuffle_period_s and self.time_limit_s / self.shuffle_period_s > MAX_LAYOUTS:
            raise ValueError(f"a trial may have at most {MAX_LAYOUTS} shuffles; raise shuffle_period_s")
        return self

    @property
    def played(self) -> Condition:
        """The condition that `condition` names."""
        return self.conditions[self.condition or ""]

    @property
    def size_px(self) -> tuple[int, int]:
        return self.columns * self.cell_px, self.rows * self.cell_px
