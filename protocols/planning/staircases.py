"""The value that a staircase gives a trial. It follows from the steps so far, which the journal holds.

A step is a value as it was shown, with its answer. A display shows whole frames, and some settings take only
whole numbers, so each value is put on that `Scale` before it is shown.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from statistics import fmean
from typing import NamedTuple

from gazeforage.protocols.planning.columns import Row
from gazeforage.protocols.planning.design import (
    Cell,
    Laid,
    Layer,
    distinct_blocks,
    factors_that_vary,
    keys_set_by,
    keys_set_by_table,
    shared_key,
    with_layer,
)
from gazeforage.protocols.planning.prose import listed
from gazeforage.protocols.planning.quest_plus import QuestPlusTrack
from gazeforage.protocols.planning.study_factors import crossed_columns
from gazeforage.protocols.planning.task import task_named
from gazeforage.protocols.play.outcomes import StaircaseStep, TrialStarted
from gazeforage.protocols.schema.overlays import leaves
from gazeforage.protocols.schema.paths import place_at
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.protocols.schema.sections import is_task
from gazeforage.protocols.schema.settings import Place, SettingError, pixel_key
from gazeforage.protocols.schema.staircases import Scale, Staircase
from gazeforage.stimuli.errors import closest

REVERSALS_AVERAGED = 6


class Standing(NamedTuple):
    """Where a staircase is after some steps."""

    next_value: float
    estimate: float


def up_down(staircase: Staircase, steps: Sequence[StaircaseStep]) -> Standing:
    """The transformed up-down rule of Levitt (1971). A reversal is the value at which it turned round."""
    assert staircase.start is not None
    scale = Scale(staircase)
    towards_harder = -1 if staircase.harder == "lower" else 1
    reversals: list[float] = []
    heading = turn = in_a_row = 0
    was_right = None
    for step in steps:
        in_a_row = in_a_row + 1 if step.was_right == was_right else 1
        was_right = step.was_right
        turn = 0
        if in_a_row >= (staircase.down if was_right else staircase.up):
            turn = towards_harder if was_right else -towards_harder
            if turn == -heading:
                reversals.append(step.value)
            heading = turn
            in_a_row = 0
    last = steps[-1].value if steps else staircase.start
    size = staircase.step[min(len(reversals), len(staircase.step) - 1)]
    next_value = scale.moved(last, turn * size) if turn else scale.nearest(last)
    return Standing(next_value, scale.nearest(fmean(reversals[-REVERSALS_AVERAGED:] or [last])))


def value_after(staircase: Staircase, steps: Sequence[StaircaseStep], *, is_held: bool) -> float:
    """Return the next value of one track, or its estimate, as it can be shown."""
    if staircase.method == "up-down":
        standing = up_down(staircase, steps)
        return standing.estimate if is_held else standing.next_value
    scale = Scale(staircase)
    track = QuestPlusTrack(
        staircase, tuple(sorted({scale.nearest(value) for value in staircase.values})), steps
    )
    return scale.nearest(track.estimate()) if is_held else track.next_value()


def _track_of(name: str, staircase: Staircase, levels: Mapping[str, str]) -> str:
    return "|".join([name, *(levels.get(factor, "") for factor in staircase.for_each)])


def at_value(protocol: Protocol, cell: Cell, name: str, value: float, laid: Laid | None = None) -> Cell:
    """Return a cell with a staircase's setting at a value."""
    overlay = Scale(protocol.staircases[name]).overlay(value)
    return with_layer(protocol, cell, Layer(("staircases", name), overlay), laid=laid)


def at_the_ends(protocol: Protocol, cell: Cell) -> Iterator[Cell]:
    """Yield a cell with each of its block's staircases at its least, and at its greatest."""
    entry = protocol.blocks[cell.source]
    for name in entry.staircases:
        staircase = protocol.staircases[name]
        for end in staircase.span:
            yield at_value(protocol, cell, name, Scale(staircase).nearest(end))


def at_the_corners(protocol: Protocol, cell: Cell) -> Iterator[Cell]:
    """Yield a cell with any two of its block's staircases at their ends. Each alone may do no harm there."""
    for one, other in combinations(at_the_ends(protocol, cell), 2):
        if one.layers[-1].place != other.layers[-1].place:
            yield with_layer(protocol, one, other.layers[-1])


def on_rig(protocol: Protocol, distance_px: float, refresh_hz: float) -> Protocol:
    """Return the protocol with its staircases knowing what they need of the rig, so that a journal has it."""
    for name, staircase in protocol.staircases.items():
        if any(pixel_key(step) != step for step in staircase.sets.split(".")):
            protocol = _told(protocol, name, distance_px=distance_px)
    blocks = distinct_blocks(protocol) if protocol.staircases else ()
    for block in blocks:
        for name in protocol.staircases.keys() & block.entry.staircases:
            highest = at_value(protocol, block.cells[0], name, protocol.staircases[name].span[1])
            durations = task_named(block.entry.task).durations(highest.settings)
            if any(duration.place == place_at(protocol.staircases[name].sets) for duration in durations):
                protocol = _told(protocol, name, refresh_hz=refresh_hz)
    return protocol


def _told(protocol: Protocol, name: str, **facts: float) -> Protocol:
    staircases = protocol.staircases | {name: protocol.staircases[name].model_copy(update=facts)}
    return protocol.model_copy(update={"staircases": staircases})


def with_staircases(
    protocol: Protocol, cell: Cell, steps: Sequence[StaircaseStep], laid: Laid
) -> tuple[Cell, dict[str, float]]:
    """Return a trial's cell as its block's staircases set it, and their values."""
    entry = protocol.blocks[cell.source]
    values = {}
    for name in entry.staircases:
        staircase = protocol.staircases[name]
        track = _track_of(name, staircase, cell.levels)
        own = [step for step in steps if step.track == track]
        values[name] = value_after(staircase, own, is_held=name in entry.hold)
        cell = at_value(protocol, cell, name, values[name], laid)
    return cell, values


def steps_made(
    protocol: Protocol, adapted: Sequence[str], started: TrialStarted, row: Row
) -> tuple[StaircaseStep, ...]:
    """Return what a complete trial, with this row of `trials`, adds to the `adapted` staircases."""
    steps = []
    for name in adapted:
        staircase = protocol.staircases[name]
        if row.get(staircase.by) is not None:
            track = _track_of(name, staircase, started.levels)
            steps.append(StaircaseStep(track, started.staircases[name], bool(row[staircase.by])))
    return tuple(steps)


def staircase_faults(protocol: Protocol) -> Iterator[SettingError]:
    """Yield what would keep a staircase from moving, or its value from being shown."""
    for name, staircase in protocol.staircases.items():
        if not any(name in entry.staircases for entry in protocol.blocks):
            message = f"no block uses this staircase. Add `adapt: {name}` to a block."
            yield SettingError(message, place=("staircases", name))
        elif not Scale(staircase).has_room:
            unit = (
                "frames"
                if staircase.refresh_hz
                else "numbers of pixels"
                if staircase.distance_px
                else "numbers"
            )
            message = f"its range does not hold two whole {unit}, so it could not move. Widen it."
            yield SettingError(message, place=("staircases", name))
    for index, entry in enumerate(protocol.blocks):
        for key in ("adapt", "hold"):
            for name in getattr(entry, key):
                if fault := _why_unusable(protocol, index, name):
                    yield SettingError(fault, place=("blocks", index, key))
        for name in protocol.staircases.keys() & entry.adapt:
            yield from _by_faults(name, protocol.staircases[name].by, entry.task)


def _why_unusable(protocol: Protocol, index: int, name: str) -> str | None:
    entry = protocol.blocks[index]
    if name not in protocol.staircases:
        return f"there is no staircase {name}.{closest(name, protocol.staircases) or ' Define it first.'}"
    staircase = protocol.staircases[name]
    place = place_at(staircase.sets)
    if entry.staircases.count(name) > 1:
        return f"{name} is named twice. A block either adapts a staircase or holds it."
    if name in entry.hold and not any(name in before.adapt for before in protocol.blocks[:index]):
        return f"no block before this one adapts {name}, so it would have no estimate to hold."
    if is_task(place[0]) and place[0] != entry.task:
        return f"{name} sets {staircase.sets}, which would have no effect in a block of {entry.task}."
    if is_dealt(entry.task, place):
        return f"{staircase.sets} is settled when the trials are dealt, so no staircase can move it."
    between = factors_that_vary(protocol, "participants")
    crossed = [
        each for each in entry.cross if each in protocol.factors and not protocol.factors[each].repeats
    ]
    has_levels = [*between, *crossed, *(crossed_columns(protocol).get(entry.task, ()) if entry.rows else ())]
    for factor in staircase.for_each:
        if factor not in has_levels:
            return f"{name} is for each level of {factor}, which this block does not cross."
    others = {f"the factor {each}": keys_set_by(protocol, each) for each in (*between, *crossed)}
    others["the block's table"] = keys_set_by_table(entry)
    others["the block's `set`"] = {leaf for leaf, _ in leaves(entry.set)}
    for each in protocol.staircases.keys() & set(entry.staircases) - {name}:
        others[f"the staircase {each}"] = {place_at(protocol.staircases[each].sets)}
    for other, places in others.items():
        # The block's own `set` may give the list or distribution of which the staircase sets a part.
        own = places & {place} if other.endswith("`set`") else places
        if shared_key({place}, own):
            return f"{other} sets {staircase.sets} too. Keep one."
    return None


def is_dealt(task: str, place: Place) -> bool:
    """Return whether a setting has been used up by the time that a trial is drawn."""
    return any(
        place[: 1 + len(own)] == (task, *own) for own in map(place_at, task_named(task).dealt_settings)
    )


def _by_faults(name: str, column: str, task: str) -> Iterator[SettingError]:
    known = [each.name for each in task_named(task).tables.get("trials", ()) if each.kind == "boolean"]
    if column not in known:
        those = f"It has {listed(known)}." if known else "It has none."
        message = f"{column} is no true-or-false column of {task}. {those}"
        yield SettingError(message, place=("staircases", name, "by"))
