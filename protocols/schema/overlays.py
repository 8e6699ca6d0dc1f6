"""Laying some settings over others, as a factor's level and a block's `set` do.

Groups of settings, and things with names such as conditions and kinds, are merged key by key. Any other
value, such as a list, a distribution or `budgets`, is replaced whole. A dotted key, such as
`targets.1.count`, sets one part of such a value.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from gazeforage.protocols.schema.paths import (
    NoSuchEntry,
    annotation_at,
    group_under,
    overlay_at,
    part_at,
    path_to,
    place_at,
    types_at,
    with_part_set,
)
from gazeforage.protocols.schema.sections import is_task, section_named
from gazeforage.protocols.schema.settings import Place, pixel_key
from gazeforage.protocols.schema.staircases import as_list
from gazeforage.protocols.schema.trial_settings import Fault, TrialSettings, faults_in, value_fault
from gazeforage.protocols.schema.typed import Typed, as_typed
from gazeforage.stimuli.geometry import extent_px

Overlay = dict[str, Any]
"""Some settings, nested as in a protocol."""
_BLOCKS_TRIED = 20
# fmt: off
_BLOCK_FIELDS = (
    "task", "condition", "trials", "practice", "set", "cross", "times", "table", "order", "rows", "adapt",
    "hold", "until", "visit",
)
# fmt: on


def _is_dotted(key: Any, model: Any) -> bool:
    return not isinstance(model, list) and "." in str(key)


def merged(base: Overlay, overlay: Overlay, model: Any = TrialSettings) -> Overlay:
    """Return `overlay` laid over `base`, which may be an overlay too. Raises `NoSuchEntry`."""
    result = dict(base)
    if not isinstance(model, list) and any(overlay.get(key) is not None for key in model.ONE_OF):
        result = {key: value for key, value in result.items() if key not in model.ONE_OF}
    for key, value in overlay.items():
        if _is_dotted(key, model):
            name, *steps = key.split(".")
            if name in result:
                result[name] = with_part_set(result[name], name, steps, value)
                continue
        if not isinstance(model, list):
            in_pixels = pixel_key(key)
            for each in [each for each in result if str(each).partition(".")[0] == in_pixels and each != key]:
                del result[each]  # its value in pixels, or a part of it
        inner = group_under(model, key)
        if inner and isinstance(value, dict) and isinstance(base.get(key), dict):
            value = merged(base[key], value, inner)
        result[key] = value
    return result


def leaves(overlay: Overlay, model: Any = TrialSettings, place: Place = ()) -> Iterator[tuple[Place, Any]]:
    """Yield each value that an overlay sets, with its place."""
    for key, value in overlay.items():
        inner = group_under(model, key)
        if inner and isinstance(value, dict) and value:
            yield from leaves(value, inner, (*place, key))
        elif _is_dotted(key, model):
            yield (*place, *place_at(key)), value
        elif not (inner and value == {}):
            yield (*place, key), value


def as_overlay(settings: TrialSettings) -> Overlay:
    """Return all that can differ by trial, of a protocol too."""
    return settings.model_dump(
        mode="json", include={*TrialSettings.model_fields, *(settings.model_extra or ())}
    )


def laid_over(settings: TrialSettings, overlay: Overlay) -> TrialSettings:
    """Return the settings with an overlay in pixels laid over them. Raises a `ValueError` if it cannot be."""
    if not overlay:
        return settings
    return TrialSettings.model_validate(merged(_opened(settings, [overlay]), overlay))


def _opened(group: Any, overlays: Sequence[Overlay], model: Any = TrialSettings) -> Overlay:
    """Return settings as plain data, but for the groups that no overlay goes into.

    Those stay as they are, and are not checked again. That keeps a table of thousands of rows quick.
    """
    if isinstance(model, list):
        opened = dict(group)
    else:
        names = (*TrialSettings.model_fields, *group.model_extra) if model is TrialSettings else vars(group)
        values = {name: getattr(group, name) for name in names}
        whole = {name for name in names if not group_under(model, name)}
        opened = values | group.model_dump(include=whole)
    for key, value in opened.items():
        inner = group_under(model, key)
        parts = [overlay[key] for overlay in overlays if isinstance(overlay.get(key), dict)]
        if inner and parts and value is not None:
            opened[key] = _opened(value, parts, inner)
    return opened


class OverlayReader:
    """Checks each overlay of a protocol as it was typed, by laying it over the rest.

    One that is incomplete alone need only fit beside what a block lays with it. Each cell is judged later.
    """

    def __init__(self, given: dict[str, Any], protocol_keys: Collection[str], context: Any) -> None:
        self.faults: list[Fault] = []
        self._given = given
        self._context = context
        self._for_the_whole_study = set(protocol_keys) - set(TrialSettings.model_fields)
        self._base: TrialSettings | None = None
        self._base_is_sound = True

    def read(self) -> dict[str, Any]:
        """Return the protocol with its overlays in pixels, and in the form that a journal stores."""
        self._fill_in_base()
        given = dict(self._given)
        if isinstance(given.get("factors"), dict):
            given["factors"] = {name: self._factor(name, each) for name, each in given["factors"].items()}
        if isinstance(given.get("blocks"), list | tuple):
            given["blocks"] = [self._block(index, each) for index, each in enumerate(given["blocks"])]
        return given

    def _factor(self, name: str, factor: Any) -> Any:
        if isinstance(factor, dict) and isinstance(factor.get("sets"), str):
            return factor | {"levels": self._values(factor["sets"], factor.get("levels"), ("factors", name))}
        if not (isinstance(factor, dict) and isinstance(factor.get("levels"), dict)):
            return factor
        place = ("factors", name, "levels")
        levels = {level: self._checked(each, (*place, level)) for level, each in factor["levels"].items()}
        return factor | {"levels": levels}

    def _values(self, path: str, levels: Any, place: Place) -> Any:
        """Return the levels of a factor that `sets` one setting, each as an overlay."""
        if isinstance(levels, list):
            names = [_level_name(value) for value in levels]
            for name in dict.fromkeys(name for name in names if names.count(name) > 1):
                self.faults.append(value_fault((*place, "levels"), f"{name} is listed twice; use `weights`"))
            levels = dict(zip(names, levels, strict=True))
        if not isinstance(levels, dict):
            return levels
        read: dict[str, Overlay] = {name: {} for name in levels}
        try:
            types_at(path)
        except ValueError as error:
            self.faults.append(value_fault((*place, "sets"), str(error)))
            return read
        for name, value in levels.items():
            read[name] = self._checked(self._level_for(path, value), (*place, "levels", name))
        return read

    def _level_for(self, path: str, value: Any) -> Overlay:
        is_stored = isinstance(value, dict) and list(value) == path.split(".")[:1]
        return value if is_stored else self.overlay_for(path, value)

    def overlay_for(self, path: str, value: Any) -> Overlay:
        """Return the overlay, not yet checked, in which the setting at a sound path has a value as typed."""
        value = as_typed(annotation_at(path), value)
        *way, last = path.split(".")
        in_degrees = any(pixel_key(step) != step for step in way) and self._context is not None
        if in_degrees and type(value) in (int, float):
            # A part of something in degrees, whose other parts are in pixels already.
            path = ".".join([*map(pixel_key, way), last])
            size_px = extent_px(value, distance_px=self._context["distance_px"])
            value = round(size_px, 2) if float in types_at(path) else round(size_px)
        return overlay_at(path, value)

    def _block(self, index: int, block: Any) -> Any:
        if not isinstance(block, dict):
            return block
        read = {key: value for key, value in block.items() if key in _BLOCK_FIELDS}
        if "set" in read:
            read["set"] = self._checked(read["set"], ("blocks", index, "set"))
        name: Any = block.get("task")
        allowed = section_named(name).Settings.BLOCK_KEYS if is_task(name) else ()
        own = {key: value for key, value in block.items() if key in allowed and key not in read}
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
        stored, faults = self.checked(as_typed(TrialSettings, overlay), self._besides(place))
        self.faults += [fault | {"loc": (*place, *fault["loc"][skipped_steps:])} for fault in faults]
        return stored

    def checked(self, overlay: Overlay, besides: Iterable[list[Overlay]]) -> tuple[Overlay, list[Fault]]:
        """Return an overlay as it is stored, or its faults. It may fit beside any one of `besides`."""
        if not overlay:
            return {}, []
        faults = list(self.unchangeable(overlay))
        allowed = {key: value for key, value in overlay.items() if key not in self._for_the_whole_study}
        laid, misfits = self._laid([allowed])
        for beside in besides if misfits and not faults else ():
            laid, _ = self._laid([*beside, allowed])
            if laid:
                misfits = []
                break
        faults += [fault for fault in misfits if self._base_is_sound or fault["type"] != "missing"]
        return {} if faults or not laid else _as_stored(overlay, laid, TrialSettings), faults

    def _laid(self, overlays: Sequence[Overlay]) -> tuple[Overlay, list[Fault]]:
        """Return the sections that some overlays touch as plain data, or else the faults."""
        base = self._settings()
        touched = {key for overlay in overlays for key in overlay}
        given = _opened(base, overlays)
        try:
            for overlay in overlays:
                given = merged(given, overlay)
            laid = TrialSettings.model_validate(given, context=self._context)
        except NoSuchEntry as error:
            return {}, [value_fault((), str(error))] if self._base_is_sound else []
        except ValidationError as error:
            faults = faults_in(error)
            for fault in faults:
                *way, last = fault["loc"] or ("",)
                if fault["type"] == "extra_forbidden" and "." in str(last):  # it found nothing to go into
                    message = (
                        f"there is no {str(last).partition('.')[0]} here to set a part of. Is the name right?"
                    )
                    return {}, [value_fault(tuple(way), message)] if self._base_is_sound else []
            return {}, faults
        return laid.model_dump(mode="json", include=touched), []

    def _entries(self) -> list[dict[str, Any]]:
        blocks = self._given.get("blocks")
        return [each for each in blocks if isinstance(each, dict)] if isinstance(blocks, list | tuple) else []

    def _besides(self, place: Place) -> Iterator[list[Overlay]]:
        """Yield what is laid with the level or `set` at a place, in each block that has it."""
        if place[0] == "blocks":
            yield self.beside(self._given["blocks"][place[1]])
            return
        with_it = [entry for entry in self._entries() if place[1] in self._factors_in(entry)]
        yield from (self.beside(entry, without=place[1]) for entry in with_it[:_BLOCKS_TRIED])

    def beside(self, entry: Mapping[str, Any], without: object = None) -> list[Overlay]:
        """Return an entry's `set`, and the first level of each factor that applies in it."""
        own = [entry["set"]] if isinstance(entry.get("set"), dict) else []
        factors = [factor for name, factor in self._factors_in(entry).items() if name != without]
        factors += self._staircases_in(entry)
        firsts = [level for factor in factors for level in self._overlays_of(factor)[:1]]
        return [as_typed(TrialSettings, overlay) for overlay in (*own, *firsts)]

    def _factors_in(self, entry: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
        factors = self._given.get("factors")
        crossed = as_list(entry.get("cross"))
        return {
            name: factor
            for name, factor in (factors.items() if isinstance(factors, dict) else ())
            if isinstance(factor, dict) and (name in crossed or factor.get("varies") == "participants")
        }

    def _staircases_in(self, entry: Mapping[str, Any]) -> list[dict[str, Any]]:
        """Return each as a factor with one of its values for a level."""
        staircases = self._given.get("staircases")
        used = [*as_list(entry.get("adapt")), *as_list(entry.get("hold"))]
        return [
            {"sets": each.get("sets"), "levels": as_list(each.get("values") or each.get("start"))[:1]}
            for name, each in (staircases.items() if isinstance(staircases, dict) else ())
            if name in used and isinstance(each, dict)
        ]

    def _overlays_of(self, factor: Mapping[str, Any]) -> list[Overlay]:
        """Return a factor's levels, not yet checked."""
        levels = factor.get("levels")
        values = list(levels.values()) if isinstance(levels, dict) else as_list(levels)
        if isinstance(factor.get("sets"), str):
            try:
                return [self._level_for(factor["sets"], value) for value in values]
            except ValueError:
                return []
        return [value if isinstance(value, dict) else {} for value in values]

    def _fill_in_base(self) -> None:
        """A group such as `window` may lack a setting that every cell is given. It takes the first cell's."""
        for fault in self._base_faults():
            place = tuple(fault["loc"])
            if fault["type"] == "missing":
                entries = [each for each in self._entries() if each.get("task") == place[0]]
                found = [self._always_set(entry, place) for entry in entries]
                if found and all(found):
                    self._given = merged(self._given, found[0])
                    self._base = None

    def _always_set(self, entry: Mapping[str, Any], place: Place) -> Overlay:
        """Return an overlay of just one setting, if every cell of an entry has a value for it."""
        layers = [[entry["set"]]] if isinstance(entry.get("set"), dict) else []
        layers += map(self._overlays_of, self._factors_in(entry).values())
        layers += map(self._overlays_of, self._staircases_in(entry))
        for overlays in filter(None, layers):
            found = [
                [leaf for leaf in leaves(overlay) if tuple(map(pixel_key, leaf[0])) == place]
                for overlay in overlays
            ]
            if all(found):
                typed_place, value = found[0][0]
                return overlay_at(path_to(typed_place), value)
        return {}

    def unchangeable(self, overlay: Overlay) -> Iterator[Fault]:
        remedy = "this is the same for the whole study. Move it out of the level or block"
        for key, value in overlay.items():
            if key in self._for_the_whole_study or key in TrialSettings.FIXED:
                yield value_fault((key,), remedy)
            elif isinstance(value, dict):
                own = getattr(group_under(TrialSettings, key), "FIXED", ())
                fixed = [name for name in value if place_at(str(name))[0] in own]
                yield from (value_fault((key, name), remedy) for name in fixed)

    def _settings(self) -> TrialSettings:
        """Return the protocol's own settings or, if they have faults, the defaults."""
        if self._base is None:
            self._base_faults()
        assert self._base is not None
        return self._base

    def _base_faults(self) -> list[Fault]:
        own = {key: value for key, value in self._given.items() if key not in self._for_the_whole_study}
        faults = []
        try:
            self._base = TrialSettings.model_validate(own, context=self._context)
        except ValidationError as error:
            self._base = TrialSettings()
            faults = faults_in(error)
        self._base_is_sound = not faults
        return faults


def _level_name(value: Any) -> str:
    """Return what the tables call a value: `6`, `red`, `none` or `[255, 0, 0]`."""
    if isinstance(value, Typed) and (value.value is None or type(value.value) is bool):
        value = value.value
    if isinstance(value, list):
        return f"[{', '.join(map(_level_name, value))}]"
    if isinstance(value, dict):
        return ", ".join(f"{key} {_level_name(each)}" for key, each in value.items())
    return str(value) if isinstance(value, str) else str(value).lower()


def _as_stored(overlay: Overlay, laid: Mapping[str, Any], model: Any) -> Overlay:
    """Return the checked values of just those keys that an overlay has. `laid` has all, as plain data."""
    stored = {}
    for typed_key, typed in overlay.items():
        if _is_dotted(typed_key, model):
            stored[".".join(map(pixel_key, typed_key.split(".")))] = part_at(laid, typed_key)
            continue
        key = str(typed_key) if isinstance(model, list) else pixel_key(typed_key)
        inner = group_under(model, key)
        if inner and laid[key] and isinstance(typed or {}, dict):
            stored[key] = _as_stored(typed or {}, laid[key], inner)
        else:
            stored[key] = laid[key]
    return stored
