"""What a participant sees, as data. The window draws it; `Renderer` turns it into pixels."""

import operator
from typing import Literal, get_args

from msgspec import Struct, structs

from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.geometry import Box, Colour, Point, Size
from gazeforage.stimuli.items.appearance import Appearance
from gazeforage.stimuli.items.arrays import Array, Grid, Scatter
from gazeforage.stimuli.prompts import Prompt

POINTER_DOT_RADIUS_PX = 3


class Picture(Struct, frozen=True):
    """The gallery's picture `key`, stretched to `box`."""

    key: str
    box: Box


class LoneItem(Struct, frozen=True):
    """One item with this `appearance`, as an array would draw it, with its middle at `x_px`, `y_px`."""

    appearance: Appearance
    x_px: int
    y_px: int

    @property
    def box(self) -> Box:
        return self.appearance.box_at(self.x_px, self.y_px)


class Text(Struct, frozen=True):
    """`text` in letters of `size_px` and a `colour`, wrapped to `width_px`.

    `x_px`, `y_px` is its middle, or with the `anchor` "right" the middle of its right edge.
    """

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
    """A line of some `width_px` and `colour`, just outside `box`."""

    box: Box
    width_px: int
    colour: Colour


class Disc(Struct, frozen=True):
    """A filled circle of `radius_px` at `x_px`, `y_px`. A `colour` is red, green and blue, from 0 to 255."""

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
    """A circle around `x_px`, `y_px`, whose line of `width_px` and `colour` is centred on `radius_px`.

    With `growth`, the radius changes with time.
    """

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


class GazeWindow(Struct, frozen=True):
    """A picture or array, covered `outside` or `inside` a circle around gaze. With no gaze it is all grey.

    The cover is grey, or the picture blurred by a Gaussian whose SD is `blur_px`. Items that drift
    cannot be blurred.
    """

    picture: Picture | Scatter
    radius_px: int
    hides: Literal["outside", "inside"]
    blur_px: int | None = None
    gaze_px: Point | None = None

    @property
    def box(self) -> Box:
        return self.picture.box if isinstance(self.picture, Picture) else Box(0, 0, *self.picture.size_px)


Element = Picture | LoneItem | Grid | Scatter | GazeWindow | Text | Number | Outline | Disc | Ring


def unknown_element(element: object) -> GazeforageError:
    known = ", ".join(kind.__name__ for kind in get_args(Element))
    return GazeforageError(
        f"A screen holds a {type(element).__name__}, which cannot be drawn. Its elements may be: {known}."
    )


class Spot(Struct, frozen=True):
    """Asks the gaze source for a `Held` event once gaze has stayed near a point for `dwell_s`."""

    x_px: float
    y_px: float
    tolerance_px: float
    dwell_s: float
    timeout_s: float


class Area(Struct, frozen=True):
    """An interest area for Data Viewer: a `label` for a `box`. It is not drawn, and agents never see it."""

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
    background
        Red, green and blue, from 0 to 255.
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
    n_changes
        Raise it when some of its items change by the protocol's `changes`. The photodiode marks that.
    awaits_saccade
        Whether it wants to hear of a saccade as it begins, to change before the eyes land.
    ink
        The colour of what the window adds, such as the pointer's dot.
    hint, hint_px
        A line for the bottom edge of the display, clear of the task, and its height.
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
    hint: str = ""
    hint_px: int = 22
    awaits_saccade: bool = False
    n_changes: int = 0

    def hint_on(self, display_px: Size) -> Text:
        """Return the hint in display pixels."""
        width, height = display_px
        room_px = height - self.origin_px(display_px)[1] - self.size_px[1]
        above_edge_px = self.hint_px * 3 // 2
        if room_px > self.hint_px * 5 // 4:  # it fits under the stimulus, if only just
            above_edge_px = min(above_edge_px, room_px // 2)
        return Text(self.hint, width // 2, height - above_edge_px, self.hint_px, self.ink, width)

    def origin_px(self, display_px: Size) -> tuple[int, int]:
        """Return where the stimulus origin lies on a display, from the display's top left."""
        width, height = self.size_px
        return (display_px[0] - width) // 2, (display_px[1] - height - self.band_px) // 2 + self.band_px

    @property
    def array(self) -> Array | None:
        """Its array, which may lie behind a gaze window."""
        for element in map(_uncovered, self.elements):
            if isinstance(element, Array):
                return element
        return None

    @property
    def shows_stimulus(self) -> bool:
        """A timed screen may be empty, as between two looks."""
        return self.timed and bool(self.elements)

    @property
    def drifts(self) -> bool:
        return any(
            type(each) is Scatter and each.since_s is not None for each in map(_uncovered, self.elements)
        )

    @property
    def follows_gaze(self) -> bool:
        return any(type(element) is GazeWindow for element in self.elements)

    def without_window(self) -> "Screen":
        """Return the screen with any gaze window's whole picture in its place."""
        return structs.replace(self, elements=tuple(map(_uncovered, self.elements)))

    def at(self, t_s: float, gaze_px: Point | None = None) -> "Screen":
        """Return the frame for a time: with a growing ring, drifting items or a window in its place."""
        elements = tuple(_element_at(element, t_s, gaze_px) for element in self.elements)
        if all(map(operator.is_, elements, self.elements)):
            return self
        return structs.replace(self, elements=elements)


def _uncovered(element: Element) -> Element:
    return element.picture if type(element) is GazeWindow else element


def _element_at(element: Element, t_s: float, gaze_px: Point | None) -> Element:
    if type(element) is GazeWindow:
        picture = element.picture.at(t_s) if type(element.picture) is Scatter else element.picture
        return structs.replace(element, picture=picture, gaze_px=gaze_px)
    return element.at(t_s) if isinstance(element, Ring | Scatter) else element
