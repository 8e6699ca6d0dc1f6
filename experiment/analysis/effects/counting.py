"""Which people and trials count. `analyse`, the report, `power` and `fit` all ask here."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gazeforage.experiment.analysis.effects.common_measures import gaze_measures, staircase_measures
from gazeforage.experiment.analysis.selection import TRIAL, rows_of, with_our_names
from gazeforage.experiment.analysis.task import Measure, Rule, TaskAnalysis, analyses_of
from gazeforage.experiment.records.tables.dataframes import Tables
from gazeforage.experiment.records.tables.naming import THEIR_PREFIX
from gazeforage.experiment.study.analysis_plan import EPOCH, AnalysisPlan, TrialRule
from gazeforage.protocols.planning.design import cells_of_task
from gazeforage.protocols.schema.protocol import Protocol

ANY_FLAG = "any"


class LeftOut(NamedTuple):
    """A row of `excluded.csv`. With no `trial` it is the whole person, and with no `measure`, all of them."""

    participant: str
    trial: int | None
    task: str | None
    measure: str | None
    rule: str
    reason: str
    """For trials, a plural: `errors`."""


def as_levels(values: pd.Series) -> pd.Series:
    """Return a column's values as text: `true`, `6`, `0.5`."""
    if pd.api.types.is_bool_dtype(values):
        return values.astype("string").str.lower()
    text = values.astype("string")
    return text.str.removesuffix(".0") if pd.api.types.is_float_dtype(values) else text


def left_out_of(trials: pd.DataFrame, measure: str | None, rule: str, reason: str) -> list[LeftOut]:
    rows = trials[[*TRIAL, "task"]].to_numpy().tolist()
    return [LeftOut(participant, trial, task, measure, rule, reason) for participant, trial, task in rows]


class CountedTrials:
    """One task's trials, with its measures, and what each counts under a plan.

    Attributes
    ----------
    trials
        Every scored trial, with a column for each measure.
    counts
        Whether each of them counts at all. A measure's own rules come on top.
    measures
        Those that some trial has, by name.
    """

    def __init__(
        self, analysis: TaskAnalysis, tables: Tables, plan: AnalysisPlan, protocols: Sequence[Protocol] = ()
    ) -> None:
        self.analysis, self.plan, self.protocols = analysis, plan, protocols
        trials = analysis.trials(tables).reset_index(drop=True)
        self.known = {measure.name: measure for measure in analysis.measures}
        """The measures, whether any trial has them or not."""
        named = {name.removeprefix(f"{analysis.task}.") for name in _names_in(plan)}
        cells = (cell for protocol in protocols for cell in cells_of_task(protocol, analysis.task))
        kinds = (kind for cell in cells for kind in analysis.kinds_in(cell.settings))
        of_any_task = staircase_measures(protocols, trials) | gaze_measures(tables, trials, kinds, named)
        added = {measure: column for measure, column in of_any_task.items() if measure.name not in self.known}
        self.known |= {measure.name: measure for measure in added}
        self.trials = trials.assign(**{measure.name: column for measure, column in added.items()})
        self.measures = {
            name: measure
            for name, measure in self.known.items()
            if name in self.trials and self.trials[name].notna().any()
        }
        self._tables = [
            trials[TRIAL].merge(with_our_names(tables.trials), "left", TRIAL),
            trials[["participant"]].merge(with_our_names(tables.participants), "left", "participant"),
            self.trials,
        ]
        self.counts = pd.Series(True, self.trials.index)
        self.left_out: list[LeftOut] = []
        for rule, reason, is_hit in self._rules_of_all_measures():
            hit = is_hit.fillna(False).astype(bool) & self.counts
            self.left_out += left_out_of(self.trials[hit], None, rule, reason)
            self.counts &= ~hit

    @property
    def task(self) -> str:
        return self.analysis.task

    @cached_property
    def keys(self) -> pd.MultiIndex:
        return pd.MultiIndex.from_frame(self.trials[TRIAL])

    @property
    def columns(self) -> list[str]:
        return [str(name) for table in self._tables for name in table if self.column(str(name)) is not None]

    def column(self, name: str) -> pd.Series | None:
        """Return a column of `trials` or `participants`, or a measure. The study's own come first."""
        size = self.plan.repetitions_per_epoch
        repetitions = self.column("repetition") if name == EPOCH and size else None
        if repetitions is not None and size:
            return (repetitions - 1) // size + 1
        for table in self._tables[:2] if self.is_of_cells(name) else self._tables:
            for spelling in (THEIR_PREFIX + name, name):
                if spelling in table:
                    return table[spelling]
        return None

    def is_of_cells(self, name: str) -> bool:
        """Return whether it names a measure that is no mean of trials. What it is made from is no column."""
        return name in self.known and self.known[name].of_cell is not None

    def rules_of(self, rules: Iterable[Rule]) -> list[Rule]:
        return [rule for rule in rules if rule.name not in self.plan.keep]

    def _rules_of_all_measures(self) -> Iterator[tuple[str, str, pd.Series]]:
        for rule in self.rules_of(self.analysis.rules):
            yield rule.name, rule.words, rule.leaves_out(self.trials)
        flags = self._tables[0]["flags"].fillna("")
        for flag in self.plan.leave_out.flags:
            if flag == ANY_FLAG:
                yield "flag", "flagged trials", flags != ""
            else:
                has_it = ("|" + flags + "|").str.contains(f"|{flag}|", regex=False)
                yield "flag", f"trials flagged for {flag.replace('_', ' ')}", has_it
        for own in self.plan.leave_out.trials:
            values = self.column(own.column)
            if values is not None:
                yield "trials", f"trials with {own}", meets(own, values)

    def values(self, measure: Measure) -> tuple[pd.Series, list[LeftOut]]:
        """Return a measure for the trials that it counts, and those that its own rules leave out."""
        values = self.trials[measure.name].astype(float)
        counts = self.counts
        left_out = []
        for rule in self.rules_of(measure.rules):
            hit = rule.leaves_out(self.trials).fillna(False).astype(bool) & counts
            left_out += left_out_of(self.trials[hit], measure.name, rule.name, rule.words)
            counts = counts & ~hit
        return values[counts & values.notna()], left_out

    def summarised(self, measure: Measure, values: pd.Series, cells: pd.Series) -> pd.Series:
        """Return one number for each value of `cells`: the mean, unless the measure says otherwise."""
        if measure.of_cell is None:
            return values.groupby(cells).mean()
        return measure.of_cell(values, self.trials.loc[values.index], cells)

    def what_counts(self, measure: Measure) -> str:
        """Return a sentence on which trials a measure counts."""
        reasons = [reason for _, reason, _ in self._rules_of_all_measures() if reason not in self._unmet]
        reasons += [rule.words for rule in self.rules_of(measure.rules) if rule.words not in self._unmet]
        if self.is_trimmed(measure):
            reasons.append(self.trimming)
        sentence = f"Left out: {'; '.join(dict.fromkeys(['practice and interrupted trials', *reasons]))}."
        if not self.plan.leave_out.flags:
            sentence += " Flagged trials stay in."
        return f"{measure.note} {sentence}".strip()

    @cached_property
    def _unmet(self) -> set[str]:
        """The rules about something that these trials never had, which are not worth a mention."""
        rules = {rule for measure in self.measures.values() for rule in measure.rules} | {
            *self.analysis.rules
        }
        return {rule.words for rule in rules if rule.is_rare and not rule.leaves_out(self.trials).any()}

    def is_trimmed(self, measure: Measure) -> bool:
        is_a_time = measure.name.endswith("_s") and measure.of_cell is None
        return is_a_time and self.plan.leave_out.beyond_sd is not None

    @property
    def trimming(self) -> str:
        return f"times over {self.plan.leave_out.beyond_sd:g} SD from the participant's mean in their cell"

    def leave_out_people(self, ids: Iterable[str]) -> None:
        gone = set(ids)
        self.counts &= ~self.trials["participant"].isin(gone)
        self.left_out = [each for each in self.left_out if each.participant not in gone]


def _names_in(plan: AnalysisPlan) -> list[str]:
    """Return every measure and column that a plan names."""
    of_trials = [rule.column for rule in plan.leave_out.trials]
    of_people = [rule.measure for rule in plan.leave_out.participants]
    return [*plan.measures, *plan.factors, *of_trials, *of_people]


def meets(rule: TrialRule, values: pd.Series) -> pd.Series:
    """Return which of a column's values a rule leaves out."""
    if rule.equals:
        spellings = [*rule.equals, *(each.removesuffix(".0") for each in rule.equals)]
        if pd.api.types.is_bool_dtype(values):
            spellings = [each.lower() for each in spellings]
        return as_levels(values).isin(spellings)
    return _is_beyond(rule, pd.to_numeric(values, errors="coerce").astype(float))


def values_not_in(rule: TrialRule, columns: Sequence[pd.Series]) -> list[str]:
    """Return those of the values that a rule names which none of these columns holds."""
    each_alone = {value: rule.model_copy(update={"equals": (value,)}) for value in rule.equals}
    return [value for value, own in each_alone.items() if not any(meets(own, each).any() for each in columns)]


def _is_beyond(limits: Any, values: pd.Series) -> pd.Series:
    low = -np.inf if limits.below is None else limits.below
    high = np.inf if limits.above is None else limits.above
    return (values < low) | (values > high)


def measures_named(name: str, tasks: Sequence[CountedTrials]) -> list[tuple[CountedTrials, Measure]]:
    """Return the measure of that name of each task that has one, or of one task, as `search.duration_s`."""
    return [
        (counted, measure)
        for counted in tasks
        for measure in counted.known.values()
        if name in (measure.name, f"{counted.task}.{measure.name}")
    ]


class Sample:
    """The people and trials of some tables that count under a plan.

    Attributes
    ----------
    tasks
        The trials of each task that has scored ones.
    people_left_out
        Whoever is in the tables, and does not count.
    """

    def __init__(
        self,
        tables: Tables,
        plan: AnalysisPlan,
        asked: Mapping[str, str] | None = None,
        *,
        protocols: Sequence[Protocol] = (),
        has_everyone: bool = False,
    ) -> None:
        """`asked` has the ids of people to leave out, with the reasons. `protocols` are the trials' own.

        With `has_everyone`, no rule for people is applied.
        """
        self._tables, self.plan = tables, plan
        trials = tables.trials
        self._is_scored = ((trials["status"] == "complete") & ~trials["practice"].fillna(False)).fillna(False)
        analyses = analyses_of(trials.loc[self._is_scored, "task"].unique())
        self.tasks = [CountedTrials(analysis, tables, plan, protocols) for analysis in analyses]
        self.people_left_out: dict[str, LeftOut] = {}
        for participant, rule, reason in () if has_everyone else self._people_to_leave_out(asked or {}):
            self.people_left_out.setdefault(participant, LeftOut(participant, None, None, None, rule, reason))
        for counted in self.tasks:
            counted.leave_out_people(self.people_left_out)

    def _people_to_leave_out(self, asked: Mapping[str, str]) -> Iterator[tuple[str, str, str]]:
        people = self._tables.participants
        has_trials = set(self._tables.trials.loc[self._is_scored, "participant"])
        for participant, status in zip(
            people["participant"], people["status"].fillna("complete"), strict=True
        ):
            if participant in asked:
                yield participant, "asked", asked[participant]
            elif self.tasks and participant not in has_trials:
                yield participant, "no_trials", "unreadable" if status == "damaged" else "no complete trial"
            elif self.plan.leave_out.unfinished and status != "complete":
                yield participant, "unfinished", f"{status} session"
        for rule in self.plan.leave_out.participants:
            for counted, measure in measures_named(rule.measure, self.tasks):
                if measure.name in counted.measures:
                    values, _ = counted.values(measure)
                    means = counted.summarised(
                        measure, values, counted.trials.loc[values.index, "participant"]
                    )
                    for participant in means.index[_is_beyond(rule, means)]:
                        yield participant, "participants", str(rule)

    @property
    def is_under_way(self) -> bool:
        """Whether nobody has finished, so that the trials may not show all of the design."""
        return not (self._tables.participants["status"].fillna("complete") == "complete").any()

    @property
    def flags(self) -> set[str]:
        return {flag for flags in self._tables.trials["flags"].dropna().unique() for flag in flags.split("|")}

    @property
    def trials_left_out(self) -> list[LeftOut]:
        """Those of the people who count that no measure counts."""
        trials = self._tables.trials
        unscored = trials[~self._is_scored & ~trials["participant"].isin(self.people_left_out)]
        is_practice = unscored["practice"].fillna(False)
        return [
            *left_out_of(unscored[is_practice], None, "practice", "practice trials"),
            *left_out_of(unscored[~is_practice], None, "cut_short", "interrupted or skipped trials"),
            *(each for counted in self.tasks for each in counted.left_out),
        ]

    @property
    def tables(self) -> Tables:
        """The tables with only those people, and the trials that some measure counts."""
        people, trials = self._tables.participants, self._tables.trials
        kept = [counted.trials.loc[counted.counts, TRIAL] for counted in self.tasks]
        return replace(
            self._tables,
            participants=people[~people["participant"].isin(self.people_left_out)].reset_index(drop=True),
            trials=rows_of(trials, pd.concat(kept)) if kept else trials[:0],
        )
