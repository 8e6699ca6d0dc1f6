"""What was run in search: its budgets, whether it is as published, and example trials."""

from collections.abc import Iterator, Sequence

import pandas as pd

from gazeforage.agents.playing.search import SearchPart
from gazeforage.experiment.analysis.figures.cohorts import Cohort
from gazeforage.experiment.analysis.figures.examples import Examples, Scanpath, Trial
from gazeforage.experiment.analysis.figures.parts import Table, number, span
from gazeforage.experiment.analysis.tasks.search.finding import CLASSES, search_trials
from gazeforage.protocols.planning.digest import changed_values
from gazeforage.protocols.planning.prose import counted
from gazeforage.protocols.tasks.search.settings import search_of
from gazeforage.stimuli.screen import Screen

_INCIDENTAL = {"order", "dealing", "cue_gap_s", "feedback_s"}
_JUDGED_BY_THEIR_USE = {"cue", "confidence_points", "late_answers", "odd_absent_trial"}
"""These change nothing unless the design has what `beyond_the_published` looks for."""
_IN_WORDS = {
    CLASSES[0]: "Found and clicked",
    CLASSES[1]: "Found, but the click missed",
    CLASSES[2]: "Not found, but clicked",
    CLASSES[3]: "Neither found nor clicked",
}


def is_as_published(cohorts: Sequence[Cohort]) -> bool:
    """Return whether the design is that of the published study, on any scenes."""
    for cohort in cohorts:
        scenes = [scene for setup in cohort.setups for scene in setup.session.header.catalogue.scenes]
        for cell in cohort.cells("search"):
            if changed_values(search_of(cell.settings)).keys() - _INCIDENTAL - _JUDGED_BY_THEIR_USE:
                return False
            if SearchPart.beyond_the_published(cell.settings, scenes):
                return False
    return True


def budget_tables(cohort: Cohort) -> Iterator[Table]:
    trials = cohort.measured(search_trials)
    rows = [
        [
            str(budget),
            span(own.groupby("participant").size()),
            span(own.groupby("scene").size().reindex(trials["scene"].dropna().unique(), fill_value=0)),
            number(100 * len(own) / len(trials), 1),
            number(len(own)),
        ]
        for budget, own in trials.groupby("max_saccades")
    ]
    dealt = "rotate over the scenes from slot to slot, unless a scene has its own"
    if any(search_of(cell.settings).dealing == "random" for cell in cohort.cells("search")):
        dealt = "are dealt at random, whatever the scene"
    header = [
        "Saccades allowed",
        "Trials of each participant",
        "Trials of each scene",
        "Share (%)",
        "Trials",
    ]
    if rows and trials["scene"].isna().all():
        yield Table("Search budgets", "", [*header[:2], *header[3:]], [[*row[:2], *row[3:]] for row in rows])
    elif rows:
        yield Table(
            "Search budgets",
            f"{counted(trials['scene'].nunique(), 'scene')}. Budgets {dealt}.",
            header,
            rows,
        )


class SearchExamples(Examples):
    kind_column = "_kind"
    caption = (
        "Trials of each kind in turn. The green frame is the target, numbers are fixations from the start "
        "(0), and any cross and circle are the report."
    )

    def trials(self) -> pd.DataFrame:
        trials = search_trials(self.tables)
        kinds = trials.groupby(["trial_class", "target_present", "answer"], observed=True, dropna=False)
        return trials.assign(_kind=kinds.ngroup())

    def example(self, trial: Trial, timed: list[Screen]) -> Scanpath:
        fixations = self.own(self.tables.fixations, trial)
        has_click = pd.notna(trial["response_x_px"])
        return self.scanpath(trial, timed[0], fixations[~fixations["lingering"]])._replace(
            caption=_in_words(trial),
            clicks=[(trial["response_x_px"], trial["response_y_px"])] if has_click else [],
            radius_px=trial["radius_px"] if pd.notna(trial["radius_px"]) else None,
        )


def _in_words(trial: Trial) -> str:
    known = {name: cell for name, cell in trial.items() if pd.notna(cell)}
    kind = "Target present" if known["target_present"] else "Target absent"
    if "trial_class" in known:
        kind = f"{_IN_WORDS[known['trial_class']]} ({known['trial_class']})"
    details = []
    if "n_saccades" in known:
        budget = f" of {known['max_saccades']}" if "max_saccades" in known else ""
        details.append(counted(known["n_saccades"], "saccade") + budget)
    if "answer" in known:
        details.append(f"answered {known['answer']} at {known['answer_time_s']:.2f} s")
    if "click_error_px" in known:
        details.append(f"click {known['click_error_px']:.0f} px from the target")
    if "radius_px" in known:
        details.append(f"radius {known['radius_px']:.0f} px")
    if details:
        kind += f": {', '.join(details)}"
    return f"{known['scene']}. {kind}." if "scene" in known else f"{kind}."
