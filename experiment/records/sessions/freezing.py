"""Fixing a study's design, as for a preregistration."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec

from gazeforage.experiment.records import upgrade
from gazeforage.experiment.records.sessions.changes import as_lines, protocol_changes
from gazeforage.experiment.study.display_fit import check_fit
from gazeforage.experiment.study.loading import Study, load_study
from gazeforage.protocols.planning.digest import design_digest
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.files.saving import saving

FROZEN_FILE = "frozen.json"


class Frozen(msgspec.Struct):
    version: int
    design: str
    frozen_utc: str
    protocol: dict[str, Any]
    """Only to say what has changed."""


def freeze(study: str | Path | Study) -> str:
    """Return the digest of a study's design, and keep `run` from starting a session with any other.

    Parameters
    ----------
    study
        A study's folder. The digest, which is the column `design` of `participants`, goes in its
        `frozen.json`. To lift the freeze, delete that file.

    Raises
    ------
    GazeforageError
        If the study has a fault, or is frozen with another design.
    """
    study = load_study(study)
    check_fit(study)
    refuse_unless_as_frozen(study)
    design = design_digest(study.protocol, study.catalogue)
    if read_frozen(study.folder) is None:
        now = datetime.now(UTC).isoformat(timespec="seconds")
        frozen = Frozen(upgrade.FROZEN_VERSION, design, now, study.protocol.model_dump(mode="json"))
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
