"""Weights, checkpoints and fitted parameters of any release, turned into today's form as they are read."""

from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from gazeforage.agents.vision.damage import ends_in_zeros
from gazeforage.stimuli.files.upgrade import refuse_newer

PARAMETERS_VERSION = 3
WEIGHTS_VERSION = 2
_USUAL_SACCADE_S = 0.03
_EYES_WAIT_FOR_THE_HAND = {"lead_s": 0, "press_s": 0, "narrowing": 0, "release": 0, "guiding_deg": 200}
"""What `guided` did before version 3."""
_DAMAGED_TAIL_BYTES = {"weights": 4, "checkpoint": 64}
"""Sound weights end in trained numbers, and a sound checkpoint in a random generator's state, whose last 44
bytes are zero."""


class _ParametersHeader(Struct):
    format: Literal["gazeforage-parameters"]
    version: int


class _WeightsHeader(Struct):
    version: int = WEIGHTS_VERSION
    kind: str = "weights"
    checksum: str | None = None


def upgraded_parameters(path: str | Path, content: bytes) -> bytes:
    """Return the content of a parameter file. Version 1 lacks only keys that have defaults."""
    version = msgspec.json.decode(content, type=_ParametersHeader).version
    refuse_newer(path, version, PARAMETERS_VERSION)
    if version >= 3:
        return content
    file = msgspec.json.decode(content, type=dict[str, Any])
    sections = msgspec.convert(file.get("sections", {}), dict[str, dict[str, Any]])
    if "guided" not in sections:
        return content
    habits = msgspec.convert(sections["guided"].get("habits", {}), dict[str, float])
    for name in ("reject_s", "accept_s"):  # these included a saccade, whose time now depends on its length
        if name in habits:
            habits[name] = round(max(0.01, habits[name] - _USUAL_SACCADE_S), 4)
    sections["guided"]["habits"] = _EYES_WAIT_FOR_THE_HAND | habits
    return msgspec.json.encode(file | {"sections": sections})


def upgraded_provenance(path: Path, described: str, checksum: str) -> dict[str, Any]:
    """Return what weights or a checkpoint say of themselves. `checksum` is that of their tensors as read."""
    header = msgspec.json.decode(described, type=_WeightsHeader)
    refuse_newer(path, header.version, WEIGHTS_VERSION)
    provenance: dict[str, Any] = msgspec.json.decode(described) | {"version": WEIGHTS_VERSION}
    if header.checksum is None:
        # Release 0.1.0 wrote none. Its files count as sound, unless they end as a copy that was cut short.
        is_cut_short = ends_in_zeros(path, _DAMAGED_TAIL_BYTES[header.kind])
        provenance["checksum"] = "" if is_cut_short else checksum
    if header.version == 1 and header.kind == "checkpoint":
        provenance["keeps_its_recipe"] = True  # the built-in recipes have changed since
    return provenance
