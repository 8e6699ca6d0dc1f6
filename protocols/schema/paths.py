"""Settings named by a dotted path, as in `sets` and in a table's headings: `search.array.size`."""

from dataclasses import is_dataclass
from functools import cache, lru_cache
from types import NoneType
from typing import Any, Union, get_args, get_origin

from pydantic import BaseModel

from gazeforage.protocols.schema.sections import is_task, section_named, task_names
from gazeforage.protocols.schema.settings import Place, model_in, pixel_key
from gazeforage.protocols.schema.trial_settings import TrialSettings
from gazeforage.protocols.schema.typed import options_of
from gazeforage.stimuli.errors import closest

_OF_EVERY_TASK = frozenset(TrialSettings.model_fields)
_OF_A_DISTRIBUTION = {"normal": tuple[float, ...], "any_of": tuple[Any, ...], "from": str, "to": str}


def _is_model(option: Any) -> bool:
    return isinstance(option, type) and issubclass(option, BaseModel)


def group_under(model: Any, key: str) -> Any:
    """Return the group that lies under a key: a settings class, `[class]` for named ones, or else None.

    What may be either a plain value or a class, as a distribution or a sound may, is no group. So the sounds
    by name are `[None]`.
    """
    if isinstance(model, list):
        return model[0]
    if model is TrialSettings and key not in _OF_EVERY_TASK:
        return section_named(key).Settings if is_task(key) else None
    return _group_in(model, key)


@lru_cache(maxsize=1024)
def _group_in(model: Any, key: str) -> Any:
    field = model.model_fields.get(key)
    if field is None:
        return None
    only = _only_option(field.annotation)
    if get_origin(only) is dict:
        each = get_args(only)[1]
        if model_in(each) is None:  # such as `budgets`, whose entries belong together
            return None
        return [_only_option(each) if _is_model(_only_option(each)) else None]
    return only if _is_model(only) else None


def _only_option(annotation: Any) -> Any:
    options = [option for option in options_of(annotation) if option is not NoneType]
    return options[0] if len(options) == 1 else None


@lru_cache(maxsize=256)
def types_at(path: str) -> list[Any]:
    """Return the types that the setting at a path takes. Raises `ValueError` if there is no such setting."""
    options: list[Any] = [TrialSettings]
    steps = path.split(".")
    for depth, step in enumerate(steps):
        inner = [each for option in options for each in _types_under(option, step)]
        if not inner:
            raise ValueError(_no_such_step(options, steps[:depth], step))
        options = inner
    return options


@cache
def annotation_at(path: str) -> Any:
    return Union[tuple(types_at(path))]  # noqa: UP007 - made as it runs


def spelt_right(path: str) -> str:
    """Return a path with our own keys in lower case, as a spreadsheet may not leave them. Names stay."""
    options: list[Any] = [TrialSettings]
    steps = []
    for typed in path.split("."):
        is_a_name = any(get_origin(option) is dict for option in options)
        steps.append(typed if is_a_name else typed.lower().replace(" ", "_"))
        options = [each for option in options for each in _types_under(option, steps[-1])]
    return ".".join(steps)


def _types_under(option: Any, step: str) -> list[Any]:
    if option is Any:
        return [Any]
    if option is TrialSettings and is_task(step):
        return [section_named(step).Settings]
    if _is_model(option):
        fields = option.model_fields
        return options_of(fields[pixel_key(step)].annotation) if pixel_key(step) in fields else []
    if is_dataclass(get_origin(option) or option):
        return [_OF_A_DISTRIBUTION[step]] if step in _OF_A_DISTRIBUTION else []
    arguments = [argument for argument in get_args(option) if argument is not ...]
    if get_origin(option) is dict and step:
        return options_of(arguments[1])
    if get_origin(option) in (tuple, list) and step.isascii() and step.isdigit() and int(step) > 0:
        return options_of(arguments[min(int(step), len(arguments)) - 1])
    return []


def _no_such_step(options: list[Any], before: list[str], step: str) -> str:
    known = [name for option in options if _is_model(option) for name in option.model_fields]
    if not before:
        known += task_names()
    known += [name.replace("_px", "_deg") for name in known if "_px" in name]
    hint = closest(step, known)
    is_a_list = all(get_origin(option) in (tuple, list) or option is NoneType for option in options)
    if is_a_list:
        hint = f" {before[-1]} is a list, whose entries count from 1."
    elif not hint and not before:
        hint = " Begin with the task, as in search.cue_s."
    return f"there is no setting {'.'.join([*before, step])}.{hint}".rstrip(".")


def overlay_at(path: str, value: Any) -> dict[str, Any]:
    """Return the overlay that gives one setting a value.

    The way into a list or a distribution stays one dotted key, so that the rest of it is kept.
    """
    return _nested(TrialSettings, path.split("."), value)


def _nested(model: Any, steps: list[str], value: Any) -> dict[str, Any]:
    inner = group_under(model, steps[0])
    if inner and len(steps) > 1:
        return {steps[0]: _nested(inner, steps[1:], value)}
    return {".".join(steps): value}


def place_at(path: str) -> Place:
    """Return a path as the keys that lead to its setting: in pixels, and with entries counted from 0."""
    steps = path.split(".")
    return tuple(int(step) - 1 if step.isascii() and step.isdigit() else pixel_key(step) for step in steps)


def path_to(place: Place) -> str:
    """The inverse of `place_at`."""
    return ".".join(str(step + 1) if isinstance(step, int) else step for step in place)


class NoSuchEntry(ValueError):
    """A path leads into a list or a distribution that lacks what it names."""


def _key_in(whole: Any, step: str, way: str) -> Any:
    if isinstance(whole, dict):
        return next((key for key in whole if str(key) == step), step)
    if not isinstance(whole, list | tuple) or not step.isdigit():
        raise NoSuchEntry(f"{way} has no {step} to set. Give it one in the protocol")
    if not 1 <= int(step) <= len(whole):
        raise NoSuchEntry(f"{way} has no entry {step}: it lists {len(whole)}, counted from 1")
    return int(step) - 1


def with_part_set(whole: Any, way: str, steps: list[str], value: Any) -> Any:
    """Return a copy of plain data, which `way` names, with the part that `steps` lead to replaced."""
    if not steps:
        return value
    key = _key_in(whole, steps[0], way)
    copy: Any = dict(whole) if isinstance(whole, dict) else list(whole)
    old = copy.pop(pixel_key(key), None) if pixel_key(key) != key else None
    if isinstance(copy, list) or key in copy:
        old = copy[key]
    copy[key] = with_part_set(old, f"{way}.{steps[0]}", steps[1:], value)
    return copy


def part_at(whole: Any, path: str) -> Any:
    """Return the part of plain data, in pixels, that a path names; or None if it has none."""
    for step in path.split("."):
        try:
            key = _key_in(whole, pixel_key(step), path)
        except NoSuchEntry:
            return None
        whole = whole.get(key) if isinstance(whole, dict) else whole[key]
    return whole
