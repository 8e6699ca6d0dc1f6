"""A font made on the spot, so that tests of Chinese, Japanese and Thai need none installed."""

from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen


def square_font(path, characters, flavor=None):
    """Write a font in which each of `characters` is a solid square, and advances by the font's size."""
    pen = TTGlyphPen(None)
    pen.moveTo((100, 0))
    for corner in ((100, 800), (900, 800), (900, 0)):
        pen.lineTo(corner)
    pen.closePath()
    blank = TTGlyphPen(None).glyph()
    builder = FontBuilder(1000)
    builder.setupGlyphOrder([".notdef", "space", "square"])
    builder.setupCharacterMap({ord(character): "square" for character in characters} | {32: "space"})
    builder.setupGlyf({".notdef": blank, "space": blank, "square": pen.glyph()})
    builder.setupHorizontalMetrics({".notdef": (500, 0), "space": (250, 0), "square": (1000, 100)})
    builder.setupHorizontalHeader(ascent=900, descent=-100)
    builder.setupNameTable({"familyName": "Squares", "styleName": "Regular"})
    builder.setupPost()
    builder.font.flavor = flavor
    builder.save(path)
    return path
