"""Example trials of search."""

import pandas as pd

from gazeforage.experiment.analysis.measures.search import CLASSES, search_trials
from gazeforage.experiment.analysis.report.scanpaths import Examples, Scanpath, Trial
from gazeforage.protocols.planning.prose import counted
from gazeforage.stimuli.screen import Screen

_IN_WORDS = {
    CLASSES[0]: "Found and clicked",
    CLASSES[1]: "Found, but the click missed",
    CLASSES[2]: "Not found, but clicked",
    CLASSES[3]: "Neither found nor clicked",
}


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
    return f"{known['scene']}. {kind}{': ' * bool(details)}{', '.join(details)}."
