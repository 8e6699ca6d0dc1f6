"""YAML files of settings, with every fault reported by file and line."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML, events, nodes
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from gazeforage.protocols.schema.explaining import explain
from gazeforage.protocols.schema.typed import as_typed, load_as_typed, with_colours_kept
from gazeforage.stimuli.errors import Faults, GazeforageError
from gazeforage.stimuli.files.paths import composed, read_text
from gazeforage.stimuli.files.upgrade import refuse_newer

MAX_YAML_MB = 0.25
MAX_NESTING = 20
MAX_VALUES = 100_000

Model = TypeVar("Model", bound=BaseModel)
_DRAFTS: ContextVar[Mapping[Path, str]] = ContextVar("drafts")


@contextmanager
def drafting(texts: Mapping[Path, str]) -> Iterator[None]:
    """In the body, a `Document` of one of these files is read from the text that is given for it."""
    token = _DRAFTS.set(texts)
    try:
        yield
    finally:
        _DRAFTS.reset(token)


def _text_of(path: Path) -> str:
    draft = _DRAFTS.get({}).get(path)
    if draft is None:
        return read_text(path, max_mb=MAX_YAML_MB)
    if len(draft.encode(errors="replace")) > MAX_YAML_MB * 1e6:
        raise GazeforageError(f"{path}, line 1: the limit for such a file is {MAX_YAML_MB:g} MB.")
    return composed(draft)


class Located(NamedTuple):
    """A fault, taken apart. `line` is None if it concerns the whole file."""

    line: int | None
    setting: str
    text: str


def located(message: str, path: Path) -> Located | None:
    """Return the parts of a message that begins with a place in this file, as `Document.where` writes it."""
    file = f"(?:{re.escape(str(path))}|{re.escape(path.name)})"
    found = re.fullmatch(rf"{file}(?:, line (\d+))?(?:, (.+?))?: (.*)", message, re.DOTALL)
    return found and Located(int(found[1]) if found[1] else None, found[2] or "", found[3])


class Entry(NamedTuple):
    """A key or a list's item, with where it begins. `text` is its value, if that is a plain one."""

    line: int
    column: int
    place: tuple[str | int, ...]
    text: str | None


class Document:
    """A YAML mapping that remembers where each of its keys stands."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._text = with_colours_kept(_text_of(path).replace("\xa0", " "))
        try:
            self._allow_tabs()
            self._check_limits()
            self._root, data = load_as_typed(self._text)
        except MarkedYAMLError as error:
            raise GazeforageError(self._syntax_fault(error)) from None
        except (YAMLError, ValueError, TypeError) as error:
            raise GazeforageError(f"{path} is not valid YAML: {str(error).splitlines()[0]}") from None
        if not isinstance(data, dict):
            raise GazeforageError(f"{path}, line 1: settings are needed here, each as `name: value`.")
        self.data: dict[Any, Any] = data
        """The settings. Put any part of them through `as_typed` before a model validates it."""

    def _allow_tabs(self) -> None:
        """Put spaces for tabs that do not indent a setting. YAML allows those, but the library does not."""
        if "\t" not in self._text:
            return
        with suppress(YAMLError):
            self._check_limits()
            return
        typed = self._text
        after_indentation = re.compile(r"^[ \t]*(#.*|\r)?$|[^ \t\r\n].*", re.MULTILINE)
        self._text = after_indentation.sub(lambda match: match[0].replace("\t", " "), typed)
        self._check_limits()
        letters = list(self._text)
        for event in YAML(typ="safe", pure=True).parse(self._text):
            if isinstance(event, events.ScalarEvent) and event.style in ("'", '"'):
                quoted = slice(event.start_mark.index, event.end_mark.index)
                letters[quoted] = typed[quoted]
        self._text = "".join(letters)

    def _check_limits(self) -> None:
        """Refuse a file that nests too deep, or whose aliases multiply it, before building anything."""
        values = 0
        opened: list[tuple[str | None, int]] = []
        size_of: dict[str | None, int] = {}
        for event in YAML(typ="safe", pure=True).parse(self._text):
            if isinstance(event, events.CollectionStartEvent):
                opened.append((event.anchor, values))
                size_of[event.anchor] = MAX_VALUES  # until it closes, an alias to it is endless
            elif isinstance(event, events.CollectionEndEvent):
                anchor, before = opened.pop()
                size_of[anchor] = values - before
            values += size_of.get(event.anchor, 1) if isinstance(event, events.AliasEvent) else 1
            if len(opened) > MAX_NESTING or values > MAX_VALUES:
                raise GazeforageError(
                    f"{self.path}, line {event.start_mark.line + 1}: a file may nest {MAX_NESTING} levels "
                    f"deep and hold {MAX_VALUES} values, aliases included."
                )

    def _syntax_fault(self, error: MarkedYAMLError) -> str:
        problem, line = str(error.problem), error.problem_mark.line + 1
        hint = ""
        if "\\t" in problem:
            hint = " Indent with spaces, not tabs."
        elif "double-quoted" in str(error.context) and "escape" in problem:
            hint = " Write a path with / or in single quotes."
        elif "mapping values" in problem:
            hint = " Check the indentation, and put quotes around text that has a colon."
        elif error.context_mark is not None and error.context_mark.line + 1 != line:
            hint = f" This is {error.context} from line {error.context_mark.line + 1}."
        return f"{self.path}, line {line}: {problem[:200]}.{hint}"

    def entries(self) -> Iterator[Entry]:
        """Yield every key and item, in the file's order."""
        return _entries_in(self._root, ())

    def where(self, *place: str | int) -> str:
        """Return the file, line and name of a setting. If it is absent, the line is its nearest heading's."""
        node = self._root
        line = 1
        for step in place:
            child = self._child(node, step)
            if child is None:
                break
            first, node = child
            line = first.start_mark.line + 1
        name = ".".join(step for step in place if isinstance(step, str) and step != "[key]")
        return f"{self.path}, line {line}" + (f", {name}" if name else "")

    @staticmethod
    def _child(node: Any, step: str | int) -> tuple[Any, Any] | None:
        """Return the node with which an entry of a mapping or list begins, and the node of its value."""
        if isinstance(node, nodes.SequenceNode) and isinstance(step, int) and step < len(node.value):
            return node.value[step], node.value[step]
        if isinstance(node, nodes.MappingNode):
            spellings = (str(step), re.sub("_px(_s)?$", r"_deg\1", str(step)))
            return next((entry for entry in reversed(node.value) if entry[0].value in spellings), None)
        return None

    def validated(self, model: type[Model], version: int, context: Mapping[str, Any] | None = None) -> Model:
        """Return the settings, if they are whole and in a format no newer than `version`."""
        try:
            settings = as_typed(model, self.data)
        except GazeforageError as error:
            raise GazeforageError(f"{self.path}: {error}") from None
        found = settings.get("version")
        if isinstance(found, int):
            refuse_newer(self.path, found, version)
        try:
            return model.model_validate(settings, context=dict(context or {}))
        except ValidationError as error:
            faults = Faults()
            for fault in error.errors()[: Faults.SHOWN]:
                follows_from_another = fault["type"] == "too_short" and fault["input"]
                if not follows_from_another or error.error_count() == 1:
                    faults.add(f"{self.where(*fault['loc'])}: {explain(model, fault)}")
            raise GazeforageError(*faults.messages) from None


def _entries_in(node: Any, place: tuple[str | int, ...]) -> Iterator[Entry]:
    children: list[tuple[str | int, Any, Any]] = []
    if isinstance(node, nodes.MappingNode):
        children = [(str(key.value), key, value) for key, value in node.value]
    elif isinstance(node, nodes.SequenceNode):
        children = [(index, item, item) for index, item in enumerate(node.value)]
    for step, first, value in children:
        text = value.value if isinstance(value, nodes.ScalarNode) else None
        yield Entry(first.start_mark.line + 1, first.start_mark.column, (*place, step), text)
        yield from _entries_in(value, (*place, step))
