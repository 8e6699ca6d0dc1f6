"""`protocol.yaml`: the blocks and factors of a study, over the settings that its trials start from."""

import re
from typing import Any, Literal, Self

from pydantic import (
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic.functional_validators import ModelWrapValidatorHandler
from pydantic.json_schema import SkipJsonSchema
from typing_extensions import TypedDict

from gazeforage.protocols.schema.factors import Factor, GivenOverlay
from gazeforage.protocols.schema.overlays import OverlayReader
from gazeforage.protocols.schema.sections import is_task, section_named
from gazeforage.protocols.schema.settings import Count, Real, Seconds, Settings, Whole
from gazeforage.protocols.schema.staircases import Names, Staircase
from gazeforage.protocols.schema.trial_settings import TrialSettings, validated_or_raise
from gazeforage.protocols.schema.upgrade import Version, upgraded
from gazeforage.stimuli.errors import GazeforageError

MAX_BLOCKS = 1000
MAX_FACTORS = 12
MAX_STAIRCASES = 12


def _is_list(given: Any) -> bool:
    return isinstance(given, list | tuple)


class Until(Settings):
    """Ends a block early, as soon as any of these is reached. The block's `trials` is then the most."""

    time_s: Real | None = Field(None, gt=0, le=86_400)
    """Time with the array or scene on the display, and travel. It ends the running trial."""
    points: Whole | None = Field(None, ge=1)
    """Points from the block's complete trials."""
    mean: str | None = None
    """A column of `trials`, such as `norm_score` or `found`."""
    at_least: Real | None = None
    """What its mean must reach."""
    of_last: Count | None = None
    """Over how many of the latest complete trials."""

    @model_validator(mode="after")
    def _whole(self) -> Self:
        criterion = (self.mean, self.at_least, self.of_last)
        if None in criterion and criterion != (None, None, None):
            raise ValueError("give mean, at_least and of_last together")
        if (self.time_s, self.points, self.mean) == (None, None, None):
            raise ValueError("give time_s, points, or mean with at_least and of_last")
        return self

    def __str__(self) -> str:
        goals = []
        if self.time_s is not None:
            goals.append(f"{self.time_s:g} s")
        if self.points is not None:
            goals.append(f"{self.points} points")
        if self.mean is not None:
            goals.append(
                f"a mean {self.mean} of at least {self.at_least:g} in the last {self.of_last} trials"
            )
        return " or ".join(goals)


class TableRow(TypedDict):
    """A row of a block's table: its `line` in the file, its filled `cells`, and what they `set`."""

    line: int
    cells: dict[str, str]
    set: dict[str, Any]


class Block(Settings):
    """One entry of `blocks`. A block of `pages` or `questions` also holds those."""

    PATHS = ("table",)

    model_config = ConfigDict(extra="allow")  # the task's `BLOCK_KEYS`

    task: str
    """`foraging`, `search`, `pages`, `questions`, or a task that another package has added."""
    condition: str | None = None
    """Foraging: the condition's name. Search: use only the scenes with this condition."""
    trials: Count | None = None
    """By default 5 in each cell, or the rows of `table`. Blocks of search in scenes share the rest."""
    practice: bool = False
    """A practice block keeps its place in the order, and its points are not added to the total."""
    set: GivenOverlay = Field({})
    """Settings for this block alone."""
    cross: Names = ()
    """Factors to cross. Those that vary by block make one block for each combination, each with the full
    `trials`. Those that vary by trial come equally often or by their `weights`, shuffled."""
    times: Whole = Field(1, ge=1, le=MAX_BLOCKS)
    """Run the block so many times over; the column `repetition` counts them. The blocks that `cross` makes
    come in rounds."""
    table: str | None = Field(None, min_length=1)
    """A CSV or xlsx file with a trial in each row. A column that is named by a setting's path, such as
    `search.array.size`, sets it. All columns are carried into `trials`."""
    rows: SkipJsonSchema[tuple[TableRow, ...]] = ()
    """Not typed, but read from `table`."""
    order: Literal["shuffled", "table"] | None = None
    """Of the rows of `table`, which by default are shuffled. In search with no `table`, of the scenes."""
    adapt: Names = ()
    """The staircase, or several, that its trials follow and move."""
    hold: Names = ()
    """The staircase, or several, whose estimate all its trials keep."""
    until: Until | None = None
    visit: Whole = Field(1, ge=1, le=100)
    """`run` stops when a visit ends, and `--resume` begins the next. Blocks change places within a visit."""

    @property
    def staircases(self) -> tuple[str, ...]:
        """Those that set something in its trials."""
        return *self.adapt, *self.hold

    @field_validator("rows", mode="before")
    @classmethod
    def _is_not_typed(cls, given: Any, info: ValidationInfo) -> Any:
        if given and info.context is not None:
            raise ValueError("a block takes its rows from a file. Name that under `table`")
        return given

    @field_validator("task")
    @classmethod
    def _is_installed(cls, name: str) -> str:
        try:
            section_named(name)
        except GazeforageError as error:
            raise ValueError(str(error)) from None
        return name


class ParticipantField(Settings):
    """Something that `run` asks about each participant. It becomes a column of participants.csv."""

    type: Literal["text", "integer", "number"] = "text"
    """What an answer must be."""
    choices: tuple[str, ...] = ()
    """The only answers allowed, if any are listed."""
    required: bool = False
    """Whether an answer must be given."""


class Protocol(TrialSettings):
    """A whole study design: complete, checked and frozen."""

    version: Version
    """Version of this format. An older one keeps its meaning, and may use every setting."""
    seed: Whole = Field(0, ge=0, lt=2**63)
    """With a participant's slot, it fixes everything that is drawn at random."""
    factors: dict[str, Factor] = Field({}, max_length=MAX_FACTORS)
    """What the study varies, by name."""
    staircases: dict[str, Staircase] = Field({}, max_length=MAX_STAIRCASES)
    """Settings that follow the answers, by name. A block's `adapt` or `hold` applies one."""
    blocks: tuple[Block, ...] = Field(min_length=1, max_length=MAX_BLOCKS)
    """The blocks of a session."""
    block_order: Literal["balanced", "mixed", "fixed"] = "balanced"
    """`balanced`: a Williams square reorders each task's blocks. `mixed`: it reorders across tasks too."""
    same_stimuli: bool = False
    """Give every participant the same pictures, arrays, scenes and budgets in each block."""
    goodbye_s: Seconds = 3.0
    """How long the last screen stays."""
    participant_fields: dict[str, ParticipantField] = Field(default_factory=dict)
    """What to ask about each participant, by column name."""

    @field_validator("factors", "staircases", mode="before")
    @classmethod
    def _named_like_columns(cls, given: Any) -> Any:
        for name in given if isinstance(given, dict) else ():
            if not re.fullmatch(r"[^\W\d]\w{0,63}", str(name)):
                raise ValueError(
                    f"{name} names a column, so use letters, digits and _, starting with a letter"
                )
        return {} if given is None else given

    @model_validator(mode="wrap")
    @classmethod
    def _with_overlays_read(
        cls, given: Any, handler: ModelWrapValidatorHandler[Self], info: ValidationInfo
    ) -> Self:
        """Upgrade the protocol. Check what levels and blocks lay over it, and store that in pixels."""
        if not isinstance(given, dict):
            return handler(given)
        sections: dict[str, Any] = {name: {} for name in _tasks_in(given)}
        given = upgraded(sections | given)
        reader = OverlayReader(given, cls.model_fields.keys(), info.context)
        return validated_or_raise(reader.read(), handler, reader.faults)

    def __hash__(self) -> int:
        """Equal protocols hash alike, and cheaply, so that what is worked out from one can be cached."""
        return hash((self.seed, len(self.blocks)))

    @property
    def tasks(self) -> set[str]:
        """The names of the tasks that have a block."""
        return {block.task for block in self.blocks}

    @property
    def task_order(self) -> list[str]:
        """The same, in the order of their first blocks."""
        return list(dict.fromkeys(block.task for block in self.blocks))


def _tasks_in(given: dict[str, Any]) -> list[str]:
    blocks = given["blocks"] if _is_list(given.get("blocks")) else ()
    names = [
        block.get("task") if isinstance(block, dict) else getattr(block, "task", None) for block in blocks
    ]
    return [name for name in dict.fromkeys(map(str, names)) if is_task(name)]
