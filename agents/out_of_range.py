"""Holding a design against the range of its agents, before they play."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from gazeforage.agents.base import Agent
from gazeforage.agents.playing.aspects import Aspect, Viewing
from gazeforage.agents.playing.tasks import part_for, players_of
from gazeforage.agents.ranges import Kind, Outside, Range, span_of
from gazeforage.protocols.planning.checks import cells_as_played
from gazeforage.protocols.planning.design import Cell, every_block
from gazeforage.protocols.planning.prose import listed
from gazeforage.protocols.planning.task import task_named
from gazeforage.protocols.schema.overlays import as_overlay
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.stimuli.catalogue import Catalogue

_NO_FACTOR = ""
"""Stands for one, where blocks, a table's rows or a staircase make trials differ."""
_SORT_BY_BLOCK = ("block", "condition")
"""Columns of `trials` by which such trials are compared."""
_IMPLIED_FACTORS = {"search.absent_share": "target_present"}
"""Columns of `trials` that count as factors, by the setting that makes them vary."""


class Casting(NamedTuple):
    """An agent, under its name."""

    name: str
    agent: Agent

    def range_in(self, task: str) -> Range | None:
        """Return its range, if that speaks of a task."""
        tested = self.agent.range
        names = () if tested is None else (*tested.spans, *tested.choices, *tested.responds_to)
        return tested if any(name.startswith(f"{task}.") for name in names) else None


class _KindOfTrial(NamedTuple):
    cell: Cell
    casting: Casting
    settings: dict[str, Any]
    """By their dotted names."""
    aspects: list[Aspect]


def out_of_range(protocol: Protocol, viewing: Viewing, cast: Mapping[str, Casting]) -> list[Outside]:
    """Return all in which a pilot cannot be trusted. `cast` is by role. Practice is not judged."""
    found: list[Outside] = []
    for task in protocol.task_order:
        if task_named(task).has_trials:
            cells = _scored_cells(protocol, task, viewing)
            kinds = [_kind_of_trial(cell, task, viewing, cast) for cell in cells]
            varied = _varied(kinds, [kind.settings for kind in kinds])
            found += _levels_outside(task, kinds)
            found += _contrasts_outside(task, kinds, varied)
            found += _empty_factors(protocol, task, kinds, varied)
    return list(dict.fromkeys(found))


def range_of_design(protocol: Protocol, task: str, viewing: Viewing) -> Range:
    """Return the sizes and times of a design, by which a fit to its people widens an agent's range."""
    values: dict[str, list[float]] = {}
    for cell in _scored_cells(protocol, task, viewing):
        for aspect in players_of(task).aspects(cell.settings, viewing):
            if aspect.kind in ("geometry", "timing") and not isinstance(aspect.value, str):
                values.setdefault(aspect.name, []).append(aspect.value)
    return Range({name: span_of(each) for name, each in values.items()})


def _scored_cells(protocol: Protocol, task: str, viewing: Viewing) -> list[Cell]:
    """Return each kind of trial, also at the ends of its staircases and with its scenes' own settings."""
    catalogue = Catalogue(scenes=tuple(viewing.scenes))
    blocks = [
        block for block in every_block(protocol) if block.entry.task == task and not block.entry.practice
    ]
    repetitions = {id(block.cells): block for block in blocks}
    return [cell for block in repetitions.values() for cell in cells_as_played(protocol, block, catalogue)]


def _kind_of_trial(cell: Cell, task: str, viewing: Viewing, cast: Mapping[str, Casting]) -> _KindOfTrial:
    part = part_for(task)
    casting = cast[part.role(task, cell.settings)]
    whole = as_overlay(cell.settings)
    look = {f"look.{key}": value for key, value in whole.get("look", {}).items()}
    own = {f"{task}.{key}": value for key, value in whole.get(task, {}).items()}
    heard_and_read = {key: whole.get(key) for key in ("texts", "sounds")}
    settings = part.aspects(own | look | heard_and_read, cell.settings)
    aspects = [] if casting.range_in(task) is None else players_of(task).aspects(cell.settings, viewing)
    return _KindOfTrial(cell, casting, settings, list(aspects))


def _levels_outside(task: str, kinds: Sequence[_KindOfTrial]) -> Iterator[Outside]:
    """Yield one finding for each thing of which some trial has a value outside the range."""
    strays: dict[tuple[Casting, str, Kind], list[Aspect]] = {}
    for kind in kinds:
        tested = kind.casting.range_in(task)
        if tested is None:
            sentence = (
                f"{kind.casting.name} was not fitted to people's {task}, so its pilot is only a rehearsal."
            )
            yield Outside(task, task, "not fitted", sentence)
            continue
        for aspect in kind.aspects:
            if tested.names(aspect.name) and not tested.holds(aspect.name, aspect.value):
                strays.setdefault((kind.casting, aspect.name, aspect.kind), []).append(aspect)
    for (casting, name, how), aspects in strays.items():
        first = aspects[0]
        values = [{name: [each.value for each in kind.aspects if each.name == name]} for kind in kinds]
        varying = [factor for factor, keys in _varied(kinds, values).items() if keys]
        factors = [column for factor in varying for column in _columns_of(factor, first.setting)]
        if first.setting in _IMPLIED_FACTORS:
            factors.append(_IMPLIED_FACTORS[first.setting])
        sentence = _outside_in_words(aspects, casting)
        yield Outside(task, first.setting, how, sentence, tuple(factors))


def _outside_in_words(aspects: Sequence[Aspect], casting: Casting) -> str:
    first = aspects[0]
    tested = casting.agent.range
    assert tested is not None

    def said(value: float | None) -> str:
        return "unlimited" if value in (None, math.inf) else f"{value:.3g}{first.unit}"

    def from_to(least: float | None, most: float | None) -> str:
        if least == most:
            return said(least)
        return f"{said(least)} or more" if most is None else f"{said(least)} to {said(most)}"

    if isinstance(first.value, str):
        found = listed(dict.fromkeys(each.value for each in aspects), "or")
        known = listed(tested.choices[first.name], "or")
    else:
        found = from_to(*span_of([float(each.value) for each in aspects]))
        known = from_to(*tested.spans[first.name])
    verdict = f"{casting.name} was fitted or tested only where it is {known}"
    return f"`{first.setting}`: {first.words} is {found}, and {verdict}."


def _varied(kinds: Sequence[_KindOfTrial], values: Sequence[Mapping[str, Any]]) -> dict[str, list[str]]:
    """Return, for each factor and then for none, the names in `values` that it makes differ."""
    names = dict.fromkeys(name for each in values for name in each)
    differing = [name for name in names if any(each.get(name) != values[0].get(name) for each in values)]
    as_text = {name: [repr(each.get(name)) for each in values] for name in differing}
    cells = [kind.cell for kind in kinds]
    varied = {
        factor: [name for name in differing if _differs_by(factor, cells, as_text[name])]
        for factor in dict.fromkeys(factor for cell in cells for factor in cell.levels)
    }
    explained = {name for names in varied.values() for name in names}
    return varied | {_NO_FACTOR: [name for name in differing if name not in explained]}


def _differs_by(factor: str, cells: Sequence[Cell], values: Sequence[str]) -> bool:
    """Return whether two levels of a factor have different values, where all else is equal."""
    groups: dict[tuple[object, ...], dict[str | None, set[str]]] = {}
    for cell, value in zip(cells, values, strict=True):
        others = tuple(level for each, level in cell.levels.items() if each != factor)
        by_level = groups.setdefault((cell.source, *others), {})
        by_level.setdefault(cell.levels.get(factor), set()).add(value)
    return any(len(set(map(frozenset, by_level.values()))) > 1 for by_level in groups.values())


def _columns_of(factor: str, setting: str) -> tuple[str, ...]:
    """A table's column that sets a setting has that setting's name."""
    return (*_SORT_BY_BLOCK, setting) if factor == _NO_FACTOR else (factor,)


def _contrasts_outside(
    task: str, kinds: Sequence[_KindOfTrial], varied: Mapping[str, list[str]]
) -> Iterator[Outside]:
    """Yield one finding for each setting that varies, and to which an agent's response is not vouched for."""
    for factor, keys in varied.items():
        subject = "The design" if factor == _NO_FACTOR else f"The factor {factor}"
        castings = dict.fromkeys(each.casting for each in kinds if factor in (_NO_FACTOR, *each.cell.levels))
        for casting in castings:
            kind: Kind = "not fitted" if casting.range_in(task) is None else "contrast"
            for key in keys:
                doubt = None if key in part_for(task).limits else _doubt(casting, task, key)
                if doubt:
                    yield Outside(
                        task, key, kind, f"{subject} varies `{key}`. {doubt}", _columns_of(factor, key)
                    )


def _doubt(casting: Casting, task: str, key: str) -> str | None:
    name = casting.name
    tested = casting.range_in(task)
    declared = casting.agent.responds_to if tested is None else tested.responds_to
    if declared is None:
        return f"{name} does not say whether it responds to that."
    if key not in declared:
        return f"{name} ignores that, so a pilot says nothing of people's response."
    if declared[key] == "assumed":
        return f"How {name} responds to that is assumed, and was not checked against people."
    return None


def _empty_factors(
    protocol: Protocol, task: str, kinds: Sequence[_KindOfTrial], varied: Mapping[str, list[str]]
) -> Iterator[Outside]:
    for name, keys in varied.items():
        factor = protocol.factors.get(name)  # a table's column is not among them
        levels = () if factor is None else factor.levels.values()
        sets_another_task = any(
            other in level for level in levels for other in protocol.tasks if other != task
        )
        sets_nothing = not (keys or sets_another_task or name == _NO_FACTOR)
        if sets_nothing or (factor is not None and factor.ask):
            verdict = f"{kinds[0].casting.name} knows nothing of that."
            sentence = f"The factor {name} stands for something that no setting holds. {verdict}"
            yield Outside(task, f"factors.{name}", "empty factor", sentence, (name,))
