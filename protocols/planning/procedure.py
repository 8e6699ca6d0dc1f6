"""A design in the words of a paper's Methods: its factors, its blocks, and each kind of trial."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from gazeforage.protocols.planning.balance import cycle_length
from gazeforage.protocols.planning.design import (
    BlockDesign,
    Cell,
    blocks_of,
    cells_of_task,
    distinct_blocks,
    groups_of,
)
from gazeforage.protocols.planning.durations import Duration, in_frames, is_rounded, shown_s
from gazeforage.protocols.planning.prose import counted, in_ms, listed
from gazeforage.protocols.planning.staircases import REVERSALS_AVERAGED, at_the_ends
from gazeforage.protocols.planning.study_factors import is_a_path
from gazeforage.protocols.planning.task import task_named
from gazeforage.protocols.schema.factors import Factor
from gazeforage.protocols.schema.overlays import leaves
from gazeforage.protocols.schema.paths import path_to
from gazeforage.protocols.schema.protocol import Block, Protocol
from gazeforage.protocols.schema.settings import Place
from gazeforage.protocols.schema.sounds import Tone
from gazeforage.protocols.schema.staircases import Staircase
from gazeforage.protocols.schema.trial_settings import TrialSettings
from gazeforage.stimuli.catalogue import Catalogue

_VARIED = {"participants": "between participants", "blocks": "between blocks", "trials": "within blocks"}
_CELLS_DESCRIBED = 24
_BRIEF_S = 1.0
"""A shorter duration is given in frames, even if the display does not change it."""
_OCCASIONS = {
    "right": "a right answer",
    "wrong": "a wrong answer",
    "target": "each target that was taken",
    "distractor": "each distractor that was taken",
}
_UNITS = {"s": "seconds", "px": "pixels", "deg": "degrees"}


def procedure_of(
    protocol: Protocol, catalogue: Catalogue, distance_px: float, refresh_hz: float
) -> Iterator[str]:
    """Durations are given as a display of that rate shows them."""
    yield from (_factor(name, factor) for name, factor in protocol.factors.items())
    yield from (
        staircase_in_words(name, each, _spoken(each.sets)) for name, each in protocol.staircases.items()
    )
    designs = blocks_of(protocol, groups_of(protocol)[0])
    yield from _blocks(protocol, designs)
    cycle = cycle_length(protocol, designs)
    if cycle > 1:
        yield f"The order of blocks followed a Williams design with {cycle} orders."
    if protocol.same_stimuli:
        yield "All participants had the same stimuli."
    for task in protocol.task_order:
        cells = cells_of_task(protocol, task)
        say = partial(_of_a_trial, task, catalogue=catalogue, distance_px=distance_px, refresh_hz=refresh_hz)
        if len(cells) > _CELLS_DESCRIBED:
            cells = [
                cell
                for source in dict.fromkeys(cell.source for cell in cells)
                for cell in _few(cells, source)
            ]
            if any(cell.row for cell in cells):
                yield f"Trials of {task} are described as the first row of each table set them."
        yield from _trials(task, cells, [_of_a_cell(protocol, cell, say) for cell in cells])


def _few(cells: Sequence[Cell], source: int) -> list[Cell]:
    """Return an entry's cells; of a table, only those of its first row."""
    own = [cell for cell in cells if cell.source == source]
    return [cell for cell in own if cell.row == own[0].row]


def _of_a_cell(protocol: Protocol, cell: Cell, say: Callable[[TrialSettings], list[str]]) -> list[str]:
    """A sentence that a staircase would change says that it is of the first value."""
    sentences = say(cell.settings)
    for other in at_the_ends(protocol, cell):
        still_true = say(other.settings)
        lead = f"With {other.layers[-1].place[1]} at its first value, "
        sentences = [
            each
            if each in still_true or " at its first value, " in each
            else lead + each[0].lower() + each[1:]
            for each in sentences
        ]
    return sentences


def durations_in(protocol: Protocol) -> list[Duration]:
    """Return those of every kind of trial, each once."""
    found = [
        duration
        for block in distinct_blocks(protocol)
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
    return [*task.methods(as_shown, catalogue, distance_px), *frame_counts, *_sounds(settings)]


def _sounds(settings: TrialSettings) -> Iterator[str]:
    for occasion, sound in settings.sounds.items():
        when = _OCCASIONS.get(occasion, f"the {occasion.replace('_', ' ')} screen")
        if isinstance(sound, Tone):
            yield f"A tone of {sound.pitch_hz:g} Hz and {in_ms(sound.duration_s)} came with {when}."
        elif sound:
            yield f"A recorded sound came with {when}."


def _with_value(settings: Any, place: Place, value: Any) -> Any:
    if not place:
        return value
    key, rest = place[0], place[1:]
    if isinstance(settings, tuple):
        return tuple(_with_value(each, rest, value) if n == key else each for n, each in enumerate(settings))
    if isinstance(settings, dict):
        return settings | {key: _with_value(settings[key], rest, value)}
    return settings.model_copy(update={key: _with_value(getattr(settings, str(key)), rest, value)})


def _spoken(path: str) -> str:
    """Return a setting's path in words.

    >>> _spoken("search.show_s"), _spoken("foraging.conditions.berries.targets.1.count")
    ('the search show time in seconds', 'the targets 1 count')
    """
    steps = path.split(".")
    steps = steps[-3:] if steps[-2:-1] and steps[-2].isdecimal() else steps[-2:]
    name, _, unit = " ".join(steps).rpartition("_")
    if unit in _UNITS:
        return f"the {name.replace('_', ' ')}{' time' if unit == 's' else ''} in {_UNITS[unit]}"
    return f"the {' '.join(steps).replace('_', ' ')}"


def _factor(name: str, factor: Factor) -> str:
    """What each level does is told with the trials."""
    name = name.replace("_", " ")
    if factor.repeats:
        return (
            f"The factor {name} said whether a trial's {factor.repeats} was that of the one before "
            "(repeat) or not (switch); a block's first trial had neither."
        )
    levels = listed(factor.levels)
    given = ", as given by the experimenter" if factor.ask else ""
    sentences = [f"The factor {name} varied {_VARIED[factor.varies]}{given}, with the levels {levels}."]
    if factor.weights:
        ratio = " : ".join(f"{factor.weights[level]:g}" for level in factor.levels)
        sentences.append(f"They came in the ratio {ratio}.")
    if factor.repeat_share is not None:
        share = f"{100 * factor.repeat_share:g} %"
        sentences.append(f"The level repeated in {share} of a block's later trials, to the nearest trial.")
    if factor.max_run is not None:
        sentences.append(f"No level came in more than {counted(factor.max_run, 'trial')} in a row.")
    return " ".join(sentences)


def staircase_in_words(name: str, staircase: Staircase, setting: str = "") -> str:
    """`setting` is what to call the one that it sets, if not by its path."""
    low, high = staircase.span
    what = (
        f"set {setting or staircase.sets} from {low:g} to {high:g}, by whether each trial was {staircase.by}"
    )
    if staircase.for_each:
        what += f", separately for each level of {listed(staircase.for_each)}"
    frames = f" Values were rounded to frames at {staircase.refresh_hz:g} Hz." if staircase.refresh_hz else ""
    if staircase.method == "quest-plus":
        return (
            f"A QUEST+ staircase (Watson, 2017), {name}, {what}. "
            f"It chose among {len(set(staircase.values))} values, "
            f"for a Weibull function with a guess rate of {staircase.chance:g} and a lapse rate of "
            f"{staircase.lapse:g}. Its estimate was the value for {100 * staircase.aim:g} % right.{frames}"
        )
    sizes = listed((f"{size:g}" for size in staircase.step), "and then")
    steps = (
        f"steps of {sizes}, one size for each reversal" if len(staircase.step) > 1 else f"steps of {sizes}"
    )
    return (
        f"A {staircase.down}-down, {staircase.up}-up staircase, {name}, {what}. "
        f"It began at {staircase.start:g}, and "
        f"right answers made it {staircase.harder}, in {steps}. Its estimate was the mean of its last "
        f"{REVERSALS_AVERAGED} reversals.{frames}"
    )


def _table(entry: Block) -> str:
    paths = dict.fromkeys(name for row in entry.rows for name in row["cells"] if is_a_path(name))
    order = "in order" if entry.order == "table" else "shuffled"
    setting = f" that set {listed(map(_spoken, paths))}" if paths else ""
    return f"from a table of {counted(len(entry.rows), 'row')}{setting}, {order}"


def _blocks(protocol: Protocol, designs: Sequence[BlockDesign]) -> Iterator[str]:
    n_visits = protocol.blocks[-1].visit
    for visit in range(1, n_visits + 1):
        sources = dict.fromkeys(design.source for design in designs if design.entry.visit == visit)
        parts = [_part([design for design in designs if design.source == source]) for source in sources]
        yield f"{f'Visit {visit}' if n_visits > 1 else 'A session'} had these parts: {'; '.join(parts)}."


def _part(designs: Sequence[BlockDesign]) -> str:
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
    if entry.rows:
        words += f", {_table(entry)}"
    if entry.times > 1 and len(designs) > entry.times:
        words += f", in {entry.times} rounds"
    if entry.adapt:
        words += f", adapting {listed(entry.adapt)}"
    if entry.hold:
        words += f", holding {listed(entry.hold)} at its estimate"
    if entry.until:
        words += f", ending at {entry.until}"
    if entry.cross:
        words += f", crossing {listed(entry.cross).replace('_', ' ')}"
    return words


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


def _in_brief(cell: Cell) -> str:
    """A table's cell goes by what its rows set."""
    own = leaves(cell.layers[-1].overlay) if cell.row else ()
    return ", ".join(
        [*cell.levels.values(), *(f"{_spoken(path_to(place))} at {value}" for place, value in own)]
    )


def _which(cells: Sequence[Cell], own: list[int]) -> str:
    """Return the shortest way to name some of the cells."""
    for factor in cells[own[0]].levels:
        levels = list(dict.fromkeys(cells[index].levels.get(factor) for index in own))
        if None not in levels and own == [
            n for n, cell in enumerate(cells) if cell.levels.get(factor) in levels
        ]:
            return f"Where {factor.replace('_', ' ')} was {listed(levels, 'or')}"
    sources = sorted({cells[index].source for index in own})
    if own == [index for index, cell in enumerate(cells) if cell.source in sources]:
        noun = "parts" if len(sources) > 1 else "part"
        return f"In {noun} {listed(source + 1 for source in sources)}"
    each = (
        f"part {cells[index].source + 1} ({_in_brief(cells[index])})".removesuffix(" ()") for index in own
    )
    return f"In {listed(each)}"
