"""A methods paragraph from the journals: what they record as having run, not what the study says today."""

from collections.abc import Iterator

import pandas as pd

from gazeforage.experiment.analysis.report.cohorts import Cohort, Setup
from gazeforage.experiment.analysis.report.parts import counted, listed, span
from gazeforage.experiment.records.sessions import RecordedSession
from gazeforage.protocols.design import blocks_of, groups_of
from gazeforage.protocols.ordering import cycle_length
from gazeforage.protocols.schema import Protocol
from gazeforage.stimuli.geometry import extent_deg

_GAZE = {
    "eyelink": "Gaze was recorded with an EyeLink (SR Research), whose own parser detected saccades.",
    "mouse": "The mouse stood in for gaze, so no eye movement was recorded.",
}


def methods_paragraph(cohort: Cohort, setup: Setup) -> str:
    people, trials = (
        table[table["participant"].isin(setup.participants)]
        for table in (cohort.tables.participants, cohort.tables.trials)
    )
    session, scored = setup.session, trials[(trials["status"] == "complete") & ~trials["practice"]]
    sentences = [*_players(session, people), *_apparatus(session, people, trials)]
    for task, describe in (("foraging", _foraging), ("search", _search)):
        if len(own := scored[scored["task"] == task]):
            sentences += describe(session, own)
    return " ".join([*sentences, *_procedure(session.protocol, trials), *_kept(trials, scored)])


def _players(session: RecordedSession, people: pd.DataFrame) -> Iterator[str]:
    header, count = session.header, len(people)
    if header.kind == "human":
        yield f"{counted(count, 'participant')} took part."
    else:
        weights = (
            listed(f"{name} {digest}" for name, digest in header.weights.items()) if header.weights else ""
        )
        details = [f"seed {listed(sorted(people['seed'].unique()))}", *[f"weights {weights}"] * bool(weights)]
        details += [f"{name} = {value}" for name, value in header.options.items() if value is not None]
        verb = "was" if count == 1 else "were"
        yield (
            f"{counted(count, 'participant')} {verb} simulated by the agent {header.kind} "
            f"({'; '.join(details)})."
        )
        if header.oracle_informed:
            yield "The agent is oracle-informed: its model is told where the target is."
    for status, text in (("unfinished", "unfinished"), ("damaged", "partly unreadable")):
        if n := int((people["status"] == status).sum()):
            yield f"{counted(n, 'session')} {'was' if n == 1 else 'were'} {text}."


def _apparatus(session: RecordedSession, people: pd.DataFrame, trials: pd.DataFrame) -> Iterator[str]:
    rig, packages = session.rig, session.header.packages
    software = f"gazeforage {packages.get('gazeforage', '(version not recorded)')}"
    display = f"{rig.size_px[0]} × {rig.size_px[1]} px, {rig.width_cm:.1f} cm wide"
    if session.header.tracker == "agent":
        yield f"Sessions ran in {software}; angles assume a display of {display}, at {rig.distance_cm:g} cm."
        return
    psychopy = f" and PsychoPy {packages['psychopy-lib']}" if "psychopy-lib" in packages else ""
    yield (
        f"Stimuli were shown with {software}{psychopy} on a {rig.refresh_hz:g} Hz display ({display}), "
        f"viewed from {rig.distance_cm:g} cm."
    )
    if (scale := people["display_scale"].min()) < 1:
        yield f"The picture was shrunk to fit the screen, to as little as {100 * scale:.0f} % of its size."
    used = {tracker for trackers in people["tracker"] for tracker in trackers.split("+")}
    yield from (text for tracker, text in _GAZE.items() if tracker in used)
    errors = trials.groupby("participant")["validation_error_deg"].mean().dropna()
    if len(errors):
        extremes = f" (participants ranged from {errors.min():.2f}° to {errors.max():.2f}°)" * (
            len(errors) > 1
        )
        yield f"The validation error averaged {errors.mean():.2f}°{extremes}."


def _foraging(session: RecordedSession, trials: pd.DataFrame) -> Iterator[str]:
    rules = session.protocol.foraging
    cell_deg = extent_deg(rules.cell_px, distance_px=session.rig.distance_px)
    pictures = "of the study's own pictures" if rules.pictures else "pictures from Noto Color Emoji"
    conditions = [name for name in rules.conditions if name in set(trials["condition"])]
    yield (
        "In hybrid foraging (Wang et al., 2025), each block began with memorising its targets and their "
        f"values, and two recognition tests. Arrays held {span(trials['n_items'])} {pictures} on a "
        f"{rules.rows} × {rules.columns} grid of {rules.cell_px} px ({cell_deg:.2f}°) cells"
        + (f", reshuffled every {rules.shuffle_period_s:g} s." if rules.shuffle_period_s else ".")
    )
    yield (
        "A click on a target earned its value, and one on a distractor cost "
        f"{counted(-rules.distractor_points, 'point')}. A trial ended after "
        f"{counted(rules.max_clicks, 'click')} or {rules.time_limit_s:g} s, or when no target was left. "
        f"Participants completed {_each(trials, 'foraging trial')}, in {listed(conditions)}."
    )


def _search(session: RecordedSession, trials: pd.DataFrame) -> Iterator[str]:
    rules = session.protocol.search
    shares = trials["max_saccades"].value_counts(normalize=True).sort_index()
    scenes = counted(trials["scene"].nunique(), "scene" if rules.scenes else "generated scene")
    yield (
        f"In interrupted search, a target was shown for {rules.cue_s:g} s and then sought in one of {scenes} "
        f"({span(trials['width_px'])} × {span(trials['height_px'])} px). The scene vanished "
        f"{1000 * rules.linger_s:g} ms after gaze landed within {rules.target_margin_px} px of the target's "
        f"box or after {listed(shares.index, 'or')} saccades ({listed(f'{100 * s:.0f}' for s in shares)} % "
        f"of trials), and after {rules.time_limit_s:g} s at most. Participants then clicked where they "
        "believed the target to be, and sized a circle to show their uncertainty. They completed "
        f"{_each(trials, 'search trial')}."
    )
    if session.header.tracker != "agent" and len(lags_ms := 1000 * trials["blank_lag_s"].dropna()):
        yield (
            "The measured time from the deciding landing to the blank had a median of "
            f"{lags_ms.median():.0f} ms (longest {lags_ms.max():.0f} ms)."
        )


def _each(trials: pd.DataFrame, noun: str) -> str:
    counts = trials.groupby("participant").size()
    return f"{span(counts)} {noun}{'s' * bool(counts.max() > 1)}{' each' * (len(counts) > 1)}"


def _procedure(protocol: Protocol, trials: pd.DataFrame) -> Iterator[str]:
    dot = protocol.start_dot
    yield (
        f"Each trial began once gaze had rested within {dot.tolerance_px} px of a dot for "
        f"{1000 * dot.dwell_s:g} ms."
    )
    if (cycle := cycle_length(protocol, blocks_of(protocol, groups_of(protocol)[0]))) > 1:
        yield f"The order of blocks followed a Williams design with {cycle} orders."
    if protocol.same_stimuli:
        yield "All participants had the same stimuli."
    if practice := int(trials["practice"].sum()):
        yield f"Practice ({counted(practice, 'trial')} in all) was not analysed."


def _kept(trials: pd.DataFrame, scored: pd.DataFrame) -> Iterator[str]:
    cut = int(((trials["status"] != "complete") & ~trials["practice"]).sum())
    flagged = int(scored["flags"].notna().sum())
    yield (
        f"The analysis covers {counted(len(scored), 'complete trial')}"
        + f", including {flagged:,} flagged for the quality of the recording" * bool(flagged)
        + f", and leaves out {counted(cut, 'interrupted or skipped trial')}" * bool(cut)
        + "."
    )
