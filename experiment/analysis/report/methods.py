"""Methods, from the journals: what they record as having run, not what the study says today."""

from collections.abc import Iterator

import pandas as pd

from gazeforage.experiment.analysis.effects.counting import as_levels
from gazeforage.experiment.analysis.effects.results import Analysis
from gazeforage.experiment.analysis.figures.cohorts import Cohort, Setup, agents_in_words, factor_column
from gazeforage.experiment.analysis.figures.parts import span
from gazeforage.experiment.analysis.statistics.terms import Crossing
from gazeforage.experiment.analysis.statistics.wording import Quantity
from gazeforage.experiment.analysis.task import analyses_of
from gazeforage.experiment.records.sessions.folders import RecordedSession
from gazeforage.protocols.planning.design import factors_that_vary
from gazeforage.protocols.planning.procedure import procedure_of
from gazeforage.protocols.planning.prose import counted, in_ms, listed
from gazeforage.stimuli.errors import some_of

_WINDOW_LAG = {"window_lag_s": "The usual age, in each trial, of the gaze sample that placed the window"}


def methods_of(cohort: Cohort, analysis: Analysis, *, is_main: bool) -> list[tuple[str, str]]:
    """Return headings with their paragraphs. `cohort` has everyone who was read."""
    people = cohort.tables.participants
    parts = [("Participants", [analysis.people, *_players(cohort, people)])]
    for setup in cohort.setups:
        whose = f" ({some_of(setup.participants)})" if len(cohort.setups) > 1 else ""
        parts += [(heading + whose, sentences) for heading, sentences in _of_a_setup(cohort, setup)]
    parts.append(("Analysis", [*analysis.left_out, *(_tests(analysis) if is_main else ())]))
    parts.append(("For reproduction", [each for setup in cohort.setups for each in _digests(setup, people)]))
    return [(heading, " ".join(dict.fromkeys(sentences))) for heading, sentences in parts]


def _of_a_setup(cohort: Cohort, setup: Setup) -> Iterator[tuple[str, list[str]]]:
    people, trials = (
        table[table["participant"].isin(setup.participants)]
        for table in (cohort.tables.participants, cohort.tables.trials)
    )
    session = setup.session
    rig = session.rig
    scored = trials[(trials["status"] == "complete") & ~trials["practice"]]
    yield "Apparatus", [*_apparatus(session, people, trials), *_measured_lags(session, scored)]
    procedure = [
        *procedure_of(session.protocol, session.header.catalogue, rig.distance_px, rig.refresh_hz),
        *_start(session, trials),
    ]
    for task in analyses_of(scored["task"].unique()):
        procedure += task.as_run(cohort, scored[scored["task"] == task.task])
    if len(scored):
        counts = (_each(own, f"{task} trial") for task, own in scored.groupby("task"))
        procedure.append(f"Participants completed {listed(counts)}.")
    yield "Design and procedure", procedure


def _players(cohort: Cohort, people: pd.DataFrame) -> Iterator[str]:
    for setup in cohort.setups:
        header = setup.session.header
        if header.kind != "human":
            yield f"They were simulated by the agent {agents_in_words(header)}."
            yield from header.origins
            if header.oracle_informed:
                yield "The agent is oracle-informed: its model is told where the target is."
    for factor in factors_that_vary(cohort.protocols[0], "participants"):
        sizes = as_levels(people[factor_column(factor)]).value_counts().sort_index()
        groups = listed(f"{size} {level}" for level, size in sizes.items())
        yield f"By {factor.replace('_', ' ')}, the sessions that were read had {groups}."
    for status, text in (("unfinished", "unfinished"), ("damaged", "unreadable, wholly or in part")):
        n = int((people["status"] == status).sum())
        if n:
            yield f"{counted(n, 'session')} {'was' if n == 1 else 'were'} {text}."


def _tests(analysis: Analysis) -> Iterator[str]:
    tested = [finding for finding in analysis.findings if finding.is_main and finding.effects]
    by_crossing: dict[Crossing, list[str]] = {}
    for finding in tested:
        by_crossing.setdefault(finding.crossing, []).append(Quantity.labelled(finding.label).noun)
    for crossing, nouns in by_crossing.items():
        sides = (("within", crossing.within), ("between", crossing.between))
        factors = [f"{listed(each.spoken for each in own)} {side} participants" for side, own in sides if own]
        yield (
            f"For {listed(nouns)}, each participant's mean in each cell went into an analysis of variance "
            f"with {', and '.join(factors)}."
        )
    factors_tested = [factor for crossing in by_crossing for factor in crossing.factors]
    if any(factor.is_between for factor in factors_tested):
        yield "Sums of squares were of Type III."
    if any(len(factor.levels) > 2 and not factor.is_between for factor in factors_tested):
        yield "Degrees of freedom were corrected by the method of Greenhouse and Geisser (1959)."
    if any(finding.slopes for finding in tested):
        yield "Slopes were fitted to those means by least squares."
    if any(not factor.is_between for factor in factors_tested):
        yield "Error bars are within-person 95% confidence intervals (Cousineau, 2005; Morey, 2008)."
    for finding in tested:
        yield from (f"For {Quantity.labelled(finding.label).noun}: {note}" for note in finding.notes)
    if tested:
        yield "Tests were at the .05 level, with no correction for their number."
    yield from analysis.notes
    yield analysis.plan_status


def _digests(setup: Setup, people: pd.DataFrame) -> Iterator[str]:
    header = setup.session.header
    seeds = sorted(people.loc[people["participant"].isin(setup.participants), "seed"].unique())
    details = [f"Design {setup.session.design}", f"seed {listed(seeds)}"]
    if header.weights:
        details.append("weights " + listed(f"{name} {digest}" for name, digest in header.weights.items()))
    details += [f"{name} = {value}" for name, value in header.options.items() if value is not None]
    yield f"{'; '.join(details)}."


def _apparatus(session: RecordedSession, people: pd.DataFrame, trials: pd.DataFrame) -> Iterator[str]:
    rig, packages = session.rig, session.header.packages
    software = f"gazeforage {packages.get('gazeforage', '(version not recorded)')}"
    display = f"{rig.size_px[0]} × {rig.size_px[1]} px, {rig.width_cm:.1f} cm wide"
    if session.header.gaze.origin == "agent":
        yield f"Sessions ran in {software}; angles assume a display of {display}, at {rig.distance_cm:g} cm."
        yield f"Durations are given as at {rig.refresh_hz:g} Hz; the simulation did not round them to frames."
        return
    psychopy = f" and PsychoPy {packages['psychopy-lib']}" if "psychopy-lib" in packages else ""
    yield (
        f"Stimuli were shown with {software}{psychopy} on a {rig.refresh_hz:g} Hz display ({display}), "
        f"viewed from {rig.distance_cm:g} cm."
    )
    if rig.pointer == "touch":
        yield "Participants answered on a touch screen, with buttons in place of keys."
    if rig.gamma is not None:
        yield f"Gabors and noise were linearised for a gamma of {rig.gamma:g}."
    scale = people["display_scale"].min()
    if scale < 1:
        yield f"The picture was shrunk to fit the screen, to as little as {100 * scale:.0f} % of its size."
    yield from dict.fromkeys(segment.header.gaze.in_words for segment in session.segments)
    errors = trials.groupby("participant")["validation_error_deg"].mean().dropna()
    if len(errors):
        extremes = ""
        if len(errors) > 1:
            extremes = f" (participants ranged from {errors.min():.2f}° to {errors.max():.2f}°)"
        yield f"The validation error averaged {errors.mean():.2f}°{extremes}."


def _start(session: RecordedSession, trials: pd.DataFrame) -> Iterator[str]:
    dot = session.protocol.start_dot
    if session.header.gaze.origin != "none" and len(trials):
        yield f"Gaze had to rest within {dot.tolerance_px} px of each start dot for {in_ms(dot.dwell_s)}."


def _measured_lags(session: RecordedSession, trials: pd.DataFrame) -> Iterator[str]:
    if session.header.gaze.origin == "agent":
        return
    lags = {column: what for each in analyses_of(trials["task"]) for column, what in each.lags.items()}
    for column, what in (lags | _WINDOW_LAG).items():
        lags_ms = 1000 * trials[column].dropna()
        if len(lags_ms):
            yield f"{what} had a median of {lags_ms.median():.0f} ms (longest {lags_ms.max():.0f} ms)."


def _each(trials: pd.DataFrame, noun: str) -> str:
    counts = trials.groupby("participant").size()
    words = f"{span(counts)} {noun}s" if counts.max() > 1 else f"{span(counts)} {noun}"
    return f"{words} each" if len(counts) > 1 else words
