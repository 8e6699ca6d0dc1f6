"""From a text in any script to lines of glyphs: where it breaks, and in which order it is read."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from bidi import get_base_level, get_display  # type: ignore[import-untyped]

from gazeforage.stimuli.text.fonts import UNITS_PER_PX, Font, Glyph, script_of

_SPACES = re.compile(r"[^\S\u00a0\u2007\u202f\u3000]+")
"""White space, except the no-break spaces and the wide one of Chinese and Japanese."""
_WITHOUT_SPACES = re.compile(
    "["
    "\u0e00-\u109f"  # Thai, Lao, Tibetan and Myanmar
    "\u1780-\u17ff"  # Khmer
    "\u200b"  # the zero-width space, which allows a break in any script
    "\u2e80-\ua4cf\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff"  # Chinese, Japanese and Yi
    "]"
)


class ShapedLine(NamedTuple):
    text: str
    glyphs: list[Glyph]
    """From left to right."""

    @property
    def advance(self) -> int:
        return sum(glyph.advance for glyph in self.glyphs)

    @property
    def width_px(self) -> float:
        return self.advance / UNITS_PER_PX


class _Run(NamedTuple):
    """Characters of one script, at one level of the bidirectional algorithm. Odd levels run leftwards."""

    text: str
    level: int
    script: str | None


def break_lines(text: str, font: Font, width_px: int) -> list[ShapedLine]:
    """Return a text as lines that fit a width. A word that is too wide gets a line to itself."""
    lines: list[ShapedLine] = []
    # A file's name or a YAML escape can hold half of a character, which the libraries do not take.
    whole = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    for typed in whole.split("\n"):
        paragraph = _SPACES.sub(" ", typed).strip(" ")
        lines += _wrap(paragraph, font, width_px) if paragraph else [ShapedLine("", [])]
    return lines


def _wrap(paragraph: str, font: Font, width_px: int) -> Iterator[ShapedLine]:
    styles = list(zip(_levels(paragraph), _scripts(paragraph), strict=True))

    def line_of(start: int, end: int) -> ShapedLine:
        text = paragraph[start:end].rstrip(" ")
        return ShapedLine(text, _glyphs(text, styles[start:end], font))

    start = 0
    end = 0
    line = ShapedLine("", [])
    for piece in _pieces(paragraph):
        longer = line_of(start, end + len(piece))
        if line.text and longer.width_px > width_px:
            yield line
            start = end
            longer = line_of(start, end + len(piece))
        line = longer
        end += len(piece)
    yield line


def _pieces(paragraph: str) -> Iterator[str]:
    """Cut a paragraph wherever a line may end: after a space, or by ICU's rules in scripts that have none."""
    for word in re.findall("[^ ]+ ?", paragraph):
        if _WITHOUT_SPACES.search(word):
            from icu4py.breakers import LineBreaker  # it is large, and most studies never need it

            yield from LineBreaker(word, "und")
        else:
            yield word


def _levels(paragraph: str) -> list[int]:
    """Return each character's level by Unicode's bidirectional algorithm (UAX 9).

    python-bidi gives levels only in its report, which lists one for each byte of UTF-8.
    """
    direction = "R" if get_base_level(paragraph) else "L"
    report = str(get_display(paragraph, base_dir=direction, debug=True))
    listed = report.rpartition("levels: [")[2].partition("]")[0]
    of_bytes = [int(level) for level in re.findall(r"\d+", listed)]
    continues = range(0x80, 0xC0)
    return [level for byte, level in zip(paragraph.encode(), of_bytes, strict=True) if byte not in continues]


def _scripts(paragraph: str) -> Iterator[str | None]:
    """Yield each character's script. Spaces, digits and marks take that of the letter before them."""
    script = next(filter(None, map(script_of, paragraph)), None)
    for character in paragraph:
        script = script_of(character) or script
        yield script


def _glyphs(text: str, styles: list[tuple[int, str | None]], font: Font) -> list[Glyph]:
    runs = []
    start = 0
    for (level, script), members in groupby(styles[: len(text)]):
        end = start + len(list(members))
        runs.append(_Run(text[start:end], level, script))
        start = end
    glyphs = []
    for run in _left_to_right(runs):
        glyphs += font.shape(run.text, right_to_left=run.level % 2 == 1, script=run.script)
    return glyphs


def _left_to_right(runs: list[_Run]) -> list[_Run]:
    """Apply rule L2 of UAX 9: from the highest level down to 1, reverse each stretch at or above it."""
    for level in range(max(run.level for run in runs), 0, -1):
        reordered: list[_Run] = []
        for reverses, stretch in groupby(runs, key=lambda run: run.level >= level):
            members = list(stretch)
            reordered += reversed(members) if reverses else members
        runs = reordered
    return runs
