"""One short name for a design: equal for participants who met the same protocol and stimuli.

An unchanged study keeps its digest in every later release. So only settings that differ from their
defaults count, and no name counts, since a name may come to be read differently.
"""

import json
from typing import Any

from gazeforage.protocols.schema import Protocol
from gazeforage.protocols.texts import LANGUAGES
from gazeforage.stimuli.catalogue import Catalogue, digest_of

_NOT_MET = {
    "participant_fields": True,
    "look": {"font"},
    "foraging": {"pictures", "condition_table", "conditions"},
    "search": {"scenes", "saliency", "generated_scenes", "fit_within_px", "min_start_distance_px"},
}
"""Paths, and settings that reach a participant only through the catalogue or the blocks."""


def design_digest(protocol: Protocol, catalogue: Catalogue) -> str:
    """Return the `design` of the participants table."""
    numbers: dict[str | None, int] = {None: 0}

    def number_of(condition: str | None) -> int:
        return numbers.setdefault(condition, len(numbers))

    settings = _settings(protocol)
    for block in settings["blocks"]:
        name = block.get("condition")
        block["condition"] = number_of(name)
        if block["task"] == "foraging":
            block["array"] = protocol.foraging.conditions[name].model_dump(mode="json", exclude_defaults=True)
    items = [item.digest for item in catalogue.items]
    scenes = [(scene.digest, scene.start_px, number_of(scene.condition)) for scene in catalogue.scenes]
    return digest_of(json.dumps([settings, items, scenes], sort_keys=True))


def _settings(protocol: Protocol) -> dict[str, Any]:
    settings = protocol.model_dump(mode="json", exclude_defaults=True, exclude=_NOT_MET)  # type: ignore[arg-type]
    built_in = LANGUAGES[protocol.language]
    settings["texts"] = {name: text for name, text in settings["texts"].items() if text != built_in[name]}
    settings["own_font"] = protocol.look.font is not None
    for task in {"foraging", "search"} - protocol.tasks:
        settings.pop(task, None)
    return {name: value for name, value in settings.items() if value not in ({}, False)}
