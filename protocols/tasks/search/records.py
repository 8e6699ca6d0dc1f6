"""What search writes to a journal. Add fields with defaults, and never rename one."""

from msgspec import Struct

from gazeforage.protocols.play.outcomes import Outcome, TrialStarted
from gazeforage.protocols.tasks.items.changes import CHANGE_RECORDS, ItemStates
from gazeforage.protocols.tasks.items.layouts import Layout
from gazeforage.stimuli.geometry import Box, Point, Size
from gazeforage.stimuli.items.appearance import Appearance
from gazeforage.stimuli.items.arrays import Scatter
from gazeforage.stimuli.items.patterns import Noise


class DrawnArray(Struct, frozen=True, omit_defaults=True):
    """An array as it first appears. Its items' order says nothing of their kinds.

    Attributes
    ----------
    side_px
        Of the square on which each item is centred.
    kinds, appearances
        For each item: the name of its kind, and how it looks.
    target, hidden
        The target's position in those; and the kinds that are not visible at first.
    roles
        Given if the distractor that stands in for an absent target comes and goes as that would: for each
        item, the kind that `hidden` and the changes take it for.
    array_id
        Which of the participant's recurring arrays it is, if any.
    """

    size_px: Size
    side_px: int
    kinds: tuple[str, ...]
    appearances: tuple[Appearance, ...]
    layout: Layout
    target: int | None = None
    hidden: tuple[str, ...] = ()
    roles: tuple[str, ...] = ()
    noise: Noise | None = None
    array_id: str | None = None

    @property
    def states(self) -> ItemStates:
        return ItemStates(
            self.appearances, tuple(kind not in self.hidden for kind in self.roles or self.kinds)
        )

    def scatter(self, states: ItemStates, layout: Layout, number: int = 0) -> Scatter:
        """Return it after any changes and shuffles, as a screen shows it. `number` counts the shuffles."""
        return Scatter(
            self.size_px,
            self.side_px,
            states.cells,
            layout.corners_px,
            layout=number,
            velocities_px_s=layout.velocities_px_s,
            noise=self.noise,
        )


class SearchStarted(TrialStarted, tag="search", kw_only=True):
    """`scene` names an entry of the header's catalogue, or is empty for an `array`.

    `absent` marks an array or a built-in scene without its target. `start_px` is given unless it is the
    scene's own. `cued` names the words or pictures that were sought, unless that was one picture.
    """

    task: str = "search"
    scene: str
    max_saccades: int | None
    absent: bool = False
    cued: tuple[str, ...] = ()
    start_px: Point | None = None
    array: DrawnArray | None = None


class Shuffled(Outcome, tag="shuffled"):
    """The array's items took new places, for the time with this `number`."""

    number: int
    onset_s: float
    layout: Layout


class Previewed(Outcome, tag="previewed"):
    """The glimpse was on the display for this long."""

    duration_s: float


class Searched(Outcome, tag="searched"):
    """The scene has gone, `blank_lag_s` after the deciding landing or key.

    `saccades_to_target` is given if the search went on after it was found. `too_small_s` has the onset of
    each saccade that was too small to count. `look_onsets_s` has each look's, if the scene came and went.
    `target` is where it last stood, if it had moved or changed.
    """

    found: bool
    n_saccades: int
    blank_lag_s: float | None = None
    saccades_to_target: int | None = None
    too_small_s: tuple[float, ...] = ()
    look_onsets_s: tuple[float, ...] = ()
    target: Box | None = None


class Decided(Outcome, tag="decided"):
    """The answer, by a key or a report. The last kind of item became visible at `from_s`.

    Both times count from the scene's onset.
    """

    answer: str
    time_s: float
    from_s: float = 0.0


class Anticipated(Outcome, tag="anticipated"):
    """An answer key came before the last kind of item was visible, and was no answer."""

    answer: str
    time_s: float


class Unanswered(Outcome, tag="unanswered"):
    """The deadline passed with no answer key."""


class Rated(Outcome, tag="rated"):
    """`confidence` counts from 1."""

    confidence: int


class Located(Outcome, tag="located"):
    """A location click, which replaces any before it; `time_s` counts from the scene's offset."""

    x_px: float
    y_px: float
    time_s: float


class Sized(Outcome, tag="sized"):
    """The confirmed circle; `time_s` counts from the scene's offset."""

    radius_px: int
    time_s: float


_OF_THE_STIMULUS = (SearchStarted, Previewed, Shuffled, *CHANGE_RECORDS, Searched)
RECORDS = (*_OF_THE_STIMULUS, Anticipated, Decided, Unanswered, Rated, Located, Sized)
