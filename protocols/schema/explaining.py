"""pydantic's faults, in plain words."""

import re
from collections.abc import Mapping
from typing import Any, get_args

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from gazeforage.protocols.schema.factors import Factor
from gazeforage.protocols.schema.protocol import Block
from gazeforage.protocols.schema.sections import BUILT_IN, is_task, section_named, task_names
from gazeforage.protocols.schema.settings import Place, model_in
from gazeforage.protocols.schema.trial_settings import TrialSettings
from gazeforage.stimuli.errors import closest

_MEANS_NONE = {"off", "no", "none", "false", "never", "nil", "na", "n/a", "-", "", "0", "0.0", "-1", "inf"}


def explain(model: type[BaseModel], fault: Mapping[str, Any]) -> str:
    """Return one of pydantic's faults in plain words."""
    field = _field_at(model, fault["loc"])
    if fault["type"] in ("too_long", "too_short"):
        limits = fault["ctx"]
        need = (
            f"at most {limits['max_length']}"
            if "max_length" in limits
            else f"at least {limits['min_length']}"
        )
        meaning = f" {field.description}" if field and field.description else ""
        return f"must list {need}; found {len(fault['input'])}.{meaning}"
    may_be_null = field is not None and type(None) in get_args(field.annotation)
    may_mean_none = fault["input"] is not None and str(fault["input"]).lower() in _MEANS_NONE
    if may_be_null and may_mean_none and fault["type"] != "extra_forbidden":
        return f"{_reworded(model, fault)} For none, write null."
    return _reworded(model, fault)


def _reworded(model: type[BaseModel], fault: Mapping[str, Any]) -> str:
    if fault["type"] == "extra_forbidden":
        known = _keys_at(model, fault["loc"][:-1])
        hint = closest(fault["loc"][-1], known) or f" Settings here: {', '.join(known)}."
        return f"there is no such setting here.{hint}"
    if fault["type"] == "missing":
        remedy = (
            f" Add `version: {max(get_args(model.model_fields['version'].annotation))}`."
            if fault["loc"] == ("version",)
            else ""
        )
        return f"this is missing.{remedy}"
    if fault["type"] == "value_error":
        reason = str(fault["ctx"]["error"])
        return reason if reason.endswith("?") else f"{reason}."
    found = "nothing" if fault["input"] is None else str(fault["input"])[:80]
    need = re.sub(r"^Input should be", "must be", fault["msg"])
    need = re.sub(r", unable to parse.*| or instance of \w+| after validation", "", need)
    need = need.replace("a valid dictionary", "settings, each as `name: value`").replace(
        "valid tuple", "list"
    )
    hint = " Write numbers with a decimal point." if re.fullmatch(r"-?\d+,\d+", found) else ""
    return f"{need}; found {found}.{hint}"


def _field_at(model: Any, place: Place) -> FieldInfo | None:
    """Return the innermost setting on the way to a place."""
    field = None
    for step in place:
        field = model.model_fields.get(step, field)
        model = _model_under(model, step)
    return field


def _keys_at(model: Any, place: Place) -> list[str]:
    for step in place:
        model = _model_under(model, step)
    return [*model.model_fields, *_also_known(model)]


def _also_known(model: Any) -> list[str]:
    """Return the keys that tasks add to a block, or to a protocol."""
    if model is Block:
        return [key for name in task_names() for key in section_named(name).Settings.BLOCK_KEYS]
    others = [name for name in task_names() if name not in BUILT_IN]
    return others if issubclass(model, TrialSettings) else []


def _model_under(model: Any, step: str | int) -> Any:
    """Return the settings that a step leads to. A position in a list, or a user's name, leads nowhere."""
    if (model, step) in ((Block, "set"), (Factor, "levels")):
        return TrialSettings
    if step in model.model_fields:
        return model_in(model.model_fields[step].annotation) or model
    if issubclass(model, TrialSettings) and is_task(step):
        return section_named(str(step)).Settings
    if model is Block:
        owners = (section_named(name).Settings for name in task_names())
        return next((_model_under(owner, step) for owner in owners if step in owner.BLOCK_KEYS), model)
    return model
