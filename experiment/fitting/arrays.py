"""Fit `guided`'s speed and caution in arrays to a lab's own people, by playing their design under the rules."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from gazeforage.agents.base import SceneView, px_per_deg
from gazeforage.agents.guided.agent import Guided, GuidedOptions, Person
from gazeforage.agents.guided.glance import Glance
from gazeforage.agents.guided.parameters import SearchHabits
from gazeforage.agents.guided.searcher import Searcher
from gazeforage.experiment.fitting.moments import even_scores
from gazeforage.experiment.records.tables.dataframes import Tables
from gazeforage.experiment.records.tables.reading import read_tables
from gazeforage.experiment.simulation.lockstep import Pilot, play_in_lockstep
from gazeforage.experiment.study.loading import Study


class TypicalCohort:
    """The same few simulated people, whose traits cover their range evenly, on the same random numbers."""

    def __init__(self, study: Study, n_people: int, *, keeps_searches: bool = False) -> None:
        self._study = study
        self._scores = even_scores(n_people)
        self._keeps_searches = keeps_searches
        self.px_per_deg = px_per_deg(study.rig.distance_px)
        self.searches: list[list[tuple[Glance, float]]] = []
        """For each person and trial, if they are kept: what was taken in, and how expected its answer was."""

    def play(self, habits: SearchHabits, *, layouts: bool = False) -> Tables:
        agent = _Typical(self._study.protocol, self._study.gallery, "cpu", GuidedOptions())
        agent.search_habits = habits
        agent.px_per_deg = self.px_per_deg
        agent.searches = [] if self._keeps_searches else None
        with TemporaryDirectory() as folder:
            pilot = Pilot(self._study, Path(folder), "guided", 0, "cpu", {})
            for number, scores in enumerate(self._scores, start=1):
                agent.scores = scores
                for _ in play_in_lockstep(pilot, agent, [number]):
                    pass
                if agent.searches is not None:
                    self.searches.append(agent.searches)
                    agent.searches = []
            return read_tables(folder, layouts=layouts)


class _Typical(Guided):
    scores: np.ndarray
    searches: list[tuple[Glance, float]] | None

    def draw_traits(self, rng: np.random.Generator) -> Person:
        return self.person_with(self.scores[None])

    def searcher(self, view: SceneView) -> Searcher:
        is_new = view.memory is None
        searcher = super().searcher(view)
        if is_new and self.searches is not None:
            self.searches.append(searcher.as_it_begins())
        return searcher
