"""`guided` as a participant, in foraging and in search among items. It is not told which are targets."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from gazeforage.agents.base import (
    Agent,
    ArrayView,
    Judgement,
    Leave,
    Move,
    PossibleTarget,
    Report,
    SceneView,
    Wait,
)
from gazeforage.agents.guided.forager import Forager, Outlook
from gazeforage.agents.guided.foraging import Ledger
from gazeforage.agents.guided.glance import Briefing
from gazeforage.agents.guided.history import History
from gazeforage.agents.guided.likeness import Eyes
from gazeforage.agents.guided.parameters import (
    SEARCH_SECTION,
    SECTION,
    SHIPPED_FILE,
    ForagerTraits,
    Scores,
    SearcherTraits,
    read_habits,
    read_search_habits,
    searcher_traits,
    traits_of,
)
from gazeforage.agents.guided.priority import Floats
from gazeforage.agents.guided.searcher import Searcher
from gazeforage.agents.parameters import FittedOptions, origin_of, sections_of
from gazeforage.agents.ranges import read_range
from gazeforage.agents.vision.backbone_file import BackboneOptions
from gazeforage.agents.vision.devices import cpu_unless_asked
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.protocols.schema.trial_settings import TrialSettings
from gazeforage.protocols.tasks.search.settings import search_of
from gazeforage.stimuli.gallery import Gallery
from gazeforage.stimuli.geometry import Colour


class GuidedOptions(BackboneOptions, FittedOptions):
    pass


@dataclass(slots=True)
class Person:
    """One participant, in both tasks."""

    as_forager: ForagerTraits
    as_searcher: SearcherTraits
    outlook: Outlook
    history: History = field(default_factory=History)
    last_trial: Forager | Searcher | None = None

    def finish_last_trial(self) -> None:
        if self.last_trial is not None:
            self.last_trial.remember()


class Guided(Agent):
    Options = GuidedOptions
    plays_any_settings = True
    needs_targets = False
    steps_on_gpu = False
    range = read_range(Path(__file__).with_name("range.json"))

    def __init__(self, protocol: Protocol, gallery: Gallery, device: str, options: Any) -> None:
        super().__init__(protocol, gallery, device, options)
        self.habits, of_foraging = read_habits(self._file_for("foraging", SECTION))
        self.search_habits, of_search = read_search_habits(self._file_for("search", SEARCH_SECTION))
        for task, section, digest in (
            ("foraging", SECTION, of_foraging),
            ("search", SEARCH_SECTION, of_search),
        ):
            if task in protocol.tasks:
                self.weights[section] = digest
                self.origins.append(origin_of(section, self._file_for(task, section), section))
        self.notices_shuffle_after_s = self.habits.late_click_s
        self.device = cpu_unless_asked(device)  # only its first look at the pictures runs there
        self.eyes = Eyes(protocol, gallery, self.device, options)
        if self.eyes.needs_backbone:
            self.weights[self.eyes.backbone.name] = self.eyes.backbone.digest
        self.briefing = lru_cache(maxsize=256)(self._briefing)

    def _file_for(self, task: str, section: str) -> str | Path:
        """A lab's file need not have a task that the study lacks."""
        own = self.options.parameters
        return own if own and (task in self.protocol.tasks or section in sections_of(own)) else SHIPPED_FILE

    def _briefing(self, background: Colour, targets: tuple[PossibleTarget, ...]) -> Briefing:
        return Briefing(self.eyes.sight(background), targets)

    def refusal(self, task: str, settings: TrialSettings) -> str | None:
        if task == "search" and search_of(settings).array is None:
            return "it does not play search in scenes, only in arrays"
        return super().refusal(task, settings)

    def prepare(self) -> None:
        if self.eyes.needs_backbone:
            _ = self.eyes.features

    def draw_traits(self, rng: np.random.Generator) -> Person:
        return self.person_with(rng.standard_normal((1, len(Scores._fields))))

    def person_with(self, scores: Floats) -> Person:
        outlook = Outlook(Ledger(self.habits.recent_s))
        return Person(traits_of(self.habits, scores), searcher_traits(self.search_habits, scores), outlook)

    def forage(self, views: Sequence[ArrayView]) -> list[Move | Leave]:
        return [self.forager(view).next_step() for view in views]

    def search(self, views: Sequence[SceneView]) -> list[Move | Wait | Judgement]:
        return [next(self.searcher(view).steps) for view in views]

    def report(self, views: Sequence[SceneView]) -> list[Report]:
        return [self.searcher(view).report() for view in views]

    def judge(self, views: Sequence[SceneView]) -> list[Judgement]:
        return [self.searcher(view).judge() for view in views]

    def forager(self, view: ArrayView) -> Forager:
        if view.memory is None:
            person: Person = view.traits
            person.finish_last_trial()
            view.memory = Forager(
                self.habits, person.as_forager, person.history, person.outlook, self.eyes, view
            )
            person.last_trial = view.memory
        forager: Forager = view.memory
        return forager

    def searcher(self, view: SceneView) -> Searcher:
        if view.memory is None:
            person: Person = view.traits
            person.finish_last_trial()
            briefing = self.briefing(view.settings.look.background, view.targets)
            view.memory = Searcher(self.search_habits, person.as_searcher, person.history, briefing, view)
            person.last_trial = view.memory
        searcher: Searcher = view.memory
        return searcher
