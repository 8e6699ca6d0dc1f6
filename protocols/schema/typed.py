"""YAML values that are read as text or as a number according to the setting that they are for.

YAML reads `001` as 1 and `2_16` as 216, which is right for a number and wrong for a name. So a value that
would lose its spelling is kept as a `Typed`, until `as_typed` sees which of the two the model wants.
"""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel
from ruamel.yaml import YAML, nodes
from ruamel.yaml.constructor import SafeConstructor

from gazeforage.stimuli.errors import GazeforageError

_TAG = "tag:yaml.org,2002:"
_TEXT_TAGS = {_TAG + kind for kind in ("timestamp", "value")}
_VALUE_TAGS = {_TAG + kind for kind in ("int", "float", "bool", "null")}
_HEX_COLOUR = re.compile(
    r"""\b(background|ink|warning|from|to|\w*colou?r)"""
    r"""(["']?\s*:[ \t]+)#(?=[0-9a-f]{3,8}[ \t]*([,}#\r\n]|$))""",
    re.IGNORECASE,
)
_CHOICES = re.compile(r"\b(any_of|levels):[ \t]*\[[^\]\n]*\]")
_HEX_CHOICE = re.compile(r"#(?=[0-9a-fA-F]{3,8}\s*[,\]])")
_HASH = "\U0010fffd"
"""Stands for a colour's `#` while YAML is parsed. It is a private character, which means nothing in text."""
_OPTIONS: dict[int, tuple[Any, list[Any]]] = {}
"""By an annotation's identity, which holding it keeps unique. Not every one can be hashed."""


class Typed(str):
    """A scalar as it was typed. `value` is the number, truth value or None that YAML makes of it."""

    value: Any


def with_colours_kept(text: str) -> str:
    """Return YAML for `load_as_typed` in which the `#` of `colour: #ff8000` does not begin a comment."""
    text = _CHOICES.sub(lambda choices: _HEX_CHOICE.sub(_HASH, choices[0]), text)
    return _HEX_COLOUR.sub(rf"\1\2{_HASH}", text)


def load_as_typed(text: str) -> tuple[Any, Any]:
    """Return a YAML text's tree of nodes, and its data."""
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _Constructor
    root = yaml.compose(text)
    return root, None if root is None else yaml.constructor.construct_document(root)


class _Constructor(SafeConstructor):
    def construct_document(self, node: Any) -> Any:
        self._keys: set[int] = set()
        self._listed: set[int] = set()
        self._note_places(node)
        return super().construct_document(node)

    def _note_places(self, node: Any) -> None:
        if isinstance(node, nodes.MappingNode):
            for key, value in node.value:
                self._keys.add(id(key))
                self._note_places(value)
        elif isinstance(node, nodes.SequenceNode):
            for item in node.value:
                self._listed.add(id(item))
                self._note_places(item)

    def construct_object(self, node: Any, deep: bool = False) -> Any:
        if isinstance(node, nodes.ScalarNode):
            node.value = node.value.replace(_HASH, "#")
        if not isinstance(node, nodes.ScalarNode) or node.tag not in _TEXT_TAGS | _VALUE_TAGS:
            return super().construct_object(node, deep)
        if node.tag in _TEXT_TAGS:
            return node.value
        try:
            value = super().construct_object(node, deep)
        except (ValueError, LookupError):  # such as `0x_`, which only looks like a number
            return node.value
        is_key = id(node) in self._keys
        if value is None:  # after a colon, null always means none
            is_plain = not node.value or not (is_key or id(node) in self._listed)
        else:  # as keys, 1, 1.0 and true would be one and the same
            is_plain = _spelling(value) == node.value and (type(value) is int or not is_key)
        if is_plain:
            return value
        typed = Typed(node.value)
        typed.value = value
        return typed


def _spelling(value: object) -> str:
    return str(value).lower()


def as_typed(annotation: Any, given: Any) -> Any:
    """Return YAML data ready for a model: text as it was typed where text is wanted, and values elsewhere.

    `annotation` is a model or any type in one. What is annotated `Any` is left as it is, so that it can be
    laid over other settings and come through here again.
    """
    if isinstance(given, BaseModel | tuple):  # it has been read before
        return given
    if given is None:  # an empty value is not the word `none`
        return None
    options = options_of(annotation)
    if Any in options:
        return given
    if isinstance(given, dict):
        return _mapping_as_typed(options, given)
    if isinstance(given, list):
        return [as_typed(_item_type(options, place), item) for place, item in enumerate(given)]
    for keyword in options:
        if isinstance(keyword, str | int) and _spelling(keyword) == _spelling(given):  # `Mouse`, or "500"
            return keyword
    wants_text = all(option in (str, NoneType) or isinstance(option, str) for option in options)
    if isinstance(given, Typed):
        return str(given) if wants_text else given.value
    return _spelling(given) if wants_text and isinstance(given, int | float) else given


def options_of(annotation: Any) -> list[Any]:
    """Return the types and keywords that an annotation allows, without their constraints."""
    if id(annotation) not in _OPTIONS:
        _OPTIONS[id(annotation)] = (annotation, _options_in(annotation))
    return _OPTIONS[id(annotation)][1]


def _options_in(annotation: Any) -> list[Any]:
    origin = get_origin(annotation)
    arguments = get_args(annotation)
    if origin is Annotated:
        return options_of(arguments[0])
    if origin in (Union, UnionType):
        return [option for argument in arguments for option in options_of(argument)]
    if origin is Literal:
        return list(arguments)
    return [annotation]


def _item_type(options: Sequence[Any], place: int) -> Any:
    for option in options:
        arguments = [argument for argument in get_args(option) if argument is not ...]
        if get_origin(option) in (tuple, list, set, frozenset, Sequence) and arguments:
            return arguments[min(place, len(arguments) - 1)]
    # A list in place of names is read by the model's own validator, as a factor's levels are.
    return Any if any(get_origin(option) is dict for option in options) else None


@cache
def _annotations_in(model: type[BaseModel]) -> dict[str, Any]:
    return {field.alias or name: field.annotation for name, field in model.model_fields.items()}


def _mapping_as_typed(options: Sequence[Any], given: dict[Any, Any]) -> dict[Any, Any]:
    key_type: Any = str
    value_type: Any = None
    fields: dict[str, Any] = {}
    for option in options:
        if get_origin(option) in (dict, Mapping):
            key_type, value_type = get_args(option)
        elif isinstance(option, type) and issubclass(option, BaseModel):
            if option.model_config.get("extra") == "allow":  # its own validator knows what the rest is
                value_type = Any
            fields = _annotations_in(option) | fields
    settings = {}
    for typed_key, value in given.items():
        is_plain = key_type is str and type(typed_key) is str
        key = typed_key if is_plain else as_typed(key_type, typed_key)
        if key in settings:
            raise GazeforageError(f"{key} is given twice under one heading, once as {typed_key}. Keep one.")
        settings[key] = as_typed(fields.get(key, value_type), value)
    return settings
