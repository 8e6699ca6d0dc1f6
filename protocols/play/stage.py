"""What the rules show and record.

The rules are generators. `event = yield` waits for the next input, so they read in the order in which
a participant meets the screens.
"""

from collections.abc import Generator
from typing import Literal, TypeVar

from gazeforage.protocols.play.events import Abort, Event, SteppedOut
from gazeforage.protocols.play.outcomes import Outcome
from gazeforage.protocols.play.wording import hint_text
from gazeforage.protocols.schema.trial_settings import TrialSettings
from gazeforage.stimuli.geometry import Colour, Size
from gazeforage.stimuli.prompts import GoOn, Prompt
from gazeforage.stimuli.screen import Area, Element, Screen, Spot, Text, unknown_element

T = TypeVar("T")
Script = Generator[None, Event, T]


class Aborted(Exception):
    """Raised inside the rules when the operator or a fault ends what is running."""

    def __init__(self, event: Abort) -> None:
        self.event = event


def tidy_s(seconds: float) -> float:
    """Round a sum or difference of times to the microsecond."""
    return round(seconds * 1e6) / 1e6


def _hint_px(settings: TrialSettings) -> int:
    return max(1, round(0.8 * settings.look.text_px))


def page(settings: TrialSettings, text: str, *, waits: bool = False, hint: str = "") -> Screen:
    """Return a screen of text. One that `waits` for the space bar says so."""
    look = settings.look
    width, height = look.page_px
    if waits:
        text = f"{text}\n\n{settings.texts.go_on}"
    words = Text(text, width // 2, height // 2, look.text_px, look.ink, width)
    name = "instructions" if waits else "message"
    prompt = GoOn() if waits else None
    return Screen(
        name,
        look.page_px,
        look.background,
        (words,),
        prompt=prompt,
        ink=look.ink,
        hint=hint,
        hint_px=_hint_px(settings),
    )


def calibration_page(settings: TrialSettings) -> Screen:
    return page(
        settings, f"{settings.texts.calibration}\n\n{hint_text(settings, 'hint_calibration')}".strip()
    )


def no_gaze_notice(settings: TrialSettings, display_px: Size, ink: Colour) -> Text:
    """Return what stands at the top of the display when gaze does not reach a dot, in display pixels."""
    text_px = settings.look.text_px
    width = display_px[0]
    return Text(settings.texts.no_gaze, width // 2, text_px * 2, text_px, ink, width)


class Stage:
    """What a task's rules act on: the screen that is wanted, the next deadline, and the records.

    Attributes
    ----------
    settings
        Those of the present trial or block.
    size_px
        Width and height of the present trial's screens, which all share one origin at their top left.
    total_score
        Points so far, practice left out.
    trial_records, block_is_over
        For what follows a trial: its records, and whether it was the last of its block.
    progress_hint
        Such as "Trial 3 of 10", for the `hint` of a screen that is not timed. It may be empty.
    """

    def __init__(self, settings: TrialSettings) -> None:
        self.use(settings)
        self.total_score = 0
        self.screen = self.make_screen("blank")
        self.screen_id = 0
        self.timed_screens: set[int] = set()
        self.deadline_s: float | None = None
        self.outcomes: list[Outcome] = []
        self.trial_records: list[Outcome] = []
        self.block_is_over = False
        self.progress_hint = ""
        self._pauses: list[SteppedOut] = []

    def use(self, settings: TrialSettings, size_px: Size | None = None, band_px: int = 0) -> None:
        """Take up other settings. Screens have the size of a page unless one is given."""
        self.settings = settings
        self.size_px = size_px or settings.look.page_px
        self.band_px = band_px

    def make_screen(
        self,
        name: str,
        *elements: Element,
        timed: bool = False,
        prompt: Prompt | None = None,
        pointer: Literal["hidden", "arrow", "dot"] = "hidden",
        spot: Spot | None = None,
        areas: tuple[Area, ...] = (),
        layout: int = 0,
        hint: str = "",
    ) -> Screen:
        """Return a screen of the trial's size, on its background.

        `name` is its `phase`. `Screen` explains that, and `elements`, `timed`, `prompt`, `pointer`, `spot`,
        `areas`, `layout` and `hint`.
        """
        look = self.settings.look
        return Screen(
            name,
            self.size_px,
            look.background,
            elements,
            band_px=self.band_px,
            pointer=pointer,
            spot=spot,
            prompt=prompt,
            timed=timed,
            areas=areas,
            layout=layout,
            ink=look.ink,
            hint=hint,
            hint_px=_hint_px(self.settings),
        )

    def centred(self, text: str) -> Text:
        """Return `text` as an element, in the middle of the trial's screens."""
        look = self.settings.look
        width, height = self.size_px
        return Text(text, width // 2, height // 2, look.text_px, look.ink, look.page_px[0])

    def show(self, screen: Screen) -> None:
        """Ask for a screen, without waiting for it to appear."""
        for element in screen.elements:  # a pilot draws nothing, so it would never find out
            if not isinstance(element, Element):
                raise unknown_element(element)
        self.screen = screen
        self.screen_id += 1
        if screen.timed:
            self.timed_screens.add(self.screen_id)

    def leave_out(self, pause: SteppedOut) -> None:
        """Let a pause count neither towards the screen's duration nor in a response time."""
        self._pauses.append(pause)
        if self.deadline_s is not None:
            self.deadline_s = tidy_s(self.deadline_s + pause.t_s - pause.onset_s)

    def time_between(self, from_s: float, to_s: float) -> float:
        """Return the time between two moments on the session clock, without any pause."""
        paused_s = sum(pause.t_s - pause.onset_s for pause in self._pauses if from_s <= pause.onset_s < to_s)
        return tidy_s(to_s - from_s - paused_s)

    def record(self, outcome: Outcome) -> None:
        """Write an `outcome`, one of the task's `records`, to the journal."""
        self.outcomes.append(outcome)
        self.trial_records.append(outcome)
