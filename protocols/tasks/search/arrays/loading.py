"""The pictures that a study's arrays show."""

from collections.abc import Iterator

from gazeforage.protocols.planning.design import cells_of_task
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.protocols.tasks.items.pictures import NamedPicture, pictures_named
from gazeforage.protocols.tasks.search.arrays.recipe import recipe_of
from gazeforage.protocols.tasks.search.settings import search_of


def pictures_of_arrays(protocol: Protocol) -> list[NamedPicture]:
    """Return each once, where it is first named, with its largest size."""
    pictures: dict[str, NamedPicture] = {}
    for picture in _every_use(protocol):
        first = pictures.setdefault(picture.name, picture)
        if picture.side_px > first.side_px:
            pictures[picture.name] = first._replace(side_px=picture.side_px)
    return list(pictures.values())


def _every_use(protocol: Protocol) -> Iterator[NamedPicture]:
    for cell in cells_of_task(protocol, "search"):
        search = search_of(cell.settings)
        if search.array is None:
            continue
        item_px = search.array.side_px
        for name, kind in recipe_of(cell.settings).kinds.items():
            if any(layer.picture is not None for layer in kind.layers):
                yield from pictures_named(kind, cell.place_of("search", "array", "kinds", name), item_px)
        for index, change in enumerate(search.changes):
            yield from pictures_named(change.set, cell.place_of("search", "changes", index, "set"), item_px)
