"""What `check` says of a study: whether it fits its display, and what a session will be like."""

from pathlib import Path

from gazeforage.experiment.checking.contact_sheet import draw_contact_sheets
from gazeforage.experiment.checking.describing import DesignInWords
from gazeforage.experiment.lab.session.preflight import check_rig
from gazeforage.experiment.lab.session.roster import Roster
from gazeforage.experiment.lab.trackers.registry import tracker_named
from gazeforage.experiment.records.sessions.changes import changes_since_anyone
from gazeforage.experiment.records.sessions.folders import session_folders
from gazeforage.experiment.records.sessions.freezing import read_frozen, refuse_unless_as_frozen
from gazeforage.experiment.records.sessions.strays import unused_in
from gazeforage.experiment.study.analysis_plan import read_plan
from gazeforage.experiment.study.display_fit import check_fit
from gazeforage.experiment.study.loading import Study, load_study
from gazeforage.stimuli.errors import GazeforageError


def check_study(study: str | Path | Study, *, devices: bool = False) -> str:
    """Return a description of the design, and draw contact sheets into the study folder.

    Parameters
    ----------
    study
        A study's folder.
    devices
        Add how this computer's display, tracker and disk compare with the rig. It may open a window briefly.

    Raises
    ------
    GazeforageError
        With every fault in the protocol, the stimuli and the rig's file.
    """
    study = load_study(study)
    read_plan(study.folder)
    sections = design_sections(study) | {
        "Frozen": _frozen(study),
        "Contact sheets": draw_contact_sheets(study),
        "People so far": _people_so_far(study),
    }
    if devices:
        verdicts = {True: "ok", False: "PROBLEM", None: "not tested"}
        sections["This computer"] = [f"{f.subject:<9}{verdicts[f.ok]:<12}{f.text}" for f in check_rig(study)]
    return "\n\n".join("\n  ".join([title, *lines]) for title, lines in sections.items() if lines)


def refuse_unless_it_can_run(study: Study) -> None:
    check_fit(study)
    tracker_named(study.rig.tracker, study.rig).check_design(study)


def design_sections(study: Study) -> dict[str, list[str]]:
    """Return the lines that describe a design, by title. Raises if a participant could not be run."""
    refuse_unless_it_can_run(study)
    words = DesignInWords(study)
    return {
        "Design": words.blocks(),
        "Cells": words.cells(),
        "Balance": words.balance(),
        "Warnings": words.warnings(),
        "Sizes": words.sizes(),
        "Frames": words.frames(),
        "Duration": words.duration(),
    }


def _frozen(study: Study) -> list[str]:
    try:
        refuse_unless_as_frozen(study)
    except GazeforageError as error:
        return [*error.args, "Until then, `run` starts no new session."]
    frozen = read_frozen(study.folder)
    return [] if frozen is None else [f"as {frozen.design}, since {frozen.frozen_utc[:10]}"]


def _people_so_far(study: Study) -> list[str]:
    """Return what has changed since anyone took part, and what lies unread among their folders."""
    data = study.folder / "data"
    changes = changes_since_anyone(Roster(data).sessions, study)
    return [*changes, *unused_in(data, session_folders(data))]
