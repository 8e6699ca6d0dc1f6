"""From factors and blocks to cells: each kind of trial that a group meets, with its settings."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import NamedTuple

from pydantic import ValidationError

from gazeforage.protocols.planning.study_factors import crossed_columns
from gazeforage.protocols.schema.factors import Factor
from gazeforage.protocols.schema.overlays import Overlay, laid_over, leaves, merged
from gazeforage.protocols.schema.paths import NoSuchEntry, path_to
from gazeforage.protocols.schema.protocol import MAX_BLOCKS, Block, Protocol
from gazeforage.protocols.schema.sections import section_named
from gazeforage.protocols.schema.settings import MAX_TRIALS, Place, SettingError
from gazeforage.protocols.schema.staircases import Scale
from gazeforage.protocols.schema.trial_settings import TrialSettings

MAX_CELLS = 1000
MAX_CELLS_WITH_TABLES = 10_000
_GROUPS_REMEMBERED = 64
_CELLS_READ = 200
SCENE_TABLE = ("search", "scenes")
"""The place of the layer that a scene's row gives."""
Levels = dict[str, str]
"""A level for each of some factors."""

Laid = dict[str, TrialSettings]
"""The settings that each overlay met so far has made of one protocol. They are slow to make."""


class Layer(NamedTuple):
    """An overlay, and where it stands in the protocol."""

    place: Place
    overlay: Overlay


@dataclass(frozen=True)
class Cell:
    """One kind of trial. `overlay` is all in which its `settings` differ from the protocol's."""

    levels: Levels
    settings: TrialSettings
    overlay: Overlay
    layers: tuple[Layer, ...]
    source: int
    """Its entry's index in `protocol.blocks`."""
    row: str = ""
    """If it comes from a table, the first row that has it, such as `trials.csv, row 4`."""

    @property
    def in_words(self) -> str:
        """Such as `block 2 (memory = four)`, for a message."""
        return f"block {self.source + 1}" + (f" ({described(self.levels)})" if self.levels else "")

    def is_adapted(self, *key: str | int) -> bool:
        """Return whether a staircase sets a setting, so that its value here holds only at first."""
        overlays = (layer.overlay for layer in self.layers if layer.place[0] == "staircases")
        return any(leaf[: len(key)] == key for overlay in overlays for leaf, _ in leaves(overlay))

    def place_of(self, *key: str | int) -> Place:
        """Return where in the protocol this cell got a setting, such as `("foraging", "rows")`."""
        for place, overlay in reversed(self.layers):
            if any(leaf[: len(key)] == key[: len(leaf)] for leaf, _ in leaves(overlay)):
                if place[0] == "staircases" or place in (("blocks", self.source, "table"), SCENE_TABLE):
                    return place
                straight_in_block = place == ("blocks", self.source)
                return (*place, *key[1:]) if straight_in_block else (*place, *key)
        return key


@dataclass(frozen=True)
class BlockDesign:
    """One block of a session. An entry of `blocks` makes one for each combination of its block factors."""

    index: int
    """Its place among all of them before they are reordered, from 0."""
    source: int
    """Its entry's index in `protocol.blocks`."""
    entry: Block
    levels: Levels
    """Of the factors that vary by participant and by block."""
    settings: TrialSettings
    """Before the factors that vary by trial."""
    cells: tuple[Cell, ...]
    by_trial: Mapping[str, Factor] = field(default_factory=dict)
    """The factors that vary by trial in it."""
    rows: tuple[Cell, ...] = ()
    """With a table: the cell of each row in order, once for each combination of those factors. Rows that
    set the same, and agree in the columns that count as factors, have one cell."""
    repetition: int = 1
    """Which of its entry's `times` it is, from 1. All of them share their cells."""


def factors_that_vary(protocol: Protocol, varies: str, among: Sequence[str] | None = None) -> list[str]:
    names = protocol.factors if among is None else among
    factors = {name: protocol.factors[name] for name in names if name in protocol.factors}
    return [name for name, factor in factors.items() if factor.varies == varies and not factor.repeats]


def _combinations(protocol: Protocol, factors: Sequence[str]) -> Iterator[Levels]:
    for levels in product(*(protocol.factors[name].levels for name in factors)):
        yield dict(zip(factors, levels, strict=True))


def _count(protocol: Protocol, factors: Sequence[str]) -> int:
    return math.prod(len(protocol.factors[name].levels) for name in factors)


def refuse_if_too_large(protocol: Protocol) -> None:
    """Count the blocks and cells without making any."""
    n_blocks = n_cells = n_with_tables = 0
    of_tables = crossed_columns(protocol)
    for entry in protocol.blocks:
        by_block = _count(protocol, factors_that_vary(protocol, "blocks", entry.cross))
        n_blocks += by_block * entry.times
        n_crossed = by_block * _count(protocol, factors_that_vary(protocol, "trials", entry.cross))
        n_cells += n_crossed
        n_with_tables += n_crossed * (len(set(_kinds_of_row(entry, of_tables))) or 1)
    n_groups = _count(protocol, factors_that_vary(protocol, "participants"))
    for count, limit, what in (
        (n_blocks, MAX_BLOCKS, "blocks"),
        (n_groups * n_cells, MAX_CELLS, "cells in all its blocks"),
        (
            n_groups * n_with_tables,
            MAX_CELLS_WITH_TABLES,
            "cells in all its blocks, with those of its tables",
        ),
    ):
        if count > limit:
            raise SettingError(
                f"a design may have at most {limit:,} {what}; this one has {count:,}. "
                "Cross fewer factors, give them fewer levels, or lower `times`.",
                place=("blocks",),
            )


def _kinds_of_row(entry: Block, of_tables: Mapping[str, Sequence[str]]) -> list[str]:
    """Return for each row a key that is equal for the rows of one cell."""
    columns = of_tables.get(entry.task, ())
    return [repr((row["set"], [row["cells"].get(name) for name in columns])) for row in entry.rows]


def groups_of(protocol: Protocol) -> list[Levels]:
    """Return each combination of the factors that vary between participants; with none, one empty group."""
    between = factors_that_vary(protocol, "participants")
    if _count(protocol, between) > MAX_CELLS or not any(entry.rows for entry in protocol.blocks):
        refuse_if_too_large(protocol)  # with tables that takes longer, and waits for `blocks_of`
    return list(_combinations(protocol, between))


def group_and_slot(protocol: Protocol, number: int) -> tuple[Levels, int]:
    """Return where the participant with this number, from 1, falls when all groups are dealt in turn."""
    groups = groups_of(protocol)
    earlier_rounds, place = divmod(number - 1, len(groups))
    return groups[place], earlier_rounds + 1


def number_of(protocol: Protocol, group: Levels, slot: int) -> int:
    """The inverse of `group_and_slot`."""
    groups = groups_of(protocol)
    return (slot - 1) * len(groups) + groups.index(group) + 1


_WORKED_OUT: dict[tuple[int, tuple[tuple[str, str], ...]], tuple[Protocol, list[BlockDesign]]] = {}
"""By the protocol's identity, which holding it keeps unique, and the group."""


def blocks_of(protocol: Protocol, group: Mapping[str, str]) -> list[BlockDesign]:
    """Return a group's blocks, in the protocol's order. All its participants share them."""
    key = (id(protocol), tuple(group.items()))
    if key not in _WORKED_OUT:
        if len(_WORKED_OUT) >= _GROUPS_REMEMBERED:
            _WORKED_OUT.clear()
        _WORKED_OUT[key] = (protocol, _work_out_blocks(protocol, group))
    return list(_WORKED_OUT[key][1])


def _work_out_blocks(protocol: Protocol, group: Mapping[str, str]) -> list[BlockDesign]:
    refuse_if_too_large(protocol)
    blocks: list[BlockDesign] = []
    laid: Laid = {}
    of_tables = crossed_columns(protocol)
    for source, entry in enumerate(protocol.blocks):
        shared = [
            *_level_layers(protocol, group),
            Layer(("blocks", source), written_in_block(entry)),
            Layer(("blocks", source, "set"), entry.set),
            *_staircase_layers(protocol, entry),
        ]
        factors = {
            name: protocol.factors[name] for name in factors_that_vary(protocol, "trials", entry.cross)
        }
        first = len(blocks)
        for by_block in _combinations(protocol, factors_that_vary(protocol, "blocks", entry.cross)):
            levels = {**group, **by_block}
            layers = [*shared, *_level_layers(protocol, by_block)]
            crossed = [
                (levels | each, [*layers, *_level_layers(protocol, each)])
                for each in _combinations(protocol, list(factors))
            ]
            rows = _cells_of_rows(protocol, source, crossed, of_tables, laid)
            cells = list({id(cell): cell for cell in rows}.values())
            cells = cells or [_cell(protocol, source, *each, laid) for each in crossed]
            try:
                settings = _cell(protocol, source, levels, layers, laid).settings
            except SettingError:  # only its cells are complete
                settings = cells[0].settings
            blocks.append(
                BlockDesign(len(blocks), source, entry, levels, settings, tuple(cells), factors, rows)
            )
        first_round = blocks[first:]
        for repetition in range(2, entry.times + 1):
            for block in first_round:
                blocks.append(replace(block, index=len(blocks), repetition=repetition))
    return blocks


def _cells_of_rows(
    protocol: Protocol,
    source: int,
    crossed: Sequence[tuple[Levels, list[Layer]]],
    of_tables: Mapping[str, Sequence[str]],
    laid: Laid,
) -> tuple[Cell, ...]:
    entry = protocol.blocks[source]
    if len(entry.rows) * len(crossed) > MAX_TRIALS:
        raise SettingError(
            f"its {len(entry.rows):,} rows, crossed with its factors, make more than {MAX_TRIALS:,} trials.",
            place=("blocks", source, "table"),
        )
    kinds = _kinds_of_row(entry, of_tables)
    cells: dict[str, list[Cell]] = {}
    for kind, row in zip(kinds, entry.rows, strict=True):
        if kind not in cells:
            own = {name: row["cells"][name] for name in of_tables.get(entry.task, ()) if name in row["cells"]}
            layer = Layer(("blocks", source, "table"), row["set"])
            where = f"{entry.table}, row {row['line']}"
            cells[kind] = [
                _cell(protocol, source, levels | own, [*layers, layer], laid, where)
                for levels, layers in crossed
            ]
    return tuple(cell for kind in kinds for cell in cells[kind])


def with_layer(protocol: Protocol, cell: Cell, layer: Layer, row: str = "", laid: Laid | None = None) -> Cell:
    """Return a cell with one more overlay, which a scene's row or a staircase gives to one trial."""
    layers = [*cell.layers, layer]
    return _cell(protocol, cell.source, cell.levels, layers, {} if laid is None else laid, row or cell.row)


def written_in_block(entry: Block) -> Overlay:
    """Return the task's settings that stand straight in an entry of `blocks`."""
    own = dict(entry.model_extra or {})
    if entry.condition is not None and "condition" in section_named(entry.task).Settings.model_fields:
        own["condition"] = entry.condition
    if entry.order and not entry.table and "order" in section_named(entry.task).Settings.BLOCK_KEYS:
        own["order"] = entry.order
    return {entry.task: own} if own else {}


def every_block(protocol: Protocol) -> list[BlockDesign]:
    """Return the blocks of all groups."""
    return [block for group in groups_of(protocol) for block in blocks_of(protocol, group)]


def distinct_blocks(protocol: Protocol) -> list[BlockDesign]:
    """Return the blocks of all groups, without their repetitions."""
    return [block for block in every_block(protocol) if block.repetition == 1]


def cells_of_task(protocol: Protocol, task: str) -> list[Cell]:
    return [cell for block in distinct_blocks(protocol) if block.entry.task == task for cell in block.cells]


def _staircase_layers(protocol: Protocol, entry: Block) -> list[Layer]:
    """A cell has its staircases' first values. Each trial lays its own over those."""
    scales = {
        name: Scale(protocol.staircases[name]) for name in entry.staircases if name in protocol.staircases
    }
    return [Layer(("staircases", name), scale.overlay(scale.first)) for name, scale in scales.items()]


def telling_cells(block: BlockDesign) -> list[Cell]:
    """Return the cells whose screens are worth reading: all, unless a table makes hundreds.

    Then they are those with the least or the greatest of some number, or with any other value that is new.
    """
    if len(block.cells) <= _CELLS_READ or not block.rows:
        return list(block.cells)
    firsts: dict[tuple[Place, str], Cell] = {}
    numbers: dict[Place, dict[float, Cell]] = {}
    for cell in block.cells:
        for place, value in leaves(cell.overlay):
            if type(value) in (int, float):
                numbers.setdefault(place, {}).setdefault(value, cell)
            else:
                firsts.setdefault((place, repr(value)), cell)
    ends = [cells[end(cells)] for cells in numbers.values() for end in (min, max)]
    return list({id(cell): cell for cell in (block.cells[0], *firsts.values(), *ends)}.values())


def _level_layers(protocol: Protocol, levels: Mapping[str, str]) -> list[Layer]:
    return [
        Layer(("factors", name, "levels", level), protocol.factors[name].levels[level])
        for name, level in levels.items()
    ]


def _cell(
    protocol: Protocol,
    source: int,
    levels: Levels,
    layers: list[Layer],
    laid: Laid,
    row: str = "",
) -> Cell:
    overlay: Overlay = {}
    try:
        for layer in layers:
            overlay = merged(overlay, layer.overlay)
        key = repr(overlay)
        if key not in laid:
            laid[key] = laid_over(protocol, overlay)
    except (ValidationError, NoSuchEntry) as error:
        if layers[-1].place[0] == "staircases":
            values = ", ".join(f"{path_to(place)} = {value}" for place, value in leaves(layers[-1].overlay))
            raise SettingError(f"at {values}, {reason_for(error)}.", place=layers[-1].place) from None
        message = f"with {row or described(levels) or 'its set'}, {reason_for(error)}."
        raise SettingError(message, place=("blocks", source)) from None
    return Cell(levels, laid[key], overlay, tuple(layers), source, row)


def reason_for(error: ValueError) -> str:
    """Return why an overlay cannot be laid over some settings."""
    if not isinstance(error, ValidationError):
        return str(error)
    fault = error.errors()[0]
    reason = "this is missing" if fault["type"] == "missing" else fault["msg"].removeprefix("Value error, ")
    return f"{path_to(fault['loc'])}: {reason}"


def keys_set_by(protocol: Protocol, factor: str) -> set[Place]:
    return {place for overlay in protocol.factors[factor].levels.values() for place, _ in leaves(overlay)}


def shared_key(first: set[Place], second: set[Place]) -> str | None:
    """Return a setting that both set. One may set a whole group, such as by `null`, and the other a part."""
    shared = (a for a in first for b in second if a[: len(b)] == b[: len(a)])
    return min((path_to(place) for place in shared), default=None)


def keys_set_by_table(entry: Block) -> set[Place]:
    return {place for row in entry.rows for place, _ in leaves(row["set"])}


def described(levels: Mapping[str, str]) -> str:
    """Return `age = old, memory = two`."""
    return ", ".join(f"{factor} = {level}" for factor, level in levels.items())
