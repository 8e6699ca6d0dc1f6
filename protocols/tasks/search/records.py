"""What search writes to a journal. Add fields with defaults, and never rename one."""

from gazeforage.protocols.play.outcomes import Outcome, TrialStarted


class SearchStarted(TrialStarted, tag="search", kw_only=True):
    """`scene` names an entry of the header's catalogue. `absent` marks a built-in one without its target.

    `cued` names the words or pictures in the order shown, unless the cue was the scene's one picture.
    """

    task: str = "search"
    scene: str
    max_saccades: int | None
    absent: bool = False
    cued: tuple[str, ...] = ()


class Previewed(Outcome, tag="previewed"):
    """The glimpse was on the display for this long."""

    duration_s: float


class Searched(Outcome, tag="searched"):
    """The scene has gone, `blank_lag_s` after the deciding landing or key.

    `saccades_to_target` is given if the search went on after it was found. `too_small_s` has the onset of
    each saccade that was too small to count. `look_onsets_s` has each look's, if the scene came and went.
    """

    found: bool
    n_saccades: int
    blank_lag_s: float | None = None
    saccades_to_target: int | None = None
    too_small_s: tuple[float, ...] = ()
    look_onsets_s: tuple[float, ...] = ()


class Decided(Outcome, tag="decided"):
    """The answer, by a key or a report; `time_s` counts from the scene's onset."""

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


RECORDS = (SearchStarted, Previewed, Searched, Decided, Unanswered, Rated, Located, Sized)
