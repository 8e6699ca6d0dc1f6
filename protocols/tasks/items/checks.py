"""Whether kinds are complete, can be drawn, and can be told apart. This is judged for each cell."""

import math
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache

import numpy as np
from msgspec import structs
from numpy.typing import NDArray
from PIL import Image

from gazeforage.protocols.schema.settings import Place
from gazeforage.protocols.tasks.items.distributions import choices_of
from gazeforage.protocols.tasks.items.kinds import FIGURES, Looks, applies, typical_appearances
from gazeforage.stimuli.gallery import Gallery
from gazeforage.stimuli.geometry import Colour
from gazeforage.stimuli.items.appearance import STROKED, Appearance
from gazeforage.stimuli.legibility import MIN_CONTRAST, contrast, lacking
from gazeforage.stimuli.render import GREY, Renderer
from gazeforage.stimuli.text.fonts import Font

KindFault = tuple[Place, str]
"""The keys that lead from a kind to the setting at fault, and what is wrong."""
_IS_FOR = {
    "colour": "a text, or a shape other than gabor",
    "outline": "a shape other than gabor",
    "width_px": "a bar, cross, T, L or C, or a shape with `outline: true`",
    "offset": "a T or L",
}
_LEAST_CAPITAL_PX = 7
_COMPARED_PX = 96
_ROUNDING_LEVELS = 1


def incomplete(kind: Looks) -> Iterator[KindFault]:
    """Yield what a kind lacks, and each key that would do nothing."""
    for depth, layer in enumerate(kind.layers):
        place = ("inside",) * depth
        figures = [key for key in FIGURES if key in layer.said]
        if len(figures) != 1:
            found = f", not {' and '.join(figures)}" if figures else ""
            yield place, f"give one of shape, text and picture{found}."
            continue
        is_text = layer.text is not None
        is_hollow = any(choices_of(layer.outline))
        shapes = choices_of(layer.shape)
        for key in layer.said:
            if not any(applies(key, shape, is_text=is_text, is_hollow=is_hollow) for shape in shapes):
                what = figures[0] if layer.shape is None else " or ".join(shapes)
                needs = _IS_FOR.get(key, "a gabor")
                yield (*place, key), f"this is for {needs}, and would do nothing to a {what}. Remove it."


def kind_faults(kind: Looks, item_px: float, ink: Colour, background: Colour) -> list[KindFault]:
    """Return all that keeps a kind from being drawn as it is written."""
    faults = list(incomplete(kind))
    if faults:
        return faults
    for item in typical_appearances(kind, item_px, ink):
        faults += undrawable(item, background)
    return list(dict(faults).items())


def undrawable(item: Appearance, background: Colour) -> Iterator[KindFault]:
    """Yield what would make an item unseen, or other than it is said to be."""
    behind = background
    for depth, layer in enumerate(item.layers):
        place = ("inside",) * depth
        if layer.colour == behind and layer.inside is None:
            what = "the shape around it" if behind != background else "look.background"
            yield (*place, "colour"), f"it has the colour of {what}, {list(behind)}, so it cannot be seen."
        elif layer.text is not None:
            yield from _text_faults(layer, behind, place)
        if layer.shape == "gabor" and layer.cycle_px < 2:
            yield (*place, "size_px"), f"a Gabor of {layer.size_px:g} px has stripes finer than the pixels."
        elif layer.width_px is not None and layer.width_px > _widest_px(layer):
            message = f"{layer.width_px:g} px is too wide for a {layer.shape} of {layer.size_px:g} px."
            yield (*place, "width_px"), f"{message} The most is {_widest_px(layer):g}."
        if layer.shape is not None and layer.shape not in STROKED and not layer.outline:
            behind = layer.colour or behind


def _widest_px(item: Appearance) -> float:
    return item.size_px if item.shape == "bar" else item.size_px / 2


def _text_faults(item: Appearance, behind: Colour, place: Place) -> Iterator[KindFault]:
    found = contrast(item.colour or behind, behind)
    if found < MIN_CONTRAST:
        message = f"the text is too faint on {list(behind)}: the contrast is {math.floor(found)}"
        yield (*place, "colour"), f"{message}, and reading needs {MIN_CONTRAST}."
    if item.size_px < _LEAST_CAPITAL_PX:
        message = f"capitals of {item.size_px:g} px are too small to read"
        yield (*place, "size_px"), f"{message}. The least is {_LEAST_CAPITAL_PX}."


def faults_on_rig(looks: Looks, font: Font, background: Colour, gamma: float | None) -> Iterator[KindFault]:
    """Yield the faults of one layer of a kind or a change that show only with the font and the display."""
    if looks.text is not None:
        message = lacking("".join(choices_of(looks.text)), font)
        if message is not None:
            yield ("text",), message
    if "gabor" not in choices_of(looks.shape) and looks.contrast is None:
        return
    remedy = "Set look.background to a middle grey, such as [128, 128, 128]."
    if max(background) == 0:
        yield (), f"a Gabor varies about the background, and black cannot vary. {remedy}"
        return
    most = (256 / max(background)) ** (gamma or 1) - 1
    asked = 1 if looks.contrast is None else max(choices_of(looks.contrast))
    if asked > most:
        most = math.floor(100 * most) / 100
        yield ("contrast",), f"on {list(background)}, a Gabor's contrast can be {most:g} at most. {remedy}"


def look_alike(one: Looks, other: Looks, item_px: float, ink: Colour) -> bool:
    """Return whether two complete kinds cannot be told apart: some typical item of each has the same pixels.

    So a bar at 0 is like one at 180. Overlapping `normal` distributions are not, if their means differ.
    """
    return any(True for _ in alike_pairs([one, other], item_px, ink))


def alike_pairs(kinds: Sequence[Looks], item_px: float, ink: Colour) -> Iterator[tuple[int, int]]:
    """Yield the positions of kinds that `look_alike`, the earlier first. A pair may come more than once."""
    seen: dict[object, list[tuple[int, Appearance]]] = {}
    for later, kind in enumerate(kinds):
        for item in typical_appearances(kind, item_px, ink):
            others = seen.setdefault(_plain_facts(item), [])
            yield from (
                (earlier, later) for earlier, each in others if earlier < later and same_to_see(each, item)
            )
            others.append((later, item))


def same_to_see(one: Appearance, other: Appearance) -> bool:
    """Return whether two items have the same pixels."""
    if one == other:
        return True
    if _plain_facts(one) != _plain_facts(other):
        return False
    if any(layer.picture is not None for layer in one.layers):
        return _turned_once(one) == _turned_once(other)
    return bool(abs(_pixels(one) - _pixels(other)).max() <= _ROUNDING_LEVELS)


def _plain_facts(item: Appearance) -> tuple[object, ...]:
    """Return what no symmetry can make up for."""
    return tuple(
        (layer.colour, layer.text, layer.picture, layer.contrast, layer.size_px) for layer in item.layers
    )


def _turned_once(item: Appearance) -> list[Appearance]:
    return [structs.replace(layer, rotation=layer.rotation % 360, inside=None) for layer in item.layers]


@cache
def _renderer() -> Renderer:
    return Renderer(Gallery({}))


@lru_cache(maxsize=512)
def _pixels(item: Appearance) -> NDArray[np.int16]:
    """Return an item's colours, weighted by how much they cover, and that cover, at a common size."""
    tile = _renderer().item(item.scaled(_COMPARED_PX / 2 / max(item.extent_px)), GREY)
    canvas = Image.new("RGBA", (_COMPARED_PX, _COMPARED_PX))
    canvas.paste(tile, ((_COMPARED_PX - tile.width) // 2, (_COMPARED_PX - tile.height) // 2))
    on_grey = Image.alpha_composite(Image.new("RGBA", canvas.size, GREY), canvas)
    on_grey.putalpha(canvas.getchannel("A") if item.shape != "gabor" else 0)
    return np.asarray(on_grey, dtype=np.int16)
