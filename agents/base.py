"""The contract between a model and the protocol.

A model says where to look and click. `Player` turns that into timed input events and answers every
other screen, so a model meets the same rules as a person.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from gazeforage.protocols.schema import Protocol, Task
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.gallery import Gallery
from gazeforage.stimuli.geometry import Box, Point, Size
from gazeforage.stimuli.screen import Grid


def _no_oracle() -> Any:
    raise GazeforageError("Only an agent with oracle_informed = True may ask for the truth.")


@dataclass(slots=True, kw_only=True)
class View:
    """What one participant has seen of one trial. The same object comes back at every step."""

    rng: np.random.Generator
    """The only source of noise allowed: it belongs to this participant and trial."""
    fixations: list[Point]
    """Where the eyes have been, from the start dot to now."""
    time_s: float = 0.0
    """Time since the array or scene appeared."""
    traits: Any = None
    """What `Agent.draw_traits` returned for this participant."""
    memory: Any = None
    """The agent's own, for this trial."""
    wants_map: bool = False
    """Whether `Move.decision_map` will be read. The next fixation may then be someone else's choice."""


@dataclass(slots=True, kw_only=True)
class ArrayView(View):
    """A foraging trial. Gallery keys may serve to look up features, never to spot targets."""

    grid: Grid
    targets: tuple[str, ...]
    """Keys of the memorised pictures."""
    values: tuple[int, ...]
    clicks_left: int
    score: int = 0
    truth: Callable[[], Sequence[int]] = field(default=_no_oracle)
    """For each cell, the index into `targets` of what is there, or -1. Oracle-informed agents only."""


@dataclass(slots=True, kw_only=True)
class SceneView(View):
    """A search trial. `scene` and `cue` are gallery keys."""

    scene: str
    cue: str
    size_px: Size
    truth: Callable[[], Box] = field(default=_no_oracle)
    """The target's box. Oracle-informed agents only."""


class Move(NamedTuple):
    """One step: wait, make a saccade to a point, perhaps click, and dwell there until the next step.

    In foraging, a move to the present fixation makes no saccade but takes the same time, and a shuffle
    cancels a click that has not yet been made.
    """

    x_px: float
    y_px: float
    dwell_s: float = 0.21
    """From the landing to the next step."""
    click_after_s: float | None = None
    """From the landing to a click, in foraging. At most `dwell_s`."""
    click_px: Point | None = None
    """Where the click falls, if not on the fixation."""
    wait_s: float = 0.0
    saccade_s: float = 0.04
    decision_map: NDArray[np.floating[Any]] | None = None
    """Non-negative preference for the next fixation, rows × columns, spread over the array or scene."""


class Report(NamedTuple):
    """The answer after a search. The radius is rounded to one that the buttons can reach."""

    x_px: float
    y_px: float
    radius_px: float
    location_time_s: float = 1.7


class AgentOptions(BaseModel):
    """Base of an agent's `--option` settings."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class Agent:
    """A model participant. One instance serves a whole cohort, so all state lives in the views.

    A result must not depend on which other views share the call.
    """

    oracle_informed: bool = False
    Options: ClassVar[type[AgentOptions]] = AgentOptions

    def __init__(self, protocol: Protocol, gallery: Gallery, device: str, options: Any) -> None:
        """Load everything that is slow. `device` is auto, cpu or cuda; `options` is an `Options`."""
        self.protocol = protocol
        self.gallery = gallery
        self.options = options
        self.device = "cpu"
        """The device really used, for the journal."""
        self.weights: dict[str, str] = {}
        """The name and digest of each set of weights or fitted parameters, for the journal."""

    def playing(self, task: Task) -> "Agent":
        """Return the agent that answers in blocks of a task: this one, unless it stands for two."""
        return self

    def prepare(self) -> None:
        """Fill any caches for the whole gallery. Called before a window opens or workers start."""

    def draw_traits(self, rng: np.random.Generator) -> Any:
        """Return what makes one participant differ from the next."""
        return None

    def forage(self, views: Sequence[ArrayView]) -> Sequence[Move]:
        """Return the next step of each participant."""
        raise GazeforageError(f"{type(self).__name__} does not play foraging.")

    def search(self, views: Sequence[SceneView]) -> Sequence[Move]:
        """Return the next step of each participant."""
        raise GazeforageError(f"{type(self).__name__} does not play search.")

    def report(self, views: Sequence[SceneView]) -> Sequence[Report]:
        """Return where each thinks the target was. `search` may not have seen the last fixation."""
        raise GazeforageError(f"{type(self).__name__} does not play search.")
