"""The files of foraging: its pictures and its table of conditions."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import cast

from gazeforage.protocols.planning.design import Cell, cells_of_task
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.protocols.schema.settings import Place, SettingError, path_named
from gazeforage.protocols.tasks.foraging.condition_table import read_conditions
from gazeforage.protocols.tasks.foraging.conditions import PUBLISHED_CONDITIONS, Condition, Distractor
from gazeforage.protocols.tasks.foraging.settings import foraging_of
from gazeforage.protocols.tasks.items.kinds import is_built_in, picture_key
from gazeforage.protocols.tasks.items.pictures import (
    NamedPicture,
    find_pictures_again,
    load_pictures,
    pictures_named,
)
from gazeforage.stimuli.catalogue import Catalogue
from gazeforage.stimuli.cores import on_all_cores
from gazeforage.stimuli.gallery import Source, Stimuli, key_of
from gazeforage.stimuli.items.cutouts import Shape, shape_source
from gazeforage.stimuli.items.pool import Pool, builtin_pool, folder_pool, item_source
from gazeforage.stimuli.scenes.finding import PictureSearch


def with_condition_table(folder: Path, protocol: Protocol) -> Protocol:
    foraging = foraging_of(protocol)
    if foraging.condition_table is None:
        return protocol
    table = read_conditions(path_named(folder, foraging.condition_table, "foraging", "condition_table"))
    for name in table.keys() & foraging.conditions.keys():
        if foraging.conditions[name] not in (table[name], PUBLISHED_CONDITIONS.get(name)):
            place = ("foraging", "conditions", name)
            raise SettingError("the condition table defines it too. Keep one.", place=place)
    foraging = foraging.model_copy(update={"conditions": foraging.conditions | table})
    return protocol.model_copy(update={"foraging": foraging})


def load_items(folder: Path, protocol: Protocol) -> Stimuli:
    pool = _pool(folder, protocol, _side_px(protocol)) if _uses_pool(protocol) else Pool((), {})
    pictures = _pictures_named(protocol)
    typed = foraging_of(protocol).pictures
    elsewhere = any(not is_built_in(each.name) and not (folder / each.name).exists() for each in pictures)
    also_in = path_named(folder, typed, "foraging", "pictures") if typed and elsewhere else None
    named = load_pictures(pictures, folder, also_in)
    for cell, condition in _with_named_kinds(protocol):
        _refuse_copies(cell, condition, named.sources)
    return _together(protocol, pool, named)


def find_items_again(protocol: Protocol, catalogue: Catalogue, search: PictureSearch) -> Stimuli:
    """Return those of a stored catalogue's pictures that can still be found."""
    pool = _pool_again(protocol, catalogue, search) if _uses_pool(protocol) else Pool((), {})
    return _together(protocol, pool, find_pictures_again(_pictures_named(protocol), catalogue, search))


def _together(protocol: Protocol, pool: Pool, named: Stimuli) -> Stimuli:
    sources = {**pool.sources, **named.sources}
    for _, condition in _with_named_kinds(protocol):
        for kind in condition.kinds:
            if kind.is_plain and kind.rgb is not None:
                sources[kind.key] = shape_source(cast(Shape, kind.shape), kind.rgb)
    return Stimuli(items=pool.items, pictures=named.pictures, sources=sources)


def _pool_again(protocol: Protocol, catalogue: Catalogue, search: PictureSearch) -> Pool:
    is_backed = foraging_of(protocol).backing is not None
    if foraging_of(protocol).pictures is None:
        return builtin_pool(is_backed=is_backed)
    side_px = _side_px(protocol)
    items = []
    sources = {}
    files = on_all_cores(
        "Opening the pictures", lambda item: search.picture(item.name, item.digest), catalogue.items
    )
    for item, file in zip(catalogue.items, files, strict=True):
        if file is not None:
            items.append(item)
            sources[key_of("item", item.name)] = item_source(file, side_px, is_backed=is_backed)
    return Pool(tuple(items), sources)


def _side_px(protocol: Protocol) -> int:
    """A study's own pictures are read at the largest size at which they are shown."""
    return max(foraging_of(cell.settings).side_px for cell in cells_of_task(protocol, "foraging"))


def _with_named_kinds(protocol: Protocol) -> list[tuple[Cell, Condition]]:
    named = []
    for cell in cells_of_task(protocol, "foraging"):
        condition = foraging_of(cell.settings).conditions.get(foraging_of(cell.settings).condition or "")
        if condition is not None and condition.targets:
            named.append((cell, condition))
    return named


def _uses_pool(protocol: Protocol) -> bool:
    return len(_with_named_kinds(protocol)) < len(cells_of_task(protocol, "foraging"))


def _pictures_named(protocol: Protocol) -> list[NamedPicture]:
    side_px = _side_px(protocol)
    named: list[NamedPicture] = []
    for cell, condition in _with_named_kinds(protocol):
        for kind, place in _with_places(cell, condition):
            named += pictures_named(kind, place, side_px)
    for cell in cells_of_task(protocol, "foraging"):
        for index, change in enumerate(foraging_of(cell.settings).changes):
            named += pictures_named(change.set, cell.place_of("foraging", "changes", index, "set"), side_px)
    return named


def _pool(folder: Path, protocol: Protocol, side_px: int) -> Pool:
    typed = foraging_of(protocol).pictures
    is_backed = foraging_of(protocol).backing is not None
    if typed is None:
        return builtin_pool(is_backed=is_backed)
    place = ("foraging", "pictures")
    pictures = path_named(folder, typed, *place)
    backgrounds = {cell.settings.look.background for cell in cells_of_task(protocol, "foraging")}
    pool = folder_pool(pictures, side_px=side_px, backgrounds=() if is_backed else sorted(backgrounds))
    if not pool.items:
        raise SettingError(f"{pictures} holds no pictures.", place=place)
    return pool


def _with_places(cell: Cell, condition: Condition) -> Iterator[tuple[Distractor, Place]]:
    """Yield the kinds that have a picture, each with its place in the protocol."""
    name = foraging_of(cell.settings).condition or ""
    for key, kinds in (("targets", condition.targets), ("distractors", condition.distractors)):
        for index, kind in enumerate(kinds):
            if any(layer.picture is not None for layer in kind.layers):
                yield kind, cell.place_of("foraging", "conditions", name, key, index)


def _refuse_copies(cell: Cell, condition: Condition, sources: Mapping[str, Source]) -> None:
    first_with: dict[str, str] = {}
    for kind, place in _with_places(cell, condition):
        for name, at, _ in pictures_named(kind, place, 1):
            first = first_with.setdefault(sources[picture_key(name)].digest, name)
            if first != name:
                raise SettingError(f"{name} is a copy of {first}, so they cannot be told apart.", place=at)
