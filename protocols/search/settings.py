"""The settings under `search`. Every default is the published value, where there is one."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from gazeforage.protocols.settings import (
    Count,
    Period,
    Pixels,
    Real,
    Seconds,
    Settings,
    Whole,
    refuse_null,
    since_version_2,
)

MAX_BUDGET = 1000


class Radius(Settings):
    """The uncertainty circle. The left button grows it, the right shrinks it, and space confirms."""

    start_px: Pixels = 5
    """Radius at first."""
    step_px: Pixels = 2
    """Change for each press or repeat."""
    min_px: Pixels = 3
    """Smallest radius."""
    max_px: Pixels = 1281
    """Largest radius."""
    repeat_after_s: Period = 0.3
    """A button held this long starts to repeat."""
    repeat_every_s: Period = 0.02
    """Time between repeats."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if not self.min_px <= self.start_px <= self.max_px:
            raise ValueError("start_px must lie from min_px to max_px")
        return self


class SearchSettings(Settings):
    """Interrupted search."""

    FIXED = ("scenes", "saliency", "generated_scenes", "fit_within_px", "min_start_distance_px")
    PATHS = ("scenes", "saliency")
    BLOCK_KEYS = ("order",)

    condition: str | None = since_version_2(None)
    """Use only the scenes with this condition. A block's `condition` sets it, and so can a factor's level."""
    order: Literal["shuffled", "table"] = since_version_2("shuffled")
    """`table` takes the first scenes that are left, in the order of their rows. It can stand in a block."""
    scenes: str | None = None
    """A CSV or xlsx scene table, a ViSioNS folder, or LabelMe or COCO boxes. By default, scenes made of
    the built-in pictures."""
    saliency: str | None = None
    """A folder of saliency maps named like the scenes, for nnELM's prior."""
    generated_scenes: Count = 134
    """How many built-in scenes to make, when `scenes` is not given."""
    fit_within_px: tuple[Pixels, Pixels] | None = None
    """Shrink larger scenes to fit this width and height. Logs are in the pixels shown."""
    budgets: dict[Annotated[Whole, Field(ge=1, le=MAX_BUDGET)], Annotated[Real, Field(gt=0)]] = Field(
        {2: 18, 4: 20, 8: 40, 12: 56}, min_length=1
    )
    """Saccades allowed, each with its share of the trials."""
    cue_s: Period = 3.0
    """How long the target is shown."""
    cue_scale: Real = Field(2.0, gt=0, le=20)
    """Size of the cue, as a multiple of its own."""
    cue_gap_s: Seconds = 0.1
    """Blank between the cue and the start dot."""
    min_start_distance_px: Whole = Field(300, ge=0)
    """Least distance from the start dot to the target's centre."""
    target_margin_px: Whole = Field(16, ge=0)
    """A landing this far outside the target's box still finds it."""
    linger_s: Seconds = 0.2
    """How long the scene stays after the deciding landing."""
    time_limit_s: Period = 20.0
    """Longest that a scene is searched."""
    radius: Radius = Radius()

    @field_validator("radius", mode="before")
    @classmethod
    def _has_a_circle(cls, given: Any, info: ValidationInfo) -> Any:
        return refuse_null(given, info, "Delete the line for the usual circle")

    @field_validator("budgets")
    @classmethod
    def _in_order(cls, budgets: dict[int, float]) -> dict[int, float]:
        return dict(sorted(budgets.items()))
