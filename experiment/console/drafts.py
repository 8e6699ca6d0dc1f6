"""What the editor says of text that is not saved yet: its faults, its settings' meanings, and its design."""

import json
import logging
import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from gazeforage.experiment.analysis.effects.offers import check_plan
from gazeforage.experiment.checking.check import design_sections
from gazeforage.experiment.console.study_files import EDITED, leads_outside, text_of
from gazeforage.experiment.study.analysis_plan import ANALYSIS_FILE, AnalysisPlan, plan_in
from gazeforage.experiment.study.documents import Document, Entry, drafting, located
from gazeforage.experiment.study.loading import PROTOCOL_FILE, Study, load_study
from gazeforage.experiment.study.schemas import Schema, json_schema, schemas_at
from gazeforage.stimuli.errors import Faults, GazeforageError

_schema_of = cache(json_schema)
_OF_WORDS = ("text", "labels", "choices")
"""These are shown and never opened, so a / is only a sign."""
_MOST_WARNINGS = 10
_SETTING = re.compile(r"\b[a-z_]+(?:\.\w+)+")


class Mark(NamedTuple):
    """A fault in the editor. With no `line`, it concerns the whole file."""

    file: str
    line: int | None
    setting: str
    text: str


class Meaning(NamedTuple):
    """What is said of the setting that begins at a line and column."""

    line: int
    column: int
    setting: str
    text: str
    default: str
    choices: list[str]
    keys: dict[str, str]
    """The settings that may stand under it or, if there are none, beside it; with what each means."""


class Draft:
    """A study with some of its files as they stand in the editor."""

    def __init__(self, folder: Path, texts: Mapping[str, str]) -> None:
        self.folder = folder
        self.texts = dict(texts)
        self._by_path = {folder / name: text for name, text in texts.items()}
        self.study: Study | None = None
        self.sections: dict[str, list[str]] = {}
        self.plan: AnalysisPlan | None = None
        self.strays = list(self._paths_outside())
        """It is neither read nor saved while it names a new place outside the study."""
        self.marks = self.strays or [self._mark(message) for message in self._load()]

    def _load(self) -> list[str]:
        faults, warnings, log = Faults(), _Warnings(), logging.getLogger("gazeforage")
        with drafting(self._by_path), ExitStack() as listening:
            log.addHandler(warnings)
            listening.callback(log.removeHandler, warnings)
            with faults.collect():
                study = load_study(self.folder)
                self.sections = design_sections(study)
                self.sections["Warnings"] += list(dict.fromkeys(warnings.messages))[:_MOST_WARNINGS]
                self.study = study
            with faults.collect():
                self.plan = self._read_plan()
        return list(dict.fromkeys(faults.messages))

    def _read_plan(self) -> AnalysisPlan:
        path = self.folder / ANALYSIS_FILE
        return plan_in(path) if ANALYSIS_FILE in self.texts or path.exists() else AnalysisPlan()

    @property
    def has_names_to_check(self) -> bool:
        return self.study is not None and self.plan not in (None, AnalysisPlan())

    def unknown_names(self) -> list[Mark]:
        """Return what the analysis plan names, and the design's trials would not have."""
        faults = Faults()
        if self.study is not None and self.has_names_to_check:
            with drafting(self._by_path), faults.collect():
                check_plan(self.study, self.folder / ANALYSIS_FILE)
        return list(map(self._mark, faults.messages))

    @cached_property
    def _entries(self) -> dict[str, list[Entry]]:
        """Of each file that is sound as YAML."""
        entries = {name: _entries_of(self.folder, name, self.texts.get(name)) for name in EDITED}
        return {name: found for name, found in entries.items() if found is not None}

    def _paths_outside(self) -> Iterator[Mark]:
        """Those that the saved protocol has were put there by someone who had the computer."""
        if PROTOCOL_FILE not in self.texts:
            return
        values = _possible_paths(self.texts[PROTOCOL_FILE], self._entries.get(PROTOCOL_FILE))
        outside = [each for each in values if each.text and leads_outside(self.folder, each.text)]
        saved: list[Entry] = []
        with suppress(GazeforageError):
            if outside:
                saved = _possible_paths(
                    text_of(self.folder, PROTOCOL_FILE), _entries_of(self.folder, PROTOCOL_FILE)
                )
        for entry in outside:
            if entry.text not in [each.text for each in saved]:
                text = f"{str(entry.text)[:80]} lies outside the study's folder. Add the files to the study."
                yield Mark(PROTOCOL_FILE, entry.line, _dotted(entry), text)

    def _mark(self, message: str) -> Mark:
        parts = ((name, located(message, self.folder / name)) for name in EDITED)
        mark = next(
            (Mark(name, *each) for name, each in parts if each), Mark(PROTOCOL_FILE, None, "", message)
        )
        if mark.line is not None:
            return mark
        for name in dict.fromkeys([mark.file, PROTOCOL_FILE]):  # its text may name the setting to change
            named = [mark.setting, *_SETTING.findall(mark.text), mark.text.partition(":")[0]]
            lines = {
                re.sub("_deg$", "_px", _dotted(each)): each.line for each in self._entries.get(name, [])[::-1]
            }
            for setting in filter(lines.__contains__, filter(None, named)):
                return mark._replace(file=name, line=lines[setting])
        return mark

    def meanings(self) -> dict[str, list[Meaning]]:
        return {
            name: [meaning for entry in entries if (meaning := _meaning_of(_schema_of(name), entry))]
            for name, entries in self._entries.items()
        }


def _entries_of(folder: Path, name: str, text: str | None = None) -> list[Entry] | None:
    """Return those of a text, or else of the saved file; or None if that is not sound as YAML."""
    try:
        with drafting({folder / name: text_of(folder, name) if text is None else text}):
            return list(Document(folder / name).entries())
    except GazeforageError:
        return None


def _possible_paths(yaml: str, entries: list[Entry] | None) -> list[Entry]:
    """Return the values that may name a file. In text that is not sound, they are found by punctuation."""
    if entries is not None:
        keys = (_dotted(entry).removesuffix(".any_of").rpartition(".")[2] for entry in entries)
        return [entry for entry, key in zip(entries, keys, strict=True) if key not in _OF_WORDS]
    return [
        Entry(number, 0, (), value.strip("\"' "))
        for number, line in enumerate(yaml.splitlines(), start=1)
        for value in re.split(r":\s|[,\[\]{}]|^\s*- ", re.sub(r"(^|\s)#.*", "", line))
    ]


class _Warnings(logging.Handler):
    """Keeps those of the thread that made it, such as of a picture that is all white."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self._thread = threading.get_ident()
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self._thread:
            self.messages.append(record.getMessage())


def _dotted(entry: Entry) -> str:
    return ".".join(step for step in entry.place if isinstance(step, str))


def _meaning_of(root: Schema, entry: Entry) -> Meaning | None:
    schemas = schemas_at(root, entry.place)
    keys = _keys_of(schemas) or _keys_of(schemas_at(root, entry.place[:-1]))
    text = next((each["description"] for each in schemas if each.get("description")), "")
    if not (text or keys):
        return None
    default = next((json.dumps(each["default"]).strip('"') for each in schemas if "default" in each), "")
    choices = [str(choice) for each in schemas for choice in each.get("enum", ())]
    return Meaning(
        entry.line, entry.column, _dotted(entry), text, default, list(dict.fromkeys(choices)), keys
    )


def _keys_of(schemas: list[Schema]) -> dict[str, str]:
    properties = (each.get("properties", {}) for each in schemas[::-1])
    return {key: value.get("description", "") for each in properties for key, value in each.items()}
