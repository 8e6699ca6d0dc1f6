"""The settings under `search`. Every default is the published value, where there is one."""

import math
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
from gazeforage.protocols.tasks.items.changes import Changes
from gazeforage.protocols.tasks.items.kinds import Kind
from gazeforage.protocols.tasks.items.placing import Placing
from gazeforage.stimuli.prompts import NAMED_KEYS, is_key

MAX_BUDGET = 1000
MAX_ITEMS = 1024
MAX_KINDS = 64
MAX_LEARNED = 100
TARGET = "target"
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


class Recurs(Settings):
    """Arrays that come back, as in contextual cueing. The column `array_id` says which a trial had."""

    name: str | None = Field(None, pattern=r"^[\w -]{1,40}$")
    """Two names share no place of the target, and are matched in its distance from the middle."""
    arrays: Whole | None = Field(None, ge=1, le=1000)
    """How many of this name a participant has, for the whole study. Set sizes share them equally."""
    keep: Literal["layout", "target_place"] = "layout"
    """`layout`: the places of all items recur, and the distractors' looks. `target_place`: only that."""


class ArraySettings(Placing):
    """Drawn items in place of scenes."""

    size: Whole | None = Field(None, ge=1, le=MAX_ITEMS)
    """The set size, the target included. By default, the sum of the kinds' counts."""
    kinds: dict[str, Kind] = Field({}, max_length=MAX_KINDS)
    """By name. `target` has one item, or none in an absent trial. Those with no `count` share the rest
    equally. With a `memory_set`, a kind that names no shape, text or picture takes built-in pictures."""
    recurs: Recurs | None = None
    """Lets arrays come back."""
    noise: Real | None = Field(None, ge=0, le=0.5)
    """The RMS contrast of 1/f noise under the items. It is new in each trial."""
    shuffle_period_s: Period | None = None
    """Time between shuffles, in which every item takes a new place."""


class Points(Settings):
    """What an answer earns. The points and the total are shown after each trial."""

    right: Whole = Field(1, ge=-9999, le=9999)
    """For a correct answer."""
    wrong: Whole = Field(0, ge=-9999, le=9999)
    """For any other, and for a missed deadline."""


class SearchSettings(Settings):
    """Search, in scenes or in an `array`. By default it is interrupted."""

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
    array: ArraySettings | None = None
    """Drawn items, in place of `scenes`."""
    changes: Changes = ()
    """Items of an `array` that come, go or alter during a trial."""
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
    ends it, a key is asked for. Answers other than `present` and `absent` need a `correct_answer`."""
    correct_answer: str | None = Field(None, min_length=1)
    """The right one of the answers. A scene table's column of this name comes first. In a trial with no
    target `absent` is right, if a key says so."""
    points: Points | None = None
    """Points for answers."""
    late_answers: bool = False
    """By default `time_limit_s` is a deadline for the key: a trial with none by then has no answer, and is
    not `correct`. True asks for a key after it, and marks that answer `late`."""
    reports: tuple[Report, ...] = ("location", "circle")
    """What is asked afterwards, in order, from `presence`, `location`, `circle` and `confidence`. After
    "absent", place and circle are passed over."""
    confidence_points: Whole = Field(5, ge=2, le=11)
    """Points on the scale of `confidence`."""
    absent_share: Real | None = Field(None, ge=0, le=1)
    """With arrays or built-in scenes: the share of each cell's trials that has no target."""
    odd_absent_trial: Literal["alternates", "present"] = "alternates"
    """Where that share is no whole number of trials: the odd one `alternates` from slot to slot; or everyone
    gets the nearest number, and at a tie the odd trial's target is `present`."""
    memory_set: Whole | None = Field(None, ge=1, le=MAX_LEARNED)
    """With arrays or built-in scenes: how many things are sought, of which one can be there. They are
    built-in pictures, or are drawn from the target's `any_of`. A trial's cue can show 16; `learn` takes 100.
    By default the cue is the target as drawn, or is cut from the scene."""
    learn: Literal["show", "tests"] | None = None
    """The memory set is the same for a whole block, and trials have no cue. As the block opens, `show` shows
    the set, and `tests` then asks for it to be picked out, until that is done without an error."""
    foils: Whole = Field(3, ge=1, le=MAX_LEARNED)
    """Things beside the memory set in that test."""
    cue: Literal["picture", "word", "none"] | None = None
    """By default a picture, or the scene's `cue_text` if it has one. With `none`, the block's opening shows
    what is sought."""
    start: Literal["far", "centre"] = "far"
    """The start dot is `min_start_distance_px` or more from the target; or in the `centre`, on no item."""
    dot_stays: bool = False
    """True keeps the start dot on the display during the search, as a mark to look at."""
    show_s: Period | None = None
    """The scene or array goes after this time. The answer may still come."""
    found_dwell_s: Period | None = Field(None, le=10)
    """Gaze finds the target only when it has stayed on it for so long. By default, as it lands."""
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

    @field_validator("learn", mode="before")
    @classmethod
    def _none_is_null(cls, given: Any) -> Any:
        return None if given == "none" else given

    @field_validator("start", mode="before")
    @classmethod
    def _either_spelling(cls, given: Any) -> Any:
        return "centre" if given == "center" else given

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
    def is_cued(self) -> bool:
        """Whether each trial begins with a cue."""
        return self.cue != "none" and (self.learn is None or self.cue is not None)

    @property
    def opens_with_targets(self) -> bool:
        """Whether a block begins by showing what is sought in it."""
        return self.cue == "none" or self.learn is not None

    @property
    def has_learned_scenes(self) -> bool:
        """Whether built-in scenes are made around what a block opens with."""
        return self.array is None and self.scenes is None and self.opens_with_targets

    @property
    def answers(self) -> list[str]:
        """Those that a key or a report can give."""
        if self.answer_keys:
            return list(dict.fromkeys(self.answer_keys.values()))
        return [PRESENT, ABSENT] if "presence" in self.reports else []

    @property
    def longest_s(self) -> float:
        """The longest that the scene or array can be on the display, or infinity."""
        return min(self.time_limit_s or math.inf, self.show_s or math.inf)

    @property
    def deadline_s(self) -> float | None:
        """The time from the scene's onset after which no answer key counts, if there is one."""
        return self.time_limit_s if self.answer_keys and not self.late_answers else None


def search_of(settings: TrialSettings) -> SearchSettings:
    """Return the section `search` of a protocol, or of one trial."""
    section: SearchSettings = settings.of("search")
    return section
