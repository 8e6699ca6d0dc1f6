"""What search writes to a journal. Add fields with defaults, and never rename one."""

from gazeforage.protocols.outcomes import Outcome, TrialStarted


class SearchStarted(TrialStarted, tag="search", kw_only=True):
    """`scene` names an entry of the header's catalogue."""

    task: str = "search"
    scene: str
    max_saccades: int


class Searched(Outcome, tag="searched"):
    """The scene has gone, `blank_lag_s` after the deciding landing."""

    found: bool
    n_saccades: int
    blank_lag_s: float | None = None


class Located(Outcome, tag="located"):
    """The location click; `time_s` counts from the scene's offset."""

    x_px: float
    y_px: float
    time_s: float


class Sized(Outcome, tag="sized"):
    """The confirmed circle; `time_s` counts from the scene's offset."""

    radius_px: int
    time_s: float


RECORDS = (SearchStarted, Searched, Located, Sized)
