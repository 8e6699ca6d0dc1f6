"""YAML files of settings, with every fault reported by file and line."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML, events, nodes
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from gazeforage.stimuli.errors import Faults, GazeforageError, closest
from gazeforage.stimuli.files import read_text

MAX_YAML_MB = 0.25
MAX_NESTING = 20
MAX_VALUES = 100_000

Model = TypeVar("Model", bound=BaseModel)
Place = Sequence[str | int]


class Document:
    """A YAML mapping that remembers where each of its keys stands."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._text = read_text(path, max_mb=MAX_YAML_MB).replace("\xa0", " ")
        try:
            self._check_limits()
            self.data: dict[str, Any] = YAML(typ="safe", pure=True).load(self._text)
        except MarkedYAMLError as error:
            raise GazeforageError(self._syntax_fault(error)) from None
        except (YAMLError, ValueError, TypeError) as error:
            raise GazeforageError(f"{path} is not valid YAML: {str(error).splitlines()[0]}") from None
        if not isinstance(self.data, dict):
            raise GazeforageError(f"{path}, line 1: settings are needed here, each as `name: value`.")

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

    def where(self, *place: str | int) -> str:
        """Return the file, line and name of a setting. If it is absent, the line is its nearest heading's."""
        node, line = YAML(typ="safe", pure=True).compose(self._text), 1
        for step in place:
            children: dict[str, tuple[Any, Any]] = {}
            if isinstance(node, nodes.MappingNode):
                children = {re.sub("_deg$", "_px", str(k.value)): (k, value) for k, value in node.value}
            elif isinstance(node, nodes.SequenceNode):
                children = {str(index): (value, value) for index, value in enumerate(node.value)}
            if (child := children.get(re.sub("_deg$", "_px", str(step)))) is None:
                break
            node, line = child[1], child[0].start_mark.line + 1
        name = ".".join(step for step in place if isinstance(step, str) and step != "[key]")
        return f"{self.path}, line {line}" + (f", {name}" if name else "")

    def validated(self, model: type[Model], version: int, context: Mapping[str, Any] | None = None) -> Model:
        """Return the settings, if they are whole and in a format no newer than `version`."""
        found = self.data.get("version")
        if isinstance(found, int) and found > version:
            raise GazeforageError(
                f"{self.where('version')}: this file is in format {found}, and this gazeforage reads up to "
                f"{version}. Install a newer gazeforage."
            )
        try:
            return model.model_validate(self.data, context=context)
        except ValidationError as error:
            faults = Faults()
            for fault in error.errors()[: Faults.SHOWN]:
                follows_from_another = fault["type"] == "too_short" and fault["input"]
                if not follows_from_another or error.error_count() == 1:
                    faults.add(f"{self.where(*fault['loc'])}: {explain(model, fault)}")
            raise GazeforageError(*faults.messages) from None


def explain(model: type[BaseModel], fault: Mapping[str, Any]) -> str:
    """Return one of pydantic's faults in plain words."""
    if fault["type"] == "extra_forbidden":
        known = _keys_at(model, fault["loc"][:-1])
        hint = closest(fault["loc"][-1], known) or f" Settings here: {', '.join(known)}."
        return f"there is no such setting here.{hint}"
    if fault["type"] == "missing":
        return "this is missing. Add `version: 1`." if fault["loc"] == ("version",) else "this is missing."
    if fault["type"] == "value_error":
        return f"{fault['ctx']['error']}."
    found = "nothing" if fault["input"] is None else str(fault["input"])[:80]
    need = re.sub(r"^Input should be", "must be", fault["msg"])
    need = re.sub(r", unable to parse.*| or instance of \w+| after validation", "", need)
    need = need.replace("a valid dictionary", "settings, each as `name: value`").replace(
        "valid tuple", "list"
    )
    hint = " Write numbers with a decimal point." if re.fullmatch(r"-?\d+,\d+", found) else ""
    if isinstance(fault["input"], str) and found.isdigit() and fault["type"] == "literal_error":
        hint = " Take away the quotes."
    return f"{need}; found {found}.{hint}"


def _keys_at(model: Any, place: Place) -> list[str]:
    for step in place:
        if step in model.model_fields:  # any other step is a position in a list, or a name of the user's
            model = model_in(model.model_fields[step].annotation) or model
    return list(model.model_fields)


def model_in(annotation: Any) -> Any:
    """Return the settings class in an annotation such as `tuple[Block, ...]`."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(model_in, get_args(annotation))), None)
