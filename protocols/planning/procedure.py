"""A design in the words of a paper's Methods: its factors, its blocks, and each kind of trial."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from gazeforage.protocols.planning.balance import cycle_length
from gazeforage.protocols.planning.design import (
    BlockDesign,
    Cell,
    blocks_of,
    described,
    every_block,
    groups_of,
)
from gazeforage.protocols.planning.durations import Duration, in_frames, is_rounded, shown_s
from gazeforage.protocols.planning.prose import counted, listed
from gazeforage.protocols.planning.task import task_named
from gazeforage.protocols.schema.overlays import Overlay, leaves
from gazeforage.protocols.schema.protocol import Factor, Protocol
from gazeforage.protocols.schema.settings import Place
from gazeforage.protocols.schema.trial_settings import TrialSettings
from gazeforage.stimuli.catalogue import Catalogue

_VARIED = {"participants": "between participants", "blocks": "between blocks", "trials": "within blocks"}
_BRIEF_S = 1.0
"""A shorter duration is given in frames, even if the display does not change it."""
_AsShown = Mapping[tuple[Place, str], float]
"""How long each duration really lasts, by its place and its value as text."""


def procedure_of(
    protocol: Protocol, catalogue: Catalogue, distance_px: float, refresh_hz: float
) -> Iterator[str]:
    """Durations are given as a display of that rate shows them."""
    as_shown = {
        (duration.place, str(duration.asked_s)): shown_s(duration, refresh_hz)
        for duration in durations_in(protocol)
    }
    yield from (_factor(name, factor, as_shown) for name, factor in protocol.factors.items())
    designs = blocks_of(protocol, groups_of(protocol)[0])
    yield from _blocks(protocol, designs, as_shown)
    cycle = cycle_length(protocol, designs)
    if cycle > 1:
        yield f"The order of blocks followed a Williams design with {cycle} orders."
    if protocol.same_stimuli:
        yield "All participants had the same stimuli."
    for task in protocol.task_order:
        cells = [cell for block in every_block(protocol) if block.entry.task == task for cell in block.cells]
        sentences = [_of_a_trial(task, cell.settings, catalogue, distance_px, refresh_hz) for cell in cells]
        yield from _trials(task, cells, sentences)


def durations_in(protocol: Protocol) -> list[Duration]:
    """Return those of every kind of trial, each once."""
    found = [
        duration
        for block in every_block(protocol)
        for cell in block.cells
        for duration in task_named(block.entry.task).durations(cell.settings)
    ]
    return list(dict.fromkeys(found))


def _of_a_trial(
    name: str, settings: TrialSettings, catalogue: Catalogue, distance_px: float, refresh_hz: float
) -> list[str]:
    task = task_named(name)
    as_shown = settings
    frame_counts = []
    for duration in task.durations(settings):
        as_shown = _with_value(as_shown, duration.place, shown_s(duration, refresh_hz))
        if 0 < duration.asked_s < _BRIEF_S or is_rounded(duration, refresh_hz):
            what = duration.what[:1].upper() + duration.what[1:]
            frame_counts.append(f"{what} lasted {in_frames(duration, refresh_hz)}.")
    return [*task.methods(as_shown, catalogue, distance_px), *frame_counts]


def _with_value(settings: Any, place: Place, value: Any) -> Any:
    key = str(place[0])
    if len(place) > 1:
        value = _with_value(getattr(settings, key), place[1:], value)
    return settings.model_copy(update={key: value})


def _settings(overlay: Overlay, as_shown: _AsShown) -> str:
    pairs = []
    for place, asked in leaves(overlay):
        value = as_shown.get((place, str(asked)), asked)
        pairs.append(f"{'.'.join(map(str, place))} = {'none' if value is None else value}")
    return ", ".join(pairs)


def _factor(name: str, factor: Factor, as_shown: _AsShown) -> str:
    levels = listed(
        f"{level} ({_settings(each, as_shown) or 'no change'})" for level, each in factor.levels.items()
    )
    given = ", as given by the experimenter" if factor.ask else ""
    return f"The factor {name} varied {_VARIED[factor.varies]}{given}, with the levels {levels}."


def _blocks(protocol: Protocol, designs: Sequence[BlockDesign], as_shown: _AsShown) -> Iterator[str]:
    n_visits = protocol.blocks[-1].visit
    for visit in range(1, n_visits + 1):
        sources = dict.fromkeys(design.source for design in designs if design.entry.visit == visit)
        parts = [
            _part([design for design in designs if design.source == source], as_shown) for source in sources
        ]
        yield f"{f'Visit {visit}' if n_visits > 1 else 'A session'} had these parts: {'; '.join(parts)}."


def _part(designs: Sequence[BlockDesign], as_shown: _AsShown) -> str:
    """Return the blocks that one entry of the protocol makes."""
    entry = designs[0].entry
    words = f"({designs[0].source + 1}) "
    if not task_named(entry.task).has_trials:
        return words + entry.task
    words += f"{counted(len(designs), 'practice block' if entry.practice else 'block')} of {entry.task}"
    if entry.condition:
        words += f" in {entry.condition}"
    if entry.trials:
        n_trials = counted(entry.trials, "trial")
        words += f", of at most {n_trials}" if entry.until else f", of {n_trials}"
    if entry.until:
        words += f", ending at {entry.until}"
    if entry.cross:
        words += f", crossing {listed(entry.cross)}"
    return f"{words}, with {_settings(entry.set, as_shown)}" if entry.set else words


def _trials(task: str, cells: Sequence[Cell], sentences: Sequence[list[str]]) -> Iterator[str]:
    """Yield each sentence once. One that is not true of all the task's trials says of which it is."""
    true_of: dict[str, list[int]] = {}
    places: dict[str, int] = {}
    for index, of_the_cell in enumerate(sentences):
        for place, sentence in enumerate(of_the_cell):
            true_of.setdefault(sentence, []).append(index)
            places.setdefault(sentence, place)
    for sentence in sorted(true_of, key=places.__getitem__):
        own = true_of[sentence]
        conditions = {getattr(cells[index].settings.of(task), "condition", None) for index in own}
        names_its_condition = len(conditions) == 1 and f"condition {conditions.pop()}," in sentence
        if len(own) == len(cells) or names_its_condition:
            yield sentence
        else:
            yield f"{_which(cells, own)}, {sentence[0].lower()}{sentence[1:]}"


def _which(cells: Sequence[Cell], own: list[int]) -> str:
    """Return the shortest way to name some of the cells."""
    for factor in cells[own[0]].levels:
        levels = list(dict.fromkeys(cells[index].levels.get(factor) for index in own))
        if None not in levels and own == [
            n for n, cell in enumerate(cells) if cell.levels.get(factor) in levels
        ]:
            return f"With {factor} = {listed(levels, 'or')}"
    sources = sorted({cells[index].source for index in own})
    if own == [index for index, cell in enumerate(cells) if cell.source in sources]:
        noun = "parts" if len(sources) > 1 else "part"
        return f"In {noun} {listed(source + 1 for source in sources)}"
    each = (
        f"part {cells[index].source + 1} ({described(cells[index].levels)})".removesuffix(" ()")
        for index in own
    )
    return f"In {listed(each)}"
