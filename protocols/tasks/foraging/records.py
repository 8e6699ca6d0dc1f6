"""What foraging writes to a journal. Add fields with defaults, and never rename one."""

from gazeforage.protocols.play.outcomes import Outcome, TrialStarted
from gazeforage.protocols.tasks.items.changes import CHANGE_RECORDS, ItemStates
from gazeforage.protocols.tasks.items.memorisation import RecognitionAnswered, RecognitionSkipped
from gazeforage.stimuli.items.appearance import Appearance


class ForagingStarted(TrialStarted, tag="foraging", kw_only=True):
    """`items` indexes `targets + distractors`, once for each thing in the array.

    Unless the things are pictures of the gallery, `appearances` has how each was drawn, `hidden` those
    not shown at first, and `square_px` the side of the squares on whose middles they stand.
    """

    task: str = "foraging"
    condition: str
    targets: tuple[str, ...]
    values: tuple[int, ...]
    distractors: tuple[str, ...]
    items: tuple[int, ...]
    upper_bound: int
    appearances: tuple[Appearance, ...] = ()
    hidden: tuple[int, ...] = ()
    square_px: int | None = None

    @property
    def first_states(self) -> ItemStates:
        hidden = set(self.hidden)
        return ItemStates(self.appearances, tuple(thing not in hidden for thing in range(len(self.items))))


class LayoutShown(Outcome, tag="layout"):
    """`cells` holds the place of each of the trial's `items`, from 0: 0 if none, and -1 once it is taken.

    Items that do not fill their cells have their top left corners too, and those that drift their velocities.
    """

    layout: int
    onset_s: float
    cells: tuple[int, ...]
    corners_px: tuple[tuple[int, int], ...] = ()
    velocities_px_s: tuple[tuple[float, float], ...] = ()


class Clicked(Outcome, tag="clicked"):
    """A click on the array. `item` indexes `targets + distractors`, and is None for a blank.

    Unless the items fill their cells, `thing` is its position in the trial's `items`. If they drift,
    `frame_s` is the moment of their paths that was on the display.
    """

    time_s: float
    x_px: float
    y_px: float
    layout: int
    points: int
    item: int | None = None
    thing: int | None = None
    frame_s: float | None = None


class Arrived(Outcome, tag="arrived"):
    """The patch came at the end of the travel from the last, with no start dot."""


RECORDS = (
    RecognitionAnswered,
    RecognitionSkipped,
    ForagingStarted,
    LayoutShown,
    Clicked,
    Arrived,
    *CHANGE_RECORDS,
)
