"""What the display is used for while the task waits: a pause, a calibration, or a drift check."""

from gazeforage.experiment.lab.display.timing import Frames
from gazeforage.experiment.lab.operator.controls import OperatorControls
from gazeforage.experiment.lab.session.overlays import Overlays
from gazeforage.experiment.lab.session.touch import TouchPad
from gazeforage.experiment.lab.trackers.base import LabContext, Tracker
from gazeforage.protocols.play.stage import calibration_page, page
from gazeforage.protocols.play.trial import TrialSpec
from gazeforage.protocols.play.wording import hint_text
from gazeforage.protocols.session.running import Session
from gazeforage.stimuli.screen import Screen

_READ_NOTICE_S = 2.0
_READ_EXPLANATION_S = 15.0
"""The space bar ends it sooner."""


class Asides:
    """Each blocks until it is over. The operator's keys work meanwhile, and the participant's are dropped."""

    def __init__(
        self,
        context: LabContext,
        session: Session,
        tracker: Tracker,
        frames: Frames,
        controls: OperatorControls,
        overlays: Overlays,
        touch: TouchPad,
    ) -> None:
        self._context = context
        self._session = session
        self._tracker = tracker
        self._frames = frames
        self._controls = controls
        self._operator = controls.operator
        self._overlays = overlays
        self._touch = touch
        self._has_explained = False

    def pause_or_recalibrate(self) -> None:
        """Do whichever the operator has asked for, until they want neither."""
        operator = self._operator
        while (operator.pause or operator.recalibrate) and not operator.stop and not self._tracker.fault:
            if operator.recalibrate:
                operator.recalibrate = False
                self._calibrate()
            else:
                self._controls.stepped_out("paused")
                self._notice(page(self._session.settings, self._session.settings.texts.paused))
        self._controls.stepped_out(None)
        operator.pause = operator.recalibrate = False

    def check_drift(self, trial: TrialSpec) -> bool:
        """Let the tracker get ready for a trial. Return False if that must be tried again."""
        self._controls.poll()  # a key from before the drift check must not accept it
        self._controls.stepped_out("drift_check")
        is_ready = self._tracker.ready_for(
            trial, lambda: self._waiting(self._operator.wants_something, taps=True)
        )
        self._controls.poll()
        self._controls.stepped_out(None)
        return is_ready

    def _calibrate(self) -> None:
        if not self._tracker.needs_calibration:
            return
        self._controls.stepped_out("calibration")
        settings, clock = self._session.settings, self._context.clock
        explains = not self._has_explained and bool(hint_text(settings, "hint_calibration"))
        self._has_explained = True
        notice = calibration_page(settings) if explains else page(settings, settings.texts.calibration)
        until_s = clock.now_s() + (_READ_EXPLANATION_S if explains else _READ_NOTICE_S)
        while clock.now_s() < until_s and not self._operator.stop:
            typed = self._notice(notice)
            if explains and " " in typed:
                break
        self._tracker.calibrate(lambda: self._waiting(bool(self._operator.stop)))
        self._operator.recalibrate = False  # asking for what is already under way
        self._controls.poll()

    def _notice(self, notice: Screen) -> list[str]:
        """Show a page for one frame, and return the keys that were typed meanwhile."""
        self._context.display.draw(self._touch.worded(notice), self._overlays.over(notice, None))
        self._frames.flip()
        return self._waiting(give_up=False, taps=True) or []

    def _waiting(self, give_up: bool, *, taps: bool = False) -> list[str] | None:
        """Keep the window and the operator's keys alive while the tracker has the display.

        With `taps`, a tap on a touch display stands for the space bar.
        """
        actions = self._controls.poll()
        self._controls.follow(self._session, None)
        keys, self._controls.tracker_keys = self._controls.tracker_keys, []
        if taps and any(map(self._touch.is_a_tap, actions)):
            keys.append(" ")
        return None if give_up else keys
