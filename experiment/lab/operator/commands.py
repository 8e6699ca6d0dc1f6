"""What the operator has asked for, key by key."""

from collections.abc import Callable
from typing import Literal

from gazeforage.experiment.lab.operator.status import MAX_NOTE_CHARACTERS, Command

COMMANDS = {"p": "pause", "r": "recalibrate", "s": "skip", "n": "note", "q": "stop"}
"""In the terminal, the letter; in the participant's window, the letter with Ctrl."""
ESCAPE, INTERRUPT = "\x1b", "\x03"
_FREE = "\x06"
"""Ctrl+F, for the pointer and the keyboard."""
_CONFIRM_WITHIN_S = 5.0
_CONTROL_ANSWERS = {"\x19": "y", "\x01": "a"}
"""Ctrl+Y and Ctrl+A, for when the plain letter is one of the participant's keys."""
_QUESTIONS = {
    "stop": "Stop the session? Y: now. A: after this trial. Any other key: go on.",
    "skip": "Skip this trial or test? Y: skip it. Any other key: go on.",
}


def one_line(note: str) -> str:
    return " ".join(note.split())[:MAX_NOTE_CHARACTERS]


def _command_for(key: str, in_window: bool) -> str | None:
    if key in (ESCAPE, INTERRUPT):
        return "stop"
    if key < " ":  # Ctrl and a letter
        return COMMANDS.get(chr(ord(key) + ord("a") - 1))
    return None if in_window else COMMANDS.get(key.lower())


class Operator:
    """The frame loop clears each wish as it grants it."""

    def __init__(self, acted: Callable[[str], None], noted: Callable[[str], None]) -> None:
        self.pause = self.recalibrate = self.skip = False
        self.stop: Literal["now", "after_trial"] | None = None
        self.has_freed_input = False
        """Whether the pointer and the keyboard may go to the operator's display, even in a trial."""
        self.note: str | None = None
        """The note that is being typed."""
        self._asked = "stop"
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
            return _QUESTIONS[self._asked]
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
        if len(key) > 1:
            return False
        if key == " " and self.note is None:
            if not in_window:  # words typed into the wrong window must not answer a question
                self._confirm_until_s = -1.0
            return False
        if self.note is not None and key != INTERRUPT:
            self._type(self.note, key)
        elif now_s < self._confirm_until_s:
            self._answer(_CONTROL_ANSWERS.get(key, key.lower()))
        elif key == _FREE:
            self.has_freed_input = not self.has_freed_input
        elif command := _command_for(key, in_window):
            self._command(command, now_s)
        else:
            return False
        return True

    def _answer(self, key: str) -> None:
        self._confirm_until_s = -1.0
        if self._asked == "skip" and key == "y":
            self.obey(Command("skip"))
        elif self._asked == "stop" and key in ("y", "a", INTERRUPT):
            self.obey(Command("stop_after_trial" if key == "a" else "stop_now"))

    def trial_ended(self) -> None:
        """A late answer must not skip the next trial."""
        if self._asked == "skip":
            self._confirm_until_s = -1.0

    def obey(self, command: Command) -> None:
        """Take a wish from the keys or from the console."""
        match command.action:
            case "note":
                self._noted(one_line(command.text))
                return
            case "pause" | "go_on":
                self.pause = command.action == "pause"
            case "recalibrate":
                self.recalibrate = True
            case "skip":
                self.skip = True
            case "stop_now":
                self.stop = "now"
            case "stop_after_trial":
                self.stop = self.stop or "after_trial"
        self._acted(command.action)

    def save_note(self) -> None:
        if self.note and self.note.strip():
            self._noted(self.note.strip())
        self.note = None

    def _command(self, command: str, now_s: float) -> None:
        if command in _QUESTIONS:
            self.save_note()
            self._asked = command
            self._confirm_until_s = now_s + _CONFIRM_WITHIN_S
        elif command == "note":
            self.note = ""
        elif command == "pause":
            self.obey(Command("go_on" if self.pause else "pause"))
        else:
            self.obey(Command("recalibrate"))

    def _type(self, note: str, character: str) -> None:
        if character in "\r\n":
            self.save_note()
        elif character == ESCAPE:
            self.note = None
        elif character in "\b\x7f":
            self.note = note[:-1]
        elif character.isprintable() and len(note) < MAX_NOTE_CHARACTERS:
            self.note = note + character
