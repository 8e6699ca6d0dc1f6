"""The settings of `rig.yaml`: the display and the tracker of one lab room."""

from typing import Literal

from pydantic import Field

from gazeforage.protocols.settings import Real, Settings, Whole

RIG_VERSION = 1


class Eyelink(Settings):
    """The tracker."""

    address: str | None = None
    """The host PC's address. There is no default, so that nothing is contacted unasked."""


class Rig(Settings):
    """The defaults are the published foraging display: 1080 px in 30 cm, seen from 75 cm."""

    version: Literal[1]
    """Version of this format."""
    size_px: tuple[Whole, Whole] = (1920, 1080)
    """Width and height of the participant's display."""
    width_cm: Real = Field(53.333, gt=0, le=2000)
    """Width of its picture."""
    distance_cm: Real = Field(75.0, gt=0, le=2000)
    """From the eyes to the display."""
    refresh_hz: Real = Field(60.0, ge=20, le=1000)
    """Its refresh rate."""
    tracker: Literal["eyelink", "mouse"] = "eyelink"
    """What `run` uses without `--tracker`."""
    eyelink: Eyelink = Eyelink()

    @property
    def distance_px(self) -> float:
        return self.distance_cm * self.size_px[0] / self.width_cm
