"""Laying some settings over others, as a factor's level and a block's `set` do.

Groups of settings, and things with names such as conditions, are merged key by key. Any other value, a list
or `budgets` for one, is replaced whole.
"""

from collections.abc import Collection, Iterator, Mapping
from typing import Any, get_origin

from pydantic import ValidationError

from gazeforage.protocols.schema.sections import is_task, section_named
from gazeforage.protocols.schema.settings import Place, Settings, model_in, pixel_key
from gazeforage.protocols.schema.trial_settings import Fault, TrialSettings, faults_in, value_fault
from gazeforage.protocols.schema.typed import as_typed

Overlay = dict[str, Any]
"""Some settings, nested as in a protocol."""
_BLOCK_FIELDS = ("task", "condition", "trials", "practice", "set", "cross", "until", "visit")


def _inner(model: Any, key: str) -> Any:
    """Return what lies under a key: a settings class, `[class]` for named ones, or None for a plain value."""
    if isinstance(model, list):
        return model[0]
    field = model.model_fields.get(key)
    if field is None:
        return section_named(key).Settings if model is TrialSettings and is_task(key) else None
    inner = model_in(field.annotation)
    return [inner] if inner and get_origin(field.annotation) is dict else inner


def merged(base: Overlay, overlay: Overlay, model: Any = TrialSettings) -> Overlay:
    result = dict(base)
    for key, value in overlay.items():
        if not isinstance(model, list) and pixel_key(key) != key:
            result.pop(pixel_key(key), None)
        inner = _inner(model, key)
        if inner and isinstance(value, dict) and isinstance(base.get(key), dict):
            value = merged(base[key], value, inner)
        result[key] = value
    return result


def leaves(overlay: Overlay, model: Any = TrialSettings, place: Place = ()) -> Iterator[tuple[Place, Any]]:
    """Yield each value that an overlay sets, with its place."""
    for key, value in overlay.items():
        inner = _inner(model, key)
        if inner and isinstance(value, dict) and value:
            yield from leaves(value, inner, (*place, key))
        elif not (inner and value == {}):
            yield (*place, key), value


def as_overlay(settings: TrialSettings) -> Overlay:
    """Return all that can differ by trial, of a protocol too."""
    return settings.model_dump(
        mode="json", include={*TrialSettings.model_fields, *(settings.model_extra or ())}
    )


def laid_over(settings: TrialSettings, overlay: Overlay) -> TrialSettings:
    """Return the settings with an overlay in pixels laid over them. Raises pydantic's `ValidationError`."""
    if not overlay:
        return settings
    # What the overlay leaves alone stays as it is, and is not checked again.
    names = [*TrialSettings.model_fields, *(settings.model_extra or ())]
    untouched = {name: getattr(settings, name) for name in names}
    touched = settings.model_dump(mode="json", include=set(overlay))
    return TrialSettings.model_validate(untouched | merged(touched, overlay))


class OverlayReader:
    """Checks each overlay of a protocol as it was typed, by laying it alone over the rest."""

    def __init__(self, given: dict[str, Any], protocol_keys: Collection[str], context: Any) -> None:
        self.faults: list[Fault] = []
        self._given = given
        self._context = context
        self._for_the_whole_study = set(protocol_keys) - set(TrialSettings.model_fields)
        self._base: Overlay | None = None
        self._base_is_sound = True

    def read(self) -> dict[str, Any]:
        """Return the protocol with its overlays in pixels, and in the form that a journal stores."""
        given = dict(self._given)
        if isinstance(given.get("factors"), dict):
            given["factors"] = {name: self._factor(name, each) for name, each in given["factors"].items()}
        if isinstance(given.get("blocks"), list | tuple):
            given["blocks"] = [self._block(index, each) for index, each in enumerate(given["blocks"])]
        return given

    def _factor(self, name: str, factor: Any) -> Any:
        if not (isinstance(factor, dict) and isinstance(factor.get("levels"), dict)):
            return factor
        place = ("factors", name, "levels")
        levels = {level: self._checked(each, (*place, level)) for level, each in factor["levels"].items()}
        return factor | {"levels": levels}

    def _block(self, index: int, block: Any) -> Any:
        if not isinstance(block, dict):
            return block
        read = {key: value for key, value in block.items() if key in _BLOCK_FIELDS}
        if "set" in read:
            read["set"] = self._checked(read["set"], ("blocks", index, "set"))
        name: Any = block.get("task")
        allowed = section_named(name).Settings.BLOCK_KEYS if is_task(name) else ()
        own = {key: value for key, value in block.items() if key in allowed}
        for key in block.keys() - read.keys() - own.keys():
            self.faults.append(
                {"type": "extra_forbidden", "loc": ("blocks", index, key), "input": block[key]}
            )
        if own:
            read |= self._checked({name: own}, ("blocks", index), skipped_steps=1).get(name, {})
        return read

    def _checked(self, overlay: Any, place: Place, skipped_steps: int = 0) -> Any:
        if not (isinstance(overlay, dict) and overlay):
            return overlay
        overlay = as_typed(TrialSettings, overlay)
        faults = list(self._unchangeable(overlay))
        allowed = {key: value for key, value in overlay.items() if key not in self._for_the_whole_study}
        try:
            laid = TrialSettings.model_validate(merged(self._settings(), allowed), context=self._context)
        except ValidationError as error:
            faults += [
                fault for fault in faults_in(error) if self._base_is_sound or fault["type"] != "missing"
            ]
        self.faults += [fault | {"loc": (*place, *fault["loc"][skipped_steps:])} for fault in faults]
        return {} if faults else _as_stored(overlay, laid, laid.model_dump(mode="json"))

    def _unchangeable(self, overlay: Overlay) -> Iterator[Fault]:
        remedy = "this is the same for the whole study. Move it out of the level or block"
        for key, value in overlay.items():
            if key in self._for_the_whole_study or key in TrialSettings.FIXED:
                yield value_fault((key,), remedy)
            elif isinstance(value, dict) and (section := _inner(TrialSettings, key)):
                fixed = [name for name in value if pixel_key(name) in section.FIXED]
                yield from (value_fault((key, name), remedy) for name in fixed)

    def _settings(self) -> Overlay:
        """Return the protocol's own settings or, if they have faults, the defaults."""
        if self._base is None:
            own = {key: value for key, value in self._given.items() if key not in self._for_the_whole_study}
            try:
                self._base = TrialSettings.model_validate(own, context=self._context).model_dump()
            except ValidationError:
                self._base = TrialSettings().model_dump()
                self._base_is_sound = False
        return self._base


def _as_stored(overlay: Overlay, laid: Any, dumped: Mapping[str, Any]) -> Overlay:
    """Return the checked values of just those keys that an overlay has. `dumped` is `laid` as plain data."""
    stored = {}
    is_settings = isinstance(laid, Settings)
    for typed_key, typed in overlay.items():
        key = pixel_key(typed_key) if is_settings else str(typed_key)
        value = getattr(laid, key) if is_settings else laid[key]
        named = isinstance(value, dict) and any(isinstance(each, Settings) for each in value.values())
        if isinstance(value, Settings) or named:
            stored[key] = _as_stored(typed or {}, value, dumped[key])
        else:
            stored[key] = dumped[key]
    return stored
