"""`analysis.yaml`: a study's measures and factors, and its rules for leaving out trials and people."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from gazeforage.experiment.study.documents import Document
from gazeforage.protocols.schema.settings import Count, Real, Settings

ANALYSIS_FILE = "analysis.yaml"
ANALYSIS_VERSION = 1
MAX_ANALYSED_FACTORS = 6
EPOCH = "epoch"
STARTER = """\
# How this study is analysed. Every key is optional, and `freeze` fixes the file with the design.
version: 1
# measures: [answer_time_s, correct]   # by default, all that the trials have
# factors: [set_size, target_present]  # by default, those of the design
# leave_out:
#   flags: [track_loss]                # or `any`; by default, flagged trials stay in
#   trials:
#     - {column: answer_time_s, below: 0.2}
#   participants:
#     - {measure: correct, below: 0.7}
#   ids: {P03: fell asleep}
"""


def _as_a_list(given: Any) -> Any:
    if given is None:
        return []
    return given if isinstance(given, list | tuple) else [given]


_Names = Annotated[tuple[str, ...], BeforeValidator(_as_a_list)]


class _Limits(Settings):
    below: Real | None = None
    """Leave out what is less than this."""
    above: Real | None = None
    """Leave out what is more than this."""

    @model_validator(mode="after")
    def _leave_something(self) -> Self:
        if self.below is not None and self.above is not None and self.below >= self.above:
            raise ValueError("that leaves out everything; `below` is the lower limit, and `above` the upper")
        return self

    @property
    def limits_in_words(self) -> str:
        limits = (("below", self.below), ("above", self.above))
        return " or ".join(f"{side} {limit:g}" for side, limit in limits if limit is not None)


class TrialRule(_Limits):
    """Trials to leave out of every measure. One in which the column is empty stays in."""

    column: str
    """A column of `trials`, or a measure."""
    equals: _Names = ()
    """Leave out these values."""

    @model_validator(mode="after")
    def _has_one_test(self) -> Self:
        if bool(self.equals) == bool(self.limits_in_words):
            raise ValueError("give either `equals`, or `below` and `above` (one or both)")
        return self

    def __str__(self) -> str:
        return f"{self.column} {self.limits_in_words or 'is ' + ' or '.join(self.equals)}"


class ParticipantRule(_Limits):
    """People to leave out, by their mean over all the trials that a measure counts."""

    measure: str
    """Such as `correct`, whose mean is a share from 0 to 1."""

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if not self.limits_in_words:
            raise ValueError("give `below`, `above` or both")
        return self

    def __str__(self) -> str:
        return f"mean {self.measure} {self.limits_in_words}"


class LeaveOut(Settings):
    """What is left out besides practice, trials that were cut short, and what a measure does not count."""

    flags: _Names = ()
    """Trials with one of these flags, or with `any`."""
    trials: Annotated[tuple[TrialRule, ...], BeforeValidator(_as_a_list)] = Field((), max_length=50)
    """Trials that meet any of these rules."""
    beyond_sd: Real | None = Field(None, ge=1, le=10)
    """Times further than so many SDs from the participant's mean in their cell."""
    participants: Annotated[tuple[ParticipantRule, ...], BeforeValidator(_as_a_list)] = Field(
        (), max_length=50
    )
    """People who meet any of these rules."""
    unfinished: bool = False
    """People whose session is unfinished or damaged."""
    ids: dict[str, str] = Field({})
    """People by id, each with the reason. These are added as a study goes on, so they are never frozen."""

    @field_validator("ids", mode="before")
    @classmethod
    def _with_reasons(cls, given: Any) -> Any:
        if given is None:
            return {}
        if not isinstance(given, dict) or not all(given.values()):
            raise ValueError("give each id with its reason, such as {P03: fell asleep}")
        return given


class AnalysisPlan(Settings):
    """How a study is analysed. It is no part of the design's digest."""

    version: Literal[1] = 1
    """Version of this format."""
    measures: _Names = Field((), max_length=100)
    """The measures to test, the main one first. By default, all that the trials have. Where two tasks have
    one of a name, `search.duration_s` means that of one."""
    factors: _Names = Field((), max_length=MAX_ANALYSED_FACTORS)
    """Factors, or other columns of `trials` or `participants`, to cross. Trials are pooled over all else.
    By default, the design's."""
    repetitions_per_epoch: Count | None = None
    """Makes the factor `epoch`, from so many of a block's `times` each."""
    keep: _Names = ()
    """What to count although a measure would not: `errors`, `late`, `cut_off` or `distractor`."""
    leave_out: LeaveOut = LeaveOut()

    @field_validator("measures", "factors")
    @classmethod
    def _each_once(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f"{name} is listed twice")
        return names

    @model_validator(mode="after")
    def _uses_its_epochs(self) -> Self:
        if self.repetitions_per_epoch and self.factors and EPOCH not in self.factors:
            raise ValueError(f"repetitions_per_epoch would do nothing; add {EPOCH} to `factors`")
        return self

    def without_ids(self) -> Self:
        """Return the part that can be planned."""
        return self.model_copy(update={"leave_out": self.leave_out.model_copy(update={"ids": {}})})


def read_plan(study_folder: Path) -> AnalysisPlan:
    """Return a study's plan, or the defaults if it has none. Its names are not checked against the design."""
    path = study_folder / ANALYSIS_FILE
    return plan_in(path) if path.exists() else AnalysisPlan()


def plan_in(path: Path) -> AnalysisPlan:
    return Document(path).validated(AnalysisPlan, ANALYSIS_VERSION)
