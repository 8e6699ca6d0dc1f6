"""`sounds`: what a participant hears, by the occasion for it."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from gazeforage.protocols.schema.settings import Period, Real, Settings

LONGEST_SOUND_S = 60
RIGHT = "right"
WRONG = "wrong"
TARGET = "target"
DISTRACTOR = "distractor"


class Tone(Settings):
    """A pure tone. It swells and fades over 5 ms, so that it does not click."""

    pitch_hz: Real = Field(ge=20, le=20_000)
    """Its frequency."""
    duration_s: Period = Field(0.1, ge=0.01, le=LONGEST_SOUND_S)
    """Its length."""
    volume: Real = Field(0.5, gt=0, le=1)
    """Its amplitude, as a share of the most that the sound device gives."""


def _file_or_tone(given: Any) -> Any:
    if isinstance(given, dict):
        return Tone.model_validate(given)
    if given is None or isinstance(given, Tone) or (isinstance(given, str) and given.strip()):
        return given
    raise ValueError("give a sound file's name, a tone such as {pitch_hz: 880, duration_s: 0.1}, or null")


Sound = Annotated[str | Tone | None, BeforeValidator(_file_or_tone)]
"""A file's path from the study's folder, a tone, or None for silence."""
