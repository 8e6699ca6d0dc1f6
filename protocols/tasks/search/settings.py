"""The settings under `search`. Every default is the published value, where there is one."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, create_model, field_validator, model_validator

from gazeforage.protocols.schema.settings import (
    Count,
    Period,
    Pixels,
    Real,
    Seconds,
    Settings,
    Whole,
    refuse_null,
)
from gazeforage.protocols.schema.trial_settings import TrialSettings
from gazeforage.stimuli.prompts import NAMED_KEYS, is_key
from gazeforage.stimuli.scenes.table import MAX_CUES

MAX_BUDGET = 1000
PRESENT = "present"
ABSENT = "absent"

Report = Literal["presence", "location", "circle", "confidence"]
_Budgets = dict[Annotated[Whole, Field(ge=1, le=MAX_BUDGET)], Annotated[Real, Field(gt=0)]]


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


class Looks(Settings):
    """The scene comes and goes until the search ends. Gaze finds the target only while it is there."""

    on_s: Period = Field(ge=0.01)
    """How long each look lasts."""
    off_s: Period = Field(ge=0.01)
    """The blank between two."""


class _Window(Settings):
    radius_px: Pixels
    """Of the circle."""
    hides: Literal["outside", "inside"] = "outside"
    """`outside` makes a window, and `inside` a scotoma."""
    blur_px: Pixels = Field(12, le=200)
    """With `blur`, the SD of the Gaussian."""

    @property
    def blurs(self) -> bool:
        return bool(getattr(self, "with") == "blur")


if TYPE_CHECKING:
    Window = _Window
else:  # `with` cannot be written as a name in a class
    Window = create_model(
        "Window",
        __base__=_Window,
        __doc__="A circle that follows gaze. While the eye is lost, the whole scene is grey.",
        **{"with": (Literal["grey", "blur"], Field("grey", description="What hides: `grey` or `blur`."))},
    )


class SearchSettings(Settings):
    """Interrupted search."""

    FIXED = ("scenes", "saliency", "generated_scenes", "fit_within_px", "min_start_distance_px")
    PATHS = ("scenes", "saliency")
    BLOCK_KEYS = ("order", "spare_scenes")

    condition: str | None = None
    """Use only the scenes with this condition. A block's `condition` sets it, and so can a factor's level."""
    order: Literal["shuffled", "table"] = "shuffled"
    """`table` takes the first scenes that are left, in the order of their rows. It can stand in a block."""
    dealing: Literal["rotated", "random"] = "rotated"
    """`rotated`: scenes and budgets pass through the cells from slot to slot. `random`: each slot has its own
    shuffle of both, which suits only plain blocks with the protocol's budgets."""
    spare_scenes: bool = False
    """For a practice block: search built-in scenes that are made for it, and use up none of the study's."""
    scenes: str | None = None
    """A CSV or xlsx scene table, a ViSioNS folder, or LabelMe or COCO boxes. By default, scenes made of
    the built-in pictures."""
    saliency: str | None = None
    """A folder of saliency maps named like the scenes, for nnELM's prior."""
    generated_scenes: Count = 134
    """How many built-in scenes to make, when `scenes` is not given."""
    fit_within_px: tuple[Pixels, Pixels] | None = None
    """Shrink larger scenes to fit this width and height. Logs are in the pixels shown."""
    budgets: _Budgets | None = Field({2: 18.0, 4: 20.0, 8: 40.0, 12: 56.0}, min_length=1)
    """Saccades allowed, each with its share of the trials. Null for any number."""
    min_saccade_px: Whole | None = Field(None, ge=0, le=8192)
    """Smaller saccades spend no budget. By default all do, as in the paper."""
    stop_on_target: bool = True
    """False keeps the scene up when gaze finds the target. `found` is still recorded."""
    answer_keys: dict[str, str] | None = Field(None, max_length=12)
    """Keys with their answers, such as `{f: present, j: absent}`. A key ends the search. If something else
    ends it, a key is asked for. Other answers are scored against the scene table's `correct_answer`."""
    late_answers: bool = False
    """By default `time_limit_s` is a deadline for the key: a trial with none by then has no answer, and is
    not `correct`. True asks for a key after it, and marks that answer `late`."""
    reports: tuple[Report, ...] = ("location", "circle")
    """What is asked afterwards, in order, from `presence`, `location`, `circle` and `confidence`. After
    "absent", place and circle are passed over."""
    confidence_points: Whole = Field(5, ge=2, le=11)
    """Points on the scale of `confidence`."""
    absent_share: Real | None = Field(None, ge=0, le=1)
    """With built-in scenes: the share of each cell's trials that has no target."""
    odd_absent_trial: Literal["alternates", "present"] = "alternates"
    """Where that share is no whole number of trials: the odd one `alternates` from slot to slot; or everyone
    gets the nearest number, and at a tie the odd trial's target is `present`."""
    memory_set: Whole | None = Field(None, ge=1, le=MAX_CUES)
    """With built-in scenes: how many pictures are cued, of which one can be there. They are shown on their
    own. By default the cue is cut from the scene, with what surrounds it."""
    cue: Literal["picture", "word"] | None = None
    """By default a picture, or the scene's `cue_text` if it has one."""
    preview_s: Seconds | None = None
    """A glimpse of the scene, or of its row's `preview`, before the cue. A dot leads gaze to its middle."""
    mask_s: Seconds | None = None
    """Noise after the preview and after the search."""
    looks: Looks | None = None
    """Brief looks between blanks."""
    window: Window | None = None
    """A window or a scotoma."""
    feedback: bool = False
    """After each trial, say whether the answer was right, and show where the target was."""
    feedback_s: Period = 1.5
    """How long each of those stays."""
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
    time_limit_s: Period | None = 20.0
    """Longest that a scene is searched. Null if keys or budgets end the search."""
    radius: Radius = Radius()

    @field_validator("radius", mode="before")
    @classmethod
    def _has_a_circle(cls, given: Any) -> Any:
        return refuse_null(given, "For no circle, write `reports: [location]` in its place")

    @field_validator("budgets")
    @classmethod
    def _in_order(cls, budgets: dict[int, float] | None) -> dict[int, float] | None:
        return None if budgets is None else dict(sorted(budgets.items()))

    @field_validator("answer_keys")
    @classmethod
    def _can_be_pressed(cls, given: dict[str, str] | None) -> dict[str, str] | None:
        keys = {}
        for key, answer in (given or {}).items():
            if not is_key(key.lower()):
                raise ValueError(f"{key} is not a key. Use a to z, a digit, or {', '.join(NAMED_KEYS)}")
            if key.lower() in keys:
                raise ValueError(f"the key {key.lower()} is given twice")
            if not answer.strip() or not answer.isprintable() or len(answer) > 40:
                raise ValueError(f"the answer of {key} must be one line of at most 40 characters")
            keys[key.lower()] = answer.lower() if answer.lower() in (PRESENT, ABSENT) else answer
        return keys or None

    @field_validator("reports", mode="before")
    @classmethod
    def _as_a_list(cls, given: Any) -> Any:
        return [given] if isinstance(given, str) else given or []

    @field_validator("reports")
    @classmethod
    def _in_a_possible_order(cls, reports: tuple[Report, ...]) -> tuple[Report, ...]:
        if len(set(reports)) < len(reports):
            raise ValueError("a report is listed twice")
        if "circle" in reports and "location" not in reports[: reports.index("circle")]:
            raise ValueError("the circle is drawn round the location, so list `location` before `circle`")
        return reports

    @property
    def deadline_s(self) -> float | None:
        """The time from the scene's onset after which no answer key counts, if there is one."""
        return self.time_limit_s if self.answer_keys and not self.late_answers else None


def search_of(settings: TrialSettings) -> SearchSettings:
    """Return the section `search` of a protocol, or of one trial."""
    section: SearchSettings = settings.of("search")
    return section
