"""What is searched while a trial runs. A scene stands still; `arrays/playing.py` has what does not."""

import math

from gazeforage.protocols.play.events import Saccade, SaccadeBegan, Shown
from gazeforage.protocols.tasks.search.drawing import SearchTrial
from gazeforage.stimuli.gallery import key_of
from gazeforage.stimuli.geometry import Box
from gazeforage.stimuli.items.arrays import Scatter
from gazeforage.stimuli.scenes.clutter import absent_key
from gazeforage.stimuli.screen import Picture


class Stimulus:
    """Times are on the session clock.

    Attributes
    ----------
    has_changed
        Whether the display must show `element` anew. The rules clear it.
    next_s
        When it next changes by the clock.
    awaits_saccade
        Whether it will change as a saccade begins.
    whole_from_screen, whole_from_s
        The first screen on which all that is to come has come, and when that was, from the onset.
    """

    def __init__(self, trial: SearchTrial) -> None:
        self.has_changed = False
        self.whole_from_screen: float = 0
        self.whole_from_s = 0.0
        self._trial = trial

    @property
    def next_s(self) -> float:
        return math.inf

    @property
    def awaits_saccade(self) -> bool:
        return False

    @property
    def n_changes(self) -> int:
        return 0

    def element(self) -> Picture | Scatter:
        """Return what to put on the next screen."""
        record = self._trial.record
        key = absent_key(record.scene) if record.absent else key_of("scene", record.scene)
        return Picture(key, Box(0, 0, *self._trial.size_px))

    def target_at(self, t_s: float, *, if_hidden: bool = False) -> Box | None:
        """Return the target's box on the display at a time, if it is there to be seen."""
        target: Box | None = self._trial.dealt.target
        return target

    def follow_shown(self, shown: Shown) -> None:
        """One of its screens has appeared."""

    def follow_saccade(self, saccade: SaccadeBegan | Saccade) -> None:
        """The eyes have begun to move, or have landed."""

    def follow_gaze(self, x_px: float, y_px: float, t_s: float) -> None:
        """It is seen from a new place, or anew."""

    def go_on_to(self, t_s: float) -> None:
        """Time has reached `next_s`."""

    def layout_at(self, t_s: float) -> int | None:
        """Return how many shuffles had been shown by a time; None if it cannot shuffle."""
        return None
