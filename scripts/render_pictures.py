"""Render the built-in pictures from Noto Color Emoji 2.042.

    python scripts/render_pictures.py NotoColorEmoji.ttf

A changed pool changes what participants see, and the shipped VF weights were trained on this one.
"""

import argparse
import hashlib
import json
import unicodedata
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageDraw, ImageFont

from gazeforage.agents.vision.backbone import Backbone
from gazeforage.agents.vision.backbone_file import BackboneOptions

FOLDER = Path(__file__).resolve().parents[1] / "stimuli" / "items" / "builtin"
TILE_PX, MARGIN_PX, COLUMNS = 64, 2, 32
FONT_PX = 109  # the font's only bitmap size
HELD_OUT_SHARE = 0.3
DUPLICATE_COSINE = 0.6
MIN_INK_SHARE = 0.12

# Code points of animals, plants, food, sports gear, clothes, tools, household things, buildings and vehicles.
OBJECTS = """
231A-231B 2328 23F0-23F3 2602 260E 2614-2615 2618 2692-2693 2696 2699 26BD-26BE 26C4 26CF 26F1-26F2 26F5 26F8
26FA 26FD 2702 2708-2709 270F 2712 1F302 1F30D 1F32D-1F37F 1F380-1F384 1F388-1F38A 1F38F-1F390 1F392-1F393
1F396-1F3A1 1F3A3-1F3BB 1F3BE-1F3C1 1F3C5-1F3C6 1F3C8-1F3C9 1F3CD-1F3D3 1F3DB 1F3E0-1F3E2 1F3ED-1F3F0
1F3F5-1F3FA 1F400-1F43F 1F451-1F462 1F484 1F48C-1F48E 1F490 1F4A1 1F4B0 1F4B3 1F4BA-1F4BF 1F4C1-1F4DA
1F4DC-1F4E3 1F4E6 1F4EB 1F4EE-1F4F1 1F4F7-1F4FD 1F50B-1F50D 1F511-1F512 1F514 1F516 1F526-1F529 1F52C-1F52E
1F56F-1F570 1F576-1F579 1F587-1F58D 1F5A5 1F5A8 1F5B1-1F5B2 1F5BC 1F5C2-1F5C4 1F5D1-1F5D3 1F5DC-1F5DE 1F5F3
1F5FA 1F5FC-1F5FD 1F5FF 1F680-1F6A2 1F6A4-1F6AA 1F6B2 1F6BF 1F6C1 1F6CB 1F6CD-1F6CF 1F6D2 1F6D6 1F6DD-1F6F0
1F6F3-1F6FC 1F916 1F93F-1F96F 1F97B-1F9AF 1F9B4 1F9BA 1F9BC-1F9BD 1F9C0-1F9CB 1F9E2-1F9FF 1FA70-1FA77
1FA79-1FA88 1FA90-1FABF 1FACE-1FACF 1FAD0-1FADB 2600-2601 2604 265F 2697 26A1 26D1 26D3 26F0 26F4 2744 2764
2B50 1F308 1F30A-1F30B 1F315 1F319 1F321 1F32A 1F3A2 1F3D5-1F3D7 1F3DC-1F3DD 1F3DF 1F3EB 1F47B 1F47E 1F4A7
1F4B5 1F4E5 1F525 1F5FB
"""
# Weapons, drugs and alcohol, underwear, religious objects, common phobias, innuendo, lettering, non-objects,
# and near-twins that ResNet-18 tells apart.
UNSUITABLE = """
aubergine|peach|bikini|briefs|one-piece swimsuit|beer mug|clinking beer mugs|wine glass|cocktail glass|
tropical drink|sake bottle and cup|bottle with popping cork|clinking glasses|tumbler glass|slot machine|
spider|spider web|cockroach|mosquito|fly|worm|scorpion|microbe|rat|snake|headstone|mouse trap|x-ray|crutch|
nazar amulet|hamsa|diya lamp|red gift envelope|firecracker|axe|pig nose|paw prints|pouring liquid|
leaf fluttering in wind|placard|identification card|cinema|calendar|tear-off calendar|name badge|rifle|
chart with upwards trend|chart with downwards trend|bar chart|musical note|multiple musical notes|
musical score|carousel|ticket|admission tickets|first place medal|second place medal|third place medal|
station|metro|bus stop|mountain railway|suspension railway|monorail|railway track|motorway|receipt|
dna double helix|ringed planet|wing|flower playing cards|newspaper|white flower|bow and arrow|wilted flower|
camera with flash|umbrella with rain drops|trolleybus|airplane arriving|light rail|oncoming taxi|low battery
"""


def candidates(font: ImageFont.FreeTypeFont) -> dict[str, Image.Image]:
    """Return the suitable emoji that the font and Python's Unicode tables both know, by name."""
    unsuitable = {name.strip() for name in UNSUITABLE.split("|")}
    tiles = {}
    for span in OBJECTS.split():
        ends = [int(end, 16) for end in span.split("-")]
        for character in map(chr, range(ends[0], ends[-1] + 1)):
            name = unicodedata.name(character, "").lower()
            tile = render(font, character) if name and name not in unsuitable else None
            if tile and (np.asarray(on_white(tile)).min(axis=2) < 225).mean() >= MIN_INK_SHARE:
                tiles[name.replace(" ", "-")] = tile
    return tiles


def render(font: ImageFont.FreeTypeFont, character: str) -> Image.Image | None:
    canvas = Image.new("RGBA", (160, 160), (255, 255, 255, 0))
    ImageDraw.Draw(canvas).text((8, 8), character, font=font, embedded_color=True)
    if not (box := canvas.getbbox(alpha_only=True)):
        return None
    glyph = canvas.crop(box)
    glyph.thumbnail((TILE_PX - 2 * MARGIN_PX,) * 2, Image.Resampling.LANCZOS)
    tile = Image.new("RGBA", (TILE_PX, TILE_PX))
    tile.paste(glyph, ((TILE_PX - glyph.width) // 2, (TILE_PX - glyph.height) // 2))
    return tile


def on_white(tile: Image.Image) -> Image.Image:
    return Image.alpha_composite(Image.new("RGBA", tile.size, "white"), tile).convert("RGB")


def distinct(tiles: dict[str, Image.Image]) -> list[str]:
    """Return the names left when each picture too like an earlier one, to ResNet-18, is dropped."""
    backbone = Backbone(BackboneOptions(), "cpu")
    features = backbone.features([on_white(tile) for tile in tiles.values()], [16])[16].flatten(1)
    unit = torch.nn.functional.normalize(features - features.mean(0))
    cosine = unit @ unit.T
    kept: list[int] = []
    for index in range(len(tiles)):
        if not (cosine[index, kept] >= DUPLICATE_COSINE).any():
            kept.append(index)
    return [list(tiles)[index] for index in kept]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("font", type=Path)
    tiles = candidates(ImageFont.truetype(parser.parse_args().font, FONT_PX))
    names = distinct(tiles)
    shuffled = sorted(names, key=lambda name: hashlib.sha256(name.encode()).digest())
    held_out = set(shuffled[: round(HELD_OUT_SHARE * len(names))])

    atlas = Image.new("RGBA", (COLUMNS * TILE_PX, -(-len(names) // COLUMNS) * TILE_PX))
    for index, name in enumerate(names):
        atlas.paste(tiles[name], (index % COLUMNS * TILE_PX, index // COLUMNS * TILE_PX))
    atlas.save(FOLDER / "pictures.png", optimize=True)
    pictures = [{"name": name, "held_out": name in held_out} for name in names]
    listing = {"version": 1, "tile_px": TILE_PX, "columns": COLUMNS, "pictures": pictures}
    (FOLDER / "pictures.json").write_text(json.dumps(listing, indent=1) + "\n", encoding="utf-8")
    print(f"{len(names)} of {len(tiles)} pictures kept; {len(held_out)} held out")


if __name__ == "__main__":
    main()
