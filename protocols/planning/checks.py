"""Faults of a design that show only once its factors, blocks and settings are put together."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import combinations, pairwise

from gazeforage.protocols.planning.design import (
    BlockDesign,
    Cell,
    distinct_blocks,
    every_block,
    factors_that_vary,
    keys_set_by,
    keys_set_by_table,
    shared_key,
    written_in_block,
)
from gazeforage.protocols.planning.durations import is_under_a_frame
from gazeforage.protocols.planning.orders import (
    cells_in_turn,
    is_weighted,
    refuse_impossible_runs,
    rotation_of,
    usual_count,
)
from gazeforage.protocols.planning.staircases import at_the_corners, at_the_ends, staircase_faults
from gazeforage.protocols.planning.study_factors import table_columns
from gazeforage.protocols.planning.task import Task, task_named
from gazeforage.protocols.schema.overlays import Overlay, leaves
from gazeforage.protocols.schema.paths import path_to
from gazeforage.protocols.schema.protocol import Block, Protocol
from gazeforage.protocols.schema.sections import is_task
from gazeforage.protocols.schema.settings import Place, SettingError
from gazeforage.stimuli.catalogue import Catalogue
from gazeforage.stimuli.errors import Faults, closest

_ALWAYS_MEASURED = ("duration_s", "n_fixations")
_TRIALS_TRIED = 100_000


def design_faults(protocol: Protocol, catalogue: Catalogue, refresh_hz: float) -> Iterator[SettingError]:
    """Yield all that is wrong with a protocol, for its stimuli and its display. No journal is held to it."""
    yield from _factor_faults(protocol)
    for index, entry in enumerate(protocol.blocks):
        yield from _entry_faults(protocol, index, entry)
    yield from _visit_faults(protocol)
    misfits = list(staircase_faults(protocol))
    yield from misfits
    try:
        blocks = every_block(protocol)
    except SettingError as error:
        yield error
        return
    for block in distinct_blocks(protocol):
        task = task_named(block.entry.task)
        yield from _uneven_cells(block)
        yield from _impossible_runs(block)
        if block.entry.until is not None and task.has_trials:
            yield from _until_faults(block, ("blocks", block.source, "until"))
        yield from () if misfits else _idle_staircases(protocol, block)
        yield from task.check_with_stimuli(block, catalogue)
        try:
            cells = block.cells if misfits else cells_as_played(protocol, block, catalogue)
            yield from _cell_faults(task, cells, refresh_hz)
        except SettingError as error:
            yield error
    n_blocks = blocks[-1].index + 1
    if max(protocol.breaks.after_blocks, default=0) > n_blocks:
        yield SettingError(f"there are only {n_blocks} blocks.", place=("breaks", "after_blocks"))


def cells_as_played(protocol: Protocol, block: BlockDesign, catalogue: Catalogue) -> Iterator[Cell]:
    """Yield a block's cells; then each with its staircases at their ends, and with its stimuli's settings."""
    yield from block.cells
    for cell in block.cells:
        yield from at_the_ends(protocol, cell)
        yield from at_the_corners(protocol, cell)
        yield from task_named(block.entry.task).cells_with_stimuli(protocol, cell, catalogue)


def _cell_faults(task: Task, cells: Iterable[Cell], refresh_hz: float) -> Iterator[SettingError]:
    """Yield each fault once. One that a table's row brings says which."""
    cells = list(cells)
    first_with: dict[tuple[object, ...], tuple[SettingError, Cell]] = {}
    counts: Counter[tuple[object, ...]] = Counter()
    for cell in cells:
        for fault in (*task.check(cell), *_too_brief(task.name, cell, refresh_hz)):
            first_with.setdefault((fault.place, fault.args), (fault, cell))
            counts[fault.place, fault.args] += 1
        if len(first_with) > Faults.SHOWN:
            break
    for key, (fault, cell) in first_with.items():
        last = cell.layers[-1]
        is_everywhere = counts[key] == len(cells) > 1
        if is_everywhere or not (cell.row or last.place[0] == "staircases"):
            yield fault
        else:
            values = ", ".join(f"{path_to(place)} = {value}" for place, value in leaves(last.overlay))
            where = cell.row or f"where {last.place[1]} reaches {values}"
            yield SettingError(*(f"{where}: {text}" for text in fault.args), place=fault.place)


def design_warnings(protocol: Protocol) -> Iterator[str]:
    """Yield a sentence for each column that seems to set something, and each level that a block overrules."""
    for entry in protocol.blocks:
        ours = {column.name for column in task_named(entry.task).tables.get("trials", ())}
        for name in sorted(ours & {name for row in entry.rows for name in row["cells"]}):
            yield (
                f'{entry.table}: the column "{name}" is only carried, and need not agree with what a trial '
                "shows. Only a column that is named by a setting's path sets anything."
            )
    for between in factors_that_vary(protocol, "participants"):
        own = keys_set_by(protocol, between)
        for index, entry in enumerate(protocol.blocks, start=1):
            later = {
                place
                for own_settings in (entry.set, written_in_block(entry))
                for place, _ in leaves(own_settings)
            }
            later |= keys_set_by_table(entry)
            for name in set(entry.cross) - set(factors_that_vary(protocol, "participants")):
                later |= keys_set_by(protocol, name)
            if shared := shared_key(own, later):
                yield f"Block {index} sets {shared}, and so overrules what the factor {between} says of it."


def _factor_faults(protocol: Protocol) -> Iterator[SettingError]:
    crossed = {name for entry in protocol.blocks for name in entry.cross}
    for name, factor in protocol.factors.items():
        place = ("factors", name)
        if name in protocol.participant_fields:
            yield SettingError("a participant field has this name too. Rename one.", place=place)
        if factor.repeats is not None:
            yield from _derived_faults(protocol, name, factor.repeats)
        elif factor.varies != "participants" and name not in crossed:
            yield SettingError(
                f"no block crosses this factor, so it would never vary. Add `cross: [{name}]` to a block.",
                place=place,
            )
    between = factors_that_vary(protocol, "participants")
    yield from _clashes(protocol, between, ("factors",))
    for name in between:
        yield from _always_overruled(protocol, name)


def _derived_faults(protocol: Protocol, name: str, source: str) -> Iterator[SettingError]:
    by_trial = [*factors_that_vary(protocol, "trials"), *table_columns(protocol)]
    if source not in by_trial:
        yield SettingError(
            f"{source} is neither a factor by trial nor a table's column.{closest(source, by_trial)}",
            place=("factors", name, "repeats"),
        )


def _always_overruled(protocol: Protocol, factor: str) -> Iterator[SettingError]:
    """Groups would be named after a setting that none of them ever had."""
    for key in sorted(keys_set_by(protocol, factor), key=str):
        entries = [entry for entry in protocol.blocks if entry.task == key[0] or not is_task(key[0])]
        if entries and all(_overrules(protocol, entry, key) for entry in entries):
            yield SettingError(
                f"every block sets {path_to(key)} for itself, so what this factor says of it "
                "never applies. Remove it from the blocks, or from the levels.",
                place=("factors", factor),
            )


def _overrules(protocol: Protocol, entry: Block, key: Place) -> bool:
    """Return whether a block gives a setting its own value, in all its trials."""

    def sets(overlay: Overlay) -> bool:
        return any(key[: len(place)] == place for place, _ in leaves(overlay))

    within = [
        *factors_that_vary(protocol, "blocks", entry.cross),
        *factors_that_vary(protocol, "trials", entry.cross),
    ]
    is_crossed = any(all(map(sets, protocol.factors[name].levels.values())) for name in within)
    return is_crossed or sets(written_in_block(entry)) or sets(entry.set)


def _entry_faults(protocol: Protocol, index: int, entry: Block) -> Iterator[SettingError]:
    place = ("blocks", index)
    task = task_named(entry.task)
    for name in dict.fromkeys(entry.cross):
        if name not in protocol.factors:
            hint = closest(name, protocol.factors) or " Define it under `factors`."
            yield SettingError(f"there is no factor {name}.{hint}", place=(*place, "cross"))
        elif protocol.factors[name].repeats:
            message = f"{name} follows from {protocol.factors[name].repeats}, and is not crossed. Remove it."
            yield SettingError(message, place=(*place, "cross"))
        elif entry.cross.count(name) > 1:
            yield SettingError(f"{name} is listed twice.", place=(*place, "cross"))
    within = [name for name in dict.fromkeys(entry.cross) if name in protocol.factors]
    within = [name for name in within if protocol.factors[name].varies != "participants"]
    yield from _clashes(protocol, within, (*place, "cross"))
    if entry.condition is not None and "condition" not in task.Settings.model_fields:
        yield SettingError(
            f"a block of {entry.task} has no condition. Remove it.", place=(*place, "condition")
        )
    if entry.table is not None:
        yield from _table_faults(protocol, entry, within, place)
    elif entry.order is not None and "order" not in task.Settings.BLOCK_KEYS:
        yield SettingError("this is the order of a `table`, and the block has none.", place=(*place, "order"))
    if not task.has_trials:
        for key in ("trials", "practice", "cross", "until", "table", "adapt", "hold"):
            if getattr(entry, key):
                yield SettingError(
                    f"a block of {entry.task} has no trials. Remove this.", place=(*place, key)
                )


def _table_faults(
    protocol: Protocol, entry: Block, crossed: list[str], place: Place
) -> Iterator[SettingError]:
    by_table = keys_set_by_table(entry)
    for name in crossed:
        factor = protocol.factors[name]
        if shared := shared_key(by_table, keys_set_by(protocol, name)):
            message = f"the table and the factor {name} both set {shared}. Keep one."
            yield SettingError(message, place=(*place, "table"))
        if entry.order == "table" and factor.varies == "trials" and not factor.repeats:
            yield SettingError(
                f"with `order: table`, the levels of {name} would only take turns. Give them a column in the "
                "table, or shuffle the rows.",
                place=(*place, "cross"),
            )


def _until_faults(block: BlockDesign, place: Place) -> Iterator[SettingError]:
    entry = block.entry
    task = task_named(entry.task)
    has_points = any(task.has_points(cell.settings) for cell in block.cells)
    most = entry.trials or len(block.rows)
    until = entry.until
    assert until is not None
    if not most:
        yield SettingError("give the block `trials` too: the most that it may take.", place=place)
    elif (until.of_last or 0) > most:
        yield SettingError(f"the block has only {most} trials.", place=(*place, "of_last"))
    if until.points is not None and not has_points:
        yield SettingError(f"{entry.task} gives no points. Use time_s or mean.", place=(*place, "points"))
    numbers = [column.name for column in task.tables.get("trials", ()) if column.kind != "text"]
    numbers += [*_ALWAYS_MEASURED, "score"] if has_points else _ALWAYS_MEASURED
    if until.mean is not None and until.mean not in numbers:
        hint = closest(until.mean, numbers) or f" Use one such as {numbers[0]}."
        yield SettingError(
            f"{entry.task} has no column of numbers {until.mean}.{hint}", place=(*place, "mean")
        )


def _idle_staircases(protocol: Protocol, block: BlockDesign) -> Iterator[SettingError]:
    task = task_named(block.entry.task)
    for name in block.entry.adapt:
        column = protocol.staircases[name].by
        if all(column in task.empty_columns(cell.settings) for cell in block.cells):
            yield SettingError(
                f"{column} is empty in every trial of block {block.source + 1}, so the staircase would never "
                "move. Ask for an answer there, or go by another column.",
                place=("staircases", name, "by"),
            )


def _visit_faults(protocol: Protocol) -> Iterator[SettingError]:
    visits = [0, *(entry.visit for entry in protocol.blocks)]
    for index, (before, visit) in enumerate(pairwise(visits)):
        place = ("blocks", index, "visit")
        if visit < before:
            message = f"this block is in visit {visit}, but follows one of visit {before}."
            yield SettingError(f"{message} Add `visit: {before}`, or move it up.", place=place)
        elif visit > max(visits[: index + 1]) + 1:
            yield SettingError(f"no block before this is in visit {visit - 1}. Count from 1.", place=place)


def _uneven_cells(block: BlockDesign) -> Iterator[SettingError]:
    entry = block.entry
    n_cells = len(block.rows or block.cells)
    may_be_uneven = entry.practice or entry.until or is_weighted(block)
    if entry.trials is not None and entry.trials % n_cells and not may_be_uneven:
        what = "rows" if block.rows else "kinds of trial"
        fewer = entry.trials // n_cells * n_cells
        options = f"{fewer} or {fewer + n_cells}" if fewer else str(n_cells)
        yield SettingError(
            f"{entry.trials} trials cannot hold the block's {n_cells} {what} equally often. Use {options}.",
            place=("blocks", block.source, "trials"),
        )


def _impossible_runs(block: BlockDesign) -> Iterator[SettingError]:
    """What is over after the weights turns with the slot, and may leave only some slots with no order."""
    if not any(factor.limits_runs for factor in block.by_trial.values()):
        return
    count = usual_count(block)
    n_turns = max(rotation_of(block, count), len(block.cells) if count % len(block.cells) else 1)
    try:
        for turn in range(min(n_turns, _TRIALS_TRIED // count)):
            refuse_impossible_runs(block, cells_in_turn(block, count, turn))
    except SettingError as error:
        yield error


def _too_brief(task: str, cell: Cell, refresh_hz: float) -> Iterator[SettingError]:
    for duration in task_named(task).durations(cell.settings):
        if is_under_a_frame(duration, refresh_hz):
            frame_s = math.ceil(10_000 / refresh_hz) / 10_000
            yield SettingError(
                f"{duration.asked_s:g} s is less than one frame of the rig's display, at {refresh_hz:g} Hz. "
                f"Give at least {frame_s:g}.",
                place=cell.place_of(*duration.place),
            )


def _clashes(protocol: Protocol, factors: list[str], place: Place) -> Iterator[SettingError]:
    for first, second in combinations(factors, 2):
        if shared := shared_key(keys_set_by(protocol, first), keys_set_by(protocol, second)):
            yield SettingError(
                f"the factors {first} and {second} both set {shared}. Make them one factor with a level for "
                "each combination.",
                place=place,
            )
