"""What the report says of search."""

from collections.abc import Iterator, Mapping
from functools import cached_property

import pandas as pd

from gazeforage.agents.playing.search import SearchPart
from gazeforage.experiment.analysis.report.cohorts import Cohort
from gazeforage.experiment.analysis.report.parts import Chart, Notice, Table, number, span
from gazeforage.experiment.analysis.report.results import INTERVALS, Results
from gazeforage.experiment.analysis.report.search.answers import answer_figures
from gazeforage.experiment.analysis.report.search.examples import SearchExamples
from gazeforage.experiment.analysis.report.search.figures import search_figures
from gazeforage.experiment.analysis.report.search.models import model_parts
from gazeforage.protocols.planning.digest import changed_values
from gazeforage.protocols.planning.prose import counted
from gazeforage.protocols.tasks.search.settings import search_of

_PUBLISHED = (
    "Published values are those of 57 observers who searched the grey Interiors scenes (1024 × 768 px, "
    "28.8° wide). Their released scanpaths appear to be shifted, so squares were recomputed from 38 of "
    "them with our repair of that shift. Other scenes make either a guide, not a target."
)
_INCIDENTAL = {"order", "cue_gap_s", "feedback_s", "confidence_points"}
_LABELS = {
    "correct": "Correct",
    "answer_time_s": "Answer time (s)",
    "confidence": "Confidence",
    "n_looks": "Looks",
    "found": "Found by gaze",
    "n_saccades": "Saccades",
    "duration_s": "Search (s)",
    "click_error_px": "Click to target (px)",
    "radius_px": "Radius (px)",
}


class SearchResults(Results):
    examples = SearchExamples

    @cached_property
    def _is_theirs(self) -> bool:
        """Whether the design is that of the published study, on any scenes."""
        for cohort in self.cohorts:
            scenes = [scene for setup in cohort.setups for scene in setup.session.header.catalogue.scenes]
            for cell in cohort.cells(self.task):
                if changed_values(search_of(cell.settings)).keys() - _INCIDENTAL:
                    return False
                if SearchPart.beyond_the_published(cell.settings, scenes):
                    return False
        return True

    def lead(self) -> str:
        return f"{_PUBLISHED} {INTERVALS}" if self._is_theirs else INTERVALS

    def trials(self, cohort: Cohort) -> pd.DataFrame:
        trials = cohort.searches
        return trials.assign(found=trials["found"].where(trials["target_present"]))

    def labels(self) -> Mapping[str, str]:
        return _LABELS

    def fact(self, cohort: Cohort) -> tuple[str, str]:
        trials = self.trials(cohort)
        among = counted(len(trials), "search trial")
        for column, what in (("correct", "of answers correct"), ("found", "of targets found")):
            if trials[column].notna().any():
                return f"{number(100 * trials[column].mean())} %", f"{what}, in {among}"
        return f"{number(trials['duration_s'].mean(), 1)} s", f"for a search, in {among}"

    def design(self, cohort: Cohort) -> Iterator[Table]:
        trials = cohort.searches
        rows = [
            [
                str(budget),
                span(own.groupby("participant").size()),
                span(own.groupby("scene").size().reindex(trials["scene"].unique(), fill_value=0)),
                number(100 * len(own) / len(trials), 1),
                number(len(own)),
            ]
            for budget, own in trials.groupby("max_saccades")
        ]
        dealt = "are dealt at random, whatever the scene"
        if cohort.setups[0].session.protocol.version > 1:
            dealt = "rotate over the scenes from slot to slot, unless a scene has its own"
        header = [
            "Saccades allowed",
            "Trials of each participant",
            "Trials of each scene",
            "Share (%)",
            "Trials",
        ]
        if rows:
            yield Table(
                "Search budgets",
                f"{counted(trials['scene'].nunique(), 'scene')}. Budgets {dealt}.",
                header,
                rows,
            )

    def parts(self) -> Iterator[Chart | Table | Notice]:
        yield from super().parts()
        yield from answer_figures(self.cohorts)
        yield from search_figures(self.cohorts, is_theirs=self._is_theirs)
        needed = self.cohorts[0].searches[["max_saccades", "trial_class", "radius_px"]]
        if self.model is not None or needed.notna().all(axis="columns").any():
            yield from model_parts(self.cohorts, self.model, is_theirs=self._is_theirs)
