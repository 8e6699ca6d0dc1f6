"""How an agent plays the screens of any task: by their prompts."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from msgspec import structs

from gazeforage.agents.base import Agent, PromptView
from gazeforage.agents.playing.body import REACH_DOT_S, REACT_S, READ_S, Action, Body, to_ms
from gazeforage.protocols.planning.design import BlockDesign, Cell
from gazeforage.protocols.planning.randomness import Stream
from gazeforage.protocols.play.events import Held
from gazeforage.protocols.play.trial import TrialRules
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.protocols.schema.trial_settings import TrialSettings
from gazeforage.protocols.session.running import Session
from gazeforage.stimuli.catalogue import Scene
from gazeforage.stimuli.errors import GazeforageError
from gazeforage.stimuli.geometry import Point
from gazeforage.stimuli.items.appearance import Appearance
from gazeforage.stimuli.items.arrays import Shown
from gazeforage.stimuli.prompts import Circle, GoOn
from gazeforage.stimuli.screen import LoneItem, Picture, Screen

_LONGEST_TRIAL_S = 20_000
_MOST_ANSWERS = 10_000
"""To one screen. A task that takes none of them would hang the pilot."""


class Part:
    """One participant in the blocks of one task. A task with methods of its own in `Agent` has a subclass."""

    limits: ClassVar[frozenset[str]] = frozenset()
    """The settings that limit any player alike, so their effect shows with no response from the agent."""

    def __init__(self, task: str, agent: Agent, session: Session, body: Body) -> None:
        self.task = task
        self.agent = agent
        self.session = session
        self.body = body
        self.question: Callable[[Sequence[Any]], Sequence[Any]] = agent.answer_prompts
        """The agent's method that is needed next, and `act` takes its reply."""
        self.act: Callable[[Any], None] = self._give_answer
        self.view: Any = None
        self.onset_s = 0.0
        self._screen: Screen | None = None
        self._n_answers = 0
        self.n_trials = 0
        self.traits_by_agent: dict[Agent, Any] = {}
        """A participant's parts share this, so that an agent is one person in all its tasks."""

    @staticmethod
    def role(task: str, settings: TrialSettings) -> str:
        """Return the name under which a kind of trial is given to an agent. By default, the task's."""
        return task

    @staticmethod
    def refusal(agent: Agent, cell: Cell, protocol: Protocol, blocks: Sequence[BlockDesign]) -> str | None:
        """Return why a kind of trial cannot be put to an agent, whatever the agent says."""
        return None

    @staticmethod
    def beyond_the_published(settings: TrialSettings, scenes: Sequence[Scene]) -> list[str]:
        """Return what in a kind of trial only an agent with `plays_any_settings` is asked to play."""
        return []

    @classmethod
    def beyond_following(cls, settings: TrialSettings, scenes: Sequence[Scene]) -> list[str]:
        """Return what in a kind of trial keeps any agent from being led along recorded fixations."""
        return cls.beyond_the_published(settings, scenes)

    @staticmethod
    def aspects(by_name: dict[str, Any], settings: TrialSettings) -> dict[str, Any]:
        """Return a trial's settings as `Agent.responds_to` names them, given them by their dotted names."""
        return by_name

    @staticmethod
    def brief(agent: Agent, protocol: Protocol, scenes: Sequence[Scene]) -> None:
        """Tell an agent that has just been loaded what it may `prepare` for."""

    @property
    def traits(self) -> Any:
        if self.agent not in self.traits_by_agent:
            self.traits_by_agent[self.agent] = self.agent.draw_traits(self.body.rng(Stream.TRAITS))
        return self.traits_by_agent[self.agent]

    def see(self, screen: Screen, t_s: float) -> None:
        before = self._screen
        self._screen = screen
        if before is not None and self.goes_on(before, screen, t_s):
            return
        self.body.stop()
        if not screen.timed:
            self.body.gaze_px = None
        self.respond(screen, t_s)

    def goes_on(self, before: Screen, screen: Screen, t_s: float) -> bool:
        """Return whether a screen only shows the effect of what is under way."""
        return isinstance(screen.prompt, Circle) and isinstance(before.prompt, Circle)

    def respond(self, screen: Screen, t_s: float) -> None:
        if spot := screen.spot:
            self.body.actions.append(Held(to_ms(t_s + REACH_DOT_S + spot.dwell_s), 0, spot.x_px, spot.y_px))
        elif isinstance(screen.prompt, GoOn):
            self.body.press_key(t_s + READ_S)
        elif screen.prompt is not None:
            self.onset_s = t_s
            self._n_answers = 0
            self.view = PromptView(
                task=self.task,
                screen=structs.replace(screen, areas=()),
                rng=self.body.rng(Stream.ANSWERS, self.body.screen_id),
                fixations=[] if self.body.gaze_px is None else [self.body.gaze_px],
                settings=self.session.settings,
                px_per_deg=self.agent.px_per_deg,
                traits=self.traits,
            )
            self.ask(self.agent.answer_prompts, self._give_answer, t_s)

    def end_trial(self, rules: TrialRules) -> None:
        """Take note that a trial is over, before the screen that follows it."""

    def finish(self, action: Action) -> Action:
        """Return an action as it is made, now that its time has come."""
        return action

    def ask(
        self, question: Callable[[Sequence[Any]], Sequence[Any]], act: Callable[[Any], None], t_s: float
    ) -> None:
        """Have the agent asked at a time, about `view`."""
        self.question = question
        self.act = act
        self.body.step_s = t_s

    def view_now(self) -> Any:
        self.view.time_s = self.body.step_s - self.onset_s
        if self.view.time_s > _LONGEST_TRIAL_S:
            raise GazeforageError(
                f"The agent has not ended a trial of {self.task} in {_LONGEST_TRIAL_S} s. Give a time limit."
            )
        return self.view

    def start_looking(self, t_s: float) -> dict[str, Any]:
        """Note that a trial's stimulus has appeared, and return what every view of one holds."""
        self.onset_s = t_s
        self.n_trials += 1
        self.body.fixations = [
            self.body.gaze_px or (self.session.size_px[0] / 2, self.session.size_px[1] / 2)
        ]
        return {
            "rng": self.body.rng(Stream.AGENT, self.session.trial_number),
            "fixations": self.body.fixations,
            "settings": self.session.settings,
            "px_per_deg": self.agent.px_per_deg,
            "n_earlier_trials": self.n_trials - 1,
            "traits": self.traits,
        }

    def _give_answer(self, answer: Any) -> None:
        body = self.body
        screen = self.view.screen
        self._n_answers += 1
        if not answer.after_s > 0 or self._n_answers > _MOST_ANSWERS:
            raise GazeforageError(
                f"The screen {screen.phase} of {self.task} got no answer that it takes. An answer needs a "
                f"time above 0, and must fit the screen's prompt; the last was {answer}."
            )
        t_s = body.step_s + answer.after_s
        if answer.radius_px is not None and isinstance(screen.prompt, Circle):
            body.size_circle(t_s, screen.prompt, answer.radius_px)
        elif answer.at_px is not None:
            body.click(t_s, answer.at_px)
        elif answer.key is not None:
            body.press_key(t_s, answer.key)
        body.step_s = body.actions[-1].t_s + REACT_S if body.actions else t_s


def elements_of(screen: Screen, kind: type[Any]) -> list[Any]:
    return [element for element in screen.elements if type(element) is kind]


def places_of(screen: Screen, looks: Sequence[Shown]) -> dict[Shown, Point]:
    """Return where a page shows each of some looks. It may have shrunk them all alike."""
    places_px: dict[Shown, Point] = {each.key: each.box.centre for each in elements_of(screen, Picture)}
    drawn = [look for look in looks if isinstance(look, Appearance)]
    items: list[LoneItem] = elements_of(screen, LoneItem)
    if not drawn:
        return places_px
    at_px = {_rounded(item.appearance): (item.x_px, item.y_px) for item in items}
    for scale in (1, *(item.appearance.size_px / drawn[0].size_px for item in items)):
        shrunk = {look: _rounded(look.scaled(scale)) for look in drawn}
        if all(each in at_px for each in shrunk.values()):
            return places_px | {look: at_px[each] for look, each in shrunk.items()}
    raise GazeforageError("The recognition test does not show the targets that the agent has learned.")


def _rounded(look: Appearance) -> tuple[object, ...]:
    fields = (field for layer in look.layers for field in structs.astuple(layer)[:-1])
    return tuple(round(field, 3) if isinstance(field, float) else field for field in fields)
