"""Drives the task rules one input at a time, with no agent and no window."""

from gazeforage.protocols import Protocol
from gazeforage.protocols.planning.plan import Plan, Position
from gazeforage.protocols.planning.task import task_named
from gazeforage.protocols.play.events import Abort, Begin, Held, Key, Press, Saccade, Shown, Tick
from gazeforage.protocols.play.outcomes import TrialStarted
from gazeforage.protocols.schema.upgrade import PROTOCOL_VERSION
from gazeforage.protocols.session.running import Session
from gazeforage.stimuli.catalogue import Catalogue, Item, Scene
from gazeforage.stimuli.geometry import Box

TARGET = Box(100, 100, 72, 72)
CATALOGUE = Catalogue(
    tuple(Item(f"p{n}", str(n), held_out=n >= 400) for n in range(600)),
    tuple(Scene(f"s{n}", str(n), (1024, 768), TARGET, (72, 72), (500.0, 400.0)) for n in range(134)),
)


def plan_of(blocks, slot=1, group=None, catalogue=CATALOGUE, **settings):
    return Plan(
        Protocol(**{"version": PROTOCOL_VERSION, "blocks": blocks, **settings}), catalogue, slot, group
    )


class ByHand:
    """Every screen appears the moment that it is asked for."""

    def __init__(self, blocks, **settings):
        self.rules = Session(plan_of(blocks, **settings))
        self.now_s, self.outcomes, self._shown = 0.0, [], None
        self._show()

    @property
    def phase(self):
        return self.rules.screen.phase

    def elements(self, kind):
        return [element for element in self.rules.screen.elements if type(element) is kind]

    def rows(self, table="trials"):
        """Return the rows that the task gives for the latest trial."""
        first = max(n for n, outcome in enumerate(self.outcomes) if isinstance(outcome, TrialStarted))
        started = self.outcomes[first]
        trial = self.rules.plan.trial_at(
            Position(started.trial, started.block, started.place, started.attempt)
        )
        log = trial.log_of(self.outcomes[first + 1 :])
        log.tables = [table]
        return task_named(started.task).rows(log)[table]

    def records(self, kind):
        return [outcome for outcome in self.outcomes if type(outcome) is kind]

    def _show(self):
        while self._shown != self.rules.screen_id:
            self._shown = self.rules.screen_id
            self.outcomes += self.rules.feed(Shown(self.now_s, self._shown))

    def feed(self, event):
        self.outcomes += self.rules.feed(event)
        self._show()

    def wait(self, seconds):
        until_s = round(self.now_s + seconds, 6)
        while self.rules.deadline_s is not None and self.rules.deadline_s <= until_s:
            self.now_s = self.rules.deadline_s
            self.feed(Tick(self.now_s))
        self.now_s = until_s

    def click(self, x_px, y_px, button="left", screen=None):
        self.feed(Press(self.now_s, screen or self.rules.screen_id, x_px, y_px, button))

    def space(self):
        self.key("space")

    def key(self, key, screen=None):
        self.feed(Key(self.now_s, screen or self.rules.screen_id, key))

    def saccade(self, x_px, y_px, blink=False, after_s=0.1):
        self.wait(after_s)
        self.feed(Saccade(self.now_s, self.now_s - 0.04, x_px, y_px, blink))

    def until(self, phase):
        """Go on to the next screen of a kind, skipping memorisation unless that is what is wanted."""
        for _ in range(50):
            if self.phase == phase:
                return self
            if self.rules.upcoming is not None:
                self.feed(Begin(self.now_s))
            elif self.phase == "memorise":
                self.feed(Abort(self.now_s, "skipped", "operator"))
            elif spot := self.rules.screen.spot:
                self.feed(Held(self.now_s, self.rules.screen_id, spot.x_px, spot.y_px))
            elif self.rules.deadline_s is not None:
                self.wait(self.rules.deadline_s - self.now_s)
            else:
                self.space()
        raise AssertionError(f"stuck at {self.phase}")
