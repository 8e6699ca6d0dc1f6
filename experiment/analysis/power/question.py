"""What `power` is asked about: a measure, and a term of its analysis or a contrast of two levels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from gazeforage.experiment.analysis.effects.cells import Sorted, crossing_for, sort_into_cells
from gazeforage.experiment.analysis.effects.choosing import Factors
from gazeforage.experiment.analysis.effects.counting import CountedTrials, LeftOut, Sample, measures_named
from gazeforage.experiment.analysis.effects.offers import refuse_unknown_names, rehearsal
from gazeforage.experiment.analysis.effects.planned import Planned
from gazeforage.experiment.analysis.statistics.terms import AnalysedFactor, Crossing, Term
from gazeforage.experiment.analysis.task import Measure, analyses_of
from gazeforage.experiment.records.tables.dataframes import Tables
from gazeforage.experiment.study.analysis_plan import AnalysisPlan
from gazeforage.experiment.study.loading import Study
from gazeforage.stimuli.errors import GazeforageError, closest, concerning

_OUTCOMES = ("end_reason", "attempt")


@dataclass(frozen=True)
class Asked:
    """A question, put to some trials.

    Attributes
    ----------
    title
        The measure's name, with its task if another in the study has a measure of that name.
    n_groups
        All the groups of the crossing's factors, though a contrast may compare only two.
    people_left_out
        Those of the pilot whom the plan leaves out.
    """

    counted: CountedTrials
    factors: Factors
    measure: Measure
    title: str
    crossing: Crossing
    term: Term
    n_groups: int
    is_a_contrast: bool
    people_left_out: tuple[LeftOut, ...]

    def __str__(self) -> str:
        if self.term.slope or not self.term.difference:
            evenly = (
                "" if self.term.difference or not self.term.factors else ", evenly from first level to last"
            )
            return f"{self.title}, {self.term.words}{evenly}"
        return f"{self.title}, {self.term.difference}"

    @cached_property
    def sorted(self) -> Sorted:
        if self.measure.name not in self.counted.measures:
            message = f"No trial of the pilot has {self.measure.name}. Choose another measure."
            raise GazeforageError(message, field="measure")
        return sort_into_cells(self.measure, self.crossing, self.counted, self.factors)

    @property
    def compares_kinds_of_scene(self) -> bool:
        """Whether it is a contrast within participants in which each scene belongs to one level."""
        if not self.is_a_contrast or self.crossing.between or len(self.crossing.factors) > 1:
            return False
        if self.measure.of_cell:
            return False
        levels = self.trials().groupby("scene")["x"].nunique()
        return bool(len(levels) and (levels == 1).all())

    def trials(self) -> pd.DataFrame:
        """Return what a `TrialPopulation` takes."""
        factor = self.crossing.factors[0]
        if (
            self.crossing.factors != (factor,)
            or factor.is_between
            or len(factor.levels) > 2
            or self.term.slope
        ):
            raise GazeforageError(
                "A model of trials covers two levels that every participant meets, and no groups, "
                "interaction or slope.",
                field="trial_level",
            )
        values = self.sorted.values
        trials = self.counted.trials.loc[values.index]
        x = (self.factors.levels_of(factor.name)[values.index] == factor.levels[1]).astype(float)
        return trials[["participant"]].assign(scene=trials["picture"].fillna(trials["scene"]), x=x, y=values)


@dataclass(frozen=True)
class Question:
    """The fields are the arguments of `power`."""

    study: Study
    planned: Planned
    measure: str
    task: str | None
    term: str | None
    contrast: Sequence[str | int] | None
    by: str | None
    interaction: Sequence[str | int] | None

    def __post_init__(self) -> None:
        if self.contrast is not None and self.term is not None:
            raise GazeforageError("Give a term or a contrast of two levels, not both.", field="term")
        if self.contrast is None and (self.by or self.interaction):
            raise GazeforageError(
                "Give the two levels to compare, or a term in their place.", field="contrast"
            )

    @property
    def _plan(self) -> AnalysisPlan:
        """The study's, with this measure, since some are worked out only if they are named."""
        plan = self.planned.plan
        return plan.model_copy(update={"measures": (*plan.measures, self.measure)})

    def rehearsed(self) -> Asked:
        """Put it to a session played by chance, so that a misspelt name costs no simulation."""
        return self._of(rehearsal(self.study, self._plan), is_rehearsal=True)

    def of(self, tables: Tables, *, alone: bool = False) -> Asked:
        """With `alone`, trials are pooled over the factors that the term does not name."""
        plan = self._plan
        return self._of(
            Sample(tables, plan, plan.leave_out.ids, protocols=[self.study.protocol]), alone=alone
        )

    def _of(self, sample: Sample, *, alone: bool = False, is_rehearsal: bool = False) -> Asked:
        if is_rehearsal or len(sample.tasks) == len(analyses_of(self.study.protocol.tasks)):
            refuse_unknown_names(self.planned.plan, sample, self.planned.path)
        counted, measure, title = self._measure_in(sample.tasks)
        factors = Factors(counted)
        if self.contrast is None:
            crossing, term = self._term_among(
                [crossing_for(measure, c, counted, factors) for c in factors.crossings()]
            )
            crossing = Crossing(term.every_factor) if alone else crossing
        else:
            compared = [(self.by or counted.analysis.compared_by, *self.contrast)]
            compared += [tuple(self.interaction)] if self.interaction else []
            term = Term(
                tuple(_two_levels(counted, factors, *each, is_rehearsal=is_rehearsal) for each in compared)
            )
            if len({factor.name for factor in term.factors}) < len(compared):
                message = f"An interaction needs two different factors; found {compared[0][0]} twice."
                raise GazeforageError(message, field="interaction")
            for name in sorted({factor.name for factor in term.factors} & set(measure.pools)):
                raise GazeforageError(f"{measure.name} cannot be split by {name}.", field="by")
            crossing = Crossing(term.factors)
        n_groups = math.prod(len(factors.named(factor.name).levels) for factor in crossing.between)
        gone = tuple(sample.people_left_out.values())
        return Asked(
            counted, factors, measure, title, crossing, term, n_groups, self.contrast is not None, gone
        )

    def _measure_in(self, tasks: Sequence[CountedTrials]) -> tuple[CountedTrials, Measure, str]:
        own = [counted for counted in tasks if self.task in (None, counted.task)]
        if not own:
            names = ", ".join(counted.task for counted in tasks)
            raise GazeforageError(f"There are no trials of {self.task}. Its tasks: {names}.", field="task")
        found = sorted(
            measures_named(self.measure, own), key=lambda each: each[1].name not in each[0].measures
        )
        if not found:
            known = list(dict.fromkeys(name for counted in own for name in counted.measures))
            raise GazeforageError(
                f"There is no measure {self.measure}.{closest(self.measure, known)} "
                f"Measures: {', '.join(known)}.",
                field="measure",
            )
        counted, measure = found[0]
        is_shared = sum(measure.name in each.measures for each in tasks) > 1
        return counted, measure, f"{measure.name} in {counted.task}" if is_shared else measure.name

    def _term_among(self, crossings: Sequence[Crossing]) -> tuple[Crossing, Term]:
        terms = {term.name: (crossing, term) for crossing in reversed(crossings) for term in crossing.terms()}
        plain = [name for name, (_, term) in terms.items() if not term.slope]
        if self.term is None and len(plain) == 1:
            return terms[plain[0]]
        for name in terms:
            if sorted(name.split(":")) == sorted(part.strip() for part in (self.term or "").split(":")):
                return terms[name]
        if not terms:
            raise GazeforageError(
                f"Nothing varies in this design that {self.measure} can be split by.", field="term"
            )
        found = (
            "Name a term."
            if self.term is None
            else f"There is no term {self.term}.{closest(self.term, terms)}"
        )
        raise GazeforageError(f"{found} Those of {self.measure}: {', '.join(terms)}.", field="term")


def _two_levels(
    counted: CountedTrials, factors: Factors, name: str | int, *given: str | int, is_rehearsal: bool
) -> AnalysedFactor:
    name, levels = str(name), [str(each).lower() if isinstance(each, bool) else str(each) for each in given]
    if len(levels) != 2 or levels[0] == levels[1]:
        message = f"A contrast needs two different levels; found {' and '.join(levels)}."
        raise GazeforageError(message, field="contrast")
    if counted.column(name) is None:
        raise GazeforageError(
            f"The trials have no column {name}.{closest(name, counted.columns)}", field="by"
        )
    if is_rehearsal and name in (*_OUTCOMES, *counted.analysis.outcomes, *counted.known):
        return AnalysedFactor(name, tuple(levels))  # another player may meet other levels
    with concerning("by"):
        factor = factors.named(name)
    if not factor.levels:
        raise GazeforageError(f"No trial has a {name}. Name the column of the levels.", field="by")
    for level in levels:
        if level not in factor.levels:
            raise GazeforageError(
                f"No trial has the {name} {level}.{closest(level, factor.levels)} "
                f"Its levels: {', '.join(factor.levels[:20])}.",
                field="contrast",
            )
    return factor.with_only(levels)._replace(values=())
