"""What a design varies that its agent ignores, or responds to only by assumption."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from gazeforage.agents.base import Agent, Evidence
from gazeforage.agents.playing.tasks import part_for
from gazeforage.protocols.planning.design import Cell, cells_of_task
from gazeforage.protocols.planning.prose import listed
from gazeforage.protocols.planning.task import task_named
from gazeforage.protocols.schema.overlays import as_overlay
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.protocols.schema.trial_settings import TrialSettings


def blind_spots(protocol: Protocol, agents: Mapping[str, Agent], names: Mapping[str, str]) -> list[str]:
    """Return a warning for each thing that varies, and on which a pilot cannot be trusted.

    `agents` and their `names` are by task.
    """
    warnings = []
    for task in protocol.task_order:
        cells = [cell for cell in cells_of_task(protocol, task) if not protocol.blocks[cell.source].practice]
        if not task_named(task).has_trials:
            continue
        for varies, keys in _variations(protocol, task, cells):
            if keys:
                responses = [key for key in keys if key not in part_for(task).limits]
                warnings += _warnings(names[task], varies, responses, agents[task].responds_to)
            else:
                verdict = f"{names[task]} knows nothing of that."
                warnings.append(f"{varies} stands for something that no setting holds. {verdict}")
    return list(dict.fromkeys(warnings))


def _variations(protocol: Protocol, task: str, cells: Sequence[Cell]) -> Iterator[tuple[str, list[str]]]:
    """Yield each factor, and then the blocks, with the settings in which it makes trials differ."""
    settings = [_flat(cell.settings, task) for cell in cells]
    explained = set()
    for factor in dict.fromkeys(name for cell in cells for name in cell.levels):
        alike: dict[tuple[object, ...], list[dict[str, Any]]] = {}
        for cell, flat in zip(cells, settings, strict=True):
            others = tuple(level for each, level in cell.levels.items() if each != factor)
            alike.setdefault((cell.source, *others), []).append(flat)
        keys = list(dict.fromkeys(key for group in alike.values() for key in _differing(group)))
        explained.update(keys)
        if keys or not _changes_another_task(protocol, factor, task):
            yield f"The factor {factor}", keys
        if keys and protocol.factors[factor].ask:
            yield f"The factor {factor}", []
    if keys := [key for key in _differing(settings) if key not in explained]:
        yield "From block to block, the design", keys


def _changes_another_task(protocol: Protocol, factor: str, task: str) -> bool:
    levels = protocol.factors[factor].levels.values()
    return any(other in level for level in levels for other in protocol.tasks if other != task)


def _differing(settings: Sequence[Mapping[str, Any]]) -> list[str]:
    return [key for key in (settings[0] if settings else ()) if len({repr(s.get(key)) for s in settings}) > 1]


def _flat(settings: TrialSettings, task: str) -> dict[str, Any]:
    """Return a trial's settings by their dotted names."""
    whole = as_overlay(settings)
    look = {f"look.{key}": value for key, value in whole.get("look", {}).items()}
    own = {f"{task}.{key}": value for key, value in whole.get(task, {}).items()}
    return part_for(task).aspects(own | look | {"texts": whole.get("texts")}, settings)


def _warnings(name: str, varies: str, keys: list[str], declared: Mapping[str, Evidence] | None) -> list[str]:
    if declared is None:
        cases = {f"{name} does not say whether it responds to that.": keys}
    else:
        cases = {
            f"{name} ignores that, so a pilot says nothing of people's response.": [
                key for key in keys if key not in declared
            ],
            f"How {name} responds to that is assumed, and was not checked against people.": [
                key for key in keys if declared.get(key) == "assumed"
            ],
        }
    return [
        f"{varies} varies {listed([f'`{key}`' for key in some])}. {verdict}"
        for verdict, some in cases.items()
        if some
    ]
