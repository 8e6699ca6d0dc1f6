"""What a participant sees, as data. The window draws it; `Renderer` turns it into pixels."""

from typing import Literal

from msgspec import Struct, structs

from gazeforage.stimuli.geometry import Box, Colour, Size
from gazeforage.stimuli.prompts import Prompt

POINTER_DOT_RADIUS_PX = 3


class Picture(Struct, frozen=True):
    """The gallery's picture `key`, stretched to `box`."""

    key: str
    box: Box


class Grid(Struct, frozen=True):
    """A foraging array with its top left at the origin.

    `cells` holds a gallery key or None for each cell, row by row. `layout` counts shuffles from 0.
    """

    rows: int
    columns: int
    cell_px: int
    cells: tuple[str | None, ...]
    layout: int = 0

    def cell_at(self, x_px: float, y_px: float) -> int | None:
        """Return the index of the cell under a point, or None off the array."""
        row, column = int(y_px // self.cell_px), int(x_px // self.cell_px)
        return row * self.columns + column if 0 <= row < self.rows and 0 <= column < self.columns else None

    def box(self, cell: int) -> Box:
        row, column = divmod(cell, self.columns)
        return Box(column * self.cell_px, row * self.cell_px, self.cell_px, self.cell_px)


class Text(Struct, frozen=True):
    """Lines of text wrapped to `width_px`. The point is their middle, or the middle of their right edge."""

    text: str
    x_px: int
    y_px: int
    size_px: int
    colour: Colour
    width_px: int
    anchor: Literal["centre", "right"] = "centre"


class Number(Struct, frozen=True):
    """A whole number set in digits of equal width, so that it can change without laying out text."""

    value: int
    x_px: int
    y_px: int
    size_px: int
    colour: Colour
    anchor: Literal["centre", "left"] = "centre"


class Outline(Struct, frozen=True):
    """A line just outside `box`."""

    box: Box
    width_px: int
    colour: Colour


class Disc(Struct, frozen=True):
    """A filled circle."""

    x_px: float
    y_px: float
    radius_px: float
    colour: Colour


class Growth(Struct, frozen=True):
    """While a button is held, a ring changes by `step_px` at `from_s` and then every `every_s`."""

    from_s: float
    every_s: float
    step_px: int
    min_px: int
    max_px: int


class Ring(Struct, frozen=True):
    """A circle whose line is centred on `radius_px`."""

    x_px: float
    y_px: float
    radius_px: int
    width_px: int
    colour: Colour
    growth: Growth | None = None

    def at(self, t_s: float) -> "Ring":
        """Return the ring as it stands at a time on the session clock."""
        growth = self.growth
        if growth is None:
            return self
        steps = max(0, 1 + int((t_s - growth.from_s) // growth.every_s))
        radius_px = min(growth.max_px, max(growth.min_px, self.radius_px + steps * growth.step_px))
        return structs.replace(self, radius_px=radius_px, growth=None)


Element = Picture | Grid | Text | Number | Outline | Disc | Ring


class Spot(Struct, frozen=True):
    """Asks the gaze source for a `Held` event once gaze has stayed near a point for `dwell_s`."""

    x_px: float
    y_px: float
    tolerance_px: float
    dwell_s: float
    timeout_s: float


class Area(Struct, frozen=True):
    """An interest area for Data Viewer. It is not drawn, and no agent is told of it."""

    label: str
    box: Box


class Screen(Struct, frozen=True):
    """One display, as data. `Stage.make_screen` fills in its size and background.

    Attributes
    ----------
    phase
        Its name, for the EDF and the operator. Only its own task may act on that.
    size_px, band_px
        The array, scene or page, and room above it at negative y. Together they are centred on the display.
    elements
        What is drawn, in order, in pixels from the top left of `size_px`.
    pointer
        How the mouse is shown.
    spot, prompt
        What it wants: gaze on a point, and a key or a click.
    timed
        Whether it is the stimulus: fixations, track loss and dropped frames are counted while it is shown.
    areas
        Its interest areas.
    layout
        Raise it when a timed screen changes as a whole, as in a shuffle. The EDF and photodiode mark that.
    ink
        The colour of what the window adds, such as the pointer's dot.
    """

    phase: str
    size_px: Size
    background: Colour
    elements: tuple[Element, ...] = ()
    band_px: int = 0
    pointer: Literal["hidden", "arrow", "dot"] = "hidden"
    spot: Spot | None = None
    prompt: Prompt | None = None
    timed: bool = False
    areas: tuple[Area, ...] = ()
    layout: int = 0
    ink: Colour = (0, 0, 0)

    def origin_px(self, display_px: Size) -> tuple[int, int]:
        """Return where the stimulus origin lies on a display, from the display's top left."""
        width, height = self.size_px
        return (display_px[0] - width) // 2, (display_px[1] - height - self.band_px) // 2 + self.band_px

    def at(self, t_s: float) -> "Screen":
        """Return the screen as it stands at a time. Only a ring under a held button changes by itself."""
        if not any(isinstance(element, Ring) and element.growth for element in self.elements):
            return self
        elements = tuple(e.at(t_s) if isinstance(e, Ring) else e for e in self.elements)
        return structs.replace(self, elements=elements)
