"""The contract between a model and the protocol.

A model says where to look and click. `Player` turns that into timed input events and answers every
other screen, so a model meets the same rules as a person.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from gazeforage.agents.ranges import Evidence, Outside, Range
from gazeforage.protocols.planning.task import task_named
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.protocols.schema.trial_settings import TrialSettings
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.gallery import Gallery
from gazeforage.stimuli.geometry import Box, Point, Size, extent_px
from gazeforage.stimuli.items.appearance import Appearance
from gazeforage.stimuli.items.arrays import Scatter
from gazeforage.stimuli.prompts import Circle, Click, Rating
from gazeforage.stimuli.screen import Screen

DISTANCE_PX = 2700.0
"""From the eyes to the display, on the default rig."""
ARRAY_SEARCH = "search in arrays"
_METHODS = {"foraging": ("forage",), "search": ("search", "report")}


def evidence(task: str, *, fitted: str = "", predicted: str = "", assumed: str = "") -> dict[str, Evidence]:
    """Return an agent's `responds_to`, given the names of a task's settings with spaces between."""
    groups: dict[Evidence, str] = {"fitted": fitted, "predicted": predicted, "assumed": assumed}
    return {f"{task}.{name}": kind for kind, names in groups.items() for name in names.split()}


def px_per_deg(distance_px: float) -> float:
    """Return the pixels in one degree at the middle of a display."""
    return extent_px(1, distance_px=distance_px)


def _no_oracle() -> Any:
    raise GazeforageError("Only an agent with oracle_informed = True may ask for the truth.")


@cache
def _default_settings() -> TrialSettings:
    return TrialSettings()


@dataclass(slots=True, kw_only=True)
class View:
    """What one participant has seen of one trial. The same object comes back at every step."""

    rng: np.random.Generator
    """The only source of noise allowed: it belongs to this participant and trial."""
    fixations: list[Point]
    """Where the eyes have been, from the start dot to now."""
    time_s: float = 0.0
    """Time since the array or scene appeared."""
    settings: TrialSettings = field(default_factory=_default_settings)
    """Those of this trial. They can differ from the protocol's by group, block and trial."""
    px_per_deg: float = px_per_deg(DISTANCE_PX)
    """On this rig."""
    n_earlier_trials: int = 0
    """How many trials of this task the participant has played before this one."""
    traits: Any = None
    """What `Agent.draw_traits` returned for this participant."""
    memory: Any = None
    """The agent's own, for this trial."""
    wants_map: bool = False
    """Whether `Move.decision_map` will be read. The next fixation may then be someone else's choice."""


@dataclass(slots=True, kw_only=True)
class ArrayView(View):
    """A foraging trial. Gallery keys serve to look up pixels; a target's never equals a cell's.

    Attributes
    ----------
    grid
        The array as it stands. `cells` has a key or None for each place, and `box(cell)` is its `Box`.
    targets, values
        The keys of the memorised pictures, and their points. Where kinds are drawn, which only an agent
        with `plays_any_settings` meets, these and the cells are each an `Appearance`.
    clicks_left, score
        In this trial.
    truth
        Returns each cell's index into `targets`, or -1. It raises unless the agent is `oracle_informed`.
    rng, fixations, time_s, settings, px_per_deg, n_earlier_trials, traits, memory, wants_map
        As in `PromptView`.
    """

    grid: Any
    """A `Grid`. With `plays_any_settings` it may be a `Scatter` as it stands now, with the same methods."""
    targets: tuple[Any, ...]
    values: tuple[int, ...]
    clicks_left: int
    """With no limit, a large number."""
    score: int = 0
    truth: Callable[[], Sequence[int]] = field(default=_no_oracle)
    """For each cell, the index into `targets` of what is there, or -1. Oracle-informed agents only.

    A target that was never shown to the participant has the index `len(targets)`.
    """


class PossibleTarget(NamedTuple):
    """What a participant knows may be the target in an array.

    Attributes
    ----------
    look, picture
        Its `Appearance`, and the gallery key of its pixels. A value that is drawn from a normal is its mean.
    answer
        The right answer when this is the target, unless that is only "present".
    among
        The looks of the distractors that it appears among.
    comes_later
        Whether it is hidden at first.
    places_px
        The middle of each place that it may take, if its kind has `places`.
    """

    look: Appearance
    picture: str
    answer: str | None = None
    among: tuple[Appearance, ...] = ()
    comes_later: bool = False
    places_px: tuple[Point, ...] = ()


class Feedback(NamedTuple):
    """What a participant was told after a search: by words, points, a sound or an outline.

    Attributes
    ----------
    is_right, had_target, target
        Whether the answer was right, whether there was a target, and its `Box`. None if they were not told.
    points
        Those that were shown.
    """

    is_right: bool | None = None
    points: int = 0
    had_target: bool | None = None
    target: Box | None = None


@dataclass(slots=True, kw_only=True)
class SceneView(View):
    """A search trial, in a scene or in an array. `scene` and `cue` are gallery keys in both.

    Only an agent with `plays_any_settings` meets several `cues`, `cue_words`, `answers`, an absent target
    or an array. In an array, `settings` lacks this trial's `kinds` and `correct_answer`.

    Attributes
    ----------
    size_px
        The scene's width and height.
    cues, cue_words
        The keys of all the pictures that are sought, or the words. `cue` is the first key, or empty.
    answers
        What a `Judgement` can say.
    visible, masked
        Whether the stimulus is shown, and whether a mask is.
    gone_s, n_fixations_shown
        None until it has gone for good; then when that was, and how many of `fixations` had begun.
    n_changes, changed_s
        How often the display has changed in this trial, and when it last did.
    array, preview
        The items as they stand now, and as they were glimpsed, each as a `Scatter`. Their order tells
        nothing. None in a scene, and while no item is shown. `scene` is then the last picture of them.
    targets
        In an array, each `PossibleTarget`: those that were cued or learned, or else all of the block's.
    block_settings
        The settings of each kind of trial in this block.
    feedback
        None until the trial is over, and then any `Feedback`. Keep the view in `traits` to read it.
    truth
        Returns the target's `Box`, or None. It raises unless the agent is `oracle_informed`.
    rng, fixations, time_s, settings, px_per_deg, n_earlier_trials, traits, memory, wants_map
        As in `PromptView`.
    """

    scene: str
    cue: str
    size_px: Size
    cues: tuple[str, ...] = ()
    cue_words: tuple[str, ...] = ()
    answers: tuple[str, ...] = ()
    visible: bool = True
    masked: bool = False
    gone_s: float | None = None
    n_fixations_shown: int | None = None
    n_changes: int = 0
    changed_s: float = 0.0
    array: Scatter | None = None
    preview: Scatter | None = None
    targets: tuple[PossibleTarget, ...] = ()
    block_settings: tuple[TrialSettings, ...] = ()
    feedback: Feedback | None = None
    truth: Callable[[], Any] = field(default=_no_oracle)


@dataclass(slots=True, kw_only=True)
class PromptView(View):
    """A screen that wants an answer, in a questionnaire or in a task from another package.

    Attributes
    ----------
    task, screen
        The task's name, and the `Screen`, whose `prompt` says what it wants.
    rng
        The only source of noise allowed.
    fixations, time_s
        Where the eyes have been, in stimulus pixels, and the seconds since the stimulus appeared.
    settings, px_per_deg, n_earlier_trials
        This trial's settings, the pixels in a degree on this rig, and how many of this task came before it.
    traits, memory
        What `draw_traits` gave this participant, and whatever the agent keeps for this trial.
    wants_map
        Whether `Move.decision_map` will be read.
    """

    task: str
    screen: Screen
    """Its `prompt` says what it wants."""


class Answer(NamedTuple):
    """What to do `after_s` from now: press `key`, click at `at_px`, or size a circle to `radius_px`.

    With none of them, the agent waits that long and is asked again.
    """

    key: str | None = None
    at_px: Point | None = None
    radius_px: float | None = None
    after_s: float = 0.8


class Move(NamedTuple):
    """One step: wait, make a saccade to a point, perhaps click, and dwell there until the next step.

    In foraging, a move to the present fixation makes no saccade but takes the same time, and a shuffle
    cancels a click that has not yet been made, unless the agent has `notices_shuffle_after_s`.

    Attributes
    ----------
    x_px, y_px
        Where the eyes land, in stimulus pixels.
    wait_s, saccade_s, dwell_s
        Seconds before the saccade, of the saccade, and after it.
    click_after_s, click_px
        Seconds from the landing to a click, and its place if that is not the fixation. In foraging the hand
        may lag: a click can come up to 2 s after the dwell, while the next steps go on.
    decision_map
        Preference for the next fixation, rows × columns, spread over the array or scene.
    """

    x_px: float
    y_px: float
    dwell_s: float = 0.21
    click_after_s: float | None = None
    click_px: Point | None = None
    wait_s: float = 0.0
    saccade_s: float = 0.04
    decision_map: NDArray[np.floating[Any]] | None = None


class Leave(NamedTuple):
    """In foraging with `leave`, in place of a `Move`: press the space bar `after_s` from now."""

    after_s: float = 0.2


class Wait(NamedTuple):
    """In search, in place of a `Move`: the eyes stay for `after_s`, or until the display changes."""

    after_s: float = 0.1


class Judgement(NamedTuple):
    """An `answer` from a search's `answers`, given `after_s` from now, and a `confidence` from 0 to 1.

    None means any.
    """

    answer: str | None = None
    confidence: float | None = None
    after_s: float = 0.8


class Report(NamedTuple):
    """The answer after a search. The radius is rounded to one that the buttons can reach.

    Attributes
    ----------
    x_px, y_px, radius_px
        The click and the circle, in the scene's pixels.
    location_time_s
        Seconds from the end of the scene to the click.
    """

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

    Parameters
    ----------
    protocol, gallery
        The design, and the pictures, which `gallery.image(key)` gives as PIL images.
    device, options
        `auto`, `cpu` or `cuda`, and an instance of the class's `Options`.

    Arguments of the methods
    ------------------------
    views
        What each participant who is asked sees: an `ArrayView` in `forage`, a `PromptView` in
        `answer_prompts`, and otherwise a `SceneView`. Return one answer for each, in their order.
    task
        A task's name.
    rng
        The participant's own NumPy generator.
    """

    oracle_informed: bool = False
    needs_targets: bool = True
    """Whether it can forage only for targets that it has been shown."""
    plays_any_settings: bool = False
    """If false, it is kept from what the published tasks lack, such as moving items and absent targets."""
    also_plays: tuple[str, ...] = ()
    """Those of them that it plays all the same, in the words of the refusal, such as "`leave`"."""
    responds_to: Mapping[str, Evidence] | None = None
    """The settings that change what it does, such as `foraging.leave`, each with the evidence that people
    change likewise. It is taken to ignore all others. None if it does not say."""
    range: Range | None = None
    """The displays for which its pilot predicts people. With none, a pilot is marked as a rehearsal."""
    notices_shuffle_after_s: float | None = None
    """If given, a shuffle ends the step in hand after this long. A click that is due sooner still lands."""
    px_per_deg: float = px_per_deg(DISTANCE_PX)
    """Filled in for you, before `refusal` and `prepare`: on the study's rig."""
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
        self.origins: list[str] = []
        """Sentences on how those were made, for the journal and the report."""
        self.out_of_range: list[Outside] = []
        """Filled in for you: what in the design `range` and `responds_to` do not vouch for."""
        self.cues_of_scenes: dict[str, tuple[str, ...]] = {}
        """For `prepare`: the key of each scene that may be shown, and of the pictures that may be its cue."""

    @property
    def steps_on_gpu(self) -> bool:
        """Whether every step needs the GPU. If so, a pilot starts no other process unless it is told to."""
        return "cuda" in self.device

    def playing(self, task: str) -> "Agent":
        """Return who plays a task, or `search in arrays`: this agent, unless it stands for several."""
        return self

    def refusal(self, task: str, settings: TrialSettings) -> str | None:
        """Return why it cannot play trials of `task` with these `settings`, or None if it can.

        It is asked of every kind of trial before a pilot starts. Finish the sentence "The agent cannot play
        this, because ...". By default, it plays the tasks whose methods it has.
        """
        methods = _METHODS.get(task, ("answer_prompts",))
        if task_named(task).has_trials and any(getattr(type(self), m) is getattr(Agent, m) for m in methods):
            return f"it does not play {task}"
        return None

    def prepare(self) -> None:
        """Fill any caches for the whole gallery. Called before a window opens or workers start."""

    def draw_traits(self, rng: np.random.Generator) -> Any:
        """Return what makes one participant differ from the next."""
        return None

    def forage(self, views: Sequence[ArrayView]) -> Sequence[Move | Leave]:
        """Return the next step of each participant."""
        raise GazeforageError(f"{type(self).__name__} does not play foraging.")

    def search(self, views: Sequence[SceneView]) -> Sequence[Move | Wait | Judgement]:
        """Return the next step of each participant. With `answer_keys`, a `Judgement` presses one."""
        raise GazeforageError(f"{type(self).__name__} does not play search.")

    def report(self, views: Sequence[SceneView]) -> Sequence[Report]:
        """Return where each thinks the target was. `search` may not have seen the last fixation."""
        raise GazeforageError(f"{type(self).__name__} does not play search.")

    def judge(self, views: Sequence[SceneView]) -> Sequence[Judgement]:
        """Return what each says when asked, after a search, for an answer or a confidence. By default any."""
        return [Judgement() for _ in views]

    def answer_prompts(self, views: Sequence[PromptView]) -> Sequence[Answer]:
        """Return what each does on a screen that the methods above do not cover. By default, anything."""
        return [random_answer(view) for view in views]


def random_answer(view: PromptView) -> Answer:
    """Return one of the answers that a screen's prompt allows, all equally likely."""
    rng = view.rng
    prompt = view.screen.prompt
    after_s = float(rng.uniform(0.3, 1.3))
    if isinstance(prompt, Circle):
        return Answer(radius_px=rng.uniform(prompt.min_px, min(view.screen.size_px) / 2), after_s=after_s)
    if isinstance(prompt, Click | Rating) and prompt.boxes:
        return Answer(at_px=prompt.boxes[rng.integers(len(prompt.boxes))].centre, after_s=after_s)
    if isinstance(prompt, Click):
        x_px, y_px = (rng.random(2) * view.screen.size_px).tolist()
        return Answer(at_px=(x_px, y_px), after_s=after_s)
    keys = () if prompt is None else prompt.keys
    return Answer(key=keys[rng.integers(len(keys))] if keys else None, after_s=after_s)
