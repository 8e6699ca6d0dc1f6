"""What was run in foraging: its conditions, which are as published, and example trials."""

from collections.abc import Sequence
from itertools import cycle

import pandas as pd

from gazeforage.experiment.analysis.figures.cohorts import Cohort
from gazeforage.experiment.analysis.figures.examples import Examples, Scanpath, Trial
from gazeforage.experiment.analysis.figures.parts import TARGET_COLOURS, Table, number, span
from gazeforage.experiment.analysis.selection import TRIAL, rows_of
from gazeforage.protocols.planning.digest import changed_values
from gazeforage.protocols.tasks.foraging.conditions import PUBLISHED_CONDITIONS
from gazeforage.protocols.tasks.foraging.settings import ForagingSettings, foraging_of
from gazeforage.stimuli.gallery import name_of
from gazeforage.stimuli.items.arrays import Scatter
from gazeforage.stimuli.screen import Screen

_MOST_ALTERNATIVES = 3
_INCIDENTAL = {"status_band_px", "foils", "retry_s", "blank_s", "summary_s", "hit", "mentions_shuffles"}


def as_published(cohorts: Sequence[Cohort]) -> set[str]:
    """Return the conditions that were run, and only ever as Wang et al. ran them."""
    ran = {name for cohort in cohorts for name in cohort.scored("foraging")["condition"].unique()}
    settings = [foraging_of(cell.settings) for cohort in cohorts for cell in cohort.cells("foraging")]
    return {
        name
        for name in ran & PUBLISHED_CONDITIONS.keys()
        if all(_is_as_published(each) for each in settings if each.condition == name)
    }


def _is_as_published(settings: ForagingSettings) -> bool:
    name = settings.condition or ""
    changed = changed_values(settings).keys() - _INCIDENTAL
    if settings.stops_when_empty:  # as published, whether the protocol says so or not
        changed.discard("ends_when_empty")
    return settings.conditions[name] == PUBLISHED_CONDITIONS[name] and not changed


def conditions_table(cohort: Cohort) -> Table:
    scored = cohort.scored("foraging")
    targets = rows_of(cohort.tables.targets, scored, "condition")
    planned = foraging_of(cohort.setups[0].session.protocol).conditions
    rows = []
    for name in dict.fromkeys([*planned, *scored["condition"].unique()]):
        trials = scored[scored["condition"] == name]
        if len(trials):
            own = targets[targets["condition"] == name]
            each = span(trials.groupby("participant").size())
            row = [_alternatives(own, "value"), _alternatives(own, "count"), span(trials["n_items"]), each]
            rows.append([name, *row, number(trials["participant"].nunique()), number(len(trials))])
    header = ["Condition", "Values", "Target counts", "Items", "Trials each", "Participants", "Trials"]
    return Table("Foraging conditions", "Complete trials, practice left out.", header, rows)


def _alternatives(targets: pd.DataFrame, column: str) -> str:
    kinds = targets.pivot(index=TRIAL, columns="target", values=column).drop_duplicates()
    if len(kinds) > _MOST_ALTERNATIVES:
        return f"{len(kinds):,} sets, {span(targets[column])}"
    return " or ".join(sorted(", ".join(map(str, kind.dropna())) for _, kind in kinds.iterrows()))


class ForagingExamples(Examples):
    kind_column = "condition"
    caption = (
        "Of each trial, the layout with the most clicks, as it first appeared. Targets are framed in the "
        "colours of T1 to T4, which then come round again; numbers are fixations, and crosses are clicks."
    )

    def example(self, trial: Trial, timed: list[Screen]) -> Scanpath:
        clicks = self.own(self.tables.clicks, trial)
        layout = int(clicks["layout"].mode().iloc[0]) if len(clicks) else 0
        fixations = self.own(self.tables.fixations, trial)
        screen = next(each for each in timed if each.layout == layout)
        array = screen.array
        assert array is not None
        targets = self.own(self.tables.targets, trial)
        colours = dict(zip(targets["item"], cycle(TARGET_COLOURS)))
        if isinstance(array, Scatter):  # its targets come first, in their order
            in_turn = targets["item"].repeat(targets["count"].tolist())
            names = [name if item else "" for name, item in zip(in_turn, array.cells, strict=False)]
        else:
            names = [name_of(key or "") for key in array.cells]
        score = f"{trial['score']} of {trial['upper_bound']}"
        moved = " The items then moved." if any(each.drifts for each in timed) else ""
        return self.scanpath(trial, screen, fixations[fixations["layout"] == layout])._replace(
            caption=f"{trial['condition']}, layout {layout}.{moved} Trial score {score}.",
            targets=[(array.box(cell), colours[name]) for cell, name in enumerate(names) if name in colours],
            clicks=clicks.loc[clicks["layout"] == layout, ["x_px", "y_px"]].to_numpy().tolist(),
        )
