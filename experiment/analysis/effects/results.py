"""The whole analysis of a cohort, as data."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from gazeforage.agents.ranges import Outside, bars_a_prediction
from gazeforage.experiment.analysis.effects.cells import crossing_for, sort_into_cells
from gazeforage.experiment.analysis.effects.choosing import Factors
from gazeforage.experiment.analysis.effects.counting import (
    CountedTrials,
    LeftOut,
    Sample,
    measures_named,
    values_not_in,
)
from gazeforage.experiment.analysis.effects.findings import Finding, effect_of, slopes_of
from gazeforage.experiment.analysis.effects.planned import Planned
from gazeforage.experiment.analysis.statistics.terms import Crossing
from gazeforage.experiment.analysis.statistics.wording import Quantity
from gazeforage.experiment.analysis.task import Measure
from gazeforage.experiment.records.tables.naming import OUR_PREFIX
from gazeforage.protocols.planning.prose import counted as count_of
from gazeforage.protocols.planning.prose import listed
from gazeforage.stimuli.errors import some_of

_OF_EFFECTS = [
    "term",
    "f",
    "df1",
    "df2",
    "p",
    "eta_p2",
    "estimate",
    "ci_low",
    "ci_high",
    "difference",
    "epsilon",
]
_OF_SLOPES = ["slope", "intercept", "ci_low", "ci_high"]
_OF_FINDINGS = ["task", "factors", "planned", "counts", "out_of_range"]
_UNPLANNED_RULES = ("asked", "withdrew")
_RULES_OF_ANY_PLAN = ("practice", "cut_short", "no_trials", "no_level", "not_met", "empty_cell")


@dataclass(frozen=True)
class Analysis:
    """What `analyse` found. `effects`, `slopes`, `cells` and `excluded` are its tables, as DataFrames.

    Attributes
    ----------
    findings
        Each measure's effects and slopes, with their sentences. The main measures come first.
    people
        Sentences that account for everyone.
    left_out
        Sentences that account for the trials.
    plan_status
        Whether a plan was frozen, and what differs from it.
    notes
        On factors and measures that are not tested.
    out_of_range
        For an agent: the settings that lie outside its range.
    files
        Those that were written.
    """

    findings: tuple[Finding, ...]
    exclusions: tuple[LeftOut, ...]
    n_took_part: int
    n_analysed: int
    people: str
    left_out: tuple[str, ...]
    plan_status: str
    is_frozen: bool
    rules_were_planned: bool
    notes: tuple[str, ...]
    out_of_range: str
    trials: pd.DataFrame
    """The `picture` of each trial that counts, by participant and trial."""
    levels: pd.DataFrame
    """Its level of each factor, likewise."""
    files: tuple[Path, ...] = ()

    @property
    def effects(self) -> pd.DataFrame:
        return self._effects(of_slopes=False)

    @property
    def slope_effects(self) -> pd.DataFrame:
        """The same tests of the participants' slopes."""
        return self._effects(of_slopes=True)

    def _effects(self, *, of_slopes: bool) -> pd.DataFrame:
        rows = [
            effect._asdict() | {"n": finding.n} | _about(finding)
            for finding in self.findings
            for effect in finding.effects
            if effect.is_of_slopes == of_slopes
        ]
        return pd.DataFrame(rows, columns=["measure", *_OF_EFFECTS, "n", *_OF_FINDINGS, "sentence"])

    @property
    def slopes(self) -> pd.DataFrame:
        slopes = [(finding, slope) for finding in self.findings for slope in finding.slopes]
        ours = [slope._asdict() | _about(finding) for finding, slope in slopes]
        return with_levels(
            pd.DataFrame(ours, columns=["measure", "factor", *_OF_SLOPES, *_OF_FINDINGS]),
            pd.DataFrame([slope.levels for _, slope in slopes]),
        )

    @property
    def cells(self) -> pd.DataFrame:
        ours, levels = [pd.DataFrame()], [pd.DataFrame()]
        for finding in self.findings:
            own, own_levels = finding.cells.rows()
            ours.append(own.assign(**_about(finding)))
            levels.append(own_levels)
        columns = ["participant", "measure", "mean", "n", "task", "factors"]
        return with_levels(
            pd.concat(ours, ignore_index=True).reindex(columns=columns), pd.concat(levels, ignore_index=True)
        )

    @property
    def excluded(self) -> pd.DataFrame:
        table = pd.DataFrame(self.exclusions, columns=LeftOut._fields).astype({"trial": "Int64"})
        is_planned = table["rule"].isin(_RULES_OF_ANY_PLAN) | self.rules_were_planned
        return table.assign(planned=is_planned & ~table["rule"].isin(_UNPLANNED_RULES))

    def __str__(self) -> str:
        lines = [self.people, *self.left_out, self.plan_status, *self.notes]
        for finding in self.findings:
            if finding.is_main:
                mark = " (not planned)" if self.is_frozen and not finding.planned else ""
                lines += ["", f"{finding.heading}{mark}. {finding.counts}"]
                said = [finding.out_of_range, finding.fault, *finding.notes, *finding.sentences]
                lines += [f"  {each}" for each in [*said, *finding.slope_sentences] if each]
        others = [finding for finding in self.findings if not finding.is_main]
        if others:
            lines += ["", f"Also in the tables: {', '.join(dict.fromkeys(each.measure for each in others))}."]
            lines += [f"  {each.measure} is not tested. {each.fault}" for each in others if each.fault]
        return "\n".join(lines)


def _about(finding: Finding) -> dict[str, Any]:
    return {
        "measure": finding.measure,
        "task": finding.task,
        "factors": ":".join(finding.crossing.names),
        "planned": finding.planned,
        "counts": finding.counts,
        "out_of_range": finding.out_of_range,
    }


def our_name(name: str, theirs: Sequence[str]) -> str:
    """Return what a column of ours is called beside a study's factors, which keep their names."""
    while name in theirs:
        name = OUR_PREFIX + name
    return name


def with_levels(ours: pd.DataFrame, levels: pd.DataFrame) -> pd.DataFrame:
    """Return one table, with a column for each factor after the first two of ours."""
    ours = ours.rename(columns=lambda name: our_name(name, list(levels.columns)))
    return pd.concat([ours.iloc[:, :2], levels, ours.iloc[:, 2:]], axis="columns")


def chosen_measures(counted: CountedTrials) -> list[tuple[Measure, bool]]:
    """Return a task's measures to analyse, each with whether it is a main one."""
    if counted.plan.measures:
        named = [measure for name in counted.plan.measures for _, measure in measures_named(name, [counted])]
        return [(measure, True) for measure in dict.fromkeys(named) if measure.name in counted.measures]
    staircases = [name for each in counted.protocols for name in each.staircases if name in counted.measures]
    main = [*staircases, *counted.analysis.main_measures(list(counted.measures))]
    names = dict.fromkeys([*main, *counted.measures])
    return [(counted.measures[name], name in main) for name in names]


class _Analyser:
    def __init__(self, planned: Planned, outside: Sequence[Outside]) -> None:
        self._planned, self._outside = planned, outside
        self.findings: list[Finding] = []
        self.left_out: dict[LeftOut, None] = {}
        self.notes: list[str] = []
        self.trials: list[pd.DataFrame] = []
        self.levels: list[pd.DataFrame] = []

    def add_task(self, counted: CountedTrials) -> None:
        factors = Factors(counted)
        crossings = factors.crossings()
        self.notes += factors.notes
        trials = counted.trials
        picture = trials["picture"].fillna(trials["scene"])
        levels = {name: factors.levels_of(name) for each in crossings for name in each.names}
        for parts, columns in (
            (self.trials, {"task": trials["task"], "picture": picture}),
            (self.levels, levels),
        ):
            parts.append(
                pd.DataFrame(columns, trials.index).set_axis(counted.keys)[counted.counts.to_numpy()]
            )
        for measure, is_main in chosen_measures(counted):
            own = dict.fromkeys(crossing_for(measure, each, counted, factors) for each in crossings)
            sets = [each for each in own if each.factors] or list(own)
            for crossing in sets:
                by = listed(factor.spoken for factor in crossing.factors) if len(sets) > 1 else ""
                self._add(measure, crossing, counted, factors, by=by, is_main=is_main)

    def _add(
        self,
        measure: Measure,
        crossing: Crossing,
        counted: CountedTrials,
        factors: Factors,
        *,
        by: str,
        is_main: bool,
    ) -> None:
        into_cells = sort_into_cells(measure, crossing, counted, factors)
        self.left_out |= dict.fromkeys(into_cells.left_out)
        cells, quantity = into_cells.cells, Quantity.labelled(measure.label)
        planned = self._planned.covers(counted.task, measure.name)
        fault = cells.why_untestable()
        effects, slopes, notes = [], [], []
        if not fault:
            gaps = cells.gaps()
            for participant, gap in gaps.items():
                self.left_out[LeftOut(participant, None, counted.task, measure.name, "empty_cell", gap)] = (
                    None
                )
            if gaps:
                lacking = some_of([f"{participant} ({gap})" for participant, gap in gaps.items()])
                notes.append(f"The tests leave out {count_of(len(gaps), 'participant')}: {lacking}.")
            whole = cells.whole()
            # Over two levels, a slope's tests would only repeat the others.
            terms = [term for term in crossing.terms() if not term.slope or len(term.slope.levels) > 2]
            tested = {term: effect_of(term, whole, quantity, planned=planned) for term in terms}
            effects = [effect for effect in tested.values() if effect]
            untested = [term.name for term, effect in tested.items() if not effect]
            if untested and not effects:
                fault = "It is the same for everyone, so there is nothing to test against."
            elif untested:
                notes.append(f"No test of {listed(untested)}, which is the same for everyone.")
            slopes = list(slopes_of(whole, quantity)) if effects else []
        finding = Finding(
            task=counted.task,
            measure=measure.name,
            label=measure.label,
            by=by,
            counts=counted.what_counts(measure),
            is_main=is_main,
            is_in_report=is_main or measure.is_in_report,
            planned=planned,
            left_out=tuple(into_cells.left_out),
            cells=cells,
            values=into_cells.values.set_axis(counted.keys[into_cells.values.index]),
            is_a_mean=measure.of_cell is None,
            effects=tuple(effects),
            slopes=tuple(slopes),
            fault=fault,
            notes=tuple(notes),
            out_of_range=_caution(self._outside, counted.task, crossing),
        )
        self.findings.append(finding)


def _caution(outside: Sequence[Outside], task: str, crossing: Crossing) -> str:
    """Return a sentence short enough to stand beside each of an agent's figures."""
    own = [each for each in outside if each.task == task]
    barring = bars_a_prediction(own, task, crossing.names)
    if any(each.kind == "not fitted" for each in own):
        return "A rehearsal, and no prediction: this agent was not fitted to people."
    settings = listed(dict.fromkeys(each.setting for each in barring or own)) if own else ""
    if barring:
        return f"A rehearsal, and no prediction. Outside the agent's range: {settings}."
    return f"Simulated. Outside the agent's range: {settings}." if own else ""


def analysed(
    sample: Sample,
    planned: Planned,
    *,
    unread: Sequence[LeftOut] = (),
    outside: Sequence[Outside] = (),
) -> Analysis:
    """`unread` are those who took part, and are not in the sample's tables. `outside` is an agent's."""
    analyser = _Analyser(planned, outside)
    for counted in sample.tasks:
        analyser.add_task(counted)
    analyser.notes += _what_does_nothing(sample)
    people = [*unread, *sample.people_left_out.values()]
    trials = sample.trials_left_out
    n_analysed = len(sample.tables.participants)
    return Analysis(
        findings=tuple(analyser.findings),
        exclusions=(*people, *trials, *analyser.left_out),
        n_took_part=n_analysed + len(people),
        n_analysed=n_analysed,
        people=_everyone(n_analysed, people),
        left_out=tuple(_every_trial(sample, trials, analyser.findings)),
        plan_status=planned.status,
        is_frozen=planned.frozen is not None,
        rules_were_planned=planned.has_the_same_rules,
        notes=tuple(dict.fromkeys(analyser.notes)),
        out_of_range=" ".join(dict.fromkeys(each.sentence.replace("`", "") for each in outside)),
        trials=pd.concat(analyser.trials or [pd.DataFrame()]),
        levels=pd.concat(analyser.levels or [pd.DataFrame()]),
    )


def _what_does_nothing(sample: Sample) -> Iterator[str]:
    """Yield a note on each part of the plan that these trials give nothing to work on."""

    def is_recorded(name: str) -> bool:
        return any(measure.name in task.measures for task, measure in measures_named(name, sample.tasks))

    for name in sample.plan.measures:
        if not is_recorded(name):
            yield f"No trial has the measure {name}."
    for of_people in sample.plan.leave_out.participants:
        if not is_recorded(of_people.measure):
            yield f"No trial has the measure {of_people.measure}, so its rule left out nobody."
    applied = {each.reason for counted in sample.tasks for each in counted.left_out}
    for rule in sample.plan.leave_out.trials:
        if f"trials with {rule}" not in applied:
            yield f"The rule for trials with {rule} left out none."
            continue
        columns = [column for counted in sample.tasks if (column := counted.column(rule.column)) is not None]
        for value in values_not_in(rule, columns):
            yield f"No trial has {rule.column} = {value}, which the plan leaves out."


def _everyone(n_analysed: int, gone: Sequence[LeftOut]) -> str:
    sentence = f"{count_of(n_analysed + len(gone), 'participant')} took part."
    if not gone:
        return sentence
    by_reason: dict[str, list[str]] = {}
    for each in gone:
        by_reason.setdefault(each.reason, []).append(each.participant)
    reasons = "; ".join(
        f"{some_of(ids, 10)}: {reason}" if all(ids) else f"{len(ids)} {reason}"
        for reason, ids in by_reason.items()
    )
    verb = "was" if len(gone) == 1 else "were"
    return f"{sentence} {len(gone)} {verb} excluded ({reasons}), which left {n_analysed}."


def _every_trial(sample: Sample, of_all: Sequence[LeftOut], findings: Sequence[Finding]) -> Iterator[str]:
    trials = sample.tables.trials
    covered = f"The analysis covers {count_of(len(trials), 'complete trial')}"
    n_flagged = int(trials["flags"].notna().sum())
    if n_flagged:
        covered += f", including {n_flagged:,} flagged for the quality of the recording"
    if of_all:
        covered += f", and leaves out {_by_reason(of_all, len(trials) + len(of_all))}"
    yield f"{covered}."
    n_trials = trials["task"].value_counts()
    for finding in findings:
        if finding.is_main and finding.left_out:
            noun = Quantity.labelled(finding.label).noun
            what = f"{noun} by {finding.by}" if finding.by else noun
            yield f"For {what}, it also leaves out {_by_reason(finding.left_out, n_trials[finding.task])}."


def _by_reason(left_out: Sequence[LeftOut], n_trials: int) -> str:
    counts = Counter(each.reason for each in left_out)
    return listed(
        f"{reason} ({count:,}, or {100 * count / n_trials:.1f}%)" for reason, count in counts.items()
    )
