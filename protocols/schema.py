"""The settings of `protocol.yaml`. Every default is the published value, where there is one."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from gazeforage.protocols.conditions import PUBLISHED_CONDITIONS, Condition
from gazeforage.protocols.settings import Period, Pixels, Real, Rgb, Seconds, Settings, Whole
from gazeforage.protocols.texts import LANGUAGES, Texts

PROTOCOL_VERSION = 1
MAX_TRIALS = 20_000
MAX_LAYOUTS = 1_000
Task = Literal["foraging", "search"]
Count = Annotated[Whole, Field(ge=1, le=MAX_TRIALS)]


class Look(Settings):
    """Colours are red, green and blue from 0 to 255."""

    background: Rgb = (128, 128, 128)
    """Behind everything."""
    ink: Rgb = (0, 0, 0)
    """Text, dots, outlines and the uncertainty circle."""
    warning: Rgb = (200, 0, 0)
    """The score after a click on a distractor."""
    text_px: Pixels = Field(28, le=200)
    """Height of text."""
    page_px: tuple[Pixels, Pixels] = (1024, 768)
    """Width and height of the area used by instructions, memorisation and its tests."""
    line_px: Pixels = Field(2, le=50)
    """Width of outlines and of the uncertainty circle."""
    font: str | None = None
    """A TrueType file, for scripts that DejaVu Sans lacks."""


class StartDot(Settings):
    """The dot that gaze must rest on before the array or scene appears."""

    radius_px: Pixels = Field(6, le=200)
    """Size of the dot."""
    tolerance_px: Pixels = 50
    """How near gaze must be."""
    dwell_s: Seconds = 0.3
    """How long gaze must stay."""
    timeout_s: Period = 10.0
    """After this long, the operator is offered a recalibration."""


class Foraging(Settings):
    """Hybrid foraging."""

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
    def size_px(self) -> tuple[int, int]:
        return self.columns * self.cell_px, self.rows * self.cell_px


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


class Search(Settings):
    """Interrupted search."""

    scenes: str | None = None
    """A CSV or xlsx scene table, a ViSioNS folder, a folder of LabelMe files or a COCO file. By default,
    scenes made of the built-in pictures."""
    saliency: str | None = None
    """A folder of saliency maps named like the scenes, for nnELM's prior."""
    generated_scenes: Count = 134
    """How many built-in scenes to make, when `scenes` is not given."""
    fit_within_px: tuple[Pixels, Pixels] | None = None
    """Shrink larger scenes to fit this width and height. Logs are in the pixels shown."""
    budgets: dict[Annotated[Whole, Field(ge=1, le=1000)], Annotated[Real, Field(gt=0)]] = Field(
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

    @field_validator("budgets")
    @classmethod
    def _in_order(cls, budgets: dict[int, float]) -> dict[int, float]:
        return dict(sorted(budgets.items()))


class Block(Settings):
    """One entry of `blocks`."""

    task: Task
    """`foraging` or `search`."""
    condition: str | None = None
    """Foraging: the condition's name. Search: use only the scenes with this condition."""
    trials: Count | None = None
    """By default 5 in foraging; search blocks without a number share the remaining scenes."""
    practice: bool = False
    """A practice block keeps its place in the order, and its points are not added to the total."""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.task == "foraging" and self.condition is None:
            raise ValueError("a foraging block needs a condition, such as UnValEqPre")
        if self.task == "search" and self.practice and self.trials is None:
            raise ValueError("a practice block of search needs a number of trials")
        return self


class Breaks(Settings):
    """Scheduled rests. Every block also opens with a screen that waits for the participant."""

    after_blocks: tuple[Count, ...] = ()
    """Positions in the running order, from 1, after which there is a break."""
    every_trials: Count | None = None
    """A break after every so many trials."""
    min_s: Seconds = 30.0
    """How long before the participant may go on."""


class ParticipantField(Settings):
    """Something that `run` asks about each participant. It becomes a column of participants.csv."""

    type: Literal["text", "integer", "number"] = "text"
    """What an answer must be."""
    choices: tuple[str, ...] = ()
    """The only answers allowed, if any are listed."""
    required: bool = False
    """Whether an answer must be given."""


class Protocol(Settings):
    """A whole study design: complete, checked and frozen."""

    version: Literal[1]
    """Version of this format."""
    seed: Whole = Field(0, ge=0, lt=2**63)
    """With a participant's slot, it fixes everything that is drawn at random."""
    language: Literal["en", "es"] = "en"
    """Language of the built-in texts."""
    blocks: tuple[Block, ...] = Field(min_length=1, max_length=1000)
    """The blocks of a session."""
    block_order: Literal["balanced", "mixed", "fixed"] = "balanced"
    """`balanced`: a Williams square reorders each task's blocks. `mixed`: it reorders across tasks too."""
    same_stimuli: bool = False
    """Give every participant the same pictures, arrays, scenes and budgets in each block."""
    goodbye_s: Seconds = 3.0
    """How long the last screen stays."""
    participant_fields: dict[str, ParticipantField] = Field(default_factory=dict)
    """What to ask about each participant, by column name."""
    breaks: Breaks = Breaks()
    look: Look = Look()
    start_dot: StartDot = StartDot()
    foraging: Foraging = Foraging()
    search: Search = Search()
    texts: Texts = Field(default_factory=dict, validate_default=True)

    @field_validator("texts", mode="before")
    @classmethod
    def _fill_texts(cls, given: Any, info: ValidationInfo) -> Any:
        built_in = LANGUAGES[info.data.get("language", "en")]
        return {**built_in, **(given or {})} if isinstance(given or {}, dict) else given

    @property
    def tasks(self) -> set[Task]:
        return {block.task for block in self.blocks}
