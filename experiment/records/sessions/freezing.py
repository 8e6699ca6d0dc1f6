"""Fixing a study's design and its plan of analysis, as for a preregistration."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec

from gazeforage.experiment.records import upgrade
from gazeforage.experiment.records.sessions.changes import as_lines, protocol_changes
from gazeforage.experiment.records.sessions.folders import session_folders
from gazeforage.experiment.study.analysis_plan import ANALYSIS_FILE, AnalysisPlan
from gazeforage.experiment.study.loading import Study
from gazeforage.protocols.planning.digest import design_digest
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.files.saving import saving

FROZEN_FILE = "frozen.json"


class FrozenAnalysis(msgspec.Struct):
    plan: dict[str, Any]
    frozen_utc: str
    n_sessions: int
    """Those that had begun by then."""

    def as_plan(self) -> AnalysisPlan:
        return AnalysisPlan.model_validate(self.plan)


class Frozen(msgspec.Struct, omit_defaults=True):
    version: int
    design: str
    frozen_utc: str
    protocol: dict[str, Any]
    """Only to say what has changed."""
    analysis: FrozenAnalysis | None = None


def write_frozen(study: Study, plan: AnalysisPlan | None) -> str:
    """Freeze what is not frozen yet, and return the design's digest. Raises if the rest has changed."""
    refuse_unless_as_frozen(study)
    now = datetime.now(UTC).isoformat(timespec="seconds")
    design = design_digest(study.protocol, study.catalogue)
    before = read_frozen(study.folder)
    frozen = before or Frozen(upgrade.FROZEN_VERSION, design, now, study.protocol.model_dump(mode="json"))
    if plan is not None and frozen.analysis is None:
        n_sessions = len(session_folders(study.folder / "data"))
        analysis = FrozenAnalysis(plan.without_ids().model_dump(mode="json"), now, n_sessions)
        frozen = msgspec.structs.replace(frozen, analysis=analysis)
    elif plan is not None and frozen.analysis and frozen.analysis.as_plan() != plan.without_ids():
        raise GazeforageError(
            f"The plan of analysis was frozen on {frozen.analysis.frozen_utc[:10]}, and {ANALYSIS_FILE} has "
            "changed since. It can stay so: what differs is marked as not planned. To give up what was "
            f"frozen, delete {study.folder / FROZEN_FILE}."
        )
    if frozen != before:
        with saving(study.folder / FROZEN_FILE) as draft:
            draft.write_bytes(msgspec.json.format(msgspec.json.encode(frozen)) + b"\n")
    return design


def read_frozen(study_folder: Path) -> Frozen | None:
    path = study_folder / FROZEN_FILE
    if not path.exists():
        return None
    try:
        frozen = msgspec.json.decode(upgrade.frozen_design(path, path.read_bytes()), type=Frozen)
        Protocol.model_validate(frozen.protocol)
        if frozen.analysis:
            frozen.analysis.as_plan()
    except ValueError:
        raise GazeforageError(
            f"{path} is damaged, so the frozen design is unknown. Restore it, or delete it and freeze again."
        ) from None
    return frozen


def refuse_unless_as_frozen(study: Study) -> None:
    frozen = read_frozen(study.folder)
    if frozen is None:
        return
    design = design_digest(study.protocol, study.catalogue)
    if design == frozen.design:
        return
    changes = protocol_changes(Protocol.model_validate(frozen.protocol), study.protocol)
    raise GazeforageError(
        f"The design was frozen as {frozen.design} on {frozen.frozen_utc[:10]}, and is now {design}:",
        *as_lines(changes or ["A picture or a scene has changed"]),
        f"Put it back as it was. To give up the frozen design, delete {study.folder / FROZEN_FILE}.",
    )
