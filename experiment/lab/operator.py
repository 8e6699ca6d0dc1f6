"""What the operator has asked for, key by key."""

from collections.abc import Callable
from typing import Literal

COMMANDS = {"p": "pause", "r": "recalibrate", "s": "skip", "n": "note", "q": "stop"}
"""In the terminal, the letter; in the participant's window, the letter with Ctrl."""
ESCAPE, INTERRUPT = "\x1b", "\x03"
_CONFIRM_WITHIN_S = 5.0
_MAX_NOTE_CHARACTERS = 1000


class Operator:
    """The frame loop clears each wish as it grants it."""

    def __init__(self, acted: Callable[[str], None], noted: Callable[[str], None]) -> None:
        self.pause = self.recalibrate = self.skip = False
        self.stop: Literal["now", "after_trial"] | None = None
        self.note: str | None = None
        """The note that is being typed."""
        self._confirm_until_s = -1.0
        self._acted, self._noted = acted, noted

    @property
    def wants_something(self) -> bool:
        return self.pause or self.recalibrate or self.skip or self.stop is not None

    def question(self, now_s: float) -> str | None:
        """Return what is waiting for the operator's answer."""
        if self.note is not None:
            return f"Note (Enter saves, Escape cancels): {self.note}_"
        if now_s < self._confirm_until_s:
            return "Stop the session? Y: now. A: after this trial. Any other key: go on."
        return None

    def promise(self) -> str | None:
        """Return the wish that is waiting for the trial to end."""
        if self.stop:
            return "Stopping after this trial."
        if self.recalibrate:
            return "Recalibrating after this trial."
        return "Pausing after this trial." if self.pause else None

    def take(self, key: str, now_s: float, *, in_window: bool) -> bool:
        """Take one key, and return whether it was the operator's."""
        if len(key) > 1 or (key == " " and self.note is None):
            return False
        if self.note is not None and key != INTERRUPT:
            self._type(self.note, key)
        elif now_s < self._confirm_until_s:
            self._confirm_until_s = -1.0
            if key.lower() in ("y", "a", INTERRUPT):
                self.stop_session("after_trial" if key.lower() == "a" else "now")
        elif key in (ESCAPE, INTERRUPT):
            self._command("stop", now_s)
        elif command := COMMANDS.get(chr(ord(key) + 96) if key < " " else "" if in_window else key.lower()):
            self._command(command, now_s)
        else:
            return False
        return True

    def stop_session(self, when: Literal["now", "after_trial"]) -> None:
        self.stop = when
        self._acted(f"stop_{when}")

    def save_note(self) -> None:
        if self.note and self.note.strip():
            self._noted(self.note.strip())
        self.note = None

    def _command(self, command: str, now_s: float) -> None:
        if command == "stop":
            self.save_note()
            self._confirm_until_s = now_s + _CONFIRM_WITHIN_S
        elif command == "note":
            self.note = ""
        elif command == "pause":
            self.pause = not self.pause
            self._acted("pause" if self.pause else "go_on")
        else:
            setattr(self, command, True)
            self._acted(command)

    def _type(self, note: str, character: str) -> None:
        if character in "\r\n":
            self.save_note()
        elif character == ESCAPE:
            self.note = None
        elif character in "\b\x7f":
            self.note = note[:-1]
        elif character.isprintable() and len(note) < _MAX_NOTE_CHARACTERS:
            self.note = note + character
