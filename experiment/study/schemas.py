"""JSON Schemas of a study's YAML files as people type them, for editors to complete and check.

pydantic's own schema describes settings once they are read. A file may also give sizes in degrees, colours by
name and one thing for a list, and a level gives only part of the settings. So these schemas hold every key,
and are lenient about any value that a validator rewrites. `check` has the last word.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from pydantic import BaseModel, BeforeValidator, PlainValidator, WrapValidator
from pydantic.fields import FieldInfo
from pydantic.json_schema import SkipJsonSchema
from pydantic_core import PydanticUndefined, to_jsonable_python
from typing_extensions import is_typeddict

from gazeforage.experiment.study.analysis_plan import AnalysisPlan
from gazeforage.experiment.study.rig import Rig
from gazeforage.protocols.schema.factors import Factor
from gazeforage.protocols.schema.protocol import Block, Protocol
from gazeforage.protocols.schema.sections import section_named, task_names
from gazeforage.protocols.schema.settings import Whole
from gazeforage.protocols.schema.trial_settings import TrialSettings
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.files.saving import saving

Schema = dict[str, Any]
MODELS: dict[str, type[BaseModel]] = {"protocol": Protocol, "rig": Rig, "analysis": AnalysisPlan}
SCHEMAS_FOLDER = ".schemas"
_PLAIN = ["string", "number", "boolean", "null"]
_TYPES: dict[Any, Any] = {
    int: "integer",
    float: "number",
    bool: "boolean",
    NoneType: "null",
    str: ["string", "number", "boolean"],  # a name may look like a number
}
_LIMITS = {"ge": "minimum", "le": "maximum", "gt": "exclusiveMinimum", "lt": "exclusiveMaximum"}
_REFUSES_BOOLEANS = get_args(Whole)[1]
_ALWAYS_GIVEN = {Protocol: ["version", "blocks"], Block: ["task"], Rig: ["version"]}
"""Anything else may come from another place: the protocol's own settings, a level, or a block."""


def json_schema(name: str = "protocol") -> Schema:
    """Return the JSON Schema of `protocol.yaml`, `rig.yaml` or `analysis.yaml`, with the installed tasks.

    Parameters
    ----------
    name
        `protocol`, `rig` or `analysis`.
    """
    model = MODELS.get(name.removesuffix(".yaml"))
    if model is None:
        raise GazeforageError(f"There are schemas of {', '.join(MODELS)}; found {name}.", field="name")
    writer = _Writer()
    root = writer.settings(model)
    head = {"$schema": "http://json-schema.org/draft-07/schema#", "title": f"gazeforage {name}"}
    return head | root | {"type": "object", "definitions": writer.definitions}


def link_to_schema(name: str) -> str:
    """Return the comment by which an editor finds a file's schema."""
    return f"# yaml-language-server: $schema={SCHEMAS_FOLDER}/{name}.json\n"


def write_schemas(study_folder: Path) -> Path:
    for name in MODELS:
        with saving(study_folder / SCHEMAS_FOLDER / f"{name}.json") as draft:
            draft.write_text(json.dumps(json_schema(name), indent=1), encoding="utf-8")
    return study_folder / SCHEMAS_FOLDER


class _Writer:
    def __init__(self) -> None:
        self.definitions: Schema = {}
        self._names: dict[type[BaseModel], str] = {}

    def reference(self, model: type[BaseModel]) -> Schema:
        if model not in self._names:
            is_taken = model.__name__ in self._names.values()
            self._names[model] = model.__name__ + (str(len(self._names)) if is_taken else "")
            self.definitions[self._names[model]] = self.settings(model)
        return {"$ref": f"#/definitions/{self._names[model]}"}

    def settings(self, model: type[BaseModel]) -> Schema:
        properties: Schema = {}
        for name, field in model.model_fields.items():
            if not any(type(mark) is SkipJsonSchema for mark in field.metadata):  # it is never typed
                properties |= self._keys(model, name, field)
        for task in task_names() if model is Block or issubclass(model, TrialSettings) else ():
            section = section_named(task).Settings
            if model is Block:
                for name in section.BLOCK_KEYS:
                    properties = self._keys(section, name, section.model_fields[name]) | properties
            else:
                properties[task] = {"allOf": [self.reference(section)], "description": _summary(section)}
        schema = {"description": _summary(model), "properties": properties, "additionalProperties": False}
        if model in _ALWAYS_GIVEN:
            schema["required"] = _ALWAYS_GIVEN[model]
        if not _reads_other_forms(model):
            schema["type"] = ["object", "null"]
        return schema

    def _keys(self, model: type[BaseModel], name: str, field: FieldInfo) -> Schema:
        """Return a setting's schema under its key, and under its key in degrees if it has one."""
        value = self._special(model, name)
        if value is None:
            value = self._value(field.annotation, field.metadata, is_rewritten=_is_rewritten(model, name))
        if "$ref" in value:  # which would hide its neighbours
            value = {"allOf": [value]}
        inner = next(_models_in(field.annotation), None)
        about = {"description": " ".join((field.description or _summary(inner)).split())}
        default = field.get_default(call_default_factory=False)
        if not field.is_required() and field.default_factory is None and inner is None:
            about["default"] = to_jsonable_python(default, fallback=str)
        keys = {field.alias or name: value | about}
        if re.search("_px(_s)?$", name):
            in_degrees = _without_limits(value) | {"description": f"In degrees. {about['description']}"}
            keys[re.sub("_px(_s)?$", r"_deg\1", name)] = in_degrees
        return keys

    def _special(self, model: type[BaseModel], name: str) -> Schema | None:
        """These take other settings, which their annotations do not say."""
        if (model, name) == (Block, "task"):
            return {"enum": task_names()}
        if (model, name) == (Block, "set"):
            return self.reference(TrialSettings)
        return {"type": ["object", "array"]} if (model, name) == (Factor, "levels") else None

    def _value(self, annotation: Any, metadata: Sequence[Any] = (), *, is_rewritten: bool = False) -> Schema:
        origin, arguments = get_origin(annotation), get_args(annotation)
        if origin is Annotated:
            return self._value(arguments[0], [*arguments[1:], *metadata], is_rewritten=is_rewritten)
        marks = [mark for each in metadata for mark in getattr(each, "metadata", [each])]
        validators = [m for m in marks if isinstance(m, BeforeValidator | PlainValidator | WrapValidator)]
        for validator in validators:
            if validator.json_schema_input_type not in (Any, PydanticUndefined):  # it says what it takes
                return self._value(validator.json_schema_input_type)
        limits = {key: getattr(m, name) for m in marks for name, key in _LIMITS.items() if hasattr(m, name)}
        schema = self._type(annotation) | {key: limit for key, limit in limits.items() if limit is not None}
        if not (is_rewritten or any(each is not _REFUSES_BOOLEANS for each in validators)):
            return schema
        if next(_models_in(annotation), None) is None:
            return {"anyOf": [schema, {}]}
        item = [schema["items"]] if "items" in schema else []
        other_types = _PLAIN if item else [*_PLAIN, "array"]
        return {"anyOf": [schema, *item, {"type": other_types}]}  # a misspelt key still fits none of them

    def _type(self, annotation: Any) -> Schema:
        origin, arguments = get_origin(annotation), get_args(annotation)
        if origin in (Union, UnionType):
            return {"anyOf": [self._value(argument) for argument in arguments]}
        if is_typeddict(origin or annotation):
            return self._form(origin or annotation, arguments)
        if origin is Literal:
            return {"enum": list(arguments)}
        if origin in (dict, Mapping):
            return {"type": ["object", "null"], "additionalProperties": self._value(arguments[1])}
        if origin in (tuple, list, frozenset):
            kinds = [self._value(argument) for argument in arguments if argument is not ...]
            is_one_kind = all(kind == kinds[0] for kind in kinds)
            return {"type": "array", "items": kinds[0] if is_one_kind else {"anyOf": kinds}}
        if isinstance(annotation, type) and issubclass(annotation, BaseModel):
            schema = self.reference(annotation)
            return {"allOf": [schema, self._levels()]} if annotation is Factor else schema
        return {"type": _TYPES[annotation]} if annotation in _TYPES else {}

    def _form(self, form: Any, arguments: tuple[Any, ...]) -> Schema:
        """Return the schema of a `TypedDict`, such as `{any_of: [...]}` of some type."""
        hints = get_type_hints(form, include_extras=True)
        keys = {key: self._value(hint[arguments] if arguments else hint) for key, hint in hints.items()}
        return {"type": "object", "properties": keys, "required": list(keys), "additionalProperties": False}

    def _levels(self) -> Schema:
        """A level holds settings, unless its factor `sets` just one."""
        levels = {"type": "object", "additionalProperties": self.reference(TrialSettings)}
        return {"if": {"required": ["sets"]}, "else": {"properties": {"levels": levels}}}


def _summary(model: type[BaseModel] | None) -> str:
    return " ".join((model.__doc__ or "").partition("\n\n")[0].split()) if model else ""


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)


def _is_rewritten(model: type[BaseModel], name: str) -> bool:
    validators = [each.info for each in model.__pydantic_decorators__.field_validators.values()]
    is_early = any(name in each.fields and each.mode != "after" for each in validators)
    return is_early or (model, name) == (Factor, "weights")


def _reads_other_forms(model: type[BaseModel]) -> bool:
    """Whether it may be given as something else than a mapping, as a sound may be by its file's name."""
    validators = model.__pydantic_decorators__.model_validators.values()
    return any(
        each.info.mode == "before" and each.cls_var_name != "_degrees_to_pixels" for each in validators
    )


def _without_limits(schema: Any) -> Any:
    """Return the schema of a size in pixels as that of one in degrees."""
    if isinstance(schema, dict):
        return {key: _without_limits(value) for key, value in schema.items() if key not in _LIMITS.values()}
    if isinstance(schema, list):
        return list(map(_without_limits, schema))
    return "number" if schema == "integer" else schema


def schemas_at(root: Schema, place: Sequence[str | int]) -> list[Schema]:
    """Return all that a schema says of the value at a place, the nearest first."""
    found = list(_alternatives(root, root))
    for step in place:
        inner = [_under(schema, step) for schema in found]
        found = [each for schema in inner if isinstance(schema, dict) for each in _alternatives(root, schema)]
    return found


def _under(schema: Schema, step: str | int) -> Any:
    if isinstance(step, int):
        return schema.get("items")
    return schema.get("properties", {}).get(step, schema.get("additionalProperties"))


def _alternatives(root: Schema, schema: Schema) -> Iterator[Schema]:
    yield schema
    inner = [*schema.get("allOf", ()), *schema.get("anyOf", ()), *filter(None, [schema.get("else")])]
    if "$ref" in schema:
        inner.append(root["definitions"][schema["$ref"].rpartition("/")[2]])
    for each in inner:
        yield from _alternatives(root, each)
