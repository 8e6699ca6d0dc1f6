"""A block's `table`, with a trial in each row; and the columns of any table that set something."""

import difflib
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from types import NoneType
from typing import Any, get_origin

from ruamel.yaml.error import YAMLError

from gazeforage.protocols.schema.explaining import explain
from gazeforage.protocols.schema.factors import is_number
from gazeforage.protocols.schema.overlays import Overlay, OverlayReader, merged
from gazeforage.protocols.schema.paths import path_to, place_at, spelt_right, types_at
from gazeforage.protocols.schema.protocol import Block, Protocol, TableRow
from gazeforage.protocols.schema.sections import section_named, task_names
from gazeforage.protocols.schema.settings import path_named
from gazeforage.protocols.schema.trial_settings import TrialSettings
from gazeforage.protocols.schema.typed import load_as_typed, with_colours_kept
from gazeforage.protocols.schema.unused_columns import setting_like
from gazeforage.stimuli.errors import Faults, GazeforageError
from gazeforage.stimuli.files.numerals import in_ascii
from gazeforage.stimuli.files.sheets import Row, read_any_sheet

logger = logging.getLogger(__name__)

MAX_SETTINGS = 5000
"""Rows of one table that differ in what they set."""
_LONGEST_VALUE = 1000
_TRUTHS = {True: ("verdadero", "wahr", "vrai", "vero", "verdadeiro"), False: ("falso", "falsch", "faux")}
"""As spreadsheets write them in other languages."""


def with_tables(folder: Path, protocol: Protocol, distance_px: float) -> Protocol:
    """Return the protocol with the `rows` of each block that has a table."""
    if not any(entry.table for entry in protocol.blocks):
        return protocol
    blocks = list(protocol.blocks)
    faults = Faults()
    for index, entry in enumerate(blocks):
        if entry.table is not None:
            path = path_named(folder, entry.table, "blocks", index, "table")
            with faults.collect():
                rows = _read_rows(path, SettingColumns(protocol, distance_px, [index]), entry)
                blocks[index] = entry.model_copy(update={"rows": rows})
    faults.raise_any()
    return protocol.model_copy(update={"blocks": tuple(blocks)})


def _read_rows(path: Path, columns: "SettingColumns", entry: Block) -> tuple[TableRow, ...]:
    rows = read_any_sheet(path, names_a_setting=columns.begins_like_a_path)
    headings = rows[0].headings
    paths = columns.paths_among(path, headings, entry.task)
    _refuse_idle_columns(rows, paths, columns, entry)
    if len({tuple(row.cells.get(name) for name in paths) for row in rows}) > MAX_SETTINGS:
        raise GazeforageError(
            f"{path}: at most {MAX_SETTINGS:,} rows may differ in what they set. Round the numbers, or draw "
            "them with `any_of` or `normal`."
        )
    for name in headings.keys() - paths.keys():
        _spell_alike(rows, name)
    faults = Faults()
    read = []
    for row in rows:
        with faults.collect():
            cells = {paths.get(name, name): row.text(name) for name in row.cells}
            read.append(TableRow(line=row.line, cells=cells, set=columns.overlay_of(row, paths)))
        if len(faults.messages) > Faults.SHOWN:
            break
    faults.raise_any()
    return tuple(read)


def _spell_alike(rows: Sequence[Row], name: str) -> None:
    """In a column of numbers, 2.0 is the level 2. Words that differ only in capitals get a warning."""
    filled = [row for row in rows if name in row.cells]
    texts = [in_ascii(row.text(name)) for row in filled]
    if all(map(is_number, texts)):
        for row, text in zip(filled, texts, strict=True):
            row.cells[name] = re.sub(r"\.0+$", "", text)
    spellings: dict[str, str] = {}
    for row, text in zip(filled, texts, strict=True):
        usual = spellings.setdefault(text.casefold(), text)
        if usual != text and len(text) > 1:
            logger.warning(
                "%s: %s and %s are two levels. If they are one, spell them alike.",
                row.where(name),
                text,
                usual,
            )
            return


def _refuse_idle_columns(
    rows: Sequence[Row], paths: Mapping[str, str], columns: "SettingColumns", entry: Block
) -> None:
    """A column that is named like a setting, and holds values for it, would be exported as if it had run."""
    faults = Faults()
    settings = section_named(entry.task).Settings
    places = [place_at(path) for path in paths.values()]
    for name, heading in rows[0].headings.items():
        setting = None if name in paths else setting_like(name, entry.task, settings)
        filled = [row for row in rows if name in row.cells]
        if setting is None or not filled:
            continue
        path = f"{entry.task}.{setting.replace('_px', '_deg') if '_deg' in name else setting}"
        if setting == "condition":
            known = getattr(columns.protocol.of(entry.task), "conditions", ())
            names = {row.name(name) for row in filled}
            is_meant = names <= set(known) and names != {entry.condition}
        else:  # one word alone, such as `cue` or `order`, may mean many things
            is_meant = "_" in name
        if is_meant and place_at(path) not in places:
            faults.add(
                f'{rows[0].path}: the column "{heading}" would have no effect. To set it in each trial, call '
                f'it "{path}". If it is only a note for the export, call it "note_{name}".'
            )
    faults.raise_any()


class SettingColumns:
    """Reads the columns that are named by a setting's path, for the trials of some entries of `blocks`."""

    def __init__(self, protocol: Protocol, distance_px: float, entries: Sequence[int]) -> None:
        self.protocol = protocol
        given = protocol.model_dump(exclude={"blocks": {"__all__": {"rows"}}})
        self._reader = OverlayReader(given, Protocol.model_fields.keys(), {"distance_px": distance_px})
        self._beside = [self._reader.beside(given["blocks"][index]) for index in entries]
        self._tasks = task_names()
        self._first_steps = [*TrialSettings.model_fields, *self._tasks]
        self._read: dict[tuple[tuple[str, Any], ...], Overlay] = {}

    def begins_like_a_path(self, heading: str) -> bool:
        first, dot, _ = heading.replace(" ", "").lower().partition(".")
        is_one_cell = not re.search(r"[,;\t]", heading)
        return is_one_cell and first in self._first_steps and (bool(dot) or first == "dead_time_s")

    def paths_among(self, table: Path, headings: Mapping[str, str], task: str) -> dict[str, str]:
        """Return the path of each column that has one, given the headings as typed."""
        faults = Faults()
        paths = {}
        for name, heading in headings.items():
            with faults.collect(f'{table}, column "{heading}"'):
                if path := self._path_in(heading, task):
                    paths[name] = path
        places = [place_at(path) for path in paths.values()]
        for path, place in zip(paths.values(), places, strict=True):
            if sum(other[: len(place)] == place for other in places) > 1:
                faults.add(f'{table}: another column sets what "{path}" does, or a part of it. Keep one.')
        faults.raise_any()
        return paths

    def _path_in(self, heading: str, task: str) -> str | None:
        typed = re.sub(r"\s*\.\s*", ".", heading)
        if not self.begins_like_a_path(typed):
            _refuse_if_meant_as_a_path(typed, task, self._first_steps)
            return None
        path = spelt_right(typed)
        first = path.partition(".")[0]
        if first != task and first in self._tasks:
            raise GazeforageError(f"the block is one of {task}, so this would have no effect.")
        try:
            types_at(path)
        except ValueError as error:
            raise GazeforageError(f"{error}.") from None
        for fault in self._reader.unchangeable(self._reader.overlay_for(path, None)):
            raise GazeforageError(
                f"{path_to(fault['loc'])} is the same for the whole study. Set it in the protocol, and "
                "delete the column."
            )
        return path

    def overlay_of(self, row: Row, paths: Mapping[str, str]) -> Overlay:
        """Return what a row lays over the protocol. An empty cell leaves its setting as it is."""
        filled = {name: path for name, path in paths.items() if name in row.cells}
        key = tuple((name, row.cells[name]) for name in filled)
        if key not in self._read:
            overlay: Overlay = {}
            for name, path in filled.items():
                overlay = merged(overlay, self._reader.overlay_for(path, _value_in(row, name, path)))
            self._read[key], faults = self._reader.checked(overlay, self._beside)
            if faults:
                del self._read[key]
                raise GazeforageError(*_explained(row, filled, faults))
        return self._read[key]


def _refuse_if_meant_as_a_path(heading: str, task: str, first_steps: Sequence[str]) -> None:
    """`stim.type`, as R names a column, is carried. `serach.cue_s` and `array.size` are slips."""
    first, dot, rest = heading.lower().partition(".")
    alike = difflib.get_close_matches(first, first_steps, n=1, cutoff=0.75)
    guesses = [f"{task}.{heading}", *(f"{each}.{rest}" for each in alike)] if dot else []
    guesses += [re.sub(r"[/:]", ".", heading)] if re.search(r"[/:]", heading) else []
    for path in guesses:
        try:
            types_at(path)
        except ValueError:
            continue
        raise GazeforageError(f'is it meant to be "{path}"? Correct it, or name it less alike.')


def _value_in(row: Row, name: str, path: str) -> Any:
    """Return a cell as the YAML of a protocol would give it."""
    types = types_at(path)
    text = row.words(name)
    is_list = any(get_origin(each) in (tuple, list) for each in types)
    is_text = set(types) <= {str, Any, NoneType} or (str in types and not is_list)
    means_none = text.lower() == "null" or (text.lower() == "none" and not is_text and "none" not in types)
    if means_none and NoneType in types:
        return None
    if is_text and not re.match(r"\{\w+:", text):
        return row.text(name) if isinstance(row.cells[name], float) else text
    if text[0] in "[{" or (text[0] == "(" and is_list):
        return _as_yaml(row, name, re.sub(r"^\((.*)\)$", r"[\1]", text))
    if is_list and "," in text and "(" not in text and not (float in types and row.decimal_commas):
        return _as_yaml(row, name, f"[{text}]")
    if bool in types:
        return next((truth for truth, words in _TRUTHS.items() if text.lower() in words), row.text(name))
    if (int in types or float in types) and str not in types and re.search(r"\d", text):
        number = row.number(name)
        return int(number) if number.is_integer() else number
    takes_only_lists = all(get_origin(each) in (tuple, list) or each is NoneType for each in types)
    return [text] if takes_only_lists and re.fullmatch(r"\d+", text) else text


def _as_yaml(row: Row, name: str, text: str) -> Any:
    if (
        len(text) <= _LONGEST_VALUE
        and not re.search(r"[&*]\w", text)
        and len(re.findall(r"[\[{]", text)) < 50
    ):
        try:
            return load_as_typed(with_colours_kept(text))[1]
        except (YAMLError, ValueError, TypeError):
            pass
    raise GazeforageError(
        f"{row.where(name)}: {text[:60]} cannot be read. Write a list as [1, 2], and a distribution as "
        f"{{any_of: [1, 2]}}, in at most {_LONGEST_VALUE:,} characters."
    )


def _explained(row: Row, paths: Mapping[str, str], faults: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    for fault in faults:
        at = tuple(fault["loc"])
        alike = [
            name for name, path in paths.items() if place_at(path)[: len(at)] == at[: len(place_at(path))]
        ]
        if len(alike) == 1 and len(at) >= len(place_at(paths[alike[0]])):
            yield f"{row.where(alike[0])}: {explain(TrialSettings, fault)}"
        else:
            yield ": ".join(filter(None, [row.where(), path_to(at), explain(TrialSettings, fault)]))
