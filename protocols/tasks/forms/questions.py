"""`task: questions`: choices and ratings, which go to the table `answers`."""

from collections.abc import Iterator, Mapping
from typing import ClassVar, Self

from pydantic import Field, model_validator

from gazeforage.protocols.planning.columns import BLOCK, PARTICIPANT, Column, Row
from gazeforage.protocols.planning.design import Cell
from gazeforage.protocols.planning.task import BlockPlan, Summary
from gazeforage.protocols.play.outcomes import Outcome, StepPassed
from gazeforage.protocols.play.stage import Script, Stage
from gazeforage.protocols.play.steps import choose, rate
from gazeforage.protocols.schema.settings import SettingError, Settings, Whole
from gazeforage.protocols.schema.trial_settings import TrialSettings
from gazeforage.protocols.tasks.forms.form import Form, Words
from gazeforage.stimuli.catalogue import Catalogue

MAX_CHOICES = 12
MAX_POINTS = 21
_QUESTION_S = 6.0


class Question(Settings):
    """A text, with `choices`, or with a `rating` and its two `labels`."""

    text: Words
    """What is asked."""
    choices: tuple[Words, ...] | None = Field(None, min_length=2, max_length=MAX_CHOICES)
    """The answers to choose from."""
    rating: Whole | None = Field(None, ge=2, le=MAX_POINTS)
    """The number of points on a scale. The answer counts from 1."""
    labels: tuple[str, str] | None = None
    """What the low and the high end of the scale mean."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.choices is None) == (self.rating is None):
            raise ValueError("give choices, or a rating with its labels, but not both")
        if (self.rating is None) != (self.labels is None):
            raise ValueError("a rating needs two labels, such as [easy, hard], and choices need none")
        if self.choices and len(set(self.choices)) < len(self.choices):
            raise ValueError("two choices are the same")
        return self


class QuestionsSettings(Settings):
    """What a block of questions holds."""

    BLOCK_KEYS = ("questions",)

    questions: dict[str, Question] = Field({}, max_length=200)
    """By name, in order."""


class Answered(StepPassed, tag="answered", kw_only=True):
    question: str
    answer: str
    response_time_s: float


class Questions(Form):
    """Questions that are answered with a click or a digit key."""

    name = "questions"
    Settings = QuestionsSettings
    records = (Answered,)
    tables: ClassVar[Mapping[str, tuple[Column, ...]]] = {
        "answers": (
            PARTICIPANT,
            BLOCK,
            Column("question", "text", "The question's name."),
            Column("answer", "text", "The choice, or the point of the scale from 1."),
            Column("response_time_s", "number", "From the question's onset."),
        )
    }

    def check(self, cell: Cell) -> Iterator[SettingError]:
        if not cell.settings.of(self.name).questions:
            message = "add `questions`: by name, each with its `text` and its `choices` or `rating`."
            yield SettingError(message, place=("blocks", cell.source))

    def describe(self, block: BlockPlan, catalogue: Catalogue) -> Summary:
        questions = block.design.settings.of(self.name).questions
        return Summary(label=", ".join(questions), opening_s=_QUESTION_S * len(questions))

    def methods(self, settings: TrialSettings, catalogue: Catalogue, distance_px: float) -> list[str]:
        questions = settings.of(self.name).questions.values()
        return [f"Participants were asked “{each.text}” ({_answers_in_words(each)})." for each in questions]

    def open_block(
        self, stage: Stage, block: BlockPlan, first_step: int, catalogue: Catalogue
    ) -> Script[None]:
        questions = list(stage.settings.of(self.name).questions.items())
        for place in range(first_step, len(questions)):
            name, question = questions[place]
            if question.choices is None:
                response = yield from rate(stage, question.text, question.rating, question.labels)
                answer = str(response.value)
            else:
                response = yield from choose(stage, question.text, question.choices)
                answer = question.choices[response.value]
            time_s = response.response_time_s
            stage.record(
                Answered(
                    block=block.number, place=place, question=name, answer=answer, response_time_s=time_s
                )
            )

    def block_rows(self, record: Outcome) -> Mapping[str, list[Row]]:
        if not isinstance(record, Answered):
            return {}
        return {
            "answers": [
                {name: getattr(record, name) for name in ("block", "question", "answer", "response_time_s")}
            ]
        }


def _answers_in_words(question: Question) -> str:
    if question.labels is None:
        return ", ".join(question.choices or ())
    return f"1 = {question.labels[0]} to {question.rating} = {question.labels[1]}"
