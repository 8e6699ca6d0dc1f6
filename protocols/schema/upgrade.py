"""The one place that knows the older versions of a protocol.

Where an older version meant something else than today's defaults, that meaning is written out as ordinary
settings. So an upgraded protocol may use any key. It keeps its `version`, which is part of its digest.
"""

from typing import Any, Literal

from gazeforage.protocols.schema.sections import BUILT_IN, is_task, section_named

PROTOCOL_VERSION = 3
Version = Literal[1, 2, 3]
Meaning = dict[str, Any]
"""Some settings, nested as in a protocol."""

_LATER_BLOCK_KEYS = {"times", "table", "rows", "order", "adapt", "hold"}
_OF_VERSION_2: Meaning = {
    "foraging": {"ends_when_empty": True, "hit": "square", "backing": "white"},
    "search": {"late_answers": True, "odd_absent_trial": "present"},
}
_OF_VERSION_1: Meaning = {
    "dead_time_s": None,
    "look": {"hints": False},
    "foraging": _OF_VERSION_2["foraging"] | {"mentions_shuffles": True},
    "search": _OF_VERSION_2["search"] | {"dealing": "random", "cue": "picture"},
}


def unsaid_in(version: object) -> Meaning:
    """Return what a protocol of a version means without saying it, where that is not today's default."""
    if version == 1:
        return _OF_VERSION_1
    return _OF_VERSION_2 if version == 2 else {}


def upgraded(given: dict[str, Any]) -> dict[str, Any]:
    """Return a protocol, from a file or a journal, in today's form. A second upgrade changes nothing."""
    version = given.get("version")
    if version == 1:
        given = _without_what_version_1_ignored(given)
    if version in (1, 2) and isinstance(given.get("blocks"), list | tuple):
        given = given | {"blocks": [_with_own_keys_under_set(block) for block in given["blocks"]]}
    return dict(_with_defaults(given, unsaid_in(version)))


def _with_own_keys_under_set(block: Any) -> Any:
    """Another package's task could give its blocks a key that every block has now, such as `rows`."""
    if not isinstance(block, dict) or block.keys() >= _LATER_BLOCK_KEYS:  # then it was stored in today's form
        return block
    task = block.get("task")
    if not is_task(task) or task in BUILT_IN or not isinstance(block.get("set") or {}, dict):
        return block
    moved = block.keys() & _LATER_BLOCK_KEYS & set(section_named(task).Settings.BLOCK_KEYS)
    if not moved:
        return block
    laid = dict(block.get("set") or {})
    laid[task] = _with_defaults(laid.get(task), {key: block[key] for key in moved})
    return {key: value for key, value in block.items() if key not in moved} | {"set": laid}


def _without_what_version_1_ignored(given: dict[str, Any]) -> dict[str, Any]:
    """It never gave hints, and read null as the usual dot, circle and cue."""
    given = _without_nulls(given, "start_dot")
    if isinstance(given.get("search"), dict):
        given["search"] = _without_nulls(given["search"], "radius", "cue")
    if isinstance(given.get("look"), dict):
        given["look"] = given["look"] | {"hints": False}
    return given


def _without_nulls(given: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in given.items() if value is not None or key not in keys}


def _with_defaults(given: Any, defaults: Meaning) -> Any:
    if given is None:  # a heading with nothing under it
        given = {}
    if not isinstance(given, dict):  # a fault, which the schema reports
        return given
    filled = dict(given)
    for key, default in defaults.items():
        if isinstance(default, dict):
            filled[key] = _with_defaults(given.get(key), default)
        else:
            filled.setdefault(key, default)
    return filled
