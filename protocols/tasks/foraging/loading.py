"""The files of foraging: its pictures and its table of conditions."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from gazeforage.protocols.planning.design import Cell, cells_of_task
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.protocols.schema.settings import Place, SettingError, path_named
from gazeforage.protocols.tasks.foraging.condition_table import read_conditions
from gazeforage.protocols.tasks.foraging.conditions import PUBLISHED_CONDITIONS, Condition, Distractor
from gazeforage.protocols.tasks.foraging.settings import foraging_of
from gazeforage.stimuli.catalogue import Catalogue, Illustration
from gazeforage.stimuli.cores import on_all_cores
from gazeforage.stimuli.errors import closest
from gazeforage.stimuli.files.images import BLANK, PictureFile, picture_file
from gazeforage.stimuli.gallery import Source, Stimuli, key_of, name_of
from gazeforage.stimuli.items.cutouts import file_source, shape_source
from gazeforage.stimuli.items.pool import Pool, builtin_pool, folder_pool, item_source, object_sources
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
    side_px = _side_px(protocol)
    pool = _pool(folder, protocol, side_px) if _uses_pool(protocol) else Pool((), {})

    def named_file(name: str, place: Place) -> PictureFile:
        file = picture_file(_picture_path(folder, protocol, name, place))
        if file.flaw != BLANK:
            file.warn_of_flaw()
        elif not file.rgba(file.size_px).getbbox():  # white is seen on the background; transparency is not
            raise SettingError(f"{file.path} {BLANK}", place=place)
        return file

    named = _named_kinds(protocol, named_file)
    for cell, condition in _with_named_kinds(protocol):
        _refuse_copies(cell, condition, named.sources)
    return Stimuli(items=pool.items, pictures=named.pictures, sources={**pool.sources, **named.sources})


def find_items_again(protocol: Protocol, catalogue: Catalogue, search: PictureSearch) -> Stimuli:
    """Return those of a stored catalogue's pictures that can still be found."""
    digests = {picture.name: picture.digest for picture in catalogue.pictures}
    named = _named_kinds(protocol, lambda name, _: search.picture(name, digests[name]))
    if not _uses_pool(protocol):
        return named
    pool = _pool_again(protocol, catalogue, search)
    return Stimuli(items=pool.items, pictures=named.pictures, sources={**pool.sources, **named.sources})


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


def _named_kinds(protocol: Protocol, file_for: Callable[[str, Place], PictureFile | None]) -> Stimuli:
    side_px = _side_px(protocol)
    sources: dict[str, Source] = {}
    pictures = []
    for cell, condition in _with_named_kinds(protocol):
        for kind, place in _with_places(cell, condition):
            if kind.key in sources:
                continue
            if kind.shape is not None and kind.rgb is not None:
                sources[kind.key] = shape_source(kind.shape, kind.rgb)
            elif kind.is_built_in:
                sources[kind.key] = _built_in(kind, place)
                pictures.append(Illustration(kind.name, sources[kind.key].digest, (side_px, side_px)))
            elif file := file_for(kind.name, place):
                sources[kind.key] = file_source(file, side_px)
                pictures.append(Illustration(kind.name, file.digest, file.size_px))
    return Stimuli(pictures=tuple(pictures), sources=sources)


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
    name = foraging_of(cell.settings).condition or ""
    for key, kinds in (("targets", condition.targets), ("distractors", condition.distractors)):
        for index, kind in enumerate(kinds):
            yield kind, cell.place_of("foraging", "conditions", name, key, index, "picture")


def _built_in(kind: Distractor, place: Place) -> Source:
    sources = object_sources()
    if kind.key not in sources:
        hint = closest(kind.name, [name_of(key) for key in sources])
        message = f"there is no built-in picture {kind.name}.{hint} For a file, give its extension too."
        raise SettingError(message, place=place)
    return sources[kind.key]


def _picture_path(folder: Path, protocol: Protocol, typed: str, place: Place) -> Path:
    """A named picture lies in the study's folder, or else in that of `pictures`."""
    pictures = foraging_of(protocol).pictures
    if pictures is not None and not (folder / typed).exists():
        folder = path_named(folder, pictures, "foraging", "pictures")
    return path_named(folder, typed, *place)


def _refuse_copies(cell: Cell, condition: Condition, sources: Mapping[str, Source]) -> None:
    first_with: dict[str, str] = {}
    for kind, place in _with_places(cell, condition):
        first = first_with.setdefault(sources[kind.key].digest, kind.name)
        if first != kind.name:
            raise SettingError(
                f"{kind.name} is a copy of {first}, so they cannot be told apart.", place=place
            )
