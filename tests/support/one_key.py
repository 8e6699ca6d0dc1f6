"""The smallest task with a right answer, and a participant who plays it without a window."""

import json
from typing import ClassVar

from gazeforage.protocols import Column, Duration, Outcome, Settings, Task, TrialRules, await_key, hold
from gazeforage.protocols.play.events import Begin, Key, Shown, Tick
from gazeforage.stimuli import Disc


class ProbeSettings(Settings):
    show_s: float = 0.1
    level: float = 1.0
    radius_px: int = 10
    colour: tuple[int, int, int] = (0, 0, 0)
    word: str | None = "none"
    is_loud: bool = False


class Pressed(Outcome, tag="probe_pressed"):
    key: str
    radius_px: int


class ProbeRules(TrialRules):
    def radius_px(self):
        return self.settings.probe.radius_px

    def play(self):
        stage, probe = self.stage, self.settings.probe
        disc = Disc(100, 100, self.radius_px(), probe.colour)
        yield from hold(stage, stage.make_screen("probe", disc, timed=True), probe.show_s)
        response = yield from await_key(stage, stage.make_screen("ask"), ["f", "j"], 5)
        if response is not None:
            stage.record(Pressed(response.key, disc.radius_px))
        return "answer"


class Probe(Task):
    """F is right."""

    name = "probe"
    Settings = ProbeSettings
    records = (Pressed,)
    tables: ClassVar = {
        "trials": (Column("correct", "boolean", "F."), Column("disc_px", "integer", "Radius."))
    }

    def durations(self, settings):
        yield Duration("the disc", ("probe", "show_s"), settings.probe.show_s)

    def rules(self, stage, trial):
        return ProbeRules(stage, trial)

    def rows(self, log):
        pressed = log.first(Pressed)
        return {"trials": [{"correct": pressed.key == "f", "disc_px": pressed.radius_px}]} if pressed else {}


def write_study(folder, *, rig=None, files=None, **protocol):
    folder.mkdir(parents=True, exist_ok=True)
    texts = {
        "protocol.yaml": json.dumps({"version": 3, **protocol}, indent=1),
        "rig.yaml": json.dumps({"version": 1, **(rig or {})}),
    }
    for name, text in (texts | (files or {})).items():
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def play(session, is_right, *, stop_after=None):
    """Return the inputs and outcomes in order. `is_right(trial)` gives each answer, or None for no key."""
    entries, now_s, shown, n_begun = [], 0.0, None, 0
    while not session.finished:
        if session.screen_id != shown:
            shown = session.screen_id
            event = Shown(now_s, shown)
        elif session.upcoming is not None:
            if n_begun == stop_after:
                break
            n_begun += 1
            event = Begin(now_s)
        elif session.screen.phase == "ask" and (right := is_right(session.trial.trial)) is not None:
            event = Key(now_s + 0.5, shown, "f" if right else "j")
        elif session.deadline_s is not None:
            event = Tick(session.deadline_s)
        else:
            event = Key(now_s + 1, shown)
        now_s = event.t_s
        entries += [event, *session.feed(event)]
    return entries
