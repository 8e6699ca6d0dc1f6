"""A methods paragraph from the journals: what they record as having run, not what the study says today."""

from collections.abc import Iterator

import pandas as pd

from gazeforage.experiment.analysis.figures.cohorts import Cohort, Setup, agents_in_words
from gazeforage.experiment.analysis.figures.parts import span
from gazeforage.experiment.analysis.task import analyses_of
from gazeforage.experiment.records.sessions.folders import RecordedSession
from gazeforage.protocols.planning.procedure import procedure_of
from gazeforage.protocols.planning.prose import counted, in_ms, listed

_GAZE = {
    "eyelink": "Gaze was recorded with an EyeLink (SR Research), whose own parser detected saccades.",
    "mouse": "The mouse stood in for gaze, so no eye movement was recorded.",
    "none": "No eye tracker was used.",
}
_WINDOW_LAG = {"window_lag_s": "The usual age, in each trial, of the gaze sample that placed the window"}


def methods_paragraph(cohort: Cohort, setup: Setup) -> str:
    people, trials = (
        table[table["participant"].isin(setup.participants)]
        for table in (cohort.tables.participants, cohort.tables.trials)
    )
    session = setup.session
    rig = session.rig
    scored = trials[(trials["status"] == "complete") & ~trials["practice"]]
    sentences = [
        *_players(session, people),
        *_apparatus(session, people, trials),
        *procedure_of(session.protocol, session.header.catalogue, rig.distance_px, rig.refresh_hz),
        *_start(session, trials),
        *_measured_lags(session, scored),
        *_kept(trials, scored),
        *filter(None, [cohort.runs.exclusion]),
    ]
    return " ".join(sentences)


def _players(session: RecordedSession, people: pd.DataFrame) -> Iterator[str]:
    header, count = session.header, len(people)
    if header.kind == "human":
        yield f"{counted(count, 'participant')} took part."
    else:
        details = [f"seed {listed(sorted(people['seed'].unique()))}"]
        if header.weights:
            details.append("weights " + listed(f"{name} {digest}" for name, digest in header.weights.items()))
        details += [f"{name} = {value}" for name, value in header.options.items() if value is not None]
        verb = "was" if count == 1 else "were"
        yield (
            f"{counted(count, 'participant')} {verb} simulated by the agent {agents_in_words(header)} "
            f"({'; '.join(details)})."
        )
        yield from header.origins
        if header.oracle_informed:
            yield "The agent is oracle-informed: its model is told where the target is."
    for status, text in (("unfinished", "unfinished"), ("damaged", "partly unreadable")):
        n = int((people["status"] == status).sum())
        if n:
            yield f"{counted(n, 'session')} {'was' if n == 1 else 'were'} {text}."


def _apparatus(session: RecordedSession, people: pd.DataFrame, trials: pd.DataFrame) -> Iterator[str]:
    rig, packages = session.rig, session.header.packages
    software = f"gazeforage {packages.get('gazeforage', '(version not recorded)')}"
    display = f"{rig.size_px[0]} × {rig.size_px[1]} px, {rig.width_cm:.1f} cm wide"
    if session.header.tracker == "agent":
        yield f"Sessions ran in {software}; angles assume a display of {display}, at {rig.distance_cm:g} cm."
        yield f"Durations are given as at {rig.refresh_hz:g} Hz; the simulation did not round them to frames."
        return
    psychopy = f" and PsychoPy {packages['psychopy-lib']}" if "psychopy-lib" in packages else ""
    yield (
        f"Stimuli were shown with {software}{psychopy} on a {rig.refresh_hz:g} Hz display ({display}), "
        f"viewed from {rig.distance_cm:g} cm."
    )
    scale = people["display_scale"].min()
    if scale < 1:
        yield f"The picture was shrunk to fit the screen, to as little as {100 * scale:.0f} % of its size."
    used = {tracker for trackers in people["tracker"] for tracker in trackers.split("+")}
    yield from (text for tracker, text in _GAZE.items() if tracker in used)
    errors = trials.groupby("participant")["validation_error_deg"].mean().dropna()
    if len(errors):
        extremes = ""
        if len(errors) > 1:
            extremes = f" (participants ranged from {errors.min():.2f}° to {errors.max():.2f}°)"
        yield f"The validation error averaged {errors.mean():.2f}°{extremes}."


def _start(session: RecordedSession, trials: pd.DataFrame) -> Iterator[str]:
    dot = session.protocol.start_dot
    if session.header.tracker != "none" and len(trials):
        yield f"Gaze had to rest within {dot.tolerance_px} px of each start dot for {in_ms(dot.dwell_s)}."


def _measured_lags(session: RecordedSession, trials: pd.DataFrame) -> Iterator[str]:
    if session.header.tracker == "agent":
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


def _kept(trials: pd.DataFrame, scored: pd.DataFrame) -> Iterator[str]:
    if len(scored):
        counts = (_each(own, f"{task} trial") for task, own in scored.groupby("task"))
        yield f"Participants completed {listed(counts)}."
    practice = int(trials["practice"].sum())
    if practice:
        yield f"Practice ({counted(practice, 'trial')} in all) was not analysed."
    cut = int(((trials["status"] != "complete") & ~trials["practice"]).sum())
    flagged = int(scored["flags"].notna().sum())
    covered = f"The analysis covers {counted(len(scored), 'complete trial')}"
    if flagged:
        covered += f", including {flagged:,} flagged for the quality of the recording"
    if cut:
        covered += f", and leaves out {counted(cut, 'interrupted or skipped trial')}"
    yield f"{covered}."
