"""One short name for a design: equal for participants who met the same protocol and stimuli.

An unchanged study always keeps its digest. So only settings count that differ from what its protocol means
when it says nothing. Paths do not, nor do the names of conditions and pictures, which may come to be read
differently.
"""

import json
from typing import Any

from gazeforage.protocols.planning.design import BlockDesign, Cell, distinct_blocks
from gazeforage.protocols.planning.study_factors import is_a_path
from gazeforage.protocols.planning.task import task_named
from gazeforage.protocols.schema.factors import Factor
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.protocols.schema.settings import Settings
from gazeforage.protocols.schema.texts import LANGUAGES
from gazeforage.protocols.schema.upgrade import Meaning, unsaid_in
from gazeforage.stimuli.catalogue import Catalogue, digest_of

_OF_THE_STUDY = {"version", "seed", "language", "block_order", "same_stimuli", "goodbye_s"}
_OF_A_BLOCK = {"task", "trials", "practice", "until", "visit", "times", "adapt", "hold"}
_OF_THE_RIG = {"refresh_hz"}
_NAMES = ("condition", "conditions")


def design_digest(protocol: Protocol, catalogue: Catalogue) -> str:
    """Return the `design` of the participants table."""
    conditions: dict[str | None, int] = {None: 0}
    unsaid = unsaid_in(protocol.version)
    files = {each.name: each.digest for each in catalogue.sounds}
    parts = {
        "study": protocol.model_dump(mode="json", include=_OF_THE_STUDY, exclude_defaults=True),
        "asked": [name for name, factor in protocol.factors.items() if factor.ask],
        "blocks": [_block(block, conditions, unsaid, files) for block in distinct_blocks(protocol)],
        "staircases": {
            name: staircase.model_dump(mode="json", exclude=_OF_THE_RIG, exclude_defaults=True)
            for name, staircase in protocol.staircases.items()
        },
        "derived": {name: factor.repeats for name, factor in protocol.factors.items() if factor.repeats},
        "items": [item.digest for item in catalogue.items],
        "pictures": [picture.digest for picture in catalogue.pictures],
    }
    versions: dict[str | None, int] = {None: 0}
    parts["scenes"] = [
        _without_empty(
            {
                "digest": scene.digest,
                "start": scene.start_px,
                "condition": _number(scene.condition, conditions),
                "version_of": _number(scene.version_of, versions),
                "max_saccades": scene.max_saccades,
                "settings": scene.settings,
            }
        )
        for scene in catalogue.scenes
    ]
    return digest_of(json.dumps(_without_empty(parts), sort_keys=True))


def _number(name: str | None, numbers: dict[str | None, int]) -> int:
    return numbers.setdefault(name, len(numbers))


def _block(
    block: BlockDesign, conditions: dict[str | None, int], unsaid: Meaning, files: dict[str, str]
) -> dict[str, Any]:
    entry = block.entry.model_dump(mode="json", include=_OF_A_BLOCK, exclude_defaults=True)
    orders = {name: _order_of(factor) for name, factor in block.by_trial.items()}
    entry |= _without_empty({"orders": _without_empty(orders)})
    if block.rows:
        entry |= {"rows": _rows_of(block), "order": block.entry.order or "shuffled"}
    return entry | {
        "cells": [_cell(cell, block.entry.task, conditions, unsaid, files) for cell in block.cells]
    }


def _rows_of(block: BlockDesign) -> list[Any]:
    """Return each row's cell and what it carries. Its line, and a setting's spelling, do not count."""
    numbers = {id(cell): number for number, cell in enumerate(block.cells)}
    carried = [
        {name: text for name, text in row["cells"].items() if not is_a_path(name)} for row in block.entry.rows
    ]
    return [[numbers[id(cell)] for cell in block.rows], carried]


def _order_of(factor: Factor) -> dict[str, Any]:
    return factor.model_dump(mode="json", include={"weights", "repeat_share", "max_run"}, exclude_none=True)


def _cell(
    cell: Cell, task: str, conditions: dict[str | None, int], unsaid: Meaning, files: dict[str, str]
) -> dict[str, Any]:
    settings = cell.settings
    built_in = LANGUAGES[settings.language]
    parts = {
        "levels": cell.levels,
        "condition": _number(getattr(settings.of(task), "condition", None), conditions),
        "behind_names": changed_values(task_named(task).in_digest(settings)),
        "task": changed_values(settings.of(task), unsaid.get(task)),
        "texts": {name: text for name, text in settings.texts if text != built_in[name]},
        "sounds": {
            name: files.get(sound) if isinstance(sound, str) else changed_values(sound)
            for name, sound in settings.sounds.items()
            if sound is not None
        },
        "dead_time_s": settings.dead_time_s,
    }
    for name in ("breaks", "look", "start_dot"):
        parts[name] = changed_values(getattr(settings, name), unsaid.get(name))
    return _without_empty(parts)


def changed_values(value: Any, unsaid: Meaning | None = None) -> Any:
    """Return settings as plain data, without defaults, paths and what only says which stimuli to load.

    `unsaid` has values that stand in for some of the defaults.
    """
    if isinstance(value, Settings):
        fields = type(value).model_fields
        usual = {name: field.get_default(call_default_factory=True) for name, field in fields.items()}
        usual |= unsaid or {}
        left_out = (*value.FIXED, *value.PATHS, *_NAMES)
        return {
            name: changed_values(each) for name, each in value if name not in left_out and each != usual[name]
        }
    if isinstance(value, dict):
        return [(str(key), changed_values(each)) for key, each in value.items()]
    if isinstance(value, tuple | list):
        return [changed_values(each) for each in value]
    return value if isinstance(value, str | int | float | None) else str(value)


def _without_empty(parts: dict[str, Any]) -> dict[str, Any]:
    """Leave out what is not used, so that parts can be added without changing a digest."""
    return {name: value for name, value in parts.items() if value}
